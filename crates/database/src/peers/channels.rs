//! `LISTEN` and `NOTIFY`.
//!
//! A transaction gathers both in its [`Outbox`]. Its commit is made under the lock of the [`Channels`], and fills the
//! listeners' inboxes before it lets go, so notifications are in the order of commits. An inbox remembers the position
//! of its last commit, and its connection waits until that is durable before it tells the client.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::Waker;

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use weir_storage::Position;
use weir_types::{Budget, Purpose, Reservation, Result, error};

const LONGEST_CHANNEL: usize = 63;
const LONGEST_PAYLOAD: usize = 7999;
/// What one listener may have waiting, as it does while it stays in a transaction.
const INBOX_BYTES: usize = 64 << 20;
/// What each takes beside its text.
const ENTRY_BYTES: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Notification {
    /// That of the connection that sent it.
    pub process_id: i32,
    pub channel: String,
    pub payload: String,
}

pub enum Action {
    Listen(String),
    /// `None` for every channel.
    Unlisten(Option<String>),
    Notify(Arc<Notification>),
}

/// What a transaction is to do when it commits.
#[derive(Default)]
pub struct Outbox {
    actions: Vec<Action>,
    /// Of equal notifications, only the first is sent.
    sent: HashSet<Arc<Notification>>,
    memory: Option<Reservation>,
}

#[derive(Default)]
pub struct Channels(Mutex<HashMap<i32, Listener>>);

struct Listener {
    channels: BTreeSet<String>,
    inbox: Vec<Arc<Notification>>,
    inbox_bytes: usize,
    position: Position,
    /// Woken by the next notification.
    waker: Option<Waker>,
    memory: Reservation,
}

impl Notification {
    pub(crate) fn checked(process_id: i32, channel: &str, payload: &str) -> Result<Notification> {
        let fault = match channel.len() {
            0 => "channel name cannot be empty",
            length if length > LONGEST_CHANNEL => "channel name too long",
            _ if payload.len() > LONGEST_PAYLOAD => "payload string too long",
            _ => return Ok(Notification { process_id, channel: channel.to_owned(), payload: payload.to_owned() }),
        };
        Err(error!(INVALID_PARAMETER_VALUE, "{fault}"))
    }

    fn bytes(&self) -> usize {
        ENTRY_BYTES + self.channel.len() + self.payload.len()
    }
}

impl Outbox {
    pub fn push(&mut self, action: Action, budget: &Budget) -> Result<()> {
        let notification = if let Action::Notify(notification) = &action { Some(notification) } else { None };
        if notification.is_some_and(|it| self.sent.contains(it)) {
            return Ok(());
        }
        self.memory
            .get_or_insert_with(|| budget.reservation())
            .grow(notification.map_or(ENTRY_BYTES, |it| it.bytes()))?;
        self.sent.extend(notification.cloned());
        self.actions.push(action);
        Ok(())
    }

    pub fn mark(&self) -> usize {
        self.actions.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for action in self.actions.drain(mark..) {
            if let Action::Notify(notification) = action {
                self.sent.remove(&notification);
            }
        }
    }

    fn notifications_for<'a>(&'a self, channels: &BTreeSet<String>) -> impl Iterator<Item = &'a Arc<Notification>> {
        let all = self.actions.iter().filter_map(|it| if let Action::Notify(sent) = it { Some(sent) } else { None });
        all.filter(|notification| channels.contains(&notification.channel))
    }
}

impl Channels {
    /// Makes a commit, and then does what its outbox says. Also tells whether the connection now listens.
    pub fn commit(
        &self,
        (process_id, outbox): (i32, &Outbox),
        budget: &Budget,
        commit: impl FnOnce() -> Result<Position>,
    ) -> Result<(Position, bool)> {
        let (mut listeners, mut total) = (self.0.lock(), 0);
        for (id, listener) in listeners.iter() {
            let bytes: usize = outbox.notifications_for(&listener.channels).map(|it| it.bytes()).sum();
            if bytes > 0 && listener.inbox_bytes + bytes > INBOX_BYTES {
                return Err(error!(PROGRAM_LIMIT_EXCEEDED, "too many notifications in the NOTIFY queue")
                    .with_detail(format!("Connection {id} has not taken its notifications.")));
            }
            total += bytes;
        }
        budget.check(total, Purpose::Statement)?;
        let position = commit()?;
        for action in &outbox.actions {
            match (action, listeners.get_mut(&process_id)) {
                (Action::Listen(channel), _) => {
                    listeners
                        .entry(process_id)
                        .or_insert_with(|| Listener::new(budget))
                        .channels
                        .insert(channel.clone());
                }
                (Action::Unlisten(channel), Some(own)) => {
                    own.channels.retain(|it| channel.as_ref().is_some_and(|gone| gone != it))
                }
                _ => {}
            }
        }
        listeners.retain(|_, listener| !listener.channels.is_empty());
        for listener in listeners.values_mut() {
            for notification in outbox.notifications_for(&listener.channels) {
                listener.inbox.push(notification.clone());
                listener.inbox_bytes += notification.bytes();
                listener.position = listener.position.max(position);
                listener.waker.take().into_iter().for_each(Waker::wake);
            }
            listener.charge();
        }
        Ok((position, listeners.contains_key(&process_id)))
    }

    /// Empties a connection's inbox. Nothing in it may be passed on until the position is durable.
    pub fn take(&self, process_id: i32) -> Option<(Vec<Arc<Notification>>, Position)> {
        let mut listeners = self.0.lock();
        let listener = listeners.get_mut(&process_id).filter(|listener| !listener.inbox.is_empty())?;
        let mut inbox = std::mem::take(&mut listener.inbox);
        inbox.retain(|notification| listener.channels.contains(&notification.channel));
        listener.inbox_bytes = 0;
        listener.charge();
        Some((inbox, listener.position))
    }

    /// Wakes the waker once, as soon as the connection's inbox has something.
    pub fn watch(&self, process_id: i32, waker: &Waker) {
        match self.0.lock().get_mut(&process_id) {
            Some(listener) if listener.inbox.is_empty() => listener.waker = Some(waker.clone()),
            Some(_) => waker.wake_by_ref(),
            None => {}
        }
    }

    pub fn of(&self, process_id: i32) -> Vec<String> {
        self.0.lock().get(&process_id).iter().flat_map(|listener| &listener.channels).cloned().collect()
    }

    pub fn leave(&self, process_id: i32) {
        self.0.lock().remove(&process_id);
    }
}

impl Listener {
    fn new(budget: &Budget) -> Listener {
        let memory = budget.lasting(Purpose::Statement);
        Listener {
            channels: BTreeSet::new(),
            inbox: Vec::new(),
            inbox_bytes: 0,
            position: Position(0),
            waker: None,
            memory,
        }
    }

    fn charge(&mut self) {
        self.memory.resize(self.inbox_bytes + self.channels.len() * ENTRY_BYTES);
    }
}
