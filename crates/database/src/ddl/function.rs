//! `CREATE`, `ALTER` and `DROP FUNCTION`.

use std::sync::Arc;

use weir_functions::{Context, Pattern};
use weir_parser::ast::{
    AlterFunction, CreateFunction, DeclaredVolatility, DropFunctions, FunctionChange, Ident, Signature, TypeName,
};
use weir_plan::{Language, ObjectId, Routine, RoutineInput, ViewDefinition};
use weir_storage::LockMode;
use weir_types::{Error, Result, Type, error};

use super::dependency::{Item, Removal, dependent_parts, describe};
use super::{schema, view};
use crate::Tag;
use crate::catalog::Object;
use crate::session::Session;

/// Resolution keeps a bit for each.
const MOST_INPUTS: usize = 31;

pub fn create(session: &mut Session, create: &CreateFunction) -> Result<Tag> {
    const COMMAND: &str = "CREATE FUNCTION";
    session.check_writable(COMMAND)?;
    let schema = session.creation_schema(&create.name)?;
    let mut routine = declared(session, create, schema)?;
    match lock_twin(session, &routine)? {
        Some(old) if create.or_replace => {
            session.context.require_owner(old.id)?;
            check_replacement(session, &old, &routine)?;
            routine.id = old.id;
        }
        Some(_) => {
            let name = &routine.name;
            return Err(error!(DUPLICATE_FUNCTION, "function \"{name}\" already exists with same argument types"));
        }
        None => {}
    }
    let is_polymorphic = routine.input_patterns().any(is_polymorphic);
    if routine.is_atomic {
        if is_polymorphic {
            let message = "SQL function with unquoted function body cannot have polymorphic arguments";
            return Err(error!(INVALID_FUNCTION_DEFINITION, "{message}"));
        }
        routine.body = bind_body(session, &routine)?;
        view::lock_inputs(session, &routine.body)?;
    }
    let routine = Arc::new(routine);
    if session.context.catalog.routine(routine.id).is_some_and(|old| *old != routine) {
        check_not_built_in(session, routine.id)?;
    }
    session.put(Object::Function(routine.clone()))?;
    // Only now, since the body may call the function itself.
    if !routine.is_atomic && session.context.setting("check_function_bodies")?.as_deref() != Some("off") {
        match is_polymorphic {
            true => weir_parser::parse(&routine.body.sql).map(drop).map_err(|error| in_body(error, &routine))?,
            false => drop(bind_body(session, &routine)?),
        }
    }
    Ok(Tag::new(COMMAND))
}

pub fn alter(session: &mut Session, AlterFunction { function, change }: &AlterFunction) -> Result<Tag> {
    const COMMAND: &str = "ALTER FUNCTION";
    session.check_writable(COMMAND)?;
    let mut routine = Arc::unwrap_or_clone(lock(session, function, LockMode::AccessExclusive)??);
    match change {
        FunctionChange::Name(name) => routine.name.clone_from(&name.name),
        FunctionChange::Schema(to) => {
            routine.schema = schema::destination(session, (&routine.schema, &routine.name), to)?
        }
        FunctionChange::Traits(traits) => {
            routine.volatility = traits.volatility.unwrap_or(routine.volatility);
            routine.strict = traits.strict.unwrap_or(routine.strict);
        }
    }
    if lock_twin(session, &routine)?.is_some_and(|twin| twin.id != routine.id) {
        let (name, schema) = (format!("{}({})", routine.name, list(routine.input_patterns(), ", ")), &routine.schema);
        return Err(error!(DUPLICATE_FUNCTION, "function {name} already exists in schema \"{schema}\""));
    }
    if !matches!(change, FunctionChange::Schema(_)) {
        check_not_built_in(session, routine.id)?;
    }
    session.put(Object::Function(routine.into())).map(|()| Tag::new(COMMAND))
}

pub fn remove(session: &mut Session, drop: &DropFunctions) -> Result<Tag> {
    const COMMAND: &str = "DROP FUNCTION";
    session.check_writable(COMMAND)?;
    let mut removal = Removal::default();
    for signature in &drop.functions {
        match lock(session, signature, LockMode::AccessExclusive)? {
            Ok(routine) => removal.add(session, routine.id, Item::Whole)?,
            Err(missing) => session.skip_or_fail(drop.if_exists, missing)?,
        }
    }
    removal.carry_out(session, drop.cascade).map(|()| Tag::new(COMMAND))
}

/// Locks the function that a statement names. The inner error says that there is none.
pub fn lock(session: &mut Session, signature: &Signature, mode: LockMode) -> Result<Result<Arc<Routine>>> {
    loop {
        let first = match find(session, signature)? {
            Ok(first) => first,
            missing => return Ok(missing),
        };
        if let Some(Object::Function(routine)) = session.lock_object(first.id, mode)?
            && (&routine.schema, &routine.name) == (&first.schema, &first.name)
        {
            return Ok(Ok(routine));
        }
    }
}

/// As [`lock`], with no lock.
pub fn find(session: &Session, Signature { name, inputs }: &Signature) -> Result<Result<Arc<Routine>>> {
    let inputs = inputs.as_ref().map(|types| types.iter().map(|ty| pattern(session, ty)).collect::<Result<Vec<_>>>());
    let inputs = inputs.transpose()?;
    let schemas = match &name.schema {
        Some(schema) => vec![session.context.schema(schema).to_owned()],
        None => session.context.search_path(false),
    };
    schemas.iter().try_for_each(|schema| session.context.require_schema(schema, weir_types::Privileges::USAGE))?;
    let mut found: Vec<_> = schemas.iter().flat_map(|it| session.context.catalog.routines(it, &name.name)).collect();
    found.retain(|routine| inputs.as_ref().is_none_or(|inputs| takes(routine, inputs.iter().copied())));
    let Some(first) = found.first() else {
        let missing = match &inputs {
            Some(types) => format!("function {name}({}) does not exist", list(types.iter().copied(), ", ")),
            None => format!("could not find a function named \"{name}\""),
        };
        return Ok(Err(session.missing_schema(name).unwrap_or(error!(UNDEFINED_FUNCTION, "{missing}"))));
    };
    if found.iter().any(|other| !takes(other, first.input_patterns())) {
        return Err(error!(AMBIGUOUS_FUNCTION, "function name \"{name}\" is not unique")
            .with_hint("Specify the argument list to select the function unambiguously."));
    }
    Ok(Ok(first.clone()))
}

/// As in `f(integer,text)`.
pub fn signature(session: &Session, routine: &Routine) -> String {
    format!("{}({})", session.sql_name(&routine.schema, &routine.name), list(routine.input_patterns(), ","))
}

fn declared(session: &mut Session, create: &CreateFunction, schema: String) -> Result<Routine> {
    let language = language(create)?;
    let (mut inputs, mut outputs, mut is_variadic) = (Vec::<RoutineInput>::new(), Vec::<(String, _)>::new(), false);
    for parameter in &create.parameters {
        let name = parameter.name.as_ref().map(|name| name.name.clone()).unwrap_or_default();
        let pattern = pattern(session, &parameter.ty)?;
        let is_repeated = (parameter.is_input && inputs.iter().any(|input| input.name == name))
            || (parameter.is_output && outputs.iter().any(|(other, _)| *other == name));
        let is_array = matches!(pattern, Pattern::Exact(ty) if ty.element().is_some()) || pattern == Pattern::Array;
        let lacks_default = parameter.default.is_none() && inputs.iter().any(|input| input.default.is_some());
        let fault = match (parameter.is_input, &parameter.default) {
            _ if is_repeated && !name.is_empty() => Some(format!("parameter name \"{name}\" used more than once")),
            (true, _) if is_variadic => Some("VARIADIC parameter must be the last input parameter".into()),
            _ if parameter.is_variadic && !is_array => Some("VARIADIC parameter must be an array".into()),
            (true, _) if lacks_default => {
                Some("input parameters after one with a default value must also have defaults".into())
            }
            (false, Some(_)) => Some("only input parameters can have default values".into()),
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(error!(INVALID_FUNCTION_DEFINITION, "{fault}"));
        }
        is_variadic |= parameter.is_variadic;
        outputs.extend(parameter.is_output.then(|| (name.clone(), pattern)));
        if parameter.is_input {
            let define = |default| session.bind(&[], |env| weir_plan::define_input_default(default, pattern, env));
            inputs.push(RoutineInput { name, pattern, default: parameter.default.as_ref().map(define).transpose()? });
        }
    }
    if inputs.len() > MOST_INPUTS {
        return Err(error!(TOO_MANY_ARGUMENTS, "functions cannot have more than {MOST_INPUTS} arguments"));
    }
    let outputs = results(session, create.returns.as_ref(), outputs)?;
    if outputs.iter().any(|(_, it)| is_polymorphic(*it)) && !inputs.iter().any(|it| is_polymorphic(it.pattern)) {
        return Err(error!(INVALID_FUNCTION_DEFINITION, "cannot determine result data type")
            .with_detail("A polymorphic result requires at least one polymorphic input."));
    }
    Ok(Routine {
        id: session.new_id(),
        schema,
        name: create.name.name.clone(),
        inputs,
        is_variadic,
        outputs,
        returns_set: create.returns_set,
        strict: create.traits.strict.unwrap_or(false),
        volatility: create.traits.volatility.unwrap_or(DeclaredVolatility::Volatile),
        language,
        body: ViewDefinition { sql: create.body.clone(), ..ViewDefinition::default() },
        is_atomic: create.is_atomic,
    })
}

fn language(create: &CreateFunction) -> Result<Language> {
    match &create.language {
        None if create.is_atomic => Ok(Language::Sql),
        None => Err(error!(INVALID_FUNCTION_DEFINITION, "no language specified")),
        Some(Ident { name, position }) => match &*name.to_lowercase() {
            "sql" => Ok(Language::Sql),
            "plpgsql" | "c" | "internal" => Err(Error::unsupported(format_args!("LANGUAGE {name}")).at(*position)),
            _ => Err(error!(UNDEFINED_OBJECT, "language \"{name}\" does not exist")),
        },
    }
}

/// What `RETURNS` and the output parameters agree on.
fn results(
    session: &Session,
    returns: Option<&TypeName>,
    mut outputs: Vec<(String, Pattern)>,
) -> Result<Vec<(String, Pattern)>> {
    let returns = returns.map(|ty| pattern(session, ty)).transpose()?;
    let implied = match (&outputs[..], returns) {
        ([], None) => return Err(error!(INVALID_FUNCTION_DEFINITION, "function result type must be specified")),
        ([], Some(returns)) => return Ok(vec![(String::new(), returns)]),
        ([(_, only)], _) => *only,
        _ => Pattern::Exact(Type::RECORD),
    };
    if returns.is_some_and(|returns| returns != implied) {
        return Err(error!(
            INVALID_FUNCTION_DEFINITION,
            "function result type must be {implied} because of OUT parameters"
        ));
    }
    let has_several = outputs.len() > 1;
    for (number, (name, _)) in (1..).zip(&mut outputs).filter(|(_, (name, _))| has_several && name.is_empty()) {
        *name = format!("column{number}");
    }
    Ok(outputs)
}

/// A modifier means nothing in a signature.
fn pattern(session: &Session, name: &TypeName) -> Result<Pattern> {
    Ok(match &*name.name {
        "anyelement" | "anycompatible" if !name.array => Pattern::Element,
        "anyarray" | "anycompatiblearray" if !name.array => Pattern::Array,
        "anyenum" if !name.array => Pattern::Enum,
        "trigger" | "event_trigger" | "internal" | "cstring" | "any" | "anynonarray" | "anyrange" => {
            return Err(
                Error::unsupported(format_args!("type {} in a function's signature", name.name)).at(name.position)
            );
        }
        _ => {
            let name = TypeName { modifiers: Vec::new(), ..name.clone() };
            Pattern::Exact(session.bind(&[], |environment| weir_plan::resolve_type(&name, environment))?)
        }
    })
}

fn is_polymorphic(pattern: Pattern) -> bool {
    !matches!(pattern, Pattern::Exact(_))
}

fn takes(routine: &Routine, patterns: impl Iterator<Item = Pattern>) -> bool {
    let identity = |pattern| if let Pattern::Exact(ty) = pattern { Ok(ty.oid()) } else { Err(pattern) };
    routine.input_patterns().map(identity).eq(patterns.map(identity))
}

fn list(patterns: impl Iterator<Item = Pattern>, separator: &str) -> String {
    patterns.map(|pattern| pattern.to_string()).collect::<Vec<_>>().join(separator)
}

/// Takes the function's name, and locks the function that has the same inputs under it.
fn lock_twin(session: &mut Session, routine: &Routine) -> Result<Option<Arc<Routine>>> {
    session.lock_name(&routine.schema, Some(&format!("{}()", routine.name)), LockMode::AccessExclusive)?;
    let mut overloads = session.context.catalog.routines(&routine.schema, &routine.name).into_iter();
    let Some(twin) = overloads.find(|other| takes(other, routine.input_patterns())) else { return Ok(None) };
    session.lock_object(twin.id, LockMode::AccessExclusive)?;
    Ok(session
        .context
        .catalog
        .routine(twin.id)
        .filter(|now| now.name == twin.name && now.schema == twin.schema)
        .cloned())
}

fn bind_body(session: &Session, routine: &Routine) -> Result<ViewDefinition> {
    session.bind(&[], |environment| weir_plan::define_routine(routine, environment)).map_err(|it| in_body(it, routine))
}

fn in_body(mut error: Error, routine: &Routine) -> Error {
    error.position = None;
    error.with_context(format!("SQL function \"{}\"", routine.name))
}

fn check_replacement(session: &Session, old: &Routine, new: &Routine) -> Result<()> {
    let pairs = || old.inputs.iter().zip(&new.inputs);
    let is_same_result = match (&old.outputs[..], &new.outputs[..]) {
        ([(_, old)], [(_, new)]) => old == new,
        (old, new) => old == new,
    };
    let fault = if !is_same_result || old.returns_set != new.returns_set {
        "cannot change return type of existing function".to_owned()
    } else if let Some((input, _)) = pairs().find(|(old, new)| !old.name.is_empty() && old.name != new.name) {
        format!("cannot change name of input parameter \"{}\"", input.name)
    } else if pairs().any(|(old, new)| old.default.is_some() && new.default.is_none()) {
        "cannot remove parameter defaults from existing function".to_owned()
    } else {
        return Ok(());
    };
    Err(error!(INVALID_FUNCTION_DEFINITION, "{fault}")
        .with_hint(format!("Use DROP FUNCTION {} first.", signature(session, old))))
}

/// Indexes and live views are built again from a function's text at each start, and must come out the same.
fn check_not_built_in(session: &mut Session, id: ObjectId) -> Result<()> {
    let mut user = view::live_view_over(session, id)?.map(|view| (view.id, Item::Whole));
    let (mut seen, mut next) = (vec![id], 0);
    while let Some(&id) = seen.get(next) {
        for other in session.context.catalog.dependant_objects(id) {
            let mut parts = dependent_parts(other, id, Item::Whole).into_iter();
            user =
                user.or(parts.find(|part| matches!(part, Item::Index(_) | Item::Column(_))).map(|it| (other.id(), it)));
            if matches!(other, Object::Function(_)) && !seen.contains(&other.id()) {
                seen.push(other.id());
            }
        }
        next += 1;
    }
    let Some((user, part)) = user else { return Ok(()) };
    Err(Error::unsupported("changing a function that an index, a generated column or a live view uses")
        .with_detail(format!("{} depends on {}", describe(session, user, part)?, describe(session, id, Item::Whole)?)))
}
