//! The last line of a US address. Of ZIP code, city and state, two that agree may correct the third.
//!
//! The post has one name for each ZIP code, and accepts others. No open list gives those, so a place is accepted if it
//! lies near the ZIP code.

use super::draft::Draft;
use super::{Field, Level, Problem, locality, nearest, slips_allowed, sole};
use crate::Reference;
use crate::facts::{self, Country, UsCity, Zip};
use crate::standard::postcode;

/// How far a place may be from a ZIP code's centre: one with no ZIP code of its own, one with some, and a city with many.
const NEAR_KM: [f64; 3] = [30.0, 10.0, 20.0];
const MANY_ZIPS: usize = 50;
/// Of more than these, one is a slip away from almost any number.
const FEW_ZIPS: usize = 10;

pub(super) fn check(draft: &mut Draft, country: &'static Country, reference: Option<&Reference>) {
    if draft.get(Field::City).is_none() && draft.key(Field::District).is_some_and(|it| !named(&it).is_empty()) {
        draft.swap(Field::District, Field::City);
    }
    let city = draft.key(Field::City);
    let state = if country.code == "US" { draft.region.map(|region| region.code) } else { Some(country.code) };
    let line = Line { city: city.as_deref(), state };
    if draft.problem(Field::PostalCode) == Some(Problem::Malformed)
        && let Some(code) = draft.get(Field::PostalCode).and_then(|it| postcode::with_zeros_restored(it, country))
        && zip_of(&code).is_some_and(|zip| line.supports(zip) || line.city.or(line.state).is_none())
    {
        draft.correct(Field::PostalCode, code);
    }
    let code = draft.get(Field::PostalCode).filter(|_| draft.problem(Field::PostalCode).is_none());
    let is_vouched_for =
        code.zip(reference).is_some_and(|(code, it)| city.is_some() && it.has_area(code, line.city, country));
    let by_prefix = || sole(facts::country("US")?.regions_of_postcode(code?)).map(|region| region.code);
    match code.and_then(zip_of) {
        Some(zip) if is_vouched_for && line.city_of(zip).is_none() => take_zip(draft, zip),
        Some(zip) => check_against(draft, zip, line),
        // The forces' ZIP codes come and go.
        None if is_vouched_for || matches!(by_prefix(), Some("AA" | "AE" | "AP")) => {
            by_prefix().into_iter().for_each(|state| complete_state(draft, state));
        }
        None => {
            if code.is_some() {
                draft.doubt(Field::PostalCode, Problem::Unknown);
            }
            check_city(draft, line);
        }
    }
}

/// How many of the fields fit the US, and each other.
pub(super) fn points(draft: &Draft) -> usize {
    let Some(us) = facts::country("US") else { return 0 };
    let (city, state) = (draft.key(Field::City), locality::region_in(us, draft.get(Field::Region)));
    let line = Line { city: city.as_deref(), state: state.map(|state| state.code) };
    let written = draft.get(Field::PostalCode);
    let zip = written.and_then(|it| postcode::standard(it, us).or_else(|| postcode::with_lookalikes_mended(it, us)));
    let restored = || zip_of(&postcode::with_zeros_restored(written?, us)?).filter(|zip| line.supports(zip));
    let zip = zip.as_deref().and_then(zip_of).or_else(restored);
    let in_state = zip.is_some_and(|zip| line.state == Some(zip.city().state));
    let in_city = zip.is_some_and(|zip| line.city_of(zip).is_some() || line.misspells(zip.city()));
    let has_city = line.state.is_some() && line.cities().next().is_some();
    // Five digits beside a town that is not theirs are more likely to be of another country.
    let has_zip = zip.is_some() && (in_state || in_city || line.city.is_none());
    [has_zip, state.is_some(), in_state, in_city, in_city, has_city].into_iter().filter(|fits| *fits).count()
}

/// Whether the region is a state that has the ZIP code or, if there is none, the city.
pub(super) fn is_in_its_state(draft: &Draft) -> bool {
    let state = facts::country("US").and_then(|us| locality::region_in(us, draft.get(Field::Region))).map(|it| it.code);
    match draft.get(Field::PostalCode) {
        Some(code) => zip_of(code).is_some_and(|zip| Some(zip.city().state) == state),
        None => state.is_some() && Line { city: draft.key(Field::City).as_deref(), state }.cities().next().is_some(),
    }
}

/// The key of the city, and the state if it is a known one.
#[derive(Clone, Copy)]
struct Line<'a> {
    city: Option<&'a str>,
    state: Option<&'static str>,
}

impl Line<'_> {
    /// Those that it may mean.
    fn cities(self) -> impl Iterator<Item = &'static UsCity> + Clone {
        let state = self.state;
        self.city.map_or(&[][..], named).iter().copied().filter(move |it| state.is_none_or(|state| it.state == state))
    }

    /// The place of this name that has the ZIP code, or is near it in the same state.
    fn city_of(self, zip: &'static Zip) -> Option<&'static UsCity> {
        let (own, named) = (zip.city(), named(self.city?).iter().copied());
        let is_other_name = |city: &&UsCity| city.state == own.state && is_near(city, zip);
        named.clone().find(|city| std::ptr::eq(*city, own)).or_else(|| named.clone().find(is_other_name))
    }

    fn misspells(self, city: &UsCity) -> bool {
        // With the ZIP code behind it, a shorter name will do.
        let limit = slips_allowed(city.key.len() + 1);
        self.city.is_some_and(|key| nearest(key, limit, [(&*city.key, ())].into_iter()).is_some())
    }

    fn supports(self, zip: &'static Zip) -> bool {
        match self.state {
            Some(state) => state == zip.city().state && (self.city_of(zip).is_some() || self.cities().next().is_none()),
            None => self.city_of(zip).is_some() || self.misspells(zip.city()),
        }
    }

    /// The place at the ZIP code whose name this is with letters left out, as in `Huntingdon Vy`.
    fn shortened(self, zip: &'static Zip) -> Option<&'static UsCity> {
        let is_short_for = |city: &&UsCity| {
            let mut letters = city.key.bytes();
            self.city.is_some_and(|key| key.bytes().all(|letter| letters.any(|other| other == letter)))
        };
        let mut near = self.alike().filter(is_short_for).filter(|city| is_near(city, zip));
        self.alike()
            .filter(is_short_for)
            .find(|city| std::ptr::eq(*city, zip.city()))
            .or(near.next().filter(|_| near.next().is_none()))
    }

    /// The cities of the state that start with the same letter.
    fn alike(self) -> impl Iterator<Item = &'static UsCity> {
        let first = self.city.and_then(|key| key.get(..1));
        let (first, cities) = first.zip(self.state.map(facts::us_cities_in)).unwrap_or_default();
        cities[cities.partition_point(|it| *it.key < *first)..].iter().take_while(move |it| it.key.starts_with(first))
    }

    /// The one city of the state that an unknown name is a slip for. The first letter is taken to be right.
    fn meant(self, is_possible: impl Fn(&UsCity) -> bool) -> Option<&'static UsCity> {
        let key = self.city?;
        let found = nearest(key, slips_allowed(key.len()), self.alike().map(|city| (&*city.key, &*city.key)))?;
        named(found).iter().copied().find(|city| Some(city.state) == self.state && is_possible(city))
    }
}

fn check_against(draft: &mut Draft, zip: &'static Zip, line: Line<'_>) {
    let own = zip.city();
    let is_elsewhere = line.state.is_some_and(|state| state != own.state);
    let is_known_there = line.state.is_some() && line.cities().next().is_some();
    if is_elsewhere && is_known_there && line.cities().any(|city| city.zips().is_empty() && is_near(city, zip)) {
        // Some ZIP codes cross a border.
        return draft.reach(Level::PostalCode, zip.centre);
    }
    let is_known_here = Line { state: Some(own.state), ..line }.cities().next().is_some();
    let has_rival = is_elsewhere && line.cities().any(|city| !city.zips().is_empty());
    match line.city_of(zip) {
        Some(city) if !has_rival => draft.set(Field::City, city.name),
        None if line.city.is_none() && !is_elsewhere => draft.set(Field::City, own.name),
        None if !is_known_here && !is_known_there && line.misspells(own) => draft.correct(Field::City, own.name),
        None if !is_known_here && line.state == Some(own.state) => {
            // No such place is known in the state, and the post's name for the ZIP code is always right.
            let city = line.shortened(zip).or_else(|| line.meant(|_| true)).unwrap_or(own);
            draft.correct(Field::City, city.name);
            return check_against(draft, zip, Line { city: Some(&city.key), ..line });
        }
        _ => {
            draft.doubt(Field::PostalCode, Problem::Conflicting);
            return check_city(draft, line);
        }
    }
    take_zip(draft, zip);
    if let Some(region) = state_named(own.state).filter(|_| draft.country.is_some_and(|it| it.code == "US"))
        && draft.region != Some(region)
    {
        draft.correct_region(region);
    }
}

fn take_zip(draft: &mut Draft, zip: &'static Zip) {
    complete_state(draft, zip.city().state);
    draft.reach(Level::PostalCode, zip.centre);
}

/// For an address whose ZIP code is missing or wrong.
fn check_city(draft: &mut Draft, line: Line<'_>) {
    let with_zips = line.cities().filter(|city| !city.zips().is_empty());
    let is_one = |cities: &mut dyn Iterator<Item = &'static UsCity>| cities.next().filter(|_| cities.next().is_none());
    let known = is_one(&mut with_zips.clone()).filter(|_| line.state.is_some()).or_else(|| is_one(&mut line.cities()));
    let city = match (known, line.cities().next()) {
        // A wrong ZIP code may be right after all, while there is no state to outvote it.
        (Some(_), _) if line.state.is_none() && draft.get(Field::PostalCode).is_some() => return,
        (Some(city), _) => city,
        (None, Some(_)) if line.state.is_some() => return draft.reach(Level::City, None),
        (None, Some(_)) => return,
        (None, None) => {
            let Some(city) = line.meant(|city| !city.zips().is_empty()) else { return };
            draft.correct(Field::City, city.name);
            city
        }
    };
    draft.set(Field::City, city.name);
    complete_state(draft, city.state);
    draft.reach(Level::City, city.centre);
    match (draft.get(Field::PostalCode), city.zips()) {
        (None, [only]) => {
            draft.set(Field::PostalCode, only.code);
            draft.reach(Level::PostalCode, only.centre);
        }
        (Some(code), zips) if code.len() == 5 && zips.len() <= FEW_ZIPS => {
            let is_meant = |zip: &&Zip| weir_spelling::edits_within(code.as_bytes(), zip.code.as_bytes(), 1).is_some();
            // A ZIP code of the same state, or just over its border, may be right, and the city wrong.
            let is_of_state = zip_of(code).is_some_and(|zip| zip.city().state == city.state || is_near(city, zip));
            if let [zip] = zips.iter().filter(is_meant).collect::<Vec<_>>()[..]
                && !is_of_state
            {
                draft.correct(Field::PostalCode, zip.code);
                draft.reach(Level::PostalCode, zip.centre);
            }
        }
        _ => {}
    }
}

fn complete_state(draft: &mut Draft, state: &str) {
    let is_written = draft.country.is_some_and(|country| country.layout.contains("%S"));
    if let Some(region) = state_named(state).filter(|_| is_written && draft.get(Field::Region).is_none()) {
        draft.set_region(region);
    }
}

fn state_named(code: &str) -> Option<&'static facts::Region> {
    facts::country("US")?.regions().iter().find(|region| region.code == code)
}

fn zip_of(code: &str) -> Option<&'static Zip> {
    facts::zip(code.get(..5)?)
}

fn named(key: &str) -> &'static [&'static UsCity] {
    let known = facts::us_cities_named(key);
    facts::us_cities_named(match key {
        _ if !known.is_empty() => return known,
        "nyc" | "newyorkcity" | "ny" => "newyork",
        "la" => "losangeles",
        "sf" => "sanfrancisco",
        "slc" => "saltlakecity",
        "okc" => "oklahomacity",
        "phila" | "philly" => "philadelphia",
        "washingtondc" => "washington",
        _ => return known,
    })
}

fn is_near(city: &UsCity, zip: &Zip) -> bool {
    // The forces' post offices have no place, and any of their names will do.
    let Some(centre) = zip.centre else { return true };
    let limit = NEAR_KM[usize::from(!city.zips().is_empty()) + usize::from(city.zips().len() >= MANY_ZIPS)];
    city.centre.into_iter().chain(city.zips().iter().filter_map(|it| it.centre)).any(|it| it.km_to(centre) <= limit)
}
