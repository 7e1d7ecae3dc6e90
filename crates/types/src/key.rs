//! Keys: byte strings whose `memcmp` order is their values' order.
//!
//! No key is a prefix of another, so the key of several columns is their keys joined, and equal values have equal
//! keys. All integer types share one encoding, as do both floats, and `text` with `varchar` and `name`.

use serde::{Deserialize, Serialize};
use spatedb_error::Result;

use crate::{Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    pub const ASCENDING: Order = Order { descending: false, nulls_first: false };
    pub const DESCENDING: Order = Order { descending: true, nulls_first: true };

    /// Compares two values as their keys would compare.
    pub fn compare(self, _a: &Value, _b: &Value) -> std::cmp::Ordering {
        todo!()
    }
}

/// The whole key of a NULL that sorts first. Every other key starts with a greater byte.
pub const NULL_FIRST: u8 = 0x00;
/// The whole key of a NULL that sorts last. Every other key starts with a lesser byte.
pub const NULL_LAST: u8 = 0xff;

/// Appends a value's key.
pub fn encode(_value: &Value, _order: Order, _out: &mut Vec<u8>) {
    todo!()
}

/// Appends the key of a [`Value::Int`], or of a [`Value::Date`], [`Value::Time`] or timestamp by its number.
pub fn encode_int(_value: i64, _order: Order, _out: &mut Vec<u8>) {
    todo!()
}

/// Appends the key of a [`Value::Text`] or a [`Value::Bytea`], or of a [`Value::BpChar`] less its trailing blanks.
pub fn encode_bytes(_bytes: &[u8], _order: Order, _out: &mut Vec<u8>) {
    todo!()
}

/// Whether a key holds all of a value of this type, so that [`decode`] can give it back.
pub fn is_decodable(_ty: Type) -> bool {
    todo!()
}

/// Reads one key from the front of `bytes`, and advances past it.
pub fn decode(_bytes: &mut &[u8], _ty: Type, _order: Order) -> Result<Value> {
    todo!()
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
pub fn probe(_value: &Value, _column: Type) -> Probe {
    todo!()
}
