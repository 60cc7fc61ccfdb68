//! When two runs of a query give the same rows: their plans are equal, and so is all that the plans read.
//!
//! A plan has its role's policies in it. So two roles share a digest just where they would read the same rows, and DDL
//! that leaves the plan as it was costs nothing. What a plan reads is its tables, and whatever the connection tells it:
//! `current_user` or `current_setting('app.tenant')` in a policy, say.

use weir_exec::Tables;
use weir_functions::Volatility;
use weir_plan::{Expr, ObjectId, Plan, Statement, TableKind};
use weir_storage::{Edition, Moment, Snapshot};
use weir_types::Value;

use crate::session::{Compiled, Session};

#[derive(PartialEq)]
pub struct Source {
    /// The function's id, and the place of the parameter.
    parameter: (u32, usize),
    /// With no statistics, and with nulls in the place of `questions`.
    plan: Plan,
    /// Calls of stable functions on constants.
    questions: Vec<Expr>,
    /// Whether nothing else can change its rows.
    pub is_repeatable: bool,
}

#[derive(Clone, PartialEq)]
pub enum State {
    Lasting {
        editions: Vec<(ObjectId, Edition)>,
        answers: Vec<Option<Value>>,
        conventions: Option<String>,
    },
    /// Nothing is known, but that a statement reads the same rows throughout.
    Passing(Moment),
}

impl Source {
    pub fn new(parameter: (u32, usize), statement: &Statement) -> Source {
        let (mut plan, mut questions) = (statement.plan.clone(), Vec::new());
        generalise(&mut plan, &mut questions);
        let is_repeatable = statement.reusable && !statement.is_remote && plan.volatility() <= Volatility::Zoned;
        Source { parameter, plan, questions, is_repeatable }
    }

    pub(super) fn state(
        &self,
        session: &mut Session,
        (plan, tables): (&Compiled, &Tables),
        snapshot: &Snapshot,
    ) -> State {
        let stored = plan.tables().filter(|table| !matches!(table.kind, TableKind::View { .. }));
        let editions = stored.map(|table| {
            let is_plain = matches!(table.kind, TableKind::Table { .. } | TableKind::Materialized { .. });
            Some((table.id, session.storage().edition(tables.get(table.id).filter(|_| is_plain)?, snapshot)?))
        });
        let Some(editions) = editions.collect::<Option<_>>().filter(|_| self.is_repeatable) else {
            return State::Passing(snapshot.moment());
        };
        // One that fails will fail the query too, if it comes to be asked there.
        let answers = self.questions.iter().map(|question| {
            let Expr::Call { function, arguments, ty } = question else { return None };
            let values = Vec::from_iter(arguments.iter().filter_map(Expr::as_constant).cloned());
            function.call(&values, &Vec::from_iter(arguments.iter().map(Expr::ty)), *ty, &session.context).ok()
        });
        let conventions = (self.plan.volatility() == Volatility::Zoned).then(|| session.context.locale.conventions());
        State::Lasting { editions, answers: answers.collect(), conventions }
    }
}

impl State {
    pub fn is_private(&self) -> bool {
        matches!(self, State::Passing(_)) || self.editions().iter().any(|(_, edition)| edition.is_private())
    }

    pub fn editions(&self) -> &[(ObjectId, Edition)] {
        if let State::Lasting { editions, .. } = self { editions } else { &[] }
    }
}

fn generalise(plan: &mut Plan, questions: &mut Vec<Expr>) {
    if let Plan::Scan(scan) = plan {
        scan.statistics = Default::default();
    }
    plan.for_each_expr_mut(&mut |expr| take_questions(expr, questions));
    plan.for_each_subplan_mut(&mut |beneath| generalise(beneath, questions));
}

fn take_questions(expr: &mut Expr, questions: &mut Vec<Expr>) {
    match expr {
        Expr::Call { function, arguments, ty }
            if function.volatility == Volatility::Stable
                && function.routine().is_none()
                && arguments.iter().all(|argument| argument.as_constant().is_some()) =>
        {
            let null = Expr::null(*ty);
            questions.push(std::mem::replace(expr, null));
        }
        _ => expr.for_each_child_mut(&mut |child| take_questions(child, questions)),
    }
}
