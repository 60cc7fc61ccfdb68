//! The `options` parameter of a new connection: settings written as command-line switches.

use weir_types::{Result, error};

/// Reads `-c name=value`, `-cname=value` and `--name=value`.
pub fn switches(options: &str) -> Result<Vec<(String, String)>> {
    let mut words = words(options).into_iter();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let setting = match word.strip_prefix("--").or_else(|| word.strip_prefix("-c")) {
            Some("") => words.next().unwrap_or_default(),
            Some(rest) => rest.to_owned(),
            None => return Err(error!(SYNTAX_ERROR, "invalid command-line argument for server process: {word}")),
        };
        let (name, value) =
            setting.split_once('=').ok_or_else(|| error!(SYNTAX_ERROR, "-c {setting} requires a value"))?;
        settings.push((name.replace('-', "_"), value.to_owned()));
    }
    Ok(settings)
}

/// Splits at blanks. A backslash makes the next character plain.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            blank if blank.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            other => word.push(other),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
