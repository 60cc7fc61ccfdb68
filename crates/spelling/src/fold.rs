//! The form in which texts are compared: lower-case ASCII words with one space between them.

/// Other scripts are transliterated, an apostrophe joins what it stands between, and any other sign ends a word.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_into(text, &mut folded);
    folded
}

/// As [`fold`], in place of what `folded` held.
pub fn fold_into(text: &str, folded: &mut String) {
    folded.clear();
    let mut is_between = false;
    let mut push = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            if std::mem::take(&mut is_between) && !folded.is_empty() {
                folded.push(' ');
            }
            folded.push(byte.to_ascii_lowercase().into());
        } else if !matches!(byte, b'\'' | b'`') {
            is_between = true;
        }
    };
    for next in text.chars() {
        match next {
            '\0'..='\x7f' => push(next as u8),
            '\u{b4}' | '\u{2018}' | '\u{2019}' | '\u{2bc}' => {}
            // A symbol would be spelt out by its name.
            _ if !next.is_alphanumeric() && !any_ascii::any_ascii_char(next).is_empty() => push(b' '),
            _ => any_ascii::any_ascii_char(next).bytes().for_each(&mut push),
        }
    }
}
