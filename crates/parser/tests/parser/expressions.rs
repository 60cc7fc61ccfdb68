//! Precedence, and the forms that are another spelling of something plainer.

use weir_parser::ast::ExprKind;
use weir_parser::parse_expression;

use crate::trees::assert_same_expressions;

#[test]
fn operators_bind_as_in_postgres() {
    assert_same_expressions(&[
        ("a OR b AND NOT c", "a OR (b AND (NOT c))"),
        ("NOT a = b IS NULL", "NOT ((a = b) IS NULL)"),
        ("a IS NULL = b", "(a IS NULL) = b"),
        ("a = NOT b = c", "a = (NOT (b = c))"),
        ("a IS DISTINCT FROM b = c AND d", "(a IS DISTINCT FROM (b = c)) AND d"),
        ("a = b IN (c)", "a = (b IN (c))"),
        ("a BETWEEN b AND c AND d", "(a BETWEEN b AND c) AND d"),
        ("a BETWEEN b + 1 AND c || d = e", "(a BETWEEN (b + 1) AND (c || d)) = e"),
        ("a LIKE b || c", "a LIKE (b || c)"),
        ("a || b + c || d", "(a || (b + c)) || d"),
        ("a - b - c * d % e", "(a - b) - ((c * d) % e)"),
        ("a * b ^ c ^ d", "a * ((b ^ c) ^ d)"),
        ("-a ^ b", "(-a) ^ b"),
        ("-1::text", "-(1::text)"),
        ("~ a + b || c", "(~ (a + b)) || c"),
        ("a * b OPERATOR(pg_catalog.*) c + d", "(a * b) * (c + d)"),
        ("a + b AT TIME ZONE c COLLATE d", "a + (b AT TIME ZONE (c COLLATE d))"),
        ("a[1]::int", "(a[1])::int"),
        ("a + 1 = ANY (b) = c", "((a + 1) = ANY (b)) = c"),
    ]);
}

#[test]
fn special_syntax_is_calls_and_operators() {
    assert_same_expressions(&[
        ("EXTRACT(YEAR FROM a)", "pg_catalog.extract('year', a)"),
        ("SUBSTRING(a FROM 2 FOR 3)", "pg_catalog.substring(a, 2, 3)"),
        ("SUBSTRING(a FOR 3 FROM 2)", "substring(a, 2, 3)"),
        ("SUBSTRING(a FOR 3)", "substring(a, 1, 3)"),
        ("POSITION(a || b IN c)", "pg_catalog.position(c, a || b)"),
        ("TRIM(a)", "pg_catalog.btrim(a)"),
        ("TRIM(LEADING 'x' FROM a)", "pg_catalog.ltrim(a, 'x')"),
        ("TRIM(TRAILING FROM a, 'x')", "pg_catalog.rtrim(a, 'x')"),
        ("OVERLAY(a PLACING b FROM 1 FOR 2)", "pg_catalog.overlay(a, b, 1, 2)"),
        ("a AT TIME ZONE b", "pg_catalog.timezone(b, a)"),
        ("CURRENT_DATE", "pg_catalog.current_date()"),
        ("LOCALTIMESTAMP(2)", "pg_catalog.localtimestamp(2)"),
        ("a NOT ILIKE b ESCAPE c", "a !~~* pg_catalog.like_escape(b, c)"),
        ("a LIKE SOME (b)", "a ~~ ANY (b)"),
        ("a NOTNULL", "a IS NOT NULL"),
        ("ROW(a, b)", "(a, b)"),
        ("f(ALL a, b := 1)", "f(a, b => 1)"),
        ("INTERVAL '-90' DAY", "'-90'::interval day"),
        ("INTERVAL '1-2' YEAR TO MONTH", "CAST('1-2' AS interval year to month)"),
        ("timestamptz(3) 'x'", "CAST('x' AS timestamptz(3))"),
        ("char 'x'", "'x'::pg_catalog.bpchar"),
        ("N'x'", "char 'x'"),
        ("double precision '1'", "'1'::float"),
    ]);
}

#[test]
fn type_names_are_those_of_the_catalog() {
    let types: [(&str, &str, &[i32], bool); 12] = [
        ("integer", "int4", &[], false),
        ("bigint[3][]", "int8", &[], true),
        ("boolean ARRAY", "bool", &[], true),
        ("float(24)", "float4", &[], false),
        ("float(25)", "float8", &[], false),
        ("decimal(5, -2)", "numeric", &[5, -2], false),
        ("char", "bpchar", &[1], false),
        ("national character varying(7)", "varchar", &[7], false),
        ("timestamp(3) with time zone", "timestamptz", &[3], false),
        ("time without time zone", "time", &[], false),
        ("\"char\"", "char", &[], false),
        ("pg_catalog.text[]", "text", &[], true),
    ];
    for (sql, name, modifiers, array) in types {
        let ExprKind::Cast { ty, .. } = parse_expression(&format!("a::{sql}")).unwrap().kind else { panic!("{sql}") };
        assert_eq!((ty.name.as_str(), ty.modifiers.as_slice(), ty.array), (name, modifiers, array));
    }
}

#[test]
fn parentheses_hold_a_query_or_an_expression() {
    assert_same_expressions(&[
        ("(((SELECT 1)))", "(SELECT 1)"),
        ("((SELECT 1) UNION SELECT 2)", "(SELECT 1 UNION SELECT 2)"),
        ("a IN ((SELECT 1))", "a IN (SELECT 1)"),
        ("a = ALL (((VALUES (1))) LIMIT 1)", "a = ALL (VALUES (1) LIMIT 1)"),
    ]);
    assert!(matches!(parse_expression("((SELECT 1) + 1)").unwrap().kind, ExprKind::Binary { .. }));
    assert!(matches!(parse_expression("a IN ((SELECT 1), 2)").unwrap().kind, ExprKind::InList { .. }));
}

#[test]
fn most_keywords_label_an_item_without_as() {
    assert_same_expressions(&[(
        "1 value, a at, b like, c not, d end",
        "1 AS value, a AS at, b AS like, c AS not, d AS end",
    )]);
}

#[test]
fn an_operation_stands_at_its_operator() {
    for (sql, position) in [("ab + c", 3), ("(a) NOT IN (b)", 4), ("a::int", 1), (" f(a)", 1), ("(t.a)", 1)] {
        assert_eq!(parse_expression(sql).unwrap().position, position, "{sql}");
    }
}
