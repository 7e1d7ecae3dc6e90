//! Random numbers, which are not fit for secrets. The generator belongs to the thread, and so to the connection.

use num_bigint::{BigInt, Sign};
use spatedb_error::Result;

use crate::errors::bail;
use crate::numeric::Decimal;
use crate::{Args, Builder, Numeric, Value};

pub fn declare(b: &mut Builder) {
    b.function("random() -> float8", |_| Ok(fastrand::f64().into())).volatile();
    for t in ["int4", "int8"] {
        b.function(&format!("random(min {t}, max {t}) -> {t}"), |a| {
            check_bounds(a).map(|()| fastrand::i64(a.int(0)..=a.int(1)).into())
        })
        .volatile();
    }
    b.function("random(min numeric, max numeric) -> numeric", numeric).volatile();
    b.function("random_normal(mean float8 = 0, stddev float8 = 1) -> float8", |a| {
        // The Box-Muller transform.
        let standard = (-2.0 * (1.0 - fastrand::f64()).ln()).sqrt() * (std::f64::consts::TAU * fastrand::f64()).sin();
        Ok((a.float(0) + a.float(1) * standard).into())
    })
    .volatile();
    b.function("setseed(float8) -> void", |a| {
        if !(-1.0..=1.0).contains(&a.float(0)) {
            bail!(INVALID_PARAMETER_VALUE, "setseed parameter {} is out of allowed range [-1,1]", a.float(0));
        }
        fastrand::seed(a.float(0).to_bits());
        Ok(Value::void())
    })
    .volatile();
}

fn check_bounds(a: &Args) -> Result<()> {
    if a[0] > a[1] {
        bail!(INVALID_PARAMETER_VALUE, "lower bound must be less than or equal to upper bound");
    }
    Ok(())
}

fn numeric(a: &Args) -> Result<Value> {
    let bound = |index, name| match a.numeric(index).decimal() {
        Some(decimal) => Ok(decimal),
        None => bail!(
            INVALID_PARAMETER_VALUE,
            "{name} bound cannot be {}",
            if a.numeric(index).is_nan() { "NaN" } else { "infinity" }
        ),
    };
    let (low, high, scale) = bound(0, "lower")?.align(bound(1, "upper")?.as_ref());
    check_bounds(a)?;
    let count: BigInt = high - &low + 1;
    // Sixteen spare bytes make the remainder's bias too small to matter.
    let bytes: Vec<u8> = (0..count.bits() / 8 + 16).map(|_| fastrand::u8(..)).collect();
    Ok(Numeric::from_decimal(Decimal::new(low + BigInt::from_bytes_le(Sign::Plus, &bytes) % count, scale))?.into())
}
