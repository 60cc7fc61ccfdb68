//! What depends on where a table keeps a row: the system columns `ctid` and `tableoid`, and `TABLESAMPLE`.
//!
//! Only the row executor gives a scan's row ids. So a table has these columns only in text that spells one of them.

use weir_functions::Intrinsic;
use weir_parser::ast;
use weir_types::{ROWS_IN_BLOCK, Result, Type, Value, error};

use super::Binder;
use super::record::intrinsic;
use super::scope::{Clause, Field, Relation};
use crate::{Column, Expr, Plan, Subquery, SubqueryKind, Table, TableKind};

pub(super) const SYSTEM_COLUMNS: [(&str, Type); 2] = [("ctid", Type::TID), ("tableoid", Type::Oid)];

pub(super) fn has_places(table: &Table) -> bool {
    matches!(table.kind, TableKind::Table { .. } | TableKind::Materialized { .. } | TableKind::Matcher(_))
}

impl<'a> Binder<'a> {
    /// A column of the table's own hides one of the same name.
    pub(super) fn add_system_columns(&mut self, mut plan: Plan, relation: &mut Relation) -> Plan {
        let Some(table) = relation.table.clone().filter(|table| has_places(table)) else { return plan };
        let Some(row_id) = self.row_id_of(&mut plan) else { return plan };
        let place = intrinsic(Intrinsic::TupleId, vec![row_id.into()], Type::TID);
        let mut computed = Vec::new();
        for ((name, ty), value) in SYSTEM_COLUMNS.into_iter().zip([place, Expr::constant(table.id.0.into(), Type::Oid)])
        {
            if relation.fields.iter().all(|field| field.name != name) {
                let column = self.fresh(name, ty);
                relation.fields.push(Field { hidden: true, ..Field::new(name, column) });
                computed.push((column, value));
            }
        }
        plan.extend(computed)
    }

    /// `BERNOULLI` draws for each row, and `SYSTEM` for each block.
    pub(super) fn sample(&mut self, mut plan: Plan, relation: &Relation, sample: &'a ast::Sample) -> Result<Plan> {
        let ast::Sample { method, arguments, seed } = sample;
        let row_id = relation.table.as_ref().filter(|table| has_places(table)).and_then(|_| self.row_id_of(&mut plan));
        let Some(row_id) = row_id else {
            let message = "TABLESAMPLE clause can only be applied to tables and materialized views";
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(method.position));
        };
        let rows_in_unit = match &*method.name {
            "bernoulli" => 1,
            "system" => ROWS_IN_BLOCK,
            _ => return Err(error!(UNDEFINED_OBJECT, "tablesample method {method} does not exist").at(method.position)),
        };
        let [percentage] = &arguments[..] else {
            let message = format!("tablesample method {method} requires 1 argument, not {}", arguments.len());
            return Err(error!(INVALID_TABLESAMPLE_ARGUMENT, "{message}").at(method.position));
        };
        let percentage = self.sample_argument(percentage, Type::Float4, "TABLESAMPLE")?;
        let seed = match seed {
            Some(seed) => self.sample_argument(seed, Type::Float8, "REPEATABLE")?,
            None => self.builtin("random", Vec::new())?,
        };
        let (percentage, seed) = (self.once(percentage), self.once(seed));
        let arguments = vec![row_id.into(), Expr::constant(Value::Int(rows_in_unit), Type::Int8), percentage, seed];
        Ok(plan.filter(vec![intrinsic(Intrinsic::Sampled, arguments, Type::Bool)]))
    }

    fn sample_argument(&mut self, expr: &'a ast::Expr, ty: Type, keyword: &str) -> Result<Expr> {
        let value = self.in_clause(Clause::FromFunction, |binder| binder.expr(expr))?;
        self.require(value, ty, keyword)
    }

    /// A volatile value must be the same for all rows.
    fn once(&mut self, value: Expr) -> Expr {
        if !value.is_volatile() {
            return value;
        }
        let column = self.fresh("draw", value.ty());
        let plan = Plan::unit().project(vec![(column, value)]);
        Expr::Subquery(Box::new(Subquery { plan, kind: SubqueryKind::Scalar(column) }))
    }

    /// Makes the plan of one table output the ids of its rows.
    fn row_id_of(&mut self, plan: &mut Plan) -> Option<Column> {
        match plan {
            Plan::Scan(scan) if !scan.events => {
                Some(*scan.row_id.get_or_insert_with(|| self.fresh("row_id", Type::Int8)))
            }
            Plan::Filter { input, .. } | Plan::Limit { input, .. } => self.row_id_of(input),
            Plan::Project { input, columns } => {
                let row_id = self.row_id_of(input)?;
                columns.extend(columns.iter().all(|(column, _)| *column != row_id).then(|| (row_id, row_id.into())));
                Some(row_id)
            }
            _ => None,
        }
    }
}
