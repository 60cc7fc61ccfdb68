//! The postcode, the region and the town, by what is built in for every country.

use super::draft::Draft;
use super::{Field, Level, Problem, nearest, slips_allowed, sole};
use crate::Reference;
use crate::facts::{self, Country, Point, Region, Town};
use crate::standard::{case, has_zip_codes, is_among, postcode};

/// Words for a kind of region, which its name may have or lack.
const KINDS: &str = "co county province provincia prov state estado region prefecture oblast fu ken to of de di du";
/// Where the region is written as one of a few codes or names. Elsewhere people write old and informal ones too.
const STRICT: &str = "AU BR CA IT MX US";
/// A town of so many thousands is not taken for a village of its name in another country.
pub(super) const WELL_KNOWN: u32 = 300;
/// A town stands for others of its name if it has so many times their people.
const DWARFS: u32 = 10;

pub(super) fn standardise(draft: &mut Draft) {
    draft.standardise(Field::City, case::proper);
    let Some(country) = draft.country else { return draft.standardise(Field::PostalCode, str::to_uppercase) };
    if let Some(code) = draft.get(Field::PostalCode).filter(|_| country.has_postcodes()) {
        let is_dublins = country.code == "IE" && postcode::compact(code).trim_start_matches('D').len() <= 2;
        match postcode::standard(code, country) {
            Some(code) => draft.set(Field::PostalCode, code),
            None if is_dublins => {}
            None => match postcode::with_lookalikes_mended(code, country) {
                Some(code) => draft.correct(Field::PostalCode, code),
                None => draft.doubt(Field::PostalCode, Problem::Malformed),
            },
        }
    }
    if !has_zip_codes(country.code) {
        find_city(draft, country);
    }
    standardise_region(draft, country);
}

pub(super) fn check(draft: &mut Draft, country: &'static Country, reference: Option<&Reference>) {
    // Tokyo, Madrid and Moscow are regions too.
    let namesake = region_in(country, draft.get(Field::City)).filter(|region| !region.written.is_empty());
    if draft.problem(Field::PostalCode) == Some(Problem::Malformed)
        && let Some(code) = draft.get(Field::PostalCode).and_then(|it| postcode::with_zeros_restored(it, country))
        && (draft.region.or(namesake).is_some_and(|region| has_postcode(country, region, &code) == Some(true))
            || reference.is_some_and(|it| it.has_area(&code, draft.key(Field::City).as_deref(), country)))
    {
        draft.correct(Field::PostalCode, code);
    }
    let code = draft.get(Field::PostalCode).filter(|_| draft.problem(Field::PostalCode).is_none());
    match (draft.region, code) {
        (Some(region), Some(code)) if has_postcode(country, region, code) == Some(false) => {
            draft.doubt(Field::PostalCode, Problem::Conflicting);
        }
        (None, _) if draft.get(Field::Region).is_none() => {
            let by_code = code.and_then(|code| sole(country.regions_of_postcode(code)));
            let fits = |region: &&Region| code.is_none_or(|code| has_postcode(country, region, code) != Some(false));
            let by_city = namesake.filter(|_| country.required.contains('S')).filter(fits);
            by_code.or(by_city).into_iter().for_each(|region| draft.set_region(region));
        }
        _ => {}
    }
    let Some(key) = draft.key(Field::City) else { return };
    let towns = || facts::towns_named(&key).iter().filter(|town| town.country == country.code);
    if let Some(town) = towns().max_by_key(|town| town.thousands) {
        let is_plain = |given: &str| !case::is_mixed(given) && given.is_ascii() == town.name.is_ascii();
        if town.is_main_name && draft.given(Field::City).is_some_and(is_plain) && case::is_mixed(town.name) {
            draft.spell_city(town.name);
        }
        draft.reach(Level::City, centre_of_town(&key, country));
    }
}

/// `None` if the country has no such town, or several of a like size.
pub(super) fn centre_of_town(key: &str, country: &Country) -> Option<Point> {
    let towns = || facts::towns_named(key).iter().filter(|town| town.country == country.code);
    let largest = towns().max_by_key(|town| town.thousands)?;
    towns()
        .all(|town| town.centre == largest.centre || town.thousands * DWARFS <= largest.thousands)
        .then_some(largest.centre)
}

/// How many of the fields fit the country, as its own people would write them.
pub(super) fn points(draft: &Draft, country: &Country) -> usize {
    let written = draft.get(Field::PostalCode).filter(|_| country.has_postcodes());
    let code = written.map(|it| postcode::standard(it, country));
    let is_as_written = |code: &String| {
        written.is_some_and(|it| it.contains(char::is_alphabetic) || it.contains('-') == code.contains('-'))
    };
    let (city, name) = (draft.key(Field::City).unwrap_or_default(), draft.key(Field::Region).unwrap_or_default());
    let region =
        region_in(country, draft.get(Field::Region)).filter(|it| name.len() > 3 || facts::key(it.written) == name);
    let agreement = region.zip(code.as_ref()).and_then(|(region, code)| has_postcode(country, region, code.as_ref()?));
    let is_here = |town: &Town| town.country == country.code && (town.is_main_name || town.thousands >= WELL_KNOWN);
    let fits = [
        code.iter().flatten().any(is_as_written),
        region.is_some(),
        agreement == Some(true),
        facts::towns_named(&city).iter().any(is_here),
    ];
    let points = fits.into_iter().filter(|fits| *fits).count();
    points.saturating_sub(usize::from(agreement == Some(false) || code == Some(None)))
}

/// The region that a name or a code means.
pub(super) fn region_in(country: &Country, name: Option<&str>) -> Option<&'static Region> {
    let name = name.filter(|_| !country.regions().is_empty())?;
    let mut named = country.regions_named(&facts::key(name));
    if named.is_empty() && name.contains([' ', '-']) {
        let folded = weir_spelling::fold(name);
        let words: Vec<_> = folded.split(' ').filter(|word| !is_among(KINDS, word)).collect();
        named = country.regions_named(&facts::key(&words.join(" ")));
    }
    if let [only] = named {
        return Some(only);
    }
    let one_that = |test: &dyn Fn(&Region) -> bool| sole(named.iter().copied().filter(|region| test(region)));
    one_that(&|region| region.written == name || region.code == name)
        .or_else(|| one_that(&|region| !region.written.is_empty()))
        .or_else(|| one_that(&|region| named.iter().all(|other| *other == region || other.parent == region.code)))
}

/// Whether they are one, or one lies in the other.
pub(super) fn overlap(one: &Region, other: &Region) -> bool {
    one == other || one.parent == other.code || other.parent == one.code
}

fn standardise_region(draft: &mut Draft, country: &'static Country) {
    let Some(name) = draft.get(Field::Region) else { return };
    if let Some(region) = region_in(country, Some(name)) {
        return draft.set_region(region);
    }
    let key = facts::key(name);
    if facts::country_named(name) == Some(country) {
        return draft.clear(Field::Region);
    }
    let candidates = country.region_keys().filter_map(|(key, regions)| Some((key, *sole(regions.iter())?)));
    let code = draft.get(Field::PostalCode).filter(|_| draft.problem(Field::PostalCode).is_none());
    let fits = |region: &&Region| code.is_none_or(|code| has_postcode(country, region, code) != Some(false));
    match nearest(&key, slips_allowed(key.len()), candidates).filter(fits) {
        Some(region) if !is_town(draft, Field::Region, country) => draft.correct_region(region),
        _ => {
            draft.standardise(Field::Region, |name| if name.len() > 3 { case::proper(name) } else { name.to_owned() });
            if is_among(STRICT, country.code) {
                draft.doubt(Field::Region, Problem::Unknown);
            }
        }
    }
}

/// A town that stands alone may have been taken for a district or a region.
fn find_city(draft: &mut Draft, country: &Country) {
    if draft.get(Field::City).is_none() && country.layout.contains("%C") {
        let is_postal = region_in(country, draft.get(Field::Region)).is_some_and(|it| !it.written.is_empty());
        let fields = [Field::District, Field::Region].into_iter().take(if is_postal { 1 } else { 2 });
        if let Some(field) = fields.into_iter().find(|field| is_town(draft, *field, country)) {
            draft.swap(field, Field::City);
            draft.standardise(Field::City, case::proper);
        }
    }
}

fn is_town(draft: &Draft, field: Field, country: &Country) -> bool {
    !has_zip_codes(country.code)
        && draft.key(field).is_some_and(|key| facts::towns_named(&key).iter().any(|town| town.country == country.code))
}

/// `None` if that is not known.
fn has_postcode(country: &Country, region: &Region, code: &str) -> Option<bool> {
    let mut found = country.regions_of_postcode(code).peekable();
    found.peek()?;
    if found.any(|other| overlap(region, other)) { Some(true) } else { region.has_prefixes().then_some(false) }
}
