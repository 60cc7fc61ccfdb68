//! Where a view may call a user's function that reads tables: for a stream's rows, which look them up once, as they come.

use weir_functions::{Context, FunctionRef};
use weir_plan::{Expr, Plan};
use weir_types::Result;

use super::{Compiler, Flow, Node, refusal};
use crate::operator;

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
    }

    /// Gives `expr` as it reads over `input`, with its value remembered if its rows may be taken back. It is evaluated only
    /// where `guard` holds.
    pub(super) fn recalled(&mut self, input: &mut Node, expr: Expr, guard: Option<&Expr>) -> Result<Expr> {
        let has_own_rows = self.domain().is_none() && !self.row_flow().events;
        if !(input.flow.events && input.flow.retracts && has_own_rows && self.has_lookup(&expr)) {
            return Ok(expr);
        }
        let (ty, otherwise) = (expr.ty(), Box::new(Expr::null(expr.ty())));
        let guarded = match guard {
            Some(guard) => Expr::Case { branches: vec![(guard.clone(), expr)], otherwise, ty },
            None => expr,
        };
        operator::recall(self, input, &guarded).map(Expr::from)
    }

    fn lookup(&self, function: &FunctionRef) -> Option<&str> {
        self.context.routines()?.lookup(function.routine()?)
    }
}
