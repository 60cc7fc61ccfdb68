//! The peak memory of a windowed view, over some events and over ten times as many.
//!
//! The view counts distinct visitors, so an open window's state is large and a closed one's row is small. State that
//! was not freed would show at once.

use anyhow::Result;

use crate::answer;
use crate::options::Options;
use crate::rounds::{Contest, Unit, megabytes};
use crate::side::Server;

const WINDOWS_PER_SCALE: u64 = 10;
/// A window is ten seconds, and an event comes every 0.2 ms.
const WINDOW_EVENTS: u64 = 50_000;
const BATCH_EVENTS: u64 = 10_000;
const VISITORS: u64 = 20_000;
const SCHEMA: &str = "
    CREATE STREAM visits (visitor bigint, at timestamptz, WATERMARK FOR at AS at - INTERVAL '1 second')
    WITH (retain = '1 second');
    CREATE LIVE VIEW audience AS
        SELECT window_start, count(*) AS visits, count(DISTINCT visitor) AS visitors
        FROM TUMBLE(visits, at, INTERVAL '10 seconds') GROUP BY window_start EMIT ON WINDOW CLOSE";

pub fn run(options: &Options) -> Result<()> {
    let (server, fewer) = (Server::weir(options)?, options.scaled(WINDOWS_PER_SCALE));
    let windows = [10 * fewer, fewer];
    let sides = windows.map(|windows| format!("{} events", windows * WINDOW_EVENTS));
    let sides = sides.each_ref().map(String::as_str);
    let contest = Contest { title: "window-memory", sides, unit: Unit::Megabytes, rounds: options.rounds };
    println!("{}", contest.run(|side| peak_bytes(&server, windows[side]).map(megabytes))?);
    Ok(())
}

fn peak_bytes(server: &Server, windows: u64) -> Result<u64> {
    let (mut client, mut peak) = (server.start_afresh(SCHEMA)?, 0);
    let insert = client.prepare(&format!(
        "INSERT INTO visits SELECT n % {VISITORS}, timestamptz 'epoch' + n * INTERVAL '200 microseconds'
         FROM generate_series($1::bigint, $1::bigint + {BATCH_EVENTS} - 1) n"
    ))?;
    for first in (0..windows * WINDOW_EVENTS).step_by(BATCH_EVENTS as usize) {
        client.execute(&insert, &[&first.cast_signed()])?;
        client.batch_execute("SELECT * FROM audience LIMIT 1")?;
        peak = answer::value(&mut client, "SELECT memory_bytes FROM sys.live_views")?.parse::<u64>()?.max(peak);
    }
    client.batch_execute("ALTER STREAM visits ADVANCE WATERMARK TO '2000-01-01'")?;
    let found = answer::query(&mut client, "SELECT count(*), visits, visitors FROM audience GROUP BY 2, 3")?;
    let wanted = [windows, WINDOW_EVENTS, VISITORS].map(|count| count.to_string());
    answer::agree("the view against the events sent", &found, &vec![wanted.to_vec()]).map(|()| peak)
}
