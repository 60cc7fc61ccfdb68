//! The stored form of a function.

use serde::{Deserialize, Serialize};
use weir_functions::Pattern;
use weir_parser::ast::DeclaredVolatility;
use weir_plan::{Language, ObjectId, Routine, RoutineInput};

use super::StoredType;
use super::constraint::StoredExpression;
use super::relation::StoredDefinition;

#[derive(Serialize, Deserialize)]
pub struct StoredFunction {
    schema: String,
    name: String,
    inputs: Vec<(String, StoredPattern, Option<StoredExpression>)>,
    variadic: bool,
    outputs: Vec<(String, StoredPattern)>,
    returns_set: bool,
    strict: bool,
    #[serde(with = "StoredVolatility")]
    volatility: DeclaredVolatility,
    #[serde(with = "StoredLanguage")]
    language: Language,
    body: StoredDefinition,
    atomic: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredPattern {
    Type(StoredType),
    AnyElement,
    AnyEnum,
    AnyArray,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DeclaredVolatility", rename_all = "snake_case")]
enum StoredVolatility {
    Immutable,
    Stable,
    Volatile,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Language", rename_all = "snake_case")]
enum StoredLanguage {
    Sql,
}

impl StoredFunction {
    pub fn new(routine: Routine) -> StoredFunction {
        let Routine { schema, name, inputs, outputs, returns_set, strict, volatility, language, body, .. } = routine;
        let input = |RoutineInput { name, pattern, default }| (name, store(pattern), default.map(Into::into));
        StoredFunction {
            schema,
            name,
            inputs: inputs.into_iter().map(input).collect(),
            variadic: routine.is_variadic,
            outputs: outputs.into_iter().map(|(name, pattern)| (name, store(pattern))).collect(),
            returns_set,
            strict,
            volatility,
            language,
            body: body.into(),
            atomic: routine.is_atomic,
        }
    }

    /// `None` if one of its types is unknown.
    pub fn load(self, id: ObjectId) -> Option<Routine> {
        let StoredFunction { schema, name, inputs, outputs, returns_set, strict, volatility, language, body, .. } =
            self;
        let inputs = inputs.into_iter().map(|(name, pattern, default)| {
            Some(RoutineInput { name, pattern: load(pattern)?, default: default.map(Into::into) })
        });
        Some(Routine {
            id,
            schema,
            name,
            inputs: inputs.collect::<Option<_>>()?,
            is_variadic: self.variadic,
            outputs: outputs.into_iter().map(|(name, pattern)| Some((name, load(pattern)?))).collect::<Option<_>>()?,
            returns_set,
            strict,
            volatility,
            language,
            body: body.into(),
            is_atomic: self.atomic,
        })
    }
}

fn store(pattern: Pattern) -> StoredPattern {
    match pattern {
        Pattern::Exact(ty) => StoredPattern::Type(ty.into()),
        Pattern::Array => StoredPattern::AnyArray,
        Pattern::Enum => StoredPattern::AnyEnum,
        _ => StoredPattern::AnyElement,
    }
}

fn load(pattern: StoredPattern) -> Option<Pattern> {
    match pattern {
        StoredPattern::Type(ty) => ty.load().map(Pattern::Exact),
        StoredPattern::AnyElement => Some(Pattern::Element),
        StoredPattern::AnyEnum => Some(Pattern::Enum),
        StoredPattern::AnyArray => Some(Pattern::Array),
    }
}
