//! People in households. Those of one household share an address, often a family name and a telephone, and at times
//! an e-mail address; twins also share a birthday, and a son may have his father's name.

use super::dice::Dice;
use super::towns::{Address, CITIES, write_phone};
use super::words::{self, Term, family_name, given_name, initial, plain};
use super::{Record, Set};

const COLUMNS: &[&str] = &["given", "family", "born", "street", "city", "postcode", "email", "phone"];
/// Of a hundred people, how many have one record, two, and so on.
const COPIES: [usize; 6] = [62, 22, 9, 4, 2, 1];
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Clone)]
struct Person {
    given: Term,
    family: Term,
    is_woman: bool,
    /// Year, month and day.
    born: [usize; 3],
    home: Address,
    email: String,
    phone: String,
}

pub fn people(rows: usize) -> Set {
    with_copies(rows, |dice| 1 + dice.weighted(&COPIES))
}

/// Up to 150 records of one person.
pub fn often_repeated(rows: usize) -> Set {
    with_copies(rows, |dice| 1 + dice.skewed(150, 3))
}

/// Only a whole name, a birth date and a city.
pub fn few_columns(rows: usize) -> Set {
    let (mut set, mut dice) = (people(rows), Dice::of("few columns", 0));
    set.columns = &["name", "born", "city"];
    for record in &mut set.records {
        let [given, family, born, _, city, ..] = &record.fields[..] else { continue };
        let is_turned = dice.percent(12) && !given.is_empty() && !family.is_empty();
        let name = if is_turned { format!("{family}, {given}") } else { words::phrase(&[given, family]) };
        record.fields = vec![name, born.clone(), city.clone()];
    }
    set
}

fn with_copies(rows: usize, copies: impl Fn(&mut Dice) -> usize) -> Set {
    Set::gather(COLUMNS, rows, |dice, things| {
        for mut person in household(dice) {
            let copies = copies(dice);
            let records = (0..copies).map(|copy| {
                if copy > 0 && dice.below(copies.max(4)) < 2 {
                    person.live_on(dice);
                }
                Record::new(person.write(dice))
            });
            things.push(records.collect());
        }
    })
}

fn household(dice: &mut Dice) -> Vec<Person> {
    let (home, family, year) = (Address::new(dice, CITIES), family_name(dice), dice.between(1935, 2003));
    let mut members: Vec<Person> = Vec::new();
    for place in 0..1 + dice.weighted(&[62, 24, 8, 4, 2]) {
        let is_woman = if place == 1 && dice.percent(90) { !members[0].is_woman } else { dice.percent(50) };
        let year = if place < 2 { year + dice.below(6) } else { (year + dice.between(22, 36)).min(2020) };
        let mut person = Person {
            given: given_name(dice, is_woman),
            family: if place == 0 || dice.percent(78) { family.clone() } else { family_name(dice) },
            is_woman,
            born: [year, dice.between(1, 12), dice.between(1, 28)],
            home: home.clone(),
            email: String::new(),
            phone: if place > 0 && dice.percent(35) { members[0].phone.clone() } else { home.new_phone(dice) },
        };
        if place > 2 && dice.percent(12) && person.given != members[place - 1].given {
            person.born = members[place - 1].born;
        } else if place == 2 && !is_woman && !members[0].is_woman && dice.percent(12) {
            person.given = members[0].given.clone();
        }
        person.email = if place > 0 && dice.percent(6) { members[0].email.clone() } else { person.new_email(dice) };
        members.push(person);
    }
    members
}

impl Person {
    /// What may happen between two records: a move, a marriage, another telephone or mailbox.
    fn live_on(&mut self, dice: &mut Dice) {
        if dice.percent(24) {
            self.home = if dice.percent(60) { self.home.across_town(dice) } else { Address::new(dice, CITIES) };
        }
        if self.is_woman && dice.percent(10) {
            let taken = family_name(dice);
            self.family =
                if dice.percent(25) { Term(format!("{}-{}", self.family.usual(), taken.usual())) } else { taken };
        }
        if dice.percent(24) {
            self.phone = self.home.new_phone(dice);
        }
        if dice.percent(24) {
            self.email = self.new_email(dice);
        }
    }

    fn new_email(&self, dice: &mut Dice) -> String {
        let (given, family) = (plain(&dice.form(&self.given, 30)), plain(self.family.usual()));
        let mailbox = match dice.below(6) {
            0 => format!("{given}.{family}"),
            1 => format!("{}{family}{}", initial(&given), dice.digits(2)),
            2 => format!("{given}{family}{:02}", self.born[0] % 100),
            3 => format!("{family}_{given}{}", dice.digits(1)),
            4 => format!("{given}{}{}", initial(&family), dice.digits(4)),
            _ => format!("{}{}", plain(&words::invent(dice, "men endings")), dice.digits(3)),
        };
        let employer = format!("{}.com", plain(family_name(dice).usual()));
        format!("{mailbox}@{}", if dice.percent(15) { employer } else { dice.term("mail hosts").0 })
    }

    fn write(&self, dice: &mut Dice) -> Vec<String> {
        let given = if dice.percent(4) { initial(self.given.usual()) } else { dice.form(&self.given, 18) };
        let family = dice.form(&self.family, 35);
        let mut names = [dice.mistype(given, 7), dice.mistype(family, 9)];
        if dice.percent(2) {
            names.reverse();
        }
        let ([given, family], street) = (names, self.home.line(dice, &[" Apt ", ", Apt. ", " #", " Unit "]));
        // With the chance that it is missing, and what is sometimes written then.
        let fields = [
            (given, 2, "unknown"),
            (family, 1, "unknown"),
            (self.write_birthday(dice), 10, "1900-01-01"),
            (dice.mistype(street, 10), 7, "unknown"),
            (self.home.city(dice), 4, "N/A"),
            (self.home.postcode(dice), 9, "00000"),
            (dice.mistype(self.email.clone(), 5), 30, "none@none.com"),
            (write_phone(dice, &self.phone), 25, "000-000-0000"),
        ];
        let is_shouted = dice.percent(10);
        let written = fields.map(|(text, missing, placeholder)| match dice.percent(missing) {
            true => dice.lose(placeholder.to_owned(), 80),
            false if is_shouted => text.to_uppercase(),
            false => text,
        });
        written.into()
    }

    fn write_birthday(&self, dice: &mut Dice) -> String {
        let [mut year, mut month, mut day] = self.born;
        match dice.below(100) {
            0 | 1 if day <= 12 => (month, day) = (day, month),
            2 | 3 => year = year + 2 * dice.below(2) - 1,
            4 | 5 => day = dice.between(1, 28),
            6 => (month, day) = (1, 1),
            _ => {}
        }
        match dice.weighted(&[80, 13, 4, 3]) {
            0 => format!("{year}-{month:02}-{day:02}"),
            1 => format!("{month:02}/{day:02}/{year}"),
            2 => format!("{day} {} {year}", MONTHS[month - 1]),
            _ => format!("{year}{month:02}{day:02}"),
        }
    }
}
