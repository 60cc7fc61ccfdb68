//! The writers. What they write reads back as it was.

use std::io::{self, Cursor, Read, Write};

use weir_files::Format;
use weir_files::write::writer;
use weir_types::{Digits, Locale, Result, Type, Value, error};

use crate::load::{Given, crew, has_words, load, load_as, refused};

/// Columns, each with the texts of its values.
type Table<'a> = &'a [(&'a str, Type, &'a [&'a str])];

const PRICE: Type = Type::Numeric(Some(Digits { precision: 10, scale: 2 }));

fn values(table: Table<'_>) -> Vec<Vec<Value>> {
    let value =
        |text, ty| if text == "NULL" { Value::Null } else { Value::parse(text, ty, &Locale::default()).unwrap() };
    (0..table[0].2.len()).map(|row| table.iter().map(|(_, ty, texts)| value(texts[row], *ty)).collect()).collect()
}

pub fn written(format: Format, given: Given<'_>, table: Table<'_>) -> Result<Vec<u8>> {
    let (columns, mut bytes) = (Vec::from_iter(table.iter().map(|(name, ty, _)| (*name, *ty))), Vec::new());
    let mut writer = writer(format, given, &columns, &Locale::default(), &crew(), &mut bytes)?;
    values(table).iter().try_for_each(|row| writer.row(row))?;
    writer.finish().map(|()| bytes)
}

fn text(format: Format, given: Given<'_>, table: Table<'_>) -> String {
    String::from_utf8(written(format, given, table).unwrap()).unwrap()
}

pub fn every_kind() -> Vec<(&'static str, Type, &'static [&'static str])> {
    vec![
        ("id", Type::Int2, &["1", "2", "3", "4"]),
        ("big", Type::Int8, &["9223372036854775807", "-5", "NULL", "0"]),
        ("price", PRICE, &["1.10", "-0.01", "NULL", "99999999.99"]),
        ("exact", Type::NUMERIC, &["0.1234567890123456789012", "NaN", "NULL", "1000"]),
        ("ratio", Type::Float8, &["0.30000000000000004", "1e+300", "NULL", "-Infinity"]),
        ("small", Type::Float4, &["0.1", "NaN", "NULL", "3"]),
        ("note", Type::Text, &["=1+1", " <a> & \"b\"\r\n_x000D_ 😀 ", "NULL", "01220"]),
        ("code", Type::Varchar(Some(5)), &["NA", "\n", "NULL", "x"]),
        ("paid", Type::Bool, &["t", "f", "NULL", "t"]),
        ("day", Type::Date, &["2024-02-29", "1899-01-01", "NULL", "infinity"]),
        ("clock", Type::TIME, &["10:10:10.5", "00:00:00", "NULL", "23:59:59.999999"]),
        (
            "at",
            Type::TIMESTAMP,
            &["2024-01-31 10:00:00.123", "9999-12-31 23:59:59", "NULL", "2024-01-31 10:00:00.000001"],
        ),
        ("instant", Type::TIMESTAMPTZ, &["2024-01-31 10:00+02", "-infinity", "NULL", "0044-03-15 12:00+00 BC"]),
        ("span", Type::INTERVAL, &["1 mon -2 days 00:00:00.000001", "0", "NULL", "25:00"]),
        ("key", Type::Uuid, &["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "NULL", "NULL", "NULL"]),
        ("bytes", Type::Bytea, &["\\x00ff", "\\x", "NULL", "a"]),
        ("doc", Type::Jsonb, &[r#"{"k": [1.10, "x"]}"#, "[]", "NULL", "{}"]),
        ("tags", Type::Text.array(), &[r#"{a,NULL,"b [c]\\"}"#, "{}", "NULL", "{\"NULL\"}"]),
        ("amounts", Type::NUMERIC.array(), &["{1.10}", "{}", "NULL", "{NULL}"]),
        ("host", Type::Inet, &["10.0.0.1/8", "::1", "NULL", "NULL"]),
    ]
}

#[test]
fn every_kind_of_value_reads_back() {
    let table = every_kind();
    let types = Vec::from_iter(table.iter().map(|(_, ty, _)| *ty));
    let ways: [(Format, Given<'_>); 5] = [
        (Format::Parquet, &[]),
        (Format::Xlsx, &[]),
        (Format::Xml, &[]),
        (Format::Json, &[]),
        (Format::Json, &[("array", "on")]),
    ];
    for (format, given) in ways {
        let types = if format == Format::Parquet { &[] } else { &types[..] };
        let loaded = load_as("t", written(format, given, &table).unwrap(), &[], types, &crew()).unwrap();
        assert_eq!(loaded.bad, [""; 0], "{format:?}");
        assert_eq!(loaded.columns, Vec::from_iter(table.iter().map(|(name, ty, _)| (name.to_string(), *ty))));
        for (read, written) in loaded.rows.iter().flatten().zip(values(&table).iter().flatten()) {
            assert_eq!(read, written, "{format:?}");
        }
        assert_eq!(loaded.rows.len(), 4);
    }
}

#[test]
fn no_rows_and_many_rows() {
    let ids = Vec::from_iter((0..5000).map(|id| id.to_string()));
    let ids = Vec::from_iter(ids.iter().map(String::as_str));
    for (format, count) in [Format::Parquet, Format::Xlsx, Format::Xml, Format::Json]
        .into_iter()
        .flat_map(|it| [0, 1, 5000].map(|n| (it, n)))
    {
        let bytes = written(format, &[], &[("id", Type::Int8, &ids[..count])]).unwrap();
        assert!(load("t", bytes, &[]).unwrap().lines() == ids[..count], "{format:?}, {count}");
    }
}

#[test]
fn texts_of_json_xml_and_fixed() {
    let table: Table<'_> =
        &[("n", PRICE, &["1.10", "NULL"]), ("n", Type::Json, &["{\"k\": 1}", "[]"]), ("2 b", Type::Text, &["é", "<"])];
    let objects = [r#"{"n":1.10,"n_2":{"k": 1},"2 b":"é"}"#, r#"{"n":null,"n_2":[],"2 b":"<"}"#];
    assert_eq!(text(Format::Json, &[], table), objects.join("\n") + "\n");
    assert_eq!(text(Format::Json, &[("array", "true")], table), format!("[\n{}\n]\n", objects.join(",\n")));
    assert_eq!(text(Format::Json, &[], &[("m", Type::Int4.array(), &["{{1,2},{3,4}}"])]), "{\"m\":[[1,2],[3,4]]}\n");
    let xml = text(Format::Xml, &[("root", "all"), ("record", "one")], table);
    has_words(&xml, &["<one><n xsi:nil=\"true\"/><n_2>[]</n_2><_2_b>&lt;</_2_b></one>\n</all>"]);
    let fixed = text(Format::Fixed, &[("widths", "5,9,3"), ("header", "true")], table);
    assert_eq!(fixed, "    nn_2      2 b\n 1.10{\"k\": 1} é  \n     []       <  \n");
    assert_eq!(load("t", fixed, &[("widths", "5,9,3")]).unwrap().lines(), ["1.10|{\"k\": 1}|é", "NULL|[]|<"]);
}

#[test]
fn text_in_a_workbook_stays_text() {
    let table: Table<'_> = &[
        ("note", Type::Text, &["=1+1", "01220", "\u{1}_x0041\u{2}"]),
        ("n", Type::Int8, &["1", "1234567890123456", "2"]),
    ];
    let (bytes, mut sheet) = (written(Format::Xlsx, &[("sheet", "A & \"B\"")], table).unwrap(), String::new());
    let mut archive = zip::ZipArchive::new(Cursor::new(&bytes)).unwrap();
    archive.by_name("xl/worksheets/sheet1.xml").unwrap().read_to_string(&mut sheet).unwrap();
    has_words(&sheet, &[">=1+1</t>", ">01220</t>", ">1234567890123456</t>", "<v>1</v>"]);
    assert!(!sheet.contains("<f"));
    assert_eq!(load("t", bytes, &[("sheet", "A & \"B\"")]).unwrap().lines()[2], "\u{1}_x0041\u{2}|2");
}

#[test]
fn what_a_format_cannot_hold_is_an_error() {
    let long = "x".repeat(32_768);
    let cases: [(Format, Given<'_>, Type, &str, &[&str]); 11] = [
        (Format::Xlsx, &[], Type::Text, &long, &["row 1, column \"a\"", "32767"]),
        (Format::Xlsx, &[("sheet", "a/b")], Type::Text, "", &["22023", "sheet"]),
        (Format::Xml, &[], Type::Text, "\u{1}", &["row 1", "U+0001"]),
        (Format::Xml, &[("root", "a b")], Type::Text, "", &["22023", "root"]),
        (Format::Fixed, &[], Type::Text, "", &["widths"]),
        (Format::Fixed, &[("widths", "1,2")], Type::Text, "", &["widths"]),
        (Format::Fixed, &[("widths", "2")], Type::Text, "abc", &["22001", "abc"]),
        (Format::Fixed, &[("widths", "5")], Type::Text, "a\nb", &["line break"]),
        (Format::Parquet, &[], PRICE, "NaN", &["0A000", "NaN"]),
        (Format::Parquet, &[], Type::Int4.array(), "{{1},{2}}", &["0A000", "dimensions"]),
        (Format::Json, &[("aray", "true")], Type::Text, "", &["22023", "array"]),
    ];
    for (format, given, ty, value, words) in cases {
        refused(written(format, given, &[("a", ty, &[value])]), words);
    }
    let mut nowhere = io::sink();
    let mut sheet = writer(Format::Xlsx, &[], &[], &Locale::default(), &crew(), &mut nowhere).unwrap();
    assert_eq!((0..).take_while(|_| sheet.row(&[]).is_ok()).count(), 1_048_575);
}

#[test]
fn an_error_of_the_output_comes_back() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::Error::other(error!(DISK_FULL, "no room")))
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    for format in [Format::Parquet, Format::Xlsx, Format::Xml] {
        let mut full = Full;
        let writer = writer(format, &[], &[("a", Type::Text)], &Locale::default(), &crew(), &mut full).unwrap();
        refused(writer.finish(), &["53100", "no room"]);
    }
}
