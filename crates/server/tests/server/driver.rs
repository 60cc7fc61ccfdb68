//! An ordinary driver, which prepares everything and speaks binary.

use std::fmt::Debug;
use std::time::{Duration, UNIX_EPOCH};

use postgres::Client;
use postgres::types::{FromSqlOwned, ToSql, Type};

use crate::rig::{Rig, code};

/// The value arrives as the one that `text` spells, and comes back as it was.
#[track_caller]
fn round_trip<T: ToSql + FromSqlOwned + PartialEq + Debug + Sync>(client: &mut Client, ty: &str, value: T, text: &str) {
    let row = client.query_one(&format!("SELECT $1::{ty}, $1::{ty}::text"), &[&value]).unwrap();
    assert_eq!((row.get::<_, T>(0), row.get::<_, &str>(1)), (value, text));
}

#[test]
fn values_cross_in_binary() {
    let rig = Rig::start();
    let client = &mut rig.driver();
    let instant = UNIX_EPOCH + Duration::from_micros(86_400_000_001);
    round_trip(client, "bool", true, "true");
    round_trip(client, "int2", i16::MIN, "-32768");
    round_trip(client, "int4", i32::MAX, "2147483647");
    round_trip(client, "int8", i64::MIN, "-9223372036854775808");
    round_trip(client, "float4", 0.1f32, "0.1");
    round_trip(client, "float8", f64::NEG_INFINITY, "-Infinity");
    round_trip(client, "text", "\u{1f600} '".to_owned(), "\u{1f600} '");
    round_trip(client, "varchar", String::new(), "");
    round_trip(client, "bytea", vec![0u8, 255], r"\x00ff");
    round_trip(client, "timestamp", instant, "1970-01-02 00:00:00.000001");
    round_trip(client, "timestamptz", instant, "1970-01-02 00:00:00.000001+00");
    round_trip(client, "int4[]", vec![Some(1), None], "{1,NULL}");
    assert_eq!(client.query_one("SELECT $1::int", &[&None::<i32>]).unwrap().get::<_, Option<i32>>(0), None);
}

#[test]
fn parameters_and_columns_take_the_types_of_the_table() {
    let rig = Rig::start();
    let mut client = rig.driver();
    client.batch_execute("CREATE TABLE t (id bigint, code varchar(5), price numeric(8, 2))").unwrap();
    let insert = client.prepare("INSERT INTO t VALUES ($1, $2, $3)").unwrap();
    assert_eq!(insert.params(), [Type::INT8, Type::VARCHAR, Type::NUMERIC]);
    let select = client.prepare("SELECT code, price, id + 1 FROM t WHERE id = $1").unwrap();
    let columns: Vec<_> = select.columns().iter().map(|c| (c.name(), c.type_modifier(), c.column_id())).collect();
    assert_eq!(columns, [("code", 9, Some(2)), ("price", (8 << 16 | 2) + 4, Some(3)), ("?column?", -1, None)]);
}

#[test]
fn a_portal_is_read_in_pages() {
    let rig = Rig::start();
    let mut client = rig.driver();
    let mut transaction = client.transaction().unwrap();
    let portal = transaction.bind("SELECT n FROM generate_series(1, $1::int) n", &[&5]).unwrap();
    let mut page = || transaction.query_portal(&portal, 2).unwrap().iter().map(|row| row.get(0)).collect::<Vec<i32>>();
    assert_eq!([page(), page(), page(), page()], [vec![1, 2], vec![3, 4], vec![5], vec![]]);
}

#[test]
fn connections_share_one_counter_without_losing_an_update() {
    let rig = Rig::start();
    rig.lines("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut client = rig.driver();
                let add = client.prepare("UPDATE t SET n = n + $1 WHERE id = 1").unwrap();
                for _ in 0..25 {
                    assert_eq!(client.execute(&add, &[&1]).unwrap(), 1);
                }
            });
        }
    });
    assert_eq!(rig.lines("SELECT n FROM t"), ["100"]);
    assert_eq!(code(rig.driver().execute("UPDATE t SET n = n / $1", &[&0])), "22012");
}

#[test]
fn a_monitoring_select_wakes_for_another_connection() {
    let rig = Rig::start();
    rig.lines("CREATE STREAM calls (wait_s int)");
    let mut client = rig.driver();
    let watch = client.prepare("SELECT wait_s FROM /*+ EVENT */ calls WHERE wait_s > $1").unwrap();
    for wait in [11, 12] {
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| client.query_one(&watch, &[&10]).unwrap().get::<_, i32>(0));
            rig.lines("INSERT INTO calls VALUES (3)");
            rig.lines(&format!("INSERT INTO calls VALUES ({wait})"));
            assert_eq!(waiter.join().unwrap(), wait);
        });
    }
}

/// The bytes of a value of any type.
#[derive(Debug, PartialEq)]
struct Raw(Vec<u8>);

impl postgres::types::FromSql<'_> for Raw {
    fn from_sql(_: &Type, bytes: &[u8]) -> Result<Raw, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Raw(bytes.to_vec()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

#[test]
fn records_and_shaped_arrays_go_out_in_binary() {
    let rig = Rig::start();
    let row = rig.driver().query_one("SELECT ROW(7, NULL::text), '[0:0][1:1]={{7}}'::int[]", &[]).unwrap();
    let words = |words: &[i32]| Raw(words.iter().flat_map(|word| word.to_be_bytes()).collect());
    assert_eq!(row.get::<_, Raw>(0), words(&[2, 23, 4, 7, 25, -1]));
    assert_eq!(row.get::<_, Raw>(1), words(&[2, 0, 23, 1, 0, 1, 1, 4, 7]));
}
