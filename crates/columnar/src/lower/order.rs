//! Sorts, and limits by DataFusion's operator.

use std::sync::Arc;

use datafusion_physical_plan::limit::GlobalLimitExec;
use weir_plan::{Expr, Plan, SortKey};
use weir_types::{Error, Result, Type};

use super::relation::place;
use super::{Demand, Lowering, Relation};
use crate::kernel::{Sieve, sort_key};
use crate::operator;
use crate::run::Step;
use crate::sort::Sort;

/// Past this, the first rows are found by sorting them all, which can spill.
const MOST_TOP_ROWS: usize = 100_000;

impl Lowering<'_> {
    pub(super) fn sort(&self, input: &Plan, keys: &[SortKey], demand: Demand, step: Step) -> Result<Relation> {
        let first = demand.first.filter(|first| (1..=MOST_TOP_ROWS).contains(first));
        let mut beneath = Demand::columns(demand.columns.iter().copied().chain(keys.iter().map(|key| key.column.id)));
        // The key of a float is not the integer that is stored.
        let leading =
            keys.first().filter(|key| first.is_some() && !matches!(key.column.ty, Type::Float4 | Type::Float8));
        beneath.sieves.extend(leading.map(|key| (key.column.id, Sieve::new(1.0, key.direction.nulls_first))));
        let sieve = beneath.sieves.first().map(|(_, sieve)| sieve.clone());
        let relation = self.lower(input, beneath)?;

        let (mut compiler, ids) = (self.compiler(&relation), relation.among(&demand.columns));
        let mut outputs = ids.iter().map(|id| compiler.column(*id)).collect::<Result<Vec<_>>>()?;
        let key = |key: &SortKey| Ok((place(&mut outputs, sort_key(compiler.column(key.column.id)?)), key.direction));
        let keys = keys.iter().map(key).collect::<Result<Vec<_>>>()?;
        let relation = relation.map(compiler.read(), outputs, self.run).named(&ids);
        let sieve = sieve.filter(|_| {
            Some(relation.shapes[keys[0].0]).is_some_and(|key| key.is_stored_as_integer() && !key.is_wide())
        });
        step.choose("Sort Method", if first.is_some() { "top-N" } else { "whole" });
        let sort = Sort { keys, shapes: relation.shapes.clone(), step };
        let node = match first {
            Some(first) => sort.first(relation.node, first, sieve),
            None => sort.over(relation.node, self.partitions_for(input.estimated_rows()), demand.whole),
        };
        Ok(Relation { node, ..relation })
    }

    pub(super) fn limit(
        &self,
        input: &Plan,
        limit: Option<&Expr>,
        offset: Option<&Expr>,
        demand: Demand,
    ) -> Result<Relation> {
        let (limit, offset) = (self.row_count(limit)?, self.row_count(offset)?.unwrap_or(0));
        let first = limit.map(|limit| limit + offset);
        let relation = self.lower(input, Demand { first, ..Demand::columns(demand.columns.iter().copied()) })?;
        let ids = relation.among(&demand.columns);
        let relation = self.keep(relation, &ids)?.gathered(self.run);
        let node = Arc::new(GlobalLimitExec::new(relation.node, offset, limit));
        Ok(Relation { node: operator::adopt(node, &relation.shapes, self.run), ..relation })
    }

    /// The row executor words the error for a negative count.
    fn row_count(&self, expr: Option<&Expr>) -> Result<Option<usize>> {
        let count = expr.map(|expr| self.value(expr)).transpose()?.and_then(|count| count.as_int());
        count.map(usize::try_from).transpose().map_err(|_| Error::unsupported("a negative number of rows"))
    }
}
