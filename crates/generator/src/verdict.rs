//! Whether two outcomes of a statement agree.

use weir_slt::{Answer, Outcome, SqlError};

use crate::grammar::Statement;

const TIMEOUT: &str = "57014";
const UNSUPPORTED: &str = "0A000";

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Same,
    /// The outcomes differ, and SQL allows both.
    Open,
    Differs(Difference),
}

/// A shrunk statement must still differ in the same way.
#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    Columns,
    Rows,
    /// The SQLSTATE of each side that failed.
    Error(Option<String>, Option<String>),
}

pub fn verdict(statement: &Statement, expected: &Outcome, actual: &Outcome) -> Verdict {
    let is_open = |error: &SqlError| error.code == TIMEOUT || statement.may_fail.contains(&*error.code);
    // A write that breaks several rules may report any of them.
    let is_broken_rule =
        |error: &SqlError| !statement.written.is_empty() && matches!(&error.code[..2], "21" | "23" | "44");
    match (expected, actual) {
        (Ok(expected), Ok(actual)) if !actual.columns.is_empty() && heading(expected) != heading(actual) => {
            Verdict::Differs(Difference::Columns)
        }
        (Ok(expected), Ok(actual)) if lines(expected, statement.ordered) == lines(actual, statement.ordered) => {
            Verdict::Same
        }
        (Ok(_), Ok(_)) => Verdict::Differs(Difference::Rows),
        (Err(expected), Err(actual)) if expected.code == actual.code => Verdict::Same,
        (Err(expected), Err(actual)) if is_broken_rule(expected) && is_broken_rule(actual) => Verdict::Open,
        (_, Err(actual)) if is_open(actual) => Verdict::Open,
        // PostgreSQL cannot plan every full join, and one of its planner's own errors is no answer either.
        (Err(expected), _) if is_open(expected) || matches!(&*expected.code, UNSUPPORTED | "XX000") => {
            match actual.as_ref().is_err_and(|actual| actual.code == "XX000") {
                true => Verdict::Differs(Difference::Error(None, Some("XX000".to_owned()))),
                false => Verdict::Open,
            }
        }
        _ => {
            let code = |outcome: &Outcome| outcome.as_ref().err().map(|error| error.code.clone());
            Verdict::Differs(Difference::Error(code(expected), code(actual)))
        }
    }
}

/// The outcome, for a person to read.
pub fn shown(outcome: &Outcome, ordered: bool) -> Vec<String> {
    match outcome {
        Ok(answer) => [heading(answer)].into_iter().chain(lines(answer, ordered)).collect(),
        Err(error) => vec![format!("error {} {}", error.code, error.message)],
    }
}

fn heading(answer: &Answer) -> String {
    let columns = answer.columns.iter().map(|it| format!("{}:{}({})", it.name, it.type_name, it.modifier));
    columns.collect::<Vec<_>>().join(" | ").replace("(-1)", "")
}

fn lines(answer: &Answer, ordered: bool) -> Vec<String> {
    let value = |value: &Option<String>| value.as_ref().map_or("NULL".to_owned(), |text| format!("'{text}'"));
    let mut lines: Vec<_> =
        answer.rows.iter().map(|row| row.iter().map(value).collect::<Vec<_>>().join(" | ")).collect();
    if !ordered {
        lines.sort();
    }
    lines.push(format!("count {}", answer.count));
    lines
}
