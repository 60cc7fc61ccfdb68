//! PostgreSQL's text search functions and operators. Those that run a query are the database's.

mod debug;
mod documents;
mod json;
mod queries;
mod ranking;
mod vectors;

use std::any::Any;
use std::sync::Arc;

use weir_functions::{Arguments, Call, Context, Definition, RowSource};
use weir_tsearch::{Configuration, Work};
use weir_types::search::{LONGEST_LEXEME, built_in_id};
use weir_types::{Error, Named, Reg, Result, Value, error};

pub const FAMILIES: &[&[Definition]] =
    &[debug::FUNCTIONS, documents::FUNCTIONS, queries::FUNCTIONS, ranking::FUNCTIONS, vectors::FUNCTIONS];

/// The setting that names the configuration of a call which names none.
pub const DEFAULT_CONFIG: &str = "default_text_search_config";

/// The configuration that a `regconfig` names.
pub fn configuration(name: &Named, context: &dyn Context) -> Result<Arc<Configuration>> {
    Configuration::built_in(name.number()).map_or_else(|| defined(Reg::Config, name, context), Ok)
}

/// Lends the caller's interrupt and budget, and passes on what deserves a notice.
pub fn working<T>(context: &dyn Context, run: impl FnOnce(&mut Work) -> Result<T>) -> Result<T> {
    let mut work = Work::new(context.interrupt(), context.budget());
    let outcome = run(&mut work);
    if work.dropped_long_word {
        let detail = format!("Words longer than {} characters are ignored.", LONGEST_LEXEME + 1);
        context.notice(error!(PROGRAM_LIMIT_EXCEEDED, "word is too long to be indexed").with_detail(detail));
    }
    outcome
}

/// A user's configuration or dictionary. The binder gives a constant its meaning, and any other takes a catalog.
fn defined<T: Any + Send + Sync>(kind: Reg, name: &Named, context: &dyn Context) -> Result<Arc<T>> {
    let meaning = name.meaning().cloned().map_or_else(|| context.object_meaning(kind, name.number()), Ok)?;
    meaning.downcast().map_err(|_| Error::internal("a text search object is of another kind"))
}

/// The configuration that is the first argument or else the default, and the other arguments.
fn configured<'a>(a: &'a [Value], call: &Call) -> Result<(Arc<Configuration>, &'a [Value])> {
    match a.value(0)?.as_named() {
        Some(name) => Ok((configuration(name, call.context)?, &a[1..])),
        None => Ok((configuration(&default_config(call.context)?, call.context)?, a)),
    }
}

fn default_config(context: &dyn Context) -> Result<Named> {
    let lacking = || Error::unsupported("the default text search configuration outside a connection");
    let name = context.setting(DEFAULT_CONFIG)?.ok_or_else(lacking)?;
    let built_in = name.strip_prefix("pg_catalog.").and_then(|name| built_in_id(Reg::Config, name));
    Ok(Named::new(built_in.map_or_else(|| context.object_id(Reg::Config, &name), Ok)?, name))
}

/// Rows that are made beforehand, with their memory.
struct Rows<const N: usize> {
    rows: std::vec::IntoIter<[Value; N]>,
    _memory: Option<weir_types::Reservation>,
}

fn rows<const N: usize>(rows: impl Iterator<Item = [Value; N]>, call: &Call) -> Result<Box<dyn RowSource>> {
    let (mut all, mut memory) = (Vec::new(), call.context.budget().map(|budget| budget.reservation()));
    for row in rows {
        call.context.interrupt().check()?;
        let bytes = 2 * size_of_val(&row) + row.iter().map(Value::heap_size).sum::<usize>();
        memory.iter_mut().try_for_each(|memory| memory.grow(bytes))?;
        all.push(row);
    }
    Ok(Box::new(Rows { rows: all.into_iter(), _memory: memory }))
}

impl<const N: usize> RowSource for Rows<N> {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(values) = self.rows.next() else { return Ok(false) };
        row.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        Ok(true)
    }
}
