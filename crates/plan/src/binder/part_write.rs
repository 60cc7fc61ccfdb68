//! Writes to parts of columns: `SET a[1] = x, r.f = y` and `INSERT INTO t (a[1], r.f)`.
//!
//! Several parts of one column are replaced in the order written, starting from its old value or from null.

use weir_parser::ast::{self, ExprKind, Step};
use weir_types::{Error, Result, error};

use super::insert::target_position;
use super::scope::Clause;
use super::subscript::part_column;
use super::{Binder, Operand};
use crate::{Expr, Table, TableColumn};

/// The columns that an `INSERT` gives parts of, each with its position and the way to the part.
pub(super) struct Parts<'a>(Vec<(usize, &'a [Step])>);

impl<'a> Binder<'a> {
    /// The new value of a column that `SET` names parts of. `first` is the first such assignment.
    pub(super) fn changed_parts(
        &mut self,
        all: &'a [ast::Assignment],
        first: &ast::Ident,
        table: &Table,
    ) -> Result<Expr> {
        let position = target_position(table, first)?;
        let column = &table.columns[position];
        let target = self.level().relations.iter().find(|relation| relation.name.as_deref() != Some("excluded"));
        let old = target.and_then(|target| target.fields.iter().find(|field| field.name == column.name));
        let old = old.map(|field| field.expr.clone());
        let mut value =
            old.ok_or_else(|| Error::unsupported("assigning to a part of this column").at(first.position))?;
        for (depth, assignment) in all.iter().filter(|it| it.column.name == first.name).enumerate() {
            let ExprKind::Replace { path, value: part } = &assignment.value.kind else {
                let error = error!(SYNTAX_ERROR, "multiple assignments to same column \"{}\"", first.name);
                return Err(error.at(assignment.column.position));
            };
            let place = assignment.column.position;
            check_not_default(part, path)?;
            value = self.deeper(depth, place, |binder| {
                binder.in_clause(Clause::Set, |binder| {
                    let part = binder.stored_value(part, &part_column(column, path, place)?)?;
                    binder.replaced(Operand::new(value, place), path, part)
                })
            })?;
        }
        self.constrained(value, column.ty, first.position)
    }

    /// Puts the `given` parts together as the values of their columns.
    pub(super) fn assemble_parts(
        &mut self,
        Parts(parts): Parts<'a>,
        values: &mut Vec<Option<Expr>>,
        table: &Table,
    ) -> Result<()> {
        let given = values.split_off(values.len() - parts.len());
        self.reach(parts.len(), 0)?;
        for ((position, path), part) in parts.iter().zip(given) {
            let old = values[*position].take().unwrap_or_else(|| Expr::null(table.columns[*position].ty));
            values[*position] = part.map(|part| self.replaced(Operand::new(old, 0), path, part)).transpose()?;
        }
        for (position, value) in values.iter_mut().enumerate().filter(|(at, _)| parts.iter().any(|part| part.0 == *at))
        {
            *value = value.take().map(|value| self.constrained(value, table.columns[position].ty, 0)).transpose()?;
        }
        Ok(())
    }
}

impl<'a> Parts<'a> {
    /// `None` if the statement gives only whole columns. Else also the table with a further column for each part, and
    /// the position there of each target.
    pub fn of(insert: &'a ast::Insert, table: &Table) -> Result<Option<(Parts<'a>, Table, Vec<usize>)>> {
        if insert.paths.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let mut columns: Vec<TableColumn> = table.columns[..table.width()].to_vec();
        let (mut parts, mut targets) = (Vec::new(), Vec::new());
        for (name, path) in insert.columns.iter().zip(&insert.paths) {
            let position = target_position(table, name)?;
            if targets.contains(&position) || (path.is_empty() && parts.iter().any(|(known, _)| *known == position)) {
                let error = error!(DUPLICATE_COLUMN, "column \"{}\" specified more than once", name.name);
                return Err(error.at(name.position));
            }
            targets.push(if path.is_empty() { position } else { columns.len() });
            if !path.is_empty() {
                if table.columns[position].generated {
                    return Err(error!(
                        GENERATED_ALWAYS,
                        "cannot insert a non-DEFAULT value into column \"{}\"", name.name
                    ));
                }
                columns.push(part_column(&table.columns[position], path, name.position)?);
                parts.push((position, &path[..]));
            }
        }
        if let Some(ast::QueryBody::Values(rows)) = insert.source.as_ref().map(|query| &query.body) {
            let mut given = rows.iter().flat_map(|row| row.iter().zip(&insert.paths));
            given.try_for_each(|(value, path)| check_not_default(value, path))?;
        }
        Ok(Some((Parts(parts), Table { columns, ..table.clone() }, targets)))
    }
}

fn check_not_default(value: &ast::Expr, path: &[Step]) -> Result<()> {
    let part = match (&value.kind, path.first()) {
        (ExprKind::Default, Some(Step::Subscripts(_))) => "an array element",
        (ExprKind::Default, Some(_)) => "a subfield",
        _ => return Ok(()),
    };
    Err(error!(FEATURE_NOT_SUPPORTED, "cannot set {part} to DEFAULT").at(value.position))
}
