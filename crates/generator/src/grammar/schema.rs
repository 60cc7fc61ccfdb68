//! Random tables, with their rows and indexes.
//!
//! Each has the key `id` and the integers `a` and `b`, so that any two can be joined. Some rows are merged into the
//! table's base, and some are newer than that.

use super::from::GUESSED_ROWS;
use super::query::Shape;
use super::types::DEFINITIONS;
use super::{Grammar, Scope, Ty, Value};
use crate::choices::Dice;

/// The rows of the table `samples`, which has every value of every type.
pub const SAMPLES: usize = 18;

pub struct Schema {
    /// The statements that make it. One that fails, because a value does not fit its column, fails on every side.
    pub steps: Vec<String>,
    pub(super) tables: Vec<Table>,
    /// Whether rows and literals include the types' extreme values, on which many statements fail.
    pub(super) has_edges: bool,
}

#[derive(Clone)]
pub struct Table {
    pub name: String,
    pub columns: Vec<(String, Ty)>,
    pub rows: usize,
    /// Whether the first column is a key. If not, every column is settled.
    pub keyed: bool,
}

impl Schema {
    pub fn new(mut dice: Dice) -> Schema {
        let mut schema =
            Schema { steps: DEFINITIONS.map(str::to_owned).into(), tables: Vec::new(), has_edges: dice.chance(30) };
        if dice.chance(30) {
            schema.steps.push("SET TimeZone = 'America/New_York'".to_owned());
        }
        // With 50 rows or more, correlated aggregates are planned as joins, and indexes start to pay.
        let sizes = [3 + dice.below(3), 6 + dice.below(5), dice.pick(&[0, 1, 8, 12]), dice.pick(&[14, 70, 90])];
        for (number, rows) in sizes.into_iter().enumerate() {
            schema.add_table(format!("t{number}"), rows, &mut dice);
        }
        schema.add_samples(&mut dice);
        schema.add_views(&mut dice);
        schema
    }

    fn add_table(&mut self, name: String, rows: usize, dice: &mut Dice) {
        let mut columns: Vec<_> = ["id", "a", "b"].map(|name| (name.to_owned(), Ty::INT)).into();
        for number in 0..3 + dice.below(4) {
            let ty = Ty::random(dice);
            let ty = if ty == Ty::INT { dice.pick(&Ty::all().collect::<Vec<_>>()) } else { ty };
            columns.push((format!("{}_{number}", ty.name()), ty));
        }
        let mut definitions = vec!["id int PRIMARY KEY".to_owned()];
        for (name, ty) in &columns[1..] {
            let default = format!(" DEFAULT '{}'", dice.pick(&ty.texts(false)));
            definitions.push(format!("{name} {}{}", dice.pick(ty.declared()), dice.pick(&["", "", &default])));
        }
        self.steps.push(format!("CREATE TABLE {name} ({})", definitions.join(", ")));
        for _ in 0..dice.below(4) {
            let [first, second] = [(); 2].map(|()| dice.pick(&columns[1..]).0);
            let keys = [
                format!("({first})"),
                format!("({first} DESC, {second})"),
                format!("({first} NULLS FIRST) WHERE {second} IS NOT NULL"),
                "(a, b)".to_owned(),
                "((a % 3))".to_owned(),
            ];
            self.steps.push(format!("CREATE INDEX ON {name} {}", dice.pick(&keys)));
        }
        let (merged, nulls) = (dice.pick(&[0, rows / 2, rows, rows]), dice.pick(&[0, 15, 15, 40]));
        let mut pending = Vec::new();
        for id in 1..=rows {
            let mut value = |(_, ty): &(String, Ty)| match dice.chance(nulls) {
                true => ", NULL".to_owned(),
                false => {
                    let with_edges = self.has_edges && dice.chance(40);
                    format!(", '{}'", dice.pick(&ty.texts(with_edges)))
                }
            };
            pending.push(format!("({id}{})", columns[1..].iter().map(&mut value).collect::<String>()));
            if self.has_edges || pending.len() > rows / 12 || id == merged || id == rows {
                self.steps.push(format!("INSERT INTO {name} VALUES {}", std::mem::take(&mut pending).join(", ")));
            }
            if id == merged {
                self.steps.push(format!("VACUUM {name}"));
            }
        }
        let last = [
            format!("ANALYZE {name}"),
            format!("UPDATE {name} SET a = id % 4 WHERE id % 3 = 0"),
            format!("DELETE FROM {name} WHERE id % 5 = 2"),
        ];
        self.steps.extend(last.into_iter().filter(|_| dice.chance(35)));
        self.tables.push(Table { name, columns, rows, keyed: true });
    }

    /// One can be written through, and one is any query.
    fn add_views(&mut self, dice: &mut Dice) {
        let mut grammar = Grammar::new(self, Dice::seeded(dice.below(1 << 30) as u64));
        (grammar.room, grammar.depth) = (100, 3);
        let (table, types) = (self.tables[1].clone(), grammar.types(3));
        let query = grammar.query(&types, &Scope::default(), Shape::Any);
        let may_fail = !grammar.may_fail.is_empty();
        let check = dice.pick(&["", " WITH CHECK OPTION"]);
        self.steps.push(format!("CREATE VIEW t1_some AS SELECT * FROM t1 WHERE a IS DISTINCT FROM 2{check}"));
        self.tables.push(Table { name: "t1_some".to_owned(), ..table });
        if !may_fail {
            self.steps.push(format!("CREATE VIEW derived AS {query}"));
            self.tables.push(Table { rows: 20, ..Table::derived("derived", &types) });
        }
    }

    /// A column that is narrower than its type's first form holds only the usual values.
    fn add_samples(&mut self, dice: &mut Dice) {
        let columns: Vec<(Ty, usize)> =
            Ty::all().flat_map(|ty| (0..ty.declared().len()).map(move |at| (ty, at))).collect();
        let definition = |(ty, at): &(Ty, usize)| format!(", {}_{at} {}", ty.name(), ty.declared()[*at]);
        self.steps.push(format!("CREATE TABLE samples (id int{})", columns.iter().map(definition).collect::<String>()));
        for id in 0..SAMPLES {
            let value = |(ty, at): &(Ty, usize)| {
                let texts = ty.texts(*at == 0);
                texts.get(id % (texts.len() + 1)).map_or(", NULL".to_owned(), |text| format!(", '{text}'"))
            };
            self.steps
                .push(format!("INSERT INTO samples VALUES ({id}{})", columns.iter().map(value).collect::<String>()));
        }
        self.steps.extend(dice.chance(50).then(|| "VACUUM samples".to_owned()));
    }
}

impl Table {
    /// The result of a query.
    pub fn derived(name: &str, types: &[Ty]) -> Table {
        let columns = types.iter().zip(1..).map(|(ty, number)| (format!("c{number}"), *ty)).collect();
        Table { name: name.to_owned(), columns, rows: GUESSED_ROWS, keyed: false }
    }

    /// The name, with those of the columns.
    pub fn heading(&self) -> String {
        format!("{}({})", self.name, self.columns.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", "))
    }

    pub(super) fn scope(&self, alias: &str) -> Scope {
        let values: Vec<_> =
            self.columns.iter().map(|(name, ty)| Value::column(format!("{alias}.{name}"), *ty)).collect();
        let identity = values.iter().take(if self.keyed { 1 } else { values.len() }).map(|it| it.sql.clone()).collect();
        Scope { values, identity, ..Scope::default() }
    }
}
