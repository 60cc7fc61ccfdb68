//! The name of an output that has no alias.

use weir_parser::ast::{self, ExprKind, QueryBody};

pub const ANONYMOUS: &str = "?column?";

/// `None` where only binding can tell: for a subquery that selects `*`.
pub fn output_name(expr: &ast::Expr) -> Option<&str> {
    match suggestion(expr) {
        Suggestion::Strong(name) | Suggestion::Weak(name) => Some(name),
        Suggestion::None => Some(ANONYMOUS),
        Suggestion::Star => None,
    }
}

/// A cast or a `CASE` takes a strong name from inside it, and else offers a weak one of its own.
enum Suggestion<'a> {
    Strong(&'a str),
    Weak(&'a str),
    Star,
    None,
}

fn suggestion(expr: &ast::Expr) -> Suggestion<'_> {
    let or_weak = |inner: Option<_>, name| match inner.map(suggestion) {
        Some(strong @ Suggestion::Strong(_)) => strong,
        _ => Suggestion::Weak(name),
    };
    match &expr.kind {
        ExprKind::Column(parts) => parts.last().map_or(Suggestion::None, |name| Suggestion::Strong(name)),
        ExprKind::Call(call) => Suggestion::Strong(&call.name.name),
        ExprKind::Cast { operand, ty } if let ExprKind::Star(table) = &operand.kind => {
            Suggestion::Strong(table.last().unwrap_or(&ty.name))
        }
        ExprKind::Cast { operand, ty } => or_weak(Some(&**operand), &ty.name),
        ExprKind::Case { otherwise, .. } => or_weak(otherwise.as_deref(), "case"),
        ExprKind::Part { step: ast::Step::Field(field), .. } => Suggestion::Strong(&field.name),
        ExprKind::Part { step: ast::Step::AllFields, .. } => Suggestion::Star,
        ExprKind::Collate { operand: inner, .. } | ExprKind::Part { whole: inner, .. } => suggestion(inner),
        ExprKind::Row(_) => Suggestion::Strong("row"),
        ExprKind::Subquery(query) => first_output(query).map_or(Suggestion::Star, Suggestion::Strong),
        ExprKind::Exists(_) => Suggestion::Strong("exists"),
        ExprKind::Array(_) | ExprKind::ArraySubquery(_) => Suggestion::Strong("array"),
        ExprKind::Coalesce(_) => Suggestion::Strong("coalesce"),
        ExprKind::NullIf(..) => Suggestion::Strong("nullif"),
        ExprKind::Greatest(_) => Suggestion::Strong("greatest"),
        ExprKind::Least(_) => Suggestion::Strong("least"),
        ExprKind::Star(_) => Suggestion::Star,
        _ => Suggestion::None,
    }
}

fn first_output(query: &ast::Query) -> Option<&str> {
    match &query.body {
        QueryBody::Values(_) => Some("column1"),
        QueryBody::Write(_) => None,
        QueryBody::SetOperation { operands, .. } => first_output(operands.first()?),
        QueryBody::Select(select) => {
            let item = select.items.first()?;
            item.alias.as_ref().map(|alias| alias.name.as_str()).or_else(|| output_name(&item.expr))
        }
    }
}
