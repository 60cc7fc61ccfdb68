//! Functions that reach other connections, or what the catalog says of an object.

use weir_types::{Error, Result, Value, error};

use crate::{Arguments, Call, Definition, scalar, table};

/// What a connection to a database does for these functions.
pub trait Backend: std::any::Any {
    /// Sends a notification when the transaction commits.
    fn notify(&self, channel: &str, payload: &str) -> Result<()>;
    fn channels(&self) -> Vec<String>;
    /// The name by which other transactions may take this one's snapshot.
    fn export_snapshot(&self) -> Result<String>;
    /// Stops a connection's statement, or with `terminate` the connection. False if there is none.
    fn signal(&self, process_id: i32, terminate: bool) -> Result<bool>;
    /// False if the lock is taken and the request does not wait.
    fn lock(&self, request: AdvisoryLock, waits: bool) -> Result<bool>;
    /// False if the connection does not hold the lock.
    fn unlock(&self, request: AdvisoryLock) -> bool;
    fn unlock_all(&self);
    /// The transaction's number, which it is given when it first `needs` one.
    fn transaction_number(&self, needs: bool) -> Option<i64>;
    fn server_start(&self) -> weir_types::Timestamp;
    /// The comment on an object or, from 1, on one of its columns. `catalog` is where the object must be listed.
    fn comment(&self, oid: u32, column: i32, catalog: Option<&str>) -> Option<String>;
    /// The oid of the connection's temporary schema.
    fn temp_schema(&self) -> Option<u32>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AdvisoryLock {
    /// A number, and whether it was given in two halves: the two kinds of key never meet.
    pub key: (i64, bool),
    pub shared: bool,
    /// Held until the transaction ends, and not until it is unlocked.
    pub of_transaction: bool,
}

/// Defines a function of advisory locks for both kinds of key.
macro_rules! advisory {
    ($($name:literal -> $ty:literal, $body:expr, $about:literal, $test:literal, $result:literal;)+) => {
        &[$(
            scalar(concat!($name, "(key int8) -> ", $ty), $body)
                .volatile()
                .about($about)
                .example(concat!($name, "(7)", $test), $result),
            scalar(concat!($name, "(key1 int4, key2 int4) -> ", $ty), $body)
                .volatile()
                .about($about)
                .example(concat!($name, "(7, 8)", $test), $result),
        )+]
    };
}

pub const LOCKS: &[Definition] = advisory! {
    "pg_advisory_lock" -> "void", lock::<false, false>,
        "Waits for an exclusive lock on a number, held until it is unlocked.", " IS NULL", "f";
    "pg_advisory_lock_shared" -> "void", lock::<true, false>,
        "Waits for a shared lock on a number, held until it is unlocked.", " IS NULL", "f";
    "pg_advisory_xact_lock" -> "void", lock::<false, true>,
        "Waits for an exclusive lock on a number, held until the transaction ends.", " IS NULL", "f";
    "pg_advisory_xact_lock_shared" -> "void", lock::<true, true>,
        "Waits for a shared lock on a number, held until the transaction ends.", " IS NULL", "f";
    "pg_try_advisory_lock" -> "bool", try_lock::<false, false>,
        "Takes an exclusive lock on a number if it is free, until it is unlocked.", "", "t";
    "pg_try_advisory_lock_shared" -> "bool", try_lock::<true, false>,
        "Takes a shared lock on a number if it can, until it is unlocked.", "", "t";
    "pg_try_advisory_xact_lock" -> "bool", try_lock::<false, true>,
        "Takes an exclusive lock on a number if it is free, until the transaction ends.", "", "t";
    "pg_try_advisory_xact_lock_shared" -> "bool", try_lock::<true, true>,
        "Takes a shared lock on a number if it can, until the transaction ends.", "", "t";
    "pg_advisory_unlock" -> "bool", unlock::<false>,
        "Gives up an exclusive lock once, and says whether it was held.", " IS NULL", "f";
    "pg_advisory_unlock_shared" -> "bool", unlock::<true>,
        "Gives up a shared lock once, and says whether it was held.", " IS NULL", "f";
};

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_advisory_unlock_all() -> void", |_, call| {
        backend(call)?.unlock_all();
        Ok("".into())
    })
    .volatile()
    .about("Gives up the connection's advisory locks, but for those of its transaction.")
    .example("pg_advisory_unlock_all() IS NULL", "f"),
    scalar("txid_current() -> int8", |_, call| Ok(backend(call)?.transaction_number(true).into()))
        .stable()
        .about("A number that is the transaction's own, and greater than any given out before.")
        .example("txid_current() = txid_current()", "t"),
    scalar("txid_current_if_assigned() -> int8", |_, call| Ok(backend(call)?.transaction_number(false).into()))
        .stable()
        .about("The transaction's number, or null if it has not asked for one.")
        .example("txid_current_if_assigned() IS NULL", "t"),
    scalar("pg_postmaster_start_time|pg_conf_load_time() -> timestamptz", |_, call| {
        Ok(Value::TimestampTz(backend(call)?.server_start()))
    })
    .stable()
    .about("When the server started and read its configuration.")
    .example("pg_postmaster_start_time() <= clock_timestamp()", "t"),
    scalar("pg_notify(channel text, payload text) -> void", |a, call| {
        let [channel, payload] = [a.value(0)?, a.value(1)?].map(|text| text.as_str().unwrap_or_default());
        backend(call)?.notify(channel, payload).map(|()| "".into())
    })
    .sees_nulls()
    .volatile()
    .about("Sends a notification to those who listen on a channel, when the transaction commits.")
    .example("pg_notify('news', 'hello') IS NULL", "f"),
    scalar("pg_export_snapshot() -> text", |_, call| backend(call)?.export_snapshot().map(Value::from))
        .volatile()
        .about("Names the transaction's snapshot, which others can then take with SET TRANSACTION SNAPSHOT.")
        .example("pg_export_snapshot() LIKE '%-1'", "t"),
    table("pg_listening_channels() -> text", |_, call| {
        Ok(Box::new(backend(call)?.channels().into_iter().map(|channel| Ok(Value::from(channel)))))
    })
    .stable()
    .about("The channels that the connection listens on.")
    .example("count(*) FROM pg_listening_channels()", "0"),
    scalar("pg_cancel_backend(pid int4) -> bool", |a, call| Ok(backend(call)?.signal(a.int(0)? as i32, false)?.into()))
        .volatile()
        .about("Cancels the statement of the connection with this number.")
        .example("pg_cancel_backend(0)", "f"),
    scalar("pg_terminate_backend(pid int4) -> bool", |a, call| {
        Ok(backend(call)?.signal(a.int(0)? as i32, true)?.into())
    })
    .volatile()
    .about("Ends the connection with this number.")
    .example("pg_terminate_backend(0)", "f"),
    scalar("obj_description(object oid, catalog name = NULL) -> text", |a, call| {
        let (backend, catalog) = (backend(call)?, a.value(1)?.as_str());
        Ok(backend.comment(a.int(0)? as u32, 0, catalog).into())
    })
    .stable()
    .about("The comment on an object.")
    .example("obj_description(1259, 'pg_class') IS NULL", "t"),
    scalar("shobj_description(object oid, catalog name) -> text", |a, call| {
        Ok(backend(call)?.comment(a.int(0)? as u32, 0, a.value(1)?.as_str()).into())
    })
    .stable()
    .about("The comment on a database or a role.")
    .example("shobj_description(4, 'pg_authid') IS NULL", "t"),
    scalar("col_description(table oid, column int4) -> text", |a, call| {
        Ok(backend(call)?.comment(a.int(0)? as u32, a.int(1)? as i32, Some("pg_class")).into())
    })
    .stable()
    .about("The comment on a column, by its number.")
    .example("col_description(1259, 1) IS NULL", "t"),
    scalar("pg_my_temp_schema() -> oid", |_, call| Ok(backend(call)?.temp_schema().unwrap_or(0).into()))
        .stable()
        .about("The object id of the connection's temporary schema, or 0.")
        .example("pg_my_temp_schema()", "0"),
    scalar("check_view_row(passes bool, view text, row any...) -> bool", check_view_row)
        .sees_nulls()
        .volatile()
        .about("Raises the error of a view's CHECK OPTION unless the row passes.")
        .example("check_view_row(true, 'paid', 1)", "t"),
    scalar("check_policy(passes bool, message text) -> bool", |a, _| match a.value(0)?.as_bool() {
        Some(true) => Ok(true.into()),
        _ => Err(error!(INSUFFICIENT_PRIVILEGE, "{}", a.value(1)?.as_str().unwrap_or_default())),
    })
    .sees_nulls()
    .volatile()
    .about("Raises the error of a row-level security policy unless the row passes.")
    .example("check_policy(true, 'refused')", "t"),
];

fn backend<'a>(call: &Call<'a>) -> Result<&'a dyn Backend> {
    call.context.backend().ok_or_else(|| Error::unsupported("this function outside a connection"))
}

fn request(a: &[Value], shared: bool, of_transaction: bool) -> Result<AdvisoryLock> {
    let key = if a.len() == 1 { (a.int(0)?, false) } else { (a.int(0)? << 32 | i64::from(a.int(1)? as u32), true) };
    Ok(AdvisoryLock { key, shared, of_transaction })
}

fn lock<const SHARED: bool, const OF_TRANSACTION: bool>(a: &[Value], call: &Call) -> Result<Value> {
    backend(call)?.lock(request(a, SHARED, OF_TRANSACTION)?, true).map(|_| "".into())
}

fn try_lock<const SHARED: bool, const OF_TRANSACTION: bool>(a: &[Value], call: &Call) -> Result<Value> {
    backend(call)?.lock(request(a, SHARED, OF_TRANSACTION)?, false).map(Value::from)
}

fn unlock<const SHARED: bool>(a: &[Value], call: &Call) -> Result<Value> {
    Ok(backend(call)?.unlock(request(a, SHARED, false)?).into())
}

fn check_view_row(a: &[Value], call: &Call) -> Result<Value> {
    const SHOWN_BYTES: usize = 64;
    if a.value(0)?.as_bool() == Some(true) {
        return Ok(true.into());
    }
    let shown = |value: &Value| match value.to_text(call.context.locale()) {
        _ if value.is_null() => "null".to_owned(),
        text if text.len() > SHOWN_BYTES => format!("{}...", &text[..text.floor_char_boundary(SHOWN_BYTES)]),
        text => text,
    };
    let (view, row) = (a.value(1)?.as_str().unwrap_or_default(), Vec::from_iter(a.iter().skip(2).map(shown)));
    let mut error = error!(WITH_CHECK_OPTION_VIOLATION, "new row violates check option for view \"{view}\"");
    // A `void` stands for a row that the user may not see.
    let is_shown = call.types.get(2) != Some(&weir_types::Type::Void);
    error.detail = is_shown.then(|| format!("Failing row contains ({}).", row.join(", ")));
    Err(error)
}
