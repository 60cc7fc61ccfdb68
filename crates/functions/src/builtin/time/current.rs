//! The time now. All but three functions give the start of the transaction.

use weir_types::{Locale, Result, Style, Timestamp, Value};

use crate::{Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("now|transaction_timestamp() -> timestamptz", |_, call| Ok(Value::TimestampTz(call.context.locale().now)))
        .stable()
        .about("When the transaction started.")
        .example("now() = transaction_timestamp()", "t"),
    scalar("current_timestamp(precision int4 = 6) -> timestamptz", |a, call| {
        Ok(Value::TimestampTz(call.context.locale().now.round(precision(a))))
    })
    .stable()
    .about("When the transaction started, rounded to a number of decimals.")
    .example("current_timestamp = now()", "t"),
    scalar("localtimestamp(precision int4 = 6) -> timestamp", |a, call| {
        Ok(Value::Timestamp(local_now(call)?.round(precision(a))))
    })
    .stable()
    .about("When the transaction started, on the clocks of the connection's time zone.")
    .example("localtimestamp = now()::timestamp", "t"),
    scalar("localtime(precision int4 = 6) -> time", |a, call| Ok(local_now(call)?.time().round(precision(a)).into()))
        .stable()
        .about("The time of day at which the transaction started.")
        .example("localtime = now()::time", "t"),
    scalar("current_date() -> date", |_, call| Ok(local_now(call)?.date().into()))
        .stable()
        .about("The day on which the transaction started.")
        .example("current_date = now()::date", "t"),
    scalar("statement_timestamp() -> timestamptz", |_, call| Ok(Value::TimestampTz(call.context.statement_time())))
        .stable()
        .about("When the statement started.")
        .example("statement_timestamp() >= now()", "t"),
    scalar("clock_timestamp() -> timestamptz", |_, call| Ok(Value::TimestampTz(call.context.clock_time())))
        .volatile()
        .about("The time at this very moment.")
        .example("clock_timestamp() >= now()", "t"),
    scalar("timeofday() -> text", |_, call| {
        let (now, zone) = (call.context.clock_time(), &call.context.locale().zone);
        let locale = Locale { zone: zone.clone(), now, style: Style::parse("Postgres") };
        Ok(Value::TimestampTz(now).to_text(&locale).into())
    })
    .volatile()
    .about("The time at this very moment, as text.")
    .example("timeofday()::timestamptz >= now()", "t"),
];

pub(super) fn local_now(call: &Call) -> Result<Timestamp> {
    let locale = call.context.locale();
    locale.zone.to_local(locale.now)
}

pub(super) fn precision(a: &[Value]) -> u8 {
    a.first().and_then(Value::as_int).map_or(6, |digits| digits.clamp(0, 6) as u8)
}
