//! The columnar engine changes speed, never answers: both engines get the same queries, most of them seeded and random.

mod large;
mod plans;
mod random;
mod spill;
mod wire;

use std::num::NonZeroUsize;

use weir::{Connection, Database, Options};

/// Enough for a load to become a group of its own.
const LOAD_ROWS: usize = 1100;

/// Three threads, over several groups that each have nulls, updated rows and deleted ones, and a delta of new rows.
fn sales() -> (Database, Connection) {
    let database =
        Database::open_with(Options { threads: NonZeroUsize::new(3).unwrap(), ..Options::default() }).unwrap();
    let mut connection = database.connect().unwrap();
    let mut run = |sql: &str| connection.execute(sql).unwrap();
    run("CREATE TABLE sales (id int NOT NULL, kind smallint, big bigint, price numeric(15,2), rate numeric(4,2),
             odd numeric(20,1), loose numeric, ratio float8, flag bool, code char(4), note text, day date, at timestamptz);
         CREATE TABLE kinds (kind bigint, code char(2), note varchar(30), rate numeric(6,3), ratio float8);
         INSERT INTO kinds VALUES (0, 'A', 'n1', 0.01, 0), (1, 'AB', 'n2', 0.015, 'NaN'), (1, NULL, NULL, NULL, NULL),
             (4, 'ZZ', 'a somewhat longer note 3', 0.05, 0.3), (99, 'A', 'n1', 7, 1), (NULL, 'AB', '', 0, '-0')");
    for (first, rows) in (0..4).map(|load| (load * LOAD_ROWS, LOAD_ROWS)).chain([(4 * LOAD_ROWS, 50)]) {
        run(&format!(
            "INSERT INTO sales SELECT i, nullif(i * 7 % 6, 5), (i % 5 - 2) * 4000000000000000000, nullif(i * 7919 % 30011, 7) * 0.01,
                 nullif(i % 11, 10) * 0.01, CASE WHEN i % 97 = 0 THEN 'NaN' ELSE i % 9 * 1.5 END, round(i % 4, i % 3),
                 CASE i % 13 WHEN 0 THEN '-0' WHEN 1 THEN NULL ELSE i % 9 / 10::float8 END, nullif(i % 3, 2) = 0,
                 nullif(left('ABCD', i % 6), ''), CASE i % 7 WHEN 0 THEN NULL WHEN 1 THEN 'a somewhat longer note ' ELSE 'n' END || i % 5,
                 date '2019-11-01' + i / 10, timestamptz '2020-01-01' + i * interval '1 hour'
             FROM generate_series({first}, {}) AS i",
            first + rows - 1
        ));
    }
    run("UPDATE sales SET price = price * 1000, ratio = 'NaN', note = 'changed' WHERE id % 701 = 3;
         DELETE FROM sales WHERE id % 53 = 0 AND id < 3000");
    (database, connection)
}

fn answer(connection: &mut Connection, engine: &str, sql: &str) -> Result<Vec<String>, String> {
    connection.execute(&format!("SET weir.engine = '{engine}'")).unwrap();
    connection.query(sql, &[]).map(|rows| rows.lines()).map_err(|error| error.to_string())
}

/// The engines that ran `sql`, from the top of its plan down.
fn engines(connection: &mut Connection, engine: &str, sql: &str) -> Vec<String> {
    details(connection, engine, sql, "Engine")
}

/// The rows must also come in the same order, and the columnar engine must have run the whole query.
fn compare(connection: &mut Connection, sql: &str) {
    let expected = answer(connection, "row", sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    let found = answer(connection, "columnar", sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None, "{sql}");
    assert_eq!(found.len(), expected.len(), "{sql}");
    assert_eq!(engines(connection, "columnar", sql), ["Columnar"], "{sql}");
}

/// One table of many batches, large enough for the engine to be chosen unasked.
fn numbers(options: Options) -> (Database, Connection) {
    let database = Database::open_with(options).unwrap();
    let mut connection = database.connect().unwrap();
    let tables = "CREATE TABLE large (n int PRIMARY KEY, m int); CREATE TABLE small (n int);
        INSERT INTO large SELECT n, n % 1000 FROM generate_series(1, 70000) AS n;
        INSERT INTO small VALUES (5), (69999), (70001), (NULL)";
    connection.execute(tables).unwrap();
    (database, connection)
}

/// The values of one detail, such as `Build Side`, from the top of the plan down.
fn details(connection: &mut Connection, engine: &str, sql: &str, what: &str) -> Vec<String> {
    let plan = answer(connection, engine, &format!("EXPLAIN ANALYZE {sql}")).unwrap();
    plan.iter().filter_map(|line| line.trim().strip_prefix(what)?.strip_prefix(": ")).map(str::to_owned).collect()
}
