//! Change capture: keeps **copies** of another database's tables, for any link that has [`Capture`].
//!
//! The copies only ever show a state that the other database has had. A snapshot of all the tables is one commit here,
//! and each later commit holds whole transactions. Either stores the position, so a crash repeats and skips nothing.
//!
//! Whatever the changes cannot express has one answer, a new snapshot, which replaces the copies' rows in one commit.
//!
//! | module | job |
//! |---|---|
//! | `tables` | the option that names the tables |
//! | `copies` | creating a copy, and keeping its columns those of its original |
//! | `snapshot` | filling the copies |
//! | `follow` | gathering transactions into commits |
//! | `apply` | writing their changes |

mod apply;
mod copies;
mod follow;
mod snapshot;
mod tables;

use std::sync::Arc;

use weir_link::capture::{Capture, Subject};
use weir_link::sql::TableName;
use weir_types::{Error, Result, SqlState};

use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker};
use crate::session::Session;

pub static METHOD: Method = Method { options: &[tables::OPTION], fixed: &[], prepare, run, discard: Some(discard) };

/// The keys of what is stored: the link's position, and the option's text when the snapshot was taken.
const POSITION: &str = "position";
const TABLES: &str = "tables";
const VERSION: u8 = 1;

/// [`Pipe::uses`] has the copies, in the order of the tables.
fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    let interrupt = session.context.interrupt.clone();
    let names = tables::settle(&mut pipe.options, linked, &interrupt)?;
    if session.context.catalog.pipe(pipe.id).is_some_and(|old| old.options == pipe.options) {
        return Ok(());
    }
    let shapes = capture(linked)?.inspect(&names, &interrupt).map_err(|error| linked.blame(error))?;
    let copies = names.iter().zip(&shapes).map(|(name, shape)| copies::provide(session, pipe, name, shape));
    pipe.uses = copies.collect::<Result<_>>()?;
    Ok(())
}

fn run(worker: &mut Worker) -> Result<()> {
    let subject = subject(&worker.pipe, tables::listed(&worker.pipe.options)?);
    let listed = worker.pipe.options.required(tables::OPTION)?.to_owned();
    loop {
        let is_same = load(worker, TABLES)?.as_ref() == Some(&listed);
        if let Some(position) = load(worker, POSITION)?.filter(|_| is_same) {
            follow::follow(worker, &subject, position)?;
            worker.session.rollback()?;
        }
        // The other side is about to forget it.
        worker.erase(POSITION).and_then(|()| worker.commit())?;
        let position = snapshot::take(worker, &subject).map_err(lasting)?;
        save(worker, TABLES, &listed)?;
        save(worker, POSITION, &position).and_then(|()| worker.commit())?;
    }
}

fn discard(worker: &mut Worker) -> Result<()> {
    let forgotten = capture(worker.linked())?.forget(&subject(&worker.pipe, Vec::new()), &worker.interrupt);
    forgotten.map_err(|error| worker.linked().blame(error))
}

/// Tables that do not fit would otherwise be read from the other side again every few seconds.
fn lasting(mut error: Error) -> Error {
    if error.code != SqlState::OUT_OF_MEMORY {
        return error;
    }
    error.code = SqlState::PROGRAM_LIMIT_EXCEEDED;
    error.message += ", while copying the tables";
    error.with_hint("Make room or raise --memory, and then resume the source.")
}

fn capture(linked: &Linked) -> Result<&dyn Capture> {
    linked.link.capture().ok_or_else(|| linked.refusal("change capture"))
}

fn subject(pipe: &Pipe, tables: Vec<TableName>) -> Subject {
    Subject { name: format!("weir_{}", pipe.token), tables }
}

fn load(worker: &mut Worker, key: &str) -> Result<Option<String>> {
    let text = |bytes: Vec<u8>| String::from_utf8(bytes.strip_prefix(&[VERSION])?.to_vec()).ok();
    worker.load(key)?.map(|bytes| text(bytes).ok_or_else(|| worker.damaged())).transpose()
}

fn save(worker: &mut Worker, key: &str, text: &str) -> Result<()> {
    worker.save(key, &[&[VERSION], text.as_bytes()].concat())
}
