//! The conditions that tell where in a table to look: those that compare a column with something known beforehand.
//!
//! An expression that some index has for a key counts as one more column, with a position after the table's own.

use weir_plan::{ColumnSet, Comparison, Expr, Plan, Scan, TableKind};
use weir_types::Type;

use super::pattern::fixed_prefix;
use crate::expr::{equality_with_element, uncast};

#[derive(Clone)]
pub(crate) struct Restriction<'p> {
    /// That of the column in its table, or of the expression after them.
    pub position: usize,
    pub test: Test<'p>,
}

#[derive(Clone)]
pub(crate) enum Test<'p> {
    Is(Wanted<'p>),
    Above(Edge<'p>),
    Below(Edge<'p>),
    /// A `tsquery`.
    Matches(&'p Expr),
}

#[derive(Clone)]
pub(crate) enum Wanted<'p> {
    Null,
    Truth(bool),
    One(&'p Expr),
    List(Vec<&'p Expr>),
    /// The elements of an array.
    Elements(&'p Expr),
}

#[derive(Clone, Copy)]
pub(crate) struct Edge<'p> {
    pub value: &'p Expr,
    pub inclusive: bool,
    /// The value is a `LIKE` pattern, and the edge is that of the strings which start as it does.
    pub is_pattern: bool,
}

/// Tells the columns of one table from all else.
struct Reader<'r> {
    position: &'r dyn Fn(&Expr) -> Option<usize>,
    /// The columns that have no value until a row has been read.
    unknown: ColumnSet,
}

impl<'p> Restriction<'p> {
    pub fn of_scan(scan: &'p Scan) -> Vec<Restriction<'p>> {
        let unknown = scan.columns.iter().map(|(_, column)| column).chain(&scan.row_id).map(|column| column.id);
        let reader = Reader { position: &|expr| position_in_scan(scan, expr), unknown: unknown.collect() };
        scan.filter.iter().flat_map(|term| reader.restrictions(term)).collect()
    }

    /// What a join's conditions say of the table under `inner`, given a row of the other side.
    pub fn of_join(inner: &Plan, keys: &'p [(Expr, Expr)], predicates: &'p [Expr]) -> Vec<Restriction<'p>> {
        let unknown = inner.output().iter().map(|column| column.id).collect();
        let reader = Reader { position: &|expr| position_under(inner, expr), unknown };
        let keys = keys.iter().filter_map(|(left, right)| reader.comparison(Comparison::Equal, left, right));
        keys.chain(predicates.iter().flat_map(|term| reader.restrictions(term))).collect()
    }

    pub fn is_of_column(&self, scan: &Scan) -> bool {
        self.position < scan.table.columns.len()
    }
}

impl Wanted<'_> {
    pub fn is_single(&self) -> bool {
        matches!(self, Wanted::Null | Wanted::Truth(_) | Wanted::One(_))
    }

    /// The likely number of values.
    pub fn count(&self) -> f64 {
        match self {
            Wanted::Null | Wanted::Truth(_) | Wanted::One(_) => 1.0,
            Wanted::List(list) => list.len() as f64,
            Wanted::Elements(Expr::Array(list, _)) => list.len() as f64,
            Wanted::Elements(array) => {
                array.as_constant().and_then(|value| value.as_array()).map_or(10, <[_]>::len) as f64
            }
        }
    }
}

/// The scan of a stored table that `plan` only filters and projects.
pub(super) fn scan_under(plan: &Plan) -> Option<&Scan> {
    match plan {
        Plan::Scan(scan) => (!scan.events && scan.table.kind != TableKind::System).then_some(scan),
        Plan::Filter { input, .. } | Plan::Project { input, .. } => scan_under(input),
        _ => None,
    }
}

/// Which column of the table of [`scan_under`] an expression over the output of `plan` is.
pub(super) fn position_under(plan: &Plan, expr: &Expr) -> Option<usize> {
    match plan {
        Plan::Scan(scan) => position_in_scan(scan, expr),
        Plan::Filter { input, .. } => position_under(input, expr),
        Plan::Project { input, columns } => match uncast(expr).as_column() {
            Some(wanted) => position_under(input, &columns.iter().find(|(column, _)| column.id == wanted.id)?.1),
            None => position_under(input, expr),
        },
        _ => None,
    }
}

/// The position of each key of the scan's index with this number.
pub(super) fn key_positions(scan: &Scan, index: usize) -> Vec<usize> {
    let position = |key: &Expr| match uncast(key).as_column() {
        Some(column) => column.id.0 as usize,
        None => {
            let earlier = scan.indexes.iter().flat_map(|index| &index.keys).take_while(|other| *other != key);
            scan.table.columns.len() + earlier.count()
        }
    };
    scan.indexes[index].keys.iter().map(position).collect()
}

fn position_in_scan(scan: &Scan, expr: &Expr) -> Option<usize> {
    if uncast(expr).as_column().is_some() {
        return scan.position_of(uncast(expr));
    }
    let mut keys = scan.indexes.iter().enumerate().flat_map(|(number, index)| {
        let computed = index.keys.iter().enumerate().filter(|(_, key)| key.as_column().is_none());
        computed.map(move |(place, _)| (number, place))
    });
    let is_key = |(index, key): &(usize, usize)| [expr, uncast(expr)].iter().any(|it| scan.is_key(*index, *key, it));
    keys.find(is_key).map(|(index, key)| key_positions(scan, index)[key])
}

impl Reader<'_> {
    fn restrictions<'p>(&self, term: &'p Expr) -> impl Iterator<Item = Restriction<'p>> + use<'p> {
        let lists = if let Expr::Or(terms) = term { self.alternatives(terms) } else { Vec::new() };
        self.term(term).into_iter().chain(self.pattern(term).into_iter().flatten()).chain(lists)
    }

    /// `name LIKE 'ab%'` lies from `ab` up to `ac`.
    fn pattern<'p>(&self, term: &'p Expr) -> Option<[Restriction<'p>; 2]> {
        let Expr::Call { function, arguments, .. } = term else { return None };
        let ("~~", [input, value]) = (function.name, &arguments[..]) else { return None };
        let starts_open = value.as_constant().and_then(|it| it.as_str()).is_some_and(|it| fixed_prefix(it).is_empty());
        if !matches!(input.ty(), Type::Text | Type::Varchar(_) | Type::Name) || starts_open || !self.is_known(value) {
            return None;
        }
        let (position, edge) = (self.column(input)?, |inclusive| Edge { value, inclusive, is_pattern: true });
        Some([Test::Above(edge(true)), Test::Below(edge(false))].map(|test| Restriction { position, test }))
    }

    fn term<'p>(&self, term: &'p Expr) -> Option<Restriction<'p>> {
        if let Some((vector, query)) = term.as_text_match() {
            let position = self.column(vector).filter(|_| self.is_known(query))?;
            return Some(Restriction { position, test: Test::Matches(query) });
        }
        let (position, wanted) = match term {
            Expr::Compare { op, left, right } => return self.comparison(*op, left, right),
            Expr::IsNull(input) => (self.column(input)?, Wanted::Null),
            Expr::InList { input, list } => {
                let position = self.column(input)?;
                list.iter().all(|item| self.is_known(item)).then(|| (position, Wanted::List(list.iter().collect())))?
            }
            Expr::AnyElement { element, array, test } if self.is_known(array) => {
                (self.column(equality_with_element(*element, test)?)?, Wanted::Elements(array))
            }
            Expr::Not(input) => (self.column(input)?, Wanted::Truth(false)),
            _ => (self.column(term)?, Wanted::Truth(true)),
        };
        Some(Restriction { position, test: Test::Is(wanted) })
    }

    fn comparison<'p>(&self, op: Comparison, left: &'p Expr, right: &'p Expr) -> Option<Restriction<'p>> {
        let (position, op, value) = match self.column(left) {
            Some(position) => (position, op, right),
            None => (self.column(right)?, op.flipped(), left),
        };
        let inclusive = matches!(op, Comparison::LessOrEqual | Comparison::GreaterOrEqual);
        let edge = Edge { value, inclusive, is_pattern: false };
        let test = match op {
            Comparison::Equal => Test::Is(Wanted::One(value)),
            Comparison::Greater | Comparison::GreaterOrEqual => Test::Above(edge),
            Comparison::Less | Comparison::LessOrEqual => Test::Below(edge),
            Comparison::NotEqual | Comparison::Same => return None,
        };
        self.is_known(value).then_some(Restriction { position, test })
    }

    /// `a = 1 OR a IN (2, 3)` is a list, and `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` implies two.
    fn alternatives<'p>(&self, terms: &'p [Expr]) -> Vec<Restriction<'p>> {
        let mut alternatives = terms.iter().map(|term| self.lists(term));
        let mut shared = alternatives.next().unwrap_or_default();
        while !shared.is_empty()
            && let Some(lists) = alternatives.next()
        {
            shared.retain_mut(|(position, all)| {
                let same = lists.iter().find(|(other, _)| other == position);
                same.map(|(_, values)| all.extend(values)).is_some()
            });
        }
        let restriction = |(position, all)| Restriction { position, test: Test::Is(Wanted::List(all)) };
        shared.into_iter().map(restriction).collect()
    }

    /// The positions that an alternative holds to some values, with those values.
    fn lists<'p>(&self, alternative: &'p Expr) -> Vec<(usize, Vec<&'p Expr>)> {
        let terms = if let Expr::And(terms) = alternative { &terms[..] } else { std::slice::from_ref(alternative) };
        let mut lists = Vec::new();
        for Restriction { position, test } in terms.iter().flat_map(|term| self.restrictions(term)) {
            match test {
                _ if lists.iter().any(|(known, _)| *known == position) => {}
                Test::Is(Wanted::One(value)) => lists.push((position, vec![value])),
                Test::Is(Wanted::List(values)) => lists.push((position, values)),
                _ => {}
            }
        }
        lists
    }

    fn column(&self, expr: &Expr) -> Option<usize> {
        (self.position)(expr)
    }

    fn is_known(&self, expr: &Expr) -> bool {
        !expr.has_subquery() && !expr.is_volatile() && expr.columns().is_disjoint(&self.unknown)
    }
}
