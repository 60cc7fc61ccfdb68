//! Catalog objects, and the view of them that the binder needs.

use std::borrow::Cow;
use std::sync::Arc;

use weir_parser::ast::{ChangeKind, ReferentialAction, Timing};
use weir_types::{Field, Form, Meaning, Reg, Type, TypeLabel, Value};

use crate::{Direction, Expectation, Routine, StoredExpr};

/// The hint of a stream's hidden column that an added column has moved: where it was at first.
pub const FIRST_POSITION: &str = "first_position";
/// The hint of a live view's hidden column: the position of the time whose lateness it has.
pub const LATENESS_OF: &str = "lateness_of";

/// An object's stable id, which is also its `oid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub u32);

/// The catalog as one transaction sees it.
pub trait Catalog {
    /// With `None`, a statement needs no rights and no policy applies.
    fn authority(&self) -> Option<&dyn crate::Authority> {
        None
    }
    /// Set within a step of a dataflow.
    fn step(&self) -> Option<&crate::StepNames> {
        None
    }
    fn has_schema(&self, schema: &str) -> bool;
    fn table(&self, schema: &str, name: &str) -> Option<Arc<Table>>;
    /// The relation that has an index of this name.
    fn index_holder(&self, _schema: &str, _name: &str) -> Option<Arc<Table>> {
        None
    }
    /// Asked only to word an error: the names of a schema's full-text indexes.
    fn fulltext_indexes(&self, _schema: &str) -> Vec<String> {
        Vec::new()
    }
    /// Likewise: a hint for a relation that none of these schemas has.
    fn relation_hint(&self, _schemas: &[String], _name: &str) -> Option<String> {
        None
    }
    fn table_by_id(&self, id: ObjectId) -> Option<Arc<Table>>;
    /// The stream that `ISTREAM` or `CHANGES` of a table or live view reads, if the statement at hand has one.
    fn changes(&self, _source: &Arc<Table>, _kind: ChangeKind) -> Option<Arc<Table>> {
        None
    }
    /// The table or live view whose changes a stream gets.
    fn change_source(&self, _stream: ObjectId) -> Option<Arc<Table>> {
        None
    }
    /// The position of the column that a stream has a watermark for.
    fn event_time(&self, _stream: ObjectId) -> Option<usize> {
        None
    }
    fn sequence(&self, schema: &str, name: &str) -> Option<ObjectId>;
    /// An enum, composite type or domain, or the row type of a relation.
    fn defined_type(&self, _schema: &str, _name: &str) -> Option<Type> {
        None
    }
    fn defined_type_by_id(&self, _id: ObjectId) -> Option<Type> {
        None
    }
    fn domain(&self, _id: ObjectId) -> Option<Arc<Domain>> {
        None
    }
    /// The tables that have a foreign key to this one, which may be among them, in any order. Called when a write is
    /// planned, so it must be quick.
    fn children(&self, parent: ObjectId) -> Vec<Arc<Table>>;
    /// The plain and live views that name a relation, if a statement may be answered from live views. Called for each
    /// relation when a statement is planned, so it must be quick.
    fn views_over(&self, _relation: ObjectId) -> Vec<Arc<Table>> {
        Vec::new()
    }
    /// The expectation of this name in the first of these schemas that has one, with its table.
    fn expectation(&self, _schemas: &[String], _name: &str) -> Option<(Arc<Table>, Arc<Expectation>)> {
        None
    }
    /// The connection that a name with no schema means.
    fn connection(&self, _search_path: &[String], _name: &str) -> Option<Used> {
        None
    }

    fn connection_by_id(&self, _id: ObjectId) -> Option<Used> {
        None
    }

    /// A text search configuration or dictionary that is not built in.
    fn search_object(&self, _kind: Reg, _schema: &str, _name: &str) -> Option<ObjectId> {
        None
    }
    /// As SQL writes it under this search path.
    fn search_name(&self, _kind: Reg, _id: ObjectId, _search_path: &[String]) -> Option<String> {
        None
    }
    fn search_meaning(&self, _kind: Reg, _id: ObjectId) -> Option<Meaning> {
        None
    }

    /// The model that a string names, as SQL would write it.
    fn model(&self, _search_path: &[String], name: &str) -> weir_types::Result<Arc<dyn weir_functions::Model>> {
        Err(weir_types::error!(UNDEFINED_OBJECT, "model \"{name}\" does not exist"))
    }

    fn model_by_id(&self, _id: ObjectId) -> Option<Arc<dyn weir_functions::Model>> {
        None
    }

    /// The overloads of a function that users have defined.
    fn routines(&self, _schema: &str, _name: &str) -> Vec<Arc<Routine>> {
        Vec::new()
    }
    fn routine_by_id(&self, _id: ObjectId) -> Option<Arc<Routine>> {
        None
    }
    /// Whether a built-in function is also found in this schema, because its extension is installed there.
    fn lends_function(&self, _schema: &str, _name: &str) -> bool {
        false
    }
    /// Called once per scan when a statement is planned, so it must be quick.
    fn statistics(&self, table: &Table) -> Statistics;
}

/// Anything with columns that can be scanned: a table, stream, live view or system view.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    /// In stored order. Hidden columns come last.
    pub columns: Vec<TableColumn>,
    pub indexes: Vec<Index>,
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    /// By name: the order in which they fire.
    pub triggers: Vec<crate::Trigger>,
    /// Set by `DISABLE TRIGGER ALL`: its writes neither check foreign keys nor set off their actions.
    pub ignores_keys: bool,
    /// By name. They are objects of their own, and the catalog keeps this list in step with them.
    pub expected: Vec<Arc<Expectation>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableKind {
    Table {
        unlogged: bool,
    },
    Stream {
        unlogged: bool,
    },
    LiveView(ViewDefinition),
    /// Read by running its query. Storage has an empty table for it, which carries its locks.
    View {
        definition: ViewDefinition,
        check: Option<CheckOption>,
    },
    /// A table that only `REFRESH` writes.
    Materialized {
        definition: ViewDefinition,
        populated: bool,
    },
    /// The clusters of a table's rows, which only its keeper writes.
    Matcher(crate::Matcher),
    /// Its rows are computed by the host each time that it is scanned.
    System,
    /// A table of another database, as one statement has found it. It is in no catalog.
    Remote(crate::RemoteTable),
}

/// A view's query, with what it takes to bind it again to the same meaning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewDefinition {
    pub sql: String,
    pub search_path: Vec<String>,
    pub time_zone: String,
    /// The relations that the query names. Its names resolve among these alone.
    pub inputs: Vec<ViewInput>,
    pub uses: Vec<Used>,
    /// As for a [`StoredExpr`].
    pub sequences: Vec<(String, ObjectId)>,
    /// How long a live view keeps a row that can no longer change.
    pub retain: Option<std::time::Duration>,
    pub reach: Reach,
    /// The columns of the files and remote tables that it reads.
    pub files: Vec<crate::FileColumns>,
    /// Set for a live view of which another engine runs a part.
    pub delegation: Option<Box<Delegation>>,
}

/// The engine of a delegated view, and what the view has here for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Delegation {
    pub connection: ObjectId,
    pub dialect: Dialect,
    /// Whether `engine = 'auto'` has chosen it.
    pub is_auto: bool,
    /// Whether the view's rows stand for events, so that a view above rejects one that raises an error.
    pub is_of_events: bool,
    /// The pipe that feeds the engine, and that pipe's table of state.
    pub keeper: ObjectId,
    pub state: ObjectId,
    /// In storage alone: the live views that run before the engine, and the tables of its results.
    pub stages: Vec<ObjectId>,
    pub results: Vec<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Weir,
    Flink,
}

/// What the functions that a live view calls come to, however indirectly. Both lists are in order of id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// Those functions, and the functions, types and relations that they name.
    pub objects: Vec<ObjectId>,
    /// The relations among them that are read, and the functions that read any.
    pub lookups: Vec<ObjectId>,
}

/// Whether a written row must meet the conditions of the views beneath too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckOption {
    Local,
    Cascaded,
}

/// A function or a type that stored text names, under the name that it had then.
#[derive(Clone, Debug, PartialEq)]
pub struct Used {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
}

/// A relation under the names that it had when a view was made, so that renaming it or its columns, or adding one,
/// leaves the view's meaning alone.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewInput {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub columns: Vec<ViewInputColumn>,
    /// If set, the id and the columns are those of a change stream, and the names are those of its source.
    pub changes: Option<ChangeKind>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ViewInputColumn {
    pub name: String,
    pub hidden: bool,
    /// `None` if the query does not read it, so that it may be dropped or change type.
    pub position: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    pub name: String,
    pub ty: Type,
    pub not_null: bool,
    pub default: Option<StoredExpr>,
    /// Never together with a default.
    pub identity: Option<Identity>,
    /// `default` is then computed from the row, whenever that is written.
    pub generated: bool,
    /// Not part of `*`, and never written by a statement.
    pub hidden: bool,
    /// A dropped column keeps its place, so that no position ever changes. No name means it, and it is written as null.
    pub dropped: bool,
    /// What is recorded of it and changes nothing: `collation`, `statistics`, `storage`, `compression`, `n_distinct`.
    pub hints: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// `GENERATED ALWAYS`, not `BY DEFAULT`.
    pub always: bool,
    pub sequence: ObjectId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub id: ObjectId,
    pub name: String,
    pub keys: Vec<IndexKey>,
    /// The positions of the `INCLUDE` columns, which play no part in order or uniqueness.
    pub include: Vec<usize>,
    /// A partial index holds only the rows for which this is true.
    pub predicate: Option<StoredExpr>,
    pub kind: IndexKind,
    pub nulls_not_distinct: bool,
    /// Only a constraint's index can be deferrable.
    pub timing: Timing,
    pub traits: crate::IndexTraits,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexKey {
    pub value: KeyValue,
    pub direction: Direction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum KeyValue {
    /// A position in the table's columns.
    Column(usize),
    Expr(StoredExpr),
}

/// A row passes unless the expression is false.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub id: ObjectId,
    pub name: String,
    pub expr: StoredExpr,
    /// False while older rows may break it, after `NOT VALID`. New rows are checked either way.
    pub validated: bool,
}

/// What a domain adds to the type that it is over.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Domain {
    pub not_null: bool,
    pub default: Option<StoredExpr>,
    /// By name: the order in which they are tested.
    pub checks: Vec<Check>,
}

/// Held by the child, the table that refers.
#[derive(Clone, Debug, PartialEq)]
pub struct ForeignKey {
    pub id: ObjectId,
    pub name: String,
    /// Positions in the child.
    pub columns: Vec<usize>,
    pub parent: ObjectId,
    /// Positions in the parent, one for each of `columns`.
    pub parent_columns: Vec<usize>,
    /// The parent's unique index on just those columns, which it may have in another order.
    pub parent_index: ObjectId,
    pub match_full: bool,
    pub on_update: ReferentialAction,
    pub on_delete: ReferentialAction,
    /// The positions in the child that `ON DELETE SET NULL` or `SET DEFAULT` sets. Empty for all of `columns`.
    pub delete_sets: Vec<usize>,
    pub timing: Timing,
    /// As for a [`Check`].
    pub validated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    Plain,
    Unique,
    UniqueConstraint,
    PrimaryKey,
    Exclusion,
}

/// Estimates for planning. Nothing here may decide an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    pub rows: f64,
    /// By position in the table; may be shorter than its columns.
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStatistics {
    pub distinct: Option<f64>,
    /// The least and greatest value.
    pub range: Option<(Value, Value)>,
    /// The share of the rows that are null.
    pub nulls: Option<f64>,
}

impl ViewInput {
    /// With the positions that its columns have in `table` today. Only a stream's hidden ones ever move.
    pub fn aligned(&self, table: &Table) -> Cow<'_, ViewInput> {
        if !table.is_stream() {
            return Cow::Borrowed(self);
        }
        let mut input = self.clone();
        for column in input.columns.iter_mut().filter(|column| column.hidden) {
            column.position = column.position.map(|old| table.column_position(&column.name).unwrap_or(old));
        }
        Cow::Owned(input)
    }
}

impl ViewDefinition {
    /// The relations whose rows the query reads: its inputs, with each plain view among them replaced by its own.
    pub fn stored_inputs(&self, find: impl Fn(ObjectId) -> Option<Arc<Table>>) -> Vec<ObjectId> {
        let mut waiting: Vec<_> = self.inputs.iter().rev().map(|input| input.id).collect();
        let (mut seen, mut stored) = (std::collections::BTreeSet::new(), Vec::new());
        while let Some(id) = waiting.pop() {
            match find(id).as_ref().map(|table| &table.kind) {
                _ if !seen.insert(id) => {}
                Some(TableKind::View { definition, .. }) => waiting.extend(definition.inputs.iter().map(|it| it.id)),
                _ => stored.push(id),
            }
        }
        stored
    }
}

/// Whether a schema is that of some connection's temporary objects.
pub fn is_temporary(schema: &str) -> bool {
    schema.starts_with("pg_temp_")
}

impl Table {
    /// With no indexes and no constraints.
    pub fn new(id: ObjectId, schema: String, name: String, kind: TableKind, columns: Vec<TableColumn>) -> Table {
        Table {
            id,
            schema,
            name,
            kind,
            columns,
            indexes: Vec::new(),
            checks: Vec::new(),
            foreign_keys: Vec::new(),
            triggers: Vec::new(),
            ignores_keys: false,
            expected: Vec::new(),
        }
    }

    pub fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name && !column.dropped)
    }

    /// The columns of `*`, with their positions.
    pub fn visible_columns(&self) -> impl Iterator<Item = (usize, &TableColumn)> + Clone {
        self.columns.iter().enumerate().filter(|(_, column)| !column.hidden && !column.dropped)
    }

    /// The number of columns that are not hidden, the dropped ones among them.
    pub fn width(&self) -> usize {
        self.columns.iter().take_while(|column| !column.hidden).count()
    }

    /// The query of a view of any kind.
    pub fn definition(&self) -> Option<&ViewDefinition> {
        match &self.kind {
            TableKind::LiveView(definition)
            | TableKind::View { definition, .. }
            | TableKind::Materialized { definition, .. } => Some(definition),
            TableKind::Table { .. } | TableKind::Stream { .. } | TableKind::System | TableKind::Remote(_) => None,
            TableKind::Matcher(_) => None,
        }
    }

    pub fn delegation(&self) -> Option<&Delegation> {
        self.definition()?.delegation.as_deref()
    }

    /// The generated columns that read the column at this position.
    pub fn generated_from(&self, position: usize) -> impl Iterator<Item = (usize, &TableColumn)> {
        let reads = move |column: &TableColumn| column.generation().is_some_and(|it| it.columns.contains(&position));
        self.columns.iter().enumerate().filter(move |(_, column)| reads(column))
    }

    /// The type of its rows, which shares its id.
    pub fn row_type(&self) -> weir_types::Result<Type> {
        let label = TypeLabel { oid: self.id.0, schema: self.schema.clone(), name: self.name.clone() };
        let fields = self.visible_columns().map(|(_, column)| Field { name: column.name.clone(), ty: column.ty });
        Type::define(Some(label), Form::Row(Some(fields.collect())))
    }

    pub fn has_domains(&self) -> bool {
        self.visible_columns().any(|(_, column)| column.ty.holds_domain())
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.kind, TableKind::Stream { .. })
    }

    pub fn is_unlogged(&self) -> bool {
        matches!(self.kind, TableKind::Table { unlogged: true } | TableKind::Stream { unlogged: true })
    }

    /// What users call this kind of object.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            TableKind::Table { .. } => "table",
            TableKind::Stream { .. } => "stream",
            TableKind::LiveView(_) => "live view",
            TableKind::View { .. } => "view",
            TableKind::Materialized { .. } => "materialized view",
            TableKind::Matcher(_) => "matcher",
            TableKind::System if self.is_private() => "stream",
            TableKind::System => "system view",
            TableKind::Remote(_) => "remote table",
        }
    }
}

impl TableColumn {
    pub fn hint(&self, name: &str) -> Option<&str> {
        self.hints.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn set_hint(&mut self, name: &str, value: Option<&str>) {
        self.hints.retain(|(known, _)| known != name);
        self.hints.extend(value.map(|value| (name.to_owned(), value.to_owned())));
    }

    pub fn generation(&self) -> Option<&StoredExpr> {
        self.default.as_ref().filter(|_| self.generated)
    }

    pub fn new(name: impl Into<String>, ty: Type) -> TableColumn {
        TableColumn {
            name: name.into(),
            ty,
            not_null: false,
            default: None,
            identity: None,
            generated: false,
            hidden: false,
            dropped: false,
            hints: Vec::new(),
        }
    }
}

impl IndexKey {
    /// Ascending, with nulls last.
    pub fn of_column(position: usize) -> IndexKey {
        IndexKey { value: KeyValue::Column(position), direction: Direction { descending: false, nulls_first: false } }
    }

    pub fn column(&self) -> Option<usize> {
        if let KeyValue::Column(position) = self.value { Some(position) } else { None }
    }
}

impl Index {
    /// The keys' positions in the table, if all are plain columns.
    pub fn columns(&self) -> Option<Vec<usize>> {
        self.keys.iter().map(IndexKey::column).collect()
    }

    /// Whether a key, an included column or the predicate reads the column at this position.
    pub fn reads(&self, position: usize) -> bool {
        let in_key = |key: &IndexKey| match &key.value {
            KeyValue::Column(column) => *column == position,
            KeyValue::Expr(expr) => expr.columns.contains(&position),
        };
        self.keys.iter().any(in_key)
            || self.include.contains(&position)
            || self.predicate.as_ref().is_some_and(|predicate| predicate.columns.contains(&position))
    }

    pub fn is_unique(&self) -> bool {
        !matches!(self.kind, IndexKind::Plain | IndexKind::Exclusion)
    }
}
