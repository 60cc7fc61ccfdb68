//! `COPY ... TO`: rows to bytes.

use weir_types::{Category, Locale, Result, Value, error};

use super::options::{Header, Options, Quoting};

/// A spreadsheet takes a field that starts with one of these for a formula.
const FORMULA_STARTS: &[u8] = b"=+-@\t\r";

pub struct Writer {
    options: Options,
    names: Vec<String>,
    force_quote: Vec<bool>,
    line: Vec<u8>,
    field: Vec<u8>,
}

impl Writer {
    pub fn new(options: Options, names: &[&str]) -> Result<Writer> {
        let force_quote = options.force_quote.resolve(names, |name| {
            error!(INVALID_COLUMN_REFERENCE, "FORCE_QUOTE column \"{name}\" not referenced by COPY")
        })?;
        let names = names.iter().map(|name| (*name).to_owned()).collect();
        Ok(Writer { options, names, force_quote, line: Vec::new(), field: Vec::new() })
    }

    /// The line of column names, if the options ask for one.
    pub fn header(&mut self) -> Result<Option<&[u8]>> {
        if self.options.header == Header::Absent {
            return Ok(None);
        }
        let names: Vec<Value> = self.names.iter().map(|name| name.as_str().into()).collect();
        self.write(&names, false, &Locale::default()).map(Some)
    }

    /// The row's line, with its line break.
    pub fn row(&mut self, values: &[Value], locale: &Locale) -> Result<&[u8]> {
        self.write(values, true, locale)
    }

    fn write(&mut self, values: &[Value], may_force: bool, locale: &Locale) -> Result<&[u8]> {
        self.line.clear();
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.line.push(self.options.delimiter);
            }
            if value.is_null() {
                self.line.extend_from_slice(self.options.null.as_bytes());
                continue;
            }
            self.field.clear();
            value.write_text(locale, &mut self.field);
            if self.options.escape_formulas
                && self.field.first().is_some_and(|first| FORMULA_STARTS.contains(first))
                && value.natural_type().category() != Category::Number
            {
                self.field.insert(0, b'\'');
            }
            let forced = may_force && self.force_quote.get(index) == Some(&true);
            match self.options.csv {
                Some(quoting) if forced || self.needs_quotes(quoting) => quote(&self.field, quoting, &mut self.line),
                Some(_) => self.line.extend_from_slice(&self.field),
                None => escape(&self.field, self.options.delimiter, &mut self.line),
            }
        }
        self.line.push(b'\n');
        self.options.encoding.encode(&mut self.line)?;
        Ok(&self.line)
    }

    /// Whether the field would read back as something else: a null, the end of the data, or several fields.
    fn needs_quotes(&self, quoting: Quoting) -> bool {
        let is_special = |byte: &u8| [self.options.delimiter, quoting.quote, b'\n', b'\r'].contains(byte);
        self.field == self.options.null.as_bytes()
            || (self.names.len() == 1 && self.field == b"\\.")
            || self.field.iter().any(is_special)
    }
}

fn quote(field: &[u8], Quoting { quote, escape }: Quoting, line: &mut Vec<u8>) {
    line.push(quote);
    for &byte in field {
        if byte == quote || byte == escape {
            line.push(escape);
        }
        line.push(byte);
    }
    line.push(quote);
}

fn escape(field: &[u8], delimiter: u8, line: &mut Vec<u8>) {
    let is_special = |byte: u8| matches!(byte, 0x08..=0x0D | b'\\') || byte == delimiter;
    let mut rest = field;
    while let Some(at) = rest.iter().position(|byte| is_special(*byte)) {
        let letter = match rest[at] {
            control @ 0x08..=0x0D => b"btnvfr"[usize::from(control - 0x08)],
            other => other,
        };
        line.extend_from_slice(&rest[..at]);
        line.extend_from_slice(&[b'\\', letter]);
        rest = &rest[at + 1..];
    }
    line.extend_from_slice(rest);
}
