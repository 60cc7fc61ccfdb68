//! From a file to the files in it: itself, what it is compressed from, or the entries of an archive.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flate2::read::MultiGzDecoder;
use hashbrown::HashMap;
use weir_types::{Error, Interrupt, Result, error};

use crate::Options;
use crate::archive::{self, Entry};
use crate::decode::Charset;
use crate::input::{Cursor, Input, fill, from_io};

/// Any file may expand to so much, and a larger one to so many times its size. Tables mostly pack to a tenth, and
/// deflate's best is a thousandth.
const ALWAYS_ALLOWED: u64 = 256 << 20;
const MOST_EXPANSION: u64 = 200;
/// A gzip in a zip, and no more.
const MOST_LAYERS: usize = 2;

pub(crate) type Stream = Box<dyn Read + Send>;

/// One file's worth of rows.
#[derive(Clone)]
pub(crate) struct Member {
    /// For messages.
    pub name: Arc<str>,
    pub input: Input,
    layers: Vec<Layer>,
    /// The most that the input may expand to.
    pub max_bytes: u64,
    /// What the members of the input have expanded to, each counted once.
    expanded: Arc<AtomicU64>,
    own: Arc<AtomicU64>,
}

#[derive(Clone)]
enum Layer {
    Gzip,
    Zstd,
    Zip(Entry),
}

/// Fails once a member has expanded too far, and stops when the statement does.
pub(crate) struct Limit {
    stream: Stream,
    member: Member,
    count: u64,
    interrupt: Interrupt,
}

/// A zip file whose entries are the parts of one document.
pub struct Package {
    whole: Member,
    /// By their names in lower case.
    entries: HashMap<String, Entry>,
}

pub(crate) fn members(input: &Input, options: &Options, interrupt: &Interrupt) -> Result<Vec<Member>> {
    let file = input.open(interrupt)?;
    let max_bytes = options.max_bytes.unwrap_or(ALWAYS_ALLOWED.max(file.len().saturating_mul(MOST_EXPANSION)));
    let whole = Member::whole(input, max_bytes);
    let entries =
        if whole.start(interrupt)?.starts_with(b"PK\x03\x04") { archive::entries(&file)? } else { Vec::new() };
    // A workbook is a zip file too.
    let is_part = |Entry { name, .. }: &Entry| {
        let is_of_text = options.documents.is_some() && matches!(&**name, "mimetype" | "word/document.xml");
        name == "[Content_Types].xml" || name.starts_with("xl/workbook.") || is_of_text
    };
    if entries.is_empty() || entries.iter().any(is_part) {
        return Ok(vec![whole.unpacked(interrupt)?]);
    }
    if entries.iter().any(|entry| entry.name == "mimetype") {
        return Err(Error::unsupported("an OpenDocument file").with_hint("Save it as xlsx or CSV."));
    }
    let is_litter = |name: &str| name.split('/').any(|part| part.starts_with('.') || part == "__MACOSX");
    // A document that cannot be unpacked is a bad row, once it is read, and spoils no other.
    let member = |entry: Entry| match whole.entry(entry.clone()).unpacked(interrupt) {
        Err(_) if options.documents.is_some() => Ok(whole.entry(entry)),
        member => member,
    };
    entries.into_iter().filter(|entry| !is_litter(&entry.name)).map(member).collect()
}

pub(crate) fn too_large(max_bytes: u64) -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "the file expands to more than {max_bytes} bytes")
        .with_hint("If it really is so large, raise the option max_bytes.")
}

impl Package {
    /// Its parts may expand to `max_bytes` in all.
    pub fn new(bytes: Vec<u8>, max_bytes: u64, interrupt: &Interrupt) -> Result<Package> {
        let input = Input::of("", bytes);
        let entries = archive::entries(&input.open(interrupt)?)?;
        let entries = entries.into_iter().map(|entry| (entry.name.trim_start_matches('/').to_lowercase(), entry));
        Ok(Package { whole: Member::whole(&input, max_bytes), entries: entries.collect() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&name.to_lowercase())
    }

    /// A part that is text, as UTF-8.
    pub fn part(&self, name: &str, interrupt: &Interrupt) -> Result<Option<Stream>> {
        let member = self.entries.get(&name.to_lowercase()).map(|entry| self.whole.entry(entry.clone()));
        member.map(|member| Charset::of(&member, None, interrupt)?.open(&member, interrupt)).transpose()
    }
}

impl Member {
    pub fn whole(input: &Input, max_bytes: u64) -> Member {
        let (name, input, (layers, expanded, own)) = (input.name.as_str().into(), input.clone(), Default::default());
        Member { name, input, layers, max_bytes, expanded, own }
    }

    pub fn stream(&self, interrupt: &Interrupt) -> Result<Stream> {
        let file = self.input.open(interrupt)?;
        let mut stream: Stream = Box::new(file.clone());
        for layer in &self.layers {
            let unpacked: Stream = match layer {
                Layer::Gzip => Box::new(MultiGzDecoder::new(stream)),
                Layer::Zstd => Box::new(zstd::Decoder::new(stream).map_err(from_io)?),
                Layer::Zip(entry) => entry.open(&file)?,
            };
            stream = self.limited(unpacked, interrupt);
        }
        Ok(stream)
    }

    /// For a format that is not read from one end to the other. What is compressed goes to a temporary file first.
    pub fn seekable(&self, interrupt: &Interrupt) -> Result<Input> {
        if self.layers.is_empty() {
            return Ok(self.input.clone());
        }
        let mut copy = tempfile::tempfile().map_err(from_io)?;
        io::copy(&mut self.stream(interrupt)?, &mut copy).map_err(from_io)?;
        Ok(Input::of(&self.name, copy))
    }

    /// For anything that expands.
    pub fn limited(&self, stream: Stream, interrupt: &Interrupt) -> Stream {
        Box::new(Limit { stream, member: self.clone(), count: 0, interrupt: interrupt.clone() })
    }

    /// Its first few bytes.
    pub fn start(&self, interrupt: &Interrupt) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        fill(&mut self.stream(interrupt)?, &mut start, 8).map(|_| start)
    }

    pub fn compression(&self) -> impl Iterator<Item = &'static str> {
        self.layers.iter().map(|layer| match layer {
            Layer::Gzip => "gzip",
            Layer::Zstd => "zstd",
            Layer::Zip(_) => "zip",
        })
    }

    /// That of its name beneath any compression, in lower case.
    pub fn extension(&self) -> String {
        let name = self.name.to_lowercase();
        let name = [".gz", ".gzip", ".zst", ".zstd"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(&name);
        name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
    }

    fn entry(&self, entry: Entry) -> Member {
        let name = format!("{}/{}", self.name, entry.name).into();
        Member { name, layers: vec![Layer::Zip(entry)], own: Arc::default(), ..self.clone() }
    }

    fn unpacked(mut self, interrupt: &Interrupt) -> Result<Member> {
        loop {
            let unknown = |name| Err(Error::unsupported(name).with_hint("Unpack it, or use gzip, zstd or zip."));
            let layer = match self.start(interrupt)?[..] {
                [0x1f, 0x8b, ..] => Layer::Gzip,
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Layer::Zstd,
                [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', ..] => return unknown("bzip2 compression"),
                [0xfd, b'7', b'z', b'X', b'Z', ..] => return unknown("xz compression"),
                [b'7', b'z', 0xbc, 0xaf, ..] => return unknown("a 7z archive"),
                _ => return Ok(self),
            };
            if self.layers.len() == MOST_LAYERS {
                return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the file is compressed more than {MOST_LAYERS} times"));
            }
            self.layers.push(layer);
        }
    }
}

impl Read for Limit {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.interrupt.check().map_err(io::Error::other)?;
        let (count, Member { own, expanded, max_bytes, .. }) = (self.stream.read(buffer)?, &self.member);
        self.count += count as u64;
        let new = self.count.saturating_sub(own.fetch_max(self.count, Relaxed));
        if expanded.fetch_add(new, Relaxed) + new > *max_bytes {
            return Err(io::Error::other(too_large(*max_bytes)));
        }
        Ok(count)
    }
}

impl Cursor {
    pub fn ends_with(&self, end: &[u8]) -> Result<bool> {
        let (mut last, len) = (Vec::new(), end.len() as u64);
        fill(&mut self.part(self.len().saturating_sub(len), len), &mut last, end.len()).map(|_| last == end)
    }
}
