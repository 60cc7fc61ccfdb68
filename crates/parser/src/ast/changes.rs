//! `ISTREAM(name)` and `CHANGES(name)`.

use super::{Call, ExprKind, FromCall, FromKind, ObjectName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    /// The rows that appear.
    Istream,
    /// Those, and the rows that go.
    Changes,
}

impl ChangeKind {
    pub fn keyword(self) -> &'static str {
        match self {
            ChangeKind::Istream => "ISTREAM",
            ChangeKind::Changes => "CHANGES",
        }
    }

    /// `word` is in lower case.
    pub fn of_word(word: &str) -> Option<ChangeKind> {
        match word {
            "istream" => Some(ChangeKind::Istream),
            "changes" => Some(ChangeKind::Changes),
            _ => None,
        }
    }
}

impl FromKind {
    /// The call, if it is spelled as `ISTREAM(...)` or `CHANGES(...)`. Neither word is reserved, so only the binder can
    /// tell it from a call of a user's function.
    pub fn change_call(&self) -> Option<(ChangeKind, &Call)> {
        let FromKind::Function { calls, .. } = self else { return None };
        let [FromCall { call, is_expression: false, .. }] = &calls[..] else { return None };
        Some((ChangeKind::of_word(&call.name.name).filter(|_| call.name.schema.is_none())?, call))
    }

    /// The kind and the source, if it has the very form `ISTREAM(name)` or `CHANGES(name)`.
    pub fn changes(&self) -> Option<(ChangeKind, ObjectName)> {
        let (kind, call) = self.change_call()?;
        let is_bare = matches!(self, FromKind::Function { calls, ordinality: false } if calls[0].columns.is_empty());
        let is_plain = !call.distinct && call.order_by.is_empty() && call.filter.is_none() && call.over.is_none();
        let [argument] = &call.arguments[..] else { return None };
        let ExprKind::Column(parts) = &argument.value.kind else { return None };
        let name = crate::grammar::qualified(parts.clone(), argument.value.position).ok()?;
        (is_bare && is_plain && argument.name.is_none() && !argument.variadic).then_some((kind, name))
    }
}
