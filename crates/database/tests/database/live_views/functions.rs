//! Users' functions and aggregates in live views: under random changes, across crashes, and when they misbehave.

use fastrand::Rng;
use weir_database::Connection;

use super::random::{churn_with, seeds};
use super::{Server, outcome};
use crate::driver::{Sql, connect, in_folder, in_memory};

const FUNCTIONS: &str = "
    CREATE FUNCTION class(n anyelement) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN RETURN 12 / (n::int - 2); EXCEPTION WHEN division_by_zero THEN RETURN 'none'; END $$;
    CREATE FUNCTION share(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 100 / (n - 10); END $$;
    CREATE FUNCTION triangle(n int) RETURNS int8 IMMUTABLE LANGUAGE sql AS 'SELECT sum(i) FROM generate_series(1, n) i';
    CREATE FUNCTION factors(n int) RETURNS TABLE (low int, high int) IMMUTABLE STRICT LANGUAGE plpgsql AS $$
    BEGIN FOR i IN 1..n LOOP IF n % i = 0 THEN low := i; high := n / i; RETURN NEXT; END IF; END LOOP; END $$;
    CREATE FUNCTION digest(state int, n int) RETURNS int STRICT LANGUAGE plpgsql AS $$
    BEGIN RETURN (state * 31 + n) % 1009; END $$;
    CREATE FUNCTION squared(state int, n int) RETURNS int STRICT LANGUAGE plpgsql AS $$
    BEGIN RETURN state + n * n; END $$;
    CREATE AGGREGATE hashed(int) (sfunc = digest, stype = int);
    CREATE AGGREGATE squares(int) (sfunc = squared, stype = int, initcond = '0', finalfunc = triangle)";

const VIEWS: &[(&str, &str)] = &[
    ("computed", "SELECT id, class(x), triangle(g) FROM a WHERE class(g) <> '6'"),
    ("failing", "SELECT id, share(x + g) FROM a"),
    ("joined", "SELECT a.id, b.id AS other FROM a LEFT JOIN b ON class(a.x) = class(b.y)"),
    ("sets", "SELECT id, f.*, (factors(g)).high AS other FROM a, factors(x) f"),
    ("grouped", "SELECT class(g), hashed(x ORDER BY id, x), squares(DISTINCT x) FROM a GROUP BY ROLLUP (1)"),
    ("windows", "SELECT id, hashed(x) OVER (ORDER BY id, x ROWS 2 PRECEDING), x FROM (SELECT DISTINCT id, x FROM a) q"),
    ("running", "SELECT id, squares(x) OVER (PARTITION BY g ORDER BY id) FROM a"),
    ("history", "SELECT class(y), squares(g), count(*) FROM events GROUP BY 1"),
];

const PRICES: &str = "
    CREATE STREAM sales (item int); CREATE TABLE expected (item int, price int, sale serial);
    CREATE TABLE prices (item int PRIMARY KEY, price int);
    CREATE FUNCTION price_of(wanted int) RETURNS int STABLE LANGUAGE sql AS 'SELECT price FROM prices WHERE item = wanted';
    CREATE FUNCTION dearer(than int) RETURNS SETOF int LANGUAGE sql AS 'SELECT price FROM prices WHERE item > than'";

const SPIN: &str = "
    CREATE TABLE t (n int);
    CREATE FUNCTION spin(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN WHILE n < 0 LOOP BEGIN n := n; EXCEPTION WHEN OTHERS OR query_canceled THEN END; END LOOP; RETURN n; END $$;
    CREATE LIVE VIEW v AS SELECT spin(n) FROM t";

fn same(db: &mut Connection, view: &str, query: &str, when: &str) {
    assert_eq!(outcome(db, &format!("TABLE {view}")).unwrap(), outcome(db, query).unwrap(), "{view}, {when}");
}

#[test]
fn views_that_call_them_read_as_their_queries() {
    seeds().for_each(|seed| churn_with(FUNCTIONS, VIEWS, seed));
}

#[test]
fn a_lookup_is_as_of_its_event_however_late_it_runs() {
    for seed in seeds() {
        let (mut server, mut rng) = (Server::new(), Rng::with_seed(seed));
        server.db.ok(PRICES);
        server.db.ok("CREATE TABLE offers (price int); CREATE LIVE VIEW offered AS SELECT dearer(item) FROM sales");
        server.db.ok("CREATE LIVE VIEW priced AS SELECT item, price_of(item) FROM sales");
        server.db.ok("CREATE LIVE VIEW takings AS SELECT item, sum(price_of(item)) FROM sales GROUP BY 1");
        server.db.ok(
            "CREATE LIVE VIEW recent AS SELECT item, sum(price_of(item)) FROM sales WHERE price_of(item) > 50 GROUP BY 1 KEEP 5 ROWS;
             CREATE TABLE items AS SELECT generate_series(1, 3) AS item, 0 AS extra;
             CREATE LIVE VIEW joined AS SELECT item, price_of(sales.item) + extra FROM items JOIN sales USING (item);
             CREATE LIVE VIEW both_sides AS SELECT price_of(sales.item + 0 * extra) FROM sales JOIN items USING (item)",
        );
        for round in 0..12 {
            for _ in 0..15 {
                let (item, price) = (rng.u8(..4), rng.u8(..));
                server.db.ok(&match rng.u8(..10) {
                    0..4 => format!(
                        "INSERT INTO sales VALUES ({item}); INSERT INTO expected VALUES ({item}, price_of({item}));
                         INSERT INTO offers SELECT dearer({item})"
                    ),
                    4..8 => format!(
                        "INSERT INTO prices VALUES ({item}, {price}) ON CONFLICT (item) DO UPDATE SET price = {price}"
                    ),
                    8 => format!("DELETE FROM prices WHERE item = {item}"),
                    _ => "TRUNCATE prices".to_owned(),
                });
            }
            match round % 4 {
                0 => drop(server.db.ok("VACUUM prices")),
                1 => drop(server.db.ok("CHECKPOINT")),
                _ => server = server.crashed(),
            }
            let when = format!("round {round}, seed {seed}");
            same(&mut server.db, "priced", "SELECT item, price FROM expected", &when);
            same(&mut server.db, "joined", "SELECT item, price + extra FROM expected JOIN items USING (item)", &when);
            server.db.ok("UPDATE items SET extra = extra + 1");
            same(&mut server.db, "both_sides", "SELECT price_of(item) FROM expected WHERE item > 0", &when);
            let last = "SELECT * FROM expected ORDER BY sale DESC LIMIT 5";
            let recent = format!("SELECT item, sum(price) FROM ({last}) q WHERE price > 50 GROUP BY 1");
            same(&mut server.db, "recent", &recent, &when);
            same(&mut server.db, "offered", "TABLE offers", &when);
            same(&mut server.db, "takings", "SELECT item, sum(price) FROM expected GROUP BY 1", &when);
        }
    }
}

#[test]
fn a_lookup_waits_for_no_lock() {
    let database = in_memory();
    let (mut db, mut holder) = (connect(&database), connect(&database));
    db.ok(PRICES);
    db.ok("INSERT INTO prices VALUES (1, 5); CREATE LIVE VIEW priced AS SELECT price_of(item) FROM sales");
    holder.ok("BEGIN; TRUNCATE prices");
    db.ok("INSERT INTO sales VALUES (1)");
    assert_eq!(holder.rows("TABLE priced"), ["5"]);
}

#[test]
fn a_function_that_never_ends_fails_its_view_alone() {
    let mut db = connect(&in_memory());
    db.ok("ALTER ROLE weir SET statement_timeout = '50ms'");
    db.ok(SPIN);
    db.ok("INSERT INTO t VALUES (-1)");
    assert!(db.fails("TABLE v", "57014").message.contains("live view \"v\" has failed"));
    db.ok("ALTER ROLE weir RESET statement_timeout; UPDATE t SET n = 1");
    db.ok("CREATE OR REPLACE LIVE VIEW v AS SELECT spin(n) FROM t");
    assert_eq!(db.rows("TABLE v"), ["1"]);
}

#[test]
fn a_database_closes_in_the_middle_of_a_call() {
    let folder = tempfile::tempdir().unwrap();
    let mut db = connect(&in_folder(folder.path()));
    db.ok("ALTER ROLE weir SET statement_timeout = '1h'");
    db.ok(SPIN);
    db.ok("INSERT INTO t VALUES (-1)");
    db.fails("SET statement_timeout = '50ms'; TABLE v", "57014");
    drop(db);
    connect(&in_folder(folder.path())).ok("DROP LIVE VIEW v");
}
