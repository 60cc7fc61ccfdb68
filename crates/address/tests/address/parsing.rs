//! Parsing: the addresses in `parsing.txt`, text that is no address, and what holds for any text.

use fastrand::Rng;
use weir_address::training::{Gazetteer, Place, Tag};
use weir_address::{Parsed, parse};

/// Each address's hint, text and fields.
fn cases() -> impl Iterator<Item = (Option<&'static str>, String, Parsed)> {
    include_str!("parsing.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (mut text, mut fields) = (String::new(), <[Option<String>; 10]>::default());
        for piece in line[3..].split('[').skip(1) {
            let (labelled, after) = piece.split_once(']').unwrap();
            let (name, words) = labelled.split_once(' ').unwrap();
            let field = &mut fields[Tag::ALL.iter().position(|(_, of)| *of == name).unwrap()];
            *field = Some(field.take().map_or(words.into(), |before| format!("{before}, {words}")));
            text.extend([words, &after.replace("\\n", "\n")]);
        }
        (Some(&line[..2]).filter(|hint| *hint != "--"), text, Parsed::from_fields(fields))
    })
}

#[test]
fn each_word_goes_to_its_field() {
    let wrong = cases().map(|(hint, text, wanted)| (parse(&text, hint), text, wanted)).filter(|it| it.0 != it.2);
    let wrong: Vec<_> = wrong.map(|(parsed, text, _)| format!("{text}: {:?}", parsed.into_fields())).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn case_and_spacing_change_nothing() {
    let plain = |parsed: Parsed| parsed.into_fields().map(|field| field.map(|field| field.to_ascii_lowercase()));
    for (hint, text, _) in cases() {
        let changed = format!("  {} \n", text.to_ascii_uppercase().replace(' ', " \u{a0} ").replace('\n', "\r\n"));
        let lower_hint = hint.map(str::to_lowercase);
        assert_eq!(plain(parse(&changed, lower_hint.as_deref())), plain(parse(&text, hint)), "{text}");
    }
}

#[test]
fn text_that_is_no_address_has_no_fields() {
    let texts = [
        "",
        " \n\t",
        "?!?",
        "\u{301}\u{200d}\0",
        "🏠🏠🏠",
        "42",
        "12345678901234567890",
        "asdf qwer zxcv",
        "xkcd jjjj 8f7d9s",
        "unknown",
        "N/A",
        "not an address",
        "hello world",
        "jane@example.com",
        "The quick brown fox jumps over the lazy dog.",
        "I went to Paris last summer with 3 friends and we had a great time on the river.",
        "Please call me back tomorrow at 5 about the invoice",
        "Quarterly revenue rose 12 percent in 2019, driven by strong demand for cloud services across all regions.",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor",
        "Das ist keine Adresse sondern nur ein Satz",
        "今天天气很好我们去公园玩",
        "привет как дела",
        "abc Ωμέγα 漢字 مرحبا ไทย",
    ];
    let trials = texts.into_iter().flat_map(|text| [None, Some("US"), Some("DE")].map(|hint| (text, hint)));
    let wrong: Vec<_> = trials.filter(|(text, hint)| parse(text, *hint) != Parsed::default()).collect();
    assert_eq!(wrong, []);
}

#[test]
fn random_letters_are_seldom_taken_for_an_address() {
    let mut random = Rng::with_seed(1);
    let mut word = || (0..random.u8(4..10)).map(|_| random.lowercase()).collect::<String>();
    let texts = (0..1000).map(|at| (0..=at % 5).map(|_| word()).collect::<Vec<_>>().join(" "));
    let taken: Vec<_> = texts.filter(|text| parse(text, None) != Parsed::default()).collect();
    assert!(taken.len() <= 5, "{taken:?}");
}

#[test]
fn a_text_beyond_the_limits_has_no_fields() {
    let address = "9 Main St, Lebanon, NH";
    assert!(parse(&format!("{address:1000}"), None).city.is_some());
    assert_eq!(parse(&format!("{address:1001}"), None), Parsed::default());
    assert_eq!(parse(&format!("{}{address}", "a ".repeat(100)), None), Parsed::default());
    assert_eq!(parse(&address.repeat(100_000), None), Parsed::default());
}

#[test]
fn fields_hold_only_the_words_of_the_text() {
    let texts: Vec<Vec<char>> = cases().map(|(_, text, _)| text.chars().collect()).collect();
    let signs: Vec<char> = " ,;\n\r\t.-/#№〒()[]\"'«»&@:°½\u{301}\u{e48}\u{200d}\0ー🏠İß".chars().collect();
    let mut random = Rng::with_seed(2);
    for _ in 0..5000 {
        let mut text = String::new();
        for _ in 0..random.u8(1..5) {
            let from = random.choice(&texts).unwrap();
            text.extend(from.iter().skip(random.usize(..from.len())).take(random.usize(..40)));
            text.extend((0..random.u8(..3)).map(|_| random.choice(&signs).unwrap()));
        }
        let hint = random.choice([None, Some("US"), Some("jp"), Some("RU"), Some(""), Some("é")]).unwrap();
        let mut unused: Vec<char> = text.chars().collect();
        for field in parse(&text, hint).into_fields().into_iter().flatten() {
            let is_stray = |sign: char| sign.is_whitespace() || matches!(sign, ',' | ';');
            assert!(field.trim_matches(is_stray) == field && !field.contains(char::is_control), "{text:?}: {field:?}");
            let words: Vec<_> = field.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
            assert!(!words.is_empty() && words.iter().all(|word| text.contains(word)), "{text:?}: {field:?}");
            for letter in words.concat().chars() {
                unused.swap_remove(unused.iter().position(|&it| it == letter).expect("no letter is given twice"));
            }
        }
    }
}

#[test]
fn a_damaged_gazetteer_is_refused() {
    let mut bytes = Gazetteer::write([("Lima", Place::City, "PE")].into_iter());
    assert!(Gazetteer::read(bytes.clone().into()).is_some());
    assert!(Gazetteer::read(bytes[..bytes.len() - 1].to_vec().into()).is_none());
    bytes[4] += 1;
    assert!(Gazetteer::read(bytes.into()).is_none());
}
