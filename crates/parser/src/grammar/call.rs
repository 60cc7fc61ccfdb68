//! Calls, and the forms of the SQL standard that are calls under another syntax.

use std::collections::HashSet;

use weir_types::{Result, error};

use super::Parser;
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
        self.refuse(&[(&["within", "group"], "WITHIN GROUP")])?;
        if self.eat_phrase("filter", &["(", "where"])? {
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        self.refuse(&[(&["over"], "a window function (OVER)")])?;
        Ok(call)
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
            "current_timestamp" | "localtime" | "localtimestamp" => Self::precision,
            "extract" if called => |parser| parser.parenthesized(Self::extract_arguments),
            "position" if called => |parser| parser.parenthesized(Self::position_arguments),
            "substring" if called => |parser| parser.parenthesized(Self::substring_arguments),
            "overlay" if called => |parser| parser.parenthesized(Self::overlay_arguments),
            "trim" if called => return self.trim().map(Some),
            "current_time" => return Err(self.unsupported("CURRENT_TIME (time with time zone)")),
            "collation" if self.peek(1) == "for" => return Err(self.unsupported("COLLATION FOR")),
            "unique" if called => return Err(self.unsupported("the UNIQUE predicate")),
            word @ ("grouping" | "treat" | "normalize" | "xmlconcat" | "xmlelement" | "xmlexists" | "xmlforest"
            | "xmlparse" | "xmlpi" | "xmlroot" | "xmlserialize" | "xmltable")
                if called =>
            {
                return Err(self.unsupported(&word.to_uppercase()));
            }
            _ => return Ok(None),
        };
        let name = catalog_name(self.take_text(), position);
        Ok(Some(ExprKind::Call(plain_call(name, arguments(self)?))))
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
        let mut name = None;
        if self.at_argument_name() {
            name = Some(self.label()?);
            self.advance();
        }
        self.refuse(&[(&["variadic"], "VARIADIC"), (&["table"], "a relation as an argument (TABLE)")])?;
        Ok(Argument { name, value: self.expr()? })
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

    /// `text [FROM start] [FOR count]`, with the two in either order, or a plain list.
    fn substring_arguments(&mut self) -> Result<Vec<Argument>> {
        let mut arguments = self.arguments()?;
        if arguments.len() > 1 {
            return Ok(arguments);
        }
        self.refuse(&[(&["similar"], "SUBSTRING with SIMILAR")])?;
        let position = self.position();
        let mut start = self.after("from", Self::expr)?;
        let count = self.after("for", Self::expr)?;
        if start.is_none() && count.is_some() {
            start = Some(self.after("from", Self::expr)?.unwrap_or_else(|| number(1, position)));
        }
        arguments.extend(positional(start.into_iter().chain(count).collect()));
        Ok(arguments)
    }

    /// `text PLACING part FROM start [FOR count]`, or a plain list.
    fn overlay_arguments(&mut self) -> Result<Vec<Argument>> {
        let mut arguments = self.arguments()?;
        if arguments.len() == 1 && self.eat("placing") {
            let mut rest = vec![self.expr()?];
            self.expect("from")?;
            rest.push(self.expr()?);
            rest.extend(self.after("for", Self::expr)?);
            arguments.extend(positional(rest));
        }
        Ok(arguments)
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
    ExprKind::Call(plain_call(catalog_name(name.to_owned(), position), positional(arguments)))
}

pub(super) fn number(value: i32, position: usize) -> Expr {
    Expr { kind: ExprKind::Literal(Literal::Number { text: value.to_string(), negative: false }), position }
}

fn catalog_name(name: String, position: usize) -> ObjectName {
    ObjectName { database: None, schema: Some("pg_catalog".to_owned()), name, position }
}

fn plain_call(name: ObjectName, arguments: Vec<Argument>) -> Box<Call> {
    Box::new(Call { name, arguments, star: false, distinct: false, order_by: Vec::new(), filter: None })
}

fn positional(values: Vec<Expr>) -> Vec<Argument> {
    values.into_iter().map(|value| Argument { name: None, value }).collect()
}
