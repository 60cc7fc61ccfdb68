//! Names within a string, such as a setting or the text of a `regclass`. No word is reserved there.

use weir_types::{Result, error};

use crate::ast::ObjectName;

/// A name that is given as a string, perhaps with its schema.
pub fn parse_object_name(text: &str) -> Result<ObjectName> {
    let mut parts = split_names(text, '.').filter(|parts| parts.len() <= 2).unwrap_or_default();
    let name = parts.pop().ok_or_else(|| error!(INVALID_NAME, "invalid name syntax"))?;
    Ok(ObjectName { database: None, schema: parts.pop(), name, position: 0 })
}

/// Folds those that are not quoted.
pub fn split_names(list: &str, separator: char) -> Option<Vec<String>> {
    let mut names = Vec::new();
    let mut rest = list.trim();
    while !rest.is_empty() {
        let (name, after) = first_name(rest, separator)?;
        names.push(name);
        rest = after.trim_start();
        if !rest.is_empty() {
            rest = Some(rest.strip_prefix(separator)?.trim_start()).filter(|rest| !rest.is_empty())?;
        }
    }
    Some(names)
}

fn first_name(text: &str, separator: char) -> Option<(String, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let end = text.find(|c: char| c == separator || c.is_whitespace()).unwrap_or(text.len());
        return (end > 0).then(|| (text[..end].to_ascii_lowercase(), &text[end..]));
    };
    let mut name = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        name.push_str(part);
        let Some(after) = after.strip_prefix('"') else { return Some((name, after)) };
        name.push('"');
        rest = after;
    }
}
