//! The order, equality and hash of values, and the comparison operators that follow from them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use spatedb_error::Result;

use crate::datetime::{date_position, timestamp_position};
use crate::errors::bail;
use crate::{Args, Array, Builder, Comparison, Kind, Type, Value, float, integer};

impl Value {
    /// Whether nothing could tell the two apart.
    pub fn is_identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Text(a), Self::Text(b)) | (Self::BpChar(a), Self::BpChar(b)) => a.as_str() == b.as_str(),
            _ => self == other && self.stored() == other.stored(),
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => float_position(*a).cmp(&float_position(*b)),
            (Self::Numeric(a), Self::Numeric(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.as_str().cmp(b),
            (Self::BpChar(a), Self::BpChar(b)) => unpadded(a).cmp(unpadded(b)),
            (Self::Bytea(a), Self::Bytea(b)) => a.cmp(b),
            (Self::Time(a), Self::Time(b))
            | (Self::Timestamp(a), Self::Timestamp(b))
            | (Self::TimestampTz(a), Self::TimestampTz(b)) => a.cmp(b),
            (Self::Date(a), Self::Timestamp(b)) => date_position(*a).cmp(&timestamp_position(*b)),
            (Self::Timestamp(a), Self::Date(b)) => timestamp_position(*a).cmp(&date_position(*b)),
            (&Self::TimeTz(a, a_offset), &Self::TimeTz(b, b_offset)) => {
                time_tz_position(a, a_offset).cmp(&time_tz_position(b, b_offset))
            }
            (Self::Interval(a), Self::Interval(b)) => a.span().cmp(&b.span()),
            (Self::Uuid(a), Self::Uuid(b)) => a.cmp(b),
            (Self::Inet(a), Self::Inet(b)) => a.sort_key().cmp(&b.sort_key()),
            (Self::Jsonb(a), Self::Jsonb(b)) => a.cmp(b),
            (Self::Enum(a), Self::Enum(b)) => a.order.total_cmp(&b.order),
            (Self::Array(a), Self::Array(b)) => a.elements.cmp(&b.elements).then_with(|| shape(a).cmp(shape(b))),
            (Self::Record(a), Self::Record(b)) => a.values.cmp(&b.values),
            // Values of different types meet only in anonymous rows. Any consistent order will do.
            _ => self.is_null().cmp(&other.is_null()).then_with(|| self.stored().cmp(&other.stored())),
        }
    }
}

/// A `char(n)` without the blanks that comparisons ignore.
#[inline]
pub fn unpadded(text: &str) -> &str {
    &text[..text.bytes().rposition(|byte| byte != b' ').map_or(0, |last| last + 1)]
}

/// A number that orders floats as SQL does: the zeros are equal, and NaN is above all.
pub fn float_position(value: f64) -> u64 {
    match (value + 0.0).to_bits() {
        _ if value.is_nan() => u64::MAX,
        bits if value < 0.0 => !bits,
        bits => bits | 1 << 63,
    }
}

/// Times with zones are ordered by UTC, and then from east to west.
pub fn time_tz_position(micros: i64, offset: i32) -> [i64; 2] {
    [micros - i64::from(offset) * 1_000_000, (-offset).into()]
}

/// What orders arrays of equal elements.
pub fn shape(array: &Array) -> impl Iterator<Item = i32> {
    let dimensions = array.dimensions.iter();
    [dimensions.len() as i32].into_iter().chain(dimensions.clone().map(|d| d.length)).chain(dimensions.map(|d| d.lower))
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            (Self::Null, _) | (_, Self::Null) => self.is_null().cmp(&other.is_null()),
            _ => self.compare(other),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_u8(0xff),
            Self::Bool(value) => value.hash(state),
            Self::Int(value) | Self::Time(value) | Self::TimeTz(value, _) | Self::TimestampTz(value) => {
                value.hash(state)
            }
            Self::Float(value) => float_position(*value).hash(state),
            Self::Numeric(value) => value.hash(state),
            Self::Text(text) => text.as_str().hash(state),
            Self::BpChar(text) => unpadded(text).hash(state),
            Self::Bytea(bytes) => bytes.hash(state),
            Self::Date(date) => date_position(*date).hash(state),
            Self::Timestamp(micros) => timestamp_position(*micros).hash(state),
            Self::Interval(interval) => interval.span().hash(state),
            Self::Uuid(bytes) => bytes.hash(state),
            Self::Inet(inet) => inet.sort_key().hash(state),
            Self::Jsonb(json) => json.hash(state),
            Self::Enum(value) => value.oid.hash(state),
            Self::Array(array) => array.elements.hash(state),
            Self::Record(record) => record.values.hash(state),
        }
    }
}

/// The types that compare with their own kind, and how PostgreSQL's functions for that begin.
const COMPARABLE: [(&str, &str); 22] = [
    ("bool", "bool"),
    ("bytea", "bytea"),
    ("char", "char"),
    ("name", "name"),
    ("text", "text_"),
    ("bpchar", "bpchar"),
    ("oid", "oid"),
    ("tid", "tid"),
    ("xid8", "xid8"),
    ("pg_lsn", "pg_lsn_"),
    ("numeric", "numeric_"),
    ("date", "date_"),
    ("time", "time_"),
    ("timetz", "timetz_"),
    ("timestamp", "timestamp_"),
    ("timestamptz", "timestamptz_"),
    ("interval", "interval_"),
    ("uuid", "uuid_"),
    ("inet", "network_"),
    ("jsonb", "jsonb_"),
    ("anyenum", "enum_"),
    ("anyarray", "array_"),
];

type Body = fn(&Args) -> Result<Value>;

/// The six operators, as `$compare` orders their arguments.
macro_rules! operators {
    ($compare:expr) => {
        [
            ("eq", "=", Comparison::Eq, (|a| Ok($compare(a)?.is_eq().into())) as Body),
            ("ne", "<>", Comparison::Ne, |a| Ok($compare(a)?.is_ne().into())),
            ("lt", "<", Comparison::Lt, |a| Ok($compare(a)?.is_lt().into())),
            ("le", "<=", Comparison::Le, |a| Ok($compare(a)?.is_le().into())),
            ("gt", ">", Comparison::Gt, |a| Ok($compare(a)?.is_gt().into())),
            ("ge", ">=", Comparison::Ge, |a| Ok($compare(a)?.is_ge().into())),
        ]
    };
}

const OPERATORS: [(&str, &str, Comparison, Body); 6] = operators!(compare_values);

#[inline]
fn compare_values(a: &Args) -> Result<Ordering> {
    Ok(a.collation.compare(&a[0], &a[1]))
}

fn compare_bytes(a: &Args) -> Result<Ordering> {
    Ok(a[0].cmp(&a[1]))
}

/// A value whose plain order is that of an `oidvector`, in which the shorter comes first.
pub fn oidvector_key(vector: &Value) -> Value {
    let Some(vector) = vector.as_array() else { return Value::Null };
    let length = Value::Int(vector.elements.len() as i64);
    Array::starting_at(0, std::iter::once(length).chain(vector.elements.iter().cloned()).collect()).into()
}

fn compare_oidvectors(a: &Args) -> Result<Ordering> {
    Ok(oidvector_key(&a[0]).cmp(&oidvector_key(&a[1])))
}

/// Only now, with the rows in hand, can it be known whether their fields are comparable.
fn compare_records(a: &Args) -> Result<Ordering> {
    let (Some(left), Some(right)) = (a[0].as_record(), a[1].as_record()) else { a.mismatch(0) };
    let known = |ty: Type| if ty.kind() == Kind::Unknown { Type::TEXT } else { ty };
    for (index, (x, y)) in left.fields.iter().zip(right.fields.iter()).enumerate() {
        let name = |ty| a.cx.type_name(ty);
        if !known(x.ty).is(known(y.ty)) {
            let (x, y, column) = (name(x.ty), name(y.ty), index + 1);
            bail!(DATATYPE_MISMATCH, "cannot compare dissimilar column types {x} and {y} at record column {column}");
        }
        if !x.ty.has_equality() {
            bail!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {}", name(x.ty));
        }
        match left.values[index].cmp(&right.values[index]) {
            Ordering::Equal => {}
            unequal => return Ok(unequal),
        }
    }
    if left.values.len() != right.values.len() {
        bail!(DATATYPE_MISMATCH, "cannot compare record types with different numbers of columns");
    }
    Ok(Ordering::Equal)
}

fn declare_pair(b: &mut Builder, left: &str, right: &str, name: impl Fn(&str) -> String) {
    for (test, symbol, comparison, body) in OPERATORS {
        b.function(&format!("{}({left}, {right}) -> bool", name(test)), body).operator(symbol).comparison(comparison);
    }
}

pub fn declare(b: &mut Builder) {
    for (t, prefix) in COMPARABLE {
        declare_pair(b, t, t, |test| {
            format!("{prefix}{test}").replace("text_eq", "texteq").replace("text_ne", "textne")
        });
    }
    for left in integer::WIDTHS {
        for right in integer::WIDTHS {
            let prefix = integer::pair_prefix(left, right);
            declare_pair(b, &format!("int{left}"), &format!("int{right}"), |test| format!("{prefix}{test}"));
        }
    }
    for (prefix, left, right) in float::PAIRS {
        declare_pair(b, &format!("float{left}"), &format!("float{right}"), |test| format!("{prefix}{test}"));
    }
    for (left, right) in [("name", "text"), ("text", "name")] {
        declare_pair(b, left, right, |test| format!("{left}{test}{right}"));
    }
    for (left, right) in [("date", "timestamp"), ("timestamp", "date")] {
        declare_pair(b, left, right, |test| format!("{left}_{test}_{right}"));
    }
    for (test, symbol, comparison, body) in operators!(compare_records) {
        b.function(&format!("record_{test}(record, record) -> bool"), body).operator(symbol).comparison(comparison);
    }
    for (test, symbol, comparison, body) in operators!(compare_oidvectors) {
        let function = b.function(&format!("oidvector{test}(oidvector, oidvector) -> bool"), body).operator(symbol);
        // An index keeps them in the order of arrays, so it serves no range.
        if matches!(comparison, Comparison::Eq | Comparison::Ne) {
            function.comparison(comparison);
        }
    }
    let bytewise = operators!(compare_bytes);
    for t in ["text", "bpchar"] {
        for (&(test, _, comparison, body), symbol) in bytewise[2..].iter().zip(["~<~", "~<=~", "~>~", "~>=~"]) {
            b.function(&format!("{t}_pattern_{test}({t}, {t}) -> bool"), body).operator(symbol).comparison(comparison);
        }
    }
    for (t, count) in [("xid", 2), ("cid", 1), ("aclitem", 1)] {
        for &(test, symbol, comparison, body) in &OPERATORS[..count] {
            b.function(&format!("{t}{test}({t}, {t}) -> bool"), body).operator(symbol).comparison(comparison);
        }
    }
}
