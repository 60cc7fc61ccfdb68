//! `CREATE AGGREGATE`.

use weir_functions::{Binding, Pattern};
use weir_parser::ast::{AggregateOption, CreateAggregate, DeclaredType, DeclaredVolatility, ObjectName};
use weir_parser::ast::{FunctionParameter, ParameterMode};
use weir_plan::{Aggregate, BoundSupport, Language, Routine, RoutineKind, Support};
use weir_types::{Error, Result, Type, Value, error};

use super::function;
use crate::session::Session;
use crate::{Severity, Tag};

const TYPES: [&str; 3] = ["stype", "mstype", "basetype"];
const FUNCTIONS: [&str; 6] = ["sfunc", "finalfunc", "combinefunc", "msfunc", "minvfunc", "mfinalfunc"];
#[rustfmt::skip]
const OTHERS: [&str; 9] = [
    "initcond", "minitcond", "finalfunc_extra", "mfinalfunc_extra", "finalfunc_modify", "mfinalfunc_modify", "sspace",
    "msspace", "sortop",
];

/// What polymorphic types are tried with. Each of these types has a range.
const TRIALS: [Binding; 2] =
    [Binding { exact: Type::Int4, common: Type::Int8 }, Binding { exact: Type::Date, common: Type::TIMESTAMP }];
#[rustfmt::skip]
const FOLLOWERS: [Pattern; 8] = [
    Pattern::Element, Pattern::Array, Pattern::Range, Pattern::Multirange, Pattern::Compatible, Pattern::CompatibleArray,
    Pattern::CompatibleRange, Pattern::CompatibleMultirange,
];

pub fn create(session: &mut Session, create: &CreateAggregate) -> Result<Tag> {
    const COMMAND: &str = "CREATE AGGREGATE";
    session.check_writable(COMMAND)?;
    let schema = session.creation_schema(&create.name)?;
    let mut routine = Routine::new(session.new_id(), schema, create.name.name.clone(), Language::Sql, String::new());
    routine.volatility = DeclaredVolatility::Immutable;
    let state = type_option(session, create, "stype")?.ok_or_else(|| invalid("aggregate stype must be specified"))?;
    let moving_state = type_option(session, create, "mstype")?;
    let mut aggregate = Aggregate { state, functions: Vec::new(), moving_state, options: Vec::new() };
    for (name, value) in &create.options {
        take_option(session, (&name.name, value), &mut aggregate, &mut routine)?;
    }
    check_options(create)?;
    function::add_parameters(session, &mut routine, &parameters(create)?)?;
    if routine.has_outputs() {
        return Err(error!(INVALID_FUNCTION_DEFINITION, "aggregates cannot have output arguments"));
    }
    for state in [state].into_iter().chain(moving_state) {
        if state == Pattern::Any {
            return Err(invalid("aggregate transition data type cannot be \"any\""));
        }
        function::check_determined(state, &routine, "transition")?;
    }
    let (mut result, mut moving_result) = (state, moving_state);
    for option in FUNCTIONS {
        if let Some(name) = function_option(create, option) {
            let (support, returns) = define(session, (option, &name), &aggregate, &routine)?;
            if let Support::Routine(id) = support {
                session.context.require(id, weir_types::Privileges::EXECUTE)?;
            }
            aggregate.functions.push((option.to_owned(), support));
            result = if option == "finalfunc" { returns } else { result };
            moving_result = if option == "mfinalfunc" { Some(returns) } else { moving_result };
        }
    }
    if let Some(moving) = moving_result.filter(|moving| *moving != result) {
        let fault = format!("returns type {moving}, but plain implementation returns type {result}");
        return Err(invalid(&format!("moving-aggregate implementation {fault}")));
    }
    if let (Some(initial), Some(Pattern::Exact(ty))) = (aggregate.option("minitcond"), moving_state) {
        Value::parse(initial, ty.plain(), &session.context.locale)?;
    }
    if let (Some(initial), Pattern::Exact(ty)) = (aggregate.option("initcond"), state) {
        Value::parse(initial, ty.plain(), &session.context.locale)?;
    }
    (routine.outputs, routine.kind) = (vec![(String::new(), result)], RoutineKind::Aggregate(Box::new(aggregate)));
    function::claim(session, &mut routine, create.or_replace)?;
    function::store(session, routine).map(|_| Tag::new(COMMAND))
}

fn option<'a>(create: &'a CreateAggregate, name: &str) -> Option<&'a AggregateOption> {
    create.options.iter().rfind(|(option, _)| option.name == name).map(|(_, value)| value)
}

fn written_type(create: &CreateAggregate, name: &str) -> Result<Option<DeclaredType>> {
    Ok(match option(create, name) {
        Some(AggregateOption::Type(ty)) => Some(ty.clone()),
        Some(AggregateOption::Text(text)) => Some(DeclaredType::Named(weir_parser::parse_type_name(
            &weir_parser::quote_identifier(&text.to_lowercase()),
        )?)),
        _ => None,
    })
}

fn type_option(session: &Session, create: &CreateAggregate, name: &str) -> Result<Option<Pattern>> {
    written_type(create, name)?.map(|ty| function::pattern(session, &ty)).transpose()
}

fn function_option(create: &CreateAggregate, name: &str) -> Option<ObjectName> {
    match option(create, name) {
        Some(AggregateOption::Function(name)) => Some(name.clone()),
        Some(AggregateOption::Text(name)) => {
            Some(ObjectName { database: None, schema: None, name: name.clone(), position: 0 })
        }
        _ => None,
    }
}

/// Those that are written, or the one that `basetype` names.
fn parameters(create: &CreateAggregate) -> Result<Vec<FunctionParameter>> {
    Ok(match written_type(create, "basetype")? {
        None => create.parameters.clone(),
        Some(_) if !create.parameters.is_empty() => {
            return Err(invalid("basetype is redundant with aggregate input type specification"));
        }
        Some(DeclaredType::Named(ty)) if ty.name.eq_ignore_ascii_case("any") => Vec::new(),
        Some(ty) => vec![FunctionParameter { name: None, ty, mode: ParameterMode::In, default: None }],
    })
}

fn take_option(
    session: &mut Session,
    (name, value): (&str, &AggregateOption),
    aggregate: &mut Aggregate,
    routine: &mut Routine,
) -> Result<()> {
    match (name, value) {
        ("hypothetical" | "serialfunc" | "deserialfunc", _) => {
            return Err(Error::unsupported(format_args!("{} in CREATE AGGREGATE", name.to_uppercase())));
        }
        ("parallel", AggregateOption::Text(text)) if matches!(&**text, "safe" | "restricted" | "unsafe") => {
            routine.traits.parallel = text.chars().next().unwrap_or('u');
        }
        ("parallel", _) => {
            return Err(error!(SYNTAX_ERROR, "parameter \"parallel\" must be SAFE, RESTRICTED, or UNSAFE"));
        }
        (_, AggregateOption::Text(text)) if OTHERS.contains(&name) => {
            if name.ends_with("_modify") && !matches!(&**text, "read_only" | "shareable" | "read_write") {
                return Err(error!(SYNTAX_ERROR, "parameter \"{name}\" must be READ_ONLY, SHAREABLE, or READ_WRITE"));
            }
            aggregate.options.retain(|(known, _)| known != name);
            aggregate.options.push((name.to_owned(), text.clone()));
        }
        _ if TYPES.contains(&name) || FUNCTIONS.contains(&name) => {}
        _ => session.report(Severity::Warning, error!(SYNTAX_ERROR, "aggregate attribute \"{name}\" not recognized")),
    }
    Ok(())
}

fn check_options(create: &CreateAggregate) -> Result<()> {
    let has = |name: &&str| option(create, name).is_some();
    if !has(&"sfunc") {
        return Err(invalid("aggregate sfunc must be specified"));
    }
    let fault = match has(&"mstype") {
        true => ["msfunc", "minvfunc"]
            .into_iter()
            .find(|name| !has(name))
            .map(|it| (it, "be specified when mstype is specified")),
        false => {
            let moving = ["msfunc", "minvfunc", "mfinalfunc", "msspace", "minitcond"];
            moving.into_iter().find(has).map(|it| (it, "not be specified without mstype"))
        }
    };
    fault.map_or(Ok(()), |(name, fault)| Err(invalid(&format!("aggregate {name} must {fault}"))))
}

/// Finds the function that an option names. Also gives the type of its result.
fn define(
    session: &Session,
    (option, name): (&str, &ObjectName),
    aggregate: &Aggregate,
    routine: &Routine,
) -> Result<(Support, Pattern)> {
    let prefix = if option.starts_with('m') { "m" } else { "" };
    let state = aggregate.moving_state.filter(|_| prefix == "m").unwrap_or(aggregate.state);
    let (mut patterns, is_final) = (vec![state], option.ends_with("finalfunc"));
    if option == "combinefunc" {
        patterns.push(state);
    } else if !is_final || aggregate.option(&format!("{prefix}finalfunc_extra")) == Some("true") {
        patterns.extend(routine.input_patterns());
    }
    // What is polymorphic is tried with two types, to see whether the result follows them.
    let bind = |binding: Binding| {
        let types: Vec<_> = patterns.iter().map(|pattern| binding.concrete(*pattern)).collect();
        session.bind(&[], |environment| weir_plan::define_support(name, &types, environment))
    };
    let (BoundSupport { expr, is_strict, support, .. }, other) =
        (bind(TRIALS[0])?, bind(TRIALS[1]).map(|it| it.expr.ty()));
    let returns = match (expr.ty(), other) {
        (ty, Ok(other)) if ty == other => Pattern::Exact(ty.base()),
        (ty, Ok(_)) => {
            let mut likely = patterns.iter().copied().chain(FOLLOWERS);
            let found = likely.find(|it| it.is_polymorphic() && TRIALS[0].concrete(*it) == ty.base());
            found.ok_or_else(|| error!(DATATYPE_MISMATCH, "cannot determine result data type"))?
        }
        (_, Err(_)) => {
            let types = Vec::from_iter(patterns.iter().map(Pattern::to_string)).join(", ");
            return Err(error!(UNDEFINED_FUNCTION, "function {name}({types}) does not exist"));
        }
    };
    if !is_final && expr.ty().base() != TRIALS[0].concrete(state).base() {
        let role = match option {
            "combinefunc" => "combine",
            "minvfunc" => "inverse transition",
            _ => "transition",
        };
        return Err(error!(DATATYPE_MISMATCH, "return type of {role} function {name} is not {state}"));
    }
    let takes_first = patterns.get(1).is_some_and(|first| {
        weir_functions::cast_is_noop(TRIALS[0].concrete(*first).plain(), TRIALS[0].concrete(state).plain())
    });
    if option.ends_with("sfunc")
        && is_strict
        && !takes_first
        && aggregate.option(&format!("{prefix}initcond")).is_none()
    {
        let reason = "transition function is strict and transition type is not compatible with input type";
        return Err(invalid(&format!("must not omit initial value when {reason}")));
    }
    Ok((support, returns))
}

fn invalid(message: &str) -> Error {
    error!(INVALID_FUNCTION_DEFINITION, "{message}")
}
