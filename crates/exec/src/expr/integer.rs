//! Arithmetic and comparisons on integers that are already in the frame, done on the bare numbers.
//!
//! Most of what a general operand costs is making and moving a `Value` for each step. This form covers only the usual
//! case. On a null, an overflow or a division by zero it gives nothing, and the general form is run for the answer.

use weir_plan::{Comparison, Expr};
use weir_types::{Type, Value};

/// Each part of an expression is tried in its turn, so without a bound a long chain would take quadratic time.
const DEEPEST: usize = 6;

pub(crate) enum Integer {
    Slot(usize),
    Parameter(usize),
    Constant(i64),
    /// With the number of high bits that its type lacks.
    Binary(Operation, u32, Box<[Integer; 2]>),
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// Gives 1 or 0.
    Compare(Comparison),
}

impl Integer {
    /// For an expression of an integer type, or a comparison of two. It does not note the columns that it reads.
    pub fn of(expr: &Expr) -> Option<Integer> {
        let Expr::Compare { op, left, right } = expr else { return Integer::within(expr, DEEPEST) };
        let sides = [Integer::within(left, DEEPEST)?, Integer::within(right, DEEPEST)?];
        Some(Integer::Binary(Operation::Compare(*op), 0, Box::new(sides)))
    }

    #[inline]
    pub fn value(&self, slots: &[Value], parameters: &[Value]) -> Option<i64> {
        match self {
            Integer::Slot(slot) => slots.get(*slot)?.as_int(),
            Integer::Parameter(index) => parameters.get(*index)?.as_int(),
            Integer::Constant(number) => Some(*number),
            Integer::Binary(operation, spare, sides) => operation.apply(*spare, sides, slots, parameters),
        }
    }

    fn within(expr: &Expr, depth: usize) -> Option<Integer> {
        let (depth, spare) = (depth.checked_sub(1)?, spare_bits(expr.ty())?);
        match expr {
            Expr::Column(column) => Some(Integer::Slot(column.id.0 as usize)),
            Expr::Parameter(index, _) => Some(Integer::Parameter(*index)),
            Expr::Constant(constant) => constant.value.as_int().map(Integer::Constant),
            Expr::Cast { input, .. } if spare_bits(input.ty())? >= spare => Integer::within(input, depth),
            Expr::Call { function, arguments, .. } if function.routine().is_none() => {
                let operation = match function.name {
                    "+" => Operation::Add,
                    "-" => Operation::Subtract,
                    "*" => Operation::Multiply,
                    "/" => Operation::Divide,
                    "%" => Operation::Remainder,
                    _ => return None,
                };
                let [left, right] = &arguments[..] else { return None };
                let sides = [Integer::within(left, depth)?, Integer::within(right, depth)?];
                Some(Integer::Binary(operation, spare, Box::new(sides)))
            }
            _ => None,
        }
    }
}

impl Operation {
    #[inline(never)]
    fn apply(self, spare: u32, [left, right]: &[Integer; 2], slots: &[Value], parameters: &[Value]) -> Option<i64> {
        let (left, right) = (left.value(slots, parameters)?, right.value(slots, parameters)?);
        let result = match self {
            Operation::Add => left.checked_add(right),
            Operation::Subtract => left.checked_sub(right),
            Operation::Multiply => left.checked_mul(right),
            Operation::Divide => left.checked_div(right),
            Operation::Remainder => left.checked_rem(right),
            Operation::Compare(op) => Some(op.holds(left.cmp(&right)).into()),
        };
        result.filter(|result| result << spare >> spare == *result)
    }
}

fn spare_bits(ty: Type) -> Option<u32> {
    match ty {
        Type::Int2 => Some(48),
        Type::Int4 => Some(32),
        Type::Int8 => Some(0),
        _ => None,
    }
}
