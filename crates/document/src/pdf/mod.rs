//! PDF. A page is a program that puts glyphs at places, so its text has to be worked out from those.
//!
//! ```text
//! file -> page -> content -> font: a glyph's characters and width -> layout: lines and spaces -> hyphens
//! ```
//!
//! | module | job |
//! |---|---|
//! | `syntax`, `file`, `directory` | objects; fetching them; where they are, by the file's tables or by a search |
//! | `filter`, `crypt` | the bytes of a stream |
//! | `content`, `font` | running a page |
//! | `layout`, `order`, `hyphens` | from glyphs to lines; right-to-left scripts; words that a line's end has cut |
//!
//! The objects are read here and not by a library, since those unpack a file's streams with no limit and no interrupt.

mod content;
mod crypt;
mod directory;
mod file;
mod filter;
mod font;
mod hyphens;
mod layout;
mod order;
mod syntax;

use hashbrown::HashSet;
use weir_types::{Error, Result, SqlState, error};

use self::content::{Interpreter, Tally};
use self::file::File;
use self::syntax::Object;
use crate::meter::Meter;
use crate::output::{Output, is_unreadable};

pub(crate) fn read(bytes: &[u8], out: &mut Output<'_>) -> Result<()> {
    let meter = out.meter;
    let attempt = |file: Result<File<'_>>| pages(&file?, meter);
    let (text, tally) = match attempt(File::by_tables(bytes, meter)) {
        Err(error) if is_damage(&error) => attempt(File::by_search(bytes, meter))?,
        outcome => outcome?,
    };
    let remedy = "Put it through a program that recognises text in pictures (OCR).";
    if tally.glyphs == 0 && tally.pictures + tally.curves > 0 {
        return Err(
            error!(DATA_EXCEPTION, "the PDF file has only pictures, as a scan does, and no text").with_hint(remedy)
        );
    } else if is_unreadable(tally.unknown, tally.glyphs) {
        return Err(error!(DATA_EXCEPTION, "the fonts of the PDF file do not say which characters they show")
            .with_detail(format!("That is so for {} of its {} glyphs.", tally.unknown, tally.glyphs))
            .with_hint(remedy));
    }
    hyphens::join(text.as_str(), out)
}

fn pages<'a>(file: &File<'_>, meter: &'a Meter<'a>) -> Result<(Output<'a>, Tally)> {
    let root = file.get(&file.trailer, "Root")?;
    if matches!(root.raw("NeedsRendering"), Object::Bool(true)) {
        return Err(Error::unsupported("a PDF form that is laid out by XFA"));
    } else if !root.raw("Collection").is_null() {
        return Err(Error::unsupported("a PDF portfolio, which only holds other files,"));
    }
    let mut out = Output::new(meter);
    let (mut interpreter, mut seen) = (Interpreter::new(file, &mut out), HashSet::new());
    // Each node with the resources that it inherits.
    let (mut left, memory) = (vec![(root.raw("Pages").clone(), Object::Null)], meter.hold(0)?);
    while let Some((node, inherited)) = left.pop() {
        meter.spend(256)?;
        let node = file.resolve(&node)?;
        node.identity().ok_or_else(|| damaged("a page is missing"))?;
        let resources = Some(node.raw("Resources")).filter(|own| !own.is_null()).unwrap_or(&inherited);
        match file.get(&node, "Kids")? {
            Object::Array(kids) if !kids.is_empty() && !seen.insert(kids.as_ptr()) => {
                return Err(damaged("its pages run in a circle"));
            }
            Object::Array(kids) => {
                memory.grow(kids.len() * 2 * size_of::<Object>())?;
                left.extend(kids.iter().rev().map(|kid| (kid.clone(), resources.clone())));
            }
            _ if node.raw("Type").name() == b"Page" || !node.raw("Contents").is_null() => {
                interpreter.page(&node, &file.resolve(resources)?)?;
            }
            _ => return Err(damaged("a page is missing")),
        }
    }
    let tally = interpreter.tally;
    drop(interpreter);
    Ok((out, tally))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    crate::damaged("PDF file", cause)
}

fn is_damage(error: &Error) -> bool {
    error.code == SqlState::DATA_EXCEPTION
}

/// For a part that the text can do without.
fn unless_damaged<T: Default>(outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| if is_damage(&error) { Ok(T::default()) } else { Err(error) })
}
