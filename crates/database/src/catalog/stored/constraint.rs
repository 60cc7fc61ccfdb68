//! The stored form of indexes, checks and foreign keys, and of the expressions in them.

use serde::{Deserialize, Serialize};
use weir_plan::{
    Check, Direction, ForeignKey, Index, IndexKey, IndexKind, IndexMethod, IndexTraits, KeyTraits, KeyValue, ObjectId,
    ReferentialAction, StoredExpr, Timing,
};
use weir_types::Timestamp;

use super::each;
use super::relation::StoredUse;

#[derive(Serialize, Deserialize)]
pub struct StoredExpression {
    sql: String,
    columns: Vec<usize>,
    sequences: Vec<(String, u32)>,
    #[serde(default)]
    uses: Vec<StoredUse>,
    time_zone: String,
    created: i64,
}

#[derive(Serialize, Deserialize)]
pub struct StoredIndex {
    id: u32,
    name: String,
    keys: Vec<StoredKey>,
    include: Vec<usize>,
    predicate: Option<StoredExpression>,
    #[serde(with = "StoredIndexKind")]
    kind: IndexKind,
    nulls_not_distinct: bool,
    #[serde(with = "StoredTiming")]
    timing: Timing,
    #[serde(default)]
    traits: StoredTraits,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredTraits {
    method: String,
    /// Each one's class, collation and operator.
    keys: Vec<[Option<String>; 3]>,
    options: Vec<(String, String)>,
    clustered: bool,
    replica_identity: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StoredCheck {
    id: u32,
    name: String,
    expr: StoredExpression,
    validated: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StoredForeignKey {
    id: u32,
    name: String,
    columns: Vec<usize>,
    parent: u32,
    parent_columns: Vec<usize>,
    parent_index: u32,
    match_full: bool,
    #[serde(with = "StoredAction")]
    on_update: ReferentialAction,
    #[serde(with = "StoredAction")]
    on_delete: ReferentialAction,
    delete_sets: Vec<usize>,
    #[serde(with = "StoredTiming")]
    timing: Timing,
    validated: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredKey {
    value: StoredKeyValue,
    descending: bool,
    nulls_first: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredKeyValue {
    Column(usize),
    Expr(StoredExpression),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "IndexKind", rename_all = "snake_case")]
enum StoredIndexKind {
    Plain,
    Unique,
    UniqueConstraint,
    PrimaryKey,
    Exclusion,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Timing", rename_all = "snake_case")]
enum StoredTiming {
    NotDeferrable,
    Immediate,
    Deferred,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReferentialAction", rename_all = "snake_case")]
enum StoredAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

impl From<StoredExpr> for StoredExpression {
    fn from(StoredExpr { sql, columns, sequences, uses, time_zone, created }: StoredExpr) -> StoredExpression {
        let sequences = sequences.into_iter().map(|(name, id)| (name, id.0)).collect();
        StoredExpression { sql, columns, sequences, uses: each(uses), time_zone, created: created.0 }
    }
}

impl From<StoredExpression> for StoredExpr {
    fn from(StoredExpression { sql, columns, sequences, uses, time_zone, created }: StoredExpression) -> StoredExpr {
        let sequences = sequences.into_iter().map(|(name, id)| (name, ObjectId(id))).collect();
        StoredExpr { sql, columns, sequences, uses: each(uses), time_zone, created: Timestamp(created) }
    }
}

impl From<Index> for StoredIndex {
    fn from(
        Index { id, name, keys, include, predicate, kind, nulls_not_distinct, timing, traits }: Index,
    ) -> StoredIndex {
        let (id, keys, predicate) = (id.0, each(keys), predicate.map(Into::into));
        StoredIndex { id, name, keys, include, predicate, kind, nulls_not_distinct, timing, traits: traits.into() }
    }
}

impl From<StoredIndex> for Index {
    fn from(stored: StoredIndex) -> Index {
        let StoredIndex { id, name, keys, include, predicate, kind, nulls_not_distinct, timing, traits } = stored;
        let (id, keys, predicate) = (ObjectId(id), each(keys), predicate.map(Into::into));
        Index { id, name, keys, include, predicate, kind, nulls_not_distinct, timing, traits: traits.into() }
    }
}

impl From<IndexTraits> for StoredTraits {
    fn from(IndexTraits { method, keys, options, clustered, replica_identity }: IndexTraits) -> StoredTraits {
        let keys = keys.into_iter().map(|KeyTraits { class, collation, operator }| [class, collation, operator]);
        StoredTraits { method: method.name().to_owned(), keys: keys.collect(), options, clustered, replica_identity }
    }
}

impl From<StoredTraits> for IndexTraits {
    fn from(StoredTraits { method, keys, options, clustered, replica_identity }: StoredTraits) -> IndexTraits {
        let keys = keys.into_iter().map(|[class, collation, operator]| KeyTraits { class, collation, operator });
        let method = IndexMethod::named(&method).unwrap_or_default();
        IndexTraits { method, keys: keys.collect(), options, clustered, replica_identity }
    }
}

impl From<IndexKey> for StoredKey {
    fn from(IndexKey { value, direction: Direction { descending, nulls_first } }: IndexKey) -> StoredKey {
        let value = match value {
            KeyValue::Column(position) => StoredKeyValue::Column(position),
            KeyValue::Expr(expr) => StoredKeyValue::Expr(expr.into()),
        };
        StoredKey { value, descending, nulls_first }
    }
}

impl From<StoredKey> for IndexKey {
    fn from(StoredKey { value, descending, nulls_first }: StoredKey) -> IndexKey {
        let value = match value {
            StoredKeyValue::Column(position) => KeyValue::Column(position),
            StoredKeyValue::Expr(expr) => KeyValue::Expr(expr.into()),
        };
        IndexKey { value, direction: Direction { descending, nulls_first } }
    }
}

impl From<Check> for StoredCheck {
    fn from(Check { id, name, expr, validated }: Check) -> StoredCheck {
        StoredCheck { id: id.0, name, expr: expr.into(), validated }
    }
}

impl From<StoredCheck> for Check {
    fn from(StoredCheck { id, name, expr, validated }: StoredCheck) -> Check {
        Check { id: ObjectId(id), name, expr: expr.into(), validated }
    }
}

impl From<ForeignKey> for StoredForeignKey {
    fn from(key: ForeignKey) -> StoredForeignKey {
        let ForeignKey { name, columns, parent_columns, delete_sets, .. } = key;
        let ForeignKey { match_full, on_update, on_delete, timing, validated, .. } = key;
        let (id, parent, parent_index) = (key.id.0, key.parent.0, key.parent_index.0);
        StoredForeignKey {
            id,
            name,
            columns,
            parent,
            parent_columns,
            parent_index,
            match_full,
            on_update,
            on_delete,
            delete_sets,
            timing,
            validated,
        }
    }
}

impl From<StoredForeignKey> for ForeignKey {
    fn from(key: StoredForeignKey) -> ForeignKey {
        let StoredForeignKey { name, columns, parent_columns, delete_sets, .. } = key;
        let StoredForeignKey { match_full, on_update, on_delete, timing, validated, .. } = key;
        let [id, parent, parent_index] = [key.id, key.parent, key.parent_index].map(ObjectId);
        ForeignKey {
            id,
            name,
            columns,
            parent,
            parent_columns,
            parent_index,
            match_full,
            on_update,
            on_delete,
            delete_sets,
            timing,
            validated,
        }
    }
}
