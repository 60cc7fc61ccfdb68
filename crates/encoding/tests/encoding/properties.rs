//! What holds of every encoding.

use arrow_buffer::BooleanBuffer;
use fastrand::Rng;
use weir_encoding::{Effort, Encoded, Selection};
use weir_types::arrow::ColumnReader;
use weir_types::{SqlState, Type, Value};

use crate::columns::{PATTERNS, array, each_column, values};

fn encode(ty: Type, values: &[Value]) -> Encoded {
    Encoded::new(ty, &array(ty, values)).unwrap()
}

fn written(encoded: &Encoded) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoded.write(&mut bytes);
    bytes
}

fn some_rows(rng: &mut Rng, len: usize) -> std::ops::Range<usize> {
    let start = rng.usize(..=len);
    start..rng.usize(start..=len)
}

/// By the row, by the range, and by dense and sparse picks.
fn check(rng: &mut Rng, encoded: &Encoded, values: &[Value]) {
    let what = format!("{} rows of {} as {}", values.len(), encoded.ty(), encoded.encoding());
    assert_eq!(encoded.rows(), values.len());
    assert_eq!(encoded.null_count(), values.iter().filter(|value| value.is_null()).count());
    assert!(values.iter().enumerate().all(|(row, value)| encoded.get(row).identical(value)), "{what}");
    let present = || values.iter().filter(|value| !value.is_null()).cloned();
    assert_eq!(encoded.extremes(), present().min().zip(present().max()), "{what}");
    for share in [1.0, 0.5, 0.02] {
        let rows = some_rows(rng, values.len());
        let picks: Vec<u32> = (0..rows.len() as u32).filter(|_| rng.f64() < share).collect();
        let selection = Selection { rows: rows.clone(), picks: (share < 1.0).then_some(&picks) };
        let reader = ColumnReader::new(&encoded.select(&selection).unwrap(), encoded.ty()).unwrap();
        let is_same = |(at, pick): (usize, &u32)| reader.get(at).identical(&values[rows.start + *pick as usize]);
        assert!(reader.len() == picks.len() && picks.iter().enumerate().all(is_same), "{what}, {rows:?}");
    }
}

#[test]
fn each_pattern_gets_the_encoding_that_suits_it() {
    for pattern in &PATTERNS {
        let encoded = encode(pattern.1, &values(&mut Rng::with_seed(1), pattern, 4000, 0.0));
        assert_eq!(encoded.encoding(), pattern.0, "{:?}", encoded.get(5));
        let most = if ["packed", "plain"].contains(&pattern.0) {
            encoded.plain_bytes() + 700
        } else {
            encoded.plain_bytes() / 2
        };
        assert!(encoded.bytes() < most, "{} bytes for the like of {:?}", encoded.bytes(), encoded.get(5));
    }
}

#[test]
fn less_effort_compresses_only_the_text_that_repays_it() {
    let mut rng = Rng::with_seed(1);
    let letters =
        Vec::from_iter((0..2000).map(|_| String::from_iter((0..40).map(|_| rng.lowercase())).as_str().into()));
    let links = Vec::from_iter((0..2000).map(|id| format!("https://example.com/items/{id}").as_str().into()));
    let encodings = |values: &[Value]| {
        let encode = |effort| Encoded::with_effort(Type::Text, &array(Type::Text, values), effort).unwrap().encoding();
        [Effort::None, Effort::Some, Effort::Full].map(encode)
    };
    assert_eq!(encodings(&letters), ["plain", "plain", "fsst"]);
    assert_eq!(encodings(&links), ["plain", "fsst", "fsst"]);
}

#[test]
fn values_come_back_from_memory_and_from_bytes() {
    each_column(3000, |rng, ty, values| {
        let skipped = rng.usize(..values.len().min(11));
        let array = array(ty, values).slice(skipped, values.len() - skipped);
        let encoded =
            Encoded::with_effort(ty, &array, [Effort::None, Effort::Some, Effort::Full][rng.usize(..3)]).unwrap();
        check(rng, &encoded, &values[skipped..]);
        let bytes = written(&encoded);
        let read = Encoded::read(ty, encoded.rows(), &mut &bytes[..]).unwrap();
        check(rng, &read, &values[skipped..]);
        assert_eq!(written(&read), bytes);
    });
}

#[test]
fn integers_come_back_at_every_width() {
    let mut rng = Rng::with_seed(2);
    for width in 0..64 {
        let values: Vec<Value> = (0..rng.usize(1..700)).map(|_| (rng.i64(..) >> width).into()).collect();
        check(&mut rng, &encode(Type::Int8, &values), &values);
    }
}

#[test]
fn a_repeated_value_takes_no_room() {
    each_column(50, |rng, ty, values| {
        let encoded = Encoded::repeating(ty, &values[0], 500).unwrap();
        let read = Encoded::read(ty, 500, &mut &written(&encoded)[..]).unwrap();
        check(rng, &read, &vec![values[0].clone(); 500]);
        assert_eq!(encoded.bytes(), Encoded::repeating(ty, &values[0], 65_536).unwrap().bytes());
    });
}

#[test]
fn appended_rows_follow_the_old_ones() {
    each_column(1500, |rng, ty, values| {
        let mut len = rng.usize(1..=values.len());
        let mut encoded = encode(ty, &values[..len]);
        while len < values.len() {
            let end = rng.usize(len + 1..=values.len());
            let appended = encoded.appended(&array(ty, &values[len..end])).unwrap();
            (encoded, len) = (appended.unwrap_or_else(|| encode(ty, &values[..end])), end);
        }
        check(rng, &Encoded::read(ty, len, &mut &written(&encoded)[..]).unwrap(), values);
    });
}

#[test]
fn only_strings_that_arrive_in_order_keep_their_dictionary() {
    let texts = |keys: std::ops::Range<i64>| keys.map(|key| format!("{:04}", key / 10).into()).collect::<Vec<Value>>();
    let encoded = encode(Type::Text, &texts(1000..2000));
    let appended = |keys| encoded.appended(&array(Type::Text, &texts(keys))).unwrap();
    assert_eq!(appended(1990..2500).and_then(|all| Some(all.dictionary()?.len())), Some(150));
    assert!(appended(900..1100).is_none());
}

#[test]
fn filters_on_packed_values_agree_with_the_values() {
    let integer = |value: &Value| value.as_int().map(i128::from);
    let mut filtered = 0;
    each_column(1500, |rng, ty, values| {
        let (encoded, rows) = (encode(ty, values), some_rows(rng, values.len()));
        let mut ends = [0, 1].map(|_| integer(&values[rng.usize(..values.len())]).unwrap_or(0) + rng.i128(-1..=1));
        ends.sort_unstable();
        let spans = [ends, [i128::MIN, ends[1]], [ends[0], i128::MAX], [ends[1] + 1, ends[0]]];
        for [least, greatest] in
            spans.into_iter().filter(|_| matches!(ty, Type::Int2 | Type::Int4 | Type::Int8 | Type::Oid))
        {
            let holds = |value| integer(value).is_some_and(|value| (least..=greatest).contains(&value));
            if let Some(found) = encoded.within(rows.clone(), least, greatest) {
                assert_eq!(found, values[rows.clone()].iter().map(holds).collect());
                filtered += 1;
            }
        }
        let Some(entries) = encoded.dictionary().map(|entries| ColumnReader::new(entries, ty).unwrap()) else { return };
        let entries: Vec<Value> = (0..entries.len()).map(|code| entries.get(code)).collect();
        let range = some_rows(rng, entries.len());
        for scatter in [false, true] {
            let wanted =
                BooleanBuffer::collect_bool(
                    entries.len(),
                    |code| if scatter { rng.bool() } else { range.contains(&code) },
                );
            let holds =
                |value| entries.iter().position(|entry| entry == value).map_or(scatter, |code| wanted.value(code));
            assert_eq!(
                encoded.among(rows.clone(), &wanted, scatter),
                Some(values[rows.clone()].iter().map(holds).collect())
            );
        }
    });
    assert!(filtered > 100);
}

#[test]
fn damaged_bytes_are_refused() {
    each_column(2500, |rng, ty, values| {
        let bytes = written(&encode(ty, values));
        for _ in 0..20 {
            let (mut damaged, at) = (bytes.clone(), rng.usize(..bytes.len()));
            damaged[at] ^= 1 << rng.u8(..8);
            for mut bytes in [&damaged[..], &bytes[..at]] {
                assert_eq!(Encoded::read(ty, values.len(), &mut bytes).err().unwrap().code, SqlState::DATA_CORRUPTED);
            }
        }
    });
}

#[test]
fn damage_under_a_right_checksum_is_refused_or_harmless() {
    let mut refused = 0;
    each_column(2500, |rng, ty, values| {
        let bytes = written(&encode(ty, values));
        for _ in 0..12 {
            let mut damaged = bytes.clone();
            let end = if rng.bool() { bytes.len() } else { bytes.len().min(40) };
            damaged[rng.usize(12..end)] = rng.u8(..);
            let checksum = crc32c::crc32c(&damaged[12..]);
            damaged[8..12].copy_from_slice(&checksum.to_le_bytes());
            match Encoded::read(ty, values.len(), &mut &damaged[..]) {
                Ok(read) => {
                    assert_eq!(read.select(&Selection::all(0..values.len())).unwrap().len(), values.len());
                    assert_eq!((0..values.len()).filter(|row| read.get(*row).is_null()).count(), read.null_count());
                }
                Err(error) => refused += usize::from(error.code == SqlState::DATA_CORRUPTED),
            }
        }
    });
    assert!(refused > 200);
}
