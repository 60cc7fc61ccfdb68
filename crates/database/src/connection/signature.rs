//! What the functions of a name take and give, for a caller that must write the call itself.

use std::sync::Arc;

use weir_functions::{Context, Function, Kind, Pattern};
use weir_parser::ast::ParameterMode;
use weir_plan::{ObjectId, Routine, is_temporary};
use weir_types::{Privileges, Type};

use super::Connection;

pub struct Signature {
    /// `None` for a built-in function.
    pub schema: Option<String>,
    pub inputs: Vec<Input>,
    pub returns: Returns,
}

pub struct Input {
    /// Empty if it has none.
    pub name: String,
    /// `None` if it is polymorphic. That of a variadic one is an array.
    pub ty: Option<Type>,
    pub has_default: bool,
    pub is_variadic: bool,
    /// A procedure's `OUT` parameter, which takes no value but needs a place in the call.
    pub is_placeholder: bool,
    /// Whether the binder must see it, so that it cannot be a parameter of the statement: it names an object, or the
    /// result's columns follow from it.
    pub is_literal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Value,
    /// A set of values, unless they turn out to have several columns.
    Values,
    /// A set of rows whose columns have names.
    Rows,
    /// It is a procedure.
    Outputs,
}

/// The last answer, with all that it depends on. A service is asked for the same function again and again.
pub(super) struct Remembered {
    schema: Option<String>,
    name: String,
    conditions: (u64, ObjectId, Vec<String>),
    signatures: Arc<[Signature]>,
}

impl Connection {
    /// The functions and procedures of this name that the role can reach: users', in the order of the search path, and
    /// then the built-in ones.
    pub fn signatures(&mut self, schema: Option<&str>, name: &str) -> Arc<[Signature]> {
        self.session.refresh_catalog();
        let context = &self.session.context;
        let (version, role, path) = (context.catalog.version, context.role(), &context.effective().search_path);
        if let Some(last) = &self.remembered
            && (last.schema.as_deref(), &*last.name) == (schema, name)
            && (last.conditions.0, last.conditions.1, &last.conditions.2) == (version, role, path)
        {
            return last.signatures.clone();
        }
        let (conditions, signatures) = ((version, role, path.clone()), self.find_signatures(schema, name));
        let (schema, name) = (schema.map(str::to_owned), name.to_owned());
        self.remembered.insert(Remembered { schema, name, conditions, signatures }).signatures.clone()
    }

    fn find_signatures(&self, schema: Option<&str>, name: &str) -> Arc<[Signature]> {
        let context = &self.session.context;
        let (catalog, path) =
            (&context.catalog, schema.map_or_else(|| context.search_path(true), |it| vec![it.into()]));
        let is_open = |schema: &&String| {
            !is_temporary(schema) && catalog.allows_in_schema(context.role(), schema, Privileges::USAGE)
        };
        let routines = path.iter().filter(is_open).flat_map(|schema| catalog.routines(schema, name));
        let built_in = self.session.shared.functions.named(name).iter();
        let built_in = built_in.filter(|it| schema.is_none_or(|schema| schema == "pg_catalog") && !it.is_operator());
        routines.map(|routine| of_routine(&routine)).chain(built_in.map(|function| of_built_in(function))).collect()
    }
}

fn of_routine(routine: &Routine) -> Signature {
    let parameters = routine.parameters().into_iter().filter(|it| it.mode.is_input() || routine.is_procedure());
    let inputs = parameters.map(|parameter| Input {
        name: parameter.name.to_owned(),
        ty: exact(parameter.pattern),
        has_default: parameter.default.is_some(),
        is_variadic: parameter.mode == ParameterMode::Variadic,
        is_placeholder: !parameter.mode.is_input(),
        is_literal: names_object(parameter.pattern),
    });
    let is_named =
        |(name, pattern): &(String, Pattern)| !name.is_empty() || exact(*pattern).is_some_and(Type::is_record);
    let returns = match routine.returns_set {
        _ if routine.is_procedure() => Returns::Outputs,
        false => Returns::Value,
        true if routine.outputs.iter().any(is_named) => Returns::Rows,
        true => Returns::Values,
    };
    Signature { schema: Some(routine.schema.clone()), inputs: inputs.collect(), returns }
}

fn of_built_in(function: &Function) -> Signature {
    let is_set = function.kind() == Kind::Table;
    let is_expanded =
        is_set && matches!(function.returns[..], [(None, pattern)] if exact(pattern) == Some(Type::RECORD));
    let inputs = function.parameters.iter().map(|parameter| Input {
        name: parameter.name.to_owned(),
        ty: exact(parameter.pattern).map(|ty| if parameter.variadic { ty.array() } else { ty }),
        has_default: parameter.default.is_some(),
        is_variadic: parameter.variadic,
        is_placeholder: false,
        is_literal: names_object(parameter.pattern) || (is_expanded && exact(parameter.pattern) == Some(Type::Text)),
    });
    let returns = match is_set {
        false => Returns::Value,
        true if is_expanded => Returns::Rows,
        true => Returns::Values,
    };
    Signature { schema: None, inputs: inputs.collect(), returns }
}

fn names_object(pattern: Pattern) -> bool {
    matches!(exact(pattern), Some(Type::Reg(_) | Type::Oid))
}

fn exact(pattern: Pattern) -> Option<Type> {
    if let Pattern::Exact(ty) = pattern { Some(ty.plain()) } else { None }
}
