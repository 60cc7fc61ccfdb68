//! A client's socket, which another thread can probe while the connection's own thread is busy with a statement.
//!
//! A statement that waits for a lock or an event does not touch the socket, so it would never learn that its client has
//! gone. Every read and write holds a lock. When the prober finds that lock free and unused since its last visit, the
//! connection is inside a long statement, and the prober reads for it, without blocking. What it finds is kept for the
//! connection, since the end of the stream may lie behind a farewell message.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};

use crate::bell::Bell;

/// A client that has sent more than this ahead is left unprobed, and flow control holds it back.
const READ_AHEAD_BYTES: usize = 64 << 10;
/// After this much silence the system checks on the client, so that one whose machine has gone does not keep its locks.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new().with_time(Duration::from_secs(60));

#[derive(Clone)]
pub struct Socket(Arc<Shared>);

struct Shared {
    stream: TcpStream,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    used: bool,
    read_ahead: VecDeque<u8>,
    /// What ends a read that waits, beside the client.
    alarm: Option<(Arc<Bell>, Option<Duration>)>,
}

impl Socket {
    pub fn new(stream: TcpStream) -> Socket {
        // A socket that refuses an option is already dead, and its first read says so.
        let _ = stream.set_nodelay(true);
        let _ = SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE);
        Socket(Arc::new(Shared { stream, turn: Mutex::default() }))
    }

    /// Whether the client has left in the middle of a long statement. Never blocks.
    pub fn is_deserted(&self) -> bool {
        let Some(mut turn) = self.0.turn.try_lock() else { return false };
        if std::mem::take(&mut turn.used) {
            return false;
        }
        let room = READ_AHEAD_BYTES.saturating_sub(turn.read_ahead.len());
        let (stream, mut found) = (&self.0.stream, Vec::new());
        let outcome = stream.set_nonblocking(true).and_then(|()| stream.take(room as u64).read_to_end(&mut found));
        turn.read_ahead.extend(found);
        let ended = outcome.map_or_else(|cause| cause.kind() != io::ErrorKind::WouldBlock, |read| read < room);
        stream.set_nonblocking(false).is_err() || ended
    }

    /// `None` if the socket is already dead.
    pub fn link(&self, is_encrypted: bool) -> Option<weir_database::Link> {
        let (client, server) = (self.0.stream.peer_addr().ok()?, self.0.stream.local_addr().ok()?);
        Some(weir_database::Link { client, server, is_encrypted })
    }

    /// A read that waits this long fails.
    pub fn limit_reads(&self, limit: Option<Duration>) {
        // As in `new`, the next read reports a dead socket.
        let _ = self.0.stream.set_read_timeout(limit);
    }

    /// A write that sends nothing for this long fails.
    pub fn limit_writes(&self, limit: Duration) {
        let _ = self.0.stream.set_write_timeout(Some(limit));
    }

    /// A read that waits fails when this bell rings, or after this long.
    pub(crate) fn set_alarm(&self, alarm: Option<(Arc<Bell>, Option<Duration>)>) {
        self.0.turn.lock().alarm = alarm;
    }

    /// Wakes the connection's thread from a read or, with `Both`, from a write too.
    pub fn shut(&self, how: Shutdown) {
        let _ = self.0.stream.shutdown(how);
    }

    /// Lets the client read a last error: closing a socket with unread bytes resets it, which may discard that error.
    pub fn linger(&mut self, patience: Duration) {
        const SILENCE: Duration = Duration::from_secs(1);
        self.shut(Shutdown::Write);
        let (started, mut ignored) = (Instant::now(), [0; 16 << 10]);
        if self.0.stream.set_read_timeout(Some(SILENCE)).is_ok() {
            while started.elapsed() < patience && self.read(&mut ignored).is_ok_and(|read| read > 0) {}
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut turn = self.0.turn.lock();
        turn.used = true;
        if !turn.read_ahead.is_empty() {
            return turn.read_ahead.read(buffer);
        }
        if let Some((bell, limit)) = &turn.alarm {
            bell.await_input(&self.0.stream, *limit)?;
        }
        (&self.0.stream).read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[io::IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, pieces: &[io::IoSlice<'_>]) -> io::Result<usize> {
        let mut turn = self.0.turn.lock();
        turn.used = true;
        match pieces {
            [bytes] => (&self.0.stream).write(bytes),
            _ => (&self.0.stream).write_vectored(pieces),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
