//! What a kernel computes of each row, for those that work on values which fit in a register.

use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use weir_plan::Comparison;
use weir_types::Type;

use crate::kernel::{Origin, Vector};
use crate::shape::Shape;

/// The time to compile grows faster than the size, and no cancel can stop it.
pub const MOST_STEPS: usize = 400;

/// An operand that has no formula of its own, such as a test of a string, is left to its kernel, and read as a column.
pub struct Formula {
    pub op: Op,
    pub operands: Vec<Vector>,
    /// Of all its operations.
    pub gain: i32,
    size: usize,
    /// Whether nothing beneath it is left to a kernel.
    is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Truth,
    /// The stored integer of a number or a time, in 64 bits.
    Integer,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Same,
    /// With limits, it doubts a result outside them and a division by zero. With none, the bounds have ruled those out.
    Integer(Operator, Option<(i64, i64)>),
    /// Doubts an overflow, an underflow and a result that is not finite.
    Float(Operator),
    /// An integer over a float.
    ToFloat,
    /// The integer that sorts as SQL sorts the float.
    Rank,
    /// Whether the first lies from the second to the third.
    Within,
    Compare(IntCC),
    Not,
    IsNull,
    /// `OR` if true, and `AND` if false.
    Connective(bool),
    /// The conditions, and then the results, of which there is one more.
    Case,
    Coalesce,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Formula {
    /// `None` if code could not stand in for the kernel, whose result has `shape`.
    pub fn new(op: Op, operands: Vec<Vector>, shape: Shape) -> Option<Arc<Formula>> {
        Kind::of(shape)?;
        let (mut gain, mut size, mut is_whole) = (op.gain(&operands), 1, true);
        for (position, operand) in operands.iter().enumerate() {
            Kind::of(operand.shape)?;
            let is_at_hand = matches!(operand.origin, Origin::Constant(_) | Origin::Column(_));
            let formula = operand.formula.as_deref();
            let is_own_whole = is_at_hand || formula.is_some_and(|formula| formula.is_whole);
            // A kernel would run ahead of the code, and so also on the rows that an earlier operand spares it.
            let is_spared = position > 0 && matches!(op, Op::Connective(_) | Op::Case | Op::Coalesce);
            if (is_spared && !is_own_whole) || (formula.is_none() && operand.fallible) {
                return None;
            }
            gain += formula.map_or(-i32::from(operand.shape.nullable), |formula| formula.gain);
            size += formula.map_or(1, |formula| formula.size);
            is_whole &= is_own_whole;
        }
        (size <= MOST_STEPS).then(|| Arc::new(Formula { op, operands, gain, size, is_whole }))
    }
}

impl Kind {
    pub fn of(shape: Shape) -> Option<Kind> {
        match shape.ty {
            Type::Bool => Some(Kind::Truth),
            Type::Float8 => Some(Kind::Float),
            _ => (shape.span.is_some() && !shape.is_wide()).then_some(Kind::Integer),
        }
    }
}

impl Op {
    pub fn comparing(op: Comparison) -> Op {
        Op::Compare(match op {
            Comparison::Equal | Comparison::Same => IntCC::Equal,
            Comparison::NotEqual => IntCC::NotEqual,
            Comparison::Less => IntCC::SignedLessThan,
            Comparison::LessOrEqual => IntCC::SignedLessThanOrEqual,
            Comparison::Greater => IntCC::SignedGreaterThan,
            Comparison::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
        })
    }

    /// About what code saves over the kernel, in tenths of a nanosecond for each row.
    fn gain(self, operands: &[Vector]) -> i32 {
        let is_by_constant = operands.last().is_some_and(|last| matches!(last.origin, Origin::Constant(_)));
        match self {
            Op::Same => 0,
            Op::Integer(Operator::Divide | Operator::Remainder, _) if is_by_constant => 10,
            Op::Integer(_, Some(_)) | Op::ToFloat => 4,
            Op::Integer(..) | Op::Float(_) | Op::Rank => 2,
            Op::Within | Op::Compare(_) | Op::Not | Op::IsNull | Op::Connective(_) => -3,
            Op::Case | Op::Coalesce => 30,
        }
    }
}

impl Operator {
    pub fn named(name: &str) -> Option<Operator> {
        Some(match name {
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            "/" => Operator::Divide,
            "%" => Operator::Remainder,
            _ => return None,
        })
    }
}
