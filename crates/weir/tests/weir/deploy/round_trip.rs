//! What one server exports, an empty one can take, and then exports too.

use std::path::Path;

use weir_slt::{Script, find_scripts};

use super::{Export, Site, by_hand, text};

const EVERY_KIND: &str = include_str!("every_kind.sql");

#[track_caller]
fn copy(source: &mut Site, target: &mut Site) -> Export {
    let files = source.export();
    assert_eq!(source.plan(&files).unwrap(), [""; 0], "{}", text(&files));
    target.deploy(&files);
    assert_eq!(target.export(), files);
    files
}

#[test]
fn every_kind_of_object_is_copied_and_works() {
    let mut target = Site::new("");
    let files = copy(&mut Site::new(EVERY_KIND), &mut target);
    assert!(!text(&files).contains("hidden-") && !text(&files).contains("SCRAM"));
    let names = std::collections::BTreeSet::from_iter(files.iter().map(|(name, _)| name.to_lowercase()));
    assert_eq!(names.len(), files.len());
    target.run(
        "INSERT INTO clicks VALUES ('home'), ('home'); CALL note(1, NULL); INSERT INTO notes VALUES (500);
         INSERT INTO people VALUES (1, 'Ann Lee', 'Oslo'), (2, 'Ann Lee', 'Oslo'); INSERT INTO hens DEFAULT VALUES",
    );
    target.run("CALL sys.drain()");
    target.run("RUN JOB shop.nightly");
    let query = "SELECT count, n, (SELECT total(k) FROM notes), (SELECT count(*) FROM crm.main.people),
        (SELECT count(*) FROM same), nextval('shop.down') FROM pages, shop.totals";
    assert_eq!(target.run(query), ["2|2|7|2|2|-5"]);
    assert_eq!(target.run("SET ROLE clerk; SELECT count(*) FROM shop.items"), ["0"]);
}

#[test]
fn the_order_of_files_does_not_matter_and_all_can_go() {
    let mut files = Site::new(EVERY_KIND).export();
    let (sorted, mut target) = (files.clone(), Site::new(""));
    files.reverse();
    target.deploy(&files);
    assert_eq!(target.export(), sorted);
    target.deploy(&by_hand("CREATE SCHEMA IF NOT EXISTS public"));
    let left = Vec::from_iter(target.export().into_iter().filter(|(name, _)| !name.starts_with("roles/")));
    assert_eq!(left, Site::new("").export());
}

#[test]
fn an_export_shows_neither_history_nor_state() {
    let mut first = Site::new(
        "CREATE ROLE a; CREATE ROLE b; CREATE TABLE old (gone int, id serial, n int) WITH (fillfactor = 50, autovacuum_enabled = false);
         ALTER TABLE old DROP gone; ALTER TABLE old RENAME TO t; ALTER SEQUENCE old_id_seq RENAME TO t_id_seq;
         CREATE INDEX y ON t (n); CREATE INDEX x ON t (id); GRANT SELECT ON t TO b, a; CREATE POLICY p ON t TO b, a USING (true);
         INSERT INTO t (n) VALUES (1); CREATE MATERIALIZED VIEW m AS TABLE t; CREATE TEMP TABLE passing ();
         CREATE JOB j (STEP s AS SELECT 1) WITH (retries = 1, parallel = 2); ALTER JOB j PAUSE;
         SET TIME ZONE 'Europe/Oslo'; SET search_path = ''; SET DateStyle = 'German'",
    );
    let mut second = Site::new(
        "CREATE JOB j (STEP s AS SELECT 1) WITH (parallel = 2, retries = 1); CREATE ROLE b; CREATE ROLE a;
         CREATE TABLE t (id serial, n int) WITH (autovacuum_enabled = false, fillfactor = 50); ALTER TABLE t ALTER id SET NOT NULL;
         CREATE INDEX x ON t (id); CREATE INDEX y ON t (n); GRANT SELECT ON t TO a, b; CREATE POLICY p ON t TO a, b USING (true);
         CREATE MATERIALIZED VIEW m AS SELECT id, n FROM t WITH NO DATA; GRANT SELECT ON m TO a; REVOKE SELECT ON m FROM a",
    );
    assert_eq!(first.export(), second.export());
}

#[test]
fn a_dropped_public_schema_stays_dropped() {
    copy(&mut Site::new("DROP SCHEMA public; CREATE SCHEMA s"), &mut Site::new(""));
    copy(&mut Site::new("CREATE TABLE t ()"), &mut Site::new("DROP SCHEMA public"));
}

/// `WEIR_DEPLOY_SCRIPTS` names other folders of `tests/sql`, separated by commas.
#[test]
fn whatever_the_sql_tests_leave_behind_is_copied() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/sql");
    let (folders, mut faults, mut files) =
        (std::env::var("WEIR_DEPLOY_SCRIPTS").unwrap_or("definitions".into()), Vec::new(), 0);
    for path in folders.split(',').flat_map(|folder| find_scripts(&root.join(folder)).unwrap()) {
        let mut source = Site::new("SET statement_timeout = '10s'");
        let is_definition = |sql: &&str| ["CREATE", "ALTER", "GRANT", "COMMENT"].iter().any(|it| sql.starts_with(it));
        let script = Script::read(&path).unwrap();
        for sql in script.statements().filter(is_definition).filter(|sql| !sql.contains(" DATABASE ")) {
            let _ = source.connection.run(sql);
        }
        let _ = source.connection.run("ROLLBACK; RESET ROLE; RESET ALL");
        let (export, mut target) = (source.export(), Site::new(""));
        files += export.len();
        let outcome = target.send("APPLY", &export, "").map(|_| target.export());
        let fault = match outcome.map(|copy| [text(&export), text(&copy)]) {
            Ok([first, copy]) => {
                first.lines().zip(copy.lines()).find(|(a, b)| a != b).map(|lines| format!("{lines:?}"))
            }
            Err(error) => Some(error.to_string()),
        };
        faults.extend(fault.map(|fault| format!("{}: {fault}", path.display())));
    }
    assert!(faults.is_empty() && files > 20, "{}", faults.join("\n\n"));
}

#[test]
fn a_delegated_view_is_copied_and_its_password_is_not() {
    let home = crate::process::Home::new();
    let engine = home.serve(&["--data", "engine"]);
    let connection = format!("CREATE CONNECTION peer WITH (type = 'weir', url = '{}')", engine.url());
    let mut source = Site::new(&format!(
        "{connection}; CREATE STREAM sales (item int, amount int);
         CREATE LIVE VIEW sums WITH (engine = peer) AS SELECT item, sum(amount) FROM sales GROUP BY item"
    ));
    let (mut files, mut target) = (source.export(), Site::new(""));
    assert!(!text(&files).contains(crate::process::PASSWORD));
    assert_eq!(source.plan(&files).unwrap(), [""; 0]);
    let error = target.plan(&files).unwrap_err();
    assert!(error.message.starts_with("connection public.peer needs a secret for its url"), "{error:?}");
    files.extend(by_hand(&format!("ALTER CONNECTION peer SET (url = '{}')", engine.url())));
    let plan = target.run(&super::statement("PLAN", &files, "")).concat();
    assert!(plan.contains("********") && !plan.contains(crate::process::PASSWORD), "{plan}");
    target.deploy(&files);
    files.pop();
    assert_eq!((target.plan(&files).unwrap().len(), target.export()), (0, files));
    target.run("INSERT INTO sales VALUES (1, 2), (1, 3)");
    assert_eq!(target.run("CALL sys.drain(); TABLE sums"), ["1|5"]);
}
