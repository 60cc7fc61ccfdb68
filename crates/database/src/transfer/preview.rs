//! What an `IMPORT` would make of its files, with nothing loaded or created.
//!
//! It goes on past whatever would fail the load, since that is when people most need to see how a file was read.

use std::sync::Arc;

use weir_exec::Host;
use weir_files::{BadRow, Batch, Saved, Survey, Wanted};
use weir_parser::ast::Import;
use weir_types::arrow::ColumnReader;
use weir_types::{Error, Result, Type, error};

use super::import::{Examined, check_has_columns, examine};
use super::{Load, load, matching};
use crate::Client;
use crate::session::{Arguments, Session};

const MOST_BAD_ROWS: usize = 100;
/// A longer value or bad row is cut, and no more rows are shown once they take this much.
const LONGEST_VALUE: usize = 1000;
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Preview {
    pub table_exists: bool,
    pub files: Vec<Saved>,
    pub columns: Vec<PreviewColumn>,
    /// The first that are sound, as text.
    pub rows: Vec<Vec<Option<String>>>,
    pub read: u64,
    pub bad: u64,
    /// The first of those.
    pub bad_rows: Vec<BadRow>,
    /// What has been found out about columns.
    pub remarks: Vec<String>,
    pub report: String,
    /// The first reason for which the load would fail. No constraint, expectation or trigger is tried.
    pub error: Option<Error>,
}

pub struct PreviewColumn {
    pub name: String,
    /// As the file's header has it.
    pub written: Option<String>,
    /// As SQL spells it.
    pub ty: String,
    /// The table's column that it goes into.
    pub target: Option<String>,
}

pub fn preview(session: &mut Session, import: &Import, most_rows: usize, client: &mut dyn Client) -> Result<Preview> {
    let examined = examine(session, import, Arguments::default(), client)?;
    let Examined { choices, survey, table } = &examined;
    let mut preview = Preview { table_exists: table.is_some(), files: survey.saved(), ..Preview::default() };
    let targets = preview.targets(session, import, &examined);
    let mut wanted = Vec::new();
    for (at, (column, target)) in survey.columns().iter().zip(targets).enumerate() {
        let (target, ty) = target.unzip();
        let own = match survey.wanted(at, ty.flatten().map(Type::plain)) {
            Ok(own) => own,
            Err(doubt) => {
                preview.error = preview.error.take().or(target.is_some().then_some(doubt));
                Wanted { column: at, ty: Type::Text }
            }
        };
        let ty = session.bind(&[], |env| Ok(weir_plan::type_text(own.ty, env)))?;
        preview.columns.push(PreviewColumn { name: column.name.clone(), written: column.written.clone(), ty, target });
        wanted.push(own);
    }
    (preview.remarks, preview.report) = (survey.remarks(&wanted)?, survey.report(&wanted)?);
    preview.read_rows(session, survey, &wanted, most_rows)?;
    let fault = match (preview.bad_rows.first(), choices.tolerance.most_rejects) {
        (Some(BadRow { place, reason, raw }), _) if !choices.tolerance.rejects_faults => {
            Some(load::refusal(BadRow { place: place.clone(), reason: reason.clone(), raw: raw.clone() }))
        }
        (_, Some(most)) if preview.bad > most => {
            Some(error!(DATA_EXCEPTION, "{} rows are bad, which is more than max_rejects = {most} allows", preview.bad))
        }
        _ => None,
    };
    preview.error = preview.error.take().or(fault);
    Ok(preview)
}

impl Preview {
    /// For each of the files' columns that would be loaded, the name of the table's, and its type if it exists.
    fn targets(
        &mut self,
        session: &Session,
        import: &Import,
        Examined { choices, survey, table }: &Examined<'_>,
    ) -> Vec<Option<(String, Option<Type>)>> {
        let columns = survey.columns();
        let Some(table) = table else {
            self.error = check_has_columns(import, survey).err();
            return columns.iter().map(|column| Some((column.name.clone(), None))).collect();
        };
        let positions = matching::positions(columns, table, choices.ignores_extra).unwrap_or_else(|error| {
            self.error = Some(error);
            matching::positions(columns, table, true).unwrap_or_else(|_| vec![None; columns.len()])
        });
        self.error = self.error.take().or_else(|| Load::new(session, survey, table, &positions).err());
        let target = |at: usize| (table.columns[at].name.clone(), Some(table.columns[at].ty));
        positions.into_iter().map(|position| position.map(target)).collect()
    }

    fn read_rows(&mut self, session: &Session, survey: &Arc<Survey>, wanted: &[Wanted], most: usize) -> Result<()> {
        let (locale, mut bytes) = (&session.context.locale, 0);
        for batch in survey.read(wanted, locale, &session.crew())? {
            let Batch { rows, columns, bad, .. } = batch?;
            (self.read, self.bad) = (self.read + (rows + bad.len()) as u64, self.bad + bad.len() as u64);
            let shown = bad.into_iter().take(MOST_BAD_ROWS - self.bad_rows.len());
            self.bad_rows.extend(shown.map(|row| BadRow { raw: clipped(&row.raw), ..row }));
            let readers = columns.iter().zip(wanted).map(|(column, wanted)| ColumnReader::new(column, wanted.ty));
            let readers = readers.collect::<Result<Vec<_>>>()?;
            for row in 0..rows {
                if self.rows.len() == most || bytes > MOST_BYTES {
                    break;
                }
                let values = readers.iter().map(|reader| reader.get(row));
                let texts = Vec::from_iter(values.map(|it| (!it.is_null()).then(|| clipped(&it.to_text(locale)))));
                bytes += size_of_val(&texts[..]) + texts.iter().flatten().map(String::len).sum::<usize>();
                self.rows.push(texts);
            }
        }
        Ok(())
    }
}

fn clipped(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_VALUE);
    format!("{}{}", &text[..end], if end < text.len() { "..." } else { "" })
}
