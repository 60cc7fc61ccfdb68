//! What one connection has done. Only its own thread writes to it, so a statement touches nothing that is shared.

use weir_parser::ast::Statement;

use super::histogram::{Counter, Histogram};

#[derive(Default)]
pub struct Tally {
    /// By [`Kind`].
    pub statements: [Statements; Kind::NAMES.len()],
    pub commits: Counter,
    pub rollbacks: Counter,
    pub rows_returned: Counter,
    /// 1 once a client has logged in, which the sum over all connections needs.
    pub logins: Counter,
}

#[derive(Default)]
pub struct Statements {
    pub succeeded: Counter,
    pub failed: Counter,
    pub durations: Histogram,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Select,
    Insert,
    Update,
    Delete,
    Merge,
    Copy,
    Call,
    Transaction,
    Ddl,
    Other,
}

impl Tally {
    pub fn absorb(&self, other: &Tally) {
        for (own, other) in self.statements.iter().zip(&other.statements) {
            own.succeeded.add(other.succeeded.get());
            own.failed.add(other.failed.get());
            own.durations.absorb(&other.durations);
        }
        self.commits.add(other.commits.get());
        self.rollbacks.add(other.rollbacks.get());
        self.rows_returned.add(other.rows_returned.get());
        self.logins.add(other.logins.get());
    }
}

impl Kind {
    pub const NAMES: [&str; 10] =
        ["select", "insert", "update", "delete", "merge", "copy", "call", "transaction", "ddl", "other"];

    /// By the command in a plan's tag.
    #[inline]
    pub fn of_plan(command: &str) -> Kind {
        match command {
            "SELECT" => Kind::Select,
            "INSERT" => Kind::Insert,
            "UPDATE" => Kind::Update,
            "DELETE" => Kind::Delete,
            "MERGE" => Kind::Merge,
            "CALL" => Kind::Call,
            _ => Kind::Other,
        }
    }

    pub fn of(statement: &Statement) -> Kind {
        use Statement as S;
        match statement {
            S::Query(_) => Kind::Select,
            S::Insert(_) => Kind::Insert,
            S::Update(_) => Kind::Update,
            S::Delete(_) => Kind::Delete,
            S::Merge(_) | S::Sync(_) => Kind::Merge,
            S::CopyFrom(_) | S::CopyTo(_) | S::Import(_) => Kind::Copy,
            S::Call(_) | S::Do(_) | S::RunJob(_) => Kind::Call,
            S::Begin { .. } | S::Commit { .. } | S::Rollback { .. } => Kind::Transaction,
            S::Savepoint(_) | S::Release(_) | S::RollbackTo(_) => Kind::Transaction,
            S::SetTransaction(_) | S::SetSnapshot(_) | S::SetConstraints { .. } | S::Lock(_) => Kind::Transaction,
            S::Set(_) | S::Reset(_) | S::SetSessionCharacteristics(_) => Kind::Other,
            S::Show(_) | S::ShowCreate(_) | S::ShowTables(_) | S::Explain(_) => Kind::Other,
            S::Deployment(it) if matches!(**it, weir_parser::ast::Deployment::Apply(..)) => Kind::Ddl,
            S::Deployment(_) => Kind::Other,
            S::Declare(_) | S::DeclareSubscription(_) | S::Subscribe(_) | S::Fetch(_) | S::Close(_) => Kind::Other,
            S::Listen(_) | S::Unlisten(_) | S::Notify { .. } => Kind::Other,
            S::Prepare(_) | S::Execute(_) | S::Deallocate(_) => Kind::Other,
            S::DiscardAll | S::DiscardPlans | S::DiscardSequences | S::DiscardTemp => Kind::Other,
            S::Vacuum(_) | S::Analyze(_) | S::Checkpoint => Kind::Other,
            _ => Kind::Ddl,
        }
    }
}
