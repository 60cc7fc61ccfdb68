//! What `read_csv` and its kin find in files, for the planner, and their rows, for the engines.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use weir_exec::{Host, Scalar};
use weir_files::{Batch, Format, Options, Survey, Wanted};
use weir_plan::{Expr, FileReader, ObjectId, Outside, Source, SourceBatches};
use weir_types::{Crew, Locale, Result, Type, Value, error};

use super::file_options;
use crate::catalog::role::READ_SERVER_FILES;
use crate::files::{Found, may_not_read};
use crate::session::Session;

const MOST_KEPT: usize = 8;
/// A file that is written twice within one tick of its file system's clock shows no change. No tick is this long.
const SETTLED: Duration = Duration::from_secs(2);

/// The latest surveys, since a statement may be planned several times, and one file is often queried again and again.
#[derive(Default)]
pub struct Surveys(Mutex<Vec<(Request, Arc<Survey>)>>);

#[derive(PartialEq)]
struct Request {
    files: Vec<Found>,
    options: Options,
    known: Vec<(String, Type)>,
}

struct Surveyed {
    pattern: String,
    survey: Arc<Survey>,
    columns: Vec<(String, Type)>,
    /// Theirs in the survey.
    places: Vec<usize>,
}

impl FileReader for Session {
    fn survey(
        &self,
        format: &str,
        arguments: &[(&str, Expr)],
        known: Option<&[(String, Type)]>,
        role: Option<ObjectId>,
    ) -> Result<Source> {
        if !self.context.catalog.acts_as(role.unwrap_or(self.context.role()), READ_SERVER_FILES) {
            return Err(may_not_read(&format!("read_{format}")));
        }
        self.check_confined_command(&format!("read_{format}"))?;
        let (mut pattern, mut options) = (String::new(), Options::default());
        options.format = Format::named(format);
        for (name, argument) in arguments {
            let scalar = Scalar::compile(argument)?;
            let value = scalar.eval(&mut vec![Value::Null; scalar.slots()], &[], &self.context)?;
            let null = || error!(NULL_VALUE_NOT_ALLOWED, "the arguments of read_{format} must not be null");
            match (*name, value.as_str().ok_or_else(null)?) {
                ("path", text) => text.clone_into(&mut pattern),
                ("format", _) => return Err(error!(INVALID_PARAMETER_VALUE, "read_{format} has no option \"format\"")),
                (name, text) => file_options::set(self, &mut options, name, text)?,
            }
        }
        let request =
            Request { files: self.shared.files.inputs(&pattern)?, options, known: known.unwrap_or_default().to_vec() };
        let survey = self.shared.surveys.get(request, &self.crew())?;
        let find = |(name, ty): &(String, Type)| match survey.columns().iter().position(|column| column.name == *name) {
            Some(column) => Ok(Wanted { column, ty: *ty }),
            None => Err(error!(UNDEFINED_COLUMN, "{pattern} no longer has the column \"{name}\"")
                .with_hint("A view keeps the columns that its files had when it was made. Create it again.")),
        };
        let wanted = known.map_or_else(|| survey.natural(), |known| known.iter().map(find).collect())?;
        let columns = wanted.iter().map(|it| (survey.columns()[it.column].name.clone(), it.ty.plain())).collect();
        let places = wanted.iter().map(|it| it.column).collect();
        Ok(Source(Arc::new(Surveyed { pattern, survey, columns, places })))
    }
}

impl Surveys {
    fn get(&self, request: Request, crew: &Crew) -> Result<Arc<Survey>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, survey)) = kept().iter().find(|(own, _)| *own == request) {
            return Ok(survey.clone());
        }
        let is_settled =
            |file: &Found| file.version.modified.is_some_and(|at| at.elapsed().is_ok_and(|it| it > SETTLED));
        // A workbook's survey holds all its strings.
        let is_kept = request.files.iter().all(is_settled) && request.options.format != Some(Format::Xlsx);
        let inputs = Vec::from_iter(request.files.iter().cloned().map(Found::input));
        let known = Vec::from_iter(request.known.iter().map(|(name, ty)| (name.as_str(), *ty)));
        let survey = Arc::new(Survey::new(&inputs, request.options.clone(), &known, crew, &mut |_| Ok(()))?);
        if is_kept {
            let mut kept = kept();
            kept.truncate(MOST_KEPT - 1);
            kept.insert(0, (request, survey.clone()));
        }
        Ok(survey)
    }
}

impl Outside for Surveyed {
    fn name(&self) -> &str {
        &self.pattern
    }

    fn columns(&self) -> &[(String, Type)] {
        &self.columns
    }

    fn rows(&self) -> u64 {
        self.survey.rows()
    }

    fn read(&self, columns: &[usize], locale: &Locale, crew: &Crew) -> Result<SourceBatches> {
        let wanted =
            Vec::from_iter(columns.iter().map(|at| Wanted { column: self.places[*at], ty: self.columns[*at].1 }));
        let sound = |batch: Result<Batch>| {
            let Batch { rows, columns, bad, .. } = batch?;
            let remedy = "IMPORT with on_error = 'reject' sets such rows aside.";
            bad.into_iter().next().map_or(Ok((rows, columns)), |row| Err(super::with_remedy(row.into_error(), remedy)))
        };
        Ok(Box::new(self.survey.read(&wanted, locale, crew)?.map(sound)))
    }
}
