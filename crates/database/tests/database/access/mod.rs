//! Access control, where it takes a login or shows only in Weir's own views. The rest is in `tests/sql/access`.

mod leaks;
mod logins;
mod masking;
mod no_rights;
mod tokens;

use weir_database::{Connection, Database, NAME};

use crate::driver::{Sql, connect, in_memory};

/// A database with the roles `ann` and `bob`, and a superuser's connection that has run `setup`.
fn prepared(setup: &str) -> (Database, Connection) {
    let database = in_memory();
    let mut admin = connect(&database);
    admin.ok("CREATE USER ann; CREATE USER bob");
    admin.ok(setup);
    (database, admin)
}

fn log_in(database: &Database, user: &str) -> Connection {
    database.connect(user, NAME, &[]).unwrap()
}
