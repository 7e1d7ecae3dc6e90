//! Aggregates, and the signatures of window functions.

mod collect;
mod ordered;
mod statistics;
mod sum;

use std::cmp::Ordering;

use spatedb_error::Result;

use crate::{Accumulator, Args, Builder, Value};

/// The types of `min` and `max`.
const ORDERED: &str = "int2 int4 int8 oid float4 float8 numeric text bpchar bytea date time timetz timestamp timestamptz \
                       interval inet tid pg_lsn xid8 anyenum anyarray record";

pub fn declare(b: &mut Builder) {
    b.aggregate("count() -> int8", start::<Count>);
    b.aggregate("count(any) -> int8", start::<Count>);
    for t in ORDERED.split(' ') {
        b.aggregate(&format!("min({t}) -> {t}"), || extreme(Ordering::Less));
        b.aggregate(&format!("max({t}) -> {t}"), || extreme(Ordering::Greater));
    }
    b.aggregate("any_value(anyelement) -> anyelement", || fold(|_, _| None));
    for name in ["bool_and", "every"] {
        b.aggregate(&format!("{name}(bool) -> bool"), || fold(|all, next| Some(all.min(next).clone())));
    }
    b.aggregate("bool_or(bool) -> bool", || fold(|any, next| Some(any.max(next).clone())));
    for t in ["int2", "int4", "int8"] {
        b.aggregate(&format!("bit_and({t}) -> {t}"), || fold(|x, y| Some((x.as_int()? & y.as_int()?).into())));
        b.aggregate(&format!("bit_or({t}) -> {t}"), || fold(|x, y| Some((x.as_int()? | y.as_int()?).into())));
        b.aggregate(&format!("bit_xor({t}) -> {t}"), || fold(|x, y| Some((x.as_int()? ^ y.as_int()?).into())));
    }
    sum::declare(b);
    statistics::declare(b);
    collect::declare(b);
    ordered::declare(b);
    declare_window_functions(b);
}

fn declare_window_functions(b: &mut Builder) {
    for declaration in [
        "row_number() -> int8",
        "rank() -> int8",
        "dense_rank() -> int8",
        "percent_rank() -> float8",
        "cume_dist() -> float8",
        "ntile(int4) -> int4",
        "lag(anyelement) -> anyelement",
        "lag(anyelement, int4) -> anyelement",
        "lag(anycompatible, int4, anycompatible) -> anycompatible",
        "lead(anyelement) -> anyelement",
        "lead(anyelement, int4) -> anyelement",
        "lead(anycompatible, int4, anycompatible) -> anycompatible",
        "first_value(anyelement) -> anyelement",
        "last_value(anyelement) -> anyelement",
        "nth_value(anyelement, int4) -> anyelement",
    ] {
        b.window_function(declaration);
    }
}

pub fn start<T: Accumulator + Default + 'static>() -> Box<dyn Accumulator> {
    Box::<T>::default()
}

#[derive(Default)]
struct Count(i64);

impl Accumulator for Count {
    fn add(&mut self, _: &Args) -> Result<()> {
        self.0 += 1;
        Ok(())
    }

    fn remove(&mut self, _: &Args) -> Result<bool> {
        self.0 -= 1;
        Ok(true)
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        Ok(self.0.into())
    }
}

/// `min` or `max`. As in PostgreSQL, of equal values it gives the last, but of equal `char(n)` values the first.
struct Extreme {
    best: Value,
    /// How the best compares with a value that does not replace it.
    wanted: Ordering,
}

fn extreme(wanted: Ordering) -> Box<dyn Accumulator> {
    Box::new(Extreme { best: Value::Null, wanted })
}

impl Accumulator for Extreme {
    fn add(&mut self, args: &Args) -> Result<()> {
        let replaces = |order: Ordering| match order {
            Ordering::Equal => !matches!(args[0], Value::BpChar(_)),
            _ => order != self.wanted,
        };
        if self.best.is_null() || replaces(args.collation.compare(&self.best, &args[0])) {
            self.best = args[0].clone();
        }
        Ok(())
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        Ok(self.best.clone())
    }
}

/// Starts with the first value. `step` gives the new state, if the next value changes it.
struct Fold {
    state: Value,
    step: fn(&Value, &Value) -> Option<Value>,
}

fn fold(step: fn(&Value, &Value) -> Option<Value>) -> Box<dyn Accumulator> {
    Box::new(Fold { state: Value::Null, step })
}

impl Accumulator for Fold {
    fn add(&mut self, args: &Args) -> Result<()> {
        if self.state.is_null() {
            self.state = args[0].clone();
        } else if let Some(state) = (self.step)(&self.state, &args[0]) {
            self.state = state;
        }
        Ok(())
    }

    fn finish(&self, _: &Args) -> Result<Value> {
        Ok(self.state.clone())
    }
}
