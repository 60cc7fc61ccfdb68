//! Running pipes: sources, sinks, and what keeps a delegated view or a matcher.
//!
//! Each has a thread, on which a **worker** with a session of its own runs the pipe's [`Method`]. A worker keeps nothing
//! that is not stored. So the answer to a lost link, to DDL and to a crash is the same: it is dropped, and a new one
//! starts from what is stored.
//!
//! | module | job |
//! |---|---|
//! | `post` | what a pipe's thread shares with those who watch, wait for or stop it |
//! | `life` | that thread: when to try again, and when to give up |
//! | `worker`, `state` | what a method works with; what it stores |
//! | `tail` | the durable rows of a stream that it reads |
//! | `counterpart` | its table in another database |
//! | `source`, `sink` | the methods, one for each kind of system |

mod counterpart;
mod life;
mod post;
pub mod sink;
pub mod source;
mod state;
mod tail;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use weir_plan::ObjectId;
use weir_storage::{Position, Store};
use weir_types::{Error, Interrupt, Result};

pub use self::life::restart;
pub use self::post::{Post, Status};
pub use self::state::{create_state, seed_numbers, stored_value};
pub use self::tail::Tail;
pub use self::worker::{Worker, is_of_data};
use crate::catalog::{Catalog, Duty, Pipe};
use crate::database::Shared;
use crate::federation::Linked;
use crate::session::Session;

/// How one kind of pipe works.
pub struct Method {
    pub options: &'static [&'static str],
    /// Those of them that its stored position rests on, and which therefore cannot change.
    pub fixed: &'static [&'static str],
    /// Checks a new or changed definition, and makes what it needs here. It may ask the other system, but must change
    /// nothing there, since the transaction may roll back. The catalog still has the old definition, if any.
    pub prepare: fn(&mut Session, &mut Pipe, &Arc<Linked>) -> Result<()>,
    /// Works until an error ends it. After one that [is passing](weir_link::is_passing) it is run again, and after any
    /// other the pipe has failed.
    pub run: fn(&mut Worker) -> Result<()>,
    /// Removes what a dropped pipe may have on the other side. It may be run more than once.
    pub discard: Option<fn(&mut Worker) -> Result<()>>,
}

/// Those of all databases.
#[derive(Default)]
pub struct Pipes(Mutex<State>);

#[derive(Default)]
struct State {
    posts: BTreeMap<ObjectId, Arc<Post>>,
    /// Those whose threads have yet to be started.
    new: Vec<Arc<Post>>,
    threads: Vec<JoinHandle<()>>,
    is_stopped: bool,
}

impl Method {
    /// `kind` is the type of the pipe's connection.
    pub fn of(pipe: &Pipe, kind: &str) -> Option<&'static Method> {
        match if let Duty::Remnant { was, .. } = &pipe.duty { was } else { &pipe.duty } {
            Duty::Source => source::method(pipe, kind),
            Duty::Sink => sink::method(kind),
            Duty::View => Some(&crate::delegate::METHOD),
            Duty::Matcher => Some(&crate::matcher::METHOD),
            Duty::Remnant { .. } => None,
        }
    }
}

impl Pipes {
    /// A pipe has none until the transaction that creates it commits.
    pub fn get(&self, id: ObjectId) -> Option<Arc<Post>> {
        self.0.lock().posts.get(&id).cloned()
    }

    /// Follows a database's committed catalog. The commit at `position` calls it before its locks go, so that no row is
    /// dropped that a pipe needs. There is no position when the database is being opened.
    pub fn follow(&self, catalog: &Catalog, store: &Store, position: Option<Position>) {
        let State { posts, new, .. } = &mut *self.0.lock();
        let is_outdated = |post: &Post| match post.database == catalog.database {
            true => !post.is_current(catalog),
            false => catalog.database_entry(post.database).is_none(),
        };
        let outdated: BTreeMap<_, _> = posts.extract_if(.., |_, post| is_outdated(post)).collect();
        for pipe in catalog.pipes() {
            posts.entry(pipe.id).or_insert_with(|| {
                new.push(Post::new(pipe, catalog, outdated.get(&pipe.id), store, position));
                new[new.len() - 1].clone()
            });
        }
        outdated.values().for_each(|post| post.retire());
    }

    /// Starts the threads of the pipes that [`Pipes::follow`] has found.
    pub fn launch(shared: &Arc<Shared>) {
        let State { new, threads, is_stopped, .. } = &mut *shared.pipes.0.lock();
        threads.retain(|thread| !thread.is_finished());
        threads.extend(new.drain(..).filter(|_| !*is_stopped).filter_map(|post| life::start(shared, post)));
    }

    /// Follows a commit that has put these pipes, and has let go of its locks. It cannot fail any more, so an interrupt
    /// only ends the wait.
    pub fn await_start(&self, pipes: &[ObjectId], interrupt: &Interrupt) {
        for post in pipes.iter().filter_map(|id| self.get(*id)).filter(|post| post.pipe.duty == Duty::Source) {
            if post.address.as_ref().is_some_and(|address| source::misses_until_started(&address.kind)) {
                post.await_start(interrupt);
            }
        }
    }

    /// Waits until a pipe has dealt with the commits up to `position`, unless it is paused. Gives its error if it fails.
    pub fn await_position(&self, id: ObjectId, position: Position, interrupt: &Interrupt) -> Option<Error> {
        while let Some(post) = self.get(id).filter(|post| !post.pipe.is_paused) {
            match post.wait(position, interrupt).ok()? {
                Ok(false) => {}
                outcome => return outcome.err(),
            }
        }
        None
    }

    /// Undoes what each worker is in the middle of, and waits for its thread.
    pub fn stop(&self) {
        let mut state = self.0.lock();
        state.is_stopped = true;
        state.posts.values().for_each(|post| post.retire());
        let threads = std::mem::take(&mut state.threads);
        drop(state);
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}
