//! A dozen ad-hoc queries over the flights that left New York in 2013, repeated for later years, against DuckDB.

use anyhow::{Context, Result};

use super::analytics::{self, Query};
use crate::install::{self, quoted};
use crate::options::Options;
use crate::side::{DuckDb, Server};

const ROWS_PER_SCALE: u64 = 10_000_000;
const ROWS_PER_YEAR: u64 = 336_776;

const TABLE: &str = "CREATE TABLE flights (year int, month int, day int, dep_time int, sched_dep_time int, dep_delay int, \
    arr_time int, sched_arr_time int, arr_delay int, carrier text, flight int, tailnum text, origin text, dest text, \
    air_time int, distance int, hour int, minute int, time_hour timestamp)";

const QUERIES: [(&str, &str); 12] = [
    ("carriers", "SELECT carrier, count(*), avg(arr_delay), max(dep_delay) FROM flights GROUP BY carrier ORDER BY carrier"),
    (
        "routes",
        "SELECT origin, dest, count(*) AS n, sum(distance) FROM flights GROUP BY origin, dest
         ORDER BY n DESC, origin, dest LIMIT 20",
    ),
    (
        "planes",
        "SELECT tailnum, year, sum(air_time) AS minutes FROM flights WHERE tailnum IS NOT NULL AND air_time > 0
         GROUP BY tailnum, year ORDER BY minutes DESC, tailnum, year LIMIT 20",
    ),
    (
        "makers",
        "SELECT right(tailnum, 2) AS suffix, count(*) AS n FROM flights WHERE tailnum LIKE 'N%A%'
         GROUP BY suffix ORDER BY n DESC, suffix LIMIT 20",
    ),
    (
        "lateness",
        "SELECT date_trunc('month', time_hour) AS start, count(*), sum(CASE WHEN arr_delay > 15 THEN 1 ELSE 0 END)
         FROM flights WHERE origin = 'JFK' GROUP BY start ORDER BY start",
    ),
    ("fleets", "SELECT carrier, count(DISTINCT tailnum) FROM flights GROUP BY carrier ORDER BY carrier"),
    ("variety", "SELECT count(DISTINCT tailnum), count(DISTINCT dest), count(DISTINCT time_hour) FROM flights"),
    (
        "days",
        "SELECT count(*) FROM (SELECT DISTINCT tailnum, year, month, day FROM flights WHERE carrier IN ('UA', 'DL')) days",
    ),
    (
        "worst",
        "SELECT year, month, day, carrier, flight, tailnum, origin, dest, arr_delay FROM flights WHERE arr_delay IS NOT NULL
         ORDER BY arr_delay DESC, year, month, day, carrier, flight LIMIT 100",
    ),
    (
        "ranks",
        "SELECT dest, count(*), min(dep_delay) FROM (
             SELECT dest, dep_delay, rank() OVER (PARTITION BY dest, year ORDER BY dep_delay DESC) AS place
             FROM flights WHERE dep_delay IS NOT NULL
         ) ranked WHERE place <= 3 GROUP BY dest ORDER BY dest",
    ),
    (
        "knock-on",
        "SELECT carrier, count(*), avg(dep_delay) FROM (
             SELECT carrier, dep_delay, lag(arr_delay) OVER (
                 PARTITION BY tailnum ORDER BY time_hour, minute, carrier, flight
             ) AS earlier FROM flights WHERE tailnum IS NOT NULL
         ) legs WHERE earlier > 60 GROUP BY carrier ORDER BY carrier",
    ),
    (
        "rush",
        "SELECT origin, max(recent) FROM (
             SELECT origin, sum(n) OVER (PARTITION BY origin ORDER BY time_hour ROWS 23 PRECEDING) AS recent
             FROM (SELECT origin, time_hour, count(*) AS n FROM flights GROUP BY origin, time_hour) hours
         ) spans GROUP BY origin ORDER BY origin",
    ),
];

pub fn run(options: &Options) -> Result<()> {
    let source = options.flights.as_ref().context("--flights must name flights.csv of the nycflights13 data")?;
    let queries = QUERIES.map(|(name, sql)| Query { name: name.into(), sql: sql.into() });
    let (queries, rows) = (options.choose(queries.into(), |query| &query.name)?, options.scaled(ROWS_PER_SCALE));
    let (mut duckdb, file) = (DuckDb::start(options)?, tempfile::NamedTempFile::new_in(install::cache()?)?);
    let (source, copies, file) =
        (quoted(&source.canonicalize()?), rows.div_ceil(ROWS_PER_YEAR), (quoted(file.path()), file));
    duckdb.run(&format!(
        "COPY (SELECT f.* EXCLUDE (line) REPLACE (year + later AS year, time_hour + to_years(later::int) AS time_hour)
               FROM (SELECT *, row_number() OVER () AS line
                     FROM read_csv({source}, nullstr = 'NA', types = {{'time_hour': 'timestamp'}})) f, range({copies}) r (later)
               ORDER BY later, line LIMIT {rows}) TO {} (FORMAT csv, HEADER false, USE_TMP_FILE false)",
        file.0
    ))?;
    let server = Server::weir(options)?;
    let mut weir = server.connect()?;
    for sql in [TABLE, &format!("COPY flights FROM {} (FORMAT csv, HEADER false)", file.0), "CHECKPOINT"] {
        weir.batch_execute(sql)?;
        duckdb.run(sql)?;
    }
    analytics::compare(
        &format!("flights, {rows} rows, {} threads", options.threads),
        &queries,
        &mut weir,
        &mut duckdb,
        options,
    )
}
