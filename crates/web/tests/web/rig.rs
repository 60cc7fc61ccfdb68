//! A server over a database in memory, on a port that the system picks.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use weir_database::{Database, NAME, Options, Row, Verifier};
use weir_server::ServerOptions;
use weir_types::Result;
use weir_web::{HttpServer, Timeouts};

use crate::client::Client;

pub const PASSWORD: &str = "correct-horse";
/// Turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// None that a loaded machine could reach.
pub const LENIENT: Timeouts = Timeouts { head: PATIENCE, stall: PATIENCE, idle: PATIENCE };

pub struct Rig {
    pub server: HttpServer,
    pub database: Database,
}

struct Lines(Vec<String>);

impl Rig {
    pub fn start() -> Rig {
        Rig::with(Options::default(), ServerOptions::default(), LENIENT)
    }

    /// With a client that is the superuser.
    pub fn start_with_client() -> (Rig, Client) {
        let rig = Rig::start();
        let client = rig.client();
        (rig, client)
    }

    pub fn with(database: Options, options: ServerOptions, timeouts: Timeouts) -> Rig {
        let database = Database::open(database).unwrap();
        database.set_password_verifier(NAME, &Verifier::new(PASSWORD).unwrap().to_string()).unwrap();
        Rig { server: HttpServer::start(database.clone(), "127.0.0.1:0", options, timeouts).unwrap(), database }
    }

    pub fn socket(&self) -> TcpStream {
        let stream = TcpStream::connect(self.server.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.set_nodelay(true)).unwrap();
        stream
    }

    pub fn anonymous(&self) -> Client {
        Client::over(self.socket(), self.server.address())
    }

    /// As the superuser.
    pub fn client(&self) -> Client {
        self.client_as(NAME)
    }

    pub fn client_as(&self, role: &str) -> Client {
        self.anonymous().basic(role, PASSWORD)
    }

    /// Makes a role that logs in with [`PASSWORD`].
    pub fn add_role(&self, role: &str) {
        self.run(&format!("CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'"));
    }

    #[track_caller]
    pub fn run(&self, sql: &str) {
        self.lines(sql);
    }

    /// The rows of a script on a connection of its own, with `|` between the values.
    #[track_caller]
    pub fn lines(&self, sql: &str) -> Vec<String> {
        let mut lines = Lines(Vec::new());
        self.database.connect(NAME, NAME, &[]).unwrap().run(sql, &mut lines).unwrap();
        lines.0
    }

    /// Waits until a query gives this one row.
    #[track_caller]
    pub fn await_line(&self, sql: &str, wanted: &str) {
        let started = Instant::now();
        while self.lines(sql) != [wanted] {
            assert!(started.elapsed() < PATIENCE, "{sql} gives {:?}", self.lines(sql));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Waits until this many statements are running for requests.
    #[track_caller]
    pub fn await_active(&self, count: usize) {
        let sql = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'http' AND state = 'active'";
        self.await_line(sql, &count.to_string());
    }
}

impl weir_database::Client for Lines {
    fn row(&mut self, row: Row<'_>) -> Result<()> {
        let texts =
            row.values.iter().map(|value| if value.is_null() { "NULL".into() } else { value.to_text(row.locale) });
        self.0.push(Vec::from_iter(texts).join("|"));
        Ok(())
    }
}
