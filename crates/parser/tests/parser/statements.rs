//! The trees of whole statements.

use weir_parser::ast::{Expr, ExprKind, FromKind, Isolation, QueryBody, Statement, TransactionModes};

use crate::trees::{assert_same, shape, statement};

#[test]
fn queries_have_one_tree_for_their_spellings() {
    assert_same(&[
        ("TABLE t", "SELECT ALL * FROM ONLY t"),
        ("(SELECT a FROM t ORDER BY a) LIMIT 1", "SELECT a FROM t ORDER BY a ASC NULLS LAST FETCH FIRST ROW ONLY"),
        ("TABLE t ORDER BY a DESC OFFSET 2 ROWS LIMIT ALL", "TABLE t ORDER BY a DESC NULLS FIRST LIMIT NULL OFFSET 2"),
        ("TABLE t FOR SHARE OF a, b NOWAIT LIMIT 1", "TABLE t LIMIT 1 FOR SHARE OF a, b NOWAIT"),
        ("WITH a AS (TABLE b) (TABLE a)", "(WITH a AS (TABLE b) TABLE a)"),
        ("TABLE a UNION TABLE b INTERSECT TABLE c", "TABLE a UNION DISTINCT (TABLE b INTERSECT TABLE c)"),
        ("TABLE a EXCEPT TABLE b UNION TABLE c LIMIT 1", "((TABLE a EXCEPT TABLE b) UNION TABLE c) LIMIT 1"),
        ("SELECT FROM a JOIN b ON x LEFT OUTER JOIN c ON y", "SELECT FROM ((a INNER JOIN b ON x) LEFT JOIN c ON y)"),
        ("SELECT FROM a JOIN b JOIN c ON x ON y", "SELECT FROM a JOIN (b JOIN c ON x) ON y"),
        ("SELECT FROM a CROSS JOIN b NATURAL JOIN c", "SELECT FROM (a CROSS JOIN b) NATURAL JOIN c"),
        ("SELECT FROM (((TABLE a)) UNION TABLE b) s", "SELECT FROM (TABLE a UNION TABLE b) AS s"),
        ("SELECT FROM ((TABLE a) s CROSS JOIN b)", "SELECT FROM (TABLE a) s CROSS JOIN b"),
        ("SELECT FROM LATERAL f(1) WITH ORDINALITY g(a, n)", "SELECT FROM f(1) WITH ORDINALITY AS g (a, n)"),
    ]);
}

#[test]
fn a_set_operation_with_clauses_stays_an_operand() {
    let operands = |sql| match statement(sql) {
        Statement::Query(query) => match query.body {
            QueryBody::SetOperation { operands, .. } => operands.len(),
            body => panic!("{body:?}"),
        },
        other => panic!("{other:?}"),
    };
    assert_eq!(operands("TABLE a EXCEPT TABLE b EXCEPT TABLE c"), 3);
    assert_eq!(operands("TABLE a EXCEPT (TABLE b EXCEPT TABLE c)"), 2);
    assert_eq!(operands("(TABLE a UNION TABLE b LIMIT 1) UNION TABLE c"), 2);
    assert_eq!(operands("TABLE a UNION TABLE b UNION ALL TABLE c"), 2);
}

#[test]
fn the_event_hint_marks_one_relation() {
    assert_same(&[
        ("SELECT FROM a JOIN /*+ EVENT */ b c ON x", "SELECT FROM a JOIN EVENTS(b) c ON x"),
        ("SELECT FROM /* +Event */ s.b", "SELECT FROM events(s.b)"),
    ]);
    let Statement::Query(query) = statement("SELECT FROM /*+ EVENT */ a, events") else { panic!() };
    let QueryBody::Select(select) = query.body else { panic!() };
    let marks: Vec<_> =
        select.from.iter().map(|item| matches!(item.kind, FromKind::Table { event: true, .. })).collect();
    assert_eq!(marks, [true, false]);
}

#[test]
fn stream_is_a_keyword_only_before_a_name() {
    for (sql, name, into_stream) in [
        ("INSERT INTO STREAM calls VALUES (1)", "calls", true),
        ("INSERT INTO stream stream SELECT 1", "stream", true),
        ("INSERT INTO stream VALUES (1)", "stream", false),
        ("INSERT INTO stream AS s (a) TABLE t", "stream", false),
        ("INSERT INTO stream.calls (SELECT 1)", "calls", false),
    ] {
        let Statement::Insert(insert) = statement(sql) else { panic!() };
        assert_eq!((insert.table.name.as_str(), insert.into_stream), (name, into_stream), "{sql}");
    }
}

#[test]
fn commands_have_one_tree_for_their_spellings() {
    assert_same(&[
        ("UPDATE t u SET (a, b) = (1, DEFAULT), c = 2", "UPDATE t AS u SET a = 1, b = DEFAULT, c = 2"),
        (
            "COPY t TO STDOUT WITH CSV HEADER DELIMITER AS ';' FORCE QUOTE a, b",
            "COPY t TO STDOUT (FORMAT csv, HEADER, DELIMITER ';', FORCE_QUOTE (a, b))",
        ),
        ("COPY BINARY t (a) FROM 'f'", "COPY t (a) FROM 'f' WITH (FORMAT 'binary')"),
        ("CREATE TABLE t (a int CONSTRAINT k PRIMARY KEY)", "CREATE TABLE t (a int, CONSTRAINT k PRIMARY KEY (a))"),
        ("CREATE TABLE t (a) AS TABLE u WITH DATA", "CREATE TABLE t (a) AS TABLE u"),
        ("TRUNCATE TABLE a, b RESTRICT", "TRUNCATE a, b"),
        ("CREATE TABLE t (a int REFERENCES u)", "CREATE TABLE t (a int, FOREIGN KEY (a) REFERENCES u MATCH SIMPLE)"),
        (
            "ALTER TABLE t ADD UNIQUE (a) INITIALLY DEFERRED",
            "ALTER TABLE t ADD UNIQUE (a) DEFERRABLE INITIALLY DEFERRED",
        ),
        ("CREATE SEQUENCE s START -1 INCREMENT +2", "CREATE SEQUENCE s INCREMENT BY 2 START WITH -1"),
        ("LOCK t", "LOCK TABLE t IN ACCESS EXCLUSIVE MODE"),
        ("ROLLBACK TO savepoint", "ROLLBACK WORK TO SAVEPOINT savepoint"),
        ("END WORK", "COMMIT AND NO CHAIN"),
        ("ABORT", "ROLLBACK TRANSACTION"),
        ("SET SESSION TIME ZONE 'UTC'", "SET timezone = \"UTC\""),
        ("SET LOCAL TIME ZONE LOCAL", "SET LOCAL timezone TO DEFAULT"),
        ("SET a.b TO -1, on", "SET a.b = '-1', 'on'"),
        ("SHOW TRANSACTION ISOLATION LEVEL", "SHOW transaction_isolation"),
        ("DEALLOCATE PREPARE p", "DEALLOCATE p"),
        ("EXPLAIN ANALYSE VERBOSE (SELECT 1)", "EXPLAIN (ANALYZE, VERBOSE) SELECT 1"),
        ("VACUUM FULL ANALYZE t", "VACUUM (FULL, ANALYZE) t"),
    ]);
    assert_ne!(shape("CREATE TABLE t AS TABLE u WITH NO DATA"), shape("CREATE TABLE t AS TABLE u"));
}

#[test]
fn transactions_take_modes() {
    let modes =
        TransactionModes { isolation: Some(Isolation::RepeatableRead), read_only: Some(true), deferrable: Some(false) };
    let sql = "START TRANSACTION READ WRITE ISOLATION LEVEL REPEATABLE READ, READ ONLY NOT DEFERRABLE";
    assert_eq!(statement(sql), Statement::Begin { modes, start: true });
}

#[test]
fn what_the_catalog_stores_keeps_its_text() {
    let Statement::CreateTable(table) = statement("CREATE TABLE t (a int DEFAULT 1 + /* c */ 2 NOT NULL, b text)")
    else {
        panic!()
    };
    assert_eq!(table.columns[0].default.as_ref().unwrap().text, "1 + /* c */ 2");
    assert!(table.columns[0].not_null && !table.columns[1].not_null);

    let Statement::CreateIndex(index) = statement("CREATE INDEX ON t (a DESC, lower(b), (a + 1))") else { panic!() };
    let keys: Vec<_> = index.keys.iter().map(|key| (key.expr.text.as_str(), key.descending)).collect();
    assert_eq!(keys, [("a", true), ("lower(b)", false), ("(a + 1)", false)]);

    let sql = "CREATE OR REPLACE LIVE VIEW v (a) AS SELECT 1 FROM t WITH (retain = '1 day') -- end";
    let Statement::CreateLiveView(view) = statement(sql) else { panic!() };
    assert_eq!((view.query.text.as_str(), view.or_replace, view.options.len()), ("SELECT 1 FROM t", true, 1));
}

#[test]
fn respelling_changes_only_the_chosen_names() {
    let sql = r#"t . a > 0 AND"a"IN (b, a(a)) /* a */ OR 'a' LIKE a ESCAPE A"#;
    let is_chosen = |expr: &Expr| matches!(&expr.kind, ExprKind::Column(parts) if parts.last().unwrap() == "a");
    let respelt = weir_parser::respell(sql, |expr| is_chosen(expr).then(|| "z".to_owned())).unwrap();
    assert_eq!(respelt, "z > 0 AND z IN (b, a(z)) /* a */ OR 'a' LIKE z ESCAPE z");
}
