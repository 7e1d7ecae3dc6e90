//! `sum` and `avg`.

use spatedb_error::Result;

use super::start;
use crate::{Accumulator, Args, Builder, Interval, Kind, Numeric, Value, float, integer};

pub fn declare(b: &mut Builder) {
    for (t, sum) in [("int2", "int8"), ("int4", "int8"), ("int8", "numeric")] {
        b.aggregate(&format!("sum({t}) -> {sum}"), start::<Sum<i128>>);
        b.aggregate(&format!("avg({t}) -> numeric"), start::<Average<i128>>);
    }
    for t in ["float4", "float8"] {
        b.aggregate(&format!("sum({t}) -> {t}"), start::<Sum<f64>>);
        b.aggregate(&format!("avg({t}) -> float8"), start::<Average<f64>>);
    }
    b.aggregate("sum(numeric) -> numeric", start::<Sum<Numeric>>);
    b.aggregate("avg(numeric) -> numeric", start::<Average<Numeric>>);
    b.aggregate("sum(interval) -> interval", start::<Sum<Interval>>);
    b.aggregate("avg(interval) -> interval", start::<Average<Interval>>);
}

/// A running total.
trait Total: Default + Send {
    fn of_nothing() -> Self {
        Self::default()
    }

    fn include(&mut self, args: &Args) -> Result<()>;

    /// Whether adding this to a total of other values leaves a trace that subtracting it would not remove.
    fn is_marked_by(&self, _args: &Args) -> bool {
        false
    }

    /// False if the type's subtraction is not exact.
    fn exclude(&mut self, _args: &Args) -> Result<bool> {
        Ok(false)
    }

    fn value(&self, args: &Args) -> Result<Value>;
    fn mean(&self, count: i64) -> Result<Value>;
}

impl Total for i128 {
    fn include(&mut self, args: &Args) -> Result<()> {
        *self += i128::from(args.int(0));
        Ok(())
    }

    fn exclude(&mut self, args: &Args) -> Result<bool> {
        *self -= i128::from(args.int(0));
        Ok(true)
    }

    fn value(&self, args: &Args) -> Result<Value> {
        match args.result.kind() {
            Kind::Numeric => Ok(Numeric::from_scaled(*self, 0).into()),
            _ => integer::fit((*self).try_into().ok(), args.result),
        }
    }

    fn mean(&self, count: i64) -> Result<Value> {
        Numeric::from_scaled(*self, 0).mean(count)
    }
}

impl Total for f64 {
    /// Only this zero leaves the sign of another alone.
    fn of_nothing() -> Self {
        -0.0
    }

    fn include(&mut self, args: &Args) -> Result<()> {
        float::add(*self, args.float(0), args.result).map(|sum| *self = sum)
    }

    fn value(&self, _: &Args) -> Result<Value> {
        Ok((*self).into())
    }

    fn mean(&self, count: i64) -> Result<Value> {
        Ok(((0.0 + self) / count as f64).into())
    }
}

impl Total for Numeric {
    fn include(&mut self, args: &Args) -> Result<()> {
        self.add_in_place(args.numeric(0))
    }

    /// A sum shows as many decimals as the longest of its terms.
    fn is_marked_by(&self, args: &Args) -> bool {
        self.scale() != args.numeric(0).scale()
    }

    fn exclude(&mut self, args: &Args) -> Result<bool> {
        *self = self.subtract(args.numeric(0))?;
        Ok(self.is_finite())
    }

    fn value(&self, _: &Args) -> Result<Value> {
        Ok(self.clone().into())
    }

    fn mean(&self, count: i64) -> Result<Value> {
        self.divide(&count.into()).map(Value::from)
    }
}

impl Total for Interval {
    fn include(&mut self, args: &Args) -> Result<()> {
        self.add(args.interval(0)).map(|sum| *self = sum)
    }

    fn value(&self, _: &Args) -> Result<Value> {
        Ok((*self).into())
    }

    fn mean(&self, count: i64) -> Result<Value> {
        self.divide(count as f64).map(Value::from)
    }
}

struct Sum<T> {
    total: T,
    count: i64,
    is_marked: bool,
}

impl<T: Total> Default for Sum<T> {
    fn default() -> Self {
        Self { total: T::of_nothing(), count: 0, is_marked: false }
    }
}

impl<T: Total> Accumulator for Sum<T> {
    fn add(&mut self, args: &Args) -> Result<()> {
        self.is_marked |= self.count > 0 && self.total.is_marked_by(args);
        self.total.include(args)?;
        self.count += 1;
        Ok(())
    }

    fn remove(&mut self, args: &Args) -> Result<bool> {
        self.count -= 1;
        if self.count == 0 {
            *self = Self::default();
            return Ok(true);
        }
        Ok(!self.is_marked && self.total.exclude(args)?)
    }

    fn finish(&self, args: &Args) -> Result<Value> {
        if self.count == 0 { Ok(Value::Null) } else { self.total.value(args) }
    }
}

#[derive(Default)]
struct Average<T: Total>(Sum<T>);

impl<T: Total> Accumulator for Average<T> {
    fn add(&mut self, args: &Args) -> Result<()> {
        self.0.add(args)
    }

    fn remove(&mut self, args: &Args) -> Result<bool> {
        self.0.remove(args)
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        if self.0.count == 0 { Ok(Value::Null) } else { self.0.total.mean(self.0.count) }
    }
}
