//! What a statement produces, in each of the forms that `/v1/sql` gives.

use std::time::{Duration, Instant};

use weir_database::{Client, Format, ResultColumn, Row, Severity, Tag};
use weir_exec::copy;
use weir_types::json::write_string;
use weir_types::{Budget, Error, Reservation, Result};

use super::Script;
use crate::arrow::ArrowStream;
use crate::failure::{Outcome, write_notice};
use crate::outbox::Outbox;
use crate::values::{write_as_text, write_json};

/// A reader of lines is shown what there is once it has waited this long.
const PATIENCE: Duration = Duration::from_millis(100);

pub(super) enum Form {
    Json,
    /// The only form that has every statement's result.
    Lines,
    Csv {
        escapes_formulas: bool,
        writer: Option<Box<copy::Writer>>,
    },
    Arrow(Option<Box<ArrowStream>>),
}

pub(super) struct Answer<'a, 'b> {
    outbox: Outbox<'a, 'b>,
    form: Form,
    script: Script,
    as_text: bool,
    max_rows: u64,
    /// The statement at hand, and its rows so far.
    statement: usize,
    rows: u64,
    has_columns: bool,
    tag: Option<Tag>,
    /// For the end of the JSON, each after a comma.
    notices: Vec<u8>,
    budget: Budget,
    memory: Option<Reservation>,
    scratch: Vec<u8>,
    flushed: Instant,
}

/// For a statement of the server's own.
pub(super) struct Unheard;

impl<'a, 'b> Answer<'a, 'b> {
    pub(super) fn new(
        outbox: Outbox<'a, 'b>,
        form: Form,
        script: Script,
        (as_text, max_rows): (bool, u64),
        budget: &Budget,
    ) -> Answer<'a, 'b> {
        let (statement, rows, has_columns, tag, notices, memory, scratch) = Default::default();
        let (budget, flushed) = (budget.clone(), Instant::now());
        Answer {
            outbox,
            form,
            script,
            as_text,
            max_rows,
            statement,
            rows,
            has_columns,
            tag,
            notices,
            budget,
            memory,
            scratch,
            flushed,
        }
    }

    /// Ends the answer, once the transaction has ended.
    pub(super) fn finish(mut self, outcome: Outcome) -> Outcome {
        let Err(failure) = outcome else { return Ok(self.succeed().and_then(|()| self.outbox.finish())?) };
        let (before, after) = match self.form {
            Form::Lines if self.outbox.has_started() || self.statement > 0 && self.script.statements > 1 => {
                ("{\"error\":", "}\n")
            }
            Form::Json if self.outbox.has_started() => ("],\"error\":", "}"),
            _ => return Err(failure),
        };
        self.outbox.put(before);
        failure.write(&mut self.outbox.bytes);
        self.outbox.put(after);
        self.outbox.finish()?;
        // A reader of lines looks for the last one. One of a document might take it for whole, unless it is cut off.
        if let Form::Lines = self.form { Ok(()) } else { Err(failure) }
    }

    fn succeed(&mut self) -> Result<()> {
        if !self.has_columns && matches!(self.form, Form::Json | Form::Arrow(_)) {
            self.begin(&[])?;
        }
        match &mut self.form {
            Form::Json => {
                let tag = self.tag.map(|tag| tag.to_string()).unwrap_or_default();
                self.outbox.put(&format!("],\"command\":\"{tag}\",\"notices\":["));
                self.outbox.bytes.extend_from_slice(self.notices.get(1..).unwrap_or_default());
                self.outbox.put("]}");
            }
            Form::Lines => self.outbox.put("{\"done\":true}\n"),
            Form::Arrow(Some(stream)) => stream.finish(&mut self.outbox.bytes)?,
            Form::Csv { .. } | Form::Arrow(None) => {}
        }
        Ok(())
    }

    fn is_shown(&self) -> bool {
        self.statement == self.script.chosen || matches!(self.form, Form::Lines)
    }

    fn begin(&mut self, columns: &[ResultColumn]) -> Result<()> {
        (self.has_columns, self.rows) = (true, 0);
        match &mut self.form {
            Form::Json | Form::Lines => {
                self.outbox.put("{\"columns\":[");
                for (index, ResultColumn { name, ty, .. }) in columns.iter().enumerate() {
                    self.outbox.put(if index == 0 { "{\"name\":" } else { ",{\"name\":" });
                    write_string(name, &mut self.outbox.bytes);
                    self.outbox.put(",\"type\":");
                    write_string(&ty.to_string(), &mut self.outbox.bytes);
                    self.outbox.put("}");
                }
                self.outbox.put(if let Form::Json = self.form { "],\"rows\":[" } else { "]}\n" });
            }
            Form::Csv { escapes_formulas, writer } => {
                let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
                let made = copy::Writer::new(copy::Options::csv_with_header(*escapes_formulas)?, &names)?;
                self.outbox.bytes.extend_from_slice(writer.insert(Box::new(made)).header()?.unwrap_or_default());
            }
            Form::Arrow(stream) => *stream = Some(Box::new(ArrowStream::new(columns, &self.budget)?)),
        }
        Ok(())
    }

    fn flush_if_due(&mut self) -> Result<()> {
        if self.flushed.elapsed() < PATIENCE {
            return self.outbox.flush_if_full();
        }
        self.flushed = Instant::now();
        self.outbox.flush()
    }
}

impl Client for Answer<'_, '_> {
    fn columns(&mut self, columns: &[ResultColumn]) -> Result<()> {
        if self.is_shown() { self.begin(columns) } else { Ok(()) }
    }

    fn row(&mut self, row: Row<'_>) -> Result<()> {
        if !self.is_shown() || self.rows >= self.max_rows {
            return Ok(());
        }
        self.rows += 1;
        let (before, after): (&[u8], &[u8]) = match &mut self.form {
            Form::Json => (if self.rows == 1 { b"[" } else { b",[" }, b"]"),
            Form::Lines => (b"[", b"]\n"),
            Form::Csv { writer: Some(writer), .. } => {
                return self
                    .outbox
                    .row(row.values, |out| writer.row(row.values, row.locale).map(|line| out.extend(line)));
            }
            Form::Arrow(Some(stream)) => return self.outbox.row(&[], |out| stream.push(row, out)),
            _ => return Err(Error::internal("a row came before its columns")),
        };
        self.outbox.row(row.values, |out| {
            out.extend_from_slice(before);
            for (index, (value, column)) in row.values.iter().zip(row.columns).enumerate() {
                out.extend((index > 0).then_some(b','));
                match self.as_text {
                    true => write_as_text(value, row.locale, &mut self.scratch, out)?,
                    false => write_json(value, column.ty, row.locale, out)?,
                }
            }
            out.extend_from_slice(after);
            Ok(())
        })?;
        if let Form::Lines = self.form { self.flush_if_due() } else { Ok(()) }
    }

    fn complete(&mut self, tag: Tag) -> Result<()> {
        if self.is_shown() {
            self.tag = Some(tag);
        }
        self.statement += 1;
        let Form::Lines = self.form else { return Ok(()) };
        self.outbox.put(&format!("{{\"command\":\"{tag}\"}}\n"));
        // The next may take long.
        if self.statement < self.script.statements { self.outbox.flush() } else { Ok(()) }
    }

    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()> {
        match self.form {
            Form::Json => {
                self.notices.push(b',');
                write_notice(severity, notice, &mut self.notices);
                self.memory.get_or_insert_with(|| self.budget.reservation()).fit(3 * self.notices.len())
            }
            Form::Lines => {
                self.outbox.put("{\"notice\":");
                write_notice(severity, notice, &mut self.outbox.bytes);
                self.outbox.put("}\n");
                self.outbox.flush()
            }
            Form::Csv { .. } | Form::Arrow(_) => Ok(()),
        }
    }

    fn copy_in_start(&mut self, _: Format, _: usize) -> Result<()> {
        Err(Error::unsupported("reading from STDIN in /v1/sql").with_hint("Send the file to POST /v1/import/{table}."))
    }

    fn copy_out_start(&mut self, _: Format, _: usize) -> Result<()> {
        Err(Error::unsupported("COPY TO STDOUT in /v1/sql").with_hint("Send the query alone, with Accept: text/csv."))
    }
}

impl Client for Unheard {}
