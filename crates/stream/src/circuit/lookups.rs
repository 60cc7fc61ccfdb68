//! Where a view may call a user's function that reads tables: for a stream's rows, which look them up once, as they come.
//! A built-in function that consults a table may also be called in a view with no stream, which then follows that table.

use weir_functions::{Context, FunctionRef};
use weir_plan::{Column, Expr, Join, JoinKind, Plan, TableCall};
use weir_types::{Result, Type};

use super::{Compiler, Flow, Formula, Node, needs_state, refusal};
use crate::operator;

/// What is remembered is never computed to take a row out.
const ONCE: Flow = Flow { events: true, retracts: false };

impl Compiler {
    /// Whether the expression calls such a function.
    pub fn has_lookup(&self, expr: &Expr) -> bool {
        self.context.routines().is_some()
            && expr.contains(&|part| matches!(part, Expr::Call { function, .. } if self.lookup(function).is_some()))
    }

    /// `flow` is that of the rows which the function is called for.
    pub fn check_lookup(&self, function: &FunctionRef, flow: Flow) -> Result<()> {
        let Some(name) = self.lookup(function) else { return Ok(()) };
        let (detail, hint) = match flow {
            Flow { events: true, retracts: false } if self.domain().is_none() => return Ok(()),
            Flow { events: true, .. } => (
                "Here it would not be called just once for each of the stream's rows.",
                "Call it in the select list of a subquery in FROM that reads only the stream.",
            ),
            Flow { events: false, .. } if function.is_consulting() => (
                "Here a change of the table that it is given would leave the view stale.",
                "Call it for a stream's rows, or else in the select list or WHERE of a live view with no stream.",
            ),
            Flow { events: false, .. } => (
                "Unless it is called for a stream's rows, a change of those tables would leave the view stale.",
                "Write its query as a subquery or a join.",
            ),
        };
        let error = refusal(format_args!("this call of function {name}, which reads tables,"));
        Err(error.with_detail(detail).with_hint(hint))
    }

    pub(super) fn check_lookups(&self, expr: &Expr, flow: Flow) -> Result<()> {
        let mut outcome =
            if let Expr::Call { function, .. } = expr { self.check_lookup(function, flow) } else { Ok(()) };
        expr.for_each_child(&mut |child| {
            if outcome.is_ok() {
                outcome = self.check_lookups(child, flow);
            }
        });
        outcome
    }

    /// What an event has found is remembered by all its columns, since those that decide when it goes must tell it from
    /// the others.
    pub(super) fn note_lookups(&mut self, plan: &Plan) {
        let mut has_any = false;
        plan.for_each_expr(&mut |expr| has_any |= self.has_lookup(expr));
        if has_any {
            plan.for_each_input(&mut |input| self.telling.extend(input.output_ids()));
        }
        if let Plan::Join(join @ Join { lateral: true, .. }) = plan
            && !self.promises.is_empty()
            && !consulting_calls(&join.right).is_empty()
        {
            self.telling.extend(join.left.output_ids());
        }
    }

    /// Gives `expr` as it reads over `input`, with its value remembered if its rows may be taken back. It is evaluated only
    /// where `guard` holds.
    pub(super) fn recalled(&mut self, input: &mut Node, expr: Expr, guard: Option<&Expr>) -> Result<Expr> {
        let has_own_rows = self.domain().is_none() && !self.row_flow().events;
        let follows = self.promises.is_empty()
            && !self.is_for_each_row()
            && expr.contains(&Expr::consults)
            && !self.has_other_lookup(&expr);
        if !(has_own_rows && (follows || (input.flow.events && input.flow.retracts && self.has_lookup(&expr)))) {
            return Ok(expr);
        }
        let (ty, otherwise) = (expr.ty(), Box::new(Expr::null(expr.ty())));
        let guarded = match guard {
            Some(guard) => Expr::Case { branches: vec![(guard.clone(), expr)], otherwise, ty },
            None => expr,
        };
        let remember = if follows { operator::consulting } else { operator::recall };
        let formula = self.formula(&guarded, ONCE)?;
        remember(self, input, formula, ty).map(Expr::from)
    }

    /// Likewise for each set-returning function in `plan` that consults a table, where `plan` is computed for each row of
    /// `input`. All the rows of a call are remembered as one value, which the call then only unpacks.
    pub fn gather(&mut self, input: &mut Node, plan: &Plan) -> Result<()> {
        let follows = self.promises.is_empty();
        let recalls = self.domain().is_none() && input.flow.events && input.flow.retracts;
        if !(follows || recalls) {
            return Ok(());
        }
        for call in consulting_calls(plan) {
            if follows && call.arguments.iter().any(|argument| self.has_other_lookup(argument)) {
                continue;
            }
            let formula = Formula::gathering(call, self.formulas(&call.arguments, ONCE)?);
            let remember = if follows { operator::consulting } else { operator::recall };
            let rows = remember(self, input, formula, Type::Void)?;
            self.gathered.extend(call.columns.first().map(|column| (column.id, rows.id.0 as usize)));
        }
        Ok(())
    }

    /// The slot that has all the rows of the call, if they have been gathered.
    pub fn take_gathered(&mut self, call: &TableCall) -> Option<usize> {
        self.gathered.remove(&call.columns.first()?.id)
    }

    /// Whether the expression calls a user's function that reads tables.
    fn has_other_lookup(&self, expr: &Expr) -> bool {
        expr.contains(
            &|part| matches!(part, Expr::Call { function, .. } if !part.consults() && self.lookup(function).is_some()),
        )
    }

    /// Moves each such call beneath the joins that it reads only a stream's side of. A row that a join revises then keeps
    /// what it has found.
    pub(super) fn sink_lookups(&mut self, plan: &mut Plan) {
        plan.for_each_input_mut(&mut |input| self.sink_lookups(input));
        match plan {
            Plan::Project { input, columns } => columns.iter_mut().for_each(|(_, expr)| self.sink(expr, input)),
            Plan::Aggregate { input, groups, aggregates } => {
                let unfiltered = aggregates.iter_mut().filter(|(_, call)| call.filter.is_none());
                let arguments = unfiltered.flat_map(|(_, call)| &mut call.arguments);
                groups.iter_mut().map(|(_, key)| key).chain(arguments).for_each(|expr| self.sink(expr, input));
            }
            _ => {}
        }
    }

    /// Only a part that every row evaluates may go.
    fn sink(&mut self, expr: &mut Expr, input: &mut Plan) {
        if !self.has_lookup(expr) {
            return;
        }
        match (!needs_state(expr)).then(|| self.beneath_joins(expr, input)).flatten() {
            Some(column) => *expr = column.into(),
            None if matches!(expr, Expr::Call { .. } | Expr::Cast { .. } | Expr::Compare { .. }) => {
                expr.for_each_child_mut(&mut |child| self.sink(child, input));
            }
            None => {}
        }
    }

    /// Adds a column for `expr` to `plan`, if it can be computed before some join.
    fn beneath_joins(&mut self, expr: &Expr, plan: &mut Plan) -> Option<Column> {
        let read = expr.columns();
        let is_source = |side: &Plan| {
            read.is_subset(&side.output_ids())
                && side.contains(&|node| matches!(node, Plan::Scan(scan) if self.promises.contains_key(&scan.table.id)))
        };
        let side = match plan {
            Plan::Filter { input, .. } => return self.beneath_joins(expr, input),
            Plan::Project { input, columns } if is_source(input) => {
                return self.beneath_joins(expr, input).inspect(|column| columns.push((*column, (*column).into())));
            }
            Plan::Join(join) if join.kind != JoinKind::Full && is_source(&join.left) => &mut *join.left,
            Plan::Join(Join { kind: JoinKind::Inner, lateral: false, as_of_event: false, right, .. })
                if is_source(right) =>
            {
                &mut **right
            }
            _ => return None,
        };
        self.beneath_joins(expr, side).or_else(|| {
            let column = self.fresh(expr.ty());
            let columns = side.output().into_iter().map(|it| (it, it.into())).chain([(column, expr.clone())]).collect();
            *side = Plan::Project { input: Box::new(std::mem::replace(side, Plan::unit())), columns };
            Some(column)
        })
    }

    fn lookup(&self, function: &FunctionRef) -> Option<&str> {
        self.context.routines()?.lookup(function.routine()?)
    }
}

/// The set-returning functions in a plan that consult a table.
pub(super) fn consulting_calls(plan: &Plan) -> Vec<&TableCall> {
    let mut found = match plan {
        Plan::Functions { calls, .. } => calls.iter().filter(|call| call.function.is_consulting()).collect(),
        _ => Vec::new(),
    };
    plan.for_each_input(&mut |input| found.extend(consulting_calls(input)));
    found
}
