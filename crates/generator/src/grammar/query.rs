//! Queries: `SELECT` with its clauses, set operations and `WITH`.

use super::schema::Table;
use super::{Grammar, Scope, Ty, Value};

/// What the place of a query asks of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Any,
    Ordered,
    /// At most one.
    OneRow,
    /// The statement itself, in no order. Nothing compares its outputs, so they need not be settled.
    Root,
}

impl Grammar<'_> {
    /// Also tells whether the rows are ordered.
    pub(super) fn root_query(&mut self) -> (String, bool) {
        let (mut types, ordered) = (self.types(4), self.dice.chance(25));
        // A driver would have to look other types up in the catalog.
        types.iter_mut().filter(|ty| !ty.is_built_in()).for_each(|ty| *ty = Ty::TEXT);
        self.depth += 1;
        (self.query(&types, &Scope::default(), if ordered { Shape::Ordered } else { Shape::Root }), ordered)
    }

    /// Its outputs are `c1`, `c2` and so on.
    pub(super) fn query(&mut self, types: &[Ty], outer: &Scope, shape: Shape) -> String {
        self.deeper("query", |this| {
            let known = this.ctes.len();
            let with = this.maybe(this.if_nesting(10), |this| {
                format!("WITH RECURSIVE {} ", this.list(2, |this| this.common_table(outer)).join(", "))
            });
            let is_total = shape == Shape::OneRow && !this.dice.chance(40);
            let is_limited = (shape == Shape::OneRow && !is_total) || this.dice.chance(12);
            let body = match this.dice.weighted(&[30, this.if_nesting(4), 2]) {
                _ if is_total => this.select(types, outer, shape),
                0 => this.select(types, outer, if shape == Shape::Root && !is_limited { shape } else { Shape::Any }),
                1 => this.set_operation(types, outer),
                _ => {
                    let (types_on, select) = (1 + this.dice.below(types.len()), this.select(types, outer, Shape::Any));
                    let keys = (1..=types_on).map(|at| at.to_string()).collect::<Vec<_>>().join(", ");
                    let select = select.trim_start_matches("SELECT ").trim_start_matches("DISTINCT ");
                    let order = this.order(types.len());
                    format!("SELECT * FROM (SELECT DISTINCT ON ({keys}) {select}{order}) {}", this.name("d"))
                }
            };
            this.ctes.truncate(known);
            let order = if is_limited || shape == Shape::Ordered { this.order(types.len()) } else { String::new() };
            match this.dice.below(4) {
                _ if !is_limited => format!("{with}{body}{order}"),
                skipped if shape == Shape::OneRow => format!("{with}{body}{order} LIMIT 1 OFFSET {}", skipped / 3),
                0 => format!("{with}{body}{order} LIMIT {}", this.dice.pick(&["2", "1", "5", "0", "ALL"])),
                1 => format!("{with}{body}{order} OFFSET 1"),
                2 if shape != Shape::Ordered => format!("{with}{body}{} FETCH FIRST 2 ROWS WITH TIES", this.order(1)),
                _ => format!("{with}{body}{order} LIMIT 3 OFFSET 2"),
            }
        })
    }

    fn order(&mut self, width: usize) -> String {
        let keys: Vec<_> =
            self.part("order", |this| (1..=width).map(|at| format!("{at}{}", this.direction())).collect());
        format!(" ORDER BY {}", keys.join(", "))
    }

    fn set_operation(&mut self, types: &[Ty], outer: &Scope) -> String {
        const OPERATORS: [&str; 7] =
            ["UNION ALL", "UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"];
        let room = self.room;
        let first = self.query(types, outer, Shape::Any);
        let others = self.list(2, |this| {
            let left = std::mem::replace(&mut this.room, room);
            let operand = format!(" {} ({})", this.dice.pick(&OPERATORS), this.query(types, outer, Shape::Any));
            this.room = this.room.min(left);
            operand
        });
        format!("({first}){}", others.concat())
    }

    /// Brings it into reach.
    fn common_table(&mut self, outer: &Scope) -> String {
        let (mut types, name) = (self.types(3), self.name("w"));
        let is_recursive = self.dice.chance(35);
        if is_recursive {
            types.insert(0, Ty::INT);
        }
        let table = Table::derived(&name, &types);
        let definition = match is_recursive {
            true => format!("({})", self.recursion(&table, &types[1..], outer)),
            false => {
                let hint = self.dice.pick(&["", "MATERIALIZED ", "NOT MATERIALIZED "]);
                format!("{hint}({})", self.query(&types, outer, Shape::Any))
            }
        };
        let sql = format!("{} AS {definition}", table.heading());
        self.ctes.push(table);
        sql
    }

    /// The table's first column counts the rounds, and `types` are those of the others.
    fn recursion(&mut self, table: &Table, types: &[Ty], outer: &Scope) -> String {
        let row = |this: &mut Self, scope: &Scope| {
            types.iter().map(|ty| ty.cast(&ty.settled(&this.expr(*ty, scope)))).collect::<Vec<_>>().join(", ")
        };
        let (start, joined) = (self.stored_table(), self.stored_table());
        let (from, rows) = self.aliased(&start);
        let anchor = format!("SELECT 0, {} FROM {from}", row(self, &outer.joined(&rows)));
        let (mut from, last) = self.aliased(table);
        let mut scope = outer.joined(&last);
        if self.dice.chance(60) {
            let ((next, rows), kind) = (self.aliased(&joined), self.dice.pick(&["JOIN", "LEFT JOIN"]));
            from += &format!(" {kind} {next} ON {} = {}", rows.values[0].sql, self.expr(Ty::INT, &scope));
            scope = scope.joined(&rows);
        }
        let (round, union) = (&last.values[0].sql, self.dice.pick(&["UNION ALL", "UNION"]));
        let step = format!("SELECT ({round} + 1) % 4, {} FROM {from} WHERE {round} < 3", row(self, &scope));
        format!("{anchor} {union} {step}{}", self.maybe(30, |this| format!(" AND {}", this.condition(&scope))))
    }

    /// With `Shape::OneRow`, it aggregates all its rows.
    fn select(&mut self, types: &[Ty], outer: &Scope, shape: Shape) -> String {
        let (from, rows) = self.sources(outer);
        let correlation = self.maybe(60, |this| this.equality(&rows.values, &outer.outer).unwrap_or_default());
        let mut terms = vec![correlation, self.maybe(50, |this| this.condition(&rows))];
        terms.retain(|term| !term.is_empty());
        let filter = if terms.is_empty() { String::new() } else { format!(" WHERE {}", terms.join(" AND ")) };
        let (grouping, mut scope) = self.part("grouping", |this| match this.dice.weighted(&[14, 1, 4, 2]) {
            form if form == 1 || shape == Shape::OneRow => this.grouping(&rows, Vec::new(), false),
            0 => (String::new(), rows.clone()),
            form => {
                let keys = this.list(3, |this| if form == 2 { this.key(&rows) } else { this.any_value(&rows) });
                this.grouping(&rows, keys, form == 3)
            }
        });
        scope.window = self.part("maybe", |this| this.dice.chance(18).then(|| this.total_window(&scope)));
        let distinct = self.dice.chance(10);
        let output = |(ty, number): (&Ty, usize)| {
            let sql = self.part("output", |this| match this.dice.chance(4) && shape != Shape::OneRow {
                true => Some(this.set_call(&scope)).filter(|(_, given)| given == ty).map(|(call, _)| call),
                false => None,
            });
            let sql = sql.unwrap_or_else(|| self.expr(*ty, &scope));
            format!("{} AS c{number}", if shape == Shape::Root && !distinct { sql } else { ty.settled(&sql) })
        };
        let outputs = types.iter().zip(1..).map(output).collect::<Vec<_>>().join(", ");
        format!("SELECT {}{outputs} FROM {from}{filter}{grouping}", if distinct { "DISTINCT " } else { "" })
    }

    /// `GROUP BY` and `HAVING`, and what can be read after them.
    fn grouping(&mut self, rows: &Scope, keys: Vec<Value>, in_sets: bool) -> (String, Scope) {
        let mut listed: Vec<String> = keys.iter().map(|key| key.sql.clone()).collect();
        let mut values: Vec<_> = keys.into_iter().map(|key| Value { sql: key.ty.settled(&key.sql), ..key }).collect();
        let mut clause = listed.join(", ");
        if in_sets {
            values.push(Value { sql: format!("GROUPING({clause})"), ty: Ty::INT, inherited: false });
            listed.push(format!("GROUPING({clause})"));
            clause = match self.dice.below(5) {
                0 => format!("ROLLUP ({clause})"),
                1 => format!("CUBE ({clause})"),
                2 => format!("GROUPING SETS ({clause}, ())"),
                3 => format!("{}, ROLLUP (({clause}))", listed[0]),
                _ => format!("DISTINCT ROLLUP ({clause}), GROUPING SETS ({}, ())", listed[0]),
            };
        }
        let group = Some(Box::new(rows.clone()));
        let scope = Scope { values, outer: rows.outer.clone(), identity: listed, group, window: None };
        let having = self.maybe(30, |this| format!(" HAVING {}", this.condition(&scope)));
        (format!(" GROUP BY {}{having}", if clause.is_empty() { "()" } else { &clause }), scope)
    }
}
