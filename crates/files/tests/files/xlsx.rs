//! Workbooks, as Excel and other programs write them.

use crate::load::{check_with, has_words, load, refused};
use crate::packing::{gzip, zip};

const STRICT: &str = "http://purl.oclc.org/ooxml/officeDocument/relationships";
/// A cell's style is the place of its code here, from 1. A number is that of a built-in format.
const FORMATS: [&str; 10] = [
    "14",
    "22",
    "21",
    "46",
    "[$-409]d\\-mmm\\-yy;@",
    "[h]:mm",
    "00000",
    "000\\-00\\-0000",
    "0.0 &quot;days&quot;",
    "[Red]#,##0.00_h",
];
const STRINGS: &str =
    "<si><t>id</t></si><si><r><t>na</t></r><r><rPr><b/></rPr><t>me</t></r><rPh><t>x</t></rPh></si><si/>";

/// Each sheet with the attributes that it has in the workbook, and its rows.
pub fn parts(properties: &str, sheets: &[(&str, &str)]) -> Vec<(String, String)> {
    let related =
        |id: &str, kind: &str, part: &str| format!("<Relationship Id='{id}' Type='{STRICT}/{kind}' Target='{part}'/>");
    let (mut listed, mut parts) = (String::new(), Vec::new());
    let mut links = related("a", "styles", "../xl/Looks.xml") + &related("b", "sharedStrings", "/xl/words.xml");
    for (at, (attributes, rows)) in sheets.iter().enumerate() {
        listed += &format!("<x:sheet {attributes} r:id='s{at}'/>");
        links += &related(&format!("s{at}"), "worksheet", &format!("tabs/{at}.xml"));
        let sheet = format!("<worksheet><dimension ref='A1:XFD1048576'/><sheetData>{rows}</sheetData></worksheet>");
        parts.push((format!("xl/tabs/{at}.xml"), sheet));
    }
    let (mut codes, mut styles) = (String::new(), "<xf numFmtId='0'/>".to_owned());
    for (id, code) in (164..).zip(FORMATS) {
        codes += &format!("<numFmt numFmtId='{id}' formatCode='{code}'/>");
        styles += &format!("<xf numFmtId='{}'/>", if code.len() == 2 { code.to_owned() } else { id.to_string() });
    }
    let unused = "<cellStyleXfs><xf numFmtId='14'/></cellStyleXfs>";
    let rest = [
        ("[Content_Types].xml", "<Types/>".to_owned()),
        ("_rels/.rels", format!("<Relationships>{}</Relationships>", related("a", "officeDocument", "xl/main.xml"))),
        ("xl/main.xml", format!("<x:workbook><x:workbookPr {properties}/><x:sheets>{listed}</x:sheets></x:workbook>")),
        ("xl/_rels/main.xml.rels", format!("<Relationships>{links}</Relationships>")),
        (
            "xl/looks.xml",
            format!("<styleSheet><numFmts>{codes}</numFmts>{unused}<cellXfs>{styles}</cellXfs></styleSheet>"),
        ),
        ("xl/words.xml", format!("<sst>{STRINGS}</sst>")),
    ];
    parts.into_iter().chain(rest.map(|(name, text)| (name.to_owned(), text))).collect()
}

fn book(properties: &str, sheets: &[(&str, &str)]) -> Vec<u8> {
    zip(&Vec::from_iter(parts(properties, sheets).iter().map(|(name, text)| (&**name, text))))
}

fn sheet(rows: &str) -> Vec<u8> {
    book("", &[("name='One'", rows)])
}

/// Rows and cells without references, from lines of fields.
pub fn rows(lines: &str) -> String {
    let cell = |text: &str| match text.parse::<f64>() {
        _ if text.is_empty() => "<c/>".to_owned(),
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!("<c t='inlineStr'><is><t>{text}</t></is></c>"),
    };
    lines.lines().map(|line| format!("<row>{}</row>", String::from_iter(line.split(',').map(cell)))).collect()
}

#[test]
fn cells() {
    let cases = [
        ("><v>0.10000000000000001</v>", "numeric / 0.1"),
        ("><v>1.5E+3</v>", "int8 / 1500"),
        ("><v>9007199254740993</v>", "int8 / 9007199254740993"),
        ("t='s'><v>1</v>", "text / name"),
        ("t='inlineStr'><is><t xml:space='preserve'> a_x000D_&amp;_x005F_x0041_ </t></is>", "text /  a\r&_x0041_ "),
        ("t='inlineStr'><is><t>_xD83D__xDE00_</t></is>", "text / 😀"),
        ("t='inlineStr'><is><t>01220</t></is>", "text / 01220"),
        ("t='str'><f>A1</f><v>12</v>", "text / 12"),
        ("><f>1+1</f><v>2</v>", "int8 / 2"),
        ("t='b'><v>1</v>", "bool / t"),
        ("t='e'><v>#DIV/0!</v>", "text / #DIV/0!"),
        ("t='d'><v>2021-01-02T00:00:00Z</v>", "date / 2021-01-02"),
        ("t='d'><v>2021-01-02T10:10:10</v>", "timestamp / 2021-01-02 10:10:10"),
        ("s='1'><v>44198</v>", "date / 2021-01-02"),
        ("s='1'><v>44198.5</v>", "timestamp / 2021-01-02 12:00:00"),
        ("s='1'><v>59</v>", "date / 1900-02-28"),
        ("s='1'><v>60</v>", "text / 1900-02-29"),
        ("s='1'><v>61</v>", "date / 1900-03-01"),
        ("s='1'><v>-5</v>", "int8 / -5"),
        ("s='1'><v>1e20</v>", "numeric / 100000000000000000000"),
        ("s='2'><v>44198.999999999</v>", "date / 2021-01-03"),
        ("s='3'><v>0.42372685185185183</v>", "time / 10:10:10"),
        ("s='4'><v>10.632060185185185</v>", "text / 255:10:10"),
        ("s='5'><v>44198</v>", "date / 2021-01-02"),
        ("s='6'><v>-1.5</v>", "text / -36:00:00"),
        ("s='7'><v>1220</v>", "text / 01220"),
        ("s='8'><v>12345678</v>", "text / 012-34-5678"),
        ("s='9'><v>3</v>", "int8 / 3"),
        ("s='10'><v>3.256</v>", "numeric / 3.256"),
    ];
    for (cell, column) in cases {
        let rows = format!("<row><c t='s'><v>0</v></c></row><row><c {cell}</c></row>");
        check_with("t.xlsx", sheet(&rows), &[], &format!("id {column}"));
    }
    let later = book("date1904='1'", &[("name='One'", "<row><c s='1'><v>42736</v></c></row>")]);
    check_with("t.xlsx.gz", gzip(&later), &[], "column1 date / 2021-01-02");
}

#[test]
fn missing_and_damaged_values() {
    let cells = ["<c t='e'><v>#N/A</v></c>", "<c><f>A1</f></c>", "<c t='s'><v>2</v></c>", "<c t='s'><v>3</v></c>"];
    let more = String::from_iter(cells.map(|cell| format!("<row><c><v>2</v></c>{cell}</row>")));
    let loaded = load("t.xlsx", sheet(&(rows("a,b\n1,5") + &more)), &[]).unwrap();
    assert_eq!(loaded.table(), "a int8|b int8 / 1|5 / 2|NULL / 2|NULL / 2|NULL");
    loaded.reports("without their results as null (the first in B4)");
    has_words(&loaded.bad[0], &["t.xlsx, row 6", "B6"]);
}

#[test]
fn the_table_is_found_beneath_titles() {
    let (bytes, table) =
        (sheet(&rows("Stock report\n\n,,id,name\n,,1,Ada\n\n,,2,Bo")), "id int8|name text / 1|Ada / 2|Bo");
    has_words(&check_with("t.xlsx", &bytes, &[], table).report, &["Stock report", "header at row 3", "1 empty row"]);
    check_with("t.xlsx", &bytes, &[("skip", "2")], table);
    let late = rows("id\n1") + "<row r='900'><c r='C900'><v>7</v></c></row>";
    check_with("t.xlsx", sheet(&late), &[], "id int8|column3 int8 / 1|NULL / NULL|7");
}

#[test]
fn sheets() {
    let [hidden, first, second] = ["h\n1", "a\n2", "b\n3"].map(rows);
    let all =
        [("name='H' state='hidden'", &*hidden), ("name='Empty'", ""), ("name='A'", &first), ("name='1'", &second)];
    let bytes = book("", &all);
    check_with("t.xlsx", &bytes, &[], "a int8 / 2").reports("sheet \"A\" (not \"H\", \"Empty\", \"1\")");
    for (name, table) in [("h", "h int8 / 1"), ("1", "b int8 / 3"), ("3", "a int8 / 2"), ("Empty", "")] {
        check_with("t.xlsx", &bytes, &[("sheet", name)], table);
    }
    refused(load("t.xlsx", &bytes, &[("sheet", "B")]), &["22023", "\"H\", \"Empty\", \"A\", \"1\""]);
    refused(load("t.xlsb", zip(&[("xl/workbook.bin", "")]), &[]), &["0A000", "xlsb"]);
    refused(load("t.docx", zip(&[("[Content_Types].xml", "")]), &[]), &["22P04"]);
}

#[test]
fn only_values_count_towards_limits() {
    let styled = format!("<row><c><v>1</v></c>{}<c r='XFD2'><v>2</v></c></row>", "<c s='1'/>".repeat(16_000));
    let bytes = sheet(&(rows("a") + &styled + "<row r='1048576'><c r='XFD1048576' s='1'/></row>"));
    check_with("t.xlsx", &bytes, &[("header", "true"), ("skip", "0")], "a int8|column16384 int8 / 1|2");
    refused(load("t.xlsx", &bytes, &[("max_bytes", "100000")]), &["54000", "max_bytes"]);
    refused(load("t.xlsx", sheet(&rows(&"1,".repeat(1601))), &[]), &["54011"]);
}
