//! The operands of operators: literals, columns, and the forms that brackets or keywords enclose.

use weir_types::{Error, Result, error};

use super::Parser;
use super::name::qualified;
use super::type_name::named;
use crate::ast::{Call, Expr, ExprKind, Literal, Query, Step, Subscript, When};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

/// The first thing inside a parenthesis.
pub(super) enum Parenthesized {
    Query(Box<Query>),
    Expr(Expr),
}

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let position = self.position();
        let kind = match self.kind(0) {
            Kind::Number => ExprKind::Literal(Literal::Number { text: self.take_text(), negative: false }),
            Kind::String => ExprKind::Literal(Literal::String(self.take_text())),
            Kind::BitString => ExprKind::Literal(Literal::Bits(self.take_text())),
            Kind::Parameter => return self.parameter(),
            Kind::Symbol if self.at("(") => return self.group(),
            _ if self.at_keyword_literal() => return self.keyword_literal(),
            _ => match self.keyword_form()? {
                Some(kind) => kind,
                None => return self.named(),
            },
        };
        Ok(Expr { kind, position })
    }

    /// Reads a query if the text is one. In `(SELECT 1) UNION ...` that shows only after its first operand.
    pub(super) fn query_or_expr(&mut self) -> Result<Parenthesized> {
        if self.at_query() {
            return Ok(Parenthesized::Query(Box::new(self.query()?)));
        }
        let first = self.expr()?;
        match first.kind {
            ExprKind::Subquery(query) if self.at(")") || self.at_rest_of_query() => {
                Ok(Parenthesized::Query(Box::new(self.query_from(*query)?)))
            }
            _ => Ok(Parenthesized::Expr(first)),
        }
    }

    /// A list of expressions whose first is already read.
    pub(super) fn list_from(&mut self, first: Expr) -> Result<Vec<Expr>> {
        let mut list = vec![first];
        while self.eat(",") {
            list.push(self.expr()?);
        }
        Ok(list)
    }

    fn parameter(&mut self) -> Result<Expr> {
        let token = self.advance();
        let number = token.text.parse();
        let number = number.map_err(|_| error!(UNDEFINED_PARAMETER, "there is no parameter ${}", token.text));
        let kind = ExprKind::Parameter(number.map_err(|error| error.at(token.start))?);
        self.subscripted(Expr { kind, position: token.start })
    }

    /// A subquery, a row, or an expression in parentheses.
    fn group(&mut self) -> Result<Expr> {
        let position = self.advance().start;
        let expr = match self.query_or_expr()? {
            Parenthesized::Query(query) => Expr { kind: ExprKind::Subquery(query), position },
            Parenthesized::Expr(first) if self.at(",") => {
                let kind = ExprKind::Row(self.list_from(first)?);
                self.expect(")")?;
                return Ok(Expr { kind, position });
            }
            Parenthesized::Expr(inner) => {
                self.flatten();
                inner
            }
        };
        self.expect(")")?;
        self.subscripted(expr)
    }

    fn subscripted(&mut self, mut expr: Expr) -> Result<Expr> {
        while let Some(step) = self.step()? {
            expr = Expr { position: expr.position, kind: ExprKind::Part { whole: Box::new(expr), step } };
        }
        Ok(expr)
    }

    /// `[1][2:3]`, `.field` or `.*`, if one follows.
    pub(super) fn step(&mut self) -> Result<Option<Step>> {
        if self.eat(".") {
            self.deepen()?;
            return Ok(Some(if self.eat("*") { Step::AllFields } else { Step::Field(self.label()?) }));
        }
        let mut subscripts = Vec::new();
        while self.eat("[") {
            self.deepen()?;
            let first = (!self.at(":")).then(|| self.expr()).transpose()?;
            subscripts.push(match (self.eat(":"), first) {
                (false, Some(index)) => Subscript::Index(index),
                (_, lower) => Subscript::Slice(lower, (!self.at("]")).then(|| self.expr()).transpose()?),
            });
            self.expect("]")?;
        }
        Ok((!subscripts.is_empty()).then_some(Step::Subscripts(subscripts)))
    }

    /// The expression that a keyword starts, if one does.
    fn keyword_form(&mut self) -> Result<Option<ExprKind>> {
        let called = self.peek(1) == "(";
        let form: fn(&mut Self) -> Result<ExprKind> = match self.peek(0) {
            "null" => |_| Ok(ExprKind::Literal(Literal::Null)),
            "true" => |_| Ok(ExprKind::Literal(Literal::Bool(true))),
            "false" => |_| Ok(ExprKind::Literal(Literal::Bool(false))),
            "default" => |_| Ok(ExprKind::Default),
            "case" => Self::case,
            "cast" => Self::cast,
            "array" => Self::array,
            "row" if called => Self::row,
            "nullif" if called => Self::null_if,
            "exists" if called => |parser| Ok(ExprKind::Exists(Box::new(parser.parenthesized(Self::query)?))),
            "coalesce" if called => |parser| parser.parenthesized_list(Self::expr).map(ExprKind::Coalesce),
            "greatest" if called => |parser| parser.parenthesized_list(Self::expr).map(ExprKind::Greatest),
            "least" if called => |parser| parser.parenthesized_list(Self::expr).map(ExprKind::Least),
            _ => return self.special_call(),
        };
        self.advance();
        form(self).map(Some)
    }

    fn case(&mut self) -> Result<ExprKind> {
        let operand = if self.at("when") { None } else { Some(Box::new(self.expr()?)) };
        let mut branches = Vec::new();
        while branches.is_empty() || self.at("when") {
            self.expect("when")?;
            let condition = self.expr()?;
            self.expect("then")?;
            branches.push(When { condition, result: self.expr()? });
        }
        let otherwise = self.after("else", Self::expr)?.map(Box::new);
        self.expect("end")?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }

    fn cast(&mut self) -> Result<ExprKind> {
        self.parenthesized(|parser| {
            let operand = Box::new(parser.expr()?);
            parser.expect("as")?;
            Ok(ExprKind::Cast { operand, ty: Box::new(parser.type_name()?) })
        })
    }

    fn array(&mut self) -> Result<ExprKind> {
        if self.at("(") {
            return Ok(ExprKind::ArraySubquery(Box::new(self.parenthesized(Self::query)?)));
        }
        self.array_items()
    }

    /// `[1, 2]`, or `[[1, 2], [3, 4]]` as an array of arrays.
    fn array_items(&mut self) -> Result<ExprKind> {
        self.expect("[")?;
        let row = |parser: &mut Self| Ok(Expr { position: parser.position(), kind: parser.nested(Self::array_items)? });
        let elements = match self.peek(0) {
            "]" => Vec::new(),
            "[" => self.list(row)?,
            _ => self.list(Self::expr)?,
        };
        self.expect("]")?;
        Ok(ExprKind::Array(elements))
    }

    fn row(&mut self) -> Result<ExprKind> {
        self.parenthesized(|parser| if parser.at(")") { Ok(Vec::new()) } else { parser.list(Self::expr) })
            .map(ExprKind::Row)
    }

    fn null_if(&mut self) -> Result<ExprKind> {
        self.parenthesized(|parser| {
            let value = Box::new(parser.expr()?);
            parser.expect(",")?;
            Ok(ExprKind::NullIf(value, Box::new(parser.expr()?)))
        })
    }

    /// A column, a call, or a literal after its type's name.
    fn named(&mut self) -> Result<Expr> {
        let position = self.position();
        let class = self.class(0).filter(|class| *class != KeywordClass::Reserved).ok_or_else(|| self.unexpected())?;
        let mut parts = vec![self.take_text()];
        while class != KeywordClass::FunctionName && self.eat(".") {
            if self.eat("*") {
                return Ok(Expr { kind: ExprKind::Star(parts), position });
            }
            parts.push(self.label()?.name);
        }
        let callable = class != KeywordClass::ColumnName || parts.len() > 1;
        if callable && self.kind(0) == Kind::String {
            return self.typed_literal(named(qualified(parts, position)?, Vec::new())?);
        }
        if callable && self.at("(") {
            let call = self.call(qualified(parts, position)?)?;
            return self.call_or_literal(call);
        }
        if class == KeywordClass::FunctionName {
            return Err(self.unexpected());
        }
        self.subscripted(Expr { kind: ExprKind::Column(parts), position })
    }

    /// `timestamptz(3)` is a type if a string follows it.
    fn call_or_literal(&mut self, call: Box<Call>) -> Result<Expr> {
        let plain = !call.arguments.is_empty() && !call.distinct && call.order_by.is_empty() && call.filter.is_none();
        if self.kind(0) != Kind::String || !plain {
            return Ok(Expr { position: call.name.position, kind: ExprKind::Call(call) });
        }
        let modifiers = call.arguments.iter().map(|argument| {
            let modifier = match &argument.value.kind {
                ExprKind::Literal(Literal::Number { text, negative }) if argument.name.is_none() => {
                    text.parse::<i32>().ok().map(|value| if *negative { -value } else { value })
                }
                _ => None,
            };
            modifier.ok_or_else(|| not_a_modifier(argument.value.position))
        });
        let modifiers = modifiers.collect::<Result<_>>()?;
        self.typed_literal(named(call.name, modifiers)?)
    }
}

fn not_a_modifier(position: usize) -> Error {
    error!(SYNTAX_ERROR, "type modifiers must be integer constants").at(position)
}
