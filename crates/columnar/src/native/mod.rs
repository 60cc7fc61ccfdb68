//! Machine code for hot expressions, made with Cranelift.
//!
//! A kernel makes one pass over a batch for each operator, and an array for each result. One loop that keeps a row's
//! values in registers does without both. It is not vectorised, though, so plain comparisons are quicker as kernels: each
//! [`Op`] knows about what it gains, and an expression is compiled only if the total is a gain, once it has seen enough rows.
//!
//! As a kernel does, the code only *doubts* a hard case. The kernels then do that batch, so answers and errors stay theirs.
//!
//! | module | job |
//! |---|---|
//! | `formula` | what a kernel computes, as it tells when it is made |
//! | `program` | formulas flattened to a list of steps, with no constants in it, so that other runs can use its code |
//! | `emit` | a program in Cranelift's instructions |
//! | `code` | compiling, keeping and calling |

mod code;
mod emit;
mod formula;
mod program;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayData, ArrayRef, BooleanArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use weir_exec::Probe;
use weir_functions::Context;
use weir_types::Result;

use self::code::Code;
pub use self::code::{Codes, Place};
pub use self::formula::{Formula, Kind, Op, Operator};
use self::program::{Binding, Builder, Sink};
pub use self::program::{Combine, Part};
use crate::error::internal;
use crate::kernel::{Active, Frame, Vector};
use crate::lanes;
use crate::run::Run;

/// What entering the code and storing its results cost, in the unit of [`Op::gain`].
const OVERHEAD: i32 = 4;
/// What is gained for each fold after the first: the chains of loads and stores of a group's states then overlap.
const FOLD_GAIN: i32 = 6;
/// With one group a kernel folds in registers, so only expressions that share much work are worth it.
const SOLE_GROUP_LOSS: i32 = 40;

/// Some expressions, which get code once they have seen enough rows.
struct Hot {
    rows: AtomicUsize,
    compiled: OnceLock<Option<(Arc<Code>, Binding)>>,
    probe: Option<Arc<Probe>>,
}

/// Counts, sums and extremes by group, with their arguments, in one loop.
pub struct Folds {
    folds: Vec<Fused>,
    hot: Hot,
}

pub struct Fused {
    /// `None` for a count of rows.
    pub argument: Option<Vector>,
    pub combine: Combine,
}

/// After how many rows the connection's settings want code, if they do. At 0 they want all that can be had.
pub fn threshold(context: &dyn Context) -> Result<Option<usize>> {
    let is_on = context.setting("jit")?.is_some_and(|jit| jit == "on");
    let rows = context.setting("jit_above_cost")?.and_then(|rows| rows.parse::<f64>().ok());
    Ok(rows.filter(|rows| is_on && *rows >= 0.0).map(|rows| rows as usize))
}

/// The same vector, which turns to code when it is hot, if that is likely to win.
pub fn when_hot(vector: Vector, run: &Run, probe: Option<&Arc<Probe>>) -> Vector {
    if vector.formula.as_ref().is_none_or(|formula| !is_wanted(formula.gain, run)) {
        return vector;
    }
    let (hot, plain) = (Hot::new(probe.cloned()), vector.clone());
    vector.with_kernel(move |frame, active| {
        let build = |builder: &mut Builder| {
            let step = builder.step(&plain)?;
            Some(parts(&plain).map(|part| Sink::Rows(step, part)).collect())
        };
        let results = hot.code(frame, build).map(|(code, binding)| evaluate(&plain, code, binding, frame, active));
        results.transpose()?.flatten().map_or_else(|| plain.evaluate(frame, active), Ok)
    })
}

impl Folds {
    /// The arguments must be ones that it [`takes`](Folds::takes).
    pub fn new(folds: Vec<Fused>, has_keys: bool, run: &Run, probe: Option<Arc<Probe>>) -> Option<Folds> {
        let formulas = folds.iter().filter_map(|fold| fold.argument.as_ref()?.formula.as_ref());
        let of_folds = if has_keys { FOLD_GAIN * (folds.len() as i32 - 1) } else { -SOLE_GROUP_LOSS };
        let gain = formulas.map(|formula| formula.gain).sum::<i32>() + of_folds;
        (!folds.is_empty() && is_wanted(gain, run)).then(|| Folds { folds, hot: Hot::new(probe) })
    }

    /// A fold cannot be taken back, so its argument must never be in doubt.
    pub fn takes(argument: &Vector) -> bool {
        !argument.fallible && Kind::of(argument.shape) == Some(Kind::Integer)
    }

    /// Folds each row into the `states` of its group, or of group 0 if its argument is null. Says whether it has.
    pub fn add(&self, frame: &mut Frame, active: Active, groups: &[u32], states: Vec<Place>) -> Result<bool> {
        let sink = |builder: &mut Builder, fold: &Fused| match &fold.argument {
            Some(argument) => Some(Sink::Groups(Some(builder.step(argument)?), fold.combine)),
            None => Some(Sink::Groups(None, fold.combine)),
        };
        let build = |builder: &mut Builder| self.folds.iter().map(|fold| sink(builder, fold)).collect();
        let Some((code, binding)) = self.hot.code(frame, build) else { return Ok(false) };
        code.run(frame.rows(), &binding.buffers(frame, active)?, &binding.constants, groups, states).map(|()| true)
    }
}

impl Hot {
    fn new(probe: Option<Arc<Probe>>) -> Hot {
        Hot { rows: AtomicUsize::new(0), compiled: OnceLock::new(), probe }
    }

    fn code(
        &self,
        frame: &Frame,
        build: impl FnOnce(&mut Builder) -> Option<Vec<Sink>>,
    ) -> Option<&(Arc<Code>, Binding)> {
        if self.compiled.get().is_none() && self.rows.fetch_add(frame.rows(), Relaxed) < frame.run().native_after? {
            return None;
        }
        let compile = || {
            let mut builder = Builder::default();
            let sinks = build(&mut builder)?;
            let (program, binding) = builder.finish(sinks);
            let code = frame.run().pool.codes.get(program)?;
            self.probe.iter().for_each(|probe| probe.count("Native Loops", 1));
            Some((code, binding))
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

fn is_wanted(gain: i32, run: &Run) -> bool {
    run.native_after.is_some_and(|rows| rows == 0 || gain > OVERHEAD)
}

/// What the code for a vector writes for each row.
fn parts(vector: &Vector) -> impl Iterator<Item = Part> + use<> {
    let values = Part::Value(vector.shape.data_type().primitive_width().unwrap_or(1));
    [Some(values), vector.shape.nullable.then_some(Part::Validity), vector.fallible.then_some(Part::Doubt)]
        .into_iter()
        .flatten()
}

/// `None` if an active row is in doubt.
fn evaluate(
    vector: &Vector,
    code: &Code,
    binding: &Binding,
    frame: &mut Frame,
    active: Active,
) -> Result<Option<ArrayRef>> {
    let rows = frame.rows();
    let mut words = Vec::from_iter(parts(vector).map(|part| vec![0u64; (rows * part.bytes()).div_ceil(8)]));
    let places = words.iter_mut().map(|words| Place::of(words)).collect();
    code.run(rows, &binding.buffers(frame, active)?, &binding.constants, &[], places)?;

    let bits = |bytes: Buffer| -> BooleanBuffer { lanes::test(&bytes[..rows], None, |byte| byte != 0) };
    let (mut values, mut nulls) = (Buffer::default(), None);
    for (part, written) in parts(vector).zip(words.into_iter().map(Buffer::from_vec)) {
        match part {
            Part::Value(_) => values = written,
            Part::Validity => nulls = Some(NullBuffer::new(bits(written))),
            Part::Doubt if lanes::both(active, Some(&bits(written))).is_some_and(|it| it.has_true()) => {
                return Ok(None);
            }
            Part::Doubt => {}
        }
    }
    if Kind::of(vector.shape) == Some(Kind::Truth) {
        return Ok(Some(Arc::new(BooleanArray::new(bits(values), nulls))));
    }
    let data = ArrayData::builder(vector.shape.data_type()).len(rows).add_buffer(values).nulls(nulls);
    data.build().map(|data| Some(make_array(data))).map_err(internal)
}
