//! Reads text as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one, and lines that end in
//! LF, CR LF or CR.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

/// The file's text as UTF-8, which the caller has yet to check.
pub fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    decode(BufReader::new(File::open(path)?))
}

pub fn decode(mut source: impl BufRead + 'static) -> io::Result<Box<dyn BufRead>> {
    let unit = match source.fill_buf()? {
        [0xEF, 0xBB, 0xBF, ..] => {
            source.consume(3);
            return Ok(Box::new(source));
        }
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return Ok(Box::new(source)),
    };
    source.consume(2);
    let mut bytes = Vec::new();
    Read::read_to_end(&mut source, &mut bytes)?;
    let (pairs, odd) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    match text {
        Ok(text) if odd.is_empty() => Ok(Box::new(Cursor::new(text))),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it starts as UTF-16 but is not; save it as UTF-8")),
    }
}

/// Appends a line with its end, and gives its length: 0 when there are no more.
pub fn read_line(source: &mut dyn BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    let start = line.len();
    loop {
        let bytes = source.fill_buf()?;
        let taken = match line[start..].last() {
            Some(b'\r') => usize::from(bytes.starts_with(b"\n")),
            _ => bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')).map_or(bytes.len(), |end| end + 1),
        };
        line.extend_from_slice(&bytes[..taken]);
        source.consume(taken);
        if taken == 0 || line.ends_with(b"\n") {
            return Ok(line.len() - start);
        }
    }
}

pub fn count_line_ends(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

/// Advice on a character that web pages and word processors put in place of a plain one, and that is hard to see.
pub fn lookalike(text: &str) -> Option<String> {
    text.chars().find_map(|character| {
        let (name, remedy) = match character {
            '\u{a0}' | '\u{202f}' => ("a no-break space", "type a plain space"),
            '\u{2000}'..='\u{200a}' | '\u{3000}' => ("a typographic space", "type a plain space"),
            '\u{200b}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "remove it"),
            '\u{2018}'..='\u{201f}' => ("a curly quote", "type a straight one"),
            '\u{2013}' | '\u{2212}' => ("a typographic dash", "type a hyphen"),
            _ => return None,
        };
        Some(format!("There is {name} here (U+{:04X}); {remedy}.", u32::from(character)))
    })
}
