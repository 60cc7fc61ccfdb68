//! Tables for the tests: written out, or generated with their truth.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use fastrand::Rng;
use weir_matching::{Column, Host, Index, Member, Records, Row, Stopped, THRESHOLD, Typed, duplicates};

pub struct Threads(pub usize);

impl Host for Threads {
    fn threads(&self) -> usize {
        self.0
    }

    fn check(&self) -> Result<(), Stopped> {
        Ok(())
    }

    fn hold(&self, _: usize) -> Result<(), Stopped> {
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The thing that each row stands for, if the table is generated.
    pub truth: Vec<usize>,
}

pub fn cells(line: &str) -> Vec<String> {
    line.split('|').map(|cell| cell.trim().to_owned()).collect()
}

pub fn values(row: &[String]) -> Vec<Option<&str>> {
    row.iter().map(|cell| Some(cell.as_str()).filter(|cell| !cell.is_empty())).collect()
}

impl Table {
    /// A header and rows, with `|` between cells.
    pub fn new(text: &str) -> Table {
        let mut lines = text.trim().lines().map(cells);
        Table { header: lines.next().unwrap(), rows: lines.collect(), truth: Vec::new() }
    }

    /// Households of one to `largest` people, each of whom has one to three rows with a mistake or two.
    pub fn people(households: usize, largest: usize, seed: u64) -> Table {
        let (mut random, mut table) = (Rng::with_seed(seed), Table::new("first_name|last_name|born|street|city|phone"));
        let [given, families, streets, cities] =
            [200, 1000, 300, 20].map(|count| Vec::from_iter((0..count).map(|_| word(&mut random))));
        for _ in 0..households {
            let pick = |random: &mut Rng, list: &[String]| random.choice(list).unwrap().clone();
            let (family, city) = (pick(&mut random, &families), pick(&mut random, &cities));
            let street = format!("{} {} Road", random.u32(1..300), pick(&mut random, &streets));
            let phone = format!("020 {}", random.u32(10_000_000..99_999_999));
            for _ in 0..random.usize(1..=largest) {
                let born = format!("{}-{:02}-{:02}", random.u32(1930..2010), random.u32(1..13), random.u32(1..29));
                let person =
                    [pick(&mut random, &given), family.clone(), born, street.clone(), city.clone(), phone.clone()];
                let thing = table.rows.len();
                for copy in 0..random.usize(1..=3) {
                    let mut row = person.to_vec();
                    (0..copy).for_each(|_| spoil(&mut row, &mut random));
                    table.push(row, thing);
                }
            }
        }
        table
    }

    pub fn push(&mut self, row: Vec<String>, thing: usize) {
        self.rows.push(row);
        self.truth.push(thing);
    }

    pub fn records(&self) -> Records {
        let column = |name: &String| Column { name: name.clone(), typed: Typed::Text, kind: None };
        let mut records = Records::new(&Vec::from_iter(self.header.iter().map(column)));
        self.rows.iter().for_each(|row| _ = records.push(&values(row)));
        records
    }

    pub fn index(&self) -> Index {
        Index::train(self.records(), &Threads(2)).unwrap()
    }

    pub fn members(&self) -> Vec<Member> {
        duplicates(self.records(), THRESHOLD, &Threads(2)).unwrap()
    }

    /// The clusters of more than one row.
    pub fn groups(&self) -> Vec<Vec<Row>> {
        groups(&self.members())
    }

    /// Precision and recall, over the pairs of rows that share a cluster.
    pub fn quality(&self) -> [f64; 2] {
        let clusters = Vec::from_iter(self.members().iter().map(|member| member.cluster));
        let right = pairs(clusters.iter().zip(&self.truth));
        [right / pairs(&clusters), right / pairs(&self.truth)]
    }
}

pub fn groups(members: &[Member]) -> Vec<Vec<Row>> {
    let mut groups = BTreeMap::<Row, Vec<Row>>::new();
    members.iter().for_each(|member| groups.entry(member.cluster).or_default().push(member.row));
    groups.into_values().filter(|rows| rows.len() > 1).collect()
}

pub fn word(random: &mut Rng) -> String {
    let letter = |at: usize| {
        *random.choice(if at.is_multiple_of(2) { &b"bdfgklmnprstvz"[..] } else { b"aeiou" }).unwrap() as char
    };
    (0..7).map(letter).collect()
}

fn spoil(row: &mut [String], random: &mut Rng) {
    let cell = &mut row[random.usize(..row.len())];
    if cell.is_empty() || random.u8(..4) == 0 {
        return cell.clear();
    }
    let at = random.usize(..cell.len());
    let slip = if cell.as_bytes()[at].is_ascii_digit() { random.digit(10) } else { random.lowercase() };
    cell.replace_range(at..=at, &slip.to_string());
}

fn pairs<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> f64 {
    let mut counts = HashMap::<K, f64>::new();
    keys.into_iter().for_each(|key| *counts.entry(key).or_default() += 1.0);
    counts.values().map(|count| count * (count - 1.0) / 2.0).sum()
}
