//! The aggregates that users define. A call brings the arguments of all of a group's rows, as an array of records.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_exec::{Origin, Scalar};
use weir_plan::{Aggregate, BoundSupport, ObjectId, Routine, concrete};
use weir_types::{Array, Error, Result, Type, Value};

use super::Session;
use super::routine::Invocation;
use crate::stack;

/// By aggregate and the type of its rows, for one version of the catalog.
#[derive(Default)]
pub struct Steps {
    version: u64,
    folds: HashMap<(ObjectId, Type), Arc<Fold>>,
    /// The last group, and its state. A window's next frame often starts with those rows.
    last: Option<(Arc<Fold>, Array, State)>,
}

struct Fold {
    initial: Value,
    step: Step,
    finish: Option<Step>,
}

struct Step {
    call: Scalar,
    is_strict: bool,
    arguments: usize,
    stack: usize,
}

/// `None` until a strict step, with no initial value, has taken its first row for the state.
type State = Option<Value>;

impl Session {
    pub(super) fn fold(&mut self, call: &Invocation<'_>) -> Result<Value> {
        let (Some(aggregate), [rows], [ty]) = (call.routine.aggregate(), call.arguments, call.types) else {
            return Err(Error::internal("an aggregate is called as a function"));
        };
        let fold = self.compiled_fold(call.routine, aggregate, *ty)?;
        let rows = if let Value::Array(rows) = rows { rows.clone() } else { Array::from(Vec::new()) };
        let is_start = |(known, earlier, _): &(Arc<Fold>, Array, State)| {
            let is_same = || earlier.iter().zip(rows.iter()).all(|(earlier, row)| is_same_row(earlier, row));
            Arc::ptr_eq(known, &fold) && earlier.len() <= rows.len() && is_same()
        };
        let (done, mut state) = match self.calls.aggregates.last.take().filter(is_start) {
            Some((_, earlier, state)) => (earlier.len(), state),
            None => (0, Some(fold.initial.clone()).filter(|initial| !(fold.step.is_strict && initial.is_null()))),
        };
        let (origin, mut values) = (Origin { snapshot: call.snapshot, ..Origin::default() }, Vec::new());
        for row in rows[done..].iter().filter_map(Value::as_record) {
            if fold.step.is_strict && row.iter().any(Value::is_null) {
                continue;
            }
            state = Some(match state {
                None => row.first().cloned().unwrap_or_default(),
                Some(state) => {
                    values.clear();
                    values.extend([state].into_iter().chain(row.iter().cloned()));
                    fold.step.run(&values, self, origin)?
                }
            });
        }
        self.calls.aggregates.last = Some((fold.clone(), rows, state.clone()));
        let Some(finish) = &fold.finish else { return Ok(state.unwrap_or_default()) };
        let mut values = vec![state.unwrap_or_default()];
        values.resize(finish.arguments, Value::Null);
        finish.run(&values, self, origin)
    }

    fn compiled_fold(&mut self, routine: &Routine, aggregate: &Aggregate, rows: Type) -> Result<Arc<Fold>> {
        let (steps, version) = (&mut self.calls.aggregates, self.context.catalog.version);
        if std::mem::replace(&mut steps.version, version) != version {
            steps.folds.clear();
        }
        if let Some(known) = steps.folds.get(&(routine.id, rows)) {
            return Ok(known.clone());
        }
        let inputs = rows.element().and_then(Type::fields).unwrap_or_default().iter().map(|field| field.ty);
        let mut types: Vec<_> = inputs.collect();
        types.insert(0, concrete(aggregate.state, routine.element_type(&types)));
        let step = |option, types: &[Type]| {
            let Some(support) = aggregate.function(option) else { return Ok(None) };
            let BoundSupport { expr, is_strict, .. } =
                self.bind(&[], |env| weir_plan::plan_support(support, types, env))?;
            let (call, stack) = (stack::deep(|| Scalar::calling(&expr))?, stack::needed_by(&expr));
            Result::<_>::Ok(Some(Step { call, is_strict, arguments: types.len(), stack }))
        };
        let finished = if aggregate.option("finalfunc_extra") == Some("true") { types.len() } else { 1 };
        let initial =
            aggregate.option("initcond").map(|text| Value::parse(text, types[0].plain(), &self.context.locale));
        let fold = Arc::new(Fold {
            initial: initial.transpose()?.unwrap_or_default(),
            step: step("sfunc", &types)?.ok_or_else(|| Error::internal("an aggregate has no step"))?,
            finish: step("finalfunc", &types[..finished])?,
        });
        self.calls.aggregates.folds.insert((routine.id, rows), fold.clone());
        Ok(fold)
    }
}

impl Steps {
    /// Comes at the end of each transaction.
    pub fn forget_group(&mut self) {
        self.last = None;
    }
}

impl Step {
    fn run(&self, values: &[Value], session: &mut Session, origin: Origin<'_>) -> Result<Value> {
        session.context.interrupt.check()?;
        stack::with(self.stack, || self.call.call(&mut vec![Value::Null; self.call.slots()], values, session, origin))
    }
}

/// The very same record, and not one that only equals it: a step need not give the same for that.
fn is_same_row(first: &Value, second: &Value) -> bool {
    matches!((first, second), (Value::Record(first), Value::Record(second)) if Arc::ptr_eq(first, second))
}
