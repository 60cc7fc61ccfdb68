//! Word's files since 2007. Elements go by their local names, which are the same in the strict and transitional forms.

use std::io::Read;

use hashbrown::HashSet;
use weir_files::{Package, Tag, Token};
use weir_types::{Error, Result};

use super::{Fields, sign};
use crate::kind::{self, Kind};
use crate::meter::Held;
use crate::output::{Gap, MOST_TEXT, Output};
use crate::xml::Tokens;

pub(super) const USUAL_MAIN: &str = "word/document.xml";
/// The kinds of part that have text besides the main one, in the order in which they are read.
const OTHER_PARTS: [&str; 5] = ["diagramData", "footnotes", "endnotes", "header", "footer"];

/// What one part says of another.
struct Relation {
    id: String,
    kind: String,
    part: String,
}

/// What an open element means for the text.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Other,
    Text,
    Parting(Gap),
    /// The same content in several forms, with how much text there was before it.
    Alternatives(usize),
    Skipped,
}

pub(super) fn read(package: &Package, out: &mut Output<'_>) -> Result<()> {
    let memory = Held::new(out.meter);
    let main = relations(package, "", &memory)?.into_iter().find(|it| it.kind == "officeDocument");
    let main = main.map_or(USUAL_MAIN.to_owned(), |main| main.part);
    match main.split('/').next() {
        Some("xl") => return Err(kind::no_document("an Excel workbook")),
        Some("ppt") => return Err(kind::no_document("a PowerPoint presentation")),
        _ => {}
    }
    let (related, mut seen) = (relations(package, &main, &memory)?, HashSet::new());
    let others = OTHER_PARTS.iter().flat_map(|kind| related.iter().filter(move |it| it.kind == *kind));
    for name in [&main].into_iter().chain(others.map(|it| &it.part)).filter(|name| seen.insert(*name)) {
        let tokens = Tokens::new(open(package, name, out)?, out.meter);
        read_part(tokens, out, &mut |id, out| {
            out.meter.spend(related.len())?;
            let chunk = related.iter().find(|it| it.id == id).ok_or_else(|| lacks(id))?;
            read_chunk(open(package, &chunk.part, out)?, out)
        })?;
        out.gap(Gap::Line);
    }
    Ok(())
}

/// `insert` reads a part of another kind, which the text names by its id.
pub(crate) fn read_part<'a>(
    mut tokens: Tokens<'_>,
    out: &mut Output<'a>,
    insert: &mut dyn FnMut(&str, &mut Output<'a>) -> Result<()>,
) -> Result<()> {
    let (mut open, mut fields) = (Vec::new(), Fields::default());
    loop {
        match tokens.next()? {
            Token::Open(tag) if tag.name() == "altChunk" => {
                insert(&tag.attribute("id")?.unwrap_or_default(), out)?;
                open.push(Role::Other);
            }
            Token::Open(tag) => match enter(&tag, open.last().copied(), &mut fields, out)? {
                Role::Skipped => tokens.skip()?,
                role => open.push(role),
            },
            Token::Close => {
                if let Some(Role::Parting(gap)) = open.pop() {
                    out.gap(gap);
                    // A field that is never ended must not hide the rest.
                    fields = Fields::default();
                }
            }
            Token::Text(text) if open.last() == Some(&Role::Text) && !fields.is_in_code() => out.push(&text)?,
            Token::Text(_) => {}
            Token::End => return Ok(()),
        }
    }
}

fn enter(tag: &Tag<'_>, parent: Option<Role>, fields: &mut Fields, out: &mut Output<'_>) -> Result<Role> {
    let role = match tag.name() {
        "t" => Role::Text,
        "p" => Role::Parting(Gap::Block),
        "tc" => Role::Parting(Gap::Cell),
        "tr" => Role::Parting(Gap::Line),
        "AlternateContent" => Role::Alternatives(out.as_str().len()),
        // Word saves a text box twice, for old and new readers.
        _ if matches!(parent, Some(Role::Alternatives(before)) if before != out.as_str().len()) => Role::Skipped,
        "del" | "moveFrom" | "pPr" | "rPr" | "rt" | "styles" | "comments" | "glossaryDocument" => Role::Skipped,
        // The XML of Word 2003 has these in the text.
        "annotation" if matches!(tag.attribute("type")?.as_deref(), Some("Word.Deletion" | "Word.Comment")) => {
            Role::Skipped
        }
        "workbook" if parent.is_none() => return Err(kind::no_document("an Excel workbook")),
        name => {
            match name {
                "fldChar" => match tag.attribute("fldCharType")?.as_deref() {
                    Some("begin") => fields.begin(),
                    Some("separate") => fields.separate(),
                    _ => fields.end(),
                },
                _ if fields.is_in_code() => {}
                "tab" | "ptab" => out.push("\t")?,
                "br" | "cr" => out.gap(Gap::Block),
                "noBreakHyphen" => out.push("-")?,
                "sym" if let Ok(code) = u16::from_str_radix(&tag.attribute("char")?.unwrap_or_default(), 16) => {
                    let own = char::from_u32(code.into()).filter(|_| !matches!(code >> 8, 0 | 0xf0));
                    out.push_char(own.unwrap_or(sign(&tag.attribute("font")?.unwrap_or_default(), code as u8)))?;
                }
                _ => {}
            }
            Role::Other
        }
    };
    if let Role::Parting(gap) = role {
        out.gap(gap);
    }
    Ok(role)
}

/// Programs that write Word's files often hand it HTML or RTF to convert when it opens them.
fn read_chunk(stream: impl Read, out: &mut Output<'_>) -> Result<()> {
    let (mut stream, mut bytes, memory) = (stream.take(0), Vec::new(), Held::new(out.meter));
    while stream.limit() == 0 && bytes.len() <= MOST_TEXT {
        stream.set_limit(1 << 20);
        let count = stream.read_to_end(&mut bytes).map_err(weir_files::from_io)?;
        memory.grow(count).and_then(|()| out.meter.spend(count + (16 << 10)))?;
    }
    if stream.limit() == 0 || matches!(kind::of(&bytes)?, Kind::Zip) {
        return Err(Error::unsupported("a Word document with another packed inside its text"));
    }
    out.gap(Gap::Line);
    crate::read(&bytes, None, out)
}

fn open(package: &Package, name: &str, out: &Output<'_>) -> Result<Box<dyn Read + Send>> {
    package.part(name, &out.meter.crew.interrupt)?.ok_or_else(|| lacks(name))
}

fn lacks(part: &str) -> Error {
    crate::damaged("Word document", format_args!("it lacks the part \"{}\"", weir_files::clipped(part)))
}

/// Those of a part, or of the package if its name is empty.
fn relations(package: &Package, part: &str, memory: &Held<'_>) -> Result<Vec<Relation>> {
    let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    let Some(stream) = package.part(&format!("{folder}_rels/{name}.rels"), &memory.meter.crew.interrupt)? else {
        return Ok(Vec::new());
    };
    let (mut tokens, mut relations) = (Tokens::new(stream, memory.meter), Vec::new());
    loop {
        match tokens.next()? {
            Token::Open(tag) if tag.name() == "Relationship" => {
                let value = |name| tag.attribute(name).map(|value| value.unwrap_or_default().into_owned());
                let (id, kind, target) = (value("Id")?, value("Type")?, value("Target")?);
                memory.grow(size_of::<Relation>() + id.len() + kind.len() + folder.len() + target.len())?;
                let kind = kind.rsplit('/').next().unwrap_or_default().to_owned();
                relations.push(Relation { id, kind, part: joined(folder, &target) });
            }
            Token::End => return Ok(relations),
            _ => {}
        }
    }
}

fn joined(folder: &str, target: &str) -> String {
    let mut names = Vec::new();
    for name in (if target.starts_with('/') { "" } else { folder }).split('/').chain(target.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name if names.len() < 100 => names.push(name),
            _ => {}
        }
    }
    names.join("/")
}
