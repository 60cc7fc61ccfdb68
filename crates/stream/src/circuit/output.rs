//! The top of a circuit, which turns weighted rows into writes to the view's table.
//!
//! It knows where each row is stored, so that taking one out needs no search. A row that goes hands its slot to one
//! that comes, which keeps a busy view from leaving a trail of dead slots.
//!
//! To a change stream, a slot that gets another row is an update. So while the view is watched, a row hands its slot only
//! to its **successor**: the row that came while it went, for the same changed row or group beneath.
//!
//! A row below a floor, or any row of a query that takes none back, is [`Settled`] instead.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smallvec::SmallVec;
use weir_storage::{RowId, Step};
use weir_types::{Error, Reservation, Result, Value};

use super::settled::Settled;
use super::{Run, Sweeper};
use crate::rows::{RowMap, Weight, sum};
use crate::stored::{Reader, Writer};

pub struct Output {
    /// Those of the view's columns, and then of any others that tell when a row is settled.
    slots: Vec<usize>,
    rows: RowMap<Copies, true>,
    /// The places of the rows that have a change.
    touched: Vec<usize>,
    row: Vec<Value>,
    successions: Successions,
    retracts: bool,
    sweeper: Sweeper,
    pub settled: Settled,
}

#[derive(Default)]
struct Successions {
    /// The [`Run::change`] at hand, and the places of the rows that have gone under it and have no successor yet.
    change: u64,
    gone: VecDeque<(usize, Weight)>,
    /// By place, the places of a row's successors, each with a count.
    found: HashMap<usize, SmallVec<[(usize, Weight); 1]>>,
    bytes: usize,
}

#[derive(Default)]
struct Copies {
    stored: SmallVec<[RowId; 2]>,
    /// How many are yet to be written.
    change: Option<Weight>,
}

impl Output {
    pub fn new(slots: Vec<usize>, retracts: bool, sweeper: Sweeper, settled: Settled) -> Output {
        Output {
            slots,
            rows: RowMap::default(),
            touched: Vec::new(),
            row: Vec::new(),
            successions: Successions::default(),
            retracts,
            sweeper,
            settled,
        }
    }

    /// Whether any of its rows can ever be settled.
    pub fn settles(&self) -> bool {
        !self.retracts || self.sweeper.closes()
    }

    #[inline]
    pub fn add(&mut self, run: &mut Run, weight: Weight) -> Result<()> {
        if !self.retracts {
            return self.settled.add(&self.slots, weight, run);
        }
        run.load(&self.slots, &mut self.row);
        let place = self.note(weight, &mut run.memory)?;
        if run.is_watched { self.successions.note(place, weight, run) } else { Ok(()) }
    }

    /// Writes the net effect of a step.
    pub fn write(&mut self, run: &mut Run, table: &mut Step<'_>) -> Result<()> {
        self.settled.write(run, table)?;
        let (touched, mut freed, mut gone) = (std::mem::take(&mut self.touched), Vec::new(), Vec::new());
        if run.is_watched {
            self.write_updates(&touched, run, table)?;
        }
        for place in &touched {
            let (_, Copies { stored, change }) = self.rows.entry(*place);
            let going = change.unwrap_or(0).min(0).unsigned_abs() as usize;
            let left = stored.len().checked_sub(going).ok_or_else(|| Error::internal("a row left that never came"))?;
            freed.extend(stored.drain(left..));
        }
        run.memory.shrink(size_of_val(freed.as_slice()));
        if run.is_watched {
            freed.drain(..).try_for_each(|id| table.delete(id))?;
        }
        for place in touched {
            let (row, Copies { stored, change }) = self.rows.entry(place);
            let coming = change.take().unwrap_or(0).max(0) as usize;
            run.memory.grow(coming.saturating_mul(size_of::<RowId>()))?;
            for _ in 0..coming {
                run.tick()?;
                stored.push(match freed.pop() {
                    Some(id) => table.update(id, self.settled.columns_of(row)).map(|()| id)?,
                    None => table.insert(self.settled.columns_of(row))?,
                });
            }
            if stored.is_empty() {
                gone.push(place);
            } else if stored.len() * 4 < stored.capacity() {
                stored.shrink_to_fit();
            }
        }
        self.sweeper.sweep(&mut self.rows, gone, run, &mut |_, copies, run| {
            run.memory.shrink(size_of_val(copies.stored.as_slice()));
            copies.stored.drain(..).try_for_each(|id| self.settled.adopt(id, 1, table.time(), &mut run.memory))
        })?;
        freed.into_iter().try_for_each(|id| table.delete(id))
    }

    /// If it [settles](Output::settles) rows, the view's table must be saved too.
    pub fn save(&self, out: &mut Writer) {
        out.count(self.rows.len());
        for (row, copies) in self.rows.entries() {
            out.weighted(row, copies.stored.len() as Weight);
            copies.stored.iter().filter(|_| self.settles()).for_each(|id| out.count(id.0 as usize));
        }
        self.settled.save(out);
    }

    /// Unless the view's table was saved, the rows count as new.
    pub fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        for _ in 0..input.count()? {
            self.row = input.row()?;
            let copies = input.weight()?;
            if !self.settles() {
                self.note(copies, memory)?;
                continue;
            }
            let stored = (0..copies).map(|_| input.count().map(RowId)).collect::<Result<SmallVec<_>>>()?;
            memory.grow(size_of_val(stored.as_slice()))?;
            self.rows.place(&self.row, memory, || Copies { stored, change: None })?;
        }
        self.settled.restore(input, memory)
    }

    /// Writes each row that goes over with its successor, or with that one's if it has gone too, as in a join whose
    /// sides have both changed.
    fn write_updates(&mut self, touched: &[usize], run: &mut Run, table: &mut Step<'_>) -> Result<()> {
        let mut successions = std::mem::take(&mut self.successions);
        run.memory.shrink(successions.bytes);
        let change = |rows: &RowMap<Copies, true>, place: usize| rows.entries()[place].1.change.unwrap_or(0);
        for &old in touched {
            while change(&self.rows, old) < 0 {
                run.tick()?;
                let mut line = std::iter::successors(successions.take(old), |place| {
                    if change(&self.rows, *place) > 0 { None } else { successions.take(*place) }
                });
                let Some(new) = line.find(|place| change(&self.rows, *place) > 0) else { break };
                let (_, going) = self.rows.entry(old);
                let id = going.stored.pop().ok_or_else(|| Error::internal("a row left that never came"))?;
                going.change = going.change.map(|change| change + 1);
                let (row, coming) = self.rows.entry(new);
                table.update(id, self.settled.columns_of(row))?;
                coming.stored.push(id);
                coming.change = coming.change.map(|change| change - 1);
            }
        }
        Ok(())
    }

    /// Gives the row's place.
    #[inline]
    fn note(&mut self, weight: Weight, memory: &mut Reservation) -> Result<usize> {
        let place = self.rows.place(&self.row, memory, Copies::default)?;
        let (_, copies) = self.rows.entry(place);
        if copies.change.is_none() {
            self.touched.push(place);
        }
        copies.change = Some(sum(copies.change.unwrap_or(0), weight)?);
        Ok(place)
    }
}

impl Successions {
    fn note(&mut self, place: usize, mut weight: Weight, run: &mut Run) -> Result<()> {
        const BYTES: usize = 96;
        if std::mem::replace(&mut self.change, run.change) != run.change {
            self.gone.clear();
        }
        if weight < 0 {
            run.memory.grow(BYTES)?;
            self.bytes += BYTES;
            self.gone.push_back((place, weight.saturating_neg()));
        }
        while weight > 0
            && let Some((old, left)) = self.gone.front_mut()
        {
            let count = weight.min(*left);
            self.found.entry(*old).or_default().push((place, count));
            (weight, *left) = (weight - count, *left - count);
            self.gone.pop_front_if(|(_, left)| *left == 0);
        }
        Ok(())
    }

    /// Uses up one successor of a row.
    fn take(&mut self, place: usize) -> Option<usize> {
        let successors = self.found.get_mut(&place)?;
        let (successor, count) = successors.last_mut()?;
        let successor = *successor;
        *count -= 1;
        if *count == 0 {
            successors.pop();
        }
        Some(successor)
    }
}
