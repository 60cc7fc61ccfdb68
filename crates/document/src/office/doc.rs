//! Word's files of 1997 to 2003.
//!
//! The characters are numbered through all the stories: the body, the footnotes, the headers and so on. A table of
//! pieces says where each run of them lies in the main stream, in one byte each or two. Pages of properties say, by
//! the places in that stream, which are tracked deletions.

use std::ops::Range;

use encoding_rs::WINDOWS_1252;
use weir_types::Result;

use super::Fields;
use super::compound::{Compound, damaged, number, slice};
use crate::meter::Held;
use crate::output::{Gap, Output, UNKNOWN};
use crate::{encrypted, kind};

/// Places in the header of the main stream.
const FLAGS: usize = 0x0a;
const STORY_LENGTHS: usize = 0x4c;
const PROPERTY_PAGES: usize = 0xfa;
const PIECES: usize = 0x1a2;

const STORIES: usize = 8;
const COMMENTS: usize = 4;
const PAGE_BYTES: usize = 512;
const IS_DELETED: usize = 0x0800;
const OTHER_STREAMS: [(&str, &str); 5] = [
    ("Workbook", "an Excel workbook"),
    ("Book", "an Excel workbook"),
    ("PowerPoint Document", "a PowerPoint presentation"),
    ("VisioDocument", "a Visio drawing"),
    ("__properties_version1.0", "an Outlook message"),
];

pub(crate) fn read(bytes: &[u8], out: &mut Output<'_>) -> Result<()> {
    let memory = Held::new(out.meter);
    let file = Compound::new(bytes, &memory)?;
    let Some(main) = file.stream("WordDocument")? else {
        if file.find("EncryptedPackage")?.is_some() {
            return Err(encrypted("Office file"));
        }
        let known = OTHER_STREAMS.iter().find(|(name, _)| matches!(file.find(name), Ok(Some(_))));
        return Err(kind::no_document(known.map_or("a compound file of some other program", |(_, kind)| kind)));
    };
    let flags = number(&main, FLAGS, 2)?;
    if flags & 0x0100 != 0 {
        return Err(encrypted("Word document"));
    } else if number(&main, 0, 2)? != 0xa5ec || number(&main, 2, 2)? < 0xc0 {
        return Err(kind::no_document("a file of Word 95 or earlier"));
    }
    let tables = file.stream(if flags & 0x0200 == 0 { "0Table" } else { "1Table" })?;
    let tables = tables.ok_or_else(|| damaged("it lacks its tables"))?;
    let table = |at: usize| slice(&tables, number(&main, at, 4)?, number(&main, at + 4, 4)?);
    let deleted = deletions(&main, table(PROPERTY_PAGES)?, &memory)?;
    let mut ends = [0; STORIES + 1];
    for story in 0..STORIES {
        ends[story + 1] = ends[story] + number(&main, STORY_LENGTHS + 4 * story, 4)?;
    }
    let (pieces, comments, mut units) = (pieces(table(PIECES)?)?, ends[COMMENTS]..ends[COMMENTS + 1], Vec::new());
    let (count, narrow) = (pieces.len() / 12, narrow_characters());
    for piece in 0..count {
        let (first, end) = (number(pieces, 4 * piece, 4)?, number(pieces, 4 * piece + 4, 4)?);
        let place = number(pieces, 4 * (count + 1) + 8 * piece + 2, 4)?;
        let (start, width) = if place & 1 << 30 == 0 { (place, 2) } else { ((place & !(3 << 30)) / 2, 1) };
        let characters = slice(&main, start, end.saturating_sub(first) * width)?;
        out.meter.spend(4 * characters.len()).and_then(|()| memory.grow(2 * characters.len() / width))?;
        for (at, unit) in characters.chunks(width).enumerate() {
            let place = start + at * width;
            let is_deleted =
                deleted.get(deleted.partition_point(|it| it.end <= place)).is_some_and(|it| it.start <= place);
            if !is_deleted && !comments.contains(&(first + at)) {
                units.push(if let [low, high] = *unit {
                    u16::from_le_bytes([low, high])
                } else {
                    narrow[usize::from(unit[0])]
                });
            }
        }
    }
    write(&units, out)
}

fn write(units: &[u16], out: &mut Output<'_>) -> Result<()> {
    let (mut fields, mut last) = (Fields::default(), '\0');
    for next in char::decode_utf16(units.iter().copied()).map(|next| next.unwrap_or(UNKNOWN)) {
        match next {
            '\u{13}' => fields.begin(),
            '\u{14}' => fields.separate(),
            '\u{15}' => fields.end(),
            '\r' => (fields, _) = (Fields::default(), out.gap(Gap::Block)),
            _ if fields.is_in_code() => {}
            // The same mark ends a cell and, once more, its row.
            '\u{7}' => out.gap(if last == next { Gap::Line } else { Gap::Cell }),
            '\u{b}' | '\u{c}' | '\u{e}' => out.gap(Gap::Block),
            '\u{1e}' => out.push("-")?,
            _ => out.push_char(next)?,
        }
        last = next;
    }
    Ok(())
}

/// The table of pieces, which comes after any lists of their properties.
fn pieces(mut bytes: &[u8]) -> Result<&[u8]> {
    loop {
        match bytes.first() {
            Some(1) => bytes = bytes.get(3 + number(bytes, 1, 2)?..).unwrap_or_default(),
            Some(2) => return slice(bytes, 5, number(bytes, 1, 4)?),
            _ => return Err(damaged("it has no table of pieces")),
        }
    }
}

/// The ranges of the main stream whose characters are marked as deleted, in order.
fn deletions(main: &[u8], pages: &[u8], memory: &Held<'_>) -> Result<Vec<Range<usize>>> {
    let (count, mut deleted) = (pages.len() / 8, Vec::new());
    for at in 0..count {
        let page = slice(main, (number(pages, 4 * (count + 1 + at), 4)? & 0x3f_ffff) * PAGE_BYTES, PAGE_BYTES)?;
        let runs = number(page, PAGE_BYTES - 1, 1)?;
        for run in 0..runs {
            let start = 2 * number(page, 4 * (runs + 1) + run, 1)?;
            let properties = if start == 0 { &[] } else { slice(page, start + 1, number(page, start, 1)?)? };
            memory.meter.spend(8 + properties.len())?;
            if is_deletion(properties) {
                memory.grow(size_of::<Range<usize>>())?;
                deleted.push(number(page, 4 * run, 4)?..number(page, 4 * run + 4, 4)?);
            }
        }
    }
    deleted.sort_unstable_by_key(|range| range.start);
    Ok(deleted)
}

/// The top bits of a property's number tell the size of its value.
fn is_deletion(mut properties: &[u8]) -> bool {
    while let [low, high, value, ..] = *properties {
        if usize::from(u16::from_le_bytes([low, high])) == IS_DELETED {
            return value & 1 == 1;
        }
        let size = [1, 1, 2, 4, 2, 2, 1 + usize::from(value), 3][usize::from(high >> 5)];
        properties = properties.get(2 + size..).unwrap_or_default();
    }
    false
}

fn narrow_characters() -> Vec<u16> {
    WINDOWS_1252.decode_without_bom_handling(&Vec::from_iter(0..=u8::MAX)).0.encode_utf16().collect()
}
