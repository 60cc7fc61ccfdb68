//! The checks of a dataflow's parts, each on its own.

use weir_parser::ast::{
    CopySource, Expr, FlowInput, FlowStep, FlowWindow, Graph, Ident, ObjectName, PrivateStream, Statement,
};
use weir_plan::{Language, TableColumn};
use weir_storage::EventTime;
use weir_types::{Error, MICROS_PER_DAY, Result, Type, Value, error};

use crate::ddl::stream::watermark;
use crate::ddl::{columns, function, identity};
use crate::session::{Session, command_name, steers_transaction, uses_client};

/// Of steps, and of private streams and windows together.
const MOST_PARTS: usize = 256;
const MOST_ROWS: i64 = 1_000_000_000;
/// In microseconds, from a millisecond to a century.
const SPANS: std::ops::RangeInclusive<i64> = 1000..=36_525 * MICROS_PER_DAY;

pub fn check_names(graph: &Graph) -> Result<()> {
    let private =
        Vec::from_iter(graph.streams.iter().map(|it| &it.name).chain(graph.windows.iter().map(|it| &it.name)));
    for (names, noun) in
        [(private.clone(), "stream or window"), (graph.steps.iter().map(|it| &it.name).collect(), "step")]
    {
        if let Some(extra) = names.get(MOST_PARTS) {
            let error = error!(
                PROGRAM_LIMIT_EXCEEDED,
                "a dataflow can have at most {MOST_PARTS} steps, and as many streams and windows"
            );
            return Err(error.at(extra.position));
        }
        let is_repeated = |(at, name): &(usize, &&Ident)| names[..*at].iter().any(|earlier| earlier.name == name.name);
        if let Some((_, Ident { name, position })) = names.iter().enumerate().find(is_repeated) {
            return Err(error!(DUPLICATE_OBJECT, "{noun} \"{name}\" specified more than once").at(*position));
        }
    }
    for FlowWindow { input, .. } in &graph.windows {
        if graph.windows.iter().any(|other| names(input, &other.name.name)) {
            let error = error!(WRONG_OBJECT_TYPE, "a window cannot be on window \"{}\"", input.name.name);
            return Err(error
                .with_hint("Give it a name that its stream does not have, or the stream's schema.")
                .at(input.name.position));
        }
    }
    match private.first().filter(|_| graph.steps.is_empty()) {
        Some(first) => Err(error!(INVALID_OBJECT_DEFINITION, "a dataflow needs a step").at(first.position)),
        None => Ok(()),
    }
}

/// Whether an input is just this name.
pub fn names(input: &FlowInput, name: &str) -> bool {
    input.changes.is_none() && input.name.schema.is_none() && input.name.name == name
}

pub fn private_stream(session: &mut Session, stream: &PrivateStream) -> Result<(Vec<TableColumn>, Option<EventTime>)> {
    if let Some(column) = stream.columns.iter().find(|column| identity::is_generated(column)) {
        return Err(Error::unsupported("a serial column in a private stream").at(column.name.position));
    }
    let columns = columns::declared(session, &stream.columns)?;
    let event_time =
        stream.watermark.as_ref().map(|it| watermark::event_time(session, it, &columns, &[])).transpose()?;
    Ok((columns, event_time))
}

/// Its size and its slide. With no slide, one by rows slides with each row, and one by time does not overlap.
pub fn window_spans(session: &mut Session, window: &FlowWindow) -> Result<(i64, i64)> {
    let read = if window.is_timed { span } else { count };
    let size = read(session, &window.size, if window.is_timed { "RANGE" } else { "ROWS" })?;
    let slide = window.slide.as_ref().map(|slide| read(session, slide, "SLIDE")).transpose()?;
    Ok((size, slide.unwrap_or(if window.is_timed { size } else { 1 })))
}

/// In microseconds.
pub fn span(session: &mut Session, expr: &Expr, clause: &str) -> Result<i64> {
    let interval = constant(session, expr, Type::INTERVAL, clause)?.as_interval().filter(|it| it.months == 0);
    interval.and_then(|it| it.span().try_into().ok()).filter(|micros| SPANS.contains(micros)).ok_or_else(|| {
        invalid(clause, expr).with_hint("Give an interval of a millisecond or more, without months or years.")
    })
}

/// Refuses what cannot be a part of a transaction that has no client.
pub fn check_step(FlowStep { statement, position, .. }: &FlowStep) -> Result<()> {
    let is_allowed = match &statement.node {
        Statement::Do(block) => {
            let language = block.language.as_ref().map_or(Ok(Language::PlPgSql), function::language_named)?;
            language == Language::PlPgSql
        }
        other if steers_transaction(other) || uses_client(other) => false,
        Statement::Truncate(_) | Statement::Refresh(_) | Statement::Notify { .. } | Statement::Lock(_) => true,
        Statement::CopyFrom(_) | Statement::CopyTo(_) | Statement::Analyze(_) => true,
        other => other.has_plan(),
    };
    let refusal = || {
        let error =
            error!(INVALID_OBJECT_DEFINITION, "this {} cannot be a step of a dataflow", command_name(&statement.text));
        error.with_hint("A step runs within the transaction of its batch, and has no client.").at(*position)
    };
    if is_allowed { Ok(()) } else { Err(refusal()) }
}

/// The relations that a step names, if it is a command, which has no plan to find them.
pub fn named_by_command(statement: &Statement) -> Vec<&ObjectName> {
    match statement {
        Statement::Truncate(truncate) => truncate.tables.iter().collect(),
        Statement::Lock(lock) => lock.tables.iter().collect(),
        Statement::Analyze(analyze) => analyze.tables.iter().map(|table| &table.name).collect(),
        Statement::Refresh(refresh) => vec![&refresh.name],
        Statement::CopyFrom(copy) => vec![&copy.table],
        Statement::CopyTo(copy) if let CopySource::Table { name, .. } = &copy.source => vec![name],
        _ => Vec::new(),
    }
}

fn count(session: &mut Session, expr: &Expr, clause: &str) -> Result<i64> {
    let count = constant(session, expr, Type::Int8, clause)?.as_int().filter(|count| (1..=MOST_ROWS).contains(count));
    count.ok_or_else(|| invalid(clause, expr).with_hint(format!("Give a number from 1 to {MOST_ROWS}.")))
}

/// It must mean the same each time that the text is compiled.
fn constant(session: &Session, expr: &Expr, ty: Type, clause: &str) -> Result<Value> {
    match session.bind(&[], |environment| weir_plan::plan_argument(expr, 0, ty, environment)) {
        Ok(weir_plan::Standalone { expr: weir_plan::Expr::Constant(constant), .. }) => Ok(constant.value),
        Err(error) if error.code != weir_types::SqlState::DATATYPE_MISMATCH => Err(error),
        _ => Err(invalid(clause, expr).with_hint(format!("Give a constant of type {ty}."))),
    }
}

fn invalid(clause: &str, expr: &Expr) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for {clause}").at(expr.position)
}
