//! The options that say how a file was saved, which `IMPORT` and the functions that read files share.

use weir_files::Options;
use weir_types::{Result, Type};

use super::invalid_option;
use crate::session::Session;

pub fn set(session: &Session, options: &mut Options, name: &str, value: &str) -> Result<()> {
    match name {
        "types" => types(session, value).map(|types| options.types = types),
        _ => options.set(name, value),
    }
}

/// As in `zip text, "Unit price" numeric(10, 2)`. A type with no name is for all other columns.
fn types(session: &Session, text: &str) -> Result<Vec<(Option<String>, Type)>> {
    const HINT: &str = "Give columns as in 'zip text, price numeric(10, 2)'. A type alone is for all other columns.";
    let invalid = || invalid_option("types", text, HINT);
    let item = |item: &str| {
        let (name, ty) = match weir_parser::parse_type_name(item) {
            Ok(ty) => (None, ty),
            Err(_) => {
                let (name, rest) = named(item.trim()).ok_or_else(invalid)?;
                (Some(name), weir_parser::parse_type_name(rest).map_err(|_| invalid())?)
            }
        };
        let resolved = session.resolve_type(&ty).map_err(|mut error| {
            error.position = None;
            error
        });
        Ok((name, resolved?))
    };
    items(text).into_iter().map(item).collect()
}

/// A name, which may be quoted, and what follows it.
fn named(item: &str) -> Option<(String, &str)> {
    let Some(quoted) = item.strip_prefix('"') else {
        return item.split_once(char::is_whitespace).map(|(name, rest)| (name.to_owned(), rest));
    };
    let mut is_within = true;
    let end = quoted.find(|next| {
        is_within ^= next == '"';
        !is_within && next != '"'
    })?;
    Some((quoted[..end - 1].replace("\"\"", "\""), &quoted[end..]))
}

/// Cuts a list at the commas that are outside quotes and parentheses.
fn items(text: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted) = (0i32, false);
    let is_separator = |next: char| {
        is_quoted ^= next == '"';
        depth += if is_quoted { 0 } else { i32::from(next == '(') - i32::from(next == ')') };
        next == ',' && depth == 0 && !is_quoted
    };
    text.split(is_separator).collect()
}
