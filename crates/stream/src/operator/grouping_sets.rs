//! `GROUPING SETS`, `ROLLUP` and `CUBE`, as a union with one aggregate for each set.

use weir_plan::{AggregateCall, Branch, Column, ColumnSet, Expr, Plan};
use weir_types::{Result, Value};

use super::union;
use crate::circuit::{Compiler, Node};

pub fn grouping_sets(
    compiler: &mut Compiler,
    input: &Plan,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
    sets: &[Vec<usize>],
    masks: &[(Column, Vec<usize>)],
    needed: &ColumnSet,
) -> Result<Node> {
    let (keys, results) = (groups.iter().map(|(column, _)| *column), aggregates.iter().map(|(column, _)| *column));
    let columns = Vec::from_iter(keys.chain(results.clone()).chain(masks.iter().map(|(column, _)| *column)));
    compiler.count_operators(sets.len())?;
    let branch = |set: &Vec<usize>| {
        let key = |(at, (column, _)): (usize, &(Column, Expr))| match set.contains(&at) {
            true => Expr::from(*column),
            false => Expr::null(column.ty),
        };
        let mask = |(column, places): &(Column, Vec<usize>)| {
            let bits = places.iter().fold(0, |bits, place| bits << 1 | i64::from(!set.contains(place)));
            Expr::constant(Value::Int(bits), column.ty)
        };
        let values =
            groups.iter().enumerate().map(key).chain(results.clone().map(Expr::from)).chain(masks.iter().map(mask));
        let own = groups.iter().enumerate().filter(|(at, _)| set.contains(at)).map(|(_, group)| group.clone());
        let input =
            Plan::Aggregate { input: Box::new(input.clone()), groups: own.collect(), aggregates: aggregates.to_vec() };
        let plan = Plan::Project { input: Box::new(input), columns: columns.iter().copied().zip(values).collect() };
        Branch { plan: Box::new(plan), columns: columns.clone() }
    };
    union(compiler, sets.iter().map(branch), &columns, needed)
}
