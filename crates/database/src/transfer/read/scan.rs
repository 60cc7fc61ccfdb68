//! A scan of files, which skips those files and row groups in which no row can pass its filter.
//!
//! A term that reads only columns with one value in all of a file, as those of folders have, is evaluated for that file.
//! The others are held against bounds, as a [`Condition`]. Whatever is in doubt or fails is read.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use weir_exec::Scalar;
use weir_files::{Batch, Part, Reading, Survey, Wanted};
use weir_functions::Context;
use weir_plan::{Column, Expr, Outside, Source, SourceBatches, Used};
use weir_types::arrow::ArrayRef;
use weir_types::{Crew, Locale, Result, Type, Value};

use super::condition::{Condition, Translator};
use super::declared::Declared;

#[derive(Clone)]
pub struct Scan {
    pattern: String,
    connection: Option<Used>,
    columns: Arc<[(String, Type)]>,
    body: Body,
    filter: Option<Arc<Filter>>,
    choice: Arc<Choice>,
}

#[derive(Clone)]
pub enum Body {
    /// With each column's place in the survey.
    Surveyed(Arc<Survey>, Arc<[Wanted]>),
    Declared(Arc<Declared>),
}

struct Filter {
    columns: Vec<Column>,
    terms: Vec<Expr>,
    /// That of the latest run.
    last_choice: Mutex<Option<Arc<Choice>>>,
}

/// What is read.
pub struct Choice {
    /// Each by its place, with the columns that have one value in it, as far as the filter reads them.
    pub files: Vec<(usize, Vec<(usize, Value)>)>,
    pub condition: Condition,
    /// Whether a parameter may narrow it further.
    is_open: bool,
}

impl Scan {
    pub fn new(pattern: String, connection: Option<Used>, columns: Vec<(String, Type)>, body: Body) -> Scan {
        let files = (0..body.files()).map(|file| (file, Vec::new())).collect();
        let choice = Arc::new(Choice { files, condition: Condition::UNKNOWN, is_open: false });
        Scan { pattern, connection, columns: columns.into(), body, filter: None, choice }
    }

    /// There are no `parameters` while the statement is planned.
    fn choose(&self, filter: &Filter, parameters: Option<&[Value]>, context: &dyn Context) -> Choice {
        let is_open = |expr: &Expr| parameters.is_none() && expr.contains(&|it| matches!(it, Expr::Parameter(..)));
        let compile = |expr: &Expr| (!expr.is_volatile() && !is_open(expr)).then(|| Scalar::compile(expr).ok())?;
        let eval = |scalar: &Scalar, known: &[(usize, Value)]| {
            let mut slots = vec![Value::Null; scalar.slots()];
            for (place, value) in known {
                slots.get_mut(filter.columns[*place].id.0 as usize).into_iter().for_each(|slot| slot.clone_from(value));
            }
            scalar.eval(&mut slots, parameters.unwrap_or_default(), context).ok()
        };
        let value = |expr: &Expr| match expr.as_constant() {
            Some(value) => Some(value.clone()),
            None => eval(&compile(expr.columns().is_empty().then_some(expr)?)?, &[]),
        };
        let translator = Translator { columns: &filter.columns, value: &value };
        let condition = Condition::All(filter.terms.iter().map(|term| translator.condition(term, true)).collect());
        let place = |id| filter.columns.iter().position(|column| column.id == id);
        let closed =
            |term: &Expr| Some((term.columns().into_iter().map(place).collect::<Option<Vec<_>>>()?, compile(term)?));
        let closed = Vec::from_iter(filter.terms.iter().filter_map(closed));
        let read = weir_plan::ColumnSet::from_iter(filter.terms.iter().flat_map(Expr::columns));
        let read = Vec::from_iter(read.into_iter().filter_map(place));
        let chosen = |file: usize| {
            let constant = |place: &usize| Some((*place, self.body.constant(file, *place, context.locale())?));
            let known = Vec::from_iter(read.iter().filter_map(constant));
            let fails = |(places, scalar): &(Vec<usize>, Scalar)| {
                places.iter().all(|place| spans_of(&known, *place).is_some())
                    && eval(scalar, &known).is_some_and(|truth| truth.as_bool() != Some(true))
            };
            let may_pass = !closed.iter().any(fails) && condition.may_hold(&mut |place| spans_of(&known, place));
            may_pass.then_some((file, known))
        };
        let files = (0..self.body.files()).filter_map(chosen).collect();
        Choice { files, condition, is_open: filter.terms.iter().any(is_open) }
    }
}

impl Body {
    fn files(&self) -> usize {
        match self {
            Body::Surveyed(survey, _) => survey.files(),
            Body::Declared(declared) => declared.files(),
        }
    }

    fn constant(&self, file: usize, place: usize, locale: &Locale) -> Option<Value> {
        match self {
            Body::Surveyed(survey, wanted) => survey.constant(file, wanted[place], locale),
            Body::Declared(declared) => declared.constant(file, place, locale),
        }
    }
}

impl Choice {
    fn parts(&self, survey: &Survey, wanted: &[Wanted]) -> Vec<Part> {
        let part = |(file, known): &(usize, Vec<_>)| self.part(survey, *file, known, &|place| Some(wanted[place]));
        self.files.iter().filter_map(part).collect()
    }

    /// What is left of a file by its statistics. `wanted` finds a column in the survey.
    pub fn part(
        &self,
        survey: &Survey,
        file: usize,
        known: &[(usize, Value)],
        wanted: &dyn Fn(usize) -> Option<Wanted>,
    ) -> Option<Part> {
        let may_pass = |group: &usize| {
            let find = |place| spans_of(known, place).or_else(|| survey.spans(file, *group, wanted(place)?));
            let mut found = HashMap::new();
            let mut spans = |place| found.entry(place).or_insert_with(|| find(place)).clone();
            self.condition.may_hold(&mut spans)
        };
        let groups = survey.groups(file).map(|count| Vec::from_iter((0..count).filter(may_pass)));
        (!groups.as_ref().is_some_and(Vec::is_empty)).then_some(Part { file, groups })
    }
}

impl Outside for Scan {
    fn name(&self) -> &str {
        &self.pattern
    }

    fn columns(&self) -> &[(String, Type)] {
        &self.columns
    }

    fn rows(&self) -> u64 {
        match &self.body {
            Body::Surveyed(survey, _) => survey.rows(),
            Body::Declared(declared) => declared.likely_rows(),
        }
    }

    fn read(&self, columns: &[usize], locale: &Locale, crew: &Crew) -> Result<SourceBatches> {
        match &self.body {
            Body::Surveyed(survey, all) => {
                let wanted = Vec::from_iter(columns.iter().map(|at| all[*at]));
                Ok(Box::new(sound(survey.read_parts(self.choice.parts(survey, all), &wanted, locale, crew)?)))
            }
            Body::Declared(declared) => Ok(declared.read(&self.choice, columns, locale, crew)),
        }
    }

    fn may_wait(&self) -> bool {
        self.connection.is_some()
    }

    fn uses(&self) -> Option<&Used> {
        self.connection.as_ref()
    }

    fn narrowed(&self, columns: &[Column], terms: &[Expr], context: &dyn Context) -> Option<Source> {
        let filter = Filter { columns: columns.to_vec(), terms: terms.to_vec(), last_choice: Mutex::default() };
        let choice = Arc::new(self.choose(&filter, None, context));
        Some(Source(Arc::new(Scan { filter: Some(Arc::new(filter)), choice, ..self.clone() })))
    }

    fn for_run(&self, parameters: &[Value], context: &dyn Context) -> Option<Source> {
        let filter = self.filter.as_ref()?;
        let choice = Arc::new(self.choose(filter, Some(parameters), context));
        *filter.last_choice.lock() = Some(choice.clone());
        Some(Source(Arc::new(Scan { choice, ..self.clone() })))
    }

    fn details(&self) -> Vec<String> {
        let last = self.filter.as_ref().and_then(|filter| filter.last_choice.lock().clone());
        let choice = last.as_ref().unwrap_or(&self.choice);
        let (files, groups) = match &self.body {
            Body::Surveyed(survey, wanted) => {
                let parts = choice.parts(survey, wanted);
                let all: usize = (0..survey.files()).filter_map(|file| survey.groups(file)).sum();
                (parts.len(), (parts.iter().flat_map(|part| &part.groups).map(Vec::len).sum::<usize>(), all))
            }
            Body::Declared(declared) => (choice.files.len(), *declared.groups.lock()),
        };
        let line = |what: &str, (some, all): (usize, usize)| {
            (all > 0).then(|| format!("{what}: {}{some} of {all}", if choice.is_open { "at most " } else { "" }))
        };
        let connection = self.connection.as_ref().map(|used| format!("Connection: {}", used.name));
        [connection, line("Files", (files, self.body.files())), line("Row Groups", groups)]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// To a query, a bad row is an error.
pub fn sound(reading: Reading) -> impl Iterator<Item = Result<(usize, Vec<ArrayRef>)>> {
    let remedy = match reading.is_of_documents() {
        true => "With on_error => 'report', such a file is a row with the reason in the column error.",
        false => "IMPORT with on_error = 'reject' sets such rows aside.",
    };
    reading.map(move |batch| {
        let Batch { rows, columns, bad, .. } = batch?;
        let failure = bad.into_iter().next().map(|row| crate::transfer::with_remedy(row.into_error(), remedy));
        failure.map_or(Ok((rows, columns)), Err)
    })
}

fn spans_of(known: &[(usize, Value)], place: usize) -> Option<weir_files::Spans> {
    known.iter().find(|(own, _)| *own == place).map(|(_, value)| vec![(value.clone(), value.clone())])
}
