//! Type names, from SQL's many spellings to those of `pg_type`, and the literals that a type introduces.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{Expr, ExprKind, Literal, ObjectName, TypeName};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

const INTERVAL_FIELDS: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        self.refuse(&[(&["setof"], "SETOF")])?;
        let mut ty = match self.keyword_type()? {
            Some(ty) => self.with_default_length(ty)?,
            None => self.named_type()?,
        };
        // As in PostgreSQL, the number and sizes of the dimensions are no part of the type.
        if self.eat("array") {
            ty.array = true;
            if self.eat("[") {
                self.integer()?;
                self.expect("]")?;
            }
            return Ok(ty);
        }
        while self.eat("[") {
            ty.array = true;
            if !self.at("]") {
                self.integer()?;
            }
            self.expect("]")?;
        }
        Ok(ty)
    }

    /// Whether a type's keyword starts a literal, such as `TIME '12:00'`, rather than naming a column.
    pub(super) fn at_keyword_literal(&self) -> bool {
        let (word, next) = (self.peek(0), self.peek(1));
        let goes_on = match word {
            "double" => return next == "precision",
            "national" => return matches!(next, "character" | "char"),
            "character" | "char" | "nchar" | "bit" => matches!(next, "(" | "varying"),
            "time" | "timestamp" => next == "(" || (matches!(next, "with" | "without") && self.peek(2) == "time"),
            "float" | "numeric" | "decimal" | "dec" | "varchar" | "interval" => next == "(",
            "int" | "integer" | "smallint" | "bigint" | "real" | "boolean" => false,
            _ => return false,
        };
        goes_on || self.kind(1) == Kind::String
    }

    pub(super) fn keyword_literal(&mut self) -> Result<Expr> {
        let ty = self.keyword_type()?.ok_or_else(|| self.unexpected())?;
        self.typed_literal(ty)
    }

    /// The string after a type.
    pub(super) fn typed_literal(&mut self, ty: TypeName) -> Result<Expr> {
        let mut position = self.position();
        let mut text = self.string()?;
        if ty.name == "interval" && INTERVAL_FIELDS.contains(&self.peek(0)) {
            position = self.position();
            text = self.qualified_interval(&text)?;
        }
        self.deepen()?;
        let operand = Box::new(Expr { kind: ExprKind::Literal(Literal::String(text)), position });
        Ok(Expr { position: ty.position, kind: ExprKind::Cast { operand, ty: Box::new(ty) } })
    }

    /// The fields of `INTERVAL '90' DAY` give a bare number its unit, and cut off what is finer than the last of
    /// them. Weir's intervals carry no fields, so the forms that lose nothing are rewritten as plain text.
    fn qualified_interval(&mut self, text: &str) -> Result<String> {
        let position = self.position();
        let first = self.take_text();
        let last = self.after("to", |parser| match (first.as_str(), parser.peek(0)) {
            ("year", "month")
            | ("day", "hour")
            | ("day" | "hour", "minute")
            | ("day" | "hour" | "minute", "second") => Ok(parser.take_text()),
            _ => Err(parser.unexpected()),
        })?;
        self.refuse(&[(&["("], "the precision of an interval")])?;
        let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let unsigned = text.trim().strip_prefix(['+', '-']).unwrap_or(text.trim());
        match (first.as_str(), last.as_ref().unwrap_or(&first).as_str()) {
            (_, unit) if digits(unsigned) => Ok(format!("{text} {unit}")),
            ("day" | "hour" | "second", "second") => Ok(text.to_owned()),
            (_, "month") if unsigned.split_once('-').is_some_and(|(years, months)| digits(years) && digits(months)) => {
                Ok(text.to_owned())
            }
            _ => Err(Error::unsupported("cutting an interval to its fields")
                .with_hint("Write the units in the string, as in INTERVAL '1 day 2 hours'.")
                .at(position)),
        }
    }

    fn named_type(&mut self) -> Result<TypeName> {
        if !matches!(self.class(0), Some(KeywordClass::Unreserved | KeywordClass::FunctionName)) {
            return Err(self.unexpected());
        }
        let first = self.label()?;
        let name = self.object_name_from(first)?;
        named(name, self.optional_list(Self::modifier)?)
    }

    /// A type that SQL spells with keywords, if one follows.
    fn keyword_type(&mut self) -> Result<Option<TypeName>> {
        let position = self.position();
        let (name, modifiers) = match self.peek(0) {
            "int" | "integer" => self.plain_type("int4", 1),
            "smallint" => self.plain_type("int2", 1),
            "bigint" => self.plain_type("int8", 1),
            "real" => self.plain_type("float4", 1),
            "boolean" => self.plain_type("bool", 1),
            "double" if self.peek(1) == "precision" => self.plain_type("float8", 2),
            "float" => (self.float_type()?, Vec::new()),
            "numeric" | "decimal" | "dec" => {
                self.advance();
                ("numeric", self.optional_list(Self::modifier)?)
            }
            "character" | "char" | "nchar" | "national" | "varchar" | "bit" => self.string_type()?,
            "time" | "timestamp" => self.time_type()?,
            "interval" => {
                self.advance();
                self.refuse(&[(&["("], "the precision of an interval")])?;
                ("interval", Vec::new())
            }
            _ => return Ok(None),
        };
        let schema = Some("pg_catalog".to_owned());
        Ok(Some(TypeName { schema, name: name.to_owned(), modifiers, array: false, position }))
    }

    /// Outside a literal, a bare `char` is `char(1)`.
    fn with_default_length(&self, mut ty: TypeName) -> Result<TypeName> {
        if ty.name == "interval" && INTERVAL_FIELDS.contains(&self.peek(0)) {
            return Err(self.unsupported("an interval type with fields"));
        }
        if matches!(ty.name.as_str(), "bpchar" | "bit") && ty.modifiers.is_empty() {
            ty.modifiers.push(1);
        }
        Ok(ty)
    }

    fn plain_type(&mut self, name: &'static str, words: usize) -> (&'static str, Vec<i32>) {
        self.skip(words);
        (name, Vec::new())
    }

    fn float_type(&mut self) -> Result<&'static str> {
        self.advance();
        let position = self.token(1).start;
        let bound = match self.length()?.first() {
            Some(1..=24) => return Ok("float4"),
            None | Some(25..=53) => return Ok("float8"),
            Some(..=0) => "at least 1 bit",
            Some(_) => "less than 54 bits",
        };
        Err(error!(INVALID_PARAMETER_VALUE, "precision for type float must be {bound}").at(position))
    }

    fn string_type(&mut self) -> Result<(&'static str, Vec<i32>)> {
        if self.eat("national") && !matches!(self.peek(0), "character" | "char") {
            return Err(self.unexpected());
        }
        let word = self.advance().text;
        let name = match (&*word, word == "varchar" || self.eat("varying")) {
            ("bit", true) => "varbit",
            ("bit", false) => "bit",
            (_, true) => "varchar",
            (_, false) => "bpchar",
        };
        Ok((name, self.length()?))
    }

    fn time_type(&mut self) -> Result<(&'static str, Vec<i32>)> {
        let dated = self.advance().text == "timestamp";
        let digits = self.length()?;
        let zoned = self.eat_all(&["with", "time"]);
        if zoned || self.eat_phrase("without", &["time"])? {
            self.expect("zone")?;
        }
        let name = match (dated, zoned) {
            (true, true) => "timestamptz",
            (true, false) => "timestamp",
            (false, true) => "timetz",
            (false, false) => "time",
        };
        Ok((name, digits))
    }

    /// `[(n)]`
    fn length(&mut self) -> Result<Vec<i32>> {
        if self.at("(") { Ok(vec![self.parenthesized(Self::integer)?]) } else { Ok(Vec::new()) }
    }

    fn modifier(&mut self) -> Result<i32> {
        if self.is_name(0) {
            return Err(self.unsupported("a type modifier that is not an integer"));
        }
        Ok(if self.eat("-") { -self.integer()? } else { self.integer()? })
    }
}

pub(super) fn named(name: ObjectName, modifiers: Vec<i32>) -> Result<TypeName> {
    if name.database.is_some() {
        return Err(Error::unsupported("naming the database of a type").at(name.position));
    }
    Ok(TypeName { schema: name.schema, name: name.name, modifiers, array: false, position: name.position })
}
