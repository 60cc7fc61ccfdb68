//! What a plan's rows are, in a form that does not depend on how its text was arranged.
//!
//! A relation is a set of **sources** and a set of **terms**: each combination of the sources' rows that passes every
//! term. Filters, projections and inner joins only add to the two sets. A left join's right side is one source, which
//! depends on the others. A grouping or a limit makes one source of its whole input, less the terms that keep or drop
//! whole groups. So these two have the same source, and the second has one more term:
//!
//! ```text
//! SELECT g, sum(y) FROM a JOIN b ON a.id = b.id GROUP BY g
//! SELECT sum(y) FROM b, a WHERE g = 3 AND b.id = a.id GROUP BY g
//! ```

use std::collections::HashMap;
use std::mem::{replace, take};

use super::numbers::{Number, Numbers};
use super::values::Keys;
use crate::plan::passes_through;
use crate::{
    AggregateCall, Branch, Column, ColumnId, ColumnSet, CteId, Expr, IndexKind, Join, JoinKind, ObjectId, Plan, Scan,
    SetOperator, SortKey, TimeWindows, Window, WindowKind,
};

/// The numbers of all that one plan holds.
pub struct Reading<'p, 'n> {
    pub(super) numbers: &'n mut Numbers,
    pub(super) columns: HashMap<ColumnId, Number>,
    pub(super) exprs: HashMap<*const Expr, Number>,
    /// The columns that are nothing but an expression over others.
    pub(super) definitions: HashMap<ColumnId, &'p Expr>,
    /// The columns of enclosing rows, and those that an expression defines for itself.
    pub(super) outer: ColumnSet,
    pub(super) locals: ColumnSet,
    /// The scan of each column that is a table's own, and the primary key of each scan that has one.
    pub(super) fields: HashMap<Number, Number>,
    pub(super) primary_keys: HashMap<Number, Vec<Number>>,
    /// Of subqueries.
    pub(super) depth: usize,
    /// How many of each source the subquery at hand has had so far.
    repeats: HashMap<Number, usize>,
    places: Places,
    /// Each one's rows and columns, and whether they are in some order.
    common_tables: HashMap<CteId, (Number, Vec<Number>, bool)>,
}

#[derive(Default)]
pub struct Relation<'p> {
    pub sources: Vec<Number>,
    /// In the order in which they are tested.
    pub terms: Vec<(Number, &'p Expr)>,
    /// Pairs of values that are identical in every row.
    pub twins: Vec<(Number, Number)>,
    pub order: Order<'p>,
    /// The order that a subquery has asked for, in which a later sort leaves its ties.
    ties: Option<Number>,
}

#[derive(Clone, Copy, Default)]
pub enum Order<'p> {
    #[default]
    None,
    Sorted(&'p [SortKey]),
    /// What a window function has left behind. Nobody has asked for it.
    OfWindow(&'p [SortKey]),
    /// That in which a function gives its rows, which no key tells.
    OfElements,
}

/// For each table that is scanned more than once, which of the view's scans each of the statement's is taken for.
#[derive(Clone, Default)]
pub struct Places(Vec<(ObjectId, Vec<usize>)>);

impl<'p, 'n> Reading<'p, 'n> {
    pub fn new(numbers: &'n mut Numbers, places: Places) -> Reading<'p, 'n> {
        let (columns, exprs, definitions, outer, locals) = Default::default();
        let (fields, primary_keys, depth, repeats, common_tables) = Default::default();
        Reading {
            numbers,
            columns,
            exprs,
            definitions,
            outer,
            locals,
            fields,
            primary_keys,
            depth,
            repeats,
            places,
            common_tables,
        }
    }

    pub fn relation(&mut self, plan: &'p Plan) -> Relation<'p> {
        match plan {
            Plan::Scan(scan) if !scan.events && scan.row_id.is_none() && scan.filter.is_empty() => self.scan(scan),
            Plan::Values { columns, rows } if columns.is_empty() && rows.len() == 1 => Relation::default(),
            Plan::Values { columns, rows } => {
                let order = if rows.len() > 1 { Order::OfElements } else { Order::None };
                let rows = Vec::from_iter(rows.iter().map(|row| self.list(row)));
                let source = self.numbers.of("values", rows);
                Relation { order, ..self.listed(source, columns) }
            }
            Plan::Functions { calls, ordinality } => {
                let mut parts = Vec::new();
                for call in calls {
                    parts.extend([self.numbers.function(&call.function), self.list(&call.arguments)]);
                    let width = self.numbers.index(call.columns.len());
                    parts.push(call.columns.iter().fold(width, |all, column| self.numbers.typed(column.ty, all)));
                }
                let source = self.numbers.of("functions", parts);
                let columns = calls.iter().flat_map(|call| &call.columns).chain(ordinality);
                Relation { order: Order::OfElements, ..self.listed(source, columns) }
            }
            Plan::Filter { input, predicates } => {
                let mut relation = self.relation(input);
                predicates.iter().for_each(|term| self.add_term(&mut relation, term));
                relation
            }
            Plan::Project { input, columns } => {
                let relation = self.relation(input);
                for (column, expr) in columns.iter().filter(|entry| !passes_through(entry)) {
                    self.define(*column, expr);
                }
                relation
            }
            Plan::Join(join) if join.keys.is_empty() && !matches!(join.kind, JoinKind::Semi | JoinKind::Anti) => {
                self.join(join)
            }
            Plan::Aggregate { input, groups, aggregates } => {
                let mut input = self.relation(input);
                let keys = Vec::from_iter(groups.iter().map(|(column, key)| self.define(*column, key)));
                let (keys, is_grouped) = (self.keys(&keys, &input), !groups.is_empty());
                // With no keys there is a row even if a term drops all of the input.
                let terms = if is_grouped { self.take_settled(&mut input, &keys) } else { Vec::new() };
                let source = self.over("groups", &input, [keys.number]);
                self.aggregates(source, aggregates, &input);
                let twins = if is_grouped { input.twins } else { Vec::new() };
                Relation { sources: vec![source], terms, twins, ..Relation::default() }
            }
            Plan::GroupingSets { input, groups, aggregates, sets, masks } => {
                let input = self.relation(input);
                let keys = self.list(groups.iter().map(|(_, key)| key));
                let sets = Vec::from_iter(sets.iter().map(|set| self.indexes(set)));
                let sets = self.numbers.of("list", sets);
                let source = self.over("grouping sets", &input, [keys, sets]);
                self.aggregates(source, aggregates, &input);
                for (column, places) in masks {
                    let places = self.indexes(places);
                    self.derive(*column, "mask", source, places);
                }
                self.listed(source, groups.iter().map(|(column, _)| column))
            }
            Plan::Window(window) => self.window(window),
            Plan::TimeWindows(windows) if windows.closed_by.is_none() => self.time_windows(windows),
            Plan::DistinctOn { input, keys } => {
                let mut input = self.relation(input);
                let keys = self.columns_of(keys);
                let (keys, order) = (self.keys(&keys, &input), self.order(&input));
                let terms = self.take_settled(&mut input, &keys);
                Relation { sources: vec![self.over("distinct on", &input, [keys.number, order])], terms, ..input }
            }
            Plan::Sort { input, keys } => {
                let input = self.relation(input);
                let ties = match input.order {
                    Order::Sorted(_) => Some(self.order(&input)),
                    Order::OfWindow(_) => input.ties,
                    Order::None | Order::OfElements => None,
                };
                Relation { order: Order::Sorted(keys), ties, ..input }
            }
            Plan::Limit { input, limit, offset } if limit.is_some() || offset.is_some() => {
                self.limit("limit", input, limit.as_ref(), offset.as_ref())
            }
            Plan::LimitWithTies { input, limit, offset, .. } => self.limit("ties", input, Some(limit), offset.as_ref()),
            Plan::SetOperation { op, inputs, columns } => self.set_operation(*op, inputs, columns),
            Plan::With { id, definition, body } => {
                let branch = self.branch(definition);
                self.common_tables.insert(*id, branch);
                self.relation(body)
            }
            Plan::CteScan(scan) if let Some((rows, values, is_ordered)) = self.common_tables.get(&scan.id).cloned() => {
                let source = self.numbers.of("common table", [rows]);
                let source = self.next_of(source, None);
                scan.columns.iter().zip(values).for_each(|(column, it)| self.derive(*column, "copy", source, it));
                Relation::of(source, is_ordered)
            }
            _ => {
                let source = self.numbers.unique();
                self.listed(source, &plan.output())
            }
        }
    }

    /// One number for the rows.
    pub(super) fn sealed(&mut self, relation: &Relation<'p>) -> Number {
        let terms = self.numbers.of_set("terms", relation.terms.iter().map(|(term, _)| *term).collect());
        let sources = self.numbers.of("sources", relation.sorted_sources());
        self.numbers.of("rows", [sources, terms])
    }

    /// For whatever depends on the order of the rows. A view follows any order that has keys.
    pub(super) fn order(&mut self, relation: &Relation<'p>) -> Number {
        match relation.order {
            Order::None => self.sorted_by(&[]),
            Order::Sorted(keys) | Order::OfWindow(keys) => self.sorted_over(keys, relation),
            Order::OfElements => self.numbers.unique(),
        }
    }

    /// Reads a part of an expression that has rows or values of its own.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = take(&mut self.repeats);
        self.depth += 1;
        let result = read(self);
        (self.repeats, self.depth) = (outer, self.depth - 1);
        result
    }

    fn scan(&mut self, scan: &Scan) -> Relation<'p> {
        let id = self.numbers.index(scan.table.id.0 as usize);
        let table = self.numbers.of("table", [id]);
        let source = self.next_of(table, Some(scan.table.id));
        for (position, column) in &scan.columns {
            let field = self.field(source, *position);
            self.columns.insert(column.id, field);
            self.fields.insert(field, source);
        }
        let mut indexes = scan.table.indexes.iter();
        let primary = indexes.find(|index| index.kind == IndexKind::PrimaryKey && !index.timing.is_deferrable());
        if let Some(positions) = primary.and_then(crate::Index::columns) {
            let key = positions.into_iter().map(|position| self.field(source, position)).collect();
            self.primary_keys.insert(source, key);
        }
        Relation::of(source, false)
    }

    fn join(&mut self, join: &'p Join) -> Relation<'p> {
        let (mut left, mut right) = (self.relation(&join.left), self.relation(&join.right));
        // Functions in a select list are joined after the sort, and their rows must follow it.
        if join.lateral && matches!(left.order, Order::Sorted(_)) {
            left.sources.push(self.numbers.unique());
        }
        let is_sequenced = [left.order, right.order].iter().any(|order| matches!(order, Order::OfElements))
            || (join.lateral && !matches!(right.order, Order::None));
        if join.kind == JoinKind::Full {
            let mut both = Relation::default();
            join.predicates.iter().for_each(|term| self.add_term(&mut both, term));
            let sides = vec![self.sealed(&left), self.sealed(&right)];
            let sides = self.numbers.of_set("sides", sides);
            let source = self.over("full join", &both, [sides]);
            for (side, relation) in [(&join.left, &left), (&join.right, &right)] {
                let side_source = self.over("side", relation, [source]);
                let side_source = self.next_of(side_source, None);
                self.make_nullable(side, side_source);
            }
            return Relation::of(source, is_sequenced);
        }
        join.predicates.iter().for_each(|term| self.add_term(&mut right, term));
        if join.kind == JoinKind::Left {
            let source = self.over("left join", &right, []);
            let source = self.next_of(source, None);
            self.make_nullable(&join.right, source);
            right = Relation::of(source, false);
        }
        left.sources.extend(right.sources);
        left.terms.extend(right.terms);
        left.twins.extend(right.twins);
        Relation { order: if is_sequenced { Order::OfElements } else { Order::None }, ..left }
    }

    /// The rows stay what they are. Each call's number says which rows it sees.
    fn window(&mut self, window: &'p Window) -> Relation<'p> {
        let mut input = self.relation(&window.input);
        let (keys, terms) = (self.columns_of(&window.partition), input.terms.clone());
        let keys = self.keys(&keys, &input);
        self.take_settled(&mut input, &keys);
        let is_sorted = !window.partition.is_empty() || !window.order.is_empty();
        let order = if is_sorted { self.sorted_over(&window.order, &input) } else { self.order(&input) };
        let seen = self.over("window", &input, [keys.number, order]);
        for (column, call) in &window.calls {
            let call = self.window_call(call);
            self.derive(*column, "window result", seen, call);
        }
        let order = match input.order {
            Order::Sorted(keys) if is_sorted => Order::OfWindow(keys),
            other => other,
        };
        Relation { terms, order, ..input }
    }

    /// A row's session depends on the other rows, and its other windows on its time alone.
    fn time_windows(&mut self, windows: &'p TimeWindows) -> Relation<'p> {
        let mut input = self.relation(&windows.input);
        let mut parts = vec![self.column(windows.time.id), self.list(&windows.arguments)];
        if windows.kind == WindowKind::Session {
            let keys = self.columns_of(&windows.partition);
            parts.extend([self.numbers.of_set("keys", keys), self.sealed(&input)]);
        }
        let source = self.numbers.of(windows.kind.keyword(), parts);
        input.sources.extend(self.listed(source, [&windows.start, &windows.end]).sources);
        Relation { order: Order::None, ..input }
    }

    fn limit(
        &mut self,
        word: &'static str,
        input: &'p Plan,
        limit: Option<&'p Expr>,
        offset: Option<&'p Expr>,
    ) -> Relation<'p> {
        let input = self.relation(input);
        let parts = [self.order(&input), self.list(limit), self.list(offset)];
        Relation { sources: vec![self.over(word, &input, parts)], terms: Vec::new(), ..input }
    }

    /// The rows of `UNION ALL` do not depend on its columns, of which a query may read fewer than the view has.
    fn set_operation(&mut self, op: SetOperator, inputs: &'p [Branch], columns: &[Column]) -> Relation<'p> {
        let mut branches = Vec::from_iter(inputs.iter().map(|input| self.branch(input)));
        let word = match op {
            SetOperator::UnionAll => "union all",
            SetOperator::Intersect { all: true } => "intersect all",
            SetOperator::Intersect { all: false } => "intersect",
            SetOperator::Except { all: true } => "except all",
            SetOperator::Except { all: false } => "except",
        };
        if op == SetOperator::UnionAll {
            branches.sort_by_key(|(rows, ..)| *rows);
        }
        let values = Vec::from_iter(
            (0..columns.len())
                .map(|at| self.numbers.of("list", Vec::from_iter(branches.iter().map(|(_, values, _)| values[at])))),
        );
        let compared =
            self.numbers.of_set("set", if op == SetOperator::UnionAll { Vec::new() } else { values.clone() });
        let source = self.numbers.of(word, Vec::from_iter(branches.iter().map(|it| it.0).chain([compared])));
        let source = self.next_of(source, None);
        columns.iter().zip(values).for_each(|(column, value)| self.derive(*column, "copy", source, value));
        Relation::of(source, branches.iter().any(|(.., is_ordered)| *is_ordered))
    }

    fn branch(&mut self, branch: &'p Branch) -> (Number, Vec<Number>, bool) {
        let relation = self.relation(&branch.plan);
        (self.sealed(&relation), self.columns_of(&branch.columns), !matches!(relation.order, Order::None))
    }

    fn aggregates(&mut self, source: Number, calls: &'p [(Column, AggregateCall)], input: &Relation<'p>) {
        for (column, call) in calls {
            let call = self.aggregate(call, input);
            self.derive(*column, "result", source, call);
        }
    }

    fn add_term(&mut self, relation: &mut Relation<'p>, term: &'p Expr) {
        match term {
            Expr::And(terms) => terms.iter().for_each(|term| self.add_term(relation, term)),
            _ if *term == Expr::boolean(true) => {}
            _ => {
                relation.terms.push((self.value(term), term));
                relation.twins.extend(self.twins(term));
            }
        }
    }

    fn take_settled(&self, input: &mut Relation<'p>, keys: &Keys) -> Vec<(Number, &'p Expr)> {
        input.terms.extract_if(.., |(_, term)| self.is_settled(term, keys)).collect()
    }

    /// A computed column of an outer join's side is null in the added rows, whatever its expression would give.
    fn make_nullable(&mut self, side: &Plan, source: Number) {
        for column in side.output() {
            let value = self.column(column.id);
            self.derive(column, "or null", source, value);
            self.definitions.remove(&column.id);
        }
    }

    fn define(&mut self, column: Column, expr: &'p Expr) -> Number {
        let value = self.value(expr);
        self.columns.insert(column.id, value);
        self.definitions.insert(column.id, expr);
        value
    }

    fn derive(&mut self, column: Column, word: &'static str, source: Number, value: Number) {
        self.columns.insert(column.id, self.numbers.of(word, [source, value]));
    }

    fn over<const N: usize>(&mut self, word: &'static str, input: &Relation<'p>, parts: [Number; N]) -> Number {
        let input = self.sealed(input);
        self.numbers.of(word, Vec::from_iter([input].into_iter().chain(parts)))
    }

    /// A source whose columns are known by their places.
    fn listed<'c>(&mut self, source: Number, columns: impl IntoIterator<Item = &'c Column>) -> Relation<'p> {
        let source = self.next_of(source, None);
        for (at, column) in columns.into_iter().enumerate() {
            let field = self.field(source, at);
            self.columns.insert(column.id, field);
        }
        Relation::of(source, false)
    }

    /// Tells a source from the others like it, in this subquery and in those around it.
    fn next_of(&mut self, source: Number, table: Option<ObjectId>) -> Number {
        let count = self.repeats.entry(source).or_default();
        let earlier = replace(count, *count + 1);
        let places = self.places.0.iter().find(|(id, _)| self.depth == 0 && Some(*id) == table);
        let place = places.and_then(|(_, places)| places.get(earlier).copied()).unwrap_or(earlier);
        let place = self.indexes(&[self.depth, place]);
        self.numbers.of("one of", [source, place])
    }

    fn field(&mut self, source: Number, position: usize) -> Number {
        let position = self.numbers.index(position);
        self.numbers.of("field", [source, position])
    }

    fn indexes(&mut self, indexes: &[usize]) -> Number {
        let parts = Vec::from_iter(indexes.iter().map(|index| self.numbers.index(*index)));
        self.numbers.of("list", parts)
    }

    fn columns_of(&mut self, columns: &[Column]) -> Vec<Number> {
        columns.iter().map(|column| self.column(column.id)).collect()
    }

    fn sorted_over(&mut self, keys: &[SortKey], input: &Relation<'p>) -> Number {
        let order = self.sorted_by(keys);
        input.ties.map_or(order, |ties| self.numbers.of("then", [order, ties]))
    }

    fn sorted_by(&mut self, keys: &[SortKey]) -> Number {
        let keys = Vec::from_iter(keys.iter().map(|key| {
            let value = self.column(key.column.id);
            self.directed(value, key.direction)
        }));
        self.numbers.of("order", keys)
    }
}

impl Relation<'_> {
    pub fn sorted_sources(&self) -> Vec<Number> {
        let mut sources = self.sources.clone();
        sources.sort_unstable();
        sources
    }

    fn of(source: Number, is_sequenced: bool) -> Self {
        let order = if is_sequenced { Order::OfElements } else { Order::None };
        Relation { sources: vec![source], order, ..Relation::default() }
    }
}

impl Places {
    /// Every pairing, that of the text's order first. `tables` are sorted.
    pub fn all(tables: &[ObjectId]) -> impl Iterator<Item = Places> + use<> {
        let repeated = tables.chunk_by(|a, b| a == b).filter(|scans| scans.len() > 1);
        let first = Places(repeated.map(|scans| (scans[0], (0..scans.len()).collect())).collect());
        std::iter::successors(Some(first), |last| {
            let mut next = last.clone();
            next.0.iter_mut().any(|(_, places)| permute(places)).then_some(next)
        })
    }
}

/// Whether the aggregate lists its input's values in the order in which they come.
pub fn sees_order(call: &AggregateCall) -> bool {
    call.order_by.is_empty() && (call.function.name.ends_with("agg") || call.function.routine().is_some())
}

/// Moves on to the next arrangement. After the last it starts over, and gives false.
fn permute(places: &mut [usize]) -> bool {
    let rise = places.windows(2).rposition(|pair| pair[0] < pair[1]);
    if let Some(at) = rise {
        let larger = places.iter().rposition(|place| *place > places[at]).unwrap_or(at);
        places.swap(at, larger);
    }
    places[rise.map_or(0, |at| at + 1)..].reverse();
    rise.is_some()
}
