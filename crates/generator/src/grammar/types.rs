//! The types that statements use, and their values.

use crate::choices::Dice;

/// Types that every operation takes alike, such as `smallint` and `integer`, count as one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty(usize);

struct Entry {
    /// As `operations.txt` calls it.
    name: &'static str,
    /// What a column may be declared as. An expression is cast to the first.
    declared: &'static [&'static str],
    /// Makes equal values print alike. Empty if they do already.
    settle: [&'static str; 2],
    /// Few, so that they often meet, and within every declared type. `|` parts them.
    usual: &'static str,
    edges: &'static str,
}

const fn entry(
    name: &'static str,
    declared: &'static [&'static str],
    usual: &'static str,
    edges: &'static str,
) -> Entry {
    Entry { name, declared, settle: ["", ""], usual, edges }
}

#[rustfmt::skip]
const ENTRIES: &[Entry] = &[
    entry("int", &["int", "smallint"], "1|0|2|3|4|5|-1|7", "32767|-32768|2147483647|-2147483648|100|-17"),
    entry("bool", &["bool"], "true|false", "true"),
    entry("text", &["text", "varchar(12)"], "a|b||ab|A|a b|abc|b ", "é|%a_| a |😀x|a,b,,c|it''s|10|\\"),
    entry("big", &["bigint"], "1|0|2|3|5|-2", "9223372036854775807|-9223372036854775808|4294967296|2147483648"),
    Entry { settle: ["trim_scale(", ")"], ..entry("numeric", &["numeric", "numeric(8,2)", "numeric(22,4)"],
        "1|0|1.0|2.50|2.5|-0.75|3|10.125", "NaN|Infinity|-Infinity|999999.99|0.00001|-123456789012345678.9|1e20") },
    Entry { settle: ["(", " + 0::real)"], ..entry("float", &["float8", "real"],
        "1|0|2|0.5|-1.5|2.5|0.1", "NaN|Infinity|-Infinity|-0|1e30|1e-30|16777217|1e308") },
    Entry { settle: ["CAST(", " AS char(4))"], ..entry("char", &["char(4)", "char(3)"], "a|b||ab|A|b ", "é|abc| a") },
    entry("date", &["date"], "2024-01-31|2024-02-29|2024-03-10|2023-12-31|2024-02-01",
        "infinity|-infinity|0001-01-01|0044-03-15 BC|9999-12-31|1970-01-01"),
    entry("time", &["time", "time(0)"], "12:00|00:00|08:30:15|23:00", "24:00|23:59:59.999999|00:00:00.5"),
    entry("timestamp", &["timestamp", "timestamp(1)"], "2024-01-31|2024-02-29 12:00|2024-03-10 02:30|2024-02-01 00:00:01",
        "infinity|-infinity|1969-12-31 23:59:59.95|0001-01-01|2024-11-03 01:30"),
    entry("timestamptz", &["timestamptz"], "2024-01-31 00:00+00|2024-02-29 12:00+02|2024-03-10 07:00+00|2024-02-29 10:00Z",
        "infinity|-infinity|1900-01-01 00:00Z|2024-11-03 05:30Z|2024-11-03 06:30Z"),
    Entry { settle: ["justify_interval(", ")"], ..entry("interval", &["interval"], "1 day|24 hours|0|1 mon|30 days|90 min|-2 days",
        "1 year -1 day|-1 mon 1 sec|0.000001 sec|1000 years|1 day -25 hours") },
    entry("uuid", &["uuid"], "00000000-0000-0000-0000-000000000001|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "ffffffff-ffff-ffff-ffff-ffffffffffff"),
    entry("bytea", &["bytea"], "a||ab|\\x00", "\\xff00|\\x5c27"),
    entry("jsonb", &["jsonb"], r#"1|{"a": 1}|{"a": {"b": 2}, "b": "a"}|[1, 2]|"a"|null|[]"#,
        r#"{}|true|[[1], {"a": null}]|-2.5|["a", "b", "a"]|{"": "é"}"#),
    entry("ints", &["int[]"], "{1}|{}|{1,2}|{2,1,2}|{1,NULL}|{3,4,5}", "{{1,2},{3,4}}|[0:1]={1,2}|{NULL}|{2147483647}"),
    entry("texts", &["text[]"], "{a}|{}|{a,b}|{b,NULL}", r#"{"","a b"}|{"NULL"}|{{a},{b}}"#),
    entry("timetz", &["timetz"], "12:00+00|13:00+01|08:30-05", "24:00-15:59|00:00+15:59"),
    entry("inet", &["inet"], "10.0.0.1|10.0.0.0/8|10.0.0.1/8|10.1.0.0/16|::1", "0.0.0.0/0|255.255.255.255|::ffff:1.2.3.4/120|::/0"),
    entry("mac", &["macaddr"], "08:00:2b:01:02:03|08:00:2b:01:02:04", "ff:ff:ff:ff:ff:ff"),
    entry("bits", &["varbit"], "1|0||10|100|101", "111111111|000000000|10000000"),
    entry("money", &["money"], "1|0|2.50|-3", "92233720368547758.07|-92233720368547758.08|1234567.89"),
    entry("span", &["int4range"], "[1,3)|[2,5)|[3,4)|empty|(,2)|[1,)", "(,)|[-2147483648,2147483647)"),
    entry("spans", &["int4multirange"], "{[1,3)}|{}|{[1,2),[4,6)}|{(,2),[3,)}", "{(,)}"),
    entry("period", &["tsrange"], "[2024-01-31,2024-02-29]|(2024-02-29,)|[2024-02-29,2024-02-29]|empty", "[-infinity,infinity]|(,)"),
    entry("mood", &["mood"], "sad|fine|happy", "sad"),
    entry("pair", &["pair"], "(1,a)|(1,b)|(2,)|(,)", r#"(,"")|(0,"a b")"#),
];

/// The types that are not built in.
pub const DEFINITIONS: [&str; 2] =
    ["CREATE TYPE mood AS ENUM ('sad', 'fine', 'happy')", "CREATE TYPE pair AS (x int, y text)"];

impl Ty {
    pub const INT: Ty = Ty(0);
    pub const BOOL: Ty = Ty(1);
    pub const TEXT: Ty = Ty(2);
    pub const BIG: Ty = Ty(3);

    pub fn all() -> impl Iterator<Item = Ty> {
        (0..ENTRIES.len()).map(Ty)
    }

    pub fn named(name: &str) -> Option<Ty> {
        Ty::all().find(|ty| ty.name() == name)
    }

    /// The first few are the likeliest.
    pub fn random(dice: &mut Dice) -> Ty {
        let weights: Vec<usize> = [18, 5, 7, 6, 7, 4].into_iter().chain([1; ENTRIES.len() - 6]).collect();
        Ty(dice.weighted(&weights))
    }

    pub fn name(self) -> &'static str {
        ENTRIES[self.0].name
    }

    pub fn declared(self) -> &'static [&'static str] {
        ENTRIES[self.0].declared
    }

    pub fn cast(self, sql: &str) -> String {
        format!("CAST({sql} AS {})", self.declared()[0])
    }

    pub fn is_built_in(self) -> bool {
        !matches!(self.name(), "mood" | "pair")
    }

    /// An equal value whose text depends on nothing but its place in the type's order.
    pub fn settled(self, sql: &str) -> String {
        let [before, after] = ENTRIES[self.0].settle;
        format!("{before}{sql}{after}")
    }

    pub fn texts(self, with_edges: bool) -> Vec<&'static str> {
        let Entry { usual, edges, .. } = ENTRIES[self.0];
        usual.split('|').chain(edges.split('|').filter(|_| with_edges)).collect()
    }

    pub fn literal(self, text: &str) -> String {
        match self.name() {
            "bool" => text.to_owned(),
            "int" if !text.starts_with('-') => text.to_owned(),
            _ => format!("'{text}'::{}", self.declared()[0]),
        }
    }
}
