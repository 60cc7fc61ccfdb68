//! Making documents, and checking what is read from them.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use weir_types::{Budget, Crew, Result};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub const HELVETICA: &str = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>";

/// All memory is given back, whatever the outcome.
pub fn read(bytes: impl AsRef<[u8]>) -> Result<String> {
    let crew = Crew { budget: Budget::new(1 << 30), ..Crew::default() };
    let text = weir_document::text(bytes.as_ref(), None, &crew);
    assert_eq!(crew.budget.used(), 0);
    text
}

#[track_caller]
pub fn check(bytes: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(read(bytes).unwrap_or_else(|error| error.to_string()), expected);
}

/// The error, with its SQLSTATE, has all the words.
#[track_caller]
pub fn refused(bytes: impl AsRef<[u8]>, words: &[&str]) {
    let error = read(bytes).map(|text| weir_files::clipped(&text)).expect_err(words[0]).to_string();
    assert!(words.iter().all(|word| error.contains(word)), "not all of {words:?} in {error:?}");
}

pub fn saved(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/document/saved/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// With each place that has some bytes given others, of the same length so that no offset moves.
pub fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let places = Vec::from_iter(memchr::memmem::find_iter(&bytes, old));
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at..at + old.len()].copy_from_slice(new));
    bytes
}

pub fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

pub fn stream(entries: &str, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!("<< {entries} /Length {} >>\nstream\n", bytes.as_ref().len());
    [head.as_bytes(), bytes.as_ref(), b"\nendstream"].concat()
}

/// The objects are numbered from 1, and the first is the catalog.
pub fn pdf(objects: &[Vec<u8>]) -> Vec<u8> {
    let (mut file, size) = (b"%PDF-1.4\n".to_vec(), objects.len() + 1);
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let end = format!("{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len());
    [file, end.into_bytes()].concat()
}

/// One page. Its content is object 4, the font `/F` is 5, and the others follow: `/X6` names the first.
pub fn page_of(content: Vec<u8>, font: &str, others: &[Vec<u8>]) -> Vec<u8> {
    let forms = String::from_iter((6..6 + others.len()).map(|number| format!("/X{number} {number} 0 R ")));
    let pages =
        format!("<< /Type /Pages /Kids [3 0 R] /Resources << /Font << /F 5 0 R >> /XObject << {forms} >> >> >>");
    let own = ["<< /Type /Catalog /Pages 2 0 R >>", &pages, "<< /Type /Page /Parent 2 0 R /Contents 4 0 R >>"];
    pdf(&[&own.map(Vec::from)[..], &[content, font.into()], others].concat())
}

/// With operators of text, in a size of 10.
pub fn shown(operators: &str, font: &str, others: &[Vec<u8>]) -> Vec<u8> {
    page_of(stream("", format!("BT /F 10 Tf 72 700 Td {operators} ET")), font, others)
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        zip.start_file(*name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn docx(body: &str) -> Vec<u8> {
    zip(&[("word/document.xml", &format!("<w:document xmlns:w='urn:w'><w:body>{body}</w:body></w:document>"))])
}
