//! Runs the users' functions that a live view calls, on the view's thread and with its owner's rights.
//!
//! A view takes a row out by computing it again, so a function must give the same result each time. Its declaration is
//! not trusted for that. `survey` reads its body, and all that this calls, when the view is made; those objects then
//! stay as they are. `confinement` keeps a running call to them, and from writing, locking and reading the clock.
//!
//! A function that reads tables is a **lookup**. It runs at the commit of the step at hand, whose row versions the view
//! holds back anyway. It takes no lock, since a writer that holds one may be waiting for the view. A built-in function
//! that consults a table is a lookup too.

mod accumulator;
mod confinement;
mod survey;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use weir_exec::{Host, Origin};
use weir_functions::{Accumulator, RoutineCall, Routines, RowSource};
use weir_plan::{ObjectId, Reach, Table, ViewDefinition};
use weir_storage::{InPlace, LockMode, Position, TableId};
use weir_stream::Upkeep;
use weir_types::{Error, Interrupt, Result, Timestamp, Type, Value, error};

use self::accumulator::Folding;
pub use self::confinement::Confinement;
pub(super) use self::survey::Piece;
use super::Session;
use crate::database::Shared;
use crate::peers::UNLISTED;
use crate::settings::{SESSION_AUTHORIZATION, Settings};

/// How long one call may take, unless the owner has a `statement_timeout`. Writers wait once a view's backlog is full,
/// so one that never ends has to end the view.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

struct ViewCalls {
    shared: Weak<Shared>,
    database: ObjectId,
    view: ObjectId,
    reach: Arc<Reach>,
    /// The lookups, each with its name.
    lookups: Vec<(ObjectId, String)>,
    settings: Vec<(String, String)>,
    interrupt: Interrupt,
    position: AtomicU64,
    /// One for lookups, which follows the catalog, and one for the rest, which keeps its first. Each is opened by its
    /// first call, when the view's creation has committed.
    sessions: [Mutex<Option<Box<Session>>>; 2],
    _tables: Vec<InPlace>,
}

impl Session {
    /// Compiles a live view, with what it takes to call its functions.
    pub fn plan_upkeep(&mut self, view: Arc<Table>) -> Result<Upkeep> {
        if view.delegation().is_some() {
            return crate::delegate::plan_upkeep(self, view);
        }
        let calls = self.routines_of(&view)?;
        self.bind(&[], |environment| Upkeep::plan(view, environment, &self.shared.views, calls))
    }

    /// `None` if the view calls no user's function.
    pub fn routines_of(&mut self, view: &Table) -> Result<Option<Arc<dyn Routines>>> {
        let definition = view.definition().filter(|definition| !definition.reach.objects.is_empty());
        let calls = definition.map(|definition| ViewCalls::new(self, view.id, definition)).transpose()?;
        Ok(calls.map(|calls| Arc::new(calls) as Arc<dyn Routines>))
    }
}

impl ViewCalls {
    fn new(session: &mut Session, view: ObjectId, definition: &ViewDefinition) -> Result<ViewCalls> {
        let (catalog, reach) = (session.context.catalog.clone(), &definition.reach);
        let tables = reach.lookups.iter().filter(|id| catalog.relation(**id).is_some());
        let tables =
            tables.map(|id| Ok(session.storage().table(TableId(id.0), LockMode::AccessShare)?.keep_in_place()));
        let _tables = tables.collect::<Result<_>>()?;
        let of_users = reach.lookups.iter().filter_map(|id| Some((*id, catalog.routine(*id)?.name.clone())));
        let built_in = session.shared.functions.consultants().map(|(id, it)| (ObjectId(id), it.name.to_owned()));
        Ok(ViewCalls {
            _tables,
            shared: Arc::downgrade(&session.shared),
            database: catalog.database,
            view,
            reach: Arc::new(reach.clone()),
            lookups: of_users.chain(built_in).collect(),
            settings: settings_of(definition),
            interrupt: Interrupt::default(),
            position: AtomicU64::new(0),
            sessions: Default::default(),
        })
    }

    /// Each call is a transaction of its own, and leaves nothing behind.
    fn run<T>(&self, call: RoutineCall, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let is_lookup = self.lookup(call).is_some();
        let mut session = self.sessions[usize::from(is_lookup)].lock();
        let session = match &mut *session {
            Some(session) => session,
            none => none.insert(Box::new(self.open()?)),
        };
        if session.shared.store.table(TableId(self.view.0)).is_none() {
            return Err(gone());
        }
        self.interrupt.arm(session.context.effective().statement_timeout.or(Some(CALL_TIMEOUT)));
        if is_lookup {
            session.look_at(Position(self.position.load(Relaxed)), self.view)?;
        }
        let outcome = work(session);
        session.abort();
        session.notices.clear();
        session.raised = None;
        session.confinement.iter_mut().for_each(|confinement| confinement.tables.clear());
        outcome
    }

    fn open(&self) -> Result<Session> {
        let shared = self.shared.upgrade().ok_or_else(gone)?;
        let home = shared.homes.get(self.database).ok_or_else(gone)?;
        let catalog = home.catalog.load();
        let (owner, mut defaults) = (catalog.owner(self.view), catalog.starting_settings(catalog.owner(self.view)));
        // Any other could change a result from one start to the next.
        defaults.retain(|(name, _)| name == "statement_timeout");
        let settings = Settings::new(&defaults, &self.settings)?;
        let mut session = Session::new(shared, home, settings, UNLISTED, self.interrupt.clone());
        (session.base_version, session.context.catalog) = (catalog.version, catalog);
        session.context.login = owner;
        session.context.set_identity(SESSION_AUTHORIZATION, None, false)?;
        session.settings().end_transaction(true);
        (session.context.definer, session.context.is_restricted) = (Some(owner), true);
        session.context.locale.now = Timestamp::default();
        session.peer.is_lane.store(true, Relaxed);
        session.confinement = Some(Box::new(Confinement { reach: self.reach.clone(), tables: Vec::new() }));
        Ok(session)
    }
}

impl Routines for ViewCalls {
    fn value(&self, call: RoutineCall, arguments: &[Value], types: (&[Type], Type)) -> Result<Value> {
        self.run(call, |session| session.call_function(call, arguments, types, Origin::default()))
    }

    fn rows(&self, call: RoutineCall, arguments: &[Value], types: (&[Type], Type)) -> Result<Box<dyn RowSource>> {
        self.run(call, |session| session.call_set_function(call, arguments, types, Origin::default()))
    }

    fn accumulator(self: Arc<Self>, call: RoutineCall, types: &[Type]) -> Result<Box<dyn Accumulator>> {
        let aggregate = self.run(call, |session| session.fold(ObjectId(call.id), types, false))?;
        Ok(Box::new(Folding::new(self, call, aggregate)))
    }

    fn lookup(&self, call: RoutineCall) -> Option<&str> {
        self.lookups.iter().find(|(id, _)| id.0 == call.id).map(|(_, name)| name.as_str())
    }

    fn move_to(&self, position: u64) {
        self.position.store(position, Relaxed);
    }

    fn edition(&self) -> u64 {
        let position = Position(self.position.load(Relaxed));
        let Some(shared) = self.shared.upgrade() else { return position.0 };
        let tables = self.reach.lookups.iter().filter_map(|id| shared.store.table(TableId(id.0)));
        tables.map(|table| table.changed_at(position).0).max().unwrap_or(0)
    }

    fn stop(&self) {
        self.interrupt.terminate();
    }
}

/// Those under which the view was made.
pub fn settings_of(definition: &ViewDefinition) -> Vec<(String, String)> {
    let (zone, style) = definition.time_zone.split_once('\n').unwrap_or((&definition.time_zone, ""));
    let path = definition.search_path.iter().filter(|schema| !weir_plan::is_temporary(schema));
    let path = Vec::from_iter(path.map(|schema| weir_parser::quote_identifier(schema))).join(", ");
    let mut settings = vec![("search_path", path), ("TimeZone", zone.to_owned())];
    if let [dates, order, intervals, rest @ ..] = &Vec::from_iter(style.split(", "))[..] {
        settings.extend([("DateStyle", format!("{dates}, {order}")), ("IntervalStyle", (*intervals).to_owned())]);
        let name = |word: &str| if word == "escape" { "bytea_output" } else { "extra_float_digits" };
        settings.extend(rest.iter().map(|word| (name(word), (*word).to_owned())));
    }
    settings.extend([("weir.answer_from_views", "off".to_owned()), ("client_min_messages", "error".to_owned())]);
    settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn gone() -> Error {
    error!(QUERY_CANCELED, "the view has been stopped")
}
