//! Parquet files from other programs.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::Field;
use parquet::arrow::ArrowWriter;
use parquet::basic::Encoding;
use parquet::data_type::{FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use weir_files::{Input, Options, Survey};
use weir_types::{Budget, Crew, Locale, Type};

use crate::load::{check_with, crew, has_words, load, load_as, refused};
use crate::packing::gzip;

pub fn file_with(columns: Vec<ArrayRef>, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(('a'..).map(String::from).zip(columns)).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn file(column: impl Array + 'static) -> Vec<u8> {
    file_with(vec![Arc::new(column)], WriterProperties::builder())
}

/// For what Arrow does not write.
fn raw_file(field: &str, write: impl FnOnce(&mut SerializedColumnWriter<'_>)) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {field} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    write(&mut column);
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn map(keys: [&str; 2]) -> MapArray {
    let mut builder = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    builder.keys().extend(keys.map(Some));
    builder.values().extend([Some(1), None]);
    builder.append(true).unwrap();
    builder.finish()
}

pub fn lists() -> ListArray {
    ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), None]), None, Some(vec![])])
}

#[test]
fn types() {
    let decimal = |precision| Decimal128Array::from(vec![-110]).with_precision_and_scale(precision, 2).unwrap();
    let wide = Decimal256Array::from(vec![arrow_buffer::i256::from(5)]).with_precision_and_scale(50, 3).unwrap();
    let field = Arc::new(Field::new("k", lists().data_type().clone(), true));
    let nested = StructArray::new(vec![field].into(), vec![Arc::new(lists())], Some(vec![true, true, false].into()));
    let cases = [
        (file(Int8Array::from(vec![Some(-1), None])), "int2 / -1 / NULL"),
        (file(UInt16Array::from(vec![u16::MAX])), "int4 / 65535"),
        (file(UInt32Array::from(vec![u32::MAX])), "int8 / 4294967295"),
        (file(UInt64Array::from(vec![u64::MAX])), "numeric / 18446744073709551615"),
        (file(Float32Array::from(vec![0.1, f32::NAN])), "float4 / 0.1 / NaN"),
        (file(decimal(5)), "numeric / -1.10"),
        (file(decimal(38)), "numeric / -1.10"),
        (file(wide), "numeric / 0.005"),
        (file(LargeStringArray::from(vec!["007", "NA", ""])), "text / 007 / NA / "),
        (file(DictionaryArray::<Int32Type>::from_iter(["x", "y", "x"])), "text / x / y / x"),
        (file(BinaryArray::from(vec![&b"\0\xff"[..]])), "bytea / \\x00ff"),
        (file(FixedSizeBinaryArray::try_from_iter([[1, 2]].into_iter()).unwrap()), "bytea / \\x0102"),
        (file(NullArray::new(1)), "text / NULL"),
        (file(Date32Array::from(vec![-1])), "date / 1969-12-31"),
        (file(Date64Array::from(vec![86_400_000])), "date / 1970-01-02"),
        (file(Time32SecondArray::from(vec![61])), "time / 00:01:01"),
        (file(Time64NanosecondArray::from(vec![1000])), "time / 00:00:00.000001"),
        (file(TimestampSecondArray::from(vec![-1])), "timestamp / 1969-12-31 23:59:59"),
        (
            file(TimestampMillisecondArray::from(vec![1]).with_timezone("Asia/Tokyo")),
            "timestamptz / 1970-01-01 00:00:00.001+00",
        ),
        (file(DurationMillisecondArray::from(vec![90_000])), "interval / 00:01:30"),
        (file(lists()), "_int4 / {1,NULL} / NULL / {}"),
        (file(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)])], 1)), "_int4 / {1}"),
        (file(nested), r#"jsonb / {"k": [1, null]} / {"k": null} / NULL"#),
        (file(map(["x", "y"])), r#"jsonb / {"x": 1, "y": null}"#),
    ];
    for (bytes, column) in cases {
        let loaded = load("t", bytes, &[]).unwrap_or_else(|error| panic!("{column}: {error}"));
        let column = column.replace("_int4", Type::Int4.array().catalog_name());
        assert_eq!(loaded.table(), format!("a {column}"));
    }
}

#[test]
fn old_timestamps_and_intervals_come_whole() {
    let int96 = |nanos: u32, day: u32| {
        let values = [Int96::from(vec![nanos, 0, day])];
        raw_file("required int96 a;", |it| _ = it.typed::<Int96Type>().write_batch(&values, None, None).unwrap())
    };
    check_with("t", int96(1000, 5_373_484), &[], "a timestamp / 9999-12-31 00:00:00.000001");
    refused(load("t", int96(1, 2_440_588), &[]), &["nanoseconds"]);
    let values = [[14u32, 3, 500].map(u32::to_le_bytes).concat().into()];
    let interval = raw_file("required fixed_len_byte_array(12) a (INTERVAL);", |column| {
        column.typed::<FixedLenByteArrayType>().write_batch(&values, None, None).unwrap();
    });
    check_with("t", interval, &[], "a interval / 1 year 2 mons 3 days 00:00:00.5");
}

#[test]
fn a_value_that_would_change_is_an_error() {
    let nanos = file(TimestampNanosecondArray::from(vec![1000, 1600]));
    refused(load("t", &nanos, &[]), &["t, row 2, column \"a\"", "round"]);
    assert_eq!(load("t", &nanos, &[("round", "true")]).unwrap().lines()[1], "1970-01-01 00:00:00.000002");
    refused(load("t", file(StringArray::from(vec!["a", "b", "c\0"])), &[]), &["row 3", "22021"]);
    refused(load("t", file(Date32Array::from(vec![-9_000_000])), &[]), &["22008"]);
    refused(load("t", file(TimestampSecondArray::from(vec![1 << 60])), &[]), &["22008"]);
    refused(load("t", file(map(["x", "x"])), &[]), &["\"x\" twice"]);
    let narrowed = load_as("t", file(Int64Array::from(vec![1, 70_000])), &[], &[Type::Int2], &crew()).unwrap();
    assert_eq!(narrowed.lines(), ["1"]);
    has_words(&narrowed.bad[0], &["row 2", "70000"]);
}

#[test]
fn row_groups_come_in_order_whatever_their_size() {
    let text = |id: i64| (id % 7 > 0).then(|| format!("customer {}", id * id));
    let ids = Arc::new(Int64Array::from_iter_values(0..6000));
    let columns: Vec<ArrayRef> = vec![ids, Arc::new(StringArray::from_iter((0..6000).map(text)))];
    let lines = Vec::from_iter((0..6000).map(|id| format!("{id}|{}", text(id).unwrap_or("NULL".to_owned()))));
    let (usual, tight) = (WriterProperties::builder, Crew { budget: Budget::new(2 << 20), ..crew() });
    let delta = |encoding| usual().set_dictionary_enabled(false).set_column_encoding("b".into(), encoding);
    let ways = [
        usual(),
        usual().set_max_row_group_row_count(Some(700)),
        delta(Encoding::DELTA_LENGTH_BYTE_ARRAY),
        delta(Encoding::DELTA_BYTE_ARRAY).set_writer_version(WriterVersion::PARQUET_2_0),
    ];
    for properties in ways {
        let bytes = file_with(columns.clone(), properties);
        assert!(load_as("t", gzip(&bytes), &[], &[], &tight).unwrap().lines() == lines);
        let survey = Survey::new(&[Input::of("t", bytes)], Options::default(), &[], &tight, &mut |_| Ok(()));
        let batches = Arc::new(survey.unwrap()).read(&[], &Locale::default(), &tight).unwrap();
        assert_eq!(batches.map(|batch| batch.unwrap().rows).sum::<usize>(), 6000);
    }
}

#[test]
fn damage_and_excess_are_errors() {
    let bytes = file(StringArray::from(vec!["x".repeat(100_000)]));
    refused(load("t", &bytes[..bytes.len() - 1], &[]), &["22P04", "cut short"]);
    refused(load("t", [&bytes[..100], &bytes[bytes.len() - 600..]].concat(), &[]), &["22P04"]);
    refused(load("t", &bytes, &[("max_bytes", "50000")]), &["54000", "max_bytes"]);
    // A list of groups that each have one child.
    let footer = [&b"\x29\xfc\xa0\x8d\x06"[..], &b"\x48\x01a\x15\x02\0".repeat(100_000), b"\0"].concat();
    let deep = [&b"PAR1\x15"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    refused(load("t", deep, &[]), &["54001"]);
}
