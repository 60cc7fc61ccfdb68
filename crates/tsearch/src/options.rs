//! A list of options in a string: `MaxWords=10, StartSel="<b class=hit>"`.

use weir_types::{Result, error};

/// Each name with its value. Commas or blanks separate them, and a quote within quotes is doubled.
pub fn read(list: &str) -> Result<Vec<(String, String)>> {
    let malformed = || error!(SYNTAX_ERROR, "invalid parameter list format: \"{list}\"");
    let is_separator = |c: char| is_blank(c) || c == ',';
    let (mut rest, mut options) = (list.trim_start_matches(is_separator), Vec::new());
    while !rest.is_empty() {
        let (name, after) = item(rest, &['"'], |c| is_blank(c) || c == '=').ok_or_else(malformed)?;
        let after = after.trim_start_matches(is_blank).strip_prefix('=').ok_or_else(malformed)?;
        let after = after.trim_start_matches(is_blank);
        let after = after.strip_prefix('E').filter(|string| string.starts_with('\'')).unwrap_or(after);
        let (value, after) = item(after, &['"', '\''], is_separator).ok_or_else(malformed)?;
        options.push((name, value));
        rest = after.trim_start_matches(is_separator);
    }
    Ok(options)
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// A name or a value, and what follows it. Its first character never ends it.
fn item<'a>(text: &'a str, quotes: &[char], ends: impl Fn(char) -> bool) -> Option<(String, &'a str)> {
    let mut rest = text.chars();
    let first = rest.next()?;
    if !quotes.contains(&first) {
        let (bare, rest) = text.split_at(text.len() - rest.as_str().trim_start_matches(|c| !ends(c)).len());
        return Some((bare.to_owned(), rest));
    }
    let mut content = String::new();
    loop {
        let c = rest.next()?;
        if (c == first || (c, first) == ('\\', '\'')) && rest.as_str().starts_with(c) {
            rest.next();
        } else if c == first {
            return Some((content, rest.as_str()));
        }
        content.push(c);
    }
}
