//! An address on its way to being cleansed. It keeps what was written, so no step can change a field in silence.

use super::{Action, Change, Field, Level, Problem};
use crate::Parsed;
use crate::facts::{self, Country, Point, Region};
use crate::standard::case;

pub(super) struct Draft {
    slots: [Slot; 10],
    pub country: Option<&'static Country>,
    /// Set if the field holds its code.
    pub region: Option<&'static Region>,
    pub level: Option<Level>,
    pub centre: Option<Point>,
}

#[derive(Default)]
struct Slot {
    given: Option<String>,
    value: Option<String>,
    is_corrected: bool,
    problem: Option<Problem>,
}

impl Draft {
    pub fn new(parsed: Parsed) -> Draft {
        let fields = parsed.into_fields();
        // Beside Chinese or Japanese, full-width letters and digits are usual.
        let texts = || fields.iter().flatten();
        let is_narrowed = texts().any(|text| text.contains(case::is_wide)) && texts().all(|text| facts::is_latin(text));
        let tidy = |text: &str| if is_narrowed { case::tidy(&case::narrow(text)) } else { case::tidy(text) };
        let slots = fields.map(|given| {
            let value = given.as_deref().map(tidy).filter(|text| text.contains(char::is_alphanumeric));
            Slot { given, value, ..Slot::default() }
        });
        Draft { slots, country: None, region: None, level: None, centre: None }
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        self.slots[field as usize].value.as_deref()
    }

    pub fn key(&self, field: Field) -> Option<String> {
        self.get(field).map(|name| facts::key(if field == Field::City { without_markers(name) } else { name }))
    }

    pub fn given(&self, field: Field) -> Option<&str> {
        self.slots[field as usize].given.as_deref()
    }

    pub fn problem(&self, field: Field) -> Option<Problem> {
        self.slots[field as usize].problem
    }

    pub fn standardise(&mut self, field: Field, form: impl FnOnce(&str) -> String) {
        let value = &mut self.slots[field as usize].value;
        *value = value.as_deref().map(form);
    }

    /// Gives the field another spelling of its value, or a value where it had none.
    pub fn set(&mut self, field: Field, value: impl Into<String>) {
        let slot = &mut self.slots[field as usize];
        (slot.value, slot.problem) = (Some(value.into()), None);
    }

    /// Gives the city the spelling that a table has, unless that would lose a marker.
    pub fn spell_city(&mut self, name: impl Into<String>) {
        if self.get(Field::City).is_none_or(|city| without_markers(city) == city) {
            self.set(Field::City, name);
        }
    }

    pub fn correct(&mut self, field: Field, value: impl Into<String>) {
        self.set(field, value);
        self.slots[field as usize].is_corrected = true;
    }

    pub fn clear(&mut self, field: Field) {
        self.slots[field as usize].value = None;
    }

    pub fn set_region(&mut self, region: &'static Region) {
        self.set(Field::Region, region.code);
        self.region = Some(region);
    }

    pub fn correct_region(&mut self, region: &'static Region) {
        self.correct(Field::Region, region.code);
        self.region = Some(region);
    }

    pub fn doubt(&mut self, field: Field, problem: Problem) {
        self.slots[field as usize].problem = Some(problem);
    }

    pub fn trust(&mut self, field: Field) {
        self.slots[field as usize].problem = None;
    }

    /// For words that the parser has put in the wrong field. That is no change to the address.
    pub fn swap(&mut self, one: Field, other: Field) {
        self.slots.swap(one as usize, other as usize);
    }

    /// Notes that a part of the address exists. The most exact part that has a place gives the coordinates.
    pub fn reach(&mut self, level: Level, centre: Option<Point>) {
        if Some(level) >= self.level {
            (self.level, self.centre) = (Some(level), centre.or(self.centre));
        }
    }

    pub fn finish(self) -> (Parsed, Vec<Change>) {
        let (mut changes, mut fields) = (Vec::new(), Field::ALL.into_iter());
        let values = self.slots.map(|Slot { given, value, is_corrected, problem }| {
            let action = (given != value).then_some(match given {
                None => Action::Completed,
                Some(_) if is_corrected => Action::Corrected,
                Some(_) => Action::Standardised,
            });
            if let Some(field) = fields.next().filter(|_| action.is_some() || problem.is_some()) {
                changes.push(Change { field, action, from: given, to: value.clone(), problem });
            }
            value
        });
        (Parsed::from_fields(values), changes)
    }
}

/// The name in `г. Москва` and in `Paris Cedex 08`.
fn without_markers(city: &str) -> &str {
    let city = ["г.", "Г.", "г ", "город "].into_iter().find_map(|marker| city.strip_prefix(marker)).unwrap_or(city);
    [" Cedex", " CEDEX", " cedex"].into_iter().find_map(|marker| city.split_once(marker)).map_or(city, |(name, _)| name)
}

impl Field {
    pub const ALL: [Field; 10] = {
        use Field::*;
        [Recipient, HouseNumber, Street, Unit, PoBox, District, City, Region, PostalCode, Country]
    };

    pub fn name(self) -> &'static str {
        match self {
            Field::Recipient => "recipient",
            Field::HouseNumber => "house_number",
            Field::Street => "street",
            Field::Unit => "unit",
            Field::PoBox => "po_box",
            Field::District => "district",
            Field::City => "city",
            Field::Region => "region",
            Field::PostalCode => "postal_code",
            Field::Country => "country",
        }
    }
}

impl Parsed {
    /// In the order of [`Field::ALL`].
    pub fn into_fields(self) -> [Option<String>; 10] {
        let Parsed { recipient, house_number, street, unit, po_box, district, city, region, postal_code, country } =
            self;
        [recipient, house_number, street, unit, po_box, district, city, region, postal_code, country]
    }

    pub fn from_fields(fields: [Option<String>; 10]) -> Parsed {
        let [recipient, house_number, street, unit, po_box, district, city, region, postal_code, country] = fields;
        Parsed { recipient, house_number, street, unit, po_box, district, city, region, postal_code, country }
    }
}
