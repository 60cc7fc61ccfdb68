//! What is behind `profile`: an aggregate that describes one column.
//!
//! It only counts how often each value occurs. All else follows from those counts at the end, so every figure is exact,
//! none depends on the order of the rows, and a text's pattern and meaning are worked out once however often it occurs.

use std::cmp::Reverse;

use hashbrown::HashMap;
use weir_types::{Locale, Numeric, Result, Type, Value, error, json};

use super::meaning::Meaning;
use super::pattern::patterns;
use super::suggestion::Evidence;
use crate::{Accumulator, Arguments, Definition, table};

/// The binder expands a call, and takes its columns from here.
pub const FUNCTIONS: &[Definition] = &[table(
    "profile(relation any) -> column_name text, type text, rows int8, nulls int8, distinct_values int8, min text, \
     max text, mean float8, quantiles text[], top_values jsonb, patterns jsonb, meaning text, is_unique bool, \
     suggestion text",
    |_, _| {
        Err(error!(WRONG_OBJECT_TYPE, "profile takes a relation, and stands in FROM")
            .with_hint("Write FROM profile(TABLE name) or FROM profile(TABLE (query))."))
    },
)
.sees_nulls()
.stable()
.about("A row for each column of a relation: its counts, range, common values and patterns, and an expectation for it.")
.example("distinct_values FROM profile(TABLE (VALUES (1), (2), (2)))", "2")];

/// In percent.
const QUANTILES: [i128; 5] = [5, 25, 50, 75, 95];
/// Of the top values, and of the patterns.
const MOST_LISTED: usize = 10;
/// In characters.
const LONGEST_SHOWN: usize = 200;

/// Something, and the number of rows that have it.
pub type Counted<T> = (T, i64);

/// Takes a value and its column's name. Gives a record of the columns from `rows` to `is_unique`, and then the terms of
/// the condition that it suggests.
pub struct Profile {
    ty: Type,
    is_comparable: bool,
    locale: Locale,
    name: Value,
    nulls: i64,
    counts: HashMap<Value, i64>,
    value_bytes: usize,
}

impl Profile {
    pub fn start(ty: Type) -> Box<dyn Accumulator> {
        let (locale, name, nulls, counts, value_bytes) = Default::default();
        Box::new(Profile { ty, is_comparable: ty.is_comparable(), locale, name, nulls, counts, value_bytes })
    }

    fn shown(&self, value: &Value) -> String {
        let mut text = value.to_text(&self.locale);
        if let Some((end, _)) = text.char_indices().nth(LONGEST_SHOWN) {
            text.replace_range(end.., "…");
            text.shrink_to_fit();
        }
        text
    }

    /// The value of the first row at or past each share of the rows, as `percentile_disc` has it.
    fn quantiles(&self, sorted: &[Counted<&Value>], present: i64) -> Value {
        let at = |percent: i128| {
            let mut passed = 0;
            let found = sorted.iter().find(|(_, count)| {
                passed += i128::from(*count);
                passed * 100 >= percent * i128::from(present)
            });
            Value::from(found.map(|(value, _)| self.shown(value)))
        };
        Vec::from(QUANTILES.map(at)).into()
    }

    fn listed(&self, key: &str, items: impl Iterator<Item = Counted<String>>) -> Result<Value> {
        let item =
            |(text, count): Counted<String>| format!("{{\"{key}\": {}, \"count\": {count}}}", json::quote(&text));
        let items = Vec::from_iter(items.take(MOST_LISTED).map(item));
        Value::parse(&format!("[{}]", items.join(", ")), Type::Jsonb, &self.locale)
    }

    fn mean(&self, sorted: &[Counted<&Value>], present: i64) -> Option<f64> {
        let exact = || {
            let total = sorted.iter().try_fold(Numeric::from(0i64), |total, (value, count)| {
                let number = value.as_numeric().cloned().or(value.as_int().or(value.as_cents()).map(Numeric::from))?;
                total.add(&number.mul(&Numeric::from(*count)).ok()?).ok()
            });
            total?.div(&Numeric::from(present)).ok()?.to_f64().ok()
        };
        let shared = |among: f64| -> f64 {
            sorted.iter().map(|(value, count)| value.as_f64().unwrap_or(0.0) / among * *count as f64).sum()
        };
        match self.ty {
            _ if present == 0 => None,
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Numeric(_) => exact(),
            Type::Money => exact().map(|cents| cents / 100.0),
            // The total may overflow where the mean does not.
            Type::Float4 | Type::Float8 => match shared(1.0) {
                total if total.is_finite() => Some(total / present as f64),
                _ => Some(shared(present as f64)),
            },
            _ => None,
        }
    }
}

impl Accumulator for Profile {
    fn begin(&mut self, _: &[Type], locale: &Locale) {
        self.locale = locale.clone();
    }

    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if self.name.is_null() {
            self.name = arguments.value(1)?.clone();
        }
        let spelled;
        let value = match arguments.value(0)? {
            Value::Null => {
                self.nulls += weight;
                return Ok(());
            }
            value if self.is_comparable => value,
            value => {
                spelled = Value::from(value.to_text(&self.locale));
                &spelled
            }
        };
        *self.counts.entry(value.clone()).or_insert_with(|| {
            self.value_bytes += value.heap_size();
            0
        }) += weight;
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        let counts =
            self.counts.iter().map(|(value, count)| (value.clone(), *count)).chain([(Value::Null, self.nulls)]);
        counts.flat_map(|(value, count)| [value, self.name.clone(), count.into()]).collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        state.chunks(3).try_for_each(|entry| self.add(entry, entry.int(2)?))
    }

    fn finish(&self) -> Result<Value> {
        let mut values = Vec::from_iter(self.counts.iter().map(|(value, count)| (value, *count)));
        values.sort_unstable();
        let (present, distinct) = (values.iter().map(|(_, count)| count).sum::<i64>(), values.len() as i64);
        let [min, max] = [values.first(), values.last()].map(|end| end.filter(|_| self.is_comparable).map(|it| it.0));
        let (mean, quantiles) = (self.mean(&values, present), min.map(|_| self.quantiles(&values, present)));

        values.sort_by_key(|(_, count)| Reverse(*count));
        let top = self.listed("value", values.iter().map(|(value, count)| (self.shown(value), *count)))?;
        let is_text = matches!(self.ty, Type::Text | Type::Varchar(_) | Type::Char(_) | Type::Name);
        let texts = values.into_iter().filter_map(|(value, count)| Some((unpadded(value).filter(|_| is_text)?, count)));
        let texts = Vec::from_iter(texts);
        let (patterns, meaning) = (patterns(&texts), Meaning::of(&texts, self.name.as_str().unwrap_or_default()));
        let evidence =
            Evidence { ty: self.ty, nulls: self.nulls, present, min, texts: &texts, patterns: &patterns, meaning };

        let fields = [
            (present + self.nulls).into(),
            self.nulls.into(),
            distinct.into(),
            min.map(|value| self.shown(value)).into(),
            max.map(|value| self.shown(value)).into(),
            mean.into(),
            quantiles.into(),
            top,
            is_text.then(|| self.listed("pattern", patterns.iter().cloned())).transpose()?.into(),
            meaning.map(Meaning::name).into(),
            (present > 0).then_some(distinct == present).into(),
            evidence.terms(),
        ];
        Ok(Value::Record(fields.into()))
    }

    fn heap_size(&self) -> usize {
        // To finish takes a list of the values, the room to sort that, and a list of the texts.
        let finishing = self.counts.len() * (size_of::<Counted<&Value>>() + size_of::<Counted<&str>>());
        size_of::<Self>() + self.counts.allocation_size() + self.value_bytes + finishing
    }
}

fn unpadded(value: &Value) -> Option<&str> {
    if let Value::Char(padded) = value { Some(padded.trim_end_matches(' ')) } else { value.as_str() }
}
