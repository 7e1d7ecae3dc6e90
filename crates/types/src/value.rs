//! Values in memory.

use std::sync::Arc;

use crate::{Array, Field, Inet, Interval, Json, Numeric, Oid, Text};

/// A value of any type, in 32 bytes. Cloning never allocates.
///
/// `Ord`, `Eq` and `Hash` are those of `ORDER BY` and `GROUP BY`: NULL equals NULL and sorts last, NaN equals NaN,
/// and `1.0` equals `1.00`. [`Value::is_identical`] tells those last two apart. A domain's values are its base type's.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// `int2`, `int4` and `int8`; `oid`, the `reg*` types, `xid` and `cid` (never negative); `"char"` (0 to 255);
    /// `xid8`; `pg_lsn`, as [`Value::lsn`] makes it; and `tid`, as `block << 16 | offset`.
    Int(i64),
    /// `float8`, and `float4` widened exactly.
    Float(f64),
    Numeric(Numeric),
    /// `text`, `varchar`, `name`, `json`, `jsonpath`, `unknown`, `cstring`, `aclitem`, `pg_node_tree`, `void` (empty).
    Text(Text),
    /// `char(n)`, with its padding, which comparisons ignore.
    BpChar(Text),
    Bytea(Arc<[u8]>),
    /// Days since 2000-01-01. The extremes stand for the infinities, here and in timestamps.
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since midnight, and seconds east of Greenwich.
    TimeTz(i64, i32),
    /// Microseconds since 2000-01-01.
    Timestamp(i64),
    /// Microseconds since 2000-01-01 UTC.
    TimestampTz(i64),
    Interval(Interval),
    Uuid([u8; 16]),
    /// `inet` and `cidr`.
    Inet(Inet),
    Jsonb(Arc<Json>),
    Enum(EnumValue),
    Array(Arc<Array>),
    Record(Arc<Record>),
}

const _: () = assert!(size_of::<Value>() == 32);

/// A label of an enum. It carries its sort order, which therefore must never change.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct EnumValue {
    pub oid: Oid,
    pub order: f64,
}

/// A row. It carries its fields' names and types, since an anonymous one has no other description.
#[derive(Clone, Debug)]
pub struct Record {
    pub fields: Arc<[Field]>,
    pub values: Vec<Value>,
}

macro_rules! accessors {
    ($($name:ident -> $result:ty { $pattern:pat => $value:expr })*) => {$(
        /// `None` for NULL, and for a value of another type.
        #[inline]
        pub fn $name(&self) -> Option<$result> {
            match self {
                $pattern => Some($value),
                _ => None,
            }
        }
    )*};
}

impl Value {
    /// The result of a function that returns `void`.
    pub fn void() -> Self {
        Self::text("")
    }

    #[inline]
    pub fn text(text: &str) -> Self {
        Self::Text(Text::new(text))
    }

    /// A value of the type `"char"`.
    pub fn char(byte: u8) -> Self {
        Self::Int(byte.into())
    }

    /// An array of one dimension, counted from one.
    pub fn array(elements: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Array::starting_at(1, elements.into_iter().map(Into::into).collect()).into()
    }

    /// A `pg_lsn`, less 2^63 so that it sorts as a signed number.
    pub fn lsn(position: u64) -> Self {
        Self::Int(position.cast_signed() ^ i64::MIN)
    }

    pub fn record(fields: Arc<[Field]>, values: Vec<Value>) -> Self {
        Self::Record(Arc::new(Record { fields, values }))
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Plain assignment, arranged so that the new value is built in its place and not moved there.
    #[inline(always)]
    pub fn set(&mut self, value: Value) {
        if self.may_own_memory() {
            self.clear();
        }
        std::mem::forget(std::mem::replace(self, value));
    }

    /// Becomes a copy of `source`. The commonest types are copied without a call.
    #[inline(always)]
    pub fn assign(&mut self, source: &Value) {
        match source {
            &Self::Int(number) => self.set(Self::Int(number)),
            Self::Numeric(number) => self.set(Self::Numeric(number.clone())),
            Self::Text(text) => self.set(Self::Text(text.clone())),
            Self::BpChar(text) => self.set(Self::BpChar(text.clone())),
            _ => self.set(source.clone()),
        }
    }

    #[inline(always)]
    fn may_own_memory(&self) -> bool {
        match self {
            Self::Numeric(number) => number.small().is_none(),
            Self::Text(text) | Self::BpChar(text) => text.heap_bytes() > 0,
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) => false,
            Self::Date(_) | Self::Timestamp(_) | Self::TimestampTz(_) => false,
            _ => true,
        }
    }

    #[inline(never)]
    fn clear(&mut self) {
        *self = Self::Null;
    }

    accessors! {
        as_bool -> bool { Self::Bool(value) => *value }
        as_int -> i64 { Self::Int(value) => *value }
        as_oid -> Oid { Self::Int(value) => *value as Oid }
        as_float -> f64 { Self::Float(value) => *value }
        as_numeric -> &Numeric { Self::Numeric(value) => value }
        as_str -> &str { Self::Text(value) | Self::BpChar(value) => value.as_str() }
        as_bytes -> &[u8] { Self::Bytea(value) => value }
        as_json -> &Json { Self::Jsonb(value) => value }
        as_array -> &Array { Self::Array(value) => value }
        as_record -> &Record { Self::Record(value) => value }
    }

    /// Roughly the memory that it holds beyond its own 32 bytes.
    pub fn heap_bytes(&self) -> usize {
        let nested =
            |values: &[Value]| values.iter().map(|value| size_of::<Value>() + value.heap_bytes()).sum::<usize>();
        match self {
            Self::Text(text) | Self::BpChar(text) => text.heap_bytes(),
            Self::Bytea(bytes) => bytes.len() + 16,
            Self::Numeric(number) => number.heap_bytes(),
            Self::Jsonb(json) => 48 + json.heap_bytes(),
            Self::Array(array) => 80 + nested(&array.elements),
            Self::Record(record) => 64 + nested(&record.values),
            _ => 0,
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    bool => Bool, i16 => Int, i32 => Int, i64 => Int, Oid => Int, f32 => Float, f64 => Float, Numeric => Numeric,
    &str => Text, String => Text, Text => Text, &[u8] => Bytea, Vec<u8> => Bytea, Interval => Interval,
    Json => Jsonb, Inet => Inet, Array => Array, Record => Record
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
