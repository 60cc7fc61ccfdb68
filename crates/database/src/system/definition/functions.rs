//! The `pg_get_` functions that print definitions. Each gives null for an oid that is not of its kind.

use weir_functions::{Arguments, Call, Context, Definition, scalar};
use weir_parser::quote_identifier;
use weir_plan::{Layout, ObjectId};
use weir_types::{Result, Value};

use super::Writer;
use crate::system::functions::{connection, oid, shared};
use crate::system::routines::Proc;

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_get_viewdef(view oid, pretty bool = false) -> text", |a, call| {
        view(oid(a)?, Layout::new(a.bool(1)?), call)
    })
    .stable()
    .about("A view's query. The pretty form has fewer parentheses.")
    .example("pg_get_viewdef(0::oid) IS NULL", "t"),
    scalar("pg_get_viewdef(view text, pretty bool = false) -> text", |a, call| {
        view(connection(call)?.relation_oid(a.text(0)?)?, Layout::new(a.bool(1)?), call)
    })
    .stable()
    .about("The query of the view with this name.")
    .example("pg_get_viewdef('pg_class') IS NULL", "t"),
    scalar("pg_get_viewdef(view oid, wrap_column int4) -> text", |a, call| {
        view(oid(a)?, Layout { width: usize::try_from(a.int(1)?).ok(), ..Layout::new(true) }, call)
    })
    .stable()
    .about("A view's query in the pretty form, with its lists broken at this width.")
    .example("pg_get_viewdef(0::oid, 80) IS NULL", "t"),
    scalar("pg_get_ruledef(rule oid, pretty bool = false) -> text", rule)
        .stable()
        .about("The rule of pg_rewrite that stands for a view.")
        .example("pg_get_ruledef(0) IS NULL", "t"),
    scalar("pg_get_expr(tree pg_node_tree, relation oid, pretty bool = false) -> text", |a, call| {
        print(Layout::new(a.bool(2)?), call, |writer| writer.tree(a.text(0)?))
    })
    .stable()
    .about("An expression that a catalog holds, as SQL.")
    .example(
        "pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'orders'::regclass AND adnum = 1",
        "nextval('orders_id_seq'::regclass)",
    ),
    scalar("pg_get_constraintdef(constraint oid, pretty bool = false) -> text", |a, call| {
        print(Layout::new(a.bool(1)?), call, |writer| writer.constraint(ObjectId(oid(a)?)))
    })
    .stable()
    .about("What follows the name of a constraint in its definition.")
    .example("pg_get_constraintdef(0) IS NULL", "t"),
    scalar("pg_get_indexdef(index oid) -> text", |a, call| index(oid(a)?, 0, false, call))
        .stable()
        .about("The statement that creates an index.")
        .example("pg_get_indexdef(0) IS NULL", "t"),
    scalar("pg_get_indexdef(index oid, column int4, pretty bool) -> text", |a, call| {
        index(oid(a)?, a.int(1)?, a.bool(2)?, call)
    })
    .stable()
    .about("One column of an index, counted from 1, or for 0 the statement that creates it.")
    .example("pg_get_indexdef(0, 1, true) IS NULL", "t"),
    scalar("pg_get_functiondef(function oid) -> text", |a, call| {
        function(a, call, |writer, proc| writer.function(proc).map(Some))
    })
    .stable()
    .about("The statement that creates a function or a procedure.")
    .example("pg_get_functiondef(0) IS NULL", "t"),
    scalar("pg_get_function_arguments(function oid) -> text", |a, call| {
        function(a, call, |writer, proc| writer.arguments(proc, true).map(Some))
    })
    .stable()
    .about("A function's parameters, with their defaults.")
    .example("pg_get_function_arguments('pg_sleep'::regproc)", "seconds double precision"),
    scalar("pg_get_function_identity_arguments(function oid) -> text", |a, call| {
        function(a, call, |writer, proc| writer.arguments(proc, false).map(Some))
    })
    .stable()
    .about("A function's parameters, as ALTER and DROP take them.")
    .example("pg_get_function_identity_arguments('pg_sleep'::regproc)", "seconds double precision"),
    scalar("pg_get_function_result(function oid) -> text", |a, call| {
        function(a, call, |writer, proc| Ok(writer.result(proc)))
    })
    .stable()
    .about("What follows RETURNS in a function's definition.")
    .example("pg_get_function_result('pg_sleep'::regproc)", "void"),
    scalar("pg_get_function_arg_default(function oid, parameter int4) -> text", |a, call| {
        let at = usize::try_from(a.int(1)? - 1).ok();
        function(a, call, |writer, proc| at.and_then(|at| writer.input_default(proc, at)).transpose())
    })
    .stable()
    .about("The default of a function's parameter, counted from 1.")
    .example("pg_get_function_arg_default('current_setting'::regproc, 2)", "false"),
    scalar("pg_get_function_sqlbody(function oid) -> text", |a, call| {
        function(a, call, |writer, proc| writer.body(proc))
    })
    .stable()
    .about("The body of a function that is written with RETURN or BEGIN ATOMIC.")
    .example("pg_get_function_sqlbody('pg_sleep'::regproc) IS NULL", "t"),
];

fn print(layout: Layout, call: &Call, print: impl FnOnce(&Writer) -> Result<Option<String>>) -> Result<Value> {
    print(&Writer::new(connection(call)?, &*shared(call)?, layout)).map(Value::from)
}

fn view(oid: u32, layout: Layout, call: &Call) -> Result<Value> {
    print(layout, call, |writer| writer.catalog.relation(ObjectId(oid)).map_or(Ok(None), |it| writer.view(&it.table)))
}

fn rule(a: &[Value], call: &Call) -> Result<Value> {
    print(Layout::new(a.bool(1)?), call, |writer| {
        let Some(view) = writer.catalog.relation(ObjectId(oid(a)?)).map(|it| &it.table) else { return Ok(None) };
        let name = writer.subject_name(view);
        let head = format!("CREATE RULE {} AS\n    ON SELECT TO {name} DO INSTEAD ", quote_identifier("_RETURN"));
        Ok(writer.view(view)?.map(|query| head + &query))
    })
}

fn index(oid: u32, column: i64, is_pretty: bool, call: &Call) -> Result<Value> {
    print(Layout::new(is_pretty), call, |writer| {
        let index = writer.catalog.index(ObjectId(oid)).map(|(table, index)| match usize::try_from(column) {
            Ok(0) => writer.index(table, index),
            Ok(number) => writer.index_column(table, index, number),
            Err(_) => Ok(String::new()),
        });
        index.transpose()
    })
}

fn function(a: &[Value], call: &Call, part: impl FnOnce(&Writer, &Proc) -> Result<Option<String>>) -> Result<Value> {
    print(Layout::new(false), call, |writer| writer.proc(oid(a)?).map_or(Ok(None), |proc| part(writer, &proc)))
}
