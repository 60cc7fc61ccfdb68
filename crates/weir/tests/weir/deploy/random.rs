//! From one random schema to another. Both are made of the same few names, so most objects change and few are new.

use fastrand::Rng;

use super::{Site, text};

/// `{a|b}` is one of its words, and `#` one of three digits. Those that fail are left out of the schema.
const STATEMENTS: &[&str] = &[
    "ALTER TABLE t# ADD {a|b|c|d} {int|bigint|numeric(12,2)|text|d|int DEFAULT 1|int DEFAULT f0(1)|serial|text NOT NULL DEFAULT '1'}",
    "ALTER TABLE t# ADD {a|b|c|d} {int|bigint|int DEFAULT 1}",
    "ALTER TABLE t# ADD e {e|e DEFAULT 'x'|text}",
    "ALTER TABLE t# ADD g bigint GENERATED ALWAYS AS ({id + 1|a::int|f0(id::int)}) STORED",
    "ALTER TABLE t# ADD CONSTRAINT k# {UNIQUE (a)|UNIQUE (id, b)|CHECK (id < 9)|CHECK (f0(a::int) > 0) NOT VALID}",
    "ALTER TABLE t# ADD FOREIGN KEY (id) REFERENCES t#{| ON DELETE CASCADE}",
    "CREATE INDEX i# ON {t#|v#} ({id|a|f0(id::int)|b, id})",
    "CREATE {VIEW|VIEW|LIVE VIEW|MATERIALIZED VIEW} v# AS SELECT {id|*|id, a|f#(id::int) AS id} FROM {t#|t#|v#}",
    "CREATE LIVE VIEW v# AS SELECT {count(*)|max(id)} AS id FROM {s|ISTREAM(t#)}",
    "CREATE FUNCTION f#(x int) RETURNS {int|bigint} {IMMUTABLE RETURN x + #|STABLE RETURN (SELECT max(id) FROM t#)}",
    "CREATE DATAFLOW flow# AS INSERT INTO t# (id) SELECT {id|f#(id::int)|(SELECT max(id) FROM v#)} FROM s",
    "CREATE TRIGGER r# BEFORE UPDATE {|OF a} ON t# FOR EACH ROW {|WHEN (new.id > #)} EXECUTE FUNCTION keep()",
    "CREATE POLICY p# ON t# USING ({a IS NULL|id IN (SELECT id FROM v#)})",
    "CREATE EXPECTATION x# ON {t#|s} CHECK ({id > 0|b IS NULL|f0(id::int) > 0})",
    "CREATE STATISTICS st ON id, {a|b} FROM t#",
    "CREATE JOB j (STEP one AS SELECT #) WITH (retries = #)",
    "GRANT {SELECT|ALL|UPDATE (id)|SELECT (a)} ON {t#|v#} TO r{0|1}{| WITH GRANT OPTION}",
    "ALTER {TABLE t#|TABLE v#|FUNCTION f#} OWNER TO r{0|1}",
    "COMMENT ON {TABLE t#|COLUMN t#.a|COLUMN v#.id|INDEX i#|FUNCTION f#|TYPE e} IS '#'",
];

const START: &str = "CREATE ROLE r0; CREATE ROLE r1 {|IN ROLE r0}; CREATE TYPE e AS ENUM ({'x'|'x', 'y'|'y', 'x'});
    CREATE FUNCTION f0(x int) RETURNS {int|bigint} IMMUTABLE RETURN x + #;
    CREATE DOMAIN d AS {int|bigint} {|CHECK (f0(VALUE::int) > 0)}; CREATE STREAM s (id {int|int|bigint}{|, n int});
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TABLE t0 (id {int|bigint} PRIMARY KEY); CREATE TABLE t1 (id {int|bigint} {PRIMARY KEY|UNIQUE});
    CREATE TABLE t2 (id {int|bigint} PRIMARY KEY)";

fn spell(pattern: &str, rng: &mut Rng) -> String {
    let mut sql = String::new();
    for (at, part) in pattern.split(['{', '}']).enumerate() {
        let words = if at % 2 == 1 { Vec::from_iter(part.split('|')) } else { vec![part] };
        sql.extend(words[rng.usize(..words.len())].chars().map(|it| if it == '#' { rng.char('0'..='2') } else { it }));
    }
    sql
}

fn schema(rng: &mut Rng) -> Site {
    let mut site = Site::new(&spell(START, rng));
    for _ in 0..40 {
        let _ = site.connection.run(&spell(STATEMENTS[rng.usize(..STATEMENTS.len())], rng));
    }
    site
}

/// `WEIR_DEPLOY_SEEDS` asks for other pairs, as in `8..500`.
#[test]
fn any_schema_becomes_any_other_and_keeps_its_rows() {
    let seeds = std::env::var("WEIR_DEPLOY_SEEDS").unwrap_or("0..8".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (mut site, files) = (schema(rng), schema(rng).export());
        site.run("WITH a AS (INSERT INTO t0 (id) VALUES (1)), b AS (INSERT INTO t1 (id) VALUES (1)) INSERT INTO t2 (id) VALUES (1)");
        // A row may not fit the new schema, and then nothing changes.
        let before = site.export();
        match site.send("APPLY", &files, "WITH (allow_drop)") {
            Err(error) if error.code.as_str() == "23502" => assert_eq!(site.export(), before),
            Err(error) => panic!("{error:?}\nfrom {}\nto {}", text(&before), text(&files)),
            Ok(_) => assert_eq!(text(&site.export()), text(&files)),
        }
        assert_eq!(site.run("SELECT t0.id, t1.id, t2.id FROM t0, t1, t2"), ["1|1|1"]);
    }
}
