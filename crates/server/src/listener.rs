//! The loop that takes connections from a listening socket.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use crate::Socket;

/// Hands on each connection, until one finds the server stopping.
pub fn accept(listener: &TcpListener, is_stopping: impl Fn() -> bool, admit: impl Fn(Socket, SocketAddr)) {
    loop {
        let arrival = listener.accept();
        if is_stopping() {
            return;
        }
        match arrival {
            Ok((stream, peer)) => admit(Socket::new(stream), peer),
            Err(cause) => {
                // Most likely the process is out of file descriptors, and trying again at once would spin.
                tracing::warn!("could not accept a connection: {cause}");
                thread::sleep(Duration::from_millis(100));
            }
        }
    }
}

/// Connects to one's own listener, since only that wakes a thread from [`accept`]. Says whether it could.
pub fn wake(mut own: SocketAddr) -> bool {
    if own.ip().is_unspecified() {
        own.set_ip(if own.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    TcpStream::connect_timeout(&own, Duration::from_secs(1)).is_ok()
}
