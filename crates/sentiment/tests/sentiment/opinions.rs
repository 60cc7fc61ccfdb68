use crate::{cases, opinions};

/// Each as `topic+` or `topic-`.
fn topics(text: &str) -> Vec<String> {
    let written = opinions(text).into_iter().map(|opinion| {
        format!("{}{}", opinion.topic.map_or("", |topic| &text[topic]), if opinion.score > 0.0 { '+' } else { '-' })
    });
    let mut written = Vec::from_iter(written);
    written.dedup();
    written
}

#[test]
fn finds_each_topic() {
    let miss = |line: &str| {
        let (text, wanted) = line.split_once(" =>").unwrap();
        let found = topics(text).join(", ");
        (found != wanted.trim()).then(|| format!("{line}, not {found}"))
    };
    let misses = Vec::from_iter(cases(include_str!("topics.txt")).filter_map(miss));
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_phrase_has_its_negation_and_stress() {
    for (text, phrase) in [
        ("The café’s screen is not very bright.", "not very bright"),
        ("The lid doesn't fit", "doesn't fit"),
        ("The battery stopped charging after a week", "stopped charging"),
        ("The battery life is really short", "really short"),
        ("The scanner works perfectly", "works perfectly"),
        ("The bed was too small", "too small"),
    ] {
        assert_eq!(Vec::from_iter(opinions(text).into_iter().map(|opinion| &text[opinion.phrase])), [phrase]);
    }
}

#[test]
fn a_contrast_leaves_each_opinion_as_strong_as_it_was() {
    assert_eq!(opinions("The lens is sharp but the flash is weak")[0].score, opinions("The lens is sharp")[0].score);
}

/// The figures in the manual come from here: run it with `--nocapture`.
#[test]
fn carries_over_to_later_sentences() {
    let (mut right, mut found, mut wanted) = (0, 0, 0);
    for line in cases(include_str!("topics_later.txt")) {
        let (text, labels) = line.split_once(" =>").unwrap();
        let labels = Vec::from_iter(labels.split(',').map(str::trim).filter(|label| !label.is_empty()));
        let topics = topics(text);
        right += labels.iter().filter(|label| topics.iter().any(|topic| topic.eq_ignore_ascii_case(label))).count();
        (found, wanted) = (found + topics.len(), wanted + labels.len());
    }
    println!("{right} right of {found} found and {wanted} wanted");
    assert!(2.0 * right as f64 / (found + wanted) as f64 > 0.6);
}
