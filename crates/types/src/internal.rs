//! The types of PostgreSQL's catalogs that Weir only shows. A value is its text, and only those that are numbers can
//! be read.

use crate::{Error, Result, Type, Value, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Internal {
    /// An expression. Here it only says where the catalog keeps one.
    NodeTree,
    Xid,
    Cid,
    Lsn,
    /// The place of a row, whose value is not text: see `tuple_id`.
    Tid,
    NDistinct,
    Dependencies,
    CommonValues,
    /// A grant. Its text is checked as it is read.
    AclItem,
    /// The name of a cursor, which can be read too.
    Cursor,
    /// What a trigger's function is declared to return.
    Trigger,
}

impl Internal {
    pub(crate) fn is_number(self) -> bool {
        matches!(self, Internal::Xid | Internal::Cid)
    }

    pub(crate) fn parse(self, text: &str) -> Result<Value> {
        if self == Internal::AclItem {
            return Ok(crate::AclItem::parse(text)?.to_string().into());
        }
        if self == Internal::Tid {
            return crate::tuple_id::parse(text);
        }
        if self == Internal::Cursor {
            return Ok(text.into());
        }
        if !self.is_number() {
            return Err(self.refusal());
        }
        let number = crate::text::trim(text).parse::<i64>();
        let number = number.map_err(|_| crate::text::invalid_syntax(Type::Internal(self), text))?;
        Ok((number as u32).to_string().into())
    }

    pub(crate) fn read_binary(self, input: &mut &[u8]) -> Result<Value> {
        if self == Internal::Tid {
            return crate::tuple_id::read_binary(input);
        }
        if matches!(self, Internal::Cursor | Internal::AclItem) {
            return self.parse(crate::text::utf8(std::mem::take(input))?);
        }
        if !self.is_number() {
            return Err(self.refusal());
        }
        Ok(u32::from_be_bytes(crate::binary::take(input)?).to_string().into())
    }

    fn refusal(self) -> Error {
        error!(FEATURE_NOT_SUPPORTED, "cannot accept a value of type {}", Type::Internal(self))
    }
}
