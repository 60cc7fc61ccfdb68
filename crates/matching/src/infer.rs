//! Finds each column's kind from its name, its type and a sample of its values, and lays out the fields.

use foldhash::HashSet;
use weir_contact::{Name, is_given_name, is_legal_form, parse_name};
use weir_spelling::fold;

use crate::field::{Field, Role, Shape};
use crate::tidy::{date, number};
use crate::vocabulary::{is_stand_in, is_street_type};
use crate::{Column, Kind, Records, Typed};

const SAMPLE: usize = 1000;

// Words of columns' names.
const GIVEN: &str = "given givenname first firstname forename fname vorname prenom voornaam";
const FAMILY: &str = "surname family familyname last lastname lname nachname apellido apellidos cognome achternaam";
const MIDDLE: &str = "middle middlename initial";
const PERSON: &str = "person contact patient employee student member fullname full owner";
const NAME: &str = "name nom nombre nome naam fullname";
const COMPANY: &str = "company organization organisation org firm firma business employer vendor supplier empresa";
const TITLE: &str = "title titel titre titulo product item article headline";
const CREDITS: &str = "author authors artist artists director editor editors cast";
const ADDRESS: &str = "address addr street streetaddress strasse adresse anschrift direccion rue indirizzo adres road";
const PLACE: &str = "city town suburb locality state region county country zip zipcode postcode postal post plz ort";
const HOUSE: &str = "hausnummer housenumber houseno streetnumber";
const ORDINAL: &str = "number no nr num";
const PHONE: &str = "phone tel telephone mobile cell fax telefon telefono";
const EMAIL: &str = "email mail";
const BIRTH: &str = "dob born birth birthday birthdate geburtsdatum";
const AMOUNT: &str = "price cost amount total age weight height size quantity qty salary lat lon latitude longitude";
const CODE: &str = "id code ssn sku isbn ean upc gtin doi vat tax iban passport url website web ip";

struct Survey<'a> {
    column: &'a Column,
    header: Vec<String>,
    /// As given, and folded.
    values: Vec<(&'a str, String)>,
}

pub fn lay_out(records: &Records) -> (Vec<Kind>, Vec<Field>) {
    let surveys = survey(records);
    let mut kinds = Vec::from_iter(surveys.iter().map(|survey| survey.column.kind.unwrap_or_else(|| survey.kind())));
    if surveys.iter().any(|survey| survey.says(BIRTH)) && !kinds.contains(&Kind::PersonName) {
        let is_name = |survey: &Survey| survey.says(NAME) && survey.column.kind.is_none();
        surveys.iter().position(is_name).into_iter().for_each(|at| kinds[at] = Kind::PersonName);
    }
    find_family_name(&surveys, &mut kinds);
    let lead = lead(&surveys, &kinds);
    let has_place = kinds.iter().any(|kind| matches!(kind, Kind::Address | Kind::Phone));
    let is_business = |&at: &usize| has_place && surveys[at].column.kind.is_none() && !surveys[at].says(TITLE);
    if let Some(at) = lead.filter(|at| kinds[*at] == Kind::Text && is_business(at)) {
        kinds[at] = Kind::Company;
    }
    let of_people = lead.is_some_and(|at| kinds[at] == Kind::PersonName);
    let mut fields: Vec<Field> = Vec::new();
    for (column, survey) in surveys.iter().enumerate() {
        for (shape, role) in survey.parts(kinds[column], lead == Some(column), of_people) {
            // Only the first of several is the thing's own: the others are a spouse's, or a second address.
            let is_taken = role != Role::Own && role != Role::Phone && fields.iter().any(|field| field.role == role);
            let is_strange = !of_people && matches!(role, Role::Given | Role::Family | Role::Middle);
            let role = if is_taken || is_strange { Role::Trait } else { role };
            fields.push(Field { column, shape, role, partner: None });
        }
    }
    pair_up(&mut fields);
    (kinds, fields)
}

fn survey(records: &Records) -> Vec<Survey<'_>> {
    let start = |column| Survey { column, header: header(column), values: Vec::new() };
    let mut surveys = Vec::from_iter(records.columns.iter().map(start));
    // Evenly through the table, and through more of it for a column that is mostly empty.
    let step = records.len().div_ceil(SAMPLE).max(1);
    for row in (0..step.min(20)).flat_map(|first| (first..records.len()).step_by(step)) {
        for (survey, text) in surveys.iter_mut().zip(records.texts(row)).filter(|(it, _)| it.values.len() < SAMPLE) {
            survey.values.extend(Some((text, fold(text))).filter(|(_, folded)| !is_stand_in(folded)));
        }
    }
    surveys
}

/// The words of `dateOfBirth` or `address_2`.
fn header(column: &Column) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for next in column.name.chars() {
        if (before.is_lowercase() && next.is_uppercase()) || before.is_numeric() != next.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(next);
        before = next;
    }
    fold(&spaced).split(' ').map(str::to_owned).collect()
}

/// Words alone do not show a family name, but it stands next to the given one.
fn find_family_name(surveys: &[Survey], kinds: &mut [Kind]) {
    let names = Vec::from_iter((0..kinds.len()).filter(|&at| kinds[at] == Kind::PersonName));
    let &[given] = names.as_slice() else { return };
    let fits = |&at: &usize| {
        surveys.get(at).is_some_and(|it| {
            let is_free = kinds[at] == Kind::Text && it.column.kind.is_none() && !it.says(PLACE);
            is_free && it.words() < 1.5 && it.variety() > 0.1
        })
    };
    if let Some(at) = [given + 1, given.wrapping_sub(1)].into_iter().find(fits).filter(|_| surveys[given].words() < 1.5)
    {
        kinds[at] = Kind::PersonName;
    }
}

/// The column that says what each row is called.
fn lead(surveys: &[Survey], kinds: &[Kind]) -> Option<usize> {
    let all = || 0..kinds.len();
    let is_text = |at: usize| kinds[at] == Kind::Text && !surveys[at].says(PLACE) && !surveys[at].says(CREDITS);
    let is_named = |&at: &usize| {
        let survey = &surveys[at];
        // A `title` may also be Mr or Ms.
        let is_title = survey.says(NAME) || (survey.says(TITLE) && (survey.values.is_empty() || survey.words() > 1.5));
        let is_varied = survey.values.len() < 50 || survey.variety() > 0.15;
        kinds[at] == Kind::PersonName || (is_varied && (kinds[at] == Kind::Company || (is_text(at) && is_title)))
    };
    let worth = |&at: &usize| {
        let words = surveys[at].words();
        (surveys[at].variety() * if words > 20.0 { 2.0 } else { words.min(8.0) } * 1000.0) as u32
    };
    let split_name = all().find(|&at| kinds[at] == Kind::PersonName && surveys[at].says(FAMILY));
    // `name` comes before `title`, and that before `brand_name`.
    let rank = |&at: &usize| match &surveys[at].header[..] {
        [_] if surveys[at].says(NAME) => 0,
        [_] if surveys[at].says(TITLE) => 1,
        _ if surveys[at].says(TITLE) && surveys[at].says(NAME) => 1,
        _ => 2,
    };
    let named = || all().filter(is_named).min_by_key(rank);
    split_name.or_else(named).or_else(|| all().rev().filter(|&at| is_text(at)).max_by_key(worth))
}

fn pair_up(fields: &mut [Field]) {
    for at in 0..fields.len() {
        let are_alike = |first: &Field, second: &Field| match (first.shape, second.shape) {
            (Shape::Given, Shape::Family) => true,
            (Shape::Name, Shape::Name) => first.role != Role::Middle && second.role != Role::Middle,
            (Shape::Street | Shape::Email | Shape::Phone, _) => first.shape == second.shape,
            _ => false,
        };
        let fits = |&other: &usize| fields[other].partner.is_none() && are_alike(&fields[at], &fields[other]);
        if let Some(other) = (at + 1..fields.len()).find(fits).filter(|_| fields[at].partner.is_none()) {
            (fields[at].partner, fields[other].partner) = (Some(other), Some(at));
        }
    }
}

impl Survey<'_> {
    fn kind(&self) -> Kind {
        match self.column.typed {
            Typed::Date => Kind::Date,
            Typed::Real if !self.says(CODE) && !self.says(PHONE) => Kind::Number,
            _ if self.values.is_empty() => self.kind_by_name().unwrap_or(Kind::Text),
            _ if self.share(|text, _| text.contains('@') && !text.starts_with('@')) > 0.6 => Kind::Email,
            _ if self.share(|text, _| is_figures(text)) > 0.7 => self.kind_of_figures(),
            _ if self.share(|text, _| date::is_date(text)) > 0.7 => Kind::Date,
            _ => self.kind_of_words(),
        }
    }

    fn kind_by_name(&self) -> Option<Kind> {
        let is_part = |part| self.says(part) && (self.header.len() == 1 || self.says(NAME));
        let is_person = [GIVEN, FAMILY, MIDDLE].into_iter().any(is_part) || (self.says(PERSON) && self.says(NAME));
        let kinds = [
            (self.says(EMAIL), Kind::Email),
            (self.says(PHONE), Kind::Phone),
            ((self.says("date") || self.says(BIRTH)) && !self.says("place"), Kind::Date),
            (self.says(AMOUNT), Kind::Number),
            (self.says(CODE) || self.is_house() || self.column.typed == Typed::Integer, Kind::Code),
            (is_person, Kind::PersonName),
            (self.says(ADDRESS) && !self.says(PLACE), Kind::Address),
            (self.says(COMPANY) && (self.header.len() == 1 || self.says(NAME)), Kind::Company),
        ];
        kinds.into_iter().find(|(is, _)| *is).map(|(_, kind)| kind)
    }

    fn kind_of_figures(&self) -> Kind {
        let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
        let numbers = self.share(|text, _| number::read(text).is_some());
        let is_decimal = |text: &str| number::read(text).is_some() && !text.bytes().all(|byte| byte.is_ascii_digit());
        let is_phone = |text: &str| (9..=15).contains(&digits(text)) && text.contains(['+', '(', ' ', '-', '.']);
        if self.share(|_, folded| is_year(folded)) > 0.8 && !self.says(PLACE) && !self.says(CODE) {
            return Kind::Date;
        }
        let dates = self.share(|text, _| date::is_date(text));
        match self.kind_by_name() {
            Some(Kind::Phone) => Kind::Phone,
            Some(Kind::Date) if dates > 0.3 || self.values.len() < 10 => Kind::Date,
            Some(Kind::Number) if numbers > 0.7 => Kind::Number,
            _ if self.says(CODE) || self.says(PLACE) => Kind::Code,
            _ if dates > 0.7 => Kind::Date,
            _ if numbers > 0.9 && self.share(|text, _| is_decimal(text)) > 0.3 => Kind::Number,
            _ if self.share(|text, _| is_phone(text)) > 0.4 => Kind::Phone,
            _ => Kind::Code,
        }
    }

    fn kind_of_words(&self) -> Kind {
        let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
        let is_street = |_: &str, folded: &str| has_digit(folded) || folded.split(' ').any(is_street_type);
        let is_code = |text: &str| {
            has_digit(text) && (!text.contains(' ') || !text.split(' ').any(|word| word.len() > 3 && !has_digit(word)))
        };
        let has_form = |folded: &str| folded.rsplit(' ').next().is_some_and(is_legal_form);
        let is_person = |text: &str, folded: &str| {
            folded.split(' ').any(is_given_name) && matches!(parse_name(text), Some(Name::Person(_)))
        };
        match self.kind_by_name() {
            // A publisher's `address` is only a town.
            Some(Kind::Address)
                if self.says("address")
                    && self.header.len() == 1
                    && self.values.len() > 20
                    && self.share(is_street) < 0.2 =>
            {
                Kind::Text
            }
            Some(kind @ (Kind::PersonName | Kind::Address | Kind::Company)) => kind,
            Some(Kind::Code) if self.share(|text, _| !text.contains(' ')) > 0.8 => Kind::Code,
            _ if self.share(|text, _| is_code(text)) > 0.7 => Kind::Code,
            _ if self.says(CREDITS) || self.says(PLACE) || self.says(TITLE) => Kind::Text,
            _ if self.share(|_, folded| folded.split(' ').any(is_street_type)) > 0.4 && self.words() < 12.0 => {
                Kind::Address
            }
            _ if self.words() < 3.6 && self.share(is_person) > 0.25 && self.has_many_given_names() => Kind::PersonName,
            _ if self.share(|_, folded| has_form(folded)) > 0.15 && self.words() > 1.5 => Kind::Company,
            _ => Kind::Text,
        }
    }

    fn parts(&self, kind: Kind, is_lead: bool, of_people: bool) -> Vec<(Shape, Role)> {
        let own_if = |is_own| if is_own { Role::Own } else { Role::Trait };
        match kind {
            Kind::PersonName => match self.part_of_name() {
                Some(role) => vec![(Shape::Name, role)],
                None => vec![(Shape::Given, Role::Given), (Shape::Middle, Role::Middle), (Shape::Family, Role::Family)],
            },
            Kind::Address if self.values.len() > 20 && self.share(|text, _| text.contains(char::is_numeric)) < 0.3 => {
                vec![(Shape::Street, Role::Street)]
            }
            Kind::Address => {
                vec![(Shape::House, Role::House), (Shape::Street, Role::Street), (Shape::Unit, Role::Trait)]
            }
            Kind::Company | Kind::Text if is_lead => vec![(Shape::Words, Role::Title), (Shape::Marks, Role::Mark)],
            Kind::Text if !of_people && self.says(CREDITS) => vec![(Shape::Text, Role::Credit)],
            Kind::Date if self.share(|_, folded| is_year(folded)) > 0.8 => {
                vec![(Shape::Year, if of_people { Role::Own } else { Role::Edition })]
            }
            Kind::Company | Kind::Text => vec![(Shape::Text, Role::Trait)],
            Kind::Email => vec![(Shape::Email, Role::Own)],
            Kind::Phone => vec![(Shape::Phone, Role::Phone)],
            Kind::Date => vec![(Shape::Date { day_first: self.is_day_first() }, own_if(of_people))],
            Kind::Number => vec![(Shape::Number { spread: self.spread() }, Role::Trait)],
            Kind::Code if self.is_house() => vec![(Shape::Code, Role::House)],
            Kind::Code => {
                let is_long = self.values.is_empty() || self.share(|_, folded| folded.len() > 5) > 0.7;
                let is_varied = self.values.is_empty() || self.variety() > 0.5;
                vec![(Shape::Code, own_if(is_long && is_varied && !self.says(PLACE)))]
            }
        }
    }

    fn part_of_name(&self) -> Option<Role> {
        let named = [(MIDDLE, Role::Middle), (GIVEN, Role::Given), (FAMILY, Role::Family)];
        let by_values = || {
            let is_given = self.share(|_, folded| is_given_name(folded)) > 0.2;
            (!self.values.is_empty() && self.words() < 1.5).then_some(if is_given { Role::Given } else { Role::Family })
        };
        named.into_iter().find(|(words, _)| self.says(words)).map(|(_, role)| role).or_else(by_values)
    }

    /// One or two may be a town's, or a brand's.
    fn has_many_given_names(&self) -> bool {
        let words = self.values.iter().flat_map(|(_, folded)| folded.split(' '));
        HashSet::from_iter(words.filter(|word| is_given_name(word))).len() >= (self.values.len() / 8).clamp(1, 20)
    }

    fn is_house(&self) -> bool {
        self.says(HOUSE) || (self.says(ORDINAL) && (self.says(ADDRESS) || self.says("house building")))
    }

    fn is_day_first(&self) -> bool {
        self.values
            .iter()
            .filter_map(|(text, _)| date::is_day_first(text))
            .map(|is| if is { 1 } else { -1 })
            .sum::<i32>()
            >= 0
    }

    fn spread(&self) -> f64 {
        let mut numbers = Vec::from_iter(self.values.iter().filter_map(|(text, _)| number::read(text)));
        numbers.sort_by(f64::total_cmp);
        let tenth = numbers.len() / 10;
        let spread = if numbers.len() < 10 { 0.0 } else { numbers[numbers.len() - 1 - tenth] - numbers[tenth] };
        if spread.is_normal() { spread } else { f64::from(f32::MAX) }
    }

    fn says(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.header.iter().any(|own| own == word))
    }

    fn share(&self, test: impl Fn(&str, &str) -> bool) -> f64 {
        self.per_value(self.values.iter().filter(|(text, folded)| test(text, folded)).count())
    }

    fn words(&self) -> f64 {
        self.per_value(self.values.iter().map(|(_, folded)| folded.split(' ').count()).sum())
    }

    /// The share of values that are distinct.
    fn variety(&self) -> f64 {
        self.per_value(HashSet::from_iter(self.values.iter().map(|(_, folded)| folded)).len())
    }

    fn per_value(&self, count: usize) -> f64 {
        count as f64 / self.values.len().max(1) as f64
    }
}

fn is_year(folded: &str) -> bool {
    folded.len() < 12 && date::year(folded).is_some() && folded.bytes().filter(u8::is_ascii_digit).count() == 4
}

/// Whether a text has digits and hardly a letter.
fn is_figures(text: &str) -> bool {
    let count = |test: fn(char) -> bool| text.chars().filter(|next| test(*next)).count();
    count(char::is_numeric) > 2 * count(char::is_alphabetic)
}
