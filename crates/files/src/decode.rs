//! From a file's bytes to UTF-8.
//!
//! Without a byte order mark, a file is taken to be UTF-8 until one of its lines is not, however late. Only then is
//! another encoding looked for. What is malformed stays so, as the byte 0xFF, and makes its row a bad one.

use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use weir_types::{Error, Interrupt, Result};

use crate::input::{fill, from_io};
use crate::unpack::{Member, Stream};

const BUFFER_BYTES: usize = 64 << 10;
const START_BYTES: usize = 1024;
/// So much text that is not ASCII is enough to tell an encoding by.
const EVIDENCE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Charset {
    pub encoding: &'static Encoding,
    pub has_mark: bool,
    /// Whether it is only assumed so far.
    pub is_assumed: bool,
}

struct Transcoder {
    source: BufReader<Stream>,
    decoder: Option<Decoder>,
    decoded: Vec<u8>,
    taken: usize,
}

/// By the web's names, or PostgreSQL's.
pub fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let plain = name.trim().to_ascii_lowercase().replace('_', "-");
    let label = match &*plain {
        "latin-1" => "latin1".to_owned(),
        "latin9" => "iso-8859-15".to_owned(),
        "utf16" => "utf-16".to_owned(),
        "utf-8-sig" => "utf-8".to_owned(),
        "mac-roman" | "macroman" => "macintosh".to_owned(),
        "koi8r" | "koi8u" => plain.replace("koi8", "koi8-"),
        "cp932" => "sjis".to_owned(),
        "cp936" => "gbk".to_owned(),
        "cp949" | "uhc" => "euc-kr".to_owned(),
        "win866" => "866".to_owned(),
        _ if let Some(number @ ("874" | "1250" | "1251" | "1252" | "1253" | "1254" | "1255" | "1256" | "1257")) =
            plain.strip_prefix("win") =>
        {
            format!("windows-{number}")
        }
        _ => plain,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// That of a text which is all at hand. What it `claims` of itself, as an XML declaration does, counts only where its
/// bytes agree: pages are often converted to UTF-8 with their claims left in.
pub fn encoding_of(
    bytes: &[u8],
    given: Option<&'static Encoding>,
    claims: Option<&'static Encoding>,
    interrupt: &Interrupt,
) -> Result<&'static Encoding> {
    let start = &bytes[..bytes.len().min(START_BYTES)];
    if let Some(known) = Encoding::for_bom(start).map(|(marked, _)| marked).or(given).or_else(|| wide(start)) {
        return Ok(known);
    }
    let count = |(sound, bad), chunk: std::str::Utf8Chunk<'_>| {
        (sound + chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count(), bad + chunk.invalid().len())
    };
    let (sound, bad) =
        if simdutf8::basic::from_utf8(bytes).is_ok() { (0, 0) } else { bytes.utf8_chunks().fold((0, 0), count) };
    let is_utf8 = sound >= 20 * bad;
    let fits = |claimed: &&'static Encoding| match claimed.is_single_byte() {
        true => !is_utf8,
        false => claimed.decode_without_bom_handling_and_without_replacement(bytes).is_some(),
    };
    match claims.or_else(|| declared(start)).filter(fits) {
        Some(claimed) => Ok(claimed),
        None if is_utf8 => Ok(UTF_8),
        None => Charset::guess_from(bytes, interrupt).map(|charset| charset.encoding),
    }
}

impl Charset {
    /// From the start of a file.
    pub fn of(member: &Member, given: Option<&'static Encoding>, interrupt: &Interrupt) -> Result<Charset> {
        let mut start = Vec::new();
        fill(&mut member.stream(interrupt)?, &mut start, START_BYTES)?;
        if start.starts_with(&[0xff, 0xfe, 0, 0]) || start.starts_with(&[0, 0, 0xfe, 0xff]) {
            return Err(Error::unsupported("the encoding UTF-32").with_hint("Save the file as UTF-8."));
        }
        let marked = Encoding::for_bom(&start).map(|(encoding, _)| encoding);
        let known = marked.or(given).or_else(|| wide(&start)).or_else(|| declared(&start));
        Ok(Charset { encoding: known.unwrap_or(UTF_8), has_mark: marked.is_some(), is_assumed: known.is_none() })
    }

    /// From the whole of a file that has turned out not to be all UTF-8. If a part of it plainly is, it stays so.
    pub fn guess(member: &Member, interrupt: &Interrupt) -> Result<Charset> {
        Charset::guess_from(BufReader::with_capacity(BUFFER_BYTES, member.stream(interrupt)?), interrupt)
    }

    fn guess_from(mut source: impl BufRead, interrupt: &Interrupt) -> Result<Charset> {
        let (mut line, mut evidence, mut valid, mut invalid) = (Vec::new(), Vec::new(), 0, 0);
        while (evidence.len() < EVIDENCE_BYTES || valid == 0 && invalid < 1000)
            && source.by_ref().take(BUFFER_BYTES as u64).read_until(b'\n', &mut line).map_err(from_io)? > 0
        {
            interrupt.check()?;
            match simdutf8::compat::from_utf8(&line) {
                _ if line.is_ascii() => {}
                Ok(_) => valid += 1,
                Err(_) if evidence.len() >= EVIDENCE_BYTES => invalid += 1,
                Err(_) => (invalid, _) = (invalid + 1, evidence.extend_from_slice(&line)),
            }
            line.clear();
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&evidence, false);
        let guessed = if has_only_signs(&evidence) { WINDOWS_1252 } else { detector.guess(None, Utf8Detection::Deny) };
        // Two bytes of an East Asian encoding are often UTF-8 by chance. Those of the others hardly ever are.
        let is_mixed = valid >= invalid || (guessed.is_single_byte() && valid * 20 >= invalid);
        Ok(Charset { encoding: if is_mixed { UTF_8 } else { guessed }, has_mark: false, is_assumed: false })
    }

    /// The member's text, without its mark.
    pub fn open(self, member: &Member, interrupt: &Interrupt) -> Result<Stream> {
        let mut stream = member.stream(interrupt)?;
        if self.encoding == UTF_8 {
            return fill(&mut stream, &mut Vec::new(), if self.has_mark { 3 } else { 0 }).map(|_| stream);
        }
        let (source, decoder) = (BufReader::with_capacity(BUFFER_BYTES, stream), Some(self.encoding.new_decoder()));
        Ok(Box::new(Transcoder { source, decoder, decoded: Vec::new(), taken: 0 }))
    }

    pub fn describe(self) -> String {
        format!("{}{}", self.encoding.name(), if self.has_mark { " with BOM" } else { "" })
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.decoded.len()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.source.fill_buf()?;
            let is_last = bytes.is_empty();
            self.decoded.resize(BUFFER_BYTES, 0);
            let (mut read, mut written) = (0, 0);
            let is_drained = loop {
                let room = &mut self.decoded[written..BUFFER_BYTES - 1];
                let (result, more_read, more_written) =
                    decoder.decode_to_utf8_without_replacement(&bytes[read..], room, is_last);
                (read, written) = (read + more_read, written + more_written);
                if !matches!(result, DecoderResult::Malformed(..)) {
                    break result == DecoderResult::InputEmpty;
                }
                (self.decoded[written], written) = (0xff, written + 1);
                if written > BUFFER_BYTES - 8 {
                    break false;
                }
            };
            self.source.consume(read);
            self.decoded.truncate(written);
            self.taken = 0;
            self.decoder.take_if(|_| is_last && is_drained);
        }
        let count = (&self.decoded[self.taken..]).read(buffer)?;
        self.taken += count;
        Ok(count)
    }
}

/// UTF-16 with no mark shows by its zero bytes.
fn wide(start: &[u8]) -> Option<&'static Encoding> {
    let zeros = |first: usize| start.iter().skip(first).step_by(2).filter(|byte| **byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > start.len() / 8 && even * 8 < odd => Some(UTF_16LE),
        (even, odd) if even > start.len() / 8 && odd * 8 < even => Some(UTF_16BE),
        _ => None,
    }
}

/// What an XML declaration names. It has been read as ASCII, so it cannot be UTF-16, whatever it says.
fn declared(start: &[u8]) -> Option<&'static Encoding> {
    let text = String::from_utf8_lossy(start.strip_prefix(b"<?xml")?);
    let name = text.split_once("?>")?.0.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    encoding_named(name).filter(|encoding| encoding.is_ascii_compatible())
}

/// Whether all that is not ASCII is Western punctuation or currency. The detector goes by letters, and has none then.
fn has_only_signs(bytes: &[u8]) -> bool {
    let is_plain = |at: Option<usize>| at.and_then(|at| bytes.get(at)).is_none_or(|byte| byte.is_ascii());
    let is_sign = |(at, byte): (usize, &u8)| match byte {
        ..=0x7f => true,
        // In other code pages these are letters.
        0xa3 | 0xa5 | 0xa9 | 0xae => {
            bytes.get(at + 1).is_none_or(|next| next.is_ascii() && !next.is_ascii_alphabetic())
        }
        0x80 | 0x85 | 0x91..=0x97 | 0x99 | 0xa0 | 0xa7 | 0xb0 => is_plain(at.checked_sub(1)) && is_plain(Some(at + 1)),
        _ => false,
    };
    bytes.iter().enumerate().all(is_sign)
}
