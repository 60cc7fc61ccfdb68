//! `facts` and `rule_set`, and the `rules` argument that `entities` has too.

use std::sync::Arc;

use weir_entity::rules::{BUILT_IN, Fact, MOST_BYTES, RuleError, Rules, built_in_rows};
use weir_entity::{Dictionary, Entity, Kind, Options};
use weir_functions::{Arguments, Call, Consultation, Definition, Digest, Digester, RowSource, table};
use weir_language::Language;
use weir_types::json::Jsonb;
use weir_types::{Error, Interrupt, Reservation, Result, Type, Value, error};

use crate::entities::{DICTIONARY, find};
use crate::language::language_argument;

pub const FUNCTIONS: &[Definition] = &[
    table(
        "facts(text text, rules regclass = NULL, language text = NULL, dictionary regclass = NULL) -> rule text, \
         text text, parts jsonb",
        facts,
    )
    .sees_nulls()
    .consults(&[RULES, DICTIONARY])
    .about("The events and relations that rules find in a text, each with its named parts.")
    .example("(SELECT parts ->> 'buyer' FROM facts('Beta Labs was bought by Acme Corp in May.'))", "Acme Corp"),
    table("rule_set(name text) -> name text, pattern text", rule_set)
        .about("The rules of a built-in set, as rows to read or to copy into a table of your own.")
        .example("(SELECT count(*) > 0 FROM rule_set('enterprise') WHERE name = 'merger')", "t"),
];

pub(crate) const RULES: Consultation = Consultation {
    parameter: "rules",
    columns: &[("name", Type::Text), ("pattern", Type::Text)],
    needs: &["pattern"],
    built_in: &BUILT_IN,
    start: || Box::<Gathering>::default(),
};

/// How many characters of a pattern an error shows, on each side of its fault.
const SHOWN: usize = 40;
/// The most that a byte of a pattern takes as a tree, while the rules are compiled.
const TREE_BYTES: usize = 64;

/// The rules that an argument names.
pub(crate) enum Named {
    BuiltIn(&'static Rules),
    Table(Arc<Rules>),
}

impl Named {
    pub(crate) fn by(a: &[Value], place: usize, call: &Call) -> Result<Option<Named>> {
        match RULES.built_in_named(a.value(place)?).and_then(Rules::built_in) {
            Some(rules) => Ok(Some(Named::BuiltIn(rules))),
            None => Ok(call.digest(a, place)?.map(Named::Table)),
        }
    }

    fn rules(&self) -> &Rules {
        match self {
            Named::BuiltIn(rules) => rules,
            Named::Table(rules) => rules,
        }
    }

    /// A text's entities with the rules' matches among them. A match may hold entities, and other rules' matches.
    pub(crate) fn add_matches(
        &self,
        text: &str,
        language: Option<Language>,
        (entities, memory): (&mut Vec<Entity>, &mut Option<Reservation>),
        call: &Call,
    ) -> Result<()> {
        let language = language.or_else(|| self.rules().language_of(text));
        let (facts, _held) = matches(self.rules(), text, language, entities, call)?;
        let bytes = facts.iter().map(|fact| 2 * size_of::<Entity>() + fact.rule.len()).sum();
        memory.as_mut().map_or(Ok(()), |memory| memory.grow(bytes))?;
        let entity = |fact: Fact| Entity { kind: Kind::named(fact.rule), bytes: fact.bytes, normalized: None };
        entities.extend(facts.into_iter().map(entity));
        entities.sort_by_key(|entity| (entity.bytes.start, std::cmp::Reverse(entity.bytes.end)));
        entities.dedup_by(|one, before| one.bytes == before.bytes && one.kind == before.kind);
        Ok(())
    }
}

fn facts(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let named = Named::by(a, 1, call)?.unwrap_or_else(|| Named::BuiltIn(Rules::all_built_in()));
    let (language, dictionary) = (language_argument(a.value(2)?)?, call.digest::<Dictionary>(a, 3)?);
    let Some(text) = a.value(0)?.as_str() else { return Ok(Box::new(std::iter::empty())) };
    let language = language.or_else(|| named.rules().language_of(text));
    let (entities, _held) = find(text, Options { language, dictionary: dictionary.as_deref(), names: None }, call)?;
    let (facts, mut memory) = matches(named.rules(), text, language, &entities, call)?;
    let row = |fact: Fact| {
        let parts: Vec<_> = fact.parts.into_iter().map(|(name, bytes)| (name, Jsonb::string(&text[bytes]))).collect();
        let parts = Jsonb::object(parts.iter().map(|(name, part)| (*name, part.root())))?;
        let row = [fact.rule.into(), text[fact.bytes].into(), parts.into()];
        memory.as_mut().map_or(Ok(()), |memory| memory.grow(row.iter().map(Value::heap_size).sum()))?;
        call.context.interrupt().check().map(|()| row)
    };
    let rows = facts.into_iter().map(row).collect::<Result<Vec<_>>>()?;
    Ok(Box::new(Rows { rows: rows.into_iter(), _memory: memory }))
}

fn matches<'a>(
    rules: &'a Rules,
    text: &str,
    language: Option<Language>,
    entities: &[Entity],
    call: &Call,
) -> Result<(Vec<Fact<'a>>, Option<Reservation>)> {
    let mut memory = call.context.budget().map(|budget| budget.reservation());
    let facts = rules.find(text, language, entities, &mut |bytes| {
        call.context.interrupt().check()?;
        memory.as_mut().map_or(Ok(()), |memory| memory.fit(bytes))
    })?;
    Ok((facts, memory))
}

fn rule_set(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let name = a.text(0)?;
    let rows = built_in_rows(name).ok_or_else(|| {
        let name: String = name.chars().take(SHOWN).collect();
        error!(INVALID_PARAMETER_VALUE, "no set of rules is named \"{name}\"").among(&name, "sets", &BUILT_IN)
    })?;
    let rows = Vec::from_iter(rows.into_iter().map(|(name, pattern)| [name.into(), pattern.into()]));
    Ok(Box::new(Rows { rows: rows.into_iter(), _memory: None }))
}

struct Rows<const WIDTH: usize> {
    rows: std::vec::IntoIter<[Value; WIDTH]>,
    _memory: Option<Reservation>,
}

impl<const WIDTH: usize> RowSource for Rows<WIDTH> {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        Ok(self.rows.next().map(|mut next| row.swap_with_slice(&mut next)).is_some())
    }
}

#[derive(Default)]
struct Gathering {
    rows: Vec<(String, String)>,
    length: usize,
}

impl Digester for Gathering {
    fn push(&mut self, row: &[Value]) -> Result<()> {
        let [name, Some(pattern)] = std::array::from_fn(|at| row.get(at)?.as_str()) else { return Ok(()) };
        let name = name.unwrap_or_default();
        self.length += name.len() + pattern.len().max(1);
        if self.length > MOST_BYTES {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the rules are over {MOST_BYTES} bytes long"));
        }
        self.rows.push((name.into(), pattern.into()));
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.length * TREE_BYTES
    }

    fn finish(self: Box<Self>, _: &Interrupt) -> Result<(Digest, usize)> {
        let rules = Rules::compile(self.rows.iter().map(|(name, pattern)| (&**name, &**pattern))).map_err(refusal)?;
        let bytes = rules.bytes();
        Ok((Arc::new(rules), bytes))
    }
}

fn refusal(RuleError { rule, pattern, place, message, is_limit }: RuleError) -> Error {
    let at = place.map(|place| format!(" at character {place}")).unwrap_or_default();
    let error = match is_limit {
        true => error!(PROGRAM_LIMIT_EXCEEDED, "rule \"{rule}\" is too large{at}: {message}"),
        false => error!(SYNTAX_ERROR, "rule \"{rule}\" is invalid{at}: {message}"),
    };
    let skipped = place.unwrap_or(0).saturating_sub(SHOWN);
    let shown: String = pattern.chars().skip(skipped).take(2 * SHOWN).collect();
    error.with_detail(format!("Its pattern {} {shown}", if shown == pattern { "is:" } else { "has:" }))
}
