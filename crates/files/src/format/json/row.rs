//! From JSON values to rows: an object by its keys, an array by its places, and any other as the column `value`.

use std::ops::Range;

use weir_types::json::{self, Raw};
use weir_types::{Result, SqlState};

use super::fault;
use crate::format::records::Records;
use crate::grid::{Cell, Grid, Kind, Label};

/// Some values, not yet checked.
#[derive(Default)]
pub(super) struct Values {
    pub text: Vec<u8>,
    /// Each with the line that it starts at.
    pub places: Vec<(u64, Range<usize>)>,
    pub remarks: Vec<String>,
}

struct Rows {
    records: Records,
    /// The columns for the elements of arrays.
    by_place: Vec<usize>,
}

impl Values {
    /// Only where they are lines is the next one sure to be sound after one that is malformed.
    pub fn parse(self, are_lines: bool) -> Result<Grid> {
        let mut rows = Rows { records: Records::default(), by_place: Vec::new() };
        (rows.records.draft.text, rows.records.draft.remarks) = (self.text.clone(), self.remarks);
        for (line, raw) in self.places {
            let Ok(text) = weir_types::utf8(&self.text[raw.clone()]) else {
                rows.records.draft.check_row(line, raw);
                continue;
            };
            let added = match fault::check(text) {
                Err((error, breaks)) if !are_lines => return Err(fault::at_line(error, line + breaks)),
                Err((error, _)) => Err(error),
                Ok(()) => rows.add(Raw::new(text), self.text.as_ptr().addr()),
            };
            match added {
                Ok(()) => rows.records.draft.end_row(line, raw),
                Err(error) if error.code == SqlState::TOO_MANY_COLUMNS => return Err(error),
                Err(error) => rows.records.draft.refuse_row(line, error, raw),
            }
        }
        rows.records.draft.finish()
    }
}

impl Rows {
    /// `base` is the address of the text that the value is a part of.
    fn add(&mut self, value: Raw<'_>, base: usize) -> Result<()> {
        match value.kind() {
            json::Kind::Object => {
                for (key, value) in value.members() {
                    let (key, cell) = (key.unquoted().map_err(without_context)?, self.cell(value, base)?);
                    let column = self.records.column(&key)?;
                    if !self.records.draft.set(column, cell) {
                        return Err(fault::repeated(&key));
                    }
                }
            }
            json::Kind::Array => {
                for (at, value) in value.elements().enumerate() {
                    if at == self.by_place.len() {
                        self.by_place.push(self.records.draft.add_column(Label::At(at))?);
                    }
                    let cell = self.cell(value, base)?;
                    self.records.draft.set(self.by_place[at], cell);
                }
            }
            json::Kind::Null => {}
            _ => {
                let (cell, column) = (self.cell(value, base)?, self.records.column("value")?);
                self.records.draft.set(column, cell);
            }
        }
        Ok(())
    }

    fn cell(&mut self, value: Raw<'_>, base: usize) -> Result<Cell> {
        let text = value.text();
        let start = text.as_ptr().addr() - base;
        let kind = match value.kind() {
            json::Kind::Null => return Ok(Cell::default()),
            json::Kind::String if text.contains('\\') => {
                let text = value.unquoted().map_err(without_context)?;
                return Ok(self.records.draft.cell(text.as_bytes(), Kind::Text));
            }
            json::Kind::String => return Ok(Cell::new(start + 1..start + text.len() - 1, Kind::Text)),
            json::Kind::Bool => Kind::Bool,
            json::Kind::Number => Kind::Number,
            json::Kind::Array | json::Kind::Object => {
                value.check_escapes().and_then(|()| fault::check_keys(text)).map_err(without_context)?;
                Kind::Json
            }
        };
        Ok(Cell::new(start..start + text.len(), kind))
    }
}

/// The parser counts its lines from the string's start, and keeps the cause for the detail.
fn without_context(mut error: weir_types::Error) -> weir_types::Error {
    error.context = None;
    if let Some(detail) = error.detail.take() {
        error.message = format!("{}: {}", error.message, detail.trim_end_matches('.'));
    }
    error
}
