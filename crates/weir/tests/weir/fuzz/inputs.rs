//! Every type's text and binary input gives a value or an error of the user's, and a value's output reads back.
//!
//! A type's samples are those strings of the SQL tests that it accepts.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use weir::{Locale, Result, SqlState, Type, Value};

use super::{corpus, rng_for};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "0", "9", "-", "+", ".", ":", "/", ",", " ", "\"", "\\", "(", ")", "[", "]", "{", "}", "e", "x", "é", "😀", "32768",
    "2147483647", "2147483648", "9223372036854775807", "99999999999999999999", "infinity", "nan", "null",
];
const SAMPLES: usize = 40;
const DAMAGES: usize = 12;

#[test]
fn damaged_values_of_every_type() {
    let corpus = corpus();
    let strings =
        corpus.iter().flat_map(|(_, statements)| statements).flat_map(|sql| sql.split('\'').skip(1).step_by(2));
    let mut strings = Vec::from_iter(strings.filter(|text| text.len() < 80).collect::<BTreeSet<_>>());
    strings.sort_by_cached_key(|text| rng_for(text).u64(..));
    let mut faults = Vec::new();
    for plain in Type::all().filter(|ty| ![Type::Unknown, Type::Void, Type::RECORD].contains(ty)) {
        for ty in [plain, plain.array()].into_iter().filter(|ty| ty.oid() != 0) {
            let parse = |text: &str| Value::parse(text, ty, &Locale::default());
            for (text, value) in strings.iter().filter_map(|text| Some((text, parse(text).ok()?))).take(SAMPLES) {
                let (mut rng, binary) = (rng_for(text), binary_of(&value, ty));
                for _ in 0..DAMAGES {
                    let (text, bytes) = (damaged_text(text, &mut rng), damaged_bytes(&binary, &mut rng));
                    faults.extend(fault(ty, || parse(&text)).map(|fault| format!("{ty} from {text:?}: {fault}")));
                    let read = fault(ty, || Value::from_binary(&bytes, ty));
                    faults.extend(read.map(|fault| format!("{ty} from {bytes:02x?}: {fault}")));
                }
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn fault(ty: Type, read: impl Fn() -> Result<Value>) -> Option<String> {
    let check = || {
        let value = match read() {
            Ok(value) => value,
            Err(error) => return (error.code == SqlState::INTERNAL_ERROR).then(|| error.to_string()),
        };
        // As in PostgreSQL, a POSIX zone can give an offset that no input may spell.
        let is_far = |value: &Value| matches!(value, Value::TimeTz(time) if time.offset.abs() >= 16 * 3600);
        if is_far(&value) || value.as_array().is_some_and(|items| items.iter().any(is_far)) {
            return None;
        }
        let again =
            [Value::parse(&value.to_string(), ty, &Locale::default()), Value::from_binary(&binary_of(&value, ty), ty)];
        let is_same = |again: &Result<Value>| again.as_ref().is_ok_and(|again| again.to_string() == value.to_string());
        (!again.iter().all(is_same)).then(|| format!("{value} reads back as {again:?}"))
    };
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Some("a panic".to_owned()))
}

fn binary_of(value: &Value, ty: Type) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_binary(ty, &mut bytes);
    bytes
}

fn damaged_text(text: &str, rng: &mut Rng) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(..=letters.len());
        let piece = rng.choice(PIECES).filter(|_| rng.u8(..4) > 0).unwrap_or(&"");
        letters.splice(at..letters.len().min(at + rng.usize(..3)), piece.chars());
    }
    letters.into_iter().collect()
}

fn damaged_bytes(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), rng.usize(..=bytes.len()));
    match rng.u8(..6) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, rng.u8(..)),
        2 | 3 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = rng.u8(..)),
        // The least or the greatest integer, or -1, where a field may start.
        _ => {
            let extreme = *rng.choice(&[i64::MIN, i64::MAX, -1]).unwrap();
            let field = bytes.iter_mut().skip(at / 2 * 2).zip(extreme.to_be_bytes()).take(2 << rng.u8(..3));
            field.for_each(|(byte, new)| *byte = new);
        }
    }
    bytes
}
