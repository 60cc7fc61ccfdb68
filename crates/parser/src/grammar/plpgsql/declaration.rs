//! What follows `DECLARE`.

use weir_types::{Result, error};

use super::{Reader, moved};
use crate::ast::Ident;
use crate::ast::pl::{BoundCursor, Slot, Variable, VariableType};
use crate::grammar::name::qualified;
use crate::lexer::{Kind, Token};

impl Reader<'_> {
    pub(super) fn declarations(&mut self) -> Result<Vec<Slot>> {
        let mut declared = Vec::new();
        while self.tokens.eat("declare") {
            while !matches!(self.tokens.peek(0), "begin" | "declare") {
                if self.tokens.at("<<") {
                    let error = error!(SYNTAX_ERROR, "block label must be placed before DECLARE, not after");
                    return Err(error.at(self.tokens.position()));
                }
                declared.extend(self.declaration()?);
                self.tokens.expect(";")?;
            }
        }
        Ok(declared)
    }

    /// `None` for an alias.
    fn declaration(&mut self) -> Result<Option<Slot>> {
        let (line, Ident { name, position }) = (self.line(), self.new_name()?);
        if self.tokens.eat_phrase("alias", &["for"])? {
            let (position, parts) = (self.tokens.position(), self.dotted_name()?);
            let missing = || error!(UNDEFINED_OBJECT, "variable \"{}\" does not exist", parts.join(".")).at(position);
            let (slot, _) = self.find(&parts).filter(|(_, used)| *used == parts.len()).ok_or_else(missing)?;
            self.add_name(name, Some(slot));
            return Ok(None);
        }
        let (mut is_constant, mut not_null, mut default, mut cursor) = (false, false, None, None);
        let ty = if matches!(self.tokens.peek(0), "no" | "scroll" | "cursor") {
            cursor = Some(self.bound_cursor(&name)?);
            self.built_in("refcursor")
        } else {
            is_constant = self.tokens.eat("constant");
            let ty = self.data_type(&[";", ":=", "=", "default", "not", "collate"])?;
            if let Some(collation) = self.tokens.after("collate", |tokens| tokens.object_name())?
                && !matches!(&*collation.name, "C" | "POSIX" | "ucs_basic" | "default")
            {
                return Err(self.tokens.unsupported(&format!("collation \"{collation}\"")));
            }
            let at_not = self.tokens.position();
            not_null = self.tokens.eat_phrase("not", &["null"])?;
            if [":=", "=", "default"].into_iter().any(|word| self.tokens.eat(word)) {
                default = Some(self.expression(&[";"])?);
            } else if not_null {
                let message = format!("variable \"{name}\" must have a default value, since it's declared NOT NULL");
                return Err(error!(NULL_VALUE_NOT_ALLOWED, "{message}").at(at_not));
            }
            ty
        };
        self.add_name(name.clone(), Some(self.variables.len()));
        self.variables.push(Variable { name, ty, is_constant, not_null, default, cursor, line, position });
        Ok(Some(self.variables.len() - 1))
    }

    fn new_name(&mut self) -> Result<Ident> {
        let name = self.peek_name().ok_or_else(|| self.tokens.unexpected())?;
        if self.names.reach(self.scope).take_while(|known| known.slot.is_some()).any(|known| known.name == name) {
            return Err(self.near("duplicate declaration"));
        }
        let ident = self.tokens.label()?;
        if self.names.reach(self.scope).any(|known| known.slot.is_some() && known.name == name) {
            self.shadowing.push(ident.clone());
        }
        Ok(ident)
    }

    pub(super) fn scrolling(&mut self) -> Result<Option<bool>> {
        let is_refused = self.tokens.eat_phrase("no", &["scroll"])?;
        Ok(if is_refused { Some(false) } else { self.tokens.eat("scroll").then_some(true) })
    }

    fn bound_cursor(&mut self, name: &str) -> Result<BoundCursor> {
        let (scroll, outer, mut parameters) = (self.scrolling()?, self.scope, Vec::new());
        self.tokens.expect("cursor")?;
        self.add_name(name.to_owned(), None);
        if self.tokens.eat("(") {
            while parameters.is_empty() || self.tokens.eat(",") {
                let (name, ty) = (self.new_name()?.name, self.data_type(&[")", ","])?);
                parameters.push(self.add_variable(&name, ty));
            }
            self.tokens.expect(")")?;
        }
        self.tokens.either("for", "is")?;
        let query = self.query(&[";"])?;
        self.scope = outer;
        Ok(BoundCursor { parameters, scroll, query })
    }

    fn data_type(&mut self, ends: &[&str]) -> Result<VariableType> {
        let start = self.tokens.position();
        let tokens = self.scan(ends, "data type declaration")?;
        if let [name @ .., percent, last] = &tokens[..]
            && let (Some(mut parts), "%", Kind::Word) = (name_parts(name), &*percent.text, last.kind)
        {
            match (&*last.text, self.find(&parts)) {
                ("rowtype", _) => return qualified(parts, start).map(VariableType::Row),
                ("type", Some((slot, used))) if used == parts.len() => return Ok(VariableType::Like(slot)),
                ("type", _) if parts.len() > 1 => {
                    let column = Ident { name: parts.pop().unwrap_or_default(), position: start };
                    return Ok(VariableType::Column(qualified(parts, start)?, column));
                }
                _ => {}
            }
        }
        let text = &self.text[start..self.tokens.consumed()];
        let name = crate::parse_type_name(text).map_err(|error| moved(error, start, 0))?;
        Ok(VariableType::Named(crate::ast::TypeName { position: start, ..name }))
    }
}

/// `None` unless the tokens are names with dots between them.
fn name_parts(tokens: &[Token<'_>]) -> Option<Vec<String>> {
    let part = |tokens: &[Token<'_>]| match tokens {
        [Token { kind: Kind::Word | Kind::QuotedName, text, .. }] => Some(text.to_string()),
        [Token { kind: Kind::Parameter, text, .. }] => Some(format!("${text}")),
        _ => None,
    };
    tokens.split(|token| token.kind == Kind::Symbol && token.text == ".").map(part).collect()
}
