//! `COPY`'s formats: what is written reads back, in pieces of any size, and an error says where it is and what to do.

use fastrand::Rng;
use weir_exec::copy::{Direction, Loader, Writer};
use weir_plan::Catalog;
use weir_types::{Digits, Error, Locale, Type, Value};

use crate::bench::{Bench, copy_options};

const CSV: &str = "FORMAT csv";
const TEXT: &str = "FORMAT text";

fn bench() -> Bench {
    let mut bench = Bench::new();
    bench.create("t", &[("id!", Type::Int4), ("s", Type::Text)], &[(&[0], true)]);
    bench
}

/// The same, whatever the size of the pieces.
fn load(bench: &Bench, options: &str, data: &[u8]) -> Result<Vec<String>, Error> {
    let [whole, bytewise, other] = [usize::MAX, 1, 5].map(|piece| {
        let mut connection = bench.begin();
        connection.copy("t", options, data, piece)?;
        connection.run("SELECT id, s, s IS NULL FROM t")
    });
    assert_eq!(whole, bytewise);
    assert_eq!(whole, other);
    whole
}

#[test]
fn what_is_written_reads_back() {
    let (bench, mut rng) = (bench(), Rng::with_seed(3));
    let pieces = [",", "\"", "'", "\\", "\n", "\r", "\r\n", "\t", "\\.", "\\N", "é", "NA", " ", ";", "x"];
    for options in [
        TEXT,
        CSV,
        "DELIMITER ';', NULL 'NULL', HEADER",
        "FORMAT csv, HEADER, DELIMITER ';', QUOTE '''', ESCAPE '\\', NULL 'NA'",
        "FORMAT csv, ENCODING 'WIN1252'",
    ] {
        let mut writer = Writer::new(copy_options(options, Direction::To), &["id", "s"]).unwrap();
        let (mut data, mut expected) = (writer.header().unwrap().unwrap_or_default().to_vec(), Vec::new());
        for id in 0..200 {
            let text: String = (0..rng.usize(..4)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let value = if id % 10 == 0 { Value::Null } else { text.into() };
            expected.push(format!("{id}|{value}|{}", Value::Bool(value.is_null())));
            data.extend(writer.row(&[id.into(), value], &Locale::default()).unwrap());
        }
        assert_eq!(load(&bench, options, &data).unwrap(), expected, "{options}");
    }
}

#[test]
fn files_load_as_they_are_saved() {
    let bench = bench();
    let cases: &[(&str, &[u8], &[&str])] = &[
        (CSV, b"", &[]),
        (CSV, b"1,a\r\n2,\"b\r\nc\"", &["1|a|f", "2|b\r\nc|f"]),
        (CSV, b"1,a\r2,b\r", &["1|a|f", "2|b|f"]),
        (CSV, b"\xEF\xBB\xBF1,\n2,\"\"\n", &["1|NULL|t", "2||f"]),
        ("FORMAT csv, FORCE_NULL (s), FORCE_NOT_NULL (s)", b"1,\n2,\"\"\n", &["1||f", "2|NULL|t"]),
        ("FORMAT csv, HEADER match", b"\xEF\xBB\xBF\"id\",s\n1,a\n", &["1|a|f"]),
        ("FORMAT csv, ENCODING 'WIN1252'", b"1,\x80\xE9\n", &["1|€é|f"]),
        (TEXT, b"1\t\\N\n2\t\\x41\\101\\t\n\\.\nignored", &["1|NULL|t", "2|AA\t|f"]),
    ];
    for (options, data, rows) in cases {
        assert_eq!(load(&bench, options, data).unwrap(), *rows, "{}", data.escape_ascii());
    }
}

#[test]
fn an_error_gives_its_place_and_a_remedy() {
    let bench = bench();
    // The options, the data, the SQLSTATE, the place, and a part of the hint.
    let cases: &[(&str, &[u8], &str, &str, &str)] = &[
        (CSV, b"1,a\n2,\"b\nc\"\nthree,d\n", "22P02", "line 4, column id: \"three\"", ""),
        (CSV, b"id,s\n1,a\n", "22P02", "line 1, column id: \"id\"", "HEADER"),
        (CSV, b"NA,a\n", "22P02", "line 1, column id: \"NA\"", "NULL 'NA'"),
        (CSV, b"\"1,000\",a\n", "22P02", "line 1, column id: \"1,000\"", "no separators"),
        (CSV, b"1.0,a\n", "22P02", "line 1, column id: \"1.0\"", "no decimal point"),
        (CSV, b"1,a\nTotal,\n", "22P02", "line 2, column id: \"Total\"", "totals"),
        (CSV, b"#DIV/0!,a\n", "22P02", "line 1, column id: \"#DIV/0!\"", "spreadsheet"),
        (TEXT, b"\t\n", "22P02", "line 1, column id: \"\"", "only delimiters"),
        ("FORMAT csv, HEADER", b"S,Id\na,1\n", "22P02", "line 2, column id: \"a\"", "write (s, id) after"),
        ("FORMAT csv, HEADER", b"id,s,note\n1,a,b\n", "22P04", "line 2: \"1,a,b\"", "has \"note\""),
        (CSV, b"1;a\n", "22P02", "line 1, column id: \"1;a\"", "DELIMITER ';'"),
        (TEXT, b"1,a\n", "22P02", "line 1, column id: \"1,a\"", "FORMAT csv"),
        (CSV, b"1,a\n2\n", "22P04", "line 2: \"2\"", "1 of 2 fields"),
        (CSV, b"1,a\n\n", "22P04", "line 2: \"\"", "empty"),
        (CSV, b"1,a,b\n", "22P04", "line 1: \"1,a,b\"", "in quotes"),
        (CSV, b"1,a\n2,\"b\n3,c", "22P04", "line 2: \"2,\"b\n3,c\"", ""),
        (CSV, b"1,a\n2,b\r\n", "22P04", "line 2", "carriage return"),
        ("FORMAT csv, HEADER match", b"s,id\n", "22P04", "line 1: \"s,id\"", ""),
        (CSV, b"1,\xE9t\xE9\n", "22021", "line 1", "WIN1252"),
        (CSV, b"\xFF\xFE1\0,\0", "22021", "line 1", "UTF-16"),
        (CSV, b"1,a\n,b\n", "23502", "line 2: \",b\"", ""),
        (CSV, b"1,\"a\nb\"\n2,c\n1,d\n4,e\n", "23505", "line 4", ""),
    ];
    for (options, data, code, place, hint) in cases {
        let error = load(&bench, options, data).unwrap_err();
        let (found, context) = (error.code.to_string(), error.context.clone().unwrap_or_default());
        assert_eq!((found.as_str(), context), (*code, format!("COPY t, {place}")), "{error:?}");
        assert!(error.hint.as_deref().unwrap_or_default().contains(hint), "{error:?}");
    }
}

#[test]
fn a_bulk_load_finds_the_line_of_a_duplicate() {
    let data: String = (1..=6000).map(|line| format!("{},x\n", if line == 5000 { 77 } else { line })).collect();
    let error = bench().begin().copy("t", CSV, data.as_bytes(), 8192).unwrap_err();
    assert_eq!(error.context.as_deref(), Some("COPY t, line 5000"));
    assert_eq!(error.detail.as_deref(), Some("Key (id)=(77) already exists."));
}

#[test]
fn damaged_data_is_an_error_at_worst() {
    let (bench, mut rng) = (bench(), Rng::with_seed(5));
    let bytes = b"12,\t\"\\.\n\rx7\xC3\xA9\0";
    for round in 0..600 {
        let data: Vec<u8> = (0..rng.usize(..12)).map(|_| bytes[rng.usize(..bytes.len())]).collect();
        if let Err(error) = load(&bench, [CSV, TEXT][round % 2], &data) {
            assert!(error.context.as_ref().is_some_and(|context| context.starts_with("COPY t, line ")), "{error:?}");
        }
    }
}

#[test]
fn a_date_in_another_form_is_named() {
    let mut bench = Bench::new();
    bench.create("t", &[("day", Type::Date)], &[]);
    for (date, hint) in [("15/03/2024", "day seems to come first"), ("15.03.2024", "first"), ("45293", "day number")] {
        let error = bench.begin().copy("t", CSV, date.as_bytes(), 64).unwrap_err();
        assert!(error.hint.as_ref().is_some_and(|given| given.contains(hint)), "{error:?}");
    }
}

#[test]
fn a_header_in_another_order_gives_a_warning() {
    let bench = bench();
    for (header, warns) in
        [("s,id", true), ("id,s", false), ("ID, S", false), ("number,word", false), ("\"id\",x", false)]
    {
        let (mut connection, options) = (bench.begin(), copy_options("FORMAT csv, HEADER", Direction::From));
        let mut loader =
            Loader::new(bench.table("public", "t").unwrap(), vec![0, 1], &[], options, None, &mut connection).unwrap();
        loader.push(format!("{header}\n1,2\n").as_bytes(), &mut connection).unwrap();
        assert_eq!(loader.warning().is_some(), warns, "{header}");
        assert_eq!(loader.finish(&mut connection).unwrap(), 1);
    }
}

/// Forcing nulls changes nothing here, but that each row is then read on its own.
#[test]
fn blocks_load_as_their_rows_do() {
    let money = Type::Numeric(Some(Digits { precision: 6, scale: 2 }));
    let columns: [(&str, Type, &[&str], &[&str]); 8] = [
        ("a!", Type::Int2, &["1", "-32768", " 7", "+3", "007", "\"12\""], &["32768", "", "-", "1x"]),
        ("b", Type::Int8, &["", "-9223372036854775808", "123456789012345678"], &["9223372036854775808", "\"\""]),
        (
            "c",
            money,
            &["", "1", "-0.5", "9999.99", ".5", "5.", "1.005", "1e2", "NaN", "00001.5"],
            &["10000", "1..2", "."],
        ),
        ("d", Type::Date, &["", "2024-02-29", "2024-3-1", "infinity"], &["2023-02-29", "0000-01-01"]),
        (
            "e",
            Type::Timestamp(Some(2)),
            &[
                "2024-01-02 03:04:05.678",
                "2024-01-02T24:00:00",
                "1969-12-31 22:59:60.5",
                "2024-01-02 03:04+05",
                "2024-01-02",
            ],
            &["2024-01-02 25:00", "2024-13-02 03:04"],
        ),
        ("f", Type::Char(Some(3)), &["", "a ", "abc   ", "ééé", "\"\""], &["abcd"]),
        (
            "g",
            Type::Varchar(Some(14)),
            &["thirteen long", "éééééééééééééé", "\"a,b\"", "\"a\"\"b\"", "a\"b\"c"],
            &["fifteen letters"],
        ),
        ("h", Type::Text, &["", "\"two\nlines\"", &"long ".repeat(30), "\\N"], &["a,b", "a\0b", "\"open", "a\rb"]),
    ];
    let mut bench = Bench::new();
    bench.create("wide", &columns.map(|(name, ty, ..)| (name, ty)), &[]);
    for seed in 0..24 {
        let (mut rng, rows) = (Rng::with_seed(seed), [1500, 5000][usize::from(seed % 8 == 0)]);
        let fault = (seed % 4 != 0).then(|| (rng.usize(..rows), seed as usize * 3 / 4 % columns.len()));
        let line = |row| {
            let fields = columns.iter().enumerate().map(|(at, (_, _, good, bad))| {
                rng.choice(if fault == Some((row, at)) { *bad } else { *good }).copied().unwrap()
            });
            Vec::from_iter(fields).join(",") + ["\n", "\r\n"][seed as usize % 2]
        };
        let data =
            format!("a,b,c,d,e,f,g,h{}", ["\n", "\r\n"][seed as usize % 2]) + &String::from_iter((0..rows).map(line));
        let [in_blocks, by_row] = ["", ", FORCE_NULL (a)"].map(|forced| {
            let mut connection = bench.begin();
            connection.copy("wide", &format!("FORMAT csv, HEADER{forced}"), data.as_bytes(), 1000)?;
            connection.run("SELECT *, f IS NULL, h IS NULL FROM wide")
        });
        assert_eq!(in_blocks.is_ok(), fault.is_none(), "seed {seed}: {:?}", in_blocks.err());
        assert!(in_blocks == by_row, "seed {seed}: {:?} and {:?}", in_blocks.err(), by_row.err());
    }
}
