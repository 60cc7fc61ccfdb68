//! Enums, composite types and domains as pieces.

use weir_parser::quote_identifier;
use weir_plan::Reads;
use weir_types::{Form, Result, Type};

use super::Describer;
use crate::catalog::UserType;
use crate::deploy::piece::{Change, Key, Kind, Piece};

impl Describer<'_> {
    /// Gives its noun.
    pub(super) fn user_type(&mut self, defined: &UserType, name: &str) -> Result<&'static str> {
        let (id, form) = (defined.id(), defined.form());
        let (noun, essence, labels) = match &form {
            Form::Domain(base) => ("domain", Some(format!("domain {}", self.writer.type_text(*base))), None),
            Form::Row(_) => ("type", Some("row".to_owned()), None),
            Form::Enum(labels) => ("type", None, Some(labels.iter().map(|(_, label)| label.clone()).collect())),
        };
        // One key for all three, so that one can take the place of another.
        let (key, change) = (Key::new(Kind::Type, format!("type {name}")), Change::Type { name: name.into(), labels });
        let piece = Piece { key: key.clone(), essence, change, ..self.whole(id, Kind::Type, noun, name)? };
        self.add_owned(piece, id, &noun.to_uppercase(), name);
        match form {
            Form::Domain(base) => self.domain(defined, base, &key, name)?,
            Form::Row(fields) => {
                let mut keys = Vec::new();
                for (at, field) in fields.iter().flatten().enumerate() {
                    let (own, ty) = (quote_identifier(&field.name), self.writer.type_text(field.ty));
                    let alter =
                        |verb: &str, rest: &str| format!("ALTER TYPE {name} {verb} ATTRIBUTE {own}{rest} CASCADE");
                    let attribute = Key::new(Kind::Attribute, format!("attribute {name}.{own}"));
                    let piece = Piece::new(attribute.clone(), alter("ADD", &format!(" {ty}")), alter("DROP", ""));
                    let change = Change::Alter(alter("ALTER", &format!(" TYPE {ty}")));
                    self.pieces.push(piece.under(&key).inline().changed_by(change).losing("its values"));
                    self.comment(&attribute, (id, at + 1), &format!("COLUMN {name}.{own}"));
                    keys.push(attribute);
                }
                self.order(&key, None, keys);
            }
            Form::Enum(_) => {}
        }
        Ok(noun)
    }

    fn domain(&mut self, defined: &UserType, base: Type, parent: &Key, name: &str) -> Result<()> {
        let Some(rules) = &defined.domain else { return Ok(()) };
        let part = |kind, label: &str, set: &str, reset: &str| {
            let [create, drop] = [set, reset].map(|action| format!("ALTER DOMAIN {name} {action}"));
            Piece::new(Key::new(kind, format!("{label} of domain {name}")), create, drop).under(parent)
        };
        if let Some(default) = &rules.default {
            let set = format!("SET DEFAULT {}", self.writer.expr(default, Reads::Nothing(base))?);
            self.pieces.push(part(Kind::Default, "default", &set, "DROP DEFAULT").inline().changed_by(Change::Repeat));
        }
        self.pieces
            .extend(rules.not_null.then(|| part(Kind::NotNull, "not null", "SET NOT NULL", "DROP NOT NULL").inline()));
        for check in &rules.checks {
            let (own, test) = (quote_identifier(&check.name), self.writer.constraint(check.id)?.unwrap_or_default());
            let (add, drop) = (format!("ADD CONSTRAINT {own} {test}"), format!("DROP CONSTRAINT {own}"));
            let piece = part(Kind::Constraint, &format!("constraint {own}"), &add, &drop);
            let piece = if check.validated { piece.inline() } else { piece };
            self.add_commented(piece, check.id, &format!("CONSTRAINT {own} ON DOMAIN {name}"));
        }
        Ok(())
    }
}
