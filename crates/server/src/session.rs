//! The message loop of a connection that has logged in.
//!
//! An error in a well-framed message fails the statement, and the connection goes on. In the extended protocol, the
//! messages after it are dropped until the next Sync, so a client can send a batch without waiting for replies. Only
//! lost framing, a lost socket, an idle timeout or shutdown end the connection.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use weir_database::{Connection, Status};
use weir_types::{Error, Result, SqlState, error};

use crate::bell::Bell;
use crate::extended;
use crate::fields::Fields;
use crate::replies::{self, Replies};
use crate::roster::termination;
use crate::socket::Socket;
use crate::wire::{Body, Wire};

/// The kinds of message that a client may send after login.
const KINDS: &[u8] = b"BESQPDCHXFdcf";

pub(crate) struct Session<'a> {
    wire: &'a mut Wire,
    socket: &'a Socket,
    connection: Connection,
    skipping: bool,
    /// Made when it first listens.
    bell: Option<Arc<Bell>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(wire: &'a mut Wire, socket: &'a Socket, connection: Connection) -> Session<'a> {
        Session { wire, socket, connection, skipping: false, bell: None }
    }

    /// Returns when the client says goodbye, or with the error that ends the connection.
    pub(crate) fn run(mut self) -> Result<()> {
        self.ready()?;
        let mut body = Body::default();
        loop {
            body.clear();
            // After a byte that is no kind, the next four are no length either, and waiting for them would hang.
            let kind =
                self.wire.read_byte().map_err(|lost| termination(self.connection.interrupt()).unwrap_or(lost))?;
            if !KINDS.contains(&kind) {
                return Err(error!(PROTOCOL_VIOLATION, "invalid frontend message type {kind}"));
            }
            if let Err(error) = self.wire.read_body(&mut body).and_then(|()| self.wire.recode(kind, &mut body)) {
                self.refuse(kind, error)?;
                continue;
            }
            let fields = Fields(&body);
            match kind {
                b'X' => return Ok(()),
                b'S' => self.sync(fields)?,
                _ if self.skipping => {}
                // What a client had sent of a COPY before it heard that the COPY failed.
                b'd' | b'c' | b'f' => {}
                b'Q' => self.query(fields)?,
                b'F' => self.finish(Err(Error::unsupported("the function call message")), "")?,
                _ => self.step(kind, fields)?,
            }
        }
    }

    fn query(&mut self, mut fields: Fields<'_>) -> Result<()> {
        match fields.string().and_then(|sql| fields.end().map(|()| sql)) {
            Ok(sql) => {
                let outcome = self.connection.run(sql, &mut Replies::new(self.wire));
                self.finish(outcome, sql)
            }
            Err(error) => self.finish(Err(error), ""),
        }
    }

    /// One message of the extended protocol.
    fn step(&mut self, kind: u8, fields: Fields<'_>) -> Result<()> {
        let (connection, wire, mut sql) = (&mut self.connection, &mut *self.wire, "");
        let outcome = match kind {
            b'P' => extended::parse(connection, wire, fields, &mut sql),
            b'B' => extended::bind(connection, wire, fields),
            b'D' => extended::describe(connection, wire, fields),
            b'E' => extended::execute(connection, wire, fields),
            b'C' => extended::close(connection, wire, fields),
            _ => fields.end().and_then(|()| connection.flush()).and_then(|()| wire.flush()),
        };
        self.wire.encoding = self.connection.encoding();
        let Err(error) = outcome else { return self.wire.flush_if_full() };
        self.fail_batch(error, sql)
    }

    /// Answers a message whose body has not been read, or for which there was no memory.
    fn refuse(&mut self, kind: u8, error: Error) -> Result<()> {
        self.skipping &= kind != b'S';
        match kind {
            _ if self.wire.is_broken() || kind == b'X' => Err(error),
            _ if self.skipping => Ok(()),
            b'd' | b'c' | b'f' => Ok(()),
            b'Q' | b'F' | b'S' => self.finish(Err(error), ""),
            _ => self.fail_batch(error, ""),
        }
    }

    fn fail_batch(&mut self, error: Error, sql: &str) -> Result<()> {
        self.skipping = true;
        self.fail(error, sql)?;
        // The client may be waiting on a Flush that will now be dropped.
        self.wire.flush()
    }

    fn sync(&mut self, fields: Fields<'_>) -> Result<()> {
        self.skipping = false;
        let outcome = fields.end().and_then(|()| self.connection.sync());
        self.connection.send_notices(&mut Replies::new(self.wire))?;
        self.finish(outcome, "")
    }

    fn finish(&mut self, outcome: Result<()>, sql: &str) -> Result<()> {
        if let Err(error) = outcome {
            self.fail(error, sql)?;
            self.connection.sync()?;
        }
        self.ready()
    }

    /// Reports an error to the client, or returns it if it ends the connection.
    fn fail(&mut self, error: Error, sql: &str) -> Result<()> {
        if self.wire.is_broken() || error.code == SqlState::ADMIN_SHUTDOWN {
            return Err(error);
        }
        if error.code == SqlState::INTERNAL_ERROR {
            tracing::error!(connection = self.connection.process_id(), error = error.message, "internal error");
        }
        self.connection.fail();
        replies::error(self.wire, "ERROR", &error, sql);
        Ok(())
    }

    /// Says that the next query may come and, if it has a time limit or notifications may come first, waits for it.
    fn ready(&mut self) -> Result<()> {
        self.wire.encoding = self.connection.encoding();
        for (name, value) in self.connection.changed_settings() {
            self.wire.message(b'S').string(name).string(&value);
        }
        self.notify()?;
        self.wire.message(b'Z').byte(match self.connection.status() {
            Status::Idle => b'I',
            Status::InTransaction => b'T',
            Status::Failed => b'E',
        });
        self.wire.flush()?;
        let limit = self.connection.idle_limit();
        if self.connection.is_listening() {
            return self.listen(limit);
        }
        if limit.is_some() {
            self.socket.limit_reads(limit);
            if !self.wire.await_input()? {
                return Err(self.connection.idle_error());
            }
            self.socket.limit_reads(None);
        }
        Ok(())
    }

    /// Passes on notifications until the client speaks.
    fn listen(&mut self, limit: Option<Duration>) -> Result<()> {
        let failed = |cause| error!(INSUFFICIENT_RESOURCES, "could not wait for notifications: {cause}");
        let bell = self.bell.take().map_or_else(|| Bell::new().map(Arc::new), Ok).map_err(failed)?;
        let (waker, since) = (Waker::from(self.bell.insert(bell.clone()).clone()), Instant::now());
        loop {
            self.connection.wake_on_notification(&waker);
            self.socket.set_alarm(Some((bell.clone(), limit.map(|limit| limit.saturating_sub(since.elapsed())))));
            let has_input = self.wire.await_input();
            self.socket.set_alarm(None);
            if has_input? {
                return Ok(());
            }
            if limit.is_some_and(|limit| since.elapsed() >= limit) {
                return Err(self.connection.idle_error());
            }
            self.notify()?;
            self.wire.flush()?;
        }
    }

    fn notify(&mut self) -> Result<()> {
        for notification in self.connection.notifications()? {
            self.wire.stream(b'A', |message| {
                message.int32(notification.process_id).string(&notification.channel).string(&notification.payload);
            })?;
        }
        Ok(())
    }
}
