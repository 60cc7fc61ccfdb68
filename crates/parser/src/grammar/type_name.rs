//! Type names, from SQL's many spellings to those of `pg_type`, and the literals that a type introduces.

use weir_types::{Error, IntervalField, IntervalShape, Result, error};

use super::Parser;
use crate::ast::{Expr, ExprKind, Literal, ObjectName, TypeName};
use crate::keyword::KeywordClass;
use crate::lexer::Kind;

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
        let position = self.position();
        let text = self.string()?;
        let ty = self.with_interval_fields(ty)?;
        self.deepen()?;
        let operand = Box::new(Expr { kind: ExprKind::Literal(Literal::String(text)), position });
        Ok(Expr { position: ty.position, kind: ExprKind::Cast { operand, ty: Box::new(ty) } })
    }

    /// As in PostgreSQL, the modifiers of `INTERVAL DAY TO SECOND(3)` are a mask of its fields and then its digits.
    fn with_interval_fields(&mut self, mut ty: TypeName) -> Result<TypeName> {
        use IntervalField::{Day, Hour, Minute, Month, Second, Year};
        let first = IntervalShape::field(self.peek(0)).filter(|_| ty.name == "interval" && ty.modifiers.is_empty());
        let Some(first) = first else { return Ok(ty) };
        self.advance();
        let mut last = first;
        if !matches!(first, Month | Second) && self.eat("to") {
            last = match (first, IntervalShape::field(self.peek(0))) {
                (Year, Some(last @ Month)) | (Day | Hour | Minute, Some(last)) if last > first => last,
                _ => return Err(self.unexpected()),
            };
            self.advance();
        }
        ty.modifiers.push(IntervalShape::mask(Some((first, last))));
        if last == Second {
            ty.modifiers.extend(self.length()?);
        }
        Ok(ty)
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
                (
                    "interval",
                    self.length()?.into_iter().flat_map(|digits| [IntervalShape::mask(None), digits]).collect(),
                )
            }
            _ => return Ok(None),
        };
        let schema = Some("pg_catalog".to_owned());
        Ok(Some(TypeName { schema, name: name.to_owned(), modifiers, array: false, position }))
    }

    /// Outside a literal, a bare `char` is `char(1)`.
    fn with_default_length(&mut self, mut ty: TypeName) -> Result<TypeName> {
        if matches!(ty.name.as_str(), "bpchar" | "bit") && ty.modifiers.is_empty() {
            ty.modifiers.push(1);
        }
        self.with_interval_fields(ty)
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
