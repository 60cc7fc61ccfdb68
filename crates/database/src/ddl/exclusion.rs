//! Exclusion constraints. One whose operators are all `=` is a unique index with other words for its errors.

use std::sync::Arc;

use weir_parser::ast::{Exclusion, Ident, KeyConstraint, Sourced};
use weir_plan::{
    BoundIndex, Environment, Index, IndexKind, IndexMethod, ObjectId, Purpose, Table, TableColumn, TableKind, Timing,
};
use weir_storage::IndexKey;
use weir_types::{Result, Type, error};

use super::index::{self, Parts};
use super::names::Named;
use super::{constraint, hints, key, method};
use crate::session::Session;

pub fn add(session: &mut Session, table: &mut Table, written: &KeyConstraint, exclusion: &Exclusion) -> Result<()> {
    let method = method::find(session, exclusion.method.as_ref())?;
    let keys: Vec<_> = exclusion.keys.iter().map(|(key, _)| key).collect();
    let options = hints::of_index(method, &written.options, written.tablespace.as_ref())?;
    let (include, predicate) = (&written.include[..], exclusion.predicate.as_ref());
    let parts = Parts { kind: IndexKind::Exclusion, method, keys: &keys, include, predicate, options };
    let (mut new, types) = index::define(session, table, parts)?;
    for ((traits, (_, operator)), ty) in new.traits.keys.iter_mut().zip(&exclusion.keys).zip(types) {
        check_operator(session, method, operator, ty)?;
        traits.operator = Some(operator.name.clone());
    }
    new.timing = written.timing;
    key::check_allowed(table, &new)?;
    new.name = match &written.name {
        Some(name) => {
            session.claim_index_name(table, &name.name)?;
            constraint::check_name(table, name).map(|()| name.name.clone())?
        }
        None => session.invent_name(table, &index::key_names(&keys, include), "excl", Named::Key)?,
    };
    index::add(session, table, new)
}

/// Storage's form of an index with an operator other than `=`.
pub fn stored_key(
    index: &Index,
    bound: BoundIndex,
    (order, equal): (Vec<usize>, usize),
    environment: &Environment<'_>,
) -> Result<IndexKey> {
    let bound = BoundIndex { keys: order.iter().map(|place| bound.keys[*place].clone()).collect(), ..bound };
    // The test is the predicate of an index on a table whose row is two keys.
    let types = bound.keys.iter().chain(&bound.keys).map(weir_plan::Expr::ty);
    let columns = types.enumerate().map(|(at, ty)| TableColumn::new(format!("k{at}"), ty)).collect();
    let pair = Table::new(ObjectId(0), String::new(), "pair".to_owned(), TableKind::System, columns);
    let term = |(at, place): (usize, &usize)| {
        format!("k{at} {} k{}", index.key_traits(*place).operator.as_deref().unwrap_or("="), at + order.len())
    };
    let text = Vec::from_iter(order.iter().enumerate().skip(equal).map(term)).join(" AND ");
    let condition = Sourced { node: weir_parser::parse_expression(&text)?, text };
    let predicate = Some(weir_plan::define_expr(&condition, Purpose::IndexPredicate, &pair, environment)?);
    let test =
        Index { keys: Vec::new(), predicate, kind: IndexKind::Plain, timing: Timing::NotDeferrable, ..index.clone() };
    let clash = index::key_function(&weir_plan::plan_index(&pair, &test, environment)?)?;
    Ok(IndexKey::Exclusive(Arc::new(weir_storage::Exclusion { key: index::key_function(&bound)?, equal, clash })))
}

fn check_operator(session: &Session, method: IndexMethod, operator: &Ident, ty: Type) -> Result<()> {
    let (symbol, ty) = (operator.name.as_str(), ty.base());
    if !matches!(symbol, "=" | "<>" | "<" | ">" | "<=" | ">=") {
        session.shared.functions.resolve_operator(symbol, Some(ty), ty).map_err(|error| error.at(operator.position))?;
    }
    match (method, symbol) {
        (_, "=") | (IndexMethod::Gist, "<>") | (IndexMethod::Gist | IndexMethod::Spgist, "&&" | "-|-") => Ok(()),
        (_, "<>" | "&&" | "-|-") => {
            let family = if ty.catalog_name().starts_with("int") { "integer" } else { ty.catalog_name() };
            let fault = format!("is not a member of operator family \"{family}_ops\"");
            Err(error!(WRONG_OBJECT_TYPE, "operator {symbol}({ty},{ty}) {fault}")
                .with_detail("The exclusion operator must be related to the index operator class for the constraint."))
        }
        _ => Err(error!(WRONG_OBJECT_TYPE, "operator {symbol}({ty},{ty}) is not commutative")
            .with_detail("Only commutative operators can be used in exclusion constraints.")),
    }
}
