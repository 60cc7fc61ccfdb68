//! Window functions and their frames.

use super::operations::Kind;
use super::{Grammar, Scope, Ty};

const EXCLUSIONS: [&str; 6] = ["", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"];

impl Grammar<'_> {
    /// The calls of one query share it, so that they number rows that cannot be told apart alike.
    pub(super) fn total_window(&mut self, scope: &Scope) -> String {
        let (partition, order) = (self.partition(scope), self.window_order(scope));
        format!("{partition}{}", [order].iter().chain(&scope.identity).cloned().collect::<Vec<_>>().join(", "))
    }

    pub(super) fn window_call(&mut self, ty: Ty, scope: &Scope) -> Option<String> {
        let (total, rows) = (scope.window.as_ref()?, scope.without_windows());
        let kind = [Kind::Aggregate, Kind::Ranking, Kind::Positional][self.dice.weighted(&[5, 2, 4])];
        let window = self.part("window", |this| match this.dice.weighted(&[4, 1, 3, 3]) {
            form if form == 0 || kind == Kind::Positional => {
                format!("{total}{}", this.maybe(70, |this| this.frame("ROWS", &["1", "0", "2", "5"])))
            }
            1 => this.partition(&rows),
            2 => {
                let window = this.partition(&rows) + &this.window_order(&rows);
                window + &this.maybe(70, |this| this.frame("GROUPS", &["1", "0", "2"]))
            }
            _ => {
                let key = this.key(&rows);
                let offsets: &[&str] = match key.ty.name() {
                    "int" | "big" => &["1", "0", "2", "2147483647"],
                    "numeric" | "float" => &["1", "0", "1.5"],
                    "date" | "time" | "timestamp" | "timestamptz" | "interval" => &["'1 day'", "'1 mon'", "'4 hours'"],
                    _ => &[],
                };
                let (partition, direction) = (this.partition(&rows), this.direction());
                format!("{partition}ORDER BY {}{direction}{}", key.sql, this.frame("RANGE", offsets))
            }
        });
        let percent = if kind == Kind::Aggregate { 20 } else { 0 };
        let keys = Scope { group: None, ..rows.clone() };
        let filter = self.maybe(percent, |this| format!(" FILTER (WHERE {})", this.comparison(&keys, &keys)));
        self.operation(kind, ty, &rows, &format!("{filter} OVER ({window})"))
    }

    fn partition(&mut self, scope: &Scope) -> String {
        self.maybe(50, |this| format!("PARTITION BY {} ", this.list(2, |this| this.key(scope).sql).join(", ")))
    }

    fn window_order(&mut self, scope: &Scope) -> String {
        format!("ORDER BY {}", self.list(2, |this| this.key(scope).sql + this.direction()).join(", "))
    }

    fn frame(&mut self, unit: &str, offsets: &[&str]) -> String {
        const BOUNDS: [&str; 5] =
            ["UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"];
        let start = self.dice.below(4);
        let end = start.max(1) + self.dice.below(5 - start.max(1));
        let [start, end] = [start, end].map(|at| match (at % 2, offsets) {
            (0, _) => BOUNDS[at].to_owned(),
            (_, []) => BOUNDS[2].to_owned(),
            _ => format!("{}{}", self.dice.pick(offsets), BOUNDS[at]),
        });
        format!(" {unit} BETWEEN {start} AND {end}{}", self.dice.pick(&EXCLUSIONS))
    }
}
