//! Which dataflows may feed which.
//!
//! What a step writes is not known before it runs, since PL/pgSQL is bound late and may build its SQL. So this goes by
//! what a dataflow has been seen to write, and by the names that stand where targets do in its text and in all the code
//! that this may call. With `EXECUTE` there, it may write anything. It may find too much, which makes a caller of `sys.drain` wait for one dataflow more.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_plan::{ObjectId, Table};

use super::Flow;
use crate::catalog::{Catalog, Dataflow, Object, inputs};

/// The words that a target follows, and those that may stand in between.
const VERBS: [&str; 5] = ["into", "update", "delete", "truncate", "copy"];
const FILLERS: [&str; 4] = ["stream", "table", "from", "only"];

/// A dataflow's inputs, and all the relations whose changes lead to rows in those.
pub fn sources(dataflow: &Dataflow, catalog: &Catalog) -> BTreeSet<ObjectId> {
    catalog.with_inputs(dataflow.inputs.iter().map(|input| input.stream))
}

/// The reader of some streams, and those of `flows` and of the keepers of delegated views that may feed it, however
/// indirectly.
pub fn upstream(
    reader: ObjectId,
    streams: Vec<ObjectId>,
    flows: &[Arc<Flow>],
    catalog: &Catalog,
) -> BTreeSet<ObjectId> {
    let objects = catalog.objects();
    let flows =
        flows.iter().map(|flow| (flow.definition.id, &flow.definition.inputs, targets(flow, &objects, catalog)));
    let keepers = catalog.pipes().filter(|pipe| pipe.is_keeper());
    let mut others = Vec::from_iter(flows.chain(keepers.map(|it| (it.id, &it.inputs, BTreeSet::from([it.end])))));
    let (mut found, mut read) = (BTreeSet::from([reader]), catalog.with_inputs(streams));
    while let Some(at) = others.iter().position(|(.., written)| !written.is_disjoint(&read)) {
        let (id, inputs, _) = others.swap_remove(at);
        found.insert(id);
        read.extend(catalog.with_inputs(inputs.iter().map(|input| input.stream)));
    }
    found
}

fn targets(flow: &Flow, objects: &[&Object], catalog: &Catalog) -> BTreeSet<ObjectId> {
    let mut words = Words::default();
    words.add(&flow.definition.graph);
    let mut found = BTreeSet::from_iter(flow.counters.lock().outputs.keys().map(|id| ObjectId(id.0)));
    let mut known = 0;
    // Each round takes in the functions that are called, and what writing to a table sets off.
    while std::mem::replace(&mut known, found.len() + 1) <= found.len() {
        for object in objects {
            match object {
                Object::Function(routine)
                    if words.all.contains(&first_word(&routine.name)) && found.insert(routine.id) =>
                {
                    words.add(&routine.body.sql);
                }
                Object::Relation(it) if words.may_write(&it.table) && found.insert(it.table.id) => {
                    let triggers =
                        it.table.triggers.iter().filter_map(|trigger| catalog.routine(trigger.function.routine()?));
                    words.all.extend(triggers.map(|routine| first_word(&routine.name)));
                    let beneath = inputs(&it.table).filter_map(|id| catalog.relation(id)).map(|it| &it.table);
                    words.targets.extend(catalog.children(it.table.id).chain(beneath).map(|it| first_word(&it.name)));
                }
                _ => {}
            }
        }
    }
    found
}

/// In lower case. Those within strings count too.
#[derive(Default)]
struct Words {
    all: BTreeSet<String>,
    targets: BTreeSet<String>,
}

impl Words {
    fn may_write(&self, table: &Table) -> bool {
        let schema = first_word(&table.schema);
        self.all.contains("execute")
            || self.targets.contains(&first_word(&table.name))
            || (schema != table.schema.to_lowercase() && self.targets.contains(&schema))
    }

    /// What looks like a comment may lie in a string, so the text counts both with those and without.
    fn add(&mut self, text: &str) {
        let text = text.to_lowercase().replace('"', "");
        self.add_words(&text);
        self.add_words(&without(&without(&text, "/*", "*/"), "--", "\n"));
    }

    fn add_words(&mut self, text: &str) {
        let mut follows_verb = false;
        for name in text.split(|it: char| !it.is_alphanumeric() && !matches!(it, '_' | '.')).filter(|it| !it.is_empty())
        {
            let word = name.rsplit('.').next().unwrap_or(name);
            self.all.insert(word.to_owned());
            self.targets.extend(follows_verb.then(|| word.to_owned()));
            follows_verb = VERBS.contains(&word) || (follows_verb && FILLERS.contains(&word));
        }
    }
}

/// What [`Words`] has of a name, which may be one that needs quotes.
fn first_word(name: &str) -> String {
    let mut words = name.split(|it: char| !it.is_alphanumeric() && !matches!(it, '_' | '.'));
    words.find(|word| !word.is_empty()).and_then(|word| word.rsplit('.').next()).unwrap_or(name).to_lowercase()
}

fn without(text: &str, open: &str, close: &str) -> String {
    let mut parts = text.split(open);
    let first = parts.next();
    Vec::from_iter(first.into_iter().chain(parts.map(|part| part.split_once(close).map_or("", |it| it.1)))).join(" ")
}
