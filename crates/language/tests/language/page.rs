use weir_language::Language;

/// Bosnian is taken for Croatian. Each other language has a message in `messages.txt`, which is detected rightly.
fn is_detected(language: Language) -> bool {
    include_str!("messages.txt").lines().any(|line| line.split(' ').next() == Some(language.code()))
}

#[test]
fn the_table_of_languages_says_what_each_has() {
    let page = include_str!("../../../../docs/languages.md");
    let rows =
        page.lines().skip_while(|line| !line.starts_with("| code |")).skip(2).take_while(|line| !line.is_empty());
    let said: Vec<Vec<&str>> = rows.map(|row| row.split('|').map(str::trim).skip(1).take(6).collect()).collect();
    assert_eq!(said.len(), Language::all().count());
    for (said, language) in said.iter().zip(Language::all()) {
        let has = |has| if has { "yes" } else { "" };
        let tags = match language {
            Language::ENGLISH => "all",
            _ if language.has_stop_words() => "closed classes",
            _ => "",
        };
        let (stems, stop_words) = (has(language.has_stems()), has(language.has_stop_words()));
        assert_eq!(*said, [language.code(), language.name(), has(is_detected(language)), stems, stop_words, tags]);
    }
}
