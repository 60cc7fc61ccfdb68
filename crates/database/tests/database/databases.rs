//! Several databases in one store: what each keeps to itself, what they share, and how they come and go.

use std::thread;

use tempfile::TempDir;
use weir_database::{Connection, Database, NAME};

use crate::driver::{Sql, code, connect, in_folder, in_memory};

const CONTENTS: &str = "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id serial PRIMARY KEY, m mood);
    INSERT INTO t (m) VALUES ('sad'); COMMENT ON SCHEMA public IS 'mine'; CREATE VIEW v AS TABLE t;
    CREATE STREAM s (x text); CREATE LIVE VIEW parsed AS SELECT x::int FROM s";

fn enter(database: &Database, name: &str) -> Connection {
    database.connect(NAME, name, &[]).unwrap()
}

fn with_shop() -> (Database, Connection) {
    let database = in_memory();
    let mut main = connect(&database);
    main.ok("CREATE DATABASE shop");
    (database, main)
}

#[test]
fn objects_and_plans_stay_in_their_database() {
    let (database, mut main) = with_shop();
    let mut shop = enter(&database, "shop");
    main.ok("CREATE TABLE t AS SELECT 1 AS a");
    assert_eq!(main.rows("SELECT *, current_database() FROM t"), ["1|weir"]);
    shop.fails("SELECT *, current_database() FROM t", "42P01");
    shop.ok("CREATE TABLE shop.public.t AS SELECT 2 AS a");
    assert_eq!(shop.rows("SELECT *, current_database() FROM t"), ["2|shop"]);
    assert_eq!(shop.rows("SELECT shop.public.t.a FROM shop.public.t"), ["2"]);
    shop.fails("TABLE weir.public.t", "0A000");
    assert_eq!(shop.rows("SELECT count(*) FROM sys.plans WHERE statement LIKE '%current_database() FROM t'"), ["1"]);
    assert_eq!(shop.rows("SELECT datname FROM pg_stat_activity ORDER BY 1"), ["shop", "weir"]);
}

#[test]
fn names_channels_advisory_locks_and_rejects_are_per_database() {
    let (database, mut main) = with_shop();
    let mut shop = enter(&database, "shop");
    main.ok("LISTEN news; SELECT pg_advisory_lock(1)");
    assert_eq!(shop.rows("NOTIFY news; SELECT pg_try_advisory_lock(1)"), ["t"]);
    assert!(main.notifications().unwrap().is_empty());
    main.ok("BEGIN; CREATE TABLE t ()");
    shop.ok("SET lock_timeout = '5s'");
    shop.ok(CONTENTS);
    shop.ok("INSERT INTO s VALUES ('one')");
    assert_eq!(shop.rows("TABLE parsed; SELECT raw FROM sys.rejects"), ["one"]);
    assert!(main.rows("TABLE sys.rejects").is_empty());
}

#[test]
fn a_database_survives_a_restart_and_so_does_its_removal() {
    let folder = TempDir::new().unwrap();
    let database = in_folder(folder.path());
    connect(&database).ok("CREATE DATABASE draft");
    enter(&database, "draft").ok(CONTENTS);
    connect(&database).ok("ALTER DATABASE draft RENAME TO shop; ALTER DATABASE shop SET timezone = 'Asia/Tokyo'");
    drop(database);

    let database = in_folder(folder.path());
    let mut shop = enter(&database, "shop");
    shop.ok("INSERT INTO s VALUES ('7'); INSERT INTO t DEFAULT VALUES");
    shop.fails("INSERT INTO t VALUES (1)", "23505");
    let about = "SELECT obj_description('public'::regnamespace), current_setting('timezone')";
    assert_eq!(shop.rows(&format!("TABLE v; TABLE parsed; {about}")), ["1|sad", "2|", "7", "mine|Asia/Tokyo"]);
    assert_eq!(connect(&database).rows(about), ["standard public schema|UTC"]);
    drop(shop);
    enter(&database, "postgres").ok("DROP DATABASE shop");
    drop(database);

    let database = in_folder(folder.path());
    assert_eq!(code(database.connect(NAME, "shop", &[])), "3D000");
    connect(&database).ok("CREATE DATABASE shop");
    enter(&database, "shop").ok(CONTENTS);
    assert!(connect(&database).rows("TABLE pg_db_role_setting").is_empty());
}

#[test]
fn a_client_s_settings_win_over_the_database_s() {
    let (database, mut main) = with_shop();
    main.ok("ALTER DATABASE shop SET search_path = a, b; ALTER DATABASE shop SET my.x = 1");
    let mut shop = database.connect(NAME, "shop", &[("my.x".into(), "2".into())]).unwrap();
    assert_eq!(shop.rows("SET search_path = c; RESET ALL; SHOW search_path; SHOW my.x"), ["a, b", "2"]);
}

#[test]
fn a_database_in_use_is_dropped_only_by_force() {
    let (database, mut main) = with_shop();
    let mut shop = enter(&database, "shop");
    shop.ok("CREATE TEMP TABLE scratch (); CREATE TABLE t (a int)");
    shop.ok("BEGIN; INSERT INTO t VALUES (1)");
    shop.fails("DROP DATABASE shop", "25001");
    main.ok("SET statement_timeout = 100");
    main.fails("DROP DATABASE shop", "57014");
    main.ok("RESET statement_timeout");
    shop.ok("ROLLBACK");
    shop.fails("DROP DATABASE shop", "55006");
    let sleeper = thread::spawn(move || code(shop.attempt("SELECT pg_sleep(600)")));
    main.ok("DROP DATABASE shop (FORCE)");
    assert_eq!(sleeper.join().unwrap(), "57P01");
}

#[test]
fn a_template_must_be_empty_and_may_refuse_connections() {
    let (database, mut main) = with_shop();
    assert_eq!(code(database.connect(NAME, "template0", &[])), "55000");
    enter(&database, "template1").ok("CREATE TABLE t ()");
    main.fails("CREATE DATABASE copy", "0A000");
    main.ok("CREATE DATABASE copy TEMPLATE template0");
    enter(&database, "copy").fails("DROP DATABASE weir", "0A000");
}

#[test]
fn temporary_tables_leave_other_connections_plans_alone() {
    let database = in_memory();
    let (mut first, mut second) = (connect(&database), connect(&database));
    first.ok("CREATE TABLE t (a int)");
    first.ok("SELECT a FROM t");
    second.ok("CREATE TEMP TABLE t AS SELECT 5 AS a");
    assert_eq!(second.rows("SELECT a FROM t"), ["5"]);
    second.ok("DROP TABLE t");
    assert!(second.rows("SELECT a FROM t").is_empty());
    first.ok("SELECT a FROM t");
    assert_eq!(first.rows("SELECT max(hits) FROM sys.plans WHERE statement = 'SELECT a FROM t'"), ["1"]);
}

#[test]
fn the_descriptions_of_types_are_charged_and_never_given_back() {
    let mut db = connect(&in_memory());
    let before = db.budget().used();
    let labels = Vec::from_iter((0..3000).map(|number| format!("'a label that is charged, {number}'")));
    db.ok(&format!("CREATE TYPE many AS ENUM ({}); DROP TYPE many", labels.join(", ")));
    assert!(db.budget().used() > before + 150_000);
}
