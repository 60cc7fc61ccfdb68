//! The built-in sets of rules, on model-labelled sentences.
//!
//! A line has a sentence, and after each ` => ` a fact: its rule, and those of its parts that must be right.

use std::convert::Infallible;

use weir_entity::rules::Rules;
use weir_entity::{Options, find};
use weir_language::Language;

#[derive(Default)]
struct Tally {
    right: usize,
    found: usize,
    wanted: usize,
    /// The lines on which something is missed or wrongly found.
    faults: Vec<String>,
}

fn tally(set: &str, file: &str) -> Tally {
    let (rules, language, mut tally) = (Rules::built_in(set).unwrap(), Some(Language::ENGLISH), Tally::default());
    let lines = file.lines().skip_while(|line| *line != format!("[{set}]")).skip(1);
    for line in lines.take_while(|line| !line.starts_with('[')) {
        let mut cells = line.split(" => ");
        let (text, wanted) = (cells.next().unwrap(), Vec::from_iter(cells));
        let entities = find(text, Options { language, ..Options::default() });
        let facts = rules.find(text, language, &entities, &mut |_| Ok::<_, Infallible>(())).unwrap();
        let found = Vec::from_iter(facts.iter().map(|fact| {
            let parts = fact.parts.iter().map(|(name, bytes)| format!("{name}={}", &text[bytes.clone()]));
            Vec::from_iter([fact.rule.to_owned()].into_iter().chain(parts))
        }));
        let is_found =
            |wanted: &&&str| found.iter().any(|fact| wanted.split("; ").all(|it| fact.iter().any(|has| has == it)));
        let right = wanted.iter().filter(is_found).count();
        (tally.right, tally.found, tally.wanted) =
            (tally.right + right, tally.found + found.len(), tally.wanted + wanted.len());
        if right < wanted.len().max(found.len()) {
            tally.faults.push(format!("{line}\n    {found:?}"));
        }
    }
    tally
}

#[test]
fn each_form_of_each_rule_is_found_and_no_denial() {
    let faults = ["enterprise", "public_sector"].map(|set| tally(set, include_str!("facts_forms.txt")).faults).concat();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// No rule may be changed to fit these sentences, so their faults are not shown.
#[test]
fn the_sets_score_on_sentences_that_they_were_not_written_for() {
    for set in ["enterprise", "public_sector"] {
        let Tally { right, found, wanted, .. } = tally(set, include_str!("facts_unseen.txt"));
        println!("{set}: {right} right of {found} found and {wanted} wanted");
        assert!(right * 10 >= found * 7 && right * 2 >= wanted);
    }
}
