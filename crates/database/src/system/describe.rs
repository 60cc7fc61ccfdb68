//! An object in words, from the address by which `pg_depend` knows it.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_plan::ObjectId;
use weir_types::{Error, Reg, Result, Value};

use super::attributes::default_oid;
use super::dependencies::{Address, CLASS, CONSTRAINT, DEFAULT, EXTENSION, LANGUAGE, NAMESPACE, PROC, REWRITE, TYPE};
use super::federation::{SECRETS, SINKS};
use super::functions::connection;
use super::relations::kind_of;
use super::routines::LANGUAGES;
use super::{dataflows, jobs, tables};
use crate::catalog::{Access, Object, constraints};
use crate::session::SessionContext;

const DEFAULT_RIGHTS: u32 = 826;
const ROLE: u32 = 1260;
const DATABASE: u32 = 1262;
const OPERATOR: u32 = 2617;
const COLLATION: u32 = 3456;

pub const FUNCTIONS: &[Definition] =
    &[scalar("pg_describe_object(catalog oid, object oid, column int4) -> text", describe_object)
        .stable()
        .about("The kind and the name of the object that a catalog lists under an oid.")
        .example("pg_describe_object('pg_class'::regclass, 'orders'::regclass, 1)", "column id of table orders")];

fn describe_object(a: &[Value], call: &Call) -> Result<Value> {
    let (context, address) = (connection(call)?, (a.int(0)? as u32, a.int(1)? as u32, a.int(2)? as i32));
    let is_catalog = context.catalog.relation(ObjectId(address.0)).is_some_and(|it| it.table.schema == "pg_catalog");
    if !is_catalog && !matches!(address.0, 0 | dataflows::ID | jobs::ID | SECRETS..=SINKS) {
        return Err(Error::internal(format!("unrecognized object class: {}", address.0)));
    }
    Ok(describe(context, address).into())
}

fn describe(context: &SessionContext, (class, oid, number): Address) -> Option<String> {
    let (catalog, id) = (&context.catalog, ObjectId(oid));
    let named = |noun: &str, kind: Reg| Some(format!("{noun} {}", context.name_of(kind, oid)?));
    let relation = |id: ObjectId, number: i32| describe(context, (CLASS, id.0, number));
    match (class, catalog.object(id)) {
        (CLASS, Some(Object::Relation(holder))) if number > 0 => {
            Some(format!("column {} of {}", holder.table.columns.get(number as usize - 1)?.name, relation(id, 0)?))
        }
        (CLASS, Some(Object::Type(defined))) if number > 0 => {
            Some(format!("column {} of {}", defined.ty.fields()?.get(number as usize - 1)?.name, relation(id, 0)?))
        }
        (CLASS, Some(Object::Relation(holder))) => {
            let nouns = [("r", "table"), ("v", "view"), ("m", "materialized view"), ("S", "sequence")];
            named(nouns.iter().find(|noun| noun.0 == kind_of(holder))?.1, Reg::Class)
        }
        (CLASS, Some(Object::Type(_))) => named("composite type", Reg::Class),
        (CLASS, _) => named("index", Reg::Class),
        (TYPE, _) => named("type", Reg::Type),
        (PROC, _) => named("function", Reg::Procedure),
        (OPERATOR, _) => named("operator", Reg::Operator),
        (super::text_search::CONFIGURATIONS, _) => named("text search configuration", Reg::Config),
        (super::text_search::DICTIONARIES, _) => named("text search dictionary", Reg::Dictionary),
        (COLLATION, _) => named("collation", Reg::Collation),
        (NAMESPACE, Some(Object::Schema(schema))) => Some(format!("schema {}", schema.name)),
        (ROLE, Some(Object::Role(role))) => Some(format!("role {}", role.name)),
        (super::dependencies::POLICY, Some(Object::Access(Access::Policy(policy)))) => {
            Some(format!("policy {} on {}", policy.name, relation(policy.table, 0)?))
        }
        (DEFAULT_RIGHTS, Some(Object::Access(Access::Defaults(defaults)))) => Some(defaults.describe(catalog)),
        (DATABASE, Some(Object::Database(entry))) => Some(format!("database {}", entry.name)),
        (EXTENSION, Some(Object::Extension(extension))) => Some(format!("extension {}", extension.name)),
        (dataflows::ID, Some(Object::Dataflow(dataflow))) => Some(format!("dataflow {}", dataflow.name)),
        (jobs::ID, Some(Object::Job(job))) => Some(format!("job {}", job.name)),
        (super::models::ID, Some(Object::Model(model))) => Some(format!("model {}", model.name)),
        (super::tokens::ID, Some(Object::Token(token))) => Some(format!("token {}", token.name)),
        (SECRETS..=SINKS, Some(it @ (Object::Secret(_) | Object::Connection(_) | Object::Pipe(_)))) => {
            Some(format!("{} {}", it.noun(), it.schema_and_name()?.1))
        }
        (LANGUAGE, _) => Some(format!("language {}", LANGUAGES.iter().find(|language| language.0 == oid)?.1)),
        (REWRITE, Some(Object::Relation(view))) if view.table.definition().is_some() => {
            Some(format!("rule _RETURN on {}", relation(id, 0)?))
        }
        (super::dependencies::TRIGGER, _) => {
            let (table, trigger) = super::triggers::all(catalog).find(|(_, trigger)| trigger.id == id)?;
            Some(format!("trigger {} on {}", trigger.name, relation(table.id, 0)?))
        }
        (DEFAULT, _) => tables(catalog).find_map(|table| {
            let mut defaults = table.visible_columns().filter(|(_, column)| column.default.is_some());
            let (position, _) = defaults.find(|(position, _)| default_oid(table.id, *position) == oid)?;
            Some(format!("default value for {}", relation(table.id, position as i32 + 1)?))
        }),
        (CONSTRAINT, _) => match catalog.part_holder(id)? {
            Object::Relation(holder) => {
                let (name, ..) = constraints(&holder.table).find(|constraint| constraint.1 == id)?;
                Some(format!("constraint {name} on {}", relation(holder.table.id, 0)?))
            }
            Object::Type(defined) => {
                Some(format!("constraint {}", defined.domain.as_ref()?.checks.iter().find(|it| it.id == id)?.name))
            }
            _ => None,
        },
        _ => None,
    }
}
