//! Documents that are text: their encoding, and whether they hold markup.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP};
use memchr::memmem;
use weir_files::encoding_of;
use weir_types::{Result, SqlState, error};

use crate::output::{Output, UNKNOWN, is_unreadable};
use crate::xml::Tokens;
use crate::{html, kind, office, xml};

/// So much of a text's start tells what it is.
const START_BYTES: usize = 8 << 10;

pub(crate) fn read(bytes: &[u8], given: Option<&'static Encoding>, out: &mut Output<'_>) -> Result<()> {
    let is_utf8 = std::str::from_utf8(bytes).is_ok();
    let _memory = out.meter.hold(bytes.len() * if is_utf8 { 1 } else { 3 })?;
    let text = decoded(bytes, given, out)?;
    let markup = text.trim_ascii_start();
    let start = &markup[..markup.floor_char_boundary(START_BYTES)];
    let Some(root) = root_name(markup) else {
        return match () {
            () if is_packed_message(start) => Err(kind::no_document("an e-mail or a web archive, in MIME")),
            () if html::is_fragment(markup) => html::read(markup, out),
            () => out.push_verbatim(&text),
        };
    };
    let (is_declared, local) = (start.starts_with("<?xml"), root.rsplit(':').next().unwrap_or_default());
    let (meter, has) = (out.meter, |words: &str| start.contains(words));
    let is_html =
        start.to_ascii_lowercase().contains("<!doctype html") || ["html", "svg"].contains(&&*root.to_ascii_lowercase());
    match local {
        _ if is_html || !is_declared && html::is_element(root) => html::read(markup, out),
        "Workbook" if has("office:spreadsheet") => Err(kind::no_document("an Excel workbook")),
        "wordDocument" | "package" | "document"
            if has("wordml") || has("wordprocessingml") || has("2006/xmlPackage") =>
        {
            office::docx::read_part(Tokens::of_text(markup, meter), out, &mut |_, _| Ok(()))
        }
        "document" if has("opendocument:xmlns:office") => office::odt::read_part(Tokens::of_text(markup, meter), out),
        _ => match xml::read(markup, meter) {
            Ok(own) => out.append(own),
            Err(error) if is_declared || error.code != SqlState::INVALID_XML_DOCUMENT => Err(error),
            Err(_) if html::is_fragment(markup) => html::read(markup, out),
            Err(error) if markup.contains("</") => Err(error),
            Err(_) => out.push_verbatim(&text),
        },
    }
}

/// It has no zero byte. A few bytes that the encoding lacks become [`UNKNOWN`].
fn decoded<'a>(bytes: &'a [u8], given: Option<&'static Encoding>, out: &Output<'_>) -> Result<Cow<'a, str>> {
    let start = &bytes[..bytes.len().min(START_BYTES)];
    let is_shifted = start.is_ascii() && memmem::find(start, b"\x1b$B").is_some();
    let (text, name, has_faults) = match bytes {
        [0xff, 0xfe, 0, 0, rest @ ..] => (utf32(rest, u32::from_le_bytes), "UTF-32", true),
        [0, 0, 0xfe, 0xff, rest @ ..] => (utf32(rest, u32::from_be_bytes), "UTF-32", true),
        _ => {
            let claimed = if is_shifted { Some(ISO_2022_JP) } else { html::claimed_encoding(start) };
            let encoding = encoding_of(bytes, given, claimed, &out.meter.crew.interrupt)?;
            let (text, encoding, has_faults) = encoding.decode(bytes);
            (text, encoding.name(), has_faults)
        }
    };
    // A log has the escapes of colours, and an old file ends with the mark of its end.
    let controls = text.bytes().filter(|byte| matches!(byte, 1..=6 | 0x0e..=0x19 | 0x1c..=0x1f)).count();
    if text.contains('\0') || controls > 1 && controls * 50 > text.len() {
        return Err(kind::binary(bytes));
    }
    if has_faults && is_unreadable(text.matches(UNKNOWN).count(), text.chars().count()) {
        return Err(error!(CHARACTER_NOT_IN_REPERTOIRE, "the text is not valid in its encoding, {name}"));
    }
    Ok(text)
}

fn utf32(bytes: &[u8], number: fn([u8; 4]) -> u32) -> Cow<'static, str> {
    let character = |unit: &[u8]| unit.try_into().ok().map(number).and_then(char::from_u32).unwrap_or(UNKNOWN);
    bytes.chunks(4).map(character).collect()
}

/// The name of the first element, if only declarations and comments come before it. It is empty if they are all there is.
fn root_name(markup: &str) -> Option<&str> {
    let mut rest = markup;
    loop {
        let tag = rest.strip_prefix('<')?;
        if let Some(comment) = tag.strip_prefix("!--") {
            rest = comment.split_once("-->")?.1.trim_ascii_start();
        } else if tag.starts_with("?xml") || tag.get(..8).is_some_and(|it| it.eq_ignore_ascii_case("!doctype")) {
            // A DOCTYPE may have declarations of its own within it.
            let mut tags = tag.split('<').skip(1).filter(|tag| tag.starts_with(char::is_alphabetic));
            return Some(tags.next().and_then(name_of).unwrap_or_default());
        } else {
            return name_of(tag);
        }
    }
}

fn name_of(tag: &str) -> Option<&str> {
    let end = tag.find(|next: char| !next.is_alphanumeric() && !"_-.:".contains(next))?;
    let is_ended =
        tag[end..].starts_with(|next: char| next == '>' || next.is_ascii_whitespace()) || tag[end..].starts_with("/>");
    (is_ended && tag.starts_with(|next: char| next.is_alphabetic() || next == '_')).then(|| &tag[..end])
}

/// Whether it is a message whose parts are encoded, so that it would be nonsense as plain text.
fn is_packed_message(start: &str) -> bool {
    let mut header = start.lines().take_while(|line| !line.is_empty());
    let is_field = |line: &str| line.get(..13).is_some_and(|name| name.eq_ignore_ascii_case("mime-version:"));
    header.any(is_field) && {
        let start = start.to_ascii_lowercase();
        ["multipart/", "encoding: base64", "encoding: quoted-printable"].iter().any(|words| start.contains(words))
    }
}
