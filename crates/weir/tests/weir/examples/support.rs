//! `examples/support.sql`, and after a restart more messages, names and orders.

use super::Example;

const FIGURES: &str = "SELECT product, tickets, sign(mood), revenue, at_risk FROM product_mood ORDER BY product";

#[test]
fn the_mood_of_each_product_follows_messages_names_and_orders() {
    let mut desk = Example::run("support");
    assert!(desk.printed.contains("\nZX-9 Speaker,3,-0."), "{}", desk.printed);
    assert_eq!(
        desk.lines(FIGURES),
        ["Halo Lamp|2|1|237.00|0", "Trail Kettle|0|NULL|35.00|0", "ZX-9 Speaker|3|-1|996.00|747.00"]
    );

    desk.execute(&[
        "INSERT INTO messages VALUES (7, 103, 'Now my speaker is broken too. Awful.')",
        "INSERT INTO product_names VALUES ('camping pot', 'Trail Kettle')",
        "DELETE FROM orders WHERE id = 1",
        "CALL sys.drain()",
    ]);
    assert_eq!(
        desk.lines(FIGURES),
        ["Halo Lamp|2|1|237.00|0", "Trail Kettle|1|-1|35.00|35.00", "ZX-9 Speaker|4|-1|747.00|747.00"]
    );
    assert_eq!(desk.lines("SELECT id FROM search('ticket_text', 'speakers') ORDER BY id"), ["2", "7"]);

    super::assert_tutorial_holds("support-desk", "support");
}
