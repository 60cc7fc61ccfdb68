//! Tokens. The catalog has only a hash of each, which is not enough to log in with.

use std::sync::Arc;

use weir_parser::ast::NamedKind;
use weir_plan::ObjectId;
use weir_types::Timestamp;

use super::{Catalog, Object};

#[derive(Clone)]
pub struct Token {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    /// The role that it logs in as.
    pub role: ObjectId,
    /// SHA-256 of its text, in hexadecimal.
    pub hash: String,
    pub created: Timestamp,
    pub valid_until: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenState {
    Valid,
    Expired,
    /// Its role may not log in, or is past its own `VALID UNTIL`.
    Disabled,
}

impl Catalog {
    pub fn token(&self, id: ObjectId) -> Option<&Arc<Token>> {
        if let Object::Token(token) = self.object(id)? { Some(token) } else { None }
    }

    /// In order of id.
    pub fn tokens(&self) -> impl Iterator<Item = &Arc<Token>> {
        self.listed_of(NamedKind::Token).filter_map(|object| self.token(object.id()))
    }

    pub fn token_state(&self, token: &Token, now: Timestamp) -> TokenState {
        let (role, has_passed) = (self.attributes(token.role), |end: Timestamp| end < now);
        if token.valid_until.is_some_and(has_passed) {
            return TokenState::Expired;
        }
        if role.logs_in && !role.valid_until.is_some_and(has_passed) { TokenState::Valid } else { TokenState::Disabled }
    }

    /// Whether a role may see a token and drop it: it is its owner, or the role that it is for.
    pub fn holds_token(&self, role: ObjectId, token: &Token) -> bool {
        self.owns(role, token.id) || self.acts_as(role, token.role)
    }
}
