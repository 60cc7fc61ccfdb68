//! Functions about the server and the connection.

use std::time::{Duration, Instant};

use weir_types::{Interrupt, Result, Timestamp, Value, error};

use crate::{Arguments, Call, Definition, scalar};

/// The version that the server reports: that of PostgreSQL's SQL, then Weir's own.
pub const SERVER_VERSION: &str = concat!("15.0 (Weir ", env!("CARGO_PKG_VERSION"), ")");

pub const FUNCTIONS: &[Definition] = &[
    scalar("version() -> text", |_, _| Ok(format!("PostgreSQL {SERVER_VERSION}").into()))
        .stable()
        .about("The server's version.")
        .example("left(version(), 13)", "PostgreSQL 15"),
    scalar("current_user|current_role|user() -> name", |_, call| Ok(call.context.user().into()))
        .stable()
        .about("The role whose rights count now.")
        .example("current_user = session_user", "t"),
    scalar("session_user|getpgusername() -> name", |_, call| Ok(call.context.session_user().into()))
        .stable()
        .about("The connection's user, whatever role it has set.")
        .example("current_user = session_user", "t"),
    scalar("current_database|current_catalog() -> name", |_, call| Ok(call.context.database().into()))
        .stable()
        .about("The name of the database.")
        .example("current_database() = current_catalog", "t"),
    scalar("current_schema() -> name", |_, call| Ok(call.context.search_path(false).into_iter().next().into()))
        .stable()
        .about("The first schema of the search path.")
        .example("current_schema()", "public"),
    scalar("current_schemas(include_implicit bool) -> name[]", |a, call| {
        Ok(Value::Array(call.context.search_path(a.bool(0)?).into_iter().map(Value::from).collect()))
    })
    .stable()
    .about("The schemas of the search path.")
    .example("current_schemas(false)", "{public}"),
    scalar("current_setting(name text, missing_ok bool = false) -> text", current_setting)
        .stable()
        .about("The value of a setting, as SHOW prints it.")
        .example("current_setting('server_encoding')", "UTF8"),
    scalar("set_config(name text, value text, is_local bool) -> text", set_config)
        .sees_nulls()
        .volatile()
        .about("Changes a setting, for the connection or only for the transaction, and returns its value.")
        .example("set_config('application_name', 'report', true)", "report"),
    scalar("pg_backend_pid() -> int4", |_, call| Ok(call.context.process_id().into()))
        .stable()
        .about("The number that identifies the connection.")
        .example("pg_backend_pid() > 0", "t"),
    scalar("pg_sleep(seconds float8) -> void", sleep)
        .volatile()
        .about("Waits for a number of seconds.")
        .example("pg_sleep(0.001) IS NULL", "f"),
    scalar("pg_sleep_for(length interval) -> void", |a, call| {
        let now = call.context.clock_time();
        sleep_until(now.plus_in(a.interval(0)?, &call.context.locale().zone)?, call)
    })
    .volatile()
    .about("Waits for an interval.")
    .example("pg_sleep_for('1 ms') IS NULL", "f"),
    scalar("pg_sleep_until(end timestamptz) -> void", |a, call| sleep_until(a.timestamp(0)?, call))
        .volatile()
        .about("Waits until an instant.")
        .example("pg_sleep_until(now()) IS NULL", "f"),
    scalar("pg_is_in_recovery() -> bool", |_, call| {
        Ok((call.context.setting("in_hot_standby")?.as_deref() == Some("on")).into())
    })
    .volatile()
    .about("Whether this server is a standby.")
    .example("pg_is_in_recovery()", "f"),
];

fn current_setting(a: &[Value], call: &Call) -> Result<Value> {
    let name = a.text(0)?;
    match call.context.setting(name)? {
        None if !a.bool(1)? => Err(error!(UNDEFINED_OBJECT, "unrecognized configuration parameter \"{name}\"")),
        value => Ok(value.into()),
    }
}

fn set_config(a: &[Value], call: &Call) -> Result<Value> {
    let name = a.value(0)?.as_str().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "SET requires parameter name"))?;
    Ok(call.context.set_setting(name, a.value(1)?.as_str(), a.value(2)?.as_bool() == Some(true))?.into())
}

fn sleep_until(end: Timestamp, call: &Call) -> Result<Value> {
    sleep(&[(end.0.saturating_sub(call.context.clock_time().0) as f64 / 1e6).into()], call)
}

fn sleep(a: &[Value], call: &Call) -> Result<Value> {
    let wanted = Duration::try_from_secs_f64(a.float(0)?.max(0.0)).unwrap_or(Duration::MAX);
    let start = Instant::now();
    while let Some(left) = wanted.checked_sub(start.elapsed()) {
        call.context.interrupt().check()?;
        std::thread::sleep(left.min(Interrupt::POLL));
    }
    Ok("".into())
}
