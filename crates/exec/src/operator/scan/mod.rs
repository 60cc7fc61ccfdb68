//! Reads a table: whole, by the groups that may have a match, or through an index. Or reads the host's rows.
//!
//! A column is decoded only when the first condition that reads it is reached, and the rest only for a row that passes.

mod condition;
mod hashed;
mod search;
mod seek;
mod skip;
mod supplied;
mod watch;

use std::sync::Arc;

use weir_functions::Volatility;
use weir_plan::{Column, ColumnSet, Expr, Scan, Table, TableKind};
use weir_storage::{IndexScan, LockMode, Matches, Part, Searcher};
use weir_types::{Result, Value};

use self::hashed::{Hashed, Probe};
use self::search::Search;
use self::seek::{Keys, Seek};
use self::skip::Skip;
use self::supplied::Supplied;
use super::{Node, Operator};
use crate::access::{Path, Restriction};
use crate::compiler::{Compiler, Demand};
use crate::expr::Predicate;
use crate::frame::{Frame, set, set_int};

/// Positions in the table, with their slots.
type Loads = Vec<(usize, usize)>;

struct Code {
    table: Arc<Table>,
    events: bool,
    /// If the filter calls a user's function, its conditions that read no column. They may guard that call.
    gates: Vec<Predicate>,
    /// Each condition, after the columns that it is the first to read.
    tests: Vec<(Loads, Predicate)>,
    /// For each condition, whether `watch` may test it again at the commit.
    lasting: Vec<bool>,
    rest: Loads,
    row_id: Option<usize>,
    seek: Option<Seek>,
    search: Option<Search>,
    skip: Option<Skip>,
    probe: Option<Probe>,
}

struct TableScan {
    code: Arc<Code>,
    source: Source,
    cursor: Cursor,
    keys: Keys,
    hashed: Hashed,
    searcher: Option<Searcher>,
}

enum Source {
    Unknown,
    Stored,
    Supplied(Box<Supplied>),
}

enum Cursor {
    Closed,
    /// With the parts that come after it.
    Rows(weir_storage::Scan, std::vec::IntoIter<Part>),
    Index(IndexScan),
    Found(Matches),
    Hashed,
}

pub(super) fn compile<'p>(compiler: &mut Compiler<'_>, scan: &'p Scan, demand: Demand<'p>) -> Result<Node> {
    let (mut filter, mut gates) = (Vec::from_iter(&scan.filter), Vec::new());
    if filter.iter().any(|term| term.contains(&Expr::calls_routine)) {
        let own: ColumnSet =
            scan.columns.iter().map(|(_, column)| column).chain(&scan.row_id).map(|it| it.id).collect();
        filter.iter().for_each(|term| compiler.share_calls(term, &own));
        let is_gate = |term: &mut &Expr| !term.is_volatile() && term.columns().is_disjoint(&own);
        gates = filter.extract_if(.., is_gate).map(|term| compiler.predicate(term)).collect::<Result<_>>()?;
    }
    let restrictions = Restriction::of_scan(scan);
    let path = demand.path.or_else(|| Path::cheapest(scan, &restrictions));
    if let Some(path) = &path {
        compiler.outliner.name_path(scan, path);
    }
    let search = path
        .as_ref()
        .filter(|path| !path.searches.is_empty())
        .map(|path| Search::compile(compiler, path))
        .transpose()?;
    let seek = path.filter(|_| search.is_none()).map(|path| Seek::compile(compiler, &path)).transpose()?;
    let restrictions: Vec<_> = restrictions.into_iter().filter(|known| known.is_of_column(scan)).collect();
    let may_read_whole = seek.as_ref().is_none_or(Seek::may_decline);
    let skip = if may_read_whole { Skip::compile(compiler, scan, &restrictions)? } else { None };
    let probe = if may_read_whole { Probe::compile(compiler, &restrictions)? } else { None };
    let load = |(position, column): (usize, Column)| (position, column.id.0 as usize);
    let (mut unread, mut tests) = (scan.columns.clone(), Vec::new());
    for term in &filter {
        let read = term.columns();
        let loads = unread.extract_if(.., |(_, column)| read.contains(&column.id)).map(load).collect();
        tests.push((loads, compiler.predicate(term)?));
    }
    if scan.table.kind != TableKind::System {
        compiler.needs.lock(scan.table.id, LockMode::AccessShare);
    }
    let reads_place = |term: &Expr| scan.row_id.is_some_and(|column| term.columns().contains(&column.id));
    let is_lasting = |term: &Expr| term.volatility() < Volatility::Stable && !reads_place(term);
    let code = Code {
        table: scan.table.clone(),
        events: scan.events,
        gates,
        tests,
        // A scan that runs for each enclosing row would leave a filter each time.
        lasting: filter.iter().map(|term| !compiler.repeated && is_lasting(term)).collect(),
        rest: unread.into_iter().filter(|(_, column)| compiler.is_read(*column)).map(load).collect(),
        row_id: scan.row_id.map(|column| compiler.slot(column)),
        seek,
        search,
        skip,
        probe,
    };
    Ok(Node::new(code, |code, _| TableScan {
        code,
        source: Source::Unknown,
        cursor: Cursor::Closed,
        keys: Keys::default(),
        hashed: Hashed::default(),
        searcher: None,
    }))
}

impl Code {
    /// Loads a row, unless it fails the filter.
    #[inline]
    fn admit(&self, frame: &mut Frame<'_>, load: impl Fn(usize, &mut Value)) -> Result<bool> {
        frame.tick()?;
        for (loads, predicate) in &self.tests {
            loads.iter().for_each(|(position, slot)| load(*position, &mut frame.slots[*slot]));
            if !predicate.holds(frame)? {
                return Ok(false);
            }
        }
        self.rest.iter().for_each(|(position, slot)| load(*position, &mut frame.slots[*slot]));
        Ok(true)
    }

    fn source(&self, frame: &mut Frame<'_>) -> Result<Source> {
        let supplied = match self.table.kind {
            TableKind::System => Some(frame.host()?.system_rows(&self.table)?),
            _ if self.events => frame.host()?.event_rows(&self.table)?,
            _ => None,
        };
        if let Some(rows) = supplied {
            let mut rows = Box::new(Supplied::new(rows));
            if !self.events {
                rows.charge(frame)?;
            }
            return Ok(Source::Supplied(rows));
        }
        let (table, snapshot) = frame.table(self.table.id)?;
        table.wait(snapshot, frame.context().interrupt()).map(|()| Source::Stored)
    }

    fn whole(self: &Arc<Code>, frame: &mut Frame<'_>) -> Result<Cursor> {
        let limits = self.skip.as_ref().map(|skip| skip.limits(frame));
        let narrowed = watch::narrowed(self, frame)?;
        let (table, snapshot) = frame.table(self.table.id)?;
        let snapshot = narrowed.as_ref().unwrap_or(snapshot);
        let Some(limits) = limits else { return Ok(Cursor::Rows(table.scan(snapshot), Vec::new().into_iter())) };
        let mut parts = Vec::new();
        for part in table.parts(snapshot) {
            frame.context().interrupt().check()?;
            parts.extend(limits.allow(&part).then_some(part));
        }
        Ok(Cursor::of_parts(parts.into_iter()))
    }
}

impl Cursor {
    fn of_parts(mut parts: std::vec::IntoIter<Part>) -> Cursor {
        parts.next().map_or(Cursor::Closed, |first| Cursor::Rows(first.scan(), parts))
    }
}

impl Operator for TableScan {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        for gate in &self.code.gates {
            if !gate.holds(frame)? {
                (self.source, self.cursor) = (Source::Unknown, Cursor::Closed);
                return Ok(());
            }
        }
        if matches!(self.source, Source::Unknown) {
            self.source = self.code.source(frame)?;
        }
        if let Source::Supplied(rows) = &mut self.source {
            return rows.start(self.code.probe.as_ref(), frame);
        }
        if let Some(search) = &self.code.search
            && let Some(found) = search.start(&self.code, &mut self.searcher, frame)?
        {
            self.cursor = Cursor::Found(found);
            return Ok(());
        }
        self.cursor = match &self.code.seek {
            Some(seek) if seek.start(&mut self.keys, frame) => self.next_range(frame)?,
            _ => self.without_index(frame)?,
        };
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        if let Source::Supplied(rows) = &mut self.source {
            while let Some(row) = rows.advance() {
                if self.code.admit(frame, |position, slot| set(slot, &row[position]))? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        loop {
            let record = match &mut self.cursor {
                Cursor::Closed => return Ok(false),
                Cursor::Rows(rows, _) => rows.advance()?,
                Cursor::Index(entries) => entries.advance()?,
                Cursor::Found(found) => found.advance()?,
                Cursor::Hashed => self.hashed.advance(),
            };
            let Some(record) = record else {
                self.cursor = match std::mem::replace(&mut self.cursor, Cursor::Closed) {
                    Cursor::Rows(_, parts) => Cursor::of_parts(parts),
                    Cursor::Index(_) => self.next_range(frame)?,
                    Cursor::Closed | Cursor::Found(_) | Cursor::Hashed => Cursor::Closed,
                };
                continue;
            };
            if let Some(slot) = self.code.row_id {
                set_int(&mut frame.slots[slot], record.id().0 as i64);
            }
            if self.code.admit(frame, |position, slot| *slot = record.get(position))? {
                return Ok(true);
            }
        }
    }

    fn release(&mut self) -> bool {
        (self.source, self.cursor) = (Source::Unknown, Cursor::Closed);
        (self.keys, self.hashed, self.searcher) = Default::default();
        true
    }
}

impl TableScan {
    fn without_index(&mut self, frame: &mut Frame<'_>) -> Result<Cursor> {
        if let Some(probe) = &self.code.probe {
            if self.hashed.is_due() {
                let (table, snapshot) = frame.table(self.code.table.id)?;
                self.hashed.build(probe, table.scan(snapshot), frame)?;
            }
            if self.hashed.start(probe, frame) {
                return Ok(Cursor::Hashed);
            }
        }
        self.code.whole(frame)
    }

    fn next_range(&mut self, frame: &mut Frame<'_>) -> Result<Cursor> {
        let Some(seek) = &self.code.seek else { return Ok(Cursor::Closed) };
        let Some(range) = self.keys.next_range(seek) else { return Ok(Cursor::Closed) };
        frame.tick()?;
        let (table, snapshot) = frame.table(self.code.table.id)?;
        table.seek(snapshot, seek.index, range).map(Cursor::Index)
    }
}
