//! Files whose columns each take so many characters. A value loses the blanks that pad it.
//!
//! Without the option `widths`, a column starts after each strip of blanks that runs down the first lines.

use std::ops::Range;
use std::sync::Arc;

use weir_types::{Crew, Result, error};

use super::lines::{self, Run, Runs, line_at, whole_lines};
use super::{Examination, Layout, Piece, Pieces, SAMPLE_BYTES, Text};
use crate::grid::{Cell, Draft, Grid, Kind, Label};
use crate::header::{self, Heading, Row, SAMPLE_ROWS};

/// Of a piece. A short line still has a cell in every column.
const MOST_CELLS: usize = 1 << 18;

struct Fixed {
    text: Text,
    /// The character at which each column starts.
    starts: Vec<usize>,
    /// Where the last ends, if the widths were given.
    end: Option<usize>,
    heading: Heading,
    line_ends: &'static str,
}

/// Whether a text that could be CSV is laid out in columns, with no separator.
pub(super) fn is_likely(sample: &[u8]) -> bool {
    let lines = sampled(&sample[..whole_lines(sample)], 0);
    let table = &lines[titles(&lines)..];
    let has_separator = table.first().is_none_or(|(_, line)| line.contains([',', ';', '\t', '|']));
    !has_separator && table.len() > 2 && starts(table, 2).len() > 1
}

pub(super) fn examine(file: &Examination<'_>) -> Result<Arc<dyn Layout>> {
    let (options, (sample, is_cut)) = (file.options, file.sample(SAMPLE_BYTES)?);
    let skipped = options.skip.unwrap_or(0);
    let lines = sampled(&sample[..if is_cut { whole_lines(&sample) } else { sample.len() }], skipped);
    let above = if options.skip.is_some() { 0 } else { titles(&lines) };
    let (starts, end) = match &options.widths {
        Some(widths) => {
            let starts = widths.iter().scan(0, |next, width| Some(std::mem::replace(next, *next + width)));
            (starts.collect(), Some(widths.iter().sum()))
        }
        // Single blanks may be those between the words of a value.
        None => (
            starts(&lines[above..], if lines.len() < 20 && starts(&lines[above..], 2).len() > 1 { 2 } else { 1 }),
            None,
        ),
    };
    if starts.len() > crate::MOST_COLUMNS {
        return Err(crate::too_many_columns());
    }
    let mut fixed =
        Fixed { text: file.text(), starts, end, heading: Heading::default(), line_ends: lines::describe(&sample) };
    let row = |(at, (line, text)): (usize, &(u64, String))| {
        let mut cells: Vec<_> = fixed.fields(text).map(|field| (text[field].trim().to_owned(), Kind::Bare)).collect();
        if at < above {
            cells = vec![(text.clone(), Kind::Text)];
        }
        Row { line: *line, next_line: line + 1, cells }
    };
    let rows = Vec::from_iter(lines.iter().enumerate().map(row));
    fixed.heading = header::find(&rows, options, file.expected);
    fixed.heading.first_line = fixed.heading.first_line.max(skipped + 1);
    Ok(Arc::new(fixed))
}

impl Layout for Fixed {
    fn header(&self) -> Option<&[String]> {
        self.heading.names.as_deref()
    }

    fn findings(&self) -> Vec<String> {
        let starts = Vec::from_iter(self.starts.iter().map(|start| (start + 1).to_string())).join(" ");
        [vec![self.line_ends.to_owned(), format!("columns at {starts}")], self.heading.findings.clone()].concat()
    }

    fn pieces(self: Arc<Self>, crew: &Crew) -> Result<Pieces> {
        let runs = Runs::new(self.text.open(crew)?, self.heading.first_line - 1, whole_lines);
        let most = MOST_CELLS / self.starts.len();
        let piece = move |run: Run| {
            let (fixed, cells) = (self.clone(), (run.lines + 1) * self.starts.len());
            Piece::new(run.bytes.len() + 2 * cells * size_of::<Cell>(), move || fixed.parse(run))
        };
        let parts = runs.flat_map(move |run| match run {
            Ok(run) => run.parts(most).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        Ok(Box::new(parts.map(move |run| run.map(&piece))))
    }
}

impl Fixed {
    /// The bytes of each column that the line reaches, and then those of whatever is past the last.
    fn fields<'a>(&'a self, line: &'a str) -> impl Iterator<Item = Range<usize>> {
        let (mut start, mut passed, is_ascii) = (0, 0, line.is_ascii());
        let ends = self.starts[1..].iter().copied().chain(self.end).chain([usize::MAX]);
        ends.map_while(move |end| {
            let (rest, characters) = (&line[start..], end - std::mem::replace(&mut passed, end));
            let length =
                if is_ascii { characters } else { rest.char_indices().nth(characters).map_or(usize::MAX, |it| it.0) };
            start += length.min(rest.len());
            (!rest.is_empty()).then(|| line.len() - rest.len()..start)
        })
    }

    fn parse(&self, Run { bytes, line: first, .. }: Run) -> Result<Grid> {
        let columns = (0..self.starts.len()).map(|at| (Label::At(at), Vec::new())).collect();
        let (mut draft, mut at, mut cells) = (Draft { text: bytes, columns, ..Draft::default() }, 0, Vec::new());
        for line in first.. {
            if at == draft.text.len() {
                break;
            }
            let (end, next) = line_at(&draft.text, at);
            let raw = std::mem::replace(&mut at, next)..end;
            if !draft.check_row(line, raw.clone()) {
                continue;
            }
            match self.cut(str::from_utf8(&draft.text[raw.clone()]).unwrap_or_default(), raw.start, &mut cells) {
                Err(error) => draft.refuse_row(line, error, raw),
                Ok(()) if cells.is_empty() => draft.blanks += 1,
                Ok(()) => {
                    cells.iter().enumerate().for_each(|(column, cell)| _ = draft.set(column, *cell));
                    draft.end_row(line, raw);
                }
            }
        }
        draft.finish()
    }

    /// `offset` is that of the line in its text.
    fn cut(&self, line: &str, offset: usize, cells: &mut Vec<Cell>) -> Result<()> {
        cells.clear();
        for (column, field) in self.fields(line).enumerate().filter(|_| !is_blank(line)) {
            let (value, before) = (line[field.clone()].trim_start_matches(' '), &line[..field.start]);
            let start = field.end - value.len();
            let fault = match column == self.starts.len() {
                true if is_blank(value) => continue,
                true => "the line goes on past the last column",
                false if self.end.is_none() && start == field.start && !before.is_empty() && !before.ends_with(' ') => {
                    "a value runs from one column into the next"
                }
                false => {
                    let length = value.trim_end_matches(' ').len();
                    cells.push(Cell::new(
                        offset + start..offset + start + length,
                        if length == 0 { Kind::Null } else { Kind::Bare },
                    ));
                    continue;
                }
            };
            return Err(
                error!(BAD_COPY_FILE_FORMAT, "{fault}").with_hint("The option widths says where the columns are.")
            );
        }
        Ok(())
    }
}

/// A rule beneath a header counts as blank.
fn is_blank(line: &str) -> bool {
    line.trim_matches([' ', '\t', '\u{1a}']).is_empty()
        || (line.contains("---") && line.trim_matches([' ', '-', '+']).is_empty())
}

/// The first lines that are not blank, each with its number.
fn sampled(sample: &[u8], skipped: u64) -> Vec<(u64, String)> {
    let mut at = 0;
    let lines = std::iter::from_fn(|| {
        let (end, next) = Some(at).filter(|at| *at < sample.len()).map(|at| line_at(sample, at))?;
        Some(String::from_utf8_lossy(&sample[std::mem::replace(&mut at, next)..end]).into_owned())
    });
    (1..).zip(lines).filter(|(number, line)| *number > skipped && !is_blank(line)).take(SAMPLE_ROWS).collect()
}

/// How many lines run across the columns of those below, with an empty line between.
fn titles(lines: &[(u64, String)]) -> usize {
    let is_apart = |at: &usize| {
        lines[*at].0 > lines[at - 1].0 + 2
            || (lines[*at].0 > lines[at - 1].0 + 1 && !lines[at - 1].1.trim().contains("  "))
    };
    let narrower = |at: &usize| starts(&lines[..*at], 2).len() < starts(&lines[*at..], 2).len();
    (1..(lines.len() / 2 + 1).min(lines.len()).min(20)).filter(is_apart).find(narrower).unwrap_or(0)
}

/// The first column's, and those after each strip of at least so many blanks.
fn starts(lines: &[(u64, String)], least: usize) -> Vec<usize> {
    let mut is_used = Vec::new();
    for (at, character) in lines.iter().flat_map(|(_, line)| line.chars().enumerate()) {
        is_used.resize(is_used.len().max(at + 1), false);
        is_used[at] |= character != ' ';
    }
    let first = is_used.iter().position(|it| *it).unwrap_or(0);
    let follows_strip = |at: &usize| is_used[*at] && !is_used[at - least..*at].contains(&true);
    // A number that is set to the right grows into the strip, so the column starts as early as it can.
    let widened = |at: usize| {
        let is_set_right = lines.iter().any(|(_, line)| {
            line.chars().nth(at) == Some(' ') && line.chars().nth(at + 1).is_some_and(|it| it.is_ascii_digit())
        });
        if is_set_right { is_used[..at].iter().rposition(|it| *it).map_or(at, |last| (last + 2).min(at)) } else { at }
    };
    [0].into_iter()
        .chain((first + least..is_used.len()).filter(follows_strip).take(crate::MOST_COLUMNS).map(widened))
        .collect()
}
