//! What a client does, in steps that it can repeat if a crash has left it in doubt.

use fastrand::Rng;

/// `act` leaves a digest of each key's rows, which a row that is lost, doubled or out of order changes.
const SCHEMA: &str = "CREATE TABLE played (step int PRIMARY KEY); CREATE TABLE gate (id int);
    CREATE TABLE tally (k int PRIMARY KEY, n bigint, digest bigint); CREATE TABLE log (line text);
    CREATE LIVE VIEW total AS SELECT coalesce(sum(n), 0) AS n FROM tally WHERE k < 100;
    CREATE FUNCTION note(int, bigint) RETURNS void LANGUAGE sql AS $$ INSERT INTO tally VALUES ($1, 1, $2)
        ON CONFLICT (k) DO UPDATE SET n = tally.n + 1, digest = (tally.digest * 31 + $2) % 1000000007 $$";
const COLUMNS: &str = "id int PRIMARY KEY, k int, at timestamp, kind text, pad text,
    WATERMARK FOR at AS at - INTERVAL '2 seconds'";
pub const STREAMS: [&str; 2] = ["events", "others"];
/// The errors of a `bad` row, and of a `held` one that is not yet in `gate`.
pub const BAD: &str = "22012";
pub const HELD: &str = "P0001";

pub enum Step {
    /// It does no harm to repeat.
    Repeatable(String),
    /// Its transaction also notes the step in `played`.
    Once(String),
    /// Drains, and compares the tables.
    Look(Look),
}

pub struct Look {
    /// Whether to `SKIP` the bad batches that the dataflow `flow` stops at.
    pub skips: bool,
    /// The error that the drain must end with.
    pub error: Option<&'static str>,
    /// What `total` must show, and the rows of `sys.rejects`: a run with no crash may be wrong too.
    pub counts: (usize, usize),
}

pub struct Script {
    pub rng: Rng,
    pub steps: Vec<Step>,
    pub is_weak: bool,
    pub by_row: bool,
    pub skips: bool,
    /// One row in so many is bad, or none.
    pub bad_one_in: Option<u8>,
    /// The width of each row's `pad`.
    pub pad: usize,
    /// Whether the disk is to be full most of the time.
    pub is_cramped: bool,
    pub counted: usize,
    pub rejected: usize,
    pub last_id: usize,
    /// The last event time, in seconds.
    pub clock: i64,
    /// If so, a key may be gone before its producer tries again.
    is_fleeting: bool,
}

impl Script {
    /// Any four seeds in a row try each kind of batch with streams that keep their rows, and with those that do not.
    pub fn new(seed: u64, is_weak: bool) -> Script {
        let mut script = Script {
            rng: Rng::with_seed(2 * seed + u64::from(is_weak)),
            steps: Vec::new(),
            is_weak,
            by_row: seed.is_multiple_of(2) != is_weak,
            skips: false,
            bad_one_in: None,
            pad: 0,
            is_cramped: false,
            counted: 0,
            rejected: 0,
            last_id: 0,
            clock: 0,
            is_fleeting: (seed / 2).is_multiple_of(2) == is_weak,
        };
        let retain = if script.is_fleeting { "1 millisecond" } else { "1 day" };
        let streams = STREAMS.map(|name| format!("CREATE STREAM {name} ({COLUMNS}) WITH (retain = '{retain}')"));
        script.once(format!("{SCHEMA}; {}; {}", streams.join("; "), procedure(1)));
        script
    }

    pub fn once(&mut self, sql: impl Into<String>) {
        self.steps.push(Step::Once(sql.into()));
    }

    pub fn repeatable(&mut self, sql: impl Into<String>) {
        self.steps.push(Step::Repeatable(sql.into()));
    }

    /// Creates or replaces the dataflow `flow`. Each of `options` starts with a comma.
    pub fn define(&mut self, graph: &str, options: &str) {
        let recovery = if self.is_weak { "'weak', owns = 'tally, log'" } else { "'strong'" };
        let batch = if self.by_row { "row" } else { "transaction" };
        self.once(format!(
            "CREATE OR REPLACE DATAFLOW flow {graph} WITH (recovery = {recovery}, batch = '{batch}'{options})"
        ));
    }

    /// So many batches for any of `streams`, with upkeep in between.
    pub fn traffic(&mut self, batches: usize, streams: &[&str]) {
        for _ in 0..batches {
            let first = self.rng.usize(..streams.len());
            let last = self.rng.usize(first..streams.len());
            let mut rows = Vec::new();
            for stream in &streams[first..=last] {
                for _ in 0..self.rng.usize(1..7) {
                    let is_bad = self.bad_one_in.is_some_and(|odds| self.rng.u8(..odds) == 0);
                    rows.push((*stream, if is_bad { "bad" } else { "good" }));
                }
            }
            self.send(&rows);
            self.upkeep();
        }
    }

    /// One transaction, with a stream and a kind for each row. Some rows are late, and some leave a gap in time.
    pub fn send(&mut self, rows: &[(&str, &str)]) {
        let mut inserts = Vec::new();
        for (stream, kind) in rows {
            self.last_id += 1;
            self.clock += if self.rng.u8(..20) == 0 { 25 } else { self.rng.i64(0..2) };
            let (id, key, at) = (self.last_id, self.rng.u8(..6), time(self.clock - self.rng.i64(0..4)));
            let row = format!("{id}, {key}, {at}, '{kind}', repeat('x', {})", self.pad);
            inserts.push(format!("INSERT INTO {stream} (id, k, at, kind, pad) VALUES ({row}) ON CONFLICT DO NOTHING"));
        }
        let bad = rows.iter().filter(|(_, kind)| *kind == "bad").count();
        let rejected = if self.by_row || bad == 0 { bad } else { rows.len() };
        (self.counted, self.rejected) = (self.counted + rows.len() - rejected, self.rejected + rejected);
        if self.is_fleeting { self.once(inserts.join("; ")) } else { self.repeatable(inserts.join("; ")) }
    }

    pub fn look(&mut self) {
        self.steps.push(Step::Look(Look { skips: self.skips, error: None, counts: (self.counted, self.rejected) }));
    }

    /// None of it may show in the tables.
    fn upkeep(&mut self) {
        match self.rng.u8(..16) {
            0 | 1 => self.repeatable("CHECKPOINT"),
            2 | 3 => self.repeatable("VACUUM"),
            4 | 5 => self.repeatable("TRUNCATE events, others"),
            6 => {
                self.repeatable("BEGIN; ALTER STREAM events ADD never int DEFAULT 1; SELECT pg_sleep(0.005); ROLLBACK")
            }
            7 => self.look(),
            _ => {}
        }
    }
}

pub fn time(seconds: i64) -> String {
    format!("'2020-01-01 {:02}:{:02}:{:02}'", 1 + (seconds + 60) / 3600, (seconds + 60) / 60 % 60, (seconds + 60) % 60)
}

/// It sleeps now and then, so that a dataflow lags, and commits in the middle of a producer's batch.
pub fn procedure(factor: usize) -> String {
    format!(
        "CREATE OR REPLACE PROCEDURE act(key int, number int, kind text) LANGUAGE plpgsql AS $$ BEGIN
            PERFORM note(key, number * {factor});
            IF number % 5 = 0 THEN PERFORM pg_sleep(0.004); END IF;
            CASE kind
            WHEN 'good' THEN NULL;
            WHEN 'bad' THEN PERFORM number / 0;
            WHEN 'held' THEN IF NOT EXISTS (SELECT FROM gate WHERE id = number) THEN RAISE 'held'; END IF;
            WHEN 'wipe' THEN TRUNCATE log;
            WHEN 'bulk' THEN
                INSERT INTO log SELECT CASE WHEN g = 1 THEN 'bulk ' || number END FROM generate_series(1, 4200) g;
                DELETE FROM log WHERE line IS NULL;
            END CASE;
        END $$"
    )
}
