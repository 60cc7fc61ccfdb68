//! `COMMENT ON` and `SHOW CREATE`, and the words for the kinds of relation.

use weir_types::{Result, error};

use super::Parser;
use super::name::qualified;
use crate::ast::{Comment, Commented, Ident, NamedKind, ObjectKind, Statement};

const KINDS: [(&[&str], ObjectKind); 9] = [
    (&["table"], ObjectKind::Table),
    (&["index"], ObjectKind::Index),
    (&["stream"], ObjectKind::Stream),
    (&["schema"], ObjectKind::Schema),
    (&["sequence"], ObjectKind::Sequence),
    (&["view"], ObjectKind::View),
    (&["matcher"], ObjectKind::Matcher),
    (&["live", "view"], ObjectKind::LiveView),
    (&["materialized", "view"], ObjectKind::MaterializedView),
];

impl Parser<'_> {
    /// Takes the words of a kind, and gives them in capitals too.
    pub(super) fn object_kind(&mut self) -> Option<(ObjectKind, String)> {
        let (words, kind) = KINDS.into_iter().find(|(words, _)| self.eat_all(words))?;
        Some((kind, words.join(" ").to_uppercase()))
    }

    pub(super) fn named_kind(&mut self) -> Option<NamedKind> {
        let of_search = self.search_kind().inspect(|_| self.skip(3));
        of_search.or_else(|| NamedKind::of_keyword(self.peek(0)).inspect(|_| self.skip(1)))
    }

    pub(super) fn comment(&mut self) -> Result<Statement> {
        let position = self.position();
        self.expect_all(&["comment", "on"])?;
        let subject = self.subject("COMMENT ON", position)?;
        self.expect("is")?;
        let text = if self.eat("null") { None } else { Some(self.string()?) };
        Ok(Statement::Comment(Box::new(Comment { subject, text })))
    }

    pub(super) fn show_create(&mut self) -> Result<Statement> {
        let position = self.position();
        self.skip(2);
        if matches!(self.peek(0), "column" | "constraint") {
            return Err(self.unexpected());
        }
        Ok(Statement::ShowCreate(Box::new(self.subject("SHOW CREATE", position)?)))
    }

    /// An object of any kind, after the words for that kind.
    fn subject(&mut self, command: &str, position: usize) -> Result<Commented> {
        Ok(match self.object_kind() {
            Some((ObjectKind::Schema, _)) => Commented::Schema(self.name()?),
            Some((kind, _)) => Commented::Relation(kind, self.object_name()?),
            None if self.eat("database") => Commented::Database(self.name()?),
            None if self.eat("extension") => Commented::Extension(self.name()?),
            None if self.eat("role") => Commented::Role(self.name()?),
            None if self.eat("policy") => {
                let name = self.name()?;
                Commented::Policy(self.expect("on").and_then(|()| self.object_name())?, name)
            }
            None if self.eat("statistics") => Commented::Statistics(self.object_name()?),
            None if let Some(kind) = self.named_kind() => Commented::Named(kind, self.object_name()?),
            None if self.eat("column") => self.commented_column()?,
            None if let Some(class) = self.routine_class() => Commented::Function(self.signature_of(class)?),
            None if self.eat("trigger") => self.trigger_name().map(|(name, table)| Commented::Trigger(table, name))?,
            None if self.eat("type") => Commented::Type(self.type_name()?),
            None if self.eat("domain") => Commented::Domain(self.type_name()?),
            None if self.eat("constraint") => {
                let name = self.name()?;
                self.expect("on")?;
                match self.peek(1) != "is" && self.eat("domain") {
                    true => Commented::DomainConstraint(self.type_name()?, name),
                    false => Commented::Constraint(self.object_name()?, name),
                }
            }
            None => return Err(self.other_kind(command, position)),
        })
    }

    fn commented_column(&mut self) -> Result<Commented> {
        let (mut column, mut table) = (self.name()?, Vec::new());
        let position = column.position;
        while self.eat(".") {
            let Ident { name, .. } = std::mem::replace(&mut column, self.label()?);
            table.push(name);
        }
        if table.is_empty() {
            return Err(error!(SYNTAX_ERROR, "column name must be qualified"));
        }
        Ok(Commented::Column(qualified(table, position)?, column))
    }
}
