//! Framing, for both ends of a connection. A message is a kind byte, a length that counts itself, and a body.
//!
//! A length is never trusted: it is checked against the limit before any of the body is read. A long body is charged to
//! the memory budget first. If that is refused, the body is read past, so the connection goes on.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Deref;

use weir_types::{Budget, Encoding, Error, Reservation, Result, error};

use crate::recode;

pub(crate) const PROTOCOL_3_0: i32 = 3 << 16;
pub(crate) const CANCEL_REQUEST: i32 = 1234 << 16 | 5678;
pub(crate) const TLS_REQUEST: i32 = 1234 << 16 | 5679;
pub(crate) const GSS_REQUEST: i32 = 1234 << 16 | 5680;

/// The longest message, with its length word, before and after login.
pub(crate) const LOGIN_LIMIT: usize = 64 << 10;
pub(crate) const MESSAGE_LIMIT: usize = 256 << 20;

/// The size of a read, and of a write while a result streams: large enough that the system call costs little beside
/// the work on its bytes, and small enough for a thousand connections.
const BUFFER_BYTES: usize = 32 << 10;

/// A socket, with or without TLS.
pub(crate) trait Transport: Read + Write + Send {}

impl<T: Read + Write + Send> Transport for T {}

pub(crate) struct Wire {
    input: BufReader<Box<dyn Transport>>,
    output: Vec<u8>,
    pub(crate) limit: usize,
    /// A server has one from login on.
    pub(crate) budget: Option<Budget>,
    /// That of the strings in messages, unless it is UTF-8.
    pub(crate) encoding: Option<&'static Encoding>,
    broken: bool,
}

/// The body of the last message that was read.
#[derive(Default)]
pub(crate) struct Body {
    bytes: Vec<u8>,
    memory: Option<Reservation>,
}

/// A message that is being written. Its length is filled in when it is dropped.
pub(crate) struct Message<'a> {
    output: &'a mut Vec<u8>,
    start: usize,
    encoding: Option<&'static Encoding>,
}

impl Wire {
    pub(crate) fn new(transport: impl Transport + 'static, limit: usize) -> Wire {
        let input = BufReader::with_capacity(BUFFER_BYTES, Box::new(transport) as Box<dyn Transport>);
        Wire { input, output: Vec::new(), limit, budget: None, encoding: None, broken: false }
    }

    /// Whether the peer has gone, or the start of its next message is unknown.
    pub(crate) fn is_broken(&self) -> bool {
        self.broken
    }

    /// Passes on an error after which nothing more can be read.
    pub(crate) fn abandon(&mut self, error: Error) -> Error {
        self.broken = true;
        error
    }

    pub(crate) fn has_unread_bytes(&self) -> bool {
        !self.input.buffer().is_empty()
    }

    /// Waits until there is something to read, or the end of the stream. False if the socket's time limit comes first.
    pub(crate) fn await_input(&mut self) -> Result<bool> {
        loop {
            match self.input.fill_buf() {
                Ok(_) => return Ok(true),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                    return Ok(false);
                }
                Err(cause) => return Err(self.lost(&cause)),
            }
        }
    }

    /// Reads a message into `body`, and gives its kind.
    pub(crate) fn read(&mut self, body: &mut Body) -> Result<u8> {
        let kind = self.read_byte()?;
        self.read_body(body)?;
        Ok(kind)
    }

    pub(crate) fn read_byte(&mut self) -> Result<u8> {
        self.read_array().map(|[byte]| byte)
    }

    /// Reads a length and a body. The first messages of a connection are only that.
    pub(crate) fn read_body(&mut self, body: &mut Body) -> Result<()> {
        let length = i32::from_be_bytes(self.read_array()?);
        let Some(mut missing) = usize::try_from(length).ok().and_then(|length| length.checked_sub(4)) else {
            return Err(self.abandon(error!(PROTOCOL_VIOLATION, "invalid message length")));
        };
        if missing + 4 > self.limit {
            let error =
                error!(PROGRAM_LIMIT_EXCEEDED, "a message of {length} bytes is over the limit of {}", self.limit);
            return Err(self.abandon(error));
        }
        body.clear();
        let reserved = self.reserve(missing);
        if matches!(reserved, Ok(Some(_))) {
            body.bytes.reserve_exact(missing);
        }
        while missing > 0 {
            match self.input.fill_buf() {
                Ok([]) => return Err(self.lost(&io::ErrorKind::UnexpectedEof.into())),
                Ok(bytes) => {
                    let taken = bytes.len().min(missing);
                    if reserved.is_ok() {
                        body.bytes.extend_from_slice(&bytes[..taken]);
                    }
                    self.input.consume(taken);
                    missing -= taken;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.lost(&cause)),
            }
        }
        reserved.map(|memory| body.memory = memory)
    }

    /// Turns the strings of a client's message into UTF-8.
    pub(crate) fn recode(&self, kind: u8, body: &mut Body) -> Result<()> {
        let Some(encoding) = self.encoding.filter(|_| !body.is_ascii()) else { return Ok(()) };
        // A character takes up to three bytes.
        let memory = self.reserve(3 * body.len())?;
        *body = Body { bytes: recode::message(kind, body, encoding)?, memory };
        Ok(())
    }

    #[inline]
    pub(crate) fn reserve(&self, bytes: usize) -> Result<Option<Reservation>> {
        self.budget.as_ref().map_or(Ok(None), |budget| budget.reserve(bytes))
    }

    pub(crate) fn message(&mut self, kind: u8) -> Message<'_> {
        self.output.push(kind);
        self.message_without_kind()
    }

    pub(crate) fn message_without_kind(&mut self) -> Message<'_> {
        let start = self.output.len();
        self.output.extend_from_slice(&[0; 4]);
        Message { output: &mut self.output, start, encoding: self.encoding }
    }

    /// Sends one byte with no frame, which is how a request for encryption is answered.
    pub(crate) fn send_byte(&mut self, byte: u8) -> Result<()> {
        self.output.push(byte);
        self.flush()
    }

    /// Writes a message whose size the data decides, and sends the buffer if that fills it.
    pub(crate) fn stream(&mut self, kind: u8, fill: impl FnOnce(&mut Message<'_>)) -> Result<()> {
        let start = self.output.len();
        fill(&mut self.message(kind));
        if i32::try_from(self.output.len() - start).is_err() {
            self.output.truncate(start);
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a row is too large to send"));
        }
        self.flush_if_full()
    }

    pub(crate) fn flush_if_full(&mut self) -> Result<()> {
        if self.output.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let transport = self.input.get_mut();
        let written = transport.write_all(&self.output).and_then(|()| transport.flush());
        recycle(&mut self.output);
        written.map_err(|cause| self.lost(&cause))
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map_err(|cause| self.lost(&cause))?;
        Ok(bytes)
    }

    fn lost(&mut self, cause: &io::Error) -> Error {
        self.abandon(match cause.kind() {
            io::ErrorKind::UnexpectedEof => error!(CONNECTION_FAILURE, "the other side closed the connection"),
            _ => error!(CONNECTION_FAILURE, "the connection is lost: {cause}"),
        })
    }
}

impl Body {
    pub(crate) fn clear(&mut self) {
        recycle(&mut self.bytes);
        self.memory = None;
    }
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Message<'_> {
    pub(crate) fn byte(&mut self, byte: u8) -> &mut Self {
        self.output.push(byte);
        self
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.output.extend_from_slice(bytes);
        self
    }

    pub(crate) fn int16(&mut self, int: i16) -> &mut Self {
        self.bytes(&int.to_be_bytes())
    }

    pub(crate) fn int32(&mut self, int: i32) -> &mut Self {
        self.bytes(&int.to_be_bytes())
    }

    pub(crate) fn oid(&mut self, oid: u32) -> &mut Self {
        self.bytes(&oid.to_be_bytes())
    }

    /// The length of a list. The limits on columns and parameters keep it within 16 bits.
    pub(crate) fn count(&mut self, count: usize) -> &mut Self {
        self.bytes(&(count as u16).to_be_bytes())
    }

    /// Text that ends in a zero byte. Any zero within it is left out, since it would end the field early.
    pub(crate) fn string(&mut self, text: &str) -> &mut Self {
        for part in text.split('\0') {
            match self.encoding {
                None => self.output.extend_from_slice(part.as_bytes()),
                Some(encoding) => recode::write_loosely(part, encoding, self.output),
            }
        }
        self.byte(0)
    }

    /// As [`Message::string`], for text that is ours and so holds no zero.
    pub(crate) fn display(&mut self, text: impl Display) -> &mut Self {
        // Writing to a vector cannot fail.
        let _ = write!(self.output, "{text}");
        self.byte(0)
    }

    /// What `write` appends, after its length.
    pub(crate) fn sized(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        let start = self.output.len();
        self.int32(0);
        write(self.output);
        self.patch(start, self.output.len() - start - 4);
        self
    }

    fn patch(&mut self, at: usize, length: usize) {
        self.output[at..at + 4].copy_from_slice(&(length as u32).to_be_bytes());
    }
}

impl Drop for Message<'_> {
    fn drop(&mut self) {
        self.patch(self.start, self.output.len() - self.start);
    }
}

/// Empties a buffer for its next use, giving back the room that an unusually large message took.
fn recycle(buffer: &mut Vec<u8>) {
    const KEPT_BYTES: usize = 8 * BUFFER_BYTES;
    buffer.clear();
    if buffer.capacity() > KEPT_BYTES {
        *buffer = Vec::new();
    }
}
