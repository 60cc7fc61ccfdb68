//! The scripts of `examples/`. Each file is run as a user would run it, and the folder that it leaves is then checked.

mod bike_share;
mod leaderboard;
mod master_data;
mod patient_monitoring;
mod support;
mod warehouse;

use std::fs;

use weir::{Connection, Database, Files, Options};

use crate::process::{Home, finish};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

struct Example {
    connection: Connection,
    database: Database,
    /// What the file printed, as CSV.
    printed: String,
    _home: Home,
}

impl Example {
    fn run(name: &str) -> Example {
        let (home, file) = (Home::new(), format!("{EXAMPLES}/{name}.sql"));
        let printed = home.run(&["sql", "--data", "data", "--format", "csv", "-f", &file]).output();
        let database = Database::open(home.path("data")).unwrap();
        Example { connection: database.connect().unwrap(), database, printed, _home: home }
    }

    /// For one that reads files of its folder.
    fn run_beside_its_files(name: &str) -> Example {
        let home = Home::new();
        let mut command = home.weir(&["sql", "--format", "csv", "-f", &format!("{name}.sql"), "--data"]);
        let printed = finish(command.arg(home.path("data")).current_dir(EXAMPLES), b"").output();
        let options =
            Options { dir: Some(home.path("data")), files: Files::Under(vec![EXAMPLES.into()]), ..Options::default() };
        let database = Database::open_with(options).unwrap();
        Example { connection: database.connect().unwrap(), database, printed, _home: home }
    }

    /// Each statement is a transaction.
    fn execute(&mut self, statements: &[&str]) {
        for sql in statements {
            self.connection.execute(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        }
    }

    fn lines(&mut self, sql: &str) -> Vec<String> {
        self.connection.query(sql, &[]).unwrap_or_else(|error| panic!("{sql}: {error}")).lines()
    }

    /// Both queries give the same rows, and there are some.
    #[track_caller]
    fn assert_same(&mut self, kept: &str, computed: &str) {
        let [mut kept, mut computed] = [kept, computed].map(|sql| self.lines(sql));
        kept.sort();
        computed.sort();
        assert_eq!(kept, computed);
        assert!(!kept.is_empty());
    }
}

/// Every line of SQL in the script is on the page too.
#[track_caller]
fn assert_tutorial_holds(page: &str, script: &str) {
    let tutorial = fs::read_to_string(format!("{EXAMPLES}/../docs/{page}.md")).unwrap();
    let script = fs::read_to_string(format!("{EXAMPLES}/{script}.sql")).unwrap();
    assert_eq!(script.lines().find(|line| !line.starts_with("--") && !tutorial.contains(line)), None);
}
