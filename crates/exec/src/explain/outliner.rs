//! Builds the outline while a statement compiles. If the statement is not being explained, it does nothing.
//!
//! A step starts with the words that its plan node gives. Its operator then adds what it has chosen.

use std::sync::Arc;

use weir_plan::{JoinKind, Plan, Scan};

use super::meter::{Counters, metered};
use super::{Outline, Probe, wording};
use crate::access::{Path, for_each_subplan};
use crate::operator::Node;

pub(crate) struct Outliner<'a> {
    names: &'a [String],
    /// The steps that are being compiled, under one that stands for the statement. Empty if there is to be no outline.
    open: Vec<Outline>,
}

impl<'a> Outliner<'a> {
    pub fn new(names: &'a [String], explained: bool) -> Outliner<'a> {
        Outliner { names, open: explained.then(Outline::default).into_iter().collect() }
    }

    pub fn enter(&mut self, plan: &Plan) {
        if !self.open.is_empty() {
            self.open.push(self.step(plan));
        }
    }

    /// Ends the step whose operators `node` makes, and has them counted.
    pub fn leave(&mut self, node: Node) -> Node {
        let Some(mut step) = self.open.pop() else { return node };
        if step.label.is_empty() {
            self.edit(|parent| parent.inputs.extend(step.dissolve()));
            return node;
        }
        let counters = Arc::<Counters>::default();
        step.counters = Some(counters.clone());
        self.edit(|parent| parent.inputs.push(step));
        metered(node, counters)
    }

    pub fn finish(&mut self) -> Option<Outline> {
        self.open.pop()?.inputs.pop()
    }

    /// Shows the step's one input in its place.
    pub fn hide(&mut self) {
        self.rename(String::new);
    }

    pub fn rename(&mut self, label: impl FnOnce() -> String) {
        self.edit(|step| step.label = label());
    }

    /// The step only passes on the rows of its plan, which becomes a step under it.
    pub fn wrapper(&mut self, label: &str) {
        self.edit(|step| (step.label, step.details, step.source) = (label.to_owned(), Vec::new(), None));
    }

    pub fn name_join(&mut self, method: &str, kind: JoinKind, swapped: bool) {
        self.rename(|| wording::join(method, kind, swapped));
    }

    pub fn name_path(&mut self, scan: &Scan, path: &Path<'_>) {
        let names = self.names;
        self.edit(|step| {
            let (label, condition) = wording::path(scan, path, names);
            (step.label, step.rows) = (label, step.rows.min(path.rows));
            step.details.splice(..0, condition);
        });
    }

    pub fn name_search(&mut self, search: &weir_plan::Search<'_>, is_limited: bool) {
        let names = self.names;
        self.edit(|step| (step.label, step.details) = wording::search(search, is_limited, names));
    }

    pub fn reverse_inputs(&mut self) {
        self.edit(|step| step.inputs.reverse());
    }

    /// What has just been compiled is not an input of the step, but a subquery or a CTE.
    pub fn set_aside(&mut self, heading: &'static str) {
        self.edit(|step| step.asides.extend(step.inputs.pop().map(|aside| (heading, aside))));
    }

    pub fn forget_asides(&mut self, kept: usize) {
        self.edit(|step| step.asides.truncate(kept));
    }

    pub fn asides(&self) -> usize {
        self.open.last().map_or(0, |step| step.asides.len())
    }

    /// Another engine runs the step. What has just been compiled is the fallback. Gives the probes, if there is an outline.
    pub fn hand_over(&mut self, engine: &'static str, plan: &Plan) -> Vec<Arc<Probe>> {
        let mut probes = Vec::new();
        if let Some(fallback) = self.open.last_mut().and_then(|step| step.inputs.pop()) {
            let sketch = Outline { engine: Some((engine, Box::new(fallback))), ..self.sketch(plan, &mut probes) };
            self.edit(|step| *step = sketch);
        }
        probes
    }

    /// The outline of a plan as it stands, with no choices made.
    fn sketch(&self, plan: &Plan, probes: &mut Vec<Arc<Probe>>) -> Outline {
        probes.push(Arc::default());
        let mut step = Outline { probe: probes.last().cloned(), ..self.step(plan) };
        plan.for_each_input(&mut |input| step.inputs.push(self.sketch(input, probes)));
        let mut set_aside = |subplan: &Plan| step.asides.push(("SubPlan", self.sketch(subplan, probes)));
        plan.for_each_expr(&mut |expr| for_each_subplan(expr, &mut set_aside));
        if matches!(plan, Plan::Project { .. }) { step.dissolve().unwrap_or_default() } else { step }
    }

    fn step(&self, plan: &Plan) -> Outline {
        let (label, details) = (wording::label(plan), wording::details(plan, self.names));
        let source = plan.as_source().map(|(source, _)| source.clone());
        Outline { label, details, source, rows: plan.estimated_rows(), ..Outline::default() }
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Outline)) {
        self.open.last_mut().map(edit);
    }
}

impl Outline {
    /// Its one input, which takes over its subqueries.
    fn dissolve(mut self) -> Option<Outline> {
        let mut input = self.inputs.pop()?;
        if input.engine.is_some() && !self.asides.is_empty() {
            // Under that step, they would seem to be the other engine's.
            return Some(Outline { label: "Result".to_owned(), details: Vec::new(), inputs: vec![input], ..self });
        }
        input.asides.append(&mut self.asides);
        Some(input)
    }
}
