//! `entities`.

use std::sync::Arc;

use weir_entity::{Dictionary, DictionaryBuilder, Entity, Options};
use weir_functions::{Call, Consultation, Definition, Digest, Digester, ModelUse, RowSource, table};
use weir_types::{Interrupt, Reservation, Result, Text, Type, Value, error};

use crate::facts::{Named, RULES};
use crate::language::language_argument;

pub const FUNCTIONS: &[Definition] = &[table(
    "entities(text text, language text = NULL, dictionary regclass = NULL, rules regclass = NULL, model text = NULL) \
     -> type text, text text, normalized text, start int4, length int4",
    entities,
)
.sees_nulls()
.consults(&[DICTIONARY, RULES])
.uses_model(ModelUse::Spans)
.about("The persons, organizations, places, addresses, dates, times, amounts, phones and links in a text.")
.example("(SELECT normalized FROM entities('It sold for $1.5 million.'))", "1500000 USD")];

pub(crate) const DICTIONARY: Consultation = Consultation {
    parameter: "dictionary",
    columns: &[("variant", Type::Text), ("normalized", Type::Text), ("type", Type::Text)],
    needs: &["variant"],
    built_in: &[],
    start: || Box::<Indexing>::default(),
};

/// The type of a dictionary's row that has none.
const DEFAULT_TYPE: &str = "term";

#[derive(Default)]
struct Indexing(DictionaryBuilder);

struct Rows {
    text: Text,
    entities: std::vec::IntoIter<Entity>,
    /// The byte at which the latest entity starts, and how many characters are before it.
    counted: (usize, usize),
    _memory: Option<Reservation>,
}

fn entities(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let (language, dictionary) = (language_argument(&a[1])?, call.digest::<Dictionary>(a, 2)?);
    let Value::Text(text) = &a[0] else { return Ok(Box::new(std::iter::empty())) };
    let names = call.model(a)?.map(|model| crate::models::names(&*model, text, call.context)).transpose()?;
    let (mut found, mut memory) = find(text, Options { language, dictionary: dictionary.as_deref(), names }, call)?;
    if let Some(rules) = Named::by(a, 3, call)? {
        rules.add_matches(text, language, (&mut found, &mut memory), call)?;
    }
    Ok(Box::new(Rows { text: text.clone(), entities: found.into_iter(), counted: (0, 0), _memory: memory }))
}

/// A text's entities, with the memory that they take.
pub(crate) fn find(text: &str, options: Options, call: &Call) -> Result<(Vec<Entity>, Option<Reservation>)> {
    let mut memory = call.context.budget().map(|budget| budget.reservation());
    let found = weir_entity::try_find(text, options, &mut |bytes| {
        call.context.interrupt().check()?;
        memory.as_mut().map_or(Ok(()), |memory| memory.fit(bytes))
    })?;
    Ok((found, memory))
}

impl RowSource for Rows {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(Entity { kind, bytes, normalized }) = self.entities.next() else { return Ok(false) };
        self.counted = (bytes.start, self.counted.1 + self.text[self.counted.0..bytes.start].chars().count());
        let written = &self.text[bytes];
        let [start, length] = [self.counted.1 + 1, written.chars().count()].map(|count| Value::Int(count as i64));
        row.swap_with_slice(&mut [kind.name().into(), written.into(), normalized.into(), start, length]);
        Ok(true)
    }
}

impl Digester for Indexing {
    fn push(&mut self, row: &[Value]) -> Result<()> {
        let [Some(variant), normalized, kind] = std::array::from_fn(|at| row.get(at)?.as_str()) else { return Ok(()) };
        let pushed = self.0.push(variant, normalized.unwrap_or(variant), kind.unwrap_or(DEFAULT_TYPE));
        pushed.map_err(|long| error!(PROGRAM_LIMIT_EXCEEDED, "{long}"))
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn finish(self: Box<Self>, _: &Interrupt) -> Result<(Digest, usize)> {
        let bytes = self.0.bytes();
        Ok((Arc::new(self.0.finish()), bytes))
    }
}
