use weir_language::{Kind, Language, MOST_TOKENS, detect, lower, parts_of_speech, sentences, tokens, words};

fn joined<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    pieces.collect::<Vec<_>>().join("|")
}

#[test]
fn words_drop_punctuation_and_need_no_spaces() {
    for (text, wanted) in [
        ("Don't e-mail me 3.14, or 1,000_000!", "Don't|e|mail|me|3.14|or|1,000|000"),
        ("'naïve' cafe\u{301} col·legi", "naïve|cafe\u{301}|col·legi"),
        ("हिन्दी में लिखा।", "हिन्दी|में|लिखा"),
        ("我们喜欢iPhone手机。", "我们|喜欢|iPhone|手机"),
        ("東京でコーヒーを飲む", "東京|で|コーヒー|を|飲む"),
        ("ฉันชอบกาแฟ", "ฉัน|ชอบ|กาแฟ"),
        ("Apple은 서울에서 2026년", "Apple|은|서울에서|2026|년"),
        (" ... 😀 ", ""),
    ] {
        assert_eq!(joined(words(text).map(|word| word.text)), wanted);
    }
}

#[test]
fn a_long_run_with_no_spaces_is_cut_as_a_short_one_is() {
    let phrase = "我们喜欢图书馆";
    let (text, short) = (phrase.repeat(500), Vec::from_iter(words(phrase).map(|word| word.text)));
    assert!(short.len() > 2 && words(&text).map(|word| word.text).eq(short.repeat(500)));
}

#[test]
fn tokens_are_cut_as_universal_dependencies_cuts_them() {
    for (code, text, wanted) in [
        ("en", "I can't see Ada’s dog, and they've gone.", "I|ca|n't|see|Ada|’s|dog|,|and|they|'ve|gone|."),
        ("en", "cannot gonna dont im O'Neill 80's", "can|not|gon|na|do|nt|i|m|O'Neill|80's"),
        ("en", "a well-known non-profit e-mail", "a|well|-|known|non-profit|e-mail"),
        (
            "en",
            "Dr. J. Doe of Acme Inc. in the U.S. met Beta Inc.",
            "Dr.|J.|Doe|of|Acme|Inc.|in|the|U.S.|met|Beta|Inc|.",
        ),
        ("en", "$1,250.50 (15%) for 8gb at 5pm on the 29th", "$|1,250.50|(|15|%|)|for|8|gb|at|5|pm|on|the|29th"),
        ("en", "2026-03-14 3/14/26 10:30 555-0143 10-20", "2026-03-14|3/14/26|10:30|555-0143|10|-|20"),
        ("en", "(see https://example.org/a_(b)?c=1).", "(|see|https://example.org/a_(b)?c=1|)|."),
        (
            "en",
            "Ask a.b+c@example.co.uk, example.com or notes.pdf.",
            "Ask|a.b+c@example.co.uk|,|example.com|or|notes.pdf|.",
        ),
        ("en", "AT&T, C++ and/or user_id... What?! -- ok", "AT&T|,|C++|and|/|or|user_id|...|What|?!|--|ok"),
        ("en", "great:) @ada #win 👍🏽👨‍👩‍👧🇫🇷🇩🇪 Re:Price", "great|:)|@ada|#win|👍🏽|👨‍👩‍👧|🇫🇷|🇩🇪|Re|:|Price"),
        ("fr", "L'eau qu’il boit aujourd'hui", "L'|eau|qu’|il|boit|aujourd'hui"),
        ("tr", "Ankara'da", "Ankara|'da"),
        ("nl", "twee auto's", "twee|auto's"),
        ("zh", "请看https://example.org/a谢谢，价格是25元。", "请看|https://example.org/a|谢谢|，|价格|是|25|元|。"),
    ] {
        assert_eq!(joined(tokens(text, Language::named(code)).map(|token| token.text)), wanted);
    }
    let kinds: Vec<_> = tokens("a 1 . $ www.example.org a@example.org :-) @a", None).map(|token| token.kind).collect();
    use Kind::*;
    assert_eq!(kinds, [Word, Number, Punctuation, Symbol, Url, Email, Emoticon, Handle]);
}

#[test]
fn sentences_end_where_a_reader_would_end_them() {
    for (code, wanted) in [
        ("en", &["Mr. Doe paid $3.50 at 5 p.m. on Friday. ", "Was it enough?! ", "No."][..]),
        ("en", &["She left the U.S. ", "The rest stayed with J. A. Smith."]),
        ("en", &["\"Is it?\" he asked. ", "\"It is.\" ", "Well... maybe not! :) ", "Bye"]),
        ("en", &["it broke. ", "i want a refund"]),
        ("en", &["Summary\n", "This line is long enough to have been wrapped near\nParis by a program\n\n", "last"]),
        ("en", &["1. Open it.\n", "2. Close it."]),
        ("de", &["Am 3. März kam z.B. Dr. Weber. ", "Er blieb."]),
        ("ja", &["彼は「はい。そうです。」と言った。", "本当？", "はい"]),
        ("hi", &["यह अच्छा है। ", "वह नहीं।"]),
        ("ar", &["كيف حالك؟ ", "أنا بخير."]),
    ] {
        let text = wanted.concat();
        let found = sentences(&text, Language::named(code)).map(|it| &text[it[0].start..it[it.len() - 1].end()]);
        assert_eq!(joined(found), joined(wanted.iter().map(|it| it.trim_end())));
    }
    let lengths: Vec<_> = sentences(&"a ".repeat(MOST_TOKENS + 1), None).map(|sentence| sentence.len()).collect();
    assert_eq!(lengths, [MOST_TOKENS, 1]);
}

#[test]
fn every_visible_character_of_any_text_is_in_one_token() {
    let pieces: Vec<&str> = "a|I|n|t|'|’|s|l|.|.|-|/|:|)|(|@|#|&|_|+|,|1|555|٣|½|é|İ|ß|\u{301}|\u{200d}|中|の|ー|ก|\u{e31}|က|ក|한|ह|\u{93f}|\
                             😀|🇫|。|「|www|://|com|Mr|Ph.D|C|w|am| | |\n"
        .split('|')
        .collect();
    let (mut random, languages) = (fastrand::Rng::with_seed(1), ["en", "fr", "tr", "ko", "it", "el", ""]);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let language = Language::named(languages[random.usize(..languages.len())]);
        let mut seen = String::new();
        for sentence in sentences(&text, language) {
            assert_eq!(parts_of_speech(&sentence, language).len(), sentence.len());
            for token in sentence {
                assert!(!token.text.is_empty() && text[token.start..token.end()] == *token.text, "{text:?}");
                seen.push_str(token.text);
            }
        }
        assert_eq!(seen, text.replace([' ', '\n'], ""));
        for word in words(&text) {
            let stem = language.unwrap_or(Language::ENGLISH).stem(&lower(word.text, language)).into_owned();
            assert!(!stem.is_empty() && text[word.start..word.end()] == *word.text, "{text:?}");
        }
        detect(&text);
    }
}
