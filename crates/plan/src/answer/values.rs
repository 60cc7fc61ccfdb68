//! The numbers of expressions, and which of them a group's keys settle.

use std::cell::Cell;
use std::collections::HashSet;
use std::convert::Infallible;

use weir_types::Type;

use super::numbers::{Classes, Number};
use super::relation::{Reading, Relation, sees_order};
use crate::{AggregateCall, Column, ColumnId, Comparison, Direction, Expr, FrameBound, SubqueryKind, WindowCall};

/// How many computed columns one expression may be followed through. Each can double its size.
pub const MOST_DEFINITIONS: usize = 256;

/// The keys of a grouping, a `DISTINCT ON` or a window's partition.
pub struct Keys {
    /// The same for all lists of keys that make the same groups.
    pub number: Number,
    classes: Classes,
    members: HashSet<Number>,
    /// The scans whose primary key is among them, so that a group has one of their rows.
    whole_rows: HashSet<Number>,
    definitions_left: Cell<usize>,
}

impl<'p> Reading<'p, '_> {
    pub(super) fn value(&mut self, expr: &'p Expr) -> Number {
        let number = match expr {
            Expr::Column(column) => return self.column(column.id),
            Expr::Constant(constant) => self.numbers.constant(constant),
            Expr::Parameter(..) => self.numbers.unique(),
            Expr::Call { function, arguments, .. } => {
                let parts = [self.numbers.function(function), self.list(arguments)];
                self.numbers.of("call", parts)
            }
            Expr::Cast { explicit, .. } => self.of_children(if *explicit { "cast" } else { "conversion" }, expr),
            Expr::Compare { op, left, right } => match (self.value(left), self.value(right)) {
                (left, right) if left <= right => self.numbers.of(op.symbol(), [left, right]),
                (left, right) => self.numbers.of(op.flipped().symbol(), [right, left]),
            },
            Expr::And(terms) => self.set("and", terms),
            Expr::Or(terms) => self.set("or", terms),
            Expr::Not(_) => self.of_children("not", expr),
            Expr::IsNull(_) => self.of_children("is null", expr),
            Expr::Case { .. } => self.of_children("case", expr),
            Expr::Coalesce(..) => self.of_children("coalesce", expr),
            Expr::Array(..) => self.of_children("array", expr),
            Expr::InList { input, list } => {
                let parts = [self.value(input), self.set("set", list)];
                self.numbers.of("in", parts)
            }
            Expr::Let { column, value, body } => {
                let value = self.value(value);
                self.bind_local(*column, value);
                let body = self.value(body);
                self.numbers.of("let", [value, body])
            }
            Expr::AnyElement { element, array, test } => {
                let array = self.value(array);
                let test = self.nested(|reading| {
                    let depth = reading.numbers.index(reading.depth);
                    let number = reading.numbers.of("element", [depth]);
                    reading.bind_local(*element, number);
                    reading.value(test)
                });
                self.numbers.of("any element", [array, test])
            }
            Expr::Subquery(subquery) => self.nested(|reading| {
                let relation = reading.relation(&subquery.plan);
                let rows = reading.sealed(&relation);
                let (word, rest) = match &subquery.kind {
                    SubqueryKind::Scalar(column) => ("scalar", vec![reading.column(column.id)]),
                    SubqueryKind::Array(column) => {
                        ("gathered", vec![reading.column(column.id), reading.order(&relation)])
                    }
                    SubqueryKind::Exists => ("exists", Vec::new()),
                    SubqueryKind::Any(test) => ("any", vec![reading.value(test)]),
                };
                reading.numbers.of(word, [vec![rows], rest].concat())
            }),
        };
        let number = self.numbers.typed(expr.ty(), number);
        self.exprs.insert(std::ptr::from_ref(expr), number);
        number
    }

    /// That of an expression which has been read.
    pub(super) fn known(&self, expr: &Expr) -> Option<Number> {
        match expr {
            Expr::Column(column) => self.columns.get(&column.id).copied(),
            _ => self.exprs.get(&std::ptr::from_ref(expr)).copied(),
        }
    }

    /// A column that the plan does not define belongs to an enclosing row.
    pub(super) fn column(&mut self, id: ColumnId) -> Number {
        *self.columns.entry(id).or_insert_with(|| {
            self.outer.insert(id);
            self.numbers.unique()
        })
    }

    pub(super) fn list(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) -> Number {
        let parts = Vec::from_iter(exprs.into_iter().map(|expr| self.value(expr)));
        self.numbers.of("list", parts)
    }

    pub(super) fn directed(&mut self, value: Number, direction: Direction) -> Number {
        let direction = self.numbers.of(direction.suffix(), []);
        self.numbers.of("sort key", [value, direction])
    }

    pub(super) fn aggregate(&mut self, call: &'p AggregateCall, input: &Relation<'p>) -> Number {
        let keys = Vec::from_iter(call.order_by.iter().map(|(key, direction)| {
            let key = self.value(key);
            self.directed(key, *direction)
        }));
        let order = if sees_order(call) { self.order(input) } else { self.numbers.of("order", keys) };
        let parts = [self.numbers.function(&call.function), self.list(&call.arguments), self.list(&call.filter), order];
        self.numbers.of(if call.distinct { "distinct aggregate" } else { "aggregate" }, parts)
    }

    pub(super) fn window_call(&mut self, call: &'p WindowCall) -> Number {
        let Ok(frame) = call.frame.map(|offset, _| Ok::<_, Infallible>(self.value(offset)));
        let [start, end] = [frame.start, frame.end].map(|bound| match bound {
            FrameBound::Unbounded => self.numbers.of("unbounded", []),
            FrameBound::Preceding(offset) => self.numbers.of("preceding", [offset]),
            FrameBound::CurrentRow => self.numbers.of("current row", []),
            FrameBound::Following(offset) => self.numbers.of("following", [offset]),
        });
        let [unit, exclusion] = [frame.unit as usize, frame.exclusion as usize].map(|it| self.numbers.index(it));
        let (function, arguments) = (self.numbers.function(&call.function), self.list(&call.arguments));
        let filter = self.list(&call.filter);
        self.numbers.of("window call", [function, arguments, filter, unit, start, end, exclusion])
    }

    /// The two columns, if the term makes them identical.
    pub(super) fn twins(&self, term: &Expr) -> Option<(Number, Number)> {
        let Expr::Compare { op: Comparison::Equal, left, right } = term else { return None };
        let is_own = |side: &Expr| side.as_column().is_some_and(|column| !self.outer.contains(&column.id));
        let are_twins = is_own(left) && is_own(right) && left.ty() == right.ty() && has_one_spelling(left.ty());
        self.known(left).zip(self.known(right)).filter(|_| are_twins)
    }

    pub(super) fn keys(&mut self, keys: &[Number], input: &Relation<'p>) -> Keys {
        let (classes, listed) = (Classes::new(&input.twins), HashSet::<&Number>::from_iter(keys));
        let is_keyed = |(_, primary): &(&Number, &Vec<Number>)| primary.iter().all(|part| listed.contains(part));
        let whole_rows = HashSet::from_iter(self.primary_keys.iter().filter(is_keyed).map(|(scan, _)| *scan));
        // The binder adds the columns that are selected beside a primary key.
        let adds_nothing = |key: &Number| {
            self.fields.get(key).is_some_and(|scan| whole_rows.contains(scan) && !self.primary_keys[scan].contains(key))
        };
        let deciding = keys.iter().filter(|key| !adds_nothing(key)).map(|key| classes.least(*key)).collect();
        let members = keys.iter().map(|key| classes.least(*key)).collect();
        let number = self.numbers.of_set("keys", deciding);
        Keys { number, classes, members, whole_rows, definitions_left: Cell::default() }
    }

    /// Whether a condition keeps or drops whole groups, so that it may as well be tested on their results.
    pub(super) fn is_settled(&self, term: &Expr, keys: &Keys) -> bool {
        keys.definitions_left.set(MOST_DEFINITIONS);
        self.twins(term).is_none() && self.follows_from(term, keys, false)
    }

    /// Equal keys may be written differently, as 1.0 and 1.00 are, and only a comparison cannot tell.
    fn follows_from(&self, expr: &Expr, keys: &Keys, is_compared: bool) -> bool {
        if let Some(number) = self.known(expr) {
            let is_key = keys.members.contains(&keys.classes.least(number));
            let is_of_whole_row = self.fields.get(&number).is_some_and(|scan| keys.whole_rows.contains(scan));
            if is_of_whole_row || (is_key && (is_compared || has_one_spelling(expr.ty()))) {
                return true;
            }
        }
        match expr {
            Expr::Column(Column { id, .. }) if self.outer.contains(id) || self.locals.contains(id) => true,
            Expr::Column(column) => self.definitions.get(&column.id).is_some_and(|definition| {
                let left = keys.definitions_left.get();
                keys.definitions_left.set(left.saturating_sub(1));
                left > 0 && self.follows_from(definition, keys, is_compared)
            }),
            Expr::Subquery(_) => {
                free_columns(expr).into_iter().all(|column| self.follows_from(&column.into(), keys, false))
            }
            _ => {
                let compares = matches!(expr, Expr::Compare { .. } | Expr::InList { .. } | Expr::IsNull(_));
                let mut follows = true;
                expr.for_each_child(&mut |child| follows = follows && self.follows_from(child, keys, compares));
                follows
            }
        }
    }

    fn bind_local(&mut self, column: Column, number: Number) {
        self.columns.insert(column.id, number);
        self.locals.insert(column.id);
    }

    fn set(&mut self, word: &'static str, exprs: &'p [Expr]) -> Number {
        let parts = exprs.iter().map(|expr| self.value(expr)).collect();
        self.numbers.of_set(word, parts)
    }

    fn of_children(&mut self, word: &'static str, expr: &'p Expr) -> Number {
        let mut parts = Vec::new();
        expr.for_each_child(&mut |child| parts.push(self.value(child)));
        self.numbers.of(word, parts)
    }
}

/// Those that the expression reads and does not define, each once.
pub fn free_columns(expr: &Expr) -> Vec<Column> {
    fn add_expr(expr: &Expr, visit: &mut dyn FnMut(Column)) {
        match expr {
            Expr::Column(column) => visit(*column),
            Expr::Subquery(subquery) => add_plan(&subquery.plan, visit),
            _ => {}
        }
        expr.for_each_child(&mut |child| add_expr(child, visit));
    }
    fn add_plan(plan: &crate::Plan, visit: &mut dyn FnMut(Column)) {
        plan.for_each_expr(&mut |expr| add_expr(expr, visit));
        plan.for_each_input(&mut |input| add_plan(input, visit));
    }
    let (mut free, mut columns) = (expr.columns(), Vec::new());
    add_expr(expr, &mut |column| columns.extend(free.remove(&column.id).then_some(column)));
    columns
}

/// Whether values of the type that are equal are also identical.
fn has_one_spelling(ty: Type) -> bool {
    use Type::{Bool, Bytea, Date, Enum, Name, Oid, Text, Time, Timestamp, TimestampTz, Uuid, Varchar};
    ty.is_integer()
        || matches!(ty, Bool | Text | Varchar(_) | Name | Bytea | Uuid | Oid | Enum(_))
        || matches!(ty, Date | Time(_) | Timestamp(_) | TimestampTz(_))
}
