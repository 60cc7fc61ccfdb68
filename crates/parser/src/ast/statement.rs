//! Whole statements, and those that steer a connection.

use super::{
    AlterFunction, AlterSequence, AlterTable, Comment, CopyFrom, CopyTo, CreateFunction, CreateIndex, CreateLiveView,
    CreateMaterializedView, CreateSchema, CreateSequence, CreateStream, CreateTable, CreateTableAs, CreateView,
    Declare, Delete, DropFunctions, DropObjects, Expr, Fetch, Ident, Insert, NamedOption, ObjectName, Query, Refresh,
    Rename, Sourced, Truncate, TypeName, Update,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<super::Merge>),
    CopyFrom(Box<CopyFrom>),
    CopyTo(Box<CopyTo>),
    Import(Box<super::Import>),
    Sync(Box<super::Synchronize>),
    CreateTable(Box<CreateTable>),
    CreateTableAs(Box<CreateTableAs>),
    CreateTableAsExecute(Box<CreateTableAs<Execute>>),
    CreateIndex(Box<CreateIndex>),
    CreateStream(Box<CreateStream>),
    CreateLiveView(Box<CreateLiveView>),
    Dataflow(Box<super::DataflowStatement>),
    Expectation(Box<super::ExpectationStatement>),
    Matcher(Box<super::MatcherStatement>),
    Model(Box<super::ModelStatement>),
    Federation(Box<super::FederationStatement>),
    Job(Box<super::JobStatement>),
    TextSearch(Box<super::SearchStatement>),
    RunJob(Box<super::RunJob>),
    CreateToken(Box<super::CreateToken>),
    AlterToken(Box<super::AlterToken>),
    DropNamed(super::DropNamed),
    CreateSchema(CreateSchema),
    Drop(DropObjects),
    Type(Box<super::TypeStatement>),
    Truncate(Truncate),
    Access(Box<super::AccessStatement>),
    Database(Box<super::DatabaseStatement>),
    Extension(Box<super::ExtensionStatement>),
    AlterTable(Box<AlterTable>),
    CreateSequence(Box<CreateSequence>),
    AlterSequence(Box<AlterSequence>),
    Rename(Box<Rename>),
    RenameSchema {
        name: Ident,
        to: Ident,
    },
    CreateView(Box<CreateView>),
    CreateMaterializedView(Box<CreateMaterializedView>),
    Refresh(Box<Refresh>),
    CreateFunction(Box<CreateFunction>),
    AlterFunction(Box<AlterFunction>),
    DropFunctions(DropFunctions),
    CreateAggregate(Box<super::CreateAggregate>),
    Trigger(Box<super::TriggerStatement>),
    /// Of a procedure.
    Call(Box<super::Call>),
    Do(Box<super::Do>),
    Comment(Box<Comment>),
    Reindex(Box<super::Reindex>),
    Statistics(Box<super::StatisticsStatement>),
    Cluster(Box<super::Cluster>),
    Declare(Box<Declare>),
    DeclareSubscription(Box<Declare<super::Subscribe>>),
    Subscribe(Box<super::Subscribe>),
    Fetch(Fetch),
    /// `None` is `CLOSE ALL`.
    Close(Option<Ident>),
    Listen(Ident),
    /// `None` is `UNLISTEN *`.
    Unlisten(Option<Ident>),
    Notify {
        channel: Ident,
        payload: String,
    },
    DiscardTemp,
    /// `start` tells `START TRANSACTION` from `BEGIN`: their command tags differ.
    Begin {
        modes: TransactionModes,
        start: bool,
    },
    /// `chain` is `AND CHAIN`.
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    Savepoint(Ident),
    Release(Ident),
    RollbackTo(Ident),
    Lock(LockTables),
    /// No names is `ALL`.
    SetConstraints {
        names: Vec<ObjectName>,
        deferred: bool,
    },
    SetTransaction(TransactionModes),
    SetSnapshot(String),
    /// `SET SESSION CHARACTERISTICS AS TRANSACTION`
    SetSessionCharacteristics(TransactionModes),
    Set(Set),
    /// `None` is `RESET ALL`.
    Reset(Option<Ident>),
    /// `None` is `SHOW ALL`. The forms of several words are `timezone`, `transaction_isolation` and
    /// `session_authorization`, here and in `RESET`.
    Show(Option<Ident>),
    /// The object is named as in `COMMENT ON`.
    ShowCreate(Box<super::Commented>),
    Deployment(Box<super::Deployment>),
    /// `SHOW TABLES FROM connection`
    ShowTables(super::ObjectName),
    Prepare(Box<Prepare>),
    Execute(Execute),
    /// `None` is `DEALLOCATE ALL`.
    Deallocate(Option<Ident>),
    DiscardAll,
    DiscardSequences,
    DiscardPlans,
    Explain(Box<Explain>),
    Vacuum(Maintenance),
    Analyze(Maintenance),
    Checkpoint,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransactionModes {
    pub isolation: Option<Isolation>,
    pub read_only: Option<bool>,
    pub deferrable: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    ReadUncommitted,
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

/// `LOCK TABLE`
#[derive(Clone, Debug, PartialEq)]
pub struct LockTables {
    pub tables: Vec<ObjectName>,
    pub mode: TableLockMode,
    pub nowait: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableLockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}

/// `SET TIME ZONE`, `SET SCHEMA` and `SET NAMES` set `timezone`, `search_path` and `client_encoding`.
#[derive(Clone, Debug, PartialEq)]
pub struct Set {
    /// A qualified name such as `weir.engine` keeps its dot.
    pub name: Ident,
    /// Strings, words and signed numbers, as text. Empty for `DEFAULT`.
    pub values: Vec<String>,
    pub local: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prepare {
    pub name: Ident,
    pub parameter_types: Vec<TypeName>,
    /// A query, `INSERT`, `UPDATE` or `DELETE`.
    pub statement: Sourced<Statement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Execute {
    pub name: Ident,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Explain {
    /// `EXPLAIN ANALYZE VERBOSE` is the options `analyze` and `verbose`, with no values.
    pub options: Vec<NamedOption>,
    /// A query, `INSERT`, `UPDATE`, `DELETE`, `EXECUTE` or `CREATE TABLE AS`.
    pub statement: Statement,
}

/// `VACUUM` or `ANALYZE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Maintenance {
    /// The bare words `FULL`, `FREEZE`, `VERBOSE` and `ANALYZE` are options with no values.
    pub options: Vec<NamedOption>,
    /// Empty for all tables.
    pub tables: Vec<MaintainedTable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MaintainedTable {
    pub name: ObjectName,
    pub columns: Vec<Ident>,
}

impl Statement {
    /// Whether it is compiled to a plan, and so is not a command.
    pub fn has_plan(&self) -> bool {
        use Statement::{Call, Delete, Insert, Merge, Query, Update};
        matches!(self, Query(_) | Insert(_) | Update(_) | Delete(_) | Merge(_) | Call(_))
    }
}
