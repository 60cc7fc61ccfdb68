//! Strings, names, numbers, operators and comments.

use weir_parser::ast::{ExprKind, Literal};
use weir_parser::{KeywordClass, keywords, parse, parse_expression, quote_identifier, quote_literal};

use crate::trees::assert_same_expressions;

#[test]
fn strings_resolve_their_quotes_and_escapes() {
    for (sql, text) in [
        (r"'it''s \n'", r"it's \n"),
        ("''", ""),
        ("'a'\n'b' -- and\n  'c'", "abc"),
        (r"E'\t\b\f\n\r\\\'''\q\é'", "\t\x08\x0c\n\r\\''qé"),
        (r"e'\101\x41\x4g\xg\303\251'", "AA\x04gxgé"),
        (r"E'\u00e9\U0001F600\ud83d\ude00'", "é😀😀"),
        ("E'\\1'\n'2\\n'", "\x012\n"),
        (r"U&'d\0061t\+000061 \\ \d83d\de00'", r"data \ 😀"),
        (r"u&'!0061\!!' /* */ UESCAPE '!'", r"a\!"),
        ("$$it's$$", "it's"),
        ("$a$ $$ $b$ $A$ $a$", " $$ $b$ $A$ "),
    ] {
        assert_eq!(parse_expression(sql).unwrap().kind, ExprKind::Literal(Literal::String(text.into())), "{sql}");
    }
}

#[test]
fn names_are_folded_unless_quoted_and_cut_between_characters() {
    let (long, wide) = ("a".repeat(70), "é".repeat(40));
    for (sql, name) in [
        ("MiXed_1$", "mixed_1$"),
        ("ÉA", "Éa"),
        (r#""Mi""Xed""#, r#"Mi"Xed"#),
        (r#""select""#, "select"),
        (r#"U&"\0041b""#, "Ab"),
        (&long, &long[..63]),
        (&format!("\"{wide}\""), &wide[..62]),
    ] {
        assert_eq!(parse_expression(sql).unwrap().kind, ExprKind::Column(vec![name.into()]), "{sql}");
    }
}

#[test]
fn numbers_keep_their_text_and_take_their_sign() {
    for (sql, text, negative, position) in
        [("007", "007", false, 0), ("1.", "1.", false, 0), ("-.5E-3", ".5E-3", true, 1), ("- (-1e9)", "1e9", false, 4)]
    {
        let expr = parse_expression(sql).unwrap();
        assert_eq!(expr.kind, ExprKind::Literal(Literal::Number { text: text.into(), negative }));
        assert_eq!(expr.position, position);
    }
}

#[test]
fn operators_end_where_postgres_ends_them() {
    assert_same_expressions(&[
        ("a<-1", "a < -1"),
        ("a*-+-b", "a * - + - b"),
        ("a!=b", "a <> b"),
        ("a@-b", "a OPERATOR(@-) b"),
        ("a+--c\nb", "a + b"),
        ("a||/* x /* y */ z */b", "a || b"),
        ("a /*+ IndexScan(t) */", "a"),
    ]);
}

#[test]
fn quoted_text_reads_back() {
    for text in ["plain", "_x1", "Upper", "1st", "two words", "a\"b", "it's", "back\\slash", "é", "a$"] {
        assert_eq!(parse_expression(&quote_identifier(text)).unwrap().kind, ExprKind::Column(vec![text.into()]));
        let literal = ExprKind::Literal(Literal::String(text.into()));
        assert_eq!(parse_expression(&quote_literal(text)).unwrap().kind, literal);
    }
    assert_eq!(quote_identifier("stream"), "stream");
    assert_eq!(quote_identifier(""), "\"\"");
}

#[test]
fn each_keyword_names_what_its_class_allows() {
    for (word, class) in keywords() {
        let names_columns = matches!(class, KeywordClass::Unreserved | KeywordClass::ColumnName);
        // Two words, since `LIKE` and one more is a clause.
        assert_eq!(parse(&format!("CREATE TABLE t ({word} double precision)")).is_ok(), names_columns, "{word}");
        assert_eq!(quote_identifier(word) == word, class == KeywordClass::Unreserved, "{word}");
        parse(&format!("SELECT t.{word} AS {word}, f({word} => 1)")).unwrap();
        if names_columns {
            parse(&format!("SELECT {word}, {word}.a FROM {word} WHERE {word} = 1 ORDER BY {word}")).unwrap();
            parse(&format!("INSERT INTO {word} ({word}) VALUES (1); UPDATE {word} SET {word} = 1")).unwrap();
        }
    }
}
