//! Tokens to a tree, by recursive descent with three tokens of lookahead and no backtracking.
//!
//! The one place where SQL needs more lookahead is an opening parenthesis: `((SELECT 1) + 1)` is an expression and
//! `((SELECT 1) UNION SELECT 2)` a query. The parser reads the inner part first, and lets the token after it decide
//! how to go on, so no text is read twice.

mod aggregate;
mod alter;
mod call;
mod comment;
mod common_table;
mod constraint;
mod copy;
mod cursor;
mod database;
mod dataflow;
mod ddl;
mod deployment;
mod dml;
mod expectation;
mod expr;
mod federation;
mod fetch;
mod from;
mod function;
mod grant;
mod grouping;
mod index;
mod job;
mod matcher;
mod merge;
mod model;
mod name;
mod option;
mod plpgsql;
mod primary;
mod query;
mod role;
mod sequence;
mod session;
mod statement;
mod statistics;
mod step;
mod table;
mod temporary;
mod text_search;
mod time_window;
mod token;
mod transaction;
mod transfer;
mod trigger;
mod type_name;
mod user_type;
mod view;
mod window;

use std::ops::Range;

use weir_types::Result;

use crate::ast::{Expr, Statement};
use cursor::Parser;
pub use dataflow::parse_graph;
pub use job::parse_job;
pub(crate) use name::qualified;
pub use plpgsql::parse_plpgsql;

/// How deeply expressions, queries and joins may nest. Lists, and runs of `AND`, `OR` or one set operator, are flat.
pub const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    pub statement: Statement,
    /// From the statement's first token to its last, without the semicolon.
    pub span: Range<usize>,
}

/// Parses statements that semicolons separate, and drops the empty ones. One error fails them all.
pub fn parse(sql: &str) -> Result<Vec<Parsed>> {
    statements(sql, true)
}

/// Within a program, a statement that reads changes may be a part of a step, and so is never a shorthand.
fn statements(sql: &str, takes_shorthand: bool) -> Result<Vec<Parsed>> {
    let mut parser = Parser::new(sql);
    let mut statements = Vec::new();
    loop {
        while parser.eat(";") {}
        if parser.at_end() {
            return Ok(statements);
        }
        let start = parser.position();
        let is_appended = takes_shorthand && parser.at_all(&["insert", "into", "table"]);
        let statement = if is_appended { parser.appended_view()? } else { parser.statement()? };
        let statement = parser.selected_into(statement)?;
        let statement = if takes_shorthand { parser.standing(statement, start) } else { statement };
        statements.push(Parsed { statement, span: start..parser.consumed() });
        if !parser.at_end() {
            parser.expect(";")?;
        }
    }
}

/// Parses a text that is the name of a type.
pub fn parse_type_name(sql: &str) -> Result<crate::ast::TypeName> {
    let mut parser = Parser::new(sql);
    let name = parser.type_name()?;
    if parser.at_end() { Ok(name) } else { Err(parser.unexpected()) }
}

/// Parses a text that lists names, each perhaps with its schema.
pub fn parse_names(sql: &str) -> Result<Vec<crate::ast::ObjectName>> {
    let mut parser = Parser::new(sql);
    let names = parser.list(Parser::object_name)?;
    if parser.at_end() { Ok(names) } else { Err(parser.unexpected()) }
}

/// The name that a text starts with, if it does.
pub fn leading_name(sql: &str) -> Option<crate::ast::ObjectName> {
    Parser::new(sql).object_name().ok()
}

/// Parses a text that is one expression, such as a stored default.
pub fn parse_expression(sql: &str) -> Result<Expr> {
    let mut parser = Parser::new(sql);
    let expr = parser.expr()?;
    parser.refuse_into()?;
    if parser.at_end() { Ok(expr) } else { Err(parser.unexpected()) }
}
