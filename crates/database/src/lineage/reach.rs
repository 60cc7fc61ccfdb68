//! What each step of one dataflow or job reads and writes. Edges pass through private streams, windows and temporary
//! tables, but here those count as relations, since they are what links one step to the next.

use std::collections::{BTreeMap, BTreeSet};

use weir_parser::ast::Statement;
use weir_types::{Result, Text};

use super::Survey;
use super::flow::Node;
use crate::catalog::{Dataflow, Job};
use crate::database::Shared;
use crate::session::SessionContext;

/// By the name of a step or a window.
pub struct Reaches(BTreeMap<Text, Reach>);

/// Only the relations that the role may read are named.
#[derive(Default)]
pub struct Reach {
    pub reads: BTreeSet<Text>,
    pub writes: BTreeSet<Text>,
}

/// A step, what it writes, if anything, and what it reads for that.
pub type Touch = (Text, Option<Node>, Vec<Node>);

impl Reaches {
    pub fn of_dataflow(context: &SessionContext, shared: &Shared, dataflow: &Dataflow) -> Result<Reaches> {
        Reaches::gather(Survey::new(context, shared, dataflow.id), |survey| survey.dataflow(dataflow))
    }

    pub fn of_job(context: &SessionContext, shared: &Shared, job: &Job) -> Result<Reaches> {
        Reaches::gather(Survey::new(context, shared, job.id), |survey| survey.job(job))
    }

    pub fn of(&self, step: &str) -> &Reach {
        static NOTHING: Reach = Reach { reads: BTreeSet::new(), writes: BTreeSet::new() };
        self.0.get(&Text::from(step)).unwrap_or(&NOTHING)
    }

    fn gather(mut survey: Survey<'_>, fill: impl FnOnce(&mut Survey<'_>) -> Result<()>) -> Result<Reaches> {
        survey.touches = Some(Vec::new());
        fill(&mut survey)?;
        let mut reaches = BTreeMap::<_, Reach>::new();
        for (step, target, from) in survey.touches.iter().flatten() {
            survey.context.interrupt.check()?;
            let reach = reaches.entry(step.clone()).or_default();
            reach.writes.extend(target.as_ref().and_then(|node| survey.relation_name(node)));
            reach.reads.extend(survey.flow.relations(from).into_iter().filter_map(|node| survey.relation_name(node)));
        }
        Ok(Reaches(reaches))
    }
}

impl Survey<'_> {
    /// Taking rows out of a table moves no value, and so makes no edge, but a step that does so writes that table.
    pub(super) fn touch_emptied(&mut self, statement: &Statement) -> Result<()> {
        let tables = match statement {
            _ if self.touches.is_none() => return Ok(()),
            Statement::Delete(delete) => std::slice::from_ref(&delete.table),
            Statement::Truncate(truncate) => &truncate.tables,
            _ => return Ok(()),
        };
        tables.iter().try_for_each(|name| self.touch(Some(&self.rows_of(name)?), &[]))
    }
}
