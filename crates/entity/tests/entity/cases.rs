//! Runs the files of cases. In those, `[text|type|normalized]` marks an entity, and `?` stands for no normalized form.

use weir_entity::{Entity, Kind, Options, find};
use weir_language::Language;

const NAMES: [Kind; 3] = [Kind::Person, Kind::Organization, Kind::Place];

struct Case {
    language: Option<Language>,
    marked: &'static str,
    text: String,
}

/// A line such as `== de` gives the language of the cases after it.
fn cases(file: &'static str) -> Vec<Case> {
    let (mut cases, mut language) = (Vec::new(), None);
    for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        if let Some(code) = line.strip_prefix("== ") {
            language = (code != "auto").then(|| Language::named(code).unwrap());
            continue;
        }
        let mut parts = line.split('[');
        let start = parts.next().unwrap().to_owned();
        let text =
            parts.fold(start, |text, part| text + part.split_once('|').unwrap().0 + part.split_once(']').unwrap().1);
        cases.push(Case { language, marked: line, text: text.replace("\\n", "\n") });
    }
    cases
}

pub fn marked(text: &str, entities: &[Entity], is_normalized: bool) -> String {
    let (mut marked, mut end) = (String::new(), 0);
    for Entity { kind, bytes, normalized } in entities {
        let normalized =
            if is_normalized { format!("|{}", normalized.as_deref().unwrap_or("?")) } else { String::new() };
        marked += &format!("{}[{}|{}{normalized}]", &text[end..bytes.start], &text[bytes.clone()], kind.name());
        end = bytes.end;
    }
    (marked + &text[end..]).replace('\n', "\\n")
}

fn check(cases: &[Case], are_names: bool, detects: bool) {
    let failure = |case: &Case| {
        let mut found =
            find(&case.text, Options { language: case.language.filter(|_| !detects), ..Options::default() });
        found.retain(|entity| NAMES.contains(&entity.kind) == are_names);
        let found = marked(&case.text, &found, !are_names);
        (found != case.marked).then(|| format!("wanted {}\n found {found}\n", case.marked))
    };
    let failures = String::from_iter(cases.iter().filter_map(failure));
    assert!(failures.is_empty(), "\n{failures}");
}

#[test]
fn patterns_mind_their_edges() {
    check(&cases(include_str!("patterns.txt")), false, false);
}

#[test]
fn each_language_has_its_patterns() {
    check(&cases(include_str!("languages.txt")), false, false);
}

#[test]
fn each_language_has_its_patterns_when_it_is_detected() {
    check(&cases(include_str!("languages.txt")), false, true);
}

#[test]
fn other_languages_have_the_names_that_lists_and_titles_show() {
    check(&cases(include_str!("listed.txt")), true, false);
}

#[test]
fn english_names_are_found_in_many_kinds_of_text() {
    let (mut right, mut all) = (0, 0);
    for case in cases(include_str!("names.txt")) {
        let mut found = find(&case.text, Options::default());
        found.retain(|entity| NAMES.contains(&entity.kind));
        let is_right =
            |it: &&Entity| case.marked.contains(&format!("[{}|{}]", &case.text[it.bytes.clone()], it.kind.name()));
        right += found.iter().filter(is_right).count();
        all += found.len() + case.marked.matches('[').count();
        if marked(&case.text, &found, false) != case.marked {
            println!("{}", marked(&case.text, &found, false));
        }
    }
    let f1 = 2.0 * right as f64 / all as f64;
    println!("F1 {f1:.3}");
    assert!(f1 >= 0.8);
}

#[test]
fn a_short_mention_stands_for_the_whole_name() {
    let text = "Dana Frost flew to the U.S. on business. Nobody had told Frost about the strike.";
    let found = Vec::from_iter(find(text, Options::default()).into_iter().map(|it| (it.kind, it.normalized.unwrap())));
    let (person, place) = ((Kind::Person, "Dana Frost".to_owned()), (Kind::Place, "United States".to_owned()));
    assert_eq!(found, [person.clone(), place, person]);
}

#[test]
fn another_models_names_replace_the_built_in_ones() {
    let text = "Maria Lopez paid $5 to Zed";
    let name = |bytes| Entity { kind: Kind::named("misc"), bytes, normalized: None };
    let found = find(text, Options { names: Some(vec![name(18..19), name(23..26)]), ..Options::default() });
    assert_eq!(marked(text, &found, false), "Maria Lopez paid [$5|money] to [Zed|misc]");
}
