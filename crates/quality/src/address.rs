//! `parse_address` and `cleanse_address`.

use std::sync::Arc;

use weir_address::facts::{self, Country, Point};
use weir_address::{Action, Cleansed, Level, Problem, Reference, ReferenceBuilder, ReferenceRow};
use weir_functions::{Arguments, Call, Consultation, Definition, Digest, Digester, record};
use weir_types::json::Jsonb;
use weir_types::{Interrupt, Result, Type, Value};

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
    built_in: &[],
    start: || Box::<Indexing>::default(),
};

/// How many characters of a bad hint `changes` repeats.
const LONGEST_SHOWN: usize = 80;

#[derive(Default)]
struct Indexing(ReferenceBuilder);

fn parse(a: &[Value], _: &Call) -> Result<Vec<Value>> {
    let parsed = weir_address::parse(a.text(0)?, hint(a)?.and_then(country_meant).map(|country| country.code));
    Ok(parsed.into_fields().map(Value::from).into())
}

fn cleanse(a: &[Value], call: &Call) -> Result<Vec<Value>> {
    let reference = call.digest::<Reference>(a, 2)?;
    let (hint, mut notes) = (hint(a)?, Vec::new());
    let country = hint.and_then(country_meant);
    let Cleansed { address, formatted, centre, status, level, changes } =
        weir_address::cleanse(a.text(0)?, country, reference.as_deref());
    for change in &changes {
        let (from, to) = change.action.map_or((None, None), |_| (change.from.as_deref(), change.to.as_deref()));
        notes.push((change.field.name(), note(change.action, from, to, change.problem)?));
    }
    if let Some(hint) = hint.filter(|hint| facts::country_named(hint).is_none()) {
        let shown: String = hint.chars().take(LONGEST_SHOWN).collect();
        let (action, problem) = country.map_or((None, Some(Problem::Unknown)), |_| (Some(Action::Corrected), None));
        notes.push(("country_hint", note(action, Some(&shown), country.map(|country| country.code), problem)?));
    }
    let members = notes.iter().map(|(name, note)| (*name, note.root()));
    let changes = if notes.is_empty() { Value::Null } else { Jsonb::object(members)?.into() };
    let (lat, lon) = (centre.map(|it| it.lat), centre.map(|it| it.lon));
    let rest = [formatted.into(), lat.into(), lon.into(), status.name().into(), level.map(Level::name).into(), changes];
    Ok(address.into_fields().map(Value::from).into_iter().chain(rest).collect())
}

fn hint(a: &[Value]) -> Result<Option<&str>> {
    Ok(a.value(1)?.as_str().map(str::trim).filter(|name| !name.is_empty()))
}

/// A hint often comes from a column that is as untidy as the text, so one that is unknown counts as none.
pub(crate) fn country_meant(hint: &str) -> Option<&'static Country> {
    facts::country(hint).or_else(|| facts::country_named(hint)).or_else(|| weir_address::misspelt_country(hint))
}

fn note(action: Option<Action>, from: Option<&str>, to: Option<&str>, problem: Option<Problem>) -> Result<Jsonb> {
    let (action, problem) = (action.map(Action::name), problem.map(Problem::name));
    let members = [("action", action), ("from", from), ("to", to), ("problem", problem)];
    let members = members.map(|(name, text)| Some((name, Jsonb::string(text?))));
    Jsonb::object(members.iter().flatten().map(|(name, text)| (*name, text.root())))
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
