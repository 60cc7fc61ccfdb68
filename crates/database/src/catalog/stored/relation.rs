//! The stored form of a table, stream or view, and of its columns.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_parser::ast::ChangeKind;
use weir_plan::{
    CheckOption, Delegation, Dialect, Identity, MatchedColumn, Matcher, ObjectId, Reach, Table, TableColumn, TableKind,
    Used, ViewDefinition, ViewInput, ViewInputColumn,
};
use weir_types::{Error, Result, Type};

use super::constraint::{StoredCheck, StoredExpression, StoredForeignKey, StoredIndex};
use super::each;
use crate::catalog::{ChangeStream, Relation, Replica};

#[derive(Serialize, Deserialize)]
pub struct StoredRelation {
    schema: String,
    name: String,
    kind: StoredKind,
    columns: Vec<StoredColumn>,
    indexes: Vec<StoredIndex>,
    checks: Vec<StoredCheck>,
    foreign_keys: Vec<StoredForeignKey>,
    options: Vec<(String, String)>,
    #[serde(default)]
    of_type: Option<u32>,
    #[serde(default)]
    replica_identity: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    triggers: Vec<super::trigger::StoredTrigger>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ignores_keys: bool,
    /// The column, and the delay in microseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    watermark: Option<(usize, u64)>,
    /// For a change stream: its source, its kind and its reader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    changes: Option<(u32, StoredChangeKind, u32)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredChangeKind {
    Istream,
    Changes,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredKind {
    Table { unlogged: bool },
    Stream { unlogged: bool },
    LiveView(StoredDefinition),
    View { definition: StoredDefinition, check_cascades: Option<bool> },
    MaterializedView { definition: StoredDefinition, populated: bool },
    Matcher { table: u32, key: usize, key_index: u32, columns: Vec<(usize, Option<String>)>, keeper: u32 },
}

#[derive(Serialize, Deserialize)]
pub struct StoredDefinition {
    sql: String,
    search_path: Vec<String>,
    time_zone: String,
    inputs: Vec<StoredInput>,
    #[serde(default)]
    uses: Vec<StoredUse>,
    #[serde(default)]
    sequences: Vec<(String, u32)>,
    /// In microseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retain: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reached: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lookups: Vec<u32>,
    /// For each call that reads files: its position, and each column's name, type oid and modifier.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<(usize, Vec<StoredFileColumn>)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delegation: Option<StoredDelegation>,
}

#[derive(Serialize, Deserialize)]
struct StoredDelegation {
    connection: u32,
    dialect: StoredDialect,
    is_auto: bool,
    is_of_events: bool,
    keeper: u32,
    state: u32,
    stages: Vec<u32>,
    results: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredDialect {
    Weir,
    Flink,
}

type StoredFileColumn = (String, u32, i32);

#[derive(Serialize, Deserialize)]
pub struct StoredUse {
    id: u32,
    schema: String,
    name: String,
}

#[derive(Serialize, Deserialize)]
struct StoredInput {
    id: u32,
    schema: String,
    name: String,
    /// Each one's name, whether it is hidden, and its position if the view reads it.
    columns: Vec<(String, bool, Option<usize>)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    changes: Option<StoredChangeKind>,
}

#[derive(Serialize, Deserialize)]
struct StoredColumn {
    name: String,
    type_oid: u32,
    type_modifier: i32,
    /// For a type that is not built in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    defined_type: Option<super::StoredType>,
    not_null: bool,
    default: Option<StoredExpression>,
    /// Whether it is `GENERATED ALWAYS`, and its sequence.
    identity: Option<(bool, u32)>,
    #[serde(default)]
    generated: bool,
    hidden: bool,
    dropped: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hints: Vec<(String, String)>,
}

impl StoredRelation {
    pub fn new(relation: Relation) -> Result<StoredRelation> {
        let Table { schema, name, kind, columns, indexes, checks, foreign_keys, .. } = Table::clone(&relation.table);
        let kind = match kind {
            TableKind::Table { unlogged } => StoredKind::Table { unlogged },
            TableKind::Stream { unlogged } => StoredKind::Stream { unlogged },
            TableKind::LiveView(definition) => StoredKind::LiveView(definition.into()),
            TableKind::View { definition, check } => {
                let check_cascades = check.map(|check| check == CheckOption::Cascaded);
                StoredKind::View { definition: definition.into(), check_cascades }
            }
            TableKind::Materialized { definition, populated } => {
                StoredKind::MaterializedView { definition: definition.into(), populated }
            }
            TableKind::Matcher(Matcher { table, key, key_index, columns, keeper }) => {
                let columns = columns.into_iter().map(|column| (column.position, column.kind)).collect();
                StoredKind::Matcher { table: table.0, key, key_index: key_index.0, columns, keeper: keeper.0 }
            }
            TableKind::System | TableKind::Remote(_) => return Err(Error::internal("a system view is never stored")),
        };
        let (columns, indexes, checks, foreign_keys) = (each(columns), each(indexes), each(checks), each(foreign_keys));
        let (triggers, ignores_keys) = (each(relation.table.triggers.clone()), relation.table.ignores_keys);
        let (of_type, replica_identity) = (relation.of_type.map(|id| id.0), relation.replica_identity.letter().into());
        Ok(StoredRelation {
            changes: relation.changes.map(|it| (it.source.0, it.kind.into(), it.reader.0)),
            of_type,
            replica_identity,
            triggers,
            ignores_keys,
            schema,
            name,
            kind,
            columns,
            indexes,
            checks,
            foreign_keys,
            options: relation.options,
            watermark: relation.watermark.map(|(column, delay)| (column, delay.as_micros() as u64)),
        })
    }

    /// `None` if a column's type is unknown.
    pub fn load(self, id: ObjectId) -> Option<Relation> {
        let StoredRelation {
            schema,
            name,
            kind,
            columns,
            indexes,
            checks,
            foreign_keys,
            options,
            of_type,
            replica_identity,
            triggers,
            ignores_keys,
            watermark,
            changes,
        } = self;
        let triggers = triggers.into_iter().map(super::trigger::StoredTrigger::load).collect::<Option<_>>()?;
        let kind = match kind {
            StoredKind::Table { unlogged } => TableKind::Table { unlogged },
            StoredKind::Stream { unlogged } => TableKind::Stream { unlogged },
            StoredKind::LiveView(definition) => TableKind::LiveView(definition.into()),
            StoredKind::View { definition, check_cascades } => {
                let check = check_cascades.map(|all| if all { CheckOption::Cascaded } else { CheckOption::Local });
                TableKind::View { definition: definition.into(), check }
            }
            StoredKind::Matcher { table, key, key_index, columns, keeper } => {
                let [table, key_index, keeper] = [table, key_index, keeper].map(ObjectId);
                let columns = columns.into_iter().map(|(position, kind)| MatchedColumn { position, kind }).collect();
                TableKind::Matcher(Matcher { table, key, key_index, columns, keeper })
            }
            StoredKind::MaterializedView { definition, populated } => {
                TableKind::Materialized { definition: definition.into(), populated }
            }
        };
        let columns = columns.into_iter().map(StoredColumn::load).collect::<Option<_>>()?;
        let (indexes, checks, foreign_keys) = (each(indexes), each(checks), each(foreign_keys));
        let relation = Relation::new(
            Table {
                id,
                schema,
                name,
                kind,
                columns,
                indexes,
                checks,
                foreign_keys,
                triggers,
                ignores_keys,
                expected: Vec::new(),
            },
            options,
        );
        Some(Relation {
            changes: changes.map(|(source, kind, reader)| ChangeStream {
                source: ObjectId(source),
                kind: kind.into(),
                reader: ObjectId(reader),
            }),
            of_type: of_type.map(ObjectId),
            replica_identity: Replica::of_letter(&replica_identity),
            watermark: watermark.map(|(column, delay)| (column, Duration::from_micros(delay))),
            ..relation
        })
    }
}

impl From<ViewDefinition> for StoredDefinition {
    fn from(
        ViewDefinition { sql, search_path, time_zone, inputs, uses, sequences, retain, reach, files, delegation }: ViewDefinition,
    ) -> Self {
        let [reached, lookups] = [reach.objects, reach.lookups].map(|ids| ids.iter().map(|id| id.0).collect());
        let sequences = sequences.into_iter().map(|(name, id)| (name, id.0)).collect();
        StoredDefinition {
            sql,
            search_path,
            time_zone,
            inputs: each(inputs),
            uses: each(uses),
            sequences,
            retain: retain.map(|retain| retain.as_micros() as u64),
            reached,
            lookups,
            files: files.into_iter().map(|call| (call.position, call.columns)).collect(),
            delegation: delegation.map(|it| (*it).into()),
        }
    }
}

impl From<StoredDefinition> for ViewDefinition {
    fn from(stored: StoredDefinition) -> Self {
        let StoredDefinition {
            sql,
            search_path,
            time_zone,
            inputs,
            uses,
            sequences,
            retain,
            reached,
            lookups,
            files,
            delegation,
        } = stored;
        let [objects, lookups] = [reached, lookups].map(|ids| ids.into_iter().map(ObjectId).collect());
        let reach = Reach { objects, lookups };
        let sequences = sequences.into_iter().map(|(name, id)| (name, ObjectId(id))).collect();
        ViewDefinition {
            sql,
            search_path,
            time_zone,
            inputs: each(inputs),
            uses: each(uses),
            sequences,
            retain: retain.map(std::time::Duration::from_micros),
            reach,
            files: files.into_iter().map(|(position, columns)| weir_plan::FileColumns { position, columns }).collect(),
            delegation: delegation.map(|it| Box::new(it.into())),
        }
    }
}

impl From<Delegation> for StoredDelegation {
    fn from(
        Delegation { connection, dialect, is_auto, is_of_events, keeper, state, stages, results }: Delegation,
    ) -> Self {
        let dialect = match dialect {
            Dialect::Weir => StoredDialect::Weir,
            Dialect::Flink => StoredDialect::Flink,
        };
        let [connection, keeper, state] = [connection, keeper, state].map(|id| id.0);
        let [stages, results] = [stages, results].map(|ids| ids.iter().map(|id| id.0).collect());
        StoredDelegation { connection, dialect, is_auto, is_of_events, keeper, state, stages, results }
    }
}

impl From<StoredDelegation> for Delegation {
    fn from(stored: StoredDelegation) -> Self {
        let StoredDelegation { connection, dialect, is_auto, is_of_events, keeper, state, stages, results } = stored;
        let dialect = match dialect {
            StoredDialect::Weir => Dialect::Weir,
            StoredDialect::Flink => Dialect::Flink,
        };
        let [connection, keeper, state] = [connection, keeper, state].map(ObjectId);
        let [stages, results] = [stages, results].map(|ids| ids.into_iter().map(ObjectId).collect());
        Delegation { connection, dialect, is_auto, is_of_events, keeper, state, stages, results }
    }
}

impl From<Used> for StoredUse {
    fn from(Used { id, schema, name }: Used) -> StoredUse {
        StoredUse { id: id.0, schema, name }
    }
}

impl From<StoredUse> for Used {
    fn from(StoredUse { id, schema, name }: StoredUse) -> Used {
        Used { id: ObjectId(id), schema, name }
    }
}

impl From<ViewInput> for StoredInput {
    fn from(ViewInput { id, schema, name, columns, changes }: ViewInput) -> StoredInput {
        let columns = columns.into_iter().map(|ViewInputColumn { name, hidden, position }| (name, hidden, position));
        StoredInput { id: id.0, schema, name, columns: columns.collect(), changes: changes.map(Into::into) }
    }
}

impl From<StoredInput> for ViewInput {
    fn from(StoredInput { id, schema, name, columns, changes }: StoredInput) -> ViewInput {
        let columns = columns.into_iter().map(|(name, hidden, position)| ViewInputColumn { name, hidden, position });
        let (columns, changes) = (columns.collect(), changes.map(Into::into));
        crate::system::relocated(ViewInput { id: ObjectId(id), schema, name, columns, changes })
    }
}

impl From<ChangeKind> for StoredChangeKind {
    fn from(kind: ChangeKind) -> StoredChangeKind {
        match kind {
            ChangeKind::Istream => StoredChangeKind::Istream,
            ChangeKind::Changes => StoredChangeKind::Changes,
        }
    }
}

impl From<StoredChangeKind> for ChangeKind {
    fn from(kind: StoredChangeKind) -> ChangeKind {
        match kind {
            StoredChangeKind::Istream => ChangeKind::Istream,
            StoredChangeKind::Changes => ChangeKind::Changes,
        }
    }
}

impl From<TableColumn> for StoredColumn {
    fn from(
        TableColumn { name, ty, not_null, default, identity, generated, hidden, dropped, hints }: TableColumn,
    ) -> StoredColumn {
        let (type_oid, type_modifier, default) = (ty.oid(), ty.modifier(), default.map(Into::into));
        let identity = identity.map(|Identity { always, sequence }| (always, sequence.0));
        let defined_type = ty.named_label().map(|_| ty.into());
        StoredColumn {
            name,
            type_oid,
            type_modifier,
            defined_type,
            not_null,
            default,
            identity,
            generated,
            hidden,
            dropped,
            hints,
        }
    }
}

impl StoredColumn {
    fn load(self) -> Option<TableColumn> {
        let StoredColumn {
            name,
            type_oid,
            type_modifier,
            defined_type,
            not_null,
            default,
            identity,
            generated,
            hidden,
            dropped,
            hints,
        } = self;
        let (ty, default) = (
            defined_type.map_or_else(|| Type::from_oid(type_oid, type_modifier), super::StoredType::load)?,
            default.map(Into::into),
        );
        let identity = identity.map(|(always, sequence)| Identity { always, sequence: ObjectId(sequence) });
        Some(TableColumn { name, ty, not_null, default, identity, generated, hidden, dropped, hints })
    }
}
