//! One record as a tree, and from that as a row.
//!
//! An attribute is a part named `@name`, and a text beside child elements is one named `#text`. They keep those names
//! where they become JSON.

use hashbrown::HashMap;
use weir_types::json::{descend, write_string};
use weir_types::{Reservation, Result};

use super::outline::Outline;
use crate::LONGEST_ROW;
use crate::format::markup::{self, Markup, Tag, Token, local};
use crate::format::records::Records;
use crate::grid::{Cell, Kind};

const TEXT: &str = "#text";

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    text: String,
    parts: Vec<Element>,
    has_children: bool,
    keeps_blanks: bool,
}

/// An element's place in the outline, if the sample had one like it.
type Known<'a> = (&'a Outline, Option<usize>);

/// Whether an attribute says something of the record, and not of how the document is written.
pub(super) fn is_data(name: &str) -> bool {
    match name.split_once(':') {
        None => name != "xmlns",
        Some((prefix, own)) => {
            prefix != "xmlns"
                && name != "xml:space"
                && !matches!(own, "nil" | "schemaLocation" | "noNamespaceSchemaLocation")
        }
    }
}

impl Element {
    pub fn new(tag: &Tag<'_>) -> Result<Element> {
        let mut element = Element { name: tag.name().to_owned(), ..Element::default() };
        for attribute in tag.attributes() {
            let (name, value) = attribute?;
            element.keeps_blanks |= name == "xml:space" && value == "preserve";
            if element.parts.len() * size_of::<Element>() > LONGEST_ROW {
                return Err(markup::too_long());
            } else if is_data(name) {
                element.parts.push(Element::leaf(["@", local(name)].concat(), value.into_owned()));
            }
        }
        Ok(element)
    }

    /// Reads all that is within an element that has just been opened.
    pub fn read(mut self, markup: &mut Markup, memory: &mut Reservation) -> Result<Element> {
        let (mut around, start, mut parts) = (Vec::new(), markup.offset(), 0);
        loop {
            match markup.next()? {
                Token::Open(tag) => {
                    self.has_children = true;
                    self.end_text();
                    around.push(std::mem::replace(&mut self, Element::new(&tag)?));
                    parts += 1 + self.parts.len();
                }
                Token::Text(text) => self.text.push_str(&text),
                Token::Close | Token::End => {
                    self.end_text();
                    let Some(parent) = around.pop() else { return Ok(self) };
                    let child = std::mem::replace(&mut self, parent);
                    self.parts.push(child);
                }
            }
            let bytes = (markup.offset() - start) as usize + parts * size_of::<Element>();
            if bytes > LONGEST_ROW {
                return Err(markup::too_long().with_hint("The option record names the element that is a row."));
            } else if 2 * bytes > memory.bytes() {
                memory.fit(4 * bytes)?;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.parts.is_empty()
    }

    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| &*part.name)
    }

    /// Gives the row at hand its cells. False if two of them are for one column.
    pub fn fill(&self, (outline, at): Known<'_>, records: &mut Records) -> Result<bool> {
        let mut is_sound = self.text.is_empty() || self.set(&self.name, records)?;
        for group in self.groups() {
            let (first, known) = (group[0], (outline, outline.child(at, &group[0].name)));
            if group.len() > 1 || first.has_children || outline.is_repeated(known.1) {
                let (column, start) = (records.column(&first.name)?, records.draft.text.len());
                write_group(&group, known, &mut records.draft.text);
                is_sound &= records.draft.set(column, Cell::new(start..records.draft.text.len(), Kind::Json));
                continue;
            }
            is_sound &= first.set(&first.name, records)?;
            for attribute in &first.parts {
                is_sound &= attribute.set(&[&*first.name, &attribute.name].concat(), records)?;
            }
        }
        Ok(is_sound)
    }

    fn leaf(name: String, text: String) -> Element {
        Element { name, text, ..Element::default() }
    }

    /// Blanks between elements, or around nothing but a line end, are only layout.
    fn end_text(&mut self) {
        if self.text.trim_ascii().is_empty() && (self.has_children || (self.text.contains('\n') && !self.keeps_blanks))
        {
            self.text.clear();
        } else if self.has_children {
            self.parts.push(Element::leaf(TEXT.to_owned(), std::mem::take(&mut self.text)));
        }
    }

    fn set(&self, name: &str, records: &mut Records) -> Result<bool> {
        let (column, kind) = (records.column(name)?, if self.text.is_empty() { Kind::Null } else { Kind::Element });
        let cell = records.draft.cell(self.text.as_bytes(), kind);
        Ok(records.draft.set(column, cell))
    }

    /// Its parts by their names, in the order in which each first comes.
    fn groups(&self) -> Vec<Vec<&Element>> {
        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::with_capacity(self.parts.len().min(64)));
        for part in &self.parts {
            let place = *places.entry(&*part.name).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.push(part),
                None => groups.push(vec![part]),
            }
        }
        groups
    }

    fn write(&self, (outline, at): Known<'_>, out: &mut Vec<u8>) {
        if self.parts.is_empty() {
            return if self.text.is_empty() { out.extend(b"null") } else { write_string(&self.text, out) };
        }
        for (number, group) in self.groups().iter().enumerate() {
            out.push(if number == 0 { b'{' } else { b',' });
            write_string(&group[0].name, out);
            out.push(b':');
            descend(|| write_group(group, (outline, outline.child(at, &group[0].name)), out));
        }
        if !self.text.is_empty() {
            out.extend(format!(",\"{TEXT}\":").bytes());
            write_string(&self.text, out);
        }
        out.push(b'}');
    }
}

/// What is repeated anywhere in the sample is an array everywhere, so that queries need not allow for both.
fn write_group(group: &[&Element], known: Known<'_>, out: &mut Vec<u8>) {
    if let ([only], false) = (group, known.0.is_repeated(known.1)) {
        return only.write(known, out);
    }
    for (number, element) in group.iter().enumerate() {
        out.push(if number == 0 { b'[' } else { b',' });
        element.write(known, out);
    }
    out.push(b']');
}
