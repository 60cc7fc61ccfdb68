//! Running the functions that users define, in the middle of the statement that calls them.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::RowSource;
use weir_parser::ast::DeclaredVolatility;
use weir_plan::{Language, ObjectId, Routine};
use weir_storage::{Access, Snapshot};
use weir_types::{Error, Reservation, Result, Type, Value, error};

use super::{Compiled, Session, Style};
use crate::{footprint, stack};

const MOST_DEPTH: usize = 1000;
/// A connection keeps the plans of this many statements of functions, and then starts over.
const MOST_PLANS: usize = 256;

/// A function, the types of its arguments and its result, and a place in its body.
type PlanKey = (ObjectId, Vec<Type>, usize);

#[derive(Default)]
pub struct Calls {
    depth: usize,
    /// Each says whether its statement is the last.
    plans: HashMap<PlanKey, (Arc<Compiled>, bool)>,
    memory: Option<Reservation>,
}

/// One call.
struct Invocation<'a> {
    routine: &'a Routine,
    arguments: &'a [Value],
    types: &'a [Type],
    result: Type,
    /// That of the calling statement, which a function that is not volatile reads too.
    snapshot: &'a Snapshot,
}

/// The values that a call has returned.
struct Returned {
    values: std::vec::IntoIter<Value>,
    _memory: Reservation,
}

impl Session {
    pub(super) fn call(
        &mut self,
        id: ObjectId,
        arguments: &[Value],
        (types, result): (&[Type], Type),
        snapshot: &Snapshot,
    ) -> Result<Box<dyn RowSource>> {
        let dropped = || error!(UNDEFINED_FUNCTION, "function with OID {} does not exist", id.0);
        let routine = self.context.catalog.routine(id).cloned().ok_or_else(dropped)?;
        if routine.strict && arguments.iter().any(Value::is_null) {
            return Ok(Box::new(std::iter::empty()));
        }
        if self.calls.depth == MOST_DEPTH {
            return Err(error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
                .with_detail(format!("Functions may call each other {MOST_DEPTH} levels deep.")));
        }
        self.context.interrupt.check()?;
        self.calls.depth += 1;
        let call = Invocation { routine: &routine, arguments, types, result, snapshot };
        let returned = match routine.language {
            Language::Sql => self.run_sql(&call),
        };
        self.calls.depth -= 1;
        Ok(Box::new(returned?))
    }

    fn run_sql(&mut self, call: &Invocation<'_>) -> Result<Returned> {
        let (mut values, mut memory) = (Vec::new(), self.shared.budget.reservation());
        let is_empty = call.routine.body.sql.trim().is_empty() && call.result == Type::Void;
        for index in (0..).take_while(|_| !is_empty) {
            let mut keep = |value: &Value| {
                memory.grow(footprint::of_values(std::slice::from_ref(value))).map(|()| values.push(value.clone()))
            };
            let is_last = self.run_statement(call, index, &mut keep).map_err(|mut error| {
                error.position = None;
                error
                    .context
                    .get_or_insert_with(|| format!("SQL function \"{}\" statement {}", call.routine.name, index + 1));
                error
            })?;
            if is_last {
                break;
            }
        }
        Ok(Returned { values: values.into_iter(), _memory: memory })
    }

    /// Says whether the statement is the last, whose values go to `keep`.
    fn run_statement(
        &mut self,
        call: &Invocation<'_>,
        index: usize,
        keep: &mut dyn FnMut(&Value) -> Result<()>,
    ) -> Result<bool> {
        let mut is_last = false;
        let (plan, tables) = self.lock_plan(|session, expand| {
            session.statement_plan(call, index, expand).map(|(plan, last)| {
                is_last = last;
                plan
            })
        })?;
        let access = plan.program.access();
        let snapshot = match call.routine.volatility {
            DeclaredVolatility::Volatile => self.check_plan_allowed(&plan).map(|()| self.snapshot(access))?,
            _ if access == Access::Read => call.snapshot.clone(),
            _ => {
                let command = if plan.command == "SELECT" { "SELECT FOR UPDATE" } else { plan.command };
                return Err(error!(FEATURE_NOT_SUPPORTED, "{command} is not allowed in a non-volatile function"));
            }
        };
        stack::with(plan.stack, || {
            let mut cursor = plan.program.open(tables, snapshot, call.arguments.to_vec());
            while let Some(row) = cursor.next(self)? {
                if let (true, [value]) = (is_last && call.result != Type::Void, row) {
                    keep(value)?;
                    if !call.routine.returns_set {
                        break;
                    }
                }
            }
            Ok(is_last)
        })
    }

    fn statement_plan(
        &mut self,
        call: &Invocation<'_>,
        index: usize,
        expand: &[ObjectId],
    ) -> Result<(Arc<Compiled>, bool)> {
        let key = (call.routine.id, [call.types, &[call.result]].concat(), index);
        let holds = |plan: &Compiled| self.with_conditions(expand, |conditions| plan.holds_for(conditions));
        if let Some(known) = self.calls.plans.get(&key).filter(|(plan, _)| holds(plan)) {
            return Ok(known.clone());
        }
        let _memory = footprint::reserve_for_text(&call.routine.body.sql, &self.shared.budget)?;
        let mut is_last = false;
        let plan = self.compile(expand, Style::Plain, |environment| {
            let statements = weir_parser::parse(&call.routine.body.sql)?;
            let parsed = statements.get(index).ok_or_else(|| Error::unsupported("a function with no statement"))?;
            is_last = index + 1 == statements.len();
            weir_plan::plan_routine(
                call.routine,
                &parsed.statement,
                (call.types, is_last.then_some(call.result)),
                environment,
            )
        })?;
        // A plan is only as good as the catalog's version, which may have moved on from the definition at hand.
        if self.context.catalog.routine(key.0).is_some_and(|now| std::ptr::eq(&**now, call.routine)) {
            let Calls { plans, memory, .. } = &mut self.calls;
            if plans.len() == MOST_PLANS {
                plans.clear();
            }
            let bytes = plan.bytes + plans.values().map(|(plan, _)| plan.bytes).sum::<usize>();
            memory.get_or_insert_with(|| self.shared.budget.reservation()).fit(bytes)?;
            plans.insert(key, (plan.clone(), is_last));
        }
        Ok((plan, is_last))
    }
}

impl Calls {
    /// For a statement that has failed, perhaps by a panic.
    pub fn unwind(&mut self) {
        self.depth = 0;
    }
}

impl Iterator for Returned {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Result<Value>> {
        Iterator::next(&mut self.values).map(Ok)
    }
}
