//! Calls of users' functions and procedures.
//!
//! Each call has a frame of its own, so that two calls of one procedure do not mix their arguments.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::Pattern;
use weir_parser::ast::{ParameterMode, pl::Slot};
use weir_plan::{Language, Numbered, ObjectId, Routine, RoutineInput};
use weir_types::{Result, Type};

use super::Survey;
use super::flow::{Derived, Frame, Variable};
use crate::session::INLINE;
use crate::{footprint, stack};

/// After so many in one step, the calls of a routine share a frame. They could otherwise double with each level.
const MOST_FRAMES: usize = 256;
/// Calls within calls are followed this far.
const MOST_DEPTH: usize = 100;

/// Those of one step.
#[derive(Default)]
pub struct Calls {
    latest: HashMap<ObjectId, Callee>,
    running: Vec<ObjectId>,
    frames: usize,
}

#[derive(Clone)]
pub struct Callee {
    pub frame: Frame,
    inputs: Vec<Slot>,
}

impl Survey<'_> {
    /// Surveys the body. It is for the caller to [`Survey::pass`] the arguments.
    pub fn call(&mut self, id: ObjectId, types: &[Type], result: Type) -> Result<Callee> {
        let is_shared = self.calls.frames >= MOST_FRAMES || self.calls.running.contains(&id);
        match (self.calls.latest.get(&id).filter(|_| is_shared), self.catalog.routine(id).cloned()) {
            (Some(known), _) => Ok(known.clone()),
            (None, Some(routine)) => self.enter(&routine, types, result),
            (None, None) => Ok(Callee { frame: self.flow.frame(), inputs: Vec::new() }),
        }
    }

    pub fn pass(&mut self, callee: &Callee, arguments: impl Iterator<Item = Derived>) -> Result<()> {
        let mut passed = callee.inputs.iter().zip(arguments);
        passed.try_for_each(|(slot, value)| self.flow.assign(Variable(callee.frame, *slot), &value))
    }

    /// `DO`, with some variables that it is given.
    pub fn block(&mut self, body: &str, given: Vec<(String, Type, Derived)>) -> Result<()> {
        let mut routine = Routine::new(ObjectId(0), String::new(), INLINE.into(), Language::PlPgSql, body.into());
        for (name, ty, _) in &given {
            routine.inputs.push(RoutineInput { name: name.clone(), pattern: Pattern::Exact(*ty), default: None });
            routine.modes.push(ParameterMode::In);
        }
        let callee = self.enter(&Arc::new(routine), &Vec::from_iter(given.iter().map(|it| it.1)), Type::Void)?;
        self.pass(&callee, given.into_iter().map(|it| it.2))
    }

    fn enter(&mut self, routine: &Routine, types: &[Type], result: Type) -> Result<Callee> {
        let modes = routine.modes.iter().enumerate();
        let inputs = match routine.language {
            Language::PlPgSql => modes.filter(|(_, mode)| mode.is_input()).map(|(slot, _)| slot).collect(),
            Language::Sql | Language::Internal => (0..types.len()).collect(),
        };
        let callee = Callee { frame: self.flow.frame(), inputs };
        if self.calls.running.len() == MOST_DEPTH {
            return Ok(callee);
        }
        self.calls.latest.insert(routine.id, callee.clone());
        self.calls.running.push(routine.id);
        self.calls.frames += 1;
        let outer_path = self.search_path.clone();
        self.follow_settings(&routine.traits.settings);
        let _memory = footprint::reserve_for_text(&routine.body.sql, &self.shared.budget)?;
        stack::deep(|| match routine.language {
            Language::Sql => self.sql_body(routine, (types, result), callee.frame),
            Language::PlPgSql => self.program(routine, (types, result), callee.frame),
            Language::Internal => Ok(()),
        })?;
        self.search_path = outer_path;
        self.calls.running.pop();
        Ok(callee)
    }

    fn sql_body(&mut self, routine: &Routine, (types, result): (&[Type], Type), frame: Frame) -> Result<()> {
        let body = weir_parser::parse(&routine.body.sql).unwrap_or_default();
        for (index, parsed) in body.iter().enumerate() {
            let (statement, result) = (&parsed.statement, (index + 1 == body.len()).then_some(result));
            if !statement.has_plan() {
                self.statement(statement, (&Numbered(types), frame))?;
                continue;
            }
            let outputs =
                self.traced(frame, |env| weir_plan::trace_routine(routine, statement, (types, result), env))?;
            match (outputs.as_deref(), result) {
                (Some([(_, value)]), Some(_)) => self.flow.assign(frame.result(), value)?,
                (None, _) => self.unbound(statement)?,
                _ => {}
            }
        }
        Ok(())
    }
}
