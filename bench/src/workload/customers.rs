//! Made-up rows in the shape of TPC-DS's customer table, as CSV files that are generated once for each size.
//!
//! The file of the second night has the same keys in the same order. One row in each ten has moved, and has another
//! address and e-mail address.

use std::fmt::Display;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;
use tempfile::NamedTempFile;

use crate::install;
use crate::options::Options;

pub const KEY: &str = "c_customer_id";
pub const COLUMNS: [(&str, &str); 18] = [
    ("c_customer_sk", "int"),
    (KEY, "text"),
    ("c_current_cdemo_sk", "int"),
    ("c_current_hdemo_sk", "int"),
    ("c_current_addr_sk", "int"),
    ("c_first_shipto_date_sk", "int"),
    ("c_first_sales_date_sk", "int"),
    ("c_salutation", "text"),
    ("c_first_name", "text"),
    ("c_last_name", "text"),
    (FLAG, "text"),
    ("c_birth_day", "int"),
    ("c_birth_month", "int"),
    ("c_birth_year", "int"),
    ("c_birth_country", "text"),
    ("c_login", "text"),
    ("c_email_address", "text"),
    ("c_last_review_date_sk", "int"),
];
pub const ROWS_PER_CHANGE: u64 = 10;

/// `Y` or `N`, which one reader takes as text and another as a boolean.
const FLAG: &str = "c_preferred_cust_flag";
const ROWS_PER_SCALE: u64 = 2_000_000;
const ROWS_PER_BAD_EMAIL: u64 = 1000;
/// As in TPC-DS, such a row lacks each of its optional values with even odds.
const PERCENT_WITH_GAPS: u8 = 7;
const NAMES: usize = 5000;
const COUNTRIES: usize = 200;
const SALUTATIONS: [&str; 6] = ["Mr.", "Mrs.", "Ms.", "Miss", "Dr.", "Sir"];
const DOMAINS: [&str; 3] = ["com", "org", "edu"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Night {
    First,
    Second,
}

pub fn rows(options: &Options) -> u64 {
    options.scaled(ROWS_PER_SCALE).next_multiple_of(ROWS_PER_CHANGE)
}

pub fn create_statement(table: &str) -> String {
    format!("CREATE TABLE {table} ({})", COLUMNS.map(|(name, ty)| format!("{name} {ty}")).join(", "))
}

/// A query for the number of rows in `from`, and a sum of their hashes over [`COLUMNS`] and `more`. All sides run it.
pub fn checksum(from: &str, more: &[&str]) -> String {
    let flag = format!("{FLAG}::boolean::int");
    let values = COLUMNS.iter().map(|(name, _)| if *name == FLAG { &*flag } else { name }).chain(more.iter().copied());
    let line = Vec::from_iter(values.map(|value| format!("coalesce({value}::text, '?')"))).join(", ");
    let hash = format!("translate(left(md5(concat_ws('|', {line})), 15), 'abcdef', '012345')::bigint");
    format!("SELECT count(*), sum({hash}) FROM {from}")
}

pub fn file(rows: u64, night: Night) -> Result<PathBuf> {
    let folder = install::cache()?.join(format!("customers-{rows}"));
    let file = folder.join(if night == Night::First { "first.csv" } else { "second.csv" });
    if !file.exists() {
        eprintln!("generating {}", file.display());
        fs::create_dir_all(&folder)?;
        let mut draft = BufWriter::with_capacity(1 << 20, NamedTempFile::new_in(&folder)?);
        generate(rows, night, &mut draft)?;
        // Or the system would write it out during a load, whose flushes would wait for that.
        draft.into_inner()?.persist(&file)?.sync_all()?;
    }
    Ok(file)
}

fn generate(rows: u64, night: Night, out: &mut impl Write) -> Result<()> {
    let (mut rng, mut moves, mut mover) = (Rng::with_seed(1), Rng::with_seed(2), 0);
    let [first_names, last_names] = [(); 2].map(|()| Vec::from_iter((0..NAMES).map(|_| word(&mut rng))));
    let countries = Vec::from_iter((0..COUNTRIES).map(|_| format!("{}IA", word(&mut rng).to_uppercase())));
    writeln!(out, "{}", COLUMNS.map(|(name, _)| name).join(","))?;
    for row in 0..rows {
        let id = String::from_iter((0..16).map(|at| char::from(b'A' + ((row + 1) >> ((at + 8) % 16 * 4) & 15) as u8)));
        let (first, last) = (&first_names[skewed(&mut rng)], &last_names[skewed(&mut rng)]);
        let (mut address, mut host, sale) = (rng.u64(1..=rows / 2), host_name(&mut rng), rng.u32(2_449_000..2_452_650));
        if row % ROWS_PER_CHANGE == 0 {
            mover = row + moves.u64(..ROWS_PER_CHANGE);
        }
        if night == Night::Second && row == mover {
            (address, host) = (rows / 2 + moves.u64(1..=rows / 2), host_name(&mut moves));
        }
        let at = if (row + 1) % ROWS_PER_BAD_EMAIL == 0 { '.' } else { '@' };
        let gaps = if rng.u8(..100) < PERCENT_WITH_GAPS { rng.u32(..) } else { 0 };
        let values: [&dyn Display; COLUMNS.len()] = [
            &(row + 1),
            &id,
            &rng.u32(1..=1_920_800),
            &rng.u32(1..=7200),
            &address,
            &(sale + 30),
            &sale,
            &SALUTATIONS[rng.usize(..SALUTATIONS.len())],
            first,
            last,
            &if rng.bool() { 'Y' } else { 'N' },
            &rng.u8(1..=28),
            &rng.u8(1..=12),
            &rng.u16(1924..=1992),
            &countries[rng.usize(..COUNTRIES)],
            &"",
            &format!("{first}.{last}{at}{host}"),
            &rng.u32(2_452_283..=2_452_648),
        ];
        for (column, value) in values.iter().enumerate() {
            if matches!(column, 0 | 1 | 4) || gaps >> column & 1 == 0 {
                write!(out, "{value}")?;
            }
            out.write_all(if column + 1 == values.len() { b"\n" } else { b"," })?;
        }
    }
    Ok(())
}

/// Two to four syllables, with a capital.
fn word(rng: &mut Rng) -> String {
    let pick = |rng: &mut Rng, letters: &[u8]| char::from(letters[rng.usize(..letters.len())]);
    let syllables =
        (0..[2, 2, 3, 3, 4][rng.usize(..5)]).flat_map(|_| [pick(rng, b"bdfgklmprstvz"), pick(rng, b"aeiou")]);
    let mut word = String::from_iter(syllables);
    word[..1].make_ascii_uppercase();
    word
}

/// The index of a name. Some are far more common than others.
fn skewed(rng: &mut Rng) -> usize {
    (rng.f64().powi(3) * NAMES as f64) as usize
}

fn host_name(rng: &mut Rng) -> String {
    let name = String::from_iter((0..rng.usize(1..=14)).map(|_| rng.alphanumeric()));
    format!("{name}.{}", DOMAINS[rng.usize(..DOMAINS.len())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenth_of_the_rows_change_overnight_and_keep_their_keys() {
        let [first, second] = [Night::First, Night::Second].map(|night| {
            let mut out = Vec::new();
            generate(5000, night, &mut out).unwrap();
            String::from_utf8(out).unwrap()
        });
        let changed = Vec::from_iter(first.lines().zip(second.lines()).filter(|(first, second)| first != second));
        assert_eq!(changed.len(), 500);
        assert!(changed.iter().all(|(first, second)| first.split(',').take(2).eq(second.split(',').take(2))));
        assert!(first.lines().all(|line| line.split(',').count() == COLUMNS.len()));
        assert!((110..135).contains(&(first.len() / 5000)), "{} bytes a row", first.len() / 5000);
    }
}
