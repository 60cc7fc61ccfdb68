//! What a one-row change costs under a live view, on one table and on another ten times as large.
//!
//! Both have as many groups, so the larger has ten times the rows in each. Half of the changes take away a group's
//! greatest or least value, which is where an upkeep that scans the group again would show.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use postgres::types::ToSql;
use postgres::{Client, Statement};

use crate::answer;
use crate::options::Options;
use crate::rounds::{Contest, Unit};
use crate::side::Server;

const ROWS_PER_SCALE: f64 = 100_000.0;
const STORES: i64 = 100;
const REGIONS: i64 = 10;
/// Ordinary amounts are at least zero and below this prime, and few are equal.
const AMOUNTS: i64 = 100_000_007;
const WARM_UP: Duration = Duration::from_millis(500);

/// A table of sales, one of stores, and a live view of their join.
struct Shop {
    client: Client,
    rows: i64,
    view: String,
    query: String,
    insert: Statement,
    update: Statement,
    delete: Statement,
    read: Statement,
    rng: Rng,
}

pub fn run(options: &Options) -> Result<()> {
    let rows = (options.scale.unwrap_or(1.0) * ROWS_PER_SCALE).ceil() as i64;
    let server = Server::weir(options)?;
    let mut shops = [Shop::open(&server, rows.saturating_mul(10))?, Shop::open(&server, rows)?];
    shops[0].client.batch_execute("CHECKPOINT")?;
    for shop in &mut shops {
        shop.measure(WARM_UP)?;
    }
    let sides = shops.each_ref().map(|shop| format!("{} rows", shop.rows));
    let sides = sides.each_ref().map(String::as_str);
    let contest = Contest { title: "live-view", sides, unit: Unit::Milliseconds, rounds: options.rounds };
    println!("{}", contest.run(|side| shops[side].measure(Duration::from_secs(options.round_seconds())))?);
    Ok(())
}

impl Shop {
    fn open(server: &Server, rows: i64) -> Result<Shop> {
        eprintln!("loading {rows} rows");
        let [sales, stores, view] = ["sales", "stores", "totals"].map(|name| format!("{name}_{rows}"));
        let query = format!(
            "SELECT region, count(*) AS sales, sum(amount) AS total, avg(amount) AS mean, min(amount) AS low, \
             max(amount) AS high FROM {sales} JOIN {stores} USING (store) GROUP BY region"
        );
        let mut client = server.connect()?;
        for statement in [
            // The view is checked against its query, which must not be answered from it.
            "SET weir.answer_from_views = off".to_owned(),
            format!("CREATE TABLE {stores} (store bigint PRIMARY KEY, region text NOT NULL)"),
            format!("CREATE TABLE {sales} (id bigint PRIMARY KEY, store bigint NOT NULL, amount bigint NOT NULL)"),
            format!("INSERT INTO {stores} SELECT n, 'region ' || n % {REGIONS} FROM generate_series(1, {STORES}) n"),
            format!(
                "INSERT INTO {sales} SELECT n, n % {STORES} + 1, n * 48271 % {AMOUNTS} \
                 FROM generate_series(1, {rows}::bigint) n"
            ),
            format!("CREATE LIVE VIEW {view} AS {query}"),
        ] {
            client.batch_execute(&statement)?;
        }
        Ok(Shop {
            insert: client.prepare(&format!("INSERT INTO {sales} VALUES ($1, $2, $3)"))?,
            update: client.prepare(&format!("UPDATE {sales} SET amount = $2 WHERE id = $1"))?,
            delete: client.prepare(&format!("DELETE FROM {sales} WHERE id = $1"))?,
            read: client.prepare(&format!("SELECT * FROM {view}"))?,
            client,
            rows,
            view,
            query,
            rng: Rng::with_seed(1),
        })
    }

    /// The mean milliseconds of a change and the read that follows it.
    fn measure(&mut self, duration: Duration) -> Result<f64> {
        let (start, mut changes) = (Instant::now(), 0);
        let [insert, update, delete] = [&self.insert, &self.update, &self.delete].map(Statement::clone);
        while start.elapsed() < duration {
            let (old, new) = (self.rng.i64(1..=self.rows), self.rows + 1);
            let (store, amount) = (self.rng.i64(1..=STORES), self.rng.i64(0..AMOUNTS));
            self.change(&update, &[old, AMOUNTS], 1)?;
            self.change(&update, &[old, amount], 0)?;
            self.change(&insert, &[new, store, -1], 1)?;
            self.change(&delete, &[new], 0)?;
            changes += 4;
        }
        let mean = start.elapsed().as_secs_f64() * 1000.0 / f64::from(changes);
        let kept = answer::query(&mut self.client, &format!("SELECT * FROM {} ORDER BY region", self.view))?;
        let computed = answer::query(&mut self.client, &format!("{} ORDER BY region", self.query))?;
        answer::agree("the view against its query", &kept, &computed).map(|()| mean)
    }

    /// Commits a change, and checks that the view then has so many groups with an amount out of the ordinary.
    fn change(&mut self, statement: &Statement, values: &[i64], outliers: usize) -> Result<()> {
        let parameters: Vec<&(dyn ToSql + Sync)> = values.iter().map(|value| value as _).collect();
        ensure!(self.client.execute(statement, &parameters)? == 1, "a change did not touch exactly one row");
        let mut found = 0;
        for group in self.client.query(&self.read, &[])? {
            found += usize::from(group.try_get::<_, i64>("low")? < 0 || group.try_get::<_, i64>("high")? >= AMOUNTS);
        }
        ensure!(found == outliers, "the view does not show the latest change");
        Ok(())
    }
}
