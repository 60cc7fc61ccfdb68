//! Two clients that do the least they can, one for HTTP and one for PostgreSQL's protocol, so that a comparison of the
//! two is one of the server. Each writes a request at once to a blocking socket, and reads its answer through a buffer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};

use super::Server;
use super::server::{HOST, USER};

/// A longer body is not copied behind its head, but written by itself.
const COPIED_BYTES: usize = 16 << 10;
/// That of a message of `COPY`.
const PIECE_BYTES: usize = 1 << 20;

pub struct Http {
    socket: Socket,
    login: String,
}

pub struct Wire(Socket);

struct Socket {
    stream: BufReader<TcpStream>,
    request: Vec<u8>,
    answer: Vec<u8>,
}

impl Http {
    /// It keeps its connection, and logs in by Basic with each request.
    pub fn connect(server: &Server, port: u16) -> Result<Http> {
        Ok(Http { socket: Socket::connect(port)?, login: STANDARD.encode(format!("{USER}:{}", server.password)) })
    }

    /// Gives the answer's body, if its status is 200.
    pub fn post(&mut self, path: &str, media_type: &str, body: &[u8]) -> Result<&[u8]> {
        let (socket, login) = (&mut self.socket, &self.login);
        write!(
            socket.request,
            "POST {path} HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: Basic {login}\r\nContent-Type: {media_type}\r\n\
             Content-Length: {}\r\n\r\n",
            body.len()
        )?;
        socket.send(body)?;
        let (is_ok, mut length) = (socket.line()?.starts_with(b"HTTP/1.1 200"), None);
        while let line @ [_, ..] = socket.line()? {
            if let Some(digits) = line.strip_prefix(b"content-length: ") {
                length = Some(str::from_utf8(digits)?.parse()?);
            }
        }
        let answer = socket.read(length.context("an answer has no length")?)?;
        ensure!(is_ok, "{path} has failed: {}", String::from_utf8_lossy(answer));
        Ok(answer)
    }
}

impl Wire {
    pub fn connect(server: &Server) -> Result<Wire> {
        let mut wire = Wire(Socket::connect(server.port)?);
        let startup = format!("\0\x03\0\0user\0{USER}\0database\0{}\0\0", server.database);
        wire.0.request.extend((startup.len() as u32 + 4).to_be_bytes());
        wire.0.send(startup.as_bytes())?;
        wire.wait_for(b'R')?;
        let mut scram = ScramSha256::new(server.password.as_bytes(), ChannelBinding::unsupported());
        let first = scram.message();
        wire.put(b'p', &[SCRAM_SHA_256.as_bytes(), b"\0", &(first.len() as u32).to_be_bytes(), first]);
        scram.update(wire.ask(b'R')?.get(4..).unwrap_or_default())?;
        wire.put(b'p', &[scram.message()]);
        scram.finish(wire.ask(b'R')?.get(4..).unwrap_or_default())?;
        wire.wait_for(b'Z').map(drop)?;
        Ok(wire)
    }

    /// The statement for [`Wire::call`].
    pub fn prepare(&mut self, sql: &str) -> Result<()> {
        self.put(b'P', &[b"s\0", sql.as_bytes(), &[0; 3]]);
        self.put(b'S', &[]);
        self.ask(b'Z').map(drop)
    }

    /// Runs it with one parameter, and says whether its first value is `wanted`. Both are text.
    pub fn call(&mut self, parameter: &[u8], wanted: &[u8]) -> Result<bool> {
        self.put(b'B', &[b"\0s\0\0\0\0\x01", &(parameter.len() as u32).to_be_bytes(), parameter, &[0; 2]]);
        self.put(b'E', &[&[0; 5]]);
        self.put(b'S', &[]);
        let is_right = self.ask(b'D')?.get(6..) == Some(wanted);
        self.wait_for(b'Z').map(|_| is_right)
    }

    /// Runs a `COPY ... FROM STDIN`. The data follows it with no wait, as a body follows its head.
    pub fn copy(&mut self, sql: &str, data: &[u8]) -> Result<()> {
        self.put(b'Q', &[sql.as_bytes(), b"\0"]);
        for piece in data.chunks(PIECE_BYTES) {
            self.0.request.push(b'd');
            self.0.request.extend((piece.len() as u32 + 4).to_be_bytes());
            if piece.len() > COPIED_BYTES { self.0.send(piece)? } else { self.0.request.extend_from_slice(piece) }
        }
        self.put(b'c', &[]);
        self.ask(b'Z').map(drop)
    }

    fn put(&mut self, kind: u8, parts: &[&[u8]]) {
        self.0.request.push(kind);
        self.0.request.extend((parts.iter().map(|part| part.len() as u32).sum::<u32>() + 4).to_be_bytes());
        parts.iter().for_each(|part| self.0.request.extend_from_slice(part));
    }

    fn ask(&mut self, wanted: u8) -> Result<&[u8]> {
        self.0.send(&[])?;
        self.wait_for(wanted)
    }

    /// The next message of a kind.
    fn wait_for(&mut self, wanted: u8) -> Result<&[u8]> {
        loop {
            let [kind, length @ ..] = <[u8; 5]>::try_from(self.0.read(5)?)?;
            self.0.read(u32::from_be_bytes(length).saturating_sub(4) as usize)?;
            match kind {
                _ if kind == wanted => return Ok(&self.0.answer),
                b'E' => bail!("a statement has failed: {}", String::from_utf8_lossy(&self.0.answer).replace('\0', " ")),
                b'Z' => bail!("a statement has given no row"),
                _ => {}
            }
        }
    }
}

impl Socket {
    fn connect(port: u16) -> Result<Socket> {
        let stream = TcpStream::connect((HOST, port))?;
        stream.set_nodelay(true)?;
        Ok(Socket { stream: BufReader::new(stream), request: Vec::new(), answer: Vec::new() })
    }

    /// Writes the request so far, and then `rest`.
    fn send(&mut self, rest: &[u8]) -> Result<()> {
        let (copied, apart) = if rest.len() > COPIED_BYTES { (&[][..], rest) } else { (rest, &[][..]) };
        self.request.extend_from_slice(copied);
        [&self.request[..], apart].into_iter().try_for_each(|bytes| self.stream.get_mut().write_all(bytes))?;
        self.request.clear();
        Ok(())
    }

    fn read(&mut self, length: usize) -> Result<&[u8]> {
        self.answer.resize(length, 0);
        self.stream.read_exact(&mut self.answer)?;
        Ok(&self.answer)
    }

    fn line(&mut self) -> Result<&[u8]> {
        self.answer.clear();
        ensure!(self.stream.read_until(b'\n', &mut self.answer)? > 0, "the server has hung up");
        Ok(self.answer.trim_ascii_end())
    }
}
