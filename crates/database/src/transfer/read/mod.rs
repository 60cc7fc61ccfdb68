//! What `read_csv` and its kin find in files, for the planner, and their rows, for the engines.

mod condition;
mod declared;
mod scan;

use std::sync::{Arc, Mutex, PoisonError};

use weir_exec::{Host, Scalar};
use weir_files::{Format, Options, Survey, Wanted};
use weir_plan::{Expr, FileReader, ObjectId, Source, Used};
use weir_types::{Crew, Result, Type, Value, error};

use self::declared::Declared;
use self::scan::{Body, Scan};
use super::file_options;
use crate::catalog::role::READ_SERVER_FILES;
use crate::files::{Found, may_not_read};
use crate::lake::Lake;
use crate::session::Session;

const MOST_KEPT: usize = 8;

/// The latest surveys, since a statement may be planned several times, and one file is often queried again and again.
#[derive(Default)]
pub struct Surveys(Mutex<Vec<(Request, Arc<Survey>)>>);

#[derive(PartialEq)]
struct Request {
    files: Vec<Found>,
    options: Options,
    known: Vec<(String, Type)>,
}

impl FileReader for Session {
    fn survey(
        &self,
        format: &str,
        arguments: &[(&str, Expr)],
        known: Option<&[(String, Type)]>,
        role: Option<ObjectId>,
        uses: &[Used],
    ) -> Result<Source> {
        let has_connection = arguments.iter().any(|(name, _)| *name == "connection");
        if !has_connection && !self.context.catalog.acts_as(role.unwrap_or(self.context.role()), READ_SERVER_FILES) {
            return Err(may_not_read(&format!("read_{format}")));
        }
        self.check_confined_command(&format!("read_{format}"))?;
        let (mut pattern, mut options, mut connection, mut declared) = (String::new(), Options::default(), None, None);
        (options.format, options.defers_faults) = (Format::named(format), true);
        let is_of_documents = format == Format::Documents.name();
        if is_of_documents {
            file_options::read_documents(&mut options, false);
        }
        for (name, argument) in arguments {
            let scalar = Scalar::compile(argument)?;
            let value = scalar.eval(&mut vec![Value::Null; scalar.slots()], &[], &self.context)?;
            let null = || error!(NULL_VALUE_NOT_ALLOWED, "the arguments of read_{format} must not be null");
            match (*name, value.as_str().ok_or_else(null)?) {
                ("path", text) => text.clone_into(&mut pattern),
                ("format", _) => return Err(error!(INVALID_PARAMETER_VALUE, "read_{format} has no option \"format\"")),
                ("connection", name) => {
                    let pinned =
                        uses.iter().find(|it| it.name == name && self.context.catalog.connection(it.id).is_some());
                    let id = pinned.map_or_else(|| Lake::find(self, name), |used| Ok(used.id))?;
                    connection = Some(Used { id, schema: String::new(), name: name.to_owned() });
                }
                ("columns", text) => declared = Some(file_options::columns(self, text)?),
                ("on_error", text) if is_of_documents => file_options::read_documents(&mut options, reports(text)?),
                (name, _) if !Options::NAMES.contains(&name) => {
                    let error = error!(INVALID_PARAMETER_VALUE, "unrecognized option \"{name}\"");
                    let own = ["connection", "columns"].into_iter().chain(is_of_documents.then_some("on_error"));
                    return Err(error.suggesting(name, Options::NAMES.into_iter().chain(own)));
                }
                (name, text) => file_options::set(self, &mut options, name, text)?,
            }
        }
        let recalled = self.recalled_file();
        let files = match &connection {
            _ if recalled.is_some() => Vec::new(),
            Some(used) => Lake::of(&self.linked(used.id, role)?)?.inputs(&pattern, &self.crew())?,
            None => self.shared.files.inputs(&pattern)?,
        };
        if let Some(columns) = recalled.filter(|_| declared.is_none()) {
            (declared, options) = (Some(columns), Options::default());
        }
        if let Some(columns) = declared {
            if !options.types.is_empty() {
                return Err(error!(INVALID_PARAMETER_VALUE, "the options columns and types cannot be given together"));
            }
            options.format.map_or(Ok(()), |format| options.check_for(format))?;
            let columns = known.map_or(columns, <[_]>::to_vec);
            let body = Body::Declared(Arc::new(Declared::new(files, columns.clone(), options)));
            return Ok(Source(Arc::new(Scan::new(pattern, connection, columns, body))));
        }
        let request = Request { files, options, known: known.unwrap_or_default().to_vec() };
        let survey = self.shared.surveys.get(request, &self.crew())?;
        let find = |(name, ty): &(String, Type)| match survey.columns().iter().position(|column| column.name == *name) {
            Some(column) => Ok(Wanted { column, ty: *ty }),
            None => Err(error!(UNDEFINED_COLUMN, "{pattern} no longer has the column \"{name}\"")
                .with_hint("A view keeps the columns that its files had when it was made. Create it again.")),
        };
        let wanted = known.map_or_else(|| survey.natural(), |known| known.iter().map(find).collect())?;
        let columns = wanted.iter().map(|it| (survey.columns()[it.column].name.clone(), it.ty.plain())).collect();
        let wanted = wanted.iter().map(|it| Wanted { ty: it.ty.plain(), ..*it }).collect();
        Ok(Source(Arc::new(Scan::new(pattern, connection, columns, Body::Surveyed(survey, wanted)))))
    }
}

/// Whether a bad document is a row. A query writes nothing, so it cannot set one aside.
fn reports(on_error: &str) -> Result<bool> {
    let hint = "Give 'fail' or 'report'. IMPORT with format = 'documents' can move bad files to sys.rejects.";
    match &*on_error.to_ascii_lowercase() {
        "fail" => Ok(false),
        "report" => Ok(true),
        _ => Err(super::invalid_option("on_error", on_error, hint)),
    }
}

impl Surveys {
    fn get(&self, request: Request, crew: &Crew) -> Result<Arc<Survey>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, survey)) = kept().iter().find(|(own, _)| *own == request) {
            return Ok(survey.clone());
        }
        // A workbook's survey holds all its strings.
        let is_kept = request.files.iter().all(Found::is_settled) && request.options.format != Some(Format::Xlsx);
        let inputs = Vec::from_iter(request.files.iter().cloned().map(|file| file.input(&crew.budget)));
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
