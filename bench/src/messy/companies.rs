//! Companies, as in a list of suppliers. Each branch of a chain, and each company of a group, is a thing of its own:
//! branches share a name, a website and a tax number, and a group shares an address and the first word of a name.

use super::dice::Dice;
use super::towns::{Address, write_phone};
use super::words::{self, Term, family_name, phrase, plain};
use super::{Record, Set};

const COLUMNS: &[&str] = &["name", "street", "city", "postcode", "phone", "website", "tax_number"];
const CITIES: usize = 300;

#[derive(Clone)]
struct Company {
    stem: String,
    trade: Term,
    legal_form: Term,
    office: Address,
    phone: String,
    domain: String,
    tax_number: String,
}

pub fn companies(rows: usize) -> Set {
    Set::gather(COLUMNS, rows, |dice, things| {
        let first = Company::new(dice);
        let mut related = vec![first.clone()];
        if dice.percent(3) {
            related.extend((0..dice.between(1, 8)).map(|_| {
                let office = Address::new(dice, CITIES);
                Company { phone: office.new_phone(dice), office, ..first.clone() }
            }));
        } else if dice.percent(6) {
            let sister = Company { stem: first.stem.clone(), office: first.office.clone(), ..Company::new(dice) };
            let phone = if dice.percent(50) { first.phone.clone() } else { first.office.new_phone(dice) };
            let domain = first.domain.clone();
            related.extend((sister.trade != first.trade).then_some(Company { phone, domain, ..sister }));
        }
        for company in related {
            things.push((0..=dice.weighted(&[55, 27, 11, 5, 2])).map(|_| Record::new(company.write(dice))).collect());
        }
    })
}

impl Company {
    fn new(dice: &mut Dice) -> Company {
        let stem = match dice.weighted(&[30, 12, 25, 23, 10]) {
            0 => family_name(dice).usual().to_owned(),
            1 => format!("{} & {}", family_name(dice).usual(), family_name(dice).usual()),
            2 => words::invent(dice, "women endings"),
            3 => format!("{} {}", dice.term("brand words").0, dice.term("shop things").0),
            _ => dice.capitals(3),
        };
        let (trade, office) = (dice.term("trades"), Address::new(dice, CITIES));
        let domain = format!("{}{}.{}", plain(&stem), plain(&dice.form(&trade, 60)), dice.pick(&["com", "com", "net"]));
        let (legal_form, phone) = (dice.term("legal forms"), office.new_phone(dice));
        Company { stem, trade, legal_form, office, phone, domain, tax_number: dice.digits(9) }
    }

    fn write(&self, dice: &mut Dice) -> Vec<String> {
        let stem = if dice.percent(30) { self.stem.replace('&', "and") } else { self.stem.clone() };
        let (trade, legal_form) = (dice.form(&self.trade, 30), dice.form(&self.legal_form, 45));
        let (article, trade) = (dice.lose("The".into(), 96), dice.lose(trade, 7));
        let name = dice.mistype(phrase(&[&article, &stem, &trade]), 10);
        let name = if dice.percent(28) { name } else { format!("{name}{}{legal_form}", dice.pick(&[" ", " ", ", "])) };
        let office = if dice.percent(6) { self.office.across_town(dice) } else { self.office.clone() };
        let street = match dice.percent(4) {
            true => format!("PO Box {}", dice.between(10, 9999)),
            false => office.line(dice, &[" Suite ", ", Ste ", " #"]),
        };
        let phone =
            if dice.percent(18) { format!("{}{}", &self.phone[..7], dice.digits(3)) } else { self.phone.clone() };
        let website = format!("{}{}", dice.pick(&["", "www.", "http://www.", "https://"]), self.domain);
        let tax_number = dice.miscount(self.tax_number.clone(), 4);
        let fields = [
            (if dice.percent(20) { name.to_uppercase() } else { name }, 0),
            (dice.mistype(street, 8), 8),
            (office.city(dice), 3),
            (office.postcode(dice), 10),
            (write_phone(dice, &phone), 30),
            (website + dice.pick(&["", "", "", "/", "/contact"]), 45),
            (if dice.percent(60) { format!("{}-{}", &tax_number[..2], &tax_number[2..]) } else { tax_number }, 55),
        ];
        fields.map(|(text, missing)| dice.lose(text, missing)).into()
    }
}
