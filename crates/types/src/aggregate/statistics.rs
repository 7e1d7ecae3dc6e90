//! Variance, correlation and regression.

use spatedb_error::Result;

use crate::numeric::{Decimal, MAX_SCALE, Rounding};
use crate::{Accumulator, Args, Builder, Numeric, Value, float};

type Start = fn() -> Box<dyn Accumulator>;

pub fn declare(b: &mut Builder) {
    let spreads: [(&[&str], Start, Start); 4] = [
        (&["var_pop"], || exact(0, Spread::Variance), || floating(|m| m.variance(0.0))),
        (&["var_samp", "variance"], || exact(1, Spread::Variance), || floating(|m| m.variance(1.0))),
        (&["stddev_pop"], || exact(0, Spread::Deviation), || floating(|m| m.variance(0.0).map(f64::sqrt))),
        (&["stddev_samp", "stddev"], || exact(1, Spread::Deviation), || floating(|m| m.variance(1.0).map(f64::sqrt))),
    ];
    for (names, exact, floating) in spreads {
        for name in names {
            for t in ["int2", "int4", "int8", "numeric"] {
                b.aggregate(&format!("{name}({t}) -> numeric"), exact);
            }
            for t in ["float4", "float8"] {
                b.aggregate(&format!("{name}({t}) -> float8"), floating);
            }
        }
    }
    let regressions: [(&str, Start); 11] = [
        ("regr_sxx", || floating(|m| Some(m.xx))),
        ("regr_syy", || floating(|m| Some(m.yy))),
        ("regr_sxy", || floating(|m| Some(m.xy))),
        ("regr_avgx", || floating(|m| Some(m.x / m.count))),
        ("regr_avgy", || floating(|m| Some(m.y / m.count))),
        ("regr_slope", || floating(|m| (m.xx != 0.0).then(|| m.xy / m.xx))),
        ("regr_intercept", || floating(|m| (m.xx != 0.0).then(|| (m.y - m.x * m.xy / m.xx) / m.count))),
        ("regr_r2", || {
            floating(|m| (m.xx != 0.0).then(|| if m.yy == 0.0 { 1.0 } else { m.xy * m.xy / (m.xx * m.yy) }))
        }),
        ("covar_pop", || floating(|m| Some(m.xy / m.count))),
        ("covar_samp", || floating(|m| (m.count > 1.0).then(|| m.xy / (m.count - 1.0)))),
        ("corr", || floating(|m| (m.xx != 0.0 && m.yy != 0.0).then(|| m.xy / (m.xx * m.yy).sqrt()))),
    ];
    for (name, start) in regressions {
        b.aggregate(&format!("{name}(float8, float8) -> float8"), start);
    }
    b.aggregate("regr_count(float8, float8) -> int8", super::start::<super::Count>);
}

/// Sums, and sums of products of deviations from the mean, kept by the method of Youngs and Cramer (1971).
#[derive(Default)]
struct Moments {
    count: f64,
    x: f64,
    y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
}

impl Moments {
    /// `lost` is the number of degrees of freedom that estimating the mean costs.
    fn variance(&self, lost: f64) -> Option<f64> {
        (self.count > lost).then(|| self.xx / (self.count - lost))
    }
}

struct Floating {
    moments: Moments,
    result: fn(&Moments) -> Option<f64>,
}

fn floating(result: fn(&Moments) -> Option<f64>) -> Box<dyn Accumulator> {
    Box::new(Floating { moments: Moments::default(), result })
}

impl Accumulator for Floating {
    /// The arguments are `y` and `x`, or one that stands for both.
    fn add(&mut self, args: &Args) -> Result<()> {
        let (m, y, x) = (&mut self.moments, args.float(0), args.float(args.len() - 1));
        m.count += 1.0;
        (m.x, m.y) = (float::add(m.x, x, args.result)?, float::add(m.y, y, args.result)?);
        // For the first row these are zero, or NaN if the value is not finite.
        let (dx, dy) = (x * m.count - m.x, y * m.count - m.y);
        let pairs = (m.count * (m.count - 1.0)).max(1.0);
        // PostgreSQL rounds differently for one variable and for two.
        let share = |product: f64| if args.len() == 1 { product / pairs } else { product * pairs.recip() };
        (m.xx, m.yy, m.xy) = (m.xx + share(dx * dx), m.yy + share(dy * dy), m.xy + share(dx * dy));
        if m.xx.is_infinite() || m.yy.is_infinite() {
            if m.x.is_finite() && m.y.is_finite() {
                return Err(float::overflow());
            }
            (m.xx, m.yy, m.xy) = (m.xx + dx * 0.0, m.yy + dy * 0.0, f64::NAN);
        }
        Ok(())
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        Ok((self.result)(&self.moments).filter(|_| self.moments.count > 0.0).into())
    }
}

#[derive(PartialEq)]
enum Spread {
    Variance,
    Deviation,
}

/// The sum of squares may pass the limits of a `numeric`, though the result does not.
struct Exact {
    count: i64,
    /// `None` after a value that is not finite.
    sum_and_squares: Option<(Decimal, Decimal)>,
    lost: i64,
    spread: Spread,
}

fn exact(lost: i64, spread: Spread) -> Box<dyn Accumulator> {
    Box::new(Exact { count: 0, sum_and_squares: Some((Decimal::new(0, 0), Decimal::new(0, 0))), lost, spread })
}

impl Accumulator for Exact {
    fn add(&mut self, args: &Args) -> Result<()> {
        let x = args[0].as_int().map_or_else(|| args.numeric(0).clone(), Numeric::from);
        let both = self.sum_and_squares.as_ref().zip(x.decimal());
        self.sum_and_squares = both.map(|((sum, squares), x)| (sum.add(&x), squares.add(&x.multiply(&x))));
        self.count += 1;
        Ok(())
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        if self.count <= self.lost {
            return Ok(Value::Null);
        }
        let Some((sum, squares)) = &self.sum_and_squares else { return Ok(Numeric::NAN.into()) };
        let excess = Decimal::new(&squares.mantissa * self.count - &sum.mantissa * &sum.mantissa, squares.scale);
        if excess.is_zero() {
            return Ok(Numeric::ZERO.into());
        }
        let numerator = Numeric::from_decimal(excess.rescale(excess.scale.min(MAX_SCALE), Rounding::TowardZero))?;
        let denominator = Numeric::from(self.count).multiply(&(self.count - self.lost).into())?;
        let scale = numerator.quotient_scale(&denominator);
        let variance = numerator.divide_at(&denominator, scale, Rounding::Nearest)?;
        Ok(if self.spread == Spread::Deviation { variance.sqrt_at(scale)? } else { variance }.into())
    }
}
