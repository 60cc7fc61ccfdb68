//! Joins, by DataFusion's hash join: one table is built from the smaller side, and each partition of the other probes it.
//!
//! Both sides' keys are first brought to a form whose bits are equal where SQL says that the values are. A join with no
//! keys gets a constant one. The build side's keys also fill a [`Sieve`] for the scan under the probe side.

use std::sync::Arc;

use arrow::array::new_empty_array;
use arrow::datatypes::DataType;
use datafusion_common::{JoinSide, JoinType};
use datafusion_physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion_physical_plan::joins::{HashJoinExecBuilder, PartitionMode};
use weir_plan::{ColumnId, Expr, Join, JoinKind, Plan};
use weir_types::{Result, Type, Value};

use super::relation::place;
use super::{Demand, Lowering, Relation};
use crate::error::unwrap;
use crate::kernel::{Predicates, Sieve, Vector, join_keys};
use crate::operator::{self, Node, Predicate, column_at};
use crate::shape::{Shape, schema};

/// A right side of fewer rows is built on whatever the size of the left, which keeps the left's order.
const SMALL_ROWS: f64 = 50_000.0;

/// One side of a join, in the role that it plays.
struct Side<'p> {
    plan: &'p Plan,
    keys: Vec<&'p Expr>,
    /// Whether a row with no match shows in the result.
    preserved: bool,
    /// Whether its columns show in the result.
    shown: bool,
}

impl Lowering<'_> {
    pub(super) fn join(&self, join: &Join, demand: &Demand) -> Result<Relation> {
        let (build, probe) = sides(join);
        let read = Demand::columns(demand.columns.iter().copied()).reading(&join.predicates);
        let demand_of = |side: &Side, other: &Side| {
            let sieves = if side.shown && !other.preserved { demand.sieves.clone() } else { Vec::new() };
            Demand { sieves, ..read.clone() }.reading(side.keys.iter().copied())
        };
        let (mut probe_demand, mut sieves) = (demand_of(&probe, &build), Vec::new());
        for (index, key) in probe.keys.iter().enumerate().filter(|_| !probe.preserved) {
            if let Some(column) = key.as_column().filter(|column| column.ty.is_integer() || column.ty == Type::Date) {
                let sieve = Arc::new(Sieve::default());
                probe_demand.sieves.push((column.id, sieve.clone()));
                sieves.push((index, sieve));
            }
        }
        let inputs = [self.lower(build.plan, demand_of(&build, &probe))?, self.lower(probe.plan, probe_demand)?];
        let ([mut built, probing], keys) = self.keyed(inputs, [&build.keys, &probe.keys], &read)?;
        let sieves = sieves.into_iter().map(|(index, sieve)| (keys[index].0, sieve)).collect();
        built.node = self.collected(&built, sieves);

        // The columns that DataFusion's join has to choose from: the build side's, then the probe side's.
        let (mut shapes, mut outputs) = (Vec::new(), Vec::new());
        for (side, relation, other) in [(&build, &built, &probe), (&probe, &probing, &build)] {
            if side.shown {
                let wanted = relation.among(&demand.columns).into_iter();
                outputs.extend(wanted.map(|id| (id, shapes.len() + relation.positions[&id])));
                let padded = |shape: &Shape| Shape { nullable: shape.nullable || other.preserved, ..*shape };
                shapes.extend(relation.shapes.iter().map(padded));
            }
        }
        let (ids, mut projection): (Vec<ColumnId>, Vec<usize>) = outputs.into_iter().unzip();
        if projection.is_empty() {
            projection.push(0);
        }
        let shapes: Vec<Shape> = projection.iter().map(|position| shapes[*position]).collect();
        let filter = self.join_filter(&join.predicates, &built, &probing)?;
        let on = keys.iter().map(|(build, probe)| (column_at(*build), column_at(*probe))).collect();
        let node = HashJoinExecBuilder::new(built.node, probing.node, on, join_type(&build, &probe))
            .with_partition_mode(PartitionMode::CollectLeft)
            .with_filter(filter)
            .with_projection(Some(projection))
            .build_exec()
            .map_err(unwrap)?;
        let most_rows = built.most_rows.saturating_add(1).saturating_mul(probing.most_rows.saturating_add(1));
        Ok(Relation::new(operator::adopt(node, &shapes, self.run), shapes, most_rows).named(&ids))
    }

    /// Both sides with the columns that are read and with their keys, and the positions of each pair of keys.
    fn keyed(&self, inputs: [Relation; 2], keys: [&[&Expr]; 2], read: &Demand) -> Result<([Relation; 2], Keys)> {
        let [build, probe] = inputs;
        let (mut left, mut right) = (self.compiler(&build), self.compiler(&probe));
        let (left_ids, right_ids) = (build.among(&read.columns), probe.among(&read.columns));
        let mut left_outputs = left_ids.iter().map(|id| left.column(*id)).collect::<Result<Vec<_>>>()?;
        let mut right_outputs = right_ids.iter().map(|id| right.column(*id)).collect::<Result<Vec<_>>>()?;
        let mut pairs = Vec::new();
        for (a, b) in keys[0].iter().zip(keys[1]) {
            pairs.push(join_keys(left.vector(a)?, right.vector(b)?));
        }
        if pairs.is_empty() {
            let constant = Vector::constant(Value::Int(0), Type::Int8);
            pairs.push((constant.clone(), constant));
        }
        let positions = pairs.into_iter().map(|(a, b)| (place(&mut left_outputs, a), place(&mut right_outputs, b)));
        let positions = positions.collect();
        let build = build.map(left.read(), left_outputs, self.run).named(&left_ids);
        Ok(([build, probe.map(right.read(), right_outputs, self.run).named(&right_ids)], positions))
    }

    /// The build side as one batch, whose columns at these positions fill these sieves.
    fn collected(&self, build: &Relation, sieves: Vec<(usize, Arc<Sieve>)>) -> Node {
        let run = self.run.clone();
        operator::node("Collect", &build.shapes, 1, vec![build.node.clone()], move |inputs, _| {
            let (collecting, sieves) = (operator::collect(inputs[0].clone(), run.clone()), sieves.clone());
            operator::eventually(async move {
                let batch = collecting.await?;
                let none = new_empty_array(&DataType::Int64);
                for (position, sieve) in sieves {
                    sieve.fill(batch.as_ref().map_or(&none, |batch| &batch.columns[position]))?;
                }
                Ok(batch)
            })
        })
    }

    fn join_filter(&self, conditions: &[Expr], build: &Relation, probe: &Relation) -> Result<Option<JoinFilter>> {
        if conditions.is_empty() {
            return Ok(None);
        }
        let read = Demand::default().reading(conditions).columns;
        let (mut scope, mut indices, mut shapes) = (Vec::new(), Vec::new(), Vec::new());
        for (side, relation) in [(JoinSide::Left, build), (JoinSide::Right, probe)] {
            for id in relation.among(&read) {
                let index = relation.positions[&id];
                scope.push((id, Vector::column(shapes.len(), relation.shapes[index])));
                indices.push(ColumnIndex { index, side });
                shapes.push(relation.shapes[index]);
            }
        }
        let mut predicates = Predicates::default();
        let terms = self.compiler_in(scope.into_iter().collect()).vectors(conditions)?;
        terms.into_iter().for_each(|term| predicates.push(term));
        Ok(Some(JoinFilter::new(Arc::new(Predicate { predicates, run: self.run.clone() }), indices, schema(&shapes))))
    }
}

type Keys = Vec<(usize, usize)>;

/// The side to build on, and the side to probe with.
fn sides(join: &Join) -> (Side<'_>, Side<'_>) {
    let (left_keys, right_keys) = join.keys.iter().map(|(left, right)| (left, right)).unzip();
    let preserved = matches!(join.kind, JoinKind::Left | JoinKind::Full | JoinKind::Anti);
    let left = Side { plan: &join.left, keys: left_keys, preserved, shown: true };
    let shown = !matches!(join.kind, JoinKind::Semi | JoinKind::Anti);
    let right = Side { plan: &join.right, keys: right_keys, preserved: join.kind == JoinKind::Full, shown };
    let right_rows = join.right.estimated_rows();
    if right_rows > SMALL_ROWS && right_rows > 2.0 * join.left.estimated_rows() { (left, right) } else { (right, left) }
}

/// DataFusion calls the build side the left.
fn join_type(build: &Side, probe: &Side) -> JoinType {
    match (build.preserved, probe.preserved) {
        (false, _) if !probe.shown => JoinType::LeftSemi,
        (true, _) if !probe.shown => JoinType::LeftAnti,
        (_, false) if !build.shown => JoinType::RightSemi,
        (_, true) if !build.shown => JoinType::RightAnti,
        (false, false) => JoinType::Inner,
        (true, false) => JoinType::Left,
        (false, true) => JoinType::Right,
        (true, true) => JoinType::Full,
    }
}
