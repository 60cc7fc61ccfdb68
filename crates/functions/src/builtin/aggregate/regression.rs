//! The statistics of pairs: covariance, correlation and the least-squares line. A pair with a null is skipped.

use weir_types::{Result, Type, Value};

use super::exact_moments::ExactMoments;
use crate::{Accumulator, Arguments, Definition, aggregate};

macro_rules! statistic {
    ($name:literal, $returns:literal, $finish:expr, $about:literal, $result:literal) => {
        aggregate(
            concat!($name, "(y float8, x float8) -> ", $returns),
            |_| Box::new(Pairs::new($finish)),
            Some(|_| exact($finish)),
        )
        .about($about)
        .example(concat!($name, "(y, x) FROM (VALUES (3, 1), (7, 3)) AS t(y, x)"), $result)
    };
}

#[rustfmt::skip]
pub const FUNCTIONS: &[Definition] = &[
    statistic!("regr_count", "int8", |m| (m.count as i64).into(), "The number of pairs.", "2"),
    statistic!("regr_avgx", "float8", |m| m.given(true, m.x / m.count), "The mean of x.", "2"),
    statistic!("regr_avgy", "float8", |m| m.given(true, m.y / m.count), "The mean of y.", "5"),
    statistic!("regr_sxx", "float8", |m| m.given(true, m.xx), "The sum of the squared deviations of x.", "2"),
    statistic!("regr_syy", "float8", |m| m.given(true, m.yy), "The sum of the squared deviations of y.", "8"),
    statistic!("regr_sxy", "float8", |m| m.given(true, m.xy), "The sum of the products of the deviations.", "4"),
    statistic!("covar_pop", "float8", |m| m.given(true, m.xy / m.count), "The covariance of a population.", "2"),
    statistic!("covar_samp", "float8", |m| m.given(m.count > 1.0, m.xy / (m.count - 1.0)),
        "The covariance of a sample.", "4"),
    statistic!("corr", "float8", |m| m.given(m.xx != 0.0 && m.yy != 0.0, m.xy / (m.xx * m.yy).sqrt()),
        "The correlation coefficient.", "1"),
    statistic!("regr_r2", "float8", |m| m.given(m.xx != 0.0, if m.yy == 0.0 { 1.0 } else { m.xy * m.xy / (m.xx * m.yy) }),
        "The square of the correlation coefficient.", "1"),
    statistic!("regr_slope", "float8", |m| m.given(m.xx != 0.0, m.xy / m.xx),
        "The slope of the least-squares line.", "2"),
    statistic!("regr_intercept", "float8", |m| m.given(m.xx != 0.0, (m.y - m.x * m.xy / m.xx) / m.count),
        "The value of the least-squares line where x is 0.", "1"),
];

/// The sums of each side, and of the products of their distances from the means. Those are NaN once a term is not finite.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub count: f64,
    pub x: f64,
    pub y: f64,
    pub xx: f64,
    pub yy: f64,
    pub xy: f64,
}

struct Pairs {
    moments: Moments,
    finish: fn(&Moments) -> Value,
}

fn exact(finish: fn(&Moments) -> Value) -> Box<dyn Accumulator> {
    ExactMoments::boxed(finish)
}

impl Moments {
    fn given(&self, is_defined: bool, value: f64) -> Value {
        (is_defined && self.count > 0.0).then_some(value).into()
    }

    /// Takes in more pairs, whose products already allow for the move of the means.
    fn include(&mut self, more: Moments) -> Result<()> {
        let finite = [self.x.is_finite() && more.x.is_finite(), self.y.is_finite() && more.y.is_finite()];
        let both = finite[0] && finite[1];
        (self.count, self.x, self.y) = (self.count + more.count, self.x + more.x, self.y + more.y);
        let sum = |is_finite: bool, own: f64, added: f64| if is_finite { own + added } else { f64::NAN };
        (self.xx, self.yy) = (sum(finite[0], self.xx, more.xx), sum(finite[1], self.yy, more.yy));
        self.xy = sum(both, self.xy, more.xy);
        let overflows = (finite[0] && self.x.is_infinite()) || (finite[1] && self.y.is_infinite());
        if overflows || [self.xx, self.yy, self.xy].iter().any(|sum| sum.is_infinite()) {
            return Err(Type::Float8.out_of_range());
        }
        Ok(())
    }

    fn combine(&mut self, mut more: Moments) -> Result<()> {
        if self.count > 0.0 && more.count > 0.0 {
            let (x, y) = (self.x / self.count - more.x / more.count, self.y / self.count - more.y / more.count);
            let scale = self.count * more.count / (self.count + more.count);
            (more.xx, more.yy, more.xy) = (more.xx + x * x * scale, more.yy + y * y * scale, more.xy + x * y * scale);
        }
        self.include(more)
    }
}

impl Pairs {
    fn new(finish: fn(&Moments) -> Value) -> Pairs {
        Pairs { moments: Moments::default(), finish }
    }
}

impl Accumulator for Pairs {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let (Some(y), Some(x)) = (arguments.value(0)?.as_f64(), arguments.value(1)?.as_f64()) else { return Ok(()) };
        let (own, count) = (&mut self.moments, weight as f64);
        if weight > 1 || own.count == 0.0 {
            return own.combine(Moments { count, x: x * count, y: y * count, ..Moments::default() });
        }
        // The Youngs-Cramer update.
        let after = own.count + 1.0;
        let (dx, dy, scale) = (x * after - (own.x + x), y * after - (own.y + y), 1.0 / (after * own.count));
        own.include(Moments { count, x, y, xx: dx * dx * scale, yy: dy * dy * scale, xy: dx * dy * scale })
    }

    fn save(&self) -> Vec<Value> {
        let Moments { count, x, y, xx, yy, xy } = self.moments;
        [count, x, y, xx, yy, xy].map(Value::from).to_vec()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let at = |index| state.float(index);
        self.moments.combine(Moments { count: at(0)?, x: at(1)?, y: at(2)?, xx: at(3)?, yy: at(4)?, xy: at(5)? })
    }

    fn finish(&self) -> Result<Value> {
        Ok((self.finish)(&self.moments))
    }
}
