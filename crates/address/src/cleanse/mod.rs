//! Standardises, completes and corrects an address, and says how far it could be checked.
//!
//! A field is corrected only where the rest of the address, or the lack of any other reading, leaves no doubt. Otherwise
//! it stays as it is, and has a [`Problem`] if it cannot be right. The steps run in this order, on one `Draft`:
//!
//! | file | settles |
//! |---|---|
//! | `text` | the fields, where the parser alone would miss them |
//! | `country` | the country: as named, as hinted, or from the other fields |
//! | `locality` | the postcode's form, the region, and outside the US the town |
//! | `zip` | ZIP code, city and state, each against the other two |
//! | `consult` | whatever a reference knows, down to the house |

mod consult;
mod country;
mod draft;
mod locality;
mod text;
mod zip;

pub use self::country::misspelt_country;
use self::draft::Draft;
use crate::facts::{Country, Point, Region};
use crate::standard::{case, has_zip_codes, is_among, layout, street, unit};
use crate::{Parsed, Reference};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cleansed {
    /// `country`, and `region` if it is known, are codes.
    pub address: Parsed,
    pub formatted: Option<String>,
    pub centre: Option<Point>,
    pub status: Status,
    /// `None` if nothing could be checked, for want of a country.
    pub level: Option<Level>,
    /// In the order of the fields.
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    Valid,
    Corrected,
    Incomplete,
    #[default]
    Invalid,
}

/// The most exact part of the address that is known to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Format,
    City,
    PostalCode,
    Street,
    House,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Recipient,
    HouseNumber,
    Street,
    Unit,
    PoBox,
    District,
    City,
    Region,
    PostalCode,
    Country,
}

/// A field that differs from what was written, or has something wrong with it, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub field: Field,
    pub action: Option<Action>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Standardised,
    Completed,
    Corrected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    Missing,
    Malformed,
    Unknown,
    /// It exists, but not where the other fields say.
    Conflicting,
}

/// Where an address with a street needs a number too, unless it names a building.
const NUMBERED: &str = "AT AU BE CA CH DE DK ES FI FR GB IT LU NL NO NZ PL SE US";

/// `country` is for an address that names none.
pub fn cleanse(text: &str, country: Option<&'static Country>, reference: Option<&Reference>) -> Cleansed {
    cleanse_parsed(text::fields(text, country), country, reference)
}

/// As [`cleanse`], for an address that is in fields already.
pub fn cleanse_parsed(parsed: Parsed, country: Option<&'static Country>, reference: Option<&Reference>) -> Cleansed {
    let mut draft = Draft::new(parsed);
    country::settle(&mut draft, country, reference);
    locality::standardise(&mut draft);
    match draft.country {
        Some(country) if has_zip_codes(country.code) => zip::check(&mut draft, country, reference),
        Some(country) => locality::check(&mut draft, country, reference),
        None => {}
    }
    standardise_lines(&mut draft);
    if let Some(reference) = reference {
        consult::check(&mut draft, reference);
    }
    if !is_an_address(&draft) {
        return Cleansed::default();
    }
    note_missing(&mut draft);
    let (country, region, centre, level) = (draft.country, draft.region, draft.centre, draft.level);
    let (address, changes) = draft.finish();
    let formatted = Some(layout::formatted(&address, country, region));
    Cleansed { address, formatted, centre, status: status(&changes), level, changes }
}

fn standardise_lines(draft: &mut Draft) {
    let country = draft.country.map(|country| country.code);
    draft.standardise(Field::HouseNumber, |number| unit::house_number(number, country));
    draft.standardise(Field::Street, |name| street::standard(name, country));
    draft.standardise(Field::Unit, |text| unit::unit(text, country));
    draft.standardise(Field::PoBox, unit::po_box);
    draft.standardise(Field::District, case::proper);
}

/// The parser gives every word a field, so it takes more than that to tell an address from other text.
fn is_an_address(draft: &Draft) -> bool {
    let has = |field| draft.get(field).is_some();
    let has_postcode = has(Field::PostalCode) && draft.problem(Field::PostalCode).is_none();
    draft.level > Some(Level::Format)
        || draft.region.is_some()
        || (draft.country.is_some() && draft.given(Field::Country).is_some() && draft.problem(Field::Country).is_none())
        || (has_postcode && (draft.country.is_some() || has(Field::City) || has(Field::Street)))
        || has(Field::PoBox)
        || (has(Field::HouseNumber) && (has(Field::Street) || has(Field::City)))
        || draft.get(Field::Street).is_some_and(street::names_its_kind)
}

fn note_missing(draft: &mut Draft) {
    let (code, required) = draft.country.map_or(("", "AC"), |country| (country.code, country.required));
    let has = |field| draft.get(field).is_some();
    let is_named_house = has(Field::Recipient) && matches!(code, "GB" | "IE");
    let has_line = has(Field::Street) || has(Field::PoBox) || is_named_house;
    // Villages, the forces and much of Asia number houses with no street.
    let is_numbered = has(Field::HouseNumber) && !has_zip_codes(code) && !matches!(code, "CA" | "AU" | "GB");
    let is_military = has(Field::Unit) && matches!(draft.get(Field::Region), Some("AA" | "AE" | "AP"));
    let needs_number = is_among(NUMBERED, code) && has(Field::Street) && !has(Field::PoBox) && !has(Field::Recipient);
    let needed = [
        (Field::Street, required.contains('A') && !(has_line || is_numbered || is_military)),
        (Field::HouseNumber, needs_number),
        (Field::City, required.contains('C') && !draft.region.is_some_and(is_a_city)),
        (Field::Region, required.contains('S')),
        (Field::PostalCode, required.contains('Z')),
        (Field::Country, true),
    ];
    for (field, is_needed) in needed {
        if is_needed && draft.get(field).is_none() && draft.problem(field).is_none() {
            draft.doubt(field, Problem::Missing);
        }
    }
}

/// The largest cities of some countries are regions, and are written only as that.
fn is_a_city(region: &Region) -> bool {
    match region.country {
        "RU" => matches!(region.code, "MOW" | "SPE"),
        _ => region.written.ends_with(['市', '시']),
    }
}

fn status(changes: &[Change]) -> Status {
    // A region and a country follow from the rest, so an address is not wrong to leave them out.
    let is_repair = |change: &Change| match change.action {
        Some(Action::Completed) => !matches!(change.field, Field::Region | Field::Country),
        action => action == Some(Action::Corrected),
    };
    match () {
        () if changes.iter().any(|it| it.problem.is_some_and(|problem| problem != Problem::Missing)) => Status::Invalid,
        () if changes.iter().any(|it| it.problem.is_some()) => Status::Incomplete,
        () if changes.iter().any(is_repair) => Status::Corrected,
        () => Status::Valid,
    }
}

/// How many slips a name of this length may have and still be told from others.
fn slips_allowed(length: usize) -> usize {
    match length {
        0..5 => 0,
        5..9 => 1,
        _ => 2,
    }
}

/// The one thing whose key is nearest to `key`, if that is within `limit` edits and has the same digits.
fn nearest<'a, T: PartialEq>(key: &str, limit: usize, candidates: impl Iterator<Item = (&'a str, T)>) -> Option<T> {
    let (mut best, mut fewest, mut is_tied) = (None, limit, false);
    for (other, thing) in candidates {
        let Some(edits) = weir_spelling::edits_within(key.as_bytes(), other.as_bytes(), fewest) else { continue };
        if !key.bytes().filter(u8::is_ascii_digit).eq(other.bytes().filter(u8::is_ascii_digit)) {
            continue;
        }
        match &best {
            Some(known) if edits == fewest => is_tied |= *known != thing,
            _ => (best, fewest, is_tied) = (Some(thing), edits, false),
        }
    }
    best.filter(|_| !is_tied)
}

/// The value that all of them have, if there are any.
fn sole<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}

impl Status {
    pub fn name(self) -> &'static str {
        ["valid", "corrected", "incomplete", "invalid"][self as usize]
    }
}

impl Level {
    pub fn name(self) -> &'static str {
        ["format", "city", "postal_code", "street", "house"][self as usize]
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        ["standardised", "completed", "corrected"][self as usize]
    }
}

impl Problem {
    pub fn name(self) -> &'static str {
        ["missing", "malformed", "unknown", "conflicting"][self as usize]
    }
}
