//! Weir inside a program, with no server: `cargo run --example embedded`.

use std::error::Error;

use weir::arrow_array::cast::AsArray;
use weir::arrow_array::types::Int64Type;
use weir::{Database, Value};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let database = Database::open(folder.path())?;
    let mut connection = database.connect()?;

    connection.execute(
        "CREATE TABLE orders (id int PRIMARY KEY, shop text NOT NULL, total numeric(8, 2) NOT NULL);
         CREATE LIVE VIEW sales AS SELECT shop, count(*) AS orders, sum(total) AS revenue FROM orders GROUP BY shop",
    )?;

    // COPY takes any reader, and a query takes parameters.
    connection.copy_in("COPY orders FROM STDIN (FORMAT csv)", "1,Leeds,19.90\n2,York,5.00\n".as_bytes())?;
    connection.query("INSERT INTO orders VALUES ($1, $2, $3)", &[3.into(), "Leeds".into(), "0.10".into()])?;

    // The live view already holds every commit.
    let sales = connection.query("SELECT * FROM sales ORDER BY shop", &[])?;
    print!("{sales}");
    assert_eq!(sales.rows[0][1], Value::Int(2));
    assert_eq!(sales.lines(), ["Leeds|2|20.00", "York|1|5.00"]);

    // It is all in the folder. This time the result comes as Arrow.
    database.close()?;
    let mut connection = Database::open(folder.path())?.connect()?;
    let batches = connection.query_arrow("SELECT orders FROM sales ORDER BY shop", &[])?;
    assert_eq!(batches[0].column(0).as_primitive::<Int64Type>().values(), &[2, 1]);
    Ok(())
}
