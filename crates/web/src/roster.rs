//! The list of open sockets: it bounds them and the requests that run, stops a request whose client has gone, and ends
//! them all at shutdown.
//!
//! A socket costs a client nothing, so one with no running request has no claim to its seat. When all are taken, the
//! one that has waited longest gives way, and slow or idle clients cannot shut out those that ask promptly.

use std::collections::HashMap;
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use weir_server::{ServerOptions, Socket, check_room, shutting_down, too_many_clients};
use weir_types::{Interrupt, Result};

/// A client that vanishes during a request is noticed within two rounds.
const ROUND: Duration = Duration::from_millis(250);
/// At shutdown, how long a request gets to tell its client why, and then to finish at all.
const FAREWELL: Duration = Duration::from_secs(2);
const LAST_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Roster {
    max_requests: usize,
    running: AtomicUsize,
    is_stopping: AtomicBool,
    places: Mutex<HashMap<usize, Arc<Place>>>,
    stopped: Condvar,
    emptied: Condvar,
}

/// A socket's place on the roster, given up on drop.
pub(crate) struct Seat {
    roster: Arc<Roster>,
    place: Arc<Place>,
}

/// A request that counts against the limit, until this is dropped.
pub(crate) struct Running<'a>(&'a Seat);

struct Place {
    socket: Socket,
    state: Mutex<State>,
}

enum State {
    Waiting { since: Instant },
    Running(Interrupt),
    Evicted,
}

impl Roster {
    pub(crate) fn new(max_requests: usize) -> Arc<Roster> {
        let (running, is_stopping, places, stopped, emptied) = Default::default();
        Arc::new(Roster { max_requests, running, is_stopping, places, stopped, emptied })
    }

    pub(crate) fn arrive(self: &Arc<Self>, socket: Socket) -> Result<Seat> {
        let mut places = self.places.lock();
        if self.is_stopping() {
            return Err(shutting_down());
        }
        let seats = self.max_requests.saturating_add(ServerOptions::SPARE_SOCKETS);
        if places.len() >= seats {
            let waiting = places.values().filter_map(|place| match *place.state.lock() {
                State::Waiting { since } => Some((since, place)),
                _ => None,
            });
            waiting.min_by_key(|(since, _)| *since).into_iter().for_each(|(_, place)| place.evict());
            // Its thread ends in a moment, and waiting for that keeps the number of threads bounded.
            self.emptied.wait_while_for(&mut places, |places| places.len() >= seats, ROUND);
            if places.len() >= seats.saturating_add(ServerOptions::SPARE_SOCKETS) {
                return Err(too_many_clients());
            }
        }
        let place = Arc::new(Place { socket, state: Mutex::new(State::Waiting { since: Instant::now() }) });
        places.insert(Arc::as_ptr(&place).addr(), place.clone());
        Ok(Seat { roster: self.clone(), place })
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(SeqCst)
    }

    /// Makes rounds of the sockets until the server stops.
    pub(crate) fn patrol(&self) {
        let mut places = self.places.lock();
        while !self.is_stopping() {
            for place in places.values() {
                if let State::Running(interrupt) = &*place.state.lock()
                    && place.socket.is_deserted()
                {
                    interrupt.terminate();
                }
            }
            self.stopped.wait_for(&mut places, ROUND);
        }
    }

    /// Refuses new sockets, ends the open ones and waits for their threads.
    pub(crate) fn stop(&self) {
        let mut places = self.places.lock();
        self.is_stopping.store(true, SeqCst);
        self.stopped.notify_all();
        // The second pass is for clients that have stopped reading, whose threads are stuck in a write.
        for (how, patience) in [(Shutdown::Read, FAREWELL), (Shutdown::Both, LAST_WAIT)] {
            for place in places.values() {
                if let State::Running(interrupt) = &*place.state.lock() {
                    interrupt.terminate();
                }
                place.socket.shut(how);
            }
            self.emptied.wait_while_for(&mut places, |places| !places.is_empty(), patience);
        }
    }
}

impl Place {
    fn evict(&self) {
        let mut state = self.state.lock();
        if let State::Waiting { .. } = *state {
            *state = State::Evicted;
            self.socket.shut(Shutdown::Both);
        }
    }
}

impl Seat {
    pub(crate) fn run(&self, interrupt: &Interrupt, is_superuser: bool) -> Result<Running<'_>> {
        let present = self.roster.running.fetch_add(1, SeqCst);
        let running = Running(self);
        check_room(present, self.roster.max_requests, is_superuser)?;
        let before = std::mem::replace(&mut *self.place.state.lock(), State::Running(interrupt.clone()));
        // Asked only now, so that either this sees the stop or the stop sees the interrupt.
        match before {
            _ if self.roster.is_stopping() => Err(shutting_down()),
            State::Evicted => Err(too_many_clients()),
            _ => Ok(running),
        }
    }

    /// Notes that a request has been answered, which puts the socket last in the line for eviction.
    pub(crate) fn rest(&self, now: Instant) {
        if let State::Waiting { since } = &mut *self.place.state.lock() {
            *since = now;
        }
    }

    /// Fails sooner if the socket is evicted or the server stops.
    pub(crate) fn wait_until(&self, time: Instant) -> Result<()> {
        while let Some(left) = time.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            if self.roster.is_stopping() || matches!(*self.place.state.lock(), State::Evicted) {
                return Err(shutting_down());
            }
            std::thread::sleep(left.min(ROUND / 5));
        }
        Ok(())
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        *self.0.place.state.lock() = State::Waiting { since: Instant::now() };
        self.0.roster.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.roster.places.lock().remove(&Arc::as_ptr(&self.place).addr());
        self.roster.emptied.notify_all();
    }
}
