//! A chain of calls, each of which takes the result of the one before: as a dataflow's steps, and made by a client.
//!
//! On every side an event is one durable transaction, and the events keep their order. So each side has one client.

use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use postgres::Client;

use crate::options::Options;
use crate::rounds::{self, Contest, Unit};
use crate::side::Server;
use crate::{answer, install};

const EVENTS_PER_SCALE: u64 = 3000;
const KEYS: i32 = 100;
/// A step's state depends on every value that it has been given, and on their order.
const FACTOR: i64 = 31;
const MODULUS: i64 = 1_000_000_007;

/// A key and a value.
type Event = (i32, i64);

pub fn run(options: &Options) -> Result<()> {
    let (weir, postgres) = (Server::weir(options)?, Server::postgres(options, &install::postgres(options)?)?);
    let names = ["a dataflow", "a client of Weir", &format!("a client of {}", postgres.name)];
    let (mut rng, unit, rounds) = (Rng::with_seed(1), Unit::Rate("events/s"), options.rounds);
    let events: Vec<_> =
        (0..options.scaled(EVENTS_PER_SCALE)).map(|_| (rng.i32(1..=KEYS), rng.i64(0..MODULUS))).collect();
    for &steps in &options.steps {
        let title = format!("chain, {} events, steps {steps}", events.len());
        let rates = rounds::measure(&title, names, unit, rounds, |side| {
            let mut client = [&weir, &weir, &postgres][side].start_afresh(&schema(steps))?;
            let start =
                if side == 0 { stream(&mut client, steps, &events)? } else { call(&mut client, steps, &events)? };
            let rate = events.len() as f64 / start.elapsed().as_secs_f64();
            let states = answer::query(&mut client, "SELECT state FROM states ORDER BY step, key")?;
            answer::agree("the states against the model", &states, &model(steps, &events)).map(|()| rate)
        })?;
        for peer in [1, 2] {
            let contest = Contest { title: &title, sides: [names[0], names[peer]], unit, rounds };
            println!("{}", contest.report([rates[0].clone(), rates[peer].clone()]));
        }
    }
    Ok(())
}

fn schema(steps: i32) -> String {
    format!(
        "CREATE TABLE states (step int, key int, state bigint NOT NULL, PRIMARY KEY (step, key));
         INSERT INTO states SELECT step, key, step FROM generate_series(1, {steps}) step, generate_series(1, {KEYS}) key;
         CREATE FUNCTION advance(place int, subject int, value bigint) RETURNS bigint LANGUAGE plpgsql AS $$
         BEGIN
             UPDATE states SET state = (state * {FACTOR} + value) % {MODULUS} WHERE step = place AND key = subject
             RETURNING state INTO value;
             RETURN value;
         END $$"
    )
}

/// Step n reads the stream `input_n`, of which only the first is public. Gives the moment of the first event.
fn stream(client: &mut Client, steps: i32, events: &[Event]) -> Result<Instant> {
    let streams = (2..=steps).map(|step| format!("STREAM input_{step} (key int, value bigint)"));
    let calls = (1..=steps).map(|step| {
        let output = if step < steps { format!("INSERT INTO input_{}", step + 1) } else { String::new() };
        format!(
            "STEP step_{step} ON input_{step} FOR EACH ROW AS {output} VALUES (NEW.key, advance({step}, NEW.key, NEW.value))"
        )
    });
    client.batch_execute("CREATE STREAM input_1 (key int, value bigint)")?;
    client.batch_execute(&format!("CREATE DATAFLOW chain ({})", Vec::from_iter(streams.chain(calls)).join(", ")))?;
    let (insert, start) = (client.prepare("INSERT INTO input_1 VALUES ($1, $2)")?, Instant::now());
    for (key, value) in events {
        client.execute(&insert, &[key, value])?;
    }
    client.batch_execute("CALL sys.drain()")?;
    Ok(start)
}

/// Gives the moment of the first event.
fn call(client: &mut Client, steps: i32, events: &[Event]) -> Result<Instant> {
    let (advance, start) = (client.prepare("SELECT advance($1, $2, $3)")?, Instant::now());
    for &(key, mut value) in events {
        // One call is a transaction by itself.
        if steps > 1 {
            client.batch_execute("BEGIN")?;
        }
        for step in 1..=steps {
            value = client.query_one(&advance, &[&step, &key, &value])?.try_get(0)?;
        }
        if steps > 1 {
            client.batch_execute("COMMIT")?;
        }
    }
    Ok(start)
}

fn model(steps: i32, events: &[Event]) -> answer::Rows {
    let mut states: Vec<_> = (1..=steps).map(|step| [i64::from(step); KEYS as usize]).collect();
    for &(key, mut value) in events {
        for state in states.iter_mut().map(|keys| &mut keys[key as usize - 1]) {
            value = (*state * FACTOR + value) % MODULUS;
            *state = value;
        }
    }
    states.iter().flatten().map(|state| vec![state.to_string()]).collect()
}
