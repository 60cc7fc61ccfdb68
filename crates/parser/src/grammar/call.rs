//! Calls, and the forms of the SQL standard that are calls under another syntax.

use std::collections::HashSet;

use weir_types::{Result, error};

use super::Parser;
use super::query::{bare_query, whole_table};
use crate::ast::{Argument, Call, Expr, ExprKind, Literal, ObjectName};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

impl Parser<'_> {
    /// All that follows a function's name.
    pub(super) fn call(&mut self, name: ObjectName) -> Result<Box<Call>> {
        let mut call = plain_call(name, Vec::new());
        self.expect("(")?;
        call.star = self.eat("*");
        if !call.star && !self.at(")") {
            call.distinct = !self.at_argument_name() && !self.eat("all") && self.eat("distinct");
            call.arguments = self.arguments()?;
            call.order_by = self.order_by()?;
        }
        self.expect(")")?;
        if self.at_all(&["within", "group"]) {
            self.within_group(&mut call)?;
        }
        if self.eat_phrase("filter", &["(", "where"])? {
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        call.over = self.over()?;
        Ok(call)
    }

    fn within_group(&mut self, call: &mut Call) -> Result<()> {
        if call.distinct || !call.order_by.is_empty() {
            let what = if call.order_by.is_empty() { "DISTINCT" } else { "multiple ORDER BY clauses" };
            return Err(error!(SYNTAX_ERROR, "cannot use {what} with WITHIN GROUP").at(self.position()));
        }
        self.expect_all(&["within", "group", "("])?;
        (call.order_by, call.within_group) = (self.order_by()?, true);
        if call.order_by.is_empty() { Err(self.unexpected()) } else { self.expect(")") }
    }

    /// The call that a keyword starts, if one does.
    pub(super) fn special_call(&mut self) -> Result<Option<ExprKind>> {
        let position = self.position();
        let called = self.peek(1) == "(";
        let arguments: fn(&mut Self) -> Result<Vec<Argument>> = match self.peek(0) {
            "current_date" | "current_user" | "current_role" | "session_user" | "user" | "current_catalog" => {
                |_| Ok(Vec::new())
            }
            "current_schema" if !called => |_| Ok(Vec::new()),
            "current_time" | "current_timestamp" | "localtime" | "localtimestamp" => Self::precision,
            "extract" if called => |parser| parser.parenthesized(Self::extract_arguments),
            "position" if called => |parser| parser.parenthesized(Self::position_arguments),
            "substring" if called => return self.listed_or_standard(Self::substring_bounds).map(Some),
            "normalize" if called => |parser| parser.parenthesized(Self::normalize_arguments),
            "overlay" if called => return self.listed_or_standard(Self::overlay_placing).map(Some),
            "grouping" if called => |parser| parser.parenthesized_list(Self::expr).map(positional),
            "trim" if called => return self.trim().map(Some),
            "collation" if self.peek(1) == "for" => return Err(self.unsupported("COLLATION FOR")),
            "unique" if called => return Err(self.unsupported("the UNIQUE predicate")),
            word @ ("treat" | "xmlconcat" | "xmlelement" | "xmlexists" | "xmlforest" | "xmlparse" | "xmlpi"
            | "xmlroot" | "xmlserialize" | "xmltable")
                if called =>
            {
                return Err(self.unsupported(&word.to_uppercase()));
            }
            _ => return Ok(None),
        };
        let name = catalog_name(self.take_text(), position);
        Ok(Some(standard_call(name, arguments(self)?)))
    }

    /// A form that takes a plain list too. `rest` reads the keywords, if any, after a lone first argument.
    fn listed_or_standard(&mut self, rest: fn(&mut Self) -> Result<Vec<Expr>>) -> Result<ExprKind> {
        let position = self.position();
        let name = catalog_name(self.take_text(), position);
        self.parenthesized(|parser| {
            let mut call = plain_call(name, parser.arguments()?);
            let rest = if call.arguments.len() == 1 { rest(parser)? } else { Vec::new() };
            call.is_standard = !rest.is_empty();
            call.arguments.extend(positional(rest));
            Ok(ExprKind::Call(call))
        })
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        let mut names = HashSet::new();
        self.list(|parser| {
            let position = parser.position();
            let argument = parser.argument()?;
            let fault = match &argument.name {
                Some(name) if !names.insert(name.name.clone()) => {
                    error!(SYNTAX_ERROR, "argument name \"{}\" used more than once", name.name)
                }
                None if !names.is_empty() => error!(SYNTAX_ERROR, "positional argument cannot follow named argument"),
                _ => return Ok(argument),
            };
            Err(fault.at(position))
        })
    }

    fn argument(&mut self) -> Result<Argument> {
        let (variadic, mut name) = (!self.at_argument_name() && self.eat("variadic"), None);
        if self.at_argument_name() {
            name = Some(self.label()?);
            self.advance();
        }
        let is_relation = self.at("table");
        let value = if is_relation { self.relation_argument()? } else { self.expr()? };
        if variadic && self.at(",") {
            Err(self.unexpected())
        } else {
            Ok(Argument { variadic, name, value, is_relation })
        }
    }

    /// `TABLE name` or `TABLE (query)`
    fn relation_argument(&mut self) -> Result<Expr> {
        let position = self.advance().start;
        let query = match self.at("(") {
            true => self.nested(|parser| parser.parenthesized(Self::query))?,
            false => bare_query(whole_table(self.relation()?, position), position),
        };
        Ok(Expr { kind: ExprKind::Subquery(Box::new(query)), position })
    }

    /// Any keyword may name an argument.
    fn at_argument_name(&self) -> bool {
        matches!(self.peek(1), "=>" | ":=") && self.class(0).is_some()
    }

    fn precision(&mut self) -> Result<Vec<Argument>> {
        if !self.at("(") {
            return Ok(Vec::new());
        }
        let position = self.token(1).start;
        let digits = self.parenthesized(Self::integer)?;
        Ok(positional(vec![number(digits, position)]))
    }

    /// `field FROM value`
    fn extract_arguments(&mut self) -> Result<Vec<Argument>> {
        if self.kind(0) != Kind::String && self.class(0) != Some(KeywordClass::Unreserved) {
            return Err(self.unexpected());
        }
        let field = Expr { position: self.position(), kind: ExprKind::Literal(Literal::String(self.take_text())) };
        self.expect("from")?;
        Ok(positional(vec![field, self.expr()?]))
    }

    /// `part IN text`
    fn position_arguments(&mut self) -> Result<Vec<Argument>> {
        let part = self.restricted_expr()?;
        self.expect("in")?;
        Ok(positional(vec![self.restricted_expr()?, part]))
    }

    /// `[FROM start] [FOR count]`, in either order, or `SIMILAR pattern ESCAPE character`.
    fn substring_bounds(&mut self) -> Result<Vec<Expr>> {
        if self.eat("similar") {
            let pattern = self.expr()?;
            self.expect("escape")?;
            return Ok(vec![pattern, self.expr()?]);
        }
        let position = self.position();
        let mut start = self.after("from", Self::expr)?;
        let count = self.after("for", Self::expr)?;
        if start.is_none() && count.is_some() {
            start = Some(self.after("from", Self::expr)?.unwrap_or_else(|| number(1, position)));
        }
        Ok(start.into_iter().chain(count).collect())
    }

    fn normalize_arguments(&mut self) -> Result<Vec<Argument>> {
        let text = self.expr()?;
        let form = self.after(",", |parser| parser.normal_form().ok_or_else(|| parser.unexpected()))?;
        Ok(positional([text].into_iter().chain(form).collect()))
    }

    /// The keyword for one of Unicode's normal forms, as a string.
    pub(super) fn normal_form(&mut self) -> Option<Expr> {
        let position = self.position();
        let form = ["nfc", "nfd", "nfkc", "nfkd"].into_iter().find(|form| self.eat(form))?;
        Some(Expr { kind: ExprKind::Literal(Literal::String(form.to_uppercase())), position })
    }

    /// `PLACING part FROM start [FOR count]`
    fn overlay_placing(&mut self) -> Result<Vec<Expr>> {
        let Some(part) = self.after("placing", Self::expr)? else { return Ok(Vec::new()) };
        self.expect("from")?;
        Ok([part, self.expr()?].into_iter().chain(self.after("for", Self::expr)?).collect())
    }

    /// `TRIM([BOTH | LEADING | TRAILING] [characters] [FROM] text)`
    fn trim(&mut self) -> Result<ExprKind> {
        let position = self.advance().start;
        self.parenthesized(|parser| {
            let sides = [("both", "btrim"), ("leading", "ltrim"), ("trailing", "rtrim")];
            let name = sides.into_iter().find(|(side, _)| parser.eat(side)).map_or("btrim", |(_, name)| name);
            let from = parser.eat("from");
            let mut arguments = parser.list(Self::expr)?;
            if !from && arguments.len() == 1 && parser.eat("from") {
                arguments.splice(0..0, parser.list(Self::expr)?);
            }
            Ok(builtin(name, arguments, position))
        })
    }
}

/// A call of a function in `pg_catalog`.
pub(super) fn builtin(name: &str, arguments: Vec<Expr>, position: usize) -> ExprKind {
    standard_call(catalog_name(name.to_owned(), position), positional(arguments))
}

fn standard_call(name: ObjectName, arguments: Vec<Argument>) -> ExprKind {
    let mut call = plain_call(name, arguments);
    call.is_standard = true;
    ExprKind::Call(call)
}

pub(super) fn number(value: i32, position: usize) -> Expr {
    Expr { kind: ExprKind::Literal(Literal::Number { text: value.to_string(), negative: false }), position }
}

fn catalog_name(name: String, position: usize) -> ObjectName {
    ObjectName { database: None, schema: Some("pg_catalog".to_owned()), name, position }
}

fn plain_call(name: ObjectName, arguments: Vec<Argument>) -> Box<Call> {
    Box::new(Call {
        name,
        arguments,
        star: false,
        distinct: false,
        order_by: Vec::new(),
        within_group: false,
        filter: None,
        over: None,
        is_standard: false,
    })
}

fn positional(values: Vec<Expr>) -> Vec<Argument> {
    values.into_iter().map(|value| Argument { variadic: false, name: None, value, is_relation: false }).collect()
}
