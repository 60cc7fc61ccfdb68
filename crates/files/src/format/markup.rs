//! XML as a stream of tags and texts, for XML files and the parts of a workbook or a document.
//!
//! No entity but XML's own five is expanded here, and nothing that a document refers to is fetched.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use memchr::{memchr, memchr_iter};
use quick_xml::escape::{EscapeError, resolve_xml_entity};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use weir_types::json::MAX_DEPTH;
use weir_types::{Crew, Error, Interrupt, Reservation, Result, error};

use crate::input::from_io;
use crate::tally::Placed;
use crate::unpack::Stream;
use crate::{LONGEST_ROW, clipped};

const BUFFER_BYTES: usize = 64 << 10;
/// The names of all open elements are kept.
const LONGEST_NAME: usize = 1024;

pub struct Markup {
    reader: Reader<Source>,
    event: Vec<u8>,
    /// How many elements are open.
    pub depth: usize,
    /// Without it, a document that defines or uses others is refused.
    pub entities: Option<Box<dyn Entities>>,
}

/// Answers for the entities beyond XML's own. It must bound what they expand to.
pub trait Entities: Send {
    /// Hears of the text of the `DOCTYPE`.
    fn define(&mut self, definitions: &str) -> Result<()>;

    fn resolve(&mut self, name: &str) -> Result<String>;
}

pub enum Token<'a> {
    Open(Tag<'a>),
    Close,
    /// A text may come in several.
    Text(Cow<'a, str>),
    End,
}

pub struct Tag<'a>(BytesStart<'a>);

/// Counts lines, and bounds what the parser takes for one event.
struct Source {
    stream: Stream,
    interrupt: Interrupt,
    buffer: Vec<u8>,
    at: usize,
    /// The number of the line at this place in the buffer.
    counted: (usize, u64),
    taken: usize,
    memory: Reservation,
}

impl Markup {
    pub fn new(stream: Stream, crew: &Crew) -> Markup {
        let (interrupt, memory) = (crew.interrupt.clone(), crew.budget.reservation());
        let source = Source { stream, interrupt, buffer: Vec::new(), at: 0, counted: (0, 1), taken: 0, memory };
        let mut reader = Reader::from_reader(source);
        reader.config_mut().expand_empty_elements = true;
        Markup { reader, event: Vec::new(), depth: 0, entities: None }
    }

    /// An error does not name its line yet.
    #[allow(clippy::should_implement_trait, reason = "a token borrows from the reader")]
    pub fn next(&mut self) -> Result<Token<'_>> {
        self.event.clear();
        self.reader.get_mut().taken = 0;
        Ok(match self.reader.read_event_into(&mut self.event).map_err(malformed)? {
            Event::Start(_) if self.depth == MAX_DEPTH => {
                return Err(error!(STATEMENT_TOO_COMPLEX, "the XML nests more than {MAX_DEPTH} levels deep"));
            }
            Event::Start(tag) if !(1..=LONGEST_NAME).contains(&tag.name().0.len()) => {
                return Err(invalid(format_args!("an element's name must have 1 to {LONGEST_NAME} bytes")));
            }
            Event::Start(tag) => {
                self.depth += 1;
                Token::Open(Tag(tag))
            }
            Event::End(_) => {
                self.depth = self.depth.saturating_sub(1);
                Token::Close
            }
            Event::Text(text) => Token::Text(text.xml10_content()),
            Event::CData(text) => Token::Text(text.xml10_content()),
            Event::GeneralRef(name) => Token::Text(match name.resolve_char_ref().map_err(malformed)? {
                Some(character) => character.to_string().into(),
                None if let Some(own) = resolve_xml_entity(&name) => own.into(),
                None => self.entities.as_mut().ok_or_else(|| refused_entity(&name))?.resolve(&name)?.into(),
            }),
            Event::DocType(ref definitions) if let Some(entities) = &mut self.entities => {
                entities.define(definitions).map(|()| Token::Text("".into()))?
            }
            Event::DocType(ref definitions) if let Some((_, entity)) = definitions.split_once("<!ENTITY") => {
                return Err(refused_entity(entity.split_whitespace().find(|word| *word != "%").unwrap_or_default()));
            }
            Event::Eof if self.depth > 0 => return Err(invalid("the file ends before its elements are closed")),
            Event::Eof => Token::End,
            _ => Token::Text("".into()),
        })
    }

    /// Appends the text of the element that has just been opened, and passes its end.
    pub fn text(&mut self, out: &mut String) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth {
            match self.next()? {
                Token::Text(text) if out.len() + text.len() > LONGEST_ROW => return Err(too_long()),
                Token::Text(text) => out.push_str(&text),
                Token::End => break,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn offset(&self) -> u64 {
        self.reader.buffer_position()
    }

    pub fn line(&mut self) -> u64 {
        self.reader.get_mut().line()
    }

    /// Names the line, in an error that is the file's fault.
    pub fn placed(&mut self, error: Error) -> Error {
        if matches!(&error.code.as_str()[..2], "53" | "57") {
            error
        } else {
            error.within(&format!("line {}", self.line()))
        }
    }
}

impl Tag<'_> {
    pub fn name(&self) -> &str {
        local(self.0.name().0)
    }

    /// Each with its prefix, if it has one.
    pub fn attributes(&self) -> impl Iterator<Item = Result<(&str, Cow<'_, str>)>> {
        let mut attributes = self.0.attributes();
        attributes.with_checks(false);
        attributes.map(|attribute| {
            let attribute = attribute.map_err(invalid)?;
            Ok((attribute.key.0, attribute.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?))
        })
    }

    /// By its local name.
    pub fn attribute(&self, name: &str) -> Result<Option<Cow<'_, str>>> {
        let mut found = self.attributes().filter(|it| it.as_ref().map_or(true, |(own, _)| local(own) == name));
        Ok(found.next().transpose()?.map(|(_, value)| value))
    }
}

impl Source {
    fn line(&mut self) -> u64 {
        let (from, line) = self.counted;
        self.counted = (self.at, line + memchr_iter(b'\n', &self.buffer[from..self.at]).count() as u64);
        self.counted.1
    }

    fn refill(&mut self) -> Result<()> {
        self.interrupt.check()?;
        if self.taken > LONGEST_ROW {
            return Err(too_long());
        }
        self.memory.fit(self.memory.bytes().max(2 * self.taken))?;
        (self.counted, self.at) = ((0, self.line()), 0);
        self.buffer.clear();
        crate::input::fill(&mut self.stream, &mut self.buffer, BUFFER_BYTES)?;
        let Some(zero) = memchr(0, &self.buffer) else { return Ok(()) };
        self.at = zero;
        Err(invalid("it has a zero byte"))
    }
}

impl BufRead for Source {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.at == self.buffer.len() {
            self.refill().map_err(io::Error::other)?;
        }
        Ok(&self.buffer[self.at..])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        (self.at, self.taken) = (self.at + count, self.taken + count);
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|count| self.consume(*count))
    }
}

/// A name without its prefix.
pub(super) fn local(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

pub(super) fn invalid(cause: impl std::fmt::Display) -> Error {
    error!(INVALID_XML_DOCUMENT, "invalid XML: {}", clipped(&cause.to_string()))
}

pub(super) fn too_long() -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "an element takes more than {} MiB", LONGEST_ROW >> 20)
}

fn refused_entity(name: &str) -> Error {
    Error::unsupported(format_args!("the XML entity \"{}\"", clipped(name)))
        .with_hint("Only character references and amp, lt, gt, quot and apos are read.")
}

fn malformed(error: quick_xml::Error) -> Error {
    match error {
        quick_xml::Error::Io(cause) => match cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
            Some(own) => own.clone(),
            None => from_io(cause.kind().into()),
        },
        quick_xml::Error::Encoding(_) => error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for the encoding")
            .with_hint("The option encoding names the one to use."),
        quick_xml::Error::Escape(EscapeError::UnrecognizedEntity(_, name)) => refused_entity(&name),
        error => invalid(error),
    }
}
