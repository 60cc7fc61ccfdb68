//! `CREATE`, `ALTER` and `DROP` of roles and of policies, and the statements about all that a role owns.

use weir_types::{Error, Result, error};

use super::Parser;
use crate::ast::{AccessStatement, Ident, PolicyAction, PolicyTerms, RoleName, RoleOptions, Statement};

impl Parser<'_> {
    /// Whether the statement at hand is one for [`Parser::access_statement`].
    pub(super) fn at_access_statement(&self) -> bool {
        match (self.peek(0), self.peek(1), self.peek(2)) {
            (_, "user", "mapping") => false,
            ("create" | "alter" | "drop", "role" | "user" | "group" | "policy", _) => true,
            ("alter", "default", "privileges") | ("drop", "owned", _) => true,
            (word, ..) => matches!(word, "grant" | "revoke" | "reassign"),
        }
    }

    pub(super) fn access_statement(&mut self) -> Result<Statement> {
        let verb = self.take_text();
        if verb == "grant" || verb == "revoke" {
            return self.grant(verb == "grant").map(Statement::from);
        }
        if verb == "reassign" && !self.at("owned") {
            return Err(self.unexpected());
        }
        let noun = self.take_text();
        let statement = match (verb.as_str(), noun.as_str()) {
            (_, "policy") => self.policy(&verb)?,
            (_, "default") => self.default_privileges()?,
            (_, "owned") => {
                let roles = self.expect("by").and_then(|()| self.list(Self::role_name))?;
                match verb.as_str() {
                    "drop" => AccessStatement::DropOwned { roles, cascade: self.cascade() },
                    _ => {
                        AccessStatement::ReassignOwned { roles, to: self.expect("to").and_then(|()| self.role_name())? }
                    }
                }
            }
            ("create", _) => {
                let (name, mut options) = (self.plain_role_name()?, self.role_options(true)?);
                options.login = options.login.or((noun == "user").then_some(true));
                AccessStatement::CreateRole { name, options }
            }
            ("alter", _) => self.alter_role(noun == "group")?,
            _ => AccessStatement::DropRoles { if_exists: self.if_exists(), roles: self.list(Self::role_name)? },
        };
        Ok(statement.into())
    }

    pub(super) fn role_name(&mut self) -> Result<RoleName> {
        if self.eat("current_user") || self.eat("current_role") {
            return Ok(RoleName::CurrentUser);
        }
        if self.eat("session_user") {
            return Ok(RoleName::SessionUser);
        }
        let Ident { name, position } = if self.at_unreserved_word() { self.label()? } else { self.name()? };
        match name.as_str() {
            "public" => Ok(RoleName::Public),
            "none" => Err(reserved("none").at(position)),
            _ => Ok(RoleName::Named(name)),
        }
    }

    /// The role after `OWNER TO`, if that comes next.
    pub(super) fn new_owner(&mut self) -> Result<Option<RoleName>> {
        self.eat_phrase("owner", &["to"])?.then(|| self.role_name()).transpose()
    }

    fn plain_role_name(&mut self) -> Result<Ident> {
        let (position, word) = (self.position(), self.peek(0).to_uppercase());
        plain(self.role_name()?, &word, position)
    }

    fn alter_role(&mut self, is_group: bool) -> Result<AccessStatement> {
        let (position, word) = (self.position(), self.peek(0).to_uppercase());
        let role = (is_group || !self.eat("all")).then(|| self.role_name()).transpose()?;
        let Some(role) = role.clone().filter(|_| is_group || !matches!(self.peek(0), "in" | "set" | "reset")) else {
            let database = self.eat_phrase("in", &["database"])?.then(|| self.name()).transpose()?;
            return Ok(AccessStatement::RoleDefault { role, database, change: self.default_change()? });
        };
        if self.eat_phrase("rename", &["to"])? {
            return Ok(AccessStatement::RenameRole {
                name: plain(role, &word, position)?,
                to: self.plain_role_name()?,
            });
        }
        if !is_group {
            return Ok(AccessStatement::AlterRole { role, options: self.role_options(false)? });
        }
        let (adds, mut options) = (self.either("add", "drop")?, RoleOptions::default());
        self.expect("user")?;
        *(if adds { &mut options.members } else { &mut options.leavers }) = Some(self.list(Self::role_name)?);
        Ok(AccessStatement::AlterRole { role, options })
    }

    fn role_options(&mut self, is_new: bool) -> Result<RoleOptions> {
        self.eat("with");
        let mut options = RoleOptions::default();
        while !self.at_statement_end() {
            let position = self.position();
            if self.role_option(&mut options, is_new)? {
                return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position));
            }
        }
        Ok(options)
    }

    /// Tells whether the option was given before.
    fn role_option(&mut self, options: &mut RoleOptions, is_new: bool) -> Result<bool> {
        if self.at_all(&["unencrypted", "password"]) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "UNENCRYPTED PASSWORD is no longer supported")
                .with_hint("Remove UNENCRYPTED to store the password in encrypted form instead.")
                .at(self.position()));
        }
        if self.eat_phrase("encrypted", &["password"])? || self.eat("password") {
            let password = if self.eat("null") { None } else { Some(self.string()?) };
            return Ok(options.password.replace(password).is_some());
        }
        if self.eat_phrase("connection", &["limit"])? {
            let sign = if !self.eat("+") && self.eat("-") { -1 } else { 1 };
            return Ok(options.connection_limit.replace(sign * self.integer()?).is_some());
        }
        if self.eat_phrase("valid", &["until"])? {
            return Ok(options.valid_until.replace(self.string()?).is_some());
        }
        if is_new && self.eat("sysid") {
            return self.integer().map(|_| false);
        }
        let list = match self.peek(0) {
            "user" => &mut options.members,
            "role" if is_new => &mut options.members,
            "admin" if is_new => &mut options.admins,
            "in" if is_new && matches!(self.peek(1), "role" | "group") => {
                self.advance();
                &mut options.groups
            }
            _ => return self.role_flag(options),
        };
        self.advance();
        Ok(list.replace(self.list(Self::role_name)?).is_some())
    }

    fn role_flag(&mut self, options: &mut RoleOptions) -> Result<bool> {
        let Ident { name, position } = self.name()?;
        let flag = match name.strip_prefix("no").unwrap_or(&name) {
            "superuser" => &mut options.superuser,
            "inherit" => &mut options.inherit,
            "createrole" => &mut options.create_role,
            "createdb" => &mut options.create_db,
            "login" => &mut options.login,
            "replication" => &mut options.replication,
            "bypassrls" => &mut options.bypass_rls,
            _ => return Err(error!(SYNTAX_ERROR, "unrecognized role option \"{name}\"").at(position)),
        };
        Ok(flag.replace(!name.starts_with("no")).is_some())
    }

    fn policy(&mut self, verb: &str) -> Result<AccessStatement> {
        let (if_exists, name) = (verb == "drop" && self.if_exists(), self.name()?);
        let table = self.expect("on").and_then(|()| self.object_name())?;
        let action = match verb {
            "drop" => {
                self.cascade();
                PolicyAction::Drop { if_exists }
            }
            "alter" if self.eat_phrase("rename", &["to"])? => PolicyAction::Rename(self.name()?),
            "alter" => PolicyAction::Alter(self.policy_terms()?),
            _ => {
                let is_permissive = self.after("as", Self::policy_kind)?.unwrap_or(true);
                let command = self.after("for", Self::policy_command)?.flatten();
                PolicyAction::Create { is_permissive, command, terms: self.policy_terms()? }
            }
        };
        Ok(AccessStatement::Policy { name, table, action })
    }

    fn policy_kind(&mut self) -> Result<bool> {
        let Ident { name, position } = self.name()?;
        if name != "permissive" && name != "restrictive" {
            return Err(error!(SYNTAX_ERROR, "unrecognized row security option \"{name}\"")
                .with_hint("Only PERMISSIVE or RESTRICTIVE policies are supported currently.")
                .at(position));
        }
        Ok(name == "permissive")
    }

    fn policy_command(&mut self) -> Result<Option<&'static str>> {
        match ["select", "insert", "update", "delete"].into_iter().find(|word| self.eat(word)) {
            None => self.expect("all").map(|()| None),
            command => Ok(command),
        }
    }

    fn policy_terms(&mut self) -> Result<PolicyTerms> {
        let condition = |parser: &mut Self| parser.parenthesized(|parser| parser.sourced(Self::expr));
        let (roles, using) =
            (self.after("to", |parser| parser.list(Self::role_name))?, self.after("using", condition)?);
        let check = self.eat_phrase("with", &["check"])?.then(|| condition(self)).transpose()?;
        Ok(PolicyTerms { roles, using, check })
    }
}

impl From<AccessStatement> for Statement {
    fn from(statement: AccessStatement) -> Statement {
        Statement::Access(Box::new(statement))
    }
}

/// `word` is how the role was written.
fn plain(role: RoleName, word: &str, position: usize) -> Result<Ident> {
    match role {
        RoleName::Named(name) => Ok(Ident { name, position }),
        RoleName::Public => Err(reserved("public").at(position)),
        _ => Err(error!(RESERVED_NAME, "{word} cannot be used as a role name here").at(position)),
    }
}

fn reserved(name: &str) -> Error {
    error!(RESERVED_NAME, "role name \"{name}\" is reserved")
}
