//! Any input gives a value or an error, and the fast ways of reading agree with the general ones.

use proptest::prelude::*;
use proptest::sample::select;
use weir_types::arrow::{ColumnBuilder, ColumnReader};
use weir_types::{Locale, SqlState, TimeZone, Type, Value, stored, utf8};

use crate::values::{any_type, column, seeded};

const PIECES: &str = "0|1|12|24|60|99|2024|0229|240131|2147483648|9223372036854775807|99999999999999999999|-|-|+|.|:|:|/| | \
    |,|e|T|Z|J|P|Y|M|pm|bc|jan|now|epoch|infinity|nan|utc|est|Asia/Tokyo|days|years|ago|2024-02-29|23:59:60|{|}|[|]|=|\"|\\|\\x|é";

fn jumble() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES.split('|').collect::<Vec<_>>()), 0..7).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn whatever_text_is_accepted_prints_as_the_same_value(text in jumble()) {
        let locale = Locale { zone: TimeZone::parse(&text).unwrap_or_default(), ..Locale::default() };
        for ty in Type::all().chain([Type::Text.array()]) {
            match Value::parse(&text, ty, &locale) {
                // As in PostgreSQL, a POSIX zone can give an offset that no text may spell.
                Ok(Value::TimeTz(time)) if time.offset.abs() >= 16 * 3600 => {}
                Ok(value) => assert_eq!(Value::parse(&value.to_string(), ty, &locale), Ok(value), "{ty}"),
                Err(error) if matches!(ty, Type::JsonPath | Type::Packed(_)) && error.code.as_str() == "42601" => {}
                Err(error) => assert!(matches!(&error.code.as_str()[..2], "22" | "0A"), "{error}"),
            }
        }
    }

    #[test]
    fn a_column_reads_text_as_a_value_does(text in jumble(), ty in any_type()) {
        let mut builder = ColumnBuilder::new(ty, 1);
        let pushed = builder.push_text(&text, &Locale::default());
        assert_eq!(builder.len(), usize::from(pushed.is_ok()));
        let read = pushed.map(|()| ColumnReader::new(&builder.finish(), ty).unwrap().get(0).to_string());
        assert_eq!(read, Value::parse(&text, ty, &Locale::default()).map(|value| value.to_string()));
    }

    #[test]
    fn a_leading_blank_changes_nothing(
        (year, month, day) in (0..3000, 0..14, 0..33),
        (hour, minute, second, fraction) in (0..26, 0..61, 0..62, 0..99_999_999),
        zone in select(vec!["", "Z", " UTC", "+05", "-0330", "+15:59", "+16", "-01:60"]),
    ) {
        let time = format!("{hour:02}:{minute:02}:{second:02}.{}", fraction >> (day % 24));
        let moment = format!("{year:04}-{month:02}-{day:02}T{time}{zone}");
        let cases = [(Type::Date, &moment[..10]), (Type::TIME, &time), (Type::TIMESTAMPTZ, &moment), (Type::NUMERIC, &time[6..])];
        for (ty, text) in cases {
            let read = |text: &str| Value::parse(text, ty, &Locale::default()).map(|value| value.to_string()).map_err(|error| error.code);
            assert_eq!(read(text), read(&format!(" {text}")), "{text}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damaged_bytes_give_a_value_or_an_error((ty, values) in column(), place in 0..64usize, byte in any::<u8>()) {
        for value in &values {
            let (mut binary, mut kept) = (Vec::new(), Vec::new());
            value.write_binary(ty, &mut binary);
            stored::encode(value, &mut kept);
            for bytes in [&mut binary, &mut kept].into_iter().filter(|bytes| !bytes.is_empty()) {
                let place = place % bytes.len();
                bytes[place] = byte;
            }
            assert!(Value::from_binary(&binary, ty).err().is_none_or(|error| error.code != SqlState::INTERNAL_ERROR));
            assert!(stored::decode(&mut &kept[..]).err().is_none_or(|error| error.code == SqlState::DATA_CORRUPTED));
        }
    }
}

#[test]
fn long_texts_are_refused() {
    for ty in [Type::Int8, Type::Float8, Type::NUMERIC, Type::Date, Type::TIMESTAMP, Type::INTERVAL, Type::Int4.array()]
    {
        for piece in ["9", "1 ", "{"] {
            assert!(Value::parse(&piece.repeat(200_000), ty, &Locale::default()).is_err(), "{ty} of {piece}");
        }
    }
}

#[test]
fn bad_utf8_is_shown_by_its_bytes() {
    assert_eq!(utf8("é".as_bytes()), Ok("é"));
    for (bytes, shown) in
        [(&b"a\0b"[..], "0x00"), (b"a\xe9 b c", "0xe9 0x20 0x62"), (b"\xc3", "0xc3"), (b"\xff\0", "0xff")]
    {
        assert_eq!(utf8(bytes).unwrap_err().message, format!("invalid byte sequence for encoding \"UTF8\": {shown}"));
    }
}
