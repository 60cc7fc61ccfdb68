//! `parse_address` and `cleanse_address`.

use std::sync::Arc;

use weir_address::facts::{self, Country, Point};
use weir_address::{Action, Change, Cleansed, Level, Problem, Reference, ReferenceBuilder, ReferenceRow};
use weir_functions::{Arguments, Call, Consultation, Definition, Digest, Digester, record};
use weir_types::json::Jsonb;
use weir_types::{Interrupt, Result, Type, Value, error};

pub const FUNCTIONS: &[Definition] = &[
    record(
        "parse_address(text text, country text = NULL) -> recipient text, house_number text, street text, unit text, \
         po_box text, district text, city text, region text, postal_code text, country text",
        parse,
    )
    .about("The words of a postal address as they are written, each in its field.")
    .example("(parse_address('233 S Wacker Dr, Chicago, IL 60606')).city", "Chicago"),
    record(
        "cleanse_address(text text, country text = NULL, reference regclass = NULL) -> recipient text, \
         house_number text, street text, unit text, po_box text, district text, city text, region text, \
         postal_code text, country text, formatted text, lat float8, lon float8, status text, level text, changes jsonb",
        cleanse,
    )
    .consults(&[REFERENCE])
    .about("A postal address standardised, completed, corrected and located, with how far it could be checked.")
    .example("(cleanse_address('233 S Wacker Dr, Chicgo, IL 60606')).city", "Chicago"),
];

const REFERENCE: Consultation = Consultation {
    parameter: "reference",
    columns: &[
        ("country", Type::Text),
        ("postal_code", Type::Text),
        ("city", Type::Text),
        ("region", Type::Text),
        ("street", Type::Text),
        ("house_number", Type::Text),
        ("lat", Type::Float8),
        ("lon", Type::Float8),
    ],
    needs: &["postal_code", "city", "street"],
    start: || Box::<Indexing>::default(),
};

#[derive(Default)]
struct Indexing(ReferenceBuilder);

fn parse(a: &[Value], _: &Call) -> Result<Vec<Value>> {
    let parsed = weir_address::parse(a.text(0)?, hint(a)?.map(|country| country.code));
    Ok(parsed.into_fields().map(Value::from).into())
}

fn cleanse(a: &[Value], call: &Call) -> Result<Vec<Value>> {
    let reference = call.digest::<Reference>(a, 2)?;
    let Cleansed { address, formatted, centre, status, level, changes } =
        weir_address::cleanse(a.text(0)?, hint(a)?, reference.as_deref());
    let changes = if changes.is_empty() { Value::Null } else { described(&changes)?.into() };
    let (lat, lon) = (centre.map(|it| it.lat), centre.map(|it| it.lon));
    let rest = [formatted.into(), lat.into(), lon.into(), status.name().into(), level.map(Level::name).into(), changes];
    Ok(address.into_fields().map(Value::from).into_iter().chain(rest).collect())
}

/// It may come from a column, so a blank is none, and a name will do for a code.
fn hint(a: &[Value]) -> Result<Option<&'static Country>> {
    let Some(name) = a.value(1)?.as_str().map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
    let shown: String = name.chars().take(80).collect();
    match facts::country(name).or_else(|| facts::country_named(&facts::key(&shown))) {
        Some(country) => Ok(Some(country)),
        None => Err(error!(INVALID_PARAMETER_VALUE, "unknown country \"{shown}\"").with_hint(
            "Give an ISO 3166 code, such as US. A country that may be misspelt can go at the end of the text.",
        )),
    }
}

fn described(changes: &[Change]) -> Result<Jsonb> {
    let describe = |change: &Change| {
        let (from, to) = change.action.map_or((None, None), |_| (change.from.as_deref(), change.to.as_deref()));
        let (action, problem) = (change.action.map(Action::name), change.problem.map(Problem::name));
        let members = [("action", action), ("from", from), ("to", to), ("problem", problem)];
        let members = members.map(|(name, text)| Some((name, Jsonb::string(text?))));
        Jsonb::object(members.iter().flatten().map(|(name, text)| (*name, text.root())))
    };
    let described = changes.iter().map(describe).collect::<Result<Vec<_>>>()?;
    Jsonb::object(changes.iter().zip(&described).map(|(change, it)| (change.field.name(), it.root())))
}

impl Digester for Indexing {
    fn push(&mut self, row: &[Value]) -> Result<()> {
        let [country, postal_code, city, region, street, house_number] =
            std::array::from_fn(|at| row.get(at)?.as_str());
        let [lat, lon] = [6, 7].map(|at| row.get(at)?.as_f64());
        let point = lat.zip(lon).map(|(lat, lon)| Point { lat, lon });
        self.0.push(&ReferenceRow { country, postal_code, city, region, street, house_number, point });
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn finish(self: Box<Self>, interrupt: &Interrupt) -> Result<(Digest, usize)> {
        let reference = self.0.finish(|| interrupt.check())?;
        let bytes = reference.bytes();
        Ok((Arc::new(reference), bytes))
    }
}
