//! Whatever a statement says, it is parsed, bound and run to an answer or to an error of the user's, placed in its text.

use fastrand::Rng;
use weir::{Connection, Database, Files, Options, SqlState, Status};

use super::{corpus, rng_for};

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "NULL", "0", "-1", "1", "2", "''", "'é😀'", "'{}'", "'NaN'", "'infinity'", "'-infinity'", "'%'", "'\\'", "0.5", "1e300",
    "2147483647", "(-2147483648)", "9223372036854775807", "(-9223372036854775808)", "DEFAULT", "$1", "true", "ROW()",
    "ROW(1, NULL)", "ARRAY[NULL]", "ARRAY[[1], [2]]", "'[2147483646:2147483646]={1}'", "(SELECT 1)", "count(*)",
    "rank() OVER ()", "generate_series(1, 2)", "random()", "'294246-12-31'", "'4713-01-01 BC'", "'178000000 years'",
];
/// A longer statement is slow, and no more telling.
const LONGEST: usize = 600;

#[test]
fn damaged_statements_of_the_sql_tests() {
    let mut faults = Vec::new();
    for (number, (file, statements)) in corpus().into_iter().enumerate() {
        let mut subject = Subject::new(["row", "columnar"][number % 2]);
        let words: Vec<&str> =
            statements.iter().filter(|sql| sql.len() < LONGEST).flat_map(|sql| tokens(sql)).collect();
        for sql in statements.iter().filter(|sql| sql.len() < LONGEST) {
            subject.run(&damaged(sql, &words, &mut rng_for(sql)));
            // Later statements need what this one makes.
            if !sql.starts_with("SELECT") {
                subject.run(sql);
            }
        }
        faults.extend(subject.faults.into_iter().map(|fault| format!("{}: {fault}", file.display())));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_examples_of_functions_with_other_values() {
    let mut subject = Subject::new("row");
    let examples = subject.connection.query("SELECT DISTINCT example FROM sys.functions ORDER BY 1", &[]).unwrap();
    assert!(examples.rows.len() > 100);
    for example in examples.rows.iter().map(|row| row[0].to_string()) {
        let mut rng = rng_for(&example);
        for _ in 0..4 {
            let other = |token| if is_value(token) && rng.bool() { *rng.choice(VALUES).unwrap() } else { token };
            subject.run(&tokens(&example).map(other).collect::<Vec<_>>().join(" "));
        }
    }
    assert!(subject.faults.is_empty(), "\n{}", subject.faults.join("\n"));
}

struct Subject {
    connection: Connection,
    engine: &'static str,
    faults: Vec<String>,
    _database: Database,
}

impl Subject {
    fn new(engine: &'static str) -> Subject {
        let options = Options { memory: 256 << 20, files: Files::Under(Vec::new()), ..Options::default() };
        let database = Database::open_with(options).unwrap();
        Subject { connection: database.connect().unwrap(), engine, faults: Vec::new(), _database: database }
    }

    fn run(&mut self, sql: &str) {
        if self.connection.status() == Status::Failed {
            let _ = self.connection.execute("ROLLBACK");
        }
        // The statement may never end, and the last one may have changed any setting or ended the connection.
        if self
            .connection
            .execute(&format!("SET statement_timeout = 200; SET weir.engine = {:?}", self.engine))
            .is_err()
        {
            return;
        }
        let Err(error) = self.connection.execute(sql) else { return };
        if error.code == SqlState::INTERNAL_ERROR || error.position.is_some_and(|at| !sql.is_char_boundary(at)) {
            self.faults.push(format!("{sql}\n    {error}, at {:?}", error.position));
        }
    }
}

/// Most damage keeps the syntax, so that the statement gets past the parser.
fn damaged(sql: &str, words: &[&str], rng: &mut Rng) -> String {
    let mut tokens: Vec<&str> = tokens(sql).collect();
    let is_name = |token: &str| token.starts_with(|c: char| c.is_ascii_lowercase());
    for _ in 0..rng.usize(1..3) {
        let places = |test: &dyn Fn(&str) -> bool| (0..tokens.len()).filter(|at| test(tokens[*at])).collect::<Vec<_>>();
        let (value, name) = (rng.choice(places(&is_value)), rng.choice(places(&is_name)));
        let (at, from) = (rng.usize(..=tokens.len()), rng.usize(..words.len()));
        match (rng.u8(..10), value, name) {
            (0..3, Some(at), _) | (3, _, Some(at)) => tokens[at] = rng.choice(VALUES).unwrap(),
            (0..7, _, Some(at)) => tokens[at] = words[from..].iter().find(|word| is_name(word)).unwrap_or(&"a"),
            (7, ..) => drop(tokens.drain(at..tokens.len().min(at + rng.usize(1..4)))),
            (8, ..) => drop(tokens.splice(at.., words[from..].iter().take(rng.usize(..12)).copied())),
            _ => drop(tokens.splice(at..at, words[from..].iter().take(rng.usize(1..4)).copied())),
        }
    }
    tokens.join(" ")
}

fn is_value(token: &str) -> bool {
    token.starts_with(|c: char| c == '\'' || c.is_ascii_digit())
}

/// Words, numbers, strings and runs of an operator's signs.
fn tokens(sql: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || "_$.\"".contains(c);
    let is_sign = |c: char| "+-*/<>=~!@#%^&|?:".contains(c);
    let mut rest = sql;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next()? {
            '\'' => rest[1..].find('\'').map(|at| at + 2),
            first if is_word(first) => rest.find(|c| !is_word(c)),
            first if is_sign(first) => rest.find(|c| !is_sign(c)),
            first => Some(first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some(token)
    })
}
