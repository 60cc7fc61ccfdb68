//! A full-text index's form in storage.

use std::sync::Arc;

use weir_plan::{BoundIndex, Index, Table, TableKind};
use weir_search::Analyzer;
use weir_storage::{IndexKey, Inverter, KeyFunction, Keys};
use weir_types::{Result, Value};

use super::index::key_function;

struct Words {
    analyzer: Analyzer,
    columns: Vec<usize>,
    texts: Arc<KeyFunction>,
    /// A live view cannot refuse a row, so one whose text cannot be had is left out.
    is_lenient: bool,
}

pub(super) fn stored_key(table: &Table, index: &Index, bound: &BoundIndex) -> Result<IndexKey> {
    Ok(IndexKey::Inverted(Arc::new(Words {
        analyzer: Analyzer::named(index.language())?,
        columns: (0..table.columns.len()).filter(|position| index.reads(*position)).collect(),
        texts: key_function(bound)?,
        is_lenient: matches!(table.kind, TableKind::LiveView(_)),
    })))
}

impl Words {
    fn read(&self, row: &[Value], keys: &mut Keys) -> Result<bool> {
        let values = (self.texts)(row)?.unwrap_or_default();
        let texts = Vec::from_iter(values.iter().filter_map(Value::as_str));
        self.analyzer.keys(&texts, keys).map(|()| !texts.is_empty())
    }
}

impl Inverter for Words {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn keys(&self, row: &[Value], keys: &mut Keys) -> Result<bool> {
        self.read(row, keys).or_else(|error| if self.is_lenient { Ok(false) } else { Err(error) })
    }

    fn normalize(&self, kind: u8, written: &[u8], key: &mut Vec<u8>, alias: &mut Vec<u8>) {
        Analyzer::normalize(kind, written, key, alias);
    }
}
