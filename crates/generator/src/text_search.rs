//! Random texts, documents and queries, through the functions of text search.

use std::collections::BTreeMap;

use fastrand::Rng;
use weir_slt::{Outcome, Request};

use crate::Sides;

/// Each `{letter}` is drawn by [`Draw::part`]. The first word names the family in the report.
const TEMPLATES: [&str; 22] = [
    "parser * FROM ts_parse('default', {j})",
    "parser * FROM ts_parse('default', {j})",
    "parser * FROM ts_debug({c}, {j})",
    "documents to_tsvector({c}, {t}), to_tsvector({c}, {j})",
    "documents jsonb_to_tsvector({c}, jsonb_build_object({w}, {t}, 'n', ARRAY[1.50, -2]), {f}), \
        json_to_tsvector({c}, json_build_array({t}, true, json_build_object({w}, {w})), {f})",
    "values {x}::tsvector",
    "values {x}::tsquery",
    "values a, b, a < b, a = b FROM (SELECT {v} a, {v} b) pair",
    "values a, b, a < b, a = b, a @> b, a && b, a || !!b, a <-> b, querytree(a), numnode(a) FROM (SELECT {q} a, {q} b) pair",
    "edits {v} || {v}, setweight({v}, 'b', '{a,bc}'), ts_filter({v}, '{a,d}'), ts_delete({v}, 'a'), strip({v})",
    "queries to_tsquery('english', {s}), to_tsquery({c}, {s})",
    "queries plainto_tsquery({c}, {t}), phraseto_tsquery({c}, {t})",
    "queries websearch_to_tsquery('english', {b}), websearch_to_tsquery({c}, {j})",
    "matching {v} @@ {q}, {v} @@ {q}, {v} @@ {q}, {q} @@ {v}",
    "matching to_tsvector('english', {t}) @@ to_tsquery('english', {s})",
    "ranking ts_rank({v}, {u}, {n}), ts_rank('{0.3,-1,0.7,0.9}', {v}, {u}, {n})",
    "ranking ts_rank_cd({v}, {q}, {n}), ts_rank_cd('{0.3,-1,0.7,0.9}', {v}, {q}, {n})",
    "ranking ts_rank(v, websearch_to_tsquery('english', {b})), ts_rank_cd(v, to_tsquery('english', {s}), {n}) \
        FROM to_tsvector('english', {t}) v",
    "headlines ts_headline('english', {t}, to_tsquery('english', {s}), {o})",
    "headlines ts_headline('english', {t}, websearch_to_tsquery('english', {b}), {o})",
    "rewriting ts_rewrite({p}, {r}, {r})",
    "rewriting ts_rewrite({p}, $$VALUES ({r}, {r}), ({r}, {p})$$)",
];

const WORDS: &str = "the of a and is ship ships sailing sailed harbour harbours sea storm Storms old captain's crew x \
    well-known sea-storm north-by-2nd 42 3.5 -7 1.2.3 <b> </b> &amp; ada@example.org example.org/ships /var/log Zürich";
const PIECES: &str = "a|bc|def|E|e|x|X|1|23|0|.|.|.|-|-|_|/|/|@|:|://|~|..|+| | |,|<|>|</|/>|<!--|-->|<!D|<?x|\"|'|=|&|;|#|\
    <script>|</script>|<style |é|Ж|\u{301}|٣|中|’|\u{a0}|\n|com|.org|or|?|(|)|!|*";
const VALUE_PIECES: &str = "a|b|é|'|'|''|\\| | |:|:|,|1|20|99999|0|A|b|*|&|!|(|)|<->|<2>|<|\u{2003}";
const WEB_PIECES: &str = "ship|storms|the|sea|or|OR|or|-|-|\"|\"| | | | |(|)|&|:|<|well-known";
const CONFIGURATIONS: &str = "simple english english english german french spanish russian";
const LEXEMES: [&str; 5] = ["a", "b", "c", "bc", "d"];

/// For each family, how many statements agreed and how many ran. And those that did not agree.
#[derive(Default)]
pub struct TextReport {
    pub families: BTreeMap<&'static str, (usize, usize)>,
    pub faults: Vec<String>,
}

struct Draw(Rng);

impl Sides {
    pub fn compare_text_search(&mut self, seed: u64, statements: usize, report: &mut TextReport) {
        let mut draw = Draw(Rng::with_seed(seed));
        for template in TEMPLATES.iter().cycle().take(statements) {
            let (family, rest) = template.split_once(' ').unwrap_or_default();
            let sql = format!("SELECT {}", draw.fill(rest));
            let request = Request::Sql { sql: sql.clone(), describe: false };
            let brief = |outcome: Outcome| outcome.map(|answer| answer.rows).map_err(|error| error.code);
            let (expected, actual) = (brief(self.reference.run(&request)), brief(self.weir.run(&request)));
            let (agreed, ran) = report.families.entry(family).or_default();
            (*agreed, *ran) = (*agreed + usize::from(expected == actual), *ran + 1);
            if expected != actual {
                report.faults.push(format!(
                    "-- {family}, seed {seed}\n{sql};\n-- PostgreSQL: {expected:?}\n-- Weir:       {actual:?}"
                ));
            }
        }
    }
}

impl Draw {
    fn fill(&mut self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut sql = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            sql += &match piece.as_bytes() {
                [letter, b'}', ..] => self.part(*letter) + &piece[2..],
                _ => format!("{{{piece}"),
            };
        }
        sql
    }

    fn part(&mut self, letter: u8) -> String {
        let quoted = |text: String| format!("'{}'", text.replace('\'', "''"));
        let lexeme = |draw: &mut Draw| LEXEMES[draw.0.usize(..LEXEMES.len())].to_owned();
        let plain = |query: String| quoted(query.replace([':', '*', 'A', 'B', 'D'], "")) + "::tsquery";
        match letter {
            b'c' => quoted(self.one(CONFIGURATIONS, ' ')),
            b'w' => quoted(self.one(WORDS, ' ')),
            b'j' => quoted(self.several(24, |draw| draw.one(PIECES, '|'))),
            b'x' => quoted(self.several(8, |draw| draw.one(VALUE_PIECES, '|'))),
            b'b' => quoted(self.several(10, |draw| draw.one(WEB_PIECES, '|'))),
            b't' => quoted(self.several(70, |draw| draw.one(WORDS, ' ') + &draw.one(" | | | |, |. ", '|'))),
            b's' => quoted(self.query(3, &|draw| quoted(draw.one(WORDS, ' ')))),
            b'q' => quoted(self.query(4, &lexeme)) + "::tsquery",
            // Which of a lexeme's two forms `ts_rank` goes by is left to an unstable sort in PostgreSQL.
            b'u' => self
                .part(b'q')
                .replace(":*", ":")
                .replace("b:", "b:*")
                .replace("b ", "b:* ")
                .replace("b)", "b:*)")
                .replace("b'", "b:*'"),
            // So is the order of terms that differ only in their weights, after `ts_rewrite`.
            b'p' => plain(self.query(4, &lexeme)),
            b'r' if self.0.u8(..8) == 0 => "''::tsquery".to_owned(),
            b'r' => plain(self.query(1, &lexeme)),
            b'v' => quoted(self.several(12, |draw| lexeme(draw) + &draw.position() + " ")) + "::tsvector",
            b'f' => quoted(self.one(r#""all" "key" ["string","numeric"] ["boolean","key"] []"#, ' ')),
            b'n' => (self.0.u8(..64) & self.0.u8(..64)).to_string(),
            _ => quoted(self.headline_options()),
        }
    }

    fn one(&mut self, choices: &str, separator: char) -> String {
        let choices = Vec::from_iter(choices.split(separator));
        choices[self.0.usize(..choices.len())].to_owned()
    }

    fn several(&mut self, most: usize, each: impl Fn(&mut Draw) -> String) -> String {
        (0..self.0.usize(..=most)).map(|_| each(self)).collect()
    }

    fn position(&mut self) -> String {
        if self.0.u8(..8) == 0 { String::new() } else { format!(":{}{}", self.0.u8(1..10), self.one("|||A|B|C", '|')) }
    }

    fn query(&mut self, depth: usize, term: &dyn Fn(&mut Draw) -> String) -> String {
        match self.0.u8(..10) {
            choice if depth == 0 || choice < 2 => term(self) + &self.one("||||||||:*|:A|:BD|:*D", '|'),
            2 => format!("!{}", self.query(depth - 1, term)),
            _ => {
                let (left, right) = (self.query(depth - 1, term), self.query(depth - 1, term));
                let joined = format!("{left} {} {right}", self.one("& & & | | | <-> <-> <2> <0>", ' '));
                if self.0.bool() { format!("({joined})") } else { joined }
            }
        }
    }

    fn headline_options(&mut self) -> String {
        let (least, more, short) = (self.0.u8(1..8), self.0.u8(1..8), self.0.u8(..5));
        let rest =
            self.one("|||MaxFragments=1|MaxFragments=2|MaxFragments=5 StartSel='[' StopSel=\"]\"|HighlightAll=on", '|');
        if self.0.u8(..5) == 0 {
            rest
        } else {
            format!("MinWords={least}, MaxWords={}, ShortWord={short}, {rest}", least + more)
        }
    }
}
