//! The state of one group of an aggregate.

use smallvec::SmallVec;
use weir_functions::Accumulator;
use weir_types::{Reservation, Result, Value};

use crate::rows::{RowMap, Spellings, Weight, copy, identical};
use crate::stored::{Reader, Writer};

/// Rows between two measurements of a group's size. It is also measured at the end of each step.
const UNMEASURED_ROWS: u16 = 256;

/// What a group gives: nothing if it has no rows, and else its key and results, or their error.
pub type Shown = Option<Result<Vec<Value>>>;

pub struct Group {
    keys: Spellings,
    states: SmallVec<[State; 1]>,
    /// What the accumulators have been charged.
    bytes: usize,
    unmeasured: u16,
    pub is_touched: bool,
}

struct State {
    accumulator: Box<dyn Accumulator>,
    /// For `DISTINCT`: all the values, of which the accumulator holds one each.
    values: Option<Box<RowMap<Spellings>>>,
}

impl Group {
    /// Takes an empty accumulator for each aggregate, and whether that is `DISTINCT`.
    pub fn new(accumulators: impl ExactSizeIterator<Item = (Result<Box<dyn Accumulator>>, bool)>) -> Result<Group> {
        let mut states = SmallVec::with_capacity(accumulators.len());
        for (accumulator, distinct) in accumulators {
            states.push(State { accumulator: accumulator?, values: distinct.then(Box::default) });
        }
        Ok(Group { keys: Spellings::default(), states, bytes: 0, unmeasured: 0, is_touched: false })
    }

    /// Counts a row whose key is spelled `key`. `known` is the key that the group is kept under.
    #[inline]
    pub fn add_row(&mut self, known: &[Value], key: &[Value], weight: Weight, memory: &mut Reservation) -> Result<()> {
        self.keys.add(known, key, weight, memory)?;
        self.unmeasured += 1;
        if self.unmeasured == UNMEASURED_ROWS { self.measure(memory) } else { Ok(()) }
    }

    #[inline]
    pub fn add_arguments(&mut self, at: usize, row: &[Value], weight: Weight, memory: &mut Reservation) -> Result<()> {
        let State { accumulator, values } = &mut self.states[at];
        let Some(values) = values else { return accumulator.add(row, weight) };
        let place = values.place(row, memory, Spellings::default)?;
        let (known, spellings) = values.entry(place);
        let before = spellings.shown(known).map(<[Value]>::to_vec);
        spellings.add(known, row, weight, memory)?;
        let after = spellings.shown(known);
        if !before.as_ref().zip(after).is_some_and(|(before, after)| identical(before, after)) {
            before.map_or(Ok(()), |before| accumulator.add(&before, -1))?;
            after.map_or(Ok(()), |after| accumulator.add(after, 1))?;
        }
        if spellings.is_empty() {
            values.remove(place, memory);
        }
        Ok(())
    }

    pub fn shown(&self, known: &[Value]) -> Shown {
        let key = self.keys.shown(known)?;
        let mut row = Vec::with_capacity(key.len() + self.states.len());
        row.extend(key.iter().map(copy));
        let results = self.states.iter().try_for_each(|state| state.accumulator.finish().map(|value| row.push(value)));
        Some(results.map(|()| row))
    }

    /// Brings the charge for the accumulators up to date.
    pub fn measure(&mut self, memory: &mut Reservation) -> Result<()> {
        let bytes = self.states.iter().map(|state| size_of::<State>() + state.accumulator.heap_size()).sum();
        match usize::checked_sub(bytes, self.bytes) {
            Some(more) => memory.grow(more)?,
            None => memory.shrink(self.bytes - bytes),
        }
        (self.bytes, self.unmeasured) = (bytes, 0);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Takes in the rows of another group, given with the key that it was kept under.
    pub fn absorb(
        &mut self,
        known: &[Value],
        (key, mut other): (&[Value], Group),
        memory: &mut Reservation,
    ) -> Result<()> {
        other.keys.all(key).try_for_each(|(key, weight)| self.keys.add(known, key, weight, memory))?;
        for (at, State { accumulator, values }) in other.states.iter().enumerate() {
            let Some(values) = values else {
                self.states[at].accumulator.merge(&accumulator.save())?;
                continue;
            };
            let mut rows = values.entries().iter().flat_map(|(known, spellings)| spellings.all(known));
            rows.try_for_each(|(row, weight)| self.add_arguments(at, row, weight, memory))?;
        }
        other.release(memory);
        self.measure(memory)
    }

    /// Gives back all that it has charged, and is of no further use.
    pub fn release(&mut self, memory: &mut Reservation) {
        self.keys.release(memory);
        for values in self.states.iter_mut().filter_map(|state| state.values.take()) {
            values.into_entries(memory).into_iter().for_each(|(_, mut spellings)| spellings.release(memory));
        }
        memory.shrink(std::mem::take(&mut self.bytes));
    }

    pub fn save(&self, out: &mut Writer) {
        self.keys.save(out);
        for State { accumulator, values } in &self.states {
            out.row(&accumulator.save());
            let Some(values) = values else { continue };
            out.count(values.len());
            for (known, spellings) in values.entries() {
                out.row(known);
                spellings.save(out);
            }
        }
    }

    pub fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.keys = Spellings::restore(input, memory)?;
        for State { accumulator, values } in &mut self.states {
            accumulator.merge(&input.row()?)?;
            let Some(values) = values else { continue };
            for _ in 0..input.count()? {
                let (known, spellings) = (input.row()?, Spellings::restore(input, memory)?);
                values.place(&known, memory, || spellings)?;
            }
        }
        self.measure(memory)
    }
}
