//! The aggregates that users define: their functions, compiled, and PostgreSQL's rules for strict ones.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_exec::{Host, Origin, Scalar, UserAggregate, UserState};
use weir_functions::Binding;
use weir_plan::{Aggregate, BoundSupport, ObjectId, Support};
use weir_types::{Error, Result, Type, Value, error};

use super::Session;
use crate::stack;

/// For one version of the catalog: by aggregate, the types of its arguments, and whether the frame moves.
#[derive(Default)]
pub struct Steps {
    version: u64,
    folds: HashMap<(ObjectId, Vec<Type>, bool), Arc<Fold>>,
}

struct Fold {
    initial: Value,
    step: Step,
    inverse: Option<Step>,
    finish: Option<Step>,
    /// Whether the step is `array_append`, which is done in place lest a group take quadratic time.
    appends: bool,
}

struct Step {
    call: Scalar,
    is_strict: bool,
    arguments: usize,
    stack: usize,
}

impl Session {
    pub(super) fn fold(&mut self, id: ObjectId, types: &[Type], moves: bool) -> Result<Arc<dyn UserAggregate>> {
        let (steps, version) = (&mut self.calls.aggregates, self.context.catalog.version);
        if std::mem::replace(&mut steps.version, version) != version {
            steps.folds.clear();
        }
        let key = (id, types.to_vec(), moves);
        if let Some(known) = steps.folds.get(&key) {
            return Ok(known.clone());
        }
        let routine = self.routine(id)?;
        let aggregate = routine.aggregate().ok_or_else(|| Error::internal("a function is called as an aggregate"))?;
        let fold = Arc::new(self.compile_fold(aggregate, types, routine.binding(types), moves)?);
        self.calls.aggregates.folds.insert(key, fold.clone());
        Ok(fold)
    }

    fn compile_fold(&self, aggregate: &Aggregate, inputs: &[Type], binding: Binding, moves: bool) -> Result<Fold> {
        let (prefix, state) = aggregate.moving_state.filter(|_| moves).map_or(("", aggregate.state), |it| ("m", it));
        let types = [&[binding.concrete(state)], inputs].concat();
        let function = |name: &str| aggregate.function(&format!("{prefix}{name}"));
        let option = |name: &str| aggregate.option(&format!("{prefix}{name}"));
        let step = |name, types: &[Type]| {
            let Some(support) = function(name) else { return Ok(None) };
            let BoundSupport { expr, is_strict, .. } =
                self.bind(&[], |env| weir_plan::plan_support(support, types, env))?;
            let (call, stack) = (stack::deep(|| Scalar::calling(&expr))?, stack::needed_by(&expr));
            Result::<_>::Ok(Some(Step { call, is_strict, arguments: types.len(), stack }))
        };
        let finished = if option("finalfunc_extra") == Some("true") { types.len() } else { 1 };
        let initial = option("initcond").map(|text| Value::parse(text, types[0].plain(), &self.context.locale));
        Ok(Fold {
            initial: initial.transpose()?.unwrap_or_default(),
            step: step("sfunc", &types)?.ok_or_else(|| Error::internal("an aggregate has no step"))?,
            inverse: step("invfunc", &types)?,
            finish: step("finalfunc", &types[..finished])?,
            appends: matches!(function("sfunc"), Some(Support::BuiltIn(name)) if name == "array_append")
                && types[0].element() == inputs.first().map(|input| input.base()),
        })
    }
}

impl UserAggregate for Fold {
    fn start(&self) -> UserState {
        let value = Some(self.initial.clone()).filter(|initial| !(self.step.is_strict && initial.is_null()));
        UserState { value, bytes: self.initial.heap_size(), rows: 0 }
    }

    fn add(&self, state: &mut UserState, row: &[Value], host: &mut dyn Host, origin: Origin<'_>) -> Result<()> {
        if self.step.skips(row) {
            return Ok(());
        }
        state.rows += 1;
        if let (true, Some(Value::Array(array)), [item]) = (self.appends, &mut state.value, row)
            && let Some(next) = array.dimensions().first().map(|first| i64::from(first.lower) + first.length as i64)
            && array.put(next, item.clone()).is_ok()
        {
            state.bytes += size_of::<Value>() + item.heap_size();
            return Ok(());
        }
        let next = match state.value.take() {
            None => row.first().cloned().unwrap_or_default(),
            Some(value) => self.step.run(value, row, host, origin)?,
        };
        if next.is_null() && self.inverse.is_some() {
            return Err(error!(NULL_VALUE_NOT_ALLOWED, "moving-aggregate transition function must not return null"));
        }
        state.set(next);
        Ok(())
    }

    fn remove(&self, state: &mut UserState, row: &[Value], host: &mut dyn Host, origin: Origin<'_>) -> Result<bool> {
        let Some(inverse) = &self.inverse else { return Ok(false) };
        if inverse.skips(row) {
            return Ok(true);
        }
        // With no row left, the state is the initial one and not merely its equal.
        if state.rows <= 1 {
            *state = self.start();
            return Ok(true);
        }
        let next = inverse.run(state.value.take().unwrap_or_default(), row, host, origin)?;
        let is_done = !next.is_null();
        state.rows -= 1;
        state.set(next);
        Ok(is_done)
    }

    fn finish(&self, state: &UserState, host: &mut dyn Host, origin: Origin<'_>) -> Result<Value> {
        let value = state.value.clone().unwrap_or_default();
        let Some(finish) = &self.finish else { return Ok(value) };
        finish.run(value, &vec![Value::Null; finish.arguments - 1], host, origin)
    }
}

impl Step {
    fn skips(&self, row: &[Value]) -> bool {
        self.is_strict && row.iter().any(Value::is_null)
    }

    fn run(&self, state: Value, row: &[Value], host: &mut dyn Host, origin: Origin<'_>) -> Result<Value> {
        let values = Vec::from_iter([state].into_iter().chain(row.iter().cloned()));
        stack::with(self.stack, || self.call.call(&mut vec![Value::Null; self.call.slots()], &values, host, origin))
    }
}
