//! From a view's definition to the circuit that keeps it.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use weir_plan::{Catalog, Environment, ObjectId, Table, TableKind, ViewInput, plan_upkeep};
use weir_storage::{TableId, Transaction, ViewNeeds};
use weir_types::{Error, Locale, Result};

use crate::circuit::{Circuit, Flow, Promise};
use crate::{FIRST_REJECTS, Views};

type Promises = HashMap<ObjectId, Arc<Promise>>;

/// A live view that is ready to start.
pub struct Upkeep {
    pub(crate) view: Arc<Table>,
    pub(crate) circuit: Circuit,
    pub(crate) locale: Locale,
    pub(crate) inputs: Vec<TableId>,
    /// `sys.rejects` of the view's database.
    pub(crate) rejects: ObjectId,
    is_history: bool,
    keeps_state: bool,
}

impl Upkeep {
    /// Refuses, with 0A000 and the reason, a query that cannot be kept incrementally.
    pub fn plan(view: Arc<Table>, environment: &Environment<'_>, views: &Views) -> Result<Upkeep> {
        let inputs = view.definition().map(|definition| &definition.inputs[..]).unwrap_or_default();
        let (mut beneath, mut promises) = (sources(inputs, environment.catalog), HashMap::new());
        // A view's id is higher than those of its inputs.
        beneath.sort_by_key(|source| source.id);
        for source in beneath {
            let promise = match &source.kind {
                TableKind::Stream { .. } => Arc::new(promise_of_stream(&source, environment.catalog)),
                TableKind::LiveView(definition) => {
                    let inputs = definition.stored_inputs(|id| environment.catalog.table_by_id(id));
                    match views.promise(source.id) {
                        _ if !inputs.iter().any(|input| promises.contains_key(input)) => continue,
                        Some(promise) => promise,
                        None => Upkeep::compile(source.clone(), environment, promises.clone())?.circuit.promise,
                    }
                }
                _ => continue,
            };
            promises.insert(source.id, promise);
        }
        Upkeep::compile(view, environment, promises)
    }

    fn compile(view: Arc<Table>, environment: &Environment<'_>, promises: Promises) -> Result<Upkeep> {
        let TableKind::LiveView(definition) = &view.kind else {
            return Err(Error::internal(format!("\"{}\" is not a live view", view.name)));
        };
        let sources = sources(&definition.inputs, environment.catalog);
        let is_history = sources.iter().any(|source| source.is_stream());
        let statement = plan_upkeep(&view, &Environment { expand: &[], ..*environment })?;
        if !statement.reusable {
            let error = Error::unsupported("a literal such as 'now' or 'today' in a live view");
            return Err(error.with_detail("Its meaning changes while the view's inputs do not."));
        }
        refuse_user_aggregates(&statement.plan, environment)?;
        let locale = Locale::default().with_conventions(&definition.time_zone)?;
        let circuit = Circuit::compile(&view, &statement, &locale, promises)?;
        // A restart empties what is unlogged, and saved state would still hold its rows.
        let keeps_state = (is_history || circuit.needs.ticks) && !sources.iter().any(|source| source.is_unlogged());
        let inputs = definition.stored_inputs(|id| environment.catalog.table_by_id(id));
        let inputs = inputs.into_iter().map(|id| TableId(id.0)).collect();
        let rejects = environment.catalog.table("sys", "rejects").map_or(FIRST_REJECTS, |table| table.id);
        Ok(Upkeep { view, circuit, locale, inputs, rejects, is_history, keeps_state })
    }

    /// Creates the table for the view's rows. From the transaction's commit on, its readers wait for it to be started.
    pub fn create(&self, transaction: &mut Transaction) -> Result<()> {
        let columns = self.view.columns.iter().map(|column| column.ty).collect();
        let needs = ViewNeeds { keeps_state: self.keeps_state, ..self.circuit.needs };
        transaction.create_view(TableId(self.view.id.0), columns, &self.inputs, needs).map(drop)
    }

    pub fn looks_up(&self) -> bool {
        self.circuit.needs.looks_up
    }

    /// Whether a stream lies beneath the view, directly or under other views.
    pub fn is_history(&self) -> bool {
        self.is_history
    }
}

fn promise_of_stream(stream: &Table, catalog: &dyn Catalog) -> Promise {
    let floor = |at| Some((at, stream.floor(at, catalog.event_time(stream.id))?));
    Promise {
        flow: Flow { events: true, retracts: false },
        floors: (0..stream.columns.len()).filter_map(floor).collect(),
    }
}

/// Every relation beneath a view with these inputs.
fn sources(inputs: &[ViewInput], catalog: &dyn Catalog) -> Vec<Arc<Table>> {
    let mut waiting: Vec<_> = inputs.iter().map(|input| input.id).collect();
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some(id) = waiting.pop() {
        let Some(table) = catalog.table_by_id(id).filter(|_| seen.insert(id)) else { continue };
        if let TableKind::LiveView(definition) | TableKind::View { definition, .. } = &table.kind {
            waiting.extend(definition.inputs.iter().map(|input| input.id));
        }
        found.push(table);
    }
    found
}

/// Only here is the catalog at hand to name one.
fn refuse_user_aggregates(plan: &weir_plan::Plan, environment: &Environment<'_>) -> Result<()> {
    if let weir_plan::Plan::Aggregate { aggregates, .. } = plan
        && let Some(call) = aggregates.iter().find_map(|(_, call)| call.function.routine())
        && let Some(routine) = environment.catalog.routine_by_id(weir_plan::ObjectId(call.id))
    {
        return Err(crate::circuit::refusal(format_args!("user-defined aggregate {}", routine.name)));
    }
    let mut outcome = Ok(());
    plan.for_each_input(&mut |input| {
        if outcome.is_ok() {
            outcome = refuse_user_aggregates(input, environment);
        }
    });
    outcome
}
