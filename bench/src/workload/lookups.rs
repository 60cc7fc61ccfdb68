//! `find_matches` and `cleanse_address`, one call at a time, against a point `SELECT` over the same connection.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use postgres::types::{ToSql, Type};
use postgres::{Client, Row};

use super::matching::{self, Written};
use crate::answer;
use crate::messy::{self, Dice, Set};
use crate::options::Options;
use crate::rounds::{self, Contest, Unit, megabytes, rounded};
use crate::side::Server;

/// How many different arguments each statement has.
pub const ARGUMENTS: usize = 50_000;
const FIND: &str = "SELECT key, score, cluster, reasons FROM find_matches('same', $1::jsonb)";
const SIDES: [(&str, &str, Type); 4] = [
    ("a point SELECT", "SELECT * FROM side_0 WHERE id = $1", Type::INT4),
    ("find_matches of a whole record", FIND, Type::TEXT),
    ("find_matches of a name and birth date", FIND, Type::TEXT),
    ("cleanse_address", "SELECT * FROM cleanse_address($1)", Type::TEXT),
];
/// The first columns of a person: the two names and the birth date.
const NAME_AND_BIRTH: usize = 3;

pub fn run(options: &Options) -> Result<()> {
    let (written, server) = (Written::new(messy::people(matching::people(options)))?, Server::weir(options)?);
    let (set, mut client, mut dice) = (&written.set, server.connect()?, Dice::of("lookups", 0));
    let title = format!("lookups, {} people", set.records.len());
    create_matcher(&written, &server, &mut client, &title)?;

    let ids = Vec::from_iter((0..ARGUMENTS).map(|_| known_by_name(set, &mut dice) as i32));
    let mut probes = |columns| Vec::from_iter(ids.iter().map(|id| misspelt(set, *id as usize, columns, &mut dice)));
    let texts = [probes(set.columns.len()), probes(NAME_AND_BIRTH), messy::addresses(ARGUMENTS, 40)];
    // For each side: its calls, those of them that gave what was wanted, and the server's processor time.
    let mut counts = [(0, 0, Duration::ZERO); SIDES.len()];
    let (names, unit) = (SIDES.map(|(name, ..)| name), Unit::Rate("calls/s"));
    let rates = rounds::measure(&title, names, unit, options.rounds, |side| {
        let ((_, sql, ty), (calls, hits, busy)) = (&SIDES[side], &mut counts[side]);
        let statement = client.prepare_typed(sql, std::slice::from_ref(ty))?;
        let (calls_before, busy_before, start) = (*calls, server.busy_time()?, Instant::now());
        while start.elapsed().as_secs() < options.round_seconds() {
            let at = *calls % ARGUMENTS;
            let argument: &(dyn ToSql + Sync) = if side == 0 { &ids[at] } else { &texts[side - 1][at] };
            let rows = client.query(&statement, &[argument])?;
            *hits += usize::from(is_hit(side, &rows, set, ids[at])?);
            *calls += 1;
        }
        *busy += server.busy_time()? - busy_before;
        Ok((*calls - calls_before) as f64 / start.elapsed().as_secs_f64())
    })?;
    ensure!(counts[0].0 == counts[0].1, "a point SELECT has missed its row");
    let micros = counts.map(|(calls, _, busy)| rounded(busy.as_secs_f64() * 1e6 / calls as f64));
    for (side, (calls, hits, _)) in counts.into_iter().enumerate().skip(1) {
        let contest = Contest { title: &title, sides: [names[side], names[0]], unit, rounds: options.rounds };
        let hit = if SIDES[side].1 == FIND { "the right person first" } else { "a city" };
        println!("{}", contest.report([rates[side].clone(), rates[0].clone()]));
        println!(
            "{title}, {}: {hit} in {:.1}% of calls; {} µs of the server's time a call, against {}",
            names[side],
            100.0 * hits as f64 / calls as f64,
            micros[side],
            micros[0]
        );
    }
    Ok(())
}

/// Loads the people, and gives them the matcher `same`.
pub fn create_matcher(written: &Written, server: &Server, client: &mut Client, title: &str) -> Result<()> {
    let set = &written.set;
    written.load(client)?;
    let start = Instant::now();
    client.batch_execute(&format!("CREATE MATCHER same ON side_0 ({})", set.columns.join(", ")))?;
    client.batch_execute("CALL sys.drain()")?;
    let (taken, resident) = (rounded(start.elapsed().as_secs_f64()), rounded(megabytes(server.resident_bytes()?)));
    let clustered: usize = answer::value(client, "SELECT count(*) FROM same")?.parse()?;
    ensure!(clustered == set.records.len(), "the matcher has {clustered} rows");
    println!("{title}, CREATE MATCHER: {taken} s, and then {resident} MB resident");
    Ok(())
}

/// `id` is that of the row which was asked for, or which the probe was made from.
fn is_hit(side: usize, rows: &[Row], set: &Set, id: i32) -> Result<bool> {
    let Some(first) = rows.first() else { return Ok(false) };
    if side == 0 {
        return Ok(first.try_get::<_, i32>("id")? == id);
    }
    if SIDES[side].1 != FIND {
        return Ok(first.try_get::<_, Option<&str>>("city")?.is_some());
    }
    let found = rows.iter().map(|row| Ok((row.try_get::<_, f64>("score")?, row.try_get::<_, i32>("key")?)));
    let best = found.collect::<Result<Vec<_>>>()?.into_iter().min_by(|a, b| b.0.total_cmp(&a.0));
    Ok(best.is_some_and(|(_, key)| set.records[key as usize].truth == set.records[id as usize].truth))
}

/// The id of a record that has both names, of three letters or more, and a birth date.
pub fn known_by_name(set: &Set, dice: &mut Dice) -> usize {
    loop {
        let id = dice.below(set.records.len());
        let is_known = |field: &String| field.len() >= 3 && !["unknown", "1900-01-01"].contains(&field.as_str());
        if set.records[id].fields[..NAME_AND_BIRTH].iter().all(is_known) {
            return id;
        }
    }
}

/// The first `columns` of a record as JSON, with a slip in one of its names and perhaps in more.
pub fn misspelt(set: &Set, id: usize, columns: usize, dice: &mut Dice) -> String {
    let (mut fields, name) = (set.records[id].fields[..columns].to_vec(), dice.below(2));
    for (at, field) in fields.iter_mut().enumerate() {
        *field = dice.mistype(field.clone(), if at == name { 100 } else { 10 });
    }
    let present = set.columns.iter().zip(fields).filter(|(_, field)| !field.is_empty());
    format!("{{{}}}", Vec::from_iter(present.map(|(column, field)| format!("\"{column}\": \"{field}\""))).join(", "))
}
