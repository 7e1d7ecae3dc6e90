//! The ordered-set aggregates. Each is given the values in the order of `WITHIN GROUP`, and its direct argument last,
//! to finish with.

use spatedb_error::Result;

use crate::errors::{bail, check_length};
use crate::{Accumulator, Args, Builder, Value};

pub fn declare(b: &mut Builder) {
    for (fraction, many, any) in [("float8", "", "anyelement"), ("float8[]", "[]", "anyarray")] {
        b.aggregate(&format!("percentile_disc({fraction}, anyelement) -> {any}"), || percentile(discrete));
        for t in ["float8", "interval"] {
            b.aggregate(&format!("percentile_cont({fraction}, {t}) -> {t}{many}"), || percentile(continuous));
        }
    }
    b.aggregate("mode(anyelement) -> anyelement", super::start::<Mode>);
}

/// Finds the value at a fraction of the way through values, of which there is at least one.
type Pick = fn(&[Value], f64) -> Result<Value>;

struct Percentile {
    pick: Pick,
    values: Vec<Value>,
}

fn percentile(pick: Pick) -> Box<dyn Accumulator> {
    Box::new(Percentile { pick, values: Vec::new() })
}

impl Accumulator for Percentile {
    fn add(&mut self, args: &Args) -> Result<()> {
        self.values.push(args[0].clone());
        check_length(self.heap_bytes())
    }

    /// As in PostgreSQL, a single fraction is checked even if there are no values, but an array of them is not.
    fn finish(&self, direct: &Args) -> Result<Value> {
        let pick = |fraction: &Value| match fraction.as_float() {
            None => Ok(Value::Null),
            Some(0.0..=1.0) if self.values.is_empty() => Ok(Value::Null),
            Some(fraction @ 0.0..=1.0) => (self.pick)(&self.values, fraction),
            Some(fraction) => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "percentile value {fraction} is not between 0 and 1"),
        };
        match direct[0].as_array() {
            Some(_) if self.values.is_empty() => Ok(Value::Null),
            Some(fractions) => fractions.map(pick).map(Value::from),
            None => pick(&direct[0]),
        }
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.values[..])
    }
}

fn discrete(values: &[Value], fraction: f64) -> Result<Value> {
    Ok(values[((fraction * values.len() as f64).ceil() as usize).max(1) - 1].clone())
}

fn continuous(values: &[Value], fraction: f64) -> Result<Value> {
    let place = fraction * (values.len() - 1) as f64;
    Ok(match (&values[place as usize], &values[place.ceil() as usize]) {
        (Value::Float(low), Value::Float(high)) if place.fract() > 0.0 => (low + place.fract() * (high - low)).into(),
        (&Value::Interval(low), &Value::Interval(high)) if place.fract() > 0.0 => {
            high.subtract(low)?.multiply(place.fract())?.add(low)?.into()
        }
        (exact, _) => exact.clone(),
    })
}

/// The longest run of equal values so far, and the current one, each with its length.
#[derive(Default)]
struct Mode {
    best: (Value, u64),
    current: (Value, u64),
}

impl Accumulator for Mode {
    fn add(&mut self, args: &Args) -> Result<()> {
        if self.current.0 != args[0] {
            self.current = (args[0].clone(), 0);
        }
        self.current.1 += 1;
        if self.current.1 > self.best.1 {
            self.best = self.current.clone();
        }
        Ok(())
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        Ok(self.best.0.clone())
    }
}
