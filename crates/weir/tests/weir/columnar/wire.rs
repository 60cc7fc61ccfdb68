//! Results that go to a client straight from their columns.

use postgres::{Client, SimpleQueryMessage};

use crate::process::Home;

const TABLE: &str = "
    CREATE TABLE t (small int2, n int, big int8, price numeric(18,2), tiny numeric(18,18), wide numeric(30,4), loose numeric,
        code char(4), note varchar(50), day date, at timestamptz, ratio float8, flag bool, data bytea, list int[]);
    INSERT INTO t SELECT i, nullif(i * 1000003 - 50, 7), i * 7e15::int8, i * 0.07, i * 1e-6, i * 1e20, round(i / 7.0, i % 3),
        left('añb€c', i % 5), nullif(repeat('é', i % 20), 'é'), date '2020-01-01' + i, to_timestamp(i * 1e5), i / 3::float8,
        nullif(i % 3, 2) = 0, int4send(i), ARRAY[i]
    FROM generate_series(-300, 300) i;
    INSERT INTO t (big, price) VALUES (-9223372036854775808, 'NaN'), (9223372036854775807, -9999999999999999.99)";

type Decoded = (Option<i16>, Option<i32>, Option<String>, Option<bool>);

fn texts(client: &mut Client, sql: &str) -> Vec<Vec<Option<String>>> {
    let row = |message| match message {
        SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|at| row.get(at).map(str::to_owned)).collect()),
        SimpleQueryMessage::CommandComplete(count) => Some(vec![Some(count.to_string())]),
        _ => None,
    };
    client.simple_query(sql).unwrap().into_iter().filter_map(row).collect()
}

#[test]
fn both_engines_send_the_same_text_and_the_same_bytes() {
    let home = Home::new();
    let server = home.serve(&[]);
    let mut client = server.connect();
    client.batch_execute(TABLE).unwrap();
    client.batch_execute("SET TimeZone = 'Asia/Kolkata'").unwrap();
    let [row, columnar] = ["row", "columnar"].map(|engine| {
        client.batch_execute(&format!("SET weir.engine = '{engine}'")).unwrap();
        let rows = client.query("SELECT small + small, n - 1, code, flag FROM t", &[]).unwrap();
        let binary: Vec<Decoded> = rows.iter().map(|row| (row.get(0), row.get(1), row.get(2), row.get(3))).collect();
        let long = texts(&mut client, "SELECT repeat(note, 500) FROM t WHERE small > 290");
        (texts(&mut client, "SELECT *, price * n, -small FROM t"), long, binary)
    });
    assert_eq!(row.0.len(), 604);
    assert_eq!(row, columnar);
}
