//! Functions that users define. The catalog holds them and the connection runs them; here they only take part in the
//! choice of an overload.

use std::sync::Arc;

use weir_types::{Result, Type, Value};

use crate::{
    Accumulator, Body, Example, Function, FunctionRef, Parameter, Pattern, Registry, Resolved, RowSource, Volatility,
};

/// How a plan calls a function that a user has defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoutineCall {
    pub id: u32,
    pub kind: crate::Kind,
    /// As it is declared.
    pub volatility: Volatility,
}

/// Runs users' functions for a live view, which has no connection. `types` are those of the arguments and the result.
pub trait Routines: Send + Sync {
    fn value(&self, call: RoutineCall, arguments: &[Value], types: (&[Type], Type)) -> Result<Value>;

    fn rows(&self, call: RoutineCall, arguments: &[Value], types: (&[Type], Type)) -> Result<Box<dyn RowSource>>;

    /// An aggregate over an empty group. It takes no row out, and merges a state only while it is empty.
    fn accumulator(self: Arc<Self>, call: RoutineCall, types: &[Type]) -> Result<Box<dyn Accumulator>>;

    /// The function's name, if it reads tables.
    fn lookup(&self, call: RoutineCall) -> Option<&str>;

    /// Such functions then read the tables as of this commit, whose row versions the caller holds back.
    fn move_to(&self, position: u64);

    /// The last commit up to there that has changed one of those tables, or a later one.
    fn edition(&self) -> u64;

    /// Ends the call at hand, and fails every later one.
    fn stop(&self);
}

impl Function {
    pub fn routine(&self) -> Option<RoutineCall> {
        if let Body::Routine(call) = self.body { Some(call) } else { None }
    }

    /// The connection also runs a few that are built in, but only those have a description.
    pub fn is_users(&self) -> bool {
        self.routine().is_some() && self.description.is_empty()
    }
}

impl FunctionRef {
    /// An overload that takes these arguments. It is never better than stable, since only a running statement has the
    /// connection that it takes to call it.
    pub fn of_routine(call: RoutineCall, patterns: &[Pattern]) -> FunctionRef {
        let parameter = |pattern: &Pattern| Parameter { name: "", pattern: *pattern, default: None, variadic: false };
        FunctionRef::from(Function {
            name: "function",
            parameters: patterns.iter().map(parameter).collect(),
            returns: vec![(None, Pattern::Element)],
            strict: false,
            volatility: call.volatility.max(Volatility::Stable),
            description: "",
            example: Example { sql: "", result: "" },
            body: Body::Routine(call),
            consults: &[],
            model_use: None,
            model: None,
            omitted: 0,
        })
    }
}

impl Registry {
    /// Chooses among users' overloads and, `with_builtins`, the built-in ones, which hide any with the same parameters.
    /// Of a user's, it is for the caller to work out the arguments and the result.
    pub fn resolve_among(
        &self,
        name: &str,
        routines: Vec<FunctionRef>,
        with_builtins: bool,
        types: &[Type],
    ) -> Result<Resolved> {
        let builtins =
            if with_builtins && !self.is_extension(name) && !self.is_own(name) { self.named(name) } else { &[] };
        let patterns = |function: &FunctionRef| function.parameters.iter().map(|it| it.pattern).collect::<Vec<_>>();
        let is_visible = |routine: &FunctionRef| builtins.iter().all(|builtin| patterns(builtin) != patterns(routine));
        let overloads: Vec<_> = builtins.iter().cloned().chain(routines.into_iter().filter(is_visible)).collect();
        self.resolve_in(&overloads, name, &types.iter().map(|ty| (None, *ty)).collect::<Vec<_>>())
    }
}
