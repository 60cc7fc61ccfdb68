//! No text makes a function panic, or gives words that it did not have.

use weir_contact::{Name, cleanse_phone, parse_name, suggest_email, tidy_email};
use weir_spelling::fold;

fn texts(pieces: &str) -> impl Iterator<Item = String> {
    let (pieces, mut chance) = (Vec::from_iter(pieces.split('|')), fastrand::Rng::with_seed(1));
    (0..20_000).map(move |_| {
        let piece = |_| match chance.u8(..30) {
            0 => chance.char(..).to_string(),
            1 => chance.char('\0'..'\u{3100}').to_string(),
            2..10 => " ".to_owned(),
            _ => pieces[chance.usize(..pieces.len())].to_owned(),
        };
        let pieces: Vec<String> = (0..12).map(piece).collect();
        pieces[chance.usize(..12)..].concat()
    })
}

#[test]
fn a_name_has_only_the_letters_of_its_text() {
    let pieces = "John |Smith |de |van |Dr. |Jr |MD |V |S.A.|GmbH |Co |Ltd|PT |J.|.|,|&|and |(|)|\"|'|/|-|y |Nguyen |Kim |LI |王|山田|\
        ・|公司|(株)|Иванович |ǅ|İ|ß|3|the |attorney |García ";
    let mut count = 0;
    for text in texts(pieces) {
        let parts = match parse_name(&text) {
            Some(Name::Person(it)) => vec![it.title, it.given, it.middle, it.family, it.suffix],
            Some(Name::Company { name, legal_form }) => vec![Some(name), legal_form],
            None => continue,
        };
        for part in parts.into_iter().flatten() {
            assert!(!part.is_empty() && fold(&part).chars().all(|it| it == ' ' || fold(&text).contains(it)), "{text}");
        }
        count += 1;
    }
    assert!(count > 10_000);
}

#[test]
fn a_valid_phone_number_stays_as_it_is() {
    let pieces = "+|00|011|0|1|44|49|7|8|20|202|555|0143|123|9|(0)|/|-|.0|x|CALL|;phone-context=+|٣|＋|½";
    let (countries, mut count) = ([None, Some("US"), Some("DE"), Some("AR"), Some("RU"), Some("é")], 0);
    for (text, country) in texts(pieces).zip(countries.into_iter().cycle()) {
        if let Some(phone) = cleanse_phone(&text, country).filter(|phone| phone.kind.is_some()) {
            assert_eq!(cleanse_phone(&phone.e164, None), Some(phone), "{text}");
            count += 1;
        }
    }
    assert!(count > 100);
}

#[test]
fn a_suggestion_is_another_address() {
    let mut count = 0;
    for address in
        texts("a|@|@|gmial|gmail|aol|.|.com|.con|.co|,|<|>|\"|mailto:|%|%4|%c3|é|İ|?").filter_map(|it| tidy_email(&it))
    {
        if let Some(meant) = suggest_email(&address) {
            assert!(meant != address && meant.contains('@'), "{address}");
            count += 1;
        }
    }
    assert!(count > 100);
}
