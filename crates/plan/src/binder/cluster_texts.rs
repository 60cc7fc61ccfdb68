//! `cluster_texts(TABLE t, k => n)`, whose relation has a key and a text, by position.
//!
//! The function's answer does not depend on the order of the rows, so they are not sorted, and a key may be anything.

use weir_functions::FunctionRef;
use weir_parser::ast;
use weir_types::{Category, Error, Field, Result, Type, error};

use super::Binder;
use super::duplicates::by_parameter;
use super::scope::{self, Clause, Relation};
use crate::{Branch, Expr, Plan, RelationalCall};

pub(super) const CLUSTER_TEXTS: &str = "cluster_texts";

const USAGE: &str = "Write cluster_texts(TABLE (SELECT id, body FROM name), k => 10).";

pub(super) struct ClusterCall<'a> {
    pub function: FunctionRef,
    pub query: &'a ast::Query,
    /// Of the query.
    pub position: usize,
    pub k: Option<&'a ast::Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn cluster_texts(&mut self, call: &'a ast::Call, alias: &str) -> Result<(Plan, Relation)> {
        let written = self.cluster_call(call)?;
        let (plan, outputs) = self.relation_argument(written.query)?;
        let unfit = |what: String| {
            error!(DATATYPE_MISMATCH, "the relation of {CLUSTER_TEXTS} must have a key and a text, but {what}")
                .with_hint(USAGE)
                .at(written.position)
        };
        let [key, text] = &outputs[..] else {
            return Err(unfit(format!("has {} column{}", outputs.len(), if outputs.len() == 1 { "" } else { "s" })));
        };
        if text.column.ty.base().category() != Category::String {
            return Err(unfit(format!("its second column is of type {}", text.column.ty)));
        }
        let k = written.k.map(|k| self.in_clause(Clause::FromFunction, |binder| binder.expr(k)));
        let arguments = vec![k.map_or(Ok(Expr::null(Type::Int4)), |k| self.require(k?, Type::Int4, "k"))?];
        let result = written.columns(key.column.ty);
        let columns = Vec::from_iter(result.iter().map(|(name, ty)| self.fresh(name, *ty)));
        let named = result.iter().zip(&columns).map(|((name, _), column)| scope::Field::new(name, *column)).collect();
        let inputs = vec![Branch { plan: Box::new(plan), columns: vec![key.column, text.column] }];
        let fields = vec![[key, text].map(|it| Field { name: it.name.clone(), ty: it.column.ty }).into()];
        let call = RelationalCall { function: written.function, arguments, inputs, fields, columns, notice: None };
        Ok((Plan::Relational(Box::new(call)), Relation::new(Some(alias), named)))
    }

    pub(super) fn cluster_call(&self, call: &'a ast::Call) -> Result<ClusterCall<'a>> {
        let function = self.env.functions.iter().find(|function| function.name == CLUSTER_TEXTS).cloned();
        let function = function.ok_or_else(|| Error::unsupported(format_args!("function {CLUSTER_TEXTS}")))?;
        let given = by_parameter(&function, call)?;
        let given = |wanted: &str| given.iter().find(|(name, _)| *name == wanted).map(|(_, argument)| *argument);
        let misused = |what: &str, at| error!(UNDEFINED_FUNCTION, "{CLUSTER_TEXTS} {what}").with_hint(USAGE).at(at);
        let position = given("relation").map_or(call.name.position, |argument| argument.value.position);
        let query = given("relation").and_then(ast::Argument::relation);
        let query = query.ok_or_else(|| misused("needs a relation as \"relation\"", position))?;
        match given("k") {
            Some(k) if k.is_relation => Err(misused("takes no relation as \"k\"", k.value.position)),
            k => Ok(ClusterCall { function, query, position, k: k.map(|k| &k.value) }),
        }
    }
}

impl ClusterCall<'_> {
    /// Those of the result.
    pub fn columns(&self, key: Type) -> Vec<(String, Type)> {
        let names = self.function.returns.iter().map(|(name, _)| name.unwrap_or_default().to_owned());
        names.zip([key, Type::Int4, Type::Text.array()]).collect()
    }
}
