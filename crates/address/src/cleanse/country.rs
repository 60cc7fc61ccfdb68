//! Which country an address is in.
//!
//! Where it names none and there is no hint, each likely country gets a point for every field that fits it. One point is
//! a coincidence, since `10117` is a ZIP code and `Paris` is in Texas. So it takes two, and more than any other has.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::draft::Draft;
use super::{Field, Level, Problem, locality, nearest, slips_allowed, sole, zip};
use crate::Reference;
use crate::facts::{self, Country};
use crate::standard::{has_zip_codes, postcode, street};

const ENOUGH: usize = 2;
/// A ZIP code with its state or its city leaves no need to look at other countries.
const CERTAIN: usize = 3;

pub(super) fn settle(draft: &mut Draft, hint: Option<&'static Country>, reference: Option<&Reference>) {
    move_state_out_of_country(draft);
    move_country_out_of_region(draft, hint);
    move_town_out_of_country(draft, hint);
    let Some(name) = draft.get(Field::Country) else {
        let country = hint.or_else(|| infer(draft)).or_else(|| in_reference(draft, reference?));
        return country.into_iter().for_each(|country| take(draft, country));
    };
    if let Some(country) = facts::country_named(name) {
        return take(draft, country);
    }
    match misspelt_country(name).or_else(|| infer(draft)) {
        Some(country) => {
            draft.correct(Field::Country, country.code);
            take(draft, country);
        }
        None => {
            draft.clear(Field::Country);
            draft.doubt(Field::Country, Problem::Unknown);
        }
    }
}

/// The one country whose name this is a slip for.
pub fn misspelt_country(name: &str) -> Option<&'static Country> {
    const LONGEST: usize = 200;
    let key = facts::key(Some(name).filter(|name| name.len() <= LONGEST)?);
    nearest(&key, Some(slips_allowed(key.len())).filter(|slips| *slips > 0)?, facts::country_keys_like(name))
}

fn named_in(draft: &Draft, field: Field) -> Option<&'static Country> {
    facts::country_named(draft.get(field)?)
}

fn take(draft: &mut Draft, country: &'static Country) {
    draft.set(Field::Country, country.code);
    draft.country = Some(country);
    draft.reach(Level::Format, None);
}

/// `CA`, `DE`, `IL` and `Georgia` are countries too.
fn move_state_out_of_country(draft: &mut Draft) {
    let Some(key) = draft.key(Field::Country).filter(|_| draft.get(Field::Region).is_none()) else { return };
    let is_state = facts::country("US").is_some_and(|us| !us.regions_named(&key).is_empty());
    let named = named_in(draft, Field::Country);
    if is_state
        && draft.get(Field::Country).is_some_and(facts::is_latin)
        && !named.is_some_and(|country| has_zip_codes(country.code))
    {
        let as_country = named.map_or(0, |country| points(draft, country, &[]) + 1);
        draft.swap(Field::Country, Field::Region);
        if !zip::is_in_its_state(draft) || zip::points(draft) < as_country {
            draft.swap(Field::Country, Field::Region);
        }
    }
}

fn move_country_out_of_region(draft: &mut Draft, hint: Option<&Country>) {
    let Some(key) = draft.key(Field::Region).filter(|_| draft.get(Field::Country).is_none()) else { return };
    let is_region = || hint.is_some_and(|it| !it.regions_named(&key).is_empty()) || !with_region(&key).is_empty();
    let is_code = key.len() <= 3 && draft.get(Field::Region).is_some_and(facts::is_latin);
    if (!is_code || matches!(key.as_str(), "us" | "usa" | "uk"))
        && named_in(draft, Field::Region).is_some()
        && !is_region()
    {
        draft.swap(Field::Country, Field::Region);
    }
}

/// In Arabic, Amman is spelt as Oman is.
fn move_town_out_of_country(draft: &mut Draft, hint: Option<&Country>) {
    let (Some(hint), Some(named)) = (hint, named_in(draft, Field::Country)) else { return };
    let key = draft.key(Field::Country).unwrap_or_default();
    let is_hinted = |town: &facts::Town| town.country == hint.code && town.thousands >= locality::WELL_KNOWN;
    let is_town = draft.get(Field::Country).is_some_and(|name| !facts::is_latin(name))
        && facts::towns_named(&key).iter().any(is_hinted);
    let has_room = draft.get(Field::City).is_none() || draft.get(Field::District).is_none();
    if is_town && has_room && named != hint && points(draft, named, &[]) == 0 {
        if draft.get(Field::City).is_some() {
            draft.swap(Field::City, Field::District);
        }
        draft.swap(Field::Country, Field::City);
    }
}

fn infer(draft: &Draft) -> Option<&'static Country> {
    let (us, for_us) = (facts::country("US")?, zip::points(draft));
    if for_us >= CERTAIN {
        return Some(us);
    }
    let (city, region) = (draft.key(Field::City).unwrap_or_default(), draft.key(Field::Region).unwrap_or_default());
    let by_form = draft.get(Field::PostalCode).map(postcode::countries_with_form).unwrap_or_default();
    let (towns, by_region) = (if city.is_empty() { &[] } else { facts::towns_named(&city) }, with_region(&region));
    let is_well_known =
        towns.iter().any(|it| it.thousands >= locality::WELL_KNOWN) && facts::us_cities_named(&city).is_empty();
    let by_town = towns.iter().filter_map(|town| facts::country(town.country));
    // Each of these could be of no other country.
    let telling = [
        sole(by_form.iter().copied()),
        sole(by_region.iter().copied()).filter(|_| region.len() > 3),
        sole(by_town.clone()).filter(|_| is_well_known),
    ];
    let (mut best, mut most) = (None, ENOUGH - 1);
    let mut candidates: Vec<_> = by_form.iter().chain(by_region).copied().chain(by_town).chain([us]).collect();
    candidates.sort_by_key(|country| country.code);
    candidates.dedup();
    for country in candidates {
        let points = points(draft, country, &telling);
        if points >= most {
            (best, most) = ((points > most).then_some(country), points);
        }
    }
    best
}

fn points(draft: &Draft, country: &'static Country, telling: &[Option<&Country>]) -> usize {
    let own = if country.code == "US" { zip::points(draft) } else { locality::points(draft, country) };
    let is_english = || draft.get(Field::Street).is_some_and(street::is_english);
    // A town's name alone may be that of a place in any of them, but a state or a ZIP code beside such a street is not.
    let has_street = own > 0
        && match country.code {
            "US" => is_english(),
            "AU" | "CA" => locality::region_in(country, draft.get(Field::Region)).is_some() && is_english(),
            _ => false,
        };
    own + usize::from(has_street) + telling.iter().filter(|it| **it == Some(country)).count()
}

/// The countries whose addresses are written with a region of this name or code.
fn with_region(key: &str) -> &'static [&'static Country] {
    static BY_REGION: LazyLock<HashMap<&str, Vec<&Country>>> = LazyLock::new(|| {
        let mut by_region = HashMap::<_, Vec<_>>::default();
        for country in facts::countries().iter().filter(|country| country.layout.contains("%S")) {
            let keys = country.region_keys().filter(|(_, regions)| regions.iter().any(|it| !it.written.is_empty()));
            keys.for_each(|(key, _)| by_region.entry(key).or_default().push(country));
        }
        by_region
    });
    if key.is_empty() { &[] } else { BY_REGION.get(key).map_or(&[], Vec::as_slice) }
}

/// That of the reference's rows with this postcode and this city, or with whichever of the two is given.
fn in_reference(draft: &Draft, reference: &Reference) -> Option<&'static Country> {
    let city = draft.key(Field::City).map(|key| reference.cities.find(&key));
    match draft.get(Field::PostalCode) {
        Some(code) => {
            let areas = reference.areas(reference.postcode(code, None)?).iter();
            sole(areas.filter(|area| city.is_none_or(|city| city == Some(area.place.city))).map(|it| it.place.country))?
        }
        None => sole(reference.towns(city??).iter().map(|town| town.place.country))?,
    }
}
