//! Sessions that hold their rows, by time.

use std::collections::BTreeMap;

use weir_plan::{ColumnSet, TimeWindows};
use weir_types::{Reservation, Result, Value};

use super::{Keeper, Listing, sessions};
use crate::circuit::{Compiler, Node, Run};
use crate::rows::{Bag, Weight};
use crate::stored::{Reader, Writer};

/// In a tree whose nodes are about half full.
const TIME_BYTES: usize = 2 * size_of::<(i64, Bag)>();

struct Rows {
    slots: Vec<usize>,
    row: Vec<Value>,
}

pub fn of_rows(compiler: &mut Compiler, windows: &TimeWindows, input: Node, needed: &ColumnSet) -> Result<Node> {
    let slots = compiler.keep("rows", &input.columns & needed);
    sessions(compiler, windows, input, Rows { slots: slots.clone(), row: Vec::new() }, (slots, Vec::new()))
}

impl Keeper for Rows {
    type Contents = BTreeMap<i64, Bag>;

    fn read(&mut self, run: &mut Run, _: Weight) -> Result<bool> {
        run.load(&self.slots, &mut self.row);
        Ok(true)
    }

    fn add(&self, to: &mut Self::Contents, time: i64, weight: Weight, memory: &mut Reservation) -> Result<()> {
        let rows = to.entry(time).or_default();
        memory.grow(if rows.is_empty() { TIME_BYTES } else { 0 })?;
        rows.add(&self.row, weight, memory)?;
        if rows.is_empty() {
            to.remove(&time);
            memory.shrink(TIME_BYTES);
        }
        Ok(())
    }

    fn merge(&self, into: &mut Self::Contents, other: Self::Contents, _: &mut Reservation) -> Result<()> {
        into.extend(other);
        Ok(())
    }

    fn split(&self, contents: Self::Contents, gap: i64) -> Result<Vec<([i64; 2], Self::Contents)>> {
        let mut parts: Vec<([i64; 2], Self::Contents)> = Vec::new();
        for (time, rows) in contents {
            match parts.last_mut().filter(|([_, last], _)| time < last + gap) {
                Some(([_, last], part)) => {
                    *last = time;
                    part.insert(time, rows);
                }
                None => parts.push(([time; 2], [(time, rows)].into())),
            }
        }
        Ok(parts)
    }

    fn list(&self, contents: &mut Self::Contents, _: &mut Reservation) -> Result<Listing> {
        Ok(contents.values().flat_map(Bag::rows).map(|(row, weight)| (Ok(row.to_vec()), *weight)).collect())
    }

    fn discard(&self, contents: Self::Contents, memory: &mut Reservation) {
        memory.shrink(contents.len() * TIME_BYTES);
        contents.into_values().for_each(|rows| drop(rows.into_rows(memory)));
    }

    fn save(&self, contents: &Self::Contents, out: &mut Writer) {
        out.count(contents.len());
        for (time, rows) in contents {
            out.weight(*time);
            rows.save(out);
        }
    }

    fn restore(&self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<Self::Contents> {
        let mut contents = Self::Contents::new();
        for _ in 0..input.count()? {
            memory.grow(TIME_BYTES)?;
            contents.entry(input.weight()?).or_default().restore(input, memory)?;
        }
        Ok(contents)
    }
}
