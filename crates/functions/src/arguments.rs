//! Typed access to the arguments of a call, and the limit on the size of a result.

use weir_types::json::{JsonPath, Jsonb};
use weir_types::search::{TsQuery, TsVector};
use weir_types::{
    Date, Error, Inet, Interval, Named, Numeric, Ranges, Result, Time, TimeTz, Timestamp, Uuid, Value, error,
};

/// The most bytes in a string or array that a function makes: as much as one protocol message holds.
pub(crate) const MAX_RESULT_BYTES: usize = 256 << 20;

/// Refuses a result before it is allocated. Callers add up `bytes` with saturating arithmetic.
pub(crate) fn check_size(bytes: usize) -> Result<usize> {
    if bytes <= MAX_RESULT_BYTES {
        return Ok(bytes);
    }
    Err(error!(PROGRAM_LIMIT_EXCEEDED, "requested length too large")
        .with_detail(format!("A value may take at most {} MiB.", MAX_RESULT_BYTES >> 20)))
}

macro_rules! accessors {
    ($($name:ident: $output:ty = $read:expr;)+) => {
        /// Each method reads the argument at an index. Resolution settles the types, so a mismatch is a bug.
        pub trait Arguments {
            $(fn $name(&self, index: usize) -> Result<$output>;)+
        }

        impl Arguments for [Value] {
            $(
                #[inline]
                fn $name(&self, index: usize) -> Result<$output> {
                    self.get(index).and_then($read).ok_or_else(|| mismatch(index, stringify!($name)))
                }
            )+
        }
    };
}

accessors! {
    value: &Value = Some;
    bool: bool = Value::as_bool;
    int: i64 = Value::as_int;
    float: f64 = Value::as_f64;
    numeric: &Numeric = Value::as_numeric;
    text: &str = Value::as_str;
    bytes: &[u8] = Value::as_bytes;
    date: Date = Value::as_date;
    time: Time = Value::as_time;
    timestamp: Timestamp = Value::as_timestamp;
    time_tz: TimeTz = Value::as_time_tz;
    jsonb: &Jsonb = Value::as_jsonb;
    json_path: &JsonPath = Value::as_json_path;
    interval: Interval = Value::as_interval;
    uuid: Uuid = Value::as_uuid;
    inet: Inet = Value::as_inet;
    cents: i64 = Value::as_cents;
    ranges: &Ranges = Value::as_ranges;
    named: &Named = Value::as_named;
    ts_vector: TsVector<'_> = Value::as_ts_vector;
    ts_query: TsQuery<'_> = Value::as_ts_query;
    array: &[Value] = Value::as_array;
}

#[cold]
fn mismatch(index: usize, expected: &str) -> Error {
    Error::internal(format!("argument {} of a function is missing, or is no {expected}", index + 1))
}
