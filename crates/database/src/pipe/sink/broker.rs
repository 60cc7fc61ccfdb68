//! The sinks into Kafka and MQTT: a message for each entry, at least once.

use std::sync::Arc;
use std::time::Duration;

use weir_link::broker::{Broker, Outgoing, Publisher};
use weir_message::{Effect, Encoder};
use weir_types::{Error, Result, error};

use super::{Entry, Feed, Shape};
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker};
use crate::session::Session;

pub const LOG: Method = Method { options: &["topic", "key", "start", "format", "delimiter", "compression"], ..QUEUE };

pub const QUEUE: Method = Method {
    options: &["topic", "key", "start", "format", "delimiter"],
    fixed: &["topic", "key", "start"],
    prepare,
    run,
    discard: None,
};

/// So much is encoded and sent before the position moves.
const STEP_BYTES: usize = 8 << 20;
const STEP_MESSAGES: usize = 50_000;
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    open(pipe, &Shape::of(pipe, &session.context.catalog)?, linked).map(drop)
}

fn run(worker: &mut Worker) -> Result<()> {
    let (mut feed, pipe, linked) = (Feed::open(worker)?, worker.pipe.clone(), worker.linked().clone());
    let ((mut encoder, mut publisher), blame) = (open(&pipe, &feed.shape, &linked)?, |error| linked.blame(error));
    if let Some(registry) = broker(&linked)?.registry() {
        encoder.register(&*registry, pipe.options.required("topic")?, &worker.interrupt).map_err(blame)?;
    }
    let mut entries = feed.next(worker, Duration::ZERO)?;
    if entries.is_empty() {
        publisher.send(&[], &worker.interrupt).map_err(blame)?;
        worker.is_well();
    }
    loop {
        let mut rest = &entries[..];
        while !rest.is_empty() {
            let step = Step::of(rest, &feed.shape, &encoder);
            let refused = publisher.send(&step.messages, &worker.interrupt).map_err(blame)?;
            let mut faults = step.faults;
            faults.extend(refused.into_iter().map(|(message, fault)| (step.origins[message], blame(fault))));
            faults.dedup_by_key(|(at, _)| *at);
            for (entry, fault) in faults.iter().map(|(at, fault)| (&rest[*at], fault)) {
                worker.reject(
                    format!("position {}", entry.position),
                    fault,
                    &entry.to_text(&worker.session.context.locale),
                )?;
            }
            worker.count((step.entries - faults.len()) as u64, 0);
            feed.done(worker, rest[step.entries - 1].position)?;
            rest = &rest[step.entries..];
        }
        entries = feed.next(worker, PATIENCE)?;
    }
}

/// The messages for the first of some entries.
#[derive(Default)]
struct Step {
    entries: usize,
    messages: Vec<Outgoing>,
    /// The entry that each message is for.
    origins: Vec<usize>,
    /// The entries that the format cannot hold.
    faults: Vec<(usize, Error)>,
}

impl Step {
    fn of(entries: &[Entry], shape: &Shape, encoder: &Encoder) -> Step {
        let (mut step, mut bytes) = (Step::default(), 0);
        while let Some(entry) = entries.get(step.entries).filter(|_| bytes < STEP_BYTES && step.entries < STEP_MESSAGES)
        {
            match encoder.value(&entry.values, effect(entry, shape)) {
                Err(fault) => step.faults.push((step.entries, fault)),
                Ok(value) => {
                    let tombstone = (entry.is_delete && encoder.adds_tombstones()).then_some(None);
                    for value in [value].into_iter().chain(tombstone) {
                        let key = encoder.key(&entry.values);
                        bytes += key.iter().chain(&value).map(Vec::len).sum::<usize>();
                        step.messages.push(Outgoing { key, value, position: entry.position });
                        step.origins.push(step.entries);
                    }
                }
            }
            step.entries += 1;
        }
        step
    }
}

pub(super) fn effect(entry: &Entry, shape: &Shape) -> Effect {
    match (shape.has_changes, entry.is_delete) {
        (false, _) => Effect::Event,
        (true, false) => Effect::Upsert,
        (true, true) => Effect::Delete,
    }
}

fn open(pipe: &Pipe, shape: &Shape, linked: &Linked) -> Result<(Encoder, Box<dyn Publisher>)> {
    let broker = broker(linked)?;
    let layout = (shape.columns.clone(), shape.key.clone());
    let has_keys = broker.log().is_some();
    if !has_keys && !shape.has_changes && !shape.key.is_empty() {
        return Err(linked.refusal("a key for a stream's rows"));
    }
    let encoder = Encoder::new(&pipe.options, layout, shape.has_changes, has_keys)?;
    if encoder.needs_registry() && broker.registry().is_none() {
        return Err(linked.blame(error!(INVALID_PARAMETER_VALUE, "sending the format avro takes a schema_registry")));
    }
    Ok((encoder, broker.publisher(pipe.options.required("topic")?, &pipe.options)?))
}

fn broker(linked: &Linked) -> Result<&dyn Broker> {
    linked.link.broker().ok_or_else(|| linked.refusal("a sink"))
}
