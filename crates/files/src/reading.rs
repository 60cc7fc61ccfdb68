//! The second pass: batches of columns, in the order of the files and their rows.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::BooleanArray;
use weir_types::arrow::{ArrayRef, ColumnReader};
use weir_types::{Category, Crew, Error, Locale, Pipeline, Reservation, Result, Type, Value, error};

use crate::convert::{Converter, in_value};
use crate::format::PIECE_BYTES;
use crate::format::parquet::Typed;
use crate::grid::{Draft, Flaw, Grid, Kind, Label};
use crate::survey::{Body, in_file};
use crate::tally::{Placed, Rule};
use crate::{Documents, FILES_AHEAD, Format, Part, Survey, Wanted, unpack};

pub struct Reading {
    recipe: Arc<Recipe>,
    crew: Crew,
    /// Those that are not begun, and before them those whose first bytes are on their way.
    parts: std::vec::IntoIter<Part>,
    upcoming: VecDeque<(usize, Start)>,
    /// The file at hand, and what is left of it.
    file: usize,
    jobs: Option<Jobs>,
    under_way: Pipeline<Result<Batch>>,
}

pub struct Batch {
    pub rows: usize,
    /// One for each that is wanted, in the form of [`weir_types::arrow`].
    pub columns: Vec<ArrayRef>,
    pub places: Places,
    /// What is not among the rows, in order.
    pub bad: Vec<BadRow>,
}

/// Where a batch's rows are from.
pub struct Places {
    file: Arc<str>,
    /// Empty where the file is one row.
    unit: &'static str,
    grid: Grid,
    /// For Parquet, whose grid has only the columns that had to be converted.
    typed: Vec<(ArrayRef, Type)>,
    /// Each row's place in the grid, unless they are the same.
    kept: Option<Vec<u32>>,
    _memory: Option<Reservation>,
}

pub struct BadRow {
    /// The file and the line.
    pub place: String,
    pub reason: Error,
    pub raw: String,
}

struct Recipe {
    survey: Arc<Survey>,
    columns: Vec<(usize, Rule)>,
    locale: Locale,
}

/// Each with the memory that it takes.
type Jobs = Box<dyn Iterator<Item = Result<(usize, Box<dyn FnOnce() -> Result<Batch> + Send>)>> + Send>;
type Start = Box<dyn FnOnce() -> Result<Jobs> + Send>;

impl Survey {
    pub fn read(self: &Arc<Self>, wanted: &[Wanted], locale: &Locale, crew: &Crew) -> Result<Reading> {
        self.read_parts(self.parts(), wanted, locale, crew)
    }

    pub fn read_parts(
        self: &Arc<Self>,
        parts: Vec<Part>,
        wanted: &[Wanted],
        locale: &Locale,
        crew: &Crew,
    ) -> Result<Reading> {
        let columns =
            wanted.iter().map(|it| Ok((it.column, self.rule(it.column, Some(it.ty))?))).collect::<Result<_>>()?;
        let recipe = Arc::new(Recipe { survey: self.clone(), columns, locale: locale.clone() });
        let (parts, (upcoming, file, jobs, under_way)) = (parts.into_iter(), Default::default());
        Ok(Reading { recipe, crew: crew.clone(), parts, upcoming, file, jobs, under_way })
    }
}

impl Reading {
    /// The share that has been read.
    pub fn progress(&self) -> f64 {
        self.recipe.survey.files.get(self.file).filter(|_| !self.is_over()).map_or(1.0, |file| file.progress())
    }

    pub fn is_of_documents(&self) -> bool {
        self.recipe.survey.options.documents.is_some()
    }

    fn is_over(&self) -> bool {
        self.jobs.is_none() && self.upcoming.is_empty() && self.parts.len() == 0
    }

    fn advance(&mut self) -> Result<Option<Batch>> {
        let survey = self.recipe.survey.clone();
        loop {
            self.crew.interrupt.check()?;
            if let done @ Some(_) = self.under_way.next(self.is_over(), &self.crew) {
                return done.transpose();
            }
            let Some(jobs) = &mut self.jobs else {
                let is_distant = survey.files.first().is_some_and(|file| file.member.input.as_distant().is_some());
                let more = self.parts.by_ref().take(if is_distant { FILES_AHEAD } else { 1 } - self.upcoming.len());
                self.upcoming.extend(more.map(|part| (part.file, self.recipe.prepare(part, &self.crew))));
                let Some((file, start)) = self.upcoming.pop_front() else { return Ok(None) };
                self.file = file;
                self.jobs = Some(start().map_err(|error| in_file(error, &survey.files[file].member.name))?);
                continue;
            };
            let name = survey.files[self.file].member.name.clone();
            let Some((bytes, job)) = jobs.next().transpose().map_err(|error| in_file(error, &name))? else {
                self.jobs = None;
                continue;
            };
            let memory = self.crew.budget.reserve(bytes)?;
            let is_shared = survey.rows() > if self.is_of_documents() { 1 } else { FEW_ROWS };
            self.under_way.push(bytes, is_shared, &self.crew, move || {
                let mut batch = job().map_err(|error| in_file(error, &name))?;
                batch.places._memory = batch.places._memory.take().or(memory);
                Ok(batch)
            });
        }
    }
}

/// So few are not worth waking another thread for.
const FEW_ROWS: u64 = 2000;

impl Iterator for Reading {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let outcome = self.advance();
        let end = |_: &Error| (self.parts, self.upcoming, self.jobs, self.under_way) = Default::default();
        outcome.inspect_err(end).transpose()
    }
}

impl Recipe {
    /// Asks for the first bytes of a distant file, and leaves the rest for later.
    fn prepare(self: &Arc<Self>, part: Part, crew: &Crew) -> Start {
        let (file, recipe, crew) = (&self.survey.files[part.file], self.clone(), crew.clone());
        if let Body::Parquet(_) = file.body {
            let jobs = recipe.jobs(part, &crew);
            return Box::new(move || jobs);
        }
        let warmth = file.member.input.warm(Some(Format::Csv));
        Box::new(move || (recipe.jobs(part, &crew), warmth).0)
    }

    fn jobs(self: &Arc<Self>, Part { file: number, groups }: Part, crew: &Crew) -> Result<Jobs> {
        let (file, recipe) = (&self.survey.files[number], self.clone());
        match &file.body {
            Body::Damaged(fault) => Err(fault.clone()),
            Body::Cells(layout) => {
                let unit = layout.unit();
                Ok(Box::new(layout.clone().pieces(crew)?.map(move |piece| {
                    let (piece, recipe) = (piece?, recipe.clone());
                    Ok((
                        piece.bytes,
                        Box::new(move || recipe.batch(number, (None, unit), (piece.parse)()?, Vec::new())) as _,
                    ))
                })))
            }
            Body::Documents(documents) => Ok(self.documents(number, *documents, crew)),
            Body::Parquet(stored) => {
                let is_wanted = |at: &usize| {
                    self.columns.iter().any(|(column, _)| file.columns.get(&Label::At(*at)) == Some(column))
                };
                let own = Vec::from_iter((0..stored.columns.len()).filter(is_wanted));
                let types = Arc::new(Vec::from_iter(own.iter().map(|at| (*at, stored.columns[*at].1))));
                Ok(Box::new(stored.clone().chunks(own, groups.unwrap_or_default(), crew)?.map(move |chunk| {
                    let (chunk, recipe, types) = (chunk?, recipe.clone(), types.clone());
                    Ok((chunk.bytes, Box::new(move || recipe.of_typed(number, (chunk.read)()?, &types)) as _))
                })))
            }
        }
    }

    /// A job for each document of a file.
    fn documents(self: &Arc<Self>, file: usize, documents: Documents, crew: &Crew) -> Jobs {
        let (whole, recipe, crew) = (self.survey.files[file].member.clone(), self.clone(), crew.clone());
        let members = match unpack::members(&whole.input, &self.survey.options, &crew.interrupt) {
            Ok(members) => Vec::from_iter(members.into_iter().map(Ok)),
            Err(fault) => vec![Err(fault)],
        };
        Box::new(members.into_iter().map(move |member| {
            let name = member.as_ref().unwrap_or(&whole).name.clone();
            let (recipe, crew) = (recipe.clone(), crew.clone());
            let job = move || {
                let text = member.and_then(|member| documents.text(&member, &recipe.survey.options, &crew));
                let memory = crew.budget.reserve(text.as_ref().map_or(0, String::len))?;
                let mut batch = recipe.batch(file, (Some(&name), ""), documents.row(&name, text)?, Vec::new())?;
                batch.places._memory = memory;
                Ok(batch)
            };
            Ok((PIECE_BYTES, Box::new(job) as _))
        }))
    }

    /// A column that is wanted as another type goes by way of its text, so that the same care is taken of its values.
    fn of_typed(&self, file: usize, Typed { before, rows, arrays }: Typed, types: &[(usize, Type)]) -> Result<Batch> {
        let (mut draft, mut typed, columns) = (Draft::default(), Vec::new(), &self.survey.files[file].columns);
        for (array, (at, ty)) in arrays.into_iter().zip(types) {
            let column = columns.get(&Label::At(*at)).copied();
            if self.columns.iter().any(|(wanted, rule)| Some(*wanted) == column && rule.ty.plain() != *ty) {
                let (reader, kind) = (ColumnReader::new(&array, *ty)?, kind_of(*ty));
                let cell = |row| match reader.get(row) {
                    Value::Null => Default::default(),
                    Value::Bool(truth) => draft.cell(truth.to_string().as_bytes(), kind),
                    value => draft.cell(value.to_text(&Locale::default()).as_bytes(), kind),
                };
                let cells = (0..rows).map(cell).collect();
                draft.columns.push((Label::At(*at), cells));
            }
            typed.push((column, array, *ty));
        }
        (1..=rows as u64).for_each(|row| draft.end_row(before + row, 0..0));
        self.batch(file, (None, "row"), draft.finish()?, typed)
    }

    /// The rows are from the file itself, unless a `name` within it is given. `typed` are columns that have their values
    /// already, each with its place in the survey.
    fn batch(
        &self,
        file: usize,
        (name, unit): (Option<&Arc<str>>, &'static str),
        mut grid: Grid,
        typed: Vec<(Option<usize>, ArrayRef, Type)>,
    ) -> Result<Batch> {
        let (survey, file) = (&*self.survey, &self.survey.files[file]);
        let (mut cells, mut failures) = (vec![&[][..]; survey.columns().len()], Vec::new());
        for (label, own) in &grid.columns {
            match file.columns.get(label) {
                Some(column) => cells[*column] = own,
                None if own.iter().all(|cell| cell.kind == Kind::Null) => {}
                None => return Err(error!(OBJECT_IN_USE, "the file has changed while it was being read")),
            }
        }
        let mut is_bad = vec![false; grid.rows.len()];
        let convert = |(column, rule): &(usize, Rule)| {
            if let Some((_, array, _)) =
                typed.iter().find(|(own, _, ty)| *own == Some(*column) && *ty == rule.ty.plain())
            {
                return Ok(array.clone());
            }
            if let Some(folder) = file.folders.get(column) {
                return folder.column(rule.ty.plain(), grid.rows.len(), &self.locale);
            }
            let mut converter =
                Converter { rule: *rule, options: &survey.options, locale: &self.locale, scratch: String::new() };
            Ok(converter.column(&grid, cells[*column], &mut |row, error| {
                if !std::mem::replace(&mut is_bad[row], true) {
                    failures
                        .push((row, in_value(error, &survey.columns()[*column].name, grid.get(cells[*column][row]))));
                }
            }))
        };
        let mut columns: Vec<ArrayRef> = self.columns.iter().map(convert).collect::<Result<_>>()?;
        let (mut flaws, typed) =
            (std::mem::take(&mut grid.flaws), typed.into_iter().map(|(_, array, ty)| (array, ty)).collect());
        let rows = grid.rows.len() - failures.len();
        let mut places =
            Places { file: name.unwrap_or(&file.member.name).clone(), unit, grid, typed, kept: None, _memory: None };
        if !failures.is_empty() {
            let flaw =
                |(row, error): (usize, Error)| Flaw { line: places.grid.rows[row].line, error, raw: places.raw(row) };
            flaws.extend(failures.into_iter().map(flaw));
            flaws.sort_by_key(|flaw| flaw.line);
            let kept = BooleanArray::from_iter(is_bad.iter().map(|is_bad| Some(!is_bad)));
            let filtered = |column: &ArrayRef| {
                arrow_select::filter::filter(column, &kept).map_err(|it| Error::internal(it.to_string()))
            };
            columns = columns.iter().map(filtered).collect::<Result<_>>()?;
            places.kept = Some(kept.values().set_indices_u32().collect());
        }
        let bad = |Flaw { line, error, raw }| BadRow { place: places.at(line), reason: error, raw };
        Ok(Batch { rows, columns, bad: flaws.into_iter().map(bad).collect(), places })
    }
}

impl Places {
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The file and the line.
    pub fn place(&self, row: usize) -> String {
        self.at(self.grid.rows[self.in_grid(row)].line)
    }

    pub fn raw(&self, row: usize) -> String {
        let row = self.in_grid(row);
        let text = |(array, ty): &(ArrayRef, Type)| match ColumnReader::new(array, *ty).map(|reader| reader.get(row)) {
            Ok(value) if !value.is_null() => crate::grid::csv_field(&value.to_text(&Locale::default())),
            _ => String::new(),
        };
        if self.typed.is_empty() { self.grid.raw(row) } else { Vec::from_iter(self.typed.iter().map(text)).join(",") }
    }

    fn at(&self, line: u64) -> String {
        if self.unit.is_empty() { self.file.to_string() } else { format!("{}, {} {line}", self.file, self.unit) }
    }

    fn in_grid(&self, row: usize) -> usize {
        self.kept.as_ref().map_or(row, |kept| kept[row] as usize)
    }
}

impl BadRow {
    /// Its reason, with its place.
    pub fn into_error(self) -> Error {
        let mut error = self.reason.within(&self.place);
        let row = || (self.raw != self.place).then(|| format!("The row is: {}", crate::clipped(&self.raw)));
        error.detail = error.detail.take().or_else(row);
        error
    }
}

fn kind_of(ty: Type) -> Kind {
    match (ty, ty.category()) {
        (Type::Json | Type::Jsonb, _) => Kind::Json,
        (_, Category::Boolean) => Kind::Bool,
        (_, Category::Number) => Kind::Number,
        (_, Category::DateTime) => Kind::Moment,
        _ => Kind::Quoted,
    }
}
