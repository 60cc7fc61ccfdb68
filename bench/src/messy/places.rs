//! Shops and restaurants of a few cities, from four lists with habits of their own. Many share a street or a
//! building, some a switchboard, and those of a chain share a name.

use super::dice::Dice;
use super::towns::{Address, write_phone};
use super::words::{self, family_name, given_name, phrase};
use super::{Record, Set};

const COLUMNS: &[&str] = &["name", "address", "city", "postcode", "phone", "category"];
const CITIES: usize = 6;
const CHAINS: usize = 40;
/// For each list, the chances in a hundred that it has a place, shortens a word, lacks the postcode and lacks the phone.
const LISTS: [[usize; 4]; 4] = [[65, 5, 3, 10], [45, 95, 10, 25], [30, 50, 100, 5], [20, 80, 20, 100]];

struct Place {
    name: String,
    /// Its index in the lists `shops` and `categories`.
    trade: usize,
    address: Address,
    phone: String,
}

pub fn places(rows: usize) -> Set {
    Set::gather(COLUMNS, rows, |dice, things| {
        let (first, is_one_building) = (Address::new(dice, CITIES), dice.percent(40));
        let switchboard = first.new_phone(dice);
        for _ in 0..if dice.percent(25) { 2 + dice.skewed(20, 2) } else { 1 } {
            let mut address = first.clone();
            match is_one_building {
                true => address.unit = dice.percent(50).then(|| dice.between(100, 260)),
                false => (address.house, address.unit) = (first.house + dice.below(80), None),
            }
            let (name, trade) = match dice.percent(12) {
                true => name_and_trade(&mut Dice::of("chain", dice.skewed(CHAINS, 3))),
                false => name_and_trade(dice),
            };
            let phone = if is_one_building && dice.percent(15) { switchboard.clone() } else { first.new_phone(dice) };
            let place = Place { name, trade, address, phone };
            let mut records = Vec::new();
            for (list, [coverage, ..]) in LISTS.into_iter().enumerate() {
                if dice.percent(coverage) {
                    records.push(Record::new(place.write(dice, list)));
                }
            }
            things.push(records);
        }
    })
}

fn name_and_trade(dice: &mut Dice) -> (String, usize) {
    let is_woman = dice.percent(50);
    let name = match dice.below(5) {
        0 => format!("{}'s", given_name(dice, is_woman).usual()),
        1 => family_name(dice).usual().to_owned(),
        2 => format!("{} {}", dice.pick(&["La", "Casa", "Chez", "El", "The"]), words::invent(dice, "women endings")),
        3 => format!("The {} {}", dice.term("shop words").0, dice.term("shop things").0),
        _ => format!("{} {}", dice.term("shop words").0, dice.term("shop things").0),
    };
    (name, dice.skewed(words::list("shops").len(), 6))
}

impl Place {
    fn write(&self, dice: &mut Dice, list: usize) -> Vec<String> {
        let [_, shortened, no_postcode, no_phone] = LISTS[list];
        let trade = dice.form(&words::list("shops")[self.trade], 25);
        let trade = dice.lose(trade, 18);
        let mut name = match self.name.strip_prefix("The ") {
            Some(rest) if list == 2 => phrase(&[rest, &trade, "(The)"]),
            Some(rest) if dice.percent(35) => phrase(&[rest, &trade]),
            _ if dice.percent(5) => phrase(&[&trade, &self.name]),
            _ => phrase(&[&self.name, &trade]),
        };
        if dice.percent(8) {
            name += dice.pick(&[" Inc", " LLC", " - Downtown", " & More", " #2"]);
        }
        let mut address = self.address.clone();
        address.house += if dice.percent(4) { 2 } else { 0 };
        let mut street = address.street(dice, shortened);
        match address.unit {
            Some(unit) if list < 2 => street += &format!("{}{unit}", [", Suite ", " Ste "][list]),
            _ if list == 2 && dice.percent(25) => street += &format!(" near {} St.", dice.term("streets").usual()),
            _ => {}
        }
        let phone = if dice.percent(10) { address.new_phone(dice) } else { self.phone.clone() };
        let fields = [
            (dice.mistype(name, 7), 0),
            (dice.mistype(street, 5), 2),
            (address.city(dice), 1),
            (address.postcode(dice), no_postcode),
            (write_phone(dice, &phone), no_phone),
            (dice.form(&words::list("categories")[self.trade], 50), 15),
        ];
        let styled = fields.map(|(text, missing)| match (list, dice.lose(text, missing)) {
            (1, text) => text.to_uppercase().replace(['\'', '.'], ""),
            (2, text) => text.to_lowercase(),
            (_, text) => text,
        });
        styled.into()
    }
}
