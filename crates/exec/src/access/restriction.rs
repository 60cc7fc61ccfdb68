//! The conditions that tell where in a table to look: those that compare a column with something known beforehand.

use weir_plan::{ColumnId, ColumnSet, Comparison, Expr, Plan, Scan, TableKind};

use crate::expr::{equality_with_element, uncast};

#[derive(Clone)]
pub(crate) struct Restriction<'p> {
    /// That of the column in its table.
    pub position: usize,
    pub test: Test<'p>,
}

#[derive(Clone)]
pub(crate) enum Test<'p> {
    Is(Wanted<'p>),
    Above(Edge<'p>),
    Below(Edge<'p>),
}

#[derive(Clone)]
pub(crate) enum Wanted<'p> {
    Null,
    One(&'p Expr),
    List(Vec<&'p Expr>),
    /// The elements of an array.
    Elements(&'p Expr),
}

#[derive(Clone, Copy)]
pub(crate) struct Edge<'p> {
    pub value: &'p Expr,
    pub inclusive: bool,
}

/// Tells the columns of one table from all else.
struct Reader<'r> {
    position: &'r dyn Fn(ColumnId) -> Option<usize>,
    /// The columns that have no value until a row has been read.
    unknown: ColumnSet,
}

impl<'p> Restriction<'p> {
    pub fn of_scan(scan: &'p Scan) -> Vec<Restriction<'p>> {
        let unknown = scan.columns.iter().map(|(_, column)| column).chain(&scan.row_id).map(|column| column.id);
        let reader = Reader { position: &|id| position_in_scan(scan, id), unknown: unknown.collect() };
        scan.filter.iter().filter_map(|term| reader.term(term)).collect()
    }

    /// What a join's conditions say of the table under `inner`, given a row of the other side.
    pub fn of_join(inner: &Plan, keys: &'p [(Expr, Expr)], predicates: &'p [Expr]) -> Vec<Restriction<'p>> {
        let unknown = inner.output().iter().map(|column| column.id).collect();
        let reader = Reader { position: &|id| position_under(inner, id), unknown };
        let keys = keys.iter().filter_map(|(left, right)| reader.comparison(Comparison::Equal, left, right));
        keys.chain(predicates.iter().filter_map(|term| reader.term(term))).collect()
    }
}

impl Wanted<'_> {
    pub fn is_single(&self) -> bool {
        matches!(self, Wanted::Null | Wanted::One(_))
    }

    /// The likely number of values.
    pub fn count(&self) -> f64 {
        match self {
            Wanted::Null | Wanted::One(_) => 1.0,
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

/// Which column of the table of [`scan_under`] an output of `plan` is.
pub(super) fn position_under(plan: &Plan, id: ColumnId) -> Option<usize> {
    match plan {
        Plan::Scan(scan) => position_in_scan(scan, id),
        Plan::Filter { input, .. } => position_under(input, id),
        Plan::Project { input, columns } => {
            let (_, source) = columns.iter().find(|(column, _)| column.id == id)?;
            position_under(input, uncast(source).as_column()?.id)
        }
        _ => None,
    }
}

fn position_in_scan(scan: &Scan, id: ColumnId) -> Option<usize> {
    scan.columns.iter().find(|(_, column)| column.id == id).map(|(position, _)| *position)
}

impl Reader<'_> {
    fn term<'p>(&self, term: &'p Expr) -> Option<Restriction<'p>> {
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
            Expr::Or(terms) => self.alternatives(terms)?,
            _ => return None,
        };
        Some(Restriction { position, test: Test::Is(wanted) })
    }

    fn comparison<'p>(&self, op: Comparison, left: &'p Expr, right: &'p Expr) -> Option<Restriction<'p>> {
        let (position, op, value) = match self.column(left) {
            Some(position) => (position, op, right),
            None => (self.column(right)?, op.flipped(), left),
        };
        let edge = Edge { value, inclusive: matches!(op, Comparison::LessOrEqual | Comparison::GreaterOrEqual) };
        let test = match op {
            Comparison::Equal => Test::Is(Wanted::One(value)),
            Comparison::Greater | Comparison::GreaterOrEqual => Test::Above(edge),
            Comparison::Less | Comparison::LessOrEqual => Test::Below(edge),
            Comparison::NotEqual | Comparison::Same => return None,
        };
        self.is_known(value).then_some(Restriction { position, test })
    }

    /// `a = 1 OR a IN (2, 3)` is a list.
    fn alternatives<'p>(&self, terms: &'p [Expr]) -> Option<(usize, Wanted<'p>)> {
        let (mut shared, mut all) = (None, Vec::new());
        for term in terms {
            let Restriction { position, test } = self.term(term)?;
            match test {
                _ if *shared.get_or_insert(position) != position => return None,
                Test::Is(Wanted::One(value)) => all.push(value),
                Test::Is(Wanted::List(values)) => all.extend(values),
                _ => return None,
            }
        }
        Some((shared?, Wanted::List(all)))
    }

    fn column(&self, expr: &Expr) -> Option<usize> {
        (self.position)(uncast(expr).as_column()?.id)
    }

    fn is_known(&self, expr: &Expr) -> bool {
        !expr.has_subquery() && !expr.is_volatile() && expr.columns().is_disjoint(&self.unknown)
    }
}
