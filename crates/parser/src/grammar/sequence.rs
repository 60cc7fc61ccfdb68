//! `CREATE SEQUENCE`, the options of sequences, and identity columns.

use weir_types::{Result, error};

use super::Parser;
use super::name::qualified;
use crate::ast::{CreateSequence, Ident, IdentityDefinition, ObjectName, SequenceOptions, Statement};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn create_sequence(&mut self, unlogged: bool, temporary: bool) -> Result<Statement> {
        self.advance();
        let (if_not_exists, name) = (self.if_not_exists()?, self.new_name(temporary)?);
        let options = self.sequence_options(false)?;
        Ok(Statement::CreateSequence(Box::new(CreateSequence { name, unlogged, if_not_exists, options })))
    }

    /// `GENERATED ... AS IDENTITY [(options)]`
    pub(super) fn identity(&mut self) -> Result<IdentityDefinition> {
        let position = self.position();
        let always = self.generated()?;
        self.expect("as")?;
        self.identity_from(always, position)
    }

    /// What follows `GENERATED ... AS`.
    pub(super) fn identity_from(&mut self, always: bool, position: usize) -> Result<IdentityDefinition> {
        if self.at("(") && !always {
            let message = "for a generated column, GENERATED ALWAYS must be specified";
            return Err(error!(SYNTAX_ERROR, "{message}").at(position));
        }
        self.expect("identity")?;
        if self.at_all(&["(", ")"]) {
            self.advance();
            return Err(self.unexpected());
        }
        let options = match self.at("(") {
            true => self.parenthesized(|parser| parser.sequence_options(true))?,
            false => SequenceOptions::default(),
        };
        // The column's type is the sequence's.
        match &options.ty {
            Some(ty) => Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(ty.position)),
            None => Ok(IdentityDefinition { always, options, position }),
        }
    }

    /// `GENERATED ALWAYS | BY DEFAULT`: tells whether it is the first.
    pub(super) fn generated(&mut self) -> Result<bool> {
        self.expect("generated")?;
        if self.eat("always") { Ok(true) } else { self.expect_all(&["by", "default"]).map(|()| false) }
    }

    pub(super) fn sequence_options(&mut self, may_name: bool) -> Result<SequenceOptions> {
        let mut options = SequenceOptions::default();
        while self.sequence_option(&mut options, may_name)? {}
        Ok(options)
    }

    /// Tells whether there is one.
    pub(super) fn sequence_option(&mut self, options: &mut SequenceOptions, may_name: bool) -> Result<bool> {
        let position = self.position();
        let is_repeated = if self.eat("as") {
            options.ty.replace(self.type_name()?).is_some()
        } else if self.eat("increment") {
            self.eat("by");
            options.increment.replace(self.bigint()?).is_some()
        } else if self.eat("start") {
            self.eat("with");
            options.start.replace(self.bigint()?).is_some()
        } else if self.eat("restart") {
            let given = self.eat("with") || self.kind(0) == Kind::Number || self.at("-") || self.at("+");
            options.restart.replace(given.then(|| self.bigint()).transpose()?).is_some()
        } else if self.eat("minvalue") {
            options.min.replace(Some(self.bigint()?)).is_some()
        } else if self.eat("maxvalue") {
            options.max.replace(Some(self.bigint()?)).is_some()
        } else if self.eat("cache") {
            options.cache.replace(self.bigint()?).is_some()
        } else if self.eat("cycle") {
            options.cycle.replace(true).is_some()
        } else if self.eat_all(&["no", "minvalue"]) {
            options.min.replace(None).is_some()
        } else if self.eat_all(&["no", "maxvalue"]) {
            options.max.replace(None).is_some()
        } else if self.eat_phrase("no", &["cycle"])? {
            options.cycle.replace(false).is_some()
        } else if self.eat_phrase("owned", &["by"])? {
            options.owned_by.replace(self.owner()?).is_some()
        } else if self.eat_phrase("sequence", &["name"])? {
            if !may_name {
                return Err(error!(SYNTAX_ERROR, "invalid sequence option SEQUENCE NAME").at(position));
            }
            options.name.replace(self.object_name()?).is_some()
        } else {
            return Ok(false);
        };
        if is_repeated { Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position)) } else { Ok(true) }
    }

    /// `table.column` or `NONE`.
    fn owner(&mut self) -> Result<Option<(ObjectName, Ident)>> {
        let mut last = self.name()?;
        let (position, mut parts) = (last.position, Vec::new());
        while self.eat(".") {
            parts.push(std::mem::replace(&mut last, self.label()?).name);
        }
        match (parts.is_empty(), last.name.as_str()) {
            (true, "none") => Ok(None),
            (true, _) => Err(error!(SYNTAX_ERROR, "invalid OWNED BY option")
                .with_hint("Specify OWNED BY table.column or OWNED BY NONE.")
                .at(position)),
            (false, _) => Ok(Some((qualified(parts, position)?, last))),
        }
    }

    fn bigint(&mut self) -> Result<i64> {
        let position = self.position();
        if self.kind(0) != Kind::Number && !self.at("+") && !self.at("-") {
            return Err(self.unexpected());
        }
        let text = self.plain_value()?;
        text.parse().map_err(|_| {
            match text.contains(['.', 'e', 'E']) {
                true => error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bigint: \"{text}\""),
                false => error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type bigint"),
            }
            .at(position)
        })
    }
}
