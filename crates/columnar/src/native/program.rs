//! Formulas as a list of steps, each of which is taken once for each row.

use arrow::array::AsArray;
use arrow::buffer::{BooleanBuffer, Buffer};
use weir_types::{Result, Type, Value};

use super::formula::{Kind, MOST_STEPS, Op, Operator};
use crate::kernel::{Active, Frame, Origin, Vector};
use crate::lanes;

/// All that the code depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    /// Of each buffer that it reads.
    pub forms: Vec<Form>,
    pub steps: Vec<Step>,
    pub constants: usize,
    pub sinks: Vec<Sink>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Bits,
    Int32,
    Int64,
    Float,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    /// From a buffer. If it may be null, the next buffer has its validity.
    Read {
        buffer: usize,
        nullable: bool,
    },
    /// One of the constants that come with each call.
    Constant(Kind, usize),
    /// A divisor that is in the code itself, which can then multiply instead.
    Divisor(i64),
    Null(Kind),
    /// To earlier steps.
    Apply(Op, Vec<usize>),
}

/// Where the result of a step goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sink {
    Rows(usize, Part),
    Groups(Option<usize>, Combine),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// In so many bytes.
    Value(usize),
    Validity,
    Doubt,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Combine {
    Count,
    Sum,
    WideSum,
    Least,
    Greatest,
}

/// What one run gives to the code of a program.
#[derive(Default)]
pub struct Binding {
    leaves: Vec<(Vector, Form)>,
    pub constants: Vec<i64>,
}

#[derive(Default)]
pub struct Builder {
    forms: Vec<Form>,
    steps: Vec<Step>,
    /// The step that reads each of the binding's leaves.
    reads: Vec<usize>,
    binding: Binding,
}

impl Builder {
    /// The step that gives a vector's values.
    pub fn step(&mut self, vector: &Vector) -> Option<usize> {
        let kind = Kind::of(vector.shape)?;
        let step = match (&vector.origin, &vector.formula) {
            (Origin::Constant(Value::Null), _) => Step::Null(kind),
            (Origin::Constant(_), _) => Step::Constant(kind, place(&mut self.binding.constants, bits(vector)?)),
            (_, None) => return Some(self.read(vector, kind)),
            (_, Some(formula)) => {
                let divides = matches!(formula.op, Op::Integer(Operator::Divide | Operator::Remainder, _));
                let operand = |(position, operand)| match bits(operand).filter(|_| divides && position == 1) {
                    Some(divisor) => Some(place(&mut self.steps, Step::Divisor(divisor))),
                    None => self.step(operand),
                };
                Step::Apply(formula.op, formula.operands.iter().enumerate().map(operand).collect::<Option<_>>()?)
            }
        };
        (self.steps.len() <= MOST_STEPS).then(|| place(&mut self.steps, step))
    }

    pub fn finish(self, sinks: Vec<Sink>) -> (Program, Binding) {
        (Program { forms: self.forms, steps: self.steps, constants: self.binding.constants.len(), sinks }, self.binding)
    }

    fn read(&mut self, vector: &Vector, kind: Kind) -> usize {
        if let Some(known) = self.binding.leaves.iter().position(|(leaf, _)| leaf.is(vector)) {
            return self.reads[known];
        }
        let form = match kind {
            Kind::Truth => Form::Bits,
            Kind::Integer if matches!(vector.shape.ty, Type::Int2 | Type::Int4 | Type::Date) => Form::Int32,
            Kind::Integer => Form::Int64,
            Kind::Float => Form::Float,
        };
        let nullable = vector.shape.nullable;
        self.reads.push(self.steps.len());
        self.steps.push(Step::Read { buffer: self.forms.len(), nullable });
        self.forms.extend([form].into_iter().chain(nullable.then_some(Form::Bits)));
        self.binding.leaves.push((vector.clone(), form));
        self.steps.len() - 1
    }
}

impl Binding {
    /// Those that the program reads, for one batch.
    pub fn buffers(&self, frame: &mut Frame, active: Active) -> Result<Vec<Buffer>> {
        let mut buffers = Vec::new();
        for (leaf, form) in &self.leaves {
            let array = leaf.evaluate(frame, active)?;
            buffers.push(match form {
                Form::Bits => array.as_boolean().values().sliced(),
                Form::Int32 => lanes::read::<i32>(&array)?.into_inner(),
                Form::Int64 => lanes::read::<i64>(&array)?.into_inner(),
                Form::Float => lanes::read::<f64>(&array)?.into_inner(),
            });
            if leaf.shape.nullable {
                let all = || BooleanBuffer::new_set(array.len()).into_inner();
                buffers.push(lanes::valid(&array).map_or_else(all, BooleanBuffer::sliced));
            }
        }
        Ok(buffers)
    }
}

impl Form {
    pub fn bits(self) -> usize {
        match self {
            Form::Bits => 1,
            Form::Int32 => 32,
            Form::Int64 | Form::Float => 64,
        }
    }
}

impl Part {
    pub fn bytes(self) -> usize {
        if let Part::Value(bytes) = self { bytes } else { 1 }
    }
}

impl Combine {
    pub fn bytes(self) -> usize {
        if self == Combine::WideSum { size_of::<i128>() } else { size_of::<i64>() }
    }
}

/// Of a constant that is not null.
fn bits(vector: &Vector) -> Option<i64> {
    let Origin::Constant(value) = &vector.origin else { return None };
    match Kind::of(vector.shape)? {
        Kind::Truth => value.as_bool().map(i64::from),
        Kind::Integer => vector.shape.stored_integer(value)?.try_into().ok(),
        Kind::Float => value.as_f64().map(|float| float.to_bits() as i64),
    }
}

/// The position of `item` in a list, to which it is added if it is not there.
fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
