//! Workbooks. A sheet is read as a stream, and only the strings that sheets share are held in memory.
//!
//! What a sheet claims of its size is ignored: a row or a column is there if it has a value.

mod book;
mod sheet;
mod style;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use hashbrown::HashSet;
use weir_types::{Crew, Result, error};

pub(crate) use self::book::escape_at;
use self::book::{Book, Sheet, Strings};
pub(crate) use self::sheet::reference;
use self::sheet::{Rows, SHEET_COLUMNS};
pub(crate) use self::style::{END_DAY, EPOCH_1900, FALSE_LEAP_DAY};
use super::records::{LeftOut, PIECE_ROWS, weight};
use super::{Examination, Layout, PIECE_BYTES, Piece, Pieces};
use crate::grid::{Cell, Draft, Kind, Label, csv_field};
use crate::header::{self, Heading, Row, SAMPLE_ROWS};

/// So much of a cell tells whether it is a name, and is more than a name keeps.
const SAMPLED_BYTES: usize = 1024;

struct Xlsx {
    book: Arc<Book>,
    sheet: usize,
    heading: Heading,
    /// The first pass takes them. They are read again for the next, so that many files do not hold theirs at once.
    strings: Mutex<Option<Arc<Strings>>>,
}

struct Cutter {
    rows: Rows,
    first_line: u64,
    /// The last row that had values.
    last: Option<u64>,
    is_done: bool,
}

pub(super) fn examine(file: &Examination<'_>) -> Result<Arc<dyn Layout>> {
    let book = Arc::new(Book::open(file.member, file.crew)?);
    let mut candidates = match &file.options.sheet {
        Some(name) => vec![named(&book.sheets, name)?],
        None => Vec::from_iter(0..book.sheets.len()),
    };
    candidates.sort_by_key(|at| book.sheets[*at].is_hidden);
    let (strings, skipped) = (Arc::new(book.strings(file.crew)?), file.options.skip.unwrap_or(0));
    let (mut chosen, mut tried) = (None, HashSet::new());
    for at in candidates {
        let Some(part) = book.sheets[at].part.as_ref().filter(|part| tried.insert(*part)) else { continue };
        let mut rows = Rows::new(&book, part, &strings, file.crew)?;
        if rows.advance()? {
            chosen = Some((at, heading(rows, skipped, file)?));
            break;
        }
        chosen.get_or_insert((at, Heading::default()));
    }
    let (sheet, mut heading) =
        chosen.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "the option sheet names one that has no cells"))?;
    heading.first_line = heading.first_line.max(skipped.saturating_add(1));
    Ok(Arc::new(Xlsx { book: book.clone(), sheet, heading, strings: Mutex::new(Some(strings)) }))
}

/// By its name, or else by its number from 1.
fn named(sheets: &[Sheet], name: &str) -> Result<usize> {
    let loose = |name: &str| name.trim().to_lowercase();
    let exact = sheets.iter().position(|sheet| sheet.name == name);
    let numbered = || name.parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < sheets.len());
    exact.or_else(|| sheets.iter().position(|sheet| loose(&sheet.name) == loose(name))).or_else(numbered).ok_or_else(
        || {
            let names =
                Vec::from_iter(sheets.iter().take(100).map(|sheet| format!("\"{}\"", crate::clipped(&sheet.name))));
            error!(INVALID_PARAMETER_VALUE, "the workbook has no sheet \"{}\"", crate::clipped(name))
                .with_hint(format!("Its sheets are: {}.", names.join(", ")))
        },
    )
}

/// `rows` is at its first. Columns with nothing in them are kept from [`header::find`], wherever the table starts.
fn heading(mut rows: Rows, skipped: u64, file: &Examination<'_>) -> Result<Heading> {
    let (mut sample, mut used) = (Vec::new(), BTreeSet::new());
    loop {
        if rows.number > skipped && !is_blank(&rows) {
            used.extend(rows.cells.iter().map(|(column, _)| *column));
            if used.len() > crate::MOST_COLUMNS {
                return Err(crate::too_many_columns());
            }
            let start = |text: &str| text[..text.floor_char_boundary(SAMPLED_BYTES)].to_owned();
            let own = |(column, cell): &(usize, Cell)| (*column, (start(&rows.text[cell.range()]), cell.kind));
            sample.push((rows.number, Vec::from_iter(rows.cells.iter().take(crate::MOST_COLUMNS).map(own))));
        }
        if sample.len() == SAMPLE_ROWS || !rows.advance()? {
            break;
        }
    }
    let used = Vec::from_iter(used);
    let row = |(line, own): (u64, Vec<_>)| {
        let mut cells = vec![(String::new(), Kind::Null); used.len()];
        own.into_iter().for_each(|(column, cell)| cells[used.partition_point(|it| *it < column)] = cell);
        Row { line, next_line: line + 1, cells }
    };
    let mut heading = header::find(&Vec::from_iter(sample.into_iter().map(row)), file.options, file.expected);
    if let Some(names) = &mut heading.names {
        let found = std::mem::replace(names, vec![String::new(); used.last().map_or(0, |last| last + 1)]);
        used.iter().zip(found).for_each(|(column, name)| names[*column] = name);
    }
    Ok(heading)
}

fn is_blank(rows: &Rows) -> bool {
    rows.text.trim().is_empty()
}

impl Layout for Xlsx {
    fn header(&self) -> Option<&[String]> {
        self.heading.names.as_deref()
    }

    fn findings(&self) -> Vec<String> {
        let (sheets, mut others) = (&self.book.sheets, LeftOut::default());
        let rest = sheets.iter().enumerate().filter(|(at, sheet)| *at != self.sheet && sheet.part.is_some());
        rest.for_each(|(_, sheet)| others.add(&format!("\"{}\"", sheet.name)));
        let others = others.list().map(|names| format!(" (not {names})")).unwrap_or_default();
        let sheet = format!("sheet \"{}\"{others}", crate::clipped(&sheets[self.sheet].name));
        [vec![sheet], self.heading.findings.clone()].concat()
    }

    fn sheets(&self) -> Option<(Vec<String>, usize)> {
        Some((self.book.sheets.iter().map(|sheet| sheet.name.clone()).collect(), self.sheet))
    }

    fn unit(&self) -> &'static str {
        "row"
    }

    fn pieces(self: Arc<Self>, crew: &Crew) -> Result<Pieces> {
        let kept = self.strings.lock().ok().and_then(|mut strings| strings.take());
        let strings = kept.map_or_else(|| self.book.strings(crew).map(Arc::new), Ok)?;
        let part = self.book.sheets[self.sheet].part.as_deref().unwrap_or_default();
        let rows = Rows::new(&self.book, part, &strings, crew)?;
        let mut cutter = Cutter { rows, first_line: self.heading.first_line, last: None, is_done: false };
        Ok(Box::new(std::iter::from_fn(move || {
            (!cutter.is_done).then(|| cutter.piece().inspect_err(|_| cutter.is_done = true))
        })))
    }
}

impl Cutter {
    fn piece(&mut self) -> Result<Piece> {
        let (mut draft, mut places) = (Draft::default(), vec![usize::MAX; SHEET_COLUMNS]);
        while draft.text.len() < PIECE_BYTES && draft.len() < PIECE_ROWS {
            if !self.rows.advance()? {
                self.is_done = true;
                let remark = |cell| format!("formulas saved without their results as null (the first in {cell})");
                draft.remarks.extend(self.rows.uncomputed.as_ref().map(remark));
                break;
            }
            let rows = &mut self.rows;
            if (self.last.is_none() && rows.number < self.first_line) || (rows.fault.is_none() && is_blank(rows)) {
                continue;
            }
            draft.blanks +=
                self.last.replace(rows.number).map_or(0, |last| rows.number.saturating_sub(last + 1)) as usize;
            let start = draft.text.len();
            draft.text.extend_from_slice(rows.text.as_bytes());
            for (column, cell) in &rows.cells {
                if places[*column] == usize::MAX {
                    places[*column] = draft.add_column(Label::At(*column))?;
                }
                let range = start + cell.range().start..start + cell.range().end;
                if !draft.set(places[*column], Cell::new(range, cell.kind)) {
                    let place = reference(*column, rows.number);
                    rows.fault = Some(error!(BAD_COPY_FILE_FORMAT, "the sheet has cell {place} twice"));
                }
            }
            let Some(error) = rows.fault.take() else {
                draft.end_row(rows.number, 0..0);
                continue;
            };
            let fields = Vec::from_iter(rows.cells.iter().map(|(_, cell)| csv_field(&rows.text[cell.range()])));
            let raw = draft.cell(fields.join(",").as_bytes(), Kind::Text).range();
            draft.refuse_row(rows.number, error, raw);
        }
        draft.columns.sort_by_key(|(label, _)| if let Label::At(at) = label { *at } else { 0 });
        Ok(Piece::new(weight(draft.text.len(), draft.rows.len(), draft.columns.len()), move || draft.finish()))
    }
}
