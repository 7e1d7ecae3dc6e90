//! Type modifiers: lengths, precisions and the fields of an interval.

use spatedb_error::Result;

use crate::datetime::{self, IntervalModifier, MAX_PRECISION};
use crate::errors::bail;
use crate::{CastContext, Kind, Text, Type, Value};

/// The length of PostgreSQL's varlena header, which it adds to the modifiers of strings and numerics.
const HEADER: i32 = 4;
const MAX_LENGTH: i32 = 10 * 1024 * 1024;

impl Type {
    /// Applies the numbers written after a type's name, as in `numeric(10, 2)`. Those of an `interval` are
    /// PostgreSQL's mask of fields and then, optionally, the precision. A precision above six is taken as six.
    pub fn with_arguments(self, arguments: &[i32]) -> Result<Type> {
        let leaf = self.element().unwrap_or(self);
        let modifier = match (leaf.kind(), arguments) {
            (_, []) => -1,
            _ if self.is_domain() || leaf.is_domain() => {
                bail!(SYNTAX_ERROR, "type modifier is not allowed for type \"{self}\"")
            }
            (Kind::Varchar, &[length]) => length_modifier("varchar", length)?,
            (Kind::BpChar, &[length]) => length_modifier("char", length)?,
            (Kind::Numeric, &[precision]) => numeric_modifier(precision, 0)?,
            (Kind::Numeric, &[precision, scale]) => numeric_modifier(precision, scale)?,
            (Kind::Numeric, _) => bail!(INVALID_PARAMETER_VALUE, "invalid NUMERIC type modifier"),
            (Kind::Time, &[precision]) => time_precision("TIME", "", precision)?,
            (Kind::TimeTz, &[precision]) => time_precision("TIME", " WITH TIME ZONE", precision)?,
            (Kind::Timestamp, &[precision]) => time_precision("TIMESTAMP", "", precision)?,
            (Kind::TimestampTz, &[precision]) => time_precision("TIMESTAMP", " WITH TIME ZONE", precision)?,
            (Kind::Interval, &[fields]) => IntervalModifier::pack(fields, None)?,
            (Kind::Interval, &[fields, precision]) => {
                IntervalModifier::pack(fields, Some(time_precision("INTERVAL", "", precision)?))?
            }
            (Kind::Varchar | Kind::BpChar | Kind::Time | Kind::TimeTz | Kind::Timestamp | Kind::TimestampTz, _) => {
                bail!(INVALID_PARAMETER_VALUE, "invalid type modifier")
            }
            _ => {
                let name = leaf.builtin_name().unwrap_or_else(|| leaf.to_string().into());
                bail!(SYNTAX_ERROR, "type modifier is not allowed for type \"{name}\"")
            }
        };
        Ok(self.with_modifier(modifier))
    }

    /// The `n` of `varchar(n)` or `char(n)`, in characters.
    #[inline]
    pub fn max_length(self) -> Option<usize> {
        let modifier = self.base().modifier();
        (matches!(self.kind(), Kind::Varchar | Kind::BpChar) && modifier >= HEADER)
            .then(|| (modifier - HEADER) as usize)
    }

    /// The `p` and `s` of `numeric(p, s)`. The scale may be negative, or above the precision.
    #[inline]
    pub fn precision_and_scale(self) -> Option<(u32, i32)> {
        let modifier = self.base().modifier();
        (self.kind() == Kind::Numeric && modifier >= HEADER).then(|| {
            let packed = modifier - HEADER;
            ((packed >> 16) as u32, ((packed & 0x7ff) ^ 1024) - 1024)
        })
    }

    pub(crate) fn name_with_modifier(self, name: &str) -> String {
        match (self.modifier(), self.max_length(), self.precision_and_scale()) {
            (..0, ..) => name.to_owned(),
            (_, Some(length), _) => format!("{name}({length})"),
            (.., Some((precision, scale))) => format!("{name}({precision},{scale})"),
            (modifier, ..) if self.kind() == Kind::Interval => format!("{name}{}", IntervalModifier::unpack(modifier)),
            (precision, ..) => name.replacen(' ', &format!("({precision}) "), 1),
        }
    }
}

fn length_modifier(name: &str, length: i32) -> Result<i32> {
    match length {
        ..1 => bail!(INVALID_PARAMETER_VALUE, "length for type {name} must be at least 1"),
        1..=MAX_LENGTH => Ok(length + HEADER),
        _ => bail!(INVALID_PARAMETER_VALUE, "length for type {name} cannot exceed {MAX_LENGTH}"),
    }
}

fn numeric_modifier(precision: i32, scale: i32) -> Result<i32> {
    if !(1..=1000).contains(&precision) {
        bail!(INVALID_PARAMETER_VALUE, "NUMERIC precision {precision} must be between 1 and 1000");
    }
    if !(-1000..=1000).contains(&scale) {
        bail!(INVALID_PARAMETER_VALUE, "NUMERIC scale {scale} must be between -1000 and 1000");
    }
    Ok((precision << 16 | scale & 0x7ff) + HEADER)
}

fn time_precision(name: &str, zone: &str, precision: i32) -> Result<i32> {
    if precision < 0 {
        bail!(INVALID_PARAMETER_VALUE, "{name}({precision}){zone} precision must not be negative");
    }
    Ok(precision.min(MAX_PRECISION))
}

/// Fits a value, or each element of an array, to its type's modifier. Only an explicit cast may cut a string.
pub fn apply_modifier(value: Value, ty: Type, context: CastContext) -> Result<Value> {
    let ty = ty.base();
    let modifier = ty.modifier();
    if modifier < 0 {
        return Ok(value);
    }
    let round = |micros| datetime::round_to_precision(micros, modifier);
    Ok(match (&value, ty.element()) {
        (Value::Array(array), Some(element)) => {
            array.map(|value| apply_modifier(value.clone(), element, context))?.into()
        }
        (Value::Text(text), _) => fit_string(text, ty, context)?.map_or(value, Value::Text),
        (Value::BpChar(text), _) => fit_string(text, ty, context)?.map_or(value, Value::BpChar),
        (Value::Numeric(number), _) => match ty.precision_and_scale() {
            Some((precision, scale)) => number.fit(precision, scale)?.into(),
            None => value,
        },
        (&Value::Time(micros), _) => Value::Time(round(micros)),
        (&Value::TimeTz(micros, offset), _) => Value::TimeTz(round(micros), offset),
        (&Value::Timestamp(micros), _) => Value::Timestamp(round(micros)),
        (&Value::TimestampTz(micros), _) => Value::TimestampTz(round(micros)),
        (&Value::Interval(interval), _) => IntervalModifier::unpack(modifier).apply(interval)?.into(),
        _ => value,
    })
}

/// `None` if it fits as it is.
fn fit_string(text: &str, ty: Type, context: CastContext) -> Result<Option<Text>> {
    let Some(limit) = ty.max_length() else { return Ok(None) };
    let pads = ty.kind() == Kind::BpChar;
    if text.len() <= limit && !pads {
        return Ok(None);
    }
    let length = if text.is_ascii() { text.len() } else { text.chars().count() };
    if length <= limit {
        return Ok((pads && length < limit).then(|| Text::padded(text, limit - length)));
    }
    let (kept, cut) = text.split_at(crate::text::byte_offset(text, limit));
    if context != CastContext::Explicit && cut.bytes().any(|byte| byte != b' ') {
        bail!(STRING_DATA_RIGHT_TRUNCATION, "value too long for type {}", ty.full_name(&|_| None));
    }
    Ok(Some(kept.into()))
}
