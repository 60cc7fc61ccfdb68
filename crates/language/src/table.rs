//! The generated tables: a line with the format's version, a line of credits, and then rows that start with a key.

use weir_spelling::built_in_table;

pub const TABLE_VERSION: &str = "weir language 1";

/// Each row's key and the rest of it. They stay in memory, so call it once for each table.
pub fn rows(packed: &[u8]) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    built_in_table(packed, TABLE_VERSION).skip(1).filter_map(|line| line.split_once('\t'))
}
