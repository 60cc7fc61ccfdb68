//! A `gin` or `gist` index on `tsvector` keys, which is an inverted index of their lexemes. Its other keys are only
//! recorded.

use std::sync::Arc;

use weir_plan::{BoundIndex, Index, Table, TableKind, UNREADABLE, lexeme_key};
use weir_storage::{IndexKey, Inverter, KeyFunction, Keys};
use weir_types::{Result, Value};

struct Lexemes {
    columns: Vec<usize>,
    keys: Arc<KeyFunction>,
    /// A live view cannot refuse a row. One whose key raises an error is found by every search, and raises it then.
    never_fails: bool,
}

pub fn stored_key(table: &Table, index: &Index, bound: &BoundIndex) -> Result<IndexKey> {
    Ok(IndexKey::Inverted(Arc::new(Lexemes {
        columns: (0..table.width()).filter(|position| index.reads(*position)).collect(),
        keys: super::index::key_function(bound)?,
        never_fails: matches!(table.kind, TableKind::LiveView(_)),
    })))
}

impl Inverter for Lexemes {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn keys(&self, row: &[Value], keys: &mut Keys) -> Result<bool> {
        let values = match (self.keys)(row) {
            Ok(Some(values)) => values,
            Ok(None) => return Ok(false),
            Err(error) if !self.never_fails => return Err(error),
            Err(_) => {
                keys.push(UNREADABLE, 0);
                return Ok(true);
            }
        };
        let mut key = Vec::new();
        for (place, value) in values.iter().enumerate() {
            for entry in value.as_ts_vector().into_iter().flat_map(|vector| vector.entries()) {
                lexeme_key(place, entry.lexeme, &mut key);
                keys.push(&key, 0);
            }
        }
        Ok(true)
    }
}
