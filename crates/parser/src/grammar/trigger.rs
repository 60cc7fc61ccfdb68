//! `CREATE`, `ALTER` and `DROP TRIGGER`, and enabling one.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{
    AlterAction, CreateTrigger, Ident, ObjectName, Statement, TriggerEvent, TriggerMode, TriggerMoment,
    TriggerStatement,
};
use crate::lexer::{Kind, error_near};

impl Parser<'_> {
    pub(super) fn create_trigger(&mut self, or_replace: bool) -> Result<Statement> {
        let is_constraint = self.eat("constraint");
        self.expect("trigger")?;
        let name = self.name()?;
        let moment = match self.peek(0) {
            "before" if !is_constraint => self.expect("before").map(|()| TriggerMoment::Before),
            "instead" if !is_constraint => self.expect_all(&["instead", "of"]).map(|()| TriggerMoment::InsteadOf),
            _ => self.expect("after").map(|()| TriggerMoment::After),
        }?;
        let (events, columns) = self.trigger_events()?;
        let table = self.expect("on").and_then(|()| self.object_name())?;
        let (mut referenced, mut timing, mut transitions, mut for_each_row) = (None, None, Vec::new(), is_constraint);
        if is_constraint {
            referenced = self.after("from", Self::object_name)?;
            timing = Some(self.attributes(false)?.0);
            self.expect_all(&["for", "each", "row"])?;
        } else {
            if self.eat("referencing") {
                while transitions.is_empty() || matches!(self.peek(0), "old" | "new") {
                    transitions.push(self.transition()?);
                }
            }
            if self.eat("for") {
                self.eat("each");
                for_each_row = self.either("row", "statement")?;
            }
        }
        let condition = self.after("when", |parser| parser.parenthesized(|parser| parser.sourced(Self::expr)))?;
        self.expect("execute").and_then(|()| self.either("function", "procedure"))?;
        let function = self.function_name()?;
        let arguments =
            if self.eat_all(&["(", ")"]) { Vec::new() } else { self.parenthesized_list(Self::trigger_argument)? };
        if is_constraint && or_replace {
            return Err(error!(FEATURE_NOT_SUPPORTED, "CREATE OR REPLACE CONSTRAINT TRIGGER is not supported"));
        }
        Ok(Statement::Trigger(Box::new(TriggerStatement::Create(Box::new(CreateTrigger {
            name,
            or_replace,
            moment,
            events,
            columns,
            table,
            timing,
            referenced,
            transitions,
            for_each_row,
            condition,
            function,
            arguments,
        })))))
    }

    pub(super) fn alter_trigger(&mut self) -> Result<Statement> {
        self.advance();
        let (name, table) = self.trigger_name()?;
        self.refuse_extension_dependency()?;
        self.expect_all(&["rename", "to"])?;
        Ok(Statement::Trigger(Box::new(TriggerStatement::Rename { name, table, to: self.name()? })))
    }

    pub(super) fn drop_trigger(&mut self) -> Result<Statement> {
        self.advance();
        let (if_exists, (name, table)) = (self.if_exists(), self.trigger_name()?);
        // Nothing depends on a trigger.
        self.cascade();
        Ok(Statement::Trigger(Box::new(TriggerStatement::Drop { name, table, if_exists })))
    }

    /// `name ON table`
    pub(super) fn trigger_name(&mut self) -> Result<(Ident, ObjectName)> {
        Ok((self.name()?, self.expect("on").and_then(|()| self.object_name())?))
    }

    /// `ENABLE TRIGGER` or one of its kin, if that follows.
    pub(super) fn trigger_action(&mut self) -> Result<Option<AlterAction>> {
        let phrases: [(&[&str], _); 4] = [
            (&["enable", "trigger"], TriggerMode::Origin),
            (&["enable", "replica", "trigger"], TriggerMode::Replica),
            (&["enable", "always", "trigger"], TriggerMode::Always),
            (&["disable", "trigger"], TriggerMode::Disabled),
        ];
        let Some((phrase, mode)) = phrases.into_iter().find(|(phrase, _)| self.eat_all(phrase)) else {
            return Ok(None);
        };
        let with_keys = phrase.len() == 2 && self.eat("all");
        let name = if with_keys || (phrase.len() == 2 && self.eat("user")) { None } else { Some(self.name()?) };
        Ok(Some(AlterAction::SetTriggerMode { name, with_keys, mode }))
    }

    fn trigger_events(&mut self) -> Result<(Vec<TriggerEvent>, Vec<Ident>)> {
        let (mut events, mut columns) = (Vec::new(), Vec::new());
        while events.is_empty() || self.eat("or") {
            let event = TriggerEvent::ALL.into_iter().find(|event| self.peek(0).eq_ignore_ascii_case(event.name()));
            let event = event.ok_or_else(|| self.unexpected())?;
            let position = self.advance().start;
            if event == TriggerEvent::Update && self.eat("of") {
                columns = self.list(Self::name)?;
            }
            if events.contains(&event) {
                let (near, position) =
                    if event == TriggerEvent::Update { ("ON", self.position()) } else { (event.name(), position) };
                return Err(error_near("duplicate trigger events specified", near, position));
            }
            events.push(event);
        }
        events.sort_unstable();
        Ok((events, columns))
    }

    fn transition(&mut self) -> Result<(bool, Ident)> {
        let is_new = self.either("new", "old")?;
        if !self.either("table", "row")? {
            return Err(error!(
                FEATURE_NOT_SUPPORTED,
                "ROW variable naming in the REFERENCING clause is not supported"
            )
            .with_hint("Use OLD TABLE or NEW TABLE for naming transition tables."));
        }
        self.eat("as");
        Ok((is_new, self.name()?))
    }

    fn trigger_argument(&mut self) -> Result<String> {
        match self.kind(0) {
            Kind::Number => Ok(self.integer().map_or_else(|_| self.take_text(), |number| number.to_string())),
            Kind::String => self.string(),
            _ => self.label().map(|word| word.name),
        }
    }
}
