//! The forms that a tokenizer's files take.

use serde_json::{Value, json};

use crate::tiny::{Folder, Tiny};
use crate::{load, spans};

/// The ids of `ada`, `love` and `京` in the tiny model.
const LABELLED: [usize; 3] = [8, 10, 14];

fn with(files: &[(&str, String)]) -> Folder {
    let mut folder = Tiny::for_entities("roberta").files();
    folder.extend(files.iter().map(|(name, text)| (name.to_string(), text.clone().into_bytes())));
    folder
}

#[test]
fn the_settings_decide_on_case() {
    let model = load(&with(&[("tokenizer_config.json", json!({"do_lower_case": false}).to_string())])).unwrap();
    assert_eq!(spans(&model, "Ada met zoe"), ["PER:zoe"]);
}

#[test]
fn a_description_is_not_followed_in_cutting_a_text_short() {
    let mut pieces = Vec::from_iter((0..20).map(|at| json!([format!("<{at}>"), -9.0])));
    let known = LABELLED.into_iter().zip(["▁Ada", "▁Love", "京"]).chain([(4, "▁"), (5, "lace"), (6, ","), (7, "東")]);
    known.for_each(|(id, piece)| pieces[id] = json!([piece, -1.0]));
    let description = json!({
        "truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "post_processor": {"type": "RobertaProcessing", "cls": ["<2>", 2], "sep": ["<3>", 3], "trim_offsets": true, "add_prefix_space": true},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": pieces},
    });
    let model = load(&with(&[("tokenizer.json", description.to_string())])).unwrap();
    assert_eq!(spans(&model, "x Ada Lovelace, 東京東 Ada"), ["PER:Ada Lovelace", "LOC:京", "PER:Ada"]);
}

#[test]
fn byte_pairs_are_read_from_their_two_files() {
    let pieces = [("<s>", 2), ("</s>", 3), ("Ġ", 4), ("A", 5), ("L", 6), ("Ã", 7), ("©", 1), ("ĠA", 8), ("ĠL", 10)];
    let mut folder = with(&[
        ("vocab.json", Value::from_iter(pieces).to_string()),
        ("merges.txt", "#version: 0.2\nĠ A\nĠ L\n".to_owned()),
        ("tokenizer_config.json", json!({"add_prefix_space": true}).to_string()),
    ]);
    folder.remove("vocab.txt");
    assert_eq!(spans(&load(&folder).unwrap(), "A Lé é  Aé"), ["PER:A Lé", "PER:Aé"]);
}
