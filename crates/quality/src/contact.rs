//! `parse_name`, `cleanse_phone` and `cleanse_email`.

use weir_contact::{Name, Person, PhoneKind, parse_name, suggest_email, tidy_email};
use weir_functions::{Arguments, Call, Definition, is_email, record};
use weir_types::{Result, Value};

use crate::address::country_meant;

pub const FUNCTIONS: &[Definition] = &[
    record(
        "parse_name(text text) -> kind text, title text, given text, middle text, family text, suffix text, \
        company text, legal_form text",
        name,
    )
    .about("Whether a name is a person's or a company's, and its parts.")
    .example("(parse_name('Ludwig van Beethoven')).family", "van Beethoven"),
    record("cleanse_phone(text text, country text = NULL) -> e164 text, country text, kind text, valid bool", phone)
        .about("A phone number in its international form, with its country and kind, and whether it can exist.")
        .example("(cleanse_phone('020 7946 0958', country => 'GB')).e164", "+442079460958"),
    record("cleanse_email(text text) -> email text, valid bool, suggestion text", email)
        .about("An e-mail address without what surrounds it, whether it is well formed, and what may have been meant.")
        .example("(cleanse_email('Ada <ada@GMial.com>')).suggestion", "ada@gmail.com"),
];

fn name(a: &[Value], _: &Call) -> Result<Vec<Value>> {
    let (kind, person, company) = match parse_name(a.text(0)?) {
        Some(Name::Person(person)) => (Some("person"), person, [None, None]),
        Some(Name::Company { name, legal_form }) => (Some("company"), Person::default(), [Some(name), legal_form]),
        None => (None, Person::default(), [None, None]),
    };
    let Person { title, given, middle, family, suffix } = person;
    let parts = [title, given, middle, family, suffix].into_iter().chain(company).map(Value::from);
    Ok([kind.into()].into_iter().chain(parts).collect())
}

fn phone(a: &[Value], _: &Call) -> Result<Vec<Value>> {
    let country = a.value(1)?.as_str().and_then(|hint| country_meant(hint.trim())).map(|country| country.code);
    Ok(match weir_contact::cleanse_phone(a.text(0)?, country) {
        Some(phone) => {
            let kind = phone.kind.map(PhoneKind::name);
            vec![phone.e164.into(), phone.country.into(), kind.into(), kind.is_some().into()]
        }
        None => vec![Value::Null, Value::Null, Value::Null, false.into()],
    })
}

fn email(a: &[Value], _: &Call) -> Result<Vec<Value>> {
    let email = tidy_email(a.text(0)?);
    let is_valid = email.as_deref().is_some_and(is_email);
    let suggestion = email.as_deref().and_then(suggest_email).filter(|meant| is_email(meant));
    Ok(vec![email.into(), is_valid.into(), suggestion.into()])
}
