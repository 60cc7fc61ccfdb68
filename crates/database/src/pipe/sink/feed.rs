//! What a sink has to send, as entries with rising **positions**. An entry is the same whenever it is read again, so a
//! position is all that the other side needs to know a repeat by.
//!
//! | of | the entries are | at positions |
//! |---|---|---|
//! | a stream | its rows | their `_offset` |
//! | a table or a view | its `contents` when the sink was made | 1 to n |
//! | | and then its changes, as upserts and deletes by key | n + the `_offset` in its change stream |

use std::collections::VecDeque;
use std::time::Duration;

use hashbrown::HashSet;
use weir_plan::IndexKind;
use weir_storage::{Position, Record, TableId};
use weir_types::{Error, Locale, Reservation, Result, Type, Value, error};

use super::contents::Contents;
use crate::catalog::{Catalog, Pipe};
use crate::pipe::{Tail, Worker, restart};
use crate::settings::split_names;

const DONE: &str = "done";

pub struct Feed {
    pub shape: Shape,
    tail: Tail,
    contents: Contents,
    /// The last position that has been delivered, and the last that has been handed out.
    done: i64,
    given: i64,
    last: i64,
    /// Positions that have been handed out, each with the last commit that has no entry after it.
    pending: VecDeque<(i64, Position)>,
    /// For the entries that were handed out last.
    memory: Reservation,
}

/// What a sink's entries are made of.
pub struct Shape {
    pub columns: Vec<(String, Type)>,
    /// Places in `columns`. Only a stream's may be empty.
    pub key: Vec<usize>,
    /// Whether no column of the key can be null.
    pub has_whole_key: bool,
    /// Whether it is of a table or a view, and so has deletes.
    pub has_changes: bool,
    /// Those of the columns in the relation.
    pub(super) positions: Vec<usize>,
    /// That of `_diff` in the change stream.
    diff: usize,
}

pub struct Entry {
    pub position: i64,
    /// The commit that it is from. Those of one commit come together, and have no key twice unless they are a stream's.
    pub batch: Position,
    /// Then `values` are those that the row had.
    pub is_delete: bool,
    pub values: Vec<Value>,
}

impl Feed {
    /// It starts after the last position that is [done](Feed::done). Open it before reaching the other side.
    pub fn open(worker: &mut Worker) -> Result<Feed> {
        let (shape, tail) = (Shape::of(&worker.pipe, &worker.session.context.catalog)?, Tail::new(worker, 0)?);
        let contents = if shape.has_changes { Contents::open(worker, &shape)? } else { Contents::default() };
        let [done] = worker.load_numbers(DONE)?.unwrap_or([0]);
        worker.commit()?;
        let memory = worker.session.shared.budget.reservation();
        let stream = worker.session.shared.store.table(TableId(tail.stream.id.0)).ok_or_else(restart)?;
        let last = contents.rows + stream.last_offset() as i64;
        let feed = Feed { shape, last, tail, contents, done, given: done, pending: VecDeque::new(), memory };
        feed.show(worker);
        Ok(feed)
    }

    /// The last that is done, or 0.
    pub fn position(&self) -> i64 {
        self.done
    }

    /// No entry that had been committed when it was opened is beyond this.
    pub fn last_position(&self) -> i64 {
        self.last
    }

    /// The next entries: some of the contents, or whole commits. If there are none it rests once, for at most
    /// `patience`, and may then still have none. It commits the worker's transaction.
    pub fn next(&mut self, worker: &mut Worker, patience: Duration) -> Result<Vec<Entry>> {
        let mut entries = self.read(worker)?;
        if entries.is_empty() && !patience.is_zero() {
            worker.rest(patience)?;
            entries = self.read(worker)?;
        }
        self.memory.resize(0);
        let size = |entry: &Entry| size_of_val(&entry.values[..]) + size_of::<Entry>();
        self.memory.overdraw(entries.iter().map(size).sum());
        Ok(entries)
    }

    /// Says that the other side has all up to `position`, which may lie beyond what has been handed out. It commits the
    /// worker's transaction without waiting for the disk, so after a crash some entries come again.
    pub fn done(&mut self, worker: &mut Worker, position: i64) -> Result<()> {
        if position > self.done {
            (self.done, self.given) = (position, self.given.max(position));
            worker.save_numbers(DONE, &[position])?;
            self.contents.release(worker, position)?;
        }
        let mut floor = None;
        while let Some((_, through)) = self.pending.pop_front_if(|(last, _)| *last <= self.done) {
            floor = Some(through);
        }
        floor.iter().try_for_each(|floor| self.tail.release(worker, *floor))?;
        worker.commit_lazily()?;
        self.show(worker);
        worker.is_well();
        // Whoever waits goes on to look at `sys.rejects`, and sees what has been committed.
        floor.into_iter().for_each(|floor| worker.reach(floor));
        Ok(())
    }

    fn show(&self, worker: &Worker) {
        let waiting = u64::try_from(self.contents.rows - self.done).unwrap_or(0);
        worker
            .post
            .update(|it| (it.status.position, it.status.lag) = (Some(self.done.to_string()), Some((waiting, "rows"))));
    }

    fn read(&mut self, worker: &mut Worker) -> Result<Vec<Entry>> {
        loop {
            let (entries, has_rows) = match self.given < self.contents.rows {
                true => (self.contents.after(worker, self.given, &self.shape)?, false),
                false => self.tail.read(worker).map(|records| (self.entries(&records), !records.is_empty()))?,
            };
            worker.commit_lazily()?;
            self.given = entries.last().map_or(self.given, |last| last.position);
            match self.pending.back_mut() {
                _ if self.given <= self.contents.rows && !entries.is_empty() => {}
                Some((last, through)) if *last == self.given => *through = self.tail.through,
                None if !has_rows && self.given == self.done => worker.reach(self.tail.through),
                _ => self.pending.push_back((self.given, self.tail.through)),
            }
            if !entries.is_empty() || !has_rows {
                return Ok(entries);
            }
            // They were all repeats.
            self.done(worker, self.done)?;
        }
    }

    fn entries(&self, records: &[Record]) -> Vec<Entry> {
        let (shape, mut entries) = (&self.shape, Vec::with_capacity(records.len()));
        let number = |record: &Record, which| record.hidden(which).as_int().unwrap_or_default();
        let is_delete = |record: &Record| shape.has_changes && record.get(shape.diff).as_int() == Some(-1);
        let key = |record: &Record| Vec::from_iter(shape.key.iter().map(|at| record.get(shape.positions[*at])));
        for commit in records.chunk_by(|a, b| number(a, 0) == number(b, 0)) {
            let batch = Position(number(&commit[0], 0) as u64);
            // A key that leaves one row may come to another in the same commit, before or after.
            let kept = commit.iter().filter(|record| !is_delete(record));
            let kept: HashSet<_> = if commit.iter().any(is_delete) { kept.map(key).collect() } else { HashSet::new() };
            for record in commit.iter().filter(|_| batch > self.contents.cut) {
                let (position, is_delete) = (self.contents.rows + number(record, 1), is_delete(record));
                if position > self.given && !(is_delete && kept.contains(&key(record))) {
                    let values = shape.positions.iter().map(|position| record.get(*position)).collect();
                    entries.push(Entry { position, batch, is_delete, values });
                }
            }
        }
        entries
    }
}

impl Shape {
    /// A change stream has the columns that its relation had when the sink was made.
    pub fn of(pipe: &Pipe, catalog: &Catalog) -> Result<Shape> {
        let input = pipe.inputs.first().and_then(|input| catalog.relation(input.stream)).ok_or_else(restart)?;
        let (stream, relation) = (&input.table, &catalog.relation(pipe.end).ok_or_else(restart)?.table);
        let diff = input.changes.map_or(stream.width(), |changes| changes.width(stream));
        let visible = || stream.visible_columns().filter(|(position, _)| *position < diff);
        let columns = Vec::from_iter(visible().map(|(_, column)| (column.name.clone(), column.ty.plain())));
        let positions = Vec::from_iter(visible().map(|(position, _)| position));
        let primary = relation.indexes.iter().filter(|index| index.kind == IndexKind::PrimaryKey);
        let key: Vec<_> = match pipe.options.text("key") {
            Some(text) => {
                let names = split_names(text, ',').filter(|names| !names.is_empty());
                let names = names.ok_or_else(|| pipe.options.invalid("key", "Give columns, with commas between."))?;
                names.iter().map(|name| place(name, &columns, &relation.name)).collect::<Result<_>>()?
            }
            None if input.changes.is_none() => Vec::new(),
            None => {
                let key = primary.filter_map(|index| index.columns()).flatten();
                key.map(|own| positions.iter().position(|it| *it == own)).collect::<Option<_>>().unwrap_or_default()
            }
        };
        if key.is_empty() && input.changes.is_some() {
            return Err(error!(INVALID_PARAMETER_VALUE, "option \"key\" is required")
                .with_detail(format!("The changes of \"{}\" are sent as upserts and deletes by key.", relation.name))
                .with_hint("Name the columns that tell its rows apart: key = 'a, b'."));
        }
        let has_whole_key = key.iter().all(|at: &usize| relation.columns[positions[*at]].not_null);
        Ok(Shape { columns, key, has_whole_key, has_changes: input.changes.is_some(), positions, diff })
    }
}

impl Entry {
    /// As `sys.rejects` shows a row.
    pub fn to_text(&self, locale: &Locale) -> String {
        weir_exec::csv_line(&self.values, locale)
    }
}

fn place(name: &str, columns: &[(String, Type)], relation: &str) -> Result<usize, Error> {
    columns.iter().position(|(own, _)| own == name).ok_or_else(|| {
        error!(UNDEFINED_COLUMN, "column \"{name}\" of \"{relation}\" does not exist")
            .suggesting(name, columns.iter().map(|it| &*it.0))
    })
}
