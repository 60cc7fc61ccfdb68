//! The definitions of functions, and comments on objects.

use super::{Expr, Ident, ObjectKind, ObjectName, Sourced, TypeName};

/// `CREATE FUNCTION` or `CREATE PROCEDURE`.
#[derive(Clone, Debug, PartialEq)]
pub struct CreateFunction {
    pub name: ObjectName,
    pub or_replace: bool,
    pub is_procedure: bool,
    /// The columns of `RETURNS TABLE` come last.
    pub parameters: Vec<FunctionParameter>,
    pub returns: Option<DeclaredType>,
    pub returns_set: bool,
    pub language: Option<Ident>,
    pub traits: FunctionTraits,
    /// `RETURN x` is `SELECT x`.
    pub body: FunctionBody,
    /// Written with `RETURN` or `BEGIN ATOMIC`, and not as a string.
    pub is_atomic: bool,
    pub is_return: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionBody {
    pub text: String,
    /// Where the text stands in the statement, if it does so with no escapes.
    pub position: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Do {
    pub language: Option<Ident>,
    pub body: FunctionBody,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateAggregate {
    pub name: ObjectName,
    pub or_replace: bool,
    pub parameters: Vec<FunctionParameter>,
    pub options: Vec<(Ident, AggregateOption)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AggregateOption {
    Type(DeclaredType),
    Function(ObjectName),
    /// An option with no value is `true`.
    Text(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionParameter {
    pub name: Option<Ident>,
    pub ty: DeclaredType,
    pub mode: ParameterMode,
    pub default: Option<Sourced<Expr>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeclaredType {
    Named(TypeName),
    /// `table.column%TYPE`
    Column(ObjectName, Ident),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterMode {
    In,
    Out,
    InOut,
    Variadic,
    /// A column of `RETURNS TABLE`.
    Table,
}

/// `None` is what is not written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionTraits {
    pub volatility: Option<DeclaredVolatility>,
    pub strict: Option<bool>,
    pub security_definer: Option<bool>,
    pub leakproof: Option<bool>,
    pub cost: Option<f32>,
    pub rows: Option<f32>,
    /// Its first letter.
    pub parallel: Option<char>,
    pub settings: Vec<FunctionSetting>,
    /// Where the first is written that a procedure cannot have.
    pub of_function: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FunctionSetting {
    Set(super::Set),
    FromCurrent(Ident),
    /// `None` is `ALL`.
    Reset(Option<Ident>),
}

/// The word that a statement calls a routine by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineClass {
    Function,
    Procedure,
    Aggregate,
    Routine,
}

impl ParameterMode {
    pub const ALL: [Self; 5] = [Self::In, Self::Out, Self::InOut, Self::Variadic, Self::Table];

    pub fn is_input(self) -> bool {
        matches!(self, Self::In | Self::InOut | Self::Variadic)
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Out | Self::InOut | Self::Table)
    }

    /// As in `pg_proc`.
    pub fn letter(self) -> char {
        ['i', 'o', 'b', 'v', 't'][self as usize]
    }
}

impl RoutineClass {
    pub fn noun(self) -> &'static str {
        ["function", "procedure", "aggregate", "routine"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclaredVolatility {
    Immutable,
    Stable,
    Volatile,
}

/// A function's name, with the types of its inputs if they are written.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub name: ObjectName,
    pub inputs: Option<Vec<DeclaredType>>,
    pub class: RoutineClass,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DropFunctions {
    pub functions: Vec<Signature>,
    pub if_exists: bool,
    pub cascade: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AlterFunction {
    pub function: Signature,
    pub change: FunctionChange,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FunctionChange {
    Name(Ident),
    Schema(Ident),
    Traits(FunctionTraits),
}

/// `COMMENT ON`
#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub subject: Commented,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Commented {
    /// Of any kind but a schema.
    Relation(ObjectKind, ObjectName),
    Column(ObjectName, Ident),
    Constraint(ObjectName, Ident),
    DomainConstraint(TypeName, Ident),
    Domain(TypeName),
    Trigger(ObjectName, Ident),
    Schema(Ident),
    Database(Ident),
    Extension(Ident),
    Role(Ident),
    Policy(ObjectName, Ident),
    Statistics(ObjectName),
    Named(super::NamedKind, ObjectName),
    Function(Signature),
    Type(TypeName),
}
