//! The text of a `tsvector`: `'cat':3 'fat':2,11A`.

use std::borrow::Cow;

use super::word::{Reader, check_length, is_space, write_quoted};
use super::{LAST_POSITION, MOST_BYTES, MOST_POSITIONS, Position, TsVector, VectorBuilder, WEIGHTS, weight_of};
use crate::{Packed, Result, Type, error};

pub(super) fn parse(text: &str) -> Result<Packed> {
    let (mut reader, mut entries, mut size) = (Reader::new(text, Type::TSVECTOR), Vec::new(), 0);
    while reader.has_more() {
        let lexeme = reader.word()?;
        let positions = if reader.eat(':') { read_positions(&mut reader)? } else { Vec::new() };
        check_length(lexeme.as_bytes())?;
        if size > MOST_BYTES {
            return Err(error!(
                PROGRAM_LIMIT_EXCEEDED,
                "string is too long for tsvector ({size} bytes, max {MOST_BYTES} bytes)"
            ));
        }
        size += lexeme.len();
        entries.push((lexeme, positions));
    }
    gather(entries)
}

pub(super) fn write(vector: TsVector, out: &mut Vec<u8>) {
    for (index, entry) in vector.entries().enumerate() {
        out.extend((index > 0).then_some(b' '));
        write_quoted(entry.lexeme, out);
        for (index, position) in entry.positions().enumerate() {
            out.push(if index == 0 { b':' } else { b',' });
            out.extend_from_slice(itoa::Buffer::new().format(position.place()).as_bytes());
            out.extend((position.weight() > 0).then(|| WEIGHTS[usize::from(position.weight())]));
        }
    }
}

/// Sorts lexemes and their positions. A position that is given twice keeps its greater weight.
pub(super) fn gather(mut entries: Vec<(Cow<str>, Vec<Position>)>) -> Result<Packed> {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let mut builder = VectorBuilder::default();
    for alike in entries.chunk_by(|a, b| a.0 == b.0) {
        let mut positions = Vec::from_iter(alike.iter().flat_map(|entry| &entry.1).copied());
        positions.sort_by_key(|position| position.place());
        let places = positions.chunk_by(|a, b| a.place() == b.place()).enumerate();
        let merged = places.filter_map(|(index, same)| {
            // PostgreSQL stops at the first that fills the list.
            let is_full = index > 0 && (index + 1 == MOST_POSITIONS || same[0].place() == LAST_POSITION);
            if is_full { same.first() } else { same.iter().max_by_key(|position| position.weight()) }
        });
        builder.push(alike[0].0.as_bytes(), merged.copied())?;
    }
    Ok(builder.packed())
}

fn read_positions(reader: &mut Reader) -> Result<Vec<Position>> {
    let mut positions = Vec::new();
    loop {
        let place = match reader.take_while(|c| c.is_ascii_digit()) {
            "" => return Err(reader.malformed()),
            digits => digits.parse().unwrap_or(usize::MAX),
        };
        if place == 0 {
            return Err(error!(SYNTAX_ERROR, "wrong position info in tsvector: \"{}\"", reader.whole));
        }
        let mut weight = 0;
        for letter in reader.take_while(|c| c != ',' && !is_space(c)).bytes().filter(|byte| !byte.is_ascii_digit()) {
            let given = weight_of(if letter == b'*' { b'A' } else { letter });
            weight = given.filter(|_| weight == 0).ok_or_else(|| reader.malformed())?;
        }
        positions.push(Position::new(place, weight));
        if !reader.eat(',') {
            return Ok(positions);
        }
    }
}
