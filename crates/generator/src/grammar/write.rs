//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`, alone or in `WITH`. None changes a row's `id`.

use super::query::Shape;
use super::schema::Table;
use super::{Grammar, Scope, Ty};

/// What fitting a value to its column may raise.
const ASSIGNMENT: [&str; 2] = ["22001", "22003"];

impl Grammar<'_> {
    pub(super) fn root_write(&mut self) -> String {
        let table = self.stored_table();
        self.written.push(table.name.trim_end_matches("_some").to_owned());
        self.may_fail.extend(ASSIGNMENT);
        let form = self.dice.weighted(&[6, 2, 2]);
        if form == 1 {
            return self.merge(&table);
        }
        let (sql, scope) = match self.dice.below(5) {
            0 => self.change(&table, true),
            1 | 2 => self.change(&table, false),
            _ => self.insert(&table),
        };
        let types: Vec<Ty> = self.types(3).into_iter().map(|ty| if ty.is_built_in() { ty } else { Ty::INT }).collect();
        let outputs: Vec<String> = types.iter().map(|ty| ty.settled(&self.expr(*ty, &scope))).collect();
        let sql = format!("{sql} RETURNING {}", outputs.join(", "));
        if form == 0 {
            return sql;
        }
        let changed = Table::derived(&self.name("w"), &types);
        let (heading, name) = (changed.heading(), self.name("q"));
        self.ctes.push(changed);
        format!(
            "WITH {heading} AS ({sql}) SELECT * FROM ({}) {name}",
            self.query(&types, &Scope::default(), Shape::Root)
        )
    }

    /// Also gives what `RETURNING` may read.
    fn change(&mut self, table: &Table, deletes: bool) -> (String, Scope) {
        let (target, mut scope) = self.aliased(table);
        let (from, filter) = match self.dice.weighted(&[5, 2, 2]) {
            0 => (String::new(), self.condition(&scope)),
            1 => {
                let (from, rows) = self.sources(&Scope::default());
                let key = self.equality(&scope.values, &rows.values).unwrap_or("true".to_owned());
                (from, format!("{key} AND {}", self.condition(&scope.joined(&rows))))
            }
            _ => {
                let source = self.stored_table();
                let (from, rows) = self.aliased(&source);
                let key = format!("{} = {}", rows.values[0].sql, self.expr(Ty::INT, &scope));
                scope = scope.joined(&rows);
                (from, key)
            }
        };
        let clause = |keyword| if from.is_empty() { String::new() } else { format!(" {keyword} {from}") };
        let sql = match deletes {
            true => format!("DELETE FROM {target}{}", clause("USING")),
            false => format!("UPDATE {target} SET {}{}", self.assignments(table, &scope), clause("FROM")),
        };
        (format!("{sql} WHERE {filter}"), scope)
    }

    fn insert(&mut self, table: &Table) -> (String, Scope) {
        let (columns, types) = self.some_columns(table);
        let rows = match self.dice.chance(60) {
            true => self.query(&types, &Scope::default(), Shape::Any),
            false => self.values(&types, &Scope::default()),
        };
        // No two of the rows have one key, so their order does not matter.
        let source = Table::derived(&self.name("s"), &types);
        let order = source.scope(&source.name).identity.join(", ");
        let rows = format!(
            "SELECT DISTINCT ON (c1) * FROM ({rows}) {} WHERE c1 IS NOT NULL ORDER BY {order}",
            source.heading()
        );
        let name = self.name("r");
        let scope = table.scope(&name);
        let conflict = match self.dice.weighted(&[1, 2, 5]) {
            0 => String::new(),
            1 => " ON CONFLICT DO NOTHING".to_owned(),
            _ => {
                let both = scope.joined(&table.scope("excluded"));
                let filter = self.maybe(40, |this| format!(" WHERE {}", this.condition(&both)));
                format!(" ON CONFLICT (id) DO UPDATE SET {}{filter}", self.assignments(table, &both))
            }
        };
        (format!("INSERT INTO {} AS {name} ({columns}) {rows}{conflict}", table.name), scope)
    }

    fn merge(&mut self, table: &Table) -> String {
        let (target, own) = self.aliased(table);
        let (source, rows) = self.source(&Scope::default(), &Scope::default());
        let (both, key) = (own.joined(&rows), self.expr(Ty::INT, &rows));
        let more = self.maybe(25, |this| format!(" AND {}", this.condition(&both)));
        let clause = |this: &mut Self| {
            let form = this.dice.weighted(&[2, 4, 4, 1, 1]);
            let (when, scope) = if matches!(form, 2 | 4) { ("NOT MATCHED", &rows) } else { ("MATCHED", &both) };
            let action = match form {
                0 => "DELETE".to_owned(),
                1 => format!("UPDATE SET {}", this.assignments(table, scope)),
                2 => {
                    let (columns, types) = this.some_columns(table);
                    let others: String = types[1..].iter().map(|ty| format!(", {}", this.expr(*ty, scope))).collect();
                    format!("INSERT ({columns}) VALUES ({key}{others})")
                }
                _ => "DO NOTHING".to_owned(),
            };
            let condition = if this.dice.chance(50) { this.condition(scope) } else { "true".to_owned() };
            format!(" WHEN {when} AND {condition} THEN {action}")
        };
        let clauses = self.list(3, clause).concat();
        format!("MERGE INTO {target} USING {source} ON {} = {key}{more}{clauses}", own.values[0].sql)
    }

    /// `id` and some others.
    fn some_columns(&mut self, table: &Table) -> (String, Vec<Ty>) {
        let is_taken = |(at, _): &(usize, _)| *at == 0 || self.dice.chance(40);
        let (names, types): (Vec<_>, _) =
            table.columns.iter().enumerate().filter(is_taken).map(|it| it.1.clone()).unzip();
        (names.join(", "), types)
    }

    fn assignments(&mut self, table: &Table, scope: &Scope) -> String {
        let mut columns = self.list(3, |this| this.dice.pick(&table.columns[1..]));
        columns.sort_by(|one, other| one.0.cmp(&other.0));
        columns.dedup();
        let (names, types): (Vec<_>, Vec<_>) = columns.iter().cloned().unzip();
        if self.dice.chance(self.if_nesting(15)) {
            return format!("({}) = ({})", names.join(", "), self.query(&types, &scope.inner(), Shape::OneRow));
        }
        let assignment = |(name, ty): (String, Ty)| match self.dice.chance(8) {
            true => format!("{name} = DEFAULT"),
            false => format!("{name} = {}", self.expr(ty, scope)),
        };
        columns.into_iter().map(assignment).collect::<Vec<_>>().join(", ")
    }
}
