//! Compression, archives, and files that expand without end.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use weir_types::{Budget, Crew};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::load::{check_with, crew, load, load_as, refused};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(entries: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn packed_files_are_known_by_their_content() {
    let (text, table) = (b"a,b\n1,x\n2,y\n", "a int8|b text / 1|x / 2|y");
    check_with("t", zstd::encode_all(&text[..], 1).unwrap(), &[], table).reports("zstd");
    check_with("t", [gzip(&text[..6]), gzip(&text[6..])].concat(), &[], table);
    check_with("t", zip(&[("t.csv.gz", gzip(text))]), &[], table);
    let entries = [("1.csv", "a,b\n1,x\n"), ("__MACOSX/._1.csv", "\0\0"), ("2.json", r#"[{"B": "y", "A": 2}]"#)];
    check_with("t.zip", zip(&entries), &[], table);
}

#[test]
fn damage_and_other_formats_are_named() {
    let packed = gzip("a,b\n1,x\n".repeat(1000).as_bytes());
    refused(load("t.gz", &packed[..packed.len() - 9], &[]), &["t.gz", "cut short"]);
    refused(load("t.zip", &zip(&[("t.csv", "a\n1\n")])[..50], &[]), &["damaged"]);
    refused(load("t", b"BZh91AY&SY", &[]), &["0A000", "bzip2"]);
    refused(load("t", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", &[]), &["0A000", "xls"]);
    refused(load("t", gzip(&gzip(&gzip(b"a"))), &[]), &["54000"]);
}

#[test]
fn bombs_stop_at_the_limit() {
    let (text, limit) = (format!("{}\n", "a".repeat(999)).repeat(600), [("max_bytes", "1000000")]);
    refused(load("t.gz", gzip(text.as_bytes()).repeat(1000), &limit), &["54000", "max_bytes"]);
    refused(load("t.zip", zip(&[("1.csv", &text), ("2.csv", &text)]), &limit), &["54000", "max_bytes"]);
    assert_eq!(load("t.zip", zip(&[("1.csv", &text)]), &limit).unwrap().rows.len(), 599);
    refused(load("t.csv", Vec::from_iter((0..1601).map(|at| format!("c{at}"))).join(","), &[]), &["54011"]);
}

#[test]
fn every_format_stops_when_told_and_keeps_to_its_budget() {
    let value = "x".repeat(1 << 20);
    for (name, text) in [("t.csv", "a\n@\n"), ("t.json", r#"[{"a": "@"}]"#), ("t.xml", "<r><a>@</a></r>")] {
        let (text, roomy) = (text.replace('@', &value), crew());
        let tight = Crew { budget: Budget::new(512 << 10), ..crew() };
        refused(load_as(name, &text, &[], &[], &tight), &["53200"]);
        assert_eq!(load_as(name, &text, &[], &[], &roomy).unwrap().rows.len(), 1);
        assert_eq!((tight.budget.used(), roomy.budget.used()), (0, 0));
        roomy.interrupt.cancel();
        refused(load_as(name, &text, &[], &[], &roomy), &["57014"]);
    }
}
