//! Variances and standard deviations: exact for integers and `numeric`, by the Youngs-Cramer update for floats.

use weir_types::{Numeric, Result, Type, Value};

use super::exact_moments::ExactMoments;
use super::numeric_total::NumericTotal;
use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("variance|var_samp(value int2|int4|int8|numeric) -> numeric", exact::<1, false>, Some(exact::<1, false>))
        .about("The variance of a sample.")
        .example("variance(x) FROM (VALUES (1), (3)) AS t(x)", "2.0000000000000000"),
    aggregate("var_pop(value int2|int4|int8|numeric) -> numeric", exact::<0, false>, Some(exact::<0, false>))
        .about("The variance of a population.")
        .example("var_pop(x) FROM (VALUES (1), (5)) AS t(x)", "4.0000000000000000"),
    aggregate("stddev|stddev_samp(value int2|int4|int8|numeric) -> numeric", exact::<1, true>, Some(exact::<1, true>))
        .about("The standard deviation of a sample.")
        .example("stddev(x) FROM (VALUES (1), (3)) AS t(x)", "1.4142135623730950"),
    aggregate("stddev_pop(value int2|int4|int8|numeric) -> numeric", exact::<0, true>, Some(exact::<0, true>))
        .about("The standard deviation of a population.")
        .example("stddev_pop(x) FROM (VALUES (1), (5)) AS t(x)", "2.0000000000000000"),
    aggregate("variance|var_samp(value float4|float8) -> float8", rounded::<1, false>, Some(unrounded::<1, false>))
        .about("The variance of a sample.")
        .example("variance(x::float8) FROM (VALUES (1), (3)) AS t(x)", "2"),
    aggregate("var_pop(value float4|float8) -> float8", rounded::<0, false>, Some(unrounded::<0, false>))
        .about("The variance of a population.")
        .example("var_pop(x::float8) FROM (VALUES (1), (5)) AS t(x)", "4"),
    aggregate("stddev|stddev_samp(value float4|float8) -> float8", rounded::<1, true>, Some(unrounded::<1, true>))
        .about("The standard deviation of a sample.")
        .example("stddev(x::float8) FROM (VALUES (1), (3)) AS t(x)", "1.4142135623730951"),
    aggregate("stddev_pop(value float4|float8) -> float8", rounded::<0, true>, Some(unrounded::<0, true>))
        .about("The standard deviation of a population.")
        .example("stddev_pop(x::float8) FROM (VALUES (1), (5)) AS t(x)", "2"),
];

/// Which of the four statistics is wanted.
#[derive(Clone, Copy)]
struct Statistic {
    /// The degrees of freedom that go to the mean: one for a sample.
    lost: i64,
    root: bool,
}

fn exact<const LOST: i64, const ROOT: bool>(_: Type) -> Box<dyn Accumulator> {
    let (terms, squares) = Default::default();
    Box::new(Exact { statistic: Statistic { lost: LOST, root: ROOT }, terms, squares })
}

fn rounded<const LOST: i64, const ROOT: bool>(_: Type) -> Box<dyn Accumulator> {
    Box::new(Rounded { statistic: Statistic { lost: LOST, root: ROOT }, count: 0, sum: 0.0, deviations: 0.0 })
}

fn unrounded<const LOST: i64, const ROOT: bool>(_: Type) -> Box<dyn Accumulator> {
    ExactMoments::boxed(|moments| Statistic { lost: LOST, root: ROOT }.of(moments.count as i64, moments.xx))
}

impl Statistic {
    fn of(self, count: i64, deviations: f64) -> Value {
        let (freedom, variance) = (count - self.lost, deviations / (count - self.lost) as f64);
        (freedom > 0).then(|| if self.root { variance.sqrt() } else { variance }).into()
    }
}

struct Exact {
    statistic: Statistic,
    terms: NumericTotal,
    squares: NumericTotal,
}

impl Accumulator for Exact {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let term = match arguments.value(0)? {
            Value::Int(int) => Numeric::from(*int),
            Value::Numeric(number) => number.clone(),
            _ => return Ok(()),
        };
        self.squares.add(&term.mul(&term)?, weight)?;
        self.terms.add(&term, weight)
    }

    fn save(&self) -> Vec<Value> {
        let terms = self.terms.save();
        [vec![Value::Int(terms.len() as i64)], terms, self.squares.save()].concat()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let length = state.int(0)? as usize;
        let (terms, squares) = state[1..].split_at_checked(length).unwrap_or_default();
        self.terms.merge(terms)?;
        self.squares.merge(squares)
    }

    fn finish(&self) -> Result<Value> {
        let (count, sum) = (self.terms.count(), self.terms.sum()?);
        if count <= self.statistic.lost {
            return Ok(Value::Null);
        }
        if !sum.is_finite() {
            return Ok(Numeric::NAN.into());
        }
        let spread = self.squares.sum()?.mul(&count.into())?.sub(&sum.mul(&sum)?)?;
        if spread <= Numeric::ZERO {
            return Ok(Numeric::ZERO.into());
        }
        let variance = spread.div(&(i128::from(count) * i128::from(count - self.statistic.lost)).into())?;
        Ok(if self.statistic.root { variance.sqrt_to(variance.scale().unwrap_or(0))? } else { variance }.into())
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.terms.heap_size() + self.squares.heap_size()
    }
}

struct Rounded {
    statistic: Statistic,
    count: i64,
    sum: f64,
    /// The sum of the squared distances from the mean; NaN once a term is not finite.
    deviations: f64,
}

impl Rounded {
    /// Takes in `count` more terms with the given sum, which raise the deviations by `growth`.
    fn include(&mut self, count: i64, sum: f64, growth: f64) -> Result<()> {
        let were_finite = self.sum.is_finite() && sum.is_finite();
        (self.count, self.sum, self.deviations) = (self.count + count, self.sum + sum, self.deviations + growth);
        if !were_finite {
            self.deviations = f64::NAN;
        } else if self.sum.is_infinite() || self.deviations.is_infinite() {
            return Err(Type::Float8.out_of_range());
        }
        Ok(())
    }
}

impl Accumulator for Rounded {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let Some(term) = arguments.value(0)?.as_f64() else { return Ok(()) };
        if weight > 1 || self.count == 0 {
            return self.merge(&[weight.into(), (term * weight as f64).into(), 0.0.into()]);
        }
        let (before, after) = (self.count as f64, self.count as f64 + 1.0);
        let distance = term * after - (self.sum + term);
        self.include(1, term, distance * distance / (after * before))
    }

    fn save(&self) -> Vec<Value> {
        vec![self.count.into(), self.sum.into(), self.deviations.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let (count, sum, deviations) = (state.int(0)?, state.float(1)?, state.float(2)?);
        if self.count == 0 || count == 0 {
            return self.include(count, sum, deviations);
        }
        let (ours, theirs) = (self.count as f64, count as f64);
        let distance = self.sum / ours - sum / theirs;
        self.include(count, sum, deviations + ours * theirs * distance * distance / (ours + theirs))
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.statistic.of(self.count, self.deviations))
    }
}
