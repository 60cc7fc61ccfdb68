//! Literals and parameters, and how those of unknown type get one.

use weir_functions::Intrinsic;
use weir_parser::ast::Literal;
use weir_types::{Category, Error, Reg, Result, Type, Value, error};

use super::coerce::is_object_id;
use super::record::intrinsic;
use super::{Binder, Operand};
use crate::{Expr, LiftedLiteral, Parameters};

/// The protocol counts parameters in 16 bits.
const MOST_PARAMETERS: u32 = 65_535;

pub enum ParameterList {
    None,
    Numbered(Vec<Type>),
    Lifted(Vec<LiftedLiteral>),
}

impl ParameterList {
    pub fn new(parameters: Parameters<'_>) -> ParameterList {
        match parameters {
            Parameters::None | Parameters::Variables(_) => ParameterList::None,
            Parameters::Given(types) => ParameterList::Numbered(types.to_vec()),
            Parameters::LiftLiterals => ParameterList::Lifted(Vec::new()),
        }
    }

    pub fn types(&self) -> Result<Vec<Type>> {
        match self {
            ParameterList::None => Ok(Vec::new()),
            ParameterList::Lifted(literals) => Ok(literals.iter().map(|literal| literal.ty).collect()),
            ParameterList::Numbered(types) => match types.iter().position(|ty| *ty == Type::Unknown) {
                Some(index) => Err(indeterminate(index)),
                None => Ok(types.clone()),
            },
        }
    }

    pub fn into_literals(self) -> Vec<LiftedLiteral> {
        if let ParameterList::Lifted(literals) = self { literals } else { Vec::new() }
    }
}

impl Binder<'_> {
    pub(super) fn literal(&mut self, literal: &Literal, position: usize) -> Result<Expr> {
        match literal {
            Literal::Null => Ok(Expr::null(Type::Unknown)),
            Literal::Bool(truth) => Ok(Expr::boolean(*truth)),
            Literal::String(text) => Ok(Expr::constant(text.as_str().into(), Type::Unknown)),
            Literal::Bits(text) => {
                let bits = Value::parse(text, Type::Bit(None), self.env.context.locale());
                Ok(Expr::constant(bits.map_err(|error| error.at(position))?, Type::Bit(None)))
            }
            Literal::Number { text, negative } => {
                let ty = number_type(text, *negative);
                self.typed_literal(LiftedLiteral { position, negative: *negative, ty }, text)
            }
        }
    }

    pub(super) fn parameter(&mut self, number: u32, position: usize) -> Result<Expr> {
        if let Some(value) = self.variables.and_then(|_| self.variable(&[format!("${number}")])) {
            return Ok(value);
        }
        if let Some(inputs) = self.inputs {
            let input = (number as usize).checked_sub(1).and_then(|index| inputs.get(index)).cloned();
            return input.ok_or_else(|| error!(UNDEFINED_PARAMETER, "there is no parameter ${number}").at(position));
        }
        match &mut self.found.parameters {
            ParameterList::Numbered(types) if (1..=MOST_PARAMETERS).contains(&number) => {
                let index = number as usize - 1;
                types.resize(types.len().max(index + 1), Type::Unknown);
                let ty = types[index];
                self.constrained(Expr::Parameter(index, ty.plain()), ty, position)
            }
            _ => Err(error!(UNDEFINED_PARAMETER, "there is no parameter ${number}").at(position)),
        }
    }

    /// Whether this is a parameter of type void, which a call leaves out.
    pub(super) fn is_void(&self, expr: &weir_parser::ast::Expr) -> bool {
        match (&expr.kind, &self.found.parameters) {
            (weir_parser::ast::ExprKind::Parameter(number @ 1..), ParameterList::Numbered(types)) => {
                self.inputs.is_none() && types.get(*number as usize - 1) == Some(&Type::Void)
            }
            _ => false,
        }
    }

    /// A parameter with the type that it has got since it was bound.
    pub(super) fn as_settled(&self, mut operand: Operand) -> Operand {
        if let (Expr::Parameter(index, ty @ Type::Unknown), ParameterList::Numbered(types)) =
            (&mut operand.expr, &self.found.parameters)
        {
            *ty = types[*index].plain();
        }
        operand
    }

    /// Gives an operand of unknown type the type `ty`, less its modifier unless it is an interval's, which tells how
    /// to read the text. A parameter keeps a type that it has got
    /// since it was bound.
    pub(super) fn settle(&mut self, Operand { expr, position }: Operand, ty: Type) -> Result<Expr> {
        let ty = if matches!((ty, &expr), (Type::Interval(_), Expr::Constant(_))) { ty } else { ty.base() };
        if let (Type::Reg(kind @ (Reg::Config | Reg::Dictionary)), Type::Unknown) = (ty, expr.ty())
            && let Some(name) = expr.as_constant().and_then(Value::as_str)
        {
            return self.search_constant(kind, name).map_err(|mut error| {
                error.position = Some(position);
                error
            });
        }
        // Any other name is looked up when the statement runs.
        if is_object_id(ty) && expr.ty() == Type::Unknown && expr.as_constant() != Some(&Value::Null) {
            let name = self.settle(
                Operand { expr, position },
                if ty.element().is_some() { Type::Text.array() } else { Type::Text },
            )?;
            return Ok(intrinsic(Intrinsic::Identify, vec![name], ty));
        }
        match (expr, &mut self.found.parameters) {
            (Expr::Parameter(index, Type::Unknown), ParameterList::Numbered(types)) => {
                if types[index] == Type::Unknown {
                    types[index] = ty;
                }
                Ok(Expr::Parameter(index, types[index]))
            }
            (Expr::Constant(constant), _) if constant.ty == Type::Unknown => match constant.value.as_str() {
                Some(text) => self.typed_literal(LiftedLiteral { position, negative: false, ty }, text),
                None => Ok(Expr::null(ty)),
            },
            (expr, _) => Ok(expr),
        }
    }

    /// For a place that takes any type, and so implies none: a literal there is text, and a parameter an error.
    pub(super) fn any_type(&mut self, operand: Operand) -> Result<Expr> {
        match operand.expr {
            Expr::Parameter(index, Type::Unknown) => Err(indeterminate(index).at(operand.position)),
            _ => self.settle(operand, Type::Text),
        }
    }

    fn typed_literal(&mut self, literal: LiftedLiteral, text: &str) -> Result<Expr> {
        let value = literal.value(text, self.env.context.locale()).map_err(|error| error.at(literal.position))?;
        let is_kept = self.pinned
            || self.found.kept_literals.contains(&literal.position)
            || self.found.kept_spellings.contains(text);
        if let (ParameterList::Lifted(lifted), false) = (&mut self.found.parameters, is_kept) {
            lifted.push(literal);
            return Ok(Expr::Parameter(lifted.len() - 1, literal.ty));
        }
        self.found.reusable &= !depends_on_the_time(text, literal.ty, &value);
        Ok(Expr::constant(value, literal.ty))
    }
}

/// The narrowest of `integer`, `bigint` and `numeric` that holds the number.
pub(super) fn number_type(text: &str, negative: bool) -> Type {
    match text.parse::<u64>().map(|digits| i128::from(digits) * if negative { -1 } else { 1 }) {
        Ok(whole) if i32::try_from(whole).is_ok() => Type::Int4,
        Ok(whole) if i64::try_from(whole).is_ok() => Type::Int8,
        _ => Type::NUMERIC,
    }
}

fn depends_on_the_time(text: &str, ty: Type, value: &Value) -> bool {
    !value.is_null() && ty.innermost().category() == Category::DateTime && {
        let text = text.to_ascii_lowercase();
        ["now", "today", "tomorrow", "yesterday"].iter().any(|word| text.contains(word))
    }
}

fn indeterminate(index: usize) -> Error {
    error!(INDETERMINATE_DATATYPE, "could not determine data type of parameter ${}", index + 1)
}
