//! What is built in: countries, their regions, US ZIP codes and the world's larger towns.
//!
//! `cargo xtask facts` writes the tables. Each is unpacked when it is first asked for, and kept for good.

mod countries;
mod country_names;
mod regions;
mod towns;
mod us;

pub use countries::{Country, countries, country};
pub use country_names::{country_key, country_keys_like, country_named, is_latin};
pub use regions::Region;
pub use towns::{Town, towns_named};
pub use us::{UsCity, Zip, us_cities_in, us_cities_named, zip};

/// The first line of each table.
pub const VERSION: &str = "weir-facts 1";

/// Degrees north and east.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub lat: f64,
    pub lon: f64,
}

impl Point {
    /// On a flat map, which is close enough to tell near from far.
    pub fn km_to(self, other: Point) -> f64 {
        const KM_IN_A_DEGREE: f64 = 111.2;
        let east = (self.lon - other.lon + 540.0).rem_euclid(360.0) - 180.0;
        KM_IN_A_DEGREE * (self.lat - other.lat).hypot(east * self.lat.to_radians().cos())
    }
}

/// The form in which the names of places are looked up: folded, with no spaces, and with the usual abbreviations spelt
/// out. `St. Louis` and `SAINT LOUIS` have one key, as do `De Kalb` and `DeKalb`, and `U.S.A.` and `USA`.
pub fn key(name: &str) -> String {
    let folded = weir_spelling::fold(name);
    if !folded.contains(' ') {
        return folded;
    }
    let are_initials = folded.split(' ').all(|word| word.len() <= 2);
    let mut key = String::with_capacity(folded.len() + 4);
    for (at, word) in folded.split(' ').enumerate() {
        key.push_str(match (at, word) {
            _ if are_initials => word,
            (0, "the") | (_, "and") => "",
            (0, "n" | "no") => "north",
            (0, "s" | "so") => "south",
            (0, "e") => "east",
            (0, "w") => "west",
            (_, "st" | "sankt") => "saint",
            (_, "ste") => "sainte",
            (_, "ft") => "fort",
            (_, "mt") => "mount",
            (_, "hts" | "hgts") => "heights",
            (_, "spgs") => "springs",
            (_, "bch") => "beach",
            (_, "twp") => "township",
            (_, "vlg") => "village",
            _ => word,
        });
    }
    key
}

/// The rows of a table, each of `N` cells.
fn rows<const N: usize>(packed: &[u8]) -> impl Iterator<Item = [&'static str; N]> {
    weir_spelling::built_in_table(packed, VERSION).map(|line| {
        let mut cells = line.split('\t');
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    })
}

fn items(list: &'static str) -> impl Iterator<Item = &'static str> + Clone {
    list.split_terminator('|')
}

fn point(lat: &str, lon: &str) -> Option<Point> {
    Some(Point { lat: lat.parse().ok()?, lon: lon.parse().ok()? })
}
