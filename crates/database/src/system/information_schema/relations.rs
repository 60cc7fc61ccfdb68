//! The standard's views of tables, views, their columns, and sequences. It knows no materialized views.

use std::sync::Arc;

use weir_functions::Context;
use weir_plan::{CheckOption, Environment, Identity, Table, TableKind, TriggerEvent, TriggerMoment, is_temporary};
use weir_storage::Row;
use weir_types::{Result, Value};

use super::data_type::{digits, kind, lengths, udt};
use super::yes_or_no;
use crate::catalog::{Relation, Sequence};
use crate::session::Session;
use crate::system::relations::kind_of;
use crate::system::{View, Writer, rights, row, sequences};

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 13120, name: "tables", rows: tables,
        columns: "table_*, table_type character_data, self_referencing_column_name = NULL, \
            reference_generation character_data = NULL, user_defined_type_* = NULL, is_insertable_into yes_or_no, \
            is_typed yes_or_no = NO, commit_action character_data = NULL",
    },
    View {
        id: 13121, name: "columns", rows: columns,
        columns: "table_*, column_name, ordinal_position cardinal_number, column_default character_data, \
            is_nullable yes_or_no, data_type character_data, character_maximum_length cardinal_number, \
            character_octet_length cardinal_number, numeric_precision cardinal_number, \
            numeric_precision_radix cardinal_number, numeric_scale cardinal_number, \
            datetime_precision cardinal_number, interval_type character_data, \
            interval_precision cardinal_number = NULL, character_set_* = NULL, collation_catalog, collation_schema, \
            collation_name, domain_catalog, domain_schema, domain_name, udt_*, scope_* = NULL, \
            maximum_cardinality cardinal_number = NULL, dtd_identifier, is_self_referencing yes_or_no = NO, \
            is_identity yes_or_no, identity_generation character_data, identity_start character_data, \
            identity_increment character_data, identity_maximum character_data, identity_minimum character_data, \
            identity_cycle yes_or_no, is_generated character_data, generation_expression character_data, \
            is_updatable yes_or_no",
    },
    View {
        id: 13122, name: "views", rows: views,
        columns: "table_*, view_definition character_data, check_option character_data, is_updatable yes_or_no, \
            is_insertable_into yes_or_no, is_trigger_updatable yes_or_no, is_trigger_deletable yes_or_no, \
            is_trigger_insertable_into yes_or_no",
    },
    View {
        id: 13123, name: "sequences", rows: free_sequences,
        columns: "sequence_*, data_type character_data, numeric_precision cardinal_number, \
            numeric_precision_radix cardinal_number = 2, numeric_scale cardinal_number = 0, \
            start_value character_data, minimum_value character_data, maximum_value character_data, \
            increment character_data, cycle_option yes_or_no",
    },
];

/// Whether rows can be inserted, into the relation or through it.
pub fn is_writable(table: &Arc<Table>, env: &Environment) -> bool {
    match table.kind {
        TableKind::Table { .. } | TableKind::Stream { .. } => true,
        TableKind::View { .. } => matches!(weir_plan::why_read_only(table, env), Ok(None)),
        _ => false,
    }
}

/// The tables and views that the role has any right to.
pub fn shown(session: &Session) -> impl Iterator<Item = &Relation> {
    session.context.catalog.relations().into_iter().filter(|relation| {
        matches!(kind_of(relation), "r" | "v")
            && !session.context.is_foreign(&relation.table.schema)
            && rights::may_see(session, relation.table.id)
    })
}

fn writable(session: &Session, table: &Arc<Table>) -> Result<&'static str> {
    session.context.interrupt.check()?;
    session.bind(&[], |env| Ok(yes_or_no(is_writable(table, env))))
}

fn tables(session: &mut Session) -> Result<Vec<Row>> {
    let rows = shown(session).map(|relation| {
        let table = &relation.table;
        let kind = match kind_of(relation) {
            _ if is_temporary(&table.schema) => "LOCAL TEMPORARY",
            "r" => "BASE TABLE",
            _ => "VIEW",
        };
        Ok(row![&*table.schema, &*table.name, kind, writable(session, table)?])
    });
    rows.collect()
}

fn columns(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, database) = (&session.context.catalog, session.context.database());
    let mut rows = Vec::new();
    for Relation { table, .. } in shown(session) {
        let updatable = if table.is_stream() { "NO" } else { writable(session, table)? };
        for (position, column) in table.visible_columns().filter(|it| rights::may_see_column(session, table.id, it.0)) {
            let (ty, number) = (column.ty.underlying().unwrap_or(column.ty), position as i64 + 1);
            let default = Writer::of(session).default(table, column)?;
            let (default, generation) = if column.generated { (None, default) } else { (default, None) };
            let domain = column.ty.underlying().and(column.ty.label());
            let rules = domain.and_then(|label| catalog.user_type(weir_plan::ObjectId(label.oid))?.domain.as_ref());
            let nullable = yes_or_no(!column.not_null && !rules.is_some_and(|rules| rules.not_null));
            let parts = [
                row![&*table.schema, &*table.name, &*column.name, number, default, nullable, kind(ty)],
                lengths(ty),
                digits(ty),
                row![Value::Null, Value::Null, Value::Null],
                row![domain.map(|_| database), domain.map(|it| &*it.schema), domain.map(|it| &*it.name)],
                udt(ty),
                row![number.to_string()],
                identity(session, column.identity),
                row![if column.generated { "ALWAYS" } else { "NEVER" }, generation, updatable],
            ];
            rows.push(parts.concat().into());
        }
    }
    Ok(rows)
}

fn identity(session: &Session, identity: Option<Identity>) -> Row {
    let sequence = identity.and_then(|identity| session.context.catalog.sequence(identity.sequence));
    let numbers = sequence.map(|found| [found.start, found.steps.increment, found.steps.max, found.steps.min]);
    let [start, increment, max, min] = std::array::from_fn(|place| numbers.map(|numbers| numbers[place].to_string()));
    let generation = identity.map(|identity| if identity.always { "ALWAYS" } else { "BY DEFAULT" });
    let cycles = yes_or_no(sequence.is_some_and(|found| found.steps.cycles));
    row![yes_or_no(identity.is_some()), generation, start, increment, max, min, cycles]
}

fn views(session: &mut Session) -> Result<Vec<Row>> {
    let rows = shown(session).filter(|relation| kind_of(relation) == "v").map(|Relation { table, .. }| {
        let check = match table.kind {
            TableKind::View { check: Some(CheckOption::Local), .. } => "LOCAL",
            TableKind::View { check: Some(CheckOption::Cascaded), .. } => "CASCADED",
            _ => "NONE",
        };
        let definition = Writer::of(session).view(table)?.filter(|_| rights::owns(session, table.id));
        let updatable = writable(session, table)?;
        let [update, delete, insert] = [TriggerEvent::Update, TriggerEvent::Delete, TriggerEvent::Insert]
            .map(|event| yes_or_no(table.has_row_trigger(TriggerMoment::InsteadOf, event)));
        Ok(row![&*table.schema, &*table.name, definition, check, updatable, updatable, update, delete, insert])
    });
    rows.collect()
}

/// The standard counts an identity's sequence as part of its column.
fn free_sequences(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let free = sequences::all(catalog).filter(|(table, _)| {
        catalog.identity_column(table.id).is_none()
            && !session.context.is_foreign(&table.schema)
            && rights::may_see(session, table.id)
    });
    let rows = free.map(|(table, Sequence { ty, start, steps, .. })| {
        let [start, min, max, increment] = [start, steps.min, steps.max, steps.increment].map(|it| it.to_string());
        let (bits, cycles) = (i32::from(ty.wire_size()) * 8, yes_or_no(steps.cycles));
        row![&*table.schema, &*table.name, ty.to_string(), bits, start, min, max, increment, cycles]
    });
    Ok(rows.collect())
}
