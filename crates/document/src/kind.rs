//! What some bytes are, by how they start.

use memchr::memmem;
use weir_types::{Error, Result, error};

/// Readers of PDF look so far for its header.
const HEADER_BYTES: usize = 1024;

pub(crate) enum Kind {
    /// With the place of its header.
    Pdf(usize),
    Zip,
    /// The container of Office's files before 2007, and of later ones that are encrypted.
    Compound,
    Rtf,
    /// Or else something unknown.
    Text,
}

/// Signs that no text starts with, each after so many bytes.
const OTHERS: &[(usize, &[u8], &str)] = &[
    (0, b"\x89PNG", "a PNG image"),
    (0, b"\xff\xd8\xff", "a JPEG image"),
    (0, b"GIF87a", "a GIF image"),
    (0, b"GIF89a", "a GIF image"),
    (0, b"II*\0", "a TIFF image"),
    (0, b"MM\0*", "a TIFF image"),
    (0, b"\x1f\x8b", "a gzip file"),
    (0, b"\x28\xb5\x2f\xfd", "a zstd file"),
    (0, b"\xfd7zXZ", "an xz file"),
    (4, b"1AY&SY", "a bzip2 file"),
    (0, b"7z\xbc\xaf", "a 7z archive"),
    (0, b"Rar!\x1a", "a RAR archive"),
    (0, b"PK\x05\x06", "a zip archive"),
    (0, b"\x7fELF", "a program"),
    (0, b"%!PS", "a PostScript file"),
    (0, b"SQLite format 3\0", "an SQLite database"),
    (0, b"AT&TFORM", "a DjVu file"),
    (0, b"\xffWPC", "a WordPerfect file"),
];

/// Signs that a text might start with too.
const WEAK_SIGNS: &[(usize, &[u8], &str)] = &[
    (0, b"BM", "a BMP image"),
    (8, b"WEBP", "a WebP image"),
    (4, b"ftyphei", "a HEIF image"),
    (4, b"ftypavif", "an AVIF image"),
    (4, b"ftyp", "sound or video"),
    (0, b"RIFF", "sound or video"),
    (0, b"OggS", "sound or video"),
    (0, b"ID3", "sound or video"),
    (0, b"fLaC", "sound or video"),
    (0, b"MZ", "a program"),
    (0, b"PAR1", "a Parquet file"),
];

pub(crate) fn of(bytes: &[u8]) -> Result<Kind> {
    if let Some(name) = name_among(OTHERS, bytes)
        .or((bytes.get(257..262) == Some(b"ustar") && bytes[99] == 0).then_some("a tar archive"))
    {
        return Err(no_document(name));
    }
    let start = &bytes[..bytes.len().min(HEADER_BYTES)];
    let text = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start();
    // A text may well speak of the header, but will not go on as a PDF file does.
    let is_pdf = |_: &usize| {
        text.starts_with(b"%PDF-") || [&b"endobj"[..], b"%%EOF"].iter().all(|word| memmem::rfind(bytes, word).is_some())
    };
    Ok(match () {
        () if bytes.starts_with(b"PK\x03\x04") => Kind::Zip,
        () if bytes.starts_with(b"\xd0\xcf\x11\xe0") => Kind::Compound,
        () if text.starts_with(b"{\\rtf") => Kind::Rtf,
        () => memmem::find(start, b"%PDF-").filter(is_pdf).map_or(Kind::Text, Kind::Pdf),
    })
}

/// For bytes that have turned out to be no text.
pub(crate) fn binary(bytes: &[u8]) -> Error {
    no_document(name_among(WEAK_SIGNS, bytes).unwrap_or("binary data"))
        .with_detail("It has a zero byte, or many control characters.")
}

pub(crate) fn no_document(name: &str) -> Error {
    error!(DATA_EXCEPTION, "this is no document whose text can be read: it seems to be {name}").with_hint(match name {
        _ if name.ends_with("workbook") => "A workbook in the format xlsx is for read_xlsx or IMPORT.",
        "a gzip file" | "a zstd file" | "a zip archive" => "read_documents unpacks such files.",
        _ => "The kinds are PDF, Word, RTF, OpenDocument text, HTML, XML and plain text.",
    })
}

fn name_among(signs: &[(usize, &[u8], &'static str)], bytes: &[u8]) -> Option<&'static str> {
    let found = signs.iter().find(|(at, sign, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(sign)));
    found.map(|(.., name)| *name)
}
