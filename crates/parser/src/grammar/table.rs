//! The columns of tables and streams.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{ColumnDefinition, Constraints, Like, ObjectName, TypeName, Watermark};

impl Parser<'_> {
    /// The parenthesised list of columns and constraints.
    pub(super) fn elements(&mut self, table: &ObjectName) -> Result<(Vec<ColumnDefinition>, Constraints, Vec<Like>)> {
        self.elements_with(table, |parser| {
            let error = Error::unsupported("WATERMARK on a table").with_hint("Only a stream has a watermark.");
            Err(error.at(parser.position()))
        })
    }

    /// Likewise for a stream, whose list may hold a watermark.
    pub(super) fn stream_elements(
        &mut self,
        stream: &ObjectName,
    ) -> Result<(Vec<ColumnDefinition>, Constraints, Option<Watermark>)> {
        let mut watermark = None;
        let (columns, constraints, likes) = self.elements_with(stream, |parser| {
            let position = parser.position();
            match watermark.replace(parser.watermark()?) {
                Some(_) => Err(error!(INVALID_TABLE_DEFINITION, "a stream can have only one watermark").at(position)),
                None => Ok(()),
            }
        })?;
        if let Some(like) = likes.first() {
            return Err(Error::unsupported("CREATE STREAM with LIKE").at(like.table.position));
        }
        Ok((columns, constraints, watermark))
    }

    pub(super) fn watermark(&mut self) -> Result<Watermark> {
        self.expect_all(&["watermark", "for"])?;
        let column = self.name()?;
        self.expect("as")?;
        Ok(Watermark { column, expr: self.expr()? })
    }

    fn elements_with(
        &mut self,
        table: &ObjectName,
        mut watermark: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<(Vec<ColumnDefinition>, Constraints, Vec<Like>)> {
        let (mut columns, mut constraints, mut likes) = (Vec::new(), Constraints::default(), Vec::new());
        if !self.eat_all(&["(", ")"]) {
            self.parenthesized_list(|parser| {
                if parser.at("watermark") && parser.peek(1) == "for" {
                    watermark(parser)?;
                } else if parser.eat("like") {
                    likes.push(parser.like_clause(columns.len())?);
                } else if parser.at_table_constraint() {
                    parser.table_constraint(false)?.add_to(&mut constraints);
                } else {
                    columns.push(parser.column(table, &mut constraints)?);
                }
                Ok(())
            })?;
        }
        Ok((columns, constraints, likes))
    }

    fn like_clause(&mut self, place: usize) -> Result<Like> {
        #[rustfmt::skip]
        const PARTS: [&str; 9] = [
            "comments", "compression", "constraints", "defaults", "generated", "identity", "indexes", "statistics",
            "storage",
        ];
        let (table, mut including) = (self.object_name()?, Vec::new());
        while matches!(self.peek(0), "including" | "excluding") {
            let includes = self.either("including", "excluding")?;
            let parts: Vec<_> = PARTS.into_iter().filter(|part| self.at("all") || self.at(part)).collect();
            if parts.is_empty() {
                return Err(self.unexpected());
            }
            self.advance();
            including.retain(|part| !parts.contains(part));
            including.extend(parts.into_iter().filter(|_| includes));
        }
        Ok(Like { table, place, including })
    }

    pub(super) fn column(&mut self, table: &ObjectName, constraints: &mut Constraints) -> Result<ColumnDefinition> {
        let mut column = ColumnDefinition::new(self.name()?, self.type_name()?);
        column.compression = self.after("compression", Self::label)?;
        self.column_clauses(column, table, constraints)
    }

    /// What a typed table adds to the columns of its type.
    pub(super) fn typed_elements(
        &mut self,
        table: &ObjectName,
        ty: &TypeName,
    ) -> Result<(Vec<ColumnDefinition>, Constraints)> {
        let (mut columns, mut constraints) = (Vec::new(), Constraints::default());
        self.optional_list(|parser| {
            if parser.at_table_constraint() {
                return parser.table_constraint(false).map(|constraint| constraint.add_to(&mut constraints));
            }
            let column = ColumnDefinition::new(parser.name()?, ty.clone());
            parser.eat_phrase("with", &["options"])?;
            parser.column_clauses(column, table, &mut constraints).map(|column| columns.push(column))
        })?;
        Ok((columns, constraints))
    }

    fn column_clauses(
        &mut self,
        mut column: ColumnDefinition,
        table: &ObjectName,
        constraints: &mut Constraints,
    ) -> Result<ColumnDefinition> {
        let mut nullable = false;
        loop {
            let position = self.position();
            let name = self.after("constraint", Self::name)?;
            match self.peek(0) {
                "primary" | "unique" | "check" | "references" => {
                    self.column_constraint(name, &column.name, position)?.add_to(constraints);
                }
                _ if let Some(clause) = self.timing_clause() => {
                    return Err(error!(SYNTAX_ERROR, "misplaced {clause} clause").at(self.position()));
                }
                "not" => column.not_null = self.eat_phrase("not", &["null"])?,
                "null" => nullable = self.eat("null"),
                "default" if column.default.is_some() => {
                    return Err(conflict("multiple default values specified", &column, table, position));
                }
                "default" => column.default = self.after("default", |parser| parser.sourced(Self::restricted_expr))?,
                "generated" => {
                    let (start, always) = (self.position(), self.generated()?);
                    self.expect("as")?;
                    if always && self.at("(") {
                        let expr = self.parenthesized(|parser| parser.sourced(Self::expr))?;
                        self.expect("stored")?;
                        if column.generation.replace(expr).is_some() {
                            return Err(conflict("multiple generation clauses specified", &column, table, position));
                        }
                    } else if column.identity.replace(self.identity_from(always, start)?).is_some() {
                        return Err(conflict("multiple identity specifications", &column, table, position));
                    }
                }
                _ if name.is_some() => return Err(self.unexpected()),
                "collate" if column.collation.is_none() => {
                    column.collation = self.after("collate", Self::object_name)?;
                }
                _ => return Ok(column),
            }
            if nullable && (column.not_null || column.identity.is_some()) {
                return Err(conflict("conflicting NULL/NOT NULL declarations", &column, table, position));
            }
            if column.generation.is_some() && (column.default.is_some() || column.identity.is_some()) {
                let other = if column.default.is_some() { "default" } else { "identity" };
                return Err(conflict(
                    &format!("both {other} and generation expression specified"),
                    &column,
                    table,
                    position,
                ));
            }
            if column.default.is_some() && column.identity.is_some() {
                return Err(conflict("both default and identity specified", &column, table, position));
            }
        }
    }
}

fn conflict(what: &str, column: &ColumnDefinition, table: &ObjectName, position: usize) -> Error {
    error!(SYNTAX_ERROR, "{what} for column \"{}\" of table \"{}\"", column.name.name, table.name).at(position)
}
