//! Names from many countries. `names.txt` has a model-labelled case on each line: the text, `=`, and its parts.

use weir_contact::{Name, formal_names, is_legal_form, is_suffix, is_title, parse_name};

/// A person is `title|given|middle|family|suffix`, and a company `name|legal form`.
fn parts(text: &str) -> String {
    let parts = match parse_name(text) {
        Some(Name::Person(it)) => vec![it.title, it.given, it.middle, it.family, it.suffix],
        Some(Name::Company { name, legal_form }) => vec![Some(name), legal_form],
        None => vec![Some("nothing".to_owned())],
    };
    Vec::from_iter(parts.into_iter().map(Option::unwrap_or_default)).join("|")
}

#[test]
fn names_are_split_into_their_parts() {
    let cases = include_str!("names.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases = cases.map(|line| line.split_once(" = ").unwrap());
    let wrong =
        cases.filter(|(text, wanted)| parts(text) != *wanted).map(|(text, _)| format!("{text} = {}", parts(text)));
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn an_unusual_name_is_not_nonsense() {
    let names = "Szczepański|Chrzaszcz|Grzegorz Brzeczyszczykiewicz|Vlk|Jan Smrz|Scvrnkl|Mtskhvetadze|Gvprtskvni|Cwmtwrch|\
        Glyndwr|Mkrtchyan|Wert|Trew|Doherty|HSBC|KPMG|ASD|3M|X Corp|Qwerty Ltd|王|Ng|山田 はなこ Yamada|\
        juan carlos de la cruz garcia y lopez|the board of trustees of the university of illinois|we buy any car ltd";
    assert_eq!(Vec::from_iter(names.split('|').filter(|name| parse_name(name).is_none())), [""; 0]);
}

#[test]
fn a_text_that_is_too_long_is_no_name() {
    assert_eq!(parse_name(&"Ann ".repeat(33)), None);
    assert_eq!(parse_name(&"ab".repeat(251)), None);
    assert_eq!(parts(&format!("{0}Ann Lee{0}", " ".repeat(1000))), "|Ann||Lee|");
}

#[test]
fn the_words_for_matching_leave_out_what_may_be_a_name() {
    assert!(["dr", "mrs", "ms", "prof"].into_iter().all(is_title) && !["major", "king"].into_iter().any(is_title));
    assert!(["jr", "iii", "phd", "md"].into_iter().all(is_suffix) && !["ma", "do"].into_iter().any(is_suffix));
    assert!(["inc", "gmbh", "co", "sa"].into_iter().all(is_legal_form) && !is_legal_form("sons"));
}

#[test]
fn a_familiar_name_gives_its_formal_ones() {
    for (familiar, formal) in
        [("bill", "william"), ("peggy", "margaret"), ("paco", "francisco"), ("sasha", "aleksandr")]
    {
        assert_eq!(formal_names(familiar).filter(|name| *name == formal).count(), 1, "{familiar}");
    }
    assert_eq!(formal_names("zebedee").next(), None);
}
