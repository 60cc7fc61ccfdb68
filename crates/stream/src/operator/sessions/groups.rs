//! Sessions that hold the groups of the aggregate above them.

use weir_plan::{AggregateCall, Column, Expr, Plan, TimeWindows, WindowKind};
use weir_types::{Error, Reservation, Result};

use super::{Keeper, Listing, sessions};
use crate::circuit::{Compiler, Formula, Node, Run, needs_state};
use crate::operator::folding::{Folding, Groups};
use crate::rows::Weight;
use crate::stored::{Reader, Writer};

/// A row that fails the filter counts in no group, but still lengthens its session.
struct Folder {
    filter: Vec<Formula>,
    passes: bool,
    folding: Folding,
}

/// The sessions beneath an aggregate and the filter in between, if no group spans two sessions, and their start and
/// end are only keys.
pub fn of_aggregate<'p>(
    input: &'p Plan,
    groups: &[(Column, Expr)],
    read: &[Expr],
) -> Option<(&'p TimeWindows, &'p [Expr])> {
    let (input, filter) =
        if let Plan::Filter { input, predicates } = input { (&**input, &predicates[..]) } else { (input, &[][..]) };
    let Plan::TimeWindows(windows) = input else { return None };
    let is_key = |column: &Column| groups.iter().any(|(_, key)| key.as_column() == Some(*column));
    let is_free = |expr: &Expr| {
        !needs_state(expr) && [windows.start, windows.end].iter().all(|bound| !expr.columns().contains(&bound.id))
    };
    let mut others =
        groups.iter().map(|(_, key)| key).filter(|key| bound_of(windows, key).is_none()).chain(read).chain(filter);
    let is_apart = windows.partition.iter().all(is_key) && (is_key(&windows.start) || is_key(&windows.end));
    (windows.kind == WindowKind::Session && is_apart && others.all(is_free)).then_some((windows, filter))
}

/// `input` never takes a row back.
pub fn grouped(
    compiler: &mut Compiler,
    (windows, filter): (&TimeWindows, &[Expr]),
    mut input: Node,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
) -> Result<Node> {
    let (mut keys, mut copies) = (Vec::new(), Vec::new());
    for (column, key) in groups {
        match bound_of(windows, key) {
            Some(which) => copies.push((compiler.define(*column, format!("bound {which}")), which)),
            None => keys.push((*column, key.clone())),
        }
    }
    let (folding, slots) = Folding::compile(compiler, &mut input, None, &keys, aggregates)?;
    let folder = Folder { filter: compiler.formulas(filter, input.flow)?, passes: false, folding };
    sessions(compiler, windows, input, folder, (slots, copies))
}

fn bound_of(windows: &TimeWindows, key: &Expr) -> Option<usize> {
    [windows.start, windows.end].iter().position(|bound| key.as_column() == Some(*bound))
}

impl Keeper for Folder {
    type Contents = Groups;

    fn read(&mut self, run: &mut Run, weight: Weight) -> Result<bool> {
        let Some(passes) = Formula::test(&self.filter, run, weight)? else { return Ok(false) };
        self.passes = passes;
        Ok(!passes || self.folding.read(run, weight)?)
    }

    fn add(&self, to: &mut Groups, _: i64, weight: Weight, memory: &mut Reservation) -> Result<()> {
        if !self.passes {
            return Ok(());
        }
        let (_, known, group) = self.folding.group_of(to, self.folding.key(), memory)?;
        self.folding.fold(known, group, weight, memory)
    }

    fn merge(&self, into: &mut Groups, other: Groups, memory: &mut Reservation) -> Result<()> {
        for (key, theirs) in other.into_entries(memory) {
            let (_, known, group) = self.folding.group_of(into, &key, memory)?;
            theirs.into_iter().try_for_each(|theirs| group.absorb(known, (&key, theirs), memory))?;
        }
        Ok(())
    }

    fn split(&self, _: Groups, _: i64) -> Result<Vec<([i64; 2], Groups)>> {
        Err(Error::internal("a row left that was there for good"))
    }

    fn list(&self, contents: &mut Groups, memory: &mut Reservation) -> Result<Listing> {
        let mut listing = Listing::new();
        for place in 0..contents.len() {
            let (key, Some(group)) = contents.entry(place) else { continue };
            group.measure(memory)?;
            listing.extend(group.shown(key).map(|row| (row, 1)));
        }
        Ok(listing)
    }

    fn discard(&self, contents: Groups, memory: &mut Reservation) {
        contents.into_entries(memory).into_iter().flat_map(|(_, group)| group).for_each(|mut it| it.release(memory));
    }

    fn save(&self, contents: &Groups, out: &mut Writer) {
        Folding::save(contents, out);
    }

    fn restore(&self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<Groups> {
        self.folding.restore(input, memory)
    }
}
