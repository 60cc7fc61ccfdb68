//! hyper's HTTP/1.1 state machine, driven by hand over a blocking socket.
//!
//! A statement blocks its thread and hands over rows from deep inside its stack, so it cannot be a future. Here hyper
//! is the one that is called: whoever needs a request, a piece of its body or room for a piece of the answer polls
//! hyper until it is at rest, and reads the socket only if hyper has run out of input. hyper writes straight to the
//! socket. So a short request costs one read and one write, with no runtime and no other thread.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::rt::ReadBufCursor;
use hyper::server::conn::http1;
use hyper::{Request, Response, StatusCode};
use weir_server::{Socket, Tls};
use weir_types::{Error, Result, error};

use crate::Timeouts;
use crate::failure::Failure;

/// The most that anyone may send before logging in, as a request's head and again as its body.
pub(crate) const ANONYMOUS_BYTES: usize = 64 << 10;
/// How often a thread that waits for its client looks at the clock.
const TICK: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 32 << 10;

pub(crate) struct Link {
    /// `None` once hyper has ended the connection.
    machine: Option<http1::Connection<Pipe, Pipe>>,
    pipe: Pipe,
    stirred: Arc<Stirred>,
    waker: Waker,
    deadline: Rc<Cell<Instant>>,
    timeouts: Timeouts,
    is_new: bool,
}

/// The body of an answer.
pub(crate) enum Payload {
    Whole(Bytes),
    Streamed(Pipe),
}

/// Why no more input came.
pub(crate) enum Silence {
    Late,
    Closed,
}

/// What hyper sees, both as its socket and as its service.
#[derive(Clone)]
pub(crate) struct Pipe(Rc<RefCell<Ends>>);

struct Ends {
    transport: Box<dyn Transport>,
    input: Box<[u8]>,
    unread: std::ops::Range<usize>,
    /// While no request is at hand, all that hyper can write is its own refusal of one. That has no body, and is kept
    /// here to be replaced.
    refusal: Option<Vec<u8>>,
    request: Option<Request<Incoming>>,
    response: Option<Response<Payload>>,
    /// The next piece of a streamed answer, or `Some(None)` for its end.
    piece: Option<Option<Bytes>>,
}

trait Transport: Read + Write {}

impl<T: Read + Write> Transport for T {}

/// The deadline is tested beneath TLS, which goes on reading by itself until it has a whole record.
struct Timed {
    socket: Socket,
    deadline: Rc<Cell<Instant>>,
    awaits_handshake: bool,
}

#[derive(Default)]
struct Stirred(AtomicBool);

impl Link {
    pub(crate) fn new(socket: Socket, tls: Option<&Tls>, timeouts: Timeouts) -> Result<Link> {
        socket.limit_reads(Some(TICK.min(timeouts.head)));
        socket.limit_writes(timeouts.stall);
        let deadline = Rc::new(Cell::new(Instant::now()));
        let timed = Timed { socket, deadline: deadline.clone(), awaits_handshake: tls.is_some() };
        let transport: Box<dyn Transport> = match tls {
            Some(tls) => Box::new(tls.wrap(timed)?),
            None => Box::new(timed),
        };
        let (input, (unread, refusal, request, response, piece)) = (vec![0; READ_BYTES].into(), Default::default());
        let pipe = Pipe(Rc::new(RefCell::new(Ends { transport, input, unread, refusal, request, response, piece })));
        let machine = http1::Builder::new()
            .half_close(true)
            .writev(false)
            .header_read_timeout(None)
            .max_header_size(ANONYMOUS_BYTES)
            .serve_connection(pipe.clone(), pipe.clone());
        let stirred = Arc::new(Stirred::default());
        let waker = Waker::from(stirred.clone());
        Ok(Link { machine: Some(machine), pipe, stirred, waker, deadline, timeouts, is_new: true })
    }

    /// Waits for the head of a request, and calls `idle` after each second of silence. `None` ends the connection.
    pub(crate) fn next_request(&mut self, mut idle: impl FnMut()) -> Result<Option<Request<Incoming>>, Failure> {
        let (is_new, mut has_begun) = (std::mem::take(&mut self.is_new), false);
        let mut deadline = Instant::now() + if is_new { self.timeouts.head } else { self.timeouts.idle };
        self.pipe.0.borrow_mut().refusal = Some(Vec::new());
        while self.machine.is_some() && self.pipe.0.borrow().request.is_none() {
            match self.fill(deadline, &mut idle) {
                Ok(()) => self.turn(),
                Err(Silence::Late) if has_begun => return Err(Failure::late("the request's headers")),
                Err(_) => return Ok(None),
            }
            if !std::mem::replace(&mut has_begun, true) && !is_new {
                deadline = Instant::now() + self.timeouts.head;
            }
        }
        let mut ends = self.pipe.0.borrow_mut();
        match ends.refusal.take().as_deref().and_then(|line| StatusCode::from_bytes(line.get(9..12)?).ok()) {
            None => Ok(ends.request.take()),
            Some(StatusCode::BAD_REQUEST) => {
                Err(error!(PROTOCOL_VIOLATION, "the request is not valid HTTP/1.1").into())
            }
            Some(status) => {
                let message = format!("a request may have 100 headers, and {ANONYMOUS_BYTES} bytes before its body");
                Err(Failure::new(status, error!(PROGRAM_LIMIT_EXCEEDED, "{message}")))
            }
        }
    }

    /// The next piece of a request's body. The first call sends `100 Continue` to a client that waits for it.
    pub(crate) fn read(&mut self, body: &mut Incoming, deadline: Instant) -> Result<Option<Bytes>, Silence> {
        let mut has_turned = false;
        loop {
            match Pin::new(&mut *body).poll_frame(&mut Context::from_waker(&self.waker)) {
                Poll::Ready(None) => return Ok(None),
                Poll::Ready(Some(Err(_))) => return Err(Silence::Closed),
                Poll::Ready(Some(Ok(frame))) => return Ok(Some(frame.into_data().unwrap_or_default())),
                Poll::Pending if has_turned => self.fill(deadline, &mut || {})?,
                Poll::Pending => has_turned = true,
            }
            self.turn();
        }
    }

    pub(crate) fn respond(&mut self, response: Response<Payload>) {
        self.pipe.0.borrow_mut().response = Some(response);
        self.turn();
    }

    /// A payload that [`Link::send`] feeds.
    pub(crate) fn stream(&self) -> Payload {
        Payload::Streamed(self.pipe.clone())
    }

    /// Writes a piece of a streamed answer, or with `None` its end.
    pub(crate) fn send(&mut self, piece: Option<Bytes>) -> Result<()> {
        let is_last = piece.is_none();
        self.pipe.0.borrow_mut().piece = Some(piece);
        self.turn();
        let is_left = self.pipe.0.borrow_mut().piece.take().is_some();
        if is_left || (self.machine.is_none() && !is_last) { Err(gone()) } else { Ok(()) }
    }

    /// Ends the connection where it stands, so that the client can tell that an answer is not whole.
    pub(crate) fn cut(&mut self) {
        self.machine = None;
    }

    /// Answers what never became a request.
    pub(crate) fn refuse(&mut self, failure: &Failure) {
        self.cut();
        write_refusal(&mut self.pipe.0.borrow_mut().transport, failure);
    }

    /// Lets hyper do all that it can without more input.
    fn turn(&mut self) {
        while let Some(machine) = &mut self.machine {
            self.stirred.0.store(false, Relaxed);
            if Pin::new(machine).poll(&mut Context::from_waker(&self.waker)).is_ready() {
                self.machine = None;
            } else if !self.stirred.0.load(Relaxed) {
                return;
            }
        }
    }

    fn fill(&mut self, deadline: Instant, idle: &mut impl FnMut()) -> Result<(), Silence> {
        let ends = &mut *self.pipe.0.borrow_mut();
        // If hyper has left input unread, more will not move it.
        if self.machine.is_none() || !ends.unread.is_empty() {
            return Err(Silence::Closed);
        }
        self.deadline.set(deadline);
        ends.unread = loop {
            match ends.transport.read(&mut ends.input).map_err(|cause| cause.kind()) {
                Ok(count @ 1..) => break 0..count,
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => idle(),
                Err(ErrorKind::TimedOut) => return Err(Silence::Late),
                _ => return Err(Silence::Closed),
            }
        };
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // An answer that hyper never took may hold the pipe that holds it.
        self.pipe.0.borrow_mut().response = None;
    }
}

/// Writes a whole answer without hyper, as the last thing on a connection.
pub(crate) fn write_refusal(transport: &mut impl Write, failure: &Failure) {
    let (status, body) = (failure.status, failure.to_json());
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\nx-content-type-options: nosniff\r\n\
         connection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    // The client may have gone already.
    let _ = transport.write_all(&[head.as_bytes(), &body].concat()).and_then(|()| transport.flush());
}

fn gone() -> Error {
    error!(CONNECTION_FAILURE, "the client has gone, or has stopped reading")
}

impl hyper::rt::Read for Pipe {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, mut buffer: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        let ends = &mut *self.0.borrow_mut();
        if ends.unread.is_empty() {
            return Poll::Pending;
        }
        let count = ends.unread.len().min(buffer.remaining());
        buffer.put_slice(&ends.input[ends.unread.start..][..count]);
        ends.unread.start += count;
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Pipe {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let ends = &mut *self.0.borrow_mut();
        let written = match &mut ends.refusal {
            Some(refusal) => refusal.write_all(bytes),
            None => ends.transport.write_all(bytes).and_then(|()| ends.transport.flush()),
        };
        Poll::Ready(written.map(|()| bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl hyper::service::Service<Request<Incoming>> for Pipe {
    type Response = Response<Payload>;
    type Error = Infallible;
    type Future = Pipe;

    fn call(&self, request: Request<Incoming>) -> Pipe {
        self.0.borrow_mut().request = Some(request);
        self.clone()
    }
}

impl Future for Pipe {
    type Output = Result<Response<Payload>, Infallible>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.borrow_mut().response.take().map(Ok).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Body for Payload {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = match self.get_mut() {
            Payload::Whole(bytes) => Some(Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty())),
            Payload::Streamed(pipe) => pipe.0.borrow_mut().piece.take(),
        };
        piece.map_or(Poll::Pending, |piece| Poll::Ready(piece.map(Frame::data).map(Ok)))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Payload::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Payload::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Payload::Streamed(_) => SizeHint::default(),
        }
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.deadline.get() {
            return Err(ErrorKind::TimedOut.into());
        }
        let count = self.socket.read(buffer)?;
        // A method starts with a capital, and no record of TLS does. Its client could make nothing of an alert.
        if std::mem::take(&mut self.awaits_handshake) && buffer[..count].first().is_some_and(u8::is_ascii_uppercase) {
            let error =
                error!(PROTOCOL_VIOLATION, "this port speaks only HTTPS").with_hint("Start the URL with https://.");
            write_refusal(&mut self.socket, &error.into());
            self.socket.shut(std::net::Shutdown::Write);
            return Ok(0);
        }
        Ok(count)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[io::IoSlice::new(bytes)])
    }

    /// A client that has stopped reading is hung up on, or each later write would wait as long again.
    fn write_vectored(&mut self, pieces: &[io::IoSlice<'_>]) -> io::Result<usize> {
        self.socket.write_vectored(pieces).inspect_err(|cause| {
            if cause.kind() == ErrorKind::WouldBlock {
                self.socket.shut(std::net::Shutdown::Both);
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Wake for Stirred {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}
