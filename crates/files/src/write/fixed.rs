//! A line for each row, with so many characters for each column. Numbers are set to the right, and null is blank.

use weir_types::{Category, Result, Value, error};

use super::{Given, Sink, Writer};
use crate::LONGEST_ROW;

pub(super) struct Fixed<'a> {
    sink: Sink<'a>,
    widths: Vec<usize>,
}

impl<'a> Fixed<'a> {
    pub fn new(sink: Sink<'a>, given: Given<'_>) -> Result<Fixed<'a>> {
        let hint = format!("Give the characters of each of the {} columns, as in '8, 30, 10'.", sink.columns.len());
        let missing = || error!(INVALID_PARAMETER_VALUE, "the format fixed needs the option widths").with_hint(&hint);
        let widths = given.widths()?.ok_or_else(missing)?;
        if widths.len() != sink.columns.len() || widths.iter().sum::<usize>() > LONGEST_ROW {
            return Err(given.invalid("widths", &hint));
        }
        let mut fixed = Fixed { sink, widths };
        if given.flag("header", false)? {
            fixed.line(&Vec::from_iter(fixed.sink.columns.iter().map(|(name, _)| name.as_str().into())))?;
        }
        Ok(fixed)
    }

    fn line(&mut self, values: &[Value]) -> Result<()> {
        let sink = &mut self.sink;
        for (column, (value, width)) in values.iter().zip(&self.widths).enumerate() {
            let text = sink.text(value);
            let text = if let Value::Char(_) = value { text.trim_end_matches(' ') } else { &text };
            if text.contains(['\n', '\r']) {
                let error = error!(DATA_EXCEPTION, "the value \"{}\" has a line break", crate::clipped(text));
                return Err(sink.at(column, error));
            }
            let Some(room) = width.checked_sub(text.chars().count()) else {
                let text = crate::clipped(text);
                let error = error!(STRING_DATA_RIGHT_TRUNCATION, "\"{text}\" is longer than {width} characters");
                return Err(sink.at(column, error.with_hint("Give the column more room in the option widths.")));
            };
            let before = if sink.columns[column].1.category() == Category::Number { room } else { 0 };
            let blanks = |count| std::iter::repeat_n(b' ', count);
            sink.buffer.extend(blanks(before).chain(text.bytes()).chain(blanks(room - before)));
        }
        sink.buffer.push(b'\n');
        Ok(())
    }
}

impl Writer for Fixed<'_> {
    fn row(&mut self, values: &[Value]) -> Result<()> {
        self.sink.begin_row()?;
        self.line(values)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.sink.finish()
    }
}
