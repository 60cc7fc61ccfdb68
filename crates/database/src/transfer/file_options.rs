//! The options that say how a file was saved, which `IMPORT` and the functions that read files share.

use weir_files::{Documents, Format, MOST_COLUMNS, Options};
use weir_types::{Result, Type, error};

use super::invalid_option;
use crate::session::Session;

pub fn set(session: &Session, options: &mut Options, name: &str, value: &str) -> Result<()> {
    match name {
        "types" => types(session, name, value).map(|types| options.types = types),
        "format" if value.eq_ignore_ascii_case(Format::Documents.name()) => {
            read_documents(options, false);
            Ok(())
        }
        _ => options.set(name, value),
    }
}

pub fn read_documents(options: &mut Options, reports_faults: bool) {
    options.read_documents(Documents { extract: weir_text::extract_document, reports_faults });
}

/// As in `id bigint, "Unit price" numeric(10, 2)`. A name is folded to lower case unless it is quoted.
pub fn columns(session: &Session, text: &str) -> Result<Vec<(String, Type)>> {
    let mut columns: Vec<(String, Type)> = Vec::new();
    for (item, (name, ty)) in items(text).into_iter().zip(types(session, "columns", text)?) {
        let name = name.ok_or_else(|| invalid_option("columns", text, "Give each column a name and a type."))?;
        let name = if item.trim_start().starts_with('"') { name } else { name.to_ascii_lowercase() };
        if columns.len() == MOST_COLUMNS {
            return Err(error!(TOO_MANY_COLUMNS, "there can be at most {MOST_COLUMNS} columns"));
        } else if columns.iter().any(|(own, _)| *own == name) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once"));
        }
        columns.push((name, ty.plain()));
    }
    Ok(columns)
}

/// As in `zip text, "Unit price" numeric(10, 2)`. A type with no name is for all other columns.
fn types(session: &Session, option: &str, text: &str) -> Result<Vec<(Option<String>, Type)>> {
    const HINT: &str = "Give columns as in 'zip text, price numeric(10, 2)'. A type alone is for all other columns.";
    let invalid = || invalid_option(option, text, HINT);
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
