//! Expressions of a wanted type, and the subqueries in them.

use super::operations::{Kind, Operation, giving};
use super::query::Shape;
use super::schema::SAMPLES;
use super::{Grammar, Scope, Ty, Value};

const COMPARISONS: [&str; 8] = ["=", "<", ">", "<>", "<=", ">=", "=", "="];

impl Grammar<'_> {
    /// It can be an operand as it is.
    pub(super) fn expr(&mut self, ty: Ty, scope: &Scope) -> String {
        self.deeper(ty.name(), |this| {
            let (grouped, windowed) = (usize::from(scope.group.is_some()), usize::from(scope.window.is_some()));
            let operations = [0, 2, 4, 7, 9][this.depth.min(4)];
            match this.dice.weighted(&[10, operations, grouped * 14, windowed * 16, this.if_nesting(1)]) {
                0 => this.leaf(ty, scope),
                1 => this.operation(Kind::Scalar, ty, scope, "").unwrap_or_else(|| this.leaf(ty, scope)),
                2 => this.aggregate(ty, scope).unwrap_or_else(|| this.leaf(ty, scope)),
                3 => this.window_call(ty, scope).unwrap_or_else(|| this.leaf(ty, scope)),
                _ => this.subquery(ty, scope),
            }
        })
    }

    /// Mostly of the forms that planners treat specially.
    pub(super) fn condition(&mut self, scope: &Scope) -> String {
        self.part("condition", |this| {
            let nested = usize::from(this.depth > 1);
            let form = this.dice.weighted(&[8, 5, 2, 3 * nested, 2 * nested, this.if_nesting(4), 1]);
            match form {
                0 => this.comparison(scope, scope),
                1 => this.expr(Ty::BOOL, scope),
                2 => format!("{} IS {}NULL", this.any_value(scope).sql, this.dice.pick(&["", "NOT "])),
                3 | 4 => {
                    let terms = this.deeper("terms", |this| [this.condition(scope), this.condition(scope)]);
                    format!("({})", terms.join(if form == 3 { " AND " } else { " OR " }))
                }
                5 => this.subquery(Ty::BOOL, scope),
                _ => {
                    let (one, other) = (this.any_value(scope), this.any_value(scope));
                    let both = |this: &mut Self| {
                        format!(
                            "{} = {} AND {} <> {}",
                            one.sql,
                            this.literal(one.ty),
                            other.sql,
                            this.literal(other.ty)
                        )
                    };
                    format!("({} OR {})", both(this), both(this))
                }
            }
        })
    }

    /// Compares a value of the first scope with a simple expression over the second.
    pub(super) fn comparison(&mut self, first: &Scope, second: &Scope) -> String {
        let (value, op) = (self.any_value(first), self.dice.pick(&COMPARISONS));
        let other = match self.dice.weighted(&[4, 4, 2]) {
            0 => self.literal(value.ty),
            1 => self.leaf(value.ty, second),
            _ => self.expr(value.ty, second),
        };
        format!("{} {op} {other}", value.sql)
    }

    /// Sets a value of each list equal, if two have one type.
    pub(super) fn equality(&mut self, left: &[Value], right: &[Value]) -> Option<String> {
        let partners = |one: &Value| right.iter().filter(|other| other.ty == one.ty).collect::<Vec<_>>();
        let matched: Vec<&Value> = left.iter().filter(|one| !partners(one).is_empty()).collect();
        let one = (!matched.is_empty()).then(|| self.dice.pick(&matched))?;
        Some(format!("{} = {}", one.sql, self.dice.pick(&partners(one)).sql))
    }

    pub(super) fn any_value(&mut self, scope: &Scope) -> Value {
        if scope.values.is_empty() {
            return Value::column("1::int".to_owned(), Ty::INT);
        }
        self.dice.pick(&scope.values)
    }

    /// A value to sort or group by, which is never a bare constant.
    pub(super) fn key(&mut self, scope: &Scope) -> Value {
        self.part("key", |this| {
            if !this.dice.chance(25) {
                return this.any_value(scope);
            }
            let ty = Ty::random(&mut this.dice);
            let sql = this.expr(ty, scope);
            let is_bare = !sql.contains(['(', '.', ':']);
            Value { sql: if is_bare { ty.cast(&sql) } else { sql }, ty, inherited: false }
        })
    }

    pub(super) fn direction(&mut self) -> &'static str {
        self.dice.pick(&["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])
    }

    pub(super) fn operation(&mut self, kind: Kind, ty: Ty, scope: &Scope, over: &str) -> Option<String> {
        let operations = giving(kind, ty);
        let operation = (!operations.is_empty()).then(|| self.dice.pick(&operations))?;
        self.may_fail.extend(&operation.may_fail);
        let call = self.fill(operation, ty, over, |this, ty| this.expr(ty, scope));
        Some(if kind == Kind::Set { call } else { format!("({call})") })
    }

    /// One operation on rows of the table of samples. On a single pair of rows, even its error is determined.
    pub(super) fn probe(&mut self) -> String {
        let ty = self.dice.pick(&Ty::all().collect::<Vec<_>>());
        let (operation, mut count) = (self.dice.pick(&giving(Kind::Scalar, ty)), 0);
        let call = self.fill(operation, ty, "", |this, ty| {
            count += 1;
            format!("{}.{}_{}", ["y", "x"][count % 2], ty.name(), this.dice.below(ty.declared().len()))
        });
        let call = if ty.is_built_in() { call } else { format!("({call})::text") };
        let (x, y) = (self.dice.below(SAMPLES), self.dice.below(SAMPLES));
        let filter = match operation.may_fail.is_empty() {
            true => format!("y.id % 4 = {}", y % 4),
            false => format!("x.id = {x} AND y.id = {y}"),
        };
        format!("SELECT x.id, y.id, {call} FROM samples x, samples y WHERE {filter}")
    }

    fn fill(
        &mut self,
        operation: &Operation,
        result: Ty,
        over: &str,
        mut argument: impl FnMut(&mut Self, Ty) -> String,
    ) -> String {
        let (any, mut pieces) = (Ty::random(&mut self.dice), operation.template.split('$'));
        let (mut sql, mut arguments) = (pieces.next().unwrap_or_default().to_owned(), Vec::<String>::new());
        for piece in pieces {
            let (name, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(piece.len()));
            sql += &match name {
                "" => "$".to_owned(),
                "op" => self.dice.pick(&COMPARISONS).to_owned(),
                "over" => over.to_owned(),
                _ if let Ok(number) = name.parse::<usize>() => arguments[number - 1].clone(),
                _ => {
                    let ty = Ty::named(name).unwrap_or(if name == "T" { result } else { any });
                    arguments.push(argument(self, ty));
                    arguments[arguments.len() - 1].clone()
                }
            };
            sql += rest;
        }
        sql
    }

    fn leaf(&mut self, ty: Ty, scope: &Scope) -> String {
        let of_type = |values: &[Value]| -> Vec<String> {
            values.iter().filter(|value| value.ty == ty).map(|value| value.sql.clone()).collect()
        };
        let (own, outer) = (of_type(&scope.values), of_type(&scope.outer));
        match self.dice.weighted(&[3, own.len().min(1) * 14, outer.len().min(1) * 4]) {
            0 => self.literal(ty),
            1 => self.dice.pick(&own),
            _ => self.dice.pick(&outer),
        }
    }

    fn literal(&mut self, ty: Ty) -> String {
        self.part("literal", |this| match this.dice.chance(6) {
            true => ty.cast("NULL"),
            false => ty.literal(this.dice.pick(&ty.texts(this.schema.has_edges))),
        })
    }

    /// Its arguments read no enclosing row, or it might belong to the enclosing query.
    fn aggregate(&mut self, ty: Ty, scope: &Scope) -> Option<String> {
        let rows = Scope { outer: Vec::new(), ..*scope.group.clone()? };
        let filter = self.maybe(20, |this| format!(" FILTER (WHERE {})", this.condition(&rows)));
        let kind = if self.dice.chance(25) { Kind::Grouped } else { Kind::Aggregate };
        if ty == Ty::BIG && self.dice.chance(20) {
            let (key, keys) =
                (self.any_value(&rows), Scope { group: None, window: None, outer: Vec::new(), ..scope.clone() });
            let (function, value) = (self.dice.pick(&["rank", "dense_rank"]), self.leaf(key.ty, &keys));
            return Some(format!(
                "{function}({value}) WITHIN GROUP (ORDER BY {}{}){filter}",
                key.sql,
                self.direction()
            ));
        }
        self.operation(kind, ty, &rows, &filter)
    }

    fn subquery(&mut self, ty: Ty, scope: &Scope) -> String {
        let (inner, tests) = (scope.inner(), usize::from(ty == Ty::BOOL));
        if ty.name() == "ints" && self.dice.chance(50) {
            return format!("ARRAY({})::int[]", self.query(&[Ty::INT], &inner, Shape::Ordered));
        }
        match self.dice.weighted(&[2, 8 * tests, 8 * tests, 3 * tests, tests]) {
            0 => format!("({})", self.query(&[ty], &inner, Shape::OneRow)),
            1 => format!("({}EXISTS ({}))", self.dice.pick(&["", "NOT "]), self.query(&[Ty::INT], &inner, Shape::Any)),
            2 => {
                let (value, op) = (self.key(&scope.without_windows()), self.dice.pick(&COMPARISONS));
                let test =
                    self.dice.pick(&["IN".to_owned(), "NOT IN".to_owned(), format!("{op} ANY"), format!("{op} ALL")]);
                format!("({} {test} ({}))", value.sql, self.query(&[value.ty], &inner, Shape::Any))
            }
            form => {
                let (first, second) = (self.any_value(scope), self.any_value(scope));
                let (test, shape) = match form {
                    3 => (self.dice.pick(&["IN", "NOT IN", "< ANY", ">= ALL", "<> ANY"]), Shape::Any),
                    _ => (self.dice.pick(&COMPARISONS), Shape::OneRow),
                };
                let query = self.query(&[first.ty, second.ty], &inner, shape);
                format!("(({}, {}) {test} ({query}))", first.sql, second.sql)
            }
        }
    }
}
