//! The types of a request's parameters, which JSON only hints at.

use std::borrow::Cow;

use weir_database::Connection;
use weir_types::json::{Kind, Raw};
use weir_types::{Error, Result, SqlState, Type, error};

use crate::values::natural_type;

/// Each place that asks for no type costs one more try.
const MOST_TRIES: usize = 256;

/// Prepares the unnamed statement. Parameters first have the types that their JSON suggests, so that `$1 + $2` and
/// `unnest($1)` mean something. If the statement cannot take those, arrays and objects get the types that their places
/// ask for, and at last all do.
pub(super) fn prepare(connection: &mut Connection, sql: &str, parameters: &[Raw<'_>]) -> Result<()> {
    let mut types = Vec::from_iter(parameters.iter().map(|json| natural_type(*json)));
    let is_of_types = |error: &Error| ["42725", "42804", "42809", "42846", "42883"].contains(&error.code.as_str());
    let first = match prepare_as(connection, sql, &types) {
        Err(error) if is_of_types(&error) => error,
        outcome => return outcome,
    };
    for kinds in [[Kind::Array, Kind::Object], [Kind::Number, Kind::Bool]] {
        let mut loosened = types.iter_mut().zip(parameters).filter(|(_, json)| kinds.contains(&json.kind())).peekable();
        if loosened.peek().is_some() {
            loosened.for_each(|(ty, _)| *ty = Type::Unknown);
            match prepare_as(connection, sql, &types) {
                Err(error) if is_of_types(&error) => {}
                outcome => return outcome,
            }
        }
    }
    Err(first)
}

/// Preparing declares a type for each value, used or not, so it finds none too many.
pub(super) fn check_used(sql: &str, count: usize) -> Result<()> {
    let mut is_used = vec![false; count + 1];
    weir_parser::parameters(sql).filter(|(number, _)| *number <= count).for_each(|(number, _)| is_used[number] = true);
    match (1..=count).find(|number| !is_used[*number]) {
        Some(number) => {
            Err(error!(UNDEFINED_PARAMETER, "\"params\" has a value for ${number}, which the statement lacks"))
        }
        None => Ok(()),
    }
}

/// A place such as `$1 IS NULL` asks for no type. There the parameter is blanked out, so that its other places can give
/// it one. With no other it is text, as a quoted literal would be.
fn prepare_as(connection: &mut Connection, sql: &str, types: &[Type]) -> Result<()> {
    let (mut trial, mut types, mut memory) = (Cow::from(sql), Cow::from(types), None);
    for _ in 0..MOST_TRIES {
        let error = match connection.prepare("", &trial, &types) {
            Ok(()) if memory.is_none() => return Ok(()),
            Ok(()) => {
                types = connection.describe_statement("")?.parameters.to_vec().into();
                break;
            }
            Err(error) if error.code == SqlState::INDETERMINATE_DATATYPE => error,
            Err(error) => return Err(error),
        };
        let found = weir_parser::parameters(&trial).find(|(_, place)| Some(place.start) == error.position);
        let Some((number, place)) = found.filter(|(number, _)| (1..=types.len()).contains(number)) else {
            return Err(error);
        };
        memory = Some(connection.budget().reserve(sql.len())?);
        trial.to_mut().replace_range(place.clone(), &format!("{:1$}", "''", place.len()));
        if weir_parser::parameters(&trial).all(|(other, _)| other != number) {
            types.to_mut()[number - 1] = Type::Text;
        }
    }
    connection.prepare("", sql, &types)
}
