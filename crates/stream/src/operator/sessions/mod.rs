//! `SESSION`. Each partition has its sessions in order. A row joins the one that it falls into or just before, and may
//! so make one of two.
//!
//! A row that lengthens a session changes the `window_end` of all its rows. So where an aggregate stands directly above,
//! and no row is ever taken back, a session holds that aggregate's `groups` and no rows. Otherwise it holds its `rows`.

mod groups;
mod rows;

use std::collections::BTreeMap;

use weir_functions::{session_end, session_gap, time_value};
use weir_plan::TimeWindows;
use weir_storage::Row;
use weir_types::{Error, Reservation, Result, Timestamp, Type, Value};

pub use self::groups::{grouped, of_aggregate};
pub use self::rows::of_rows;
use super::hops::{constants, define_bounds};
use super::{Emit, Operator};
use crate::circuit::{Closing, Compiler, Floor, Flow, Gate, Inputs, Node, Run, note};
use crate::rows::{Bag, RowMap, TREE_BYTES, Weight};
use crate::stored::{Reader, Writer};

/// Rows with their weights, or the errors that stand for some.
type Listing = Vec<(Result<Vec<Value>>, Weight)>;

/// What sessions hold.
trait Keeper: Send + 'static {
    type Contents: Default + Send;

    /// Reads the row in the frame. False if it raises an error.
    fn read(&mut self, run: &mut Run, weight: Weight) -> Result<bool>;
    /// Adds the row that has been read.
    fn add(&self, to: &mut Self::Contents, time: i64, weight: Weight, memory: &mut Reservation) -> Result<()>;
    fn merge(&self, into: &mut Self::Contents, other: Self::Contents, memory: &mut Reservation) -> Result<()>;
    /// Once rows have gone: the sessions that are left, each with the times of its first and last row.
    fn split(&self, contents: Self::Contents, gap: i64) -> Result<Vec<([i64; 2], Self::Contents)>>;
    fn list(&self, contents: &mut Self::Contents, memory: &mut Reservation) -> Result<Listing>;
    fn discard(&self, contents: Self::Contents, memory: &mut Reservation);
    fn save(&self, contents: &Self::Contents, out: &mut Writer);
    fn restore(&self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<Self::Contents>;
}

struct Sessions<K: Keeper> {
    input: Box<dyn Operator>,
    partition: Vec<usize>,
    time: usize,
    keeper: K,
    outlet: Outlet,
    partitions: RowMap<Timeline<K::Contents>>,
    /// Each partition, at the end of its first session.
    closing: Option<Closing<Row>>,
}

/// How sessions show.
struct Outlet {
    gap: i64,
    ty: Type,
    /// Those of a listed row, then those of the start and the end.
    slots: Vec<usize>,
    /// Other slots that get the start (0) or the end (1).
    copies: Vec<(usize, usize)>,
    hides_open: bool,
    is_of_events: bool,
}

#[derive(Default)]
struct Timeline<T> {
    by_start: BTreeMap<i64, Session<T>>,
    /// The time under which it waits to close.
    due: Option<i64>,
    /// A time within each session that this step has touched.
    touched: Vec<i64>,
}

#[derive(Default)]
struct Session<T> {
    end: i64,
    contents: T,
    /// Once this step has touched it: what it and those that it has swallowed showed before.
    before: Option<Listing>,
    has_lost_rows: bool,
}

/// `slots` are those of the rows that `keeper` lists.
fn sessions<K: Keeper>(
    compiler: &mut Compiler,
    windows: &TimeWindows,
    input: Node,
    keeper: K,
    (mut slots, copies): (Vec<usize>, Vec<(usize, usize)>),
) -> Result<Node> {
    let (partition, bounds) = (compiler.partition(&windows.partition), define_bounds(compiler, windows));
    slots.extend(bounds);
    let of_time = input.floors.get(&windows.time.id).filter(|floor| floor.is_firm);
    let floor = of_time.and_then(|floor| windows.floor(windows.end, floor.expr.clone()));
    let closing = floor.as_ref().map(|floor| Closing::new(compiler, floor)).transpose()?;
    let hides_open = closing.is_some() && windows.closed_by.is_some();
    compiler.lay_out(if hides_open { "closed sessions" } else { "sessions" }, &[]);
    let gate = windows.closed_by.clone().filter(|_| !hides_open);
    let gate = gate.map(|closed_by| Gate { end: bounds[1], closed_by, is_final: false, bounds: Default::default() });
    let ends = copies.iter().filter(|(_, which)| *which == 1).map(|(slot, _)| *slot).chain([bounds[1]]);
    let floors =
        ends.filter_map(|slot| Some((weir_plan::ColumnId(slot as u32), Floor::firm(floor.clone()?)))).collect();
    let (gap, flow) = (session_gap(&constants(windows)?[0])?, Flow { retracts: !hides_open, ..input.flow });
    let outlet = Outlet { gap, ty: windows.start.ty, slots, copies, hides_open, is_of_events: flow.events };
    let (time, partitions) = (windows.time.id.0 as usize, RowMap::default());
    let sessions = Sessions { input: input.operator, partition, time, keeper, outlet, partitions, closing };
    Ok(Node { floors, gate, ..Node::new(sessions, flow) })
}

impl<K: Keeper> Operator for Sessions<K> {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut touched, mut key) = (Vec::new(), Vec::new());
        self.input.step(run, inputs, &mut |run, weight| {
            let Some(time) = run.slots[self.time].as_timestamp().filter(|time| time.is_finite()) else { return Ok(()) };
            if let Err(error) = session_end(time, self.outlet.gap) {
                return note(error, self.outlet.is_of_events.then_some(&[self.time]), run, weight);
            }
            if !self.keeper.read(run, weight)? {
                return Ok(());
            }
            run.load(&self.partition, &mut key);
            let place = self.partitions.place(&key, &mut run.memory, Timeline::default)?;
            let (_, timeline) = self.partitions.entry(place);
            touched.extend(timeline.touched.is_empty().then_some(place));
            let session = timeline.reach(time.0, &self.keeper, &self.outlet, &mut run.memory)?;
            session.has_lost_rows |= weight < 0;
            self.keeper.add(&mut session.contents, time.0, weight, &mut run.memory)
        })?;
        for place in &touched {
            self.partitions.entry(*place).1.settle(&self.keeper, &self.outlet, run, emit)?;
        }
        self.close(&mut touched, run, emit)?;
        touched.retain(|place| self.partitions.entries()[*place].1.by_start.is_empty());
        self.partitions.remove_all(touched, &mut run.memory);
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.count(self.partitions.len());
        for (key, timeline) in self.partitions.entries() {
            out.row(key);
            out.count(timeline.by_start.len());
            for (start, session) in &timeline.by_start {
                [*start, session.end].into_iter().for_each(|time| out.weight(time));
                self.keeper.save(&session.contents, out);
            }
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        for _ in 0..input.count()? {
            let place = self.partitions.place(&input.row()?, memory, Timeline::default)?;
            let (key, timeline) = self.partitions.entry(place);
            for _ in 0..input.count()? {
                let (start, end, contents) = (input.weight()?, input.weight()?, self.keeper.restore(input, memory)?);
                timeline.insert(start, Session { end, contents, ..Session::default() }, memory)?;
            }
            self.closing.iter_mut().try_for_each(|closing| timeline.wait(key, closing, memory))?;
        }
        Ok(())
    }
}

impl<K: Keeper> Sessions<K> {
    /// Ends the sessions that the floor has passed, and adds their partitions to `touched`.
    fn close(&mut self, touched: &mut Vec<usize>, run: &mut Run, emit: Emit<'_>) -> Result<()> {
        let Some(closing) = &mut self.closing else { return Ok(()) };
        let floor = closing.floor(run);
        for (due, key) in closing.take(floor, &mut run.memory) {
            let Some(place) = self.partitions.find(&key) else { continue };
            touched.extend(self.partitions.entry(place).1.due.take_if(|known| *known == due).map(|_| place));
        }
        for place in touched.iter() {
            let (key, timeline) = self.partitions.entry(*place);
            while let Some((start, _)) = timeline.by_start.first_key_value().filter(|(_, first)| first.end < floor) {
                run.tick()?;
                let start = *start;
                let mut session = timeline.remove(start, &mut run.memory)?;
                if self.outlet.hides_open {
                    let listing = session.list(start, &self.keeper, &self.outlet, &mut run.memory)?;
                    self.outlet.show(Vec::new(), listing, run, emit)?;
                }
                self.keeper.discard(session.contents, &mut run.memory);
            }
            timeline.wait(key, closing, &mut run.memory)?;
        }
        Ok(())
    }
}

impl<T: Default> Timeline<T> {
    const SESSION_BYTES: usize = 2 * size_of::<(i64, Session<T>)>();

    /// The session that a row at `time` belongs to, made long enough for it.
    fn reach<K>(&mut self, time: i64, keeper: &K, outlet: &Outlet, memory: &mut Reservation) -> Result<&mut Session<T>>
    where
        K: Keeper<Contents = T>,
    {
        let (mut start, end) = (time, time + outlet.gap);
        let near = self.by_start.range(..end).rev().take_while(|(_, session)| session.end > time);
        let mut joined: Option<(i64, Session<T>)> = None;
        // Sessions lie a gap apart, so there are at most two.
        for first in smallvec::SmallVec::<[i64; 2]>::from_iter(near.map(|(start, _)| *start)) {
            let mut session = self.remove(first, memory)?;
            if session.before.is_none() {
                self.touched.push(time);
                let shown = if outlet.hides_open { Vec::new() } else { session.list(first, keeper, outlet, memory)? };
                session.before = Some(shown);
            }
            if let Some((later_start, mut other)) = joined.take() {
                let last = other.end;
                if other.end - later_start > session.end - first {
                    std::mem::swap(&mut session, &mut other);
                }
                session.before.get_or_insert_default().extend(other.before.unwrap_or_default());
                (session.end, session.has_lost_rows) = (last, session.has_lost_rows || other.has_lost_rows);
                keeper.merge(&mut session.contents, other.contents, memory)?;
            }
            (start, joined) = (start.min(first), Some((first, session)));
        }
        let mut session = joined.map(|(_, session)| session).unwrap_or_else(|| {
            self.touched.push(time);
            Session { end, before: Some(Vec::new()), ..Session::default() }
        });
        session.end = session.end.max(end);
        self.insert(start, session, memory)
    }

    /// Emits what has changed in the sessions that this step has touched.
    fn settle<K: Keeper<Contents = T>>(
        &mut self,
        keeper: &K,
        outlet: &Outlet,
        run: &mut Run,
        emit: Emit<'_>,
    ) -> Result<()> {
        for time in std::mem::take(&mut self.touched) {
            run.tick()?;
            let Some((&start, session)) = self.by_start.range_mut(..=time).next_back() else { continue };
            let Some(before) = session.before.take() else { continue };
            let (mut starts, mut after) = (vec![start], Vec::new());
            if session.has_lost_rows {
                starts.clear();
                for ([first, last], contents) in
                    keeper.split(self.remove(start, &mut run.memory)?.contents, outlet.gap)?
                {
                    self.insert(
                        first,
                        Session { end: last + outlet.gap, contents, ..Session::default() },
                        &mut run.memory,
                    )?;
                    starts.push(first);
                }
            }
            for start in starts.into_iter().filter(|_| !outlet.hides_open) {
                let Some(session) = self.by_start.get_mut(&start) else { continue };
                after.extend(session.list(start, keeper, outlet, &mut run.memory)?);
            }
            outlet.show(before, after, run, emit)?;
        }
        Ok(())
    }

    /// Sees to it that it is looked at when its first session may have closed.
    fn wait(&mut self, key: &Row, closing: &mut Closing<Row>, memory: &mut Reservation) -> Result<()> {
        let end = self.by_start.first_key_value().map(|(_, first)| first.end);
        let Some(end) = end.filter(|end| self.due.is_none_or(|due| *end < due)) else { return Ok(()) };
        self.due = Some(end);
        closing.add(end, key.clone(), memory)
    }

    fn insert(&mut self, start: i64, session: Session<T>, memory: &mut Reservation) -> Result<&mut Session<T>> {
        memory.grow(Self::SESSION_BYTES + if self.by_start.is_empty() { TREE_BYTES } else { 0 })?;
        Ok(self.by_start.entry(start).or_insert(session))
    }

    fn remove(&mut self, start: i64, memory: &mut Reservation) -> Result<Session<T>> {
        let session = self.by_start.remove(&start).ok_or_else(|| Error::internal("a session is lost"))?;
        memory.shrink(Self::SESSION_BYTES + if self.by_start.is_empty() { TREE_BYTES } else { 0 });
        Ok(session)
    }
}

impl<T> Session<T> {
    /// Its rows, each with the start and the end.
    fn list<K>(&mut self, start: i64, keeper: &K, outlet: &Outlet, memory: &mut Reservation) -> Result<Listing>
    where
        K: Keeper<Contents = T>,
    {
        let mut listing = keeper.list(&mut self.contents, memory)?;
        let bounds = [start, self.end].map(|time| time_value(Timestamp(time), outlet.ty));
        listing.iter_mut().flat_map(|(row, _)| row).for_each(|row| row.extend_from_slice(&bounds));
        Ok(listing)
    }
}

impl Outlet {
    /// Emits the difference.
    fn show(&self, before: Listing, after: Listing, run: &mut Run, emit: Emit<'_>) -> Result<()> {
        let mut net = Bag::default();
        for (row, weight) in before.into_iter().map(|(row, weight)| (row, -weight)).chain(after) {
            match row {
                Ok(row) => net.add(&row, weight, &mut run.memory)?,
                Err(error) => note(error, self.is_of_events.then_some(&[]), run, weight)?,
            }
        }
        let mut changes = net.into_rows(&mut run.memory);
        changes.sort_by_key(|(_, weight)| *weight > 0);
        run.change += 1;
        for (row, weight) in changes {
            run.tick()?;
            run.store(&self.slots, &row);
            self.copies.iter().for_each(|(slot, which)| run.slots[*slot] = row[row.len() - 2 + which].clone());
            emit(run, weight)?;
        }
        Ok(())
    }
}
