//! `ALTER TABLE`, `ALTER SEQUENCE`, and renaming.

use weir_types::{Error, Result, error};

use super::Parser;
use super::constraint::Constraint;
use crate::ast::{
    AlterAction, AlterSequence, AlterTable, Constraints, Ident, NamedOption, ObjectKind, ObjectName, OptionValue,
    Rename, RenamedPart, ReplicaIdentity, SequenceOptions, Statement,
};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> Result<Statement> {
        let position = self.advance().start;
        if let Some(class) = self.routine_class() {
            return self.alter_function(class);
        }
        if self.at("trigger") {
            return self.alter_trigger();
        }
        let (kind, noun) = self.object_kind().ok_or_else(|| self.other_kind("ALTER", position))?;
        if kind == ObjectKind::Schema {
            let name = self.name()?;
            if let Some(role) = self.new_owner()? {
                return Ok(crate::ast::AccessStatement::SetOwner(crate::ast::Owned::Schema(name), role).into());
            }
            self.expect_all(&["rename", "to"])?;
            return Ok(Statement::RenameSchema { name, to: self.name()? });
        }
        self.refuse(&[(&["all"], &format!("ALTER {noun} ALL IN TABLESPACE"))])?;
        let if_exists = self.if_exists();
        let name = if kind == ObjectKind::Table { self.relation()? } else { self.object_name()? };
        self.refuse_extension_dependency()?;
        if self.eat("rename") {
            let part = self.renamed_part(kind)?;
            self.expect("to")?;
            return Ok(Statement::Rename(Box::new(Rename { kind, name, if_exists, part, to: self.name()? })));
        }
        if kind != ObjectKind::Index && self.eat_all(&["set", "schema"]) {
            let (part, to) = (RenamedPart::Schema, self.name()?);
            return Ok(Statement::Rename(Box::new(Rename { kind, name, if_exists, part, to })));
        }
        if matches!(kind, ObjectKind::Sequence | ObjectKind::LiveView | ObjectKind::Matcher)
            && let Some(role) = self.new_owner()?
        {
            let actions = vec![AlterAction::SetOwner(role)];
            return Ok(Statement::AlterTable(Box::new(AlterTable { kind, table: name, if_exists, actions })));
        }
        match kind {
            ObjectKind::Table | ObjectKind::View | ObjectKind::MaterializedView | ObjectKind::Index => {
                let actions = self.list(|parser| parser.alter_action(&name))?;
                Ok(Statement::AlterTable(Box::new(AlterTable { kind, table: name, if_exists, actions })))
            }
            ObjectKind::Stream => {
                let actions = self.list(|parser| parser.stream_action(&name))?;
                Ok(Statement::AlterTable(Box::new(AlterTable { kind, table: name, if_exists, actions })))
            }
            ObjectKind::Matcher => self.alter_matcher(name, if_exists),
            ObjectKind::Sequence => self.alter_sequence(name, if_exists),
            _ if self.class(0).is_none() => Err(self.unexpected()),
            _ => Err(Error::unsupported(format!("ALTER {noun} {}", self.peek(0).to_uppercase())).at(position)),
        }
    }

    fn renamed_part(&mut self, kind: ObjectKind) -> Result<RenamedPart> {
        if self.at("to") || matches!(kind, ObjectKind::Index | ObjectKind::Sequence | ObjectKind::Matcher) {
            return Ok(RenamedPart::Whole);
        }
        if self.eat("constraint") {
            return self.name().map(RenamedPart::Constraint);
        }
        self.eat("column");
        self.name().map(RenamedPart::Column)
    }

    fn alter_sequence(&mut self, name: ObjectName, if_exists: bool) -> Result<Statement> {
        let logged = self.after("set", |parser| parser.either("logged", "unlogged"))?;
        let options = if logged.is_some() { SequenceOptions::default() } else { self.sequence_options(false)? };
        if logged.is_none() && options == SequenceOptions::default() {
            return Err(self.unexpected());
        }
        Ok(Statement::AlterSequence(Box::new(AlterSequence { name, if_exists, logged, options })))
    }

    fn stream_action(&mut self, stream: &ObjectName) -> Result<AlterAction> {
        if self.eat_phrase("advance", &["watermark", "to"])? {
            return self.expr().map(AlterAction::AdvanceWatermark);
        }
        self.refuse(&[(&["add", "watermark", "for"], "ALTER STREAM ADD WATERMARK")])
            .map_err(|error| error.with_hint("CREATE OR REPLACE STREAM can add one, and keeps the rows."))?;
        self.alter_action(stream)
    }

    fn alter_action(&mut self, table: &ObjectName) -> Result<AlterAction> {
        if self.eat("add") {
            return self.addition(table);
        }
        if let Some(action) = self.trigger_action()? {
            return Ok(action);
        }
        if self.eat_all(&["drop", "constraint"]) {
            let (if_exists, name) = (self.if_exists(), self.name()?);
            return Ok(AlterAction::DropConstraint { name, if_exists, cascade: self.cascade() });
        }
        if self.eat("drop") {
            self.eat("column");
            let (if_exists, column) = (self.if_exists(), self.name()?);
            return Ok(AlterAction::DropColumn { column, if_exists, cascade: self.cascade() });
        }
        if self.eat_phrase("validate", &["constraint"])? {
            return Ok(AlterAction::ValidateConstraint { name: self.name()? });
        }
        if self.eat_all(&["alter", "constraint"]) {
            return Ok(AlterAction::AlterConstraint { name: self.name()?, timing: self.attributes(false)?.0 });
        }
        if let Some(role) = self.new_owner()? {
            return Ok(AlterAction::SetOwner(role));
        }
        let switches: [(&[&str], _, _); 4] = [
            (&["enable", "row"], false, true),
            (&["disable", "row"], false, false),
            (&["force", "row"], true, true),
            (&["no", "force", "row"], true, false),
        ];
        if let Some((_, force, on)) = switches.into_iter().find(|(words, ..)| self.eat_all(words)) {
            return self.expect_all(&["level", "security"]).map(|()| AlterAction::SetRowSecurity { force, on });
        }
        if self.eat_all(&["set", "tablespace"]) {
            return self.name().map(AlterAction::SetTablespace);
        }
        if self.eat_all(&["set", "without", "oids"]) {
            // No table has them.
            return Ok(AlterAction::SetOptions(Vec::new()));
        }
        if let Some(action) = self.table_mark()? {
            return Ok(action);
        }
        if self.peek(1) == "(" && matches!(self.peek(0), "set" | "reset") {
            let action = if self.either("set", "reset")? { AlterAction::SetOptions } else { AlterAction::ResetOptions };
            return self.option_list().map(action);
        }
        let what = match (self.peek(0), self.peek(1)) {
            ("alter", _) => return self.alter_column(),
            ("set", "logged" | "unlogged") => {
                self.advance();
                return self.either("logged", "unlogged").map(AlterAction::SetLogged);
            }
            (word @ ("enable" | "disable" | "inherit" | "no" | "force" | "attach" | "detach" | "options"), _) => {
                word.to_owned()
            }
            _ => return Err(self.unexpected()),
        };
        Err(self.unsupported(&format!("ALTER TABLE {}", what.to_uppercase())))
    }

    fn table_mark(&mut self) -> Result<Option<AlterAction>> {
        Ok(Some(if self.eat_all(&["set", "without", "cluster"]) {
            AlterAction::ClusterOn(None)
        } else if self.eat_phrase("cluster", &["on"])? {
            AlterAction::ClusterOn(Some(self.name()?))
        } else if self.eat_all(&["set", "access", "method"]) {
            AlterAction::SetAccessMethod(self.name()?)
        } else if self.eat_phrase("not", &["of"])? {
            AlterAction::OfType(None)
        } else if self.eat("of") {
            AlterAction::OfType(Some(self.type_name()?))
        } else if self.eat_phrase("replica", &["identity"])? {
            AlterAction::SetReplicaIdentity(match self.eat_phrase("using", &["index"])? {
                true => ReplicaIdentity::Index(self.name()?),
                false if self.eat("full") => ReplicaIdentity::Full,
                false if self.eat("nothing") => ReplicaIdentity::Nothing,
                false => self.expect("default").map(|()| ReplicaIdentity::Default)?,
            })
        } else {
            return Ok(None);
        }))
    }

    fn addition(&mut self, table: &ObjectName) -> Result<AlterAction> {
        if self.at_table_constraint() {
            return Ok(match self.table_constraint(true)? {
                Constraint::Key(key) => AlterAction::AddKey(key),
                Constraint::Check(check) => AlterAction::AddCheck(check),
                Constraint::ForeignKey(key) => AlterAction::AddForeignKey(key),
            });
        }
        self.eat("column");
        let (if_not_exists, mut constraints) = (self.if_not_exists()?, Constraints::default());
        let column = Box::new(self.column(table, &mut constraints)?);
        Ok(AlterAction::AddColumn { column, constraints, if_not_exists })
    }

    fn alter_column(&mut self) -> Result<AlterAction> {
        self.advance();
        self.eat("column");
        let column = match self.kind(0) {
            Kind::Number => Ident { position: self.position(), name: self.integer()?.to_string() },
            _ => self.name()?,
        };
        if self.peek(1) == "(" && matches!(self.peek(0), "set" | "reset") {
            let sets = self.either("set", "reset")?;
            return Ok(AlterAction::SetColumnOptions { column, options: self.option_list()?, sets });
        }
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
        if matches!(self.peek(1), "statistics" | "storage" | "compression") && self.eat("set") {
            let name = self.label()?;
            let is_default = name.name == "compression" && self.at("default");
            let value = if is_default { self.take_text() } else { self.plain_value()? };
            let hint = NamedOption { name, value: Some(OptionValue::Text(value)) };
            return Ok(AlterAction::SetHint { column, hint });
        }
        if self.eat_all(&["drop", "expression"]) {
            return Ok(AlterAction::DropExpression { column, if_exists: self.if_exists() });
        }
        if self.eat_all(&["drop", "identity"]) {
            return Ok(AlterAction::DropIdentity { column, if_exists: self.if_exists() });
        }
        if self.eat("add") {
            return Ok(AlterAction::AddIdentity { column, identity: Box::new(self.identity()?) });
        }
        if self.eat("type") || self.eat_all(&["set", "data", "type"]) {
            let (ty, collation) = (self.type_name()?, self.after("collate", Self::object_name)?);
            return Ok(AlterAction::SetType { column, ty, collation, using: self.after("using", Self::expr)? });
        }
        match self.peek(0) {
            "options" => Err(self.unsupported("ALTER COLUMN OPTIONS")),
            "set" | "restart" => self.identity_changes(column),
            _ => Err(self.unexpected()),
        }
    }

    fn identity_changes(&mut self, column: Ident) -> Result<AlterAction> {
        let (mut always, mut options) = (None, SequenceOptions::default());
        while self.at("restart") || self.at("set") {
            let (set, position) = (self.eat("set"), self.position());
            let word = self.peek(0);
            if set && matches!(word, "as" | "restart" | "owned") {
                let option = if word == "owned" { "owned_by" } else { word };
                return Err(error!(SYNTAX_ERROR, "sequence option \"{option}\" not supported here").at(position));
            }
            if self.at("generated") {
                if always.replace(self.generated()?).is_some() {
                    return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position));
                }
            } else if !self.sequence_option(&mut options, false)? {
                return Err(self.unexpected());
            }
        }
        Ok(AlterAction::SetIdentity { column, always, options: Box::new(options) })
    }

    pub(super) fn refuse_extension_dependency(&self) -> Result<()> {
        self.refuse(&[(&["depends"], "DEPENDS ON EXTENSION"), (&["no", "depends"], "NO DEPENDS ON EXTENSION")])
    }
}
