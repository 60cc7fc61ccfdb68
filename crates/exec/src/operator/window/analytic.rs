//! The window functions that are not aggregates. Each takes constant time, given the row's frame.

use weir_functions::Analytic;
use weir_types::{Result, Value, error};

use super::extent::{Extent, Place};
use super::{Call, Partition};

pub(super) fn value(
    function: Analytic,
    call: &Call,
    partition: &Partition,
    Place { row, group }: Place,
    extent: &dyn Fn() -> Result<Extent>,
) -> Result<Value> {
    let Partition { rows, groups } = partition;
    let arguments = call.arguments(rows, row);
    let value_at = |row: Option<usize>| row.map(|row| call.arguments(rows, row)[0].clone());
    Ok(match function {
        Analytic::RowNumber => Value::Int(row as i64 + 1),
        Analytic::Rank => Value::Int(groups[group] as i64 + 1),
        Analytic::DenseRank => Value::Int(group as i64 + 1),
        Analytic::PercentRank => (groups[group] as f64 / (rows.len() - 1).max(1) as f64).into(),
        Analytic::CumeDist => (groups[group + 1] as f64 / rows.len() as f64).into(),
        Analytic::Ntile => match call.arguments(rows, 0)[0].as_int() {
            Some(..=0) => {
                return Err(error!(INVALID_ARGUMENT_FOR_NTILE, "argument of ntile must be greater than zero"));
            }
            buckets => buckets.map(|buckets| bucket(row as i64, rows.len() as i64, buckets)).into(),
        },
        Analytic::Lag | Analytic::Lead => {
            let Some(offset) = arguments.get(1).map_or(Some(1), Value::as_int) else { return Ok(Value::Null) };
            let other = row as i64 + if function == Analytic::Lag { -offset } else { offset };
            let other = usize::try_from(other).ok().filter(|other| *other < rows.len());
            value_at(other).or_else(|| arguments.get(2).cloned()).into()
        }
        Analytic::FirstValue => value_at(nth(extent()?, 0)).into(),
        Analytic::LastValue => value_at(extent()?.into_iter().flatten().next_back()).into(),
        Analytic::NthValue => match arguments[1].as_int() {
            Some(..=0) => {
                return Err(error!(INVALID_ARGUMENT_FOR_NTH_VALUE, "argument of nth_value must be greater than zero"));
            }
            Some(number) => value_at(nth(extent()?, number as usize - 1)).into(),
            None => Value::Null,
        },
    })
}

/// The first buckets take one row more each, until the rest divide evenly.
fn bucket(row: i64, rows: i64, buckets: i64) -> i64 {
    let (size, larger) = (rows / buckets, rows % buckets);
    1 + if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
}

fn nth(extent: Extent, mut skipped: usize) -> Option<usize> {
    for part in extent {
        if skipped < part.len() {
            return Some(part.start + skipped);
        }
        skipped -= part.len();
    }
    None
}
