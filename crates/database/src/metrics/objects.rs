//! The metrics of each object. They are read off the rows of its view in `sys`, so the two agree, and a role is shown
//! the same in both. A null gives no sample.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use weir_types::{Error, Result, Value};

use super::Family;
use crate::catalog::SUPERUSER;
use crate::catalog::role::READ_ALL_STATS;
use crate::session::Session;
use crate::system;

struct Subject {
    view: &'static str,
    /// What its metrics' names start with.
    noun: &'static str,
    /// All that its column `state` can say.
    states: &'static [&'static str],
    /// A column, the rest of its metric's name, and the help.
    measures: &'static [(&'static str, &'static str, &'static str)],
}

const STEERED: &[&str] = &["running", "paused", "failed"];

#[rustfmt::skip]
const SUBJECTS: &[Subject] = &[
    Subject { view: "tables", noun: "table", states: &[], measures: &[
        ("rows", "rows", "Rows in the table."),
        ("delta_rows", "delta_rows", "Changed rows that wait for a merge."),
        ("memory_bytes", "memory_bytes", "Memory of the table's rows."),
        ("index_bytes", "index_bytes", "Memory of the table's indexes."),
        ("disk_bytes", "disk_bytes", "Size of the table in the last checkpoint."),
        ("inserted", "inserted_rows_total", "Rows inserted."),
        ("updated", "updated_rows_total", "Rows updated."),
        ("deleted", "deleted_rows_total", "Rows deleted."),
        ("merges", "merges_total", "Merges of changed rows into columns."),
    ] },
    Subject { view: "streams", noun: "stream", states: &[], measures: &[
        ("rows", "rows", "Rows that the stream retains."),
        ("last_offset", "appended_rows_total", "Rows ever appended."),
        ("late_rows", "late_rows_total", "Rows that came behind the watermark."),
        ("watermark", "watermark_timestamp_seconds", "The watermark, in seconds since 1970."),
        ("memory_bytes", "memory_bytes", "Memory of the stream's rows."),
        ("index_bytes", "index_bytes", "Memory of the stream's indexes."),
        ("disk_bytes", "disk_bytes", "Size of the stream in the last checkpoint."),
    ] },
    Subject { view: "live_views", noun: "live_view", states: &["building", "running", "failed"], measures: &[
        ("rows", "rows", "Rows in the live view."),
        ("lag", "lag", "Commits that the live view has yet to apply, or rows if it is delegated."),
        ("steps", "steps_total", "Steps by which the live view has followed its inputs."),
        ("rejects", "rejects_total", "Rows that the live view has set aside."),
        ("memory_bytes", "memory_bytes", "Memory of the live view's rows, indexes and operators."),
        ("state_bytes", "operator_bytes", "Memory of its operators alone."),
    ] },
    Subject { view: "dataflows", noun: "dataflow", states: STEERED, measures: &[
        ("lag", "lag_rows", "Input rows that the dataflow has yet to deal with."),
        ("batches", "batches_total", "Batches that the dataflow has run."),
        ("rows", "rows_total", "Rows in those batches."),
        ("commits", "commits_total", "Commits of the dataflow."),
        ("conflicts", "conflicts_total", "Transactions that met a conflict and ran again."),
        ("rejects", "rejects_total", "Rows that the dataflow has set aside."),
    ] },
    Subject { view: "sources", noun: "source", states: STEERED, measures: &[
        ("lag", "lag", "How far the source is behind, in the unit that the label names."),
        ("rows", "rows_total", "Rows that the source has brought in."),
        ("rejects", "rejects_total", "Rows that the source has set aside."),
        ("retries", "retries_total", "Times that the source has had to try again."),
        ("last_row", "last_row_timestamp_seconds", "When its last row came, in seconds since 1970."),
    ] },
    Subject { view: "sinks", noun: "sink", states: STEERED, measures: &[
        ("lag", "lag", "How far the sink is behind, in the unit that the label names."),
        ("rows", "rows_total", "Rows that the sink has delivered."),
        ("rejects", "rejects_total", "Rows that the sink has set aside."),
        ("retries", "retries_total", "Times that the sink has had to try again."),
        ("last_row", "last_row_timestamp_seconds", "When its last row went, in seconds since 1970."),
    ] },
    Subject { view: "jobs", noun: "job", states: STEERED, measures: &[
        ("lag", "lag_seconds", "How long a scheduled run has been due."),
        ("last_run", "runs_total", "Runs that the job has started."),
        ("last_started", "last_start_timestamp_seconds", "When its last run started, in seconds since 1970."),
        ("last_ended", "last_end_timestamp_seconds", "When its last run ended, in seconds since 1970."),
        ("next_run", "next_run_timestamp_seconds", "When its next run is due, in seconds since 1970."),
    ] },
    Subject { view: "matchers", noun: "matcher", states: STEERED, measures: &[
        ("lag", "lag_rows", "Changed rows that the matcher has yet to match."),
        ("rows", "rows", "Rows that the matcher has placed."),
        ("clusters", "clusters", "Clusters that those rows form."),
        ("memory_bytes", "memory_bytes", "Memory that the matcher holds."),
    ] },
    Subject { view: "expectations", noun: "expectation", states: &[], measures: &[
        ("checked", "checked_rows_total", "Rows that the expectation has tested."),
        ("violated", "violated_rows_total", "Rows that have failed that test."),
    ] },
];

/// Those of the connection's database. `pg_read_all_stats` is shown every object of every database, so that one scrape
/// covers the server.
pub fn read(session: &mut Session) -> Result<Vec<Family>> {
    let mut families = Vec::from_iter(SUBJECTS.iter().map(Subject::families));
    let mut rejects = Family::new("rejects_rows", "Rows in sys.rejects.");
    let mut add = |session: &mut Session| {
        SUBJECTS.iter().zip(&mut families).try_for_each(|(subject, families)| subject.read(session, families))?;
        count_rejects(session, &mut rejects)
    };
    if !session.context.acts_as(READ_ALL_STATS) {
        add(session)?;
    } else {
        let own = session.context.catalog.clone();
        let others = session.shared.homes.catalogs().into_iter().filter(|other| other.database != own.database);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            [own.clone()].into_iter().chain(others).try_for_each(|catalog| {
                session.context.catalog = catalog;
                session.as_role(SUPERUSER, &mut add)
            })
        }));
        session.context.catalog = own;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
    }
    Ok(families.into_iter().flatten().chain([rejects]).collect())
}

/// The total would tell other roles of rows that they may not read.
fn count_rejects(session: &Session, family: &mut Family) -> Result<()> {
    let catalog = &session.context.catalog;
    let stored = session.shared.store.table(weir_storage::TableId(catalog.rejects()?.0));
    if let Some(stored) = stored.filter(|_| session.context.is_superuser()) {
        family.add(&[("database", catalog.bare_name(catalog.database))], stored.statistics().rows as f64);
    }
    Ok(())
}

impl Subject {
    /// One for each measure, and then that of the state.
    fn families(&self) -> Vec<Family> {
        let state = ("", "state", "1 for the state that it is in, and 0 for the others.");
        let all = self.measures.iter().chain([&state]);
        all.map(|(_, name, help)| Family::new(&format!("{}_{name}", self.noun), help)).collect()
    }

    fn read(&self, session: &mut Session, families: &mut [Family]) -> Result<()> {
        let catalog = session.context.catalog.clone();
        let missing = |name: &str| Error::internal(format!("sys.{} has no {name}", self.view));
        let view = &catalog.holder("sys", self.view).ok_or_else(|| missing("rows"))?.table;
        let place = |column: &str| view.column_position(column).ok_or_else(|| missing(column));
        let places = self.measures.iter().map(|(column, ..)| place(column)).collect::<Result<Vec<_>>>()?;
        for row in system::rows(session, view)? {
            let text = |column: &str| view.column_position(column).and_then(|at| row[at].as_str());
            let [schema, name] = ["schema", "name"].map(|column| text(column).unwrap_or_default());
            // Each temporary object would start series of its own, and none would last.
            if weir_plan::is_temporary(schema) {
                continue;
            }
            let labels = [("database", catalog.bare_name(catalog.database)), ("schema", schema), ("name", name)];
            for ((column, ..), (place, family)) in self.measures.iter().zip(places.iter().zip(&mut *families)) {
                let unit = text("lag_unit").filter(|_| *column == "lag").map(|unit| ("unit", unit));
                if let Some(value) = number(&row[*place]) {
                    family.add(&Vec::from_iter(labels.into_iter().chain(unit)), value);
                }
            }
            for state in self.states {
                let labels = [labels.as_slice(), &[("state", *state)]].concat();
                families[places.len()].add(&labels, (text("state") == Some(state)).into());
            }
        }
        Ok(())
    }
}

/// Times are in seconds.
fn number(value: &Value) -> Option<f64> {
    match value {
        Value::TimestampTz(time) => time.is_finite().then(|| time.0 as f64 / 1e6),
        Value::Interval(interval) => Some(interval.span() as f64 / 1e6),
        _ => value.as_int().map(|count| count as f64),
    }
}
