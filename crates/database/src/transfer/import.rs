//! `IMPORT`. The files are surveyed before the table is locked, since that takes about as long as loading them.

use std::io::Write;
use std::sync::Arc;

use weir_exec::{Host, Tolerance};
use weir_files::{Input, Options, Survey, Wanted};
use weir_functions::Context;
use weir_parser::ast::Import;
use weir_parser::quote_identifier;
use weir_plan::Table;
use weir_storage::LockMode;
use weir_types::{Error, Privileges, Result, SqlState, Type, error};

use super::{Load, file_options, invalid_option, matching, target};
use crate::catalog::role::READ_SERVER_FILES;
use crate::files::io_error;
use crate::lake::Lake;
use crate::options::OptionList;
use crate::session::{Arguments, Running, Session};
use crate::{Client, Format, ResultColumn, Severity, Tag};

const COMMAND: &str = "IMPORT";
const OWN_OPTIONS: [&str; 7] = ["connection", "mode", "on_error", "max_rejects", "extra_columns", "name", "progress"];

/// What an import has done.
pub struct Imported {
    pub table: String,
    pub is_new: bool,
    pub read: u64,
    pub loaded: u64,
    pub rejected: u64,
    /// How the files were read, for a person.
    pub report: String,
}

/// The files after their first pass, and the table as it was before that.
pub(super) struct Examined<'a> {
    pub choices: Choices<'a>,
    pub survey: Arc<Survey>,
    pub table: Option<Arc<Table>>,
}

pub(super) struct Choices<'a> {
    file: Options,
    connection: Option<&'a str>,
    replaces: bool,
    pub tolerance: Tolerance,
    pub ignores_extra: bool,
    /// That of the file which the client sends.
    name: Option<&'a str>,
    shows_progress: bool,
}

/// Tells the client of each further percent of a phase, if it has asked.
struct Progress<'a> {
    client: Option<&'a mut dyn Client>,
    last: (&'static str, u32),
}

pub fn import_columns() -> Arc<[ResultColumn]> {
    super::count_columns(&["rows_read", "rows_loaded", "rows_rejected"])
}

pub fn import_parameters(session: &Session, import: &Import, given: &[Type]) -> Result<Vec<Type>> {
    let Some(files) = &import.files else { return Ok(given.to_vec()) };
    super::parameters_of(session, &super::value_query(files, "pg_catalog.text")?, given)
}

pub fn import(
    session: &mut Session,
    import: &Import,
    arguments: Arguments<'_>,
    client: &mut dyn Client,
) -> Result<Running> {
    let Imported { read, loaded, rejected, .. } = run_import(session, import, arguments, client)?;
    Ok(super::counted(Tag::counted(COMMAND, loaded), import_columns(), &[read, loaded, rejected]))
}

pub fn run_import(
    session: &mut Session,
    import: &Import,
    arguments: Arguments<'_>,
    client: &mut dyn Client,
) -> Result<Imported> {
    let Examined { choices, survey, .. } = examine(session, import, arguments, client)?;
    let mut progress = Progress { client: choices.shows_progress.then_some(client), last: ("", 0) };
    session.refresh_catalog();
    let is_new = target::find(session, &import.table, COMMAND)?.is_none();
    if is_new {
        create(session, import, &survey)?;
    } else if choices.replaces {
        target::empty(session, &import.table)?;
    }
    let table = target::lock(session, &import.table, LockMode::RowExclusive, COMMAND)?;
    let positions = match is_new {
        true => (0..survey.columns().len()).map(Some).collect(),
        false => matching::positions(survey.columns(), &table, choices.ignores_extra)?,
    };
    let load = Load::new(session, &survey, &table, &positions)?;
    let report = report(&survey, &load.wanted, (&table, is_new), &positions)?;
    session.notice(SqlState::SUCCESSFUL_COMPLETION, report.clone());
    let (read, counts) = load.run(session, choices.tolerance, &mut |share| progress.reach("loading", share))?;
    let table = format!("{}.{}", quote_identifier(&table.schema), quote_identifier(&table.name));
    Ok(Imported { table, is_new, read, loaded: counts.loaded, rejected: counts.rejected, report })
}

pub(super) fn examine<'a>(
    session: &mut Session,
    import: &'a Import,
    arguments: Arguments<'_>,
    client: &mut dyn Client,
) -> Result<Examined<'a>> {
    let choices = Choices::new(session, import)?;
    let found = target::find(session, &import.table, COMMAND)?;
    if found.is_none() && import.files.is_none() {
        // Nobody should send a large file only to hear that they may not create its table.
        let schema = import.table.schema.clone().or_else(|| session.context.search_path(false).into_iter().next());
        schema.map_or(Ok(()), |schema| session.context.require_schema(&schema, Privileges::CREATE))?;
    }
    let lake = choices.connection.map(|name| Lake::named(session, name)).transpose()?;
    let inputs = match &import.files {
        Some(_) if lake.is_none() && !session.context.acts_as(READ_SERVER_FILES) => {
            return Err(crate::files::may_not_read(COMMAND));
        }
        Some(files) => {
            let pattern = super::evaluate(session, (files, "pg_catalog.text"), "the name of the file", arguments)?;
            let pattern = pattern.as_str().unwrap_or_default();
            let files = match lake {
                Some(lake) => lake.inputs(pattern, &session.crew())?,
                None => session.shared.files.inputs(pattern)?,
            };
            files.into_iter().map(|file| file.input(&session.shared.budget)).collect()
        }
        None => vec![receive(session, choices.name.unwrap_or("stdin"), client)?],
    };
    let columns = found.iter().flat_map(|table| table.visible_columns());
    let expected = Vec::from_iter(columns.map(|(_, column)| (column.name.as_str(), column.ty)));
    let mut progress = Progress { client: choices.shows_progress.then_some(client), last: ("", 0) };
    let mut examining = |share| progress.reach("examining", share);
    let survey = Arc::new(Survey::new(&inputs, choices.file.clone(), &expected, &session.crew(), &mut examining)?);
    Ok(Examined { choices, survey, table: found })
}

pub(super) fn option_list(import: &Import) -> Result<OptionList<'_>> {
    OptionList::parameters(&import.options, &[&Options::NAMES[..], &OWN_OPTIONS].concat())
}

/// Keeps what the client sends in a file with no name, since it has to be read twice.
fn receive(session: &Session, name: &str, client: &mut dyn Client) -> Result<Input> {
    let failed = |cause| io_error("keep the data of IMPORT in a temporary file", &cause);
    let mut file = tempfile::tempfile().map_err(failed)?;
    // A client takes text by the line, and may end it at one that it knows.
    client.copy_in_start(Format::Binary, 0)?;
    while let Some(data) = client.copy_in_data()? {
        session.context.interrupt.check().and_then(|()| file.write_all(data).map_err(failed))?;
    }
    Ok(Input::of(name, file))
}

/// Whether a table can be made for the files.
pub(super) fn check_has_columns(import: &Import, survey: &Survey) -> Result<()> {
    if survey.columns().is_empty() {
        let message = format!("the file is empty or has no sound row, so \"{}\" cannot be created", import.table.name);
        return Err(error!(BAD_COPY_FILE_FORMAT, "{message}").with_detail(survey.report(&[])?));
    }
    Ok(())
}

fn create(session: &mut Session, import: &Import, survey: &Survey) -> Result<()> {
    let natural = check_has_columns(import, survey).and_then(|()| survey.natural())?;
    let columns = natural.iter().map(|wanted| (survey.columns()[wanted.column].name.as_str(), wanted.ty, ""));
    target::create(session, &import.table, &Vec::from_iter(columns))
}

fn report(
    survey: &Survey,
    wanted: &[Wanted],
    (table, is_new): (&Table, bool),
    positions: &[Option<usize>],
) -> Result<String> {
    let ignored = survey.columns().iter().zip(positions).filter(|(_, position)| position.is_none());
    let lacking = table.visible_columns().filter(|(at, column)| !positions.contains(&Some(*at)) && !column.generated);
    let lists = [
        ("ignored", Vec::from_iter(ignored.map(|(column, _)| column.name.as_str()))),
        ("not in the file", Vec::from_iter(lacking.map(|(_, column)| column.name.as_str()))),
    ];
    let mut parts = vec![survey.report(wanted)?];
    parts.extend(
        lists
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(what, names)| format!("{what}: {}", names.join(", "))),
    );
    parts.extend(is_new.then(|| format!("created table \"{}\"", table.name)));
    Ok(parts.join("; "))
}

impl<'a> Choices<'a> {
    fn new(session: &Session, import: &'a Import) -> Result<Choices<'a>> {
        let options = option_list(import)?;
        let mut file = Options::default();
        for name in import.options.iter().map(|it| &it.name).filter(|it| Options::NAMES.contains(&it.name.as_str())) {
            let value = options.text(&name.name)?.unwrap_or_default();
            file_options::set(session, &mut file, &name.name, value).map_err(|error| error.at(name.position))?;
        }
        let choose = |name: &str, default: &str, other: &str| options.choose(name, [default, other], invalid_option);
        let name = options.text("name")?;
        if name.is_some() && import.files.is_some() {
            return Err(error!(INVALID_PARAMETER_VALUE, "the option \"name\" is only for IMPORT from STDIN"));
        }
        let connection = options.text("connection")?;
        if connection.is_some() && import.files.is_none() {
            return Err(error!(INVALID_PARAMETER_VALUE, "the option \"connection\" is not for IMPORT from STDIN"));
        }
        let (rejects_faults, most_rejects) =
            (choose("on_error", "fail", "reject")?, super::count_option(&options, "max_rejects")?);
        Ok(Choices {
            file,
            connection,
            replaces: choose("mode", "append", "replace")?,
            tolerance: Tolerance { rejects_faults, most_rejects },
            ignores_extra: choose("extra_columns", "fail", "ignore")?,
            name,
            shows_progress: options.flag("progress")?.unwrap_or(false),
        })
    }
}

impl Progress<'_> {
    fn reach(&mut self, phase: &'static str, share: f64) -> Result<()> {
        let now = (phase, (share * 100.0) as u32);
        let Some(client) = self.client.as_mut().filter(|_| now != self.last) else { return Ok(()) };
        self.last = now;
        client.notice(Severity::Info, &Error::new(SqlState::SUCCESSFUL_COMPLETION, format!("{phase} {}%", now.1)))?;
        client.caught_up()
    }
}
