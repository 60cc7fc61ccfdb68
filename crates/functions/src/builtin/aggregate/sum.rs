//! `sum` and `avg`: the same totals, finished in two ways.

use weir_types::{Error, Interval, Numeric, Result, Type, Value};

use super::exact_float::ExactFloat;
use super::numeric_total::NumericTotal;
use crate::builtin::number::{float, money};
use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("sum(value int2|int4) -> int8", plain::<false>, Some(retractable::<false>))
        .about("The sum.")
        .example("sum(x) FROM (VALUES (2147483647), (1)) AS t(x)", "2147483648"),
    aggregate("sum(value int8|numeric) -> numeric", plain::<false>, Some(retractable::<false>))
        .about("The exact sum.")
        .example("sum(x) FROM (VALUES (1.5), (2.25)) AS t(x)", "3.75"),
    aggregate("sum(value float4|float8) -> first", plain::<false>, Some(retractable::<false>))
        .about("The sum.")
        .example("sum(x::float8) FROM (VALUES (1.5), (2.25)) AS t(x)", "3.75"),
    aggregate("sum(value interval) -> interval", plain::<false>, Some(retractable::<false>))
        .about("The sum.")
        .example("sum(x) FROM (VALUES (interval '1 day'), ('3 hours')) AS t(x)", "1 day 03:00:00"),
    aggregate("sum(value money) -> money", plain::<false>, Some(retractable::<false>))
        .about("The sum.")
        .example("sum(x::money) FROM (VALUES (1.5), (2.25)) AS t(x)", "$3.75"),
    aggregate("avg(value int2|int4|int8|numeric) -> numeric", plain::<true>, Some(retractable::<true>))
        .about("The mean, to at least 16 significant digits.")
        .example("avg(x) FROM (VALUES (1), (2)) AS t(x)", "1.5000000000000000"),
    aggregate("avg(value float4|float8) -> float8", plain::<true>, Some(retractable::<true>))
        .about("The mean.")
        .example("avg(x::float8) FROM (VALUES (1), (2)) AS t(x)", "1.5"),
    aggregate("avg(value interval) -> interval", plain::<true>, Some(retractable::<true>))
        .about("The mean.")
        .example("avg(x) FROM (VALUES (interval '1 day'), ('3 hours')) AS t(x)", "13:30:00"),
];

fn plain<const MEAN: bool>(ty: Type) -> Box<dyn Accumulator> {
    match ty {
        Type::Float4 | Type::Float8 => {
            Box::new(RunningFloats::<MEAN> { sum: Value::Null, count: 0, ty: if MEAN { Type::Float8 } else { ty } })
        }
        _ => retractable::<MEAN>(ty),
    }
}

fn retractable<const MEAN: bool>(ty: Type) -> Box<dyn Accumulator> {
    match ty {
        Type::Float4 | Type::Float8 => Box::new(ExactFloats::<MEAN> { total: ExactFloat::default(), count: 0, ty }),
        Type::Numeric(_) => Box::new(Numerics::<MEAN>(NumericTotal::default())),
        Type::Interval(_) => Box::new(Intervals::<MEAN> { fields: [0; 3], count: 0 }),
        _ => Box::new(Integers::<MEAN> { sum: 0, count: 0, ty }),
    }
}

struct Integers<const MEAN: bool> {
    sum: i128,
    count: i64,
    /// That of the terms. The sum of `bigint` is `numeric`.
    ty: Type,
}

impl<const MEAN: bool> Accumulator for Integers<MEAN> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if let Value::Int(term) | Value::Money(term) = *arguments.value(0)? {
            self.sum += i128::from(term) * i128::from(weight);
            self.count += weight;
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.count.into(), Numeric::from(self.sum).into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.count += state.int(0)?;
        self.sum += saved_integer(state, 1)?;
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok(match self.count {
            0 => Value::Null,
            count if MEAN => Numeric::from(self.sum).div(&count.into())?.into(),
            _ if self.ty == Type::Int8 => Numeric::from(self.sum).into(),
            _ if self.ty == Type::Money => money::checked(self.sum.try_into().ok())?,
            _ => Value::Int(self.sum.try_into().map_err(|_| Type::Int8.out_of_range())?),
        })
    }
}

struct Numerics<const MEAN: bool>(NumericTotal);

impl<const MEAN: bool> Accumulator for Numerics<MEAN> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        arguments.value(0)?.as_numeric().map_or(Ok(()), |term| self.0.add(term, weight))
    }

    fn save(&self) -> Vec<Value> {
        self.0.save()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.0.merge(state)
    }

    fn finish(&self) -> Result<Value> {
        Ok(match self.0.count() {
            0 => Value::Null,
            count if MEAN => self.0.sum()?.div(&count.into())?.into(),
            _ => self.0.sum()?.into(),
        })
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.0.heap_size()
    }
}

/// Rounds after each term, as PostgreSQL does.
struct RunningFloats<const MEAN: bool> {
    sum: Value,
    count: i64,
    ty: Type,
}

impl<const MEAN: bool> RunningFloats<MEAN> {
    fn include(&mut self, term: f64, count: i64) -> Result<()> {
        // Minus zero is the one start that leaves every first term as it is.
        let start = if MEAN { 0.0 } else { -0.0 };
        self.sum = float::add(self.sum.as_f64().unwrap_or(start), term, self.ty)?;
        self.count += count;
        Ok(())
    }
}

impl<const MEAN: bool> Accumulator for RunningFloats<MEAN> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        arguments.value(0)?.as_f64().map_or(Ok(()), |term| self.include(term * weight as f64, weight))
    }

    fn save(&self) -> Vec<Value> {
        vec![self.sum.clone(), self.count.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        state.value(0)?.as_f64().map_or(Ok(()), |sum| self.include(sum, state.int(1)?))
    }

    fn finish(&self) -> Result<Value> {
        Ok(if MEAN { self.sum.as_f64().map(|sum| sum / self.count as f64).into() } else { self.sum.clone() })
    }
}

struct ExactFloats<const MEAN: bool> {
    total: ExactFloat,
    count: i64,
    ty: Type,
}

impl<const MEAN: bool> Accumulator for ExactFloats<MEAN> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if let Some(term) = arguments.value(0)?.as_f64() {
            self.total.add(term, weight);
            self.count += weight;
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        std::iter::once(self.count.into()).chain(self.total.save()).collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.count += state.int(0)?;
        self.total.merge(&state[1..])
    }

    fn finish(&self) -> Result<Value> {
        let sum = self.total.sum()?;
        match self.count {
            0 => Ok(Value::Null),
            count if MEAN => Ok((sum / count as f64).into()),
            _ => float::narrow(sum, self.ty, sum.is_infinite(), true),
        }
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.total.heap_size()
    }
}

struct Intervals<const MEAN: bool> {
    /// Months, days and microseconds.
    fields: [i128; 3],
    count: i64,
}

impl<const MEAN: bool> Accumulator for Intervals<MEAN> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if let Some(Interval { months, days, micros }) = arguments.value(0)?.as_interval() {
            for (field, term) in self.fields.iter_mut().zip([months.into(), days.into(), i128::from(micros)]) {
                *field += term * i128::from(weight);
            }
            self.count += weight;
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        std::iter::once(self.count.into()).chain(self.fields.map(|field| Numeric::from(field).into())).collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.count += state.int(0)?;
        for (index, field) in self.fields.iter_mut().enumerate() {
            *field += saved_integer(state, index + 1)?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        let [months, days, micros] = self.fields;
        let (Ok(months), Ok(days), Ok(micros)) = (months.try_into(), days.try_into(), micros.try_into()) else {
            return Err(Type::INTERVAL.out_of_range());
        };
        Ok(match self.count {
            0 => Value::Null,
            count if MEAN => Interval::new(months, days, micros).divided_by(count as f64)?.into(),
            _ => Interval::new(months, days, micros).into(),
        })
    }
}

fn saved_integer(state: &[Value], index: usize) -> Result<i128> {
    state.numeric(index)?.to_scaled(0).ok_or_else(|| Error::internal("the saved state of a sum is malformed"))
}
