//! Views of random queries, under random changes and crashes.
//!
//! Every relation has two small integers, `p` and `q`, so any construct can stand on any other. Orders name both, so
//! that rows which tie are the same.

use fastrand::Rng;

use super::random::{churn, seeds};

const VIEWS: usize = 12;

struct Queries {
    rng: Rng,
    aliases: usize,
    /// The relations whose rows enclose the subquery at hand.
    enclosing: Vec<String>,
    /// How many views there are so far.
    views: usize,
}

impl Queries {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("r{}", self.aliases)
    }

    /// One of the row's columns, or of an enclosing row.
    fn value(&mut self, row: &str) -> String {
        let row =
            self.enclosing.get(self.rng.usize(..=2 * self.enclosing.len())).map_or(row, String::as_str).to_owned();
        format!("{row}.{}", self.pick(&["p", "q"]))
    }

    fn test(&mut self, left: &str, right: &str) -> String {
        let op = self.pick(&["=", "=", "=", "<", ">=", "<>", "IS NOT DISTINCT FROM"]);
        format!("{} {op} {}", self.value(left), self.value(right))
    }

    /// A relation that may read `row`, with its alias.
    fn subquery(&mut self, row: &str, depth: u8) -> (String, String) {
        self.enclosing.push(row.to_owned());
        let (inner, alias) = (self.relation(depth), self.alias());
        let test = if self.rng.u8(..4) == 0 { "true".to_owned() } else { self.test(&alias, &alias) };
        self.enclosing.pop();
        (format!("({inner}) {alias} WHERE {test}"), alias)
    }

    fn relation(&mut self, depth: u8) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            if self.views > 0 && self.rng.u8(..5) == 0 {
                return format!("SELECT p, q FROM v{}", self.rng.usize(..self.views));
            }
            let table = self.pick(&[
                "g p, x q FROM a",
                "id % 4 p, g q FROM a",
                "g p, id % 6 q FROM b",
                "g p, y::int q FROM events",
            ]);
            return format!("SELECT {table}");
        };
        let (input, row) = (self.relation(depth), self.alias());
        let (from, lower) = (format!("FROM ({input}) {row}"), self.rng.u8(..=depth));
        let order = self.pick(&["p, q", "q DESC, p", "p NULLS FIRST, q DESC"]);
        match self.rng.u8(..15) {
            0 => format!("SELECT q p, (p + {}) % 7 q {from} WHERE {}", self.value(&row), self.test(&row, &row)),
            1 | 2 => {
                let (right, other) = (self.relation(lower), self.alias());
                let (kind, test) = (self.pick(&["", "LEFT", "RIGHT", "FULL"]), self.test(&row, &other));
                let join = format!("{kind} JOIN ({right}) {other} ON {row}.p = {other}.q AND {test}");
                format!("SELECT {row}.q % 3 p, count({other}.p)::int % 7 q {from} {join} GROUP BY {row}.q, {other}.p")
            }
            3 => {
                let ((rows, other), not) = (self.subquery(&row, lower), self.pick(&["", "NOT"]));
                let test = self.pick(&["EXISTS", "q IN", "q > ALL", "p IS NULL OR p IN"]);
                format!("SELECT * {from} WHERE {not} ({test} (SELECT {other}.p FROM {rows}))")
            }
            4 => {
                let ((rows, other), function) =
                    (self.subquery(&row, lower), self.pick(&["count", "max", "sum", "bit_or"]));
                format!("SELECT p, (SELECT {function}({other}.q)::int % 7 FROM {rows}) q {from}")
            }
            5 => {
                let ((rows, _), other, kind) = (self.subquery(&row, lower), self.alias(), self.pick(&["", "LEFT"]));
                let right = format!("(SELECT * FROM {rows} ORDER BY {order} LIMIT 2) {other}");
                format!("SELECT {row}.p, {other}.q {from} {kind} JOIN LATERAL {right} ON {}", self.test(&row, &other))
            }
            6 => {
                let (function, keys) =
                    (self.pick(&["count", "min", "sum", "bit_xor"]), self.pick(&["p", "ROLLUP (p)"]));
                format!("SELECT p, {function}({}q)::int % 7 q {from} GROUP BY {keys}", self.pick(&["", "DISTINCT "]))
            }
            7 => {
                let (op, all) = (self.pick(&["UNION", "INTERSECT", "EXCEPT"]), self.pick(&["", "ALL"]));
                format!("({input}) {op} {all} ({})", self.relation(lower))
            }
            8 => format!("SELECT * {from} ORDER BY {order} OFFSET {} LIMIT {}", self.rng.u8(..3), self.rng.u8(1..9)),
            9 => format!("SELECT DISTINCT ON (p) * {from} ORDER BY p, q DESC"),
            10 => format!("SELECT q p, i q {from}, generate_series(p % 3, 1, -1) i"),
            11 => {
                let list = self.pick(&["array_agg(e)", "string_to_array(string_agg(e::text, ','), ',')::int[]"]);
                format!("SELECT p, (SELECT ({list})[2] FROM unnest(ARRAY[q, 3, p]) e WHERE e <> 2) q {from}")
            }
            12 => format!("SELECT p, (array_agg(q ORDER BY {order}))[2] q {from} GROUP BY p"),
            _ => {
                let call = self.pick(&["rank()", "row_number()", "lag(q)", "sum(q)", "min(q)", "first_value(q)"]);
                let frame = self.pick(&["", "ROWS 1 PRECEDING", "GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING"]);
                let partition = self.pick(&["", "PARTITION BY p"]);
                format!("SELECT p, ({call} OVER ({partition} ORDER BY {order} {frame}))::int % 7 q {from}")
            }
        }
    }
}

#[test]
fn random_views_read_as_their_queries() {
    for seed in seeds() {
        let mut queries = Queries { rng: Rng::with_seed(seed), aliases: 0, enclosing: Vec::new(), views: 0 };
        let views = Vec::from_iter((0..VIEWS).map(|at| {
            queries.views = at;
            (format!("v{at}"), queries.relation(2 + u8::from(at % 3 == 0)))
        }));
        churn(&Vec::from_iter(views.iter().map(|(name, query)| (name.as_str(), query.as_str()))), seed);
    }
}
