//! `SEARCH` and `CYCLE`, which add columns to a recursive table.
//!
//! Each new column is computed from the row's own columns and from its value in the row of the last round that led here:
//!
//! | column | in the first round | later |
//! |---|---|---|
//! | depth first, and a cycle's path | `ARRAY[ROW(keys)]` | `path \|\| ROW(keys)` |
//! | breadth first | `ROW(0, keys)` | `ROW(depth + 1, keys)` |
//! | a cycle's mark | not set | set if `ROW(keys)` is in the path |
//!
//! A row whose mark is set leads nowhere.

use weir_parser::ast::{self, Ident};
use weir_types::{Error, Field, Result, Type, Value, error};

use super::record::{field_of, record};
use super::scope::Clause;
use super::{Binder, Operand};
use crate::{Branch, Column, Comparison, CteId, Expr, Plan};

/// The columns that a table gains, in order.
pub(super) struct Traversal<'a> {
    table: &'a ast::CommonTable,
    added: Vec<Added>,
}

struct Added {
    name: String,
    ty: Type,
    kind: Kind,
    /// Places among the table's own columns.
    keys: Vec<usize>,
}

enum Kind {
    Path,
    Level,
    /// With its values, set and not set. Its path is the next column.
    Mark(Box<[Expr; 2]>),
}

impl<'a> Binder<'a> {
    /// `own` are the table's own columns.
    pub(super) fn traversal(&mut self, table: &'a ast::CommonTable, own: &[(String, Type)]) -> Result<Traversal<'a>> {
        let mut added = Vec::<Added>::new();
        let mut add = |name: &Ident, role: &str, kind: Kind, keys: &[usize]| {
            if own.iter().any(|(known, _)| *known == name.name) {
                let message = format!("{role} column name \"{}\" already used in WITH query column list", name.name);
                return Err(error!(SYNTAX_ERROR, "{message}").at(name.position));
            }
            if let Some(other) = added.iter().find(|other| other.name == name.name) {
                let other = if matches!(other.kind, Kind::Mark(_)) { "cycle mark" } else { "search sequence" };
                return Err(
                    error!(SYNTAX_ERROR, "{other} column name and {role} column name are the same").at(name.position)
                );
            }
            let values = keys.iter().map(|at| Expr::null(own[*at].1));
            let ty = match &kind {
                Kind::Path => row(values)?.ty().array(),
                Kind::Level => level(Expr::null(Type::Int8), values)?.ty(),
                Kind::Mark(values) => values[0].ty(),
            };
            added.push(Added { name: name.name.clone(), ty, kind, keys: keys.to_vec() });
            Ok(())
        };
        if let Some(search) = &table.search {
            let kind = if search.depth_first { Kind::Path } else { Kind::Level };
            add(&search.sequence, "search sequence", kind, &places(&search.columns, own, "search")?)?;
        }
        if let Some(cycle) = &table.cycle {
            let keys = places(&cycle.columns, own, "cycle")?;
            let (mut values, _) = self.pinning(true, |binder| {
                let values =
                    binder.in_level(|binder| binder.in_clause(Clause::Values, |it| it.exprs(&cycle.values)))?;
                binder.unify(values, "CYCLE")
            })?;
            let [set, unset] = [0, 1].map(|at| Operand::new(values[at].clone(), cycle.position));
            self.compare(Comparison::Equal, set, unset, cycle.position)?;
            add(&cycle.mark, "cycle mark", Kind::Mark(Box::new([values[0].take(), values[1].take()])), &keys)?;
            add(&cycle.path, "cycle path", Kind::Path, &keys)?;
        }
        Ok(Traversal { table, added })
    }

    /// Adds the columns to both terms of the recursion `id`.
    pub(super) fn traverse(
        &mut self,
        Traversal { table, added }: &Traversal<'_>,
        id: CteId,
        anchor: Branch,
        mut step: Branch,
    ) -> Result<(Branch, Branch)> {
        if added.is_empty() {
            return Ok((anchor, step));
        }
        let mut previous = Vec::new();
        stop_at_marks(&mut step.plan, id, added, &mut previous);
        let available = step.plan.output_ids();
        if previous.is_empty() || !previous.iter().all(|column| available.contains(&column.id)) {
            let place = "must be at the top level of its right-hand SELECT";
            let name = &table.name.name;
            let message =
                format!("with a SEARCH or CYCLE clause, the recursive reference to WITH query \"{name}\" {place}");
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(table.name.position));
        }
        let [mut first, mut later] =
            [&anchor, &step].map(|it| Vec::from_iter(it.columns.iter().copied().map(Expr::from)));
        for (at, Added { ty, kind, keys, .. }) in added.iter().enumerate() {
            let [anchor_keys, step_keys] = [&anchor, &step].map(|it| keys.iter().map(|at| Expr::from(it.columns[*at])));
            let (start, next) = match kind {
                Kind::Path => {
                    let longer = self.applied("array_append", previous[at].into(), row(step_keys)?, *ty)?;
                    (Expr::Array(vec![row(anchor_keys)?], *ty), longer)
                }
                Kind::Level => {
                    let depth = field_of(previous[at].into(), 0, &Field { name: DEPTH.to_owned(), ty: Type::Int8 });
                    let [zero, one] = [0, 1].map(|depth| Expr::constant(Value::Int(depth), Type::Int8));
                    (level(zero, anchor_keys)?, level(self.applied("+", depth, one, Type::Int8)?, step_keys)?)
                }
                Kind::Mark(values) => {
                    let (here, [set, unset]) = (row(step_keys)?, (**values).clone());
                    let element = self.fresh("element", here.ty());
                    let test = Box::new(Expr::compare(Comparison::Equal, here, element.into()));
                    let is_seen = Expr::AnyElement { element, array: Box::new(previous[at + 1].into()), test };
                    (unset.clone(), Expr::Case { branches: vec![(is_seen, set)], otherwise: Box::new(unset), ty: *ty })
                }
            };
            first.push(start);
            later.push(next);
        }
        Ok((self.branch(*anchor.plan, first), self.branch(*step.plan, later)))
    }

    fn applied(&self, name: &str, left: Expr, right: Expr, ty: Type) -> Result<Expr> {
        let function = self.env.functions.resolve(name, &[(None, left.ty()), (None, right.ty())])?.function;
        Ok(Expr::Call { function, arguments: vec![left, right], ty })
    }
}

impl Traversal<'_> {
    pub fn columns(&self) -> Vec<(String, Type)> {
        self.added.iter().map(|added| (added.name.clone(), added.ty)).collect()
    }
}

/// For a table that turns out not to read itself.
pub(super) fn check_no_traversal(table: &ast::CommonTable) -> Result<(), Error> {
    if table.search.is_some() || table.cycle.is_some() {
        return Err(error!(SYNTAX_ERROR, "WITH query is not recursive").at(table.name.position));
    }
    Ok(())
}

const DEPTH: &str = "*DEPTH*";

fn row(values: impl Iterator<Item = Expr>) -> Result<Expr> {
    record((1..).map(|number| format!("f{number}")).zip(values))
}

fn level(depth: Expr, values: impl Iterator<Item = Expr>) -> Result<Expr> {
    record([(DEPTH.to_owned(), depth)].into_iter().chain((2..).map(|number| format!("f{number}")).zip(values)))
}

fn places(names: &[Ident], own: &[(String, Type)], clause: &str) -> Result<Vec<usize>> {
    let mut places = Vec::new();
    for Ident { name, position } in names {
        let error = match own.iter().position(|(known, _)| known == name) {
            None => error!(SYNTAX_ERROR, "{clause} column \"{name}\" not in WITH query column list"),
            Some(at) if places.contains(&at) => {
                error!(DUPLICATE_COLUMN, "{clause} column \"{name}\" specified more than once")
            }
            Some(at) => {
                places.push(at);
                continue;
            }
        };
        return Err(error.at(*position));
    }
    Ok(places)
}

/// Makes the scan of the last round skip marked rows, and gives the added columns as it has them.
fn stop_at_marks(plan: &mut Plan, id: CteId, added: &[Added], previous: &mut Vec<Column>) {
    match plan {
        Plan::CteScan(scan) if scan.id == id => {
            *previous = scan.columns[scan.columns.len() - added.len()..].to_vec();
            let is_open = |(added, column): (&Added, &Column)| match &added.kind {
                Kind::Mark(values) => Some(Expr::compare(Comparison::NotEqual, (*column).into(), values[0].clone())),
                Kind::Path | Kind::Level => None,
            };
            *plan = plan.take().filter(added.iter().zip(&*previous).filter_map(is_open).collect());
        }
        _ => plan.for_each_input_mut(&mut |input| stop_at_marks(input, id, added, previous)),
    }
}
