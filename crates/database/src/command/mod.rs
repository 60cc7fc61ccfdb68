//! The statements that have no plan of their own: each runs straight from its syntax tree.

mod control;
mod copy;
mod explain;
mod lock;
mod maintenance;
pub mod prepare;
mod show;

pub use copy::{Export, Layout};
use std::sync::Arc;

use weir_functions::Backend;
use weir_parser::ast::{MatcherChange, MatcherStatement, Statement};
use weir_plan::Parameters;
use weir_types::{Result, Type};

use crate::peers::Action;
use crate::session::{Arguments, Running, Session, fetch_deadline, subscription_parameters};
use crate::{Client, ResultColumn, Tag, access, ddl, deploy, job, stack, transfer};

pub fn run(
    session: &mut Session,
    statement: &Statement,
    arguments: Arguments<'_>,
    client: &mut dyn Client,
) -> Result<Running> {
    if !ends_failure(statement) {
        session.check_not_failed()?;
    }
    let result = match statement {
        Statement::Begin { modes, start } => control::begin(session, *modes, *start).map(Running::done),
        Statement::Commit { chain } => control::commit(session, *chain).map(Running::done),
        Statement::Rollback { chain } => control::rollback(session, *chain).map(Running::done),
        Statement::Savepoint(name) => control::savepoint(session, name).map(Running::done),
        Statement::Release(name) => control::release(session, name).map(Running::done),
        Statement::RollbackTo(name) => control::rollback_to(session, name).map(Running::done),
        Statement::Show(name) => show::run(session, name.as_ref()),
        Statement::ShowCreate(subject) => show::create(session, subject),
        Statement::Deployment(statement) => stack::deep(|| deploy::run(session, statement)),
        Statement::ShowTables(connection) => show::tables(session, connection),
        Statement::Fetch(fetch) => {
            let columns = columns(session, statement)?;
            let deadline = fetch_deadline(session, fetch)?;
            session.start_walk(&fetch.cursor.name, fetch.motion).map(|mut walk| {
                walk.deadline = deadline;
                Running::Fetch { walk, columns }
            })
        }
        Statement::Subscribe(subscribe) => {
            session.subscribe_for_good(subscribe, arguments.values).map(Running::Subscription)
        }
        Statement::Import(import) => stack::deep(|| transfer::import(session, import, arguments, client)),
        Statement::Sync(sync) => stack::deep(|| transfer::synchronize(session, sync, arguments)),
        Statement::CreateToken(create) => {
            let token = access::guarded(session, statement, |session| ddl::access::token::create(session, create));
            let (tag, columns) = (Tag::new(ddl::access::token::CREATE), text_columns(&["token"]));
            token.map(|token| Running::showing(tag, columns, Vec::from_iter(token.map(|text| vec![text.into()]))))
        }
        Statement::Execute(execute) => prepare::execute(session, execute, client),
        Statement::Explain(explain) => stack::deep(|| explain::run(session, explain, arguments)),
        _ => stack::deep(|| {
            access::guarded(session, statement, |session| perform(session, statement, arguments, client))
        })
        .map(Running::done),
    };
    let sent = session.send_notices(client);
    result.and_then(|running| sent.map(|()| running))
}

/// Whether a failed block accepts the statement.
pub fn ends_failure(statement: &Statement) -> bool {
    matches!(statement, Statement::Commit { .. } | Statement::Rollback { .. } | Statement::RollbackTo(_))
}

/// The columns of the rows that a command shows.
pub fn columns(session: &mut Session, statement: &Statement) -> Result<Option<Arc<[ResultColumn]>>> {
    Ok(match statement {
        Statement::Show(name) => Some(show::columns(session, name.as_ref())?),
        Statement::ShowCreate(_) => Some(show::create_columns()),
        Statement::Deployment(statement) => Some(deploy::columns(statement)),
        Statement::ShowTables(_) => Some(show::table_columns()),
        Statement::CreateToken(_) => Some(text_columns(&["token"])),
        Statement::Import(_) => Some(transfer::import_columns()),
        Statement::Sync(_) => Some(transfer::sync_columns()),
        Statement::Fetch(fetch) if fetch.shows_rows => {
            session.cursors.get(&fetch.cursor.name).map(|it| it.columns.clone())
        }
        Statement::Subscribe(subscribe) => Some(session.subscription_columns(subscribe)?),
        Statement::Explain(statement) => Some(explain::columns(statement)?),
        Statement::Execute(execute) => session.statement(&execute.name.name)?.description.columns.clone(),
        _ => None,
    })
}

/// The parameters of the query in a command, for the commands whose query may have any.
pub fn parameter_types(session: &Session, statement: &Statement, given: &[Type]) -> Result<Option<Vec<Type>>> {
    let given_types = Parameters::Given(given);
    let planned = match statement {
        Statement::Explain(explain) => return parameter_types(session, &explain.statement, given),
        Statement::CreateTableAs(create) => {
            session.bind(&[], |env| weir_plan::plan_query(&create.query, env, given_types))
        }
        Statement::Declare(declare) => session.bind(&[], |env| weir_plan::plan_query(&declare.query, env, given_types)),
        Statement::Matcher(it)
            if let MatcherStatement::Alter { change: MatcherChange::Decide(_, keys), .. } = &**it =>
        {
            session.bind(&[], |env| weir_plan::plan_query(keys, env, given_types))
        }
        Statement::Import(import) => return transfer::import_parameters(session, import, given).map(Some),
        Statement::Sync(sync) => return transfer::sync_parameters(session, sync, given).map(Some),
        Statement::Subscribe(subscribe) => return Ok(subscription_parameters(subscribe, given)),
        Statement::DeclareSubscription(declare) => return Ok(subscription_parameters(&declare.query, given)),
        _ if statement.has_plan() => session.bind(&[], |env| weir_plan::plan_statement(statement, env, given_types)),
        _ => return Ok(None),
    };
    Ok(Some(planned?.parameters))
}

/// Runs a command that shows no rows.
fn perform(
    session: &mut Session,
    statement: &Statement,
    arguments: Arguments<'_>,
    client: &mut dyn Client,
) -> Result<Tag> {
    match statement {
        Statement::SetSnapshot(name) => session.import_snapshot(name).map(|()| Tag::new("SET")),
        Statement::SetTransaction(modes) => control::set_transaction(session, *modes),
        Statement::SetSessionCharacteristics(modes) => control::set_characteristics(session, *modes),
        Statement::Set(set) => control::set(session, set),
        Statement::Reset(name) => control::reset(session, name.as_ref()),
        Statement::DiscardAll => control::discard_all(session),
        Statement::DiscardSequences => Ok(control::discard_sequences(session)),
        Statement::SetConstraints { names, deferred } => control::set_constraints(session, names, *deferred),
        Statement::DiscardPlans => Ok(control::discard_plans(session)),
        Statement::DiscardTemp => ddl::temporary::discard(session).map(|()| Tag::new("DISCARD TEMP")),
        Statement::Declare(declare) => session.declare(declare, arguments).map(|()| Tag::new("DECLARE CURSOR")),
        Statement::DeclareSubscription(declare) => {
            session.declare_subscription(declare, arguments).map(|()| Tag::new("DECLARE CURSOR"))
        }
        Statement::Close(name) => control::close(session, name.as_ref()),
        Statement::Listen(channel) => control::post(session, Action::Listen(channel.name.clone()), "LISTEN"),
        Statement::Unlisten(channel) => {
            control::post(session, Action::Unlisten(channel.as_ref().map(|it| it.name.clone())), "UNLISTEN")
        }
        Statement::Notify { channel, payload } => {
            session.context.notify(&channel.name, payload).map(|()| Tag::new("NOTIFY"))
        }
        Statement::Do(block) => session.run_block(block, !session.is_in_block(), client).map(|()| Tag::new("DO")),
        Statement::Lock(tables) => lock::run(session, tables),
        Statement::Prepare(statement) => prepare::prepare(session, statement),
        Statement::Deallocate(name) => prepare::deallocate(session, name.as_ref()),
        Statement::CopyFrom(copy) => copy::from(session, copy, client),
        Statement::CopyTo(copy) => copy::to(session, copy, client),
        Statement::Vacuum(vacuum) => maintenance::vacuum(session, vacuum),
        Statement::Analyze(analyze) => maintenance::analyze(session, analyze),
        Statement::RunJob(run) => job::run_job(session, run, client),
        Statement::Checkpoint => maintenance::checkpoint(session),
        _ => {
            session.adopt_sequences();
            ddl::run(session, statement, arguments)
        }
    }
}

pub fn text_columns(names: &[&str]) -> Arc<[ResultColumn]> {
    names.iter().map(|name| ResultColumn { name: (*name).to_owned(), ty: Type::Text, origin: None }).collect()
}
