//! Files whose fields are set apart by a comma or some other character.

use std::sync::Arc;

use weir_types::{Crew, Error, Result, error};

use super::dialect::{Dialect, MOST_FIELDS, Splitter, usual_width};
use super::lines::{self, Run, Runs, line_at};
use super::{Examination, Layout, Piece, Pieces, SAMPLE_BYTES, Text};
use crate::grid::{Cell, Draft, Grid, Kind, Label, Origin};
use crate::header::{self, Heading};
use crate::{LONGEST_ROW, MOST_COLUMNS};

/// A sample grows until it has so many rows.
const FEWEST_SAMPLED: usize = 8;

struct Csv {
    text: Text,
    dialect: Dialect,
    heading: Heading,
    /// The fields that a row must have.
    width: usize,
    line_ends: &'static str,
}

pub(super) fn examine(file: &Examination<'_>) -> Result<Arc<dyn Layout>> {
    let (options, mut bytes) = (file.options, SAMPLE_BYTES);
    let (trial, line_ends, skipped) = loop {
        let (sample, is_cut) = file.sample(bytes)?;
        if sample.iter().take(1024).filter(|byte| **byte == 0).count() > 64 {
            return Err(error!(BAD_COPY_FILE_FORMAT, "the file is not text, nor in any format that Weir reads"));
        }
        // Excel takes its separator from such a line.
        let (end, _) = line_at(&sample, 0);
        let named =
            if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', byte] = sample[..end] { Some(byte) } else { None };
        let skipped = options.skip.unwrap_or(named.is_some().into());
        let start = (0..skipped.min(sample.len() as u64)).fold(0, |start, _| line_at(&sample, start).1);
        let trial =
            Dialect::find(&sample[start..], (skipped + 1, is_cut), options.delimiter.or(named.map(Some)), options);
        if !is_cut || trial.rows.len() >= FEWEST_SAMPLED || (bytes >= LONGEST_ROW / 8 && !trial.rows.is_empty()) {
            break (trial, lines::describe(&sample), skipped);
        }
        if bytes >= LONGEST_ROW {
            return Err(error!(
                PROGRAM_LIMIT_EXCEEDED,
                "the first {} MiB of the file hold no whole row",
                LONGEST_ROW >> 20
            ));
        }
        bytes *= 8;
    };
    let mut heading = header::find(&trial.rows, options, file.expected);
    let is_null = |(text, kind): &(String, Kind)| text == "\\N" && *kind == Kind::Bare;
    let is_dump = trial.dialect.delimiter() == Some(b'\t') && options.null.is_none();
    let has_nulls = is_dump && trial.rows.iter().any(|row| row.cells.iter().any(is_null));
    heading.findings.extend(has_nulls.then(|| "\\N as null".to_owned()));
    heading.first_line = heading.first_line.max(skipped + 1);
    let data = &trial.rows[heading.first_row..];
    let usual = usual_width(data.iter());
    let width = match (&mut heading.names, usual) {
        (None, usual) => usual.unwrap_or(1),
        (Some(names), None) => names.len(),
        // Either the header or the rows may have separators at their end that the other lacks.
        (Some(names), Some(usual)) => {
            let is_bare =
                |row: &header::Row| row.cells.iter().skip(names.len()).all(|(text, _)| text.trim().is_empty());
            let has_room = names.iter().skip(usual).all(String::is_empty);
            let is_even = data.iter().all(|row| row.cells.len() != names.len());
            names.resize(
                if has_room && is_even && data.iter().all(is_bare) { usual } else { names.len() },
                String::new(),
            );
            names.len()
        }
    };
    if width >= MOST_FIELDS {
        return Err(crate::too_many_columns());
    }
    Ok(Arc::new(Csv { text: file.text(), dialect: trial.dialect, heading, width, line_ends }))
}

impl Layout for Csv {
    fn header(&self) -> Option<&[String]> {
        self.heading.names.as_deref()
    }

    fn findings(&self) -> Vec<String> {
        [vec![self.line_ends.to_owned()], self.dialect.describe(), self.heading.findings.clone()].concat()
    }

    fn delimiter(&self) -> Option<u8> {
        self.dialect.delimiter()
    }

    fn pieces(self: Arc<Self>, crew: &Crew) -> Result<Pieces> {
        let dialect = self.dialect;
        let runs = Runs::new(self.text.open(crew)?, self.heading.first_line - 1, move |bytes| dialect.whole(bytes));
        let piece = move |run: Run| {
            let cells = (run.lines + 1).saturating_mul(self.width).min(run.bytes.len() + 1);
            let (csv, places) = (self.clone(), cells * size_of::<Cell>() + run.lines * size_of::<Origin>());
            Piece::new(run.bytes.len() + 2 * places, move || csv.parse(run))
        };
        Ok(Box::new(runs.map(move |run| run.map(&piece))))
    }
}

impl Csv {
    fn parse(&self, Run { bytes, mut line, lines }: Run) -> Result<Grid> {
        let (limit, is_sound) = (bytes.len(), weir_types::utf8(&bytes).is_ok());
        let (mut splitter, rows) = (Splitter::new(self.dialect, &bytes), (lines + 1).min(limit / self.width + 1));
        let columns = (0..self.width.min(MOST_COLUMNS)).map(|at| (Label::At(at), Vec::with_capacity(rows))).collect();
        let (mut draft, mut at) =
            (Draft { text: bytes, columns, rows: Vec::with_capacity(rows), ..Draft::default() }, 0);
        while at < limit {
            let empty = draft.text[at..limit].iter().take_while(|byte| **byte == b'\n').count();
            if empty > 0 {
                (draft.blanks, at, line) = (draft.blanks + empty, at + empty, line + empty as u64);
                continue;
            }
            let (appended, split) = (draft.text.len(), splitter.split(&mut draft.text, at));
            let raw = at..split.end;
            if split.is_open {
                return Err(error!(
                    BAD_COPY_FILE_FORMAT,
                    "a quote in the row that starts at line {line} is never closed"
                )
                .with_hint("If quotes mean nothing in this file, give the option quote = ''."));
            } else if !is_sound && !draft.check_row(line, raw.clone()) {
                draft.text.truncate(appended);
            } else if splitter.is_blank(&draft.text) && split.fields < MOST_FIELDS {
                draft.blanks += 1;
            } else if split.is_untidy && split.breaks > 0 {
                let error =
                    error!(BAD_COPY_FILE_FORMAT, "a quote runs on to a later line, and more follows where it closes");
                draft.refuse_row(
                    line,
                    error.with_hint("If quotes mean nothing in this file, give the option quote = ''."),
                    raw,
                );
            } else if split.fields != self.width {
                draft.refuse_row(line, self.ragged(split.fields), raw);
            } else if splitter.fields.iter().skip(MOST_COLUMNS).any(|cell| cell.kind != Kind::Null) {
                return Err(crate::too_many_columns());
            } else {
                draft.columns.iter_mut().zip(&splitter.fields).for_each(|((_, cells), cell)| cells.push(*cell));
                draft.end_row(line, raw);
            }
            (at, line) = (split.next, line + 1 + split.breaks as u64);
        }
        draft.finish()
    }

    #[cold]
    fn ragged(&self, fields: usize) -> Error {
        let model = if self.heading.names.is_some() { "the header has" } else { "most have" };
        let noun = if fields == 1 { "field" } else { "fields" };
        error!(BAD_COPY_FILE_FORMAT, "the row has {fields} {noun}, and {model} {}", self.width)
            .with_hint("If the file has been misread, the options delimiter, quote and skip say how to read it.")
    }
}
