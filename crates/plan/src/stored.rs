//! Expressions that the catalog keeps: defaults, checks, and the keys and predicates of indexes.
//!
//! Each is SQL text, bound again by the statements that need it. The text names columns bare and by their present
//! names, so renaming a column edits it. A sequence is known by id, whatever the text calls it.

use weir_parser::ast::{self, ExprKind, Literal, Sourced};
use weir_parser::{quote_identifier, quote_literal, respell};
use weir_types::{Result, Timestamp, Type, error};

use crate::binder::{Binder, Findings};
use crate::{Direction, Environment, Expr, IndexKey, KeyValue, ObjectId, Table, TableColumn, Used};

#[derive(Clone, Debug, PartialEq)]
pub struct StoredExpr {
    pub sql: String,
    /// The positions of the table's columns that it reads, in ascending order.
    pub columns: Vec<usize>,
    /// Each string in it that names a sequence, with the sequence that it meant at first.
    pub sequences: Vec<(String, ObjectId)>,
    pub uses: Vec<Used>,
    /// The zone, the style and the instant that its literals are read at, so that they keep their first meaning.
    pub time_zone: String,
    pub created: Timestamp,
}

/// What a stored expression is for, which decides what it may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Check,
    IndexKey,
    IndexPredicate,
}

pub fn define_default(default: &Sourced<ast::Expr>, column: &TableColumn, env: &Environment) -> Result<StoredExpr> {
    let mut findings = Findings::standalone();
    Binder::new(*env, &mut findings).written_default(&default.node, column)?;
    Ok(StoredExpr::new(default.text.clone(), Vec::new(), findings, env))
}

pub fn define_expr(
    expr: &Sourced<ast::Expr>,
    purpose: Purpose,
    table: &Table,
    env: &Environment,
) -> Result<StoredExpr> {
    define(expr, purpose, table, env).map(|(stored, _)| stored)
}

/// The expression of the generated column at this position.
pub fn define_generation(
    expr: &Sourced<ast::Expr>,
    table: &Table,
    position: usize,
    env: &Environment,
) -> Result<StoredExpr> {
    let mut findings = Findings::standalone();
    let row = findings.row(table);
    let bound = Binder::new(*env, &mut findings).written_generation(&expr.node, table, position, &row)?;
    let columns = bound.columns().into_iter().map(|id| id.0 as usize).collect();
    Ok(StoredExpr::new(unqualified(&expr.text)?, columns, findings, env))
}

/// The check of a domain over `ty`.
pub fn define_domain_check(check: &Sourced<ast::Expr>, ty: Type, env: &Environment) -> Result<StoredExpr> {
    let mut findings = Findings::standalone();
    let value = findings.ids.fresh("value", ty).into();
    Binder::new(*env, &mut findings).domain_check(&check.node, value)?;
    Ok(StoredExpr::new(check.text.clone(), Vec::new(), findings, env))
}

/// With its type, which the caller has yet to find fit for the index.
pub fn define_key(key: &ast::IndexKey, table: &Table, env: &Environment) -> Result<(IndexKey, Type)> {
    let (stored, bound) = define(&key.expr, Purpose::IndexKey, table, env)?;
    if bound.ty() == Type::Void {
        let error = error!(INVALID_TABLE_DEFINITION, "an index key cannot have pseudo-type {}", bound.ty());
        return Err(error.at(key.expr.node.position));
    }
    let value = bound.as_column().map_or(KeyValue::Expr(stored), |column| KeyValue::Column(column.id.0 as usize));
    let direction = Direction { descending: key.descending, nulls_first: key.nulls_first };
    Ok((IndexKey { value, direction }, bound.ty()))
}

fn define(expr: &Sourced<ast::Expr>, purpose: Purpose, table: &Table, env: &Environment) -> Result<(StoredExpr, Expr)> {
    let mut findings = Findings::standalone();
    let bound = Binder::new(*env, &mut findings).written_rule(&expr.node, purpose, table)?;
    let columns: Vec<_> = bound.columns().into_iter().map(|id| id.0 as usize).collect();
    if let (Some(hidden), Purpose::Check) = (columns.iter().find(|at| table.columns[**at].hidden), purpose) {
        let name = &table.columns[*hidden].name;
        let error =
            error!(INVALID_COLUMN_REFERENCE, "hidden column \"{name}\" reference in check constraint is invalid");
        return Err(error.at(expr.node.position));
    }
    Ok((StoredExpr::new(unqualified(&expr.text)?, columns, findings, env), bound))
}

fn unqualified(sql: &str) -> Result<String> {
    respell(sql, |expr| match &expr.kind {
        ExprKind::Column(parts) if let [_, .., name] = &parts[..] => Some(quote_identifier(name).into_owned()),
        _ => None,
    })
}

impl StoredExpr {
    /// The default of a serial column. The sequence's name is written as in SQL.
    pub fn next_value(name: &str, sequence: ObjectId) -> StoredExpr {
        StoredExpr {
            sql: format!("nextval({}::regclass)", quote_literal(name)),
            columns: Vec::new(),
            sequences: vec![(name.to_owned(), sequence)],
            uses: Vec::new(),
            time_zone: "UTC".to_owned(),
            created: Timestamp(0),
        }
    }

    /// Makes the text call a sequence by this name, which is written as in SQL. The meaning stays the same either way.
    pub fn rename_sequence(&mut self, sequence: ObjectId, name: &str) -> Result<()> {
        // The text is left alone where one string would come to mean two things.
        let mut strings = Vec::new();
        let is_old = |text: &String| self.sequences.iter().any(|(known, id)| known == text && *id == sequence);
        let sql = respell(&self.sql, |expr| {
            let ExprKind::Literal(Literal::String(text)) = &expr.kind else { return None };
            strings.push(text.clone());
            is_old(text).then(|| quote_literal(name))
        })?;
        let uses = self.sequences.iter().filter(|(_, id)| *id == sequence).count();
        if strings.iter().filter(|text| is_old(text) || *text == name).count() == uses {
            self.sql = sql;
            self.sequences.iter_mut().filter(|(_, id)| *id == sequence).for_each(|(known, _)| *known = name.to_owned());
        }
        Ok(())
    }

    pub(crate) fn new(sql: String, columns: Vec<usize>, findings: Findings, env: &Environment) -> StoredExpr {
        let locale = env.context.locale();
        let (time_zone, created) = (locale.conventions(), locale.now);
        StoredExpr { sql, columns, sequences: findings.sequences, uses: findings.uses, time_zone, created }
    }
}

impl Table {
    /// Also edits the checks, indexes and generated columns that name the column.
    pub fn rename_column(&mut self, position: usize, name: &str) -> Result<()> {
        let old = std::mem::replace(&mut self.columns[position].name, name.to_owned());
        let of_indexes = self.indexes.iter_mut().flat_map(|index| {
            let keys = index.keys.iter_mut().filter_map(|key| match &mut key.value {
                KeyValue::Expr(expr) => Some(expr),
                KeyValue::Column(_) => None,
            });
            keys.chain(&mut index.predicate)
        });
        let generations =
            self.columns.iter_mut().filter(|column| column.generated).flat_map(|column| &mut column.default);
        for stored in self.checks.iter_mut().map(|check| &mut check.expr).chain(of_indexes).chain(generations) {
            stored.sql = respell(&stored.sql, |expr| {
                let is_old = matches!(&expr.kind, ExprKind::Column(parts) if parts.last() == Some(&old));
                is_old.then(|| quote_identifier(name).into_owned())
            })?;
        }
        self.triggers.iter_mut().try_for_each(|trigger| trigger.rename_column(&old, name))
    }
}
