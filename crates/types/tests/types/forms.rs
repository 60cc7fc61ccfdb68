//! Every form gives back the value that went in, and keys, hashes and comparisons agree.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proptest::prelude::*;
use weir_types::arrow::{ColumnBuilder, ColumnReader, data_type, is_opaque};
use weir_types::{Digits, Locale, SqlState, TimeZone, Type, Value, key, stored};

use crate::values::{column, seeded};

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn text_reads_back((ty, values) in column()) {
        let locale = Locale { zone: TimeZone::parse("America/St_Johns").unwrap(), ..Locale::default() };
        for value in values.iter().filter(|value| !value.is_null()) {
            let read = Value::parse(&value.to_text(&locale), ty, &locale).unwrap();
            assert!(read.identical(value), "{value:?} became {read:?}");
        }
    }

    #[test]
    fn binary_reads_back((ty, values) in column()) {
        for value in values.iter().filter(|value| !value.is_null()) {
            let mut bytes = Vec::new();
            value.write_binary(ty, &mut bytes);
            let read = Value::from_binary(&bytes, ty).unwrap();
            assert!(read.identical(value), "{value:?} became {read:?}");
        }
    }

    #[test]
    fn stored_reads_back_and_a_cut_one_is_damaged((_, values) in column()) {
        for value in &values {
            let mut bytes = Vec::new();
            stored::encode(value, &mut bytes);
            let mut input = &bytes[..];
            assert!(stored::decode(&mut input).unwrap().identical(value) && input.is_empty(), "{value:?}");
            assert_eq!(stored::decode(&mut &bytes[..bytes.len() - 1]).unwrap_err().code, SqlState::DATA_CORRUPTED);
        }
    }

    #[test]
    fn arrow_reads_back_from_a_slice_and_a_reused_builder((ty, values) in column()) {
        let mut builder = ColumnBuilder::new(ty, 0);
        for _ in 0..2 {
            values.iter().for_each(|value| builder.push(value));
            assert_eq!(builder.len(), values.len());
            let array = builder.finish();
            assert_eq!(array.data_type(), &data_type(ty));
            let reader = ColumnReader::new(&array.slice(1, values.len() - 1), ty).unwrap();
            for (row, value) in values[1..].iter().enumerate() {
                assert!(reader.get(row).identical(value), "{value:?} became {:?}", reader.get(row));
            }
        }
    }

    #[test]
    fn keys_and_hashes_agree_with_comparisons((_, values) in column()) {
        let hash = |value| BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            assert_eq!(key_of(a).cmp(&key_of(b)), a.cmp(b), "{a:?} and {b:?}");
            assert_eq!(key_of(a).starts_with(&key_of(b)), a == b, "{a:?} and {b:?}");
            assert_eq!(key_of(a)[0] == key::NULL, a.is_null(), "{a:?}");
            assert!(a != b || hash(a) == hash(b), "{a:?} and {b:?}");
            assert!(a == b || a.cmp_exact(b) == a.cmp(b), "{a:?} and {b:?}");
            assert_eq!(a.identical(b), a == b && a.to_string() == b.to_string(), "{a:?} and {b:?}");
            assert_eq!(a.identical(b), a.cmp_exact(b).is_eq(), "{a:?} and {b:?}");
        }
    }
}

#[test]
fn the_stored_form_is_fixed() {
    let cases: [(Type, &str, &[u8]); 20] = [
        (Type::Bool, "t", &[2]),
        (Type::Int4, "5", &[133]),
        (Type::Int8, "-200", &[3, 0x8f, 3]),
        (Type::Float4, "1", &[4, 0, 0, 0x80, 0x3f]),
        (Type::NUMERIC, "0.50", &[6, 2, 100]),
        (Type::NUMERIC, "18446744073709551616", &[7, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 1]),
        (Type::NUMERIC, "-inf", &[10]),
        (Type::Char(Some(2)), "a", &[12, 2, b'a', b' ']),
        (Type::Date, "1969-12-31", &[14, 1]),
        (Type::TIMESTAMPTZ, "1970-01-01 00:00:00.000002", &[17, 4]),
        (Type::INTERVAL, "1 mon 2 days 3 us", &[18, 2, 4, 6]),
        (Type::Int4.array(), "[0:0]={1}", &[20, 1, 0, 1, 1, 129]),
        (Type::Cidr, "10/8", &[50, 2, 8, 1, 4, 10, 0, 0, 0]),
        (Type::TSVECTOR, "a:2A", &[60, 12, 1, 1, 0, 0, 0, 1, 0, 0, 0, 97, 2, 192]),
        (Type::TSQUERY, "!a:*B", &[60, 10, 2, 0, 20, 1, 0, 97, 1, 0, 0, 0]),
        (Type::Money, "0.02", &[51, 4]),
        (Type::Range(weir_types::Subtype::Int4), "(1,)", &[52, 2, 1, 130, 3]),
        (Type::Int2Vector, "1", &[22, 1, 129]),
        (Type::Reg(weir_types::Reg::Class), "7", &[23, 7, 1, b'7']),
        (Type::Text.array(), "{a,NULL}", &[19, 2, 11, 1, b'a', 0]),
    ];
    for (ty, text, expected) in cases {
        let mut bytes = Vec::new();
        stored::encode(&Value::parse(text, ty, &Locale::default()).unwrap(), &mut bytes);
        assert_eq!(bytes, expected, "{text}");
    }
}

#[test]
fn small_integers_have_short_keys() {
    let lengths = [0, 200, -1, 1_000, 1_000_000, i64::MIN].map(|int| key_of(&int.into()).len());
    assert_eq!(lengths, [1, 1, 2, 3, 4, 9]);
}

#[test]
fn a_decimal_column_reads_as_bare_numeric_but_not_as_another_type() {
    let ty = Type::Numeric(Some(Digits { precision: 9, scale: 2 }));
    let mut builder = ColumnBuilder::new(ty, 1);
    builder.push_text("1.5", &Locale::default()).unwrap();
    let array = builder.finish();
    assert!(is_opaque(Type::NUMERIC) && !is_opaque(ty) && !is_opaque(Type::Bytea));
    assert_eq!(ColumnReader::new(&array, Type::NUMERIC).unwrap().get(0).to_string(), "1.50");
    assert_eq!(ColumnReader::new(&array, Type::Int8).unwrap_err().code, SqlState::INTERNAL_ERROR);
}

fn key_of(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    key::encode(value, &mut bytes);
    bytes
}

#[test]
fn a_sqlstate_reads_back_from_its_code() {
    assert_eq!(SqlState::from_code(SqlState::DIVISION_BY_ZERO.as_str()), Some(SqlState::DIVISION_BY_ZERO));
    assert_eq!(SqlState::from_code("2201"), None);
}
