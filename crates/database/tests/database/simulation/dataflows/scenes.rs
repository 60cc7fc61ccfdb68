//! The scripts. Each is played with strong recovery and with weak.

use weir_simulation::seeds;

use super::ordeal::Ordeal;
use super::script::{HELD, Look, STREAMS, Script, Step, procedure, time};

const EVENTS: &[&str] = &["events"];
const ACT: &str = "STEP act ON events FOR EACH ROW AS CALL act(NEW.k, NEW.id, NEW.kind)";
const BY_ROWS: &str = "WINDOW recent ON events ROWS 5 SLIDE 3,
    STEP list ON recent AS INSERT INTO log SELECT 'rows ' || string_agg(id::text, ',') FROM recent";
const BY_TIME: &str = "WINDOW period ON events RANGE INTERVAL '10 seconds' SLIDE INTERVAL '5 seconds',
    STEP sum ON period AS INSERT INTO log SELECT concat(min(window_end), ' ', string_agg(id::text, ',')) FROM period";
const LANES: &str = "PARTITION BY (k)";

fn play(scene: impl Fn(&mut Script)) {
    for (seed, is_weak) in seeds(1).flat_map(|seed| [(seed, false), (seed, true)]) {
        let mut script = Script::new(seed, is_weak);
        scene(&mut script);
        Ordeal::new(seed, script).crash_again_and_again();
    }
}

#[test]
fn one_step_sees_each_batch_once_and_whole() {
    play(|script| {
        script.define("AS SELECT note(k, id * count(*) OVER ()) FROM events", "");
        script.traffic(20, EVENTS);
    });
}

#[test]
fn a_graph_takes_several_inputs_in_order_through_private_streams() {
    let graph = format!(
        "(STREAM both_kinds (id int, at timestamp, WATERMARK FOR at AS at),
        WINDOW last ON both_kinds ROWS 4 SLIDE 2, WINDOW span ON both_kinds RANGE INTERVAL '8 seconds', {ACT},
        STEP other ON others FOR EACH ROW AS CALL act(NEW.k, NEW.id, NEW.kind),
        STEP first ON events AS INSERT INTO both_kinds SELECT id, at FROM events,
        STEP second ON others AS INSERT INTO both_kinds SELECT id, at FROM others,
        STEP mix ON both_kinds FOR EACH ROW AS SELECT note(100, NEW.id),
        STEP slide ON last AS SELECT note(101, sum(id)) FROM last,
        STEP close ON span AS SELECT note(102, coalesce(sum(id), 0)) FROM span)"
    );
    play(|script| {
        script.define(&graph, "");
        script.traffic(16, &STREAMS);
    });
}

#[test]
fn windows_slide_once_by_rows_and_by_event_time() {
    play(|script| {
        // With weak recovery even the time of day must come out the same.
        let now = if script.is_weak { "now()" } else { "1" };
        script
            .define(&format!("({ACT}, {BY_ROWS}, {BY_TIME}, STEP time ON period AS INSERT INTO log SELECT {now})"), "");
        for _ in 0..3 {
            script.traffic(7, EVENTS);
            script.clock += script.rng.i64(0..20);
            script.once(format!("ALTER STREAM events ADVANCE WATERMARK TO {}", time(script.clock)));
        }
    });
}

#[test]
fn each_lane_keeps_its_own_place_and_windows() {
    play(|script| {
        script.define(&format!("({ACT}, {BY_ROWS}, {BY_TIME}) {LANES}"), ", parallelism = 3");
        script.traffic(20, EVENTS);
    });
}

#[test]
fn chains_pass_each_batch_on_through_streams_tables_and_views() {
    play(|script| {
        script.once(
            "CREATE STREAM relayed (id int, k int); CREATE TABLE latest (k int PRIMARY KEY, id int);
            CREATE LIVE VIEW halves AS SELECT k % 2 AS half, sum(id) AS total FROM latest GROUP BY 1;
            CREATE DATAFLOW relay AS INSERT INTO STREAM relayed SELECT id, k FROM events;
            CREATE DATAFLOW store (STEP put ON relayed FOR EACH ROW AS
                INSERT INTO latest VALUES (NEW.k, NEW.id) ON CONFLICT (k) DO UPDATE SET id = NEW.id)",
        );
        // The rows of one commit's changes have no order.
        script.by_row = false;
        script.define(
            "(STEP act ON relayed FOR EACH ROW AS CALL act(NEW.k, NEW.id, 'good'),
            STEP added ON ISTREAM(latest) AS SELECT note(100, sum(id)) FROM ISTREAM(latest),
            STEP changed ON CHANGES(latest) AS SELECT note(101, sum(_diff * id)) FROM CHANGES(latest),
            STEP risen ON ISTREAM(halves) AS SELECT note(102, sum(total)::bigint) FROM ISTREAM(halves),
            STEP moved ON CHANGES(halves) AS SELECT note(103, sum(_diff * total)::bigint) FROM CHANGES(halves))",
            "",
        );
        script.traffic(16, EVENTS);
    });
}

#[test]
fn a_batch_that_is_skipped_by_itself_is_rejected_once() {
    play(|script| {
        let lanes = if script.by_row { (LANES, ", parallelism = 2") } else { ("", "") };
        script.define(&format!("({BY_ROWS}, {ACT}) {}", lanes.0), &format!(", on_error = 'skip'{}", lanes.1));
        script.bad_one_in = Some(8);
        script.traffic(20, EVENTS);
    });
}

#[test]
fn a_batch_that_fails_waits_for_resume_or_skip() {
    play(|script| {
        script.define(&format!("({BY_ROWS}, {ACT})"), "");
        (script.bad_one_in, script.skips) = (Some(10), true);
        for _ in 0..3 {
            script.traffic(4, EVENTS);
            let counts = (script.counted + usize::from(script.by_row), script.rejected);
            script.send(&[("events", "good"), ("events", "held"), ("events", "good")]);
            let held = script.last_id - 1;
            for _ in 0..2 {
                script.steps.push(Step::Look(Look { skips: true, error: Some(HELD), counts }));
                script.send(&[("events", "good")]);
                script.repeatable("TRUNCATE events");
            }
            script.once(format!("INSERT INTO gate VALUES ({held}); ALTER DATAFLOW flow RESUME"));
        }
    });
}

#[test]
fn pauses_and_new_definitions_keep_the_place_and_the_windows() {
    play(|script| {
        let graph = format!("({ACT}, {BY_ROWS}, {BY_TIME})");
        script.define(&graph, "");
        let mut changes = [0, 1, 1, 2, 2, 3, 4];
        script.rng.shuffle(&mut changes);
        for (number, change) in changes.into_iter().enumerate() {
            script.traffic(3, EVENTS);
            match change {
                0 => {
                    script.once("ALTER DATAFLOW flow PAUSE");
                    script.send(&[("events", "good"); 3]);
                    script.repeatable("VACUUM");
                    script.repeatable("TRUNCATE events");
                    script.once("ALTER DATAFLOW flow RESUME");
                }
                1 => {
                    script.is_weak = !script.is_weak;
                    script.define(&graph, "");
                }
                2 => {
                    script.look();
                    script.once(procedure(number + 2));
                }
                3 => script.once("ALTER STREAM events ADD extra int DEFAULT 7"),
                _ => script.once("ALTER TABLE tally ADD extra int DEFAULT 7; CREATE INDEX ON tally (digest)"),
            }
        }
    });
}

#[test]
fn its_tables_can_be_written_once_it_is_dropped_and_its_lanes_can_change() {
    play(|script| {
        let graph = format!("({ACT}, STEP copy ON events AS INSERT INTO log SELECT id FROM events) {LANES}");
        for _ in 0..2 {
            for lanes in [3, 2] {
                script.define(&graph, &format!(", parallelism = {lanes}"));
                script.traffic(4, EVENTS);
                script.look();
            }
            script.once("DROP DATAFLOW flow");
            script.once("UPDATE tally SET digest = digest + 1; DELETE FROM log WHERE line::int % 2 = 0");
            script.once("INSERT INTO log VALUES ('-1')");
        }
    });
}

#[test]
fn its_tables_may_be_loaded_compacted_and_truncated() {
    play(|script| {
        script.define(&format!("({ACT}, {BY_ROWS})"), "");
        script.traffic(2, EVENTS);
        script.send(&[("events", "wipe")]);
        (0..4).for_each(|_| script.send(&[("events", "bulk")]));
        script.look();
        script.repeatable("VACUUM");
        script.traffic(2, EVENTS);
        script.look();
        script.once("DROP DATAFLOW flow");
        script.once("UPDATE log SET line = line || '!'");
    });
}

#[test]
fn a_full_disk_stops_it_and_costs_no_batch() {
    play(|script| {
        let keep = "STEP keep ON events AS UPDATE log SET line = (SELECT string_agg(id || pad || pad, '') FROM events)";
        script.once("INSERT INTO log VALUES ('')");
        script.define(&format!("({ACT}, {keep})"), ", on_error = 'skip'");
        (script.pad, script.is_cramped) = (10_000, true);
        script.traffic(16, EVENTS);
    });
}

/// Any eight seeds in a row crash before every change.
#[test]
fn a_crash_before_any_change_to_the_disk_alters_nothing() {
    for seed in seeds(1) {
        let mut script = Script::new(seed, true);
        let graph = format!("({ACT}, {BY_ROWS})");
        script.by_row = true;
        for is_weak in [true, false] {
            script.is_weak = is_weak;
            script.define(&graph, ", on_error = 'skip'");
            script.send(&[("events", "good"), ("events", "bad"), ("events", "good")]);
            script.repeatable("CHECKPOINT");
            script.send(&[("events", "good"), ("events", "good"), ("events", "bad")]);
            script.look();
            script.repeatable("TRUNCATE events");
        }
        Ordeal::new(seed, script).crash_before_each_change(seed as usize % 8, 8);
    }
}
