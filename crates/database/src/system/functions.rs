//! The functions that read the catalog, or storage's counters, and so belong with the system views.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use weir_functions::{Arguments, Call, Context, Definition, RowSource, scalar, table};
use weir_parser::KeywordClass;
use weir_plan::{Environment, ObjectId};
use weir_storage::{Row, SequenceId};
use weir_types::{Error, Reg, Result, Value, error};

use super::operators::{COLLATIONS, OPERATOR_CLASSES, operator};
use super::relations::kind_of;
use super::{describe, information_schema, links, locks, properties, row, sizes};
use crate::catalog::{Object, Planning, is_system_schema};
use crate::database::Shared;
use crate::session::SessionContext;

pub const FAMILIES: &[&[Definition]] = &[
    VISIBILITY,
    super::inquiry::INQUIRIES,
    super::inquiry::FUNCTIONS,
    ABSENT,
    FUNCTIONS,
    describe::FUNCTIONS,
    information_schema::FUNCTIONS,
    links::FUNCTIONS,
    properties::FUNCTIONS,
    sizes::FUNCTIONS,
    super::definition::FUNCTIONS,
    super::extended_statistics::FUNCTIONS,
    super::text_search::FUNCTIONS,
    super::triggers::FUNCTIONS,
];

/// One bit each for `UPDATE`, `INSERT` and `DELETE`, as PostgreSQL numbers them.
const ALL_WRITES: i32 = 28;
const INSERT: i32 = 8;

const VISIBILITY: &[Definition] = &[
    scalar("pg_table_is_visible(relation oid) -> bool", |a, call| is_visible(Reg::Class, a, call))
        .stable()
        .about("Whether the search path finds a relation or an index by its name alone.")
        .example("pg_table_is_visible('sys.tables'::regclass)", "f"),
    scalar("pg_type_is_visible(type oid) -> bool", |a, call| is_visible(Reg::Type, a, call))
        .stable()
        .about("Whether the search path finds a type by its name alone.")
        .example("pg_type_is_visible(23)", "t"),
    scalar("pg_function_is_visible(function oid) -> bool", |a, call| is_visible(Reg::Procedure, a, call))
        .stable()
        .about("Whether the search path finds a function by its name and its arguments' types.")
        .example("pg_function_is_visible('abs(int4)'::regprocedure)", "t"),
    scalar("pg_operator_is_visible(operator oid) -> bool", |a, _| Ok(operator(oid(a)?).map(|_| true).into()))
        .stable()
        .about("True of every operator, since all are in pg_catalog.")
        .example("pg_operator_is_visible('+(int4, int4)'::regoperator)", "t"),
    scalar("pg_collation_is_visible(collation oid) -> bool", |a, _| is_among(a, COLLATIONS.iter().map(|it| it.0)))
        .stable()
        .about("True of every collation, since all are in pg_catalog.")
        .example("pg_collation_is_visible(950)", "t"),
    scalar("pg_opclass_is_visible(class oid) -> bool", |a, _| is_among(a, OPERATOR_CLASSES.iter().map(|it| it.oid)))
        .stable()
        .about("True of every operator class, since all are in pg_catalog.")
        .example("pg_opclass_is_visible(1978)", "t"),
    scalar("pg_opfamily_is_visible(family oid) -> bool", |a, _| {
        is_among(a, OPERATOR_CLASSES.iter().map(|class| class.family.0))
    })
    .stable()
    .about("True of every operator family, since all are in pg_catalog.")
    .example("pg_opfamily_is_visible(1976)", "t"),
];

/// Tools ask these about kinds of object that Weir does not have. PostgreSQL gives the same for an oid of another kind.
const ABSENT: &[Definition] = &[
    scalar("pg_conversion_is_visible(object oid) -> bool", |_, _| Ok(Value::Null))
        .stable()
        .about("Null, since there are no conversions.")
        .example("pg_conversion_is_visible(1) IS NULL", "t"),
    scalar("pg_get_partkeydef|pg_get_partition_constraintdef(table oid) -> text", |_, _| Ok(Value::Null))
        .stable()
        .about("Null, since no table is partitioned.")
        .example("pg_get_partkeydef(1259) IS NULL", "t"),
    scalar("pg_partition_root(table regclass) -> regclass", |_, _| Ok(Value::Null))
        .about("Null, since no table is a partition.")
        .example("pg_partition_root('pg_class') IS NULL", "t"),
    table("pg_partition_ancestors(table regclass) -> relid regclass", |_, _| Ok(rows(Vec::new())))
        .volatile()
        .about("No rows, since no table is a partition.")
        .example("count(*) FROM pg_partition_ancestors('pg_class')", "0"),
    table(
        "pg_partition_tree(table regclass) -> relid regclass, parentrelid regclass, isleaf bool, level int4",
        |_, _| Ok(rows(Vec::new())),
    )
    .volatile()
    .about("No rows, since no table is partitioned.")
    .example("count(*) FROM pg_partition_tree('pg_class')", "0"),
    scalar("pg_tablespace_location(tablespace oid) -> text", |_, _| Ok("".into()))
        .stable()
        .about("The empty string, since the built-in tablespaces are the only ones.")
        .example("pg_tablespace_location(1663) = ''", "t"),
];

const FUNCTIONS: &[Definition] = &[
    table("pg_options_to_table(options text[]) -> option_name text, option_value text", |a, _| {
        let row =
            |option: &str| option.split_once('=').map_or_else(|| row![option, Value::Null], |it| row![it.0, it.1]);
        Ok(rows(a.array(0)?.iter().filter_map(Value::as_str).map(row).collect()))
    })
    .stable()
    .about("The names and values in a list of options, such as pg_class.reloptions.")
    .example("option_value FROM pg_options_to_table('{fillfactor=70}')", "70"),
    scalar("cursor_ctid(cursor text, table oid) -> tid", |a, call| {
        let (context, table) = (connection(call)?, a.int(1)? as u32);
        let name = context.catalog.relation(ObjectId(table)).map_or("", |relation| &relation.table.name);
        context.current_rows.place(a.text(0)?, table, name)
    })
    .stable()
    .about("The place of the table's row that a cursor is on, which is what WHERE CURRENT OF compares ctid with.")
    .example("cursor_ctid(NULL, 0) IS NULL", "t"),
    table("pg_get_keywords() -> word text, catcode char, barelabel bool, catdesc text, baredesc text", keywords)
        .stable()
        .about("The keywords, and where each may serve as a name.")
        .example("catcode FROM pg_get_keywords() WHERE word = 'select'", "R"),
    scalar("oidvectortypes(types oidvector) -> text", |a, call| {
        let name = |ty: &Value| call.context.object_name(Reg::Type, ty.as_int()? as u32);
        Ok(Vec::from_iter(a.array(0)?.iter().map(|ty| name(ty).unwrap_or_else(|| "???".into()))).join(", ").into())
    })
    .stable()
    .about("The names of the types in a list, such as pg_proc.proargtypes.")
    .example("oidvectortypes('23 25')", "integer, text"),
    scalar("pg_is_other_temp_schema(schema oid) -> bool", |a, call| {
        let context = connection(call)?;
        let schema = context.catalog.object(ObjectId(oid(a)?));
        Ok(matches!(schema, Some(Object::Schema(schema)) if context.is_foreign(&schema.name)).into())
    })
    .stable()
    .about("Whether a schema is that of another connection's temporary objects.")
    .example("pg_is_other_temp_schema(11)", "f"),
    scalar("pg_relation_is_publishable(relation regclass) -> bool", |a, call| {
        let relation = connection(call)?.catalog.relation(ObjectId(oid(a)?));
        let is_logged = |table: &weir_plan::Table| table.kind == weir_plan::TableKind::Table { unlogged: false };
        let is_lasting = |schema| !is_system_schema(schema) && !weir_plan::is_temporary(schema);
        Ok(relation.map(|it| is_logged(&it.table) && is_lasting(&it.table.schema)).into())
    })
    .stable()
    .about("Whether a relation is a user's logged table, which is what PostgreSQL can publish.")
    .example("pg_relation_is_publishable('pg_class')", "f"),
    scalar("pg_relation_filenode(relation regclass) -> oid", |a, call| {
        let (catalog, id) = (&connection(call)?.catalog, ObjectId(oid(a)?));
        let is_stored = catalog.relation(id).is_some_and(|it| kind_of(it) != "v") || catalog.index(id).is_some();
        Ok(is_stored.then_some(id.0).into())
    })
    .stable()
    .about("The number under which a relation is stored, which is its oid.")
    .example("pg_relation_filenode('pg_views') IS NULL", "t"),
    scalar("pg_relation_is_updatable(relation regclass, with_triggers bool) -> int4", |a, call| {
        Ok(writes(ObjectId(oid(a)?), call)?.into())
    })
    .stable()
    .about("The sum of 4 if a relation takes UPDATE, 8 if it takes INSERT and 16 if it takes DELETE.")
    .example("pg_relation_is_updatable('orders', false)", "28"),
    scalar("pg_column_is_updatable(relation regclass, column int2, with_triggers bool) -> bool", |a, call| {
        Ok((a.int(1)? > 0 && writes(ObjectId(oid(a)?), call)? == ALL_WRITES).into())
    })
    .stable()
    .about("Whether a column is that of a relation that takes UPDATE and DELETE.")
    .example("pg_column_is_updatable('orders', 1::int2, false)", "t"),
    scalar("pg_sequence_last_value(sequence regclass) -> int8", last_value)
        .volatile()
        .about("The last value that a sequence has given, or null if it has given none.")
        .example("pg_sequence_last_value('orders_id_seq') IS DISTINCT FROM 0", "t"),
    scalar("current_query() -> text", |_, call| {
        let context = connection(call)?;
        Ok(context.peers.find(context.process_id).map(|peer| peer.activity.lock().query.clone()).into())
    })
    .volatile()
    .about("The statement that the connection runs, as pg_stat_activity shows it.")
    .example("left(current_query(), 6)", "SELECT"),
    scalar("pg_stat_clear_snapshot|pg_stat_force_next_flush() -> void", |_, _| Ok("".into()))
        .volatile()
        .about("Does nothing, since each statement sees the latest statistics.")
        .example("pg_stat_clear_snapshot() IS NULL", "f"),
    scalar("pg_blocking_pids(pid int4) -> int4[]", |a, call| {
        let wait = locks::blocked(&*shared(call)?).remove(&(a.int(0)? as i32));
        Ok(Vec::from_iter(wait.into_iter().flat_map(|wait| wait.blockers).map(Value::from)).into())
    })
    .volatile()
    .about("The connections that keep one from a lock that it waits for.")
    .example("pg_blocking_pids(pg_backend_pid())", "{}"),
];

struct Rows(std::vec::IntoIter<Row>);

/// The connection that has made a call.
pub fn connection<'a>(call: &Call<'a>) -> Result<&'a SessionContext> {
    let context = call.context.backend().and_then(|backend| (backend as &dyn Any).downcast_ref());
    context.ok_or_else(|| Error::unsupported("this function outside a connection"))
}

pub fn shared(call: &Call) -> Result<Arc<Shared>> {
    connection(call)?.shared.upgrade().ok_or_else(|| Error::internal("a connection has outlived its database"))
}

/// The first argument, an `oid` or one of its kin.
pub fn oid(a: &[Value]) -> Result<u32> {
    a.value(0)?.as_named().map_or_else(|| Ok(a.int(0)? as u32), |named| Ok(named.number()))
}

pub fn rows(rows: Vec<Row>) -> Box<dyn RowSource> {
    Box::new(Rows(rows.into_iter()))
}

fn is_visible(kind: Reg, a: &[Value], call: &Call) -> Result<Value> {
    Ok(connection(call)?.is_visible(kind, oid(a)?).into())
}

pub fn is_among(a: &[Value], mut known: impl Iterator<Item = u32>) -> Result<Value> {
    let wanted = oid(a)?;
    Ok(known.any(|oid| oid == wanted).then_some(true).into())
}

fn writes(relation: ObjectId, call: &Call) -> Result<i32> {
    let (context, shared) = (connection(call)?, shared(call)?);
    let Some(table) = context.catalog.relation(relation).map(|relation| &relation.table) else { return Ok(0) };
    let catalog = &Planning {
        catalog: &context.catalog,
        store: &shared.store,
        user: None,
        found: &RefCell::default(),
        offers: None,
        step: None,
        answers_from_views: false,
    };
    let (functions, search_path) = (&shared.functions, &context.search_path(true));
    let env = Environment { catalog, functions, search_path, context, expand: &[], files: None, remote: None };
    let is_writable = crate::stack::deep(|| information_schema::is_writable(table, &env));
    Ok(i32::from(is_writable) * if table.is_stream() { INSERT } else { ALL_WRITES })
}

fn keywords(_: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let row = |(word, class): (&str, KeywordClass)| {
        let (code, kind) = match class {
            KeywordClass::Unreserved => ("U", "unreserved"),
            KeywordClass::ColumnName => ("C", "unreserved (cannot be function or type name)"),
            KeywordClass::FunctionName => ("T", "reserved (can be function or type name)"),
            KeywordClass::Reserved => ("R", "reserved"),
        };
        let is_bare = !weir_parser::needs_as(word);
        row![word, code, is_bare, kind, if is_bare { "can be bare label" } else { "requires AS" }]
    };
    let mut all: Vec<_> = weir_parser::keywords().map(row).collect();
    all.sort();
    Ok(rows(all))
}

fn last_value(a: &[Value], call: &Call) -> Result<Value> {
    let (context, id) = (connection(call)?, ObjectId(oid(a)?));
    let name = context.name_of(Reg::Class, id.0).unwrap_or_else(|| id.0.to_string());
    if context.catalog.sequence(id).is_none() {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{name}\" is not a sequence"));
    }
    if !super::rights::may_read_sequence(context, id) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for sequence {name}"));
    }
    let state = context.draws.counters.state(SequenceId(id.0))?;
    Ok(state.is_called.then_some(state.last).into())
}

impl RowSource for Rows {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(next) = self.0.next() else { return Ok(false) };
        row.iter_mut().zip(next.iter()).for_each(|(slot, value)| slot.clone_from(value));
        Ok(true)
    }
}
