//! `read_documents`, and documents as a format of `IMPORT`.

use std::fs;

use crate::driver::Sql;
use crate::transfer::with_files;

const FILES: [(&str, &str); 4] =
    [("a.html", "<p>One &amp; two"), ("b.pdf", "%PDF-1.4"), ("c.txt", ""), ("year=2026/d.xml", "<d>Three</d>")];
/// `Packed`, by gzip.
const GZIP: &[u8] =
    b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x0b\x48\x4c\xce\x4e\x4d\x01\x00\x26\xb1\x5a\x26\x06\x00\x00\x00";
/// A zip file of `x.txt`, `y.pdf`, which is broken, and `z.txt`.
const ZIP: &[u8] = include_bytes!("documents.zip");

#[test]
fn a_bad_file_is_named_or_listed() {
    let (_root, mut db) = with_files(&FILES);
    assert_eq!(db.rows("SELECT * FROM read_documents(glob => '[ac].*')"), ["a.html|One & two", "c.txt|"]);
    let error = db.fails("SELECT count(*) FROM read_documents('*')", "22000");
    assert!(error.message.starts_with("b.pdf: the PDF file is damaged"), "{error}");
    assert!(error.hint.as_ref().unwrap().contains("on_error => 'report'"));
    let listed =
        db.rows("SELECT path, text IS NULL, error ~ 'damaged' FROM read_documents('[ab].*', on_error => 'report')");
    assert_eq!(listed, ["a.html|f|", "b.pdf|t|t"]);
    assert_eq!(db.rows("SELECT text, year FROM read_documents('**') WHERE year = 2026"), ["Three|2026"]);
    db.fails("SELECT * FROM read_documents('a.html', on_error => 'reject')", "22023");
    db.fails("SELECT * FROM read_documents('a.html', delimiter => ';')", "0A000");
    db.fails("SELECT * FROM read_documents('*.doc')", "58P01");
}

#[test]
fn an_import_sets_bad_files_aside() {
    let (_root, mut db) = with_files(&FILES);
    db.fails("IMPORT INTO t FROM '*' WITH (format = 'documents')", "22000");
    assert_eq!(db.rows("IMPORT INTO t FROM '*' WITH (format = 'documents', on_error = 'reject')"), ["3|2|1"]);
    assert_eq!(db.rows("TABLE t"), ["a.html|One & two", "c.txt|"]);
    assert_eq!(db.rows("SELECT origin, place, target, reason ~ 'damaged' FROM sys.rejects"), ["b.pdf|b.pdf|t|t"]);
}

#[test]
fn compressed_files_are_unpacked() {
    let (root, mut db) = with_files(&FILES);
    for (name, bytes) in [("p.gz", GZIP), ("q.zip", ZIP), ("r.zip", &ZIP[..40]), ("s.txt", b"\xf5")] {
        fs::write(root.path().join("in").join(name), bytes).unwrap();
    }
    let rows = db.rows("SELECT path, text FROM read_documents('[p-s].*', on_error => 'report', encoding => 'latin2')");
    assert_eq!(rows, ["p.gz|Packed", "q.zip/x.txt|ex", "q.zip/y.pdf|", "q.zip/z.txt|zed", "r.zip|", "s.txt|ő"]);
    db.fails("SELECT * FROM read_documents('p.gz', max_bytes => 3)", "54000");
}

#[test]
fn folders_and_rights_hold() {
    let (_root, mut db) = with_files(&[("a.txt", "one"), ("../secret/s.txt", "two")]);
    db.fails("SELECT * FROM read_documents('../secret/*', on_error => 'report')", "42501");
    db.ok("CREATE VIEW v AS SELECT * FROM read_documents('*'); CREATE ROLE clerk; GRANT SELECT ON v TO clerk");
    db.fails("CREATE LIVE VIEW l AS SELECT * FROM read_documents('*')", "0A000");
    db.ok("SET ROLE clerk");
    db.fails("SELECT * FROM read_documents('*')", "42501");
    assert_eq!(db.rows("TABLE v"), ["a.txt|one"]);
}
