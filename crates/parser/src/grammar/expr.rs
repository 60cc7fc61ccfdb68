//! Operators, by precedence climbing.

use weir_types::{Error, Result};

use super::Parser;
use super::call::builtin;
use super::primary::Parenthesized;
use crate::ast::{Expr, ExprKind, IsTest, Literal, Quantifier};
use crate::lexer::Kind;

/// PostgreSQL's levels, from the loosest. An operand holds only operators above its own operator's level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// `BETWEEN`, `IN`, `LIKE`
    Membership,
    /// `||`, `~`, `OPERATOR(...)` and every other operator.
    Other,
    Sum,
    Product,
    Power,
    AtTimeZone,
    Collate,
    Sign,
    Cast,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Anywhere,
    /// Where `AND`, `NOT`, `IN` or `COLLATE` may end the expression, so that only symbols are operators.
    Restricted,
    /// The top of a select item, where a last word such as `like` is the item's label.
    SelectItem,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.operand(Level::Lowest, Place::Anywhere)
    }

    /// A column's default, the lower bound of `BETWEEN`, or an argument of `POSITION`.
    pub(super) fn restricted_expr(&mut self) -> Result<Expr> {
        self.operand(Level::Lowest, Place::Restricted)
    }

    pub(super) fn select_expr(&mut self) -> Result<Expr> {
        self.operand(Level::Lowest, Place::SelectItem)
    }

    fn operand(&mut self, floor: Level, place: Place) -> Result<Expr> {
        let inner = if place == Place::SelectItem { Place::Anywhere } else { place };
        self.nested(|parser| {
            let mut left = parser.prefixed(inner)?;
            while let Some(level) = parser.next_level(place).filter(|level| *level > floor) {
                left = parser.infix(left, level, inner)?;
            }
            Ok(left)
        })
    }

    /// The right operand of an operator that does not chain: `a < b < c` is an error.
    fn last_operand(&mut self, level: Level, place: Place) -> Result<Box<Expr>> {
        let operand = self.operand(level, place)?;
        if level <= Level::Membership && self.next_level(place) == Some(level) {
            return Err(self.unexpected());
        }
        Ok(Box::new(operand))
    }

    fn prefixed(&mut self, place: Place) -> Result<Expr> {
        let position = self.position();
        let level = match self.peek(0) {
            "not" if place != Place::Restricted => {
                self.advance();
                return Ok(Expr { kind: ExprKind::Not(Box::new(self.operand(Level::Not, place)?)), position });
            }
            "default" if place == Place::Restricted => return Err(self.unexpected()),
            "+" | "-" => Level::Sign,
            _ if self.at_other_operator() => Level::Other,
            _ => return self.primary(),
        };
        let signed = level == Level::Sign;
        let operator = self.operator()?;
        let mut operand = self.operand(level, place)?;
        match &mut operand.kind {
            ExprKind::Literal(Literal::Number { negative, .. }) if signed && operator == "-" => {
                *negative = !*negative;
                Ok(operand)
            }
            _ => Ok(Expr { kind: ExprKind::Unary { operator, operand: Box::new(operand) }, position }),
        }
    }

    /// The level of the infix or postfix operator that follows, if one does.
    fn next_level(&self, place: Place) -> Option<Level> {
        let level = match self.peek(0) {
            "" | "," | ")" => return None,
            "::" => Level::Cast,
            "^" => Level::Power,
            "*" | "/" | "%" => Level::Product,
            "+" | "-" => Level::Sum,
            "=" | "<>" | "<" | "<=" | ">" | ">=" => Level::Comparison,
            _ if self.at_other_operator() => Level::Other,
            "isnull" | "notnull" if place != Place::Restricted => Level::Is,
            _ if place == Place::SelectItem && self.at_last_word_of_item() => return None,
            "is" => Level::Is,
            _ if place == Place::Restricted => return None,
            "or" => Level::Or,
            "and" => Level::And,
            "between" | "in" | "like" | "ilike" | "overlaps" => Level::Membership,
            "similar" if self.peek(1) == "to" => Level::Membership,
            "not" if matches!(self.peek(1), "between" | "in" | "like" | "ilike" | "similar") => Level::Membership,
            "at" if self.peek(1) == "time" => Level::AtTimeZone,
            "collate" => Level::Collate,
            _ => return None,
        };
        Some(level)
    }

    fn at_last_word_of_item(&self) -> bool {
        self.kind(1) == Kind::End || matches!(self.peek(1), "," | ")" | ";" | "from")
    }

    fn at_other_operator(&self) -> bool {
        self.kind(0) == Kind::Operator || self.at_all(&["operator", "("])
    }

    fn infix(&mut self, left: Expr, level: Level, place: Place) -> Result<Expr> {
        if matches!(level, Level::And | Level::Or) {
            return self.junction(left, level);
        }
        let position = self.position();
        self.deepen()?;
        let left = Box::new(left);
        let kind = match level {
            Level::Is => self.is_test(left, place)?,
            Level::Membership => self.membership(left)?,
            Level::AtTimeZone => {
                self.expect_all(&["at", "time", "zone"])?;
                builtin("timezone", vec![self.operand(level, place)?, *left], position)
            }
            Level::Collate => {
                self.advance();
                ExprKind::Collate { operand: left, collation: Box::new(self.object_name()?) }
            }
            Level::Cast => {
                self.advance();
                ExprKind::Cast { operand: left, ty: Box::new(self.type_name()?) }
            }
            _ => {
                let operator = self.operator()?;
                if place != Place::Restricted && self.at_quantifier() {
                    self.quantified(operator, left)?
                } else {
                    ExprKind::Binary { operator, left, right: self.last_operand(level, place)? }
                }
            }
        };
        Ok(Expr { kind, position })
    }

    /// Adds a term to an `AND` or `OR`, or starts one.
    fn junction(&mut self, mut left: Expr, level: Level) -> Result<Expr> {
        let position = self.advance().start;
        if let (ExprKind::And(terms), Level::And) | (ExprKind::Or(terms), Level::Or) = (&mut left.kind, level) {
            terms.push(self.operand(level, Place::Anywhere)?);
            return Ok(left);
        }
        self.deepen()?;
        let terms = vec![left, self.operand(level, Place::Anywhere)?];
        Ok(Expr { kind: if level == Level::And { ExprKind::And(terms) } else { ExprKind::Or(terms) }, position })
    }

    /// An operator's symbol, bare or as `OPERATOR([pg_catalog.]symbol)`.
    pub(super) fn operator(&mut self) -> Result<String> {
        if !self.eat("operator") {
            return Ok(self.take_text());
        }
        self.parenthesized(|parser| {
            if parser.is_name(0) {
                let schema = parser.name()?;
                parser.expect(".")?;
                if schema.name != "pg_catalog" {
                    return Err(Error::unsupported("an operator outside pg_catalog").at(schema.position));
                }
            }
            if parser.at_symbol_of_operator() {
                return Ok(parser.take_text());
            }
            Err(parser.unexpected())
        })
    }

    pub(super) fn at_symbol_of_operator(&self) -> bool {
        let symbols = ["+", "-", "*", "/", "%", "^", "=", "<>", "<", "<=", ">", ">="];
        self.kind(0) == Kind::Operator || symbols.contains(&self.peek(0))
    }

    fn at_quantifier(&self) -> bool {
        matches!(self.peek(0), "any" | "some" | "all")
    }

    fn quantified(&mut self, operator: String, left: Box<Expr>) -> Result<ExprKind> {
        let quantifier = if self.advance().text == "all" { Quantifier::All } else { Quantifier::Any };
        Ok(match self.parenthesized(Self::query_or_expr)? {
            Parenthesized::Query(query) => ExprKind::QuantifiedSubquery { operator, quantifier, left, query },
            Parenthesized::Expr(array) => {
                ExprKind::QuantifiedArray { operator, quantifier, left, array: Box::new(array) }
            }
        })
    }

    fn is_test(&mut self, operand: Box<Expr>, place: Place) -> Result<ExprKind> {
        let word = self.advance().text;
        if word != "is" {
            return Ok(ExprKind::Is { operand, test: IsTest::Null, negated: word == "notnull" });
        }
        let negated = self.eat("not");
        let test = match self.peek(0) {
            "distinct" => {
                self.expect_all(&["distinct", "from"])?;
                let right = self.last_operand(Level::Is, place)?;
                return Ok(ExprKind::IsDistinctFrom { left: operand, right, negated });
            }
            "document" => return Err(self.unsupported("IS DOCUMENT")),
            _ if place == Place::Restricted => return Err(self.unexpected()),
            "null" => IsTest::Null,
            "true" => IsTest::True,
            "false" => IsTest::False,
            "unknown" => IsTest::Unknown,
            "normalized" | "nfc" | "nfd" | "nfkc" | "nfkd" => {
                let (position, form) = (self.position(), self.normal_form());
                self.expect("normalized")?;
                let kind = builtin("is_normalized", [*operand].into_iter().chain(form).collect(), position);
                return Ok(if negated { ExprKind::Not(Box::new(Expr { kind, position })) } else { kind });
            }
            _ => return Err(self.unexpected()),
        };
        self.advance();
        Ok(ExprKind::Is { operand, test, negated })
    }

    fn membership(&mut self, operand: Box<Expr>) -> Result<ExprKind> {
        let position = self.position();
        let negated = self.eat("not");
        match &*self.advance().text {
            "between" => self.between(operand, negated),
            "in" => self.parenthesized(|parser| match parser.query_or_expr()? {
                Parenthesized::Query(query) => Ok(ExprKind::InSubquery { operand, query, negated }),
                Parenthesized::Expr(first) => Ok(ExprKind::InList { operand, list: parser.list_from(first)?, negated }),
            }),
            "overlaps" => self.overlaps(*operand, position),
            "similar" => {
                self.expect("to")?;
                let mut arguments = vec![self.operand(Level::Membership, Place::Anywhere)?];
                arguments.extend(self.after("escape", |parser| parser.operand(Level::Membership, Place::Anywhere))?);
                let right = Box::new(Expr { kind: builtin("similar_to_escape", arguments, position), position });
                Ok(ExprKind::Binary { operator: if negated { "!~" } else { "~" }.to_owned(), left: operand, right })
            }
            "like" => self.like(operand, if negated { "!~~" } else { "~~" }, position),
            _ => self.like(operand, if negated { "!~~*" } else { "~~*" }, position),
        }
    }

    fn overlaps(&mut self, left: Expr, position: usize) -> Result<ExprKind> {
        let right = self.operand(Level::Membership, Place::Anywhere)?;
        let ends = |period: Expr, side: &str| match period.kind {
            ExprKind::Row(ends) if ends.len() == 2 => Ok(ends),
            _ => {
                let message = format!("wrong number of parameters on {side} side of OVERLAPS expression");
                Err(weir_types::error!(SYNTAX_ERROR, "{message}").at(period.position))
            }
        };
        Ok(builtin("overlaps", [ends(left, "left")?, ends(right, "right")?].concat(), position))
    }

    fn between(&mut self, operand: Box<Expr>, negated: bool) -> Result<ExprKind> {
        let symmetric = !self.eat("asymmetric") && self.eat("symmetric");
        let low = Box::new(self.restricted_expr()?);
        self.expect("and")?;
        let high = self.last_operand(Level::Membership, Place::Anywhere)?;
        Ok(ExprKind::Between { operand, low, high, negated, symmetric })
    }

    fn like(&mut self, left: Box<Expr>, operator: &str, position: usize) -> Result<ExprKind> {
        let operator = operator.to_owned();
        if self.at_quantifier() {
            return self.quantified(operator, left);
        }
        let mut right = self.last_operand(Level::Membership, Place::Anywhere)?;
        if self.eat("escape") {
            let escape = self.last_operand(Level::Membership, Place::Anywhere)?;
            self.deepen()?;
            *right = Expr { kind: builtin("like_escape", vec![*right, *escape], position), position };
        }
        Ok(ExprKind::Binary { operator, left, right })
    }
}
