//! Matchers under random histories, beside other connections, and at the memory limit.

mod crowded;
mod history;

use std::collections::BTreeMap;

use weir_database::Connection;

use crate::driver::Sql;

/// `person(n)` is like no other person. `person(n, true)` is the same one, misspelt.
pub const SCHEMA: &str = "CREATE TABLE people (id int PRIMARY KEY, name text, born date, email text, seen int);
    CREATE FUNCTION word(seed text) RETURNS text IMMUTABLE RETURN translate(left(md5(seed), 9), '0123456789', 'ghiklmnoru');
    CREATE FUNCTION person(n int, slip bool = false, OUT name text, OUT born date, OUT email text)
    IMMUTABLE LANGUAGE sql AS $$
        SELECT word('given' || n) || ' ' || word('family' || n) || CASE WHEN slip THEN 's' ELSE '' END,
            date '1930-01-01' + n * 211 % 25000, word('mail' || n) || '@example.org' $$";
pub const MATCHER: &str = "CREATE MATCHER same ON people (name AS person_name, born, email)";

/// Each key's cluster, once the matcher has caught up. It checks that each row has one, which is named by a member.
#[track_caller]
pub fn clusters(db: &mut Connection, place: &str) -> BTreeMap<i32, i32> {
    db.ok("CALL sys.drain()");
    assert_eq!(db.rows("SELECT key FROM same ORDER BY 1"), db.rows("SELECT id FROM people ORDER BY 1"), "{place}");
    let parse = |row: &String| row.split_once('|').map(|(key, name)| (key.parse().unwrap(), name.parse().unwrap()));
    let clusters: BTreeMap<_, _> = db.rows("SELECT key, cluster FROM same").iter().filter_map(parse).collect();
    assert!(clusters.values().all(|name| clusters.get(name) == Some(name)), "{place}: {clusters:?}");
    clusters
}
