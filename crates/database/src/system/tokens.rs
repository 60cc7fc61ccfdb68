//! `sys.tokens`, which has neither a token nor its hash.

use weir_storage::Row;
use weir_types::{Result, Value};

use super::rights::owner_name;
use super::{View, row};
use crate::catalog::TokenState;
use crate::session::Session;

pub const ID: u32 = 140;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[View {
    id: ID, name: "tokens", rows: tokens,
    columns: "schema text, name text, role text, owner text, created timestamptz, valid_until timestamptz, state text",
}];

fn tokens(session: &mut Session) -> Result<Vec<Row>> {
    let (context, catalog) = (&session.context, &session.context.catalog);
    let rows = catalog.tokens().filter(|token| catalog.holds_token(context.role(), token)).map(|token| {
        let state = match catalog.token_state(token, context.statement_time) {
            TokenState::Valid => "valid",
            TokenState::Expired => "expired",
            TokenState::Disabled => "disabled",
        };
        let (role, owner) = (catalog.role_name(token.role), owner_name(catalog, token.id));
        let [created, end] = [Some(token.created), token.valid_until].map(|time| time.map(Value::TimestampTz));
        row![&*token.schema, &*token.name, role, owner, created, end, state]
    });
    Ok(rows.collect())
}
