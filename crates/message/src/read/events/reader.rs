//! One thread's work on a piece of events.
//!
//! Most events are laid out as the one before. So the text that leads up to each value, such as `, "id": `, is
//! remembered, and a member is then found by one comparison. A value whose text is its type's too is only noted, and
//! those of many rows are parsed together in a loop of that type, as `COPY` does.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_files::Placed;
use weir_types::arrow::{ColumnBuilder, Field as Span};
use weir_types::json::{Kind, Raw};
use weir_types::{Crew, Error, Reservation, Result, Type, Value, error};

use super::{Events, Piece, SHOWN_BYTES, invalid, unknown};
use crate::read::convert::{Rules, misfit};
use crate::read::members::Scanner;

/// So many rows, with the places of their values, stay in the second-level cache.
const STRIP_ROWS: usize = 256;
/// The most that a value takes in a column, besides text of its own.
const CELL_BYTES: usize = 16;

pub struct Reader<'a> {
    /// Where each event starts. The last is the one at hand.
    pub starts: Vec<u32>,
    events: &'a Arc<Events>,
    scanner: Scanner<'a>,
    /// Whether each value is converted as it comes, so that the first fault is found.
    is_careful: bool,
    crew: &'a Crew,
    memory: Reservation,
    /// By the places of the last event's members: the text before the value, and the column.
    leads: Vec<(&'a [u8], usize)>,
    /// For the fields that have been named so far, in that order.
    columns: Vec<Column>,
    /// By name, each field and its column.
    names: HashMap<&'a str, (usize, Option<usize>)>,
}

struct Column {
    field: usize,
    ty: Type,
    builder: ColumnBuilder,
    /// The values that follow those in the builder.
    noted: Vec<Span>,
    /// Of both together.
    rows: usize,
    absent: Vec<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(events: &'a Arc<Events>, start: usize, is_careful: bool, crew: &'a Crew) -> Reader<'a> {
        let names = events.fields.iter().enumerate().map(|(at, field)| (field.name.as_str(), (at, None))).collect();
        let (scanner, memory) = (Scanner { text: events.text.as_str(), at: start }, crew.budget.reservation());
        let (starts, leads, columns) = Default::default();
        Reader { starts, events, scanner, is_careful, crew, memory, leads, columns, names }
    }

    /// Stops at the first event that starts at `limit` or later, or at the end of them all.
    pub fn read(&mut self, limit: usize) -> Result<()> {
        loop {
            let start = self.scanner.at;
            self.starts.push(start as u32);
            self.object().unwrap_or_else(|| Err(self.events.no_object(start)))?;
            let is_separated = self.events.is_array && self.scanner.eat(b',').is_some();
            let is_last = match (self.scanner.peek(), self.events.is_array) {
                (next, false) => next.is_none() || self.scanner.at >= limit,
                // The next round tells of a comma before the end.
                (next, true) if is_separated => self.scanner.at >= limit && next != Some(b']'),
                (Some(b']'), true) => true,
                (None, true) => return Err(invalid("the array is never closed")),
                (Some(_), true) => return Err(invalid("a comma or the end of the array should follow")),
            };
            if is_last {
                return self.end_strip();
            } else if self.starts.len().is_multiple_of(STRIP_ROWS) {
                self.end_strip()?;
            }
        }
    }

    pub fn finish(self, before: usize) -> Piece {
        let Reader { starts, events, scanner, memory, .. } = self;
        let (mut columns, mut absent) = (vec![None; events.fields.len()], vec![Vec::new(); events.fields.len()]);
        for mut column in self.columns {
            (columns[column.field], absent[column.field]) = (Some(column.builder.finish()), column.absent);
        }
        Piece { columns, absent, events: events.clone(), starts, end: scanner.at, before, _memory: memory }
    }

    /// `None` if it is no object, or no JSON.
    #[inline]
    fn object(&mut self) -> Option<Result<()>> {
        let mut place = 0;
        loop {
            let rest = &self.scanner.text.as_bytes()[self.scanner.at..];
            let column = match self.leads.get(place) {
                Some((lead, column)) if rest.starts_with(lead) => {
                    self.scanner.at += lead.len();
                    *column
                }
                _ if place > 0 && self.scanner.eat(b'}').is_some() => return Some(Ok(())),
                _ => match self.learn(place, rest)? {
                    Ok(Some(column)) => column,
                    ended => return Some(ended.map(drop)),
                },
            };
            if let Err(fault) = self.value(column)? {
                return Some(Err(fault));
            }
            place += 1;
        }
    }

    /// Passes what leads up to a member's value, and gives its column, unless the object is empty.
    fn learn(&mut self, place: usize, rest: &'a [u8]) -> Option<Result<Option<usize>>> {
        self.scanner.eat(if place == 0 { b'{' } else { b',' })?;
        if place == 0 && self.scanner.eat(b'}').is_some() {
            return Some(Ok(None));
        }
        self.scanner.peek().filter(|byte| *byte == b'"')?;
        let name = Raw::new(self.scanner.string()?);
        self.scanner.eat(b':').and_then(|()| self.scanner.peek())?;
        let lead = &rest[..rest.len() - (self.scanner.text.len() - self.scanner.at)];
        Some(name.unquoted().and_then(|name| self.column(&name)).map(|column| {
            match self.leads.get_mut(place) {
                Some(known) => *known = (lead, column),
                None => self.leads.push((lead, column)),
            }
            Some(column)
        }))
    }

    fn column(&mut self, name: &str) -> Result<usize> {
        let Events { fields, target, .. } = &**self.events;
        let Some((field, column)) = self.names.get_mut(name) else {
            return Err(unknown(name, target, fields.iter().map(|field| &*field.name)));
        };
        Ok(*column.get_or_insert_with(|| {
            let (ty, (noted, absent)) = (fields[*field].ty.plain(), Default::default());
            self.columns.push(Column { field: *field, ty, builder: ColumnBuilder::new(ty, 1), noted, rows: 0, absent });
            self.columns.len() - 1
        }))
    }

    #[inline]
    fn value(&mut self, column: usize) -> Option<Result<()>> {
        let (row, first, start) = (self.starts.len() - 1, self.scanner.peek()?, self.scanner.at);
        if self.columns[column].rows != row
            && let Err(fault) = self.catch_up(column, row)
        {
            return Some(Err(fault));
        }
        let column = &mut self.columns[column];
        let quotes = match (first, column.ty) {
            (_, Type::Json | Type::Jsonb) => self.scanner.value().map(|_| (first != b'n').then_some(0))?,
            (b'"', _) => match self.scanner.pass_string()? {
                false => Some(1),
                true => Scanner { at: start, ..self.scanner }.string().map(|_| None)?,
            },
            (
                b'-' | b'0'..=b'9',
                Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Numeric(_),
            ) => self.scanner.pass_number().map(|()| Some(0))?,
            (b't' | b'f', Type::Bool) => self.scanner.value().map(|_| Some(0))?,
            _ => self.scanner.value().map(|_| None)?,
        };
        column.rows += 1;
        match quotes.filter(|_| !self.is_careful) {
            Some(quotes) => column.noted.push(Some(start as u32 + quotes..self.scanner.at as u32 - quotes)),
            None if first == b'n' => column.noted.push(None),
            None => return Some(column.convert(Raw::new(&self.scanner.text[start..self.scanner.at]), self.events)),
        }
        Some(Ok(()))
    }

    /// Notes that the rows before this one have not named a column.
    fn catch_up(&mut self, column: usize, row: usize) -> Result<()> {
        let column = &mut self.columns[column];
        let field = &self.events.fields[column.field];
        let Some(missed) = row.checked_sub(column.rows) else {
            return Err(error!(DUPLICATE_COLUMN, "column \"{}\" is given more than once", field.name));
        };
        if missed > STRIP_ROWS {
            self.memory.grow(missed * (CELL_BYTES + size_of::<Span>() + size_of::<usize>()))?;
        }
        column.noted.resize(column.noted.len() + missed, None);
        if field.has_default {
            column.absent.extend(column.rows..row);
        }
        column.rows = row;
        Ok(())
    }

    fn end_strip(&mut self) -> Result<()> {
        self.crew.interrupt.check()?;
        let rows = self.starts.len();
        let (first, mut absent) = ((rows - 1) / STRIP_ROWS * STRIP_ROWS, 0);
        for column in 0..self.columns.len() {
            self.catch_up(column, rows)?;
            let column = &mut self.columns[column];
            column.parse_noted(self.events)?;
            absent += column.absent.iter().rev().take_while(|row| **row >= first).count();
        }
        // The values that hold text of their own take about as much as they do in the body.
        let text = self.scanner.at - self.starts[first] as usize;
        self.memory.grow((rows - first) * (self.columns.len() + 1) * CELL_BYTES + absent * size_of::<usize>() + text)
    }
}

impl Column {
    fn parse_noted(&mut self, events: &Events) -> Result<()> {
        self.builder.extend_text(&events.text, &self.noted, &events.locale).map(|()| self.noted.clear())
    }

    fn convert(&mut self, json: Raw<'_>, events: &Events) -> Result<()> {
        self.parse_noted(events)?;
        let value = convert(json, self.ty, events).map_err(|mut fault| {
            let name = &events.fields[self.field].name;
            fault.column = Some(name.clone());
            clipped(fault).within(&format!("column \"{name}\""))
        });
        value.map(|value| self.builder.push(&value))
    }
}

fn convert(json: Raw<'_>, ty: Type, events: &Events) -> Result<Value> {
    if let (Kind::Number, Type::Timestamp(_) | Type::TimestampTz(_)) = (json.kind(), ty) {
        return Err(misfit(json, ty).with_hint("Send a time as a string, such as \"2026-01-31T09:30:00Z\"."));
    }
    Rules { locale: &events.locale, time_unit: None, guesses: false, packs_decimals: None, is_strict: true }
        .value(json, ty)
}

/// A message quotes the value, which may be as long as the body.
fn clipped(mut fault: Error) -> Error {
    let end = fault.message.floor_char_boundary(2 * SHOWN_BYTES);
    if end < fault.message.len() {
        fault.message.replace_range(end.., "...");
    }
    fault
}
