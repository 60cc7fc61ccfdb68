//! The state of a user's aggregate over one group of a live view.

use std::sync::Arc;

use weir_exec::{Origin, UserAggregate, UserState};
use weir_functions::{Accumulator, RoutineCall};
use weir_stream::is_of_server;
use weir_types::{Error, Result, SqlState, Value};

use super::ViewCalls;

/// It takes no row out. The error of a step is that of the group, as it would be of a query.
pub struct Folding {
    calls: Arc<ViewCalls>,
    call: RoutineCall,
    aggregate: Arc<dyn UserAggregate>,
    state: Result<UserState>,
}

impl Folding {
    pub(super) fn new(calls: Arc<ViewCalls>, call: RoutineCall, aggregate: Arc<dyn UserAggregate>) -> Folding {
        Folding { calls, call, state: Ok(aggregate.start()), aggregate }
    }
}

impl Accumulator for Folding {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if weight < 0 {
            return Err(Error::internal("a row has left a group that it was never in"));
        }
        for _ in 0..weight {
            let Ok(state) = &mut self.state else { break };
            match self.calls.run(self.call, |session| self.aggregate.add(state, arguments, session, Origin::default()))
            {
                Err(error) if is_of_server(&error) => return Err(error),
                Err(error) => self.state = Err(error),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// The number of rows and the value, if it has one yet; or else the error's code and message.
    fn save(&self) -> Vec<Value> {
        match &self.state {
            Ok(state) => [Value::Int(state.rows as i64)].into_iter().chain(state.value.clone()).collect(),
            Err(error) => vec![error.code.as_str().into(), error.message.as_str().into()],
        }
    }

    fn merge(&mut self, saved: &[Value]) -> Result<()> {
        self.state = match (saved, &self.state) {
            ([Value::Int(rows), value @ ..], Ok(UserState { rows: 0, .. })) => {
                let bytes = value.iter().map(Value::heap_size).sum();
                Ok(UserState { value: value.first().cloned(), bytes, rows: *rows as u64 })
            }
            ([Value::Text(code), Value::Text(message)], _) if let Some(code) = SqlState::from_code(code) => {
                Err(Error::new(code, message.as_str()))
            }
            _ => return Err(Error::internal("the states of a user's aggregate cannot be merged")),
        };
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        let state = self.state.as_ref().map_err(Error::clone)?;
        self.calls.run(self.call, |session| self.aggregate.finish(state, session, Origin::default()))
    }

    fn heap_size(&self) -> usize {
        size_of_val(self) + self.state.as_ref().map_or(0, |state| state.bytes)
    }
}
