//! Roles, owners and grants as pieces. An object that is the first superuser's, with the privileges that its kind
//! starts with, has none.

use std::collections::BTreeMap;

use weir_parser::quote_identifier;
use weir_plan::ObjectId;
use weir_types::{Privileges, Result, Value};

use super::{Describer, lowered, schema_path};
use crate::catalog::role::DATABASE_OWNER;
use crate::catalog::{Acl, DefaultRights, EVERYONE, Grant, LANGUAGES, Object, Role, SUPERUSER, Securable};
use crate::deploy::files::{safe_name, setting_value};
use crate::deploy::piece::{Change, Key, Kind, Piece};
use crate::system::qualified;

/// For the privileges that are about nothing in a user's schema.
pub const PRIVILEGES_FILE: &str = "privileges.sql";

/// The privileges of one grant, and those of them that may be passed on.
type Held = (Privileges, Privileges);

/// What a list of grants is about.
struct Subject<'a> {
    /// What comes before `GRANT`.
    lead: &'a str,
    /// What comes after `ON`.
    object: &'a str,
    /// In parentheses, or nothing.
    column: &'a str,
    owner: ObjectId,
}

impl Describer<'_> {
    pub(super) fn role(&mut self, role: &Role) -> Result<String> {
        let (name, catalog) = (quote_identifier(&role.name), self.catalog);
        let key = role_key(&role.name);
        if !role.is_required() {
            let change = Change::Role(format!("ALTER ROLE {name}"), self.attributes(role));
            let piece = self.whole(role.id, Kind::Role, "role", &name)?.changed_by(change);
            self.add_commented(piece, role.id, &format!("ROLE {name}"));
        }
        let mut groups =
            Vec::from_iter(role.memberships.iter().filter_map(|it| Some((catalog.role_by_id(it.role)?, it))));
        groups.retain(|(group, _)| role.id == SUPERUSER || !role.is_required() || !group.is_required());
        groups.sort_by_key(|(group, _)| &group.name);
        let parent = (!role.is_required()).then_some(key.clone());
        for (group, membership) in groups {
            let (own, option) =
                (quote_identifier(&group.name), if membership.is_admin { " WITH ADMIN OPTION" } else { "" });
            let key = Key::new(Kind::Membership, format!("membership of {name} in {own}"));
            let piece = Piece::new(key, format!("GRANT {own} TO {name}{option}"), format!("REVOKE {own} FROM {name}"));
            self.pieces.push(Piece { parent: parent.clone(), change: Change::Member(role_key(&group.name)), ..piece });
        }
        let own = catalog.defaults().filter(|it| it.database.is_none() && it.role == Some(role.id) && parent.is_some());
        let mut settings = Vec::from_iter(own.flat_map(|it| &it.values));
        settings.sort();
        for (setting, value) in settings {
            let word = Vec::from_iter(setting.split('.').map(quote_identifier)).join(".");
            let set = format!("ALTER ROLE {name} SET {word} = {}", setting_value(setting, value));
            self.property(&key, setting, set, format!("ALTER ROLE {name} RESET {word}"));
        }
        Ok(format!("roles/{}.sql", safe_name(&role.name)))
    }

    /// `subject` is what follows `ALTER`.
    pub(super) fn owner(&mut self, parent: &Key, id: ObjectId, subject: &str) {
        let (owner, usual) = (self.catalog.owner(id), if self.is_public(id) { DATABASE_OWNER } else { SUPERUSER });
        if owner != usual {
            let [create, drop] = [owner, usual].map(|role| format!("ALTER {subject} OWNER TO {}", self.grantee(role)));
            let key = Key::new(Kind::Owner, format!("owner of {}", parent.name));
            self.pieces.push(Piece::new(key, create, drop).under(parent).changed_by(Change::Repeat));
        }
    }

    /// `object` is what follows `ON`.
    pub(super) fn grants(&mut self, parent: &Key, id: ObjectId, object: &str) {
        let (owner, Some(kind)) = (self.catalog.owner(id), self.catalog.securable(id)) else { return };
        let mut usual = kind.first_acl(owner);
        if self.is_public(id) {
            usual.merge(Grant::plain(EVERYONE, owner, Privileges::USAGE));
        }
        let subject = Subject { lead: "", object, column: "", owner };
        self.differences(Some(parent), Kind::Grant, &subject, &usual, &self.catalog.effective_acl(id));
    }

    pub(super) fn column_grants(&mut self, parent: Option<&Key>, (id, at): (ObjectId, usize), table: &str, name: &str) {
        let Some(acl) = self.catalog.column_acl(id, at) else { return };
        let (object, column) = (&format!("TABLE {table}"), &format!(" ({name})"));
        let subject = Subject { lead: "", object, column, owner: self.catalog.owner(id) };
        self.differences(parent, Kind::Grant, &subject, &Acl::default(), acl);
    }

    /// Of what every database has, only the grants are a user's.
    pub(super) fn system_grants(&mut self, object: &Object) -> Option<String> {
        let id = self.catalog.rights(object.id())?.subject;
        let name = match object {
            Object::Schema(schema) => format!("SCHEMA {}", schema.name),
            _ => format!("TABLE {}", self.catalog.relation(id).map(|it| qualified(&it.table.schema, &it.table.name))?),
        };
        let subject = Subject { lead: "", object: &name, column: "", owner: SUPERUSER };
        self.differences(None, Kind::Grant, &subject, &self.catalog.system_acl(id)?, &self.catalog.effective_acl(id));
        for (at, column) in self.catalog.relation(id).iter().flat_map(|it| it.table.visible_columns()) {
            self.column_grants(None, (id, at), name.trim_start_matches("TABLE "), &quote_identifier(&column.name));
        }
        Some(PRIVILEGES_FILE.to_owned())
    }

    pub(super) fn languages(&mut self) {
        for (id, name) in LANGUAGES {
            let subject = Subject { lead: "", object: &format!("LANGUAGE {name}"), column: "", owner: SUPERUSER };
            let usual = Securable::Language.first_acl(SUPERUSER);
            self.differences(None, Kind::Grant, &subject, &usual, &self.catalog.effective_acl(id));
        }
    }

    pub(super) fn default_grants(&mut self, DefaultRights { role, schema, kind, acl, .. }: &DefaultRights) -> String {
        let name = schema.map(|id| self.catalog.bare_name(id));
        let place = name.map(|name| format!(" IN SCHEMA {}", quote_identifier(name))).unwrap_or_default();
        let lead = &format!("ALTER DEFAULT PRIVILEGES FOR ROLE {}{place} ", self.grantee(*role));
        let object = match kind {
            Securable::Table => "TABLES",
            Securable::Sequence => "SEQUENCES",
            Securable::Function => "FUNCTIONS",
            Securable::Type => "TYPES",
            _ => "SCHEMAS",
        };
        let parent = name.map(|name| Key::new(Kind::Schema, format!("schema {}", quote_identifier(name))));
        let usual = crate::ddl::access::neutral(*role, *schema, *kind);
        let subject = Subject { lead, object, column: "", owner: *role };
        self.differences(parent.as_ref(), Kind::DefaultGrant, &subject, &usual, acl);
        name.map_or(PRIVILEGES_FILE.to_owned(), schema_path)
    }

    /// A piece for each grantee and grantor whose grant is not the usual one.
    fn differences(&mut self, parent: Option<&Key>, kind: Kind, subject: &Subject<'_>, usual: &Acl, actual: &Acl) {
        let mut all = BTreeMap::<(String, String), [Held; 2]>::new();
        for (side, acl) in [usual, actual].into_iter().enumerate() {
            for Grant { grantee, grantor, privileges, options } in &acl.0 {
                let by = (*grantor != subject.owner).then(|| format!(" GRANTED BY {}", self.grantee(*grantor)));
                all.entry((by.unwrap_or_default(), self.grantee(*grantee))).or_default()[side] =
                    (*privileges, *options);
            }
        }
        let Subject { lead, object, column, .. } = subject;
        for ((by, grantee), [usual, actual]) in all.into_iter().filter(|(_, [usual, actual])| usual != actual) {
            let name = match lead.trim_start_matches("ALTER DEFAULT PRIVILEGES") {
                "" => format!("privileges of {grantee} on {}{column}{by}", lowered(object)),
                scope => format!("default privileges of {grantee} on {object}{}", scope.trim_end()),
            };
            let turn = |from, to| statements(subject, (&grantee, &by), from, to);
            let piece = Piece::new(Key::new(kind, name), turn(usual, actual), turn(actual, usual));
            self.pieces.push(Piece { parent: parent.cloned(), ..piece });
        }
    }

    fn attributes(&self, Role { attributes, .. }: &Role) -> Vec<String> {
        let switches = [
            (attributes.is_superuser, "SUPERUSER"),
            (attributes.inherits, "INHERIT"),
            (attributes.creates_roles, "CREATEROLE"),
            (attributes.creates_databases, "CREATEDB"),
            (attributes.logs_in, "LOGIN"),
            (attributes.replicates, "REPLICATION"),
            (attributes.bypasses_policies, "BYPASSRLS"),
        ];
        let until = attributes.valid_until.map(|at| Value::TimestampTz(at).to_text(&self.session.context.locale));
        let until = format!("VALID UNTIL '{}'", until.as_deref().unwrap_or("infinity"));
        let words = switches.map(|(on, word)| format!("{}{word}", if on { "" } else { "NO" }));
        words.into_iter().chain([format!("CONNECTION LIMIT {}", attributes.connection_limit), until]).collect()
    }

    fn grantee(&self, role: ObjectId) -> String {
        self.catalog.role_by_id(role).map_or("PUBLIC".to_owned(), |it| quote_identifier(&it.name).into_owned())
    }

    /// By its name, since one that was dropped and made again is like any other.
    fn is_public(&self, id: ObjectId) -> bool {
        self.catalog.schema("public") == Some(id)
    }
}

fn role_key(name: &str) -> Key {
    Key::new(Kind::Role, format!("role {}", quote_identifier(name)))
}

/// What turns one grant into another.
fn statements(subject: &Subject<'_>, (grantee, by): (&str, &str), from: Held, to: Held) -> String {
    let Subject { lead, object, column, .. } = subject;
    let cascade = if from.1.is_empty() { "" } else { " CASCADE" };
    let (taken, given) = (format!("FROM {grantee}{by}{cascade}"), format!("TO {grantee}{by}"));
    let forms = [
        ("REVOKE", from.0 - to.0, &taken),
        ("REVOKE GRANT OPTION FOR", (from.1 - to.1) & to.0, &taken),
        ("GRANT", to.0 - from.0 - to.1, &given),
        ("GRANT", to.1 - from.1, &format!("TO {grantee} WITH GRANT OPTION{by}")),
    ];
    let statement = |(verb, privileges, end): (&str, Privileges, &String)| {
        let words = Vec::from_iter(privileges.each().map(|(_, word)| format!("{}{column}", word.to_uppercase())));
        (!words.is_empty()).then(|| format!("{lead}{verb} {} ON {object} {end}", words.join(", ")))
    };
    Vec::from_iter(forms.into_iter().filter_map(statement)).join(";\n")
}
