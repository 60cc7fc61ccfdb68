//! `CREATE`, `ALTER` and `DROP` of functions and procedures, and what aggregates share with them.

use std::sync::Arc;

use weir_functions::{Context, Pattern};
use weir_parser::ast::{
    AlterFunction, CreateFunction, DeclaredType, DropFunctions, FunctionChange, FunctionParameter, FunctionSetting,
    FunctionTraits, Ident, ObjectName, ParameterMode, RoutineClass, Signature, TypeName,
};
use weir_plan::{Environment, Language, ObjectId, Routine, RoutineInput, RoutineKind, Table, ViewDefinition};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, Type, error};

use super::dependency::{Item, Removal, dependent_parts, describe};
use super::{schema, view};
use crate::Tag;
use crate::catalog::Object;
use crate::session::Session;

/// Resolution keeps a bit for each.
const MOST_INPUTS: usize = 31;

pub fn create(session: &mut Session, create: &CreateFunction) -> Result<Tag> {
    let command = if create.is_procedure { "CREATE PROCEDURE" } else { "CREATE FUNCTION" };
    session.check_writable(command)?;
    let schema = session.creation_schema(&create.name)?;
    let mut routine = declared(session, create, schema)?;
    claim(session, &mut routine, create.or_replace)?;
    let is_polymorphic = routine.input_patterns().any(Pattern::is_polymorphic);
    if routine.is_atomic {
        if is_polymorphic {
            let message = "SQL function with unquoted function body cannot have polymorphic arguments";
            return Err(error!(INVALID_FUNCTION_DEFINITION, "{message}"));
        }
        routine.body = bind_body(session, &routine)?;
        view::lock_inputs(session, &routine.body)?;
    }
    let routine = store(session, routine)?;
    // Only now, since the body may call the function itself.
    if !routine.is_atomic && session.context.setting("check_function_bodies")?.as_deref() != Some("off") {
        session.with_settings(&routine.traits.settings, |session| match (routine.language, is_polymorphic) {
            (Language::PlPgSql, _) => session.check_body(&routine, create.body.position),
            (_, true) => weir_parser::parse(&routine.body.sql).map(drop).map_err(|error| in_body(error, &routine)),
            (_, false) => bind_body(session, &routine).map(drop),
        })?;
    }
    Ok(Tag::new(command))
}

/// Takes a new routine's name. One that replaces another gets its id.
pub(super) fn claim(session: &mut Session, routine: &mut Routine, or_replace: bool) -> Result<()> {
    let Some(old) = lock_twin(session, routine)? else { return Ok(()) };
    if !or_replace {
        let name = &routine.name;
        return Err(error!(DUPLICATE_FUNCTION, "function \"{name}\" already exists with same argument types"));
    }
    session.context.require_owner(old.id)?;
    routine.id = old.id;
    check_replacement(session, &old, routine)
}

pub(super) fn store(session: &mut Session, routine: Routine) -> Result<Arc<Routine>> {
    let routine = Arc::new(routine);
    if session.context.catalog.routine(routine.id).is_some_and(|old| *old != routine) {
        check_not_built_in(session, routine.id)?;
    }
    session.put(Object::Function(routine.clone())).map(|()| routine)
}

pub fn alter(session: &mut Session, AlterFunction { function, change }: &AlterFunction) -> Result<Tag> {
    let command = ["ALTER FUNCTION", "ALTER PROCEDURE", "ALTER AGGREGATE", "ALTER ROUTINE"][function.class as usize];
    session.check_writable(command)?;
    let mut routine = Arc::unwrap_or_clone(lock(session, function, LockMode::AccessExclusive)??);
    match change {
        FunctionChange::Name(name) => routine.name.clone_from(&name.name),
        FunctionChange::Schema(to) => {
            routine.schema = schema::destination(session, (&routine.schema, &routine.name), to)?
        }
        FunctionChange::Traits(_) if routine.aggregate().is_some() => return Err(is_aggregate(&function.name)),
        FunctionChange::Traits(traits) => apply(session, traits, &mut routine)?,
    }
    if lock_twin(session, &routine)?.is_some_and(|twin| twin.id != routine.id) {
        let (name, schema) = (format!("{}({})", routine.name, list(routine.input_patterns(), ", ")), &routine.schema);
        return Err(error!(DUPLICATE_FUNCTION, "function {name} already exists in schema \"{schema}\""));
    }
    if !matches!(change, FunctionChange::Schema(_)) {
        check_not_built_in(session, routine.id)?;
    }
    session.put(Object::Function(routine.into())).map(|()| Tag::new(command))
}

pub fn remove(session: &mut Session, drop: &DropFunctions) -> Result<Tag> {
    let class = drop.functions.first().map_or(RoutineClass::Function, |first| first.class);
    let command = ["DROP FUNCTION", "DROP PROCEDURE", "DROP AGGREGATE", "DROP ROUTINE"][class as usize];
    session.check_writable(command)?;
    let mut removal = Removal::default();
    for signature in &drop.functions {
        match lock(session, signature, LockMode::AccessExclusive)? {
            Ok(routine) if class == RoutineClass::Function && routine.aggregate().is_some() => {
                return Err(is_aggregate(&signature.name).with_hint("Use DROP AGGREGATE to drop aggregate functions."));
            }
            Ok(routine) => removal.add(session, routine.id, Item::Whole)?,
            Err(missing) => session.skip_or_fail(drop.if_exists, missing)?,
        }
    }
    removal.carry_out(session, drop.cascade).map(|()| Tag::new(command))
}

/// Locks the function that a statement names. The inner error says that there is none.
pub fn lock(session: &mut Session, signature: &Signature, mode: LockMode) -> Result<Result<Arc<Routine>>> {
    loop {
        let first = match find(session, signature)? {
            Ok(first) => first,
            missing => return Ok(missing),
        };
        if first.language == Language::Internal && mode != LockMode::AccessShare {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{}\" is built in", first.name));
        }
        if let Some(Object::Function(routine)) = session.lock_object(first.id, mode)?
            && (&routine.schema, &routine.name) == (&first.schema, &first.name)
        {
            return Ok(Ok(routine));
        }
    }
}

/// As [`lock`], with no lock.
pub fn find(session: &Session, Signature { name, inputs, class }: &Signature) -> Result<Result<Arc<Routine>>> {
    let inputs = inputs.as_ref().map(|types| types.iter().map(|ty| pattern(session, ty)).collect::<Result<Vec<_>>>());
    let inputs = match inputs.transpose() {
        Err(missing) if missing.code == weir_types::SqlState::UNDEFINED_OBJECT => return Ok(Err(missing)),
        inputs => inputs?,
    };
    let schemas = match &name.schema {
        Some(schema) => vec![session.context.schema(schema).to_owned()],
        None => session.context.search_path(false),
    };
    schemas.iter().try_for_each(|schema| session.context.require_schema(schema, weir_types::Privileges::USAGE))?;
    let mut found: Vec<_> = schemas.iter().flat_map(|it| session.context.catalog.routines(it, &name.name)).collect();
    let noun = if *class == RoutineClass::Routine { "function" } else { class.noun() };
    let is_meant = |routine: &Routine| match class {
        RoutineClass::Routine => true,
        RoutineClass::Function => !routine.is_procedure(),
        _ => routine.class() == *class,
    };
    let written = || match inputs.as_deref() {
        Some([]) if *class == RoutineClass::Aggregate => format!("{name}(*)"),
        types => format!("{name}({})", list(types.unwrap_or_default().iter().copied(), ", ")),
    };
    found.retain(|routine| inputs.as_ref().map_or_else(|| is_meant(routine), |inputs| is_named_by(routine, inputs)));
    let Some(first) = found.first() else {
        let missing = match &inputs {
            Some(_) => format!("{noun} {} does not exist", written()),
            None => format!("could not find a {noun} named \"{name}\""),
        };
        return Ok(Err(session.missing_schema(name).unwrap_or(error!(UNDEFINED_FUNCTION, "{missing}"))));
    };
    if found.iter().any(|other| !takes(other, first.input_patterns())) {
        let noun = class.noun();
        return Err(error!(AMBIGUOUS_FUNCTION, "{noun} name \"{name}\" is not unique")
            .with_hint(format!("Specify the argument list to select the {noun} unambiguously.")));
    }
    if !is_meant(first) {
        return Err(match class {
            RoutineClass::Aggregate => error!(WRONG_OBJECT_TYPE, "function {} is not an aggregate", written()),
            _ => error!(WRONG_OBJECT_TYPE, "{} is not a {noun}", written()),
        });
    }
    Ok(Ok(first.clone()))
}

/// As in `f(integer,text)`.
pub fn signature(session: &Session, routine: &Routine) -> String {
    format!("{}({})", session.sql_name(&routine.schema, &routine.name), list(routine.input_patterns(), ","))
}

pub fn language_named(Ident { name, position }: &Ident) -> Result<Language> {
    match &*name.to_lowercase() {
        "sql" => Ok(Language::Sql),
        "plpgsql" => Ok(Language::PlPgSql),
        "c" | "internal" => Err(Error::unsupported(format_args!("LANGUAGE {name}")).at(*position)),
        _ => Err(error!(UNDEFINED_OBJECT, "language \"{name}\" does not exist")),
    }
}

/// `table.column%TYPE`, where the table may be a composite type.
pub fn column_type(table: &ObjectName, Ident { name, .. }: &Ident, environment: &Environment<'_>) -> Result<Type> {
    let mut fields = row_type(table, environment)?.fields().unwrap_or_default().iter();
    let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{}\" does not exist", table.name);
    fields.find(|field| field.name == *name).map(|field| field.ty).ok_or_else(missing)
}

/// `table%ROWTYPE`
pub fn row_type(table: &ObjectName, environment: &Environment<'_>) -> Result<Type> {
    let ObjectName { schema, name, position, .. } = table.clone();
    if let Some(found) = environment.find_table(schema.as_deref(), &name) {
        return Table::row_type(&found);
    }
    let named =
        weir_plan::resolve_type(&TypeName { schema, name, modifiers: Vec::new(), array: false, position }, environment);
    let missing = || error!(UNDEFINED_TABLE, "relation \"{table}\" does not exist");
    named.ok().filter(|ty| matches!(ty, Type::Record(_)) && ty.label().is_some()).ok_or_else(missing)
}

fn declared(session: &mut Session, create: &CreateFunction, schema: String) -> Result<Routine> {
    let language = match create.language.as_ref().map(language_named).transpose()? {
        Some(Language::PlPgSql) if create.is_atomic => {
            return Err(error!(INVALID_FUNCTION_DEFINITION, "inline SQL function body only valid for language SQL"));
        }
        None if !create.is_atomic => return Err(error!(INVALID_FUNCTION_DEFINITION, "no language specified")),
        language => language.unwrap_or(Language::Sql),
    };
    let mut routine = Routine {
        kind: if create.is_procedure { RoutineKind::Procedure } else { RoutineKind::Function },
        returns_set: create.returns_set,
        is_atomic: create.is_atomic,
        is_return: create.is_return,
        ..Routine::new(session.new_id(), schema, create.name.name.clone(), language, create.body.text.clone())
    };
    add_parameters(session, &mut routine, &create.parameters)?;
    if !create.is_procedure {
        set_result(session, create.returns.as_ref(), &mut routine)?;
    }
    routine.outputs.iter().try_for_each(|(_, pattern)| check_determined(*pattern, &routine, "result"))?;
    if routine.patterns_mut().any(|pattern| *pattern == Pattern::Any) {
        return Err(match language {
            Language::Sql => error!(INVALID_FUNCTION_DEFINITION, "SQL functions cannot have arguments of type \"any\""),
            _ => error!(FEATURE_NOT_SUPPORTED, "PL/pgSQL functions cannot accept type \"any\""),
        });
    }
    check_trigger(&routine)?;
    apply(session, &create.traits, &mut routine).map(|()| routine)
}

pub(super) fn add_parameters(
    session: &mut Session,
    routine: &mut Routine,
    written: &[FunctionParameter],
) -> Result<()> {
    let (mut outputs, is_procedure) = (Vec::<(String, _)>::new(), routine.is_procedure());
    for FunctionParameter { name, ty, mode, default } in written {
        let (name, pattern) =
            (name.as_ref().map(|name| name.name.clone()).unwrap_or_default(), new_pattern(session, ty)?);
        let is_repeated = (mode.is_input() && routine.inputs.iter().any(|input| input.name == name))
            || (mode.is_output() && outputs.iter().any(|(other, _)| *other == name));
        let is_array = pattern.listed().is_some();
        let lacks_default = default.is_none() && routine.inputs.iter().any(|input| input.default.is_some());
        let fault = match (mode.is_input(), default) {
            _ if is_repeated && !name.is_empty() => &format!("parameter name \"{name}\" used more than once"),
            (true, _) if routine.is_variadic => "VARIADIC parameter must be the last input parameter",
            (false, _) if routine.is_variadic && is_procedure => "VARIADIC parameter must be the last parameter",
            _ if *mode == ParameterMode::Variadic && !is_array => "VARIADIC parameter must be an array",
            (true, _) if lacks_default => "input parameters after one with a default value must also have defaults",
            (false, Some(_)) => "only input parameters can have default values",
            (false, _) if lacks_default && is_procedure => {
                "procedure OUT parameters cannot appear after one with a default value"
            }
            _ => "",
        };
        if !fault.is_empty() {
            return Err(error!(INVALID_FUNCTION_DEFINITION, "{fault}"));
        }
        routine.modes.push(*mode);
        routine.is_variadic |= *mode == ParameterMode::Variadic;
        outputs.extend(mode.is_output().then(|| (name.clone(), pattern)));
        if mode.is_input() {
            let define = |default| session.bind(&[], |env| weir_plan::define_input_default(default, pattern, env));
            routine.inputs.push(RoutineInput { name, pattern, default: default.as_ref().map(define).transpose()? });
        }
    }
    if MOST_INPUTS < if is_procedure { written.len() } else { routine.inputs.len() } {
        return Err(error!(TOO_MANY_ARGUMENTS, "functions cannot have more than {MOST_INPUTS} arguments"));
    }
    if !outputs.is_empty() {
        routine.outputs = outputs;
    }
    Ok(())
}

/// To what `RETURNS` and the output parameters agree on.
fn set_result(session: &mut Session, returns: Option<&DeclaredType>, routine: &mut Routine) -> Result<()> {
    let returns = returns.map(|ty| new_pattern(session, ty)).transpose()?;
    if !routine.has_outputs() {
        let missing = || error!(INVALID_FUNCTION_DEFINITION, "function result type must be specified");
        return returns.ok_or_else(missing).map(|returns| routine.outputs[0].1 = returns);
    }
    let implied = if let [(_, only)] = routine.outputs[..] { only } else { Pattern::Exact(Type::RECORD) };
    if returns.is_some_and(|returns| returns != implied) {
        let message = format!("function result type must be {implied} because of OUT parameters");
        return Err(error!(INVALID_FUNCTION_DEFINITION, "{message}"));
    }
    Ok(())
}

fn check_trigger(routine: &Routine) -> Result<()> {
    let takes_trigger = routine.input_patterns().any(|pattern| pattern == Pattern::Exact(Type::TRIGGER));
    Err(match routine.language {
        Language::Sql if routine.is_trigger() => {
            error!(INVALID_FUNCTION_DEFINITION, "SQL functions cannot return type trigger")
        }
        Language::Sql if takes_trigger => {
            error!(INVALID_FUNCTION_DEFINITION, "SQL functions cannot have arguments of type trigger")
        }
        _ if takes_trigger => error!(FEATURE_NOT_SUPPORTED, "PL/pgSQL functions cannot accept type trigger"),
        _ if routine.is_trigger() && !routine.modes.is_empty() => {
            error!(INVALID_FUNCTION_DEFINITION, "trigger functions cannot have declared arguments")
                .with_hint("The arguments of the trigger can be accessed through TG_NARGS and TG_ARGV instead.")
        }
        _ => return Ok(()),
    })
}

fn apply(session: &mut Session, written: &FunctionTraits, routine: &mut Routine) -> Result<()> {
    if let Some(position) = written.of_function.filter(|_| routine.is_procedure()) {
        return Err(error!(INVALID_FUNCTION_DEFINITION, "invalid attribute in procedure definition").at(position));
    }
    if written.rows.is_some() && !routine.returns_set {
        return Err(error!(INVALID_PARAMETER_VALUE, "ROWS is not applicable when function does not return a set"));
    }
    if written.leakproof == Some(true) && !session.context.is_superuser() {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "only superuser can define a leakproof function"));
    }
    routine.volatility = written.volatility.unwrap_or(routine.volatility);
    routine.strict = written.strict.unwrap_or(routine.strict);
    let traits = &mut routine.traits;
    (traits.cost, traits.rows) = (written.cost.or(traits.cost), written.rows.or(traits.rows));
    traits.parallel = written.parallel.unwrap_or(traits.parallel);
    traits.leakproof = written.leakproof.unwrap_or(traits.leakproof);
    traits.security_definer = written.security_definer.unwrap_or(traits.security_definer);
    for setting in &written.settings {
        let (name, value) = match setting {
            FunctionSetting::Reset(None) => {
                traits.settings.clear();
                continue;
            }
            FunctionSetting::Set(set) if !set.values.is_empty() => {
                session.settings().trial(&set.name.name, &set.values)?
            }
            FunctionSetting::FromCurrent(name) => session.settings().trial(&name.name, &[])?,
            FunctionSetting::Reset(Some(name)) | FunctionSetting::Set(weir_parser::ast::Set { name, .. }) => {
                traits.settings.retain(|(known, _)| !known.eq_ignore_ascii_case(&name.name));
                continue;
            }
        };
        match traits.settings.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => *old = value,
            None => traits.settings.push((name, value)),
        }
    }
    Ok(())
}

/// Tells the client what a column's type has come to.
fn new_pattern(session: &mut Session, ty: &DeclaredType) -> Result<Pattern> {
    let pattern = pattern(session, ty)?;
    if let DeclaredType::Column(table, Ident { name, .. }) = ty {
        session.notice(
            SqlState::SUCCESSFUL_COMPLETION,
            format!("type reference {table}.{name}%TYPE converted to {pattern}"),
        );
    }
    Ok(pattern)
}

/// A modifier means nothing in a signature.
pub(super) fn pattern(session: &Session, ty: &DeclaredType) -> Result<Pattern> {
    let name = match ty {
        DeclaredType::Named(name) => name,
        DeclaredType::Column(table, column) => {
            let ty = session.bind(&[], |environment| column_type(table, column, environment))?;
            return Ok(Pattern::Exact(if ty.underlying().is_some() { ty } else { ty.base() }));
        }
    };
    if let Some(pseudo) = Pattern::pseudo(&name.name).filter(|_| !name.array) {
        return Ok(pseudo);
    }
    Ok(match &*name.name {
        "trigger" if !name.array => Pattern::Exact(Type::TRIGGER),
        "event_trigger" | "internal" | "cstring" => {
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

/// A polymorphic result or state needs an input that says what it stands for.
pub(super) fn check_determined(pattern: Pattern, routine: &Routine, what: &str) -> Result<()> {
    let tells = |input: Pattern| {
        input.is_polymorphic() && input.is_common() == pattern.is_common() && (input.is_range() || !pattern.is_range())
    };
    let inputs = match (pattern.is_common(), pattern.is_range()) {
        _ if !pattern.is_polymorphic() || routine.input_patterns().any(tells) => return Ok(()),
        (false, true) => "anyrange or anymultirange",
        (true, true) => "anycompatiblerange or anycompatiblemultirange",
        (false, false) => "anyelement, anyarray, anynonarray, anyenum, anyrange, or anymultirange",
        (true, false) => {
            "anycompatible, anycompatiblearray, anycompatiblenonarray, anycompatiblerange, or anycompatiblemultirange"
        }
    };
    Err(error!(INVALID_FUNCTION_DEFINITION, "cannot determine {what} data type")
        .with_detail(format!("A result of type {pattern} requires at least one input of type {inputs}.")))
}

fn is_aggregate(name: &ObjectName) -> Error {
    error!(WRONG_OBJECT_TYPE, "\"{name}\" is an aggregate function")
}

/// A procedure may be named with the types of its outputs too.
fn is_named_by(routine: &Routine, patterns: &[Pattern]) -> bool {
    let all = || routine.parameters().into_iter().map(|parameter| parameter.pattern);
    takes(routine, patterns.iter().copied()) || (routine.is_procedure() && all().eq(patterns.iter().copied()))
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
    if old.class() != new.class() {
        let kind =
            if old.aggregate().is_some() { "an aggregate function" } else { &format!("a {}", old.class().noun()) };
        return Err(
            error!(WRONG_OBJECT_TYPE, "cannot change routine kind").with_detail(format!("\"{}\" is {kind}.", old.name))
        );
    }
    let pairs = || old.inputs.iter().zip(&new.inputs);
    let is_same_result = match (&old.outputs[..], &new.outputs[..]) {
        ([(_, old)], [(_, new)]) => old == new,
        (old, new) => old == new,
    };
    let fault = if old.is_procedure() && old.has_outputs() != new.has_outputs() {
        "cannot change whether a procedure has output parameters".to_owned()
    } else if !is_same_result || old.returns_set != new.returns_set {
        "cannot change return type of existing function".to_owned()
    } else if let Some((input, _)) = pairs().find(|(old, new)| !old.name.is_empty() && old.name != new.name) {
        format!("cannot change name of input parameter \"{}\"", input.name)
    } else if pairs().any(|(old, new)| old.default.is_some() && new.default.is_none()) {
        "cannot remove parameter defaults from existing function".to_owned()
    } else {
        return Ok(());
    };
    Err(error!(INVALID_FUNCTION_DEFINITION, "{fault}").with_hint(format!(
        "Use DROP {} {} first.",
        old.class().noun().to_uppercase(),
        signature(session, old)
    )))
}

/// Indexes and live views are built again from a function's text at each start, and must come out the same.
fn check_not_built_in(session: &mut Session, id: ObjectId) -> Result<()> {
    let mut user = view::live_view_over(session, id)?.map(|view| (view.id, Item::Whole));
    let (mut seen, mut next) = (vec![id], 0);
    while let Some(&id) = seen.get(next) {
        for other in session.context.catalog.dependant_objects(id) {
            let mut parts = dependent_parts(other, id, Item::Whole).into_iter();
            user = user.or(parts.find(|part| matches!(part, Item::Index(_))).map(|it| (other.id(), it)));
            if matches!(other, Object::Function(_)) && !seen.contains(&other.id()) {
                seen.push(other.id());
            }
        }
        next += 1;
    }
    let Some((user, part)) = user else { return Ok(()) };
    Err(Error::unsupported("changing a function that an index or a live view uses").with_detail(format!(
        "{} depends on {}",
        describe(session, user, part)?,
        describe(session, id, Item::Whole)?
    )))
}
