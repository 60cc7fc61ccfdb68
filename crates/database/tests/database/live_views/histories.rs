//! What a view over a stream keeps, and reports, across restarts.

use super::{Server, outcome};
use crate::driver::Sql;

const REJECTS: &str = "SELECT origin, target, place, raw FROM sys.rejects ORDER BY place";

#[test]
fn a_reject_is_reported_once_whatever_is_replayed() {
    let mut server = Server::new();
    server.db.ok("CREATE STREAM raw (id int, body text); INSERT INTO raw VALUES (1, 'one'), (2, '2')");
    server.db.ok("CREATE LIVE VIEW parsed AS SELECT count(*), sum(body::int) FROM raw");
    server.db.ok("INSERT INTO raw VALUES (3, '3'), (4, 'a, \"b\"')");
    for _ in 0..2 {
        assert_eq!(server.db.rows("SELECT * FROM parsed"), ["2|5"]);
        assert_eq!(server.db.rows(REJECTS), ["raw|parsed|offset 1|1,one", "raw|parsed|offset 4|4,\"a, \"\"b\"\"\""]);
        server = server.crashed();
    }
    server.db.ok("DELETE FROM sys.rejects");
    server.db.ok("INSERT INTO raw VALUES (NULL, '')");
    server = server.crashed();
    assert_eq!(server.db.rows("SELECT * FROM parsed"), ["2|5"]);
    assert_eq!(server.db.rows(REJECTS), ["raw|parsed|offset 5|,\"\""]);
    server = server.restarted();
    assert_eq!(server.db.rows("SELECT * FROM parsed"), ["2|5"]);
    assert_eq!(server.db.rows("SELECT rejects FROM sys.live_views"), ["3"]);
}

#[test]
fn saved_state_still_fits_after_sizes_and_indexes_have_changed() {
    let mut server = Server::new();
    server.db.ok("CREATE STREAM s (k int); CREATE TABLE t (k int, j int); CREATE TABLE u (j int, name text)");
    server.db.ok("INSERT INTO t VALUES (1, 1); INSERT INTO u SELECT i, 'u' || i FROM generate_series(1, 50) i");
    server
        .db
        .ok("CREATE LIVE VIEW v AS SELECT name, count(*) FROM s, t, u WHERE s.k = t.k AND t.j = u.j GROUP BY name");
    server.db.ok("INSERT INTO s VALUES (1), (1), (2)");
    server.db.ok("TRUNCATE s; INSERT INTO t SELECT i, i FROM generate_series(2, 2000) i");
    server.db.ok("ALTER TABLE t ADD PRIMARY KEY (k); CREATE UNIQUE INDEX ON u (j)");
    server = server.restarted();
    server.db.ok("INSERT INTO s VALUES (2)");
    assert_eq!(server.db.rows("SELECT * FROM v ORDER BY 1"), ["u1|2", "u2|2"]);
}

#[test]
fn a_view_over_a_history_starts_from_its_restored_rows() {
    let mut server = Server::new();
    server.db.ok("CREATE STREAM s (k int); CREATE LIVE VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k");
    server.db.ok("CREATE LIVE VIEW most AS SELECT max(n), sum(n) FROM counts");
    server.db.ok("INSERT INTO s VALUES (1), (1), (2)");
    server.db.ok("TRUNCATE s");
    server.db.ok("CHECKPOINT");
    server.db.ok("INSERT INTO s VALUES (2), (2)");
    server.db.ok("CREATE LIVE VIEW later AS SELECT count(*) FROM counts");
    server = server.crashed();
    assert_eq!(server.db.rows("SELECT * FROM most, later"), ["3|5|2"]);
}

#[test]
fn a_restart_empties_the_view_of_an_unlogged_stream() {
    let mut server = Server::new();
    server.db.ok("CREATE UNLOGGED STREAM s (k int); CREATE LIVE VIEW v AS SELECT count(*), max(k) FROM s");
    server.db.ok("INSERT INTO s VALUES (7), (8)");
    assert_eq!(server.db.rows("SELECT * FROM v"), ["2|8"]);
    server = server.restarted();
    assert_eq!(server.db.rows("SELECT * FROM v"), ["0|"]);
    server.db.ok("INSERT INTO s VALUES (3)");
    assert_eq!(server.db.rows("SELECT * FROM v"), ["1|3"]);
}

#[test]
fn state_that_was_saved_before_a_column_was_added_still_fits_after_a_crash() {
    let mut server = Server::new();
    server.db.ok(
        "CREATE STREAM s (k int); CREATE LIVE VIEW v AS SELECT _offset / 2 AS pair, max(_offset) FROM s GROUP BY 1",
    );
    server.db.ok("INSERT INTO s VALUES (1), (2)");
    server.db.ok("CHECKPOINT");
    server.db.ok("INSERT INTO s VALUES (3)");
    server.db.ok("TRUNCATE s; ALTER STREAM s ADD note text; INSERT INTO s VALUES (4, 'a')");
    server = server.crashed();
    assert_eq!(server.db.rows("SELECT * FROM v ORDER BY 1"), ["0|1", "1|3", "2|4"]);
}

#[test]
fn a_producer_that_retries_after_a_crash_adds_each_row_once() {
    let send = |first: usize| {
        let rows = Vec::from_iter((first..first + 1000).map(|id| format!("({id})")));
        format!("INSERT INTO s VALUES {} ON CONFLICT DO NOTHING", rows.join(", "))
    };
    let mut server = Server::new();
    server.db.ok("CREATE STREAM s (id int PRIMARY KEY); CREATE LIVE VIEW v AS SELECT count(*), max(_offset) FROM s");
    server.db.ok(&send(0));
    server = server.crashed();
    server.db.ok(&send(0));
    server.db.ok(&send(500));
    assert_eq!(server.db.rows("TABLE v"), ["1500|1500"]);
}

#[test]
fn a_view_of_each_event_reads_the_same_after_bulk_loads() {
    let columns = "id int, at timestamp, price numeric(8, 2), code varchar(40), body text";
    let queries = [
        "SELECT body, id, id AS again, at, price, code FROM s",
        "SELECT at, body, price * 2 AS twice, 7 AS seven, upper(code) FROM (SELECT * FROM s) t",
        "SELECT code, 1000 / (id % 5000) AS share, at FROM s",
    ];
    for retain in ["1 day", "1 millisecond"] {
        let mut server = Server::new();
        server.db.ok(&format!("CREATE STREAM s ({columns}, WATERMARK FOR at AS at) WITH (retain = '{retain}')"));
        server.db.ok(&format!("CREATE TABLE t ({columns})"));
        for (at, query) in queries.iter().enumerate() {
            server.db.ok(&format!("CREATE LIVE VIEW v{at} AS {query}"));
        }
        server.db.ok("CREATE INDEX ON v0 (id); CREATE LIVE VIEW above AS SELECT sum(twice) FROM v1");
        server.db.ok("CREATE LIVE VIEW numbered AS SELECT _offset AS n, _late AS late, id FROM s");
        for (first, last) in [(1, 4500), (4501, 4503), (4504, 9000), (-4999, -1)] {
            let rows = format!(
                "SELECT i, timestamp '2024-01-01' + i * interval '1 s', i / 8.0, nullif(md5(i::text), md5('9')),
                    repeat('the same words ', 3) || i FROM generate_series({first}, {last}) i"
            );
            server.db.ok(&format!("INSERT INTO s {rows}; INSERT INTO t {rows}"));
            // A step of its own for each.
            for view in ["v0", "v1", "v2", "numbered"] {
                server.db.ok(&format!("SELECT FROM {view} LIMIT 1"));
            }
            if first == 4501 {
                server.db.ok("CHECKPOINT");
                server.db.ok("ALTER STREAM s ADD COLUMN added int DEFAULT 3");
            }
        }
        for reopen in [Server::crashed, Server::restarted, |server| server] {
            for (at, query) in queries.iter().enumerate() {
                let valid = if at == 2 { "FROM t WHERE id <> 5000" } else { "FROM t" };
                let expected = outcome(&mut server.db, &query.replace("FROM s", valid));
                assert_eq!(outcome(&mut server.db, &format!("TABLE v{at}")), expected, "{query}, {retain}");
            }
            assert_eq!(server.db.rows("TABLE above"), server.db.rows("SELECT sum(price * 2) FROM t"));
            assert_eq!(server.db.rows("SELECT price FROM v0 WHERE id = 8000"), ["1000.00"]);
            let numbered = "SELECT count(*) FILTER (WHERE late = (id < 0) AND (late OR n = id)), max(n) FROM numbered";
            assert_eq!(server.db.rows(numbered), ["13999|13999"]);
            assert_eq!(server.db.rows("SELECT target, place FROM sys.rejects"), ["v2|offset 5000"]);
            server = reopen(server);
        }
    }
}
