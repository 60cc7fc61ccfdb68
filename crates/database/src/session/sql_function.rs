//! Running a function or procedure whose body is SQL.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_parser::Parsed;
use weir_plan::{ObjectId, Routine};
use weir_types::{Error, Reservation, Result, Type, error};

use super::routine::{Invocation, Returned, Shown, command_name, steers_transaction, uses_client};
use super::{Arguments, Compiled, Session, Style};
use crate::{footprint, stack};

/// A connection keeps this many bodies, and the plans of this many statements, and then starts over.
const MOST_KEPT: usize = 256;

/// A function, the types of its arguments and its result, and a place in its body.
type PlanKey = (ObjectId, Vec<Type>, usize);

#[derive(Default)]
pub struct Plans {
    bodies: HashMap<ObjectId, (Arc<Routine>, Arc<[Parsed]>)>,
    plans: HashMap<PlanKey, Arc<Compiled>>,
    memory: Option<Reservation>,
}

impl Session {
    pub(super) fn run_sql(&mut self, call: &Invocation<'_>) -> Result<Returned> {
        let in_statement = |mut error: Error, index: usize| {
            error.position = None;
            error.with_context(format!("SQL function \"{}\" statement {}", call.routine.name, index + 1))
        };
        let (body, mut returned) =
            (self.sql_body(call.routine).map_err(|it| in_statement(it, 0))?, Returned::default());
        for index in 0..body.len() {
            self.run_statement(call, (&body, index), &mut returned).map_err(|error| in_statement(error, index))?;
        }
        Ok(returned)
    }

    fn sql_body(&mut self, routine: &Arc<Routine>) -> Result<Arc<[Parsed]>> {
        if let Some((_, body)) = self.calls.sql.bodies.get(&routine.id).filter(|(it, _)| Arc::ptr_eq(it, routine)) {
            return Ok(body.clone());
        }
        let _memory = footprint::reserve_for_text(&routine.body.sql, &self.shared.budget)?;
        let body: Arc<[Parsed]> = stack::deep(|| weir_parser::parse(&routine.body.sql))?.into();
        self.calls.sql.bodies.insert(routine.id, (routine.clone(), body.clone()));
        self.charge_sql().map(|()| body)
    }

    fn run_statement(
        &mut self,
        call: &Invocation<'_>,
        (body, index): (&[Parsed], usize),
        returned: &mut Returned,
    ) -> Result<()> {
        let (Parsed { statement, span }, is_last) = (&body[index], index + 1 == body.len());
        let is_returned = is_last && call.result != Type::Void;
        if !statement.has_plan() && !is_returned {
            let text = &call.routine.body.sql[span.clone()];
            if steers_transaction(statement) {
                return Err(error!(FEATURE_NOT_SUPPORTED, "{} is not allowed in an SQL function", command_name(text)));
            }
            if uses_client(statement) {
                return Err(error!(FEATURE_NOT_SUPPORTED, "cannot COPY to/from client in an SQL function"));
            }
            let arguments = Arguments { types: call.types, values: call.arguments, variables: None };
            return self.run_command(call, (statement, text), arguments).map(drop);
        }
        let (plan, tables) = self.lock_plan(|session, expand| session.statement_plan(call, (body, index), expand))?;
        stack::with(plan.stack, || {
            let mut cursor = self.open_within(call, (&plan, tables), call.arguments.to_vec())?;
            if let Some(called) = &plan.called {
                return self.call_procedure((&plan, called), cursor, false, &mut Shown::default()).map(drop);
            }
            while let Some(row) = cursor.next(self)? {
                match row {
                    [value] if is_returned && call.routine.returns_set => returned.push(value.clone(), self)?,
                    [value] if is_returned => {
                        returned.value = value.clone();
                        break;
                    }
                    _ => {}
                }
            }
            Ok(())
        })
    }

    fn statement_plan(
        &mut self,
        call: &Invocation<'_>,
        (body, index): (&[Parsed], usize),
        expand: &[ObjectId],
    ) -> Result<Arc<Compiled>> {
        let key = (call.routine.id, [call.types, &[call.result]].concat(), index);
        // A plan is only as good as the catalog's version, which may have moved on from the definition at hand.
        let is_current = self.context.catalog.routine(key.0).is_some_and(|now| Arc::ptr_eq(now, call.routine));
        let holds = |plan: &&Arc<Compiled>| self.with_conditions(expand, |conditions| plan.holds_for(conditions));
        if let Some(known) = self.calls.sql.plans.get(&key).filter(|_| is_current).filter(holds) {
            return Ok(known.clone());
        }
        let types = (call.types, (index + 1 == body.len()).then_some(call.result));
        let plan = self.compile(expand, Style::Plain, |environment| {
            weir_plan::plan_routine(call.routine, &body[index].statement, types, environment)
        })?;
        if is_current {
            self.calls.sql.plans.insert(key, plan.clone());
        }
        self.charge_sql().map(|()| plan)
    }

    fn charge_sql(&mut self) -> Result<()> {
        let Plans { bodies, plans, memory } = &mut self.calls.sql;
        if bodies.len().max(plans.len()) > MOST_KEPT {
            (*bodies, *plans) = Default::default();
        }
        let trees = bodies.values().map(|(routine, _)| footprint::of_tree(&routine.body.sql));
        let bytes = trees.chain(plans.values().map(|plan| plan.bytes)).sum();
        memory.get_or_insert_with(|| self.shared.budget.reservation()).fit(bytes)
    }
}
