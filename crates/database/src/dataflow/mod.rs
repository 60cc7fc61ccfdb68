//! Running dataflows.
//!
//! A dataflow is one or more **lanes**. Each is a thread with a session of its own, in a loop: take the next batch, run
//! the steps, and write the new position in the same transaction. That is all there is to exactly-once.
//!
//! | module | job |
//! |---|---|
//! | `graph` | the text of a definition, compiled |
//! | `flow` | what a running dataflow shares with those who watch, wait for or stop it |
//! | `lane`, `round` | a lane's life; one of its transactions |
//! | `intake` | the batches that wait, from all inputs in the order of their commits |
//! | `stage`, `window` | the rows that steps read by the dataflow's own names |
//! | `progress`, `verdict` | what is stored: positions and windows; failures and skips |
//! | `drain`, `reach` | `sys.drain`, and which dataflows may feed which |
//!
//! Every change of a definition makes a new [`Flow`], whose lanes start from what is stored. The change holds the lock
//! on the table of progress, which a lane needs for each transaction, so no old lane commits after it.

mod drain;
mod flow;
mod graph;
mod intake;
mod lane;
mod progress;
mod reach;
mod round;
mod stage;
pub mod verdict;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use weir_plan::ObjectId;
use weir_storage::{Store, TableId};
use weir_types::{Error, error};

pub use self::drain::{drain, procedures};
pub use self::flow::{Flow, Status};
pub use self::graph::{Action, Graph, Step};
pub use self::progress::{create_tables, shared_position};
pub use self::round::is_followed;
pub use self::stage::Stage;
use crate::catalog::{Catalog, Dataflow};
use crate::database::Shared;

/// Those of all databases.
#[derive(Default)]
pub struct Dataflows(Mutex<State>);

#[derive(Default)]
struct State {
    flows: BTreeMap<ObjectId, Arc<Flow>>,
    /// Those whose lanes have yet to be started.
    new: Vec<Arc<Flow>>,
    threads: Vec<JoinHandle<()>>,
    /// Until then, every dataflow that is found has been recovered.
    has_launched: bool,
    is_stopped: bool,
}

impl Dataflows {
    pub fn get(&self, id: ObjectId) -> Option<Arc<Flow>> {
        self.0.lock().flows.get(&id).cloned()
    }

    /// In order of id.
    pub fn of_database(&self, database: ObjectId) -> Vec<Arc<Flow>> {
        self.0.lock().flows.values().filter(|flow| flow.database == database).cloned().collect()
    }

    /// Follows a database's committed catalog. A commit calls it before its locks go, so that from then on no row is
    /// dropped that a dataflow needs, and nobody writes a table that one owns.
    pub fn follow(&self, catalog: &Catalog, store: &Store) {
        let State { flows, new, has_launched, .. } = &mut *self.0.lock();
        let is_outdated = |flow: &Flow| match flow.database == catalog.database {
            true => catalog.dataflow(flow.definition.id).is_none_or(|now| !Arc::ptr_eq(now, &flow.definition)),
            false => catalog.database_entry(flow.database).is_none(),
        };
        let outdated: BTreeMap<_, _> = flows.extract_if(.., |_, flow| is_outdated(flow)).collect();
        // Writers are not locked out, so a table that stays owned must not be free for even a moment.
        let is_free = |id: &TableId| catalog.dataflows().all(|it| it.kept().all(|kept| kept != *id));
        for flow in outdated.values() {
            flow.retire();
            let freed = flow.definition.kept().filter(is_free);
            freed.filter_map(|id| store.table(id)).for_each(|table| table.set_keeper(None));
        }
        for definition in catalog.dataflows() {
            flows.entry(definition.id).or_insert_with(|| {
                keep_tables(definition, catalog, store);
                let restart = (!*has_launched).then(|| store.committed());
                let old = outdated.get(&definition.id);
                let flow = Flow::new(definition.clone(), catalog.database, old, restart, store);
                new.push(flow.clone());
                flow
            });
        }
    }

    /// Starts the lanes of the dataflows that [`Dataflows::follow`] has found.
    pub fn launch(shared: &Arc<Shared>) {
        let mut state = shared.dataflows.0.lock();
        let is_start = !std::mem::replace(&mut state.has_launched, true);
        let new = std::mem::take(&mut state.new);
        drop(state);
        for flow in new {
            if is_start && let Err(error) = flow.forget_lost_failures(&shared.store) {
                shared.log_trouble(flow.definition.id, "stays failed", None, &error);
            }
            let lanes = flow.recall(&shared.store);
            let mut state = shared.dataflows.0.lock();
            if !state.is_stopped {
                state.threads.retain(|thread| !thread.is_finished());
                state.threads.extend(lanes.into_iter().filter_map(|number| lane::start(shared, &flow, number)));
            }
        }
    }

    /// Undoes what each lane is in the middle of, and waits for its thread.
    pub fn stop(&self) {
        let mut state = self.0.lock();
        state.is_stopped = true;
        state.flows.values().for_each(|flow| flow.retire());
        let threads = std::mem::take(&mut state.threads);
        drop(state);
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

fn keep_tables(definition: &Dataflow, catalog: &Catalog, store: &Store) {
    for table in definition.kept().filter_map(|id| store.table(id)) {
        let refusal = not_owned(catalog.bare_name(ObjectId(table.id().0)), &definition.name);
        table.set_keeper(Some((definition.id.0, refusal)));
    }
}

pub fn not_owned(table: &str, owner: &str) -> Error {
    error!(INSUFFICIENT_PRIVILEGE, "table \"{table}\" is written only by dataflow \"{owner}\"")
        .with_detail("Its recovery is weak, so a restart could not bring back what others write.")
        .with_hint("Replace the dataflow with one that does not own the table.")
}
