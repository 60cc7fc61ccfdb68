//! The form in which a checkpoint holds a view's state.
//!
//! | part | contents |
//! |---|---|
//! | version | one byte, [`VERSION`] |
//! | layout | text that names each operator and the columns that it keeps |
//! | operators | the state of each, inputs first, as its `save` writes it |
//! | errors | a count, then each standing error and its weight |
//! | rows | a count, then each of the view's rows that may yet change, its weight and, if the view's table is saved, each copy's id |
//! | settled rows | under `retain`: a count of runs, then each one's first id, length, and the time at which it settled |
//!
//! Counts and weights are varints, and a row is its length and its values, all as in [`weir_types::stored`]. The
//! layout is compared before anything is read, so state is never poured into operators that would misread it.
//!
//! A view over tables that reads `now()` has the version, the layout `time`, and the time of its last step.
//!
//! For a view that has failed, a checkpoint holds no bytes at all. It stays failed, since the rows that its stream
//! still has are not its history.

use weir_types::{Error, Result, SqlState, Timestamp, Value, error, stored};

use crate::rows::Weight;

const VERSION: u8 = 1;
const TIME_LAYOUT: &str = "time";

pub struct Writer(Vec<u8>);

pub struct Reader<'a>(&'a [u8]);

impl Writer {
    pub fn new(layout: &str) -> Writer {
        let mut bytes = vec![VERSION];
        stored::put_bytes(layout.as_bytes(), &mut bytes);
        Writer(bytes)
    }

    pub fn count(&mut self, count: usize) {
        stored::put_varint(count as u64, &mut self.0);
    }

    pub fn weight(&mut self, weight: Weight) {
        stored::put_signed(weight, &mut self.0);
    }

    pub fn row(&mut self, row: &[Value]) {
        self.count(row.len());
        row.iter().for_each(|value| stored::encode(value, &mut self.0));
    }

    pub fn weighted(&mut self, row: &[Value], weight: Weight) {
        self.row(row);
        self.weight(weight);
    }

    pub fn error(&mut self, error: &Error) {
        let (detail, hint) = (error.detail.as_deref(), error.hint.as_deref());
        self.row(&[error.code.as_str().into(), error.message.as_str().into(), detail.into(), hint.into()]);
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], layout: &str) -> Result<Reader<'a>> {
        if bytes.is_empty() {
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "it lost its history before the last restart"));
        }
        let Some((&VERSION, mut rest)) = bytes.split_first() else { return Err(foreign()) };
        if stored::get_str(&mut rest)? == layout { Ok(Reader(rest)) } else { Err(foreign()) }
    }

    pub fn count(&mut self) -> Result<u64> {
        stored::get_varint(&mut self.0)
    }

    pub fn weight(&mut self) -> Result<Weight> {
        stored::get_signed(&mut self.0)
    }

    pub fn row(&mut self) -> Result<Vec<Value>> {
        (0..self.count()?).map(|_| stored::decode(&mut self.0)).collect()
    }

    pub fn error(&mut self) -> Result<Error> {
        let [Value::Text(code), Value::Text(message), detail, hint] = &self.row()?[..] else { return Err(damaged()) };
        let mut error = Error::new(SqlState::from_code(code).ok_or_else(damaged)?, message.as_str());
        (error.detail, error.hint) = (detail.as_str().map(String::from), hint.as_str().map(String::from));
        Ok(error)
    }

    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(damaged()) }
    }
}

pub fn of_time(time: Timestamp) -> Vec<u8> {
    let mut out = Writer::new(TIME_LAYOUT);
    out.weight(time.0);
    out.finish()
}

pub fn time_of(state: &[u8]) -> Result<Timestamp> {
    Reader::new(state, TIME_LAYOUT)?.weight().map(Timestamp)
}

fn foreign() -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "its state was saved by another version of Weir")
}

fn damaged() -> Error {
    error!(DATA_CORRUPTED, "its saved state is damaged")
}
