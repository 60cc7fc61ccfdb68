//! A source that subscribes to a stream of another Weir. The last `_offset` that it has read commits with the rows.

use std::sync::Arc;
use std::time::Duration;

use weir_exec::csv_line;
use weir_link::sql::{Client, Statement, Table};
use weir_types::{Error, Interrupt, Result, SqlState, Type, Value, error};

use super::{mirror, skips_gaps};
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker, restart, seed_numbers};
use crate::session::Session;

pub static METHOD: Method = Method {
    options: &["table", "start", "on_gap", "key"],
    fixed: &["table", "start", "cursor"],
    prepare,
    run,
    discard: None,
};

/// The stream's oid there, and the offset.
const POSITION: &str = "offset";
/// In place of an offset: whatever the stream still has.
const EARLIEST: i64 = -1;
const MOST_ROWS: usize = 10_000;
/// How long a `FETCH` waits there for rows, unless the connection's timeout is shorter.
const PATIENCE: Duration = Duration::from_secs(1);

/// The stream there, as it is now.
struct Standing {
    oid: i64,
    last: i64,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    let is_latest = pipe.options.word("start", &["earliest", "latest"])? == Some("latest");
    skips_gaps(&pipe.options)?;
    let interrupt = session.context.interrupt.clone();
    let mut client = linked.lease(&interrupt)?;
    let (remote, mirror) = mirror::open(session, pipe, linked, &mut *client)?;
    let now = Standing::of(&remote, &mut *client, &interrupt).map_err(|error| linked.blame(error))?;
    mirror.prepare(session)?;
    match session.context.catalog.pipe(pipe.id) {
        Some(_) => Ok(()),
        None => seed_numbers(session, pipe, POSITION, &[now.oid, if is_latest { now.last } else { EARLIEST }]),
    }
}

fn run(worker: &mut Worker) -> Result<()> {
    let (linked, interrupt) = (worker.linked().clone(), worker.interrupt.clone());
    let (blame, mut client) = (|error| linked.blame(error), linked.connect(&interrupt)?);
    let (remote, mirror) = mirror::open(&worker.session, &worker.pipe, &linked, &mut *client)?;
    let local = worker.session.context.catalog.relation(worker.pipe.end).map(|it| it.table.clone());
    let mut now = Standing::of(&remote, &mut *client, &interrupt).map_err(blame)?;
    let mut offset = subscribe(worker, &mut *client, &remote, &now)?;
    let insert = mirror.prepare(&mut worker.session).and_then(|insert| worker.commit().map(|()| insert))?;
    // The cursor has the columns that the stream had when it was declared.
    if client.describe(&remote.name, &interrupt).map_err(blame)?.is_none_or(|now| now.columns != remote.columns) {
        return Err(restart());
    }
    let patience = PATIENCE.min(linked.timeout / 2).as_millis().max(1);
    let fetch = Statement::plain(format!("FETCH {MOST_ROWS} feed WITH (timeout = '{patience} ms')"));
    let types = Vec::from_iter([Type::Int8, Type::Int4].into_iter().chain(remote.columns.iter().map(|it| it.ty)));
    loop {
        let lag = (offset != EARLIEST || now.last == 0).then(|| ((now.last - offset.max(0)).max(0) as u64, "rows"));
        worker.report((offset != EARLIEST).then(|| offset.to_string()), lag);
        let fetched = client.rows(&fetch, &types, &interrupt).map_err(|error| ended(blame(error)))?;
        worker.check()?;
        if worker.session.context.catalog.relation(worker.pipe.end).map(|it| &it.table) != local.as_ref() {
            return Err(restart());
        }
        let Some(last) = fetched.last().and_then(|row| row[0].as_int()) else { continue };
        let picked = |row: &Vec<Value>| Vec::from_iter(mirror.columns.iter().map(|(place, ..)| row[2 + place].clone()));
        let rows = Vec::from_iter(fetched.iter().map(picked));
        for (number, error) in mirror.write(worker, &insert, &Vec::from_iter(rows.iter().map(Vec::as_slice)))? {
            let (row, locale) = (&fetched[number], &worker.session.context.locale);
            let (place, raw) =
                (format!("{}, offset {}", remote.name, row[0].to_text(locale)), csv_line(&row[2..], locale));
            worker.reject(place, &error, &raw)?;
        }
        offset = last;
        worker.save_numbers(POSITION, &[now.oid, offset]).and_then(|()| worker.commit())?;
        if fetched.len() == MOST_ROWS && offset >= now.last {
            now.last = Standing::of(&remote, &mut *client, &interrupt).map_err(blame)?.last;
        }
    }
}

/// Declares the cursor, and gives the offset that it starts after. A gap fails the source, or is noted in `sys.rejects`.
fn subscribe(worker: &mut Worker, client: &mut dyn Client, remote: &Table, now: &Standing) -> Result<i64> {
    let [oid, offset] = worker.load_numbers(POSITION)?.ok_or_else(|| worker.damaged())?;
    let (linked, interrupt) = (worker.linked().clone(), worker.interrupt.clone());
    let mut declare = |offset: i64| {
        let after = if offset == EARLIEST { String::new() } else { format!(" AFTER {offset}") };
        let sql =
            format!("DECLARE feed CURSOR WITH HOLD FOR SUBSCRIBE {}{after}", client.dialect().table(&remote.name)?);
        client.execute(&Statement::plain(sql), &interrupt).map(|_| offset)
    };
    let (cause, start) = match (oid == now.oid).then(|| declare(offset)) {
        None => ("the stream has been dropped and created again".to_owned(), EARLIEST),
        Some(Err(error)) if error.code == SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE => {
            (error.message.clone(), EARLIEST)
        }
        Some(Err(error)) if error.code == SqlState::INVALID_PARAMETER_VALUE => (error.message.clone(), now.last),
        Some(outcome) => return outcome.map_err(|error| linked.blame(error)),
    };
    let gap = linked.blame(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "there is a gap in \"{}\": {cause}", remote.name));
    if !skips_gaps(&worker.pipe.options)? {
        return Err(gap.with_hint("To go on with the rows that it has, set the source's on_gap to 'skip'."));
    }
    worker.reject(format!("{}, after offset {offset}", remote.name), &gap, "")?;
    worker.save_numbers(POSITION, &[now.oid, start])?;
    declare(start).map_err(|error| linked.blame(error))
}

/// A subscription ends when the stream changes or leaves it behind. The next try finds out which, and what that means.
fn ended(mut error: Error) -> Error {
    if matches!(error.code.as_str(), "55000" | "54000" | "42P01") {
        error.code = SqlState::CONNECTION_FAILURE;
    }
    error
}

impl Standing {
    fn of(remote: &Table, client: &mut dyn Client, interrupt: &Interrupt) -> Result<Standing> {
        let unfit = |why: &str| error!(WRONG_OBJECT_TYPE, "\"{}\" is {why}", remote.name);
        if remote.kind != "stream" {
            return Err(unfit("not a stream").with_hint("To poll it, name its cursor."));
        }
        let name = client.dialect().table(&remote.name)?;
        let sql = "SELECT $1::pg_catalog.regclass::pg_catalog.oid::pg_catalog.int8, last_offset, logged \
            FROM sys.streams WHERE schema = $2 AND name = $3"
            .to_owned();
        let parameters = [&name, &remote.name.schema, &remote.name.name].map(|text| (Type::Text, text.as_str().into()));
        let types = [Type::Int8, Type::Int8, Type::Bool];
        match client.rows(&Statement { sql, parameters: parameters.into() }, &types, interrupt)?.pop().as_deref() {
            Some([Value::Int(oid), Value::Int(last), Value::Bool(true)]) => Ok(Standing { oid: *oid, last: *last }),
            _ => Err(unfit("unlogged").with_detail("A restart there would give its offsets to other rows.")),
        }
    }
}
