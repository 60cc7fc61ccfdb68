//! Roles, which databases share, and what one that is no superuser may deploy.

use super::{Site, by_hand};

#[test]
fn roles_that_the_files_do_not_create_are_left_alone() {
    let mut site = Site::new(
        "CREATE ROLE staff; CREATE ROLE admins; CREATE ROLE theirs; CREATE ROLE ann LOGIN IN ROLE staff;
         CREATE ROLE app LOGIN IN ROLE admins, theirs",
    );
    let files = by_hand(
        "CREATE ROLE app CREATEDB LOGIN; CREATE ROLE staff; CREATE ROLE admins; CREATE TABLE t (); GRANT SELECT ON t TO ann",
    );
    let expected = "drop membership of app in admins, alter role app, create table public.t, create privileges of ann on table public.t";
    assert_eq!(site.deploy(&files).join(", "), expected);
    let query = "SELECT pg_has_role('ann', 'staff', 'member'), pg_has_role('app', 'theirs', 'member')";
    assert_eq!(site.run(query), ["t|t"]);
    let error = site.plan(&by_hand("CREATE TABLE t (); GRANT SELECT ON t TO nobody")).unwrap_err();
    assert_eq!(error.message, "app.sql:1:20: role \"nobody\" does not exist");
}

#[test]
fn the_files_decide_owners_and_grants_whoever_applies_them() {
    let mut site = Site::new(
        "CREATE ROLE admin SUPERUSER; CREATE ROLE r; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO r; SET ROLE admin",
    );
    site.deploy(&by_hand("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO r; CREATE TABLE t ()"));
    assert_eq!(
        site.run("SELECT tableowner, has_table_privilege('r', 't', 'select') FROM pg_tables WHERE tablename = 't'"),
        ["weir|f"]
    );
}

#[test]
fn a_role_deploys_with_its_own_rights() {
    let theirs = "CREATE TABLE theirs (n int); GRANT CREATE ON SCHEMA public TO dev; CREATE SECRET word AS '********';";
    let mut site = Site::new(&format!("CREATE ROLE dev; {}; SET ROLE dev", theirs.replace("********", "value")));
    site.deploy(&by_hand(&format!("{theirs} CREATE TABLE mine (n int)")));
    assert_eq!(
        site.deploy(&by_hand(&format!("{theirs} CREATE TABLE mine (n bigint)"))),
        ["alter column public.mine.n"]
    );
    assert_eq!(site.run("SELECT tableowner FROM pg_tables WHERE tablename = 'mine'"), ["dev"]);
    let before = site.export();
    for (from, to) in [
        ("theirs (n int)", "theirs (n bigint)"),
        ("CREATE TABLE theirs (n int);", ""),
        ("'********'", "'value'"),
        ("GRANT", "ALTER ROLE dev SUPERUSER; GRANT"),
        ("GRANT", "GRANT SELECT ON theirs TO dev GRANTED BY weir; GRANT"),
        ("GRANT", "CREATE SCHEMA s; GRANT"),
        ("GRANT", "CREATE CONNECTION c WITH (type = 'files', url = '.'); GRANT"),
    ] {
        let files = by_hand(&format!("{} CREATE TABLE mine (n bigint)", theirs.replace(from, to)));
        for (verb, options) in [("PLAN", ""), ("APPLY", "WITH (allow_drop)")] {
            assert_eq!(
                site.send(verb, &files, options).map_err(|it| it.code.as_str().to_owned()),
                Err("42501".into()),
                "{to}"
            );
        }
    }
    assert_eq!(site.export(), before);
}

#[test]
fn a_role_that_may_not_see_a_connection_gets_no_export() {
    let mut site = Site::new("CREATE ROLE dev; CREATE CONNECTION c WITH (type = 'files', url = '.'); SET ROLE dev");
    assert_eq!(site.connection.run("SHOW DEFINITIONS").unwrap_err().code.as_str(), "42501");
    site.run("RESET ROLE; GRANT USAGE ON CONNECTION c TO dev; SET ROLE dev");
    let files = site.export();
    assert_eq!(site.plan(&files).unwrap(), [""; 0]);
}

#[test]
fn a_role_that_may_not_see_a_dataflow_or_a_job_gets_no_export() {
    for made in ["CREATE DATAFLOW d AS INSERT INTO t SELECT n FROM s", "CREATE JOB j (STEP a AS DELETE FROM t)"] {
        let tables = "CREATE ROLE dev; CREATE TABLE t (n int); CREATE STREAM s (n int)";
        let mut site = Site::new(&format!("{tables}; {made}; SET ROLE dev"));
        assert_eq!(site.connection.run("SHOW DEFINITIONS").unwrap_err().code.as_str(), "42501", "{made}");
    }
}

#[test]
fn a_file_may_set_a_setting_only_to_a_constant() {
    let mut site = Site::new("CREATE TABLE t ()");
    let set_to =
        |value| by_hand(&format!("SELECT set_config('search_path', {value}, false); CREATE TABLE public.t ()"));
    assert_eq!(site.plan(&set_to("''")).unwrap(), [""; 0]);
    assert_eq!(site.plan(&set_to("/* it's */ $$public$$")).unwrap(), [""; 0]);
    assert!(site.plan(&set_to("'', false), set_config('TimeZone', current_user")).is_err());
    assert!(site.plan(&set_to("(SELECT 'public')")).unwrap_err().message.ends_with("is not a definition"));
}

#[test]
fn tokens_are_neither_exported_nor_dropped() {
    let mut site = Site::new("CREATE ROLE app LOGIN; CREATE TABLE t ()");
    let files = site.export();
    site.run("CREATE TOKEN till FOR app");
    assert_eq!((site.export(), site.deploy(&files).len()), (files, 0));
    assert_eq!(site.run("SELECT name FROM sys.tokens"), ["till"]);
    assert!(site.plan(&by_hand("CREATE TOKEN till FOR app")).unwrap_err().message.ends_with("is not a definition"));
}
