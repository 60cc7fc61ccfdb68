//! An element for each row, with a child for each column. Null is `xsi:nil`.

use weir_types::{Result, Value, error};

use super::json::iso;
use super::{Given, Sink, Writer};

pub(super) const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";

pub(super) struct Xml<'a> {
    sink: Sink<'a>,
    root: String,
    record: String,
    names: Vec<String>,
}

impl<'a> Xml<'a> {
    pub fn new(mut sink: Sink<'a>, given: Given<'_>) -> Result<Xml<'a>> {
        let name = |option: &str, default: &str| match given.text(option).unwrap_or(default) {
            name if valid_name(name) == name => Ok(name.to_owned()),
            _ => Err(given.invalid(option, "Give a letter, and then letters, digits, '_', '-' or '.'.")),
        };
        let (root, record) = (name("root", "rows")?, name("record", "row")?);
        let names = crate::names::distinct(&Vec::from_iter(sink.columns.iter().map(|(name, _)| valid_name(name))));
        let start = format!("{DECLARATION}<{root} xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\">\n");
        sink.buffer.extend(start.bytes());
        Ok(Xml { sink, root, record, names })
    }
}

impl Writer for Xml<'_> {
    fn row(&mut self, values: &[Value]) -> Result<()> {
        let sink = &mut self.sink;
        sink.begin_row()?;
        append(&["  <", &self.record, ">"], &mut sink.buffer);
        for (column, (name, value)) in self.names.iter().zip(values).enumerate() {
            let text = match value {
                Value::Null => {
                    append(&["<", name, " xsi:nil=\"true\"/>"], &mut sink.buffer);
                    continue;
                }
                Value::Timestamp(_) | Value::TimestampTz(_) => iso(value, &sink.locale),
                _ => sink.text(value),
            };
            if let Some(character) = text.chars().find(|it| is_forbidden(*it)) {
                let error =
                    error!(UNTRANSLATABLE_CHARACTER, "XML cannot hold the character U+{:04X}", character as u32);
                return Err(sink.at(column, error));
            }
            // Blanks alone would be taken for indentation.
            let is_blank = !text.is_empty() && text.trim_ascii().is_empty();
            append(&["<", name, if is_blank { " xml:space=\"preserve\">" } else { ">" }], &mut sink.buffer);
            write_escaped(&text, &mut sink.buffer);
            append(&["</", name, ">"], &mut sink.buffer);
        }
        append(&["</", &self.record, ">\n"], &mut sink.buffer);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        append(&["</", &self.root, ">\n"], &mut self.sink.buffer);
        self.sink.finish()
    }
}

pub(super) fn append(parts: &[&str], out: &mut Vec<u8>) {
    parts.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
}

pub(super) fn is_forbidden(character: char) -> bool {
    matches!(character, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}')
}

/// A parser would make a line feed of a bare carriage return.
pub(super) fn write_escaped(text: &str, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            b'&' => out.extend(b"&amp;"),
            b'<' => out.extend(b"&lt;"),
            b'>' => out.extend(b"&gt;"),
            b'\r' => out.extend(b"&#13;"),
            _ => out.push(byte),
        }
    }
}

fn valid_name(name: &str) -> String {
    let is_letter = |it: char| it == '_' || (it.is_alphabetic() && !('\u{80}'..'\u{c0}').contains(&it));
    let is_allowed = |it: char| is_letter(it) || it.is_ascii_digit() || matches!(it, '-' | '.');
    let name = name.replace(|it| !is_allowed(it), "_");
    if name.starts_with(is_letter) { name } else { format!("_{name}") }
}
