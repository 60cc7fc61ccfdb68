//! The columns and constraints of tables and streams, and `ALTER TABLE`.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{AlterAction, AlterTable, ColumnDefinition, Ident, KeyConstraint, ObjectName, Statement};

#[derive(Default)]
pub(super) struct Elements {
    pub columns: Vec<ColumnDefinition>,
    pub keys: Vec<KeyConstraint>,
}

impl Parser<'_> {
    /// The parenthesised list of columns and constraints.
    pub(super) fn elements(&mut self, table: &ObjectName) -> Result<Elements> {
        let mut elements = Elements::default();
        if self.eat_all(&["(", ")"]) {
            return Ok(elements);
        }
        self.parenthesized_list(|parser| {
            parser.refuse(&[(&["like"], "CREATE TABLE with LIKE"), (&["watermark", "for"], "WATERMARK")])?;
            if parser.at_table_constraint() {
                elements.keys.push(parser.table_constraint()?);
            } else {
                elements.columns.push(parser.column(table, &mut elements.keys)?);
            }
            Ok(())
        })?;
        Ok(elements)
    }

    pub(super) fn alter_table(&mut self) -> Result<Statement> {
        self.skip(2);
        self.refuse(&[(&["all"], "ALTER TABLE ALL IN TABLESPACE")])?;
        let if_exists = self.if_exists();
        let table = self.relation()?;
        let actions = self.list(Self::alter_action)?;
        Ok(Statement::AlterTable(Box::new(AlterTable { table, if_exists, actions })))
    }

    fn column(&mut self, table: &ObjectName, keys: &mut Vec<KeyConstraint>) -> Result<ColumnDefinition> {
        let (name, ty) = (self.name()?, self.type_name()?);
        let mut column = ColumnDefinition { name, ty, collation: None, not_null: false, default: None };
        let mut nullable = false;
        loop {
            let position = self.position();
            let constraint = self.after("constraint", Self::name)?;
            self.refuse_constraint()?;
            match self.peek(0) {
                "primary" | "unique" => keys.push(self.key(constraint, Some(&column.name), position)?),
                "not" => column.not_null = self.eat_phrase("not", &["null"])?,
                "null" => nullable = self.eat("null"),
                "default" if column.default.is_some() => {
                    return Err(conflict("multiple default values specified", &column, table, position));
                }
                "default" => column.default = self.after("default", |parser| parser.sourced(Self::restricted_expr))?,
                _ if constraint.is_some() => return Err(self.unexpected()),
                "collate" if column.collation.is_none() => {
                    column.collation = self.after("collate", Self::object_name)?;
                }
                _ => return Ok(column),
            }
            if nullable && column.not_null {
                return Err(conflict("conflicting NULL/NOT NULL declarations", &column, table, position));
            }
        }
    }

    fn at_table_constraint(&self) -> bool {
        matches!(self.peek(0), "constraint" | "primary" | "unique" | "check" | "foreign")
            || (self.at("exclude") && matches!(self.peek(1), "(" | "using"))
    }

    fn table_constraint(&mut self) -> Result<KeyConstraint> {
        let position = self.position();
        let name = self.after("constraint", Self::name)?;
        self.refuse_constraint()?;
        self.key(name, None, position)
    }

    fn refuse_constraint(&self) -> Result<()> {
        self.refuse(&[
            (&["check"], "a CHECK constraint"),
            (&["references"], "a foreign key (REFERENCES)"),
            (&["foreign"], "a FOREIGN KEY"),
            (&["exclude"], "an EXCLUDE constraint"),
            (&["generated"], "a GENERATED column"),
            (&["compression"], "COMPRESSION"),
        ])
    }

    /// A primary or unique key: of one column if it stands in that column's definition, else with its own list.
    fn key(&mut self, name: Option<Ident>, column: Option<&Ident>, position: usize) -> Result<KeyConstraint> {
        let primary = self.eat_phrase("primary", &["key"])?;
        if !primary {
            self.expect("unique")?;
            self.nulls_distinct()?;
        }
        let columns = match column {
            Some(column) => vec![column.clone()],
            None => {
                self.refuse(&[(&["using", "index"], "a constraint USING INDEX")])?;
                self.parenthesized_list(Self::name)?
            }
        };
        self.refuse(&[(&["include"], "INCLUDE")])?;
        let options = self.with_options()?;
        let tablespace = if self.eat_phrase("using", &["index", "tablespace"])? { Some(self.name()?) } else { None };
        while self.eat_all(&["not", "deferrable"]) || self.eat_all(&["initially", "immediate"]) {}
        self.refuse(&[(&["deferrable"], "DEFERRABLE"), (&["initially", "deferred"], "INITIALLY DEFERRED")])?;
        Ok(KeyConstraint { name, primary, columns, options, tablespace, position })
    }

    pub(super) fn nulls_distinct(&mut self) -> Result<()> {
        self.refuse(&[(&["nulls", "not"], "NULLS NOT DISTINCT")])?;
        self.eat_phrase("nulls", &["distinct"]).map(drop)
    }

    fn alter_action(&mut self) -> Result<AlterAction> {
        let position = self.position();
        let refused = |what: &str| Err(Error::unsupported(format!("ALTER TABLE {what}")).at(position));
        match self.peek(0) {
            "add" => {
                self.advance();
                if self.at_table_constraint() {
                    self.table_constraint().map(AlterAction::AddKey)
                } else if self.at("column") || self.is_name(0) {
                    refused("ADD COLUMN")
                } else {
                    Err(self.unexpected())
                }
            }
            "drop" if self.peek(1) == "constraint" => {
                self.skip(2);
                let (if_exists, name) = (self.if_exists(), self.name()?);
                Ok(AlterAction::DropConstraint { name, if_exists, cascade: self.cascade() })
            }
            "drop" => refused("DROP COLUMN"),
            "alter" if self.peek(1) == "constraint" => refused("ALTER CONSTRAINT"),
            "alter" => self.alter_column(),
            word @ ("rename" | "set" | "reset" | "owner" | "validate" | "enable" | "disable" | "cluster"
            | "inherit" | "no" | "of" | "not" | "replica" | "force" | "attach" | "detach" | "options") => {
                refused(&word.to_uppercase())
            }
            _ => Err(self.unexpected()),
        }
    }

    fn alter_column(&mut self) -> Result<AlterAction> {
        self.advance();
        self.eat("column");
        let column = self.name()?;
        if self.eat_all(&["set", "not"]) {
            return self.expect("null").map(|()| AlterAction::SetNotNull { column });
        }
        if self.eat_all(&["drop", "not"]) {
            return self.expect("null").map(|()| AlterAction::DropNotNull { column });
        }
        if self.eat_all(&["set", "default"]) {
            return Ok(AlterAction::SetDefault { column, default: self.sourced(Self::expr)? });
        }
        if self.eat_all(&["drop", "default"]) {
            return Ok(AlterAction::DropDefault { column });
        }
        let what = match self.peek(0) {
            "type" | "reset" | "restart" | "options" => self.peek(0).to_owned(),
            "set" | "drop" | "add" => format!("{} {}", self.peek(0), self.peek(1)),
            _ => return Err(self.unexpected()),
        };
        Err(self.unsupported(&format!("ALTER COLUMN {}", what.to_uppercase())))
    }
}

fn conflict(what: &str, column: &ColumnDefinition, table: &ObjectName, position: usize) -> Error {
    error!(SYNTAX_ERROR, "{what} for column \"{}\" of table \"{}\"", column.name.name, table.name).at(position)
}
