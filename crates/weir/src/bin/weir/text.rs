//! Opens a text file as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one.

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
