//! The source from an MQTT broker. The broker keeps its position, as a session, and sends again whatever has not been
//! acknowledged. What is stored here is only that there was a session, and what it was subscribed to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_link::broker::{Queue, Subscriber};
use weir_types::Result;

use super::intake::{self, Intake};
use super::{IDLE, log, options};
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker};
use crate::session::Session;

pub static METHOD: Method =
    Method { options: &options::<10>(&["topic"]), fixed: &[], prepare, run, discard: Some(discard) };

/// A version, and then the option `topic` as it was last subscribed to.
const SUBSCRIBED: &str = "subscribed";
const VERSION: u8 = 1;
/// The longest that a steady flow of messages puts off their commit.
const LONGEST_BATCH: Duration = Duration::from_millis(200);

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    let queue = queue(linked)?;
    filters(pipe.options.required("topic")?).iter().try_for_each(|filter| queue.check_filter(filter))?;
    intake::prepare(session, pipe, linked).map(drop)
}

fn run(worker: &mut Worker) -> Result<()> {
    let linked = worker.linked().clone();
    let (mut intake, blame) = (Intake::open(worker, None)?, |error| linked.blame(error));
    let mut subscriber = join(worker)?;
    worker.report(Some("subscribed".to_owned()), None);
    loop {
        let (mut wait, start) = (IDLE, Instant::now());
        while !intake.is_full()
            && start.elapsed() < LONGEST_BATCH
            && let Some(messages) =
                subscriber.next(wait, &worker.session.shared.budget, &worker.interrupt).map_err(blame)?
        {
            intake.add(worker, messages)?;
            wait = Duration::ZERO;
        }
        intake.store(worker, true).and_then(|_| worker.commit())?;
        while intake.has_more() {
            intake.store(worker, true).and_then(|_| worker.commit())?;
        }
        subscriber.acknowledge(&worker.interrupt).map_err(blame)?;
        worker.check()?;
    }
}

fn join(worker: &mut Worker) -> Result<Box<dyn Subscriber>> {
    let (pipe, linked, interrupt) = (worker.pipe.clone(), worker.linked().clone(), worker.interrupt.clone());
    let (topic, blame) = (pipe.options.required("topic")?, |error| linked.blame(error));
    let read = |bytes: Vec<u8>| String::from_utf8(bytes.strip_prefix(&[VERSION])?.to_vec()).ok();
    let before = worker.load(SUBSCRIBED)?.map(|bytes| read(bytes).ok_or_else(|| worker.damaged())).transpose()?;
    worker.commit()?;
    let mut subscriber = queue(&linked)?.join(&session_name(&pipe), &interrupt).map_err(blame)?;
    if let Some(before) = before.as_ref().filter(|_| !subscriber.is_resumed()) {
        let gap = log::gap("the broker has lost the session, with any messages that it kept or has got since");
        tracing::warn!(object = pipe.name, error = gap.message, "source has met a gap");
        worker.reject(format!("topic {before}"), &gap, "").and_then(|()| worker.commit())?;
    }
    let (wanted, mut unwanted) = (filters(topic), before.as_deref().map(filters).unwrap_or_default());
    unwanted.retain(|filter| !wanted.contains(filter));
    subscriber.subscribe(&wanted, &interrupt).map_err(blame)?;
    if !unwanted.is_empty() {
        subscriber.unsubscribe(&unwanted, &interrupt).map_err(blame)?;
    }
    if before.as_deref() != Some(topic) {
        worker.save(SUBSCRIBED, &[&[VERSION], topic.as_bytes()].concat()).and_then(|()| worker.commit())?;
    }
    Ok(subscriber)
}

fn discard(worker: &mut Worker) -> Result<()> {
    queue(worker.linked())?
        .end(&session_name(&worker.pipe), &worker.interrupt)
        .map_err(|error| worker.linked().blame(error))
}

fn filters(topic: &str) -> Vec<String> {
    topic.split(',').map(|filter| filter.trim().to_owned()).collect()
}

/// Every broker takes a name of up to 23 letters and digits.
fn session_name(pipe: &Pipe) -> String {
    format!("weir{}", pipe.token)
}

fn queue(linked: &Linked) -> Result<&dyn Queue> {
    linked.link.broker().and_then(|broker| broker.queue()).ok_or_else(|| linked.refusal("a source"))
}
