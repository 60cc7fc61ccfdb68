//! The dataflows and jobs of `examples/`. Each file is run as a user would run it, and the folder that it leaves is then checked.

mod bike_share;
mod leaderboard;
mod patient_monitoring;
mod warehouse;

use weir::{Connection, Database};

use crate::process::Home;

struct Example {
    connection: Connection,
    database: Database,
    /// What the file printed, as CSV.
    printed: String,
    _home: Home,
}

impl Example {
    fn run(name: &str) -> Example {
        let (home, file) = (Home::new(), format!("{}/../../examples/{name}.sql", env!("CARGO_MANIFEST_DIR")));
        let printed = home.run(&["sql", "--data", "data", "--format", "csv", "-f", &file]).output();
        let database = Database::open(home.path("data")).unwrap();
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
