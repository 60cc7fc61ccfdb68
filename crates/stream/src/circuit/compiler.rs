//! Walks the typed plan from the top, and tells each node which of its columns are needed, so that scans read no
//! others and joins keep no others.

use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::FixedContext;
use weir_plan::{Branch, Column, ColumnId, ColumnSet, CteId, Expr, JoinKind, ObjectId, Plan, SetOperator, SortKey};
use weir_types::{Error, Result, Type, error};

use super::{Clock, Domain, Floors, Formula, Gate, Promise, refusal};
use crate::operator::{self, Common, Cut, Operator};
use crate::rows::Order;

/// A common table may get its own operators at each use, so a short query could ask for very many.
const MOST_OPERATORS: usize = 10_000;
/// Each keeps the values of those before it.
const MOST_SUBQUERIES: usize = 300;

pub struct Compiler {
    /// Has the view's time zone.
    pub context: Arc<FixedContext>,
    /// Those of the streams, and of the views over streams, that the query reads.
    pub promises: HashMap<ObjectId, Arc<Promise>>,
    /// How many scans of those it has compiled.
    pub streams: usize,
    /// Whether it reads a table as of an event's commit.
    pub looks_up: bool,
    /// Whether a join frees rows that a late row could have met.
    pub meets_late: bool,
    /// The columns that are kept whether or not they are read, to tell one event from another.
    pub(super) telling: ColumnSet,
    /// By the first column of a set-returning call, the slot that has all its rows.
    pub(super) gathered: HashMap<ColumnId, usize>,
    pub(super) clock: Clock,
    slots: usize,
    operators: usize,
    subqueries: usize,
    common_tables: HashMap<CteId, Rc<Branch>>,
    shared: HashMap<CteId, Common>,
    /// That of the subquery at hand. The rows of every node that is compiled carry its columns.
    domain: Option<Domain>,
    /// That of the row which `VALUES` and functions are computed for.
    row_flow: Option<Flow>,
    /// What each column is, in words that do not depend on how the planner numbers columns.
    origins: HashMap<ColumnId, String>,
    layout: String,
}

pub struct Node {
    pub operator: Box<dyn Operator>,
    pub flow: Flow,
    /// Those of the needed columns that it gives.
    pub columns: ColumnSet,
    pub floors: Floors,
    /// Only from [`Compiler::plan_open`].
    pub gate: Option<Gate>,
}

/// What is known of the rows that an operator emits.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    /// Some stand for single rows of a stream.
    pub events: bool,
    /// Some are taken back later.
    pub retracts: bool,
}

impl Compiler {
    pub(super) fn new(slots: usize, context: FixedContext, promises: HashMap<ObjectId, Arc<Promise>>) -> Compiler {
        let context = Arc::new(context);
        let (common_tables, shared, domain, row_flow, origins, layout) = Default::default();
        let (streams, looks_up, meets_late, clock, operators, subqueries) = Default::default();
        Compiler {
            context,
            promises,
            streams,
            looks_up,
            meets_late,
            telling: ColumnSet::new(),
            gathered: HashMap::default(),
            clock,
            slots,
            operators,
            subqueries,
            common_tables,
            shared,
            domain,
            row_flow,
            origins,
            layout,
        }
    }

    /// `needed` may also name columns that `plan` does not output.
    pub fn plan(&mut self, plan: &Plan, needed: ColumnSet) -> Result<Node> {
        let node = self.plan_open(plan, needed)?;
        operator::gated(self, node)
    }

    /// Likewise, for an operator that passes a [`Gate`] on or sees to it.
    pub fn plan_open(&mut self, plan: &Plan, mut needed: ColumnSet) -> Result<Node> {
        self.count_operators(1)?;
        let shared = ColumnSet::from_iter(self.domain.iter().flat_map(Domain::ids));
        needed.extend(shared.iter().chain(&self.telling));
        self.note_lookups(plan);
        let columns = &given(plan, &needed) | &shared;
        let node = match self.domain.clone() {
            Some(domain) => self.correlated(plan, &domain, needed),
            None => self.node(plan, needed),
        };
        Ok(Node { columns, ..node? })
    }

    pub fn count_operators(&mut self, count: usize) -> Result<()> {
        self.operators += count;
        if self.operators > MOST_OPERATORS {
            return Err(error!(STATEMENT_TOO_COMPLEX, "a live view can have at most {MOST_OPERATORS} operators"));
        }
        Ok(())
    }

    /// The domain is joined in as high up as possible: just above the first rows that do not depend on it.
    fn correlated(&mut self, plan: &Plan, domain: &Domain, needed: ColumnSet) -> Result<Node> {
        let unfiltered;
        let (rows, terms) = match plan {
            Plan::Values { columns, rows } if columns.is_empty() && rows.len() == 1 => {
                return Ok(operator::entries(domain));
            }
            _ if plan.free_columns().is_empty() => (plan, &[][..]),
            Plan::Filter { input, predicates } if input.free_columns().is_empty() => (&**input, &predicates[..]),
            Plan::Scan(scan) => {
                unfiltered = Plan::Scan(weir_plan::Scan { filter: Vec::new(), ..scan.clone() });
                (&unfiltered, &scan.filter[..])
            }
            Plan::Values { .. } | Plan::Functions { .. } => return operator::over_one_row(self, plan, needed),
            _ => return self.node(plan, needed),
        };
        let rows = self.within(None, |compiler| compiler.plan(rows, with_columns(needed.clone(), terms)))?;
        operator::correlate(self, domain, rows, terms, needed)
    }

    fn node(&mut self, plan: &Plan, needed: ColumnSet) -> Result<Node> {
        match plan {
            Plan::Scan(scan) => operator::scan(self, scan, needed),
            Plan::Values { .. } | Plan::Functions { .. } if node_needs_state(plan) => {
                operator::over_one_row(self, plan, needed)
            }
            Plan::Functions { .. } if !self.is_for_each_row() && !super::lookups::consulting_calls(plan).is_empty() => {
                operator::over_one_row(self, plan, needed)
            }
            Plan::Values { columns, rows } => operator::values(self, columns, rows),
            Plan::Functions { calls, ordinality } => operator::functions(self, calls, *ordinality),
            Plan::Filter { input, predicates } => {
                let needed = with_columns(needed, predicates);
                let input = match &**input {
                    Plan::Window(window) if self.domain.is_none() => {
                        let columns = given(input, &needed);
                        Node { columns, ..operator::window(self, window, predicates, needed)? }
                    }
                    _ => self.plan_open(input, needed)?,
                };
                operator::filter(self, input, predicates)
            }
            Plan::Project { input, columns } => operator::project(self, input, columns, &needed),
            Plan::Join(join) if join.as_of_event => operator::lookup(self, join, needed),
            Plan::Join(join) => operator::join(self, join, needed),
            Plan::Aggregate { input, groups, aggregates } => operator::aggregate(self, input, groups, aggregates),
            Plan::GroupingSets { input, groups, aggregates, sets, masks } => {
                operator::grouping_sets(self, input, groups, aggregates, sets, masks, &needed)
            }
            Plan::SetOperation { op: SetOperator::UnionAll, inputs, columns } => {
                operator::union(self, inputs, columns, &needed)
            }
            Plan::SetOperation { op, inputs, columns } => operator::set_operation(self, *op, inputs, columns),
            Plan::With { definition, .. } if definition.plan.writes() => Err(refusal("a statement that writes")),
            Plan::With { id, definition, body } => {
                self.common_tables.insert(*id, Rc::new(definition.clone()));
                self.shared.remove(id);
                self.plan(body, needed)
            }
            Plan::CteScan(scan) => {
                let definition = self.common_tables.get(&scan.id).cloned();
                let definition = definition.ok_or_else(|| Error::internal("a common table has no definition"))?;
                if self.domain.is_some() || !self.telling.is_empty() || !Common::suits(&definition.plan) {
                    return operator::union(self, [definition], &scan.columns, &needed);
                }
                let common = self.shared.remove(&scan.id).map_or_else(|| Common::new(self, &definition), Ok)?;
                let node = common.read(self, &definition, &scan.columns);
                self.shared.insert(scan.id, common);
                Ok(node)
            }
            // Whatever cares about the order finds it by `ordering`.
            Plan::Sort { input, .. } => self.plan(input, needed),
            Plan::DistinctOn { input, keys } => {
                let cut = Cut { offset: 0, limit: 1, has_ties: false };
                operator::ranked(self, input, keys, &ordering(input), cut, needed)
            }
            Plan::Limit { input, limit, offset } => {
                operator::limit(self, input, [limit.as_ref(), offset.as_ref()], None, needed)
            }
            Plan::LimitWithTies { input, limit, offset, keys } => {
                operator::limit(self, input, [Some(limit), offset.as_ref()], Some(keys), needed)
            }
            Plan::Window(window) => operator::window(self, window, &[], needed),
            Plan::TimeWindows(windows) => operator::time_windows(self, windows, needed),
            Plan::Relational(call) => Err(refusal(format_args!("function {}", call.function.name))
                .with_hint("CREATE MATCHER keeps the duplicates of a table current.")),
            Plan::Recursive { .. } => Err(refusal("a recursive query")),
            Plan::RemoteRead(_) | Plan::RemoteWrite(_) => Err(refusal("a remote table")),
            Plan::Insert { .. } | Plan::Modify(_) | Plan::Merge(_) => Err(refusal("writing or locking rows")),
        }
    }

    pub fn domain(&self) -> Option<&Domain> {
        self.domain.as_ref()
    }

    pub fn domain_slots(&self) -> Vec<usize> {
        self.domain.as_ref().map(Domain::slots).unwrap_or_default()
    }

    pub fn within<T>(&mut self, domain: Option<Domain>, compile: impl FnOnce(&mut Compiler) -> T) -> T {
        let outer = std::mem::replace(&mut self.domain, domain);
        let compiled = compile(self);
        self.domain = outer;
        compiled
    }

    /// Compiles what is computed afresh for each row of `flow`, which is then in the frame.
    pub fn for_each_row<T>(&mut self, flow: Flow, compile: impl FnOnce(&mut Compiler) -> T) -> T {
        let outer = self.row_flow.replace(flow);
        let compiled = self.within(None, compile);
        self.row_flow = outer;
        compiled
    }

    pub fn row_flow(&self) -> Flow {
        self.row_flow.unwrap_or_default()
    }

    /// Whether what it compiles is computed afresh for each row, and so can keep nothing.
    pub(super) fn is_for_each_row(&self) -> bool {
        self.row_flow.is_some()
    }

    /// A column that the plan does not have.
    pub fn fresh(&mut self, ty: Type) -> Column {
        let column = Column { id: ColumnId(self.slots as u32), ty };
        self.slots += 1;
        self.define(column, ty.to_string());
        column
    }

    /// Likewise, for the numbers of a new domain.
    pub fn domain_number(&mut self) -> Result<Column> {
        self.subqueries += 1;
        if self.subqueries > MOST_SUBQUERIES {
            return Err(error!(STATEMENT_TOO_COMPLEX, "a live view can have at most {MOST_SUBQUERIES} subqueries"));
        }
        Ok(self.fresh(Type::Int8))
    }

    /// Compiles expressions that may hold subqueries, for which it adds to `input`.
    pub fn formulas_over<'e>(
        &mut self,
        input: &mut Node,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Formula>> {
        self.filtered_formulas(input, None, exprs).map(|(_, formulas)| formulas)
    }

    /// Likewise for a filter, and for what is evaluated only where that holds.
    pub fn filtered_formulas<'e>(
        &mut self,
        input: &mut Node,
        filter: Option<&Expr>,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<(Option<Formula>, Vec<Formula>)> {
        let mut prepare = |expr: &Expr, guard: Option<&Expr>| {
            let expr = self.unnested(input, expr, guard)?;
            self.recalled(input, expr, guard)
        };
        let filter = filter.map(|filter| prepare(filter, None)).transpose()?;
        let exprs = exprs.into_iter().map(|expr| prepare(expr, filter.as_ref())).collect::<Result<Vec<_>>>()?;
        Ok((filter.map(|filter| self.formula(&filter, input.flow)).transpose()?, self.formulas(&exprs, input.flow)?))
    }

    /// Compiles an expression over the rows of `flow`.
    pub fn formula(&mut self, expr: &Expr, flow: Flow) -> Result<Formula> {
        self.check_lookups(expr, flow)?;
        let formula = Formula::compile(expr, flow)?;
        if let Formula::Computed { scalar, .. } = &formula {
            self.slots = self.slots.max(scalar.slots());
        }
        Ok(formula)
    }

    pub fn formulas<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, flow: Flow) -> Result<Vec<Formula>> {
        exprs.into_iter().map(|expr| self.formula(expr, flow)).collect()
    }

    /// Says what a new column is, and gives its slot.
    pub fn define(&mut self, column: Column, origin: String) -> usize {
        self.origins.insert(column.id, origin);
        column.id.0 as usize
    }

    /// What the value of `expr` is, for the layout.
    pub fn describe(&self, expr: &Expr) -> String {
        let known = expr.as_column().and_then(|column| self.origins.get(&column.id));
        known.cloned().unwrap_or_else(|| expr.ty().to_string())
    }

    /// Adds to the layout that `part` of an operator's state holds these things.
    pub fn lay_out(&mut self, part: &str, contents: &[String]) {
        let _ = write!(self.layout, "{part}({});", contents.join(","));
    }

    /// Likewise for columns, whose slots it gives.
    pub fn keep(&mut self, part: &str, columns: impl IntoIterator<Item = ColumnId>) -> Vec<usize> {
        let describe = |id: ColumnId| (id.0 as usize, self.origins.get(&id).cloned().unwrap_or_default());
        let (slots, origins): (Vec<usize>, Vec<String>) = columns.into_iter().map(describe).unzip();
        self.lay_out(part, &origins);
        slots
    }

    /// Likewise for rows in order: the keys, and then the rest of `columns`.
    pub fn keep_sorted(&mut self, keys: &[SortKey], columns: &ColumnSet) -> (Vec<usize>, Order) {
        let first = Vec::from_iter(keys.iter().map(|key| key.column.id));
        self.lay_out("order", &Vec::from_iter(keys.iter().map(|key| key.direction.suffix().to_owned())));
        let slots = self.keep("rows", first.iter().chain(columns.iter().filter(|id| !first.contains(id))).copied());
        (slots, keys.iter().map(|key| key.direction).collect())
    }

    /// Likewise for the keys of a partition. Each entry of a domain has its own.
    pub fn partition(&mut self, keys: &[Column]) -> Vec<usize> {
        let number = self.domain.as_ref().map(|domain| domain.number);
        self.keep("partition", keys.iter().chain(&number).map(|column| column.id))
    }

    /// The length of the frame, the layout and the clock.
    pub(super) fn finish(self) -> (usize, String, Clock) {
        (self.slots, self.layout, self.clock)
    }
}

impl Node {
    pub fn new(operator: impl Operator + 'static, flow: Flow) -> Node {
        Node { operator: Box::new(operator), flow, columns: ColumnSet::new(), floors: Floors::new(), gate: None }
    }

    /// Moves the node out, leaving one with no rows.
    #[must_use]
    pub fn take(&mut self) -> Node {
        std::mem::replace(self, operator::nothing())
    }
}

impl Flow {
    /// That of rows which come from both.
    #[must_use]
    pub fn merged(self, other: Flow) -> Flow {
        Flow { events: self.events || other.events, retracts: self.retracts || other.retracts }
    }
}

/// Adds the columns that `exprs` read.
pub fn with_columns<'e>(mut columns: ColumnSet, exprs: impl IntoIterator<Item = &'e Expr>) -> ColumnSet {
    columns.extend(exprs.into_iter().flat_map(Expr::columns));
    columns
}

/// Those of `needed` that the plan outputs, or is ordered by.
fn given(plan: &Plan, needed: &ColumnSet) -> ColumnSet {
    let visible = plan.output().into_iter().chain(ordering(plan).into_iter().map(|key| key.column));
    visible.map(|column| column.id).filter(|id| needed.contains(id)).collect()
}

/// The order in which a query would get the plan's rows. A projection may hide its keys, but gives them if they are
/// needed.
pub fn ordering(plan: &Plan) -> Vec<SortKey> {
    match plan {
        // A sort leaves its ties as they came.
        Plan::Sort { input, keys } => {
            let is_new = |inner: &SortKey| keys.iter().all(|key| key.column != inner.column);
            keys.iter().copied().chain(ordering(input).into_iter().filter(is_new)).collect()
        }
        Plan::Project { input, .. }
        | Plan::Filter { input, .. }
        | Plan::Limit { input, .. }
        | Plan::LimitWithTies { input, .. }
        | Plan::DistinctOn { input, .. }
        | Plan::With { body: input, .. } => ordering(input),
        Plan::Window(window) => ordering(&window.input),
        Plan::Join(join) if join.lateral => match join.kind {
            JoinKind::Inner | JoinKind::Left => [ordering(&join.left), ordering(&join.right)].concat(),
            _ => ordering(&join.left),
        },
        _ => Vec::new(),
    }
}

/// Whether its value for a row can change while that row does not.
pub fn needs_state(expr: &Expr) -> bool {
    expr.has_subquery() || expr.moves()
}

/// Whether that of one of the node's own expressions can.
pub fn node_needs_state(plan: &Plan) -> bool {
    let mut found = false;
    plan.for_each_expr(&mut |expr| found |= needs_state(expr));
    found
}
