//! The standard's views of domains, composite types and the elements of arrays.

use weir_storage::Row;
use weir_types::{Result, Type};

use super::data_type::{digits, kind, lengths, udt};
use super::relations::shown;
use super::{routines, specific_name};
use crate::session::Session;
use crate::system::{Tree, View, Writer, composites, rights, row};

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 13140, name: "domains", rows: domains,
        columns: "domain_*, data_type character_data, character_maximum_length cardinal_number, \
            character_octet_length cardinal_number, character_set_* = NULL, collation_* = NULL, \
            numeric_precision cardinal_number, numeric_precision_radix cardinal_number, numeric_scale cardinal_number, \
            datetime_precision cardinal_number, interval_type character_data, \
            interval_precision cardinal_number = NULL, domain_default character_data, udt_*, scope_* = NULL, \
            maximum_cardinality cardinal_number = NULL, dtd_identifier = 1",
    },
    View {
        id: 13141, name: "attributes", rows: attributes,
        columns: "udt_*, attribute_name, ordinal_position cardinal_number, attribute_default character_data = NULL, \
            is_nullable yes_or_no = YES, data_type character_data, character_maximum_length cardinal_number, \
            character_octet_length cardinal_number, character_set_* = NULL, collation_* = NULL, \
            numeric_precision cardinal_number, numeric_precision_radix cardinal_number, numeric_scale cardinal_number, \
            datetime_precision cardinal_number, interval_type character_data, \
            interval_precision cardinal_number = NULL, attribute_udt_*, scope_* = NULL, \
            maximum_cardinality cardinal_number = NULL, dtd_identifier, is_derived_reference_attribute yes_or_no = NO",
    },
    View {
        id: 13142, name: "user_defined_types", rows: structured_types,
        columns: "user_defined_type_*, user_defined_type_category character_data = STRUCTURED, \
            is_instantiable yes_or_no = YES, is_final yes_or_no = NULL, ordering_form character_data = NULL, \
            ordering_category character_data = NULL, ordering_routine_* = NULL, reference_type character_data = NULL, \
            data_type character_data = NULL, UNSIZED, source_dtd_identifier = NULL, ref_dtd_identifier = NULL",
    },
    View {
        id: 13143, name: "element_types", rows: element_types,
        columns: "object_*, object_type character_data, collection_type_identifier, data_type character_data, UNSIZED, \
            domain_default character_data = NULL, udt_*, scope_* = NULL, maximum_cardinality cardinal_number = NULL, \
            dtd_identifier",
    },
];

fn domains(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for defined in session.context.catalog.user_types().into_iter().filter(|it| rights::may_see(session, it.id())) {
        let Some(ty) = defined.ty.underlying() else { continue };
        let default = Writer::of(session).expression(Tree::DomainDefault(defined.id())).transpose()?;
        // Only here is an array of a built-in type named in full.
        let kind = if ty.named_label().is_some() { "USER-DEFINED".to_owned() } else { ty.base().to_string() };
        let parts = [udt(defined.ty), row![kind], lengths(ty), digits(ty), row![default], udt(ty)];
        rows.push(parts.concat().into());
    }
    Ok(rows)
}

fn attributes(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (defined, fields) in composites(&session.context.catalog).filter(|it| rights::may_see(session, it.0.id())) {
        for (number, field) in (1i64..).zip(fields) {
            let (place, ty) = (row![&*field.name, number, kind(field.ty)], field.ty.underlying().unwrap_or(field.ty));
            let parts = [udt(defined.ty), place, lengths(ty), digits(ty), udt(field.ty), row![number.to_string()]];
            rows.push(parts.concat().into());
        }
    }
    Ok(rows)
}

fn structured_types(session: &mut Session) -> Result<Vec<Row>> {
    let types = composites(&session.context.catalog).filter(|(defined, _)| rights::may_see(session, defined.id()));
    Ok(types.map(|(defined, _)| udt(defined.ty)).collect())
}

fn element_types(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let mut rows = Vec::new();
    let mut add = |(schema, name): (&str, &str), holder: &str, number: usize, ty: Type| {
        if let Some(element) = ty.declared_element().filter(|_| ty.underlying().is_none()) {
            let head = row![schema, name, holder, number.to_string(), kind(element)];
            rows.push([head, udt(element), row![format!("a{number}")]].concat().into());
        }
    };
    for table in shown(session).map(|relation| &relation.table) {
        table.visible_columns().for_each(|(at, column)| add((&table.schema, &table.name), "TABLE", at + 1, column.ty));
    }
    for defined in catalog.user_types().into_iter().filter(|defined| rights::may_see(session, defined.id())) {
        let name = (&*defined.label.schema, &*defined.label.name);
        let holder = if defined.domain.is_some() { "DOMAIN" } else { "USER-DEFINED TYPE" };
        defined.form().types().enumerate().for_each(|(at, ty)| add(name, holder, at + 1, ty));
    }
    for proc in routines::shown(session) {
        let types = [proc.result].into_iter().chain(proc.parameters.iter().map(|parameter| parameter.ty));
        for (number, ty) in types.enumerate().filter_map(|(number, oid)| Some((number, catalog.type_by_oid(oid)?))) {
            add((proc.schema, &specific_name(proc.name, proc.oid)), "ROUTINE", number, ty);
        }
    }
    Ok(rows)
}
