//! Live views against their own queries: under random changes, beside other connections, and across restarts.

mod answers;
mod changes;
mod concurrent;
mod cost;
mod event_time;
mod functions;
mod generated;
mod histories;
mod random;
mod shapes;

use std::path::Path;

use tempfile::TempDir;
use weir_database::{Connection, Database};

use crate::driver::{Sql, connect, in_folder};

/// A database in a folder, which can be opened again as if it had been closed or killed.
struct Server {
    db: Connection,
    database: Database,
    folder: TempDir,
}

impl Server {
    fn new() -> Server {
        Server::open(tempfile::tempdir().unwrap())
    }

    fn open(folder: TempDir) -> Server {
        let database = in_folder(folder.path());
        Server { db: connect(&database), database, folder }
    }

    fn restarted(self) -> Server {
        self.database.close().unwrap();
        Server::open(self.folder)
    }

    /// Opens the files as they are now, with no last checkpoint.
    fn crashed(self) -> Server {
        let copy = tempfile::tempdir().unwrap();
        copy_folder(self.folder.path(), copy.path());
        Server::open(copy)
    }
}

fn copy_folder(from: &Path, to: &Path) {
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            std::fs::create_dir(&target).unwrap();
            copy_folder(&entry.path(), &target);
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// A query's rows in order, or its SQLSTATE.
fn outcome(db: &mut Connection, sql: &str) -> Result<Vec<String>, String> {
    let mut rows = db.attempt(sql).map_err(|error| error.code.to_string())?.rows;
    rows.sort();
    Ok(rows)
}
