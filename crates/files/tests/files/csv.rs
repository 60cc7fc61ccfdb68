//! Delimited and fixed-width text: dialects, quotes, bad rows and encodings.

use encoding_rs::{Encoding, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use weir_types::Type;

use crate::load::{check, check_with, crew, has_words, load, load_as, refused};
use crate::packing::{gzip, zip};

const ORDERS: &str = "id int8|name text|zip text|amount numeric|due date|paid bool \
    / 1|Jürgen Müller|01220|1234.50|2024-01-31|t / 2|Schäfer, Söhne; Café|94107|-0.10|2024-02-03|f \
    / 3|Bäckerei \"Süß\"|00501|1000000.00|2023-12-25|t / 4|René Größer|10115|7.25|2024-11-05|f";

/// `signs` are for thousands and for decimals. `dates` has `Y`, `M` and `D`, or `N` for a month's name.
fn orders(separator: &str, dates: &str, signs: [&str; 2], quotes_text: bool) -> String {
    let rows = [
        ["ID", "Name", "Zip", "Amount", "Due", "Paid"],
        ["1", "Jürgen Müller", "01220", "1_234^50", "2024 01 31 Jan", "true"],
        ["2", "Schäfer, Söhne; Café", "94107", "-0^10", "2024 02 03 Feb", "false"],
        ["3", "Bäckerei \"Süß\"", "00501", "1_000_000^00", "2023 12 25 Dec", "true"],
        ["4", "René Größer", "10115", "7^25", "2024 11 05 Nov", "false"],
    ];
    let cell = |(at, text): (usize, &&str)| {
        let text = match Vec::from_iter(text.split(' '))[..] {
            [year, month, day, name] => {
                dates.replace('Y', year).replace('M', month).replace('D', day).replace('N', name)
            }
            _ => text.replace('_', signs[0]).replace('^', signs[1]),
        };
        let is_quoted = text.contains(separator) || text.contains('"') || (quotes_text && matches!(at, 1 | 2));
        if is_quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    rows.iter().map(|row| Vec::from_iter(row.iter().enumerate().map(cell)).join(separator) + "\n").collect()
}

pub fn encoded(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    encoding.encode(text).0.into_owned()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn one_table_saved_in_many_ways_reads_the_same() {
    let by = |separator| orders(separator, "Y-M-D", ["", "."], false);
    let (plain, crlf) = (by(","), by(",").replace('\n', "\r\n"));
    let files: [(&str, Vec<u8>, &str); 15] = [
        ("plain.csv", plain.clone().into(), "UTF-8, LF line ends, separator ','"),
        ("crlf_bom.csv", format!("\u{feff}{crlf}").into(), "UTF-8 with BOM, CRLF"),
        ("mac.csv", plain.replace('\n', "\r").into(), "CR line ends"),
        ("windows.csv", encoded(&crlf, WINDOWS_1252), "windows-1252"),
        ("utf16.txt", utf16(&by("\t").replace('\n', "\r\n")), "UTF-16LE with BOM"),
        ("german.csv", orders(";", "D.M.Y", ["", ","], false).into(), "decimal commas in amount"),
        ("thousands.csv", encoded(&orders(";", "D.M.Y", [".", ","], false), WINDOWS_1252), "thousands separators"),
        ("american.csv", orders(",", "M/D/Y", [",", "."], false).replace("true", "TRUE").into(), "month first"),
        ("british.csv", orders(",", "D/M/Y", ["", "."], true).into(), "day first"),
        ("pipes.txt", orders("|", "D-N-Y", ["", "."], false).into(), "separator '|'"),
        ("titles.csv", format!("Open orders\nExported by sales,,,,,\n\n{plain}").into(), "2 title rows left out"),
        ("blanks.csv", (plain.replace("\n3,", "\n\n3,") + ",,,,,\n\n").into(), "3 empty rows dropped"),
        ("packed.csv.gz", gzip(plain.trim_end().as_bytes()), "gzip"),
        ("packed.zip", zip(&[("orders.csv", &plain)]), "zip"),
        ("excel.csv", format!("sep=;\n{}", by(";")).into(), "separator ';'"),
    ];
    for (name, bytes, finding) in files {
        check_with(name, bytes, &[], ORDERS).reports(finding);
    }
}

#[test]
fn quotes_and_separators() {
    check(
        "t.csv",
        &[
            ("a,b\n1,\"x\"\"y\"\n2,\"l1\r\nl2\"\n", "a int8|b text / 1|x\"y / 2|l1\r\nl2"),
            ("a,b\n1,5\" nail\n2,\"Big\" Joe\n", "a int8|b text / 1|5\" nail / 2|\"Big\" Joe"),
            ("a,b\n1,\"x\\\"y\"\n2,z\n", "a int8|b text / 1|x\"y / 2|z"),
            ("a,b\n1,\"\"\n2,\n3,x\n", "a int8|b text / 1| / 2|NULL / 3|x"),
            ("a, b\n1, \"x, y\"\n2, z\n", "a int8|b text / 1|x, y / 2|z"),
            ("'a','b'\n1,'x,y'\n2,'z'\n", "a int8|b text / 1|x,y / 2|z"),
            ("a;b;\n1;x;\n2;y;\n", "a int8|b text / 1|x / 2|y"),
            ("a,b\n1,x,\n2,y,\n", "a int8|b text / 1|x / 2|y"),
            ("note\nplain\nleft;right\n", "note text / plain / left;right"),
            ("name\nSmith, Ann\nJones, Bo\nLi\n", "name text / Smith, Ann / Jones, Bo / Li"),
            ("price\n1,50\n2,75\n", "price numeric / 1.50 / 2.75"),
            ("a,b\n", "a text|b text"),
            ("", ""),
        ],
    );
}

#[test]
fn bad_rows_are_named_and_the_others_kept() {
    let loaded = load("t.csv", "a,b\n1,\"x\ny\"\n2\n3,y,z\n4,w\n5,\0\n6,v\n", &[]).unwrap();
    assert_eq!(loaded.lines(), ["1|x\ny", "4|w", "6|v"]);
    has_words(&loaded.bad.join("\n"), &["line 4: the row has 1 field", "line 5: the row has 3", "line 7", "22021"]);
    let loaded = load_as("t.csv", "n\n1\nplenty\n1.5\n70000\n2\n", &[], &[Type::Int2], &crew()).unwrap();
    assert_eq!((loaded.lines(), loaded.bad.len()), (vec!["1".to_owned(), "2".to_owned()], 3));
    has_words(&loaded.bad[0], &["t.csv, line 3", "column \"n\"", "plenty"]);
    refused(load("t.csv", "a,b\n1,x\n2,\"open\n3,y\n", &[]), &["line 3", "never closed"]);
}

#[test]
fn rows_and_quotes_hold_across_pieces() {
    let note = |id: usize| format!("say \"{}\",\r\nthen {id}", "x".repeat(if id == 700 { 900_000 } else { id % 900 }));
    let rows = (0..2500).map(|id| format!("{id},\"{}\"\r\n", note(id).replace('"', "\"\"")));
    let loaded = load("t.csv", format!("id,note\r\n{}odd\r\n", String::from_iter(rows)), &[]).unwrap();
    assert!(loaded.lines() == Vec::from_iter((0..2500).map(|id| format!("{id}|{}", note(id)))));
    has_words(&loaded.bad[0], &["line 5002"]);
}

#[test]
fn encodings_are_found() {
    let cases = [
        (WINDOWS_1251, "Москва столица России", "Новосибирск большой город"),
        (SHIFT_JIS, "東京は日本の首都です", "大阪はにぎやかな街です"),
        (WINDOWS_1250, "Příliš žluťoučký kůň", "úpěl ďábelské ódy"),
        (WINDOWS_1252, "£5 or €6", "it’s"),
    ];
    for (encoding, one, other) in cases {
        let (text, table) =
            (format!("id,note\n1,{one}\n2,{other}\n"), format!("id int8|note text / 1|{one} / 2|{other}"));
        check_with("t.csv", encoded(&text, encoding), &[], &table).reports(encoding.name());
        check_with("t.csv", &utf16(&text)[2..], &[("encoding", "utf-16le")], &table);
    }
}

#[test]
fn a_late_byte_settles_the_encoding() {
    let text = format!("id,name\n{}2,Müller Größe\n", format!("1,{}\n", "a".repeat(200)).repeat(5000));
    let loaded = load("t.csv", encoded(&text, WINDOWS_1252), &[]).unwrap();
    assert_eq!((loaded.rows.len(), &*loaded.lines()[5000]), (5001, "2|Müller Größe"));
}

#[test]
fn in_a_mixed_file_the_odd_row_is_bad() {
    let loaded = load("t.csv", ["id,name\n1,Müller\n2,René\n".as_bytes(), b"3,Gr\xf6\xdfe\n"].concat(), &[]).unwrap();
    assert_eq!(loaded.lines(), ["1|Müller", "2|René"]);
    has_words(&loaded.bad[0], &["line 4", "22021"]);
}

#[test]
fn fixed_widths() {
    let table = "id int8|name text|total numeric / 1|Ada King|5.50 / 22|Zoë|10.25";
    check_with(
        "t.txt",
        "id  name      total\n--  --------  -----\n 1  Ada King   5.50\n22  Zoë       10.25\n",
        &[],
        table,
    );
    check_with("t.txt", "idname    total\n 1Ada King 5.50\n22Zoë     10.25\n", &[("widths", "2,8,5")], table);
    let loaded = load("t.txt", "1ab\n2cde\n", &[("widths", "1,2")]).unwrap();
    has_words(&loaded.bad[0], &["line 2", "past the last column"]);
    let sparse = load("t.txt", "1\n".repeat(400) + &"2".repeat(1601), &[("widths", &["1"; 1600].join(","))]).unwrap();
    assert_eq!(sparse.rows.len(), 400);
    has_words(&sparse.bad[0], &["line 401"]);
}
