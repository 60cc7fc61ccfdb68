//! tokio-postgres keeps sensors' readings, in the empty database whose URL is the argument.

use std::fmt::Debug;
use std::pin::pin;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio_postgres::binary_copy::{BinaryCopyInWriter, BinaryCopyOutStream};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, Kind, ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Error, IsolationLevel, NoTls};

const SCHEMA: &str = "
    CREATE TYPE scale AS ENUM ('celsius', 'kelvin');
    CREATE DOMAIN floor AS smallint CHECK (VALUE < 100);
    CREATE TYPE place AS (room text, floor floor);
    CREATE TABLE sensors (id int PRIMARY KEY, name text NOT NULL, scales scale[], place place);
    CREATE TABLE readings (sensor int REFERENCES sensors, value float8)";

fn main() -> Result<()> {
    let url = std::env::args().nth(1).context("the argument is a database's URL")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let (mut client, _) = connect(&url).await?;
        client.batch_execute(SCHEMA).await?;
        types(&client).await?;
        values(&client).await?;
        pipeline(&client).await?;
        transactions(&mut client).await?;
        copy_and_portal(&mut client).await?;
        notifications(&client, &url).await?;
        cancel(&url).await
    })
}

async fn connect(url: &str) -> Result<(Client, UnboundedReceiver<AsyncMessage>)> {
    let (client, mut connection) = tokio_postgres::connect(url, NoTls).await?;
    let (sender, messages) = unbounded();
    tokio::spawn(async move {
        let mut incoming = stream::poll_fn(|context| connection.poll_message(context));
        while let Some(Ok(message)) = incoming.next().await {
            let _ = sender.unbounded_send(message);
        }
    });
    Ok((client, messages))
}

/// The driver reads from the catalog each type that it does not know.
async fn types(client: &Client) -> Result<()> {
    let statement = client.prepare("SELECT scales, place FROM sensors WHERE id = $1").await?;
    assert_eq!(statement.params(), [Type::INT4]);
    let kinds: Vec<_> = statement.columns().iter().map(|column| column.type_().kind()).collect();
    let [Kind::Array(scale), Kind::Composite(fields)] = kinds[..] else { panic!("{kinds:?}") };
    assert_eq!((scale.schema(), scale.kind()), ("public", &Kind::Enum(vec!["celsius".into(), "kelvin".into()])));
    let fields: Vec<_> = fields.iter().map(|field| (field.name(), field.type_().kind())).collect();
    assert_eq!(fields, [("room", &Kind::Simple), ("floor", &Kind::Domain(Type::INT2))]);
    Ok(())
}

async fn values(client: &Client) -> Result<()> {
    round_trip(client, "bool", true).await?;
    round_trip(client, "\"char\"", b'r'.cast_signed()).await?;
    round_trip(client, "int8", i64::MIN).await?;
    round_trip(client, "oid", u32::MAX).await?;
    round_trip(client, "float4", 0.1f32).await?;
    round_trip(client, "name", "Zo\u{eb}".to_owned()).await?;
    round_trip(client, "bytea", vec![0u8, 255]).await?;
    round_trip(client, "timestamptz", UNIX_EPOCH + Duration::from_micros(1)).await?;
    round_trip(client, "inet", std::net::IpAddr::from([192, 0, 2, 1])).await?;
    round_trip(client, "text[]", vec![Some(String::new()), None]).await?;
    round_trip(client, "int2[]", Vec::<i16>::new()).await
}

async fn round_trip<T: ToSql + FromSqlOwned + PartialEq + Debug + Sync>(
    client: &Client,
    ty: &str,
    value: T,
) -> Result<()> {
    assert_eq!(client.query_one(&format!("SELECT $1::{ty}"), &[&value]).await?.get::<_, T>(0), value);
    Ok(())
}

/// Statements that are polled together are sent together, and each succeeds or fails alone.
async fn pipeline(client: &Client) -> Result<()> {
    let insert = &client.prepare("INSERT INTO sensors VALUES ($1, $2)").await?;
    let add = async |id: i32| client.execute(insert, &[&id, &format!("sensor {id}")]).await;
    assert_eq!(try_join_all((0..100).map(&add)).await?, [1; 100]);
    let (twin, fresh) = futures::join!(add(0), add(100));
    assert_eq!((code(twin), fresh?), (Some(SqlState::UNIQUE_VIOLATION), 1));
    let rows = client.query_typed("SELECT name FROM sensors WHERE id = $1", &[(&100i64, Type::INT8)]).await?;
    assert_eq!(rows[0].get::<_, &str>(0), "sensor 100");
    Ok(())
}

async fn transactions(client: &mut Client) -> Result<()> {
    let mut transaction = client.build_transaction().isolation_level(IsolationLevel::Serializable).start().await?;
    transaction.execute("DELETE FROM sensors WHERE id > $1", &[&1]).await?;
    let nested = transaction.transaction().await?;
    let orphan = nested.execute("INSERT INTO readings VALUES (2, 0)", &[]).await;
    assert_eq!(code(orphan), Some(SqlState::FOREIGN_KEY_VIOLATION));
    nested.rollback().await?;
    transaction.commit().await?;
    assert_eq!(client.query_one("SELECT count(*) FROM sensors", &[]).await?.get::<_, i64>(0), 2);
    Ok(())
}

async fn copy_and_portal(client: &mut Client) -> Result<()> {
    let types = [Type::INT4, Type::FLOAT8];
    let mut writer = pin!(BinaryCopyInWriter::new(client.copy_in("COPY readings FROM STDIN BINARY").await?, &types));
    for n in 0..3000 {
        writer.as_mut().write(&[&(n % 2), &f64::from(n)]).await?;
    }
    assert_eq!(writer.finish().await?, 3000);
    let rows = BinaryCopyOutStream::new(client.copy_out("COPY readings TO STDOUT BINARY").await?, &types);
    assert_eq!(rows.try_fold(0.0, async |sum, row| Ok(sum + row.get::<f64>(1))).await?, 4_498_500.0);

    let transaction = client.transaction().await?;
    let portal = transaction.bind("SELECT value FROM readings WHERE sensor = $1 ORDER BY 1", &[&1]).await?;
    for expected in [[1.0, 3.0], [5.0, 7.0]] {
        let page = transaction.query_portal(&portal, 2).await?;
        assert_eq!(page.iter().map(|row| row.get(0)).collect::<Vec<f64>>(), expected);
    }
    Ok(())
}

async fn notifications(client: &Client, url: &str) -> Result<()> {
    let (listener, mut messages) = connect(url).await?;
    listener.batch_execute("LISTEN alarms").await?;
    client.execute("SELECT pg_notify('alarms', $1)", &[&"hot"]).await?;
    let message = messages.next().await;
    assert!(matches!(&message, Some(AsyncMessage::Notification(heard)) if heard.payload() == "hot"), "{message:?}");
    Ok(())
}

async fn cancel(url: &str) -> Result<()> {
    let (client, _) = connect(url).await?;
    let (token, statement) = (client.cancel_token(), client.prepare("SELECT pg_sleep(600)").await?);
    let sleep = tokio::spawn(async move { client.execute(&statement, &[]).await });
    // A request that comes before the statement does nothing.
    while !sleep.is_finished() {
        token.cancel_query(NoTls).await?;
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert_eq!(code(sleep.await?), Some(SqlState::QUERY_CANCELED));
    Ok(())
}

fn code<T>(outcome: Result<T, Error>) -> Option<SqlState> {
    outcome.err()?.code().cloned()
}
