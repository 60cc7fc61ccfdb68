//! `sys.steps`: the graph of each dataflow and each job.

use std::collections::BTreeSet;

use weir_parser::ast::{Cue, Graph, JobStep};
use weir_storage::Row;
use weir_types::{Result, Text, Value};

use super::{View, row};
use crate::access::masked_statement;
use crate::lineage::{Reach, Reaches};
use crate::session::Session;
use crate::stack;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[View {
    id: 144, name: "steps", rows: steps,
    columns: "kind text, schema text, name text, step text, position int4, cue text, after text[], reads text[], \
        writes text[], definition text",
}];

struct Step<'a> {
    name: &'a str,
    cue: &'static str,
    after: Vec<&'a str>,
    text: Option<&'a str>,
}

fn steps(session: &mut Session) -> Result<Vec<Row>> {
    let (context, shared, mut rows) = (&session.context, &session.shared, Vec::new());
    let (catalog, role) = (&context.catalog, context.role());
    for flow in catalog.dataflows().filter(|it| catalog.may_follow(role, it.id)) {
        let (graph, reaches) = (weir_parser::parse_graph(&flow.graph)?, Reaches::of_dataflow(context, shared, flow)?);
        rows.extend(listed(["dataflow", &flow.schema, &flow.name], of_dataflow(&graph, &reaches), &reaches));
    }
    for job in catalog.jobs().filter(|it| catalog.may_follow(role, it.id)) {
        let (steps, reaches) = (job.steps()?, stack::deep(|| Reaches::of_job(context, shared, job))?);
        rows.extend(listed(["job", &job.schema, &job.name], steps.iter().map(of_job).collect(), &reaches));
    }
    Ok(rows)
}

/// Its windows, and then its steps. Each comes after those that write what it reads, but for steps that run later.
fn of_dataflow<'a>(graph: &'a Graph, reaches: &Reaches) -> Vec<Step<'a>> {
    let step = |name, cue, text| Step { name, cue, after: Vec::new(), text };
    let mut all = Vec::from_iter(graph.windows.iter().map(|window| step(&*window.name.name, "window", None)));
    let windows = all.len();
    all.extend(graph.steps.iter().map(|it| {
        let cue = match it.cue {
            Cue::On { for_each_row: true, .. } => "row",
            Cue::On { .. } | Cue::Implied => "batch",
            Cue::Every(_) => "timer",
        };
        step(&*it.name.name, cue, Some(&*it.statement.text))
    }));
    for at in 0..all.len() {
        let reads = &reaches.of(all[at].name).reads;
        let earlier = if at < windows { &all[..] } else { &all[..at] };
        let feeders = earlier.iter().filter(|other| !reaches.of(other.name).writes.is_disjoint(reads));
        all[at].after = feeders.map(|other| other.name).collect();
    }
    all
}

fn of_job(step: &JobStep) -> Step<'_> {
    let (after, cue) =
        (step.after.iter().map(|it| &*it.name).collect(), if step.on_failure { "failure" } else { "run" });
    Step { name: &step.name.name, cue, after, text: Some(&step.statement.text) }
}

fn listed([kind, schema, name]: [&str; 3], steps: Vec<Step<'_>>, reaches: &Reaches) -> Vec<Row> {
    let names = |names: &BTreeSet<Text>| Vec::from_iter(names.iter().cloned().map(Value::from));
    let row = |(position, step): (i32, Step<'_>)| {
        let Reach { reads, writes } = reaches.of(step.name);
        let (after, text) = (Vec::from_iter(step.after.into_iter().map(Value::from)), step.text.map(masked_statement));
        // The one step of the short form goes by its dataflow's name.
        let own = if step.name.is_empty() { name } else { step.name };
        row![kind, schema, name, own, position, step.cue, after, names(reads), names(writes), text]
    };
    (1..).zip(steps).map(row).collect()
}
