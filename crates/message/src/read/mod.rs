//! Reading messages as rows. A message gives one row, or none, or one fault. Nothing that it holds fails the others.

mod convert;
mod csv;
mod debezium;
mod envelope;
mod events;
mod members;
mod shelf;

use std::sync::Arc;

use weir_link::Choices;
use weir_link::broker::{Message, Messages};
use weir_types::arrow::{ArrayRef, ColumnBuilder};
use weir_types::{Category, Error, Locale, Result, Type, Value, error, utf8};

use self::convert::{Cell, Rules};
pub use self::events::{Events, Piece};
use self::members::Matcher;
pub use self::shelf::{Schemas, Shelf};
use crate::meaning::Unit;
use crate::{Format, avro, bad, connect};

/// Where the rows go.
#[derive(Clone, Default)]
pub struct Target {
    pub name: String,
    /// The columns that can be given a value.
    pub fields: Vec<Field>,
    /// Those of its primary key.
    pub key: Vec<usize>,
    pub is_stream: bool,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub has_default: bool,
}

pub struct Decoder {
    target: Target,
    format: Format,
    has_registry: bool,
    schema: Option<avro::Schema>,
    /// The fields that a message's value is for, in order.
    filled: Vec<usize>,
    key_field: Option<usize>,
    headers_field: Option<usize>,
    op_field: Option<usize>,
    delimiter: char,
    time_unit: Option<Unit>,
    /// Whether Debezium sends decimals as Base64, if the user has said.
    packs_decimals: Option<bool>,
}

#[derive(Default)]
pub struct Rows {
    /// One for each field.
    pub columns: Vec<ArrayRef>,
    /// The message that each row or change is from.
    pub items: Vec<usize>,
    /// For each field that has a default, the rows that give it no value, not even null.
    pub absent: Vec<Vec<usize>>,
    pub faults: Vec<(usize, Error)>,
}

pub enum Change {
    /// A value for each field that the message has. If the row had another key before, that comes too.
    Put {
        row: Vec<Option<Value>>,
        moved_from: Option<Vec<Value>>,
    },
    Delete(Vec<Value>),
    Truncate,
}

/// One thread's work on some messages.
struct Reading<'a> {
    decoder: &'a Decoder,
    messages: &'a Messages,
    schemas: &'a Schemas,
    rules: Rules<'a>,
    matcher: Matcher<'a>,
    /// The last of Kafka Connect's schemas for a value and for a key, with their texts.
    connect: [Option<(String, connect::Schema)>; 2],
}

type Cells<'a> = Vec<Cell<'a>>;

impl Decoder {
    pub const OPTIONS: [&str; 9] = [
        "format",
        "key_column",
        "headers_column",
        "columns",
        "delimiter",
        "schema",
        "time_unit",
        "op_column",
        "decimals",
    ];

    pub fn new(options: &Choices, target: Target, has_registry: bool) -> Result<Arc<Decoder>> {
        use Format::{Avro, Csv, Debezium, Json, Raw};
        let owned: [(_, &[_]); 6] = [
            ("columns", &[Csv, Raw]),
            ("delimiter", &[Csv]),
            ("schema", &[Avro]),
            ("time_unit", &[Json, Avro, Debezium]),
            ("op_column", &[Debezium]),
            ("decimals", &[Debezium]),
        ];
        let format = Format::of(options, &owned)?;
        let named = |option| options.text(option).map(|name| target.find(name)).transpose();
        let (key_field, headers_field, op_field) =
            (named("key_column")?, named("headers_column")?, named("op_column")?);
        let mut taken = Vec::from_iter([key_field, headers_field, op_field].into_iter().flatten());
        let is_free = |at: &usize| !(taken.contains(at) || format == Raw && target.fields[*at].has_default);
        let filled = match options.text("columns") {
            Some(names) => names.split(',').map(|name| target.find(name.trim())).collect::<Result<_>>()?,
            None => Vec::from_iter((0..target.fields.len()).filter(is_free)),
        };
        taken.extend(&filled);
        taken.sort_unstable();
        if let Some(pair) = taken.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{}\" is named more than once", target.fields[pair[0]].name));
        }
        let units = [Unit::SECONDS, Unit::MILLIS, Unit::MICROS, Unit::NANOS];
        let unit_names = ["seconds", "milliseconds", "microseconds", "nanoseconds"];
        let unit = options.word("time_unit", &unit_names)?;
        let decoder = Decoder {
            schema: options.text("schema").map(|text| avro::Schema::parse(&[text])).transpose()?,
            delimiter: crate::delimiter(options)?,
            time_unit: unit_names.into_iter().zip(units).find(|(name, _)| Some(*name) == unit).map(|(_, unit)| unit),
            packs_decimals: options.word("decimals", &["precise", "string"])?.map(|mode| mode == "precise"),
            target,
            format,
            has_registry,
            filled,
            key_field,
            headers_field,
            op_field,
        };
        decoder.check().map(|()| Arc::new(decoder))
    }

    /// Whether messages stand for changes by key, and not for new rows.
    pub fn gives_changes(&self) -> bool {
        self.format == Format::Debezium && !self.target.is_stream
    }

    /// The most memory that a decoded message takes, besides its text.
    pub fn row_bytes(&self) -> usize {
        size_of::<usize>() + self.target.fields.len() * size_of::<Value>()
    }

    /// Where it [gives changes](Decoder::gives_changes), the rows have no columns.
    pub fn decode(&self, messages: &Messages, schemas: &Schemas, locale: &Locale) -> (Rows, Vec<Change>) {
        match self.gives_changes() {
            true => self.changes(messages, schemas, locale),
            false => (self.rows(messages, schemas, locale), Vec::new()),
        }
    }

    fn rows(&self, messages: &Messages, schemas: &Schemas, locale: &Locale) -> Rows {
        let (fields, mut reading) = (&self.target.fields, self.reading(messages, schemas, locale));
        let mut builders =
            Vec::from_iter(fields.iter().map(|field| ColumnBuilder::new(field.ty, messages.items.len())));
        let (mut items, mut absent, mut faults) = (Vec::new(), vec![Vec::new(); fields.len()], Vec::new());
        for (item, message) in sound(messages) {
            let mut add = |cells: &mut Cells<'_>| {
                for (at, (cell, builder)) in cells.iter().zip(&mut builders).enumerate() {
                    match cell {
                        // It is only made for a type that takes any text.
                        Cell::Text(text) => drop(builder.push_text(text, locale)),
                        Cell::Value(value) => builder.push(value),
                        Cell::Absent => {
                            absent[at].extend(fields[at].has_default.then_some(items.len()));
                            builder.push(&Value::Null);
                        }
                    }
                }
                items.push(item);
            };
            faults.extend(message.and_then(|message| reading.row(message, &mut add)).err().map(|fault| (item, fault)));
        }
        Rows { columns: builders.iter_mut().map(ColumnBuilder::finish).collect(), items, absent, faults }
    }

    fn changes(&self, messages: &Messages, schemas: &Schemas, locale: &Locale) -> (Rows, Vec<Change>) {
        let (mut reading, mut rows, mut changes) =
            (self.reading(messages, schemas, locale), Rows::default(), Vec::new());
        for (item, message) in sound(messages) {
            match message.and_then(|message| reading.change(message)) {
                Ok(None) => {}
                Ok(Some(change)) => {
                    rows.items.push(item);
                    changes.push(change);
                }
                Err(fault) => rows.faults.push((item, fault)),
            }
        }
        (rows, changes)
    }

    fn check(&self) -> Result<()> {
        let invalid = |message: &str, hint: &str| Err(error!(INVALID_PARAMETER_VALUE, "{message}").with_hint(hint));
        let is_other = |field: Option<usize>, types: &[Type]| {
            let ty = field.map(|at| self.target.fields[at].ty.plain());
            ty.is_some_and(|ty| ty.category() != Category::String && !types.contains(&ty))
        };
        if self.format == Format::Avro && self.schema.is_none() && !self.has_registry {
            invalid(
                "the format avro needs a schema",
                "Give the option schema, or give the connection a schema_registry.",
            )
        } else if self.format == Format::Raw && self.filled.len() != 1 {
            invalid("the format raw fills one column", "Say which, with columns = 'name'.")
        } else if self.gives_changes() && self.target.key.is_empty() {
            invalid("the format debezium needs a table with a primary key", "A stream takes the changes as they come.")
        } else if is_other(self.headers_field, &[Type::Json, Type::Jsonb]) {
            invalid("headers_column cannot hold JSON", "Name a column of jsonb, json or text.")
        } else if is_other(self.op_field, &[]) {
            invalid("op_column cannot hold text", "It gets 'insert', 'update', 'delete' or 'truncate'.")
        } else {
            Ok(())
        }
    }

    fn reading<'a>(&'a self, messages: &'a Messages, schemas: &'a Schemas, locale: &'a Locale) -> Reading<'a> {
        let rules = Rules {
            locale,
            time_unit: self.time_unit,
            guesses: false,
            packs_decimals: self.packs_decimals,
            is_strict: false,
        };
        let matcher = Matcher::new(&self.target.fields, &self.filled, self.key_field);
        Reading { decoder: self, messages, schemas, rules, matcher, connect: Default::default() }
    }
}

impl Target {
    /// As written, or else in lower case, as SQL folds a name.
    fn find(&self, name: &str) -> Result<usize> {
        let find = |name: &str| self.fields.iter().position(|field| field.name == name);
        find(name).or_else(|| find(&name.to_lowercase())).ok_or_else(|| {
            let error = error!(UNDEFINED_COLUMN, "\"{}\" has no column \"{name}\" that can be filled", self.name);
            error.suggesting(name, self.fields.iter().map(|field| &*field.name))
        })
    }
}

impl Reading<'_> {
    /// Calls `add` with the message's row, if it has one.
    fn row(&mut self, message: &Message, add: &mut dyn FnMut(&mut Cells<'_>)) -> Result<()> {
        let (decoder, messages) = (self.decoder, self.messages);
        let Some(value) = message.value.as_ref().map(|value| messages.bytes(value)) else {
            if decoder.format == Format::Raw {
                let mut cells = self.blank();
                cells[decoder.filled[0]] = Cell::Value(Value::Null);
                self.add_envelope(message, &mut cells).map(|()| add(&mut cells))?;
            }
            return Ok(());
        };
        let text;
        let mut cells = self.blank();
        match decoder.format {
            Format::Json => self.object(utf8(value)?.trim_start_matches('\u{feff}'), &mut cells)?,
            Format::Csv => csv::read(utf8(value)?, decoder, self.rules.locale, &mut cells)?,
            Format::Raw => {
                let field = &decoder.target.fields[decoder.filled[0]];
                cells[decoder.filled[0]] =
                    convert::of_bytes(value, field.ty, self.rules.locale).map_err(field.blame())?;
            }
            Format::Avro => {
                text = match &decoder.schema {
                    Some(schema) => schema.to_json(value)?,
                    None => self
                        .schemas
                        .to_json(value)
                        .ok_or_else(|| bad("the message does not start with a schema's id"))??,
                };
                self.object(&text, &mut cells)?;
            }
            Format::Debezium => {
                text = self.payload(value, false)?;
                if !self.event(&text, &mut cells)? {
                    return Ok(());
                }
            }
        }
        self.add_envelope(message, &mut cells).map(|()| add(&mut cells))
    }

    fn blank<'c>(&self) -> Cells<'c> {
        self.decoder.target.fields.iter().map(|_| Cell::Absent).collect()
    }

    fn object<'c>(&mut self, text: &'c str, cells: &mut Cells<'c>) -> Result<()> {
        let (fields, rules) = (&self.decoder.target.fields, &self.rules);
        self.matcher.each(text, |at, member| {
            cells[at] = rules.cell(member, fields[at].ty).map_err(fields[at].blame())?;
            Ok(())
        })
    }
}

impl Field {
    fn blame(&self) -> impl Fn(Error) -> Error {
        |mut error| {
            error.message = format!("column \"{}\": {}", self.name, error.message);
            error
        }
    }
}

fn sound(messages: &Messages) -> impl Iterator<Item = (usize, Result<&Message>)> {
    let mut faults = messages.faults.iter().peekable();
    messages.items.iter().enumerate().map(move |(item, message)| {
        (item, faults.next_if(|(at, _)| *at == item).map_or(Ok(message), |(_, fault)| Err(fault.clone())))
    })
}
