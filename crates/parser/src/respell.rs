//! Changing the names in an expression's text, and nothing else in it.

use weir_types::Result;

use crate::ast::{Expr, ExprKind, Step};
use crate::lexer::Lexer;
use crate::parse_expression;

/// The text with each column reference or string for which `replacement` has a new text replaced by that.
/// Subqueries are not entered.
pub fn respell(sql: &str, mut replacement: impl FnMut(&Expr) -> Option<String>) -> Result<String> {
    let (expr, mut edits) = (parse_expression(sql)?, Vec::new());
    let mut waiting = vec![&expr];
    while let Some(expr) = waiting.pop() {
        let tokens = match &expr.kind {
            ExprKind::Column(parts) => 2 * parts.len() - 1,
            ExprKind::Literal(_) => 1,
            other => {
                push_children(other, &mut waiting);
                continue;
            }
        };
        edits.extend(replacement(expr).map(|text| (expr.position, tokens, text)));
    }
    edits.sort();
    edits.dedup();
    let (mut result, mut copied) = (String::new(), 0);
    for (position, tokens, text) in edits {
        let (mut lexer, mut length) = (Lexer::new(&sql[position..]), 0);
        for _ in 0..tokens {
            length = lexer.next_token()?.end;
        }
        // A quoted name may touch a keyword, which a bare one must not.
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let before = if sql[..position].ends_with(is_word) { " " } else { "" };
        let after = if sql[position + length..].starts_with(is_word) { " " } else { "" };
        result.extend([&sql[copied..position], before, &text, after]);
        copied = position + length;
    }
    Ok(result + &sql[copied..])
}

fn push_children<'e>(kind: &'e ExprKind, waiting: &mut Vec<&'e Expr>) {
    match kind {
        ExprKind::Unary { operand, .. }
        | ExprKind::Not(operand)
        | ExprKind::Is { operand, .. }
        | ExprKind::InSubquery { operand, .. }
        | ExprKind::QuantifiedSubquery { left: operand, .. }
        | ExprKind::Cast { operand, .. }
        | ExprKind::Collate { operand, .. } => waiting.push(operand),
        ExprKind::Binary { left, right, .. }
        | ExprKind::IsDistinctFrom { left, right, .. }
        | ExprKind::QuantifiedArray { left, array: right, .. }
        | ExprKind::NullIf(left, right) => waiting.extend([&**left, right]),
        ExprKind::Part { whole, step } => waiting.extend(step.exprs().chain([&**whole])),
        ExprKind::Replace { path, value } => waiting.extend(path.iter().flat_map(Step::exprs).chain([&**value])),
        ExprKind::And(list)
        | ExprKind::Or(list)
        | ExprKind::Coalesce(list)
        | ExprKind::Greatest(list)
        | ExprKind::Least(list)
        | ExprKind::Row(list)
        | ExprKind::Array(list) => waiting.extend(list),
        ExprKind::Between { operand, low, high, .. } => waiting.extend([&**operand, low, high]),
        ExprKind::InList { operand, list, .. } => waiting.extend(list.iter().chain([&**operand])),
        ExprKind::Case { operand, branches, otherwise } => {
            waiting.extend(operand.as_deref().into_iter().chain(otherwise.as_deref()));
            waiting.extend(branches.iter().flat_map(|branch| [&branch.condition, &branch.result]));
        }
        ExprKind::Call(call) => {
            waiting.extend(call.arguments.iter().map(|argument| &argument.value));
            waiting.extend(call.order_by.iter().map(|item| &item.expr).chain(&call.filter));
        }
        ExprKind::Literal(_)
        | ExprKind::Parameter(_)
        | ExprKind::Default
        | ExprKind::Column(_)
        | ExprKind::Star(_)
        | ExprKind::Exists(_)
        | ExprKind::Subquery(_)
        | ExprKind::SubqueryColumn { .. }
        | ExprKind::ArraySubquery(_) => {}
    }
}
