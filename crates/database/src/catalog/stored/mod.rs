//! The form in which catalog objects are logged and checkpointed: a version byte, then JSON.
//!
//! The structs here are that format, and nothing else uses them, so the in-memory objects are free to change. A new
//! field needs a default; any other change needs a new version. A built-in type is stored as its oid and modifier.

mod access;
mod constraint;
mod database;
mod dataflow;
mod expectation;
mod federation;
mod function;
mod job;
mod model;
mod relation;
mod trigger;
mod user_type;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_plan::ObjectId;
use weir_storage::SequenceSteps;
use weir_types::{Error, Result, Timestamp, Type, error};

use self::access::{StoredAccess, StoredRole};
use self::database::StoredDatabase;
pub use self::database::{decode_placed, encode_in};
use self::dataflow::StoredDataflow;
use self::expectation::StoredExpectation;
use self::federation::{StoredConnection, StoredPipe};
use self::function::StoredFunction;
use self::job::StoredJob;
use self::model::StoredModel;
use self::relation::StoredRelation;
use self::user_type::{StoredType, StoredUserType};
use super::{Comment, Defaults, ExtendedStatistics, Extension, Object, Relation, Schema, Sequence};
use super::{Sealed, SearchForm, SearchObject, Secret, Token};

const VERSION: u8 = 1;

pub fn encode(object: &Object) -> Result<Vec<u8>> {
    let stored = match object.clone() {
        Object::Role(role) => StoredObject::Role(StoredRole::new(role)),
        Object::Access(access) => StoredObject::Access(StoredAccess::new(access)),
        Object::Schema(Schema { name, .. }) => StoredObject::Schema { name },
        Object::Function(routine) => StoredObject::Function(StoredFunction::new(Arc::unwrap_or_clone(routine))),
        Object::Database(database) => StoredObject::Database(StoredDatabase::new(database)),
        Object::Defaults(Defaults { database, role, values, .. }) => {
            StoredObject::Defaults { database: database.map(|id| id.0), role: role.map(|id| id.0), values }
        }
        Object::Statistics(ExtendedStatistics { schema, name, table, columns, kinds, target, .. }) => {
            StoredObject::Statistics { schema, name, table: table.0, columns, kinds, target }
        }
        Object::Search(it) => {
            let SearchObject { schema, name, form, .. } = Arc::unwrap_or_clone(it);
            StoredObject::Search { schema, name, form }
        }
        Object::Extension(Extension { schema, name, .. }) => StoredObject::Extension { schema, name },
        Object::Dataflow(dataflow) => StoredObject::Dataflow(StoredDataflow::new(Arc::unwrap_or_clone(dataflow))),
        Object::Expectation(it) => StoredObject::Expectation(StoredExpectation::new(Arc::unwrap_or_clone(it))),
        Object::Job(job) => StoredObject::Job(StoredJob::new(Arc::unwrap_or_clone(job))),
        Object::Model(model) => StoredObject::Model(StoredModel::new(Arc::unwrap_or_clone(model))),
        Object::Secret(secret) => {
            let Secret { schema, name, value, .. } = Arc::unwrap_or_clone(secret);
            StoredObject::Secret { schema, name, value: value.0 }
        }
        Object::Token(token) => {
            let Token { schema, name, role, hash, created, valid_until, .. } = Arc::unwrap_or_clone(token);
            let (role, created, valid_until) = (role.0, created.0, valid_until.map(|end| end.0));
            StoredObject::Token { schema, name, role, hash, created, valid_until }
        }
        Object::Connection(it) => StoredObject::Connection(StoredConnection::new(Arc::unwrap_or_clone(it))),
        Object::Pipe(pipe) => StoredObject::Pipe(StoredPipe::new(Arc::unwrap_or_clone(pipe))),
        Object::Type(defined) => StoredObject::Type(defined.into()),
        Object::Comment(Comment { subject, column, catalog, text, .. }) => {
            StoredObject::Comment { subject: subject.0, column, catalog, text }
        }
        Object::Relation(relation) => match relation.sequence {
            Some(sequence) => StoredObject::Sequence(StoredSequence::new(&relation, sequence)),
            None => StoredObject::Relation(StoredRelation::new(relation)?),
        },
    };
    let mut bytes = vec![VERSION];
    serde_json::to_writer(&mut bytes, &stored).map_err(|cause| Error::internal(cause.to_string()))?;
    Ok(bytes)
}

pub fn decode(id: ObjectId, bytes: &[u8]) -> Result<Object> {
    let Some((&VERSION, json)) = bytes.split_first() else {
        return Err(damaged(id, "its format is unknown").with_hint("A newer version of Weir may have written it."));
    };
    let relation = match serde_json::from_slice(json).map_err(|cause| damaged(id, &cause.to_string()))? {
        StoredObject::Role(role) => return Ok(Object::Role(role.load(id))),
        StoredObject::Access(access) => return Ok(Object::Access(access.load(id))),
        StoredObject::Schema { name } => return Ok(Object::Schema(Schema { id, name })),
        StoredObject::Comment { subject, column, catalog, text } => {
            return Ok(Object::Comment(Comment { id, subject: ObjectId(subject), column, catalog, text }));
        }
        StoredObject::Database(database) => return Ok(Object::Database(database.load(id))),
        StoredObject::Defaults { database, role, values } => {
            let (database, role) = (database.map(ObjectId), role.map(ObjectId));
            return Ok(Object::Defaults(Defaults { id, database, role, values }));
        }
        StoredObject::Statistics { schema, name, table, columns, kinds, target } => {
            let table = ObjectId(table);
            return Ok(Object::Statistics(ExtendedStatistics { id, schema, name, table, columns, kinds, target }));
        }
        StoredObject::Search { schema, name, form } => {
            return Ok(Object::Search(SearchObject { id, schema, name, form }.into()));
        }
        StoredObject::Extension { schema, name } => return Ok(Object::Extension(Extension { id, schema, name })),
        StoredObject::Dataflow(dataflow) => return Ok(Object::Dataflow(dataflow.load(id).into())),
        StoredObject::Expectation(expectation) => return Ok(Object::Expectation(expectation.load(id).into())),
        StoredObject::Job(job) => return Ok(Object::Job(job.load(id).into())),
        StoredObject::Model(model) => {
            let model = model.load(id).ok_or_else(|| damaged(id, "one of its types is unknown"))?;
            return Ok(Object::Model(model.into()));
        }
        StoredObject::Secret { schema, name, value } => {
            return Ok(Object::Secret(Secret { id, schema, name, value: Sealed(value) }.into()));
        }
        StoredObject::Token { schema, name, role, hash, created, valid_until } => {
            let (role, created, valid_until) = (ObjectId(role), Timestamp(created), valid_until.map(Timestamp));
            return Ok(Object::Token(Token { id, schema, name, role, hash, created, valid_until }.into()));
        }
        StoredObject::Connection(connection) => return Ok(Object::Connection(connection.load(id).into())),
        StoredObject::Pipe(pipe) => return Ok(Object::Pipe(pipe.load(id).into())),
        StoredObject::Type(defined) => {
            return defined.load().map(Object::Type).ok_or_else(|| damaged(id, "one of its types is unknown"));
        }
        StoredObject::Function(function) => {
            let routine = function.load(id).ok_or_else(|| damaged(id, "one of its types is unknown"))?;
            return Ok(Object::Function(routine.into()));
        }
        StoredObject::Relation(relation) => relation.load(id),
        StoredObject::Sequence(sequence) => sequence.load(id),
    };
    relation.map(Object::Relation).ok_or_else(|| damaged(id, "one of its types is unknown"))
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "object", rename_all = "snake_case")]
enum StoredObject {
    Role(StoredRole),
    Access(StoredAccess),
    Schema {
        name: String,
    },
    Relation(StoredRelation),
    Sequence(StoredSequence),
    Function(StoredFunction),
    Database(StoredDatabase),
    Defaults {
        database: Option<u32>,
        role: Option<u32>,
        values: Vec<(String, String)>,
    },
    Extension {
        schema: String,
        name: String,
    },
    Statistics {
        schema: String,
        name: String,
        table: u32,
        columns: Vec<usize>,
        kinds: Vec<String>,
        target: Option<i32>,
    },
    Type(StoredUserType),
    Dataflow(StoredDataflow),
    Expectation(StoredExpectation),
    Job(StoredJob),
    Model(StoredModel),
    Secret {
        schema: String,
        name: String,
        value: String,
    },
    Connection(StoredConnection),
    Pipe(StoredPipe),
    Search {
        schema: String,
        name: String,
        form: SearchForm,
    },
    Token {
        schema: String,
        name: String,
        role: u32,
        hash: String,
        created: i64,
        valid_until: Option<i64>,
    },
    Comment {
        subject: u32,
        column: i32,
        catalog: String,
        text: String,
    },
}

#[derive(Serialize, Deserialize)]
struct StoredSequence {
    schema: String,
    name: String,
    type_oid: u32,
    start: i64,
    increment: i64,
    min: i64,
    max: i64,
    cycles: bool,
    cache: i64,
    unlogged: bool,
    owner: Option<(u32, usize)>,
}

impl StoredSequence {
    fn new(relation: &Relation, Sequence { ty, start, steps, cache, unlogged, owner }: Sequence) -> StoredSequence {
        let SequenceSteps { increment, min, max, cycles } = steps;
        let (schema, name) = (relation.table.schema.clone(), relation.table.name.clone());
        let (type_oid, owner) = (ty.oid(), owner.map(|(table, position)| (table.0, position)));
        StoredSequence { schema, name, type_oid, start, increment, min, max, cycles, cache, unlogged, owner }
    }

    fn load(self, id: ObjectId) -> Option<Relation> {
        let StoredSequence { schema, name, type_oid, start, increment, min, max, cycles, cache, unlogged, owner } =
            self;
        let (ty, steps) = (Type::from_oid(type_oid, -1)?, SequenceSteps { increment, min, max, cycles });
        let owner = owner.map(|(table, position)| (ObjectId(table), position));
        Some(Relation::of_sequence(id, schema, name, Sequence { ty, start, steps, cache, unlogged, owner }))
    }
}

fn damaged(id: ObjectId, reason: &str) -> Error {
    error!(DATA_CORRUPTED, "catalog object {} cannot be read: {reason}", id.0)
}

/// Converts each of a list.
fn each<A, B: From<A>>(list: Vec<A>) -> Vec<B> {
    list.into_iter().map(B::from).collect()
}
