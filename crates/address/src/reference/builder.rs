//! Builds a [`Reference`] from rows in any order. Each distinct text is standardised once, however many rows have it.

use foldhash::HashMap;

use super::names::STRING_BYTES;
use super::{Area, House, Mean, NO_NAME, Name, Place, Reference, Spot, Street, postcode_key, split_number};
use crate::facts::{self, Point};
use crate::standard::{case, postcode, street};

/// A longer value is taken for a null.
const LONGEST: usize = 200;

#[derive(Clone, Copy, Default)]
pub struct ReferenceRow<'a> {
    pub country: Option<&'a str>,
    pub postal_code: Option<&'a str>,
    pub city: Option<&'a str>,
    pub region: Option<&'a str>,
    pub street: Option<&'a str>,
    pub house_number: Option<&'a str>,
    pub point: Option<Point>,
}

#[derive(Default)]
pub struct ReferenceBuilder {
    reference: Reference,
    /// By the texts as they are written. An area in a country that does not exist has no number.
    written_areas: HashMap<Box<str>, Option<u32>>,
    written_streets: HashMap<Box<str>, Name>,
    text_bytes: usize,
    areas: HashMap<PlaceKey, u32>,
    streets: HashMap<(u32, Name), u32>,
    scratch: String,
}

/// It starts with what towns are sorted by.
type PlaceKey = (Name, &'static str, Name, Name);

impl ReferenceBuilder {
    /// A row whose country is unknown is left out, since no address could be in it.
    pub fn push(&mut self, row: &ReferenceRow<'_>) {
        let Some(area) = self.area([row.country, row.postal_code, row.city, row.region].map(text)) else { return };
        let (spot, name) = (Spot::of(row.point), self.street_name(text(row.street)));
        let Reference { areas, streets, houses, endings, .. } = &mut self.reference;
        let Area { place, centre, has_streets } = &mut areas[area as usize];
        (*centre, *has_streets) = (centre.with(Mean::of(spot)), *has_streets || name != NO_NAME);
        if name == NO_NAME {
            return;
        }
        let street = *self.streets.entry((area, name)).or_insert_with(|| {
            streets.push(Street { place: *place, name, centre: Mean::default(), houses: 0..0 });
            streets.len() as u32 - 1
        });
        let centre = &mut streets[street as usize].centre;
        *centre = centre.with(Mean::of(spot));
        if !text(row.house_number).is_empty() {
            let (number, ending) = split_number(text(row.house_number));
            houses.push(House { street, number, ending: endings.add(&ending, ""), spot });
        }
    }

    /// What it holds, and what [`ReferenceBuilder::finish`] will add.
    pub fn bytes(&self) -> usize {
        self.reference.bytes()
            + self.text_bytes
            + (self.written_areas.capacity() + self.written_streets.capacity()) * size_of::<(Box<str>, u64)>()
            + self.areas.capacity() * size_of::<(PlaceKey, Area)>()
            + self.streets.capacity() * size_of::<[u32; 6]>()
    }

    /// `check` is called between the steps, each of which sorts an array, and may end the work.
    pub fn finish<E>(self, check: impl Fn() -> Result<(), E>) -> Result<Reference, E> {
        let mut reference = self.reference;
        let Reference { areas, towns, alphabet, streets, by_postcode, by_city, houses, cities, .. } = &mut reference;
        houses.sort_unstable();
        houses.dedup_by_key(|house| (house.street, house.number, house.ending));
        houses.shrink_to_fit();
        let mut start = 0;
        for run in houses.chunk_by(|one, other| one.street == other.street) {
            streets[run[0].street as usize].houses = start..start + run.len() as u32;
            start += run.len() as u32;
        }
        check()?;
        streets.shrink_to_fit();
        let sorted_by = |scope: fn(&Place) -> Name| {
            let mut order = Vec::from_iter(0..streets.len() as u32);
            order.sort_by_cached_key(|at| (scope(&streets[*at as usize].place), streets[*at as usize].name));
            check().map(|()| order)
        };
        (*by_postcode, *by_city) = (sorted_by(|place| place.postcode)?, sorted_by(|place| place.city)?);
        areas.sort_unstable_by_key(|area| key_of(&area.place));
        let town_of = |area: &Area| key_of(&Place { postcode: NO_NAME, ..area.place });
        for run in areas.chunk_by(|one, other| town_of(one) == town_of(other)) {
            // A list of streets need not cover its town, so its one postcode may not be the town's only one.
            let postcode = if run.len() == 1 && !run[0].has_streets { run[0].place.postcode } else { NO_NAME };
            let centre = run.iter().map(|area| area.centre).fold(Mean::default(), Mean::with);
            towns.push(Area { place: Place { postcode, ..run[0].place }, centre, ..run[0] });
        }
        check()?;
        areas.sort_unstable_by_key(|area| area.place.postcode);
        alphabet.extend(1..=cities.len() as Name);
        alphabet.sort_unstable_by_key(|city| cities.key(*city).bytes().next());
        Ok(reference)
    }

    fn area(&mut self, texts: [&str; 4]) -> Option<u32> {
        self.scratch.clear();
        self.scratch.extend(texts.into_iter().flat_map(|text| [text, "\0"]));
        if let Some(area) = self.written_areas.get(self.scratch.as_str()) {
            return *area;
        }
        let area = self.place(texts).map(|place| {
            let areas = &mut self.reference.areas;
            *self.areas.entry(key_of(&place)).or_insert_with(|| {
                areas.push(Area { place, centre: Mean::default(), has_streets: false });
                areas.len() as u32 - 1
            })
        });
        self.text_bytes += self.scratch.len() + STRING_BYTES;
        self.written_areas.insert(self.scratch.as_str().into(), area);
        area
    }

    fn place(&mut self, [country, code, city, region]: [&str; 4]) -> Option<Place> {
        let country = if country.is_empty() { None } else { Some(facts::country_named(country)?) };
        let standard =
            country.and_then(|it| postcode::standard(code, it).or_else(|| postcode::with_zeros_restored(code, it)));
        let code = standard.as_deref().unwrap_or(code);
        let key = postcode_key(code, country);
        // The last four digits of a ZIP code are not the area's.
        let spelling = if key.len() == 5 && code.len() == 10 { &key } else { code };
        let Reference { postcodes, cities, regions, .. } = &mut self.reference;
        Some(Place {
            country,
            region: regions.add(&facts::key(region), region),
            city: cities.add(&facts::key(city), &case::tidy(city)),
            postcode: postcodes.add(&key, spelling),
        })
    }

    fn street_name(&mut self, written: &str) -> Name {
        if !written.contains(char::is_alphanumeric) {
            return NO_NAME;
        }
        if let Some(name) = self.written_streets.get(written) {
            return *name;
        }
        let name = self.reference.street_names.add(&street::Key::of(written).0, &case::tidy(written));
        self.text_bytes += written.len() + STRING_BYTES;
        self.written_streets.insert(written.into(), name);
        name
    }
}

fn key_of(place: &Place) -> PlaceKey {
    (place.city, place.country.map_or("", |country| country.code), place.region, place.postcode)
}

fn text(value: Option<&str>) -> &str {
    value.filter(|text| text.len() <= LONGEST).unwrap_or_default().trim()
}
