//! An invented country in the manner of the United States: cities, their postcodes and streets, and telephones.

use super::dice::Dice;
use super::words::{self, Term, phrase};

pub const CITIES: usize = 3000;

#[derive(Clone)]
pub struct Address {
    pub house: usize,
    /// The number of a flat or suite.
    pub unit: Option<usize>,
    city: usize,
    postcode: usize,
    street: usize,
}

impl Address {
    /// In one of the largest `cities`. The larger a city, the more postcodes it has; each has up to 150 streets.
    pub fn new(dice: &mut Dice, cities: usize) -> Address {
        let city = dice.skewed(cities, 3);
        Address::within(dice, city)
    }

    pub fn across_town(&self, dice: &mut Dice) -> Address {
        Address::within(dice, self.city)
    }

    fn within(dice: &mut Dice, city: usize) -> Address {
        let postcode = Dice::of("postcode", city).between(1000, 99_000) + dice.below(1 + 200 / (city + 3));
        let street = postcode * 1000 + dice.skewed(150, 10);
        let unit = dice.percent(20).then(|| dice.between(1, 40));
        Address { house: 1 + dice.skewed(9999, 60), unit, city, postcode, street }
    }

    /// With this chance in a hundred, each of its words is shortened.
    pub fn street(&self, dice: &mut Dice, shortened: usize) -> String {
        let mut own = Dice::of("street", self.street);
        let direction = if own.percent(20) { own.term("directions") } else { Term(String::new()) };
        let name = words::ranked("streets", own.skewed(30_000, 8), "town endings");
        let [direction, name, kind] =
            [direction, name, own.term("street types")].map(|term| dice.form(&term, shortened));
        phrase(&[&self.house.to_string(), &direction, &name, &kind])
    }

    /// The street, and mostly the unit too, after one of the `designators`.
    pub fn line(&self, dice: &mut Dice, designators: &[&str]) -> String {
        let street = self.street(dice, 50);
        match self.unit {
            Some(unit) if dice.percent(75) => format!("{street}{}{unit}", dice.pick(designators)),
            _ => street,
        }
    }

    pub fn city(&self, dice: &mut Dice) -> String {
        let city = dice.form(&words::ranked("cities", self.city, "town endings"), 15);
        dice.mistype(city, 4)
    }

    pub fn postcode(&self, dice: &mut Dice) -> String {
        let postcode = dice.miscount(format!("{:05}", self.postcode), 3);
        if dice.percent(5) { format!("{postcode}-{}", Dice::of("plus four", self.street).digits(4)) } else { postcode }
    }

    /// Ten digits, with the city's area code.
    pub fn new_phone(&self, dice: &mut Dice) -> String {
        format!("{}{}{}", Dice::of("area", self.city).between(201, 989), dice.between(200, 999), dice.digits(4))
    }
}

pub fn write_phone(dice: &mut Dice, digits: &str) -> String {
    let digits = dice.miscount(digits.to_owned(), 4);
    let (area, exchange, line) = (&digits[..3], &digits[3..6], &digits[6..]);
    match dice.weighted(&[35, 30, 20, 8, 4, 3]) {
        0 => format!("({area}) {exchange}-{line}"),
        1 => format!("{area}-{exchange}-{line}"),
        2 => digits,
        3 => format!("+1 {area} {exchange} {line}"),
        4 => format!("{area}.{exchange}.{line}"),
        _ => format!("{exchange}-{line}"),
    }
}
