//! Lets another thread end a connection's wait for its client, as a notification does.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// Two file descriptors, so only a connection that listens has one.
pub(crate) struct Bell {
    ringer: UnixStream,
    ear: UnixStream,
}

impl Bell {
    pub(crate) fn new() -> io::Result<Bell> {
        let (ringer, ear) = UnixStream::pair()?;
        ringer.set_nonblocking(true)?;
        Ok(Bell { ringer, ear })
    }

    /// Waits until the stream can be read. Fails with `TimedOut` if the bell rings or the limit passes first.
    pub(crate) fn await_input(&self, stream: &TcpStream, limit: Option<Duration>) -> io::Result<()> {
        // `poll` counts whole milliseconds.
        let rounded = |limit: Duration| PollTimeout::try_from(limit + Duration::from_micros(999));
        let timeout = limit.map_or(PollTimeout::NONE, |limit| rounded(limit).unwrap_or(PollTimeout::MAX));
        let mut sources = [stream.as_fd(), self.ear.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        poll(&mut sources, timeout)?;
        let [has_input, has_rung] = sources.map(|source| source.any() != Some(false));
        if has_rung {
            (&self.ear).read_exact(&mut [0])?;
        }
        if has_input { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // If there is no room for another ring, earlier ones have yet to be heard.
        let _ = (&self.ringer).write(&[0]);
    }
}
