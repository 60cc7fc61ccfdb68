//! The list of open connections: it bounds their number, finds the target of a cancel request, ends those that dawdle
//! at login or whose client has gone, and ends them all at shutdown.

use std::collections::HashMap;
use std::net::Shutdown;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use weir_types::{Error, Interrupt, Result, SqlState, error};

use crate::ServerOptions;
use crate::socket::Socket;

/// A client that vanishes during a statement is noticed within two rounds.
const ROUND: Duration = Duration::from_millis(250);
/// At shutdown, how long a connection gets to tell its client why, and then to finish at all.
const FAREWELL: Duration = Duration::from_secs(2);
const LAST_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Roster {
    max_connections: usize,
    login_timeout: Duration,
    state: Mutex<State>,
    stopped: Condvar,
    emptied: Condvar,
}

/// What a client must know to cancel a connection's statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CancelKey {
    pub(crate) process_id: i32,
    pub(crate) secret: i32,
}

/// A connection's place on the roster, given up on drop.
pub(crate) struct Seat {
    roster: Arc<Roster>,
    id: u64,
}

#[derive(Default)]
struct State {
    entries: HashMap<u64, Entry>,
    next_id: u64,
    logged_in: usize,
    stopping: bool,
}

struct Entry {
    socket: Socket,
    arrived: Instant,
    login: Option<(CancelKey, Interrupt)>,
}

impl Roster {
    pub(crate) fn new(max_connections: usize, login_timeout: Duration) -> Arc<Roster> {
        let (state, stopped, emptied) = Default::default();
        Arc::new(Roster { max_connections, login_timeout, state, stopped, emptied })
    }

    pub(crate) fn arrive(self: &Arc<Self>, socket: Socket) -> Result<Seat> {
        let mut state = self.state.lock();
        if state.stopping {
            return Err(shutting_down());
        }
        if state.entries.len() >= self.max_connections.saturating_add(ServerOptions::SPARE_SOCKETS) {
            return Err(too_many_clients());
        }
        let id = state.next_id;
        state.next_id += 1;
        state.entries.insert(id, Entry { socket, arrived: Instant::now(), login: None });
        Ok(Seat { roster: self.clone(), id })
    }

    pub(crate) fn cancel(&self, key: CancelKey) {
        let state = self.state.lock();
        let mut logins = state.entries.values().filter_map(|entry| entry.login.as_ref());
        if let Some((_, interrupt)) = logins.find(|(known, _)| *known == key) {
            interrupt.cancel();
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.state.lock().stopping
    }

    /// Returns sooner if the server stops.
    pub(crate) fn wait_until(&self, time: Instant) {
        if time > Instant::now() {
            self.stopped.wait_while_until(&mut self.state.lock(), |state| !state.stopping, time);
        }
    }

    /// Makes rounds of the connections until the server stops.
    pub(crate) fn patrol(&self) {
        let mut state = self.state.lock();
        while !state.stopping {
            for entry in state.entries.values() {
                match &entry.login {
                    None if entry.arrived.elapsed() > self.login_timeout => entry.socket.shut(Shutdown::Both),
                    // `pg_terminate_backend` may have found it waiting for its client.
                    Some((_, interrupt)) if termination(interrupt).is_some() => entry.socket.shut(Shutdown::Read),
                    Some((_, interrupt)) if entry.socket.is_deserted() => interrupt.terminate(),
                    _ => {}
                }
            }
            self.stopped.wait_for(&mut state, ROUND);
        }
    }

    /// Refuses new connections, ends the open ones and waits for their threads.
    pub(crate) fn stop(&self) {
        let mut state = self.state.lock();
        state.stopping = true;
        self.stopped.notify_all();
        // The second pass is for clients that have stopped reading, whose threads are stuck in a write.
        for (how, patience) in [(Shutdown::Read, FAREWELL), (Shutdown::Both, LAST_WAIT)] {
            for entry in state.entries.values() {
                if let Some((_, interrupt)) = &entry.login {
                    interrupt.terminate();
                }
                entry.socket.shut(how);
            }
            self.emptied.wait_while_for(&mut state, |state| !state.entries.is_empty(), patience);
        }
    }
}

impl Seat {
    /// Counts the connection against the limit, and makes it known to cancel requests.
    pub(crate) fn log_in(&self, key: CancelKey, interrupt: Interrupt, is_superuser: bool) -> Result<()> {
        let mut guard = self.roster.state.lock();
        let state = &mut *guard;
        if state.stopping {
            return Err(shutting_down());
        }
        check_room(state.logged_in, self.roster.max_connections, is_superuser)?;
        if let Some(entry) = state.entries.get_mut(&self.id) {
            entry.login = Some((key, interrupt));
            state.logged_in += 1;
        }
        Ok(())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut state = self.roster.state.lock();
        if state.entries.remove(&self.id).is_some_and(|entry| entry.login.is_some()) {
            state.logged_in -= 1;
        }
        if state.entries.is_empty() {
            self.roster.emptied.notify_all();
        }
    }
}

/// The error that a connection has been told to end with, if it has.
pub(crate) fn termination(interrupt: &Interrupt) -> Option<Error> {
    interrupt.check().err().filter(|error| error.code == SqlState::ADMIN_SHUTDOWN)
}

/// Fails unless there is room for one more beside those `present`.
pub fn check_room(present: usize, most: usize, is_superuser: bool) -> Result<()> {
    if present >= most {
        return Err(too_many_clients());
    }
    if !is_superuser && present >= most - ServerOptions::RESERVED_CONNECTIONS.min(most / 2) {
        let message = "remaining connection slots are reserved for non-replication superuser connections";
        return Err(error!(TOO_MANY_CONNECTIONS, "{message}"));
    }
    Ok(())
}

pub fn shutting_down() -> Error {
    error!(ADMIN_SHUTDOWN, "terminating connection due to administrator command")
}

pub fn too_many_clients() -> Error {
    error!(TOO_MANY_CONNECTIONS, "sorry, too many clients already")
}
