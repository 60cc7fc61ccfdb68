//! `UNION ALL`: the partitions of all the inputs, one after another, with each column in a form that suits them all.

use datafusion_physical_plan::union::UnionExec;
use weir_plan::{Branch, Column, ColumnId};
use weir_types::Result;

use super::{Demand, Lowering, Relation};
use crate::error::unwrap;
use crate::kernel::convert;
use crate::operator::adopt;
use crate::shape::Shape;

impl Lowering<'_> {
    pub(super) fn union(&self, inputs: &[Branch], columns: &[Column]) -> Result<Relation> {
        let mut branches = Vec::new();
        for Branch { plan, columns } in inputs {
            let relation = self.lower(plan, Demand::columns(columns.iter().map(|column| column.id)))?;
            let mut compiler = self.compiler(&relation);
            let outputs = columns.iter().map(|column| compiler.column(column.id)).collect::<Result<Vec<_>>>()?;
            branches.push((relation, compiler.read(), outputs));
        }
        let shape = |(position, column): (usize, &Column)| {
            let each: Vec<Shape> = branches.iter().map(|(_, _, outputs)| outputs[position].shape).collect();
            Shape::union(&each, column.ty)
        };
        let shapes: Vec<Shape> = columns.iter().enumerate().map(shape).collect();
        let most_rows = branches.iter().fold(0, |sum: i64, (relation, ..)| sum.saturating_add(relation.most_rows));
        let nodes = branches.into_iter().map(|(relation, read, outputs)| {
            let converted = outputs.into_iter().zip(&shapes).map(|(output, shape)| convert(output, *shape));
            relation.map(read, converted.collect(), self.run).node
        });
        let node = UnionExec::try_new(nodes.collect()).map_err(unwrap)?;
        let ids: Vec<ColumnId> = columns.iter().map(|column| column.id).collect();
        Ok(Relation::new(adopt(node, &shapes, self.run), shapes, most_rows).named(&ids))
    }
}
