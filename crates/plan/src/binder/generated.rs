//! Stored generated columns. A write computes them in its plan, from the other columns of the new row.

use weir_parser::ast;
use weir_types::{Result, error};

use super::row::is_mutable;
use super::scope::{Clause, Field, Relation};
use super::{Binder, Findings};
use crate::{Branch, Column, ColumnId, Expr, Table, TableColumn};

impl<'a> Binder<'a> {
    /// The value of the generated column at `position`, for a row whose columns are `row`.
    pub fn generation(&mut self, table: &Table, position: usize, row: &[Expr]) -> Result<Expr> {
        let Some(stored) = table.columns[position].generation() else { return Ok(row[position].clone()) };
        self.stored(stored, |binder, expr| binder.written_generation(expr, table, position, row))
    }

    pub fn written_generation(&mut self, expr: &'a ast::Expr, table: &Table, at: usize, row: &[Expr]) -> Result<Expr> {
        let columns = || table.columns.iter().zip(row).filter(|(column, _)| !column.dropped && !column.hidden);
        let fields = columns().map(|(column, value)| Field::new(&column.name, value.clone())).collect();
        let value = self.in_level(|binder| {
            binder.add_relation(Relation::new(Some(&table.name), fields), None, 0)?;
            binder.in_clause(Clause::Generation, |binder| binder.expr(expr))
        })?;
        let read = value.expr.columns();
        let is_read = |value: &Expr| value.as_column().is_some_and(|column| read.contains(&column.id));
        if let Some((other, _)) = columns().find(|(column, value)| column.generated && is_read(value)) {
            let message = format!("cannot use generated column \"{}\" in column generation expression", other.name);
            return Err(error!(INVALID_OBJECT_DEFINITION, "{message}")
                .with_detail("A generated column cannot reference another generated column.")
                .at(expr.position));
        }
        // A function may have been replaced since.
        if self.uses.is_none() && value.expr.contains(&|part| is_mutable(part) && !part.calls_immutable_routine()) {
            return Err(error!(INVALID_OBJECT_DEFINITION, "generation expression is not immutable"));
        }
        self.assign(value, &table.columns[at], "default expression")
    }

    /// Completes the rows of an `INSERT`.
    pub(super) fn generate_row(&mut self, table: &Table, rows: Branch) -> Result<Branch> {
        if !table.columns.iter().any(|column| column.generated) {
            return Ok(rows);
        }
        let row: Vec<Expr> = rows.columns.iter().map(|column| (*column).into()).collect();
        let values = (0..row.len()).map(|at| self.generation(table, at, &row)).collect::<Result<_>>()?;
        Ok(self.branch(*rows.plan, values))
    }

    /// Adds to an update's changes the generated columns that they affect. `old` is the row as it was.
    ///
    /// Changes are computed in order, so these, which come last, read the others' values where those leave them.
    pub(super) fn generate_changes(
        &mut self,
        table: &Table,
        old: &[Column],
        mut changes: Vec<(usize, Expr)>,
    ) -> Result<Vec<(usize, Expr)>> {
        if !table.columns.iter().any(|column| column.generated) {
            return Ok(changes);
        }
        let (mut row, mut affected) = (Vec::from_iter(old.iter().map(|column| Expr::from(*column))), Vec::new());
        affected.extend(changes.extract_if(.., |(at, _)| table.columns[*at].generated).map(|(at, _)| at));
        for (at, value) in &mut changes {
            affected.extend(table.generated_from(*at).map(|(generated, _)| generated));
            let column = self.fresh(&table.columns[*at].name, value.ty());
            *value = Expr::Let { column, value: Box::new(value.take()), body: Box::new(column.into()) };
            row[*at] = column.into();
        }
        affected.sort_unstable();
        affected.dedup();
        for at in affected {
            changes.push((at, self.generation(table, at, &row)?));
        }
        Ok(changes)
    }
}

impl Findings {
    /// The columns of a row that stands outside any plan.
    pub fn row(&mut self, table: &Table) -> Vec<Expr> {
        self.reserve_row(table);
        let column = |(id, column): (u32, &TableColumn)| Column { id: ColumnId(id), ty: column.ty.plain() }.into();
        (0..).zip(&table.columns).map(column).collect()
    }
}
