//! `+`, `-` and `*` of integers and decimals, computed in registers for as long as the numbers fit 64 bits.
//!
//! Whatever does not fit, and every NULL and error, is left to the operator's own function.

use std::ops::RangeInclusive;

use spatedb_error::Result;
use spatedb_query::{Call, Callee};
use spatedb_types::{Kind, Numeric, Type, Value};

use super::Code;
use super::callable::Callable;
use crate::run::Run;

/// Far below the most that `numeric` has, so no result here is ever rounded.
const MAX_SCALE: u32 = 100;

pub(crate) struct Arithmetic {
    operation: Operation,
    operands: [Code; 2],
    function: Callable,
}

pub(super) struct Operation {
    operator: Operator,
    /// Of the result, if it is an integer.
    range: Option<RangeInclusive<i64>>,
}

enum Operator {
    Add,
    Subtract,
    Multiply,
}

/// `mantissa / 10^scale`
#[derive(Clone, Copy)]
struct Scaled {
    mantissa: i64,
    scale: u32,
}

impl Scaled {
    #[inline(always)]
    fn at(self, scale: u32) -> Option<i64> {
        if scale == self.scale {
            Some(self.mantissa)
        } else {
            self.mantissa.checked_mul(10_i64.checked_pow(scale - self.scale)?)
        }
    }
}

impl Operation {
    pub fn of(call: &Call, result: Type) -> Option<Self> {
        let (Callee::Builtin(function), [left, right]) = (call.callee, call.args.as_slice()) else { return None };
        let operator = match function.operator? {
            "+" => Operator::Add,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            _ => return None,
        };
        let range = match result.kind() {
            Kind::Int2 => Some(i16::MIN.into()..=i16::MAX.into()),
            Kind::Int4 => Some(i32::MIN.into()..=i32::MAX.into()),
            Kind::Int8 => Some(i64::MIN..=i64::MAX),
            Kind::Numeric => None,
            _ => return None,
        };
        let is_number = |ty: Type| matches!(ty.kind(), Kind::Int2 | Kind::Int4 | Kind::Int8 | Kind::Numeric);
        (is_number(left.ty) && is_number(right.ty)).then_some(Self { operator, range })
    }
}

impl Arithmetic {
    pub(super) fn new(operation: Operation, operands: [Code; 2], function: Callable) -> Self {
        Self { operation, operands, function }
    }

    #[inline]
    pub(super) fn eval_to(&mut self, run: &mut Run, out: &mut Value) -> Result<()> {
        match (self.quickly(run), &self.operation.range) {
            (Some(number), Some(_)) => out.set(Value::Int(number.mantissa)),
            (Some(number), None) => out.set(Value::Numeric(Numeric::from_scaled(number.mantissa.into(), number.scale))),
            (None, _) => *out = self.slowly(run)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn slowly(&mut self, run: &mut Run) -> Result<Value> {
        let [left, right] = &mut self.operands;
        self.function.call(&[left.eval(run)?, right.eval(run)?], run)
    }

    /// It evaluates nothing that has an effect, so it can give up part-way.
    fn quickly(&self, run: &Run) -> Option<Scaled> {
        let (left, right) = (operand(&self.operands[0], run)?, operand(&self.operands[1], run)?);
        let common = left.scale.max(right.scale);
        let (mantissa, scale) = match self.operation.operator {
            Operator::Add => (left.at(common)?.checked_add(right.at(common)?)?, common),
            Operator::Subtract => (left.at(common)?.checked_sub(right.at(common)?)?, common),
            Operator::Multiply => (left.mantissa.checked_mul(right.mantissa)?, left.scale + right.scale),
        };
        let fits = scale <= MAX_SCALE && self.operation.range.as_ref().is_none_or(|range| range.contains(&mantissa));
        fits.then_some(Scaled { mantissa, scale })
    }
}

#[inline(always)]
fn operand(code: &Code, run: &Run) -> Option<Scaled> {
    if let Code::Arithmetic(inner) = code {
        return inner.quickly(run);
    }
    match code.peek(run)? {
        &Value::Int(mantissa) => Some(Scaled { mantissa, scale: 0 }),
        Value::Numeric(number) => {
            let (mantissa, scale) = number.small()?;
            Some(Scaled { mantissa: mantissa.try_into().ok()?, scale })
        }
        _ => None,
    }
}
