//! The standard's views of functions and their parameters.

use weir_functions::Context;
use weir_storage::Row;
use weir_types::{Result, Value};

use super::data_type::{kind, udt};
use super::{specific_name, yes_or_no};
use crate::catalog::Catalog;
use crate::session::Session;
use crate::system::routines::{LANGUAGES, Proc, procs};
use crate::system::types::pseudo_type_name;
use crate::system::{View, Writer, rights, row};

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 13150, name: "routines", rows: routines,
        columns: "specific_*, routine_*, routine_type character_data, module_* = NULL, udt_* = NULL, \
            data_type character_data, UNSIZED, type_udt_catalog, type_udt_schema, type_udt_name, scope_* = NULL, \
            maximum_cardinality cardinal_number = NULL, dtd_identifier, routine_body character_data, \
            routine_definition character_data, external_name character_data = NULL, external_language character_data, \
            parameter_style character_data = GENERAL, is_deterministic yes_or_no, \
            sql_data_access character_data = MODIFIES, is_null_call yes_or_no, sql_path character_data = NULL, \
            schema_level_routine yes_or_no = YES, max_dynamic_result_sets cardinal_number = 0, \
            is_user_defined_cast yes_or_no = NULL, is_implicitly_invocable yes_or_no = NULL, \
            security_type character_data, to_sql_specific_* = NULL, as_locator yes_or_no = NO, \
            created time_stamp = NULL, last_altered time_stamp = NULL, new_savepoint_level yes_or_no = NULL, \
            is_udt_dependent yes_or_no = NO, result_cast_from_data_type character_data = NULL, \
            result_cast_as_locator yes_or_no = NULL, result_cast_char_max_length cardinal_number = NULL, \
            result_cast_char_octet_length cardinal_number = NULL, result_cast_char_set_* = NULL, \
            result_cast_collation_* = NULL, result_cast_numeric_precision cardinal_number = NULL, \
            result_cast_numeric_precision_radix cardinal_number = NULL, \
            result_cast_numeric_scale cardinal_number = NULL, result_cast_datetime_precision cardinal_number = NULL, \
            result_cast_interval_type character_data = NULL, result_cast_interval_precision cardinal_number = NULL, \
            result_cast_type_udt_* = NULL, result_cast_scope_* = NULL, \
            result_cast_maximum_cardinality cardinal_number = NULL, result_cast_dtd_identifier = NULL",
    },
    View {
        id: 13151, name: "parameters", rows: parameters,
        columns: "specific_*, ordinal_position cardinal_number, parameter_mode character_data, \
            is_result yes_or_no = NO, as_locator yes_or_no = NO, parameter_name, data_type character_data, UNSIZED, \
            udt_*, scope_* = NULL, maximum_cardinality cardinal_number = NULL, dtd_identifier, \
            parameter_default character_data",
    },
];

pub fn shown(session: &Session) -> impl Iterator<Item = Proc<'_>> {
    procs(&session.context.catalog).filter(|proc| proc.routine.is_none_or(|it| rights::may_see(session, it.id)))
}

fn is_owned(session: &Session, proc: &Proc) -> bool {
    proc.routine.is_none_or(|routine| rights::owns(session, routine.id))
}

/// `data_type`, and the type's schema and name.
fn described(catalog: &Catalog, oid: u32) -> (Value, Row) {
    match (catalog.type_by_oid(oid), pseudo_type_name(oid)) {
        (Some(ty), _) => (kind(ty).into(), udt(ty)),
        (None, name) => {
            (name.map(|name| weir_parser::quote_identifier(name).into_owned()).into(), row!["pg_catalog", name])
        }
    }
}

fn routines(session: &mut Session) -> Result<Vec<Row>> {
    let rows = shown(session).map(|proc| {
        let (schema, name) = (proc.schema, proc.name);
        let noun = [("f", "FUNCTION"), ("p", "PROCEDURE")].into_iter().find(|it| it.0 == proc.kind).map(|it| it.1);
        let result: Row = match described(&session.context.catalog, proc.result) {
            _ if proc.kind == "p" => vec![Value::Null; 5].into(),
            (kind, udt) => [row![kind, session.context.database()], udt, row!["0"]].concat().into(),
        };
        let language = LANGUAGES.iter().find(|it| it.0 == proc.language).map(|it| it.1.to_uppercase());
        let body = if language.as_deref() == Some("SQL") { "SQL" } else { "EXTERNAL" };
        let source = is_owned(session, &proc).then_some(proc.source);
        let (fixed, strict) =
            (yes_or_no(proc.volatility == "i"), (proc.kind != "p").then_some(yes_or_no(proc.is_strict)));
        let rest = row![body, source, language, fixed, strict, if proc.is_definer { "DEFINER" } else { "INVOKER" }];
        [row![schema, specific_name(name, proc.oid), schema, name, noun], result, rest].concat().into()
    });
    Ok(rows.collect())
}

fn parameters(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for proc in shown(session) {
        let specific = specific_name(proc.name, proc.oid);
        for (number, parameter) in (1i64..).zip(&proc.parameters) {
            let mode = match parameter.mode {
                "b" => "INOUT",
                "o" | "t" => "OUT",
                _ => "IN",
            };
            let (kind, udt) = described(&session.context.catalog, parameter.ty);
            let head =
                row![proc.schema, &*specific, number, mode, Some(parameter.name).filter(|it| !it.is_empty()), kind];
            let default = Writer::of(session).input_default(&proc, number as usize - 1);
            let default = default.filter(|_| is_owned(session, &proc)).transpose()?;
            rows.push([head, udt, row![number.to_string(), default]].concat().into());
        }
    }
    Ok(rows)
}
