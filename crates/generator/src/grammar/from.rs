//! What a query reads: tables, joins, subqueries, `VALUES` and functions.

use super::operations::Kind;
use super::query::Shape;
use super::schema::Table;
use super::{Grammar, Scope, Ty, Value};

/// What a relation that is not a table counts as, in rows.
pub const GUESSED_ROWS: usize = 4;

impl Grammar<'_> {
    /// A `FROM` list, and `outer` with its columns.
    pub(super) fn sources(&mut self, outer: &Scope) -> (String, Scope) {
        let (sql, scope) = self.source(outer, outer);
        self.part("maybe", |this| match this.dice.chance(this.if_nesting(22)) {
            true => {
                let (next, more) = this.source(outer, &scope.inner());
                let both = scope.joined(&more);
                if !this.dice.chance(this.if_nesting(40)) {
                    return (format!("{sql}, {next}"), both);
                }
                let (last, rest) = this.source(outer, &both.inner());
                (format!("{sql}, {next}, {last}"), both.joined(&rest))
            }
            false => (sql, scope),
        })
    }

    /// `lateral` is what a `LATERAL` item may read.
    pub(super) fn source(&mut self, outer: &Scope, lateral: &Scope) -> (String, Scope) {
        self.part("source", |this| {
            let joins = if this.room > 20 && this.names < 10 { 8 } else { 0 };
            let (sql, scope) = match this.dice.weighted(&[14, joins, this.if_nesting(6), 1, 2, joins / 6, joins / 4]) {
                0 => this.any_table(),
                1 => this.join(outer, lateral),
                2 => {
                    let (types, name) = (this.types(3), this.name("s"));
                    let query = this.query(&types, lateral, Shape::Any);
                    (format!("LATERAL ({query}) {name}"), Table::derived(&name, &types).scope(&name))
                }
                3 => {
                    let (types, name) = (this.types(3), this.name("v"));
                    let (table, values) = (Table::derived(&name, &types), this.values(&types, lateral));
                    (format!("LATERAL ({values}) {}", table.heading()), table.scope(&name))
                }
                4 => this.functions(lateral),
                5 => this.join_using(),
                _ => this.many_joins(outer),
            };
            (sql, outer.joined(&scope))
        })
    }

    pub(super) fn types(&mut self, most: usize) -> Vec<Ty> {
        self.list(most, |this| Ty::random(&mut this.dice))
    }

    pub(super) fn values(&mut self, types: &[Ty], scope: &Scope) -> String {
        let row = |this: &mut Self| {
            format!("({})", types.iter().map(|ty| ty.settled(&this.expr(*ty, scope))).collect::<Vec<_>>().join(", "))
        };
        format!("VALUES {}", self.deeper("values", |this| this.list(3, row)).join(", "))
    }

    /// Any call, for a select list or `FROM`.
    pub(super) fn set_call(&mut self, scope: &Scope) -> (String, Ty) {
        let ty = self.dice.pick(&[Ty::INT, Ty::INT, Ty::TEXT, Ty::BIG]);
        self.room /= 2;
        (self.operation(Kind::Set, ty, scope, "").expect("these types have functions"), ty)
    }

    pub(super) fn stored_table(&mut self) -> Table {
        self.fitting(self.schema.tables.iter().filter(|table| table.keyed).cloned().collect())
    }

    pub(super) fn aliased(&mut self, table: &Table) -> (String, Scope) {
        let name = self.name("r");
        let mut scope = table.scope(&name);
        if table.keyed {
            scope.values.push(Value { sql: format!("({name}.*)::text"), ty: Ty::TEXT, inherited: false });
        }
        (format!("{} {name}", table.name), scope)
    }

    fn any_table(&mut self) -> (String, Scope) {
        let is_common = !self.ctes.is_empty() && self.dice.chance(60);
        let table = self.fitting(if is_common { self.ctes.clone() } else { self.schema.tables.clone() });
        self.aliased(&table)
    }

    fn fitting(&mut self, mut tables: Vec<Table>) -> Table {
        let smallest = tables.iter().map(|table| table.rows).min().unwrap_or(0);
        tables.retain(|table| table.rows <= self.room.max(smallest));
        let table = self.dice.pick(&tables);
        self.room /= table.rows.max(2);
        table
    }

    fn join(&mut self, outer: &Scope, lateral: &Scope) -> (String, Scope) {
        let kind = self.dice.pick(&["JOIN", "LEFT JOIN", "LEFT JOIN", "JOIN", "RIGHT JOIN", "FULL JOIN"]);
        let (left, first) = self.source(outer, lateral);
        let reach = if matches!(kind, "JOIN" | "LEFT JOIN") { lateral.joined(&first).inner() } else { outer.clone() };
        let (right, second) = self.source(outer, &reach);
        let both = first.joined(&second);
        if kind == "JOIN" && self.dice.chance(20) {
            return (format!("({left} CROSS JOIN {right})"), both);
        }
        // PostgreSQL runs a full join only on an equality.
        let is_keyed = kind == "FULL JOIN" || !self.dice.chance(20);
        let key = self.part("key", |this| this.equality(&first.values, &second.values)).filter(|_| is_keyed);
        let more = match key {
            None if kind == "FULL JOIN" => self.dice.pick(&["true", "false"]).to_owned(),
            None => self.condition(&both),
            Some(_) => self.maybe(35, |this| format!(" AND {}", this.condition(&both))),
        };
        (format!("({left} {kind} {right} ON {}{more})", key.unwrap_or_default()), both)
    }

    /// Enough tables for their order to be searched. Each is joined by its key, so the rows do not multiply.
    fn many_joins(&mut self, outer: &Scope) -> (String, Scope) {
        let first = self.stored_table();
        let (mut sql, mut scope) = self.aliased(&first);
        self.room /= 4;
        self.list(9, |this| {
            let (room, kind) = (this.room, this.dice.weighted(&[6, 10, 1, 1]));
            let table = this.dice.pick(&this.schema.tables[..2]);
            let (next, rows) = this.aliased(&table);
            let key = this.equality(&rows.values[..1], &scope.values).expect("every table has an integer");
            scope = scope.joined(&rows);
            let more = this.maybe(25, |this| format!(" AND {}", this.condition(&outer.joined(&scope))));
            let kind = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"][kind];
            sql = match kind == "JOIN" && this.dice.chance(40) {
                true => format!("({next} JOIN {sql} ON {key}{more})"),
                false => format!("({sql} {kind} {next} ON {key}{more})"),
            };
            this.room = room;
        });
        (sql, scope)
    }

    fn join_using(&mut self) -> (String, Scope) {
        let [(left, first), (right, second)] = [(); 2].map(|()| {
            let table = self.stored_table();
            self.aliased(&table)
        });
        let (kind, name) = (self.dice.pick(&["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]), self.name("j"));
        let (columns, mut both) = (self.dice.pick(&[&["a"][..], &["id"], &["b", "a"]]), first.joined(&second));
        both.values.extend(columns.iter().map(|column| Value::column(format!("{name}.{column}"), Ty::INT)));
        (format!("({left} {kind} {right} USING ({}) AS {name})", columns.join(", ")), both)
    }

    fn functions(&mut self, lateral: &Scope) -> (String, Scope) {
        let (calls, mut types): (Vec<_>, Vec<_>) = self.list(2, |this| this.set_call(lateral)).into_iter().unzip();
        let numbered = self.dice.chance(40);
        types.extend(numbered.then_some(Ty::BIG));
        let table = Table::derived(&self.name("f"), &types);
        let ordinality = if numbered { " WITH ORDINALITY" } else { "" };
        (format!("ROWS FROM ({}){ordinality} {}", calls.join(", "), table.heading()), table.scope(&table.name))
    }
}
