//! `pg_trigger`, the standard's views of triggers, and a trigger's definition as text.

use weir_functions::{Arguments, Call, Context, Definition, scalar};
use weir_parser::{quote_identifier, quote_literal};
use weir_plan::{Layout, Reads, Table, Timing, Trigger, TriggerEvent, TriggerMoment};
use weir_storage::Row;
use weir_types::{Result, Value};

use super::definition::{Tree, Writer};
use super::functions::{connection, oid, shared};
use super::{View, rights, row, tables, vector};
use crate::catalog::Catalog;
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 2620, name: "pg_trigger", rows: pg_trigger,
    columns: "oid oid, tgrelid oid, tgparentid oid = 0, tgname name, tgfoid oid, tgtype int2, tgenabled char, \
        tgisinternal bool = f, tgconstrrelid oid, tgconstrindid oid = 0, tgconstraint oid, tgdeferrable bool, \
        tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, tgqual pg_node_tree, tgoldtable name, \
        tgnewtable name",
}];

#[rustfmt::skip]
pub const OF_INFORMATION_SCHEMA: &[View] = &[
    View {
        id: 13400, name: "triggers", rows: triggers,
        columns: "trigger_catalog sql_identifier, trigger_schema sql_identifier, trigger_name sql_identifier, \
            event_manipulation character_data, event_object_catalog sql_identifier, \
            event_object_schema sql_identifier, event_object_table sql_identifier, action_order cardinal_number, \
            action_condition character_data, action_statement character_data, action_orientation character_data, \
            action_timing character_data, action_reference_old_table sql_identifier, \
            action_reference_new_table sql_identifier, action_reference_old_row sql_identifier = NULL, \
            action_reference_new_row sql_identifier = NULL, created time_stamp = NULL",
    },
    View {
        id: 13401, name: "triggered_update_columns", rows: update_columns,
        columns: "trigger_catalog sql_identifier, trigger_schema sql_identifier, trigger_name sql_identifier, \
            event_object_catalog sql_identifier, event_object_schema sql_identifier, \
            event_object_table sql_identifier, event_object_column sql_identifier",
    },
];

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_get_triggerdef(trigger oid, pretty bool = false) -> text", definition)
        .stable()
        .about("The statement that creates a trigger.")
        .example("pg_get_triggerdef(0) IS NULL", "t"),
    scalar("pg_trigger_depth() -> int4", |_, call| Ok(connection(call)?.trigger_depth.into()))
        .stable()
        .about("How many triggers are running, each set off by the one before.")
        .example("pg_trigger_depth()", "0"),
];

pub fn all(catalog: &Catalog) -> impl Iterator<Item = (&Table, &Trigger)> {
    tables(catalog).flat_map(|table| table.triggers.iter().map(move |trigger| (table, trigger)))
}

fn pg_trigger(session: &mut Session) -> Result<Vec<Row>> {
    let rows = all(&session.context.catalog).map(|(table, trigger)| {
        let constraint = trigger.constraint.as_ref();
        let timing = constraint.map_or(Timing::NotDeferrable, |constraint| constraint.timing);
        let arguments = trigger.arguments.iter().flat_map(|argument| argument.bytes().chain([0]));
        row! {
            trigger.id.0, table.id.0, &*trigger.name, function_oid(trigger), type_bits(trigger), trigger.mode.letter(),
            constraint.and_then(|it| it.referenced).map_or(0, |id| id.0), constraint.map_or(0, |it| it.id.0),
            timing.is_deferrable(), timing == Timing::Deferred, trigger.arguments.len() as i64,
            vector(trigger.columns.iter().map(|position| *position as i64 + 1)), Value::Bytea(arguments.collect()),
            trigger.condition.as_ref().map(|_| Tree::Query(trigger.id)), trigger.old_table.as_deref(),
            trigger.new_table.as_deref(),
        }
    });
    Ok(rows.collect())
}

fn triggers(session: &mut Session) -> Result<Vec<Row>> {
    let (context, mut rows) = (&session.context, Vec::new());
    for (table, trigger) in shown(session) {
        for event in trigger.events.iter().filter(|event| **event != TriggerEvent::Truncate) {
            let is_alike = |other: &&Trigger| {
                (other.moment, other.for_each_row) == (trigger.moment, trigger.for_each_row)
                    && other.events.contains(event)
            };
            let order = table.triggers.iter().filter(is_alike).take_while(|other| other.name <= trigger.name).count();
            rows.push(row! {
                context.database(), &*table.schema, &*trigger.name, event.name(), context.database(), &*table.schema,
                &*table.name, order as i64, condition(&Writer::of(session), table, trigger)?, action(&Writer::of(session), trigger),
                level(trigger), trigger.moment.name(), trigger.old_table.as_deref(), trigger.new_table.as_deref(),
            });
        }
    }
    Ok(rows)
}

fn update_columns(session: &mut Session) -> Result<Vec<Row>> {
    let (database, mut rows) = (session.context.database(), Vec::new());
    for (Table { schema, name, columns, .. }, trigger) in shown(session) {
        let names = trigger.columns.iter().map(|position| &*columns[*position].name);
        rows.extend(
            names.map(|column| row![database, &**schema, &*trigger.name, database, &**schema, &**name, column]),
        );
    }
    Ok(rows)
}

fn shown(session: &Session) -> impl Iterator<Item = (&Table, &Trigger)> {
    all(&session.context.catalog)
        .filter(|(table, _)| !session.context.is_foreign(&table.schema) && rights::may_see(session, table.id))
}

fn definition(a: &[Value], call: &Call) -> Result<Value> {
    let (context, wanted, is_pretty) = (connection(call)?, oid(a)?, a.value(1)?.as_bool() == Some(true));
    let Some((table, trigger)) = all(&context.catalog).find(|(_, trigger)| trigger.id.0 == wanted) else {
        return Ok(Value::Null);
    };
    statement(&Writer::new(context, &*shared(call)?, Layout::new(is_pretty)), table, trigger).map(Value::from)
}

/// The one that creates a trigger.
pub fn statement(writer: &Writer<'_>, table: &Table, trigger: &Trigger) -> Result<String> {
    let event = |event: &TriggerEvent| match (event, &trigger.columns[..]) {
        (TriggerEvent::Update, [_, ..]) => {
            let names = trigger.columns.iter().map(|position| quote_identifier(&table.columns[*position].name));
            format!("UPDATE OF {}", Vec::from_iter(names).join(", "))
        }
        _ => event.name().to_owned(),
    };
    let mut words = vec![
        format!("CREATE {}TRIGGER", if trigger.constraint.is_some() { "CONSTRAINT " } else { "" }),
        format!("{} {}", quote_identifier(&trigger.name), trigger.moment.name()),
        Vec::from_iter(trigger.events.iter().map(event)).join(" OR "),
        format!("ON {}", writer.subject_name(table)),
    ];
    if let Some(constraint) = &trigger.constraint {
        words.extend(constraint.referenced.and_then(|id| Some(format!("FROM {}", writer.name_of_relation(id)?))));
        words.push(if constraint.timing.is_deferrable() { "DEFERRABLE" } else { "NOT DEFERRABLE" }.to_owned());
        words.push(format!(
            "INITIALLY {}",
            if constraint.timing == Timing::Deferred { "DEFERRED" } else { "IMMEDIATE" }
        ));
    }
    words.extend(trigger.old_table.as_ref().or(trigger.new_table.as_ref()).map(|_| "REFERENCING".to_owned()));
    for (age, name) in [("OLD", &trigger.old_table), ("NEW", &trigger.new_table)] {
        words.extend(name.as_ref().map(|name| format!("{age} TABLE AS {}", quote_identifier(name))));
    }
    words.push(format!("FOR EACH {}", level(trigger)));
    words.extend(condition(writer, table, trigger)?.map(|condition| format!("WHEN ({condition})")));
    words.push(action(writer, trigger));
    Ok(words.join(" "))
}

fn condition(writer: &Writer<'_>, table: &Table, trigger: &Trigger) -> Result<Option<String>> {
    trigger.condition.as_ref().map(|condition| writer.expr(condition, Reads::Trigger(table))).transpose()
}

fn action(writer: &Writer<'_>, trigger: &Trigger) -> String {
    let function = trigger.function.routine().and_then(|id| writer.name_of_function(id));
    let function = function.as_deref().unwrap_or(trigger.function.built_in_name());
    let arguments = Vec::from_iter(trigger.arguments.iter().map(|argument| quote_literal(argument))).join(", ");
    format!("EXECUTE FUNCTION {function}({arguments})")
}

fn function_oid(trigger: &Trigger) -> u32 {
    let built_in = || super::builtin::built_ins_named(trigger.function.built_in_name()).next().map_or(0, |it| it.oid);
    trigger.function.routine().map_or_else(built_in, |id| id.0)
}

fn level(trigger: &Trigger) -> &'static str {
    if trigger.for_each_row { "ROW" } else { "STATEMENT" }
}

/// `pg_trigger.tgtype`
fn type_bits(trigger: &Trigger) -> i64 {
    let moment = match trigger.moment {
        TriggerMoment::Before => 2,
        TriggerMoment::After => 0,
        TriggerMoment::InsteadOf => 64,
    };
    i64::from(trigger.for_each_row) + moment + trigger.events.iter().map(|event| 4 << *event as i64).sum::<i64>()
}
