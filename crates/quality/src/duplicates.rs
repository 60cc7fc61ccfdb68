//! `duplicates` and `link`. The binder gives them each relation in the order of its key, which is its first column; the
//! other columns are those to compare, and are the same in both relations of `link`.
//!
//! Each row goes straight into the engine, which knows it by its number. Only the keys are kept here.

use weir_functions::{Definition, RowSink, RowSource, relational};
use weir_matching::{Column, Host, Records, Row, THRESHOLD, Typed};
use weir_types::{Crew, Field, Locale, Reservation, Result, Value, error};

use crate::{MatchingHost, check_column_count, check_threshold, compared_column, kind_named, score_value, with_texts};

pub const FUNCTIONS: &[Definition] = &[
    relational(
        "duplicates(relation any, key text = NULL, threshold float8 = NULL, kinds text = NULL) \
         -> key any, cluster any, score float8",
        Matching::start,
    )
    .about("A row for each row of a relation, with the cluster of those that stand for the same person or thing.")
    .example(
        "max(cluster) FROM duplicates(TABLE (SELECT * FROM (VALUES (1, 'Ada Quill', 'ada@example.com'), \
         (2, 'Bo Marsh', 'bo@example.org'), (3, 'QUILL, ADA', 'ada@example.com')) t (id, name, email)), key => 'id')",
        "2",
    ),
    relational(
        "link(left any, right any, key text = NULL, left_key text = NULL, right_key text = NULL, \
         threshold float8 = NULL, kinds text = NULL) -> left_key any, right_key any, score float8",
        Matching::start,
    )
    .about("The pairs of rows, one from each relation, that stand for the same person or thing.")
    .example(
        "right_key FROM link(TABLE (SELECT 1 AS id, 'Ada Quill' AS name, 'ada@example.com' AS email), \
         TABLE (SELECT 7 AS id, 'QUILL, ADA' AS name, 'ada@example.com' AS email), key => 'id')",
        "7",
    ),
];

struct Matching {
    records: Records,
    /// By row.
    keys: Vec<Value>,
    /// For each relation: its key's columns as SQL lists them, and how many rows it has given.
    relations: Vec<(String, usize)>,
    threshold: f64,
    host: MatchingHost,
    key_memory: Reservation,
}

/// Two rows and a score: a member and its cluster, or a pair.
struct Matches {
    found: std::vec::IntoIter<(Row, Row, f32)>,
    keys: Vec<Value>,
    _memory: Reservation,
}

impl Matching {
    fn start(arguments: &[Value], relations: &[Vec<Field>], crew: Crew) -> Result<Box<dyn RowSink>> {
        let threshold = if let Value::Float8(given) = arguments[0] { check_threshold(given)? } else { THRESHOLD };
        let mut columns = columns_of(relations);
        check_column_count(columns.len())?;
        set_kinds(&mut columns, arguments[1].as_str().unwrap_or_default())?;
        Ok(Box::new(Matching {
            records: Records::new(&columns),
            keys: Vec::new(),
            relations: relations.iter().map(|fields| (fields[0].name.clone(), 0)).collect(),
            threshold,
            host: MatchingHost::new(&crew),
            key_memory: crew.budget.reservation(),
        }))
    }

    /// The rows are sorted, so a repeated key follows itself.
    fn check_key(&self, relation: usize, key: &Value) -> Result<()> {
        let (names, rows) = &self.relations[relation];
        let side = if self.relations.len() == 1 { "" } else { ["left ", "right "][relation] };
        if key.is_null() || key.as_record().is_some_and(|parts| parts.iter().any(Value::is_null)) {
            return Err(error!(NULL_VALUE_NOT_ALLOWED, "the {side}relation has a null in its key ({names})")
                .with_hint("Choose another key, or number the rows with row_number() in TABLE (query)."));
        }
        if *rows > 0 && self.keys.last() == Some(key) {
            let text = key.to_text(&Locale::default());
            let value = if key.as_record().is_some() { text } else { format!("({text})") };
            return Err(error!(
                CARDINALITY_VIOLATION,
                "the {side}relation holds the key ({names})={value} more than once"
            )
            .with_hint("Add columns to the key, or number the rows with row_number() in TABLE (query)."));
        }
        if self.keys.len() == Row::MAX as usize {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "matching takes at most {} rows", Row::MAX));
        }
        Ok(())
    }
}

impl RowSink for Matching {
    fn add(&mut self, relation: usize, row: &[Value]) -> Result<()> {
        self.check_key(relation, &row[0])?;
        self.key_memory.grow(size_of::<Value>() + row[0].heap_size())?;
        self.keys.push(row[0].clone());
        self.relations[relation].1 += 1;
        with_texts(&row[1..], |texts| self.records.push(texts));
        self.host.outcome(self.host.hold(self.records.bytes()))
    }

    fn finish(self: Box<Self>) -> Result<Box<dyn RowSource>> {
        let Matching { records, keys, relations, threshold, host, mut key_memory } = *self;
        let found = if let [(_, left_rows), _] = relations[..] {
            let pairs = host.outcome(weir_matching::link(records, left_rows as Row, threshold, &host))?;
            Vec::from_iter(pairs.into_iter().map(|pair| (pair.left, pair.right, pair.score)))
        } else {
            let members = host.outcome(weir_matching::duplicates(records, threshold, &host))?;
            members.into_iter().map(|member| (member.row, member.cluster, member.score)).collect()
        };
        drop(host);
        key_memory.grow(size_of_val(&found[..]))?;
        Ok(Box::new(Matches { found: found.into_iter(), keys, _memory: key_memory }))
    }
}

impl RowSource for Matches {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some((first, second, score)) = self.found.next() else { return Ok(false) };
        (row[0], row[1]) = (self.keys[first as usize].clone(), self.keys[second as usize].clone());
        row[2] = score_value(score);
        Ok(true)
    }
}

/// Where the relations differ in a column's type, its values may be anything, and so are text.
fn columns_of(relations: &[Vec<Field>]) -> Vec<Column> {
    let column = |field: &Field| compared_column(&field.name, field.ty, None);
    let both = relations[0].iter().map(column).zip(relations[relations.len() - 1].iter().map(column));
    let common = |(left, right): (Column, Column)| match (left.typed, right.typed) {
        (Typed::Date, Typed::Date) | (Typed::Integer, Typed::Integer) => left,
        (Typed::Integer | Typed::Real, Typed::Integer | Typed::Real) => Column { typed: Typed::Real, ..left },
        _ => Column { typed: Typed::Text, ..left },
    };
    both.skip(1).map(common).collect()
}

/// `kinds` is a list such as `name AS person_name, "Born on" date`.
fn set_kinds(columns: &mut [Column], kinds: &str) -> Result<()> {
    let mut is_quoted = false;
    let entries = kinds.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    for entry in entries.map(str::trim).filter(|_| !kinds.trim().is_empty()) {
        let Some((written, kind)) = entry.rsplit_once(char::is_whitespace) else {
            return Err(error!(INVALID_PARAMETER_VALUE, "\"{entry}\" in kinds is not a column and its kind")
                .with_hint("Write kinds => 'name AS person_name, street AS address'."));
        };
        let written = match written.trim_end().rsplit_once(char::is_whitespace) {
            Some((name, word)) if word.eq_ignore_ascii_case("as") => name.trim_end(),
            _ => written.trim_end(),
        };
        let name = match written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => quoted.replace("\"\"", "\""),
            None if columns.iter().any(|column| column.name == written) => written.to_owned(),
            None => written.to_ascii_lowercase(),
        };
        let known = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
        if !known.contains(&name.as_str()) {
            return Err(error!(UNDEFINED_COLUMN, "column \"{name}\" in kinds is not among those that are compared")
                .among(&name, "columns", &known));
        }
        for column in columns.iter_mut().filter(|column| column.name == name) {
            if column.kind.replace(kind_named(kind)?).is_some() {
                return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" appears twice in kinds"));
            }
        }
    }
    Ok(())
}
