//! MaxStream's spelling of a dataflow with one step: a bare `INSERT INTO STREAM s SELECT ... FROM ISTREAM(t)`.

use weir_parser::ast::{CreateDataflow, FlowStep, Graph, Insert, ObjectName, Sourced, Statement};
use weir_plan::Parameters;
use weir_types::{Error, Result, SqlState};

use super::{claim, name_in_use};
use crate::ddl::names::joined;
use crate::ddl::{columns, stream};
use crate::session::{Session, Style};

pub fn create(session: &mut Session, step: &FlowStep) -> Result<()> {
    let Statement::Insert(insert) = &step.statement.node else { return Err(Error::internal("no INSERT")) };
    let (target, text) = (&insert.table, format!("AS {}", step.statement.text));
    let (schema, mut made) = match session.find_holder(target)? {
        Some(found) => (found.table.schema.clone(), String::new()),
        None => (create_target(session, insert)?, format!("stream \"{}\" and ", target.name)),
    };
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut number = 0;
    let name = loop {
        let name = joined(&target.name, "", &if number == 0 { "flow".to_owned() } else { format!("flow{number}") });
        match claim(session, &schema, &name)? {
            None => break name,
            Some(other) if words(&other.graph) == words(&text) => {
                return Err(name_in_use(&name).with_detail("It runs the same statement."));
            }
            Some(_) => number += 1,
        }
    };
    made += &format!("dataflow \"{name}\"");
    let create = CreateDataflow {
        name: ObjectName { database: None, schema: Some(schema), name, position: target.position },
        or_replace: false,
        if_not_exists: false,
        graph: Sourced { node: Graph { steps: vec![step.clone()], ..Graph::default() }, text },
        partition: Vec::new(),
        options: Vec::new(),
    };
    super::create::create(session, &create)?;
    session.notice(SqlState::SUCCESSFUL_COMPLETION, format!("created {made}"));
    Ok(())
}

/// Gives its schema.
fn create_target(session: &mut Session, insert: &Insert) -> Result<String> {
    let missing = || weir_types::error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", insert.table);
    let query = insert.source.as_ref().filter(|_| insert.with.is_none());
    let query =
        query.ok_or_else(|| missing().with_hint("Put WITH after the stream's name, or create the stream first."))?;
    let (plan, _) = session.changes_met(|session| {
        session.compile(&[], Style::Plain, |environment| weir_plan::plan_query(query, environment, Parameters::None))
    });
    let result = columns::with_domains(session, query, plan?.columns.as_deref().unwrap_or_default());
    let columns = columns::of_query(session, &result, &insert.columns)?;
    stream::create_plain(session, &insert.table, columns)
}
