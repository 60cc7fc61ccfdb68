//! Ways to read a table through an index, and what they cost.

use weir_functions::Volatility;
use weir_plan::{AggregateCall, Column, Direction, Index, Plan, Scan, SortKey};
use weir_types::Value;

use super::restriction::{position_under, scan_under};
use super::{Edge, FETCH, Restriction, SEEK, SORT, Test, Wanted};
use crate::expr::uncast;

/// No table counts as smaller. Sizes are of committed rows, so a table that looks empty may be filling up, and an
/// index costs a small table little.
const FEWEST_ROWS: f64 = 1000.0;

/// The share of a table that a condition is taken to keep when nothing better is known.
const EQUAL_SHARE: f64 = 0.005;
const BETWEEN_SHARE: f64 = 0.005;
const ONE_SIDED_SHARE: f64 = 1.0 / 3.0;

/// The keys that start with `prefix`, and whose next column lies between the edges.
#[derive(Clone)]
pub(crate) struct Path<'p> {
    pub index: &'p Index,
    /// At most one of these has several values.
    pub prefix: Vec<Wanted<'p>>,
    pub lower: Option<Edge<'p>>,
    pub upper: Option<Edge<'p>>,
    pub reverse: bool,
    /// Set if the scan is to see how much of this span its edges cover, each time that it starts, and to read the
    /// whole table if that is much. Plans are shared between values of their literals, so often only then can it tell.
    pub unless_most_of: Option<Span>,
    /// How many the index is expected to give.
    pub rows: f64,
    pub cost: f64,
}

/// The least and greatest value of a column, as numbers.
#[derive(Clone, Copy)]
pub(crate) struct Span(f64, f64);

impl<'p> Path<'p> {
    /// The best index, if one beats reading the whole table.
    pub fn cheapest(scan: &'p Scan, restrictions: &[Restriction<'p>]) -> Option<Path<'p>> {
        let whole = table_rows(scan);
        let paths = scan.table.indexes.iter().map(|index| {
            let mut path = Path::through(index, scan, restrictions);
            let edges = || path.lower.iter().chain(&path.upper);
            if path.prefix.is_empty() && edges().any(|edge| edge.value.as_constant().is_none()) {
                path.unless_most_of = Span::of(scan, index.columns[0]);
            }
            if path.unless_most_of.is_some() {
                path.cost = path.cost.min(whole - 1.0);
            }
            path
        });
        paths.filter(|path| path.cost < whole).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// A path that gives the rows of `input` in the order of `keys`, if reading `share` of it beats sorting.
    pub fn ordered(input: &'p Plan, keys: &[SortKey], share: f64) -> Option<Path<'p>> {
        let scan = scan_under(input).filter(|scan| !scan.table.indexes.is_empty())?;
        let order = keys.iter().map(|key| Some((position_under(input, key.column.id)?, key.direction)));
        let order = order.collect::<Option<Vec<_>>>()?;
        let restrictions = Restriction::of_scan(scan);
        let sorting = cost_of_scan(scan) + input.estimated_rows() * SORT * share.max(0.1);
        let paths = scan.table.indexes.iter().filter_map(|index| {
            let mut path = Path::through(index, scan, &restrictions);
            path.reverse = path.direction_for(scan, &order)?;
            path.cost = SEEK + (path.cost - SEEK) * share;
            Some(path)
        });
        paths.filter(|path| path.cost <= sorting).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    fn through(index: &'p Index, scan: &Scan, restrictions: &[Restriction<'p>]) -> Path<'p> {
        let mut path = Path {
            index,
            prefix: Vec::new(),
            lower: None,
            upper: None,
            reverse: false,
            unless_most_of: None,
            rows: 0.0,
            cost: 0.0,
        };
        let (mut seeks, mut share) = (1.0, 1.0);
        for &position in &index.columns {
            let tests = || restrictions.iter().filter(|known| known.position == position).map(|known| &known.test);
            let may_list = path.prefix.iter().all(Wanted::is_single);
            let wanted = tests().filter_map(|test| match test {
                Test::Is(wanted) if may_list || wanted.is_single() => Some(wanted),
                _ => None,
            });
            if let Some(wanted) = wanted.min_by(|a, b| a.count().total_cmp(&b.count())) {
                seeks *= wanted.count().max(1.0);
                share *= if matches!(wanted, Wanted::Null) { EQUAL_SHARE } else { equal_share(scan, position) };
                path.prefix.push(wanted.clone());
                continue;
            }
            path.lower = tests().find_map(|test| if let Test::Above(edge) = test { Some(*edge) } else { None });
            path.upper = tests().find_map(|test| if let Test::Below(edge) = test { Some(*edge) } else { None });
            share *= path.range_share(Span::of(scan, position));
            break;
        }
        let is_whole_key = path.prefix.len() == index.columns.len();
        let is_one_row = is_whole_key && index.is_unique() && !path.prefix.iter().any(|is| matches!(is, Wanted::Null));
        let rows = if is_one_row { 1.0 } else { (table_rows(scan) * share).max(1.5) };
        (path.rows, path.cost) = (seeks * rows, seeks * (SEEK + rows * FETCH));
        path
    }

    fn range_share(&self, span: Option<Span>) -> f64 {
        let edges = [self.lower, self.upper].map(|edge| edge.map(|edge| edge.value.as_constant()));
        let measured = span.filter(|_| !edges.contains(&Some(None)));
        match edges {
            [None, None] => 1.0,
            [lower, upper] if let Some(span) = measured => span.share(lower.flatten(), upper.flatten()),
            [Some(_), Some(_)] => BETWEEN_SHARE,
            _ => ONE_SIDED_SHARE,
        }
    }

    /// Whether the index must be read backwards to give this order. `None` if it cannot give it.
    fn direction_for(&self, scan: &Scan, order: &[(usize, Direction)]) -> Option<bool> {
        let is_fixed = |position: usize| {
            self.index.columns.iter().zip(&self.prefix).any(|(known, wanted)| *known == position && wanted.is_single())
        };
        let mut columns = self.index.columns.iter().filter(|position| !is_fixed(**position));
        let mut reverse = None;
        for (position, direction) in order.iter().filter(|(position, _)| !is_fixed(*position)) {
            let nulls_fit = direction.descending == direction.nulls_first || scan.table.columns[*position].not_null;
            let agrees = *reverse.get_or_insert(direction.descending) == direction.descending;
            if columns.next() != Some(position) || !nulls_fit || !agrees {
                return None;
            }
        }
        Some(reverse.unwrap_or(false))
    }
}

impl Span {
    fn of(scan: &Scan, position: usize) -> Option<Span> {
        let (least, greatest) = scan.statistics.columns.get(position)?.range.as_ref()?;
        let span = Span(magnitude(least)?, magnitude(greatest)?);
        (span.0 < span.1 && (span.1 - span.0).is_finite()).then_some(span)
    }

    /// The part that lies between two values, if those of the column are spread evenly.
    pub fn share(self, lower: Option<&Value>, upper: Option<&Value>) -> f64 {
        let lower = lower.and_then(magnitude).map_or(self.0, |lower| lower.max(self.0));
        let upper = upper.and_then(magnitude).map_or(self.1, |upper| upper.min(self.1));
        (upper - lower).max(0.0) / (self.1 - self.0)
    }
}

/// If each aggregate is the `min` or `max` of a column, for each that column and a path that has the answer first.
pub(crate) fn extreme_paths<'p>(
    input: &'p Plan,
    aggregates: &[(Column, AggregateCall)],
) -> Option<Vec<(Column, Path<'p>)>> {
    scan_under(input).filter(|_| !aggregates.is_empty() && input.volatility() != Volatility::Volatile)?;
    // The input is compiled once for each aggregate, which would multiply at each level of subqueries.
    if aggregates.len() > 1 && has_subquery(input) {
        return None;
    }
    let path = |(_, call): &(Column, AggregateCall)| {
        let ("min" | "max", [argument], None) = (call.function.name, &call.arguments[..], &call.filter) else {
            return None;
        };
        let (column, descending) = (uncast(argument).as_column()?, call.function.name == "max");
        let key = SortKey { column, direction: Direction { descending, nulls_first: descending } };
        Some((column, Path::ordered(input, &[key], 1.0 / input.estimated_rows().max(1.0))?))
    };
    aggregates.iter().map(path).collect()
}

pub(super) fn cost_of_scan(scan: &Scan) -> f64 {
    if scan.table.indexes.is_empty() {
        return table_rows(scan);
    }
    Path::cheapest(scan, &Restriction::of_scan(scan)).map_or(table_rows(scan), |path| path.cost)
}

fn has_subquery(plan: &Plan) -> bool {
    let mut found = false;
    plan.for_each_expr(&mut |expr| found |= expr.has_subquery());
    plan.for_each_input(&mut |input| found |= has_subquery(input));
    found
}

fn table_rows(scan: &Scan) -> f64 {
    scan.statistics.rows.max(FEWEST_ROWS)
}

fn equal_share(scan: &Scan, position: usize) -> f64 {
    let distinct = scan.statistics.columns.get(position).and_then(|column| column.distinct);
    distinct.filter(|_| scan.statistics.rows >= FEWEST_ROWS).map_or(EQUAL_SHARE, |distinct| 1.0 / distinct.max(1.0))
}

fn magnitude(value: &Value) -> Option<f64> {
    match value {
        Value::Int(int) => Some(*int as f64),
        Value::Numeric(number) => number.to_f64().ok(),
        Value::Date(date) => Some(date.0.into()),
        Value::Time(time) => Some(time.0 as f64),
        Value::Timestamp(at) | Value::TimestampTz(at) => Some(at.0 as f64),
        other => other.as_f64(),
    }
}
