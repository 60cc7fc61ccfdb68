//! ZIP codes, with the cities that the post gives them, and the other places of the US that have 500 people or more.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::{Point, items, key, point, rows};

pub struct UsCity {
    /// A territory's code, or the forces' `AA`, `AE` or `AP`, counts as a state's.
    pub state: &'static str,
    pub name: &'static str,
    pub key: Box<str>,
    pub centre: Option<Point>,
    zips: Range<u32>,
}

pub struct Zip {
    pub code: &'static str,
    pub centre: Option<Point>,
    city: u32,
}

/// By its five digits.
pub fn zip(code: &str) -> Option<&'static Zip> {
    TABLES.by_code.get(code).map(|&at| &TABLES.zips[at as usize])
}

/// By the [`key`] of a name.
pub fn us_cities_named(key: &str) -> &'static [&'static UsCity] {
    static BY_NAME: LazyLock<Vec<&UsCity>> = LazyLock::new(|| {
        let mut cities: Vec<_> = TABLES.cities.iter().collect();
        cities.sort_by_key(|city| &city.key);
        cities
    });
    static RUNS: LazyLock<HashMap<&str, &[&UsCity]>> =
        LazyLock::new(|| BY_NAME.chunk_by(|a, b| a.key == b.key).map(|run| (&*run[0].key, run)).collect());
    RUNS.get(key).copied().unwrap_or_default()
}

pub fn us_cities_in(state: &str) -> &'static [UsCity] {
    let cities = &TABLES.cities;
    &cities[cities.partition_point(|it| it.state < state)..cities.partition_point(|it| it.state <= state)]
}

impl UsCity {
    /// Those for which this is the post's own name. A small place or a part of a city has none.
    pub fn zips(&self) -> &'static [Zip] {
        &TABLES.zips[self.zips.start as usize..self.zips.end as usize]
    }
}

impl Zip {
    pub fn city(&self) -> &'static UsCity {
        &TABLES.cities[self.city as usize]
    }
}

#[derive(Default)]
struct Tables {
    /// By state.
    cities: Vec<UsCity>,
    /// By city.
    zips: Vec<Zip>,
    by_code: HashMap<&'static str, u32>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let mut tables = Tables::default();
    let place = |text: &str| text.split_once(' ').and_then(|(lat, lon)| point(lat, lon));
    for [state, name, centre, zips] in rows(include_bytes!("../../facts/us.tsv.gz")) {
        let first = tables.zips.len();
        for (code, centre) in items(zips).filter_map(|zip| zip.split_once(' ')) {
            tables.by_code.insert(code, tables.zips.len() as u32);
            tables.zips.push(Zip { code, centre: place(centre), city: tables.cities.len() as u32 });
        }
        let centre = place(centre).or_else(|| tables.zips.get(first)?.centre);
        let zips = first as u32..tables.zips.len() as u32;
        tables.cities.push(UsCity { state, name, key: key(name).into(), centre, zips });
    }
    tables
});
