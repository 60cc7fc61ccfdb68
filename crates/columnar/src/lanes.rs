//! Arrow arrays as plain slices of numbers, and the loops over them that the compiler vectorises.
//!
//! The loops run over every slot, null or not, so whatever they apply must not panic on any bit pattern.

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeTypeOp, DataType};
use weir_types::cpu::vectorised;
use weir_types::{Error, Result};

use crate::error::internal;
use crate::shape::Shape;

/// With fewer than one row in this many to test, most cache lines need not be read at all.
const SPARSE: usize = 16;

/// A kind of number that kernels compute in.
pub trait Lane: ArrowNativeTypeOp {
    /// Truncates an integer that does not fit, which keeps wrapping arithmetic exact whenever its result does fit.
    fn from_integer(value: i128) -> Self;
    fn from_float(value: f64) -> Self;
}

macro_rules! lanes {
    ($($lane:ty),+) => {$(
        impl Lane for $lane {
            #[inline]
            fn from_integer(value: i128) -> Self {
                value as $lane
            }

            #[inline]
            fn from_float(value: f64) -> Self {
                value as $lane
            }
        }
    )+};
}

lanes!(i32, i64, i128, f64);

/// One side of a loop.
pub enum Operand<T: Lane> {
    Column(ScalarBuffer<T>),
    Constant(T),
}

impl<T: Lane> Operand<T> {
    #[inline]
    pub fn get(&self, row: usize) -> T {
        match self {
            Operand::Column(values) => values[row],
            Operand::Constant(value) => *value,
        }
    }
}

/// The numbers of an array as `T`, copied only if they are stored as something else.
pub fn read<T: Lane>(array: &ArrayRef) -> Result<ScalarBuffer<T>> {
    fn integers<S: ArrowNativeTypeOp + Into<i128>, T: Lane>(data: &ArrayData) -> ScalarBuffer<T> {
        convert(data, |value: S| T::from_integer(value.into()))
    }
    let data = array.to_data();
    Ok(match data.data_type() {
        DataType::Boolean => array.as_boolean().values().iter().map(|truth| T::from_integer(truth.into())).collect(),
        DataType::Int16 => integers::<i16, T>(&data),
        DataType::Int32 | DataType::Date32 => integers::<i32, T>(&data),
        DataType::UInt32 => integers::<u32, T>(&data),
        DataType::Int64 | DataType::Decimal64(..) | DataType::Time64(_) | DataType::Timestamp(..) => {
            integers::<i64, T>(&data)
        }
        DataType::Decimal128(..) => integers::<i128, T>(&data),
        DataType::Float32 => convert(&data, |value: f32| T::from_float(value.into())),
        DataType::Float64 => convert(&data, T::from_float),
        other => return Err(Error::internal(format!("an array of {other} is read as numbers"))),
    })
}

fn convert<S: ArrowNativeTypeOp, T: Lane>(data: &ArrayData, cast: impl Fn(S) -> T) -> ScalarBuffer<T> {
    let buffer = data.buffers()[0].clone();
    if std::any::TypeId::of::<S>() == std::any::TypeId::of::<T>() {
        return ScalarBuffer::new(buffer, data.offset(), data.len());
    }
    map(&ScalarBuffer::<S>::new(buffer, data.offset(), data.len()), cast).into()
}

/// An array of `shape`, which must be stored as `T`.
pub fn write<T: Lane>(values: impl Into<ScalarBuffer<T>>, nulls: Option<NullBuffer>, shape: Shape) -> Result<ArrayRef> {
    let values = values.into();
    let data = ArrayData::builder(shape.data_type()).len(values.len()).add_buffer(values.into_inner()).nulls(nulls);
    data.build().map(make_array).map_err(internal)
}

/// An array of `shape`, which must be stored as integers of 32 or 64 bits.
pub fn write_integers(values: ScalarBuffer<i64>, shape: Shape) -> Result<ArrayRef> {
    match shape.data_type().primitive_width() {
        Some(4) => write(map(&values, |value| value as i32), None, shape),
        _ => write(values, None, shape),
    }
}

#[inline]
pub fn map<S: Copy, T: Copy + Default>(values: &[S], apply: impl Fn(S) -> T) -> Vec<T> {
    let mut results = vec![T::default(); values.len()];
    vectorised(
        #[inline(always)]
        || results.iter_mut().zip(values).for_each(|(result, value)| *result = apply(*value)),
    );
    results
}

/// The least and the greatest.
pub fn extremes(values: &[i64]) -> Option<(i64, i64)> {
    let first = *values.first()?;
    Some(vectorised(
        #[inline(always)]
        || values.iter().fold((first, first), |(least, greatest), value| (least.min(*value), greatest.max(*value))),
    ))
}

/// Applies `apply` to each pair, and tells whether it doubted any of its results.
#[inline]
pub fn zip<T: Lane, R: Lane>(
    left: &Operand<T>,
    right: &Operand<T>,
    rows: usize,
    apply: impl Fn(T, T) -> (R, bool),
) -> (Vec<R>, bool) {
    #[inline]
    fn run<T, R: Lane>(
        rows: usize,
        pairs: impl Iterator<Item = (T, T)>,
        apply: impl Fn(T, T) -> (R, bool),
    ) -> (Vec<R>, bool) {
        let mut results = vec![R::ZERO; rows];
        let doubted = vectorised(
            #[inline(always)]
            || {
                let mut doubted = false;
                for (place, (a, b)) in results.iter_mut().zip(pairs) {
                    let (result, doubt) = apply(a, b);
                    (*place, doubted) = (result, doubted | doubt);
                }
                doubted
            },
        );
        (results, doubted)
    }
    match (left, right) {
        (Operand::Column(a), Operand::Column(b)) => run(rows, a.iter().copied().zip(b.iter().copied()), apply),
        (Operand::Column(a), &Operand::Constant(b)) => run(rows, a.iter().map(move |a| (*a, b)), apply),
        (&Operand::Constant(a), Operand::Column(b)) => run(rows, b.iter().map(move |b| (a, *b)), apply),
        (&Operand::Constant(a), &Operand::Constant(b)) => run(rows, std::iter::repeat_n((a, b), rows), apply),
    }
}

/// A bit for each value, for a cheap test. The bits of the rows outside `among` mean nothing.
#[inline]
pub fn test<T: Copy>(values: &[T], among: Option<&BooleanBuffer>, holds: impl Fn(T) -> bool) -> BooleanBuffer {
    if among.is_some_and(|among| among.count_set_bits() * SPARSE < values.len()) {
        return test_among(values.len(), among, |row| holds(values[row]));
    }
    let (whole, rest) = values.as_chunks::<64>();
    let mut words = vec![pack(rest.iter().map(|value| holds(*value))); whole.len() + 1];
    vectorised(
        #[inline(always)]
        || {
            for (word, chunk) in words.iter_mut().zip(whole) {
                *word = pack(chunk.iter().map(|value| holds(*value)));
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(words), 0, values.len())
}

/// Likewise for a test that looks something up, and so runs a row at a time. It gives a word whose lowest bit counts.
#[inline]
pub fn test_bits(values: &[i64], among: Option<&BooleanBuffer>, bit: impl Fn(i64) -> u64) -> BooleanBuffer {
    vectorised(
        #[inline(always)]
        || {
            if among.is_some_and(|among| among.count_set_bits() * 3 < values.len()) {
                return test_among(values.len(), among, |row| bit(values[row]) & 1 == 1);
            }
            let mut words = vec![0u64; values.len().div_ceil(64)];
            for (word, chunk) in words.iter_mut().zip(values.chunks(64)) {
                *word = chunk.iter().rev().fold(0, |word, value| word * 2 + (bit(*value) & 1)).to_le();
            }
            BooleanBuffer::new(Buffer::from_vec(words), 0, values.len())
        },
    )
}

/// A bit for each pair of values.
#[inline]
pub fn test_pairs<T: Copy>(left: &[T], right: &[T], holds: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let ((firsts, first_rest), (seconds, second_rest)) = (left.as_chunks::<64>(), right.as_chunks::<64>());
    let mut words = vec![pack(first_rest.iter().zip(second_rest).map(|(a, b)| holds(*a, *b))); firsts.len() + 1];
    vectorised(
        #[inline(always)]
        || {
            for (word, (a, b)) in words.iter_mut().zip(firsts.iter().zip(seconds)) {
                *word = pack(a.iter().zip(b).map(|(a, b)| holds(*a, *b)));
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}

/// A bit for each row, for a test that is too dear to run on the rows outside `among`. Their bits are unset.
#[inline]
pub fn test_among(rows: usize, among: Option<&BooleanBuffer>, holds: impl Fn(usize) -> bool) -> BooleanBuffer {
    let Some(among) = among else { return BooleanBuffer::collect_bool(rows, holds) };
    let chunks = among.bit_chunks();
    let words = chunks.iter_padded().enumerate().map(|(index, mut rest)| {
        let mut word = 0u64;
        while rest != 0 {
            let bit = rest.trailing_zeros();
            word |= u64::from(holds(index * 64 + bit as usize)) << bit;
            rest &= rest - 1;
        }
        word.to_le()
    });
    BooleanBuffer::new(Buffer::from_vec(words.collect::<Vec<_>>()), 0, rows)
}

/// The rows that are in both sets, where `None` stands for all rows.
pub fn both(left: Option<&BooleanBuffer>, right: Option<&BooleanBuffer>) -> Option<BooleanBuffer> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left & right),
        _ => left.or(right).cloned(),
    }
}

/// The rows that are not null, or `None` if that is all of them.
pub fn valid(array: &dyn Array) -> Option<&BooleanBuffer> {
    array.nulls().filter(|nulls| nulls.null_count() > 0).map(NullBuffer::inner)
}

/// Packs up to 64 truths into a word of a bitmap. Writing them as bytes first lets the tests run as vector
/// instructions, and one multiplication then gathers the low bits of eight bytes.
#[inline(always)]
fn pack(truths: impl Iterator<Item = bool>) -> u64 {
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut bytes = [0u8; 64];
    for (byte, truth) in bytes.iter_mut().zip(truths) {
        *byte = truth.into();
    }
    let mut word = 0;
    for (index, eight) in bytes.as_chunks::<8>().0.iter().enumerate() {
        word |= (u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56) << (index * 8);
    }
    word.to_le()
}
