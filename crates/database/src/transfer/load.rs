//! The rows of surveyed files into a table or a stream, for `IMPORT` and for the source of new files.

use std::sync::Arc;

use weir_exec::{Appender, Host, Loaded, Provenance, Tolerance};
use weir_files::{BadRow, Batch, Places, Survey, Wanted};
use weir_plan::Table;
use weir_storage::Access;
use weir_types::{Error, Privileges, Result, error};

use super::target;
use crate::session::Session;

pub struct Load {
    survey: Arc<Survey>,
    table: Arc<Table>,
    /// The columns to read, and their positions in the table.
    pub wanted: Vec<Wanted>,
    given: Vec<usize>,
    /// The source that it is for, which `sys.rejects` then names in place of the file. It skips a row whose key a
    /// stream holds.
    pub source: Option<Arc<str>>,
}

struct Lines(Places, Option<Arc<str>>);

impl Load {
    /// `positions` has one for each of the survey's columns that is loaded. The table is locked.
    pub fn new(
        session: &Session,
        survey: &Arc<Survey>,
        table: &Arc<Table>,
        positions: &[Option<usize>],
    ) -> Result<Load> {
        let matched = positions.iter().enumerate().filter_map(|(column, position)| Some((column, (*position)?)));
        let wanted = |(column, position): (usize, usize)| {
            let own = &table.columns[position];
            match survey.columns()[column].declared {
                Some(declared) if declared != own.ty => {
                    let message =
                        format!("the option types gives \"{}\" the type {declared}, but it has {}", own.name, own.ty);
                    Err(error!(DATATYPE_MISMATCH, "{message}").with_hint("A table that exists decides the types."))
                }
                _ => Ok((Wanted { column, ty: own.ty.plain() }, position)),
            }
        };
        let (wanted, given): (_, Vec<_>) = matched.map(wanted).collect::<Result<_>>()?;
        session.context.require_columns(table.id, &given, Privileges::INSERT)?;
        Ok(Load { survey: survey.clone(), table: table.clone(), wanted, given, source: None })
    }

    /// Gives the number of rows read, too. `progress` hears of the share done.
    pub fn run(
        self,
        session: &mut Session,
        tolerance: Tolerance,
        progress: &mut dyn FnMut(f64) -> Result<()>,
    ) -> Result<(u64, Loaded)> {
        let Load { survey, table, wanted, given, source } = self;
        let defaults = target::defaults(session, &table, &given)?;
        session.snapshot(Access::Write);
        let rejects = session.context.catalog.rejects()?;
        let skips_duplicates = source.is_some() && table.is_stream();
        let mut appender = Appender::new(table, given, &defaults, (tolerance, rejects), session)?;
        if skips_duplicates {
            appender.skip_duplicates();
        }
        let (mut reading, mut read) = (survey.read(&wanted, &session.context.locale, &session.crew())?, 0);
        while let Some(Batch { rows, columns, places, bad }) = reading.next().transpose()? {
            read += (rows + bad.len()) as u64;
            let lines = Lines(places, source.clone());
            for row in bad {
                if !tolerance.rejects_faults {
                    return Err(refusal(row));
                }
                appender.reject((lines.origin(), row.place), &row.reason, row.raw, session)?;
            }
            appender.push((rows, columns), Some(Arc::new(lines)), session)?;
            progress(reading.progress())?;
        }
        Ok((read, appender.finish(session)?))
    }
}

/// The error with which a bad row fails a load.
pub(super) fn refusal(row: BadRow) -> Error {
    super::with_remedy(row.into_error(), "With on_error = 'reject', such rows go to sys.rejects.")
}

impl Provenance for Lines {
    fn origin(&self) -> &str {
        self.1.as_deref().unwrap_or(self.0.file())
    }

    fn place(&self, row: usize) -> String {
        self.0.place(row)
    }

    fn raw(&self, row: usize) -> String {
        self.0.raw(row)
    }
}
