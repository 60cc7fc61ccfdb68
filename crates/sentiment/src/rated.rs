//! The values of single English words, which `cargo xtask sentiment` takes from open lexicons and a model.
//!
//! The file is gzipped text: a line with the format's version, then a word, a tab and its value in tenths on each line.

use std::sync::LazyLock;

use foldhash::HashMap;
use weir_spelling::built_in_table;

pub const RATED_VERSION: &str = "weir rated words 1";

static VALUES: LazyLock<HashMap<&str, i8>> = LazyLock::new(|| {
    let rows = built_in_table(include_bytes!("../words/rated.tsv.gz"), RATED_VERSION);
    rows.filter_map(|row| row.split_once('\t').and_then(|(word, tenths)| Some((word, tenths.parse().ok()?)))).collect()
});

/// Zero for a word that is known to be neutral.
pub(crate) fn value(word: &str) -> Option<f32> {
    VALUES.get(word).map(|&tenths| f32::from(tenths) / 10.0)
}
