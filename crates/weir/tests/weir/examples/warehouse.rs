//! `examples/warehouse.sql`, and after a restart its second night, which fails and is resumed.

use super::Example;

#[test]
fn a_failed_night_is_resumed_and_each_sale_keeps_its_customer_of_that_day() {
    let mut shop = Example::run_beside_its_files("warehouse");
    assert!(shop.printed.contains("city,revenue\nBath,50.00\nHull,42.00\nYork,14.00\n"), "{}", shop.printed);
    let rejects = "SELECT raw LIKE '%ferries.example%', raw LIKE '%a dozen%' FROM sys.rejects ORDER BY 1";
    assert_eq!(shop.lines(rejects), ["f|t", "t|f"]);

    let error = shop.connection.execute("RUN JOB nightly WITH (day = '2026-01-31')").unwrap_err();
    assert!(error.code.as_str() == "23514" && error.message.contains("has_price"), "{error:?}");
    assert_eq!(
        shop.lines("SELECT message, (SELECT count(*) FROM fact_sales) FROM alerts"),
        ["no sales for 2026-01-31|3"]
    );

    // Had the finished steps run again, they would have brought this row back.
    shop.execute(&["DELETE FROM new_customers WHERE customer_id = 3", "INSERT INTO products VALUES ('rope', 8)"]);
    shop.execute(&["RUN JOB nightly RESUME"]);
    assert_eq!(shop.lines("SELECT count(*) FROM new_customers"), ["3"]);
    let versions = [
        "1|Bath|orders@anvils.example|2026-01-30|2026-01-31",
        "1|Leeds|orders@anvils.example|2026-01-31|NULL",
        "2|Hull|sales@sample.example|2026-01-30|NULL",
        "3|York|hello@pies.example|2026-01-30|NULL",
        "4|Dover|desk@ferries.example|2026-01-31|NULL",
    ];
    let history = "SELECT customer_id, city, email, valid_from::date, valid_to::date FROM dim_customer ORDER BY 1, 4";
    assert_eq!(shop.lines(history), versions);
    let revenues = ["Bath|50.00", "Dover|24.00", "Hull|52.00", "Leeds|35.00", "York|14.00"];
    assert_eq!(shop.lines("SELECT * FROM sales_by_city ORDER BY city"), revenues);
    let affected = "SELECT relation, column_name FROM downstream('products', 'price') ORDER BY distance";
    assert_eq!(shop.lines(affected), ["fact_sales|amount", "sales_by_city|revenue"]);

    super::assert_tutorial_holds("warehouse", "warehouse");
}
