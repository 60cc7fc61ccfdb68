//! Finds where a table starts, beneath whatever titles and notes, and whether its first row names its columns.
//!
//! The surest sign is **contrast**: words above a column of numbers or dates. Without it, a row is a title only if it
//! is much narrower than one that follows, and the first row of the table is its header.

use crate::grid::Kind;
use crate::spelling::{Class, class_of};
use crate::{Options, squashed};

/// So many rows that are not empty are looked at.
pub(crate) const SAMPLE_ROWS: usize = 200;
const MOST_TITLES: usize = 60;
/// Any other word beneath the header is a value, if a bad one.
const UNITS: &str = "% ° °c °f $ € £ c f deg degc degf degrees percent pct count number units index per \
    years yr months weeks days hours h hr hrs minutes min seconds s sec ms metres meters m km cm mm µm nm ha miles mi feet ft \
    inches in knots kt mph kph mbar hpa kpa pa bar psi tonnes tons t kg g mg µg lb lbs oz litres liters l ml mol ppm ppb \
    volts v mv amps ma watts w kw kwh mw mwh j kj kcal hz db rpm thousands millions utc gmt eur usd gbp chf";

/// The last words of many columns' names, and of few values.
const NAMES: &str = "id name code title description type status category email mail phone address street city country \
    region zip postcode date nr vorname ort nom ville nombre ciudad";

/// A row that is not empty.
pub(crate) struct Row {
    pub line: u64,
    /// The line after its last.
    pub next_line: u64,
    /// As many as it has fields. In a sheet, all rows have as many.
    pub cells: Vec<(String, Kind)>,
}

#[derive(Default)]
pub(crate) struct Heading {
    pub names: Option<Vec<String>>,
    /// The rows on the lines before this one are no data.
    pub first_line: u64,
    /// The place of the first row of data among the sample's.
    pub first_row: usize,
    pub findings: Vec<String>,
}

struct Sample<'a> {
    rows: &'a [Row],
    classes: Vec<Vec<Class>>,
    /// For each column, the class that nearly all its lower cells have, unless that is text.
    typed: Vec<Option<Class>>,
}

/// `rows` are the first that are not empty, after the lines that the option `skip` leaves out.
pub(crate) fn find(rows: &[Row], options: &Options, expected: &[String]) -> Heading {
    let (sample, mut findings) = (Sample::new(rows, options), Vec::new());
    let named =
        sample.naming(expected).filter(|row| options.header != Some(false) && (*row == 0 || options.skip.is_none()));
    let first = if options.skip.is_some() { 0 } else { named.unwrap_or_else(|| sample.titles()) };
    let Some(row) = rows.get(first) else { return Heading::default() };
    if first > 0 {
        let title = rows[0].cells.iter().map(|(text, _)| text.trim()).find(|text| !text.is_empty()).unwrap_or_default();
        let rows = if first == 1 { "1 title row".to_owned() } else { format!("{first} title rows") };
        findings.push(format!("{rows} left out (\"{}\")", crate::clipped(title)));
    }
    if !options.header.unwrap_or_else(|| named.is_some() || !sample.is_data(first)) {
        findings.push("no header".to_owned());
        return Heading { names: None, first_line: row.line, first_row: first, findings };
    }
    findings.push(format!("header at {}", row.line));
    let has_units = options.header.is_none() && sample.has_units(first + 1);
    if has_units {
        let units = rows[first + 1].cells.iter().map(|(text, _)| text.trim()).filter(|text| !text.is_empty());
        findings
            .push(format!("a second header row left out (\"{}\")", crate::clipped(&Vec::from_iter(units).join(", "))));
    }
    let (names, last) = (row.cells.iter().map(|(text, _)| text.trim().to_owned()), first + usize::from(has_units));
    Heading { names: Some(names.collect()), first_line: rows[last].next_line, first_row: last + 1, findings }
}

/// Whether a row is likely a header by its words alone, for a table that has nothing but text.
pub(crate) fn has_usual_name(row: &Row) -> bool {
    let is_usual = |word: &str| NAMES.split(' ').any(|name| name.eq_ignore_ascii_case(word));
    row.cells.iter().any(|(text, _)| text.trim().rsplit([' ', '_', '-']).next().is_some_and(is_usual))
}

/// Whether the row at this place has words above numbers or dates.
pub(crate) fn has_contrast(rows: &[Row], row: usize, options: &Options) -> bool {
    Sample::new(rows, options).has_contrast(row)
}

impl<'a> Sample<'a> {
    fn new(rows: &'a [Row], options: &Options) -> Sample<'a> {
        let classify = |row: &Row| row.cells.iter().map(|(text, kind)| class_of(text, *kind, options)).collect();
        let classes: Vec<Vec<Class>> = rows.iter().map(classify).collect();
        let has_value = |row: &Vec<Class>| row.iter().any(|class| class.is_typed());
        let first_typed = classes.iter().position(has_value).unwrap_or(0);
        let lower = &classes[(classes.len() / 2).max(first_typed).min(classes.len())..];
        let typed = |column: usize| {
            let own = || lower.iter().filter_map(|row| row.get(column)).filter(|it| !it.is_missing());
            let count = |class: Class| own().filter(|it| **it == class).count();
            let most = [Class::Number, Class::Moment, Class::Bool].into_iter().max_by_key(|class| count(*class))?;
            (count(most) > 0 && count(most) * 2 >= own().count()).then_some(most)
        };
        let typed = (0..lower.iter().map(Vec::len).max().unwrap_or(0)).map(typed).collect();
        Sample { rows, classes, typed }
    }

    /// The first row in which most names are those of the table's columns.
    fn naming(&self, expected: &[String]) -> Option<usize> {
        let names = |row: usize| {
            let known = self.rows[row].cells.iter().filter(|(text, _)| expected.contains(&squashed(text))).count();
            known * 2 > self.filled(row)
                && (known > 1 || row == 0 || expected.len() == 1)
                && known * 2 >= expected.len().min(self.rows[row].cells.len())
        };
        (0..self.rows.len().min(MOST_TITLES)).filter(|_| !expected.is_empty()).find(|row| names(*row))
    }

    /// How many rows are above the table.
    fn titles(&self) -> usize {
        let candidates = 1..self.rows.len().min(MOST_TITLES);
        let is_header = |row: &usize| self.has_contrast(*row) || self.is_all_words(*row) || self.has_years(*row);
        let heads = |row: &usize| self.has_table_below(*row) && (0..*row).all(|title| self.is_above(title, *row));
        // A note with a date or a number in it would spoil the contrast of a row above it, so the last one counts.
        let headers = candidates.clone().filter(is_header).filter(heads);
        let lone = || candidates.clone().find(|row| self.filled(*row) > 1).filter(|row| self.filled(*row) > 2);
        headers
            .max()
            .or_else(|| {
                lone().filter(|row| {
                    self.filled(0) == 1 && !self.has_contrast_below(0) && !self.lacks_first_names(0, *row)
                })
            })
            .unwrap_or(0)
    }

    /// A row that is longer than those beneath it is a bad one among them. With none beneath, only titles can tell.
    fn has_table_below(&self, header: usize) -> bool {
        let names = self.classes[header].iter().rposition(|class| *class != Class::Blank).map_or(0, |last| last + 1);
        let below = &self.rows[header + 1..];
        match below.is_empty() {
            true => (0..header).all(|title| self.filled(title) == 1 || self.is_apart(title, header)),
            false => 2 * below.iter().filter(|row| row.cells.len() >= names).count() >= below.len(),
        }
    }

    /// Whether a row is a header that names only the last columns of the row beneath it.
    fn lacks_first_names(&self, row: usize, below: usize) -> bool {
        let is_blank = |column: usize| self.classes[row].get(column).is_none_or(|class| *class == Class::Blank);
        is_blank(0) && !is_blank(self.filled(below).saturating_sub(1)) && !self.is_apart(row, below)
    }

    /// Whether an empty line lies between two rows.
    fn is_apart(&self, upper: usize, lower: usize) -> bool {
        (upper..lower).any(|at| self.rows[at].next_line < self.rows[at + 1].line)
    }

    /// Whether a row has something in each column that most of the lower rows fill, perhaps but for the first.
    fn spans_table(&self, row: usize) -> bool {
        let lower = &self.classes[self.classes.len() / 2..];
        let is_filled = |row: &[Class], column: usize| row.get(column).is_some_and(|class| *class != Class::Blank);
        let is_usual = |column: &usize| 2 * lower.iter().filter(|row| is_filled(row, *column)).count() > lower.len();
        self.filled(row) > 1
            && (1..self.typed.len()).filter(is_usual).all(|column| is_filled(&self.classes[row], column))
    }

    /// Whether a row could be a title or a note above this header.
    fn is_above(&self, title: usize, header: usize) -> bool {
        let ([own, other], [filled, names]) =
            ([title, header].map(|at| &self.rows[at]), [title, header].map(|at| self.filled(at)));
        let is_apart = self.is_apart(title, header);
        let first = own.cells.first().map_or("", |(text, _)| text.trim());
        let is_sure = self.has_contrast(header);
        match () {
            // In a row with a value for each column, that is data.
            () if filled > 2 && self.is_data(title) => false,
            () if first.starts_with('#') && (is_sure || own.cells.len() != other.cells.len()) => true,
            () if first.ends_with(':') && filled <= 2 && (is_sure || is_apart) => true,
            () if filled >= names => false,
            // It is the header, or a row of the table, and the other is a row with an odd value.
            () if !self.is_apart(title, title + 1) && self.spans_table(title) => false,
            () if is_sure => true,
            () if self.lacks_first_names(title, header) => false,
            () => {
                filled * 2 <= names && (filled == 1 || is_apart || self.is_loose(title))
                    || own.cells.len() + 1 < other.cells.len()
            }
        }
    }

    /// Whether it has a number or a date, which a header would not.
    fn is_loose(&self, row: usize) -> bool {
        self.classes[row].iter().any(|class| class.is_typed())
    }

    fn has_contrast(&self, row: usize) -> bool {
        row + 1 < self.rows.len() && self.is_all_words(row) && self.typed_cells(row).any(|(own, _)| own == Class::Text)
    }

    /// As [`Sample::has_contrast`], for a row with one name, which has to be above its own column.
    fn has_contrast_below(&self, row: usize) -> bool {
        self.has_contrast(row) && self.rows.get(row + 1).is_some_and(|next| next.cells.len() == 1)
    }

    fn is_all_words(&self, row: usize) -> bool {
        // Below the header, a row of text with nulls for its numbers is no rival.
        !self.is_loose(row)
            && (self.typed_cells(row).next().is_none() || self.typed_cells(row).any(|(own, _)| own == Class::Text))
    }

    fn is_data(&self, row: usize) -> bool {
        let fits = |(own, column): (Class, Class)| own == column || own.is_missing();
        if row + 1 == self.rows.len() {
            return self.is_loose(row) && !self.has_years(row);
        }
        let has_no_word = self.classes[row].iter().all(|class| class.is_typed());
        self.typed_cells(row).all(fits)
            && (has_no_word || self.typed_cells(row).any(|(own, column)| own == column))
            && !self.has_years(row)
    }

    /// Whether its numbers are a run of years, as above the columns of a report.
    fn has_years(&self, row: usize) -> bool {
        let years = |row: usize| {
            let numbers = self.rows.get(row)?.cells.iter().zip(&self.classes[row]).filter(|(_, it)| it.is_typed());
            let year = |((text, _), _): (&(String, Kind), _)| {
                text.trim().parse::<i32>().ok().filter(|it| (1700..2200).contains(it))
            };
            let years: Vec<i32> = numbers.map(year).collect::<Option<_>>()?;
            (years.len() > 1 && (years.is_sorted_by(|a, b| a < b) || years.is_sorted_by(|a, b| a > b))).then_some(())
        };
        years(row).is_some() && years(row + 1).is_none()
    }

    /// Whether a row beneath the header gives units or tags, and has nothing that could be data.
    fn has_units(&self, row: usize) -> bool {
        if row + 1 >= self.rows.len()
            || self.rows[row].cells.len() < 2
            || !self.has_contrast(row)
            || !self.is_data(row + 1)
        {
            return false;
        }
        let cells =
            || self.rows[row].cells.iter().map(|(text, _)| text.trim()).enumerate().filter(|(_, it)| !it.is_empty());
        let is_tag =
            |text: &str| text.strip_prefix('#').is_some_and(|tag| tag.starts_with(|it: char| it.is_lowercase()));
        let is_unit = |(column, text): (usize, &str)| {
            let is_known = |word: &str| {
                let word = word.trim_end_matches(['2', '3', '²', '³', '.']).to_lowercase();
                UNITS.split(' ').any(|unit| unit == word)
            };
            let mut words = text.split([' ', '/', '(', ')', '[', ']']).filter(|word| !word.is_empty()).peekable();
            let is_typed =
                self.typed.get(column).is_some_and(Option::is_some) && self.classes[row][column] == Class::Text;
            (is_typed || text.starts_with(['(', '['])) && words.peek().is_some() && words.all(is_known)
        };
        cells().all(|(_, text)| is_tag(text)) || cells().all(is_unit)
    }

    /// The class of each cell that is in a typed column, with that column's.
    fn typed_cells(&self, row: usize) -> impl Iterator<Item = (Class, Class)> {
        self.classes[row].iter().zip(&self.typed).filter_map(|(own, column)| Some((*own, (*column)?)))
    }

    fn filled(&self, row: usize) -> usize {
        self.classes[row].iter().filter(|class| **class != Class::Blank).count()
    }
}
