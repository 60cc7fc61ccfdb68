//! A user's own list of places, indexed for cleansing: from postcodes with their towns, down to single houses.
//!
//! Names are numbered, and everything else is a sorted array of numbers, so a house takes 20 bytes. The rows are summed up
//! at three levels: **towns**, **areas** (a postcode within a town) and **streets** (a name within an area).
//!
//! No answer depends on the order in which the rows came.

mod builder;
mod names;

use std::ops::Range;

pub use self::builder::{ReferenceBuilder, ReferenceRow};
pub(crate) use self::names::{NO_NAME, Name, Names};
use crate::facts::{Country, Point};
use crate::standard::{has_zip_codes, postcode};

/// A house is placed between its neighbours if they are no more rows away than this.
const NEIGHBOURS: usize = 16;

#[derive(Default)]
pub struct Reference {
    pub(crate) postcodes: Names,
    pub(crate) cities: Names,
    pub(crate) regions: Names,
    pub(crate) street_names: Names,
    /// What follows the digits of a house number.
    endings: Names,
    /// By postcode.
    areas: Vec<Area>,
    /// By city. One with several postcodes, or with streets, is given none.
    towns: Vec<Area>,
    /// The cities' names, by their keys.
    alphabet: Vec<Name>,
    streets: Vec<Street>,
    /// Places in `streets`: by postcode and name, and by city and name.
    by_postcode: Vec<u32>,
    by_city: Vec<u32>,
    /// By street and number.
    houses: Vec<House>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Place {
    pub country: Option<&'static Country>,
    pub region: Name,
    pub city: Name,
    pub postcode: Name,
}

#[derive(Clone, Copy)]
pub(crate) struct Area {
    pub place: Place,
    pub centre: Mean,
    has_streets: bool,
}

pub(crate) struct Street {
    pub place: Place,
    pub name: Name,
    pub centre: Mean,
    houses: Range<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct House {
    street: u32,
    number: u32,
    ending: Name,
    spot: Spot,
}

/// In ten-millionths of a degree, so that sums are exact.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Spot(i32, i32);

#[derive(Clone, Copy, Default)]
pub(crate) struct Mean(i64, i64, u32);

/// Where to look for a street.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Postcode(Name),
    City(Name),
}

impl Reference {
    pub fn bytes(&self) -> usize {
        let names = [&self.postcodes, &self.cities, &self.regions, &self.street_names, &self.endings];
        names.map(Names::bytes).iter().sum::<usize>()
            + (self.areas.capacity() + self.towns.capacity()) * size_of::<Area>()
            + self.streets.capacity() * size_of::<Street>()
            + (self.alphabet.capacity() + self.by_postcode.capacity() + self.by_city.capacity()) * size_of::<u32>()
            + self.houses.capacity() * size_of::<House>()
    }

    pub(crate) fn postcode(&self, code: &str, country: Option<&Country>) -> Option<Name> {
        let key = postcode_key(code, country);
        // A column of numbers has lost its zeros, and with no country they could not be put back.
        self.postcodes.find(&key).or_else(|| self.postcodes.find(key.trim_start_matches('0')))
    }

    /// Whether some row has this postcode, and the city with this key if one is given.
    pub(crate) fn has_area(&self, code: &str, city: Option<&str>, country: &'static Country) -> bool {
        let city = city.map(|key| self.cities.find(key));
        let mut areas = self.postcode(code, Some(country)).into_iter().flat_map(|code| self.areas(code));
        areas.any(|area| area.place.is_in(Some(country)) && city.is_none_or(|city| city == Some(area.place.city)))
    }

    pub(crate) fn areas(&self, postcode: Name) -> &[Area] {
        run(&self.areas, &postcode, |area| area.place.postcode)
    }

    pub(crate) fn towns(&self, city: Name) -> &[Area] {
        run(&self.towns, &city, |town| town.place.city)
    }

    /// The cities whose keys start with the same letter as this one.
    pub(crate) fn cities_like(&self, key: &str) -> &[Name] {
        run(&self.alphabet, &key.bytes().next(), |city| self.cities.key(*city).bytes().next())
    }

    /// Those with this name, or else all, in the order of their names.
    pub(crate) fn streets(&self, scope: Scope, name: Option<Name>) -> impl Iterator<Item = &Street> + Clone {
        let street = |at: &u32| &self.streets[*at as usize];
        let all = match scope {
            Scope::Postcode(code) => run(&self.by_postcode, &code, |at| street(at).place.postcode),
            Scope::City(city) => run(&self.by_city, &city, |at| street(at).place.city),
        };
        name.map_or(all, |name| run(all, &name, |at| street(at).name)).iter().map(street)
    }

    /// `None` if the street has no such house. One that it has may still have no coordinates.
    pub(crate) fn house(&self, street: &Street, number: &str) -> Option<Option<Point>> {
        let (number, ending) = split_number(number);
        let ending = if ending.is_empty() { NO_NAME } else { self.endings.find(&ending)? };
        run(self.houses_of(street), &(number, ending), |it| (it.number, it.ending)).first().map(|it| it.spot.point())
    }

    /// Where the house would be, between its neighbours on the same side of the street.
    pub(crate) fn interpolate(&self, street: &Street, number: &str) -> Option<Point> {
        let (houses, (number, _)) = (self.houses_of(street), split_number(number));
        let (lower, higher) = houses.split_at(houses.partition_point(|house| house.number <= number));
        let is_alike = |it: &&House| it.number % 2 == number % 2 && it.ending == NO_NAME && it.spot != Spot::NOWHERE;
        let below = lower.iter().rev().take(NEIGHBOURS).find(is_alike)?;
        if below.number == number {
            return below.spot.point();
        }
        let above = higher.iter().take(NEIGHBOURS).find(is_alike)?;
        let share = f64::from(number - below.number) / f64::from(above.number - below.number);
        let between = |from: i32, to: i32| (f64::from(from) + (f64::from(to) - f64::from(from)) * share) as i32;
        Spot(between(below.spot.0, above.spot.0), between(below.spot.1, above.spot.1)).point()
    }

    fn houses_of(&self, street: &Street) -> &[House] {
        &self.houses[street.houses.start as usize..street.houses.end as usize]
    }
}

impl Place {
    /// True if either country is unknown.
    pub fn is_in(&self, country: Option<&Country>) -> bool {
        let is_same =
            |(one, other): (&Country, &Country)| one == other || has_zip_codes(one.code) && has_zip_codes(other.code);
        self.country.zip(country).is_none_or(is_same)
    }
}

impl Spot {
    /// It sorts last, so that of a house's rows one with coordinates is kept.
    const NOWHERE: Spot = Spot(i32::MAX, i32::MAX);
    const PER_DEGREE: f64 = 1e7;

    /// Zero twice is how many files say that they do not know.
    fn of(point: Option<Point>) -> Spot {
        let point = point.filter(|it| it.lat.abs() <= 90.0 && it.lon.abs() <= 180.0 && (it.lat, it.lon) != (0.0, 0.0));
        let units = |degrees: f64| (degrees * Spot::PER_DEGREE).round() as i32;
        point.map_or(Spot::NOWHERE, |it| Spot(units(it.lat), units(it.lon)))
    }

    fn point(self) -> Option<Point> {
        let degrees = |units: i32| f64::from(units) / Spot::PER_DEGREE;
        (self != Spot::NOWHERE).then(|| Point { lat: degrees(self.0), lon: degrees(self.1) })
    }
}

impl Mean {
    pub fn point(self) -> Option<Point> {
        let mean = |sum: i64| Some(sum.checked_div(self.2.into())? as i32);
        Spot(mean(self.0)?, mean(self.1)?).point()
    }

    pub fn with(self, other: Mean) -> Mean {
        Mean(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }

    fn of(spot: Spot) -> Mean {
        if spot == Spot::NOWHERE { Mean::default() } else { Mean(spot.0.into(), spot.1.into(), 1) }
    }
}

/// With no gaps, and of a ZIP code only the first five digits.
fn postcode_key(code: &str, country: Option<&Country>) -> String {
    let mut key = postcode::compact(code);
    if key.len() == 9 && country.map_or(code.find('-') == Some(5), |country| has_zip_codes(country.code)) {
        key.truncate(5);
    }
    key
}

/// Its leading digits, and the key of the rest.
fn split_number(text: &str) -> (u32, String) {
    if let Ok(number) = text.parse() {
        return (number, String::new());
    }
    let folded = weir_spelling::fold(text);
    let (digits, ending) = folded.split_at(folded.bytes().take_while(u8::is_ascii_digit).count());
    digits.parse().map_or_else(|_| (0, folded.clone()), |number| (number, ending.trim_start().to_owned()))
}

/// The part of a sorted slice that has this key.
fn run<'a, T, K: Ord>(sorted: &'a [T], wanted: &K, key: impl Fn(&T) -> K) -> &'a [T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < *wanted)..];
    &rest[..rest.partition_point(|item| key(item) == *wanted)]
}
