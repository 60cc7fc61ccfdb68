//! Columns' names, as identifiers that need no quotes.

use hashbrown::HashSet;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const NAME_BYTES: usize = 63;
/// Those that every table has.
const TAKEN: [&str; 6] = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"];

/// What is left of a name when case, spacing and punctuation are ignored.
pub fn squashed(name: &str) -> String {
    words(name).concat()
}

/// `place` counts from 0, and names a column that has no letter or digit.
pub(crate) fn identifier(name: &str, place: usize) -> String {
    let mut name = words(name).join("_");
    match name.chars().next() {
        None => return format!("column{}", place + 1),
        Some(first) if first.is_ascii_digit() => name.insert(0, '_'),
        Some(_) if TAKEN.contains(&name.as_str()) => name.push('_'),
        Some(_) => {}
    }
    name.truncate(name.floor_char_boundary(NAME_BYTES));
    name
}

/// Numbers the second and later of each name.
pub(crate) fn distinct(names: &[String]) -> Vec<String> {
    let (mut taken, mut seen): (HashSet<String>, _) = (names.iter().cloned().collect(), HashSet::new());
    let mut unique = |name: &String| {
        let numbered = (2..).map(|number| {
            let suffix = format!("_{number}");
            format!("{}{suffix}", &name[..name.floor_char_boundary(NAME_BYTES - suffix.len())])
        });
        let mut free = numbered.filter(|numbered| taken.insert(numbered.clone()));
        if seen.insert(name.clone()) { name.clone() } else { free.next().unwrap_or_default() }
    };
    names.iter().map(&mut unique).collect()
}

fn words(name: &str) -> Vec<String> {
    let name: String = name[..name.floor_char_boundary(16 * NAME_BYTES)].nfc().flat_map(char::to_lowercase).collect();
    let words = name.split(|next: char| !next.is_alphanumeric() && !is_combining_mark(next));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
