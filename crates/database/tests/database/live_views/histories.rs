//! What a view over a stream keeps, and reports, across restarts.

use super::Server;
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
