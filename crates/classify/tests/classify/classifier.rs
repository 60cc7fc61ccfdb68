use fastrand::Rng;
use weir_classify::{Classifier, Examples, MOST_CLASSES, Unreadable, Untrainable};

use crate::messages::{Limits, messages};

fn examples(rows: &[(impl AsRef<str>, impl AsRef<str>)]) -> Examples {
    let mut examples = Examples::default();
    rows.iter().for_each(|(text, label)| examples.push(text.as_ref(), label.as_ref()));
    examples
}

fn train(rows: &[(impl AsRef<str>, impl AsRef<str>)]) -> Classifier {
    Classifier::train(examples(rows), &()).unwrap()
}

#[test]
fn learns_topics_and_their_terms() {
    let classifier = train(&messages(200, 1));
    for (text, topic) in messages(100, 2) {
        assert_eq!(classifier.predict(&text), Some(topic), "{text}");
    }
    assert_eq!(classifier.predict("I forgot my PASWORD"), Some("login"));
    assert_eq!(classifier.predict("two batteries"), Some("power"));
    let (scores, delivery) = (classifier.scores().unwrap(), &classifier.classes()[1]);
    assert_eq!((scores.rows, scores.accuracy, scores.macro_f1), (200, 1.0, 1.0));
    assert_eq!((&*delivery.label, delivery.rows, delivery.recall), ("delivery", 50, Some(1.0)));
    assert!(delivery.terms.iter().any(|(term, _)| term == "parcel"), "{:?}", delivery.terms);
}

#[test]
fn scores_are_of_rows_that_it_has_not_seen() {
    let mut rng = Rng::with_seed(1);
    let noise = Vec::from_iter(messages(300, 1).into_iter().map(|(text, _)| (text, ["a", "b"][rng.usize(..2)])));
    let accuracy = train(&[noise.clone(), noise].concat()).scores().unwrap().accuracy;
    assert!((0.35..0.65).contains(&accuracy), "{accuracy}");
}

#[test]
fn the_order_of_rows_changes_nothing() {
    let mut rows = messages(120, 3);
    let first = train(&rows).to_bytes();
    Rng::with_seed(1).shuffle(&mut rows);
    assert!(train(&rows).to_bytes() == first);
}

#[test]
fn one_row_of_each_class_is_enough_in_any_script() {
    let classifier = train(&[("电池不能充电", "power"), ("посылка не пришла", "delivery"), ("👍", "praise")]);
    assert_eq!(classifier.predict("我的电池坏了"), Some("power"));
    assert_eq!(classifier.predict("Где посылки?"), Some("delivery"));
    assert_eq!(classifier.predict("👍👍"), Some("praise"));
    assert_eq!((classifier.predict(" "), classifier.scores()), (None, None));
}

#[test]
fn finds_a_rare_class_and_falls_back_on_the_commonest() {
    let mut rows = messages(400, 4);
    rows.iter_mut().for_each(|row| row.1 = "usual");
    rows.extend(["my card was stolen", "a thief has stolen it", "fraud by a thief"].map(|text| (text.into(), "fraud")));
    let classifier = train(&rows);
    assert_eq!(classifier.predict("what about my stolen wallet"), Some("fraud"));
    assert_eq!(classifier.predict("ωωω"), Some("usual"));
}

#[test]
fn the_order_of_words_counts() {
    let classifier = train(&[("euros to dollars", "sell"), ("dollars to euros", "buy")]);
    assert_eq!(classifier.predict("change euros to dollars"), Some("sell"));
    assert_eq!(classifier.predict("change dollars to euros"), Some("buy"));
}

#[test]
fn refuses_what_cannot_be_learned() {
    let refusal = |examples| Classifier::train(examples, &()).unwrap_err();
    assert_eq!(refusal(Examples::default()), Untrainable::TooFewClasses(0));
    assert_eq!(refusal(examples(&[("a", "x"), ("b", "x")])), Untrainable::TooFewClasses(1));
    assert_eq!(refusal(examples(&[("", "x"), (" ", "y")])), Untrainable::NoWords);
    let many = Vec::from_iter((0..=MOST_CLASSES).map(|label| ("a", label.to_string())));
    assert_eq!(refusal(examples(&many)), Untrainable::TooManyClasses(MOST_CLASSES + 1));
}

#[test]
fn heeds_its_host() {
    for host in Limits::tight() {
        assert_eq!(Classifier::train(examples(&messages(200, 1)), &host).unwrap_err(), Untrainable::Stopped);
    }
}

#[test]
fn comes_back_from_bytes_and_survives_damaged_ones() {
    let classifier = train(&messages(8, 5));
    let bytes = classifier.to_bytes();
    assert!(Classifier::from_bytes(&bytes).unwrap() == classifier);
    assert_eq!(Classifier::from_bytes(b"WTXC\x02").unwrap_err(), Unreadable::Version(2));
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let (mut damaged, at) = (bytes.clone(), rng.usize(..bytes.len()));
        assert_eq!(Classifier::from_bytes(&bytes[..at]).unwrap_err(), Unreadable::Damaged);
        damaged[at] = rng.u8(..);
        assert!(Classifier::from_bytes(&damaged).map_or(true, |read| read.predict("my parcel").is_some()));
    }
}

/// Stored classifiers hold the hashes of features, so whatever changes this needs a new version of the format.
#[test]
fn reads_the_first_version() {
    let classifier = Classifier::from_bytes(include_bytes!("version1.bin")).unwrap();
    assert!(classifier.predict("Läte") == Some("b") && classifier.predict("ok?") == Some("a"));
}
