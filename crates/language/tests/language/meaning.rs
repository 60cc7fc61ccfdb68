use weir_language::{Language, PartOfSpeech, english_word, lower, parts_of_speech, tokens};

use crate::language;

#[test]
fn a_language_is_named_by_its_code_or_its_name() {
    for name in ["pt", "PT", "Portuguese", "pt-BR", "pt_PT"] {
        assert_eq!(Language::named(name).map(Language::code), Some("pt"));
    }
    assert_eq!((language("nb").name(), Language::named("klingon"), Language::named("")), ("norwegian", None, None));
    assert!(Language::all().all(|it| language(it.code()) == it && language(it.name()) == it));
}

/// Users store these, so a change to one must be deliberate.
#[test]
fn stems_stay_as_they_are() {
    for (code, word, stem) in [
        ("en", "Batteries", "batteri"),
        ("en", "Ada’s", "ada"),
        ("en", "ＣＨＡＲＧＩＮＧ", "charg"),
        ("en", "ﬁl\u{ad}ters", "filter"),
        ("de", "Häusern", "haus"),
        ("fr", "L’entreprise", "entrepris"),
        ("it", "dell'acqua", "acqua"),
        ("es", "corriendo", "corr"),
        ("ru", "Книгами", "книг"),
        ("tr", "KAPILAR", "kapı"),
        ("ko", "서울에서", "서울"),
        ("ko", "회의", "회의"),
        ("sw", "Vitabu", "vitabu"),
    ] {
        assert_eq!(language(code).stem(&lower(word, Language::named(code))), stem);
    }
}

#[test]
fn stop_words_are_each_languages_own() {
    let stops = |code, word| language(code).is_stop_word(word);
    assert!(
        stops("en", "the") && stops("de", "und") && stops("fr", "c'est") && stops("zh", "的") && stops("ms", "dan")
    );
    assert!(!stops("en", "battery") && !stops("en", "und") && !stops("fr", "l'eau") && !stops("zu", "the"));
}

fn tagged(text: &str, code: &str) -> String {
    let sentence: Vec<_> = tokens(text, Language::named(code)).collect();
    let parts = parts_of_speech(&sentence, Language::named(code));
    parts.iter().map(|part| part.map_or("-", PartOfSpeech::name)).collect::<Vec<_>>().join(" ")
}

#[test]
fn english_words_are_tagged_by_their_context() {
    assert_eq!(tagged("I will book a flight to Oslo.", "en"), "PRON AUX VERB DET NOUN ADP PROPN PUNCT");
    assert_eq!(tagged("She wants to read that book :)", "en"), "PRON VERB PART VERB DET NOUN SYM");
    assert_eq!(tagged("They blorfed the snizzles", "en"), "PRON VERB DET NOUN");
}

#[test]
fn other_languages_have_only_the_tags_that_need_no_context() {
    assert_eq!(tagged("Wir fahren mit 3 Kindern, die schlafen", "de"), "PRON - ADP NUM - PUNCT - -");
    assert_eq!(tagged("wir 3 €", ""), "- NUM SYM");
}

#[test]
fn the_lexicon_tells_names_from_ordinary_words() {
    let [table, london, unknown] = ["table", "london", "zzyzzq"].map(english_word);
    assert!(
        table.is_common() && !table.is_name() && table.can_be(PartOfSpeech::Noun) && !table.can_be(PartOfSpeech::Adv)
    );
    assert!(london.is_name() && !london.is_common() && !unknown.is_name() && !unknown.is_common());
}
