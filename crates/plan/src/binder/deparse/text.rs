//! Text that has yet to be laid out, and its layout.
//!
//! A [`Text`] is built from the inside out, and may be used twice, as the operand of `BETWEEN` is. What depends on the
//! whole is left open until it is rendered: the names of relations and columns, and where lines break and start.

use std::borrow::Cow;
use std::rc::Rc;

use super::Layout;
use super::names::{Name, Names};

/// How far a query is indented within another.
pub const STEP: i32 = 8;
/// Beyond this depth the indentation grows slowly and wraps around, so that the text stays linear in the query.
const DEEPEST_INDENT: i32 = 40;
/// Counted for a part whose length is still open.
const NOMINAL_BYTES: usize = 16;

#[derive(Clone, PartialEq)]
pub struct Text {
    /// About the length that it will have.
    pub bytes: usize,
    part: Rc<Part>,
}

#[derive(PartialEq)]
enum Part {
    Word(String),
    Run(Vec<Text>),
    Name(Name),
    /// Starts a line, this far beyond the indentation.
    Line(i32),
    Indent(i32),
    /// The indentation is as before at its end.
    Nested(Text),
    /// Outputs or, if not, the items of `FROM`.
    Wrapped(Vec<Text>, bool),
}

/// Joins whatever converts to text.
macro_rules! text {
    ($($part:expr),* $(,)?) => { $crate::binder::deparse::text::Text::run(vec![$($part.into()),*]) };
}
pub(super) use text;

impl Text {
    pub fn run(parts: Vec<Text>) -> Text {
        Text { bytes: total(&parts), part: Rc::new(Part::Run(parts)) }
    }

    pub fn separated(items: impl IntoIterator<Item = impl Into<Text>>, separator: &str) -> Text {
        let separator = Text::from(separator);
        Text::run(items.into_iter().flat_map(|item| [separator.clone(), item.into()]).skip(1).collect())
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Text>>) -> Text {
        Text::separated(items, ", ")
    }

    pub fn line() -> Text {
        Text::open(Part::Line(0))
    }

    pub fn indent(change: i32) -> Text {
        Text::open(Part::Indent(change))
    }

    /// A keyword that starts a line, to the left of the query's own indentation.
    pub fn clause(keyword: &str, offset: i32) -> Text {
        text![Text::indent(-STEP), Text::open(Part::Line(offset)), keyword, Text::indent(STEP)]
    }

    pub fn nested(self) -> Text {
        Text { bytes: self.bytes, part: Rc::new(Part::Nested(self)) }
    }

    pub fn outputs(items: Vec<Text>) -> Text {
        Text { bytes: total(&items), part: Rc::new(Part::Wrapped(items, true)) }
    }

    pub fn sources(items: Vec<Text>) -> Text {
        Text { bytes: total(&items), part: Rc::new(Part::Wrapped(items, false)) }
    }

    pub fn parenthesized(self, wanted: bool) -> Text {
        if wanted { text!["(", self, ")"] } else { self }
    }

    pub fn render(&self, names: &Names, layout: Layout) -> String {
        let mut page = Page { names, layout, indent: 0, written: String::new() };
        page.write(self);
        page.written
    }

    fn open(part: Part) -> Text {
        Text { bytes: NOMINAL_BYTES, part: Rc::new(part) }
    }
}

fn total(parts: &[Text]) -> usize {
    parts.iter().fold(1, |sum, part| sum.saturating_add(part.bytes))
}

struct Page<'a> {
    names: &'a Names,
    layout: Layout,
    indent: i32,
    written: String,
}

impl Page<'_> {
    fn write(&mut self, text: &Text) {
        match &*text.part {
            Part::Word(word) => self.written.push_str(word),
            Part::Run(parts) => parts.iter().for_each(|part| self.write(part)),
            Part::Name(name) => self.written.push_str(&self.names.spell(name)),
            Part::Line(offset) => self.start_line(self.indent, *offset),
            Part::Indent(change) => self.indent += change,
            Part::Nested(inner) => {
                let outer = self.indent;
                self.write(inner);
                self.indent = outer;
            }
            Part::Wrapped(items, are_outputs) => self.wrap(items, *are_outputs),
        }
    }

    fn start_line(&mut self, indent: i32, offset: i32) {
        if !self.layout.has_lines {
            return;
        }
        let width = match indent {
            ..DEEPEST_INDENT => indent.max(0),
            _ => (DEEPEST_INDENT + (indent - DEEPEST_INDENT) / (STEP / 2)) % DEEPEST_INDENT,
        };
        self.trim();
        self.written.push('\n');
        self.written.extend((0..width + offset).map(|_| ' '));
    }

    fn trim(&mut self) {
        self.written.truncate(self.written.trim_end_matches(' ').len());
    }

    /// An item gets a line of its own if it does not fit. So does an output after one of several lines.
    fn wrap(&mut self, items: &[Text], are_outputs: bool) {
        const OFFSET: i32 = 4;
        let mut follows_lines = false;
        for (index, item) in items.iter().enumerate() {
            if index == 0 && !are_outputs {
                self.write(item);
                continue;
            }
            self.written.push_str(if index == 0 { " " } else { ", " });
            let before = std::mem::take(&mut self.written);
            self.write(item);
            let own = std::mem::replace(&mut self.written, before);
            if let Some(width) = self.layout.width.filter(|_| self.layout.has_lines) {
                let used = self.written.bytes().rev().take_while(|byte| *byte != b'\n').count();
                if own.starts_with('\n') {
                    self.trim();
                } else if index > 0 && (used + own.len() > width || follows_lines) {
                    self.start_line(self.indent - STEP, OFFSET);
                }
                follows_lines = are_outputs && own.strip_prefix('\n').unwrap_or(&own).contains('\n');
            }
            self.written.push_str(&own);
        }
    }
}

impl From<String> for Text {
    fn from(word: String) -> Text {
        Text { bytes: word.len(), part: Rc::new(Part::Word(word)) }
    }
}

impl From<&str> for Text {
    fn from(word: &str) -> Text {
        word.to_owned().into()
    }
}

impl From<Cow<'_, str>> for Text {
    fn from(word: Cow<'_, str>) -> Text {
        word.into_owned().into()
    }
}

impl From<Name> for Text {
    fn from(name: Name) -> Text {
        Text::open(Part::Name(name))
    }
}

impl From<Option<Text>> for Text {
    fn from(text: Option<Text>) -> Text {
        text.unwrap_or_else(|| "".into())
    }
}
