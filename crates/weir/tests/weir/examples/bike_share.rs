//! `examples/bike_share.sql`, against plain queries over its rides and positions, and on planted cases.

use std::thread;

use super::Example;

/// A station was empty at a time if the rides since then account for all the bikes that it has now.
const OFFERS: &str = "
    WITH steps AS (
        SELECT *, (x - lag(x) OVER w) ^ 2 + (y - lag(y) OVER w) ^ 2 AS square
        FROM positions WINDOW w AS (PARTITION BY bike ORDER BY at)),
    empty AS (
        SELECT s.id, s.x, s.y, t.at FROM stations s, (SELECT DISTINCT at FROM positions) t
        WHERE s.bikes = (SELECT count(*) FILTER (WHERE destination = s.id AND ended > t.at)
            - count(*) FILTER (WHERE origin = s.id AND started > t.at) FROM rides))
    SELECT r.id, e.id, min(p.at) FROM steps p JOIN empty e USING (at) JOIN rides r USING (bike)
    WHERE square >= 2500 AND r.started < p.at AND (r.ended > p.at OR r.ended IS NULL) AND r.origin <> e.id
        AND (p.x - e.x) ^ 2 + (p.y - e.y) ^ 2 <= 360000
    GROUP BY 1, 2";
const ALERTS: &str = "SELECT bike, reason, at::time FROM alerts ORDER BY 1, 2";
const THEFTS: [&str; 2] = ["17|too fast for a bike|08:42:00", "18|moves with no ride|08:42:00"];

#[test]
fn offers_fares_and_alerts_follow_from_the_rides() {
    let mut town = Example::run("bike_share");
    assert_eq!(town.lines(ALERTS), THEFTS);
    assert!(town.printed.ends_with("\n18,moves with no ride,08:42:00\n"), "{}", town.printed);
    town.assert_same("SELECT * FROM offers", OFFERS);
    let fares = format!(
        "SELECT id, CASE WHEN (id, destination) IN (SELECT ride, station FROM ({OFFERS}) o (ride, station)) THEN 10 \
         ELSE 20 END * (6 + extract(minute FROM ended - started)::int) FROM rides WHERE ended IS NOT NULL"
    );
    town.assert_same("SELECT id, cents FROM rides WHERE ended IS NOT NULL", &fares);
    let prices = "SELECT DISTINCT station IS NULL FROM rides LEFT JOIN offers ON (ride, station) = (id, destination) \
        WHERE ended IS NOT NULL ORDER BY 1";
    assert_eq!(town.lines(prices), ["f", "t"], "some rides have a discount, and some have none");
    check_stock(&mut town);

    a_dataflow_that_lags_judges_the_same(&mut town);
    one_of_several_riders_gets_the_last_bike(&mut town);
    check_stock(&mut town);
}

/// By the time that it sees the positions, the ride is over and station 9 is no longer empty.
fn a_dataflow_that_lags_judges_the_same(town: &mut Example) {
    town.execute(&[
        "ALTER DATAFLOW fleet PAUSE",
        "INSERT INTO stations VALUES (8, 'Quarry', 9000, 0, 1, 1), (9, 'Summit', 9800, 0, 1, 0)",
        "INSERT INTO bikes VALUES (19, 8)",
        "INSERT INTO positions VALUES (19, '2024-05-01 09:00', 9000, 0)",
        "CALL check_out(100, 8, '2024-05-01 09:00:10')",
        "INSERT INTO positions VALUES (19, '2024-05-01 09:01', 9199, 0)",
        "INSERT INTO positions VALUES (19, '2024-05-01 09:02', 9500, 0)",
        "INSERT INTO positions VALUES (19, '2024-05-01 09:02', 0, 0), (19, '2024-05-01 08:59', 0, 0)",
        "CALL check_in(100, 9, '2024-05-01 09:02:50')",
        "INSERT INTO positions VALUES (19, '2024-05-01 09:03', 9800, 0)",
        "ALTER DATAFLOW fleet RESUME",
        "CALL sys.drain()",
    ]);
    assert_eq!(town.lines(ALERTS), THEFTS);
    assert_eq!(town.lines("SELECT station, at::time FROM offers WHERE station > 7"), ["9|09:02:00"]);
}

fn one_of_several_riders_gets_the_last_bike(town: &mut Example) {
    for (call, message) in [("check_in(99, 9", "no free dock"), ("check_in(101, 8", "has no bike")] {
        let error = town.connection.execute(&format!("CALL {call}, '2024-05-01 09:05')")).unwrap_err();
        assert!(error.message.contains(message), "{error}");
    }
    let second_bike = town.connection.execute("CALL check_out(99, 9, '2024-05-01 09:05')").unwrap_err();
    assert_eq!(second_bike.code.as_str(), "23505");

    let race = |rider| {
        let mut connection = town.database.connect().unwrap();
        thread::spawn(move || connection.execute(&format!("CALL check_out({rider}, 9, '2024-05-01 09:10')")))
    };
    let riders: Vec<_> = (101..105).map(race).collect();
    let refusals = riders.into_iter().filter_map(|rider| rider.join().unwrap().err());
    assert_eq!(Vec::from_iter(refusals.map(|error| error.message.to_string())), ["station 9 has no bike"; 3]);
}

fn check_stock(town: &mut Example) {
    town.execute(&["CALL sys.drain()"]);
    let docked = "SELECT s.id, count(b.id) FROM stations s LEFT JOIN bikes b ON b.station = s.id GROUP BY s.id";
    town.assert_same("SELECT id, bikes FROM stations", docked);
    town.assert_same("SELECT id FROM bikes WHERE station IS NULL", "SELECT bike FROM rides WHERE ended IS NULL");
    town.assert_same("SELECT station FROM empty_stations", "SELECT id FROM stations WHERE bikes = 0");
}
