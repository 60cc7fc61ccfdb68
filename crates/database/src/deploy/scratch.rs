//! An empty database in memory, to try definitions in. Its one transaction never commits, so no dataflow, job, source,
//! sink or live view in it ever starts.

use std::sync::Arc;

use parking_lot::Mutex;
use weir_parser::ast::{AccessStatement, PrivilegeChange, Statement};
use weir_plan::ObjectId;
use weir_types::{Result, SqlState, error};

use super::recall::Recalled;
use crate::catalog::role::{READ_SERVER_FILES, WRITE_SERVER_FILES};
use crate::catalog::{Catalog, ConnectionEntry, Pipe};
use crate::database::Shared;
use crate::federation::Linked;
use crate::session::{Arguments, Session};
use crate::{Database, Files, Options, access, ddl};

pub struct Scratch {
    /// First, so that it ends before its database does.
    pub session: Session,
    _database: Database,
}

/// The server that a scratch database stands in for.
pub struct Original {
    shared: Arc<Shared>,
    catalog: Arc<Catalog>,
    /// Whether whoever deploys may reach any system. All run as a superuser in the scratch database.
    is_trusted: bool,
    /// For the statement at hand.
    pub(super) recalled: Mutex<Recalled>,
}

impl Scratch {
    pub fn beside(target: &Session) -> Result<Scratch> {
        let (shared, catalog, role) = (target.shared.clone(), target.context.catalog.clone(), target.context.role());
        let has_files = [READ_SERVER_FILES, WRITE_SERVER_FILES].iter().all(|group| catalog.acts_as(role, *group));
        let files = if has_files { shared.files.clone() } else { Files::Under(Vec::new()) };
        let (budget, connectors) = (shared.budget.clone(), shared.links.connectors());
        let database = Database::open(Options { budget, files, connectors, ..Options::default() })?;
        let mut session = database.own_session(target.context.interrupt.clone())?;
        session.context.locale.now = target.context.locale.now;
        session.settings().set("check_function_bodies", Some("off"), false)?;
        let original =
            Original { shared, catalog, is_trusted: target.context.is_superuser(), recalled: Mutex::default() };
        session.shared.links.original.get_or_init(|| original);
        Ok(Scratch { session, _database: database })
    }
}

impl Original {
    /// Unless whoever deploys may define connections, each is the server's own of that name, whatever the files say.
    pub fn lent(&self, connection: &ConnectionEntry) -> Option<Result<Arc<Linked>>> {
        let is_twin = |it: &&Arc<ConnectionEntry>| (&it.schema, &it.name) == (&connection.schema, &connection.name);
        (!self.is_trusted).then(|| match self.catalog.connections().find(is_twin) {
            Some(twin) => self.shared.links.get(&self.catalog, twin.id),
            None => Err(error!(INSUFFICIENT_PRIVILEGE, "must be superuser to create a connection")),
        })
    }

    /// If the server has this very pipe, the other system need not be asked about it. Gives the relations that it uses.
    pub fn vouches_for(&self, pipe: &Pipe, scratch: &Catalog) -> Option<Vec<ObjectId>> {
        let is_twin = |it: &&Arc<Pipe>| it.duty == pipe.duty && (&it.schema, &it.name) == (&pipe.schema, &pipe.name);
        let twin = self.catalog.pipes().find(is_twin)?;
        let (theirs, own) = (&twin.options.0, &pipe.options.0);
        if theirs.len() != own.len() || !own.iter().all(|option| theirs.contains(option)) {
            return None;
        }
        let namesake = |id: &ObjectId| {
            let table = &self.catalog.relation(*id)?.table;
            Some(scratch.holder(&table.schema, &table.name)?.table.id)
        };
        twin.uses.iter().map(namesake).collect()
    }
}

/// Runs DDL. A grant is made in the name of the role that it says it is by, if the current one may become that.
pub fn execute(session: &mut Session, statement: &Statement) -> Result<()> {
    let mut role = session.context.role();
    if let Statement::Access(access) = statement
        && let AccessStatement::Privileges(_, PrivilegeChange { grantor: Some(grantor), .. }) = &**access
    {
        role = session.context.role_named(grantor)?.id;
        session.context.require_member(role)?;
    }
    session.context.interrupt.check()?;
    session.adopt_sequences();
    let run = |session: &mut Session| ddl::run(session, statement, Arguments::default());
    session.as_role(role, |session| access::guarded(session, statement, run)).map(drop)
}

/// Undoes work that fails. The outer error is one that no other order of the statements would cure.
pub fn attempt<T>(session: &mut Session, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<Result<T>> {
    let mark = session.begin_subtransaction()?;
    let outcome = work(session);
    session.end_subtransaction(mark, outcome.is_ok());
    match outcome {
        // The classes of a lack of resources, and of a cancellation.
        Err(error) if matches!(&error.code.as_str()[..2], "53" | "57") => Err(error),
        outcome => Ok(outcome),
    }
}

/// Whether an error says only that something is not there yet, or not gone yet.
pub fn is_premature(code: SqlState) -> bool {
    [
        SqlState::UNDEFINED_TABLE,
        SqlState::UNDEFINED_OBJECT,
        SqlState::UNDEFINED_FUNCTION,
        SqlState::UNDEFINED_COLUMN,
        SqlState::INVALID_SCHEMA_NAME,
        SqlState::INVALID_FOREIGN_KEY,
        SqlState::INVALID_TEXT_REPRESENTATION,
        SqlState::DUPLICATE_TABLE,
        SqlState::DUPLICATE_OBJECT,
    ]
    .contains(&code)
}
