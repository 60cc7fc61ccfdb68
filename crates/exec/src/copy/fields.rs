//! Splits a row into fields, and removes their quotes and escapes.

use std::ops::Range;

use weir_types::{Result, error, utf8};

use super::options::{Options, Quoting};

/// Keeps its buffers from row to row.
#[derive(Default)]
pub(super) struct Splitter {
    /// `None` for a null.
    ranges: Vec<Option<Range<usize>>>,
    unescaped: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    text: &'a str,
    ranges: &'a [Option<Range<usize>>],
}

impl Splitter {
    /// Stops after `most` fields. The fields of a `plain` row, which has no quote or escape, are not copied.
    pub fn split<'a>(&'a mut self, row: &'a str, plain: bool, most: usize, options: &Options) -> Result<Fields<'a>> {
        self.ranges.clear();
        if plain {
            self.split_plain(row.as_bytes(), most, options);
            return Ok(Fields { text: row, ranges: &self.ranges });
        }
        self.unescaped.clear();
        let mut rest = Some(row.as_bytes());
        while let Some(bytes) = rest.filter(|_| self.ranges.len() < most) {
            let start = self.unescaped.len();
            let length = match options.csv {
                Some(quoting) => unquote(bytes, options.delimiter, quoting, &mut self.unescaped)?,
                None => unescape(bytes, options.delimiter, &mut self.unescaped)?,
            };
            let null = &bytes[..length] == options.null.as_bytes();
            if null {
                self.unescaped.truncate(start);
            }
            self.ranges.push((!null).then_some(start..self.unescaped.len()));
            // So that escaped bytes at the ends of two fields cannot pass for one character.
            self.unescaped.push(b' ');
            rest = bytes.get(length + 1..);
        }
        Ok(Fields { text: utf8(&self.unescaped)?, ranges: &self.ranges })
    }

    fn split_plain(&mut self, row: &[u8], most: usize, options: &Options) {
        let (null, mut start) = (options.null.as_bytes(), 0);
        let mut end_field = |end: usize| {
            let is_null = end - start == null.len() && row[start..end] == *null;
            self.ranges.push((!is_null).then_some(start..end));
            start = end + 1;
            self.ranges.len() < most
        };
        if each_place(row, options.delimiter, &mut end_field) {
            end_field(row.len());
        }
    }
}

impl<'a> Fields<'a> {
    pub fn len(self) -> usize {
        self.ranges.len()
    }

    pub fn iter(self) -> impl Iterator<Item = Option<&'a str>> {
        self.ranges.iter().map(move |range| range.clone().map(|range| &self.text[range]))
    }
}

/// Visits each place of `wanted` for as long as `visit` says to go on, and says whether it always has. It tests eight
/// bytes at a time: most fields are too short to repay a call to `memchr`.
#[inline]
fn each_place(bytes: &[u8], wanted: u8, mut visit: impl FnMut(usize) -> bool) -> bool {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7F; 8]);
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ u64::from_le_bytes([wanted; 8]);
        // The top bit of each byte that is zero.
        let mut found = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        while found != 0 {
            if !visit(8 * number + found.trailing_zeros() as usize / 8) {
                return false;
            }
            found &= found - 1;
        }
    }
    rest.iter().zip(8 * words.len()..).all(|(byte, at)| *byte != wanted || visit(at))
}

/// Appends the CSV field that `bytes` starts with, and gives the length that it has there.
fn unquote(bytes: &[u8], delimiter: u8, Quoting { quote, escape }: Quoting, output: &mut Vec<u8>) -> Result<usize> {
    let (mut at, mut quoted) = (0, false);
    loop {
        let stop = if quoted { escape } else { delimiter };
        let run = bytes[at..].iter().position(|byte| *byte == quote || *byte == stop).unwrap_or(bytes.len() - at);
        output.extend_from_slice(&bytes[at..at + run]);
        at += run;
        match bytes[at..] {
            [] if quoted => return Err(error!(BAD_COPY_FILE_FORMAT, "unterminated CSV quoted field")),
            [first, second, ..] if quoted && first == escape && (second == quote || second == escape) => {
                output.push(second);
                at += 1;
            }
            [first, ..] if first == quote => quoted = !quoted,
            [first, ..] if quoted => output.push(first),
            _ => return Ok(at),
        }
        at += 1;
    }
}

/// Appends the text-format field that `bytes` starts with, and gives the length that it has there.
fn unescape(bytes: &[u8], delimiter: u8, output: &mut Vec<u8>) -> Result<usize> {
    let mut at = 0;
    loop {
        let run = bytes[at..].iter().position(|byte| *byte == b'\\' || *byte == delimiter).unwrap_or(bytes.len() - at);
        output.extend_from_slice(&bytes[at..at + run]);
        at += run;
        let (byte, length) = match &bytes[at..] {
            [b'\\'] => return Ok(at + 1),
            [b'\\', b'.', ..] => {
                let hint = "\"\\.\" ends the data, alone on a line. Write a backslash in a value as \"\\\\\".";
                return Err(error!(BAD_COPY_FILE_FORMAT, "end-of-copy marker corrupt").with_hint(hint));
            }
            [b'\\', b'0'..=b'7', ..] => number(&bytes[at..], 1, 8),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => number(&bytes[at..], 2, 16),
            [b'\\', letter, ..] => (control(*letter), 2),
            _ => return Ok(at),
        };
        output.push(byte);
        at += length;
    }
}

/// The value and length of `\123` or `\x4F`, whose digits start at `first` and may be fewer.
fn number(sequence: &[u8], first: usize, radix: u32) -> (u8, usize) {
    let digits = sequence.iter().take(4).skip(first).map_while(|digit| char::from(*digit).to_digit(radix));
    let (value, length) = digits.fold((0, first), |(value, length), digit| (value * radix + digit, length + 1));
    (value as u8, length)
}

fn control(letter: u8) -> u8 {
    match letter {
        b'b' => 0x08,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0B,
        other => other,
    }
}
