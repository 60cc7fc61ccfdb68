//! What models say of short and long texts.

use weir_transformer::{Fault, Host, Reason, Task, Transformer};

use crate::tiny::Tiny;
use crate::{FAMILIES, Held, load, spans};

/// Counts what it is asked, and stops the work at a limit.
#[derive(Default)]
struct Meter {
    checks: usize,
    most_checks: Option<usize>,
    held: usize,
}

impl Host for Meter {
    fn check(&mut self) -> Result<(), Reason> {
        self.checks += 1;
        if self.most_checks.is_some_and(|most| self.checks > most) { Err("enough".into()) } else { Ok(()) }
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Reason> {
        self.held = bytes;
        Ok(())
    }
}

fn mood(model: &Transformer, text: &str) -> f64 {
    let chances = model.chances(text, &mut ()).unwrap().unwrap();
    assert!((chances[0] + chances[1] - 1.0).abs() < 1e-9);
    chances[1] - chances[0]
}

#[test]
fn each_family_labels_words() {
    for family in FAMILIES {
        let model = load(&Tiny::for_entities(family).files()).unwrap();
        assert_eq!((model.task(), model.labels().len()), (Task::Tokens, 8));
        let found = spans(&model, "Ada Lovelace met Zoë in New  York.");
        assert_eq!(found, ["PER:Ada Lovelace", "PER:Zoë", "LOC:New  York"], "{family}");
    }
}

#[test]
fn prefixes_begin_and_end_spans() {
    let model = load(&Tiny::for_entities("bert").files()).unwrap();
    assert_eq!(spans(&model, "ada zoe love york"), ["PER:ada", "PER:zoe love", "LOC:york"]);
    assert_eq!(spans(&model, "ada met love aspirin aspirin"), ["PER:ada", "PER:love", "DRUG:aspirin", "DRUG:aspirin"]);
    assert_eq!(spans(&model, "😀 İ東京 ZOE\u{308} [SEP]\0ada"), ["LOC:京", "PER:ZOE", "PER:ada"]);
}

#[test]
fn each_family_labels_texts() {
    for family in FAMILIES {
        let model = load(&Tiny::for_sentiment(family).files()).unwrap();
        assert!(mood(&model, "a good good") > 0.5 && mood(&model, "a bad bad") < -0.5, "{family}");
        assert_eq!(model.chances(" \n", &mut ()).unwrap(), None);
    }
}

#[test]
fn a_text_of_any_length_has_each_span_once() {
    let (model, mut random) = (load(&Tiny::for_entities("roberta").files()).unwrap(), fastrand::Rng::with_seed(1));
    let phrases = [("Ada Lovelace", "PER"), ("New York", "LOC"), ("Zoë", "PER"), ("met", ""), ("üñknown", "")];
    for count in (0..30).chain([1500]) {
        let chosen = Vec::from_iter((0..count).map(|_| phrases[random.usize(..phrases.len())]));
        let text = Vec::from_iter(chosen.iter().map(|(phrase, _)| *phrase)).join(" ");
        let named = chosen.iter().filter(|(_, class)| !class.is_empty());
        assert_eq!(spans(&model, &text), Vec::from_iter(named.map(|(phrase, class)| format!("{class}:{phrase}"))));
    }
}

#[test]
fn every_part_of_a_long_text_counts() {
    let model = load(&Tiny::for_sentiment("distilbert").files()).unwrap();
    let text = |good, bad| "good ".repeat(good) + &"bad ".repeat(bad);
    assert!(mood(&model, &text(30, 170)) < -0.5 && mood(&model, &text(170, 30)) > 0.5);
    assert!(mood(&model, &text(100, 100)).abs() < 0.2);
}

#[test]
fn work_is_linear_and_can_be_stopped() {
    let model = load(&Tiny::for_entities("bert").files()).unwrap();
    let checks = |text: &str| {
        let mut meter = Meter::default();
        model.spans(text, &mut meter).unwrap();
        meter.checks
    };
    assert!(checks(&"ada ".repeat(1000)) <= 11 * checks(&"ada ".repeat(100)));
    assert!(checks(&"é".repeat(20_000)) < 20);
    let mut meter = Meter { most_checks: Some(5), ..Meter::default() };
    assert!(matches!(model.spans(&"ada ".repeat(1000), &mut meter), Err(Fault::Stopped(_))));
}

#[test]
fn the_host_is_told_of_the_weights() {
    let (files, mut meter) = (Tiny::for_entities("bert").files(), Meter::default());
    let model = Transformer::load(&Held(&files), &mut meter).unwrap();
    assert!((4..5).contains(&(meter.held as u64 / model.parameters())), "{}", meter.held);
}

#[test]
fn other_precisions_and_older_names_give_the_same() {
    let mut tiny = Tiny::for_sentiment("bert");
    let wanted = mood(&load(&tiny.files()).unwrap(), "a good bad good");
    let half = |number: f32| {
        let (bits, size) = (number.to_bits(), number.to_bits() & 0x7fff_ffff);
        ((((bits >> 16) & 0x8000) | (size.saturating_sub(112 << 23) >> 13)) as u16).to_le_bytes().into()
    };
    let mut forms = vec![
        tiny.files_as("F16", half),
        tiny.files_as("BF16", |number| number.to_le_bytes()[2..].into()),
        tiny.files_as("F64", |number| f64::from(number).to_le_bytes().into()),
    ];
    let older = |name: String| name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    tiny.tensors = std::mem::take(&mut tiny.tensors).into_iter().map(|(name, it)| (older(name), it)).collect();
    forms.push(tiny.files());
    for files in forms {
        assert!((mood(&load(&files).unwrap(), "a good bad good") - wanted).abs() < 0.02);
    }
}
