//! Checks an address against a reference: its postcode and city first, then its street within them, then its house.
//!
//! A reference need not be complete, so what it lacks is not wrong. The address only stays at a lower level.

use super::draft::Draft;
use super::{Field, Level, Problem, locality, nearest, slips_allowed, sole};
use crate::facts::{self, Point};
use crate::reference::{Area, Mean, NO_NAME, Name, Place, Reference, Scope, Street};
use crate::standard::street::{self, Key};
use crate::standard::{case, has_zip_codes, postcode};

/// Two places that are further apart are not in one town.
const FAR_KM: f64 = 50.0;
/// A street whose name is shorter is corrected only if it has the house too, since Oak and Oat may both exist.
const TELLING_NAME: usize = 6;

pub(super) fn check(draft: &mut Draft, reference: &Reference) {
    let mut search = Search { draft, reference, postcode: None, city: None };
    search.check_area();
    if let Some(found) = search.find_street() {
        search.take_street(found);
    }
}

struct Search<'a> {
    draft: &'a mut Draft,
    reference: &'a Reference,
    /// Set if the reference has them, in the address's country.
    postcode: Option<Name>,
    city: Option<Name>,
}

/// The parts of one street, in each area that it crosses.
struct Found<'a> {
    parts: Vec<&'a Street>,
    is_corrected: bool,
}

impl<'a> Search<'a> {
    fn check_area(&mut self) {
        let (reference, country, key) = (self.reference, self.draft.country, self.draft.key(Field::City));
        let code = self.draft.get(Field::PostalCode).and_then(|code| reference.postcode(code, country));
        let in_country = |areas: &'a [Area]| Vec::from_iter(areas.iter().filter(|area| area.place.is_in(country)));
        let areas = in_country(code.map_or(&[], |code| reference.areas(code)));
        self.postcode = code.filter(|_| !areas.is_empty());
        let is_here = |city: &Name| reference.towns(*city).iter().any(|town| town.place.is_in(country));
        self.city = key.as_ref().and_then(|key| reference.cities.find(key)).filter(is_here);
        match &key {
            // A town that is built in is no slip for another.
            Some(key) if self.city.is_none() && !self.is_built_in(key) => self.correct_city(key, &areas),
            Some(_) => {}
            None => self.city = sole(areas.iter().map(|area| area.place.city).filter(|city| *city != NO_NAME)),
        }
        if let Some(name) = self.city.and_then(|city| reference.cities.spelling(city))
            && (key.is_none() || case::is_mixed(name))
        {
            self.draft.spell_city(case::proper(name));
        }
        let in_city = Vec::from_iter(areas.iter().copied().filter(|area| Some(area.place.city) == self.city));
        let is_vouched_for = self.draft.level >= Some(Level::PostalCode);
        let is_elsewhere = |area: &&Area| match self.city {
            Some(_) => area.place.city != NO_NAME,
            None => self.is_far(area.centre.point()),
        };
        if !in_city.is_empty() {
            self.take_areas(&in_city, true);
        } else if !areas.is_empty() && (is_vouched_for || !areas.iter().all(is_elsewhere)) {
            if self.draft.problem(Field::PostalCode) != Some(Problem::Conflicting) {
                self.take_areas(&areas, false);
            }
        } else {
            if self.postcode.is_some() {
                self.draft.doubt(Field::PostalCode, Problem::Conflicting);
            }
            self.take_town();
            self.take_start_of_postcode();
        }
    }

    fn is_built_in(&self, city: &str) -> bool {
        match self.draft.country {
            Some(country) if has_zip_codes(country.code) => self.draft.level >= Some(Level::City),
            country => facts::towns_named(city)
                .iter()
                .any(|town| town.is_main_name && country.is_none_or(|it| it.code == town.country)),
        }
    }

    fn correct_city(&mut self, key: &str, areas: &[&Area]) {
        let cities = &self.reference.cities;
        let keyed = |city: Name| (cities.key(city), city);
        self.city = match areas {
            [] => {
                let like = self.reference.cities_like(key).iter().copied();
                let like = like.filter(|city| cities.key(*city).len().abs_diff(key.len()) <= 1);
                let like = like.filter(|city| {
                    weir_spelling::edits_within(cities.key(*city).as_bytes(), key.as_bytes(), 1).is_some()
                });
                nearest(key, slips_allowed(key.len()), like.filter(|it| !self.towns(*it).is_empty()).map(keyed))
            }
            _ => nearest(key, slips_allowed(key.len() + 1), areas.iter().map(|area| keyed(area.place.city))),
        };
        if let Some(name) = self.city.and_then(|city| cities.spelling(city)) {
            self.draft.correct(Field::City, case::proper(name));
        }
    }

    /// `has_city` if the city is theirs too, and the two outvote the region.
    fn take_areas(&mut self, areas: &[&Area], has_city: bool) {
        if has_city || areas.iter().any(|area| self.is_in_region(&area.place)) {
            self.draft.trust(Field::PostalCode);
            self.take_region(areas.iter().map(|area| area.place), has_city);
            self.draft.reach(Level::PostalCode, mean(areas.iter().map(|area| area.centre)));
        }
    }

    fn take_town(&mut self) {
        let towns = self.city.map(|city| self.towns(city)).unwrap_or_default();
        if towns.is_empty() {
            return;
        }
        let is_one =
            sole(towns.iter().map(|town| town.place.region).filter(|it| *it != NO_NAME)).is_some() || towns.len() == 1;
        self.draft.reach(Level::City, mean(towns.iter().map(|town| town.centre)).filter(|_| is_one));
        self.take_region(towns.iter().map(|town| town.place), false);
        // The built-in ZIP codes have been asked, and they are complete.
        if let [town] = towns[..]
            && self.draft.get(Field::PostalCode).is_none()
            && !self.draft.country.is_some_and(|country| has_zip_codes(country.code))
            && let Some(code) = self.written_postcode(town.place.postcode)
        {
            self.draft.set(Field::PostalCode, code);
            self.draft.reach(Level::PostalCode, town.centre.point());
        }
    }

    /// For Britain, Canada and the Netherlands, GeoNames lists only the first half. It gives a place, and proves nothing.
    fn take_start_of_postcode(&mut self) {
        let (reference, country) = (self.reference, self.draft.country);
        let code = self.draft.get(Field::PostalCode).filter(|_| self.draft.problem(Field::PostalCode).is_none());
        let start = code.and_then(|code| reference.postcode(code.split_once(' ')?.0, country));
        if let Some(start) = start.filter(|_| self.draft.level < Some(Level::PostalCode)) {
            let areas = reference.areas(start).iter().filter(|area| area.place.is_in(country));
            self.draft.centre = mean(areas.map(|area| area.centre)).or(self.draft.centre);
        }
    }

    fn take_region(&mut self, places: impl Iterator<Item = Place>, may_correct: bool) {
        let names = places.filter_map(|place| self.reference.regions.spelling(place.region));
        let Some(country) = self.draft.country else { return };
        let Some(region) = sole(names.map(|name| locality::region_in(country, Some(name)))).flatten() else { return };
        match self.draft.region {
            None if self.draft.get(Field::Region).is_none() => self.draft.set_region(region),
            Some(given) if may_correct && given.parent == region.parent && !locality::overlap(given, region) => {
                self.draft.correct_region(region);
            }
            None if may_correct && self.draft.problem(Field::Region).is_some() => self.draft.correct_region(region),
            _ => {}
        }
    }

    fn find_street(&self) -> Option<Found<'a>> {
        let written = self.draft.get(Field::Street)?;
        let (key, reference) = (Key::of(written), self.reference);
        let scopes = [self.postcode.map(Scope::Postcode), self.city.map(Scope::City), Some(Scope::City(NO_NAME))];
        let scopes = scopes.into_iter().flatten();
        if let Some(name) = reference.street_names.find(&key.0) {
            // A street may cross into the next postcode, and have the house there.
            let mut found = scopes.clone().map(|scope| self.parts(scope, name)).filter(|parts| !parts.is_empty());
            if let Some(first) = found.next() {
                let with_house = if self.has_house(&first) { None } else { found.find(|parts| self.has_house(parts)) };
                return Some(Found { parts: with_house.unwrap_or(first), is_corrected: false });
            }
        }
        let keys = [Some(key), Key::with_kind_mended(written)];
        let parts =
            scopes.into_iter().find_map(|scope| keys.iter().flatten().find_map(|key| self.meant(scope, key)))?;
        Some(Found { parts, is_corrected: true })
    }

    /// The one street that a name may mean, with a slip in it, or without its kind or its direction.
    fn meant(&self, scope: Scope, given: &Key<String>) -> Option<Vec<&'a Street>> {
        let (name, kind, directions) = (given.name(), given.kind(), given.directions());
        let limit = slips_allowed(given.telling_length() + 1);
        let (mut last, mut candidates) = (NO_NAME, Vec::new());
        let is_in_scope = |it: &&Street| !matches!(scope, Scope::City(NO_NAME)) || it.place.postcode == NO_NAME;
        for street in self.streets_to_try(scope).filter(is_in_scope) {
            if std::mem::replace(&mut last, street.name) == street.name {
                continue;
            }
            let other = Key(self.reference.street_names.key(street.name));
            let is_alike = nearest(name, limit, [(other.name(), ())].into_iter()).is_some();
            if !is_alike || !(directions.is_empty() || directions == other.directions()) {
                continue;
            }
            let parts = self.parts(scope, street.name);
            let (is_same, has_house) = (name == other.name(), self.has_house(&parts));
            let is_possible = match kind.is_empty() || kind == other.kind() {
                true => is_same || has_house || given.telling_length() >= TELLING_NAME,
                false => is_same && has_house,
            };
            candidates.extend((is_possible && !parts.is_empty()).then_some(((is_same, has_house), parts)));
        }
        let best = candidates.iter().map(|(rank, _)| *rank).max()?;
        candidates.retain(|(rank, _)| *rank == best);
        candidates.pop().filter(|_| candidates.is_empty()).map(|(_, parts)| parts)
    }

    /// Those with neither a city nor a postcode are in the same scope of both kinds, and one of the two is small.
    fn streets_to_try(&self, scope: Scope) -> impl Iterator<Item = &'a Street> + use<'a> {
        let count = |scope| self.reference.streets(scope, None).size_hint().0;
        let scope = match scope {
            Scope::City(NO_NAME) if count(Scope::Postcode(NO_NAME)) < count(scope) => Scope::Postcode(NO_NAME),
            _ => scope,
        };
        self.reference.streets(scope, None)
    }

    fn parts(&self, scope: Scope, name: Name) -> Vec<&'a Street> {
        let fits = |street: &&Street| {
            let place = &street.place;
            let is_there = match scope {
                // Nothing says where such a row is, but its coordinates.
                Scope::City(NO_NAME) => place.postcode == NO_NAME && !self.is_far(street.centre.point()),
                Scope::City(_) => !self.is_far(street.centre.point()) || self.draft.level < Some(Level::PostalCode),
                Scope::Postcode(_) => self.draft.problem(Field::PostalCode).is_none(),
            };
            is_there && place.is_in(self.draft.country) && self.is_in_region(place)
        };
        let mut parts: Vec<_> = self.reference.streets(scope, Some(name)).filter(fits).collect();
        // Villages that share a postcode may each have a street of the name.
        if parts.iter().any(|part| Some(part.place.city) == self.city) {
            parts.retain(|part| Some(part.place.city) == self.city);
        }
        parts
    }

    fn take_street(&mut self, Found { mut parts, is_corrected }: Found<'a>) {
        let (reference, number) = (self.reference, self.draft.get(Field::HouseNumber).map(str::to_owned));
        let house = |part: &Street| reference.house(part, number.as_deref()?);
        let has_house = self.has_house(&parts);
        parts.retain(|part| !has_house || house(part).is_some());
        let is_single = |of: fn(&Place) -> Name| {
            let mut names = parts.iter().map(|part| of(&part.place)).filter(|name| *name != NO_NAME).peekable();
            names.peek().is_none() || sole(names).is_some()
        };
        let is_other_postcode =
            |part: &&Street| part.place.postcode != NO_NAME && Some(part.place.postcode) != self.postcode;
        // Without the house, a street in another postcode says nothing of this address.
        let is_elsewhere = self.draft.get(Field::PostalCode).is_some() && parts.iter().all(is_other_postcode);
        let has_house = has_house && is_single(|place| place.postcode);
        if !is_single(|place| place.city) || !is_single(|place| place.region) || (is_elsewhere && !has_house) {
            return;
        }
        let spelling = reference.street_names.spelling(parts[0].name).unwrap_or_default();
        let name = street::standard(spelling, self.draft.country.map(|country| country.code));
        match () {
            () if is_corrected => self.draft.correct(Field::Street, name),
            () if case::is_mixed(spelling) => self.draft.set(Field::Street, name),
            () => {}
        }
        let code = sole(parts.iter().map(|part| part.place.postcode)).and_then(|code| self.written_postcode(code));
        if let Some(code) = code.filter(|_| is_elsewhere || self.draft.get(Field::PostalCode).is_none()) {
            self.draft.correct(Field::PostalCode, code);
        }
        let city = parts.iter().find_map(|part| reference.cities.spelling(part.place.city));
        if let Some(city) = city.filter(|_| self.draft.get(Field::City).is_none()) {
            self.draft.set(Field::City, case::proper(city));
        }
        self.take_region(parts.iter().map(|part| part.place), false);
        let southmost = |one: &Point, other: &Point| one.lat.total_cmp(&other.lat).then(one.lon.total_cmp(&other.lon));
        let between = parts.iter().filter_map(|part| reference.interpolate(part, number.as_deref()?)).min_by(southmost);
        self.draft.reach(Level::Street, between.or_else(|| mean(parts.iter().map(|part| part.centre))));
        if has_house {
            self.draft.reach(Level::House, parts.iter().filter_map(|part| house(part)?).min_by(southmost));
        }
    }

    fn has_house(&self, parts: &[&Street]) -> bool {
        let number = self.draft.get(Field::HouseNumber);
        number.is_some_and(|number| parts.iter().any(|part| self.reference.house(part, number).is_some()))
    }

    /// Those of the name that the address may be in.
    fn towns(&self, city: Name) -> Vec<&'a Area> {
        let towns = self.reference.towns(city).iter();
        towns.filter(|town| town.place.is_in(self.draft.country) && self.is_in_region(&town.place)).collect()
    }

    /// True unless both regions are known, and lie apart.
    fn is_in_region(&self, place: &Place) -> bool {
        let Some((country, given)) = self.draft.country.zip(self.draft.region) else { return true };
        let name = self.reference.regions.spelling(place.region).filter(|name| *name != given.code);
        locality::region_in(country, name).is_none_or(|region| locality::overlap(given, region))
    }

    fn is_far(&self, point: Option<Point>) -> bool {
        point.zip(self.draft.centre).is_some_and(|(point, centre)| point.km_to(centre) > FAR_KM)
    }

    /// `None` if it is not a whole postcode of the country.
    fn written_postcode(&self, code: Name) -> Option<String> {
        let code = self.reference.postcodes.spelling(code)?;
        match self.draft.country.filter(|country| country.has_postcodes()) {
            Some(country) => postcode::standard(code, country).or_else(|| postcode::with_zeros_restored(code, country)),
            None => Some(code.to_owned()),
        }
    }
}

fn mean(centres: impl Iterator<Item = Mean>) -> Option<Point> {
    centres.fold(Mean::default(), Mean::with).point()
}
