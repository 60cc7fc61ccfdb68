//! Messages on their way into a stream or a table.
//!
//! They are stored many at a time. A message can spoil that for all: a trigger raises an error, or a deferred
//! constraint fails. The attempt is then undone and each half is tried, until that message stands alone.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use weir_exec::{Host, Provenance};
use weir_link::broker::{Message, Messages};
use weir_message::{Change, Decoder, Field, Rows, Shelf, Target};
use weir_plan::{IndexKind, Table};
use weir_storage::{GROUP_ROWS, LockMode};
use weir_types::{Budget, Crew, Error, Pipeline, Privileges, Result, Timestamp, Value};

use super::append;
use super::apply::Applier;
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::source::check_rights;
use crate::pipe::{Worker, restart};
use crate::session::Session;
use crate::transfer::has_default;

/// The most in one transaction, unless memory is short.
const BATCH_MESSAGES: usize = 2 * GROUP_ROWS;
const BATCH_BYTES: usize = 64 << 20;
/// The most room for the rows of one piece. Short messages for a wide table take far more as rows.
const PIECE_BYTES: usize = 8 << 20;
/// The most that `sys.rejects` keeps of a message, and of a reason, which may quote a value.
const LONGEST_REASON: usize = 1000;
const LONGEST_RAW: usize = 1 << 20;

pub struct Intake {
    table: Arc<Table>,
    decoder: Arc<Decoder>,
    shelf: Shelf,
    names: Arc<Names>,
    crew: Crew,
    waiting: VecDeque<Messages>,
    decoding: Pipeline<Piece>,
    ready: Vec<Arc<Piece>>,
    applier: Applier,
}

/// Some messages, decoded.
pub struct Piece {
    pub messages: Messages,
    /// With no columns if they give changes.
    pub rows: Rows,
    pub changes: Vec<Change>,
    names: Arc<Names>,
}

/// Some of a piece's rows or changes.
#[derive(Clone)]
pub struct Slice(pub Arc<Piece>, pub Range<usize>);

/// How far a partition has been stored.
pub struct Reached {
    pub partition: usize,
    pub next: Option<i64>,
    /// The highest event time of some rows.
    pub time: Option<Timestamp>,
}

struct Names {
    source: String,
    /// `None` where each message has its own.
    topic: Option<String>,
}

/// The positions of the columns that a message can fill.
pub fn positions(table: &Table) -> Vec<usize> {
    table.visible_columns().filter(|(_, column)| !column.generated).map(|(position, _)| position).collect()
}

/// Checks a source's format against its target.
pub fn prepare(session: &mut Session, pipe: &Pipe, linked: &Linked) -> Result<Arc<Table>> {
    let table = session.require_by_id(pipe.end, LockMode::AccessShare)?;
    if decoder(pipe, &table, linked)?.gives_changes() {
        let rights = [Privileges::SELECT, Privileges::UPDATE, Privileges::DELETE];
        rights.into_iter().try_for_each(|right| session.context.require(table.id, right))?;
    }
    Ok(table)
}

impl Intake {
    pub fn open(worker: &mut Worker, topic: Option<&str>) -> Result<Intake> {
        let table = worker.table(worker.pipe.end, LockMode::AccessShare)?;
        check_rights(&worker.session, &table).and_then(|()| worker.commit())?;
        Ok(Intake {
            decoder: decoder(&worker.pipe, &table, worker.linked())?,
            shelf: Shelf::new(worker.linked().link.broker().and_then(|broker| broker.registry())),
            names: Arc::new(Names { source: worker.pipe.name.clone(), topic: topic.map(str::to_owned) }),
            crew: worker.session.crew(),
            waiting: VecDeque::new(),
            decoding: Pipeline::default(),
            ready: Vec::new(),
            applier: Applier::new(&table, &positions(&table), &key(&table)),
            table,
        })
    }

    pub fn add(&mut self, worker: &Worker, messages: Messages) -> Result<()> {
        let most = (PIECE_BYTES.min(self.crew.budget.limit() / 128) / self.decoder.row_bytes()).max(1);
        match messages.items.len() <= most {
            true => self.waiting.push_back(messages),
            false => self.waiting.extend(cut(&messages, most, &self.crew.budget)),
        }
        self.decode(worker)
    }

    /// Whether it has as much as one transaction should store.
    pub fn is_full(&self) -> bool {
        self.has_enough() || self.has_more()
    }

    /// Whether even storing all has left some for the next transaction.
    pub fn has_more(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Stores `all` that is being decoded, or else what has been by now, in the worker's transaction.
    pub fn store(&mut self, worker: &mut Worker, all: bool) -> Result<Vec<Reached>> {
        self.decode(worker)?;
        self.gather(all);
        let pieces = std::mem::take(&mut self.ready);
        if pieces.is_empty() {
            return Ok(Vec::new());
        }
        let (known, table) = (&self.table, worker.table(worker.pipe.end, LockMode::RowExclusive)?);
        if (&table.schema, &table.name, &table.columns, key(&table))
            != (&known.schema, &known.name, &known.columns, key(known))
        {
            return Err(restart());
        }
        check_rights(&worker.session, &table)?;
        let (mut reached, mut slices) = (Vec::new(), Vec::new());
        for piece in pieces {
            piece.rows.faults.iter().try_for_each(|(item, fault)| piece.reject(worker, *item, fault))?;
            reached.push(Reached { partition: piece.messages.partition, next: Some(piece.messages.next), time: None });
            slices
                .extend(Some(0..piece.rows.items.len()).filter(|rows| !rows.is_empty()).map(|rows| Slice(piece, rows)));
        }
        let mut waiting = Vec::from_iter((!slices.is_empty()).then_some(slices));
        while let Some(slices) = waiting.pop() {
            let stored = worker.attempt(|worker| match self.decoder.gives_changes() {
                true => self.applier.apply(worker, &table, &slices).map(|()| Vec::new()),
                false => append::append(worker, &table, &slices),
            })?;
            match (stored, &slices[..]) {
                (Ok(times), _) => reached.extend(times),
                (Err(fault), [Slice(piece, rows)]) if rows.len() == 1 => {
                    let place = format!("{}: ", piece.place(piece.rows.items[rows.start]));
                    let mut bare = fault.clone();
                    bare.message = fault.message.strip_prefix(&place).unwrap_or(&fault.message).to_owned();
                    piece.reject(worker, piece.rows.items[rows.start], &bare)?;
                }
                (Err(_), [Slice(piece, rows)]) => {
                    let middle = rows.start.midpoint(rows.end);
                    waiting.extend([middle..rows.end, rows.start..middle].map(|rows| vec![Slice(piece.clone(), rows)]));
                }
                (Err(_), _) => waiting.extend(slices.chunks(slices.len().div_ceil(2)).rev().map(<[_]>::to_vec)),
            }
        }
        Ok(reached)
    }

    fn decode(&mut self, worker: &Worker) -> Result<()> {
        while !self.has_enough()
            && let Some(mut messages) = self.waiting.pop_front()
        {
            let schemas = self.shelf.fetch(&self.decoder, &messages, &worker.interrupt);
            let schemas = schemas.map_err(|error| worker.linked().blame(error))?;
            let (decoder, names) = (self.decoder.clone(), self.names.clone());
            let locale = worker.session.context.locale.clone();
            messages.memory.grow(messages.data.len() + messages.items.len() * decoder.row_bytes())?;
            self.decoding.push(messages.memory.bytes(), true, &self.crew, move || {
                let (rows, changes) = decoder.decode(&messages, &schemas, &locale);
                Piece { messages, rows, changes, names }
            });
            self.gather(false);
        }
        Ok(())
    }

    fn has_enough(&self) -> bool {
        let all = || self.ready.iter().map(|piece| &piece.messages);
        all().map(|it| it.items.len()).sum::<usize>() >= BATCH_MESSAGES
            || all().map(|it| it.memory.bytes()).sum::<usize>() >= BATCH_BYTES.min(self.crew.budget.limit() / 16)
    }

    fn gather(&mut self, all: bool) {
        while let Some(piece) = self.decoding.next(all, &self.crew) {
            self.ready.push(Arc::new(piece));
        }
    }
}

impl Piece {
    fn reject(&self, worker: &mut Worker, item: usize, fault: &Error) -> Result<()> {
        let mut fault = fault.clone();
        fault.detail =
            [fault.detail.take(), fault.hint.take()].into_iter().flatten().reduce(|one, other| one + " " + &other);
        let end = fault.message.floor_char_boundary(LONGEST_REASON);
        fault.message.truncate(end);
        worker.reject(self.place(item), &fault, &self.raw(item))
    }

    fn place(&self, item: usize) -> String {
        let message = &self.messages.items[item];
        match &self.names.topic {
            Some(topic) => format!("topic {topic}, partition {}, offset {}", self.messages.partition, message.offset),
            None => {
                let topic = message.key.as_ref().map(|key| String::from_utf8_lossy(self.messages.bytes(key)));
                format!("topic {}", topic.unwrap_or_default().replace('\0', "\\0"))
            }
        }
    }

    /// What is no text is written as `bytea` is.
    fn raw(&self, item: usize) -> String {
        let value = self.messages.items[item].value.as_ref().map_or(&[][..], |value| self.messages.bytes(value));
        match weir_types::utf8(value) {
            Ok(text) => text[..text.floor_char_boundary(LONGEST_RAW)].to_owned(),
            Err(_) => Value::Bytea(value[..value.len().min(LONGEST_RAW / 2)].into()).to_string(),
        }
    }
}

impl Provenance for Slice {
    fn origin(&self) -> &str {
        &self.0.names.source
    }

    fn place(&self, row: usize) -> String {
        self.0.place(self.0.rows.items[self.1.start + row])
    }

    fn raw(&self, row: usize) -> String {
        self.0.raw(self.0.rows.items[self.1.start + row])
    }
}

/// Copies of `most` messages each.
fn cut(whole: &Messages, most: usize, budget: &Budget) -> impl Iterator<Item = Messages> {
    whole.items.chunks(most).zip((0..).step_by(most)).map(move |(items, first)| {
        let next = whole.items.get(first + most).map_or(whole.next, |message| message.offset);
        let mut part = Messages::new(whole.partition, next, budget);
        for Message { offset, key, value, headers } in items {
            let start = part.headers.len() as u32;
            for (name, value) in &whole.headers[headers.start as usize..headers.end as usize] {
                let header = (part.append(whole.bytes(name)), value.as_ref().map(|it| part.append(whole.bytes(it))));
                part.headers.push(header);
            }
            let [key, value] = [key, value].map(|span| span.as_ref().map(|span| part.append(whole.bytes(span))));
            part.items.push(Message { offset: *offset, key, value, headers: start..part.headers.len() as u32 });
        }
        let own = whole.faults.iter().filter(|(item, _)| (first..first + most).contains(item));
        part.faults = own.map(|(item, fault)| (item - first, fault.clone())).collect();
        part.memory.resize(part.size());
        part
    })
}

fn decoder(pipe: &Pipe, table: &Table, linked: &Linked) -> Result<Arc<Decoder>> {
    let field = |position: &usize| {
        let column = &table.columns[*position];
        Field { name: column.name.clone(), ty: column.ty, has_default: has_default(column) }
    };
    let fields = positions(table).iter().map(field).collect();
    let target = Target { name: table.name.clone(), fields, key: key(table), is_stream: table.is_stream() };
    Decoder::new(&pipe.options, target, linked.link.broker().is_some_and(|broker| broker.registry().is_some()))
}

/// The primary key, as places among the [`positions`]. Empty unless messages can fill all of it.
fn key(table: &Table) -> Vec<usize> {
    let (positions, primary) = (positions(table), table.indexes.iter().find(|it| it.kind == IndexKind::PrimaryKey));
    let place = |column: &usize| positions.iter().position(|position| position == column);
    primary.and_then(|index| index.columns()?.iter().map(place).collect()).unwrap_or_default()
}
