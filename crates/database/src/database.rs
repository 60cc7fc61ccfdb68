//! Opening and closing a database, and what its connections share.
//!
//! Storage recovers rows and the catalog's stored objects. From those, opening rebuilds what storage does not keep: the
//! catalog snapshot, every index, the upkeep of every live view, the lanes of every dataflow, the workers of sources and
//! sinks, and the schedule of jobs.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use parking_lot::Mutex;
use weir_exec::Engine;
use weir_functions::{FixedContext, Registry};
use weir_link::Connector;
use weir_link::model::{Hub, Transformers};
use weir_plan::{Environment, ObjectId, TableKind};
use weir_storage::{Disk, FailureHandler, Folder, LockMode, Store, TableId};
use weir_stream::Views;
use weir_types::{Budget, Clock, Crew, Error, Interrupt, Result, SystemClock, error};

use crate::cache::PlanCache;
use crate::catalog::{Catalog, MAIN, Object, Planning, Role, SUPERUSER, stored};
use crate::dataflow::Dataflows;
use crate::federation::{Links, Vault};
use crate::homes::{self, Home, Homes};
use crate::job::Jobs;
use crate::metrics::Traffic;
use crate::model::Models;
use crate::peers::Peers;
use crate::pipe::Pipes;
use crate::session::Session;
use crate::settings::Settings;
use crate::transfer::idempotency;
use crate::{Connection, Files, TokenLogin, access, ddl, stack};

/// The name of the first database, and of the first superuser.
pub const NAME: &str = "weir";

/// An open database. Clones share it, and it closes when the last clone and the last connection are dropped.
#[derive(Clone)]
pub struct Database(Arc<Opening>);

/// What users hold. Dataflows, jobs and live views share the rest, so the database closes when this goes.
pub(crate) struct Opening(Arc<Shared>);

pub struct Options {
    /// The data folder, created if it is missing. With `None`, everything is in memory.
    pub dir: Option<PathBuf>,
    pub budget: Budget,
    pub files: Files,
    /// The engine for the parts of a plan that read many rows. With `None`, the row executor runs everything.
    pub engine: Option<Arc<dyn Engine>>,
    /// One for each type of connection.
    pub connectors: Vec<Arc<dyn Connector>>,
    /// The file with the key to the secrets, if it is not to be in the data folder.
    pub secret_key: Option<PathBuf>,
    /// Where `hf://` leads, and what runs such models. With `None`, those are refused.
    pub hub: Option<Arc<dyn Hub>>,
    pub transformers: Option<Arc<dyn Transformers>>,
}

pub(crate) struct Shared {
    pub homes: Homes,
    pub plans: PlanCache,
    pub code: crate::session::CodeCache,
    pub digests: crate::session::Digests,
    pub functions: Registry,
    pub budget: Budget,
    pub files: Files,
    pub surveys: crate::transfer::Surveys,
    pub engine: Option<Arc<dyn Engine>>,
    pub views: Views,
    pub dataflows: Dataflows,
    pub jobs: Jobs,
    pub links: Links,
    pub models: Arc<Models>,
    pub pipes: Pipes,
    pub peers: Arc<Peers>,
    pub traffic: Traffic,
    /// By [`crate::Protocol`], where its server listens.
    pub addresses: Mutex<[Option<SocketAddr>; 2]>,
    /// What connections start with, beneath the settings of their database and their role.
    defaults: Mutex<Vec<(String, String)>>,
    pub store: Arc<Store>,
    on_failure: Arc<OnceLock<FailureHandler>>,
    connections: Mutex<Connections>,
}

#[derive(Default)]
struct Connections {
    open: HashMap<i32, Interrupt>,
    last_id: i32,
    is_closed: bool,
}

impl Database {
    /// Opens or creates a database. A folder that is already open, in any process, is refused.
    pub fn open(options: Options) -> Result<Database> {
        Database::open_on(options.dir.clone().map(Folder::new), weir_storage::Options::default(), options)
    }

    /// Opens a database on any disk in place of [`Options::dir`]. The budget and failure handler of `storage` are
    /// replaced by the database's own.
    pub fn open_on(
        disk: Option<impl Disk + 'static>,
        storage: weir_storage::Options,
        options: Options,
    ) -> Result<Database> {
        let Options { dir, budget, files, engine, connectors, secret_key, hub, transformers } = options;
        let vault = Vault::new(secret_key.or(dir.map(|dir| dir.join(Vault::FILE))));
        let on_failure = Arc::new(OnceLock::new());
        let storage = weir_storage::Options { budget: budget.clone(), awaits_consumers: true, ..storage };
        let store = Arc::new(open_store(disk, storage, on_failure.clone())?);
        if store.objects().is_empty() {
            create_first_objects(&store)?;
        }
        let (homes, functions) = (Homes::recover(&store)?, crate::system::registry().clone());
        let catalogs = homes.catalogs();
        let models = Models::new(hub, transformers, &store, &budget);
        catalogs.iter().for_each(|catalog| models.adopt(catalog));
        stack::deep(|| catalogs.iter().try_for_each(|catalog| restore_indexes(&store, catalog, &functions)))?;
        let shared = Arc::new(Shared {
            surveys: Default::default(),
            dataflows: Dataflows::default(),
            jobs: Jobs::default(),
            links: Links::new(connectors, vault, files.clone()),
            pipes: Pipes::default(),
            models,
            homes,
            code: Default::default(),
            digests: Default::default(),
            plans: PlanCache::new(&budget),
            functions,
            views: Views::open(&store, &budget)?,
            budget,
            files,
            engine,
            store,
            on_failure,
            connections: Mutex::default(),
            peers: Arc::default(),
            traffic: Traffic::default(),
            addresses: Mutex::default(),
            defaults: Mutex::default(),
        });
        catalogs.iter().for_each(|catalog| shared.dataflows.follow(catalog, &shared.store));
        catalogs.iter().for_each(|catalog| shared.pipes.follow(catalog, &shared.store, None));
        shared.store.start_retention();
        let database = Database(Arc::new(Opening(shared)));
        let sessions = catalogs.iter().map(|catalog| database.session(catalog.database, Settings::new(&[], &[])?));
        let mut sessions = sessions.collect::<Result<Vec<_>>>()?;
        sessions.iter_mut().for_each(start_views);
        for mut session in sessions {
            if session.context.catalog.schemas().iter().any(|schema| weir_plan::is_temporary(&schema.name)) {
                stack::deep(|| ddl::temporary::discard_all(&mut session))?;
            }
        }
        Dataflows::launch(&database.0);
        Jobs::launch(&database.0);
        Pipes::launch(&database.0);
        Ok(database)
    }

    /// Connects with no password: checking one is the caller's job. `settings` are those of a startup message.
    pub fn connect(&self, user: &str, database: &str, settings: &[(String, String)]) -> Result<Connection> {
        // Held until the connection is among the peers, where `DROP DATABASE` looks for it.
        let mut admission = self.0.store.begin(&Interrupt::default());
        admission.lock_key(ddl::database::lock_key(database), LockMode::AccessShare)?;
        let mut global = self.0.homes.global();
        let role = global.role(user).ok_or_else(|| no_role(user))?.clone();
        let entry = global.database_named(database).ok_or_else(|| ddl::database::missing(database))?.clone();
        if !entry.allows_connections {
            let message = format!("database \"{database}\" is not currently accepting connections");
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}"));
        }
        global.database = entry.id;
        let mut defaults = self.0.defaults.lock().clone();
        defaults.extend(global.starting_settings(role.id));
        let mut session = self.session(entry.id, Settings::new(&defaults, settings)?)?;
        session.log_in(&role, &Settings::new(&defaults, &[])?)?;
        let limit = usize::try_from(entry.connection_limit).ok().filter(|_| !role.attributes.is_superuser);
        let count = || self.0.peers.in_database(entry.id).iter().filter(|peer| peer.has_client()).count();
        if limit.is_some_and(|limit| count() > limit) {
            return Err(error!(TOO_MANY_CONNECTIONS, "too many connections for database \"{database}\""));
        }
        session.peer.tally.logins.add(1);
        Ok(Connection::new(session, self.0.clone()))
    }

    /// Moves with each change to a role, a right or any other definition. What was learnt of those holds for as long
    /// as this stays as it was before.
    pub fn revision(&self) -> u64 {
        self.0.homes.revision()
    }

    pub fn is_open(&self) -> bool {
        self.0.is_open()
    }

    /// What the user's password is checked against, if there is such a user and it has one that has not expired.
    pub fn password_verifier(&self, user: &str) -> Option<String> {
        let Role { verifier, attributes, .. } = self.0.homes.role(user)?;
        verifier.filter(|_| attributes.valid_until.is_none_or(|end| SystemClock.now() <= end))
    }

    /// Whom a token logs in as, if it is valid now. It never waits, and is meant to be asked for each request.
    pub fn token_login(&self, token: &str) -> Option<TokenLogin> {
        access::log_in_by_token(&self.0.homes, token)
    }

    /// Fails as `SET` would.
    pub fn check_setting(name: &str, value: &str) -> Result<()> {
        Settings::new(&[], &[(name.to_owned(), value.to_owned())]).map(drop)
    }

    /// Gives a setting the value that new connections start with, until the database closes.
    pub fn set_default(&self, name: &str, value: &str) -> Result<()> {
        Database::check_setting(name, value)?;
        self.0.defaults.lock().push((name.to_owned(), value.to_owned()));
        Ok(())
    }

    /// Whether the user has a `VALID UNTIL`, so that its password may lapse with no change of the revision.
    pub fn password_may_lapse(&self, user: &str) -> bool {
        self.0.homes.global().role(user).is_some_and(|role| role.attributes.valid_until.is_some())
    }

    pub fn set_password_verifier(&self, user: &str, verifier: &str) -> Result<()> {
        let mut session = self.session(MAIN, Settings::new(&[], &[])?)?;
        ddl::access::lock_roles(&mut session)?;
        let role = session.context.catalog.role(user).ok_or_else(|| no_role(user))?.clone();
        session.put(Object::Role(Role { verifier: Some(verifier.to_owned()), ..role }))?;
        session.commit()
    }

    /// Names what to call if the log cannot be written, after which no commit succeeds. Only the first call counts.
    pub fn on_failure(&self, handler: impl Fn(&Error) + Send + Sync + 'static) {
        self.0.on_failure.get_or_init(|| Arc::new(handler));
    }

    /// Ends every connection's work, writes a checkpoint and unlocks the folder. Unlike a drop, it reports a failure.
    pub fn close(&self) -> Result<()> {
        self.0.close()
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0
    }

    /// One of the first superuser in the first database, which another session's interrupt stops.
    pub(crate) fn own_session(&self, interrupt: Interrupt) -> Result<Session> {
        let home = self.0.homes.get(MAIN).ok_or_else(|| Error::internal("the first database is gone"))?;
        self.0.session(home, Settings::new(&[], &[])?, interrupt)
    }

    fn session(&self, database: ObjectId, settings: Settings) -> Result<Session> {
        let home = self.0.homes.get(database).ok_or_else(|| Error::internal("a locked database is gone"))?;
        self.0.session(home, settings, Interrupt::default())
    }
}

/// In memory, with no limits.
impl Default for Options {
    fn default() -> Options {
        Options {
            dir: None,
            budget: Budget::unlimited(),
            files: Files::Anywhere,
            engine: None,
            connectors: Vec::new(),
            secret_key: None,
            hub: None,
            transformers: None,
        }
    }
}

impl std::ops::Deref for Opening {
    type Target = Arc<Shared>;

    fn deref(&self) -> &Arc<Shared> {
        &self.0
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        if let Err(error) = self.0.close() {
            tracing::warn!("could not close the database cleanly: {error}");
        }
    }
}

impl Shared {
    pub fn session(self: &Arc<Self>, home: Arc<Home>, settings: Settings, interrupt: Interrupt) -> Result<Session> {
        let process_id = self.connections.lock().add(interrupt.clone())?;
        Ok(Session::new(self.clone(), home, settings, process_id, interrupt))
    }

    pub fn crew(&self, interrupt: &Interrupt) -> Crew {
        let threads = self.engine.as_ref().and_then(|engine| engine.threads());
        Crew { threads, budget: self.budget.clone(), interrupt: interrupt.clone() }
    }

    pub fn is_open(&self) -> bool {
        !self.connections.lock().is_closed
    }

    pub fn forget_connection(&self, process_id: i32) {
        self.connections.lock().open.remove(&process_id);
    }

    fn close(&self) -> Result<()> {
        self.jobs.stop();
        self.pipes.stop();
        self.dataflows.stop();
        let mut connections = self.connections.lock();
        if std::mem::replace(&mut connections.is_closed, true) {
            return Ok(());
        }
        connections.open.values().for_each(Interrupt::terminate);
        drop(connections);
        // The views must still run while the last checkpoint asks them for their state.
        let closed = self.store.close();
        self.views.close();
        closed
    }
}

impl Connections {
    fn add(&mut self, interrupt: Interrupt) -> Result<i32> {
        if self.is_closed {
            return Err(error!(ADMIN_SHUTDOWN, "the database is closed"));
        }
        loop {
            self.last_id = self.last_id % i32::MAX + 1;
            if !self.open.contains_key(&self.last_id) {
                self.open.insert(self.last_id, interrupt);
                return Ok(self.last_id);
            }
        }
    }
}

fn open_store(
    disk: Option<impl Disk + 'static>,
    options: weir_storage::Options,
    handler: Arc<OnceLock<FailureHandler>>,
) -> Result<Store> {
    let on_failure: FailureHandler = Arc::new(move |error| {
        tracing::error!("the log cannot be written, so nothing more can be committed: {error}");
        handler.get().into_iter().for_each(|handler| handler(error));
    });
    let options = weir_storage::Options { on_failure: Some(on_failure), ..options };
    match disk {
        Some(disk) => Store::open(disk, options),
        None => Store::in_memory(options),
    }
}

/// An index's expressions are immutable, so they need no connection.
fn restore_indexes(store: &Store, catalog: &Catalog, functions: &Registry) -> Result<()> {
    let (planning, context) = (
        Planning {
            catalog,
            store,
            user: None,
            found: &RefCell::default(),
            offers: None,
            step: None,
            answers_from_views: false,
        },
        FixedContext::default(),
    );
    let search_path = ["pg_catalog".to_owned()];
    let environment = Environment {
        catalog: &planning,
        functions,
        search_path: &search_path,
        context: &context,
        expand: &[],
        files: None,
        remote: None,
    };
    let mut indexes = Vec::new();
    for table in catalog.relations().into_iter().map(|relation| &relation.table) {
        if let Some(keys) = idempotency::table(store, table.id) {
            indexes.extend(idempotency::indexes().map(|index| (keys, index)));
        }
        for index in &table.indexes {
            indexes.push((TableId(table.id.0), ddl::index::definition(table, index, &environment)?));
        }
    }
    store.restore_indexes(indexes)
}

fn create_first_objects(store: &Store) -> Result<()> {
    let superuser = Object::Role(Role::new(SUPERUSER, NAME));
    let mut transaction = store.begin(&Interrupt::default());
    for object in [superuser, homes::public_schema()] {
        transaction.put_object(object.id().0, &stored::encode(&object)?)?;
    }
    store.wait_durable(transaction.commit()?)
}

/// A view that can no longer be planned fails alone, and does not keep the database from opening.
fn start_views(session: &mut Session) {
    let catalog = session.context.catalog.clone();
    let tables = catalog.relations().into_iter().map(|relation| &relation.table);
    for view in tables.filter(|table| matches!(table.kind, TableKind::LiveView(_))) {
        match session.plan_upkeep(view.clone()) {
            Ok(upkeep) => session.shared.views.start(upkeep),
            Err(error) => {
                let stages = view.delegation().into_iter().flat_map(|delegation| &delegation.stages);
                stages.chain([&view.id]).for_each(|id| session.shared.views.fail(*id, error.clone()));
            }
        }
    }
}

fn no_role(name: &str) -> Error {
    error!(INVALID_AUTHORIZATION_SPECIFICATION, "role \"{name}\" does not exist")
}
