//! The table in which a job records its runs.

use weir_storage::{TableDefinition, Transaction};
use weir_types::{Result, Type};

use crate::catalog::Job;

/// The run; the event's number within it; its time; the step, if it is about one; the event, as JSON.
const COLUMNS: [Type; 5] = [Type::Int8, Type::Int8, Type::TIMESTAMPTZ, Type::Text, Type::Text];

pub fn create_table(transaction: &mut Transaction, job: &Job) -> Result<()> {
    transaction.create_table(job.runs, TableDefinition::table(COLUMNS.into())).map(drop)
}
