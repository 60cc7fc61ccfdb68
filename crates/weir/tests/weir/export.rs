//! `COPY ... TO` in each format, and what it leaves in the folder.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};

use weir::{Connection, Database, Files, Options};

use crate::process::Home;

const FORMATS: [&str; 8] = ["text", "csv", "binary", "json", "parquet", "xlsx", "xml", "fixed"];

/// The options for writing and for reading it.
fn options(format: &str, widths: &str) -> (String, String) {
    match format {
        "fixed" => (format!("FORMAT fixed, HEADER, WIDTHS '{widths}'"), format!("widths = '{widths}'")),
        _ => (format!("FORMAT {format}"), format!("format = {format}")),
    }
}

/// A connection that may use the folder `files`.
fn connect(home: &Home) -> Connection {
    fs::create_dir(home.path("files")).unwrap();
    let options = Options { files: Files::Under(vec![home.path("files")]), ..Options::default() };
    Database::open_with(options).unwrap().connect().unwrap()
}

fn names(home: &Home) -> Vec<String> {
    let entries = fs::read_dir(home.path("files")).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn what_is_exported_imports_as_it_was() {
    let home = Home::new();
    let mut weir = connect(&home);
    let rows = "CREATE TABLE t AS SELECT n AS id, 'caf\u{e9} <' || n || '>' AS firm, '0' || n AS zip,
        (n / 4.0)::numeric(8,2) AS price, nullif(date '2024-01-01' + n, '2024-01-03') AS due FROM generate_series(1, 3000) n";
    weir.execute(rows).unwrap();
    let all = "SELECT id, firm, zip, price::numeric(8,2), due FROM";
    let wanted = weir.query(&format!("{all} t ORDER BY id"), &[]).unwrap().lines();
    for format in &FORMATS[3..] {
        let (writing, reading) = options(format, "5, 20, 8, 8, 12");
        assert_eq!(weir.execute(&format!("COPY t TO 'out.{format}' ({writing})")).unwrap(), 3000);
        let mut sent = Vec::new();
        assert_eq!(weir.copy_out(&format!("COPY t TO STDOUT ({writing})"), &mut sent).unwrap(), 3000);
        assert!(sent == fs::read(home.path(&format!("files/out.{format}"))).unwrap(), "{format}");
        weir.execute(&format!("IMPORT INTO from_{format} FROM 'out.{format}' WITH ({reading})")).unwrap();
        assert!(weir.query(&format!("{all} from_{format} ORDER BY id"), &[]).unwrap().lines() == wanted, "{format}");
    }
}

#[test]
fn the_name_does_not_choose_the_format() {
    let home = Home::new();
    connect(&home).execute("COPY (SELECT 1, NULL) TO 'out.parquet'").unwrap();
    assert_eq!(fs::read(home.path("files/out.parquet")).unwrap(), b"1\t\\N\n");
}

#[test]
fn a_failure_leaves_the_folder_as_it_was() {
    let home = Home::new();
    let mut weir = connect(&home);
    home.write("files/earlier", "yesterday's");
    let rows = "(SELECT repeat('x', 200) AS pad, 1 / (3000 - n) AS n FROM generate_series(1, 3000) n)";
    for (format, name) in FORMATS.iter().flat_map(|format| [(format, "earlier"), (format, "new")]) {
        let error = weir.execute(&format!("COPY {rows} TO '{name}' ({})", options(format, "200, 5").0)).unwrap_err();
        assert_eq!(error.code.as_str(), "22012", "{format}");
        assert_eq!(names(&home), ["earlier"]);
        assert_eq!(fs::read(home.path("files/earlier")).unwrap(), b"yesterday's");
    }
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() {
    let home = Home::new();
    let mut weir = connect(&home);
    home.write("files/private", "old");
    fs::set_permissions(home.path("files/private"), Permissions::from_mode(0o660)).unwrap();
    symlink("private", home.path("files/link")).unwrap();
    weir.execute("COPY (SELECT 1) TO 'link'").unwrap();
    assert_eq!(fs::read(home.path("files/private")).unwrap(), b"1\n");
    assert_eq!(home.path("files/private").metadata().unwrap().permissions().mode() & 0o777, 0o660);
    assert!(home.path("files/link").is_symlink() && names(&home) == ["link", "private"]);
}

#[test]
fn nothing_is_written_outside_the_folder() {
    let home = Home::new();
    let mut weir = connect(&home);
    home.write("outside", "old");
    symlink("../outside", home.path("files/link")).unwrap();
    symlink("../absent", home.path("files/dangling")).unwrap();
    symlink("..", home.path("files/up")).unwrap();
    let refusals = ["../outside", "../absent", "link", "dangling", "up/absent", "up"].map(|name| (name, "42501"));
    for (name, code) in refusals.into_iter().chain([("missing/out", "58P01"), (".", "42809")]) {
        assert_eq!(weir.execute(&format!("COPY (SELECT 1) TO '{name}'")).unwrap_err().code.as_str(), code, "{name}");
    }
    assert!(fs::read(home.path("outside")).unwrap() == b"old" && !home.path("absent").exists());
}

#[test]
fn a_descriptor_is_written_in_place() {
    let home = Home::new();
    let printed = home.run(&["sql", "--format", "csv", "-c", "COPY (SELECT 1) TO '/dev/stdout'"]).output();
    assert_eq!(printed, "1\n");
}

#[test]
fn text_reaches_a_driver_in_whole_characters() {
    let home = Home::new();
    let server = home.serve(&[]);
    let (mut client, mut piece, mut pieces) = (server.connect(), vec![0; 1 << 20], Vec::new());
    let mut reader =
        client.copy_out("COPY (SELECT repeat('\u{20ac}', 100000) AS long) TO STDOUT (FORMAT json)").unwrap();
    while let length @ 1.. = reader.read(&mut piece).unwrap() {
        pieces.push(String::from_utf8(piece[..length].to_vec()).unwrap());
    }
    assert!(pieces.len() > 1);
    let row: serde_json::Value = serde_json::from_str(&pieces.concat()).unwrap();
    assert!(row["long"] == "\u{20ac}".repeat(100_000));
}
