//! What queries find, and what snippets show, in a few texts.

use std::sync::Arc;

use weir_postings::{Builder, Keys, Label, Shown, View};
use weir_search::{Analyzer, Style};
use weir_types::Interrupt;

const STYLE: Style = Style { words: 8, before: "[", after: "]", escapes: true };

/// Each case is a query, and the places of the texts that it finds.
#[track_caller]
fn check(language: &str, texts: &[&str], cases: &[(&str, &[u64])]) {
    let (analyzer, mut builder) = (Analyzer::named(language).unwrap(), Builder::default());
    for (text, id) in texts.iter().zip(0..) {
        let mut keys = Keys::default();
        analyzer.keys(&Vec::from_iter(text.split('\t')), &mut keys).unwrap();
        builder.add(Label { id, version: 0 }, &keys);
    }
    let segment = builder.finish(&Analyzer::normalize);
    let mut shown = Shown::none(&segment);
    (0..texts.len() as u16).for_each(|document| shown.set(&segment, document, true));
    let view = View { parts: vec![(Arc::new(segment), Arc::new(shown))] };
    for (query, wanted) in cases {
        assert_eq!(view.find(&analyzer.query(query, false).unwrap(), &|| false).unwrap(), *wanted, "{query}");
    }
}

fn snippet(language: &str, text: &str, query: &str) -> String {
    let analyzer = Analyzer::named(language).unwrap();
    analyzer.snippet(text, &analyzer.query(query, false).unwrap(), &STYLE, &Interrupt::default()).unwrap()
}

#[test]
fn operators_combine_as_in_a_search_box() {
    let texts =
        ["The battery stopped charging", "A cable: charging stopped", "Send an e-mail", "stopped\tcharging", "?!"];
    check(
        "english",
        &texts,
        &[
            ("BATTERIES", &[0]),
            ("stop charge", &[0, 1, 3]),
            ("\"stops charging\"", &[0]),
            ("“charging stopped”", &[1]),
            ("\"stopped charg*", &[0]),
            ("charging -cable", &[0, 3]),
            ("charging - cable", &[1]),
            ("charging NOT (cable OR battery)", &[3]),
            ("charging -\"charging stopped\"", &[0, 3]),
            ("battery OR cable stopped", &[0, 1]),
            ("(battery or mail) AND send", &[2]),
            ("battery|cable", &[0, 1]),
            ("-stopped", &[2, 4]),
            ("the cable", &[1]),
            ("the", &[0]),
            ("the -cable", &[0]),
            ("the OR cable", &[1]),
            ("(the OR an) cable", &[1]),
            ("the OR an", &[0, 2]),
            ("\"the cable\"", &[]),
            ("e-mail", &[2]),
            ("mail-e", &[]),
            ("stopped,cable", &[1]),
            (")) OR (cable", &[1]),
            ("", &[]),
            ("- \"\" () * OR NOT", &[]),
        ],
    );
}

#[test]
fn prefixes_and_typos_go_by_the_spelling() {
    let texts = ["running batteries", "run battery", "receive screen 12345", "ox"];
    check(
        "english",
        &texts,
        &[
            ("runn*", &[0]),
            ("run*", &[0, 1]),
            ("battery*", &[1]),
            ("batteries*", &[0]),
            ("batery", &[]),
            ("batery~", &[0, 1]),
            ("recieve~ scren~", &[2]),
            ("runing~", &[0, 1]),
            ("12346~ OR ax~", &[]),
        ],
    );
}

#[test]
fn case_and_accents_are_folded_in_every_language() {
    check(
        "simple",
        &["Café Straße", "cafe\u{301}s", "ΟΔΌΣ ёлка"],
        &[("CAFE strasse", &[0]), ("cafés", &[1]), ("οδος елка", &[2])],
    );
    check(
        "fr",
        &["une pile chargée", "une pile chargee", "il chargeait"],
        &[("chargée", &[0, 1, 2]), ("\"pile chargee\"", &[0, 1])],
    );
    check("german", &["Die Häuser", "Ein Haus"], &[("haus", &[0, 1]), ("Hausern", &[0, 1])]);
    check("tr", &["IŞIK İstanbul"], &[("ışık istanbul", &[0]), ("isik", &[0])]);
}

#[test]
fn scripts_without_spaces_are_searched_within_their_runs() {
    let texts = ["这个蓄电池不能充电了", "池塘里没有电", "バッテリーが充電できません", "배터리가 충전되지 않습니다"];
    for language in ["zh", "japanese", "auto", "english"] {
        let cases: &[(_, &[_])] = &[
            ("电池", &[0]),
            ("电池充电", &[0]),
            ("电", &[0, 1]),
            ("ﾊﾞｯﾃﾘｰ 充電", &[2]),
            ("배터리", &[3]),
            ("\"充电电池\"", &[]),
        ];
        check(language, &texts, cases);
    }
}

#[test]
fn each_row_may_have_its_own_language() {
    let texts = [
        "The children were playing with the horses in the garden all day",
        "Die Kinder spielten den ganzen Tag mit den Pferden in dem Garten",
        "Les enfants jouaient avec les chevaux dans le jardin toute la journée",
    ];
    check("auto", &texts, &[("horse plays", &[0]), ("Pferd Kind", &[1]), ("cheval jouer", &[2]), ("gar*", &[0, 1])]);
}

#[test]
fn a_query_past_a_limit_is_refused() {
    let code = |text: String| Analyzer::Simple.query(&text, false).unwrap_err().code.to_string();
    assert_eq!(code("(".repeat(33)), "54001");
    ["a ".repeat(1025), "a* ".repeat(65), " ".repeat(70_000)].into_iter().for_each(|it| assert_eq!(code(it), "54000"));
    assert!(Analyzer::Simple.query(&format!("{}a", "-".repeat(60_000)), false).is_ok());
    assert_eq!(Analyzer::named("englsh").unwrap_err().hint.as_deref(), Some("Perhaps you meant \"english\"."));
}

#[test]
fn a_snippet_shows_the_best_passage_as_text() {
    let long = "A cable came first. Then one two three four five six seven: the battery and its cable stopped charging, \
        for good and all, at long last.";
    for (text, query, wanted) in [
        ("Batteries\n\n<b>&</b> more!", "battery -more", "[Batteries] &lt;b&gt;&amp;&lt;/b&gt; more!"),
        (long, "cables batteries", "…seven: the [battery] and its [cable] stopped charging…"),
        (long, "\"stop charging\"", "…and its cable [stopped charging], for good and…"),
        (long, "last", "…charging, for good and all, at long [last]."),
        (long, "absent", "A cable came first. Then one two three…"),
        ("stopped, then stopped charging", "\"stopped charging\"", "stopped, then [stopped charging]"),
        ("the scren and screens", "screen~", "the [scren] and [screens]"),
        ("这个电池不能充电", "电池", "这个[电池]不能充电"),
        (" ", "a", ""),
    ] {
        assert_eq!(snippet("english", text, query), wanted);
    }
    assert_eq!(snippet("simple", &"a".repeat(100_000), "a*"), format!("[{}…]", "a".repeat(100)));
    let phrase = "a b c d e f g h i j";
    assert_eq!(snippet("simple", &format!("x {phrase} y"), &format!("\"{phrase}\"")), "…[c d e f g h i j]…");
}
