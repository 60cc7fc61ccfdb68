//! Messages and rows for which there is no memory: each fails its statement, and the connection goes on.

use weir_database::Options;
use weir_server::ServerOptions;
use weir_types::Budget;

use crate::rig::Rig;

#[test]
fn a_message_that_does_not_fit_is_read_past() {
    let budget = Budget::new(1 << 20);
    let rig = Rig::over(Options { budget: budget.clone(), ..Options::default() }, ServerOptions::default());
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (body text)");
    let (idle, long) = (budget.used(), "x".repeat(2 << 20));
    assert_eq!(raw.send(b'Q', long.as_bytes()).until_ready(), ["E 53200", "Z I"]);

    raw.parse("", "SELECT $1::text IS NULL", &[]).bind("", "", &[&long]).execute("", 0).bind("", "", &[&long]);
    assert_eq!(raw.sync(), ["1", "E 53200", "Z I"]);

    assert_eq!(raw.start_query("COPY t FROM STDIN").reply().unwrap(), "G 1 columns");
    raw.send(b'd', b"first\n").send(b'd', long.as_bytes()).send(b'd', long.as_bytes()).send(b'c', b"");
    assert_eq!(raw.until_ready(), ["E 53200", "Z I"]);

    let replies = raw.query("SELECT x, x, x, x, x, x FROM (SELECT repeat('x', 200000) x OFFSET 0) t");
    assert_eq!(replies[1..], ["E 53200", "Z I"]);
    assert_eq!(raw.query("SELECT count(*) FROM t")[1], "D 0");
    assert_eq!(budget.used(), idle);
}
