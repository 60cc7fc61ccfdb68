//! The calendar, time zones and the words that depend on the time.

use proptest::prelude::*;
use proptest::sample::select;
use weir_types::{Clock, Date, Locale, SystemClock, TimeZone, Timestamp, Type, Value, days_in_month};

use crate::values::{interval, seeded, timestamp};

#[test]
fn each_day_follows_the_one_before_for_a_whole_cycle() {
    let mut expected = Date::from_civil(-200, 1, 1).unwrap();
    for (year, month) in (-200..=200).flat_map(|year| (1..=12).map(move |month| (year, month))) {
        for day in 1..=days_in_month(year, month) {
            assert_eq!((Date::from_civil(year, month, day), expected.civil()), (Some(expected), (year, month, day)));
            expected.0 += 1;
        }
    }
}

#[test]
fn special_words_follow_the_locale() {
    let now = Timestamp(1_700_000_000_250_000);
    let locale = Locale { zone: TimeZone::parse("Asia/Tokyo").unwrap(), now, ..Locale::default() };
    for (ty, text, expected) in [
        (Type::TIMESTAMPTZ, "now", "2023-11-15 07:13:20.25+09"),
        (Type::TIMESTAMP, "NOW", "2023-11-15 07:13:20.25"),
        (Type::TIME, "now", "07:13:20.25"),
        (Type::Date, "today", "2023-11-15"),
        (Type::Date, "yesterday", "2023-11-14"),
        (Type::TIMESTAMPTZ, "tomorrow 9:30 pm", "2023-11-16 21:30:00+09"),
    ] {
        assert_eq!(Value::parse(text, ty, &locale).unwrap().to_text(&locale), expected);
    }
    assert!(SystemClock.now() > now);
}

#[test]
fn zones_have_postgres_names_and_abbreviations() {
    for (text, name, abbreviation, offset) in [
        ("utc", "UTC", "UTC", 0),
        ("europe/paris", "Europe/Paris", "CET", 3600),
        ("-7", "<-07>+07", "-07", -25_200),
        ("5.5", "<+05:30>-05:30", "+05:30", 19_800),
        ("gmt+3", "GMT+3", "GMT", -10_800),
        ("+02:00", "+02:00", "", -7200),
    ] {
        let zone = TimeZone::parse(text).unwrap();
        let found = (zone.name(), &*zone.abbreviation_at(Timestamp(0)), zone.offset_at(Timestamp(0)));
        assert_eq!(found, (name, abbreviation, offset));
        assert_eq!(TimeZone::parse(name).unwrap().offset_at(Timestamp(0)), offset);
    }
    for text in ["", "Mars/Olympus", "PST", "Etc/Unknown", "200", "nan", "../zone"] {
        assert!(TimeZone::parse(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn arithmetic_is_undone_or_refused(
        at in timestamp(),
        span in interval(),
        zone in select(vec!["UTC", "Europe/Dublin", "Pacific/Apia", "-167"]),
    ) {
        let zone = TimeZone::parse(zone)?;
        for later in [at.plus(span), at.plus_in(span, &zone), at.minus_in(span, &zone)].into_iter().flatten() {
            assert_eq!(later.is_finite(), at.is_finite());
            if let Ok(between) = later.since(at) {
                assert_eq!(at.plus(between), Ok(later));
            }
        }
        if let Ok(local) = zone.to_local(at) {
            assert_eq!(zone.to_utc(local).and_then(|utc| zone.to_local(utc)), Ok(local));
        }
    }
}
