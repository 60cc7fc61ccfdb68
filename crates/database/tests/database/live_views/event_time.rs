//! Views over disordered replays, under crashes. Each is compared with its own query, and with one in plain SQL that knows
//! nothing of windows. The streams keep all their rows, so those see what the view has forgotten.

use fastrand::Rng;
use weir_database::Connection;

use super::random::seeds;
use super::{Server, outcome};
use crate::driver::Sql;

const STREAMS: &str = "CREATE STREAM s (at timestamptz, k int, v int, WATERMARK FOR at AS at - INTERVAL '10 seconds');
    CREATE STREAM u (at timestamptz, k int, v int, WATERMARK FOR at AS at - INTERVAL '4 seconds');
    CREATE TABLE t (id int PRIMARY KEY, at timestamptz, k int, v int);
    CREATE LIVE VIEW passed AS SELECT at, k, v + 1 AS v FROM s WHERE v <> 3;
    CREATE LIVE VIEW finished AS SELECT window_end AS at, k, sum(v)::int AS v
        FROM TUMBLE(s, at, INTERVAL '6 seconds') GROUP BY 1, 2 EMIT ON WINDOW CLOSE";
const VIEWS: usize = 14;
const ROUNDS: i64 = 36;
const S_MARK: &str = "(SELECT watermark FROM sys.streams WHERE name = 's')";
const U_MARK: &str = "(SELECT watermark FROM sys.streams WHERE name = 'u')";

/// A view's query, and another with the same answer.
struct Pair(String, String);

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Rows of `at`, `k` and `v`, and their watermark if they have one.
fn source(rng: &mut Rng) -> (Pair, Option<String>) {
    let lowest = format!("(CASE WHEN {S_MARK} < {U_MARK} THEN {S_MARK} WHEN {S_MARK} >= {U_MARK} THEN {U_MARK} END)");
    let (written, plain, watermark) = match rng.u8(..11) {
        0..=2 => ("s", "SELECT * FROM s WHERE NOT _late", Some(S_MARK.to_owned())),
        3 => ("passed", "SELECT at, k, v + 1 v FROM s WHERE v <> 3 AND NOT _late", Some(S_MARK.to_owned())),
        4 => (
            "(SELECT at + INTERVAL '3 seconds' AS at, v % 2 k, k v FROM s)",
            "SELECT at + INTERVAL '3 seconds' AS at, v % 2 k, k v FROM s WHERE NOT _late",
            Some(format!("({S_MARK} + INTERVAL '3 seconds')")),
        ),
        5 => (
            "(TABLE s UNION ALL TABLE u)",
            "SELECT * FROM s WHERE NOT _late UNION ALL SELECT * FROM u WHERE NOT _late",
            Some(lowest),
        ),
        6 => (
            "(SELECT s.at, t.k, s.v FROM s JOIN t ON t.id = s.v)",
            "SELECT s.at, t.k, s.v FROM s JOIN t ON t.id = s.v WHERE NOT _late",
            Some(S_MARK.to_owned()),
        ),
        8 => (
            "(TABLE s UNION SELECT * FROM s WHERE v > 4)",
            "SELECT DISTINCT at, k, v FROM s WHERE NOT _late",
            Some(S_MARK.to_owned()),
        ),
        9 => (
            "(SELECT DISTINCT ON (k, v) * FROM s ORDER BY k, v, at)",
            "SELECT min(at) AS at, k, v FROM s WHERE NOT _late GROUP BY k, v",
            Some(S_MARK.to_owned()),
        ),
        7 => ("finished", "TABLE finished", Some(format!("({S_MARK} + INTERVAL '1 microsecond')"))),
        _ => ("t", "SELECT at, k, v FROM t", None),
    };
    (Pair(written.to_owned(), format!("({plain})")), watermark)
}

fn windows(rng: &mut Rng, Pair(written, plain): Pair) -> Pair {
    let (slide, size) = [(12, 12), (5, 15), (4, 10), (9, 5)][rng.usize(..4)];
    let [step, span] = [slide, size].map(|seconds| format!("INTERVAL '{seconds} seconds'"));
    if rng.u8(..3) > 0 {
        let starts = format!("generate_series(date_bin({step}, at, 'epoch'), at - {span}, -{step}) window_start");
        let all = format!("SELECT r.*, window_start, window_start + {span} window_end FROM {plain} r, {starts}");
        let call = if slide == size {
            format!("TUMBLE({written}, at, {span})")
        } else {
            format!("HOP({written}, at, {step}, {span})")
        };
        return Pair(call, format!("SELECT * FROM ({all}) w WHERE at < window_end"));
    }
    let (written_keys, keys) = if rng.bool() { (" PARTITION BY (k)", "k") } else { ("", "true") };
    let order = format!("PARTITION BY {keys} ORDER BY at");
    let first =
        format!("SELECT *, (at >= lag(at) OVER ({order}) + {step})::int is_first FROM {plain} r WHERE at IS NOT NULL");
    let numbered = format!("SELECT *, coalesce(sum(is_first) OVER ({order}), 0) number FROM ({first}) f");
    Pair(
        format!("SESSION({written}{written_keys}, at, {step})"),
        format!(
            "SELECT at, k, v, min(at) OVER w window_start, max(at) OVER w + {step} window_end FROM ({numbered}) n \
             WINDOW w AS (PARTITION BY {keys}, number)"
        ),
    )
}

fn windowed(rng: &mut Rng) -> Pair {
    let (rows, watermark) = source(rng);
    let Pair(written, mut plain) = windows(rng, rows);
    let watermark = watermark.filter(|_| rng.bool());
    if let Some(watermark) = &watermark {
        plain = format!("SELECT * FROM ({plain}) c WHERE window_end <= {watermark}");
    }
    let query = pick(
        rng,
        &[
            "SELECT window_start, window_end, k, count(*), sum(v), max(v) FROM $ w GROUP BY 1, 2, 3",
            "SELECT window_start, k, count(DISTINCT v), string_agg(v::text, '' ORDER BY v) FROM $ w GROUP BY 1, 2",
            "SELECT window_end, min(at), avg(v) FROM $ w WHERE v <> 2 GROUP BY window_end HAVING count(*) > 1",
            "SELECT window_end, k, mode() WITHIN GROUP (ORDER BY v), bit_xor(v) FROM $ w WHERE v < 5 GROUP BY 1, 2",
            "SELECT k, count(*) FROM $ w GROUP BY window_start, k",
            "SELECT l.v, r.k FROM (SELECT window_end, max(v) v FROM $ w GROUP BY 1) l FULL JOIN \
             (SELECT window_end, min(k) k FROM $ w GROUP BY 1) r ON l.window_end = r.window_end AND l.v > r.k",
            "SELECT k, count(*), max(window_end) FROM $ w GROUP BY k",
            "SELECT window_start, window_end, at, v FROM $ w",
            "SELECT window_end, k, count(*) FROM $ w GROUP BY window_end, ROLLUP (k)",
            "SELECT DISTINCT ON (window_end) window_end, v, k FROM $ w ORDER BY window_end, v DESC, k",
            "SELECT window_end, k, rank() OVER (PARTITION BY window_end ORDER BY sum(v)) FROM $ w GROUP BY 1, 2",
            "SELECT window_end, v FROM $ w EXCEPT ALL SELECT window_end, k FROM $ w",
            "SELECT w.window_end, w.k, m.v FROM $ w LEFT JOIN (SELECT window_end, max(v) v FROM $ w GROUP BY 1) m USING (window_end, v)",
            "WITH c AS (SELECT window_end, k, count(*) n FROM $ w GROUP BY 1, 2) SELECT c.* FROM c \
         JOIN (SELECT window_end, max(n) n FROM c GROUP BY 1) m ON m.window_end = c.window_end AND c.n >= m.n",
            "SELECT window_end, t.v, count(*) FROM $ w JOIN t ON t.id = w.k GROUP BY 1, 2",
            "SELECT window_end, sum(n) FROM $ w, generate_series(1, k) n WHERE v IN (SELECT id FROM t) GROUP BY 1",
        ],
    );
    let emit = if watermark.is_some() { " EMIT ON WINDOW CLOSE" } else { "" };
    Pair(query.replace('$', &written) + emit, query.replace('$', &format!("({plain})")))
}

fn kept(rng: &mut Rng) -> Pair {
    let (keep, test) = match rng.u8(1..30) {
        count @ ..12 => (format!("{count} ROWS"), format!("_offset > (SELECT max(_offset) FROM s) - {count}")),
        seconds => (
            format!("{seconds} SECONDS"),
            format!("NOT _late AND at > (SELECT max(at) FROM s) - INTERVAL '{seconds} seconds'"),
        ),
    };
    let query = pick(
        rng,
        &[
            "SELECT k, count(*), min(v), max(v) FROM $ r GROUP BY k",
            "SELECT r.v, t.k FROM $ r LEFT JOIN t ON t.id = r.k",
            "WITH c AS (SELECT k, v FROM $ r) SELECT l.v, count(*) FROM c l JOIN c r USING (k) GROUP BY 1",
            "SELECT id FROM t WHERE NOT EXISTS (SELECT FROM $ r WHERE r.v = t.id)",
        ],
    );
    Pair(
        format!("{} KEEP {keep}", query.replace('$', "s")),
        query.replace('$', &format!("(SELECT * FROM s WHERE {test})")),
    )
}

fn bounded(rng: &mut Rng) -> Pair {
    let bound = pick(
        rng,
        &[
            "r.at BETWEEN l.at AND l.at + INTERVAL '9 seconds'",
            "r.at > l.at - INTERVAL '5 seconds' AND l.at + INTERVAL '2 seconds' >= r.at",
            "l.at - r.at < INTERVAL '7 seconds' AND l.at - r.at >= INTERVAL '-3 seconds'",
            "l.at = r.at",
        ],
    );
    let query = pick(
        rng,
        &[
            "SELECT l.at, l.v, r.v w FROM $ l JOIN # r ON l.k = r.k AND @",
            "SELECT l.at, r.v FROM $ l LEFT JOIN # r ON l.k = r.k AND @",
            "SELECT l.v, r.at FROM $ l FULL JOIN # r ON l.k = r.k AND @",
            "SELECT l.at, l.v FROM $ l WHERE NOT EXISTS (SELECT FROM # r WHERE l.k = r.k AND @)",
            "SELECT l.at, count(*) FROM $ l, # r WHERE @ GROUP BY 1",
        ],
    )
    .replace('@', bound);
    let timely = |name| format!("(SELECT * FROM {name} WHERE NOT _late)");
    let query = query.replace('$', &timely("s")).replace('#', &timely("u"));
    Pair(query.clone(), query)
}

fn time(seconds: i64) -> String {
    format!("to_timestamp({})", 1_709_294_400 + seconds)
}

fn change(rng: &mut Rng, round: i64) -> String {
    let row = |rng: &mut Rng| {
        let at = if rng.u8(..25) == 0 { "NULL".to_owned() } else { time(3 * round - rng.i64(0..18)) };
        format!("{at}, {}, {}", rng.u8(1..4), rng.u8(1..7))
    };
    match rng.u8(..20) {
        0 => format!("ALTER STREAM {} ADVANCE WATERMARK TO {}", pick(rng, &["s", "u"]), time(3 * round - 5)),
        1 => format!("DELETE FROM t WHERE id = {}", rng.u8(1..9)),
        2..6 => format!(
            "INSERT INTO t VALUES ({}, {}) ON CONFLICT (id) DO UPDATE SET (at, k) = (excluded.at, excluded.k)",
            rng.u8(1..9),
            row(rng)
        ),
        _ => {
            let rows = Vec::from_iter((0..rng.u8(1..4)).map(|_| format!("({})", row(rng))));
            format!("INSERT INTO {} VALUES {}", pick(rng, &["s", "s", "u"]), rows.join(", "))
        }
    }
}

fn compare(db: &mut Connection, views: &[Pair], when: &str) {
    for (at, Pair(query, plain)) in views.iter().enumerate() {
        let wanted = outcome(db, plain);
        assert!(wanted.is_ok(), "{plain}: {wanted:?}");
        assert_eq!(outcome(db, &format!("TABLE v{at}")), wanted, "{when}: the view of {query}");
        assert_eq!(outcome(db, query), wanted, "{when}: {query}");
    }
}

#[test]
fn random_views_of_event_time_read_as_plain_sql() {
    for seed in seeds() {
        let (mut rng, mut server) = (Rng::with_seed(seed), Server::new());
        server.db.ok(STREAMS);
        let views = Vec::from_iter((0..VIEWS).map(|at| match at % 7 {
            0 => kept(&mut rng),
            1 => bounded(&mut rng),
            _ => windowed(&mut rng),
        }));
        for round in 0..ROUNDS {
            for _ in 0..rng.u8(1..4) {
                server.db.ok(&change(&mut rng, round));
            }
            for (at, Pair(query, _)) in views.iter().enumerate().filter(|(at, _)| round == *at as i64 % 4) {
                server.db.ok(&format!("CREATE LIVE VIEW v{at} AS {query}"));
            }
            match rng.u8(..12) {
                0 => server = server.crashed(),
                1 => server = server.restarted(),
                2 => drop(server.db.ok("CHECKPOINT")),
                _ => {}
            }
            if round % 6 == 5 {
                compare(&mut server.db, &views, &format!("seed {seed}, round {round}"));
            }
        }
    }
}

/// No read comes between the commits, so one step would span many of them.
#[test]
fn a_lookup_finds_what_was_there_at_each_commit() {
    for seed in seeds() {
        let (mut rng, mut server) = (Rng::with_seed(seed), Server::new());
        server.db.ok("CREATE STREAM sales (n int, item int); CREATE TABLE prices (item int, price int);
            CREATE TABLE sold (n int, price int, most int);
            CREATE LIVE VIEW highest AS SELECT max(price) AS most FROM prices");
        let join = "FROM sales LEFT JOIN prices FOR SYSTEM_TIME AS OF PROCTIME() p ON p.item = sales.item";
        server.db.ok(&format!(
            "CREATE LIVE VIEW all_sales AS SELECT n, price {join};
            CREATE LIVE VIEW last_sales AS SELECT count(*), sum(price) {join} KEEP 7 ROWS;
            CREATE LIVE VIEW of_view AS SELECT n, most FROM sales, highest FOR SYSTEM_TIME AS OF PROCTIME()"
        ));
        for n in 1..=120 {
            let (item, price) = (rng.u8(..4), rng.u8(..));
            server.db.ok(&match rng.u8(..4) {
                0 => format!("INSERT INTO prices VALUES ({item}, {price})"),
                1 => format!("UPDATE prices SET price = {price} WHERE item = {item}"),
                _ => format!("DELETE FROM prices WHERE price % 5 = {}", price % 9),
            });
            let item = rng.u8(..4);
            server.db.ok(&format!(
                "INSERT INTO sales VALUES ({n}, {item}); INSERT INTO sold SELECT {n}, price, (SELECT max(price) FROM prices)
                FROM (VALUES ({item})) i (item) LEFT JOIN prices USING (item)"
            ));
            match n % 50 {
                20 => drop(server.db.ok("CHECKPOINT")),
                45 => server = server.crashed(),
                _ => {}
            }
        }
        let db = &mut server.db;
        assert_eq!(outcome(db, "TABLE all_sales"), outcome(db, "SELECT n, price FROM sold"));
        assert_eq!(outcome(db, "TABLE last_sales"), outcome(db, "SELECT count(*), sum(price) FROM sold WHERE n > 113"));
        assert_eq!(outcome(db, "TABLE of_view"), outcome(db, "SELECT DISTINCT n, most FROM sold"));
    }
}

#[test]
fn closed_state_is_freed() {
    let mut server = Server::new();
    server.db.ok(STREAMS);
    let tumble = "TUMBLE(s, at, INTERVAL '10 seconds')";
    let session = "SESSION(s PARTITION BY (k), at, INTERVAL '5 seconds')";
    let views = [
        format!("SELECT window_start, k, count(DISTINCT v) FROM {tumble} GROUP BY 1, 2"),
        format!("SELECT window_end, v FROM {tumble} EMIT ON WINDOW CLOSE"),
        format!("SELECT DISTINCT ON (window_end) window_end, v FROM {tumble} ORDER BY window_end, v"),
        format!("SELECT window_end, rank() OVER (PARTITION BY window_end ORDER BY v) FROM {tumble}"),
        format!("SELECT window_end, v FROM {tumble} EXCEPT SELECT window_end, k FROM {tumble}"),
        format!("SELECT window_start, window_end, k, sum(v) FROM {session} GROUP BY 1, 2, 3"),
        format!("SELECT * FROM {session}"),
        "SELECT window_end, max(v) FROM HOP(passed, at, INTERVAL '5 seconds', INTERVAL '20 seconds') GROUP BY 1"
            .to_owned(),
        "SELECT window_end, sum(v) FROM TUMBLE(finished, at, INTERVAL '12 seconds') GROUP BY 1".to_owned(),
        "SELECT s.at, u.v FROM s LEFT JOIN u ON s.v = u.v AND u.at BETWEEN s.at AND s.at + INTERVAL '3 seconds'"
            .to_owned(),
        "SELECT window_end, count(*) FROM TUMBLE((SELECT s.at FROM s JOIN u ON s.v = u.v AND u.at >= s.at \
         AND u.at - s.at < INTERVAL '4 seconds'), at, INTERVAL '10 seconds') GROUP BY 1"
            .to_owned(),
        format!("SELECT k, count(*) FROM {tumble} GROUP BY window_start, k"),
        format!("SELECT window_start, k, count(*) FROM {session} GROUP BY 1, 2"),
        "SELECT s.v, u.v w FROM s FULL JOIN u ON s.v = u.v AND u.at BETWEEN s.at AND s.at + INTERVAL '3 seconds'"
            .to_owned(),
        format!(
            "SELECT count(*) FROM {tumble} JOIN u ON s.v = u.v AND u.at BETWEEN s.at AND s.at + INTERVAL '3 seconds' GROUP BY window_end"
        ),
        "SELECT k, max(v) FROM s GROUP BY k KEEP 20 SECONDS".to_owned(),
        "SELECT v, t.k FROM (SELECT v FROM s) s LEFT JOIN (SELECT id, k FROM t) t ON t.id = s.v KEEP 20 ROWS"
            .to_owned(),
    ];
    for (at, query) in views.iter().enumerate() {
        server.db.ok(&format!("CREATE LIVE VIEW v{at} AS {query}"));
    }
    let mut state_after = |seconds: std::ops::Range<i64>| {
        let rows = format!(
            "SELECT {} + i * INTERVAL '1 second', i / 3 % 7, i FROM generate_series({}, {}) i",
            time(0),
            seconds.start,
            seconds.end - 1
        );
        server.db.ok(&format!("INSERT INTO s {rows}; INSERT INTO u {rows}"));
        Vec::from_iter((0..views.len()).map(|at| {
            assert_ne!(server.db.rows(&format!("SELECT count(*) FROM v{at}")), ["0"]);
            let state = server.db.rows(&format!("SELECT state_bytes FROM sys.live_views WHERE name = 'v{at}'"));
            state[0].parse::<u64>().unwrap()
        }))
    };
    let early = state_after(0..420);
    (1..4).for_each(|part| drop(state_after(420 * part..420 * (part + 1))));
    for ((query, early), late) in views.iter().zip(early).zip(state_after(1680..2100)) {
        assert!(early > 0 && late <= early + early / 10, "{query}: {early} bytes, and then {late}");
    }
}

/// Enough rows to be written as columns.
#[test]
fn settled_rows_outlast_a_restart_and_serve_indexes_and_views() {
    let mut server = Server::new();
    server.db.ok("CREATE STREAM s (n int, word text); CREATE LIVE VIEW copied AS SELECT n, upper(word) FROM s;
        CREATE INDEX ON copied (n); CREATE LIVE VIEW total AS SELECT count(*), sum(n) FROM copied;
        CREATE LIVE VIEW seen AS SELECT count(*), sum(n) FROM ISTREAM(copied)");
    server.db.ok("INSERT INTO s SELECT i, 'w' || i FROM generate_series(1, 5000) i");
    for statement in ["TRUNCATE s", "CHECKPOINT", "INSERT INTO s VALUES (7, 'again')"] {
        server.db.ok(statement);
    }
    for _ in 0..2 {
        assert_eq!(server.db.rows("SELECT upper FROM copied WHERE n = 7 ORDER BY 1"), ["AGAIN", "W7"]);
        assert_eq!(
            outcome(&mut server.db, "TABLE total"),
            outcome(&mut server.db, "SELECT count(*), sum(n) FROM copied")
        );
        assert_eq!(outcome(&mut server.db, "TABLE seen"), outcome(&mut server.db, "SELECT 5001, 12502507"));
        server = server.crashed();
    }
}

fn until(db: &mut Connection, sql: &str, wanted: &[&str]) {
    let patience = std::time::Instant::now() + std::time::Duration::from_secs(60);
    while db.rows(sql) != wanted {
        assert!(std::time::Instant::now() < patience, "{sql} gives {:?}", db.rows(sql));
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

#[test]
fn time_passes_with_no_write() {
    let mut server = Server::new();
    server.db.ok("CREATE TABLE offers (id int, expires timestamptz); CREATE STREAM pings (n int);
        CREATE STREAM idle (at timestamptz, WATERMARK FOR at AS at) WITH (idle_timeout = '200 ms');
        CREATE LIVE VIEW open AS SELECT id FROM offers WHERE expires > now();
        CREATE LIVE VIEW gone AS SELECT id FROM CHANGES(open) WHERE _diff < 0;
        CREATE LIVE VIEW aged AS SELECT count(*) FILTER (WHERE now() - expires > INTERVAL '1 ms') FROM offers;
        CREATE LIVE VIEW recent AS SELECT count(*) FROM pings KEEP 1 SECOND;
        CREATE LIVE VIEW by_arrival AS SELECT count(*) FROM TUMBLE(pings, _time, INTERVAL '1 second')
            GROUP BY window_end EMIT ON WINDOW CLOSE;
        CREATE LIVE VIEW closed AS SELECT count(*) FROM TUMBLE(idle, at, INTERVAL '1 second')
            GROUP BY window_end EMIT ON WINDOW CLOSE;
        CREATE LIVE VIEW brief WITH (retain = '1 second') AS
            SELECT window_start, count(*) FROM TUMBLE(idle, at, INTERVAL '1 day') GROUP BY 1");
    server
        .db
        .ok("INSERT INTO offers VALUES (1, now() + INTERVAL '1500 ms'), (2, now() + INTERVAL '1 hour'), (3, NULL);
        INSERT INTO pings VALUES (1), (2); INSERT INTO idle VALUES ('2020-01-01 10:00Z'), ('2020-01-02 10:00Z')");
    server.db.ok("CHECKPOINT");
    for _ in 0..2 {
        until(&mut server.db, "TABLE open", &["2"]);
        until(&mut server.db, "TABLE aged", &["1"]);
        until(&mut server.db, "TABLE recent", &["0"]);
        until(&mut server.db, "TABLE by_arrival", &["2"]);
        until(&mut server.db, "TABLE closed", &["1", "1"]);
        until(&mut server.db, "SELECT window_start::date FROM brief", &["2020-01-02"]);
        assert!(server.db.rows("TABLE gone").iter().all(|id| id == "1") && server.db.rows("TABLE gone").len() <= 1);
        server = server.crashed();
    }
}

#[test]
fn a_checkpoint_does_not_write_settled_rows_again() {
    let mut server = Server::new();
    server.db.ok("CREATE STREAM s (n int); CREATE LIVE VIEW hashed AS SELECT md5(n::text) FROM s");
    let mut written = |rows: u32| {
        server.db.ok(&format!("INSERT INTO s SELECT generate_series(1, {rows})"));
        server.db.ok("CHECKPOINT");
        let files = std::fs::read_dir(server.folder.path()).unwrap().map(Result::unwrap);
        let data = files.filter(|file| file.file_name().to_string_lossy().starts_with("data-"));
        data.max_by_key(std::fs::DirEntry::file_name).unwrap().metadata().unwrap().len()
    };
    let (first, second) = (written(5000), written(1));
    assert!(second * 20 < first, "{first} bytes, and then {second}");
    assert_eq!(server.restarted().db.rows("SELECT count(DISTINCT md5), count(*) FROM hashed"), ["5000|5001"]);
}

#[test]
fn a_lookup_is_not_made_again_for_a_row_that_is_revised() {
    let mut server = Server::new();
    server.db.ok(STREAMS);
    let lookup = "JOIN t FOR SYSTEM_TIME AS OF PROCTIME() ON t.id = s.k";
    let session = format!("FROM SESSION(s, at, INTERVAL '9 seconds') s {lookup}");
    for statement in [
        "CREATE TABLE names (k int, name text); INSERT INTO names VALUES (1, 'x'); INSERT INTO t (id, v) VALUES (1, 1)",
        &format!("CREATE LIVE VIEW each_row AS SELECT t.v, window_end - window_start AS length {session}"),
        &format!("CREATE LIVE VIEW total AS SELECT sum(t.v) {session} GROUP BY window_end EMIT ON WINDOW CLOSE"),
        &format!("CREATE LIVE VIEW named AS SELECT name, t.v FROM s JOIN names USING (k) {lookup}"),
        &format!("INSERT INTO s VALUES ({}, 1), ({}, 2)", time(0), time(8)),
        "UPDATE t SET v = 100",
        &format!("INSERT INTO s VALUES ({}, 1)", time(16)),
        "UPDATE t SET v = 5000; UPDATE names SET name = 'y'",
        &format!("ALTER STREAM s ADVANCE WATERMARK TO {}", time(99)),
    ] {
        server.db.ok(statement);
    }
    assert_eq!(server.db.rows("TABLE each_row ORDER BY 1"), ["1|00:00:25", "100|00:00:25"]);
    assert_eq!(server.db.rows("TABLE total"), ["101"]);
    assert_eq!(server.db.rows("TABLE named ORDER BY 2"), ["y|1", "y|100"]);
}

#[test]
fn rows_that_have_had_their_time_stay_gone_and_are_no_change() {
    let mut server = Server::new();
    server.db.ok("CREATE STREAM s (n int); CREATE LIVE VIEW brief WITH (retain = '1 ms') AS TABLE s;
        CREATE LIVE VIEW total AS SELECT sum(n) FROM brief; CREATE LIVE VIEW seen AS SELECT n, _diff FROM CHANGES(brief)");
    server.db.ok("INSERT INTO s VALUES (7)");
    until(&mut server.db, "TABLE brief", &[]);
    for _ in 0..2 {
        assert_eq!(server.db.rows("SELECT (SELECT count(*) FROM brief), * FROM total, seen"), ["0|7|7|1"]);
        server = server.crashed();
    }
}

/// Which rows a late one meets must not depend on how the view's steps fall, so one view is read after each commit, and
/// others only after crashes that make them take all the commits at once.
#[test]
fn late_rows_meet_what_a_bounded_join_still_holds() {
    let bound = "l.k = r.k AND r.at BETWEEN l.at - INTERVAL '2 seconds' AND l.at + INTERVAL '6 seconds'";
    let views = [
        format!("SELECT l.at, l.v, r.v w FROM s l JOIN u r ON {bound}"),
        format!("SELECT l.v, r.v w FROM s l FULL JOIN u r ON {bound}"),
        format!("SELECT l.v FROM passed l WHERE NOT EXISTS (SELECT FROM u r WHERE {bound})"),
        format!("SELECT l.v, z.v w FROM s l LEFT JOIN u r ON {bound} LEFT JOIN u z ON z.at = l.at"),
        format!("SELECT window_end, count(r.v) FROM TUMBLE(s, at, '5 seconds') l LEFT JOIN u r ON {bound} GROUP BY 1"),
    ];
    for seed in seeds() {
        let (mut rng, mut eager, mut lazy) = (Rng::with_seed(seed), Server::new(), Server::new());
        for db in [&mut eager.db, &mut lazy.db] {
            db.ok(STREAMS);
            views.iter().enumerate().for_each(|(at, query)| drop(db.ok(&format!("CREATE LIVE VIEW v{at} AS {query}"))));
        }
        for round in 0..3 * ROUNDS {
            let change = change(&mut rng, round / 3);
            lazy.db.ok(&change);
            eager.db.ok(&change);
            (0..views.len()).for_each(|at| drop(eager.db.ok(&format!("SELECT count(*) FROM v{at}"))));
        }
        lazy = lazy.crashed();
        for (at, query) in views.iter().enumerate() {
            let [found, wanted] =
                [&mut lazy, &mut eager].map(|server| outcome(&mut server.db, &format!("TABLE v{at}")));
            assert!(wanted.as_ref().is_ok_and(|rows| !rows.is_empty()), "{query}: {wanted:?}");
            assert_eq!(found, wanted, "seed {seed}: {query}");
        }
    }
    let mut server = Server::new();
    server.db.ok(&format!("{STREAMS}; CREATE LIVE VIEW v AS {}", views[0]));
    for (stream, second, v) in [("s", 0, 1), ("s", 20, 2), ("u", 28, 3), ("u", 21, 4), ("u", 1, 5)] {
        server.db.ok(&format!("INSERT INTO {stream} VALUES ({}, 1, {v})", time(second)));
    }
    assert_eq!(server.db.rows("SELECT v, w FROM v"), ["2|4"]);
}
