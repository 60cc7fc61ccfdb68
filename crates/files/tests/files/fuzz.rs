//! Damaged files of every format, and random tables in random dialects.
//!
//! Each round has its number as its seed. `WEIR_FUZZ_ROUNDS` sets how many there are.

use std::panic::catch_unwind;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray, TimestampNanosecondArray};
use encoding_rs::WINDOWS_1252;
use fastrand::Rng;
use parquet::basic::Encoding;
use parquet::file::properties::WriterProperties;
use weir_files::Format;
use weir_types::{Crew, SqlState, Type};

use crate::csv::{encoded, utf16};
use crate::load::{Given, crew, load, load_as};
use crate::packing::{gzip, zip};
use crate::writing::{every_kind, written};
use crate::xlsx;

#[rustfmt::skip]
const TOKENS: [&str; 48] = [
    "\"", "\"\"", "'", ",", ";", "\t", "\n", "\r", "\r\n", "\\", " ", "  ", "\0", "é", "\u{feff}", "😀", "{", "}", "[", "]",
    ":", "null", "\\u0000", "\\ud800", "<", ">", "</", "/>", "<a>", "&", "&#", "<![CDATA[", "<!--", "<!DOCTYPE a [",
    "_x0000_", "-", ".", "0", "1e400", "e-400", "99999999999999999999", "4294967295", "NaN", "2024-02-30", "31/12/99",
    "24:00:00", "+15:59", "XFD",
];
const OPTIONS: [(&str, &str); 9] = [
    ("header", "false"),
    ("skip", "2"),
    ("null", "0"),
    ("decimal", ","),
    ("date_format", "DD/MM/YYYY"),
    ("record", "a"),
    ("round", "true"),
    ("widths", "3,1,7"),
    ("encoding", "sjis"),
];

fn rounds() -> std::ops::Range<u64> {
    0..std::env::var("WEIR_FUZZ_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap())
}

fn mutated(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..5) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(1..20));
        let token = TOKENS[rng.usize(..TOKENS.len())].bytes();
        match rng.u8(..12) {
            0 => bytes.truncate(start),
            1 | 2 => _ = bytes.drain(start..end),
            3 => _ = bytes.splice(start..start, bytes[start..end].repeat(rng.usize(1..40))),
            4 | 5 => _ = bytes.splice(start..end, token),
            6 => bytes.iter_mut().skip(start).take(1).for_each(|byte| *byte = rng.u8(..)),
            _ => _ = bytes.splice(start..start, token),
        }
    }
    bytes
}

/// For a format with offsets, which any shift spoils at once.
fn overwritten(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (at, any) = (rng.usize(..bytes.len()), rng.u8(..));
        match rng.u8(..4) {
            0 => bytes[at] = any,
            1 => bytes[at..].iter_mut().zip([0xfe, 0xff, 0xff, 0xff, any & 15]).for_each(|(old, new)| *old = new),
            _ => bytes[at] ^= 1 << (any % 8),
        }
    }
    bytes
}

fn fuzz(name: &str, make: impl Fn(&mut Rng) -> Vec<u8>) {
    let mut readable = 0;
    for seed in rounds() {
        let mut rng = Rng::with_seed(seed);
        let (bytes, option) = (make(&mut rng), OPTIONS.get(rng.usize(..4 * OPTIONS.len())));
        let (given, ty) = (Vec::from_iter(option.copied()), every_kind()[rng.usize(..every_kind().len())].1);
        let outcome = catch_unwind(|| survives(name, &bytes, &given, ty));
        let shown = || bytes.escape_ascii().to_string();
        readable +=
            usize::from(outcome.unwrap_or_else(|_| panic!("{name}, round {seed}, {given:?}, {ty}: {}", shown())));
    }
    assert!(readable > 0, "no damaged {name} gets past the first check");
}

/// Says whether it could be read.
fn survives(name: &str, bytes: &[u8], given: Given<'_>, ty: Type) -> bool {
    let crew = Crew { threads: None, ..crew() };
    let read = |types: &[Type]| {
        let outcome = load_as(name, bytes, given, types, &crew);
        assert_eq!(crew.budget.used(), 0);
        outcome
            .inspect_err(|error| {
                assert!(!matches!(error.code, SqlState::INTERNAL_ERROR | SqlState::OBJECT_IN_USE), "{error}")
            })
            .ok()
    };
    let Some(natural) = read(&[]) else { return false };
    // A type that was chosen for the values holds them all, unless it is jsonb, which has limits of its own.
    if natural.columns.iter().all(|(_, ty)| *ty != Type::Jsonb) {
        assert_eq!(natural.rows.len() as u64, natural.surveyed, "{:?}", natural.bad);
    }
    if let Some(forced) = read(&vec![ty; natural.columns.len()]) {
        assert_eq!(forced.rows.len() + forced.bad.len(), natural.rows.len() + natural.bad.len());
        assert!(!forced.bad.iter().any(|reason| reason.ends_with("(XX000)")), "{:?}", forced.bad);
    }
    true
}

fn fuzz_texts(name: &str, texts: &[&[u8]]) {
    fuzz(name, |rng| mutated(texts[rng.usize(..texts.len())], rng));
}

const CSV: &str =
    "Title\n\nid,name,sum,day,at\n1,\"Zoë, \"\"Z\"\"\",1.50,31/01/2024,2024-01-31T10:00:00Z\r\n2,\"a\nb\",NA,1/2/24,\n";

#[test]
fn csv() {
    let german =
        encoded("Nr;Größe;Tag;Uhr\n1;1.234,5;3. März 2024;10:30 PM\n2;-0,1;Jan 5, 2024;23:59:59,5\n", WINDOWS_1252);
    fuzz_texts("t.csv", &[CSV.as_bytes(), &german, &utf16(CSV), b"1\t'a'\tyes\n2\t'b\\''\tno\n"]);
}

#[test]
fn fixed() {
    fuzz_texts(
        "t.fwf",
        &["Stock\n\nid  name      total\n--  ----\n 1  Ada King   5.50\n22  Zoë       10.25\n".as_bytes()],
    );
}

#[test]
fn packed() {
    let files =
        [gzip(CSV.as_bytes()), zip(&[("a.csv", CSV), ("b.csv", CSV)]), zstd::encode_all(CSV.as_bytes(), 1).unwrap()];
    fuzz("t", |rng| overwritten(&files[rng.usize(..files.len())], rng));
}

#[test]
fn json() {
    let [lines, array] = ["off", "on"].map(|it| written(Format::Json, &[("array", it)], &every_kind()).unwrap());
    let wrapped = br#"{"v": 1, "a": [{"k": "\u00e9\n", "n": -1.5e3}, {"k": {"x": [null]}}, [1, 2], 3], "z": {}}"#;
    fuzz_texts("t.json", &[&lines, &array, wrapped]);
}

#[test]
fn xml() {
    let nested =
        b"<?xml version='1.0'?><r k='1'><a id='1'><p c='E'>1&#46;5</p><t>x</t><t/></a><a>y<b><![CDATA[<]]></b></a></r>";
    fuzz_texts("t.xml", &[&written(Format::Xml, &[], &every_kind()).unwrap(), nested]);
}

#[test]
fn workbook() {
    let styled = String::from_iter((1..11).map(|style| format!("<c s='{style}'><v>44198.5</v></c>")));
    let others = "<c r='B9' t='s'><v>1</v></c><c t='b'><v>1</v></c><c t='d'><v>2021-01-02T00:00</v></c><c><f>1</f></c>";
    let rows = format!("{}<row>{styled}</row><row r='9'>{others}</row>", xlsx::rows("Title\na,b,c\n1,x_x000D_,2.5"));
    let (parts, whole) =
        (xlsx::parts("", &[("name='One'", &rows)]), written(Format::Xlsx, &[], &every_kind()).unwrap());
    fuzz("t.xlsx", |rng| {
        let mut parts = Vec::from_iter(parts.iter().map(|(name, text)| (&**name, text.clone().into_bytes())));
        let at = if rng.bool() { 0 } else { rng.usize(..parts.len()) };
        parts[at].1 = mutated(&parts[at].1, rng);
        if rng.u8(..8) == 0 { overwritten(&whole, rng) } else { zip(&parts) }
    });
}

#[test]
fn parquet() {
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from(vec![Some("alpha"), None, Some("alphabet")])),
        Arc::new(TimestampNanosecondArray::from(vec![1000, 2000, 3000])),
        Arc::new(crate::parquet::lists()),
    ];
    let delta = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_column_encoding("a".into(), Encoding::DELTA_BYTE_ARRAY);
    let [plain, delta] = [WriterProperties::builder(), delta].map(|it| crate::parquet::file_with(columns.clone(), it));
    let files = [written(Format::Parquet, &[], &every_kind()).unwrap(), plain, delta];
    fuzz("t.parquet", |rng| overwritten(&files[rng.usize(..files.len())], rng));
}

#[test]
fn random_tables_read_back_from_random_dialects() {
    for seed in rounds() {
        let rng = &mut Rng::with_seed(seed);
        let (separator, end) = (rng.choice([",", ";", "\t", "|"]).unwrap(), rng.choice(["\n", "\r\n", "\r"]).unwrap());
        let (has_commas, quotes_all, dates) = (separator == ";" && rng.bool(), rng.u8(..4) == 0, rng.u8(..3));
        let kinds = Vec::from_iter((0..rng.usize(2..7)).map(|at| if at == 0 { 0 } else { rng.u8(..5) }));
        let field = |text: &str| {
            let is_quoted = quotes_all || text.contains(separator) || text.contains(['"', '\n', '\r']);
            if is_quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_owned() }
        };
        let header = Vec::from_iter((0..kinds.len()).map(|at| field(&format!("Field {at}")))).join(separator);
        let (mut lines, mut wanted) = (vec![header], Vec::new());
        for _ in 0..rng.usize(1..12) {
            let cells = Vec::from_iter(kinds.iter().map(|kind| random_cell(*kind, has_commas, dates, rng)));
            lines.push(Vec::from_iter(cells.iter().map(|(saved, _)| field(saved))).join(separator));
            wanted.push(Vec::from_iter(cells.into_iter().map(|(_, read)| read)).join("|"));
        }
        let title =
            if rng.u8(..4) == 0 && lines.len() > 2 { format!("Monthly report{end}{end}") } else { String::new() };
        let text = title + &lines.join(end) + if rng.bool() { end } else { "" };
        let bytes = match rng.u8(..4) {
            0 => utf16(&text),
            1 => gzip(format!("\u{feff}{text}").as_bytes()),
            _ => text.clone().into_bytes(),
        };
        let loaded = load("t.csv", bytes, &[]).unwrap_or_else(|error| panic!("round {seed}, {text:?}: {error}"));
        assert_eq!(loaded.lines(), wanted, "round {seed}, {text:?}: {}", loaded.report);
    }
}

/// As it is saved, and as it should be read.
fn random_cell(kind: u8, has_commas: bool, dates: u8, rng: &mut Rng) -> (String, String) {
    let same = |text: String| (text.clone(), text);
    match kind {
        0 => same(rng.i32(-999..99_999).to_string()),
        _ if rng.u8(..8) == 0 => (String::new(), "NULL".to_owned()),
        1 => {
            let number = format!("{}.{:02}", rng.i32(-99..9999), rng.u8(..100));
            (if has_commas { number.replace('.', ",") } else { number.clone() }, number)
        }
        2 => {
            let (year, month, day) = (rng.u32(1900..2100), rng.u32(1..13), rng.u32(13..29));
            let iso = format!("{year}-{month:02}-{day}");
            (
                [iso.clone(), format!("{day}.{month:02}.{year}"), format!("{month}/{day}/{year}")][usize::from(dates)]
                    .clone(),
                iso,
            )
        }
        3 => same(format!("0{}", rng.u32(1000..9999))),
        _ => {
            let signs = ["a", "é", "語", " ", ",", ";", "|", "\t", "\"", "'", "\n", "\r\n", "\\", "7"];
            same(format!("w{}", String::from_iter((0..rng.usize(..6)).map(|_| signs[rng.usize(..signs.len())]))))
        }
    }
}
