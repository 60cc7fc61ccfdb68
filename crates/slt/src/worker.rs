//! A connection on a thread of its own, so that a statement can wait for another, and a hung one ends its script.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use crate::{Connection, Outcome, Request};

pub(crate) struct Worker {
    requests: Sender<Request>,
    outcomes: Receiver<Outcome>,
    thread: JoinHandle<()>,
    busy: bool,
}

impl Worker {
    pub fn start(mut connection: Box<dyn Connection>) -> Worker {
        let (requests, inbox) = mpsc::channel();
        let (outbox, outcomes) = mpsc::channel();
        let thread = thread::spawn(move || {
            // Sending fails only once the script has given up on this connection.
            let _ = inbox.iter().try_for_each(|request| outbox.send(connection.run(&request)));
        });
        Worker { requests, outcomes, thread, busy: false }
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        ensure!(!self.busy, "this connection's statement has not been resumed");
        self.busy = true;
        self.requests.send(request.clone()).map_err(|_| anyhow!("the connection's thread has panicked"))
    }

    /// `None` if the statement is still running after `patience`.
    pub fn receive(&mut self, patience: Duration) -> Result<Option<Outcome>> {
        ensure!(self.busy, "this connection has no statement to resume");
        match self.outcomes.recv_timeout(patience) {
            Ok(outcome) => {
                self.busy = false;
                Ok(Some(outcome))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the connection's thread has panicked"),
        }
    }

    pub fn close(self) -> Result<()> {
        ensure!(!self.busy, "a statement that blocks is never resumed");
        drop(self.requests);
        self.thread.join().map_err(|_| anyhow!("the connection's thread has panicked"))
    }
}
