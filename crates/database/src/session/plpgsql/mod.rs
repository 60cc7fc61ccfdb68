//! The interpreter of PL/pgSQL.
//!
//! A function is parsed once for each set of argument types, to a [`Code`] that connections share. Each piece of SQL in
//! it is a *site*, which is planned when it is first reached. A call is an [`Activation`]: an array of values, one for
//! each variable, which plans read as their parameters. An expression with no subquery is a closure over that array, and
//! takes no lock and no snapshot.
//!
//! - `code` compiles and keeps functions, and `site` their SQL.
//! - `control` runs blocks, branches and loops; `sql` and `cursor` the statements that run plans.
//! - `assign` converts and stores values, `result` makes those that are returned, and `raise` the errors.
//! - `checks` has those that settings turn on.

mod assign;
mod checks;
mod code;
mod control;
mod cursor;
mod raise;
mod rehearsal;
mod result;
mod site;
mod sql;

use std::sync::Arc;

use weir_exec::Firing;
use weir_parser::ast::pl::{Body, Label, Slot, Sql};
use weir_types::{Array, Dimension, Error, Reservation, Result, Type, Value, error};

use self::code::Code;
pub use self::code::CodeCache;
pub use self::raise::RAISED;
use super::Session;
use super::routine::{Invocation, Returned};
use crate::{Client, stack};

/// What the function of a `DO` block is called.
pub const INLINE: &str = "inline_code_block";

/// What a connection keeps.
#[derive(Default)]
pub struct State {
    /// Where each running call has got to, the outermost first.
    pub stack: Vec<Place>,
    recent: code::Recent,
    conversions: assign::Conversions,
    /// Counts the cursors that have been given names.
    portals: u64,
}

pub struct Place {
    code: Arc<Code>,
    /// 0 outside any statement.
    line: u32,
    /// Either a statement's name, or what starts with "during".
    doing: &'static str,
    /// The statement of SQL that is running.
    sql: Option<Sql>,
}

struct Activation<'a> {
    call: &'a Invocation<'a>,
    client: &'a mut dyn Client,
    /// Replaced, with its sites, whenever the catalog or the search path changes.
    code: Arc<Code>,
    body: &'a Body,
    /// By slot. The row sets follow the variables.
    values: Vec<Value>,
    /// As declared, or for a record that of its value.
    types: Vec<Type>,
    /// The charges for long values.
    held: Vec<(Slot, Reservation)>,
    /// The frame of the expression at hand.
    scratch: Vec<Value>,
    row_count: u64,
    /// The error of the innermost handler that is running.
    handled: Option<Error>,
    /// Whether the error on its way out already has this call in its context.
    is_traced: bool,
    returned: Returned,
    /// That of the value of `RETURN`.
    returned_type: Type,
    ticks: u32,
}

/// What comes after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Exit(Label),
    Continue(Label),
    Return,
}

impl Session {
    pub(super) fn run_plpgsql(&mut self, call: &Invocation<'_>, client: &mut dyn Client) -> Result<Returned> {
        if call.routine.is_trigger() && call.firing.is_none() {
            return Err(error!(FEATURE_NOT_SUPPORTED, "trigger functions can only be called as triggers"));
        }
        let code = self.code_for(call)?;
        let mut activation = Activation {
            call,
            client,
            code: code.clone(),
            body: &code.unit.body,
            values: vec![Value::Null; code.unit.types.len()],
            types: code.unit.types.clone(),
            held: Vec::new(),
            scratch: Vec::new(),
            row_count: 0,
            handled: None,
            is_traced: false,
            returned: Returned::default(),
            returned_type: Type::Void,
            ticks: 0,
        };
        self.calls.plpgsql.stack.push(Place { code: code.clone(), line: 0, doing: "", sql: None });
        let outcome = stack::with(code.unit.stack, || activation.run(self)).map_err(|it| activation.traced(it, self));
        self.calls.plpgsql.stack.pop();
        outcome.map(|()| activation.returned)
    }

    /// Notes where the innermost call is.
    #[inline]
    fn reach(&mut self, line: u32, doing: &'static str) {
        if let Some(place) = self.calls.plpgsql.stack.last_mut() {
            (place.line, place.doing, place.sql) = (line, doing, None);
        }
    }
}

impl Activation<'_> {
    fn run(&mut self, session: &mut Session) -> Result<()> {
        let (call, unit) = (self.call, &self.code.unit);
        let found = unit.found;
        for (index, (slot, argument)) in unit.inputs.iter().zip(call.arguments).enumerate() {
            self.values[*slot] = argument.clone();
            if self.types[*slot] == Type::RECORD {
                self.types[*slot] = assign::shape_of(argument, call.types[index], session)?;
            }
        }
        self.values[found] = false.into();
        let first = self.body.variables.len();
        self.values[first..].iter_mut().zip(call.row_sets).for_each(|(value, set)| value.clone_from(set.rows));
        if let Some(firing) = call.firing {
            (self.values[found + 1], self.values[found + 2]) = (firing.new.clone(), firing.old.clone());
            if unit.reads_trigger {
                self.values[found + 3..].iter_mut().zip(about(firing)?).for_each(|(slot, value)| *slot = value);
            }
        }
        let flow = self.block(&self.body.block, session)?;
        self.finish(flow, session)
    }

    /// Adds this call to an error's context, once.
    fn traced(&mut self, mut error: Error, session: &Session) -> Error {
        error.position = None;
        match session.calls.plpgsql.stack.last() {
            Some(place) if !std::mem::take(&mut self.is_traced) => error.with_context(place.to_string()),
            _ => error,
        }
    }

    fn set_found(&mut self, found: bool) {
        self.values[self.code.unit.found] = found.into();
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PL/pgSQL function {}", self.code.unit.title)?;
        match (self.line, self.doing) {
            (0, "") => Ok(()),
            (0, doing) => write!(f, " {doing}"),
            (line, doing) if doing.starts_with("during") => write!(f, " line {line} {doing}"),
            (line, doing) => write!(f, " line {line} at {doing}"),
        }
    }
}

/// The values of [`code::OF_TRIGGER`], after the two rows.
fn about(Firing { table, trigger, event, .. }: &Firing<'_>) -> Result<[Value; 10]> {
    let arguments: Vec<Value> = trigger.arguments.iter().map(|argument| argument.as_str().into()).collect();
    let count = arguments.len();
    let arguments = (count > 0).then(|| Array::new(arguments, &[Dimension { lower: 0, length: count }])).transpose()?;
    Ok([
        trigger.name.as_str().into(),
        trigger.moment.name().into(),
        if trigger.for_each_row { "ROW" } else { "STATEMENT" }.into(),
        event.name().into(),
        table.id.0.into(),
        table.name.as_str().into(),
        table.name.as_str().into(),
        table.schema.as_str().into(),
        (count as i64).into(),
        arguments.into(),
    ])
}
