//! `CREATE`, `ALTER` and `DROP` of sources and sinks. None of them changes anything on the other side: a worker does
//! that, once the transaction has committed.

use std::sync::Arc;

use weir_link::Choices;
use weir_parser::ast::{Ident, NamedChange, NamedOption, ObjectName, PipeDefinition, PipeEnd};
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, TableKind, is_temporary};
use weir_storage::{LockMode, TableId};
use weir_types::{Clock, Error, Privileges, Result, SqlState, SystemClock, error};

use super::connection::Place;
use super::named;
use crate::catalog::{Duty, Object, Pipe, is_system_schema};
use crate::federation::{Linked, Vault};
use crate::options::OptionList;
use crate::pipe::{self, Method};
use crate::session::Session;
use crate::transfer;

pub(super) fn create(session: &mut Session, place: Place, duty: Duty, written: &PipeDefinition) -> Result<()> {
    let connection = session.connection_named(&written.connection)?;
    session.lock_object(connection, LockMode::AccessShare)?;
    let linked = session.linked(connection, None)?;
    let end = match &written.end {
        PipeEnd::Schema(name) => schema(session, name)?,
        PipeEnd::Relation(name) => {
            if duty == Duty::Source && linked.link.database().is_some() && session.find_holder(name)?.is_none() {
                let mut options = Choices::default();
                set(&mut options, &written.options);
                OptionList::parameters(&written.options, &pipe::source::table_options())?;
                pipe::source::create_target(session, name, &options, &linked)?;
            }
            relation(session, name, &duty).map_err(|error| error.at(name.position))?
        }
    };
    let (old, is_into_schema) =
        (session.context.catalog.pipe(place.0).cloned(), matches!(written.end, PipeEnd::Schema(_)));
    let mut pipe = match &old {
        Some(old) if (old.connection, old.end) != (connection, end) => return Err(lost_position(old, "its ends")),
        Some(old) => Pipe { options: Choices::default(), settings: named::text_settings(session), ..Pipe::clone(old) },
        None => Pipe { is_into_schema, ..new(session, place, duty, (connection, end))? },
    };
    set(&mut pipe.options, &written.options);
    define(session, (pipe, old.as_deref()), &written.options, &linked)
}

/// One with no inputs and no options, and with its table of state. It is yet to be put.
pub fn new(
    session: &mut Session,
    (id, schema, name): Place,
    duty: Duty,
    (connection, end): (ObjectId, ObjectId),
) -> Result<Pipe> {
    let state = TableId(session.new_id().0);
    pipe::create_state(session.storage(), state)?;
    Ok(Pipe {
        id,
        schema,
        name,
        duty,
        connection,
        end,
        is_into_schema: false,
        inputs: Vec::new(),
        uses: Vec::new(),
        options: Choices::default(),
        settings: named::text_settings(session),
        token: format!("{:016x}", u64::from_le_bytes(Vault::random()?)),
        state,
        is_paused: false,
    })
}

pub(super) fn alter(session: &mut Session, old: &Pipe, change: &NamedChange) -> Result<()> {
    let mut new = old.clone();
    let options = match change {
        NamedChange::Set(options) => set(&mut new.options, options),
        NamedChange::Reset(options) => {
            new.options.0.retain(|(name, _)| options.iter().all(|option| option.name.name != *name));
            options
        }
        _ => {
            new.is_paused = matches!(change, NamedChange::Pause);
            return still(session, old).and_then(|()| session.put(Object::Pipe(Arc::new(new))));
        }
    };
    let linked = session.linked(old.connection, None)?;
    define(session, (new, Some(old)), options, &linked)
}

/// Drops what a pipe has here, or hands that to a remnant if it may have something on the other side too.
pub fn discard(session: &mut Session, pipe: &Pipe) -> Result<()> {
    still(session, pipe)?;
    if pipe.duty == Duty::Matcher {
        session.storage().drop_table(crate::matcher::decisions::stream(pipe))?;
    }
    // The same statement may have dropped its connection already. One that was never committed has never run.
    let address = session.shared.pipes.get(pipe.id).and_then(|post| post.address.clone());
    let leaves_traces = |kind: &str| Method::of(pipe, kind).is_some_and(|method| method.discard.is_some());
    let Some(address) = address.filter(|address| leaves_traces(&address.kind)) else {
        return session.storage().drop_table(pipe.state);
    };
    // A remnant whose database is dropped moves to this one.
    let duty = match &pipe.duty {
        Duty::Remnant { .. } => pipe.duty.clone(),
        was => Duty::Remnant { was: was.clone().into(), address, since: SystemClock.now() },
    };
    let remnant = Pipe { id: session.new_id(), duty, inputs: Vec::new(), is_paused: false, ..pipe.clone() };
    session.put(Object::Pipe(Arc::new(remnant)))
}

/// Undoes what its worker is in the middle of, and keeps it from starting again until this transaction ends.
pub fn still(session: &mut Session, pipe: &Pipe) -> Result<()> {
    if session.peer.duty.get() == Some(&Duty::Source.noun()) {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "a source's triggers cannot change a {}",
            pipe.duty.noun()
        ));
    }
    let post = session.shared.pipes.get(pipe.id);
    let _hold = post.map(|post| post.hold(&session.context.interrupt)).transpose()?;
    session.storage().table(pipe.state, LockMode::Exclusive).map(drop)
}

fn define(
    session: &mut Session,
    (mut pipe, old): (Pipe, Option<&Pipe>),
    written: &[NamedOption],
    linked: &Arc<Linked>,
) -> Result<()> {
    let what = if pipe.is_into_schema { "change capture".to_owned() } else { format!("a {}", pipe.duty.noun()) };
    let method = Method::of(&pipe, linked.kind()).ok_or_else(|| linked.refusal(&what))?;
    let list = OptionList::parameters(written, method.options)?;
    method.options.iter().try_for_each(|name| list.text(name).map(drop))?;
    if pipe.duty == Duty::Sink {
        pipe::sink::prepare(session, &mut pipe, old)?;
    }
    match session.shared.links.original.get().and_then(|it| it.vouches_for(&pipe, &session.context.catalog)) {
        Some(uses) => pipe.uses = uses,
        None => (method.prepare)(session, &mut pipe, linked)?,
    }
    pipe::source::check_lasting(&pipe, &session.context.catalog)?;
    if let Some(old) = old {
        if let Some(name) = method.fixed.iter().find(|name| old.options.text(name) != pipe.options.text(name)) {
            return Err(lost_position(old, &format!("the option \"{name}\"")));
        }
        still(session, old)?;
    }
    session.put(Object::Pipe(Arc::new(pipe)))
}

/// They are checked later, since which are known depends on them.
fn set<'a>(all: &mut Choices, options: &'a [NamedOption]) -> &'a [NamedOption] {
    for NamedOption { name, value } in options {
        let text = if let Some(weir_parser::ast::OptionValue::Text(text)) = value { text } else { "true" };
        match all.0.iter_mut().find(|(own, _)| *own == name.name) {
            Some((_, old)) => text.clone_into(old),
            None => all.0.push((name.name.clone(), text.to_owned())),
        }
    }
    options
}

/// It is created if it is missing.
fn schema(session: &mut Session, name: &Ident) -> Result<ObjectId> {
    if is_temporary(&name.name) || is_system_schema(&name.name) {
        return Err(Error::unsupported(format_args!("a source into the schema {}", name.name)).at(name.position));
    }
    if session.context.catalog.schema(&name.name).is_none() {
        transfer::define(session, &format!("CREATE SCHEMA {}", quote_identifier(&name.name)), name.position)?;
    }
    session.lock_schema(&name.name, LockMode::AccessShare)?;
    session.context.require_schema(&name.name, Privileges::CREATE)?;
    session.context.catalog.schema(&name.name).ok_or_else(|| super::no_schema(&name.name))
}

fn relation(session: &mut Session, name: &ObjectName, duty: &Duty) -> Result<ObjectId> {
    let (table, noun) = (session.require_relation(name, LockMode::AccessShare)?.table, duty.noun());
    if is_temporary(&table.schema) {
        return Err(Error::unsupported(format_args!("a {noun} with a temporary {}", table.noun())));
    }
    let is_fit = match table.kind {
        TableKind::Table { .. } | TableKind::Stream { .. } => !is_system_schema(&table.schema),
        TableKind::LiveView(_) | TableKind::Matcher(_) => *duty == Duty::Sink,
        _ => false,
    };
    if !is_fit {
        let (verb, hint) = match duty {
            Duty::Sink => ("read", "A sink reads a stream, a table or a live view."),
            _ => ("fill", "A source fills a stream or a table."),
        };
        return Err(error!(WRONG_OBJECT_TYPE, "a {noun} cannot {verb} {} \"{name}\"", table.noun()).with_hint(hint));
    }
    if *duty == Duty::Source {
        pipe::source::check_rights(session, &table)?;
    }
    Ok(table.id)
}

fn lost_position(old: &Pipe, what: &str) -> Error {
    let (noun, name) = (old.duty.noun(), &old.name);
    Error::new(
        SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
        format!("changing {what} would lose the position of {noun} \"{name}\""),
    )
    .with_hint(format!("Drop the {noun}, and create it again."))
}
