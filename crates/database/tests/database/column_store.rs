//! What `sys.tables` shows of loads, merges, compaction and checkpoints.

use weir_database::{Database, Options};
use weir_simulation::SimulatedDisk;

use crate::driver::{Sql, connect};

#[test]
fn sys_tables_follows_a_table_through_its_life() {
    let storage = weir_storage::Options { background: false, ..Default::default() };
    let mut db = connect(&Database::open_on(Some(SimulatedDisk::default()), storage, Options::default()).unwrap());
    let load = "INSERT INTO t SELECT g, g * 7919 % 4001, 'kind ' || g % 3, 'the parcel has left the depot ' || g
        FROM generate_series(1, 4096) g;";
    db.ok("CREATE TABLE t (id int, n int, kind text, note text)");
    db.ok(&load.repeat(4));
    assert_eq!(
        db.rows("SELECT encodings, compressed_bytes * 2 < uncompressed_bytes FROM sys.tables"),
        ["delta, dictionary, fsst, packed|t"]
    );
    for (sql, shown) in [
        ("SELECT 1", "16384|0|4|0|0|f"),
        ("DELETE FROM t WHERE id > 10", "40|16344|4|0|0|f"),
        ("VACUUM t", "40|0|1|4|40|f"),
        ("CHECKPOINT", "40|0|1|4|40|t"),
        ("TRUNCATE t", "0|0|0|0|0|f"),
    ] {
        db.ok(sql);
        let counters = "SELECT rows, delta_rows, groups, merges, moved_rows, disk_bytes > 0 FROM sys.tables";
        assert_eq!(db.rows(counters), [shown], "{sql}");
    }
}
