//! Seeded nonsense: whatever the text, each entry point gives an answer or an error that points into it.

use fastrand::Rng;
use weir_parser::{fingerprint, keywords, parse, split};

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "(", "(", ")", ")", ",", ";", ".", "[", "]", ":", "::", "*", "+", "-", "=", "<", "=>", "||", "'", "\"", "$", "$$",
    "$1", "\\", "E'", "U&'", "U&\"", " UESCAPE ", "\\u", "\\x", "d83d", "00e9", "/*", "*/", "--", "\n", "\0", "é", "😀",
    "1", "1.", "e", "x", "a", "'s'", "99999999999", "/*+ EVENT */",
];

const SEEDS: &[&str] = &[
    "WITH RECURSIVE r ( n ) AS ( VALUES ( 1 ) UNION ALL SELECT n + 1 FROM r ) TABLE r ORDER BY 1 DESC LIMIT 2",
    "SELECT DISTINCT ON ( a ) t . * , count ( DISTINCT b ) FILTER ( WHERE c ) d FROM t LEFT JOIN LATERAL f ( a ) g ON x",
    "SELECT CASE WHEN a NOT BETWEEN 1 AND 2 THEN b [ 1 ] :: char ( 2 ) ELSE INTERVAL '1' DAY END , a IN ( ( SELECT 1 ) )",
    "SELECT substring ( a FROM 1 FOR 2 ) , trim ( BOTH 'x' FROM a ) LIKE b ESCAPE c FROM ( ( TABLE a ) s CROSS JOIN b )",
    "INSERT INTO STREAM s ( a ) VALUES ( DEFAULT ) RETURNING * ; UPDATE t SET ( a , b ) = ( 1 , 2 ) FROM u WHERE x",
    "CREATE TABLE t ( a numeric ( 5 , 2 ) DEFAULT - 1 NOT NULL , CONSTRAINT k UNIQUE ( a ) ) WITH ( b = 1 )",
    "CREATE UNIQUE INDEX i ON t ( lower ( a ) DESC ) ; ALTER TABLE t ADD PRIMARY KEY ( a ) , ALTER b SET DEFAULT 1",
    "COPY t ( a ) TO STDOUT CSV FORCE QUOTE * ; BEGIN READ ONLY ; SET LOCAL a . b TO 1 ; EXPLAIN ( ANALYZE ) EXECUTE p",
];

fn survive(sql: &str) {
    let lexed = fingerprint(sql, &mut Vec::new(), &mut Vec::new());
    let split = split(sql);
    match parse(sql) {
        Ok(statements) => {
            assert!(lexed.is_ok(), "{sql}");
            assert_eq!(statements.len(), split.statements.len() + usize::from(split.rest.is_some()), "{sql}");
            for parsed in statements {
                assert_eq!(parse(&sql[parsed.span]).unwrap().len(), 1, "{sql}");
            }
        }
        Err(error) => assert!(error.position.is_none_or(|position| sql.is_char_boundary(position)), "{sql}"),
    }
}

#[test]
fn scraps_of_tokens() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let scraps: String = (0..rng.usize(1..10)).map(|_| *rng.choice(SCRAPS).unwrap()).collect();
        survive(&format!("SELECT {scraps}"));
    }
}

#[test]
fn statements_with_tokens_swapped() {
    let words: Vec<&str> = keywords().map(|(word, _)| word).collect();
    let mut rng = Rng::with_seed(2);
    for seed in SEEDS {
        parse(seed).unwrap();
        let original: Vec<&str> = seed.split(' ').collect();
        for _ in 0..1500 {
            let mut tokens = original.clone();
            for _ in 0..rng.usize(1..4) {
                let source = *rng.choice(&[&words, SCRAPS, &original]).unwrap();
                let at = rng.usize(..tokens.len());
                let replacement = rng.choice(source).copied().filter(|_| rng.u8(..4) > 0);
                tokens.splice(at..at + rng.usize(..2), replacement);
            }
            survive(&tokens.join(" "));
        }
    }
}
