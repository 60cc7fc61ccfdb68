//! Addresses on one line: invented streets in real towns, in the United States and elsewhere.

use super::dice::Dice;
use super::towns::{Address, CITIES};
use super::words::family_name;

/// A city, its state and one of its ZIP codes.
const AMERICAN: [[&str; 3]; 12] = [
    ["New York", "NY", "10003"],
    ["Los Angeles", "CA", "90012"],
    ["Chicago", "IL", "60614"],
    ["Houston", "TX", "77002"],
    ["Phoenix", "AZ", "85004"],
    ["Philadelphia", "PA", "19103"],
    ["Seattle", "Washington", "98101"],
    ["Denver", "CO", "80202"],
    ["Saint Louis", "MO", "63101"],
    ["Burlington", "Vermont", "05401"],
    ["Fort Worth", "TX", "76102"],
    ["Boise", "ID", "83702"],
];
/// `#` stands for the house number, and `_` for a name.
const ELSEWHERE: [&str; 12] = [
    "# _ Road, London n1 9gu, United Kingdom",
    "Flat 2, # _ Street, Leeds LS1 4DY, UK",
    "_straße #, 10115 Berlin, Deutschland",
    "# rue _, 75011 Paris, France",
    "Calle _ #, 28013 Madrid, España",
    "Via _ #, 20121 Milano MI, Italia",
    "_straat #, 1012 AB Amsterdam, Netherlands",
    "# _ Ave, Toronto ON M5V2T6, Canada",
    "3/# _ St, Sydney NSW 2000, Australia",
    "Rua _, # - Centro, São Paulo - SP, 01001-000, Brasil",
    "ul. _ #, 00-001 Warszawa, Polska",
    "# _ Marg, New Delhi 110001, India",
];

/// So many percent are not in the United States.
pub fn addresses(count: usize, abroad: usize) -> Vec<String> {
    let mut dice = Dice::of("addresses", 0);
    Vec::from_iter((0..count).map(|_| address(&mut dice, abroad)))
}

fn address(dice: &mut Dice, abroad: usize) -> String {
    let address = Address::new(dice, CITIES);
    if dice.percent(abroad) {
        let pattern = dice.pick(&ELSEWHERE);
        return pattern.replace('#', &address.house.to_string()).replace('_', family_name(dice).usual());
    }
    let (street, [city, state, zip]) = (address.line(dice, &[" Apt ", ", Suite ", " #"]), dice.pick(&AMERICAN));
    let city = dice.mistype(city.to_owned(), 15);
    let text = match dice.weighted(&[50, 20, 10, 10, 10]) {
        0 => format!("{street}, {city}, {state} {zip}"),
        1 => format!("{street} {city} {state} {zip}"),
        2 => format!("{street}, {city}, {state}"),
        3 => format!("{street}, {state} {zip}, USA"),
        _ => format!("PO Box {}, {city}, {state} {zip}, United States", address.house),
    };
    if dice.percent(20) { text.to_uppercase() } else { text }
}
