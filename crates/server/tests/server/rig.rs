//! A server over a database in memory, on a port that the system picks.

use std::net::SocketAddr;

use postgres::{Client, Config, NoTls, SimpleQueryMessage};
use weir_database::{Database, NAME, Options};
use weir_server::{Server, ServerOptions, Verifier};

use crate::raw::Raw;

pub const PASSWORD: &str = "correct-horse";

pub struct Rig {
    pub server: Server,
    pub database: Database,
}

impl Rig {
    pub fn start() -> Rig {
        Rig::with(ServerOptions::default())
    }

    pub fn with(options: ServerOptions) -> Rig {
        Rig::over(Options::default(), options)
    }

    pub fn over(database: Options, options: ServerOptions) -> Rig {
        let database = Database::open(database).unwrap();
        let rig = Rig { server: Server::start(database.clone(), "127.0.0.1:0", options).unwrap(), database };
        rig.set_password(PASSWORD);
        rig
    }

    pub fn set_password(&self, password: &str) {
        self.database.set_password_verifier(NAME, &Verifier::new(password).unwrap().to_string()).unwrap();
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    pub fn config(&self) -> Config {
        let mut config = Config::new();
        config.host("127.0.0.1").port(self.address().port()).user(NAME).password(PASSWORD);
        config
    }

    pub fn driver(&self) -> Client {
        self.config().connect(NoTls).unwrap()
    }

    /// A raw connection that has logged in.
    pub fn raw(&self) -> Raw {
        Raw::connect(self.address()).logged_in()
    }

    /// The rows of a query on a connection of its own, with `|` between the values.
    pub fn lines(&self, sql: &str) -> Vec<String> {
        let line = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|index| row.get(index).unwrap_or("NULL")).collect::<Vec<_>>().join("|"))
            }
            _ => None,
        };
        self.driver().simple_query(sql).unwrap().into_iter().filter_map(line).collect()
    }
}

/// The SQLSTATE with which a driver's call must fail.
#[track_caller]
pub fn code<T>(outcome: Result<T, postgres::Error>) -> String {
    let Err(error) = outcome else { panic!("it succeeded") };
    error.code().unwrap_or_else(|| panic!("no SQLSTATE in {error:?}")).code().to_owned()
}
