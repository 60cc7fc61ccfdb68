//! What the SQL tests cannot see of `duplicates` and `link`: threads, memory, notices, hints and plans.

use std::num::NonZeroUsize;

use weir::{Connection, Database, Options, SqlState};

/// Each person has two rows, of which one lacks the last letter of the name.
fn people(rows: usize) -> String {
    format!(
        "SELECT n AS id, left(translate(md5((n / 2)::text), '0123456789', 'ghiklmnopr'), 9 + n % 2) AS name, \
         DATE '1940-01-01' + n / 2 * 7919 % 20000 AS born, left(md5((n / 2 + 1)::text), 8) || '@example.com' AS email \
         FROM generate_series(0, {rows} - 1) n"
    )
}

fn connect(options: Options) -> Connection {
    Database::open_with(options).unwrap().connect().unwrap()
}

#[test]
fn the_threads_and_the_order_of_the_rows_change_nothing() {
    let [one, three] = [(1, "id"), (3, "email")].map(|(threads, order)| {
        let mut connection = connect(Options { threads: NonZeroUsize::new(threads).unwrap(), ..Options::default() });
        connection.execute(&format!("CREATE TABLE people AS {} ORDER BY {order}", people(3000))).unwrap();
        connection.query("SELECT * FROM duplicates(TABLE people, key => 'id')", &[]).unwrap().lines()
    });
    assert_eq!(one, three);
    assert!(one.len() == 3000 && one[2999].starts_with("2999|2998|"), "{:?}", one.last());
}

#[test]
fn it_stops_at_the_memory_limit_and_gives_the_memory_back() {
    let mut connection = connect(Options { memory: 8 << 20, ..Options::default() });
    connection.execute("CREATE TABLE numbers (id int PRIMARY KEY)").unwrap();
    connection.execute("INSERT INTO numbers SELECT generate_series(1, 6000)").unwrap();
    let words = "SELECT id, repeat(md5(id::text) || ' ', 30) AS a FROM numbers";
    let mut count = |filter: &str| {
        connection.query(
            &format!("SELECT count(*) FROM duplicates(TABLE (SELECT *, a b, a c FROM ({words}) w {filter}))"),
            &[],
        )
    };
    assert_eq!(count("").unwrap_err().code, SqlState::OUT_OF_MEMORY);
    assert_eq!(count("WHERE id <= 100").unwrap().lines(), ["100"]);
}

#[test]
fn it_heeds_a_timeout() {
    let mut connection = connect(Options::default());
    connection.execute("SET statement_timeout = 50").unwrap();
    let sql = format!("SELECT count(*) FROM duplicates(TABLE ({}), key => 'id')", people(1_000_000));
    assert_eq!(connection.query(&sql, &[]).unwrap_err().code, SqlState::QUERY_CANCELED);
}

#[test]
fn link_says_in_each_run_which_columns_it_leaves_out() {
    let mut connection = connect(Options::default());
    let tables = "CREATE TABLE a (id int PRIMARY KEY, name text, \"Town\" text, zip text); \
        CREATE TABLE b (id int PRIMARY KEY, city text, name text)";
    connection.execute(tables).unwrap();
    let mut notices =
        |sql| Vec::from_iter(connection.query(sql, &[]).unwrap().notices.into_iter().map(|it| it.message.clone()));
    let notice = "link does not compare columns that one relation lacks: \"Town\", zip on the left; city on the right";
    for _ in 0..2 {
        assert_eq!(notices("SELECT * FROM link(TABLE a, TABLE b)"), [notice]);
    }
    assert!(notices("SELECT * FROM link(TABLE a, TABLE a)").is_empty());

    let plan = connection.query("EXPLAIN ANALYZE SELECT * FROM link(TABLE a, TABLE b)", &[]).unwrap().lines();
    assert!(plan[0].starts_with("Function Scan on link") && plan[2].trim() == "Compared: name", "{plan:#?}");
}

#[test]
fn a_mistake_has_a_hint() {
    let mut connection = connect(Options::default());
    connection.execute("CREATE TABLE t (id int PRIMARY KEY, name text)").unwrap();
    for (sql, hint) in [
        ("SELECT * FROM duplicates(TABLE t, treshold => 0.9)", "meant \"threshold\""),
        ("SELECT * FROM duplicates(TABLE t, key => 'number')", "The columns are: id, name."),
        ("SELECT * FROM duplicates(TABLE t, kinds => 'name personname')", "meant \"person_name\""),
        ("SELECT * FROM link(TABLE t, TABLE (SELECT 1 AS id, 'a' AS name))", "right_key => 'id'"),
        ("CREATE LIVE VIEW v AS SELECT * FROM duplicates(TABLE t)", "CREATE MATCHER"),
    ] {
        let error = connection.execute(sql).unwrap_err();
        assert!(error.hint.as_ref().is_some_and(|given| given.contains(hint)), "{sql}: {error:?}");
    }
}
