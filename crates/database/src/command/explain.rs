//! `EXPLAIN`. The executor writes the lines; this runs the statement for `ANALYZE`, and adds the times.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_parser::ast::{Explain, Statement};
use weir_types::{Error, Result, Value, error};

use super::{prepare, text_columns};
use crate::ddl::table_as;
use crate::options::OptionList;
use crate::session::{Arguments, Compiled, Running, Session, Style};
use crate::{ResultColumn, Tag};

const OPTIONS: [&str; 9] = ["analyze", "verbose", "costs", "timing", "summary", "format", "buffers", "settings", "wal"];

pub fn columns() -> Arc<[ResultColumn]> {
    text_columns(&["QUERY PLAN"])
}

pub fn run(session: &mut Session, explain: &Explain, arguments: Arguments<'_>) -> Result<Running> {
    let (detail, summary) = options(explain)?;
    let analyze = detail.analyze;
    let started = Instant::now();
    let (plan, planning) = match &explain.statement {
        Statement::Execute(execute) => {
            let (prepared, values) = prepare::resolve(session, execute)?;
            let arguments = Arguments { types: &prepared.description.parameters, values: &values };
            prepared.with_syntax(&session.shared.budget.clone(), |statement| {
                measure(session, statement, arguments, analyze)
            })?
        }
        statement => measure(session, statement, arguments, analyze)?,
    };
    let execution = started.elapsed().saturating_sub(planning);
    let mut lines = plan.program.explain(detail);
    let line = |label, time: Duration| format!("{label} Time: {:.3} ms", time.as_secs_f64() * 1000.0);
    lines.extend(summary.then(|| line("Planning", planning)));
    lines.extend((summary && analyze).then(|| line("Execution", execution)));
    let rows = lines.into_iter().map(|line| vec![Value::from(line)]).collect();
    Ok(Running::showing(Tag::new("EXPLAIN"), columns(), rows))
}

/// What to show of each node, and whether to show the times.
fn options(explain: &Explain) -> Result<(weir_exec::Explain, bool)> {
    let options = OptionList::of_command("EXPLAIN", &explain.options, &OPTIONS)?;
    match options.text("format")?.map(str::to_lowercase).as_deref() {
        None | Some("text") => {}
        Some(format @ ("json" | "xml" | "yaml")) => {
            return Err(Error::unsupported(format_args!("EXPLAIN in {format}")));
        }
        Some(other) => {
            return Err(error!(
                INVALID_PARAMETER_VALUE,
                "unrecognized value for EXPLAIN option \"format\": \"{other}\""
            ));
        }
    }
    for name in ["buffers", "settings", "wal"] {
        if options.flag(name)? == Some(true) {
            return Err(Error::unsupported(format_args!("EXPLAIN option {}", name.to_uppercase())));
        }
    }
    options.flag("verbose")?;
    let analyze = options.flag("analyze")?.unwrap_or(false);
    let timing = options.flag("timing")?.unwrap_or(analyze);
    if timing && !analyze {
        return Err(error!(INVALID_PARAMETER_VALUE, "EXPLAIN option TIMING requires ANALYZE"));
    }
    let costs = options.flag("costs")?.unwrap_or(true);
    Ok((weir_exec::Explain { costs, analyze, timing }, options.flag("summary")?.unwrap_or(analyze)))
}

/// Plans a statement and, to analyze it, runs it. Returns the plan and the time that planning took.
fn measure(
    session: &mut Session,
    statement: &Statement,
    arguments: Arguments<'_>,
    analyze: bool,
) -> Result<(Arc<Compiled>, Duration)> {
    let target = match statement {
        Statement::CreateTableAs(create) if analyze => table_as::claim(session, create)?.map(|schema| (create, schema)),
        _ => None,
    };
    let started = Instant::now();
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, Style::Instrumented, |environment| match statement {
            Statement::CreateTableAs(create) => {
                weir_plan::plan_query(&create.query, environment, arguments.parameters())
            }
            _ => weir_plan::plan_statement(statement, environment, arguments.parameters()),
        })
    })?;
    let planning = started.elapsed();
    if let Some((create, schema)) = target {
        table_as::fill(session, create, schema, &plan, tables, arguments)?;
    } else if analyze && !matches!(statement, Statement::CreateTableAs(_)) {
        plan.check_not_monitoring("EXPLAIN ANALYZE")?;
        let mut cursor = session.open(&plan, tables, arguments.values.to_vec())?;
        while cursor.next(session)?.is_some() {}
    }
    Ok((plan, planning))
}
