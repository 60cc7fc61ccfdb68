//! `GRANT`, `REVOKE` and `ALTER DEFAULT PRIVILEGES`.

use weir_types::{Result, error};

use super::Parser;
use crate::ast::{
    AccessStatement, Granted, GrantedKind, MembershipChange, NamedKind, Privilege, PrivilegeChange, RoleName,
};

impl Parser<'_> {
    /// What follows the verb.
    pub(super) fn grant(&mut self, grants: bool) -> Result<AccessStatement> {
        let is_admin_only = !grants && self.eat_all(&["admin", "option", "for"]);
        let is_option_only = !grants && !is_admin_only && self.eat_phrase("grant", &["option", "for"])?;
        let privileges = self.privileges()?;
        if is_option_only || (!is_admin_only && self.at("on")) || privileges.iter().any(|it| it.name.is_none()) {
            let objects = self.expect("on").and_then(|()| self.granted())?;
            return Ok(AccessStatement::Privileges(objects, self.grantees(grants, privileges, is_option_only)?));
        }
        self.expect(if grants { "to" } else { "from" })?;
        if privileges.iter().any(|role| !role.columns.is_empty()) {
            return Err(error!(INVALID_GRANT_OPERATION, "column names cannot be included in GRANT/REVOKE ROLE"));
        }
        let (roles, members) = (privileges.into_iter().filter_map(|it| it.name).collect(), self.list(Self::role_name)?);
        let admin_option = is_admin_only || (grants && self.eat_phrase("with", &["admin", "option"])?);
        let grantor = self.grantor()?;
        if !grants {
            self.cascade();
        }
        Ok(AccessStatement::Membership(MembershipChange { grants, roles, members, admin_option, grantor }))
    }

    /// What follows `ALTER DEFAULT`.
    pub(super) fn default_privileges(&mut self) -> Result<AccessStatement> {
        self.advance();
        let (mut roles, mut schemas) = (Vec::new(), Vec::new());
        while matches!(self.peek(0), "for" | "in") {
            let position = self.position();
            let is_repeated = if self.eat_phrase("in", &["schema"])? {
                !std::mem::replace(&mut schemas, self.list(Self::name)?).is_empty()
            } else {
                self.expect("for").and_then(|()| self.either("role", "user"))?;
                !std::mem::replace(&mut roles, self.list(Self::role_name)?).is_empty()
            };
            if is_repeated {
                return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position));
            }
        }
        let grants = self.either("grant", "revoke")?;
        let is_option_only = !grants && self.eat_phrase("grant", &["option", "for"])?;
        let privileges = self.privileges()?;
        self.expect("on")?;
        let kind = self.plural_kind(&["tables", "sequences", "functions", "routines", "types", "schemas"])?;
        let change = self.grantees(grants, privileges, is_option_only)?;
        Ok(AccessStatement::DefaultPrivileges { roles, schemas, kind, change })
    }

    /// Takes `FUNCTION`, `PROCEDURE` or `ROUTINE`.
    pub(super) fn granted_routine(&mut self) -> Option<GrantedKind> {
        use GrantedKind::{Functions, Procedures, Routines};
        let kinds = [("function", Functions), ("procedure", Procedures), ("routine", Routines)];
        kinds.into_iter().find(|(word, _)| self.eat(word)).map(|(_, kind)| kind)
    }

    fn privileges(&mut self) -> Result<Vec<Privilege>> {
        if self.eat("all") {
            self.eat("privileges");
            return Ok(vec![Privilege { name: None, columns: self.optional_list(Self::name)? }]);
        }
        self.list(|parser| {
            parser.refuse(&[(&["alter", "system"], "the privilege ALTER SYSTEM")])?;
            let is_keyword = matches!(parser.peek(0), "select" | "references" | "create");
            let name = Some(if is_keyword { parser.label()? } else { parser.name()? });
            Ok(Privilege { name, columns: parser.optional_list(Self::name)? })
        })
    }

    fn granted(&mut self) -> Result<Granted> {
        if self.eat("all") {
            let kind = self.plural_kind(&["tables", "sequences", "functions", "procedures", "routines"])?;
            self.expect_all(&["in", "schema"])?;
            return Ok(Granted::AllInSchemas(kind, self.list(Self::name)?));
        }
        // A table may have the name of a kind.
        if matches!(self.peek(1), "to" | "from" | "," | ".") {
            return self.list(Self::object_name).map(Granted::Relations);
        }
        self.refuse(&[
            (&["foreign"], "a privilege on foreign data"),
            (&["large", "object"], "a privilege on a large object"),
            (&["parameter"], "a privilege on a parameter"),
            (&["tablespace"], "a privilege on a tablespace"),
        ])?;
        if let Some(kind) = self.granted_routine() {
            return Ok(Granted::Routines(kind, self.list(Self::signature)?));
        }
        // A table may be called `source`, or the like.
        let is_kind = |kind: &NamedKind| {
            !matches!(kind, NamedKind::Expectation | NamedKind::Secret | NamedKind::Token) && self.is_name(1)
        };
        if let Some(kind) = NamedKind::of_keyword(self.peek(0)).filter(is_kind) {
            self.advance();
            return Ok(Granted::Named(kind, self.list(Self::object_name)?));
        }
        let word = self.peek(0).to_owned();
        let kinds = ["table", "stream", "matcher", "sequence", "type", "domain", "schema", "database", "language"];
        if !self.eat_all(&["live", "view"]) {
            self.skip(kinds.contains(&word.as_str()).into());
        }
        Ok(match word.as_str() {
            "sequence" => Granted::Sequences(self.list(Self::object_name)?),
            "type" | "domain" => Granted::Types { names: self.list(Self::type_name)?, are_domains: word == "domain" },
            "schema" => Granted::Schemas(self.list(Self::name)?),
            "database" => Granted::Databases(self.list(Self::name)?),
            "language" => Granted::Languages(self.list(Self::name)?),
            _ => Granted::Relations(self.list(Self::object_name)?),
        })
    }

    fn plural_kind(&mut self, allowed: &[&str]) -> Result<GrantedKind> {
        Ok(match *allowed.iter().find(|word| self.eat(word)).ok_or_else(|| self.unexpected())? {
            "tables" => GrantedKind::Tables,
            "sequences" => GrantedKind::Sequences,
            "functions" => GrantedKind::Functions,
            "procedures" => GrantedKind::Procedures,
            "routines" => GrantedKind::Routines,
            "types" => GrantedKind::Types,
            _ => GrantedKind::Schemas,
        })
    }

    fn grantees(&mut self, grants: bool, privileges: Vec<Privilege>, is_option_only: bool) -> Result<PrivilegeChange> {
        self.expect(if grants { "to" } else { "from" })?;
        let grantees = self.list(|parser| {
            parser.eat("group");
            parser.role_name()
        })?;
        let grant_option = is_option_only || (grants && self.eat_phrase("with", &["grant", "option"])?);
        let (grantor, cascade) = (self.grantor()?, !grants && self.cascade());
        Ok(PrivilegeChange { grants, privileges, grantees, grant_option, grantor, cascade })
    }

    fn grantor(&mut self) -> Result<Option<RoleName>> {
        self.eat_phrase("granted", &["by"])?.then(|| self.role_name()).transpose()
    }
}
