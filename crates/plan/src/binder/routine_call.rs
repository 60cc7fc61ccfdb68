//! Calls of the functions that users define: which overload is meant, and its arguments.

use std::sync::Arc;

use weir_functions::{Coercion, FunctionRef, Kind, Pattern, Resolved, RoutineCall};
use weir_parser::ast;
use weir_types::{Error, Result, Type, error};

use super::scope::Clause;
use super::{Binder, Operand};
use crate::routine::concrete;
use crate::{Expr, ObjectId, Routine, is_temporary};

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
        let kind = if candidates.first()?.routine.returns_set { Kind::Table } else { Kind::Scalar };
        let is_builtin = matches!(call.name.schema.as_deref(), None | Some("pg_catalog"));
        self.env.functions.kind(&call.name.name).is_none_or(|builtin| !is_builtin || builtin == kind).then_some(kind)
    }

    /// `None` unless a user's function could be meant. The choice may still fall on a built-in one.
    pub(super) fn resolve_routine(&self, call: &ast::Call, operands: &[Operand]) -> Result<Option<Resolved>> {
        let Some(kind) = self.routine_kind(call) else { return Ok(None) };
        let candidates = self.candidates(call);
        let mut overloads = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            if !candidates[..index].iter().any(|earlier| earlier.patterns == candidate.patterns) {
                overloads.push(FunctionRef::of_routine(candidate.call(), &candidate.patterns));
            }
        }
        let types: Vec<_> = operands.iter().map(Operand::ty).collect();
        if call.arguments.last().is_some_and(|last| last.variadic) && types.last() == Some(&Type::Unknown) {
            return Err(Error::unsupported("VARIADIC before a value with no type, in a call of a user's function"));
        }
        let with_builtins = call.name.schema.is_none() && call.arguments.iter().all(|argument| argument.name.is_none());
        let resolved = self.env.functions.resolve_among(&call.name.to_string(), overloads, with_builtins, &types)?;
        let chosen = candidates.iter().find(|candidate| resolved.function.routine() == Some(candidate.call()));
        let Some(Candidate { routine, places, patterns }) = chosen else { return Ok(Some(resolved)) };
        if routine.returns_set != (kind == Kind::Table) {
            return Err(Error::unsupported("a choice between overloads of which only some return sets"));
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
        let (element, mut arguments) = (resolved.returns[0].1, Vec::new());
        for (input, pattern) in routine.input_patterns().enumerate() {
            let (before, ty) = (arguments.len(), concrete(pattern, element));
            arguments.extend((0..places.len()).filter(|given| places[*given] == input).map(|given| (given, ty)));
            arguments.extend((arguments.len() == before).then_some((OMITTED, ty)));
        }
        let returns = vec![(None, routine.result_type(element)?.plain())];
        Ok(Some(Resolved { function: resolved.function, arguments, returns }))
    }

    /// The function that has been chosen, if it is a user's.
    pub(super) fn chosen_routine(&self, resolved: &Resolved) -> Option<Arc<Routine>> {
        self.env.catalog.routine_by_id(ObjectId(resolved.function.routine()?.id))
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
        routines.into_iter().filter_map(|routine| Candidate::new(routine, &call.arguments)).collect()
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
                (Pattern::Exact(ty), true) => Pattern::Exact(ty.element()?.base()),
                (Pattern::Exact(ty), false) => Pattern::Exact(ty.base()),
                (_, true) => Pattern::Element,
                (pattern, false) => pattern,
            });
            places.push(place);
        }
        let is_covered = inputs.iter().enumerate().all(|(at, input)| input.default.is_some() || places.contains(&at));
        (is_covered && places.len() <= MOST_ARGUMENTS).then_some(Candidate { routine, places, patterns })
    }

    fn call(&self) -> RoutineCall {
        RoutineCall { id: self.routine.id.0, returns_set: self.routine.returns_set }
    }
}

fn lost_argument() -> Error {
    Error::internal("an argument does not fit the function that was chosen for it")
}
