//! `IMPORT` and `SYNC`.

use std::sync::Arc;

use weir_parser::ast::{Import, Synchronize};
use weir_types::{Error, Result, Type};

use crate::session::{Arguments, Running, Session};
use crate::{Client, ResultColumn};

pub fn import(_: &mut Session, _: &Import, _: Arguments<'_>, _: &mut dyn Client) -> Result<Running> {
    Err(Error::unsupported("IMPORT"))
}

pub fn synchronize(_: &mut Session, _: &Synchronize, _: Arguments<'_>, _: &mut dyn Client) -> Result<Running> {
    Err(Error::unsupported("SYNC"))
}

pub fn import_parameters(_: &Session, _: &Import, _: &[Type]) -> Result<Vec<Type>> {
    Err(Error::unsupported("IMPORT"))
}

pub fn sync_parameters(_: &Session, _: &Synchronize, _: &[Type]) -> Result<Vec<Type>> {
    Err(Error::unsupported("SYNC"))
}

pub fn import_columns() -> Arc<[ResultColumn]> {
    counts(&["rows_read", "rows_loaded", "rows_rejected"])
}

pub fn sync_columns() -> Arc<[ResultColumn]> {
    counts(&["inserted", "updated", "deleted", "unchanged"])
}

fn counts(names: &[&str]) -> Arc<[ResultColumn]> {
    names.iter().map(|name| ResultColumn { name: (*name).to_owned(), ty: Type::Int8, origin: None }).collect()
}
