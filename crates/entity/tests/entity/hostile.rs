//! Text that makes no sense must not make the reader fail.

use weir_entity::{DictionaryBuilder, Options, find, try_find};
use weir_language::Language;

fn check(text: &str, options: Options) {
    let mut end = 0;
    for entity in find(text, options) {
        assert!(entity.bytes.start >= end && text.get(entity.bytes.clone()).is_some_and(|it| !it.is_empty()), "{text}");
        end = entity.bytes.end;
    }
}

#[test]
fn scraps_of_the_cases_in_any_order_give_entities_in_order() {
    let all = [include_str!("patterns.txt"), include_str!("languages.txt"), include_str!("listed.txt")].concat();
    let (signs, languages) =
        (Vec::from_iter(all.replace(['[', ']', '|'], "").chars()), Vec::from_iter(Language::all()));
    let mut builder = DictionaryBuilder::default();
    ["1", ".", "3月", "a-b", "'s"].iter().for_each(|variant| builder.push(variant, "", "own").unwrap());
    let (dictionary, mut random) = (builder.finish(), fastrand::Rng::with_seed(1));
    for _ in 0..20_000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..signs.len() - 20);
            text.extend(&signs[start..start + random.usize(..20)]);
        }
        let language = random.bool().then(|| languages[random.usize(..languages.len())]);
        check(&text, Options { language, dictionary: random.bool().then_some(&dictionary), names: None });
    }
}

#[test]
fn endless_runs_are_read_to_their_end() {
    for unit in [
        "a", "A", "9", "9 ", "1,", "1.", "A ", "$", "\u{301}", "\u{200d}", "万", "九", "a@", "a.b/", "http://", "(",
        "O'", "\n",
    ] {
        check(&unit.repeat(5_000), Options::default());
        check(&format!("${}%", unit.repeat(50)), Options::default());
    }
}

#[test]
fn the_caller_can_stop_a_long_text() {
    let mut asked = 0;
    let mut check = |_| {
        asked += 1;
        if asked < 2 { Ok(()) } else { Err("stopped") }
    };
    assert_eq!(try_find(&" ".repeat(1 << 20), Options::default(), &mut check), Err("stopped"));
}
