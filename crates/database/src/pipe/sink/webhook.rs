//! The sink into a webhook: a POST for each commit, or for each part of a large one.
//!
//! A request is stored before it is first sent. So a retry has the very same body under the same key, though the server
//! has crashed since, or the stream has got another column.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_link::Choices;
use weir_link::broker::{Reply, Webhook};
use weir_message::Encoder;
use weir_types::Result;
use weir_types::json::Raw;
use weir_types::stored::{get_signed, put_signed};

use super::broker::{PATIENCE, effect};
use super::{Entry, Feed, Shape};
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker};
use crate::session::Session;

pub static METHOD: Method = Method {
    options: &["key", "start", "format", "max_rows", "max_bytes"],
    fixed: &["key", "start"],
    prepare,
    run,
    discard: None,
};

const REQUEST: &str = "request";
const VERSION: u8 = 1;
const MOST_ROWS: u64 = 10_000;
/// Just below what nginx takes by default.
const MOST_BYTES: u64 = 1_000_000;
/// The longest `Retry-After` that is heeded.
const LONGEST_DELAY: Duration = Duration::from_secs(3600);

struct Request {
    /// The position of its last entry.
    last: i64,
    body: String,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    pipe.options.word("format", &["json"])?;
    let shape = Shape::of(pipe, &session.context.catalog)?;
    if !shape.has_changes && !shape.key.is_empty() {
        return Err(linked.refusal("a key for a stream's rows"));
    }
    limits(&pipe.options).and(encoder(&shape)).map(drop)
}

fn run(worker: &mut Worker) -> Result<()> {
    let (mut feed, linked) = (Feed::open(worker)?, worker.linked().clone());
    let hook = linked.link.webhook().ok_or_else(|| linked.refusal("a sink"))?;
    let (encoder, limits) = (encoder(&feed.shape)?, limits(&worker.pipe.options)?);
    if let Some(stored) = worker.load(REQUEST)? {
        let request = Request::from_bytes(&stored).ok_or_else(|| worker.damaged())?;
        request.deliver(worker, hook, &mut feed)?;
    }
    worker.is_well();
    loop {
        for mut commit in feed.next(worker, PATIENCE)?.chunk_by(|entry, next| entry.batch == next.batch) {
            while !commit.is_empty() {
                let request = Request::take(&mut commit, (&feed.shape, &encoder), limits)?;
                worker.save(REQUEST, &request.to_bytes())?;
                request.deliver(worker, hook, &mut feed)?;
            }
        }
    }
}

impl Request {
    /// It has at least one entry, however large.
    fn take(
        entries: &mut &[Entry],
        (shape, encoder): (&Shape, &Encoder),
        [rows, bytes]: [usize; 2],
    ) -> Result<Request> {
        let (mut body, mut last) = (Vec::new(), 0);
        for entry in entries.iter().take(rows) {
            let object = encoder.value(&entry.values, effect(entry, shape))?.unwrap_or_default();
            if !body.is_empty() && body.len() + object.len() + 2 > bytes {
                break;
            }
            body.push(if body.is_empty() { b'[' } else { b',' });
            body.extend(object);
            (last, *entries) = (entry.position, &entries[1..]);
        }
        Ok(Request { last, body: String::from_utf8_lossy(&body).into_owned() + "]" })
    }

    fn deliver(&self, worker: &mut Worker, hook: &dyn Webhook, feed: &mut Feed) -> Result<()> {
        worker.commit().and_then(|()| worker.check())?;
        let (key, linked) = (format!("{}-{}", worker.pipe.token, self.last), worker.linked().clone());
        let rows = Raw::new(&self.body).elements();
        match hook.post(self.body.as_bytes(), &key, &worker.interrupt).map_err(|error| linked.blame(error))? {
            Reply::Taken => worker.count(rows.count() as u64, 0),
            Reply::Refused(refusal) => {
                let refusal = linked.blame(refusal);
                for (row, number) in rows.zip(1..) {
                    worker.reject(format!("request {key}, row {number}"), &refusal, row.text())?;
                }
            }
            Reply::Later(error, after) => {
                let (error, end) = (linked.blame(error), Instant::now() + after.unwrap_or_default().min(LONGEST_DELAY));
                while let Some(left) = end.checked_duration_since(Instant::now()) {
                    worker.report_trouble(Some(feed.position().to_string()), error.clone());
                    worker.interrupt.sleep(Some(left))?;
                }
                return Err(error);
            }
        }
        worker.erase(REQUEST).and_then(|()| feed.done(worker, self.last))
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        put_signed(self.last, &mut bytes);
        bytes.extend_from_slice(self.body.as_bytes());
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Option<Request> {
        let mut input = bytes.strip_prefix(&[VERSION])?;
        Some(Request { last: get_signed(&mut input).ok()?, body: str::from_utf8(input).ok()?.to_owned() })
    }
}

fn encoder(shape: &Shape) -> Result<Encoder> {
    Encoder::new(&Choices::default(), (shape.columns.clone(), shape.key.clone()), shape.has_changes, false)
}

/// The most rows and bytes in a request.
fn limits(options: &Choices) -> Result<[usize; 2]> {
    let limit = |name, default| match options.count(name)?.unwrap_or(default) {
        0 => Err(options.invalid(name, "Give a number above zero.")),
        most => Ok(most as usize),
    };
    Ok([limit("max_rows", MOST_ROWS)?, limit("max_bytes", MOST_BYTES)?])
}
