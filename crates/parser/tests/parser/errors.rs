//! Wrong and unsupported SQL. A `»` marks where the error points.

use weir_types::SqlState;

use crate::trees::error;

#[track_caller]
fn assert_errors(code: SqlState, suffix: &str, cases: &[(&str, &str)]) {
    for (marked, message) in cases {
        let error = error(&marked.replace('»', ""));
        let expected = (code, format!("{message}{suffix}"), marked.find('»'));
        assert_eq!((error.code, error.message.clone(), error.position), expected, "{marked}");
    }
}

#[test]
fn a_syntax_error_quotes_the_first_token_that_cannot_fit() {
    for (marked, token) in [
        ("»SELEC 1", "SELEC"),
        ("SELECT id FORM »edges", "edges"),
        ("SELECT 1 +»;", ";"),
        ("SELECT 'é', »FROM t", "FROM"),
        ("SELECT 1 < 2 »< 3", "<"),
        ("SELECT a LIKE b »LIKE c", "LIKE"),
        ("SELECT 1 »year", "year"),
        ("SELECT 'a' »'b'", "'b'"),
        ("SELECT 1 FROM (t»)", ")"),
        ("SELECT 1 FROM a JOIN b »WHERE x", "WHERE"),
        ("SELECT 1 ORDER BY 1 »UNION SELECT 2", "UNION"),
        ("SELECT 1; SELECT ») 'open", ")"),
        ("SELECT »/*+ EVENT */ a FROM t", "/*+ EVENT */"),
        ("CREATE TABLE »order (a int)", "order"),
        ("CREATE TABLE t (a int,»)", ")"),
        ("INSERT INTO t VALUES (»)", ")"),
    ] {
        assert_errors(SqlState::SYNTAX_ERROR, "", &[(marked, &format!("syntax error at or near \"{token}\""))]);
    }
}

#[test]
fn other_faults_have_their_own_words() {
    let cases = [
        ("SELECT (1 »", "syntax error at end of input"),
        ("SELECT »'abc", "unterminated quoted string at or near \"'abc\""),
        ("SELECT »E'a\\", "unterminated quoted string at or near \"E'a\\\""),
        ("SELECT »\"a", "unterminated quoted identifier at or near \"\"a\""),
        ("SELECT »$a$ $b$", "unterminated dollar-quoted string at or near \"$a$ $b$\""),
        ("SELECT »/* /* */", "unterminated /* comment at or near \"/* /* */\""),
        ("SELECT »\"\"", "zero-length delimited identifier at or near \"\"\"\""),
        ("SELECT »12ab", "trailing junk after numeric literal at or near \"12ab\""),
        ("SELECT U&'a»\\00g0'", "invalid Unicode escape"),
        ("SELECT U&'»\\d83d'", "invalid Unicode surrogate pair"),
        ("SELECT * FROM »(SELECT 1)", "subquery in FROM must have an alias"),
        ("(SELECT 1 LIMIT 1) LIMIT »2", "multiple LIMIT clauses not allowed"),
        ("SELECT f(a => 1, »2)", "positional argument cannot follow named argument"),
        ("UPDATE t SET (a, b) = »(1, 2, 3)", "number of columns does not match number of values"),
        (
            "CREATE TABLE t (a int NULL »NOT NULL)",
            "conflicting NULL/NOT NULL declarations for column \"a\" of table \"t\"",
        ),
    ];
    assert_errors(SqlState::SYNTAX_ERROR, "", &cases);
    let cases = [(r"SELECT E'\xc3('", "0xc3 0x28"), (r"SELECT »E'\0'", "0x00"), ("SELECT »'\0'", "0x00")];
    for (marked, bytes) in cases {
        let message = format!("invalid byte sequence for encoding \"UTF8\": {bytes}");
        assert_errors(SqlState::CHARACTER_NOT_IN_REPERTOIRE, "", &[(marked, &message)]);
    }
}

#[test]
fn unsupported_syntax_is_named() {
    let cases = [
        ("SELECT a FROM s »ASOF JOIN t ON x", "ASOF JOIN"),
        ("SELECT a FROM s JOIN t FOR SYSTEM_TIME AS OF »s.at ON x", "FOR SYSTEM_TIME AS OF anything but PROCTIME()"),
        ("SELECT 1 UNION »DELETE FROM t RETURNING *", "DELETE within a query"),
        ("CREATE VIEW w AS »SUBSCRIBE v", "SUBSCRIBE in place of a query"),
        ("COPY t FROM »PROGRAM 'x'", "COPY with PROGRAM"),
        ("CREATE TABLE t (a date, »WATERMARK FOR a AS a)", "WATERMARK on a table"),
        ("»CREATE EVENT TRIGGER e", "CREATE EVENT TRIGGER"),
        ("»DROP FOREIGN TABLE t", "DROP FOREIGN TABLE"),
        ("»ALTER TABLESPACE d RENAME TO e", "ALTER TABLESPACE"),
        ("ALTER TABLE t »INHERIT u", "ALTER TABLE INHERIT"),
    ];
    assert_errors(SqlState::FEATURE_NOT_SUPPORTED, " is not supported", &cases);
}
