//! The text of `jsonb` values and of JSON strings.

use super::{Kind, Node, descend};
use crate::text::written;

/// Appends `text` as a JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text.as_bytes() {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            0x08 => out.extend(b"\\b"),
            0x0c => out.extend(b"\\f"),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            b'\t' => out.extend(b"\\t"),
            ..0x20 => out.extend(format!("\\u{byte:04x}").bytes()),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

pub fn quote(text: &str) -> String {
    written(|out| write_string(text, out))
}

impl Node<'_> {
    pub fn write_text(self, out: &mut Vec<u8>) {
        self.write(None, out);
    }

    /// The text with a line for each element and member, indented by its depth.
    pub fn pretty(self) -> String {
        written(|out| self.write(Some(0), out))
    }

    /// No less than the length of the text, pretty or not. A short value may have a very long text: `1e100000` does.
    pub fn text_bound(self, pretty: bool) -> usize {
        self.bound(if pretty { 4 } else { 0 }, 1)
    }

    fn bound(self, indent: usize, level: usize) -> usize {
        let string =
            |text: &[u8]| 4 + text.len() + 5 * text.iter().filter(|byte| matches!(byte, 0..=b'"' | b'\\')).count();
        match self.kind() {
            Kind::Null | Kind::Bool => 5,
            Kind::String => string(self.as_bytes()),
            Kind::Number => {
                3 * self.as_bytes().len() + self.as_number().and_then(|number| number.scale()).map_or(0, usize::from)
            }
            Kind::Array | Kind::Object => descend(|| {
                let keys: usize = self.members().map(|(key, _)| string(key.as_bytes())).sum();
                let values: usize = self.children().map(|child| child.bound(indent, level + 1)).sum();
                keys + values + (self.count() + 1) * (3 + indent * level)
            }),
        }
    }

    fn write(self, level: Option<usize>, out: &mut Vec<u8>) {
        let inner = level.map(|level| level + 1);
        let separate = |index: usize, out: &mut Vec<u8>| {
            if index > 0 {
                out.extend_from_slice(if level.is_some() { b"," } else { b", " });
            }
            new_line(inner, out);
        };
        match self.kind() {
            Kind::Null => out.extend(b"null"),
            Kind::Bool => out.extend_from_slice(if self.as_bool() == Some(true) { b"true" } else { b"false" }),
            Kind::String => write_string(self.as_str().unwrap_or(""), out),
            Kind::Number => self.as_number().unwrap_or_default().write_text(out),
            Kind::Array => descend(|| {
                out.push(b'[');
                for (index, element) in self.elements().enumerate() {
                    separate(index, out);
                    element.write(inner, out);
                }
                new_line(level, out);
                out.push(b']');
            }),
            Kind::Object => descend(|| {
                out.push(b'{');
                for (index, (key, value)) in self.members().enumerate() {
                    separate(index, out);
                    write_string(key, out);
                    out.extend(b": ");
                    value.write(inner, out);
                }
                new_line(level, out);
                out.push(b'}');
            }),
        }
    }
}

fn new_line(level: Option<usize>, out: &mut Vec<u8>) {
    if let Some(level) = level {
        out.push(b'\n');
        out.resize(out.len() + 4 * level, b' ');
    }
}
