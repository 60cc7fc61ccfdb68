//! The definitions of functions, and comments on objects.

use super::{Expr, Ident, ObjectKind, ObjectName, Sourced, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateFunction {
    pub name: ObjectName,
    pub or_replace: bool,
    /// The columns of `RETURNS TABLE` come last, as outputs.
    pub parameters: Vec<FunctionParameter>,
    pub returns: Option<TypeName>,
    pub returns_set: bool,
    pub language: Option<Ident>,
    pub traits: FunctionTraits,
    /// `RETURN x` is `SELECT x`.
    pub body: String,
    /// Written with `RETURN` or `BEGIN ATOMIC`, and not as a string.
    pub is_atomic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionParameter {
    pub name: Option<Ident>,
    pub ty: TypeName,
    pub is_input: bool,
    pub is_output: bool,
    pub is_variadic: bool,
    pub default: Option<Sourced<Expr>>,
}

/// `None` is what is not written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionTraits {
    pub volatility: Option<DeclaredVolatility>,
    pub strict: Option<bool>,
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
    pub inputs: Option<Vec<TypeName>>,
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
    Schema(Ident),
    Database(Ident),
    Extension(Ident),
    Role(Ident),
    Policy(ObjectName, Ident),
    Statistics(ObjectName),
    Function(Signature),
    Type(TypeName),
}
