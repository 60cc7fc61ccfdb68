//! How many rows a plan is likely to give. Values are taken to be spread evenly, and columns to be independent.

use std::collections::HashMap;

use weir_types::{MICROS_PER_DAY, Type, Value};

use crate::{ColumnId, Comparison, CteId, Expr, Join, JoinKind, Plan, Scan, SetOperator, TableCall};

// What to assume when nothing is known. These are PostgreSQL's guesses too.
const DISTINCT_VALUES: f64 = 200.0;
const RANGE_SHARE: f64 = 1.0 / 3.0;
const BETWEEN_SHARE: f64 = 0.005;
const OTHER_SHARE: f64 = 0.25;
const NULL_SHARE: f64 = 0.01;
const PATTERN_SHARE: f64 = 0.05;
const MATCH_SHARE: f64 = 0.01;
const FUNCTION_ROWS: f64 = 1000.0;
const ARRAY_ITEMS: f64 = 10.0;
const ROUNDS: f64 = 10.0;
/// Keeps the product of many cross joins finite.
const MOST_ROWS: f64 = 1e100;

impl Plan {
    /// At least 1.
    pub fn estimated_rows(&self) -> f64 {
        Estimator::default().rows(self)
    }

    /// How many values an expression over its rows takes in the tables, before any filter. At least 1.
    pub fn estimated_distinct(&self, expr: &Expr) -> f64 {
        let mut estimator = Estimator::default();
        estimator.rows(self);
        estimator.distinct(expr)
    }
}

/// Learns about each column as it passes the node that defines it.
#[derive(Default)]
pub struct Estimator {
    columns: HashMap<ColumnId, Spread>,
    ctes: HashMap<CteId, f64>,
}

/// A column's values where it is defined, before any filter.
#[derive(Clone, Copy)]
struct Spread {
    rows: f64,
    distinct: Option<f64>,
    range: Option<(f64, f64)>,
    nulls: Option<f64>,
}

/// The share of two relations' pairs of rows that a join keeps, gathered term by term.
#[derive(Clone, Copy)]
pub struct JoinShare {
    others: f64,
    /// Over the keys: the product and the greatest of their distinct counts, and the size of the smallest source.
    product: f64,
    greatest: f64,
    smallest_source: f64,
}

impl Estimator {
    pub fn rows(&mut self, plan: &Plan) -> f64 {
        let rows = match plan {
            Plan::Scan(scan) => return self.scan(scan).max(1.0),
            Plan::Values { rows, .. } => rows.len() as f64,
            Plan::Functions { calls, .. } => calls.iter().map(function_rows).fold(1.0, f64::max),
            Plan::Filter { input, predicates } => self.rows(input) * self.share_of_all(predicates),
            Plan::Project { input, columns } => {
                let rows = self.rows(input);
                columns.iter().for_each(|(column, expr)| self.inherit(column.id, expr));
                rows
            }
            Plan::Join(join) => self.join(join),
            Plan::Aggregate { input, groups, .. } => {
                let rows = self.rows(input);
                groups.iter().for_each(|(column, expr)| self.inherit(column.id, expr));
                groups.iter().map(|(_, expr)| self.distinct(expr)).product::<f64>().min(rows)
            }
            Plan::DistinctOn { input, keys } => {
                let rows = self.rows(input);
                keys.iter().map(|key| self.distinct(&Expr::Column(*key))).product::<f64>().min(rows)
            }
            Plan::GroupingSets { input, groups, sets, .. } => {
                let rows = self.rows(input);
                let of_set = |set: &Vec<usize>| set.iter().map(|at| self.distinct(&groups[*at].1)).product::<f64>();
                sets.iter().map(|set| of_set(set).min(rows)).sum()
            }
            Plan::Relational(call) => call.inputs.iter().map(|input| self.rows(&input.plan)).fold(MOST_ROWS, f64::min),
            Plan::Window(window) => self.rows(&window.input),
            Plan::TimeWindows(windows) => self.rows(&windows.input),
            Plan::Merge(merge) => self.rows(&merge.input),
            Plan::LimitWithTies { input, limit, .. } => {
                self.rows(input).min(limit.as_constant().and_then(magnitude).unwrap_or(MOST_ROWS))
            }
            Plan::Sort { input, .. } => self.rows(input),
            Plan::Limit { input, limit, .. } => {
                let rows = self.rows(input);
                match limit.as_ref().map(|limit| limit.as_constant().map(magnitude)) {
                    Some(Some(Some(limit))) => rows.min(limit),
                    Some(None) => rows / 10.0,
                    _ => rows,
                }
            }
            Plan::SetOperation { op, inputs, .. } => {
                let rows: Vec<f64> = inputs.iter().map(|input| self.rows(&input.plan)).collect();
                match op {
                    SetOperator::UnionAll => rows.iter().sum(),
                    SetOperator::Intersect { .. } => rows.into_iter().fold(MOST_ROWS, f64::min),
                    SetOperator::Except { .. } => rows.first().copied().unwrap_or(1.0),
                }
            }
            Plan::With { id, definition, body } => {
                let rows = self.rows(&definition.plan);
                self.ctes.insert(*id, rows);
                self.rows(body)
            }
            Plan::CteScan(scan) => self.ctes.get(&scan.id).copied().unwrap_or(FUNCTION_ROWS),
            Plan::Recursive { id, anchor, step, .. } => {
                let rows = self.rows(&anchor.plan);
                self.ctes.insert(*id, rows);
                rows + ROUNDS * self.rows(&step.plan)
            }
            Plan::Insert { input, .. } => self.rows(&input.plan),
            Plan::Modify(modify) => self.rows(&modify.input),
            Plan::RemoteRead(read) => read.rows,
            Plan::RemoteWrite(write) => self.rows(&write.input),
        }
        .clamp(1.0, MOST_ROWS);
        for column in plan.defined() {
            self.columns.entry(column.id).or_insert(Spread { rows, distinct: None, range: None, nulls: None });
        }
        rows
    }

    pub fn add_term(&self, share: &mut JoinShare, term: &Expr) {
        match term {
            Expr::Compare { op: Comparison::Equal, left, right } => self.add_key(share, left, right),
            _ => share.others *= self.share(term),
        }
    }

    fn add_key(&self, share: &mut JoinShare, left: &Expr, right: &Expr) {
        let sides = [left, right].map(|side| self.spread(side));
        let source = sides.iter().flatten().map(|side| side.rows).reduce(f64::min).unwrap_or(DISTINCT_VALUES);
        // With nothing known, the key is taken to be unique in the smaller source.
        let distinct = sides.iter().flatten().map(|side| side.distinct.unwrap_or(source)).reduce(f64::max);
        let distinct = distinct.unwrap_or(source).max(1.0);
        share.product *= distinct;
        share.greatest = share.greatest.max(distinct);
        share.smallest_source = share.smallest_source.min(source);
    }

    fn scan(&mut self, scan: &Scan) -> f64 {
        let rows = scan.statistics.rows.max(1.0);
        for (position, column) in &scan.columns {
            let known = scan.statistics.columns.get(*position);
            let range = known.and_then(|known| known.range.as_ref());
            let range = range.and_then(|(least, greatest)| magnitude(least).zip(magnitude(greatest)));
            let whole = range.filter(|_| column.ty.is_integer() || column.ty == Type::Date);
            let most = whole.map_or(rows, |(least, greatest)| rows.min(greatest - least + 1.0));
            let unique = scan.table.indexes.iter().any(|index| {
                index.is_unique()
                    && index.predicate.is_none()
                    && matches!(&index.keys[..], [key] if key.column() == Some(*position))
            });
            let distinct = match known.and_then(|known| known.distinct) {
                _ if unique => Some(rows),
                Some(distinct) => Some(distinct.min(most)),
                None => whole.map(|_| most),
            };
            self.columns.insert(column.id, Spread { rows, distinct, range, nulls: known.and_then(|it| it.nulls) });
        }
        rows * self.share_of_all(&scan.filter)
    }

    fn join(&mut self, join: &Join) -> f64 {
        let (left, right) = (self.rows(&join.left), self.rows(&join.right));
        let mut share = JoinShare::default();
        join.keys.iter().for_each(|(left, right)| self.add_key(&mut share, left, right));
        join.predicates.iter().for_each(|term| self.add_term(&mut share, term));
        let matches = right * share.total();
        match join.kind {
            JoinKind::Inner => left * matches,
            JoinKind::Left => left * matches.max(1.0),
            JoinKind::Full => (left * matches).max(left).max(right),
            JoinKind::Semi => left * matches.min(1.0),
            JoinKind::Anti => left * (1.0 - matches).max(0.1),
        }
    }

    /// A lower and an upper bound on one column are not independent: together they cut out what lies between them.
    fn share_of_all(&self, terms: &[Expr]) -> f64 {
        let (mut share, mut bounds) = (1.0, Vec::new());
        let mut edges = Vec::new();
        for term in terms {
            match (self.bound(term), unknown_edge(term)) {
                (Some(bound), _) => bounds.push(bound),
                (None, Some((column, is_upper))) if edges.contains(&(column, !is_upper)) => {
                    edges.retain(|(other, _)| *other != column);
                    share *= BETWEEN_SHARE / RANGE_SHARE;
                }
                (None, edge) => {
                    edges.extend(edge);
                    share *= self.share(term);
                }
            }
        }
        bounds.sort_by_key(|(column, ..)| *column);
        for bounds in bounds.chunk_by(|a, b| a.0 == b.0) {
            let (from, to) =
                bounds.iter().fold((0.0f64, 1.0f64), |(from, to), next| (from.max(next.1), to.min(next.2)));
            share *= (to - from).max(1.0 / self.columns[&bounds[0].0].distinct.unwrap_or(DISTINCT_VALUES).max(1.0));
        }
        share
    }

    /// The part of a column's range, from 0 to 1, that a comparison with a constant keeps.
    fn bound(&self, term: &Expr) -> Option<(ColumnId, f64, f64)> {
        let Expr::Compare { op, left, right } = term else { return None };
        // A date is compared with a sum of a date and an interval as a timestamp.
        let (id, unit) = match &**left {
            Expr::Cast { input, ty: Type::Timestamp(_) | Type::TimestampTz(_), .. } if input.ty() == Type::Date => {
                (input.as_column()?.id, MICROS_PER_DAY as f64)
            }
            _ => (left.as_column()?.id, 1.0),
        };
        let (least, greatest) = self.columns.get(&id)?.range.filter(|(least, greatest)| least < greatest)?;
        let at = ((magnitude(right.as_constant()?)? / unit - least) / (greatest - least)).clamp(0.0, 1.0);
        match op {
            _ if at.is_nan() => None,
            Comparison::Less | Comparison::LessOrEqual => Some((id, 0.0, at)),
            Comparison::Greater | Comparison::GreaterOrEqual => Some((id, at, 1.0)),
            _ => None,
        }
    }

    fn share(&self, term: &Expr) -> f64 {
        match term {
            Expr::Constant(constant) => f64::from(u8::from(constant.value == Value::Bool(true))),
            Expr::And(terms) => self.share_of_all(terms),
            Expr::Or(terms) => 1.0 - terms.iter().map(|term| 1.0 - self.share(term)).product::<f64>(),
            Expr::Not(inner) => 1.0 - self.share(inner),
            Expr::IsNull(input) => self.spread(input).and_then(|spread| spread.nulls).unwrap_or(NULL_SHARE),
            _ if term.as_text_match().is_some() => MATCH_SHARE,
            Expr::Call { function, .. } if function.name == "~~" => PATTERN_SHARE,
            Expr::Call { function, .. } if function.name == "!~~" => 1.0 - PATTERN_SHARE,
            Expr::InList { input, list } => (list.len() as f64 / self.distinct(input)).min(1.0),
            Expr::Compare { op, left, right } => {
                let known = [left, right].into_iter().filter(|side| self.spread(side).is_some());
                let equal = 1.0 / known.map(|side| self.distinct(side)).reduce(f64::max).unwrap_or(DISTINCT_VALUES);
                match op {
                    Comparison::Equal | Comparison::Same => equal,
                    Comparison::NotEqual => 1.0 - equal,
                    _ => self.bound(term).map_or(RANGE_SHARE, |(_, from, to)| to - from),
                }
            }
            Expr::Column(_) | Expr::Subquery(_) => 0.5,
            _ => OTHER_SHARE,
        }
    }

    fn distinct(&self, expr: &Expr) -> f64 {
        let distinct = match (self.spread(expr), expr) {
            (Some(spread), _) => spread.distinct.unwrap_or(spread.rows.min(DISTINCT_VALUES)),
            (None, Expr::Constant(_) | Expr::Parameter(..)) => 1.0,
            (None, _) if expr.ty() == Type::Bool => 2.0,
            (None, _) => DISTINCT_VALUES,
        };
        distinct.max(1.0)
    }

    fn spread(&self, expr: &Expr) -> Option<Spread> {
        match expr {
            Expr::Column(column) => self.columns.get(&column.id).copied(),
            Expr::Cast { input, .. } => self.spread(input).map(|spread| Spread { range: None, ..spread }),
            _ => None,
        }
    }

    fn inherit(&mut self, id: ColumnId, expr: &Expr) {
        if let Some(spread) = self.spread(expr) {
            self.columns.insert(id, spread);
        }
    }
}

impl JoinShare {
    /// That of the terms of both.
    #[must_use]
    pub fn and(self, other: JoinShare) -> JoinShare {
        JoinShare {
            others: self.others * other.others,
            product: self.product * other.product,
            greatest: self.greatest.max(other.greatest),
            smallest_source: self.smallest_source.min(other.smallest_source),
        }
    }

    /// The columns of a key together have no more values than their source has rows.
    pub fn total(self) -> f64 {
        self.others / self.product.min(self.smallest_source).max(self.greatest)
    }
}

impl Default for JoinShare {
    fn default() -> JoinShare {
        JoinShare { others: 1.0, product: 1.0, greatest: 1.0, smallest_source: MOST_ROWS }
    }
}

/// The column that a comparison bounds by what reads no column, and whether it does so from above.
fn unknown_edge(term: &Expr) -> Option<(ColumnId, bool)> {
    let Expr::Compare { op, left, right } = term else { return None };
    let column = left.as_column().filter(|_| right.as_constant().is_none() && right.columns().is_empty())?;
    match op {
        Comparison::Less | Comparison::LessOrEqual => Some((column.id, true)),
        Comparison::Greater | Comparison::GreaterOrEqual => Some((column.id, false)),
        _ => None,
    }
}

fn function_rows(call: &TableCall) -> f64 {
    let constants: Option<Vec<&Value>> = call.arguments.iter().map(Expr::as_constant).collect();
    match (call.function.name, constants.as_deref()) {
        _ if let Some(source) = &call.source => source.0.rows() as f64,
        ("generate_series", Some([Value::Int(from), Value::Int(to)])) => *to as f64 - *from as f64 + 1.0,
        ("unnest", Some([Value::Array(items)])) => items.len() as f64,
        ("unnest", _) if let [Expr::Array(items, _)] = &call.arguments[..] => items.len() as f64,
        ("find_matches", _) => 2.0,
        ("unnest", _) => ARRAY_ITEMS,
        _ => FUNCTION_ROWS,
    }
}

/// The value's place on a line, if its type has one.
pub fn magnitude(value: &Value) -> Option<f64> {
    match value {
        Value::Int(int) => Some(*int as f64),
        Value::Numeric(number) => number.to_f64().ok(),
        Value::Date(date) => Some(date.0.into()),
        Value::Time(time) => Some(time.0 as f64),
        Value::Timestamp(at) | Value::TimestampTz(at) => Some(at.0 as f64),
        other => other.as_f64(),
    }
    .filter(|number| number.is_finite())
}
