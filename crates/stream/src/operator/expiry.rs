//! Time bounds in a join, which tell when a stored row can meet no more partners.
//!
//! With `p.at <= o.at + INTERVAL '1 hour'`, an order is done with once the payments' floor has passed `o.at` by an hour.
//! An equality of times, as between two sets of windows, is a bound in each direction. A row that may yet be taken back
//! must wait for its own floor too.
//!
//! A late row meets the rows that are still held. The store begins a step with its commit, so that those are the same
//! however far behind the view is.

use weir_functions::Context;
use weir_plan::{ColumnSet, Comparison, Expr, JoinKind};
use weir_storage::Row;
use weir_types::{Result, TimeZone, Value};

use super::join::Side;
use super::moving::as_difference;
use crate::circuit::{Closing, Compiler, Floor, Floors, Flow, Formula, Run, ordinal};
use crate::rows::{Journal, RowMap};

/// For the rows of one side.
pub struct Expiry {
    time: Time,
    /// Each row, after its key.
    closing: Closing<(Row, Row)>,
    /// False until it has seen the rows that a checkpoint has brought.
    is_current: bool,
}

enum Time {
    /// A place in the key.
    Key(usize),
    Computed(Formula),
}

/// A row matches only partners whose `other` is no greater than its `own`.
struct Bound {
    own: Expr,
    key: Option<usize>,
    /// That of `other`.
    floor: Floor,
}

/// Gives the left side and the right their expiries, and the floors of the join's output.
pub fn bound(compiler: &mut Compiler, kind: JoinKind, sides: [&mut Side; 2], predicates: &[Expr]) -> Result<Floors> {
    let (zone, mut floors) = (compiler.context.locale().zone.clone(), Floors::new());
    let [left, right] = sides;
    let found = [bounds(left, right, predicates, &zone), bounds(right, left, predicates, &zone)];
    let is_paired = !matches!(kind, JoinKind::Semi | JoinKind::Anti);
    for ((side, bounds), shows) in [left, right].into_iter().zip(found).zip([true, is_paired]) {
        let usable = |(at, bound): (usize, &Bound)| match side.flow {
            Flow { events: true, retracts: false } => Some((at, bound.floor.clone())),
            _ => Some((at, Floor::lowest(vec![bound.floor.clone(), Floor::of(&bound.own, &side.floors, &zone)?])?)),
        };
        let chosen = bounds.iter().enumerate().filter_map(usable).min_by_key(|(_, floor)| !floor.is_firm);
        if let Some((at, floor)) = &chosen {
            compiler.meets_late |= !floor.is_firm;
            let time = match bounds[*at].key {
                Some(at) => Time::Key(at),
                None => Time::Computed(compiler.formula(&bounds[*at].own, Flow::default())?),
            };
            side.expiry = Some(Expiry { time, closing: Closing::new(compiler, &floor.expr)?, is_current: false });
        }
        // A late partner reaches any row that is still held.
        let held = chosen.map(|(at, floor)| (&bounds[at].own, floor.expr));
        let reached = bounds.iter().filter(|it| it.floor.is_firm).map(|it| (&it.own, it.floor.expr.clone()));
        floors.extend(if shows { output_floors(side, held.into_iter().chain(reached), &zone) } else { Floors::new() });
    }
    Ok(floors)
}

/// A later pair has either a later row of this side, or a stored one that a later partner can reach. Each of `limits` is
/// an expression of such a stored row, and a floor for it.
fn output_floors<'b>(side: &Side, limits: impl Iterator<Item = (&'b Expr, Expr)>, zone: &TimeZone) -> Floors {
    let mut floors = Floors::new();
    for (value, limit) in limits {
        let Some((column, shift)) = value.as_shift(zone).filter(|(_, shift)| *shift != i64::MIN) else { continue };
        let Some(own) = side.floors.get(&column.id).cloned() else { continue };
        floors.extend(Floor::lowest(vec![own, Floor::firm(limit.shifted(-shift))]).map(|floor| (column.id, floor)));
    }
    for (id, floor) in side.floors.iter() {
        let derived = floor.basis.as_ref().and_then(|basis| Floor::of(basis, &floors, zone));
        floors.extend(derived.filter(|_| !floors.contains_key(id)).map(|derived| (*id, derived)));
    }
    floors.retain(|id, _| side.kept.contains(id));
    floors
}

fn bounds(side: &Side, other: &Side, predicates: &[Expr], zone: &TimeZone) -> Vec<Bound> {
    if other.floors.is_empty() {
        return Vec::new();
    }
    let keys = side.key_exprs.iter().cloned().zip(other.key_exprs.iter().cloned()).enumerate();
    let keys = keys.map(|(at, (own, theirs))| (own, theirs, Some(at)));
    let is_within = |expr: &Expr, columns: &ColumnSet| !expr.columns().is_empty() && expr.columns().is_subset(columns);
    let terms = predicates.iter().filter_map(ordered).filter(|(_, greater)| is_within(greater, &side.kept));
    let all = keys.chain(terms.map(|(lesser, greater)| (greater, lesser, None)));
    all.filter_map(|(own, theirs, key)| Some(Bound { own, key, floor: Floor::of(&theirs, &other.floors, zone)? }))
        .collect()
}

/// Two expressions of which the first is no greater than the second, wherever `term` holds.
fn ordered(term: &Expr) -> Option<(Expr, Expr)> {
    let (lesser, greater) = match term {
        Expr::Compare { op: Comparison::Less | Comparison::LessOrEqual, left, right } => (left, right),
        Expr::Compare { op: Comparison::Greater | Comparison::GreaterOrEqual, left, right } => (right, left),
        _ => return None,
    };
    Some(match (as_difference(lesser, greater), as_difference(greater, lesser)) {
        (Some((later, earlier, span)), _) => (later.clone(), earlier.clone().shifted(span)),
        (_, Some((later, earlier, span))) => (earlier.clone(), later.clone().shifted(-span)),
        _ => (Expr::clone(lesser), Expr::clone(greater)),
    })
}

impl Expiry {
    /// Hears of a row that its side has not held, and that is in the frame.
    #[inline]
    pub fn note(&mut self, key: &Row, row: &Row, run: &mut Run) -> Result<()> {
        let time = self.is_current.then(|| self.time(key, run)).flatten();
        time.map_or(Ok(()), |time| self.closing.add(time, (key.clone(), row.clone()), &mut run.memory))
    }

    /// That of the row in the frame, which is done with once the floor is above it. `None` if it never is.
    #[inline]
    pub fn time(&self, key: &[Value], run: &mut Run) -> Option<i64> {
        match &self.time {
            Time::Key(at) => ordinal(&key[*at]),
            // With a null it matches nothing. An error must be met again with each partner.
            Time::Computed(formula) => formula.alone(run).ok().map(|time| ordinal(&time).unwrap_or(i64::MIN)),
        }
    }

    pub fn floor(&self, run: &mut Run) -> i64 {
        self.closing.floor(run)
    }
}

/// Ends a step of a side that keeps its rows in a journal. It comes before [`expire`].
pub fn expire_journal(side: &Side, journal: &mut Journal, run: &mut Run) {
    let Some(expiry) = &side.expiry else { return };
    if !expiry.is_current {
        journal.retime(|key, row| {
            run.store(&side.slots, row);
            expiry.time(key, run).unwrap_or(i64::MAX)
        });
    }
    journal.sweep(expiry.floor(run), &mut run.memory);
}

/// Ends a step of a join that keeps each side's rows at that side's place.
pub fn expire<T, R>(sides: &mut [Side; 2], map: &mut RowMap<[R; 2]>, run: &mut Run) -> Result<()>
where
    R: AsMut<RowMap<T, true>>,
{
    for (own, side) in sides.iter_mut().enumerate() {
        let Some(expiry) = &mut side.expiry else { continue };
        for place in 0..if std::mem::replace(&mut expiry.is_current, true) { 0 } else { map.len() } {
            let (key, rows) = map.entry(place);
            for (row, _) in rows[own].as_mut().entries() {
                run.store(&side.slots, row);
                expiry.note(key, row, run)?;
            }
        }
        let floor = expiry.closing.floor(run);
        for (_, (key, row)) in expiry.closing.take(floor, &mut run.memory) {
            run.tick()?;
            let Some(place) = map.find(&key) else { continue };
            let (_, both) = map.entry(place);
            let rows = both[own].as_mut();
            rows.find(&row).into_iter().for_each(|at| rows.remove(at, &mut run.memory));
            if both.iter_mut().all(|rows| rows.as_mut().is_empty()) {
                map.remove(place, &mut run.memory);
            }
        }
    }
    Ok(())
}
