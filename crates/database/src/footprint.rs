//! What syntax trees, plans and rows on their way are charged to the memory budget.
//!
//! They are made of many small allocations, so the charges are estimates. The constants come from the resident size
//! of a server that ran long lists in `VALUES` and `IN`, long chains of `OR`, and scripts of short statements.

use weir_plan::{Expr, Plan, Statement};
use weir_types::{Budget, Reservation, Result, Value};

/// A shorter text is not charged. It takes less than a megabyte, and only until its statement ends.
const SHORTEST_CHARGED: usize = 1024;
const TREE_BYTES_PER_TOKEN: usize = 96;
const TREE_BYTES_PER_STATEMENT: usize = 512;
const PLAN_BYTES_PER_TOKEN: usize = 80;
/// A string is copied into the tree, from there into the plan, and often into a row.
const COPIES_OF_TEXT: usize = 3;
const COMPILED_BYTES: usize = 1024;
const OPERATOR_BYTES: usize = 512;
const EXPRESSION_BYTES: usize = 64;

/// Makes room to parse a text, and to plan its statements one at a time.
pub fn reserve_for_text(sql: &str, budget: &Budget) -> Result<Option<Reservation>> {
    if sql.len() < SHORTEST_CHARGED {
        return Ok(None);
    }
    let extent = weir_parser::extent(sql);
    let trees = extent.tokens * TREE_BYTES_PER_TOKEN + extent.semicolons * TREE_BYTES_PER_STATEMENT;
    let plan = extent.longest_statement * PLAN_BYTES_PER_TOKEN;
    budget.reserve(sql.len() * COPIES_OF_TEXT + trees + plan)
}

pub fn of_tree(sql: &str) -> usize {
    sql.len() + weir_parser::extent(sql).tokens * TREE_BYTES_PER_TOKEN
}

/// What is left of a statement once it has been compiled.
pub fn of_compiled(statement: &Statement) -> usize {
    let spellings: usize = statement.view_literals.iter().map(|text| EXPRESSION_BYTES + text.len()).sum();
    let plans = of_plan(&statement.plan) + statement.answer.as_ref().map_or(0, |answer| of_plan(&answer.plan));
    COMPILED_BYTES + statement.column_names.len() * size_of::<Value>() + plans + spellings
}

/// What it takes to send a row: its long values, and their text.
#[inline]
pub fn sending_bytes(row: &[Value]) -> usize {
    2 * row.iter().map(Value::heap_size).sum::<usize>()
}

pub fn of_values(values: &[Value]) -> usize {
    size_of_val(values) + values.iter().map(Value::heap_size).sum::<usize>()
}

fn of_plan(plan: &Plan) -> usize {
    let mut bytes = OPERATOR_BYTES;
    plan.for_each_input(&mut |input| bytes += of_plan(input));
    plan.for_each_expr(&mut |expr| bytes += of_expr(expr));
    bytes
}

fn of_expr(expr: &Expr) -> usize {
    let mut bytes = EXPRESSION_BYTES;
    bytes += match expr {
        Expr::Subquery(subquery) => of_plan(&subquery.plan),
        _ => expr.as_constant().map_or(0, Value::heap_size),
    };
    expr.for_each_child(&mut |child| bytes += of_expr(child));
    bytes
}
