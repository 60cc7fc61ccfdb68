use weir_types::{Locale, TimeZone, Timestamp, Type, Value};

use super::Schedule;

fn at(text: &str) -> Timestamp {
    let Ok(Value::TimestampTz(time)) = Value::parse(text, Type::TIMESTAMPTZ, &Locale::default()) else {
        panic!("{text}")
    };
    time
}

#[track_caller]
fn check(schedule: &str, zone: &str, start: &str, wanted: &[&str]) {
    let (schedule, zone) = (Schedule::parse(schedule).unwrap(), TimeZone::parse(zone).unwrap());
    let times = std::iter::successors(Some(at(start)), |time| schedule.next_after(*time, &zone)).skip(1);
    let shown = |time| Value::TimestampTz(time).to_string();
    assert_eq!(
        Vec::from_iter(times.take(wanted.len()).map(shown)),
        Vec::from_iter(wanted.iter().map(|it| shown(at(it))))
    );
}

#[test]
fn fields_take_lists_ranges_steps_and_names() {
    let utc = |schedule, start, wanted: &[&str]| check(schedule, "UTC", start, wanted);
    utc("0 2 * * *", "2026-01-31 02:00", &["2026-02-01 02:00", "2026-02-02 02:00"]);
    utc("*/25 * * * * *", "2026-12-31 23:59:49.9", &["2026-12-31 23:59:50", "2027-01-01", "2027-01-01 00:00:25"]);
    utc("5,50/5 9-17/8 * * *", "2026-01-01 09:50", &["2026-01-01 09:55", "2026-01-01 17:05", "2026-01-01 17:50"]);
    utc("0 0 * Feb-march MON-fri", "2026-03-30", &["2026-03-31", "2027-02-01"]);
    utc("0 0 * * sat-sun", "2026-01-01", &["2026-01-03", "2026-01-04", "2026-01-10"]);
    utc("0 0 * * 7", "2026-01-01", &["2026-01-04", "2026-01-11"]);
    utc("0 0 31 * *", "2026-01-31", &["2026-03-31", "2026-05-31"]);
    utc("0 0 29 2 *", "2096-03-01", &["2104-02-29"]);
    utc(" @Weekly ", "2026-01-01", &["2026-01-04"]);
}

#[test]
fn either_of_day_and_weekday_will_do_unless_one_has_a_star() {
    check("0 0 13 * fri", "UTC", "2026-01-05", &["2026-01-09", "2026-01-13", "2026-01-16"]);
    check("0 0 */2 * fri", "UTC", "2026-01-01", &["2026-01-09", "2026-01-23"]);
}

#[test]
fn a_fixed_time_runs_once_on_the_days_when_the_clock_jumps() {
    let berlin = |schedule, start, wanted: &[&str]| check(schedule, "Europe/Berlin", start, wanted);
    berlin("30 2 * * *", "2026-03-28", &["2026-03-28 02:30+01", "2026-03-29 03:00+02", "2026-03-30 02:30+02"]);
    berlin("0,30 2,3 * * *", "2026-03-29", &["2026-03-29 03:00+02", "2026-03-29 03:30+02", "2026-03-30 02:00+02"]);
    berlin("30 2 * * *", "2026-03-29 01:59:59+01", &["2026-03-29 03:00+02"]);
    berlin("30 2 * * *", "2026-10-24 12:00", &["2026-10-25 02:30+02", "2026-10-26 02:30+01"]);
    berlin("0 2,3 * * *", "2026-10-24 12:00", &["2026-10-25 02:00+02", "2026-10-25 03:00+01"]);
    berlin("30 2 25 10 *", "2026-01-01", &["2026-10-25 02:30+02", "2027-10-25 02:30+02"]);
    // Samoa had no 30th of December in 2011.
    check("0 12 * * *", "Pacific/Apia", "2011-12-29 13:00-10", &["2011-12-31 00:00+14", "2011-12-31 12:00+14"]);
}

#[test]
fn a_schedule_for_every_hour_keeps_its_rhythm_when_the_clock_jumps() {
    for zone in ["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe"] {
        let (schedule, zone) = (Schedule::parse("*/30 * * * *").unwrap(), TimeZone::parse(zone).unwrap());
        for time in (at("2018-01-01").0..at("2019-01-01").0).step_by(1_800_000_000) {
            assert_eq!(schedule.next_after(Timestamp(time), &zone), Some(Timestamp(time + 1_800_000_000)));
        }
    }
}

#[test]
fn a_mistake_is_explained() {
    for (schedule, fault) in [
        ("", "five fields"),
        ("* * * * * * *", "five fields"),
        ("@reboot", "@hourly"),
        ("60 * * * *", "\"60\" is not a valid minute"),
        ("* * 0 * *", "\"0\" is not a valid day"),
        ("* * * * mön", "not a valid weekday"),
        ("1,,2 * * * *", "\"\" is not a valid minute"),
        ("* 5-2 * * *", "runs backwards"),
        ("*/0 * * * *", "from 1 to 60"),
        ("*/90 * * * *", "from 1 to 60"),
        ("0 0 30 feb *", "No year"),
    ] {
        let found = Schedule::parse(schedule).err().unwrap_or_default();
        assert!(found.contains(fault), "{schedule}: {found}");
    }
}
