//! A small catalog, and a one-line outline of a plan.

use std::sync::Arc;

use weir_functions::{FixedContext, Registry, record};
use weir_plan::{
    Catalog, Environment, Expr, Index, IndexKey, IndexKind, KeyValue, ObjectId, Parameters, Plan, Statement,
    Statistics, StoredExpr, Table, TableColumn, TableKind, Timing, plan_statement,
};
use weir_types::{Result, Timestamp, Type};

/// Each table's name and number of rows. All have the columns `id` (the key), `parent`, `n`, `day` and `label`.
const TABLES: [(&str, f64); 3] = [("small", 10.0), ("medium", 1000.0), ("large", 1_000_000.0)];

struct Tables;

impl Catalog for Tables {
    fn has_schema(&self, schema: &str) -> bool {
        schema == "public"
    }

    fn table(&self, schema: &str, name: &str) -> Option<Arc<Table>> {
        let number = TABLES.iter().position(|(known, _)| schema == "public" && *known == name)?;
        self.table_by_id(ObjectId(number as u32))
    }

    fn table_by_id(&self, id: ObjectId) -> Option<Arc<Table>> {
        let columns =
            [("id", Type::Int4), ("parent", Type::Int4), ("n", Type::Int8), ("day", Type::Date), ("label", Type::Text)];
        let (name, kind) = (TABLES.get(id.0 as usize)?.0.to_owned(), TableKind::Table { unlogged: false });
        let columns = columns.map(|(name, ty)| TableColumn::new(name, ty)).into();
        let key = Index {
            id,
            name: "key".to_owned(),
            keys: vec![IndexKey::of_column(0)],
            include: Vec::new(),
            predicate: None,
            kind: IndexKind::PrimaryKey,
            traits: Default::default(),
            nulls_not_distinct: false,
            timing: Timing::NotDeferrable,
        };
        let stored = |sql: &str, columns| StoredExpr {
            sql: sql.to_owned(),
            columns,
            sequences: Vec::new(),
            uses: Vec::new(),
            time_zone: "UTC".to_owned(),
            created: Timestamp(0),
        };
        let mut indexes = vec![key.clone()];
        if name == "medium" {
            let plain = Index { kind: IndexKind::Plain, ..key };
            let predicate = Some(stored("n > 10 AND label IS NOT NULL", vec![2, 4]));
            indexes.push(Index { keys: vec![IndexKey::of_column(3)], predicate, ..plain.clone() });
            let value = KeyValue::Expr(stored("substr(label, 1, 2)", vec![4]));
            indexes.push(Index { keys: vec![IndexKey { value, ..IndexKey::of_column(4) }], ..plain });
        }
        Some(Arc::new(Table { indexes, ..Table::new(id, "public".to_owned(), name, kind, columns) }))
    }

    fn sequence(&self, _: &str, _: &str) -> Option<ObjectId> {
        None
    }

    fn children(&self, _: ObjectId) -> Vec<Arc<Table>> {
        Vec::new()
    }

    fn statistics(&self, table: &Table) -> Statistics {
        Statistics { rows: TABLES[table.id.0 as usize].1, columns: Vec::new() }
    }
}

pub fn with_environment<T>(work: impl FnOnce(&Environment) -> T) -> T {
    let (mut functions, context, path) =
        (Registry::builtin(), FixedContext::default(), ["pg_catalog", "public"].map(str::to_owned));
    let pair = record("pair(n int8) -> a int8, b int8", |a, _| Ok(vec![a[0].clone(); 2]));
    functions.define(&[pair.about("A number twice.").example("pair(1)", "(1,1)")]).unwrap();
    work(&Environment {
        catalog: &Tables,
        functions: &functions,
        search_path: &path,
        context: &context,
        expand: &[],
        files: None,
        remote: None,
    })
}

pub fn plan(sql: &str, parameters: Parameters) -> Result<Statement> {
    let parsed = weir_parser::parse(sql)?;
    with_environment(|env| plan_statement(&parsed[0].statement, env, parameters))
}

/// As in `Inner[a.id = b.id](a, b[(b.n > 1)])`. Projections are left out.
pub fn outline(plan: &Plan, names: &[String]) -> String {
    let shown = |terms: &[Expr]| terms.iter().map(|term| term.display(names)).collect::<Vec<_>>();
    let mut inputs = Vec::new();
    plan.for_each_input(&mut |input| inputs.push(outline(input, names)));
    let (name, terms) = match plan {
        Plan::Project { .. } => return inputs.remove(0),
        Plan::Scan(scan) => (scan.alias.clone().unwrap_or(scan.table.name.clone()), shown(&scan.filter)),
        Plan::Filter { predicates, .. } => ("Filter".to_owned(), shown(predicates)),
        Plan::Join(join) => {
            let keys =
                join.keys.iter().map(|(left, right)| format!("{} = {}", left.display(names), right.display(names)));
            let name = format!("{}{:?}", if join.lateral { "Lateral" } else { "" }, join.kind);
            (name, keys.chain(shown(&join.predicates)).collect())
        }
        other => (format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(), Vec::new()),
    };
    let list = |open, items: Vec<String>, close| match items.is_empty() {
        true => String::new(),
        false => format!("{open}{}{close}", items.join(", ")),
    };
    format!("{name}{}{}", list('[', terms, ']'), list('(', inputs, ')'))
}
