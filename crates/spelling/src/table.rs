//! The tables of words that are built in: gzipped text, whose first line is the version of its format.

use std::io::Read;

use flate2::read::GzDecoder;

/// The lines after the version. They stay in memory for good, so call it once for each table.
///
/// # Panics
/// If the table has another version, which only a fault of the build can cause.
pub fn built_in_table(packed: &[u8], version: &str) -> std::str::Lines<'static> {
    let mut text = String::new();
    GzDecoder::new(packed).read_to_string(&mut text).expect("a built-in table is gzipped text");
    let mut lines = Box::leak(text.into_boxed_str()).lines();
    assert_eq!(lines.next(), Some(version), "a built-in table has another format; generate it again with xtask");
    lines
}
