//! Schema `information_schema`, the standard's view of the catalog. It shows a role only what that has a right to.

mod constraints;
mod data_type;
pub mod privileges;
mod relations;
mod routines;
mod types;
mod usage;

pub use data_type::FUNCTIONS;
pub use relations::is_writable;
use weir_storage::Row;
use weir_types::Result;

use super::operators::COLLATIONS;
use super::{View, none, rights, row};
use crate::session::Session;

pub const CONSTRAINTS: &[View] = constraints::VIEWS;
pub const RELATIONS: &[View] = relations::VIEWS;
pub const ROUTINES: &[View] = routines::VIEWS;
pub const TYPES: &[View] = types::VIEWS;
pub const USAGE: &[View] = usage::VIEWS;

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 13100, name: "information_schema_catalog_name", rows: one,
        columns: "catalog_name = DATABASE",
    },
    View {
        id: 13101, name: "schemata", rows: schemata,
        columns: "catalog_name = DATABASE, schema_name, schema_owner, default_character_set_* = NULL, \
            sql_path character_data = NULL",
    },
    View {
        id: 13102, name: "character_sets", rows: one,
        columns: "character_set_catalog = NULL, character_set_schema = NULL, character_set_name = UTF8, \
            character_repertoire = UCS, form_of_use = UTF8, default_collate_catalog = DATABASE, \
            default_collate_schema = NULL, default_collate_name = NULL",
    },
    View {
        id: 13103, name: "collations", rows: collations,
        columns: "collation_*, pad_attribute character_data = NO PAD",
    },
    View {
        id: 13104, name: "collation_character_set_applicability", rows: collations,
        columns: "collation_*, character_set_catalog = NULL, character_set_schema = NULL, character_set_name = UTF8",
    },
    // Weir has no foreign data and no transforms.
    View {
        id: 13105, name: "column_options", rows: none,
        columns: "table_*, column_name, option_name, option_value character_data",
    },
    View {
        id: 13106, name: "foreign_data_wrappers", rows: none,
        columns: "foreign_data_wrapper_catalog, foreign_data_wrapper_name, authorization_identifier, \
            library_name character_data, foreign_data_wrapper_language character_data",
    },
    View {
        id: 13107, name: "foreign_data_wrapper_options", rows: none,
        columns: "foreign_data_wrapper_catalog, foreign_data_wrapper_name, option_name, option_value character_data",
    },
    View {
        id: 13108, name: "foreign_servers", rows: none,
        columns: "foreign_server_catalog, foreign_server_name, foreign_data_wrapper_catalog, \
            foreign_data_wrapper_name, foreign_server_type character_data, foreign_server_version character_data, \
            authorization_identifier",
    },
    View {
        id: 13109, name: "foreign_server_options", rows: none,
        columns: "foreign_server_catalog, foreign_server_name, option_name, option_value character_data",
    },
    View {
        id: 13110, name: "foreign_tables", rows: none,
        columns: "foreign_table_*, foreign_server_catalog, foreign_server_name",
    },
    View {
        id: 13111, name: "foreign_table_options", rows: none,
        columns: "foreign_table_*, option_name, option_value character_data",
    },
    View {
        id: 13112, name: "user_mappings", rows: none,
        columns: "authorization_identifier, foreign_server_catalog, foreign_server_name",
    },
    View {
        id: 13113, name: "user_mapping_options", rows: none,
        columns: "authorization_identifier, foreign_server_catalog, foreign_server_name, option_name, \
            option_value character_data",
    },
    View {
        id: 13114, name: "transforms", rows: none,
        columns: "udt_*, specific_*, group_name, transform_type character_data",
    },
];

pub fn yes_or_no(truth: bool) -> &'static str {
    if truth { "YES" } else { "NO" }
}

/// A function's name, made unique among its overloads.
pub fn specific_name(name: &str, oid: u32) -> String {
    const LONGEST: usize = 63;
    let suffix = format!("_{oid}");
    format!("{}{suffix}", &name[..name.floor_char_boundary(LONGEST - suffix.len())])
}

/// A row whose columns are all constant.
fn one(_: &mut Session) -> Result<Vec<Row>> {
    Ok(vec![Row::default()])
}

fn schemata(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let schemas = catalog.schemas().into_iter().filter(|schema| rights::may_see(session, schema.id));
    Ok(schemas.map(|schema| row![&*schema.name, rights::owner_name(catalog, schema.id)]).collect())
}

fn collations(_: &mut Session) -> Result<Vec<Row>> {
    Ok(COLLATIONS.map(|(_, name)| row!["pg_catalog", name]).into())
}
