//! The expectation that a column's profile suggests.
//!
//! It says what holds now and looks like a rule, not like an accident of these rows: no range is suggested, only a sign.
//! A syntax that nine in ten rows have counts too, since the rest are what the expectation is to find.

use weir_parser::quote_literal;
use weir_types::{Numeric, Result, Type, Value};

use super::meaning::Meaning;
use super::pattern::{fits, regular_expression};
use super::profile::Counted;
use crate::{Arguments, Call};

/// Stands for the column in a term. No text can hold it.
const COLUMN: &str = "\0";
/// A list of allowed values has at most so many, of at most so many bytes, with so many rows for each on average.
const MOST_CHOICES: usize = 10;
const LONGEST_CHOICE: usize = 60;
const ROWS_FOR_CHOICE: i64 = 5;

pub struct Evidence<'a> {
    pub ty: Type,
    pub nulls: i64,
    pub present: i64,
    pub min: Option<&'a Value>,
    /// Both have the most common first, and are empty unless the column is of text.
    pub texts: &'a [Counted<&'a str>],
    pub patterns: &'a [Counted<String>],
    pub meaning: Option<Meaning>,
}

/// `(terms, start, column)`: the statement, from its start and the name of the column as SQL writes it.
pub fn statement(a: &[Value], _: &Call) -> Result<Value> {
    Ok(format!("{} CHECK ({})", a.text(1)?, a.text(0)?.replace(COLUMN, a.text(2)?)).into())
}

impl Evidence<'_> {
    /// For [`statement`]. Null if there is nothing to suggest.
    pub fn terms(&self) -> Value {
        // Of a record, IS NOT NULL asks about each field.
        let not_null = (self.nulls == 0 && !self.ty.is_record()).then(|| format!("{COLUMN} IS NOT NULL"));
        let email = (self.meaning == Some(Meaning::Email)).then(|| format!("is_email({COLUMN})"));
        let rule = email.or_else(|| self.choices()).or_else(|| self.syntax()).or_else(|| self.sign());
        let terms = Vec::from_iter(not_null.into_iter().chain(rule));
        (self.present > 0 && !terms.is_empty()).then(|| terms.join(" AND ")).into()
    }

    fn choices(&self) -> Option<String> {
        let is_few = (2..=MOST_CHOICES).contains(&self.texts.len())
            && self.present >= self.texts.len() as i64 * ROWS_FOR_CHOICE
            && self.texts.iter().all(|(text, _)| text.len() <= LONGEST_CHOICE);
        let mut choices = Vec::from_iter(self.texts.iter().take_while(|_| is_few).map(|(text, _)| *text));
        choices.sort_unstable();
        is_few.then(|| format!("{COLUMN} IN ({})", Vec::from_iter(choices.into_iter().map(quote_literal)).join(", ")))
    }

    fn syntax(&self) -> Option<String> {
        let (pattern, _) = self.patterns.first()?;
        let expression = match self.meaning {
            Some(Meaning::Uuid) => "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$".to_owned(),
            // Words and numbers have one length only by chance.
            Some(Meaning::Number | Meaning::Url | Meaning::IpAddress) => return None,
            _ if pattern.contains('a') || !pattern.contains(['A', '9']) => return None,
            _ => {
                let fitting: i64 = self.texts.iter().filter(|(text, _)| fits(text, pattern)).map(|it| it.1).sum();
                regular_expression(pattern).filter(|_| self.present - fitting <= self.present / 10)?
            }
        };
        // The padding of a character(n) would not match.
        let cast = if matches!(self.ty, Type::Char(_)) { "::text" } else { "" };
        Some(format!("{COLUMN}{cast} ~ {}", quote_literal(&expression)))
    }

    fn sign(&self) -> Option<String> {
        let is_negative = match self.min? {
            Value::Int(min) if self.ty.is_integer() => *min < 0,
            min => min.as_numeric().map(Numeric::is_negative).or(min.as_f64().map(|min| min < 0.0))?,
        };
        (!is_negative).then(|| format!("{COLUMN} >= 0"))
    }
}
