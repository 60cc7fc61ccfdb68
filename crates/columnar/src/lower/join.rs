//! Joins. The table is built from the side that is likely to have fewer rows, once the sieves from above have thinned it.
//!
//! Both sides' keys are first brought to a form whose bits are equal where SQL says that the values are. The build side's
//! keys also fill a [`Sieve`] for the scan under the probe side.

use weir_plan::{ColumnId, ColumnSet, Expr, JoinKind, Plan};
use weir_types::{Result, Type};

use super::relation::place;
use super::{Demand, Lowering, Relation};
use crate::join::{Join, Keys, Role, Side};
use crate::kernel::{Predicates, Sieve, Vector, join_keys};
use crate::run::Step;

/// A right side of fewer rows is built on whatever the size of the left, which keeps the left's order.
const SMALL_ROWS: f64 = 20_000.0;

/// One side of a join.
struct Input<'p> {
    plan: &'p Plan,
    keys: Vec<&'p Expr>,
    role: Role,
    demand: Demand,
    /// An estimate.
    rows: f64,
}

impl Lowering<'_> {
    pub(super) fn join(&self, join: &weir_plan::Join, demand: &Demand, step: Step) -> Result<Relation> {
        let read = Demand::columns(demand.columns.iter().copied()).reading(&join.predicates);
        let [left, right] = inputs(join, &read, demand);
        let builds_left = right.rows > SMALL_ROWS && right.rows > left.rows;
        step.choose("Build Side", if builds_left { "outer" } else { "inner" });
        let (build, mut probe) = if builds_left { (left, right) } else { (right, left) };
        let mut sieves = Vec::new();
        for (index, key) in probe.keys.iter().enumerate().filter(|_| !probe.role.preserved) {
            if let Some(column) = key.as_column().filter(|column| column.ty.is_integer() || column.ty == Type::Date) {
                let keys = build.plan.estimated_distinct(build.keys[index]).min(build.rows);
                let sieve = Sieve::new((keys / probe.plan.estimated_distinct(key)).min(1.0), false);
                probe.demand.sieves.push((column.id, sieve.clone()));
                sieves.push((index, sieve));
            }
        }
        let sides = [self.lower(build.plan, build.demand)?, self.lower(probe.plan, probe.demand)?];
        let (sides, keys) = self.keyed(sides, [&build.keys, &probe.keys], &read)?;
        let (ids, outputs) = columns(&sides, [build.role.shown, probe.role.shown], &demand.columns);
        let (tested_ids, tested) = columns(&sides, [true; 2], &Demand::default().reading(&join.predicates).columns);
        let column = |(at, (side, position)): (usize, &(Side, usize))| {
            Vector::column(at, sides[*side as usize].shapes[*position])
        };
        let (scope, mut condition) =
            (tested_ids.into_iter().zip(tested.iter().enumerate().map(column)), Predicates::default());
        self.compiler_in(scope.collect()).vectors(&join.predicates)?.into_iter().for_each(|term| condition.push(term));

        let [built, probing] = sides;
        let most_rows = match (build.role.shown, probe.role.shown) {
            (false, _) => probing.most_rows,
            (_, false) => built.most_rows,
            _ => built.most_rows.saturating_add(1).saturating_mul(probing.most_rows.saturating_add(1)),
        };
        let sieves = sieves.into_iter().map(|(index, sieve)| (keys[index][0], sieve)).collect();
        let (keys, shapes) = (Keys::new(keys, [&built.shapes, &probing.shapes]), [built.shapes, probing.shapes]);
        let join =
            Join { build: build.role, probe: probe.role, shapes, keys, condition, tested, outputs, sieves, step };
        let shapes = join.output_shapes();
        Ok(Relation::new(join.over([built.node, probing.node]), shapes, most_rows).named(&ids))
    }

    /// Both sides with the columns that are read and with their keys, and the positions of each pair of keys.
    fn keyed(
        &self,
        inputs: [Relation; 2],
        keys: [&[&Expr]; 2],
        read: &Demand,
    ) -> Result<([Relation; 2], Vec<[usize; 2]>)> {
        let [build, probe] = inputs;
        let (mut left, mut right) = (self.compiler(&build), self.compiler(&probe));
        let (left_ids, right_ids) = (build.among(&read.columns), probe.among(&read.columns));
        let mut left_outputs = left_ids.iter().map(|id| left.column(*id)).collect::<Result<Vec<_>>>()?;
        let mut right_outputs = right_ids.iter().map(|id| right.column(*id)).collect::<Result<Vec<_>>>()?;
        let mut positions = Vec::new();
        for (a, b) in keys[0].iter().zip(keys[1]) {
            let (a, b) = join_keys(left.vector(a)?, right.vector(b)?);
            positions.push([place(&mut left_outputs, a), place(&mut right_outputs, b)]);
        }
        let build = build.map(left.read(), left_outputs, self.run).named(&left_ids);
        Ok(([build, probe.map(right.read(), right_outputs, self.run).named(&right_ids)], positions))
    }
}

/// The left side and the right. A sieve from above goes to each side that has its column, or one equal to it.
fn inputs<'p>(join: &'p weir_plan::Join, read: &Demand, above: &Demand) -> [Input<'p>; 2] {
    let left = Role { preserved: matches!(join.kind, JoinKind::Left | JoinKind::Full | JoinKind::Anti), shown: true };
    let right =
        Role { preserved: join.kind == JoinKind::Full, shown: !matches!(join.kind, JoinKind::Semi | JoinKind::Anti) };
    let keys: (Vec<_>, Vec<_>) = join.keys.iter().map(|(left, right)| (left, right)).unzip();
    let (plans, roles, keys) = ([&*join.left, &*join.right], [left, right], [keys.0, keys.1]);
    let own = |side: usize| {
        let ids = plans[side].output_ids();
        let is_thinned = roles[side].shown && !roles[1 - side].preserved;
        Vec::from_iter(above.sieves.iter().filter(|(id, _)| is_thinned && ids.contains(id)).cloned())
    };
    let own = [own(0), own(1)];
    [0, 1].map(|side| {
        let mut sieves = own[side].clone();
        for (key, other) in keys[side].iter().zip(&keys[1 - side]).filter_map(|(a, b)| a.as_column().zip(b.as_column()))
        {
            let equal =
                own[1 - side].iter().filter(|(id, _)| *id == other.id && key.ty.is_integer() && other.ty.is_integer());
            sieves.extend(equal.map(|(_, sieve)| (key.id, sieve.clone())));
        }
        let demand = Demand { sieves, ..read.clone() }.reading(keys[side].iter().copied());
        Input {
            plan: plans[side],
            keys: keys[side].clone(),
            role: roles[side],
            rows: demand.rows_of(plans[side]),
            demand,
        }
    })
}

/// Those of the `wanted` columns that are on a side that is `shown`, each with its side and its position there.
fn columns(sides: &[Relation; 2], shown: [bool; 2], wanted: &ColumnSet) -> (Vec<ColumnId>, Vec<(Side, usize)>) {
    let each = [Side::Build, Side::Probe].into_iter().filter(|side| shown[*side as usize]).flat_map(|side| {
        let relation = &sides[side as usize];
        relation.among(wanted).into_iter().map(move |id| (id, (side, relation.positions[&id])))
    });
    each.unzip()
}
