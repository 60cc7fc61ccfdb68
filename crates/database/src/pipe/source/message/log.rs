//! The source from a Kafka topic. Its offsets are stored here and nowhere else, in the transaction that has the rows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_link::broker::{Arrival, Cursor, Edge, Log, Reader};
use weir_storage::{LockMode, TableId};
use weir_types::{Clock, Error, Result, SqlState, SystemClock, Timestamp, error};

use super::intake::{self, Intake};
use super::progress::Progress;
use super::{IDLE, options};
use crate::Severity;
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::source::skips_gaps;
use crate::pipe::{Method, Worker, restart, state};
use crate::session::Session;

pub static METHOD: Method = Method {
    options: &options::<13>(&["topic", "start", "on_gap", "idle_timeout"]),
    fixed: &["topic", "start"],
    prepare,
    run,
    discard: None,
};

const PROGRESS: &str = "progress";
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
/// While more is known to be on its way, a transaction waits so long to fill, since rows are cheaper in bulk.
const LINGER: Duration = Duration::from_millis(200);

struct Source {
    progress: Progress,
    idle_timeout: Duration,
    /// The event time that it has last moved the watermark for.
    time: Timestamp,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    let (topic, start) = (pipe.options.required("topic")?, pipe.options.word("start", &["earliest", "latest"])?);
    skips_gaps(&pipe.options).and(pipe.options.duration("idle_timeout"))?;
    let table = intake::prepare(session, pipe, linked)?;
    if session.context.catalog.pipe(pipe.id).is_some() {
        return Ok(());
    }
    let is_latest = start.map_or(table.is_stream(), |start| start == "latest");
    let cursor =
        log(linked)?.cursor(topic, if is_latest { Edge::Latest } else { Edge::Earliest }, &session.context.interrupt);
    let progress = Progress::at(match cursor.map_err(|error| linked.blame(error)) {
        Err(error) if error.code == SqlState::UNDEFINED_OBJECT => {
            session.report(Severity::Warning, error.with_detail("The source will wait for it."));
            Cursor::default()
        }
        cursor => cursor?,
    });
    state::seed(session, pipe, PROGRESS, &progress.to_bytes())
}

fn run(worker: &mut Worker) -> Result<()> {
    let (pipe, linked) = (worker.pipe.clone(), worker.linked().clone());
    let (topic, blame) = (pipe.options.required("topic")?, |error| linked.blame(error));
    let progress =
        worker.load(PROGRESS)?.and_then(|bytes| Progress::from_bytes(&bytes)).ok_or_else(|| worker.damaged())?;
    let mut intake = Intake::open(worker, Some(topic))?;
    let mut reader = log(&linked)?.read(topic, &progress.cursor(), &worker.session.shared.budget).map_err(blame)?;
    let idle_timeout = pipe.options.duration("idle_timeout")?.unwrap_or(IDLE_TIMEOUT);
    let mut read = progress.cursor().offsets;
    let mut source = Source { progress, idle_timeout, time: Timestamp::NEG_INFINITY };
    let mut is_full = false;
    loop {
        let (mut wait, mut since, mut lost) = (if is_full { Duration::ZERO } else { IDLE }, None, None);
        while !intake.is_full() {
            match reader.next(wait, &worker.interrupt).map_err(blame)? {
                Some(Arrival::Messages(messages)) => {
                    read.resize(read.len().max(messages.partition + 1), 0);
                    read[messages.partition] = messages.next;
                    intake.add(worker, messages)?;
                }
                other => {
                    lost = other;
                    break;
                }
            }
            let is_behind = reader.ends().iter().zip(&read).any(|(end, next)| *end > Some(*next));
            let waited = since.get_or_insert_with(Instant::now).elapsed();
            wait = if is_behind { LINGER.saturating_sub(waited) } else { Duration::ZERO };
            if waited > LINGER {
                break;
            }
        }
        // What is still being decoded goes on meanwhile, for the next transaction.
        is_full = intake.is_full() && lost.is_none();
        source.store(worker, (&mut intake, !is_full), &*reader)?;
        if let Some(lost) = lost {
            while intake.has_more() {
                source.store(worker, (&mut intake, true), &*reader)?;
            }
            return Err(source.gap(worker, topic, &lost).err().unwrap_or_else(restart));
        }
    }
}

impl Source {
    fn store(&mut self, worker: &mut Worker, (intake, all): (&mut Intake, bool), reader: &dyn Reader) -> Result<()> {
        let (reached, ends) = (intake.store(worker, all)?, reader.ends());
        self.progress.widen(ends.len());
        reached.iter().for_each(|reached| self.progress.advance(reached));
        let time = self.progress.time(&ends, self.idle_timeout);
        if self.progress.partitions.len() > 1 && (!reached.is_empty() || time > self.time) {
            self.time = self.time.max(time);
            set_watermark(worker, time)?;
        }
        if !reached.is_empty() {
            self.progress.topic_id = reader.topic_id();
            worker.save(PROGRESS, &self.progress.to_bytes())?;
        }
        worker.commit()?;
        let offsets = self.progress.partitions.iter().enumerate().map(|(number, it)| format!("{number}:{}", it.next));
        let (position, lag) =
            (Vec::from_iter(offsets).join(" "), self.progress.lag(&ends).map(|lag| (lag, "messages")));
        match reader.trouble() {
            Some(error) => worker.report_trouble(Some(position), worker.linked().blame(error)),
            // Until a broker has answered, the last error stands.
            None if lag.is_none() => {}
            None => worker.report(Some(position), lag),
        }
        worker.check()
    }

    /// Fails, unless the user has said to go on. It is then noted in `sys.rejects`.
    fn gap(&mut self, worker: &mut Worker, topic: &str, lost: &Arrival) -> Result<()> {
        let linked = worker.linked().clone();
        let earliest =
            log(&linked)?.cursor(topic, Edge::Earliest, &worker.interrupt).map_err(|error| linked.blame(error))?;
        let is_same = self.progress.topic_id.zip(earliest.topic_id).is_none_or(|(known, now)| known == now);
        let (place, what) = match lost {
            Arrival::OutOfRange(number) if is_same && let Some(first) = earliest.offsets.get(*number) => {
                self.progress.widen(number + 1);
                let next = std::mem::replace(&mut self.progress.partitions[*number].next, *first);
                let what = match next < *first {
                    true => format!("offsets {next} to {} were deleted before they were read", first - 1),
                    false => {
                        format!("the partition now ends before offset {next}, so it has been cut short or made anew")
                    }
                };
                (format!("topic {topic}, partition {number}, offset {next}"), what)
            }
            _ => {
                self.progress = Progress::at(Cursor::clone(&earliest));
                (
                    format!("topic {topic}"),
                    "the topic has been deleted and made anew, perhaps with messages unread".to_owned(),
                )
            }
        };
        if !skips_gaps(&worker.pipe.options)? {
            let name = weir_parser::quote_identifier(&worker.pipe.name);
            let hint = format!("To go on from the earliest message there: ALTER SOURCE {name} SET (on_gap = 'skip').");
            return Err(linked.blame(gap(format_args!("{place}: {what}")).with_hint(hint)));
        }
        worker.reject(place, &gap(what), "")?;
        worker.save(PROGRESS, &self.progress.to_bytes()).and_then(|()| worker.commit())
    }
}

pub(super) fn gap(what: impl std::fmt::Display) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "there is a gap upstream: {what}")
}

/// Makes the watermark that of `time`, unless it is higher already, whatever rows the transaction has.
fn set_watermark(worker: &mut Worker, time: Timestamp) -> Result<()> {
    let id = TableId(worker.table(worker.pipe.end, LockMode::RowExclusive)?.id.0);
    let Some(event_time) = worker.session.storage().table(id, LockMode::RowExclusive)?.event_time() else {
        return Ok(());
    };
    let mark = event_time.mark(time, SystemClock.now()).unwrap_or(Timestamp::NEG_INFINITY);
    worker.session.note_write();
    worker.session.storage().hold_watermark(id, mark)?;
    if mark.is_finite() { worker.session.storage().advance_watermark(id, mark) } else { Ok(()) }
}

fn log(linked: &Linked) -> Result<&dyn Log> {
    linked.link.broker().and_then(|broker| broker.log()).ok_or_else(|| linked.refusal("a source"))
}
