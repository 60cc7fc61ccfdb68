//! XML: each of some element is a row, and its attributes and children are the columns.

mod element;
mod outline;

use std::sync::Arc;

use weir_types::{Crew, Error, Reservation, Result, error};

use self::element::Element;
use self::outline::{Outline, TOP};
use super::markup::{self, Markup, Token, local};
use super::records::{LeftOut, PIECE_ROWS, Records, weight};
use super::{Examination, Layout, PIECE_BYTES, Piece, Pieces, Text};

struct Xml {
    text: Text,
    outline: Outline,
    /// The names that a record's path ends with.
    record: Vec<String>,
    /// Whether they are all of it.
    is_rooted: bool,
    is_given: bool,
}

struct Cutter {
    xml: Arc<Xml>,
    markup: Markup,
    /// The elements around the records, each with its place in the outline.
    open: Vec<(String, Option<usize>)>,
    left_out: LeftOut,
    /// For the hint, if there turns out to be no record.
    seen: LeftOut,
    has_records: bool,
    is_done: bool,
    memory: Reservation,
}

pub(super) fn examine(file: &Examination<'_>) -> Result<Arc<dyn Layout>> {
    let (text, given) = (file.text(), file.options.record.as_deref());
    let outline = Outline::of(&mut Markup::new(text.open(file.crew)?, file.crew));
    let steps = |path: &str| path.split('/').filter(|it| !it.is_empty()).map(|it| local(it).to_owned()).collect();
    let record: Vec<String> = given.map_or_else(|| outline.records(), steps);
    if given.is_none() && record.first().is_some_and(|root| root.eq_ignore_ascii_case("html")) {
        return Err(Error::unsupported("reading rows from an HTML page"));
    }
    let is_rooted = given.is_none_or(|path| path.starts_with('/') && !path.starts_with("//"));
    Ok(Arc::new(Xml { text, outline, record, is_rooted, is_given: given.is_some() }))
}

impl Layout for Xml {
    fn findings(&self) -> Vec<String> {
        let root = if self.is_rooted { "/" } else { "" };
        vec![format!("records at \"{root}{}\"", crate::clipped(&self.record.join("/")))]
    }

    fn pieces(self: Arc<Self>, crew: &Crew) -> Result<Pieces> {
        let (markup, memory) = (Markup::new(self.text.open(crew)?, crew), crew.budget.reservation());
        let (open, left_out, seen, has_records, is_done) = Default::default();
        let mut cutter = Cutter { xml: self, markup, open, left_out, seen, has_records, is_done, memory };
        Ok(Box::new(std::iter::from_fn(move || (!cutter.is_done).then(|| cutter.piece()))))
    }
}

impl Cutter {
    fn piece(&mut self) -> Result<Piece> {
        let mut records = Records::default();
        while !self.is_done && records.draft.text.len() < PIECE_BYTES && records.draft.len() < PIECE_ROWS {
            self.step(&mut records).map_err(|error| {
                self.is_done = true;
                self.markup.placed(error)
            })?;
        }
        let mut draft = records.draft;
        if let Some(remark) = self.left_out.remark().filter(|_| self.is_done) {
            if self.xml.is_given && !self.has_records {
                let (record, seen) = (self.xml.record.join("/"), self.seen.list().unwrap_or_default());
                return Err(error!(
                    INVALID_PARAMETER_VALUE,
                    "the option record names \"{record}\", which is not there"
                )
                .with_hint(format!("The elements are: {seen}.")));
            }
            draft.remarks.push(remark);
        }
        Ok(Piece::new(weight(draft.text.len(), draft.rows.len(), draft.columns.len()), move || draft.finish()))
    }

    fn step(&mut self, records: &mut Records) -> Result<()> {
        let (xml, line) = (&*self.xml, self.markup.line());
        let element = match self.markup.next()? {
            Token::Open(tag) => Element::new(&tag)?,
            Token::Text(text) if text.trim_matches([' ', '\t', '\n', '\r', '\u{1a}']).is_empty() => return Ok(()),
            Token::Text(text) => {
                let stray = || markup::invalid(format_args!("text outside the root element: \"{}\"", text.trim()));
                return self.open.last().map(|(name, _)| self.left_out.add(name)).ok_or_else(stray);
            }
            Token::Close => {
                self.open.pop();
                return Ok(());
            }
            Token::End => {
                self.is_done = true;
                return Ok(());
            }
        };
        let known = xml.outline.child(self.open.last().map_or(Some(TOP), |(_, at)| *at), &element.name);
        let path = self.open.iter().map(|(name, _)| name).chain([&element.name]);
        let is_record = path.rev().take(xml.record.len().max(1)).eq(xml.record.iter().rev())
            && (!xml.is_rooted || self.open.len() + 1 == xml.record.len());
        if !is_record {
            element.attributes().for_each(|name| self.left_out.add(&[&*element.name, name].concat()));
            self.seen.add(&element.name);
            self.open.push((element.name, known));
            return Ok(());
        }
        let element = element.read(&mut self.markup, &mut self.memory)?;
        self.has_records = true;
        // A root with nothing in it is a table with no rows.
        if self.open.is_empty() && element.is_empty() {
            return Ok(());
        }
        match element.fill((&xml.outline, known), records)? {
            true => records.draft.end_row(line, 0..0),
            false => records.draft.refuse_row(line, markup::invalid("an element has an attribute twice"), 0..0),
        }
        Ok(())
    }
}
