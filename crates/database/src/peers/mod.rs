//! What connections know of each other: what each is doing, who listens on which channel, and their advisory locks.

mod advisory;
mod channels;
mod numbering;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

pub use advisory::Locks;
pub use channels::{Action, Channels, Notification, Outbox};
use parking_lot::Mutex;
use weir_plan::ObjectId;
use weir_types::{Clock, Interrupt, SystemClock, Timestamp};

use crate::Status;
use crate::metrics::Tally;

/// The number of each session that runs a live view's functions. Nobody can see or end one.
pub const UNLISTED: i32 = 0;

/// As much of a statement as is shown.
const SHOWN_BYTES: usize = 1023;

#[derive(Default)]
pub struct Peers {
    members: Mutex<BTreeMap<i32, Arc<Peer>>>,
    /// The sum over those that have left. It is changed and read under the lock of `members`.
    departed: Tally,
    pub numbering: numbering::Numbering,
}

pub struct Peer {
    pub database: ObjectId,
    /// The id of the role that has logged in, and 0 before that.
    pub login: AtomicU32,
    /// Whether it runs a dataflow, and has no client.
    pub is_lane: AtomicBool,
    /// Whether it runs a step of a job, and has no client either.
    pub is_job: AtomicBool,
    /// What it is, if it is the worker of a pipe. Such a one counts as a lane too.
    pub duty: std::sync::OnceLock<&'static str>,
    pub interrupt: Interrupt,
    pub started: Timestamp,
    pub link: std::sync::OnceLock<Link>,
    /// The id of its transaction in storage, or of its last.
    pub transaction: std::sync::atomic::AtomicU64,
    /// Only a reader of `pg_stat_activity` ever competes for it.
    pub activity: Mutex<Activity>,
    pub tally: Tally,
}

/// How a client has reached the server.
#[derive(Clone, Copy)]
pub struct Link {
    pub client: std::net::SocketAddr,
    pub server: std::net::SocketAddr,
    pub is_encrypted: bool,
}

#[derive(Clone, Default)]
pub struct Activity {
    pub application: String,
    /// The statement at hand, or else the last.
    pub query: String,
    pub query_start: Option<Timestamp>,
    pub transaction_start: Option<Timestamp>,
    pub changed: Option<Timestamp>,
    /// `None` while a statement runs.
    pub status: Option<Status>,
}

impl Peers {
    pub fn join(&self, process_id: i32, database: ObjectId, interrupt: Interrupt) -> Arc<Peer> {
        let activity = Mutex::new(Activity { status: Some(Status::Idle), ..Activity::default() });
        let peer = Arc::new(Peer {
            database,
            login: AtomicU32::new(0),
            is_lane: AtomicBool::new(false),
            is_job: AtomicBool::new(false),
            duty: Default::default(),
            interrupt,
            started: SystemClock.now(),
            link: Default::default(),
            transaction: 0.into(),
            activity,
            tally: Tally::default(),
        });
        if process_id != UNLISTED {
            self.members.lock().insert(process_id, peer.clone());
        }
        peer
    }

    pub fn leave(&self, process_id: i32) {
        let mut members = self.members.lock();
        members.remove(&process_id).into_iter().for_each(|peer| self.departed.absorb(&peer.tally));
    }

    /// The sum over every session that there has been.
    pub fn tally(&self) -> Tally {
        let (members, sum) = (self.members.lock(), Tally::default());
        members.values().map(|peer| &peer.tally).chain([&self.departed]).for_each(|tally| sum.absorb(tally));
        sum
    }

    /// The [`Activity::status`] of each that has a client.
    pub fn client_states(&self) -> Vec<Option<Status>> {
        let clients = self.list().into_iter().filter(|(_, peer)| peer.tally.logins.get() > 0);
        clients.map(|(_, peer)| peer.activity.lock().status).collect()
    }

    pub fn find(&self, process_id: i32) -> Option<Arc<Peer>> {
        self.members.lock().get(&process_id).cloned()
    }

    /// Lanes are left out, since they stop when their dataflow is dropped.
    pub fn in_database(&self, database: ObjectId) -> Vec<Arc<Peer>> {
        self.members.lock().values().filter(|peer| peer.database == database && !peer.is_lane()).cloned().collect()
    }

    /// In order of their numbers.
    pub fn list(&self) -> Vec<(i32, Arc<Peer>)> {
        self.members.lock().iter().map(|(id, peer)| (*id, peer.clone())).collect()
    }
}

impl Peer {
    pub fn login(&self) -> ObjectId {
        ObjectId(self.login.load(Relaxed))
    }

    pub fn is_lane(&self) -> bool {
        self.is_lane.load(Relaxed)
    }

    pub fn has_client(&self) -> bool {
        !self.is_lane() && !self.is_job.load(Relaxed)
    }

    /// As `pg_stat_activity` names it.
    pub fn kind(&self) -> &'static str {
        match (self.is_lane(), self.is_job.load(Relaxed)) {
            (true, _) => self.duty.get().unwrap_or(&"dataflow"),
            (false, true) => "job",
            (false, false) => "client backend",
        }
    }

    pub fn begin(&self, query: &str, now: Timestamp, transaction_start: Timestamp) {
        let mut activity = self.activity.lock();
        query[..query.floor_char_boundary(SHOWN_BYTES)].clone_into(&mut activity.query);
        (activity.query_start, activity.changed) = (Some(now), Some(now));
        (activity.transaction_start, activity.status) = (Some(transaction_start), None);
    }

    /// Gives the time, which spares the caller reading the clock again.
    pub fn rest(&self, status: Status) -> Timestamp {
        let (now, mut activity) = (SystemClock.now(), self.activity.lock());
        activity.transaction_start.take_if(|_| status != Status::InTransaction);
        (activity.changed, activity.status) = (Some(now), Some(status));
        now
    }
}
