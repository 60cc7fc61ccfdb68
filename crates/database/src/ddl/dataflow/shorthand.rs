//! MaxStream's spellings. A bare `INSERT INTO STREAM s SELECT ... FROM ISTREAM(t)` is a dataflow with one step.
//! `INSERT INTO TABLE t SELECT ... KEEP 1 HOUR` is a live view, and a dataflow that appends the view's new rows to `t`.
//!
//! What they make is named after the target and lies in its schema. It is from then on like anything else.

use std::sync::Arc;

use weir_parser::ast::{
    AppendedView, CreateDataflow, CreateLiveView, FlowStep, Graph, Ident, Insert, NamedKind, ObjectName, Query,
    Sourced, Statement,
};
use weir_parser::quote_identifier;
use weir_plan::{Parameters, Table, TableColumn, TableKind};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

use crate::ResultColumn;
use crate::catalog::Dataflow;
use crate::ddl::names::joined;
use crate::ddl::{columns, live_view, named, stream, table};
use crate::session::{Session, Style};

pub fn create(session: &mut Session, step: &FlowStep) -> Result<()> {
    let Statement::Insert(insert) = &step.statement.node else { return Err(Error::internal("no INSERT")) };
    let (target, text) = (&insert.table, format!("AS {}", step.statement.text));
    let (schema, made) = match session.find_holder(target)? {
        Some(found) => (found.table.schema.clone(), String::new()),
        None => (create_stream(session, insert)?, format!("stream \"{}\" and ", target.name)),
    };
    let mut number = 0;
    let name = loop {
        let name = numbered(target, &schema, "flow", number);
        match claim(session, &schema, &name.name)? {
            None => break name,
            Some(other) if is_same(&other.graph, &text) => return Err(repeated(&name)),
            Some(_) => number += 1,
        }
    };
    create_flow(session, name, Sourced { node: Graph { steps: vec![step.clone()], ..Graph::default() }, text }, &made)
}

pub fn create_appended_view(session: &mut Session, statement: &AppendedView) -> Result<()> {
    let AppendedView { table: target, columns: listed, query } = statement;
    let result = result_of(session, &query.node)?;
    let (table, made) = match session.find_holder(target)? {
        Some(_) => (session.require_relation(target, LockMode::AccessShare)?.table, String::new()),
        None => {
            let (schema, columns) = (session.creation_schema(target)?, columns::of_query(session, &result, listed)?);
            session.claim_name(&schema, &target.name, false)?;
            let table = table::store(session, schema, &target.name, false, columns, Vec::new())?.table;
            (table, format!("table \"{}\", ", target.name))
        }
    };
    let columns = filled_columns(&table, statement, result.len())?;
    let (schema, names) = (quote_identifier(&table.schema), columns.iter().map(|it| quote_identifier(&it.name)));
    let insert =
        format!("INSERT INTO {schema}.{} ({})", quote_identifier(&table.name), Vec::from_iter(names).join(", "));
    let mut number = 0;
    let (view, flow, text) = loop {
        let [view, flow] = ["view", "flow"].map(|label| numbered(target, &table.schema, label, number));
        let text = format!("AS {insert} SELECT * FROM ISTREAM({schema}.{})", quote_identifier(&view.name));
        let other_flow = claim(session, &table.schema, &flow.name)?;
        let other_view = session.context.catalog.holder(&table.schema, &view.name).map(|it| it.table.definition());
        match (other_view, other_flow) {
            (None, None) => break (view, flow, text),
            (Some(Some(view)), Some(other)) if is_same(&view.sql, &query.text) && other.graph == text => {
                return Err(repeated(&flow));
            }
            _ => number += 1,
        }
    };
    let made = format!("{made}live view \"{}\" and ", view.name);
    let (or_replace, if_not_exists, options) = Default::default();
    let query = query.clone();
    live_view::create(session, &CreateLiveView { name: view, or_replace, if_not_exists, columns, options, query })?;
    // The dataflow's text is not the statement's, and so neither are its positions.
    let graph = weir_parser::parse_graph(&text).map(|node| Sourced { node, text });
    graph.and_then(|graph| create_flow(session, flow, graph, &made)).map_err(|mut error| {
        error.position = Some(target.position);
        error
    })
}

/// `made` names what has been made before it.
fn create_flow(session: &mut Session, name: ObjectName, graph: Sourced<Graph>, made: &str) -> Result<()> {
    let (or_replace, if_not_exists, partition, options) = Default::default();
    let create = CreateDataflow { name, or_replace, if_not_exists, graph, partition, options };
    super::create::create(session, &create)?;
    session.notice(SqlState::SUCCESSFUL_COMPLETION, format!("created {made}dataflow \"{}\"", create.name.name));
    Ok(())
}

/// Gives its schema.
fn create_stream(session: &mut Session, insert: &Insert) -> Result<String> {
    let missing = || error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", insert.table);
    let query = insert.source.as_ref().filter(|_| insert.with.is_none());
    let query =
        query.ok_or_else(|| missing().with_hint("Put WITH after the stream's name, or create the stream first."))?;
    let result = result_of(session, query)?;
    let columns = columns::of_query(session, &result, &insert.columns)?;
    stream::create_plain(session, &insert.table, columns)
}

fn result_of(session: &mut Session, query: &Query) -> Result<Vec<ResultColumn>> {
    let (plan, _) = session.changes_met(|session| {
        session.compile(&[], Style::Plain, |environment| weir_plan::plan_query(query, environment, Parameters::None))
    });
    Ok(columns::with_domains(session, query, plan?.columns.as_deref().unwrap_or_default()))
}

/// The table's columns that a query with so many outputs fills. The view's get their names.
fn filled_columns(table: &Table, statement: &AppendedView, width: usize) -> Result<Vec<Ident>> {
    let position = statement.table.position;
    if !matches!(table.kind, TableKind::Table { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a table", table.name).at(position));
    }
    let named = |(_, column): (usize, &TableColumn)| Ident { name: column.name.clone(), position };
    let columns = match &statement.columns[..] {
        [] => table.visible_columns().take(width).map(named).collect(),
        listed => listed.to_vec(),
    };
    let fault = match columns.len().cmp(&width) {
        std::cmp::Ordering::Equal => return Ok(columns),
        std::cmp::Ordering::Less => "INSERT has more expressions than target columns",
        std::cmp::Ordering::Greater => "INSERT has more target columns than expressions",
    };
    Err(error!(SYNTAX_ERROR, "{fault}").at(statement.query.node.position))
}

fn numbered(target: &ObjectName, schema: &str, label: &str, number: usize) -> ObjectName {
    let name = joined(&target.name, "", &if number == 0 { label.to_owned() } else { format!("{label}{number}") });
    ObjectName { database: None, schema: Some(schema.to_owned()), name, position: target.position }
}

fn is_same(text: &str, other: &str) -> bool {
    text.split_whitespace().eq(other.split_whitespace())
}

fn repeated(flow: &ObjectName) -> Error {
    named::name_in_use(NamedKind::Dataflow, &flow.name).with_detail("It runs the same statement.")
}

/// Locks a name, and gives the dataflow that has it.
fn claim(session: &mut Session, schema: &str, name: &str) -> Result<Option<Arc<Dataflow>>> {
    let id = named::claim(session, NamedKind::Dataflow, schema, name)?;
    Ok(id.and_then(|id| session.context.catalog.dataflow(id)).cloned())
}
