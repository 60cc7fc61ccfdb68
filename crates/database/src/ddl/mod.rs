//! The statements that change the catalog, one file for each kind of object or verb.
//!
//! Each locks what it touches (`names`), changes storage, and records the new definitions in its transaction. None has
//! an effect that a rollback must undo by hand. Rows that are tested or converted are read at the newest commit, at
//! every isolation level.

pub mod access;
mod aggregate;
mod alter;
pub mod changes;
mod columns;
pub mod comment;
mod connection;
mod constraint;
pub mod database;
pub mod dataflow;
pub mod defaults;
pub mod dependency;
mod drop;
mod exclusion;
mod expectation;
mod extension;
mod federation;
mod foreign_key;
mod fulltext;
pub mod function;
mod generated;
mod hints;
mod identity;
pub mod index;
mod job;
mod key;
mod lexemes;
mod like;
pub mod live_view;
pub mod live_view_swap;
pub mod matcher;
mod materialized;
pub mod method;
mod model;
pub mod named;
mod names;
pub mod pipe;
pub mod reached;
mod reindex;
mod rename;
mod schema;
mod sequence;
pub mod statistics;
pub mod stream;
mod table;
pub mod table_as;
pub mod temporary;
mod text_search;
mod trigger;
mod truncate;
mod typed_table;
mod types;
mod view;

pub use columns::column_positions;
pub use names::{key_of, no_schema};
pub use types::sort_order;
use weir_parser::ast::{
    DatabaseStatement, DataflowStatement, FederationStatement, JobStatement, MatcherStatement, Statement,
};
use weir_types::{Error, Purpose, Result};

use crate::Tag;
use crate::session::{Arguments, Session};

pub fn run(session: &mut Session, statement: &Statement, arguments: Arguments<'_>) -> Result<Tag> {
    // These are the ones that may make room: `ALTER TABLE` by dropping a column or a constraint.
    if !matches!(
        statement,
        Statement::Access(_)
            | Statement::Truncate(_)
            | Statement::Drop(_)
            | Statement::DropFunctions(_)
            | Statement::DropNamed(_)
            | Statement::AlterTable(_)
    ) && !matches!(statement, Statement::Database(it) if matches!(**it, DatabaseStatement::Drop { .. }))
        && !matches!(statement, Statement::Dataflow(it) if matches!(**it, DataflowStatement::Alter { .. }))
        && !matches!(statement, Statement::Federation(it) if matches!(**it, FederationStatement::Alter { .. }))
        && !matches!(statement, Statement::Matcher(it) if matches!(**it, MatcherStatement::Alter { .. }))
        && !matches!(statement, Statement::Job(it) if matches!(**it, JobStatement::Alter { .. }))
    {
        session.shared.budget.check(0, Purpose::Write)?;
    }
    match statement {
        Statement::CreateSchema(create) => schema::create(session, create),
        Statement::CreateTable(create) => table::create(session, create),
        Statement::CreateTableAs(create) => table_as::create(session, create, arguments),
        Statement::CreateIndex(create) => index::create(session, create),
        Statement::CreateSequence(create) => sequence::create(session, create),
        Statement::CreateStream(create) => stream::create(session, create),
        Statement::CreateLiveView(create) => live_view::create(session, create),
        Statement::Dataflow(statement) => dataflow::run(session, statement),
        Statement::Expectation(statement) => expectation::run(session, statement),
        Statement::Federation(statement) => federation::run(session, statement),
        Statement::Job(statement) => job::run(session, statement),
        Statement::Matcher(statement) => matcher::run(session, statement, arguments),
        Statement::Model(statement) => model::run(session, statement, arguments),
        Statement::AlterToken(alter) => access::token::alter(session, alter),
        Statement::DropNamed(drop) => named::remove(session, drop),
        Statement::AlterTable(alter) => alter::run(session, alter),
        Statement::AlterSequence(alter) => sequence::alter(session, alter),
        Statement::Rename(rename) => rename::run(session, rename),
        Statement::RenameSchema { name, to } => schema::rename(session, name, to),
        Statement::CreateView(create) => view::create(session, create),
        Statement::CreateMaterializedView(create) => materialized::create(session, create),
        Statement::Refresh(refresh) => materialized::refresh(session, refresh),
        Statement::CreateFunction(create) => function::create(session, create),
        Statement::CreateAggregate(create) => aggregate::create(session, create),
        Statement::Trigger(statement) => trigger::run(session, statement),
        Statement::AlterFunction(alter) => function::alter(session, alter),
        Statement::DropFunctions(drop) => function::remove(session, drop),
        Statement::Comment(comment) => comment::run(session, comment),
        Statement::Reindex(reindex) => reindex::reindex(session, reindex),
        Statement::TextSearch(statement) => text_search::run(session, statement),
        Statement::Statistics(statement) => statistics::run(session, statement),
        Statement::Cluster(cluster) => reindex::cluster(session, cluster),
        Statement::CreateTableAsExecute(create) => table_as::execute(session, create),
        Statement::Type(statement) => types::run(session, statement),
        Statement::Database(statement) => database::run(session, statement),
        Statement::Extension(statement) => extension::run(session, statement),
        Statement::Access(statement) => access::run(session, statement),
        Statement::Truncate(truncate) => truncate::run(session, truncate),
        Statement::Drop(drop) => drop::run(session, drop),
        _ => Err(Error::internal("the statement is not a command")),
    }
}
