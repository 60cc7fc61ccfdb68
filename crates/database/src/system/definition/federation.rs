//! `SHOW CREATE` of secrets, connections, sources, sinks and tokens. Stars stand for what is secret, and are refused if run.

use weir_parser::{quote_identifier, quote_literal};

use super::create::Script;
use super::qualified;
use crate::catalog::{ConnectionEntry, Duty, Object, Pipe, Secret, Token};
use crate::federation::MASK;
use crate::system::federation::connection_option;

impl Script<'_> {
    pub(super) fn secret(&mut self, secret: &Secret) {
        self.object(secret.id, "SECRET", &qualified(&secret.schema, &secret.name), &format!(" AS '{MASK}'"));
    }

    /// If it is run, it makes another token.
    pub(super) fn token(&mut self, token: &Token) {
        let end = token.valid_until.map(weir_types::Value::TimestampTz);
        let options = end.map(|end| format!(" WITH (valid_until = '{end}')")).unwrap_or_default();
        let rest = format!(" FOR {}{options}", quote_identifier(self.writer.catalog.role_name(token.role)));
        self.object(token.id, "TOKEN", &qualified(&token.schema, &token.name), &rest);
    }

    pub(super) fn connection(&mut self, connection: &ConnectionEntry) {
        let options = connection.options.iter().map(|option| connection_option(self.writer.catalog, option));
        let rest = format!(" WITH (type = '{}', {})", connection.kind, Vec::from_iter(options).join(", "));
        self.object(connection.id, "CONNECTION", &qualified(&connection.schema, &connection.name), &rest);
    }

    pub(super) fn pipe(&mut self, pipe: &Pipe) {
        self.written_under(&pipe.settings);
        let name = |id| match self.writer.catalog.object(id) {
            Some(Object::Schema(schema)) => format!("SCHEMA {}", quote_identifier(&schema.name)),
            object => object.and_then(Object::schema_and_name).map(|it| qualified(it.0, it.1)).unwrap_or_default(),
        };
        let (connection, end) = (name(pipe.connection), name(pipe.end));
        let (kind, ends) = match pipe.duty {
            Duty::Source => ("SOURCE", format!(" FROM CONNECTION {connection} INTO {end}")),
            _ => ("SINK", format!(" FROM {end} INTO CONNECTION {connection}")),
        };
        let option =
            |(name, value): &(String, String)| format!("{} = {}", quote_identifier(name), quote_literal(value));
        let options = Vec::from_iter(pipe.options.0.iter().map(option)).join(", ");
        let options = if options.is_empty() { options } else { format!(" WITH ({options})") };
        let name = qualified(&pipe.schema, &pipe.name);
        self.object(pipe.id, kind, &name, &format!("{ends}{options}"));
        self.statements.extend(pipe.is_paused.then(|| format!("ALTER {kind} {name} PAUSE")));
    }
}
