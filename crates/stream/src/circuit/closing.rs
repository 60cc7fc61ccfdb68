//! Finds the state that a floor has closed, in time that depends only on how much that is.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use weir_plan::{ColumnId, Expr};
use weir_storage::Row;
use weir_types::{Reservation, Result, Value};

use super::{Compiler, Floor, Floors, Formula, Run};
use crate::rows::{MANY_SHARE, RowMap};

/// Things that are due once a floor has passed their time.
pub struct Closing<T> {
    floor: Formula,
    waiting: BTreeMap<i64, SmallVec<[T; 1]>>,
}

/// Removes the entries of a map whose keys have a column below its floor. With no such column it does no more than
/// [`RowMap::remove_all`].
#[derive(Default)]
pub struct Sweeper {
    /// With the place of each such column in a key. An entry goes by the first in which it is not null.
    closings: Vec<(usize, Closing<Row>)>,
    /// The entries before this place wait there.
    known: usize,
}

/// Gives back what an entry has charged beside its key. It may be an entry that was empty already.
pub type Close<'a, T> = &'a mut dyn FnMut(&Row, &mut T, &mut Run) -> Result<()>;

impl<T> Closing<T> {
    const BYTES: usize = 2 * size_of::<(i64, T)>();

    pub fn new(compiler: &mut Compiler, floor: &Expr) -> Result<Closing<T>> {
        Ok(Closing { floor: compiler.gauge(floor)?, waiting: BTreeMap::new() })
    }

    /// As of this step. One that is null, or out of range, closes nothing.
    pub fn floor(&self, run: &mut Run) -> i64 {
        self.floor.alone(run).ok().as_ref().and_then(ordinal).unwrap_or(i64::MIN)
    }

    #[inline]
    pub fn add(&mut self, time: i64, item: T, memory: &mut Reservation) -> Result<()> {
        memory.grow(Self::BYTES)?;
        match self.waiting.last_entry() {
            Some(last) if *last.key() == time => last.into_mut().push(item),
            _ => self.waiting.entry(time).or_default().push(item),
        }
        Ok(())
    }

    /// Takes out those whose time is below `floor`, in order.
    pub fn take(&mut self, floor: i64, memory: &mut Reservation) -> Vec<(i64, T)> {
        let mut due = Vec::new();
        while let Some(first) = self.waiting.first_entry().filter(|first| *first.key() < floor) {
            let (time, items) = first.remove_entry();
            due.extend(items.into_iter().map(|item| (time, item)));
        }
        memory.shrink(due.len() * Self::BYTES);
        due
    }
}

impl Sweeper {
    /// For keys that are these columns, of which it heeds the first that has a firm floor.
    pub fn new(compiler: &mut Compiler, keys: impl IntoIterator<Item = ColumnId>, floors: &Floors) -> Result<Sweeper> {
        let floor = |(at, id)| Some((at, floors.get(&id).filter(|floor| floor.is_firm)?));
        Sweeper::heeding(compiler, keys.into_iter().enumerate().find_map(floor))
    }

    /// Takes the floors of some places in a key.
    pub fn heeding<'f>(
        compiler: &mut Compiler,
        floors: impl IntoIterator<Item = (usize, &'f Floor)>,
    ) -> Result<Sweeper> {
        let closings = floors.into_iter().map(|(at, floor)| Ok((at, Closing::new(compiler, &floor.expr)?)));
        Ok(Sweeper { closings: closings.collect::<Result<_>>()?, known: 0 })
    }

    pub fn closes(&self) -> bool {
        !self.closings.is_empty()
    }

    /// Ends a step, in which no entry has been removed: removes those at `gone`, and those that are closed.
    pub fn sweep<T, const EXACT: bool>(
        &mut self,
        map: &mut RowMap<T, EXACT>,
        mut gone: Vec<usize>,
        run: &mut Run,
        close: Close<'_, T>,
    ) -> Result<()> {
        if self.closes() {
            let mut due = self.due(map, &mut gone, run)?;
            // An entry that has gone and come again waits twice.
            due.sort_unstable();
            due.dedup();
            for (_, place) in &due {
                run.tick()?;
                let (key, value) = map.entry(*place);
                close(key, value, run)?;
            }
            gone.extend(due.into_iter().map(|(_, place)| place));
        }
        map.remove_all(gone, &mut run.memory);
        self.known = map.len();
        Ok(())
    }

    /// The time and the place of each entry that is closed. The new ones that are not, and are not `gone`, begin to wait.
    fn due<T, const EXACT: bool>(
        &mut self,
        map: &RowMap<T, EXACT>,
        gone: &mut [usize],
        run: &mut Run,
    ) -> Result<Vec<(i64, usize)>> {
        let floors = Vec::from_iter(self.closings.iter().map(|(at, closing)| (*at, closing.floor(run))));
        let time_of =
            |key: &Row| floors.iter().enumerate().find_map(|(which, (at, _))| Some((which, ordinal(&key[*at])?)));
        let each = self.closings.iter_mut().zip(&floors);
        let waited = Vec::from_iter(each.flat_map(|((_, closing), (_, floor))| closing.take(*floor, &mut run.memory)));
        // Where many are due, a walk over all is quicker than finding each.
        let first = if waited.len() * MANY_SHARE >= self.known { 0 } else { self.known };
        let found = waited.iter().filter(|_| first > 0).filter_map(|(time, key)| Some((*time, map.find(key)?)));
        let mut due = Vec::from_iter(found);
        gone.sort_unstable();
        for (place, (key, _)) in map.entries().iter().enumerate().skip(first) {
            let Some((which, time)) = time_of(key) else { continue };
            if time < floors[which].1 {
                due.push((time, place));
            } else if place >= self.known && gone.binary_search(&place).is_err() {
                self.closings[which].1.add(time, key.clone(), &mut run.memory)?;
            }
        }
        Ok(due)
    }
}

/// A number in the order of the times of one type.
#[inline]
pub fn ordinal(time: &Value) -> Option<i64> {
    match time {
        Value::Date(date) => Some(date.0.into()),
        other => other.as_timestamp().map(|time| time.0),
    }
}
