//! Texts of several statements.

use weir_parser::{parse, split};

#[test]
fn statements_have_spans() {
    let sql = "; SELECT ';' ;; /* ; */ COMMIT -- ;";
    let texts: Vec<_> = parse(sql).unwrap().into_iter().map(|parsed| &sql[parsed.span]).collect();
    assert_eq!(texts, ["SELECT ';'", "COMMIT"]);
    assert_eq!(parse(" -- nothing").unwrap(), []);
}

#[test]
fn a_script_splits_past_wrong_statements() {
    let sql = "a ';' $$;$$;; b (;) \";\"; 1x E'\\u;'; ) ; -- done;";
    let split = split(sql);
    let texts: Vec<_> = split.statements.into_iter().map(|range| &sql[range]).collect();
    assert_eq!(texts, ["a ';' $$;$$", "b (;) \";\"", "1x E'\\u;'", ") "]);
    assert_eq!((split.rest, split.open), (None, None));
}

#[test]
fn the_rest_says_what_is_open() {
    for (rest, open) in [
        ("b", None),
        ("b ('x;", Some('\'')),
        ("\"x;", Some('"')),
        ("$q$ $$;", Some('$')),
        ("/* /* */;", Some('*')),
        ("b ((1);", Some('(')),
    ] {
        let split = split(&format!("a; {rest}"));
        assert_eq!((split.statements.len(), split.rest, split.open), (1, Some(3), open), "{rest}");
    }
}
