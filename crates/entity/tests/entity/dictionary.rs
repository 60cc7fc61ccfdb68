use weir_entity::{Dictionary, DictionaryBuilder, Kind, Options, find, try_find};

use crate::cases::marked;

fn dictionary(rows: &[(&str, &str, &str)]) -> Dictionary {
    let mut builder = DictionaryBuilder::default();
    rows.iter().for_each(|(variant, normalized, kind)| builder.push(variant, normalized, kind).unwrap());
    builder.finish()
}

/// Checks a text in which each match is in braces.
#[track_caller]
fn check(variants: &[&str], wanted: &str) {
    let dictionary = dictionary(&Vec::from_iter(variants.iter().map(|variant| (*variant, "", "own"))));
    let text = wanted.replace(['{', '}'], "");
    let mut found = find(&text, Options { dictionary: Some(&dictionary), ..Options::default() });
    found.retain(|entity| matches!(entity.kind, Kind::Own(_)));
    assert_eq!(marked(&text, &found, false).replace("|own]", "}").replace('[', "{"), wanted.replace('\n', "\\n"));
}

#[test]
fn only_whole_words_match() {
    check(&["zx9", "cat"], "{zx9}, ({ZX9}), {zx9}'s, zx90, azx9, zx9b, my_zx9, zx 9, {cat}-like, cats, concat");
    check(&["C++", "C", ".NET", "AT&T", "7", "don"], "{C++} or {C}, {.NET}, ASP.NET, {AT & T}, {7}, 7.5, don't");
}

#[test]
fn case_accents_and_width_do_not_count() {
    check(
        &["Café Müller", "straße", "Łódź", "ΟΔΟΣ"],
        "{CAFE MULLER}, {cafe\u{301} mu\u{308}ller}, {STRASSE}, {lodz}, {οδός}",
    );
    check(&["zx9", "カメラ", "محمد", "İzmir"], "{ＺＸ９} {ｶﾒﾗ} {مُحَمَّد} {izmir}");
}

#[test]
fn spaces_and_hyphens_between_words_are_alike() {
    check(&[" coca  cola ", "wi-fi"], "{Coca-Cola}, {coca\ncola}, coca\n\ncola, coca, cola, {Wi Fi}, wifi");
}

#[test]
fn the_leftmost_and_then_the_longest_wins() {
    check(
        &["new york", "new york times square", "york times", "new"],
        "{new york} times, {new york times square}, {new} yorker",
    );
}

#[test]
fn scripts_without_spaces_have_words_too() {
    check(&["京都", "東京タワー", "カメラ"], "昨日は{東京タワー}と{京都}で{カメラ}を買った。東京都のカメラマン");
    check(&["苹果手机", "北京", "zx9", "马"], "我在{北京}大学买了{苹果手机}和{zx9}，马上就用");
    check(&["삼성", "갤럭시"], "{삼성}은 {갤럭시}를 만들고 삼성동에 있다");
    check(&["กาแฟ", "ตา"], "ฉันดื่ม{กาแฟ}ตามปกติ");
}

#[test]
fn a_variant_beats_built_in_entities_unless_it_is_inside_a_pattern() {
    let dictionary = dictionary(&[("zx9", "ZX", "product"), ("Paris", "P", "perfume"), ("5 kg bag", "B", "product")]);
    let text = "See https://example.org/zx9 for zx9, Paris and the 5 kg bag";
    let found = find(text, Options { dictionary: Some(&dictionary), ..Options::default() });
    let wanted = "See [https://example.org/zx9|url] for [zx9|product], [Paris|perfume] and the [5 kg bag|product]";
    assert_eq!(marked(text, &found, false), wanted);
}

#[test]
fn each_distinct_meaning_of_a_variant_is_given_whatever_the_order_of_the_rows() {
    let mut rows =
        [("jaguar", "Panthera", "animal"), ("Jaguar", "JLR", "organization"), ("JAGUAR", "Panthera", "animal")];
    for _ in 0..rows.len() {
        rows.rotate_left(1);
        let found = find("a jaguar", Options { dictionary: Some(&dictionary(&rows)), ..Options::default() });
        let found = Vec::from_iter(found.into_iter().map(|it| (it.kind, it.normalized.unwrap(), it.bytes)));
        assert_eq!(found, [(Kind::named("animal"), "Panthera".into(), 2..8), (Kind::Organization, "JLR".into(), 2..8)]);
    }
}

#[test]
fn a_blank_variant_is_left_out_and_a_long_one_refused() {
    check(&["", "  "], "a  b");
    assert!(DictionaryBuilder::default().push(&"a ".repeat(101), "", "").is_err());
}

#[test]
fn nothing_is_lost_between_the_passages_of_a_long_text() {
    let dictionary = dictionary(&[("red garden hose", "", "own")]);
    let text = "red garden hose 14 March 2026 é ".repeat(10_000);
    let found = find(&text, Options { dictionary: Some(&dictionary), names: Some(Vec::new()), language: None });
    assert_eq!(found.len(), 20_000);
    assert!(found.iter().all(|entity| ["red garden hose", "14 March 2026"].contains(&&text[entity.bytes.clone()])));
}

#[test]
fn long_meanings_are_charged_as_they_are_found() {
    let dictionary = dictionary(&[("a", &"x".repeat(1 << 20), "own")]);
    let options = Options { dictionary: Some(&dictionary), ..Options::default() };
    let outcome =
        try_find(&"a ".repeat(50_000), options, &mut |held| if held < 3 << 20 { Ok(()) } else { Err(held >> 20) });
    assert_eq!(outcome, Err(3));
}
