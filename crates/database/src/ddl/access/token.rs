//! `CREATE TOKEN` and `ALTER TOKEN`. Only those who can already become a role may make a token for it.

use std::sync::Arc;

use weir_parser::ast::{AlterToken, CreateToken, NamedChange, NamedKind, NamedOption};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Interval, Result, SqlState, Timestamp, Type, Value, error};

use super::role::creates_roles;
use crate::catalog::{Object, Token};
use crate::ddl::named::{self, Claim};
use crate::options::OptionList;
use crate::session::Session;
use crate::{Tag, access};

pub const CREATE: &str = "CREATE TOKEN";
const KIND: NamedKind = NamedKind::Token;
const OPTIONS: [&str; 2] = ["valid_until", "valid_for"];

/// Gives the token's text, unless `IF NOT EXISTS` has skipped it.
pub fn create(session: &mut Session, create: &CreateToken) -> Result<Option<String>> {
    let CreateToken { name, or_replace, if_not_exists, role, options } = create;
    session.check_writable(CREATE)?;
    refuse_token_login(session, "create a token")?;
    let role = session.share_role(role)?;
    check_issuer(session, role)?;
    let (valid_until, schema) = (expiry(session, options)?, named::lasting_schema(session, KIND, name)?);
    let id = match named::claim_to_create(session, (KIND, &schema, name), *or_replace, *if_not_exists)? {
        Claim::Skip => return Ok(None),
        Claim::New => session.new_id(),
        Claim::Replace(id) => id,
    };
    let catalog = session.context.catalog.clone();
    if !catalog.attributes(role).logs_in {
        let message = format!("role \"{}\" may not log in, so neither may its token", catalog.role_name(role));
        session.notice(SqlState::SUCCESSFUL_COMPLETION, message);
    }
    let (text, hash) = access::mint_token(catalog.database, id)?;
    let (name, created) = (name.name.clone(), session.context.statement_time);
    session.put(Object::Token(Arc::new(Token { id, schema, name, role, hash, created, valid_until })))?;
    Ok(Some(text))
}

pub fn alter(session: &mut Session, AlterToken { name, if_exists, change }: &AlterToken) -> Result<Tag> {
    const COMMAND: &str = "ALTER TOKEN";
    session.check_writable(COMMAND)?;
    refuse_token_login(session, "alter a token")?;
    let Some(Object::Token(old)) = named::lock_to_change(session, KIND, name, *if_exists)? else {
        return Ok(Tag::new(COMMAND));
    };
    let valid_until = match change {
        NamedChange::Set(options) => expiry(session, options)?,
        NamedChange::Reset(options) => OptionList::parameters(options, &OPTIONS).map(|_| None)?,
        _ => {
            return crate::ddl::federation::alter(session, KIND, Object::Token(old), change)
                .map(|()| Tag::new(COMMAND));
        }
    };
    // A longer life is as good as a new token.
    check_issuer(session, old.role)?;
    session.put(Object::Token(Arc::new(Token { valid_until, ..Token::clone(&old) })))?;
    Ok(Tag::new(COMMAND))
}

/// Drops the role's tokens in this database.
pub(super) fn revoke_all(session: &mut Session, role: ObjectId) -> Result<()> {
    let catalog = session.context.catalog.clone();
    for token in catalog.tokens().filter(|token| token.role == role) {
        if let Some(Object::Token(now)) = session.lock_object(token.id, LockMode::AccessExclusive)?
            && now.role == role
        {
            session.delete(token.id)?;
        }
    }
    Ok(())
}

/// With a credential of its own making, a token's holder would outlast the token.
pub(super) fn refuse_token_login(session: &Session, deed: &str) -> Result<()> {
    if !session.context.is_by_token {
        return Ok(());
    }
    Err(error!(INSUFFICIENT_PRIVILEGE, "a login by token cannot {deed}").with_hint("Log in with a password."))
}

/// Membership is not enough, since the token would outlast it. With `CREATEROLE` a member could set the password too.
pub fn check_issuer(session: &Session, role: ObjectId) -> Result<()> {
    let (context, catalog) = (&session.context, &session.context.catalog);
    let is_own = role == context.role() && role == context.session_role() && session.peer.has_client();
    let is_ordinary = !catalog.is_superuser(role) && !catalog.attributes(role).replicates;
    if context.is_superuser()
        || is_own
        || (is_ordinary && creates_roles(session) && catalog.is_member(context.role(), role))
    {
        return Ok(());
    }
    Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to issue a token for role \"{}\"", catalog.role_name(role))
        .with_detail("It takes a superuser, the role's own login, or a member of the role that has CREATEROLE."))
}

fn expiry(session: &Session, options: &[NamedOption]) -> Result<Option<Timestamp>> {
    let list = OptionList::parameters(options, &OPTIONS)?;
    let read =
        |name: &str, ty| list.text(name)?.map(|text| Value::parse(text, ty, &session.context.locale)).transpose();
    let end = || match (read("valid_until", Type::TIMESTAMPTZ)?, list.text("valid_for")?) {
        (Some(_), Some(_)) => Err(error!(INVALID_PARAMETER_VALUE, "valid_until and valid_for cannot be used together")),
        (Some(Value::TimestampTz(end)), None) => Ok(Some(end)),
        (_, Some(text)) => match Interval::parse(text)? {
            span if span.span() > 0 => session.context.statement_time.plus(span).map(Some),
            _ => Err(error!(INVALID_PARAMETER_VALUE, "valid_for must be above zero")),
        },
        _ => Ok(None),
    };
    end().map_err(|error| options.last().into_iter().fold(error, |error, option| error.at(option.name.position)))
}
