//! Keys: byte strings whose `memcmp` order is their values' order.
//!
//! No key is a prefix of another, so the key of several columns is their keys joined, and equal values have equal
//! keys. All integer types share one encoding, as do both floats, and `text` with `varchar` and `name`. A descending
//! key is the ascending one with every bit flipped. The layouts are in `docs/formats/values.md`.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::datetime::{self, DAY};
use crate::numeric::Rounding;
use crate::order::{float_position, shape, time_tz_position, unpadded};
use crate::{Json, Kind, Numeric, Type, Value, float};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    pub const ASCENDING: Order = Order { descending: false, nulls_first: false };

    /// Compares two values as their keys would compare.
    #[inline]
    pub fn compare(self, a: &Value, b: &Value) -> Ordering {
        let reversed = if a.is_null() || b.is_null() { self.nulls_first } else { self.descending };
        if reversed { b.cmp(a) } else { a.cmp(b) }
    }

    #[inline]
    fn directed(self, out: &mut Vec<u8>, ascending: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        ascending(out);
        if self.descending {
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}

/// The whole key of a NULL that sorts first. Every other key starts with a greater byte.
const NULL_FIRST: u8 = 0x00;
/// The whole key of a NULL that sorts last. Every other key starts with a lesser byte.
const NULL_LAST: u8 = 0xff;
/// Starts the keys whose own first byte could be taken for a NULL.
const PRESENT: u8 = 0x01;
/// Ends a string or a list, below anything that could continue it.
const END: u8 = 0x00;

/// Appends a value's key.
#[inline]
pub fn encode(value: &Value, order: Order, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(if order.nulls_first { NULL_FIRST } else { NULL_LAST }),
        // Flipping the number's bits flips its key's.
        Value::Int(value) => put_int(if order.descending { !*value } else { *value }, out),
        _ => order.directed(out, |out| put(value, out)),
    }
}

fn put(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(NULL_LAST),
        Value::Bool(value) => put_int((*value).into(), out),
        Value::Int(value) | Value::Time(value) | Value::Timestamp(value) | Value::TimestampTz(value) => {
            put_int(*value, out)
        }
        Value::Date(date) => put_int((*date).into(), out),
        Value::TimeTz(micros, offset) => time_tz_position(*micros, *offset).into_iter().for_each(|n| put_int(n, out)),
        Value::Interval(interval) => {
            put_int(interval.span().div_euclid(DAY.into()) as i64, out);
            put_int(interval.span().rem_euclid(DAY.into()) as i64, out);
        }
        Value::Float(value) => put_fixed(&float_position(*value).to_be_bytes(), out),
        Value::Enum(value) => put_fixed(&float_position(value.order).to_be_bytes(), out),
        Value::Uuid(bytes) => put_fixed(bytes, out),
        Value::Inet(inet) => put_fixed(&inet.sort_key(), out),
        Value::Numeric(number) => put_numeric(number, out),
        Value::Text(text) => put_bytes(text.as_bytes(), out),
        Value::BpChar(text) => put_bytes(unpadded(text).as_bytes(), out),
        Value::Bytea(bytes) => put_bytes(bytes, out),
        Value::Jsonb(json) => put_json(json, out),
        Value::Record(record) => put_list(&record.values, out),
        Value::Array(array) => {
            put_list(&array.elements, out);
            shape(array).for_each(|n| put_int(n.into(), out));
        }
    }
}

/// A byte for the sign and the length, and then only the bytes that matter.
#[inline]
fn put_int(value: i64, out: &mut Vec<u8>) {
    let length = (64 - (value ^ (value >> 63)).leading_zeros()).div_ceil(8);
    let mut bytes = [(0x80 + length as u8) ^ (value >> 63) as u8; 9];
    bytes[1..].copy_from_slice(&value.wrapping_shl(64 - 8 * length).to_be_bytes());
    // Copying a fixed number of bytes and dropping some is quicker than copying a variable number.
    let end = out.len() + 1 + length as usize;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

fn put_fixed(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(PRESENT);
    out.extend_from_slice(bytes);
}

/// The bytes 0 and 1 become 1 1 and 1 2, which leaves 0 to end the string.
fn put_bytes(mut bytes: &[u8], out: &mut Vec<u8>) {
    out.push(PRESENT);
    while let Some(at) = memchr::memchr2(0, 1, bytes) {
        out.extend_from_slice(&bytes[..at]);
        out.extend([1, bytes[at] + 1]);
        bytes = &bytes[at + 1..];
    }
    out.extend_from_slice(bytes);
    out.push(END);
}

fn put_list(values: &[Value], out: &mut Vec<u8>) {
    out.push(PRESENT);
    values.iter().for_each(|value| put(value, out));
    out.push(END);
}

fn put_numeric(number: &Numeric, out: &mut Vec<u8>) {
    const ZERO: i32 = 3;
    let class = if number.is_nan() { 3 } else { number.signum() * if number.is_finite() { 1 } else { 2 } };
    out.push((ZERO + class) as u8);
    if class.abs() != 1 {
        return;
    }
    Order { descending: class < 0, nulls_first: false }.directed(out, |out| {
        number.with_digits(|digits| {
            put_int(digits.len() as i64 - i64::from(number.scale()), out);
            let pairs = digits.trim_end_matches('0').as_bytes().chunks(2);
            out.extend(pairs.map(|pair| (pair[0] - b'0') * 10 + pair.get(1).map_or(0, |digit| digit - b'0') + 1));
            out.push(END);
        });
    });
}

fn put_json(json: &Json, out: &mut Vec<u8>) {
    out.push(PRESENT + json.top_rank());
    put_json_content(json, out);
}

fn put_json_content(json: &Json, out: &mut Vec<u8>) {
    let nested = |json: &Json, out: &mut Vec<u8>| {
        out.push(json.rank());
        put_json_content(json, out);
    };
    match json {
        Json::Null => {}
        Json::Bool(value) => out.push((*value).into()),
        Json::Number(number) => put_numeric(number, out),
        Json::String(text) => put_bytes(text.as_bytes(), out),
        Json::Array(items) => {
            put_int(items.len() as i64, out);
            items.iter().for_each(|item| nested(item, out));
        }
        Json::Object(members) => {
            put_int(members.len() as i64, out);
            for (key, value) in members.iter() {
                put_bytes(key.as_bytes(), out);
                nested(value, out);
            }
        }
    }
}

/// Where a value falls among those of an indexed column's type.
#[derive(Clone, PartialEq, Debug)]
pub enum Probe {
    /// It equals this value, whose key can be compared with the column's.
    Exact(Value),
    /// It equals none, and lies between this value and the next.
    JustAbove(Value),
    BelowAll,
    AboveAll,
}

/// Places a value that is not NULL among those of `column`. The two types are the operands of a
/// [`crate::Comparison`], or the column is an integer and the value any number.
#[inline]
pub fn probe(value: &Value, column: Type) -> Probe {
    let place = |floor, exact| if exact { Probe::Exact(floor) } else { Probe::JustAbove(floor) };
    let beyond = |negative| if negative { Probe::BelowAll } else { Probe::AboveAll };
    match (value, column.kind()) {
        (Value::Numeric(number), Kind::Int2 | Kind::Int4 | Kind::Int8) => {
            match number.round(0, Rounding::Down).ok().and_then(|floor| floor.to_int()) {
                Some(floor) => place(Value::Int(floor), Numeric::from(floor) == *number),
                None => beyond(number.signum() < 0),
            }
        }
        (&Value::Float(number), Kind::Int2 | Kind::Int4 | Kind::Int8) => match float::to_int(number.floor()) {
            Some(floor) => place(Value::Int(floor), number.floor() == number),
            None => beyond(number < 0.0),
        },
        (&Value::Timestamp(micros), Kind::Date) => {
            let date = datetime::timestamp_to_date(micros);
            place(Value::Date(date), datetime::date_position(date) == datetime::timestamp_position(micros))
        }
        (&Value::Date(date), Kind::Timestamp) => match datetime::date_to_timestamp(date) {
            Ok(micros) => Probe::Exact(Value::Timestamp(micros)),
            Err(_) => Probe::JustAbove(Value::Timestamp(i64::MAX - 1)),
        },
        _ => Probe::Exact(value.clone()),
    }
}
