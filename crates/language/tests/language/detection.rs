use weir_language::{Language, detect};

#[test]
fn short_messages_are_told_apart() {
    let messages = include_str!("messages.txt").lines().skip(1).filter_map(|line| line.split_once(' '));
    let wrong: Vec<_> =
        messages.map(|(code, text)| (code, detect(text), text)).filter(|it| it.1 != Language::named(it.0)).collect();
    assert_eq!(wrong, []);
}

#[test]
fn text_in_no_language_has_none() {
    for text in [
        "",
        " \n",
        "12345 67.8",
        "?!... :-) 😀",
        "x",
        "https://example.org/the/page ada@example.org",
        "xkqzj wvvbq",
        "ᚠᚢᚦᚨᚱ",
    ] {
        assert_eq!(detect(text), None, "{text}");
    }
}

#[test]
fn a_long_text_is_judged_by_all_its_parts() {
    let text = [
        "The first lines are in English. ".repeat(20),
        "1234 ".repeat(2000),
        "Der Rest ist auf Deutsch geschrieben. ".repeat(900),
    ];
    assert_eq!(detect(&text.concat()), Language::named("de"));
}
