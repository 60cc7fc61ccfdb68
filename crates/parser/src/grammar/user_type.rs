//! `CREATE`, `ALTER` and `DROP` of a `TYPE` or a `DOMAIN`.

use weir_types::{Category, Error, Result, Type, error};

use super::Parser;
use crate::ast::{Ident, Statement, TypeAction, TypeChange, TypeDefinition, TypeName, TypeStatement};

impl Parser<'_> {
    pub(super) fn type_statement(&mut self) -> Result<Statement> {
        let verb = self.take_text();
        let domain = self.either("domain", "type")?;
        let action = match (verb.as_str(), domain) {
            ("create", true) => TypeAction::Create(self.object_name()?, self.domain_definition()?),
            ("create", false) => TypeAction::Create(self.object_name()?, self.type_definition()?),
            ("alter", _) => {
                let name = self.object_name()?;
                if let Some(role) = self.new_owner()? {
                    let owned = crate::ast::Owned::Type { name: name.as_type(), is_domain: domain };
                    return Ok(crate::ast::AccessStatement::SetOwner(owned, role).into());
                }
                TypeAction::Alter(name, self.type_changes(domain)?)
            }
            _ => {
                let (if_exists, names) = (self.if_exists(), self.list(Self::type_name)?);
                TypeAction::Drop { names, if_exists, cascade: self.cascades() }
            }
        };
        Ok(Statement::Type(Box::new(TypeStatement { domain, action })))
    }

    fn type_definition(&mut self) -> Result<TypeDefinition> {
        if self.at_statement_end() || self.at("(") {
            return Err(self.unsupported("CREATE TYPE for a base type"));
        }
        self.expect("as")?;
        self.refuse(&[(&["range"], "a range type")])?;
        let is_enum = self.eat("enum");
        self.parenthesized(|parser| match (is_enum, parser.at(")")) {
            (true, true) => Ok(TypeDefinition::Enum(Vec::new())),
            (true, false) => parser.list(Self::string).map(TypeDefinition::Enum),
            (false, true) => Ok(TypeDefinition::Composite(Vec::new())),
            (false, false) => {
                let attribute = |parser: &mut Self| Ok((parser.name()?, parser.attribute_type()?));
                parser.list(attribute).map(TypeDefinition::Composite)
            }
        })
    }

    fn domain_definition(&mut self) -> Result<TypeDefinition> {
        self.eat("as");
        let (ty, mut changes) = (self.type_name()?, Vec::new());
        while !self.at_statement_end() {
            if self.byte_collation(&ty)? {
                continue;
            }
            if matches!(self.peek(0), "deferrable" | "initially") || self.at_all(&["not", "deferrable"]) {
                let message = "specifying constraint deferrability not supported for domains";
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(self.position()));
            }
            let position = self.position();
            let name = self.after("constraint", Self::name)?;
            let change = if self.eat("default") {
                TypeChange::SetDefault(Some(self.sourced(Self::restricted_expr)?))
            } else if self.eat("null") {
                TypeChange::SetNotNull(false)
            } else {
                self.domain_constraint(name, position)?
            };
            let clash = changes.iter().find_map(|earlier| match (earlier, &change) {
                (TypeChange::SetDefault(_), TypeChange::SetDefault(_)) => Some("multiple default expressions"),
                (TypeChange::SetNotNull(a), TypeChange::SetNotNull(b)) if a != b => {
                    Some("conflicting NULL/NOT NULL constraints")
                }
                _ => None,
            });
            if let Some(message) = clash {
                return Err(error!(SYNTAX_ERROR, "{message}").at(position));
            }
            changes.push(change);
        }
        Ok(TypeDefinition::Domain(ty, changes))
    }

    fn attribute_type(&mut self) -> Result<TypeName> {
        let ty = self.type_name()?;
        self.byte_collation(&ty).map(|_| ty)
    }

    /// Takes a `COLLATE` that asks for the order of bytes, which all text has.
    fn byte_collation(&mut self, ty: &TypeName) -> Result<bool> {
        let position = self.position();
        let Some(collation) = self.after("collate", Self::object_name)? else { return Ok(false) };
        match Type::from_catalog_name(&ty.name) {
            Some(ty) if ty.category() != Category::String => {
                Err(error!(DATATYPE_MISMATCH, "collations are not supported by type {ty}").at(position))
            }
            _ if matches!(collation.name.as_str(), "C" | "POSIX" | "ucs_basic" | "default") => Ok(true),
            _ => Err(Error::unsupported(format_args!("collation \"{collation}\"")).at(position)),
        }
    }

    fn domain_constraint(&mut self, name: Option<Ident>, position: usize) -> Result<TypeChange> {
        let kind = match self.peek(0) {
            "check" => return self.check(name, position).map(TypeChange::AddCheck),
            "not" => return self.expect_all(&["not", "null"]).map(|()| TypeChange::SetNotNull(true)),
            "unique" => "unique",
            "primary" => "primary key",
            "references" | "foreign" => "foreign key",
            _ => return Err(self.unexpected()),
        };
        Err(error!(SYNTAX_ERROR, "{kind} constraints not possible for domains").at(position))
    }

    fn type_changes(&mut self, domain: bool) -> Result<Vec<TypeChange>> {
        self.refuse(&[(&["set", "("], "changing the properties of a type")])?;
        let change = if self.eat_all(&["rename", "to"]) {
            TypeChange::Rename(self.name()?)
        } else if self.eat_all(&["set", "schema"]) {
            TypeChange::SetSchema(self.name()?)
        } else if domain {
            self.domain_change()?
        } else if self.eat_all(&["add", "value"]) {
            let (if_not_exists, label) = (self.if_not_exists()?, self.string()?);
            let before = self.eat("before");
            let neighbour = if before || self.eat("after") { Some((self.string()?, before)) } else { None };
            TypeChange::AddLabel { label, if_not_exists, neighbour }
        } else if self.eat_all(&["rename", "value"]) {
            TypeChange::RenameLabel { old: self.string()?, new: self.expect("to").and_then(|()| self.string())? }
        } else if self.eat_all(&["rename", "attribute"]) {
            let (old, new) = (self.name()?, self.expect("to").and_then(|()| self.name())?);
            self.cascading(TypeChange::RenameAttribute { old, new })
        } else {
            return self.list(Self::attribute_change);
        };
        Ok(vec![change])
    }

    fn cascading(&mut self, change: TypeChange) -> TypeChange {
        if self.cascades() { TypeChange::Cascading(Box::new(change)) } else { change }
    }

    fn attribute_change(&mut self) -> Result<TypeChange> {
        let change = if self.eat_phrase("add", &["attribute"])? {
            TypeChange::AddAttribute(self.name()?, self.attribute_type()?)
        } else if self.eat_phrase("drop", &["attribute"])? {
            TypeChange::DropAttribute { if_exists: self.if_exists(), name: self.name()? }
        } else {
            self.expect_all(&["alter", "attribute"])?;
            let name = self.name()?;
            self.eat_phrase("set", &["data"])?;
            self.expect("type")?;
            TypeChange::RetypeAttribute(name, self.attribute_type()?)
        };
        Ok(self.cascading(change))
    }

    fn domain_change(&mut self) -> Result<TypeChange> {
        let position = self.position();
        if self.eat("add") {
            let name = self.after("constraint", Self::name)?;
            let mut change = self.domain_constraint(name, position)?;
            if let TypeChange::AddCheck(check) = &mut change {
                check.not_valid = self.eat_phrase("not", &["valid"])?;
            }
            return Ok(change);
        }
        if self.eat_all(&["drop", "constraint"]) {
            let change = TypeChange::DropCheck { if_exists: self.if_exists(), name: self.name()? };
            self.cascades();
            return Ok(change);
        }
        if self.eat_phrase("rename", &["constraint"])? {
            return Ok(TypeChange::RenameCheck {
                old: self.name()?,
                new: self.expect("to").and_then(|()| self.name())?,
            });
        }
        if self.eat_phrase("validate", &["constraint"])? {
            return self.name().map(TypeChange::ValidateCheck);
        }
        let sets = self.either("set", "drop")?;
        if self.eat("default") {
            return Ok(TypeChange::SetDefault(sets.then(|| self.sourced(Self::expr)).transpose()?));
        }
        self.expect_all(&["not", "null"]).map(|()| TypeChange::SetNotNull(sets))
    }

    fn cascades(&mut self) -> bool {
        !self.eat("restrict") && self.eat("cascade")
    }
}
