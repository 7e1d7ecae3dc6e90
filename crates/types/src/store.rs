//! A compact form of any value that describes itself: a tag, and then what `docs/formats/values.md` lists.

use std::sync::Arc;

use num_bigint::BigInt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use spatedb_error::{Error, Result};

use crate::numeric::Decimal;
use crate::{Array, Dimension, EnumValue, Field, Inet, Interval, Json, Numeric, Text, Type, Value, json};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const SMALL_NUMERIC: u8 = 5;
const BIG_NUMERIC: u8 = 6;
const NAN: u8 = 7;
const INFINITY: u8 = 8;
const NEGATIVE_INFINITY: u8 = 9;
const TEXT: u8 = 10;
const BPCHAR: u8 = 11;
const BYTEA: u8 = 12;
const DATE: u8 = 13;
const TIME: u8 = 14;
const TIME_TZ: u8 = 15;
const TIMESTAMP: u8 = 16;
const TIMESTAMP_TZ: u8 = 17;
const INTERVAL: u8 = 18;
const UUID: u8 = 19;
const INET: u8 = 20;
const ENUM: u8 = 21;
const ARRAY: u8 = 22;
const RECORD: u8 = 23;
const JSONB: u8 = 24;
const JSON_ARRAY: u8 = 25;
const JSON_OBJECT: u8 = 26;

/// Bounds the recursion that damaged bytes could cause.
const MAX_DEPTH: usize = 2 * json::MAX_DEPTH;

impl Value {
    /// Appends a form that [`Value::load`] reads back exactly, with no type or catalog. NULL has one too.
    pub fn store(&self, out: &mut Vec<u8>) {
        Writer(out).value(self);
    }

    /// Reads one stored value from the front of `bytes`, and advances past it.
    pub fn load(bytes: &mut &[u8]) -> Result<Value> {
        let mut reader = Reader { bytes, depth: 0 };
        let value = reader.value().ok_or_else(|| Error::corrupt("invalid stored value"))?;
        *bytes = reader.bytes;
        Ok(value)
    }

    pub(crate) fn stored(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.store(&mut bytes);
        bytes
    }
}

struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.tag(NULL),
            Value::Bool(value) => self.tag(if *value { TRUE } else { FALSE }),
            Value::Int(value) => self.tag(INT).int(*value),
            Value::Float(value) => self.tag(FLOAT).raw(&value.to_le_bytes()),
            Value::Numeric(number) => self.numeric(number),
            Value::Text(text) => self.tag(TEXT).bytes(text.as_bytes()),
            Value::BpChar(text) => self.tag(BPCHAR).bytes(text.as_bytes()),
            Value::Bytea(bytes) => self.tag(BYTEA).bytes(bytes),
            Value::Date(date) => self.tag(DATE).int(*date),
            Value::Time(micros) => self.tag(TIME).int(*micros),
            Value::TimeTz(micros, offset) => self.tag(TIME_TZ).int(*micros).int(*offset),
            Value::Timestamp(micros) => self.tag(TIMESTAMP).int(*micros),
            Value::TimestampTz(micros) => self.tag(TIMESTAMP_TZ).int(*micros),
            Value::Interval(interval) => {
                self.tag(INTERVAL).int(interval.months).int(interval.days).int(interval.micros)
            }
            Value::Uuid(bytes) => self.tag(UUID).raw(bytes),
            Value::Inet(inet) => self.tag(INET).int(inet.prefix()).bytes(inet.octets()),
            Value::Enum(value) => self.tag(ENUM).int(value.oid).raw(&value.order.to_le_bytes()),
            Value::Jsonb(json) => self.tag(JSONB).json(json),
            Value::Array(array) => self
                .tag(ARRAY)
                .list(&array.dimensions, |out, dimension| out.int(dimension.length).int(dimension.lower))
                .list(&array.elements, Self::value),
            Value::Record(record) => {
                self.tag(RECORD).list(&record.fields, Self::field).list(&record.values, Self::value)
            }
        }
    }

    fn field(&mut self, field: &Field) -> &mut Self {
        field.ty.to_numbers().into_iter().fold(self.bytes(field.name.as_bytes()), Self::int)
    }

    fn numeric(&mut self, number: &Numeric) -> &mut Self {
        if let Some(mantissa) = number.small().and_then(|(mantissa, _)| i64::try_from(mantissa).ok()) {
            return self.tag(SMALL_NUMERIC).int(number.scale()).int(mantissa);
        }
        match (number.decimal(), number.signum()) {
            (Some(decimal), _) => {
                self.tag(BIG_NUMERIC).int(decimal.scale).bytes(&decimal.mantissa.to_signed_bytes_le())
            }
            (None, 0) => self.tag(NAN),
            (None, 1) => self.tag(INFINITY),
            (None, _) => self.tag(NEGATIVE_INFINITY),
        }
    }

    fn json(&mut self, json: &Json) -> &mut Self {
        match json {
            Json::Null => self.tag(NULL),
            Json::Bool(value) => self.value(&Value::Bool(*value)),
            Json::Number(number) => self.numeric(number),
            Json::String(text) => self.tag(TEXT).bytes(text.as_bytes()),
            Json::Array(items) => self.tag(JSON_ARRAY).list(items, Self::json),
            Json::Object(members) => {
                self.tag(JSON_OBJECT).list(members, |out, (key, value)| out.bytes(key.as_bytes()).json(value))
            }
        }
    }

    fn list<T>(&mut self, items: &[T], write: for<'w> fn(&'w mut Self, &T) -> &'w mut Self) -> &mut Self {
        items.iter().fold(self.unsigned(items.len() as u64), write)
    }

    fn tag(&mut self, tag: u8) -> &mut Self {
        self.0.push(tag);
        self
    }

    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.unsigned(bytes.len() as u64).raw(bytes)
    }

    fn int(&mut self, value: impl Into<i64>) -> &mut Self {
        let value = value.into();
        self.unsigned(((value << 1) ^ (value >> 63)) as u64)
    }

    fn unsigned(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.tag(value as u8)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    depth: usize,
}

impl<'a> Reader<'a> {
    fn value(&mut self) -> Option<Value> {
        Some(match self.byte()? {
            NULL => Value::Null,
            FALSE => Value::Bool(false),
            TRUE => Value::Bool(true),
            INT => Value::Int(self.int()?),
            FLOAT => Value::Float(f64::from_le_bytes(self.raw()?)),
            TEXT => Value::Text(self.text()?),
            BPCHAR => Value::BpChar(self.text()?),
            BYTEA => self.bytes()?.into(),
            DATE => Value::Date(self.int()?),
            TIME => Value::Time(self.int()?),
            TIME_TZ => Value::TimeTz(self.int()?, self.int()?),
            TIMESTAMP => Value::Timestamp(self.int()?),
            TIMESTAMP_TZ => Value::TimestampTz(self.int()?),
            INTERVAL => Interval { months: self.int()?, days: self.int()?, micros: self.int()? }.into(),
            UUID => Value::Uuid(self.raw()?),
            INET => Value::Inet(Inet::new(self.int()?, self.bytes()?)?),
            ENUM => Value::Enum(EnumValue { oid: self.int()?, order: f64::from_le_bytes(self.raw()?) }),
            JSONB => Value::Jsonb(Arc::new(self.json()?)),
            ARRAY => {
                let dimensions = self.list(|input| Some(Dimension { length: input.int()?, lower: input.int()? }))?;
                Array::from_stored(dimensions, self.list(Self::value)?)?.into()
            }
            RECORD => {
                let (fields, values) = (self.list(Self::field)?, self.list(Self::value)?);
                (fields.len() == values.len()).then(|| Value::record(fields.into(), values))?
            }
            tag => self.numeric(tag)?.into(),
        })
    }

    fn field(&mut self) -> Option<Field> {
        let name = self.text()?.to_string();
        let numbers = [self.int()?, self.int()?, self.int()?, self.int()?, self.int()?, self.int()?];
        Some(Field { name, ty: Type::from_numbers(numbers)? })
    }

    fn numeric(&mut self, tag: u8) -> Option<Numeric> {
        let mut scale = || self.int::<u16>().filter(|&scale| scale < 1 << 14);
        match tag {
            SMALL_NUMERIC => scale().and_then(|scale| Some(Numeric::from_scaled(self.int()?, scale.into()))),
            BIG_NUMERIC => {
                let scale = scale()?.into();
                Numeric::from_decimal(Decimal::new(BigInt::from_signed_bytes_le(self.bytes()?), scale)).ok()
            }
            NAN => Some(Numeric::NAN),
            INFINITY => Some(Numeric::INFINITY),
            NEGATIVE_INFINITY => Some(Numeric::NEGATIVE_INFINITY),
            _ => None,
        }
    }

    fn json(&mut self) -> Option<Json> {
        Some(match self.byte()? {
            NULL => Json::Null,
            FALSE => Json::Bool(false),
            TRUE => Json::Bool(true),
            TEXT => Json::String(self.text()?),
            JSON_ARRAY => Json::Array(self.list(Self::json)?.into()),
            JSON_OBJECT => Json::Object(self.list(|input| Some((input.text()?, input.json()?)))?.into()),
            tag => Json::Number(self.numeric(tag)?),
        })
    }

    fn list<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.unsigned().filter(|&count| count <= self.bytes.len() as u64 && self.depth < MAX_DEPTH)?;
        let mut items = Vec::with_capacity(count.min(1024) as usize);
        self.depth += 1;
        for _ in 0..count {
            items.push(read(self)?);
        }
        self.depth -= 1;
        Some(items)
    }

    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    fn raw<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes.split_off(..N)?.try_into().ok()
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.unsigned()?.try_into().ok()?;
        self.bytes.split_off(..length)
    }

    fn text(&mut self) -> Option<Text> {
        simdutf8::basic::from_utf8(self.bytes()?).ok().map(Text::new)
    }

    fn int<T: TryFrom<i64>>(&mut self) -> Option<T> {
        let folded = self.unsigned()?;
        ((folded >> 1) as i64 ^ -((folded & 1) as i64)).try_into().ok()
    }

    fn unsigned(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::load(&mut Vec::<u8>::deserialize(deserializer)?.as_slice()).map_err(serde::de::Error::custom)
    }
}
