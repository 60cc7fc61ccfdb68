//! `parse_name`, `cleanse_phone` and `cleanse_email`.

use weir_contact::{PhoneKind, suggest_email, tidy_email};
use weir_functions::{Arguments, Call, Definition, is_email, record};
use weir_types::{Result, Value};

pub const FUNCTIONS: &[Definition] = &[
    record("cleanse_phone(text text, country text = NULL) -> e164 text, country text, kind text, valid bool", phone)
        .about("A phone number in its international form, with its country and kind, and whether it can exist.")
        .example("(cleanse_phone('020 7946 0958', country => 'GB')).e164", "+442079460958"),
    record("cleanse_email(text text) -> email text, valid bool, suggestion text", email)
        .about("An e-mail address without what surrounds it, whether it is well formed, and what may have been meant.")
        .example("(cleanse_email('Ada <ada@GMial.com>')).suggestion", "ada@gmail.com"),
];

fn phone(a: &[Value], _: &Call) -> Result<Vec<Value>> {
    let country = a.value(1)?.as_str().map(str::trim);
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
