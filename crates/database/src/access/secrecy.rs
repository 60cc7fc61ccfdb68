//! Keeps passwords and secrets out of the text of statements that others are shown, and out of the log.

use std::ops::Range;

use super::token;
use crate::federation::MASK;

/// The endings of the names under which connection strings, URLs, options and columns hold what is secret.
const SECRET_NAMES: [&str; 10] =
    ["password", "passwd", "pwd", "secret", "secret_key", "access_key", "api_key", "token", "signature", "credential"];

/// A statement as the log and the system views show it.
pub fn masked_statement(text: &str) -> String {
    let text = without_password(text.to_owned());
    let split = weir_parser::split(&text);
    let mut statements = split.statements.into_iter().chain(split.rest.map(|start| start..text.len()));
    match statements.find_map(|span| Some(span.start + start_of_doubtful(&text[span])?)) {
        Some(end) => format!("{}'{MASK}'", without_credentials(&text[..end])),
        None => without_credentials(&text),
    }
}

/// Where the definition of a role or a secret may start to have a value. The word `PASSWORD` may be misspelt, so no
/// string is shown, and the quotes may be forgotten, so nothing after the word that leads to the value is.
fn start_of_doubtful(statement: &str) -> Option<usize> {
    let is = |word: &str, any: &[&str]| any.iter().any(|it| it.eq_ignore_ascii_case(word));
    let mut words = statement.split_whitespace().filter(|word| !is(word, &["or", "replace"]));
    let lead = match words.next().filter(|verb| is(verb, &["create", "alter"])).and(words.next())? {
        noun if is(noun, &["role", "user", "group"]) => "password",
        noun if is(noun, &["secret"]) => "as",
        _ => return None,
    };
    let value = words.skip_while(|word| !is(word, &[lead])).nth(1).filter(|word| !is(word, &["null"]));
    let value = value.map(|word| word.as_ptr().addr() - statement.as_ptr().addr());
    value.into_iter().chain(statement.find(['\'', '$'])).min()
}

/// Masks tokens, the passwords in URLs, and values given to a name such as `password`, in text of any kind.
pub fn without_credentials(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let mut hidden = Vec::from_iter(tokens(&lower).chain(url_passwords(&lower)).chain(named_secrets(&lower)));
    hidden.sort_by_key(|range| range.start);
    let (mut shown, mut from) = (String::with_capacity(text.len()), 0);
    for Range { start, end } in hidden.into_iter().filter(|range| !range.is_empty()) {
        if start >= from {
            shown.extend([&text[from..start], MASK]);
        }
        from = from.max(end);
    }
    shown + &text[from..]
}

/// Cuts the text where a string, or a comment that might hide one, follows the word `PASSWORD` or the name of a
/// secret or a connection. It goes by no grammar,
/// since the statement may be malformed, cut short, or inside a string itself.
pub fn without_password(text: String) -> String {
    const WORD: &str = "password";
    let lower = text.to_ascii_lowercase();
    let precedes_string = |end: &usize| {
        let rest = lower[*end..].trim_start();
        ["'", "\"", "$", "e'", "n'", "u&", "--", "/*", "%"].iter().any(|start| rest.starts_with(start))
    };
    let defines_role = ["role", "user", "group"].iter().any(|word| lower.contains(word))
        && ["create", "alter"].iter().any(|word| lower.contains(word));
    let of_role = lower.match_indices(WORD).map(|(start, _)| start + WORD.len()).find(precedes_string);
    match of_role.filter(|_| defines_role).into_iter().chain(end_of_harmless(&lower)).min() {
        Some(end) => format!("{} '********'", text[..end].trim_end()),
        None => text,
    }
}

/// As an error quotes the SQL within a function, with a place in it.
pub fn quoted_query(text: &str, offset: usize) -> (String, usize) {
    let shown = without_password(text.to_owned());
    let offset = shown.floor_char_boundary(offset);
    (shown, offset)
}

/// Where the first string or comment is, once the definition of a secret or a connection has begun.
fn end_of_harmless(lower: &str) -> Option<usize> {
    let follows_verb = |start: &usize| {
        let before = &lower[..*start];
        let word = before.trim_end();
        ["create", "replace", "alter", "*/"].iter().any(|end| word.ends_with(end))
            || (before[word.len()..].contains('\n') && word.rsplit('\n').next().is_some_and(|line| line.contains("--")))
    };
    let starts = ["secret", "connection"].into_iter().flat_map(|kind| lower.match_indices(kind).map(|(at, _)| at));
    let start = starts.filter(follows_verb).min()?;
    lower[start..].find(['\'', '$', '%', '(', '/', '-']).map(|end| start + end)
}

/// One that the end of the text has cut short counts too.
fn tokens(lower: &str) -> impl Iterator<Item = Range<usize>> {
    lower.match_indices(token::PREFIX).filter_map(|(at, prefix)| {
        let start = at + prefix.len();
        let digits = lower[start..].bytes().take_while(u8::is_ascii_hexdigit).count();
        (digits >= token::DIGITS / 4).then_some(start..start + digits)
    })
}

/// People leave `/` and `@` in a password unescaped, so it runs to the last `@` of the whole URL.
fn url_passwords(lower: &str) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    lower.match_indices("://").filter_map(move |(at, mark)| {
        let start = Some(at + mark.len()).filter(|start| *start > done)?;
        let user = lower[start..].split([':', '/', '[', ' ']).next()?;
        let rest = lower[start + user.len()..].strip_prefix(':')?;
        let (start, rest) = (lower.len() - rest.len(), &rest[..until_quote(rest, |next| next.is_ascii_whitespace())]);
        // No byte is read again, however many URLs stand end to end.
        done = start + rest.len();
        let is_port = rest
            .split(['/', '?', ',', '"', ')'])
            .next()?
            .trim_end_matches([':', '.'])
            .bytes()
            .all(|it| it.is_ascii_digit());
        let is_cut_short = done == lower.len() && !is_port && !user.contains('@');
        let length = rest.rfind('@').or(is_cut_short.then_some(rest.len()))?;
        Some(start..start + length)
    })
}

/// `password = 'x'` in SQL, and `password=x` in a connection string or a URL.
fn named_secrets(lower: &str) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    lower.match_indices('=').filter_map(move |(at, _)| {
        let name = lower[..at].trim_end().trim_end_matches('"');
        if at < done || !SECRET_NAMES.iter().any(|secret| name.ends_with(secret)) {
            return None;
        }
        let value = lower[at + 1..].trim_start_matches('>').trim_start();
        let (inside, length) =
            if let Some(rest) = value.strip_prefix("''").filter(|it| it.starts_with(char::is_alphanumeric)) {
                (rest, rest.find('\'').unwrap_or(rest.len()))
            } else if let Some(rest) = value.strip_prefix('\'') {
                (rest, until_quote(rest, |_| false))
            } else if let Some(rest) = value.strip_prefix('{') {
                (rest, rest.find('}').unwrap_or(rest.len()))
            } else if value.starts_with("e'")
                || (value.starts_with('$') && !value[1..].starts_with(|it: char| it.is_ascii_digit()))
            {
                // Where these strings end would take a grammar to say.
                (value, value.len())
            } else if name.len() == at && !value.starts_with('$') {
                (value, until_quote(value, |next| next.is_ascii_whitespace() || b";&".contains(&next)))
            } else {
                return None;
            };
        let start = lower.len() - inside.len();
        done = start + length;
        Some(start..done)
    })
}

/// The length of what comes before the end of a string of SQL, or before an ASCII byte that `ends` it sooner.
fn until_quote(text: &str, ends: impl Fn(u8) -> bool) -> usize {
    let mut rest = text.as_bytes();
    loop {
        rest = match rest {
            [b'\'', b'\'', more @ ..] => more,
            [next, more @ ..] if *next != b'\'' && !ends(*next) => more,
            _ => return text.len() - rest.len(),
        };
    }
}
