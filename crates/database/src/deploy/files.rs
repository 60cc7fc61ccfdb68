//! The files of an export: their names and their text.

use std::fmt::Write;

use ring::digest::{SHA256, digest};
use weir_parser::ast::DefinitionFile;
use weir_parser::quote_literal;

use super::piece::{Model, Piece, Written};

/// The first line of each file, by which a later export knows it as its own.
pub const EXPORT_MARK: &str = "-- Written by weir export.";

/// Windows has these in every folder, under any extension.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// A name that is safe on every file system. Any but a plain one gets a digest, so that `Album` and `album` differ.
pub fn safe_name(name: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
    let is_device = DEVICES.contains(&name.trim_end_matches(|letter: char| letter.is_ascii_digit())) && name.len() <= 4;
    if name.chars().all(is_plain) && !is_device {
        return name.to_owned();
    }
    let plain = name.chars().map(|letter| Some(letter.to_ascii_lowercase()).filter(|it| is_plain(*it)).unwrap_or('_'));
    let mut safe = String::from_iter(plain.chain(['-']));
    digest(&SHA256, name.as_bytes()).as_ref()[..4].iter().for_each(|byte| _ = write!(safe, "{byte:02x}"));
    safe
}

/// The file of something in a schema.
pub fn path_in(schema: &str, noun: &str, name: &str) -> String {
    let folder = noun.replace(' ', "_") + if noun.ends_with('s') { "" } else { "s" };
    format!("schemas/{}/{folder}/{}.sql", safe_name(schema), safe_name(name))
}

/// With `reveals`, for a scratch database, they have the secrets that the model has.
pub fn of(model: &Model, reveals: bool) -> Vec<DefinitionFile> {
    let file = |pieces: &[Piece]| {
        let mut text = format!("{EXPORT_MARK}\n");
        pieces.iter().for_each(|piece| write_piece(piece, reveals, &mut text));
        DefinitionFile { name: pieces[0].path.clone(), text }
    };
    let mut files = Vec::from_iter(model.pieces.chunk_by(|a, b| a.path == b.path).map(file));
    let public = super::describe::schema_path("public");
    if files.iter().all(|file| file.name != public) {
        files.push(DefinitionFile { name: public, text: format!("{EXPORT_MARK}\n\nDROP SCHEMA public;\n") });
    }
    files
}

/// What follows `=` in `SET`.
pub fn setting_value(name: &str, value: &str) -> String {
    match crate::settings::split_names(value, ',').filter(|names| name == "search_path" && !names.is_empty()) {
        Some(names) => Vec::from_iter(names.iter().map(|name| quote_literal(name))).join(", "),
        None => quote_literal(value),
    }
}

fn write_piece(piece: &Piece, reveals: bool, text: &mut String) {
    let statement = match &piece.written {
        Written::Above => return,
        Written::Create => piece.revealed.as_ref().filter(|_| reveals).unwrap_or(&piece.create),
        Written::As(statement) => statement,
    };
    text.push('\n');
    for (name, value) in &piece.settings {
        let _ = writeln!(text, "SET {name} = {};", setting_value(name, value));
    }
    text.extend([statement, ";\n"]);
}
