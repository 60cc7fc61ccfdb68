//! Invented records with the faults of real ones, each labelled with the thing that it stands for.
//!
//! Nothing here knows how Weir matches, or uses its word lists. The same size always gives the same records.

mod addresses;
mod companies;
mod dice;
mod papers;
mod people;
mod places;
mod products;
mod towns;
mod words;

use std::io::{self, Write};

pub use addresses::addresses;
pub use dice::Dice;
pub use people::people;

/// A name, and what generates the set with a number of rows.
pub type Kind = (&'static str, fn(usize) -> Set);

pub const KINDS: [Kind; 8] = [
    ("people", people),
    ("people-few-columns", people::few_columns),
    ("people-often-repeated", people::often_repeated),
    ("companies", companies::companies),
    ("places", places::places),
    ("products", products::products),
    ("bibliographies", papers::bibliographies),
    ("citations", papers::citations),
];

pub struct Set {
    pub columns: &'static [&'static str],
    /// In no order.
    pub records: Vec<Record>,
}

pub struct Record {
    /// Records of the same thing have the same number.
    pub truth: usize,
    /// Which of two tables to link it is in, 0 or 1. In a set with one table, 0.
    pub side: usize,
    /// Empty where a value is missing.
    pub fields: Vec<String>,
}

impl Set {
    /// Whether it is two tables to link, not one with duplicates.
    pub fn has_sides(&self) -> bool {
        self.records.iter().any(|record| record.side == 1)
    }

    /// Writes one side as CSV with a header. A record's `id` is its index.
    pub fn write_side(&self, side: usize, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "id,{}", self.columns.join(","))?;
        for (id, record) in self.records.iter().enumerate().filter(|(_, record)| record.side == side) {
            write!(out, "{id}")?;
            for field in &record.fields {
                match field.contains([',', '"']) {
                    true => write!(out, ",\"{}\"", field.replace('"', "\"\""))?,
                    false => write!(out, ",{field}")?,
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }

    /// Calls `add` until there are enough rows. It adds some related things, each as the list of its records.
    fn gather(
        columns: &'static [&'static str],
        rows: usize,
        mut add: impl FnMut(&mut Dice, &mut Vec<Vec<Record>>),
    ) -> Set {
        let (mut dice, mut records, mut things) = (Dice::of(&columns.concat(), 0), Vec::new(), Vec::new());
        while records.len() < rows {
            add(&mut dice, &mut things);
            for thing in things.drain(..) {
                let truth = records.len();
                records.extend(thing.into_iter().map(|record| Record { truth, ..record }));
            }
        }
        records.truncate(rows);
        dice.shuffle(&mut records);
        Set { columns, records }
    }
}

impl Record {
    fn new(fields: Vec<String>) -> Record {
        Record::on(0, fields)
    }

    fn on(side: usize, fields: Vec<String>) -> Record {
        Record { truth: 0, side, fields }
    }
}
