//! `weir export`, `plan` and `apply`, and the statements behind them.

mod changes;
mod commands;
mod models;
mod random;
mod rights;
mod round_trip;

use tempfile::TempDir;
use weir::{Connection, Database, Files, Options, Rows};
use weir_parser::quote_literal;

type Export = Vec<(String, String)>;

/// A database in memory, with a folder of its own for files.
struct Site {
    connection: Connection,
    database: Database,
    folder: TempDir,
}

impl Site {
    #[track_caller]
    fn new(sql: &str) -> Site {
        let folder = TempDir::new().unwrap();
        let options = Options { files: Files::Under(vec![folder.path().to_owned()]), ..Options::default() };
        let database = Database::open_with(options).unwrap();
        let mut site = Site { connection: database.connect().unwrap(), database, folder };
        site.run(sql);
        site
    }

    /// The rows of the last statement.
    #[track_caller]
    fn run(&mut self, sql: &str) -> Vec<String> {
        let results = self.connection.run(sql).unwrap_or_else(|error| panic!("{sql}\n{error:?}"));
        results.last().map(Rows::lines).unwrap_or_default()
    }

    fn export(&mut self) -> Export {
        let rows = self.connection.query("SHOW DEFINITIONS", &[]).unwrap().rows;
        rows.iter().map(|row| (row[0].to_string(), row[1].to_string())).collect()
    }

    /// Each step as `action object`, and ` !` after one that loses data.
    fn send(&mut self, verb: &str, files: &Export, options: &str) -> weir::Result<Vec<String>> {
        let rows = self.connection.query(&statement(verb, files, options), &[])?.rows;
        Ok(rows
            .iter()
            .map(|row| format!("{} {}{}", row[0], row[1], if row[3].is_null() { "" } else { " !" }))
            .collect())
    }

    fn plan(&mut self, files: &Export) -> weir::Result<Vec<String>> {
        self.send("PLAN", files, "")
    }

    /// Applies the files, and checks all that must hold of any deployment. Gives the steps.
    #[track_caller]
    fn deploy(&mut self, files: &Export) -> Vec<String> {
        let before = self.export();
        let fail = |error| panic!("{error:?}\nfrom {}\nto {}", text(&before), text(files));
        let planned = self.plan(files).unwrap_or_else(fail);
        let loses = planned.iter().any(|step| step.ends_with(" !"));
        if loses {
            assert_eq!(self.send("APPLY", files, "").unwrap_err().message, "applying the files would lose data");
        }
        assert_eq!(self.export(), before);
        assert_eq!(self.send("APPLY", files, &format!("WITH (allow_drop = {loses})")).unwrap_or_else(fail), planned);
        assert_eq!(self.send("APPLY", files, "").unwrap_or_else(fail), [""; 0]);
        planned
    }
}

fn statement(verb: &str, files: &Export, options: &str) -> String {
    let files = files.iter().map(|(name, text)| format!("{} AS {}", quote_literal(name), quote_literal(text)));
    format!("{verb} DEFINITIONS ({}) {options}", Vec::from_iter(files).join(", "))
}

fn by_hand(sql: &str) -> Export {
    vec![("app.sql".to_owned(), sql.to_owned())]
}

fn text(files: &Export) -> String {
    files.iter().map(|(_, text)| text.trim_start_matches("-- Written by weir export.\n")).collect()
}
