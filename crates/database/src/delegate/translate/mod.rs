//! Puts a plan into an engine's SQL, or says what stands in the way.
//!
//! Only what gives the same rows there is translated. An expression that may raise an error is a special case: over a
//! stream's rows the error rejects one row, as it does on another Weir. Over groups it is raised to the view's readers,
//! which only an expression that runs here can do.
//!
//! | module | job |
//! |---|---|
//! | `select` | one block of SQL, as it is built up |
//! | `inputs` | where rows enter the engine: from a stream, or from a stage that runs here |
//! | `operators`, `windows` | the nodes above those |
//! | `weir`, `flink` | each dialect's expressions and aggregates |

mod flink;
mod inputs;
mod operators;
mod select;
mod weir;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use weir_functions::FunctionRef;
use weir_link::engine::Form;
use weir_link::sql::is_portable;
use weir_plan::{Column, ColumnId, ColumnSet, Dialect, Environment, Expr, ObjectId, Plan};
use weir_types::{TimeZone, Type};

pub use self::inputs::{Expiry, Intake, Origin, is_per_event};
use self::select::{Level, Select, Traits};
pub use self::weir::type_name;

/// An expression that is repeated wherever it is read could grow without bound.
const LONGEST_EXPRESSION: usize = 1 << 22;
/// Leaves room for a number within the 63 bytes of a name.
const LONGEST_NAME: usize = 40;
/// The names that mean something to an engine, or to the SQL that is written for it.
const RESERVED: [&str; 11] = [
    "window_start",
    "window_end",
    "window_time",
    "event_time",
    "present",
    "ctid",
    "tableoid",
    "xmin",
    "xmax",
    "cmin",
    "cmax",
];

/// What an engine cannot run with the same answer, as in "function f".
#[derive(Clone, Debug)]
pub struct Obstacle(pub String);

pub type Fit<T> = Result<T, Obstacle>;

pub struct Translator<'a> {
    pub dialect: Dialect,
    pub environment: &'a Environment<'a>,
    /// One for each column id.
    pub column_names: Vec<String>,
    pub intakes: Vec<Intake>,
    /// What has last called for a stage.
    pub staged_for: Option<Obstacle>,
    /// The users' functions that read tables.
    lookups: &'a [ObjectId],
    pub zone: TimeZone,
    /// Each column has one name throughout, which no other has, so that no reference needs a table.
    names: BTreeMap<ColumnId, String>,
    taken: BTreeSet<String>,
    aliases: usize,
}

/// A whole query.
pub struct Translation {
    pub sql: String,
    /// Whether the engine does more than hand its input back.
    pub works: bool,
    /// Whether an error that one of its rows leads to could never go, and so must reject the row.
    pub is_of_events: bool,
    /// Whether it has fewer rows than its streams, as a rule.
    pub is_reduced: bool,
    /// The columns by which a changed row is known.
    pub key: Option<Vec<ColumnId>>,
}

/// An expression in the engine's SQL.
#[derive(Clone)]
struct Term {
    sql: String,
    /// Only Flink's is of any account.
    form: Form,
}

type Scope = BTreeMap<ColumnId, Term>;

impl<'a> Translator<'a> {
    pub fn new(
        dialect: Dialect,
        environment: &'a Environment<'a>,
        column_names: Vec<String>,
        (lookups, zone): (&'a [ObjectId], TimeZone),
    ) -> Translator<'a> {
        let (intakes, staged_for, names, taken) = Default::default();
        Translator { dialect, environment, column_names, intakes, staged_for, lookups, zone, names, taken, aliases: 0 }
    }

    /// A query with these of the plan's columns, or with one that is true if there are none. If `accepts` that, it adds the
    /// inputs that it reads.
    pub fn query(
        &mut self,
        plan: &Plan,
        columns: &[Column],
        accepts: fn(&Translation) -> bool,
    ) -> Fit<Option<Translation>> {
        let before = (self.intakes.len(), self.names.clone(), self.taken.clone(), self.aliases);
        let translation = self.whole(plan, columns).map(|it| Some(it).filter(accepts));
        if !matches!(translation, Ok(Some(_))) {
            self.intakes.truncate(before.0);
            (_, self.names, self.taken, self.aliases) = before;
        }
        translation
    }

    /// Whether the engine can compute an expression of a plan's rows, given those.
    pub fn can_compute(&self, expr: &Expr, input: &Plan) -> bool {
        let term = |column: Column| (column.id, Term { sql: String::new(), form: Form::of(column.ty) });
        let columns = input.output().into_iter().map(term).collect();
        let is_of_events = !input.contains(&|node| matches!(node, Plan::Scan(it) if it.filter.iter().any(Expr::moves)));
        self.expression(expr, &Select { columns, ..Traits { is_of_events, ..Traits::default() }.into() }).is_ok()
    }

    /// A column that the plan does not have.
    pub fn fresh(&mut self, name: &str, ty: Type) -> Column {
        self.column_names.push(name.to_owned());
        Column { id: ColumnId(self.column_names.len() as u32 - 1), ty }
    }

    pub fn function_name(&self, function: &FunctionRef) -> String {
        let routine = function.routine().and_then(|call| self.environment.catalog.routine_by_id(ObjectId(call.id)));
        routine.map_or_else(|| function.name.to_owned(), |routine| routine.name.clone())
    }

    /// Whether it calls a function that reads tables as of each event's commit.
    pub fn looks_up(&self, plan: &Plan) -> bool {
        let is_lookup = |function: &FunctionRef| {
            function.routine().is_some_and(|call| call.consults() || self.lookups.contains(&ObjectId(call.id)))
        };
        let mut found = matches!(plan, Plan::Functions { calls, .. } if calls.iter().any(|it| is_lookup(&it.function)));
        plan.for_each_expr(&mut |expr| {
            found |= expr.contains(&|part| match part {
                Expr::Call { function, .. } => is_lookup(function),
                Expr::Subquery(subquery) => subquery.plan.contains(&|node| self.looks_up(node)),
                _ => false,
            });
        });
        found
    }

    fn whole(&mut self, plan: &Plan, columns: &[Column]) -> Fit<Translation> {
        let needed = ColumnSet::from_iter(columns.iter().map(|column| column.id));
        let select = match plan {
            Plan::Aggregate { input, groups, aggregates } => self.aggregate(input, groups, aggregates)?,
            _ => self.select(plan, &needed)?,
        };
        let closing = match (self.dialect, select.traits.has_closed_windows, select.traits.has_open_windows) {
            (Dialect::Weir, true, true) => return obstacle("EMIT ON WINDOW CLOSE for only some of a query's windows"),
            (Dialect::Weir, true, false) => " EMIT ON WINDOW CLOSE",
            _ => "",
        };
        let outputs = columns.iter().map(|column| Ok((select.term(*column)?.sql.clone(), self.name(column.id))));
        let sql = select.render(&outputs.collect::<Fit<Vec<_>>>()?) + closing;
        let Select { traits: Traits { works, is_of_events, is_reduced, .. }, key, .. } = select;
        Ok(Translation { sql, works, is_of_events, is_reduced, key })
    }

    /// `needed` may also name columns that the plan does not have.
    fn select(&mut self, plan: &Plan, needed: &ColumnSet) -> Fit<Select> {
        let known = self.intakes.len();
        let mut select = match self.operator(plan, needed) {
            Err(cause) if is_per_event(plan) => {
                self.intakes.truncate(known);
                self.staged_for = Some(cause.clone());
                self.staged(plan, needed).map_err(|_| cause)?
            }
            translated => translated?,
        };
        select.columns.retain(|id, _| needed.contains(id));
        Ok(select)
    }

    fn expression(&self, expr: &Expr, select: &Select) -> Fit<Term> {
        if expr.has_subquery() {
            return obstacle("a subquery in an expression");
        }
        if let Some(function) = routines(expr).first() {
            return obstacle(format_args!("function {}", self.function_name(function)));
        }
        if expr.moves() {
            return obstacle(if expr.contains(&|part| part.as_mark().is_some()) { "this KEEP" } else { "now()" });
        }
        match self.dialect {
            Dialect::Weir => weir::expression(expr, &select.columns, self.environment, select.traits.is_of_events),
            Dialect::Flink => flink::expression(expr, &select.columns),
        }
    }

    /// Makes a block the subquery of a new one.
    fn seal(&mut self, inner: Select) -> Select {
        let mut outputs = Vec::from_iter(inner.columns.iter().map(|(id, term)| (term.sql.clone(), self.name(*id))));
        let renamed = inner.columns.iter().zip(&outputs);
        let columns =
            renamed.map(|((id, term), (_, name))| (*id, Term { sql: name.clone(), form: term.form })).collect();
        let mut order = Vec::new();
        for (key, direction) in &inner.order {
            let known = outputs.iter().find(|(sql, _)| sql == key).map(|(_, name)| name.clone());
            let name = known.unwrap_or_else(|| {
                let column = self.fresh("sort_key", Type::Unknown);
                outputs.push((key.clone(), self.name(column.id)));
                self.name(column.id)
            });
            order.push((name, *direction));
        }
        let from = format!("({}) AS {}", inner.render(&outputs), self.alias());
        let Select { timed, key, .. } = inner;
        Select { from, columns, order, timed, key, ..inner.traits.into() }
    }

    /// A block that takes conditions, and whose columns cost nothing to repeat.
    fn plain(&mut self, select: Select) -> Select {
        if select.level == Level::Plain { select } else { self.seal(select) }
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("t{}", self.aliases)
    }

    /// Quoted.
    fn name(&mut self, column: ColumnId) -> String {
        let name = self.bare_name(column);
        match self.dialect {
            Dialect::Weir => weir_parser::quote_identifier(&name).into_owned(),
            Dialect::Flink => format!("`{name}`"),
        }
    }

    fn bare_name(&mut self, column: ColumnId) -> String {
        if let Some(name) = self.names.get(&column) {
            return name.clone();
        }
        let written = self.column_names[column.0 as usize].rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let letters = written.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_');
        let stem = String::from_iter(letters.skip_while(|it| !it.is_ascii_alphabetic()).take(LONGEST_NAME));
        let stem = if stem.is_empty() { "column" } else { &stem };
        let mut name = stem.to_owned();
        for number in 1.. {
            if !RESERVED.contains(&name.as_str()) && self.taken.insert(name.clone()) {
                break;
            }
            name = format!("{stem}_{number}");
        }
        self.names.entry(column).or_insert(name).clone()
    }
}

/// The columns of its inputs that a node itself reads.
pub fn read_by(plan: &Plan) -> ColumnSet {
    let keys = |keys: &[weir_plan::SortKey]| Vec::from_iter(keys.iter().map(|key| key.column));
    let named = match plan {
        Plan::Sort { keys: order, .. } => keys(order),
        Plan::DistinctOn { keys, .. } | Plan::LimitWithTies { keys, .. } => keys.clone(),
        Plan::Window(window) => [window.partition.clone(), keys(&window.order)].concat(),
        Plan::TimeWindows(windows) => [&windows.partition[..], &[windows.time]].concat(),
        Plan::SetOperation { inputs, .. } => inputs.iter().flat_map(|input| input.columns.clone()).collect(),
        Plan::With { definition, .. } => definition.columns.clone(),
        _ => Vec::new(),
    };
    let mut read = ColumnSet::from_iter(named.iter().map(|column| column.id));
    plan.for_each_expr(&mut |expr| read.extend(expr.columns()));
    if let Plan::Join(join) = plan {
        read.extend(join.right.free_columns());
    }
    read
}

/// The users' functions that an expression calls, outside its subqueries.
pub fn routines(expr: &Expr) -> Vec<&FunctionRef> {
    let mut found = match expr {
        Expr::Call { function, .. } if expr.calls_routine() => vec![function],
        _ => Vec::new(),
    };
    expr.for_each_child(&mut |child| found.extend(routines(child)));
    found
}

fn check_portable(ty: Type) -> Fit<()> {
    if is_portable(ty.plain()) { Ok(()) } else { obstacle(format_args!("a value of type {ty}")) }
}

fn obstacle<T>(what: impl std::fmt::Display) -> Fit<T> {
    Err(Obstacle(what.to_string()))
}

fn bounded(term: Term) -> Fit<Term> {
    if term.sql.len() > LONGEST_EXPRESSION { obstacle("an expression of this size") } else { Ok(term) }
}

fn joined(terms: impl IntoIterator<Item = Fit<Term>>, separator: &str) -> Fit<String> {
    Ok(terms.into_iter().map(|term| Ok(term?.sql)).collect::<Fit<Vec<_>>>()?.join(separator))
}

/// As in "function f" or "operator +".
fn called(function: &FunctionRef) -> String {
    format!("{} {}", if function.is_operator() { "operator" } else { "function" }, function.name)
}
