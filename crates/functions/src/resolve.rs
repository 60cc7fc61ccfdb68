//! Chooses among overloads by PostgreSQL's rules.
//!
//! Take `round(4, 2)` and `sqrt(4)`. First keep the overloads that the arguments cast to implicitly: for `round` only
//! `(numeric, int4)` is left, and wins. For `sqrt` both `float8` and `numeric` are. Then keep, step by step until one
//! remains, those with:
//!
//! 1. the most arguments of exactly their type;
//! 2. the most arguments whose type or category's preferred type they take (`float8` wins here);
//! 3. for each unknown literal, a string type if any overload takes one there, else the only category on offer, and
//!    that category's preferred type if any overload takes it;
//! 4. room for the unknown literals to have the one type that all other arguments have.

use weir_types::{Category, Error, Field, Result, Type, error};

use crate::{Binding, Coercion, FunctionRef, Pattern, Resolved, can_cast};

pub(crate) enum Failure {
    NoMatch,
    Ambiguous,
    Other(Error),
}

type Argument<'a> = (Option<&'a str>, Type);

/// The functions whose polymorphic arguments must have one type, and a known one. The others take a common type.
const OF_ONE_TYPE: [&str; 9] =
    ["@>", "<@", "&&", "array_agg", "array_fill", "json_agg", "jsonb_agg", "to_json", "to_jsonb"];

pub(crate) fn check_names(arguments: &[Argument]) -> Result<()> {
    let mut seen = std::collections::BTreeSet::new();
    for (name, _) in arguments.iter().skip_while(|(name, _)| name.is_none()) {
        let name = name.ok_or_else(|| error!(SYNTAX_ERROR, "positional argument cannot follow named argument"))?;
        if !seen.insert(name) {
            return Err(error!(SYNTAX_ERROR, "argument name \"{name}\" used more than once"));
        }
    }
    Ok(())
}

/// An operator first tries an unknown operand as the type of the other one.
pub(crate) fn choose_operator(overloads: &[FunctionRef], operands: &[Argument]) -> Result<Resolved, Failure> {
    if let [(_, Type::Unknown), (_, known)] | [(_, known), (_, Type::Unknown)] = operands
        && let Some(exact) = exact_match(overloads, &[(None, *known); 2])
    {
        return exact.resolved(&[*known; 2]);
    }
    choose(overloads, operands)
}

pub(crate) fn choose(overloads: &[FunctionRef], arguments: &[Argument]) -> Result<Resolved, Failure> {
    let types: Vec<Type> = arguments.iter().map(|(_, ty)| *ty).collect();
    if let Some(exact) = exact_match(overloads, arguments) {
        return exact.resolved(&types);
    }
    let mut candidates: Vec<Candidate> =
        overloads.iter().filter_map(|function| Candidate::new(function, arguments)).collect();
    candidates.retain(|candidate| candidate.accepts(&types));
    if candidates.is_empty() {
        return Err(Failure::NoMatch);
    }
    keep_best(&mut candidates, &types, |given, taken| given.base() == taken);
    keep_best(&mut candidates, &types, |given, taken| {
        given.base() == taken || (taken.is_preferred() && taken.category() == given.category())
    });
    settle_unknowns_by_category(&mut candidates, &types);
    settle_unknowns_by_the_rest(&mut candidates, &types);
    match candidates.as_slice() {
        [only] => only.resolved(&types),
        _ => Err(Failure::Ambiguous),
    }
}

/// An overload that has a parameter for every argument, and an argument or a default for every parameter.
struct Candidate<'a> {
    function: &'a FunctionRef,
    /// For each argument, the index of its parameter and what that takes.
    slots: Vec<(usize, Pattern)>,
    omitted: u32,
}

impl<'a> Candidate<'a> {
    fn new(function: &'a FunctionRef, arguments: &[Argument]) -> Option<Candidate<'a>> {
        let parameters = &function.parameters;
        let variadic = parameters.iter().position(|parameter| parameter.variadic);
        let mut omitted = (1u32 << parameters.len()) - 1;
        let mut slots = Vec::with_capacity(arguments.len());
        for (position, (name, _)) in arguments.iter().enumerate() {
            let index = match name {
                Some(name) => parameters.iter().position(|parameter| parameter.name == *name)?,
                None => variadic.map_or(position, |last| position.min(last)),
            };
            slots.push((index, parameters.get(index)?.pattern));
            if name.is_some() && omitted >> index & 1 == 0 {
                return None;
            }
            omitted &= !(1 << index);
        }
        let covered =
            parameters.iter().enumerate().all(|(at, known)| omitted >> at & 1 == 0 || known.default.is_some());
        covered.then_some(Candidate { function, slots, omitted })
    }

    fn pairs(&self, types: &[Type]) -> impl Iterator<Item = (Type, Pattern)> {
        types.iter().zip(&self.slots).map(|(given, (_, pattern))| (*given, *pattern))
    }

    fn accepts(&self, types: &[Type]) -> bool {
        let is_users = self.function.is_users();
        let fits = |(given, pattern): (Type, Pattern)| match pattern {
            Pattern::Exact(taken) => can_cast(given, taken, Coercion::Implicit),
            _ if is_users => true,
            Pattern::NonArray => given.element().is_none(),
            Pattern::Enum => matches!(self.element_type(types), Ok(Type::Enum(_))),
            Pattern::Array => given == Type::Unknown || given.element().is_some(),
            _ => true,
        };
        if is_users {
            let arguments = self.pairs(types).map(|(given, pattern)| (pattern, given));
            return self.pairs(types).all(fits) && Binding::unify(arguments).is_some();
        }
        self.pairs(types).all(fits) && (self.element_type(types).is_ok() || self.is_construct())
    }

    /// `GREATEST` and `LEAST` are syntax in PostgreSQL, and report a mismatch as `COALESCE` does.
    fn is_construct(&self) -> bool {
        self.function.parameters.iter().any(|parameter| parameter.variadic && parameter.pattern == Pattern::Element)
    }

    /// The common type of the polymorphic arguments, unknown if none has a type; or two types that have none.
    fn element_type(&self, types: &[Type]) -> Result<Type, (Type, Type)> {
        let elements = self.pairs(types).filter_map(|(given, pattern)| match pattern {
            Pattern::Element | Pattern::Enum => Some(given.base()),
            Pattern::Array => given.base().element(),
            _ => None,
        });
        let elements: Vec<Type> = elements.filter(|ty| *ty != Type::Unknown).collect();
        let is_exact = OF_ONE_TYPE.contains(&self.function.name);
        let implicit = |from: Type, to: Type| {
            if is_exact { from.oid() == to.oid() } else { can_cast(from, to, Coercion::Implicit) }
        };
        let mut common = elements.first().copied().unwrap_or(Type::Unknown);
        for &next in &elements {
            if !common.is_preferred() && implicit(common, next) && !implicit(next, common) {
                common = next;
            }
        }
        let has_array = self.slots.iter().any(|(_, pattern)| *pattern == Pattern::Array);
        match elements.into_iter().find(|&ty| !implicit(ty, common) || (has_array && ty.element().is_some())) {
            Some(misfit) => Err((common, misfit)),
            None => Ok(common),
        }
    }

    fn resolved(&self, types: &[Type]) -> Result<Resolved, Failure> {
        if self.function.is_users() {
            return Ok(Resolved { function: self.function.clone(), arguments: Vec::new(), returns: Vec::new() });
        }
        let element = self.element_type(types).map_err(|(common, misfit)| {
            let name = self.function.name.to_uppercase();
            Failure::Other(error!(DATATYPE_MISMATCH, "{name} types {common} and {misfit} cannot be matched"))
        })?;
        if element == Type::Unknown {
            self.refuse_unknown()?;
        }
        let known = |ty| if ty == Type::Unknown { Type::Text } else { ty };
        let concrete = |given: Type, pattern| match pattern {
            // A record keeps its shape.
            Pattern::Exact(ty) if ty == Type::RECORD && given.is_record() => given,
            Pattern::Exact(ty) => ty,
            Pattern::Any | Pattern::NonArray => known(given),
            Pattern::Array => known(element).array(),
            _ => known(element),
        };
        let mut arguments: Vec<(usize, Type)> =
            self.pairs(types).map(|(given, pattern)| concrete(given, pattern)).enumerate().collect();
        arguments.sort_by_key(|(given, _)| self.slots[*given].0);
        let mut returns: Vec<_> =
            self.function.returns.iter().map(|(name, pattern)| (*name, concrete(element, *pattern))).collect();
        if self.function.returns_record() {
            let field = |(name, ty): (Option<&str>, Type)| Field { name: name.unwrap_or_default().to_owned(), ty };
            returns = vec![(None, Type::row(returns.into_iter().map(field).collect()).map_err(Failure::Other)?)];
        }
        Ok(Resolved { function: self.function.omitting(self.omitted), arguments, returns })
    }

    /// No polymorphic argument has a type. Where they may take a common one, that is text.
    fn refuse_unknown(&self) -> Result<(), Failure> {
        let takes = |wanted| self.slots.iter().any(|(_, pattern)| *pattern == wanted);
        match self.function.name {
            // PostgreSQL has one for arrays, and one for other values.
            "array_agg" => return Err(Failure::Ambiguous),
            "array_cat" => return Ok(()),
            name if !OF_ONE_TYPE.contains(&name) && (takes(Pattern::Element) || !takes(Pattern::Array)) => {
                return Ok(());
            }
            _ if !takes(Pattern::Element) && !takes(Pattern::Array) => return Ok(()),
            _ => {}
        }
        let message = "could not determine polymorphic type because input has type unknown";
        Err(Failure::Other(error!(DATATYPE_MISMATCH, "{message}")))
    }

    fn category(&self, argument: usize) -> Category {
        self.slots[argument].1.exact().map_or(Category::Pseudo, Type::category)
    }

    fn prefers(&self, argument: usize) -> bool {
        self.slots[argument].1.exact().is_some_and(Type::is_preferred)
    }
}

fn exact_match<'a>(overloads: &'a [FunctionRef], arguments: &[Argument]) -> Option<Candidate<'a>> {
    let takes = |function: &&FunctionRef| {
        let mut pairs = function.parameters.iter().zip(arguments);
        function.parameters.len() == arguments.len()
            && pairs.all(|(parameter, (name, ty))| name.is_none() && parameter.pattern == Pattern::Exact(ty.base()))
    };
    Candidate::new(overloads.iter().find(takes)?, arguments)
}

/// Keeps the candidates for which `good` holds of the most arguments.
fn keep_best(candidates: &mut Vec<Candidate>, types: &[Type], good: impl Fn(Type, Type) -> bool) {
    let score = |candidate: &Candidate| {
        candidate.pairs(types).filter(|(given, taken)| taken.exact().is_some_and(|taken| good(*given, taken))).count()
    };
    let best = candidates.iter().map(score).max();
    candidates.retain(|candidate| Some(score(candidate)) == best);
}

fn settle_unknowns_by_category(candidates: &mut Vec<Candidate>, types: &[Type]) {
    let mut wanted = Vec::new();
    for argument in (0..types.len()).filter(|&argument| types[argument] == Type::Unknown) {
        let offered: Vec<Category> = candidates.iter().map(|candidate| candidate.category(argument)).collect();
        let category = match offered.first() {
            _ if offered.contains(&Category::String) => Category::String,
            Some(first) if offered.iter().all(|other| other == first) => *first,
            _ => return,
        };
        let preferred = candidates.iter().any(|known| known.category(argument) == category && known.prefers(argument));
        wanted.push((argument, category, preferred));
    }
    let suits = |candidate: &Candidate| {
        wanted.iter().all(|&(argument, category, preferred)| {
            candidate.category(argument) == category && (!preferred || candidate.prefers(argument))
        })
    };
    if candidates.iter().any(suits) {
        candidates.retain(suits);
    }
}

fn settle_unknowns_by_the_rest(candidates: &mut Vec<Candidate>, types: &[Type]) {
    let mut known = types.iter().map(|ty| ty.base()).filter(|ty| *ty != Type::Unknown);
    let Some(first) = known.next() else { return };
    if candidates.len() > 1 && known.all(|other| other == first) {
        let assumed = vec![first; types.len()];
        candidates.retain(|candidate| candidate.accepts(&assumed));
    }
}
