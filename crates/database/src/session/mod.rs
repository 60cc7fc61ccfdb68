//! The state behind a connection, which statements work on: its transaction, settings and prepared statements.

mod aggregate;
mod answer;
mod backend;
mod consult;
mod context;
mod current_row;
mod cursor;
mod direct_call;
mod follow;
mod monitor;
mod object_names;
mod planning;
mod plpgsql;
mod prepared;
mod routine;
mod running;
mod savepoint;
mod sequences;
mod shapes;
mod snapshots;
mod sql_function;
mod step;
mod subscription;
mod text_search;
mod transaction;
mod view_calls;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

pub use consult::Digests;
pub use context::SessionContext;
pub use cursor::OpenCursor;
pub use follow::{Follower, Outset};
use hashbrown::HashMap;
use monitor::Monitors;
pub use planning::{Arguments, Compiled, Conditions, Stamp, Style, result_column};
pub use plpgsql::{CodeCache, INLINE, RAISED};
pub use prepared::{Body, Prepared};
use routine::Calls;
pub use routine::{command_name, steers_transaction, uses_client};
pub use running::Running;
pub use snapshots::Exports;
pub use step::{InStep, Logbook};
pub use subscription::{Subscriber, fetch_deadline, subscription_parameters};
pub use text_search::{TS_REWRITE, TS_STAT};
pub use transaction::Block;
use transaction::Work;
pub use view_calls::settings_of;
use weir_exec::{Deferred, Firing, Host, Origin, Rules};
use weir_functions::{Backend, Context, RoutineCall, RowSource};
use weir_parser::ast::OnCommit;
use weir_plan::{ObjectId, Table};
use weir_storage::{Position, Transaction};
use weir_types::{Budget, Error, Interrupt, Reservation, Result, SqlState, Type, Value};

use crate::cache::Key;
use crate::database::Shared;
use crate::ddl::temporary;
use crate::homes::Home;
use crate::peers::Peer;
use crate::settings::{Modes, Settings};
use crate::{Client, Severity, stack, system};

/// How long a connection that ends waits to drop its temporary objects.
const FAREWELL: Duration = Duration::from_secs(10);

pub struct Session {
    pub context: SessionContext,
    pub statements: HashMap<String, Arc<Prepared>>,
    pub monitors: Monitors,
    pub cursors: HashMap<String, OpenCursor>,
    /// The temporary tables that each commit empties or drops.
    pub on_commit: Vec<(ObjectId, OnCommit)>,
    /// Whether it has a channel to listen on.
    pub listens: bool,
    pub peer: Arc<Peer>,
    /// Set if it is a lane of a dataflow.
    pub stage: Option<Box<crate::dataflow::Stage>>,
    pub step: Option<InStep>,
    /// Set if it runs the functions of a live view.
    confinement: Option<Box<view_calls::Confinement>>,
    calls: Calls,
    /// That of the statement at hand.
    pub key: Key,
    pub block: Block,
    /// Whether the statement at hand is one of several sent together, which makes an implicit block of them.
    pub in_batch: bool,
    /// Whether it is a step of a deployment.
    pub is_applying: bool,
    /// The modes that `AND CHAIN` has started the block with.
    pub inherited_modes: Option<Box<Modes>>,
    /// Counts savepoints, and so tells what came before one from what came after.
    pub era: u64,
    /// Set when a transaction ends or goes back to a savepoint: portals from this era on are to be closed.
    pub undone: Option<u64>,
    work: Work,
    /// The version of the committed catalog that `context.catalog` is derived from.
    base_version: u64,
    /// The last commit that this connection has seen or made. It never reads from before it.
    seen: Position,
    /// The relations that the last binding found, if it failed.
    found: RefCell<Vec<Arc<Table>>>,
    pub offers: crate::catalog::Offers,
    /// The compiled constraints of the tables that it has written, for as long as `context.catalog` stays as it is.
    rules: HashMap<ObjectId, Arc<Rules>>,
    /// While it is set, it gathers each committed catalog that the connection takes up.
    witnessed: Option<Vec<Arc<crate::catalog::Catalog>>>,
    notices: Vec<(Severity, Error)>,
    /// For those of them that functions have raised.
    raised: Option<Reservation>,
    /// Last, so that the transaction is rolled back before the database may close.
    pub shared: Arc<Shared>,
}

impl Session {
    pub fn new(
        shared: Arc<Shared>,
        home: Arc<Home>,
        settings: Settings,
        process_id: i32,
        interrupt: Interrupt,
    ) -> Session {
        let catalog = home.catalog.load();
        let mut session = Session {
            base_version: catalog.version,
            peer: shared.peers.join(process_id, catalog.database, interrupt.clone()),
            context: SessionContext::new(
                (home, catalog),
                shared.store.sequences(),
                settings,
                process_id,
                interrupt,
                shared.budget.clone(),
                shared.peers.clone(),
            ),
            statements: HashMap::new(),
            monitors: Monitors::default(),
            key: Key::default(),
            cursors: HashMap::new(),
            on_commit: Vec::new(),
            listens: false,
            stage: None,
            step: None,
            confinement: None,
            calls: Calls::default(),
            block: Block::None,
            in_batch: false,
            is_applying: false,
            inherited_modes: None,
            era: 0,
            undone: None,
            work: Work::default(),
            seen: Position(0),
            found: RefCell::default(),
            offers: Default::default(),
            rules: HashMap::new(),
            witnessed: None,
            notices: Vec::new(),
            raised: None,
            shared,
        };
        session.context.shared = Arc::downgrade(&session.shared);
        session
    }

    pub fn settings(&mut self) -> &mut Settings {
        self.context.settings.get_mut()
    }

    pub fn notice(&mut self, code: SqlState, message: String) {
        self.report(Severity::Notice, Error::new(code, message));
    }

    /// Queues a message, if the client wants those of its severity.
    pub fn report(&mut self, severity: Severity, message: Error) {
        if self.wants(severity) {
            self.notices.push((severity, message));
        }
    }

    /// Does nothing in the middle of a statement, where the client is out of reach.
    #[inline]
    pub fn send_notices(&mut self, client: &mut dyn Client) -> Result<()> {
        for notice in std::mem::take(self.context.notices.get_mut()) {
            self.report(Severity::Notice, notice);
        }
        if self.notices.is_empty() || self.calls.is_within_statement() {
            return Ok(());
        }
        self.raised = None;
        self.notices.drain(..).try_for_each(|(severity, notice)| client.notice(severity, &notice))
    }

    /// For a client that has no place for them.
    pub fn forget_notices(&mut self) {
        self.raised = None;
        self.context.notices.get_mut().clear();
        self.notices.clear();
    }

    /// Whether a cursor, or a statement that waits for a function, reads or writes the table.
    pub fn is_using(&self, table: ObjectId) -> bool {
        self.calls.uses(table) || self.cursors.values().any(|cursor| cursor.reads(table))
    }

    fn wants(&self, severity: Severity) -> bool {
        severity == Severity::Info || self.context.effective().least_severity.is_some_and(|least| severity >= least)
    }

    /// Queues one of the messages that a function may send without end.
    fn raise(&mut self, severity: Severity, message: Error) -> Result<()> {
        let texts = [&message.detail, &message.hint, &message.context].into_iter().flatten().chain([&message.message]);
        let bytes = size_of_val(&*message) + texts.map(String::len).sum::<usize>();
        self.raised.get_or_insert_with(|| self.shared.budget.reservation()).grow(bytes)?;
        self.notices.push((severity, message));
        Ok(())
    }
}

impl Host for Session {
    fn context(&self) -> &dyn Context {
        &self.context
    }

    fn transaction(&mut self) -> &mut Transaction {
        self.storage()
    }

    fn budget(&self) -> &Budget {
        &self.shared.budget
    }

    fn ask_matcher(
        &mut self,
        what: weir_functions::Intrinsic,
        arguments: &[Value],
        read: &[bool],
        origin: weir_exec::Origin<'_>,
    ) -> Result<Box<dyn weir_functions::RowSource>> {
        crate::matcher::answer(self, what, arguments, read, origin)
    }

    fn crew(&self) -> weir_types::Crew {
        self.shared.crew(&self.context.interrupt)
    }

    fn origin(&self) -> Option<String> {
        self.peer.duty.get().map(|_| self.peer.activity.lock().application.clone())
    }

    fn remark(&mut self, notice: Error) {
        self.report(Severity::Notice, notice);
    }

    fn deferred(&mut self) -> &mut Deferred {
        &mut self.work.deferred
    }

    fn rules(&mut self, table: ObjectId) -> Result<Option<Arc<Rules>>> {
        self.refresh_catalog();
        if let Some(rules) = self.rules.get(&table) {
            return Ok(Some(rules.clone()));
        }
        let rules = self.bind(&[], |environment| Rules::compile(table, environment))?.map(Arc::new);
        rules.iter().try_for_each(|rules| self.check_needs(rules.needs()))?;
        self.rules.extend(rules.clone().map(|rules| (table, rules)));
        Ok(rules)
    }

    fn call_function(
        &mut self,
        call: RoutineCall,
        arguments: &[Value],
        types: (&[Type], Type),
        origin: Origin<'_>,
    ) -> Result<Value> {
        if call.consults() {
            return self.consult(call, arguments, origin, |it, context| it.call(arguments, types.0, types.1, context));
        }
        Ok(self.call_within(ObjectId(call.id), arguments, types, origin)?.value)
    }

    fn call_set_function(
        &mut self,
        call: RoutineCall,
        arguments: &[Value],
        types: (&[Type], Type),
        origin: Origin<'_>,
    ) -> Result<Box<dyn RowSource>> {
        if call.consults() {
            return self.consult(call, arguments, origin, |it, context| it.rows(arguments, types.0, types.1, context));
        }
        let returned = self.call_within(ObjectId(call.id), arguments, types, origin)?;
        Ok(if call.id == TS_STAT.0 { Box::new(text_search::Records(returned)) } else { Box::new(returned) })
    }

    fn user_aggregate(
        &mut self,
        call: RoutineCall,
        types: &[Type],
        moves: bool,
    ) -> Result<Arc<dyn weir_exec::UserAggregate>> {
        self.fold(ObjectId(call.id), types, moves)
    }

    fn fire(&mut self, firing: &Firing<'_>) -> Result<Value> {
        self.fire_trigger(firing)
    }

    fn remotes(&mut self) -> Result<Box<dyn weir_exec::Remotes>> {
        Ok(Box::new(crate::remote::Run::new(self)))
    }

    fn is_replica(&self) -> bool {
        self.context.effective().is_replica
    }

    fn emit(&mut self, table: &Table, row: weir_storage::Row) -> Result<()> {
        self.stage()?.emit(table.id, row)
    }

    fn system_rows(&mut self, table: &Table) -> Result<Vec<weir_storage::Row>> {
        if table.is_private() {
            return Ok(self.stage()?.rows(table.id).unwrap_or_default());
        }
        // A transaction with one snapshot reads one state of the catalogs, unless it has changed them itself.
        let is_catalog = matches!(&*table.schema, "pg_catalog" | "information_schema") && self.work.changes.is_empty();
        let Some(first) = self.work.first_catalog.clone().filter(|_| is_catalog) else {
            return system::rows(self, table);
        };
        let current = std::mem::replace(&mut self.context.catalog, first);
        let rows = system::rows(self, table);
        self.context.catalog = current;
        rows
    }

    fn event_rows(&mut self, table: &Table) -> Result<Option<Vec<weir_storage::Row>>> {
        Ok(self.stage.as_ref().map_or_else(|| self.monitors.events(), |stage| stage.rows(table.id)))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.block != Block::None && self.context.temp_schema.is_none() {
            self.count_rollback();
        }
        if self.context.temp_schema.is_some() && self.shared.is_open() {
            // The connection's own interrupt may be what has ended it.
            self.context.interrupt = Interrupt::default();
            self.context.interrupt.arm(Some(FAREWELL));
            let dropped =
                stack::deep(|| self.rollback().and_then(|()| temporary::discard(self)).and_then(|()| self.commit()));
            if let Err(error) = dropped {
                tracing::warn!("temporary objects stay until the next start: {error}");
            }
        }
        // Whoever waits to drop the database finds none of this connection's locks.
        self.work.storage = None;
        self.context.rewind_claims(Default::default());
        self.context.unlock_all();
        self.context.home.channels.leave(self.context.process_id);
        self.shared.peers.leave(self.context.process_id);
        self.shared.forget_connection(self.context.process_id);
    }
}
