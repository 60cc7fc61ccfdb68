//! Which texts share a key in the plan cache.

use weir_parser::{LiteralToken, fingerprint};

fn print(sql: &str) -> (Vec<u8>, Vec<LiteralToken>) {
    let (mut key, mut literals) = (vec![1], Vec::new());
    fingerprint(sql, &mut key, &mut literals).unwrap();
    (key, literals)
}

#[test]
fn spelling_and_values_do_not_matter() {
    for (left, right) in [
        ("SELECT a+1 -- one", "select /* two */ A + 2147483647"),
        ("'a'", "$$b$$"),
        ("2147483649", "9223372036854775807"),
        ("1.0", "9223372036854775809"),
        ("a != 1e3", "a <> .5"),
    ] {
        assert_eq!(print(left).0, print(right).0, "{left} against {right}");
    }
}

#[test]
fn types_names_and_hints_do() {
    let texts = [
        "1",
        "-1",
        "1.0",
        "'1'",
        "$1",
        "$2",
        "2147483648",
        "2147483649",
        "9223372036854775808",
        "B'1'",
        "B'0'",
        "ab",
        "a b",
        "\"a b\"",
        "\"AB\"",
        "null",
        "\"null\"",
        "/*+ EVENT */ ab",
        "< >",
        "<>",
    ];
    for (index, left) in texts.iter().enumerate() {
        for right in &texts[..index] {
            assert_ne!(print(left).0, print(right).0, "{left} against {right}");
        }
    }
}

#[test]
fn literals_come_with_their_positions() {
    let literal = |position, text: &str| LiteralToken { position, text: text.into() };
    assert_eq!(print(r"SELECT -5, E'a\n', 2147483648").1, [literal(8, "5"), literal(11, "a\n")]);
}
