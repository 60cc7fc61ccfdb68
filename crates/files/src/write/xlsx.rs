//! A workbook with one sheet, packed as its rows come.
//!
//! Text is an inline string, so it is never a formula. A number or a date that a cell would change is text too.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use weir_types::{Date, Error, MICROS_PER_DAY, Numeric, Result, Time, Timestamp, Type, Value, error};
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

use super::xml::{DECLARATION, append, is_forbidden, write_escaped};
use super::{BUFFER_BYTES, Given, Sink, Writer};
use crate::format::xlsx::{END_DAY, EPOCH_1900, FALSE_LEAP_DAY, escape_at, reference};

/// Excel's limits. It shows a number's first 15 digits, and zeros for any more.
const MOST_ROWS: u64 = 1 << 20;
const LONGEST_TEXT: usize = 32_767;
const MOST_DIGITS: usize = 15;
/// A part of a zip file in the form that every spreadsheet opens has less than 4 GiB.
const LARGEST_SHEET: u64 = 4000 << 20;

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";

/// The styles by their numbers, after the plain one. Those for 1 to [`MOST_DIGITS`] decimals follow.
const BOLD: usize = 1;
const DATE: usize = 2;
/// Each is followed by one with milliseconds.
const TIME: usize = 3;
const TIMESTAMP: usize = 5;
const WHOLE: usize = 7;
const CODES: [&str; 6] =
    ["yyyy\\-mm\\-dd", "hh:mm:ss", "hh:mm:ss.000", "yyyy\\-mm\\-dd\\ hh:mm:ss", "yyyy\\-mm\\-dd\\ hh:mm:ss.000", "0"];

pub(super) struct Xlsx<'a> {
    sink: Sink<'a>,
    zip: ZipWriter<StreamWriter<Packed>>,
    packed: Packed,
    /// What is yet to be packed, and the size of all before it.
    sheet: Vec<u8>,
    size: u64,
    lines: u64,
    letters: Vec<String>,
}

/// The zip writer ends its file when it is dropped, so it is kept from the real output.
#[derive(Clone, Default)]
struct Packed(Rc<RefCell<Vec<u8>>>);

impl<'a> Xlsx<'a> {
    pub fn new(sink: Sink<'a>, given: Given<'_>) -> Result<Xlsx<'a>> {
        let (name, has_header) = (given.text("sheet").unwrap_or("Sheet1"), given.flag("header", true)?);
        let is_refused = |it: char| "[]:*?/\\".contains(it) || it.is_control() || is_forbidden(it);
        if !(1..=31).contains(&name.encode_utf16().count())
            || name.contains(is_refused)
            || name.trim_matches('\'') != name
        {
            return Err(
                given.invalid("sheet", "Give 1 to 31 characters, none of them [ ] : * ? / \\, and no ' at an end.")
            );
        }
        let (packed, sheet) = (Packed::default(), sheet_start(&sink.columns, has_header).into_bytes());
        let mut zip = ZipWriter::new_stream(packed.clone());
        for (part, content) in parts(name) {
            zip.start_file(part, SimpleFileOptions::default().compression_level(Some(3))).map_err(unpackable)?;
            zip.write_all(format!("{DECLARATION}{content}").as_bytes()).map_err(unpackable)?;
        }
        let letters = (0..sink.columns.len()).map(|column| reference(column, 1).replace('1', "")).collect();
        let mut xlsx = Xlsx { sink, zip, packed, sheet, size: 0, lines: 0, letters };
        if has_header {
            xlsx.line(&Vec::from_iter(xlsx.sink.columns.iter().map(|(name, _)| name.as_str().into())), BOLD)?;
        }
        Ok(xlsx)
    }

    fn line(&mut self, values: &[Value], text_style: usize) -> Result<()> {
        self.lines += 1;
        if self.lines > MOST_ROWS || self.size > LARGEST_SHEET {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a sheet holds at most {MOST_ROWS} rows, and 4 GB")
                .with_hint("Write fewer rows, or use CSV or Parquet."));
        }
        let (line, out) = (self.lines.to_string(), &mut self.sheet);
        append(&["<row r=\"", &line, "\">"], out);
        for (column, value) in values.iter().enumerate().filter(|(_, value)| !value.is_null()) {
            append(&["<c r=\"", &self.letters[column], &line], out);
            if let Value::Bool(truth) = value {
                append(&["\" t=\"b\"><v>", if *truth { "1" } else { "0" }, "</v></c>"], out);
            } else if let Some((number, style)) = number(value, &self.sink) {
                append(&["\" s=\"", &style.to_string(), "\"><v>", &number, "</v></c>"], out);
            } else {
                let text = self.sink.text(value);
                if text.len() > LONGEST_TEXT && text.encode_utf16().count() > LONGEST_TEXT {
                    let error = error!(STRING_DATA_RIGHT_TRUNCATION, "a cell holds at most {LONGEST_TEXT} characters");
                    return Err(self.sink.at(column, error));
                }
                let space = if text.trim_ascii().len() < text.len() { " xml:space=\"preserve\"" } else { "" };
                append(&["\" s=\"", &text_style.to_string(), "\" t=\"inlineStr\"><is><t", space, ">"], out);
                write_text(&text, out);
                out.extend(b"</t></is></c>");
            }
        }
        out.extend(b"</row>");
        if out.len() < BUFFER_BYTES { Ok(()) } else { self.pack() }
    }

    fn pack(&mut self) -> Result<()> {
        self.zip.write_all(&self.sheet).map_err(unpackable)?;
        self.size += self.sheet.len() as u64;
        self.sheet.clear();
        self.sink.buffer.append(&mut self.packed.0.borrow_mut());
        Ok(())
    }
}

impl Writer for Xlsx<'_> {
    fn row(&mut self, values: &[Value]) -> Result<()> {
        self.sink.begin_row()?;
        self.line(values, 0)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.sheet.extend(b"</sheetData></worksheet>");
        self.pack()?;
        self.zip.finish().map_err(unpackable)?;
        self.sink.buffer.append(&mut self.packed.0.borrow_mut());
        self.sink.finish()
    }
}

impl Write for Packed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// With its style, if a cell holds the value exactly as a number.
fn number(value: &Value, sink: &Sink<'_>) -> Option<(String, usize)> {
    let serial = |date: Date, time: Time, style: usize| {
        let days = i64::from(date.0) + EPOCH_1900;
        let is_known = style == TIME || (days > FALSE_LEAP_DAY && i64::from(date.0) < END_DAY);
        let number = days as f64 + time.0 as f64 / MICROS_PER_DAY as f64;
        (is_known && time.0 % 1000 == 0 && time.0 < MICROS_PER_DAY)
            .then(|| (number.to_string(), style + usize::from(time.0 % 1_000_000 != 0)))
    };
    let timestamp = |at: Timestamp| at.is_finite().then(|| serial(at.date(), at.time(), TIMESTAMP))?;
    let exact = |number: &Numeric| {
        let (mantissa, scale) = number.to_parts().filter(|(_, scale)| *scale < 300)?;
        let digits = mantissa.unsigned_abs().to_string();
        let style = if usize::from(scale) <= MOST_DIGITS { WHOLE + usize::from(scale) } else { 0 };
        let is_exact =
            digits.trim_end_matches('0').len() <= MOST_DIGITS && digits.len() <= MOST_DIGITS + usize::from(scale);
        is_exact.then(|| (sink.text(value), style))
    };
    match value {
        Value::Int(int) => exact(&Numeric::new((*int).into(), 0)),
        Value::Numeric(number) => exact(number),
        Value::Float4(float) if float.is_finite() => Some((sink.text(value), 0)),
        Value::Float8(float) if float.is_finite() => Some((sink.text(value), 0)),
        Value::Date(date) => serial(*date, Time(0), DATE),
        Value::Time(time) => serial(Date(-EPOCH_1900 as i32), *time, TIME),
        Value::Timestamp(at) => timestamp(*at),
        // A cell has no zone. In the hour that the clocks repeat, it needs one.
        Value::TimestampTz(at) => {
            let zone = &sink.locale.zone;
            timestamp(zone.to_local(*at).ok().filter(|local| zone.to_utc(*local) == Ok(*at))?)
        }
        _ => None,
    }
}

/// What XML cannot hold is an escape such as `_x0001_`, and so is the start of what looks like one.
fn write_text(text: &str, out: &mut Vec<u8>) {
    let mut from = 0;
    for (at, character) in text.char_indices() {
        let looks_escaped = || text.get(at..at + 6).is_some_and(|start| escape_at(&format!("{start}_")).is_some());
        if is_forbidden(character) || (character == '_' && looks_escaped()) {
            write_escaped(&text[from..at], out);
            out.extend(format!("_x{:04X}_", character as u32).bytes());
            from = at + character.len_utf8();
        }
    }
    write_escaped(&text[from..], out);
}

/// A date in a column that is too narrow shows as `####`.
fn sheet_start(columns: &[(String, Type)], has_header: bool) -> String {
    let width = |(at, (name, ty)): (usize, &(String, Type))| {
        let usual = if matches!(ty, Type::Timestamp(_) | Type::TimestampTz(_)) { 24 } else { 17 };
        let (number, width) = (at + 1, usual.max(name.chars().count() + 2).min(100));
        format!(r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#)
    };
    let widths = String::from_iter(columns.iter().enumerate().map(width));
    let widths = if widths.is_empty() { widths } else { format!("<cols>{widths}</cols>") };
    let pane =
        if has_header { r#"<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>"# } else { "" };
    let views = format!(r#"<sheetViews><sheetView workbookViewId="0">{pane}</sheetView></sheetViews>"#);
    format!(r#"<worksheet xmlns="{MAIN}">{views}{widths}<sheetData>"#)
}

/// The sheet is last, and left open.
fn parts(sheet: &str) -> [(&'static str, String); 6] {
    let mut name = Vec::new();
    write_text(sheet, &mut name);
    let name = String::from_utf8_lossy(&name).replace('"', "&quot;");
    let related = |targets: &[(&str, &str)]| {
        let one = |(kind, part): &(&str, &str)| {
            format!(r#"<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{part}"/>"#)
        };
        let all = String::from_iter(targets.iter().map(one));
        format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{all}</Relationships>"#)
    };
    let types =
        [("workbook", "sheet.main"), ("styles", "styles"), ("worksheets/sheet1", "worksheet")].map(|(part, ty)| {
            let ty = format!("application/vnd.openxmlformats-officedocument.spreadsheetml.{ty}+xml");
            format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{ty}"/>"#)
        });
    let defaults = concat!(
        r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#,
        r#"<Default Extension="xml" ContentType="application/xml"/>"#
    );
    let sheets = format!(r#"<sheets><sheet name="{name}" sheetId="1" r:id="worksheet"/></sheets>"#);
    let views = "<bookViews><workbookView/></bookViews>";
    [
        (
            "[Content_Types].xml",
            format!(r#"<Types xmlns="{PACKAGE}/content-types">{defaults}{}</Types>"#, types.concat()),
        ),
        ("_rels/.rels", related(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", format!(r#"<workbook xmlns="{MAIN}" xmlns:r="{OFFICE}">{views}{sheets}</workbook>"#)),
        ("xl/_rels/workbook.xml.rels", related(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")])),
        ("xl/styles.xml", styles()),
        ("xl/worksheets/sheet1.xml", String::new()),
    ]
}

fn styles() -> String {
    /// The numbers below are those of the built-in formats.
    const FIRST_ID: usize = 164;
    let decimals = (1..=MOST_DIGITS).map(|scale| format!("0.{}", "0".repeat(scale)));
    let codes = Vec::from_iter((FIRST_ID..).zip(CODES.map(str::to_owned).into_iter().chain(decimals)));
    let formats = codes.iter().map(|(id, code)| format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#));
    let style = |(id, font): (usize, usize)| {
        format!(
            r#"<xf numFmtId="{id}" fontId="{font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>"#
        )
    };
    let styles = [(0, 0), (0, 1)].into_iter().chain(codes.iter().map(|(id, _)| (*id, 0))).map(style);
    let font = r#"<sz val="11"/><name val="Calibri"/>"#;
    [
        &format!(
            r#"<styleSheet xmlns="{MAIN}"><numFmts count="{}">{}</numFmts>"#,
            codes.len(),
            String::from_iter(formats)
        ),
        &format!(r#"<fonts count="2"><font>{font}</font><font><b/>{font}</font></fonts>"#),
        r#"<fills count="2"><fill><patternFill patternType="none"/></fill>"#,
        r#"<fill><patternFill patternType="gray125"/></fill></fills>"#,
        r#"<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>"#,
        r#"<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>"#,
        &format!(r#"<cellXfs count="{}">{}</cellXfs>"#, codes.len() + 2, String::from_iter(styles)),
        r#"<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#,
    ]
    .concat()
}

fn unpackable(cause: impl std::fmt::Display) -> Error {
    error!(IO_ERROR, "could not pack the workbook: {cause}")
}
