//! Ways to read a table through an index, and what they cost.

use weir_functions::Volatility;
use weir_plan::{AggregateCall, Column, Direction, Expr, Index, Plan, Scan, SortKey, magnitude};
use weir_types::Value;

use super::restriction::{key_positions, position_under, scan_under};
use super::{Edge, FETCH, Restriction, SEEK, SORT, Test, Wanted};
use crate::expr::uncast;

/// No table counts as smaller. Sizes are of committed rows, so a table that looks empty may be filling up, and an
/// index costs a small table little.
const FEWEST_ROWS: f64 = 1000.0;

/// The share of a table that a condition is taken to keep when nothing better is known.
const EQUAL_SHARE: f64 = 0.005;
const BETWEEN_SHARE: f64 = 0.005;
const MATCH_SHARE: f64 = 0.01;
const ONE_SIDED_SHARE: f64 = 1.0 / 3.0;
/// Likewise, that which a partial index holds. One is made to leave most rows out.
const PARTIAL_SHARE: f64 = 0.1;

/// The keys that start with `prefix`, and whose next column lies between the edges.
#[derive(Clone)]
pub(crate) struct Path<'p> {
    pub index: &'p Index,
    /// That of each of its keys, as a [`Restriction`] has it.
    positions: Vec<usize>,
    /// At most one of these has several values.
    pub prefix: Vec<Wanted<'p>>,
    pub lower: Option<Edge<'p>>,
    pub upper: Option<Edge<'p>>,
    /// For an index of lexemes, all that narrows it: each `tsquery`, after the place of the key that must match it.
    pub searches: Vec<(usize, &'p Expr)>,
    pub reverse: bool,
    /// Set if the scan is to see how much of this span its edges cover, each time that it starts, and to read the
    /// whole table if that is much. Plans are shared between values of their literals, so often only then can it tell.
    pub unless_most_of: Option<Span>,
    /// Whether the rows must come in the index's order.
    pub is_ordered: bool,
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
        let paths = Path::all(scan, restrictions).map(|mut path| {
            let edges = || path.lower.iter().chain(&path.upper);
            if path.prefix.is_empty() && edges().any(|edge| edge.value.as_constant().is_none()) {
                path.unless_most_of = Span::of(scan, path.positions[0]);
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
        let order = keys.iter().map(|key| Some((position_under(input, &key.column.into())?, key.direction)));
        let order = order.collect::<Option<Vec<_>>>()?;
        let restrictions = Restriction::of_scan(scan);
        let sorting = cost_of_scan(scan) + input.estimated_rows() * SORT * share.max(0.1);
        let paths = Path::all(scan, &restrictions).filter(|path| path.searches.is_empty()).filter_map(|mut path| {
            (path.reverse, path.is_ordered) = (path.direction_for(scan, &restrictions, &order)?, true);
            path.cost = SEEK + (path.cost - SEEK) * share;
            Some(path)
        });
        paths.filter(|path| path.cost <= sorting).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// One for each index that has all the rows which can pass the scan's filter.
    fn all(scan: &'p Scan, restrictions: &[Restriction<'p>]) -> impl Iterator<Item = Path<'p>> {
        let usable = (0..scan.indexes.len()).filter(|number| scan.can_use(*number));
        let paths = usable.map(move |number| (scan.holds_lexemes(number), Path::through(number, scan, restrictions)));
        paths.filter(|(holds_lexemes, path)| !(*holds_lexemes && path.searches.is_empty())).map(|(_, path)| path)
    }

    fn through(number: usize, scan: &'p Scan, restrictions: &[Restriction<'p>]) -> Path<'p> {
        let (index, positions) = (&scan.table.indexes[number], key_positions(scan, number));
        let mut path = Path {
            index,
            positions: Vec::new(),
            prefix: Vec::new(),
            lower: None,
            upper: None,
            searches: Vec::new(),
            reverse: false,
            unless_most_of: None,
            is_ordered: false,
            rows: 0.0,
            cost: 0.0,
        };
        let (mut seeks, mut share) = (1.0, if index.predicate.is_some() { PARTIAL_SHARE } else { 1.0 });
        let holds_lexemes = scan.holds_lexemes(number);
        for Restriction { position, test } in restrictions.iter().filter(|_| holds_lexemes) {
            if let (Some(key), Test::Matches(query)) = (positions.iter().position(|it| it == position), test) {
                path.searches.push((key, query));
                share *= MATCH_SHARE;
            }
        }
        for &position in positions.iter().filter(|_| !holds_lexemes) {
            let tests = || restrictions.iter().filter(|known| known.position == position).map(|known| &known.test);
            let may_list = path.prefix.iter().all(Wanted::is_single);
            let wanted = tests().filter_map(|test| match test {
                Test::Is(wanted) if may_list || wanted.is_single() => Some(wanted),
                _ => None,
            });
            if let Some(wanted) = wanted.min_by(|a, b| a.count().total_cmp(&b.count())) {
                seeks *= wanted.count().max(1.0);
                share *= match wanted {
                    Wanted::Null => EQUAL_SHARE,
                    Wanted::Truth(_) => 0.5,
                    _ => equal_share(scan, position),
                };
                path.prefix.push(wanted.clone());
                continue;
            }
            path.lower = tests().find_map(|test| if let Test::Above(edge) = test { Some(*edge) } else { None });
            path.upper = tests().find_map(|test| if let Test::Below(edge) = test { Some(*edge) } else { None });
            share *= path.range_share(Span::of(scan, position));
            break;
        }
        let is_whole_key = path.prefix.len() == positions.len();
        let is_one_row = is_whole_key && index.is_unique() && !path.prefix.iter().any(|is| matches!(is, Wanted::Null));
        let rows = if is_one_row { 1.0 } else { (table_rows(scan) * share).max(1.5) };
        (path.rows, path.cost) = (seeks * rows, seeks * (SEEK + rows * FETCH));
        Path { positions, ..path }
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
    fn direction_for(&self, scan: &Scan, known: &[Restriction<'_>], order: &[(usize, Direction)]) -> Option<bool> {
        let tests = |position: usize| known.iter().filter(move |it| it.position == position).map(|it| &it.test);
        let is_fixed = |position| tests(position).any(|test| matches!(test, Test::Is(wanted) if wanted.is_single()));
        let is_present = |position: usize| {
            scan.table.columns.get(position).is_some_and(|column| column.not_null)
                || tests(position).any(|test| !matches!(test, Test::Is(Wanted::Null)))
        };
        // No two rows tie on the whole of such a key, so what follows it in the order does not matter.
        let is_decisive = self.index.is_unique()
            && !self.index.timing.is_deferrable()
            && self.positions.iter().all(|position| is_present(*position));
        let mut keys = self.positions.iter().zip(&self.index.keys).filter(|(position, _)| !is_fixed(**position));
        let mut reverse = None;
        for (position, wanted) in order.iter().filter(|(position, _)| !is_fixed(*position)) {
            let Some((next, key)) = keys.next() else { return is_decisive.then(|| reverse.unwrap_or(false)) };
            let opposes = wanted.descending != key.direction.descending;
            let nulls_fit = (wanted.nulls_first != key.direction.nulls_first) == opposes || is_present(*position);
            if next != position || !nulls_fit || *reverse.get_or_insert(opposes) != opposes {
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
        let share = 1.0 / input.estimated_rows().max(1.0);
        let key = |nulls_first| SortKey { column, direction: Direction { descending, nulls_first } };
        Some((column, [false, true].into_iter().find_map(|nulls| Path::ordered(input, &[key(nulls)], share))?))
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
