//! Calls of the functions that users define: which overload is meant, and its arguments.

use std::borrow::Cow;
use std::sync::Arc;

use weir_functions::{Binding, Coercion, FunctionRef, Kind, Pattern, Resolved, RoutineCall, Volatility};
use weir_parser::ast;
use weir_types::{Error, Result, Type, error};

use super::scope::Clause;
use super::{Binder, Operand, Root};
use crate::{
    Called, Command, Expr, ObjectId, OutputColumn, Plan, Routine, RoutineInput, RoutineParameter, is_temporary,
};

/// In a resolved call, stands for the argument that an input's default replaces.
const OMITTED: usize = usize::MAX;

/// An overload that can take a call's arguments.
struct Candidate {
    routine: Arc<Routine>,
    /// The input that each argument goes to, and the type that it takes.
    places: Vec<usize>,
    patterns: Vec<Pattern>,
}

impl<'a> Binder<'a> {
    /// The kind of the users' functions that could take this many arguments.
    pub(super) fn routine_kind(&self, call: &ast::Call) -> Option<Kind> {
        let candidates = self.candidates(call);
        let kind = candidates.first()?.call().kind;
        let (functions, name) = (self.env.functions, &call.name.name);
        // A built-in function of another kind wins wherever the form of the call could be its own.
        let is_rival = |builtin: Kind| match builtin {
            _ if builtin == kind || !matches!(call.name.schema.as_deref(), None | Some("pg_catalog")) => false,
            _ if call.within_group => true,
            Kind::Window if call.over.is_none() => false,
            _ => !super::ordered_set::is_ordered_set(name) && functions.takes(name, call.arguments.len()),
        };
        (!functions.kind(name).is_some_and(is_rival)).then_some(kind)
    }

    /// `None` unless a user's function could be meant. The choice may still fall on a built-in one.
    pub(super) fn resolve_routine(&self, call: &ast::Call, operands: &[Operand]) -> Result<Option<Resolved>> {
        let Some(kind) = self.routine_kind(call) else { return Ok(None) };
        let (mut candidates, types) = (self.candidates(call), Vec::from_iter(operands.iter().map(Operand::ty)));
        let is_relaxed = self.uses.is_some() && matches!(&mut candidates[..], [only] if only.unify(&types).is_none());
        if is_relaxed {
            candidates.iter_mut().for_each(Candidate::relax);
        }
        let mut overloads = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            if !candidates[..index].iter().any(|earlier| earlier.patterns == candidate.patterns) {
                overloads.push(FunctionRef::of_routine(candidate.call(), &candidate.patterns));
            }
        }
        if call.arguments.last().is_some_and(|last| last.variadic) && types.last() == Some(&Type::Unknown) {
            return Err(Error::unsupported("VARIADIC before a value with no type, in a call of a user's function"));
        }
        let with_builtins = self.env.functions.kind(&call.name.name) == Some(kind)
            && call.name.schema.is_none()
            && call.arguments.iter().all(|argument| argument.name.is_none());
        let resolved = self.env.functions.resolve_among(&call.name.to_string(), overloads, with_builtins, &types)?;
        let chosen = candidates.iter().find(|candidate| resolved.function.routine() == Some(candidate.call()));
        let Some(chosen @ Candidate { routine, places, patterns }) = chosen else { return Ok(Some(resolved)) };
        if call_of(routine).kind != kind {
            return Err(Error::unsupported("a choice between overloads of which only some return sets or aggregate"));
        }
        let is_rival = |other: &&Candidate| {
            let rank = |routine: &Routine| (routine.schema.clone(), routine.is_variadic);
            other.patterns == *patterns && rank(&other.routine) == rank(routine)
        };
        if candidates.iter().filter(is_rival).count() > 1 {
            let types: Vec<_> = types.iter().map(|ty| ty.base().to_string()).collect();
            return Err(error!(AMBIGUOUS_FUNCTION, "function {}({}) is not unique", call.name, types.join(", "))
                .with_hint("Could not choose a best candidate function. You might need to add explicit type casts."));
        }
        if routine.is_procedure() != self.calls_procedure(call) {
            let types: Vec<_> = types.iter().map(|ty| ty.base().to_string()).collect();
            let (what, hint) = match routine.is_procedure() {
                true => ("a procedure", "To call a procedure, use CALL."),
                false => ("not a procedure", "To call a function, use SELECT."),
            };
            return Err(error!(WRONG_OBJECT_TYPE, "{}({}) is {what}", call.name, types.join(", ")).with_hint(hint));
        }
        let (binding, mut arguments) = (chosen.unify(&types).ok_or_else(lost_argument)?, Vec::new());
        let binding = binding.settle(patterns.iter().copied().zip(types.iter().copied()))?;
        let binding = if is_relaxed { Binding { exact: binding.common, ..binding } } else { binding };
        for (input, pattern) in routine.input_patterns().enumerate() {
            // A record keeps its shape.
            let given = places.iter().position(|place| *place == input).map(|given| types[given]);
            let shaped = given.filter(|given| match pattern {
                Pattern::Any => *given != Type::Unknown,
                _ => given.is_record() && pattern == Pattern::Exact(Type::RECORD),
            });
            let (before, ty) = (arguments.len(), shaped.unwrap_or_else(|| binding.concrete(pattern)));
            arguments.extend((0..places.len()).filter(|given| places[*given] == input).map(|given| (given, ty)));
            arguments.extend((arguments.len() == before).then_some((OMITTED, ty)));
        }
        let returns = vec![(None, routine.result_type(binding)?.plain())];
        Ok(Some(Resolved { function: resolved.function, arguments, returns }))
    }

    /// The function that has been chosen, if it is a user's.
    pub(super) fn chosen_routine(&self, resolved: &Resolved) -> Option<Arc<Routine>> {
        self.env.catalog.routine_by_id(ObjectId(resolved.function.routine()?.id)).map(as_called)
    }

    /// A plan that gives one row, of the procedure's inputs.
    pub fn procedure_call(&mut self, call: &'a ast::Call) -> Result<Root> {
        let position = call.name.position;
        self.procedure = Some(position);
        let (resolved, operands) = self
            .in_level(|binder| {
                let operands = binder.in_clause(Clause::CallArgument, |binder| binder.arguments(call))?;
                binder.kind_of(call).and_then(|_| binder.resolve(call, &operands, position)).map(|it| (it, operands))
            })
            .map_err(|error| as_procedure(error, position))?;
        let Some(routine) = resolved.function.routine().and_then(|it| self.env.catalog.routine_by_id(ObjectId(it.id)))
        else {
            let types: Vec<_> = operands.iter().map(|operand| operand.ty().base().to_string()).collect();
            let error = error!(WRONG_OBJECT_TYPE, "{}({}) is not a procedure", call.name, types.join(", "));
            return Err(error.with_hint("To call a function, use SELECT.").at(position));
        };
        let outputs = routine.modes.iter().zip(&resolved.arguments).filter(|(mode, _)| mode.is_output());
        let targets = outputs.map(|(_, (given, _))| self.variables.and(target(&operands.get(*given)?.expr))).collect();
        let values = self.in_level(|binder| binder.passed(&resolved, operands))?.into_iter().zip(&routine.modes);
        let values: Vec<Expr> = values.filter(|(_, mode)| mode.is_input()).map(|(value, _)| value).collect();
        let (types, branch) = (values.iter().map(Expr::ty).collect(), self.branch(Plan::unit(), values));
        let output = branch.columns.iter().map(|&column| OutputColumn { name: String::new(), column, origin: None });
        let output = Some(output.collect());
        self.found.called = Some(Called { routine, types, result: resolved.returns[0].1, targets });
        Ok(Root { command: Command::Select, plan: *branch.plan, output })
    }

    /// For a place where no connection is at hand to run a function, even one that is declared immutable.
    pub(super) fn refuse_routine(expr: &Expr, place: &str) -> Result<()> {
        match expr.contains(&Expr::calls_immutable_routine) {
            true => Err(Error::unsupported(format_args!("a function that is more than one expression in {place}"))),
            false => Ok(()),
        }
    }

    fn calls_procedure(&self, call: &ast::Call) -> bool {
        self.procedure == Some(call.name.position)
    }

    /// A value for each input.
    pub(super) fn routine_arguments(
        &mut self,
        routine: &Routine,
        resolved: &Resolved,
        operands: Vec<Operand>,
    ) -> Result<Vec<Expr>> {
        self.found.note_use(routine.id, &routine.schema, &routine.name);
        self.demand_call(routine.id);
        let (mut operands, mut values) = (Vec::from_iter(operands.into_iter().map(Some)), Vec::new());
        let listed_from = routine.inputs.len() - usize::from(routine.is_variadic);
        let mut listed = None;
        for (index, &(given, ty)) in resolved.arguments.iter().enumerate() {
            let default = routine.inputs.get(index).and_then(|input| input.default.as_ref());
            values.push(match (operands.get_mut(given).and_then(Option::take), default) {
                (Some(operand), _) if index >= listed_from && operand.ty().element().is_none() => {
                    listed = Some(ty);
                    self.convert(operand, ty.element().unwrap_or(ty))?
                }
                (Some(operand), _) => self.coerce(operand, ty, Coercion::Implicit, |_| lost_argument())?,
                (None, Some(default)) => self.stored(default, |binder, expr| binder.input_default(expr, Some(ty)))?,
                (None, None) => return Err(lost_argument()),
            });
        }
        if let Some(ty) = listed {
            let elements = values.split_off(listed_from);
            values.push(Expr::Array(elements, ty));
        }
        Ok(values)
    }

    pub fn input_default(&mut self, expr: &'a ast::Expr, ty: Option<Type>) -> Result<Expr> {
        let value = self.in_level(|binder| binder.in_clause(Clause::Default, |binder| binder.expr(expr)))?;
        match ty {
            Some(ty) => self.require(value, ty, "DEFAULT"),
            None => self.known(value),
        }
    }

    /// In the order in which one hides another.
    fn candidates(&self, call: &ast::Call) -> Vec<Candidate> {
        let ast::ObjectName { schema, name, .. } = &call.name;
        let (catalog, schema) = (self.env.catalog, schema.as_deref().map(|schema| self.env.schema(schema)));
        let is_meant = |used: &&crate::Used| used.name == *name && schema.is_none_or(|schema| used.schema == schema);
        let used = self.uses.unwrap_or_default().iter().filter(is_meant);
        let mut routines: Vec<_> = used.filter_map(|used| catalog.routine_by_id(used.id)).collect();
        // Stored text that did not mean a user's function never comes to, unless no other has the name.
        if routines.is_empty() && (self.uses.is_none() || schema.is_some() || self.env.functions.kind(name).is_none()) {
            let searched = self.env.search_path.iter().map(String::as_str).filter(|schema| !is_temporary(schema));
            for schema in schema.into_iter().chain(searched.filter(|_| schema.is_none())) {
                let mut found = catalog.routines(schema, name);
                found.sort_by_key(|routine| routine.is_variadic);
                routines.extend(found);
            }
        }
        let mut arguments = Cow::Borrowed(&*call.arguments);
        if arguments.iter().any(|it| self.is_void(&it.value)) && arguments.iter().all(|it| it.name.is_none()) {
            arguments.to_mut().retain(|it| !self.is_void(&it.value));
        }
        routines.into_iter().filter_map(|routine| Candidate::new(as_called(routine), &arguments)).collect()
    }
}

impl Candidate {
    fn new(routine: Arc<Routine>, arguments: &[ast::Argument]) -> Option<Candidate> {
        /// Resolution keeps a bit for each argument.
        const MOST_ARGUMENTS: usize = 31;
        let inputs = &routine.inputs;
        let spreads = arguments.last().is_some_and(|last| last.variadic);
        let listed_from = (routine.is_variadic && !spreads).then(|| inputs.len() - 1);
        let (mut places, mut patterns) = (Vec::new(), Vec::new());
        for (index, argument) in arguments.iter().enumerate() {
            let place = match &argument.name {
                Some(_) if listed_from.is_some() => return None,
                Some(name) => inputs.iter().position(|it| it.name == name.name).filter(|at| !places.contains(at))?,
                None => listed_from.map_or(index, |last| index.min(last)),
            };
            patterns.push(match (inputs.get(place)?.pattern, listed_from == Some(place)) {
                (Pattern::Exact(ty), false) => Pattern::Exact(ty.base()),
                (pattern, true) => pattern.listed()?,
                (pattern, false) => pattern,
            });
            places.push(place);
        }
        let is_covered = inputs.iter().enumerate().all(|(at, input)| input.default.is_some() || places.contains(&at));
        (is_covered && places.len() <= MOST_ARGUMENTS).then_some(Candidate { routine, places, patterns })
    }

    fn unify(&self, types: &[Type]) -> Option<Binding> {
        Binding::unify(self.patterns.iter().copied().zip(types.iter().copied()))
    }

    /// For text that was stored while `anycompatible` was kept as `anyelement`, which then took a common type.
    fn relax(&mut self) {
        for pattern in &mut self.patterns {
            *pattern = match *pattern {
                Pattern::Element => Pattern::Compatible,
                Pattern::Array => Pattern::CompatibleArray,
                other => other,
            };
        }
    }

    fn call(&self) -> RoutineCall {
        call_of(&self.routine)
    }
}

fn call_of(routine: &Routine) -> RoutineCall {
    let kind = match routine.aggregate() {
        Some(_) => Kind::Aggregate,
        None if routine.returns_set => Kind::Table,
        None => Kind::Scalar,
    };
    let volatility = match routine.volatility {
        // An aggregate's own declaration says nothing of its steps.
        _ if kind == Kind::Aggregate => Volatility::Volatile,
        ast::DeclaredVolatility::Immutable => Volatility::Immutable,
        ast::DeclaredVolatility::Stable => Volatility::Stable,
        ast::DeclaredVolatility::Volatile => Volatility::Volatile,
    };
    RoutineCall { id: routine.id.0, kind, volatility }
}

/// A procedure is given an argument for each output too.
fn as_called(routine: Arc<Routine>) -> Arc<Routine> {
    if !routine.is_procedure() || routine.inputs.len() == routine.modes.len() {
        return routine;
    }
    let input = |RoutineParameter { name, pattern, default, .. }| RoutineInput {
        name: name.to_owned(),
        pattern,
        default: default.cloned(),
    };
    Arc::new(Routine { inputs: routine.parameters().into_iter().map(input).collect(), ..Routine::clone(&routine) })
}

/// Words a failure to resolve the call at `position` for a procedure.
fn as_procedure(mut error: Error, position: usize) -> Error {
    if error.position == Some(position) && error.message.starts_with("function ") {
        error.message = error.message.replacen("function", "procedure", 1);
        error.hint = error.hint.as_ref().map(|hint| hint.replacen("function", "procedure", 1));
    }
    error
}

/// The variable that an argument is, or the field of one.
fn target(argument: &Expr) -> Option<(usize, Option<usize>)> {
    match argument {
        Expr::Parameter(slot, _) => Some((*slot, None)),
        Expr::Call { function, arguments, .. } if *function == weir_functions::Intrinsic::Field.function() => {
            let [Expr::Parameter(slot, _), place] = &arguments[..] else { return None };
            Some((*slot, Some(place.as_constant()?.as_int()? as usize)))
        }
        _ => None,
    }
}

fn lost_argument() -> Error {
    Error::internal("an argument does not fit the function that was chosen for it")
}
