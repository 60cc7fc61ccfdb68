//! The types of parameters, and which literals are lifted.

use weir_plan::Parameters;
use weir_types::{SqlState, Type};

use crate::fixture::plan;

fn lifted(sql: &str) -> Vec<char> {
    let statement = plan(sql, Parameters::LiftLiterals).unwrap();
    let mut positions: Vec<usize> = statement.literals.iter().map(|literal| literal.position).collect();
    positions.sort_unstable();
    positions.into_iter().map(|position| sql.as_bytes()[position].into()).collect()
}

#[test]
fn a_parameter_takes_the_type_that_its_use_implies() {
    let types = |sql, given| plan(sql, Parameters::Given(given)).map(|statement| statement.parameters);
    let sql = "SELECT $1 FROM small WHERE day > $2 AND id = ANY ($3) LIMIT $4";
    assert_eq!(types(sql, &[]).unwrap(), [Type::Text, Type::Date, Type::Int4.array(), Type::Int8]);
    assert_eq!(types("UPDATE small SET n = n + $1 WHERE id = $2", &[Type::Int2]).unwrap(), [Type::Int2, Type::Int4]);
    assert_eq!(types("INSERT INTO small (day) SELECT $1", &[]).unwrap(), [Type::Date]);
    assert_eq!(types("SELECT $2", &[]).unwrap_err().code, SqlState::INDETERMINATE_DATATYPE);
    assert_eq!(types("SELECT $1 IS NULL", &[]).unwrap_err().code, SqlState::INDETERMINATE_DATATYPE);
    assert_eq!(plan("SELECT $1", Parameters::None).unwrap_err().code, SqlState::UNDEFINED_PARAMETER);
}

#[test]
fn literals_that_shape_the_plan_are_not_lifted() {
    assert_eq!(lifted("SELECT n + 2 FROM large WHERE id = 3 ORDER BY 1 LIMIT 4"), ['2', '3']);
    assert_eq!(lifted("SELECT n + 2 FROM small WHERE id > 3 GROUP BY n + 2"), ['3']);
    assert_eq!(lifted("INSERT INTO large (id, label) VALUES (5, 'five')"), ['5', '\'']);
}

#[test]
fn a_long_scan_is_planned_for_its_literals() {
    assert_eq!(lifted("SELECT n FROM medium WHERE parent = 3"), ['3']);
    assert_eq!(lifted("SELECT n FROM large WHERE parent = 3"), []);
}

#[test]
fn a_plan_that_holds_the_time_is_not_reusable() {
    let reusable = |sql| plan(sql, Parameters::None).unwrap().reusable;
    assert!(!reusable("SELECT 1 FROM small WHERE day = 'Today'"));
    assert!(reusable("SELECT 1 FROM small WHERE day = '2020-01-01' AND label = 'today'"));
}
