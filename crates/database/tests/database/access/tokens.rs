//! Tokens: their life, who may make one, and where they must never show.

use weir_database::{Connection, Database, Formats, TokenLogin};

use super::{log_in, prepared};
use crate::driver::{Recorder, Sql, blocked, code, connect, in_folder};

fn issue(connection: &mut Connection, sql: &str) -> String {
    connection.rows(sql).pop().unwrap()
}

fn role_of(database: &Database, token: &str) -> Option<String> {
    database.token_login(token).map(|login| login.role)
}

#[test]
fn a_token_counts_from_its_commit_until_that_of_its_drop() {
    let (database, mut admin) = prepared("");
    let undone = issue(&mut admin, "BEGIN; CREATE TOKEN till FOR ann");
    let token = issue(&mut admin, "ROLLBACK; BEGIN; CREATE TOKEN till FOR ann");
    assert_eq!(role_of(&database, &token), None);
    admin.ok("COMMIT; BEGIN; DROP TOKEN till");
    assert_eq!(database.token_login(&token), Some(TokenLogin { role: "ann".into(), database: "weir".into() }));
    admin.ok("COMMIT");
    assert_eq!([&undone, &token].map(|token| role_of(&database, token)), [None, None]);
    admin.fails("DROP TOKEN till", "42704");
    admin.ok("DROP TOKEN IF EXISTS till");
}

#[test]
fn no_other_text_logs_in() {
    let (database, mut admin) = prepared("");
    let [low, high] = ["a FOR ann", "b FOR weir"].map(|rest| issue(&mut admin, &format!("CREATE TOKEN {rest}")));
    let mut wrong = vec![String::new(), "weir_".into(), format!("weir_{}", "\u{20ac}".repeat(21) + "0")];
    wrong.extend([format!("{low}0"), low[..68].into(), low.to_uppercase(), format!("{}{}", &high[..21], &low[21..])]);
    let flipped = |at: usize| format!("{}{}{}", &low[..at], if &low[at..=at] == "0" { 1 } else { 0 }, &low[at + 1..]);
    for text in wrong.into_iter().chain((0..low.len()).map(flipped)) {
        assert_eq!(database.token_login(&text), None, "{text}");
    }
}

#[test]
fn replacing_gives_a_new_text_and_other_changes_keep_the_old() {
    let (database, mut admin) = prepared("CREATE SCHEMA keys");
    let first = issue(&mut admin, "CREATE TOKEN till FOR ann");
    admin.fails("CREATE TOKEN till FOR ann", "42710");
    assert!(admin.rows("CREATE TOKEN IF NOT EXISTS till FOR ann").is_empty());
    let second = issue(&mut admin, "CREATE OR REPLACE TOKEN till FOR bob WITH (valid_until = '2999-01-01')");
    admin.ok("ALTER TOKEN till RENAME TO desk; ALTER TOKEN desk SET SCHEMA keys; ALTER SCHEMA keys RENAME TO safe;
              COMMENT ON TOKEN safe.desk IS 'Front desk'; ALTER ROLE bob RENAME TO rob");
    assert_eq!([&first, &second].map(|token| role_of(&database, token)), [None, Some("rob".into())]);
    let wanted = "CREATE TOKEN safe.desk FOR rob WITH (valid_until = '2999-01-01 00:00:00+00');\n\
                  COMMENT ON TOKEN safe.desk IS 'Front desk';";
    assert_eq!(admin.rows("SHOW CREATE TOKEN safe.desk"), [wanted]);
    admin.fails("DROP SCHEMA safe", "2BP01");
    admin.ok("DROP SCHEMA safe CASCADE");
    assert_eq!(role_of(&database, &second), None);
}

#[test]
fn it_ends_with_its_time_and_with_its_role() {
    let (database, mut admin) = prepared("");
    let token = issue(&mut admin, "CREATE TOKEN till FOR ann WITH (valid_for = '30 days')");
    assert_eq!(admin.rows("SELECT valid_until - created FROM sys.tokens"), ["30 days"]);
    for (change, state) in [
        ("ALTER TOKEN till SET (valid_until = '2001-01-01')", "expired"),
        ("ALTER TOKEN till RESET (valid_until)", "valid"),
        ("ALTER ROLE ann NOLOGIN", "disabled"),
        ("ALTER ROLE ann LOGIN VALID UNTIL '2001-01-01'", "disabled"),
        ("ALTER ROLE ann VALID UNTIL 'infinity'", "valid"),
    ] {
        admin.ok(change);
        assert_eq!(admin.rows("SELECT state FROM sys.tokens"), [state], "{change}");
        assert_eq!(role_of(&database, &token).is_some(), state == "valid", "{change}");
    }
    admin.ok("DROP ROLE ann; CREATE USER ann");
    assert_eq!((role_of(&database, &token), admin.rows("TABLE sys.tokens").len()), (None, 0));
}

#[test]
fn bad_definitions_are_refused() {
    let (_database, mut admin) =
        prepared("CREATE TOKEN till FOR ann; CREATE TABLE token (token int); GRANT ALL ON token TO ann");
    for (rest, code) in [
        ("t FOR nobody", "42704"),
        ("t FOR PUBLIC", "42704"),
        ("t", "42601"),
        ("pg_temp.t FOR ann", "0A000"),
        ("t FOR ann WITH (valid_for = '-1 day')", "22023"),
        ("t FOR ann WITH (valid_for = '170000000 years')", "22008"),
        ("t FOR ann WITH (valid_until = 'soon')", "22007"),
        ("t FOR ann WITH (valid_for = '1 day', valid_until = '2999-01-01')", "22023"),
    ] {
        admin.fails(&format!("CREATE TOKEN {rest}"), code);
    }
    let misspelt = admin.fails("CREATE TOKEN t FOR ann WITH (valid_til = '2999-01-01')", "22023");
    assert_eq!(misspelt.hint.as_deref(), Some("Perhaps you meant \"valid_until\"."));
    admin.fails("ALTER TOKEN till PAUSE", "42601");
    admin.fails("BEGIN READ ONLY; CREATE TOKEN t FOR ann", "25006");
}

#[test]
fn a_token_is_never_a_way_to_gain_rights() {
    let (database, mut admin) = prepared(
        "GRANT CREATE ON SCHEMA public TO PUBLIC; GRANT bob TO ann; CREATE USER cy CREATEROLE;
         CREATE USER boss SUPERUSER ROLE cy; CREATE TOKEN given FOR ann WITH (valid_for = '1 day'); CREATE TOKEN high FOR weir",
    );
    let (mut ann, mut cy) = (log_in(&database, "ann"), log_in(&database, "cy"));
    ann.ok("CREATE TOKEN own FOR CURRENT_USER");
    admin.ok("ALTER TOKEN high OWNER TO ann");
    for way in [
        "CREATE TOKEN t FOR weir",
        "CREATE TOKEN t FOR bob",
        "SET ROLE bob; CREATE TOKEN t FOR bob",
        "CREATE OR REPLACE TOKEN own FOR bob",
        "CREATE OR REPLACE TOKEN high FOR weir",
        "ALTER TOKEN high RESET (valid_until)",
        "ALTER TOKEN given RESET (valid_until)",
        "DO 'BEGIN EXECUTE ''CREATE TOKEN t FOR weir''; END'",
    ] {
        ann.fails(way, "42501");
    }
    cy.fails("CREATE TOKEN t FOR ann", "42501");
    cy.fails("CREATE TOKEN t FOR boss", "42501");
    cy.ok("CREATE USER robot ROLE cy; CREATE TOKEN robot FOR robot");
    assert_eq!(ann.rows("SELECT name FROM sys.tokens ORDER BY 1"), ["given", "high", "own"]);
    ann.fails("DROP TOKEN robot", "42501");
    ann.ok("DROP TOKEN given");
}

#[test]
fn it_is_good_for_its_own_database() {
    let (database, mut admin) = prepared("CREATE DATABASE shop");
    let mut shop = database.connect("weir", "shop", &[]).unwrap();
    let [of_ann, of_bob] = ["a FOR ann", "b FOR bob"].map(|rest| issue(&mut shop, &format!("CREATE TOKEN {rest}")));
    assert_eq!(database.token_login(&of_ann).unwrap().database, "shop");
    admin.fails("DROP ROLE ann", "2BP01");
    shop.ok("DROP OWNED BY ann");
    admin.ok("DROP ROLE ann");
    drop(shop);
    admin.ok("DROP DATABASE shop");
    assert_eq!([&of_ann, &of_bob].map(|token| role_of(&database, token)), [None, None]);
}

#[test]
fn one_cannot_be_made_for_a_role_that_is_being_dropped() {
    let (database, mut admin) = prepared("");
    admin.ok("BEGIN; DROP ROLE ann");
    let making = blocked(connect(&database), "CREATE TOKEN till FOR ann");
    admin.ok("COMMIT");
    assert_eq!(code(making.join().unwrap()), "42704");
}

#[test]
fn the_extended_protocol_returns_it_too() {
    let (database, mut admin) = prepared("");
    let mut recorder = Recorder::default();
    admin.prepare("", "CREATE TOKEN till FOR ann", &[]).unwrap();
    assert_eq!(admin.describe_statement("").unwrap().columns.unwrap()[0].name, "token");
    admin.bind("", "", Formats::TEXT, |_, _| Ok(Vec::new())).unwrap();
    admin.execute("", 0, &mut recorder).and_then(|_| admin.sync()).unwrap();
    assert_eq!(
        (recorder.tags.concat(), role_of(&database, &recorder.rows[0])),
        ("CREATE TOKEN".into(), Some("ann".into()))
    );
}

#[test]
fn it_outlasts_a_restart_and_is_kept_nowhere() {
    let folder = tempfile::tempdir().unwrap();
    let token = issue(&mut connect(&in_folder(folder.path())), "CREATE TOKEN till FOR weir");
    let (database, secret) = (in_folder(folder.path()), &token[21..]);
    assert_eq!(role_of(&database, &token), Some("weir".into()));
    for file in std::fs::read_dir(folder.path()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(secret));
    }
    let (mut user, mut admin) = (connect(&database), connect(&database));
    user.ok(&format!("SELECT length('{token}')"));
    let shown =
        admin.rows("SELECT query FROM pg_stat_activity; TABLE sys.plans; TABLE sys.tokens; SHOW CREATE TOKEN till");
    assert!(
        shown.contains(&"SELECT length('weir_********')".to_owned()) && !shown.concat().contains(secret),
        "{shown:?}"
    );
}
