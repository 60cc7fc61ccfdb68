//! HTML, from the tokens of the standard's tokenizer. No tree is built, so depth costs nothing and no tag need be closed.

use std::io::{self, Read};

use encoding_rs::Encoding;
use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{IoReader, Span, State, Token, Tokenizer};
use weir_types::{Error, Result};

use crate::meter::Meter;
use crate::output::{Gap, Output};

/// How far into its first line a text that starts with words must show a tag, to be a fragment.
const FIRST_LINE_BYTES: usize = 2048;

struct Page<'o, 'a> {
    out: &'o mut Output<'a>,
    /// The name of the start tag at hand.
    tag: Vec<u8>,
    /// Whether the text up to the next tag is not shown.
    is_muted: bool,
    /// Whether this is within the reading that ruby sets over a word. Its end tag may be left out.
    is_ruby: bool,
    templates: usize,
    /// How many open elements keep their white space.
    verbatim: usize,
}

struct Metered<'a>(&'a [u8], &'a Meter<'a>);

pub(crate) fn read(html: &str, out: &mut Output<'_>) -> Result<()> {
    let source = IoReader::new(Metered(html.as_bytes(), out.meter));
    let mut page = Page { out, tag: Vec::new(), is_muted: false, is_ruby: false, templates: 0, verbatim: 0 };
    let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| page.take(event).transpose());
    let mut tokenizer = Tokenizer::new_with_emitter(source, emitter);
    while let Some(state) = tokenizer.next() {
        let own =
            |cause: io::Error| cause.downcast().unwrap_or_else(|cause: io::Error| Error::internal(cause.to_string()));
        tokenizer.set_state(state.map_err(own)??);
    }
    Ok(())
}

pub(crate) fn is_element(name: &str) -> bool {
    gap_of(name.to_ascii_lowercase().as_bytes()).is_some()
}

/// Whether a text shows an end tag or a line break of HTML in its first line, or ends with one.
pub(crate) fn is_fragment(text: &str) -> bool {
    let is_sign = |tag: &str| match tag.split_once('>').map(|(name, _)| name.trim_end_matches([' ', '/'])) {
        Some(name) => name.strip_prefix('/').map_or(name.eq_ignore_ascii_case("br"), is_element),
        None => false,
    };
    let first_line = text[..text.floor_char_boundary(FIRST_LINE_BYTES)].lines().next().unwrap_or_default();
    let last_tag = text.trim_ascii_end().rsplit_once('<').map(|(_, tag)| tag).filter(|tag| tag.ends_with('>'));
    first_line.split('<').skip(1).chain(last_tag).any(is_sign)
}

/// What a `meta` element names. It has been read as ASCII, so it cannot be UTF-16, whatever it says.
pub(crate) fn claimed_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(start).to_ascii_lowercase();
    let named = |meta: &str| {
        let value = meta.split('>').next()?.split_once("charset")?.1.trim_start().strip_prefix('=')?;
        let name = value.trim_start_matches([' ', '"', '\'']).split([' ', '"', '\'', ';', '/']).next()?;
        weir_files::encoding_named(name).map(Encoding::output_encoding)
    };
    start.split("<meta").skip(1).find_map(named)
}

/// What a name stands for in HTML, as `nbsp` does. The document types of publishers use the same ones.
pub(crate) fn entity(name: &str) -> Option<String> {
    let written = format!("&{name};");
    match Tokenizer::new(&written).flatten().next()? {
        Token::String(text) if name == "semi" || name.starts_with('#') || !text.ends_with(b";") => {
            String::from_utf8(text.to_vec()).ok()
        }
        _ => None,
    }
}

impl Page<'_, '_> {
    /// Gives the state that the tokenizer must go on in, if that is not the usual one.
    fn take(&mut self, event: CallbackEvent<'_>) -> Result<Option<State>> {
        match event {
            CallbackEvent::OpenStartTag { name } => name.clone_into(&mut self.tag),
            CallbackEvent::CloseStartTag { self_closing } => return Ok(self.open(self_closing)),
            CallbackEvent::EndTag { name } => self.close(name),
            CallbackEvent::String { value } => self.text(value)?,
            CallbackEvent::Comment { value } if let Some(data) = value.strip_prefix(b"[CDATA[") => {
                self.text(data.strip_suffix(b"]]").unwrap_or(data))?;
            }
            _ => {}
        }
        Ok(None)
    }

    fn open(&mut self, is_empty: bool) -> Option<State> {
        let gap = gap_of(&self.tag).unwrap_or(Gap::Space);
        self.out.gap(gap);
        self.is_muted = false;
        let stays_in_ruby = self.is_ruby && matches!(gap, Gap::None) && self.tag != b"rb";
        self.is_ruby = stays_in_ruby || (matches!(&self.tag[..], b"rt" | b"rp") && !is_empty);
        // A browser would not heed the slash, but XHTML means it.
        let (is_muted, state) = match &self.tag[..] {
            _ if is_empty => return None,
            b"script" => (true, Some(State::ScriptData)),
            b"style" | b"noscript" | b"iframe" | b"noembed" | b"noframes" => (true, Some(State::RawText)),
            b"title" | b"textarea" => (false, Some(State::RcData)),
            b"xmp" => (false, Some(State::RawText)),
            b"plaintext" => (false, Some(State::PlainText)),
            _ => (false, None),
        };
        self.is_muted = is_muted;
        self.templates += usize::from(self.tag == b"template");
        self.verbatim += usize::from(keeps_spaces(&self.tag));
        state
    }

    fn close(&mut self, name: &[u8]) {
        let gap = gap_of(name).unwrap_or(Gap::Space);
        self.out.gap(gap);
        self.is_muted = false;
        self.is_ruby &= matches!(gap, Gap::None) && !matches!(name, b"rt" | b"rp" | b"ruby");
        self.templates = self.templates.saturating_sub(usize::from(name == b"template"));
        self.verbatim = self.verbatim.saturating_sub(usize::from(keeps_spaces(name)));
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        match () {
            () if self.is_muted || self.is_ruby || self.templates > 0 => Ok(()),
            () if self.verbatim > 0 => self.out.push(&String::from_utf8_lossy(text)),
            () => self.out.push_words(&String::from_utf8_lossy(text)),
        }
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.spend(count).map(|()| count).map_err(io::Error::other)
    }
}

fn keeps_spaces(name: &[u8]) -> bool {
    matches!(name, b"pre" | b"textarea" | b"xmp" | b"listing" | b"plaintext")
}

/// What an element's tags put between texts. `None` if it is not one of HTML's.
#[rustfmt::skip]
fn gap_of(name: &[u8]) -> Option<Gap> {
    Some(match name {
        b"a" | b"abbr" | b"acronym" | b"b" | b"bdi" | b"bdo" | b"big" | b"cite" | b"code" | b"data" | b"del" | b"dfn"
        | b"em" | b"font" | b"i" | b"ins" | b"kbd" | b"mark" | b"nobr" | b"q" | b"rb" | b"rp" | b"rt" | b"ruby" | b"s"
        | b"samp" | b"small" | b"span" | b"strike" | b"strong" | b"sub" | b"sup" | b"time" | b"tspan" | b"tt" | b"u"
        | b"var" | b"wbr" | b"link" | b"meta" | b"noscript" | b"script" | b"style" | b"template" => Gap::None,
        b"button" | b"iframe" | b"img" | b"input" | b"label" | b"select" => Gap::Space,
        b"address" | b"article" | b"aside" | b"blockquote" | b"body" | b"br" | b"caption" | b"center" | b"dd"
        | b"details" | b"dialog" | b"div" | b"dl" | b"dt" | b"fieldset" | b"figcaption" | b"figure" | b"footer"
        | b"form" | b"h1" | b"h2" | b"h3" | b"h4" | b"h5" | b"h6" | b"head" | b"header" | b"hr" | b"html" | b"legend"
        | b"li" | b"listing" | b"main" | b"menu" | b"nav" | b"ol" | b"option" | b"p" | b"plaintext" | b"pre"
        | b"section" | b"summary" | b"textarea" | b"title" | b"ul" | b"xmp" => Gap::Block,
        b"td" | b"th" => Gap::Cell,
        b"table" | b"tr" => Gap::Line,
        _ => return None,
    })
}
