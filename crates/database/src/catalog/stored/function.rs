//! The stored form of a function.

use serde::{Deserialize, Serialize};
use weir_functions::Pattern;
use weir_parser::ast::{DeclaredVolatility, ParameterMode};
use weir_plan::{Aggregate, Language, ObjectId, Routine, RoutineInput, RoutineKind, RoutineTraits, Support};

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
    #[serde(default)]
    is_return: bool,
    #[serde(default)]
    kind: StoredKind,
    /// The letters of `pg_proc`. Without them, the inputs come first, and then the outputs that have names.
    #[serde(default)]
    modes: Option<String>,
    #[serde(default, with = "StoredTraits")]
    traits: RoutineTraits,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredKind {
    #[default]
    Function,
    Procedure,
    Aggregate {
        state: StoredPattern,
        moving_state: Option<StoredPattern>,
        functions: Vec<(String, StoredSupport)>,
        options: Vec<(String, String)>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredSupport {
    BuiltIn(String),
    Routine(u32),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RoutineTraits")]
struct StoredTraits {
    cost: Option<f32>,
    rows: Option<f32>,
    parallel: char,
    leakproof: bool,
    security_definer: bool,
    settings: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredPattern {
    Type(StoredType),
    AnyElement,
    AnyEnum,
    AnyArray,
    /// Any other pseudo-type, by name.
    Pseudo(String),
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
    #[serde(rename = "plpgsql")]
    PlPgSql,
    Internal,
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
            is_return: routine.is_return,
            kind: StoredKind::new(routine.kind),
            modes: Some(routine.modes.iter().map(|mode| mode.letter()).collect()),
            traits: routine.traits,
        }
    }

    /// `None` if one of its types is unknown.
    pub fn load(self, id: ObjectId) -> Option<Routine> {
        let StoredFunction { schema, name, inputs, outputs, returns_set, strict, volatility, language, body, .. } =
            self;
        let letters = self.modes.unwrap_or_else(|| {
            let (variadic, named) = (usize::from(self.variadic), outputs.iter().filter(|(name, _)| !name.is_empty()));
            ["i".repeat(inputs.len().saturating_sub(variadic)), "v".repeat(variadic), "o".repeat(named.count())]
                .concat()
        });
        let modes = letters.chars().map(|letter| ParameterMode::ALL.into_iter().find(|mode| mode.letter() == letter));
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
            is_return: self.is_return,
            kind: self.kind.load()?,
            modes: modes.collect::<Option<_>>()?,
            traits: self.traits,
        })
    }
}

impl StoredKind {
    fn new(kind: RoutineKind) -> StoredKind {
        let Aggregate { state, functions, moving_state, options } = match kind {
            RoutineKind::Function => return StoredKind::Function,
            RoutineKind::Procedure => return StoredKind::Procedure,
            RoutineKind::Aggregate(aggregate) => *aggregate,
        };
        let functions = functions.into_iter().map(|(option, support)| match support {
            Support::BuiltIn(name) => (option, StoredSupport::BuiltIn(name)),
            Support::Routine(id) => (option, StoredSupport::Routine(id.0)),
        });
        StoredKind::Aggregate {
            state: store(state),
            moving_state: moving_state.map(store),
            functions: functions.collect(),
            options,
        }
    }

    fn load(self) -> Option<RoutineKind> {
        let StoredKind::Aggregate { state, moving_state, functions, options } = self else {
            return Some(if matches!(self, StoredKind::Function) {
                RoutineKind::Function
            } else {
                RoutineKind::Procedure
            });
        };
        let functions = functions.into_iter().map(|(option, support)| match support {
            StoredSupport::BuiltIn(name) => (option, Support::BuiltIn(name)),
            StoredSupport::Routine(id) => (option, Support::Routine(ObjectId(id))),
        });
        let (state, moving_state) = (load(state)?, moving_state.and_then(load));
        Some(RoutineKind::Aggregate(Box::new(Aggregate {
            state,
            functions: functions.collect(),
            moving_state,
            options,
        })))
    }
}

fn store(pattern: Pattern) -> StoredPattern {
    match pattern {
        Pattern::Exact(ty) => StoredPattern::Type(ty.into()),
        Pattern::Array => StoredPattern::AnyArray,
        Pattern::Enum => StoredPattern::AnyEnum,
        Pattern::Element => StoredPattern::AnyElement,
        other => StoredPattern::Pseudo(other.to_string()),
    }
}

fn load(pattern: StoredPattern) -> Option<Pattern> {
    match pattern {
        StoredPattern::Type(ty) => ty.load().map(Pattern::Exact),
        StoredPattern::AnyElement => Some(Pattern::Element),
        StoredPattern::AnyEnum => Some(Pattern::Enum),
        StoredPattern::AnyArray => Some(Pattern::Array),
        StoredPattern::Pseudo(name) => Pattern::pseudo(&name),
    }
}
