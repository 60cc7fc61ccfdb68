//! Headers, names, and the types and spellings of columns.

use std::sync::Arc;

use weir_files::{Input, Options, Survey};
use weir_types::{Locale, Type};

use crate::load::{check, check_with, crew, has_words, load, load_as, refused};

#[test]
fn titles_and_headers() {
    let table = "id int8|name text|qty int8 / 1|Ada|5 / 2|Bo|6";
    let above =
        ["", "Stock\n", "Stock,,\n,,\n", "Report:,Stock\nDate:,2024-01-31\n\n", "# by hand\n# at noon, twice\n"];
    for titles in above {
        check_with("t.csv", format!("{titles}id,name,qty\n1,Ada,5\n2,Bo,6\n"), &[], table);
    }
    check_with("t.csv", "id,name,qty\n,,kg\n1,Ada,5\n2,Bo,6\n", &[], table)
        .reports("second header row left out (\"kg\")");
    check_with("t.csv", "a,b,c\nid,name,qty\n1,Ada,5\n2,Bo,6\n", &[("skip", "1")], table);
    check_with("t.csv", "a,b\nc,d\n", &[("header", "false")], "column1 text|column2 text / a|b / c|d");
    check_with("t.csv", "item,n\nnail,1\nTotal,1\n", &[], "item text|n int8 / nail|1 / Total|1").reports("line 3 kept");
    check(
        "t.csv",
        &[
            ("1,Ada\n2,Bo\n", "column1 int8|column2 text / 1|Ada / 2|Bo"),
            ("1\nab\ncd\n", "column1 text / 1 / ab / cd"),
            ("id,n\n,absent\n1,5\n2,6\n", "id int8|n text / NULL|absent / 1|5 / 2|6"),
            ("id,n\nnew,n/a\n1,5\n2,6\n", "id text|n int8 / new|NULL / 1|5 / 2|6"),
            ("Customers\nname,city\nAda,Bath\nBo,Hull\n", "name text|city text / Ada|Bath / Bo|Hull"),
            ("Our customers\nLast name;Town;Land\nAda;Bath;UK\n", "last_name text|town text|land text / Ada|Bath|UK"),
            ("Full name\nSmith,Ada\nDoe,Bo\n", "full_name text / Smith,Ada / Doe,Bo"),
            ("city,land\nBath,UK\n", "city text|land text / Bath|UK"),
            ("land,2023,2024\nUK,5,6\nFR,7,8\n", "land text|_2023 int8|_2024 int8 / UK|5|6 / FR|7|8"),
            (",a\n0,x\n1,y\n", "column1 int8|a text / 0|x / 1|y"),
            ("Unit Price (£),a!b,a%b,ctid\n1,2,3,4\n", "unit_price int8|a_b int8|a_b_2 int8|ctid_ int8 / 1|2|3|4"),
        ],
    );
}

#[test]
fn a_column_takes_the_type_that_keeps_all_its_values() {
    let cases = [
        ("1 -2 NA", "int8", "1 -2 NULL"),
        ("94107 01220", "text", "94107 01220"),
        ("1.10 2", "numeric", "1.10 2"),
        ("133245162327228051 99999999999999999999", "numeric", "133245162327228051 99999999999999999999"),
        ("1012 1e3", "numeric", "1012 1000"),
        ("1.5e-3 2", "numeric", "0.0015 2"),
        ("12E3 4411", "text", "12E3 4411"),
        ("+4930123 +4420456", "text", "+4930123 +4420456"),
        ("10.100.200.255 10.100.200.254", "text", "10.100.200.255 10.100.200.254"),
        ("1,234.5 12", "numeric", "1234.5 12"),
        ("1.5 NaN -inf", "numeric", "1.5 NaN -Infinity"),
        ("US NA", "text", "US NA"),
        ("1 \\N n/a #N/A -", "int8", "1 NULL NULL NULL NULL"),
        ("yes No null", "bool", "t f NULL"),
        ("F F", "text", "F F"),
        ("2024-01-31 NA", "date", "2024-01-31 NULL"),
        ("2024-02-30 2024-01-31", "text", "2024-02-30 2024-01-31"),
        ("03/04/2024 25/12/2024", "date", "2024-04-03 2024-12-25"),
        ("13/01/2024 01/13/2024", "text", "13/01/2024 01/13/2024"),
        ("2024-01-05 03/10/2024", "text", "2024-01-05 03/10/2024"),
        ("1.2.10 1.3.11", "text", "1.2.10 1.3.11"),
        ("10:30:00 23:59:59.5", "time", "10:30:00 23:59:59.5"),
        ("2024-01-31T10:00:00+02:00", "timestamptz", "2024-01-31 08:00:00+00"),
        ("2024-01-31T10:00 2024-02-01", "timestamp", "2024-01-31 10:00:00 2024-02-01 00:00:00"),
        ("2024-01-31T10:00:00.123456789", "text", "2024-01-31T10:00:00.123456789"),
    ];
    for (values, ty, read) in cases {
        let rows = String::from_iter(values.split(' ').map(|value| format!("1\t{value}\n")));
        let loaded = load("t.tsv", format!("id\tv\n{rows}"), &[]).unwrap();
        let column = Vec::from_iter(loaded.rows.iter().map(|row| row[1].to_string())).join(" ");
        assert_eq!((loaded.columns[1].1.catalog_name(), &*column), (ty, read), "{values}");
    }
}

#[test]
fn what_reads_two_ways_is_refused_until_an_option_says_which() {
    let dates = "id,shipped\n1,03/04/2024\n";
    refused(load("t.csv", dates, &[]), &["line 2", "shipped", "date_format"]);
    check_with("t.csv", dates, &[("date_format", "MM/DD/YYYY")], "id int8|shipped date / 1|2024-03-04");
    check_with("t.csv", "d\n20240131\n", &[("date_format", "YYYYMMDD")], "d date / 2024-01-31");
    let numbers = "id;total\n1;1.234\n";
    refused(load("t.csv", numbers, &[]), &["total", "1.234", "decimal"]);
    check_with("t.csv", numbers, &[("decimal", ",")], "id int8|total int8 / 1|1234");
    check_with("t.csv", numbers, &[("decimal", ".")], "id int8|total numeric / 1|1.234");
    check_with("t.csv", "rate;total\n0,5;1.234\n", &[], "rate numeric|total int8 / 0.5|1234");
}

#[test]
fn the_last_row_of_a_large_file_counts() {
    let rows = format!("1,03/04/2024,{}\n", "x".repeat(100)).repeat(8000);
    let loaded = load("t.csv", format!("code,day,note\n{rows}007,25/12/2024,y\n"), &[]).unwrap();
    assert_eq!((loaded.columns[0].1, loaded.rows[0][1].to_string()), (Type::Text, "2024-04-03".to_owned()));
}

#[test]
fn a_value_is_rounded_only_when_asked() {
    let read =
        |given| load_as("t.csv", "n,d\n1.5,2024-01-31 10:00\n", given, &[Type::Int4, Type::Date], &crew()).unwrap();
    has_words(&read(&[]).bad[0], &["line 2", "1.5", "would not keep"]);
    assert_eq!(read(&[("round", "true")]).lines(), ["2|2024-01-31"]);
}

#[test]
fn files_are_matched_by_their_names_and_the_table_tells_the_header() {
    let texts = [("1.csv", "Staff,list\nName,Home Town\nAda,Bath\n"), ("2.csv", "home_town;NAME;Age\nHull;Bo;41\n")];
    let inputs = texts.map(|(name, text)| Input::of(name, text.as_bytes().to_vec()));
    let (expected, mut options) = ([("name", Type::Text), ("hometown", Type::Text)], Options::default());
    options.types.push((Some("AGE".to_owned()), Type::Int2));
    let survey = Arc::new(Survey::new(&inputs, options, &expected, &crew(), &mut |_| Ok(())).unwrap());
    let wanted = survey.natural().unwrap();
    let columns = Vec::from_iter(wanted.iter().map(|it| (&*survey.columns()[it.column].name, it.ty)));
    assert_eq!(columns, [("name", Type::Text), ("home_town", Type::Text), ("age", Type::Int2)]);
    has_words(&survey.report(&wanted).unwrap(), &["header at line 2", "lacks the column in age"]);
    let batches = survey.read(&wanted, &Locale::default(), &crew()).unwrap().map(Result::unwrap);
    let rows = Vec::from_iter(batches.map(|it| (it.places.place(0), it.places.raw(0), it.columns[2].null_count())));
    assert_eq!(
        rows,
        [("1.csv, line 3".into(), "Ada,Bath".into(), 1), ("2.csv, line 2".into(), "Hull;Bo;41".into(), 0)]
    );
}

#[test]
fn options() {
    check_with("t.csv", "a,b\n-1,x\n2,-1\n", &[("null", "-1")], "a int8|b text / NULL|x / 2|NULL");
    check_with("t.csv", "a b\n1 \"x\n", &[("delimiter", " "), ("quote", "")], "a int8|b text / 1|\"x");
    refused(load("t.csv", "a\n", &[("delimeter", ",")]), &["22023", "delimiter"]);
    refused(load("t.csv", "a\n", &[("sheet", "x")]), &["0A000", "sheet"]);
    check_with("data", "[{\"a\": 1}]", &[], "a int8 / 1");
    check_with("data", "<r><a>1</a></r>", &[], "a int8 / 1");
}
