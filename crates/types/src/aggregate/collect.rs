//! `array_agg` and `string_agg`.

use spatedb_error::Result;

use super::start;
use crate::errors::{bail, check_length};
use crate::{Accumulator, Args, Array, Builder, Dimension, Kind, Value, scan};

pub fn declare(b: &mut Builder) {
    b.aggregate("array_agg(anynonarray) -> anyarray", start::<Elements>).takes_nulls();
    b.aggregate("array_agg(anyarray) -> anyarray", start::<Elements>).takes_nulls();
    b.aggregate("string_agg(text, text) -> text", start::<Joined>).takes_nulls();
    b.aggregate("string_agg(bytea, bytea) -> bytea", start::<Joined>).takes_nulls();
}

#[derive(Default)]
struct Elements {
    values: Vec<Value>,
    bytes: usize,
}

impl Accumulator for Elements {
    fn add(&mut self, args: &Args) -> Result<()> {
        if args.types[0].is_array() {
            let shape = |value| Value::as_array(value).map(Array::dimensions);
            match (shape(&args[0]), self.values.first().and_then(shape)) {
                (None, _) => bail!(NULL_VALUE_NOT_ALLOWED, "cannot accumulate null arrays"),
                (Some([]), None) => bail!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate empty arrays"),
                (Some(new), Some(first)) if new != first => {
                    bail!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate arrays of different dimensionality")
                }
                _ => {}
            }
        }
        self.bytes += size_of::<Value>() + args[0].heap_bytes();
        self.values.push(args[0].clone());
        check_length(self.bytes)
    }

    fn finish(&self, args: &Args) -> Result<Value> {
        Ok(match self.values.len() {
            0 => Value::Null,
            _ if args.types[0].is_array() => Array::stack(&self.values)?.into(),
            length => Array::new(vec![Dimension { length: length as i32, lower: 1 }], self.values.clone())?.into(),
        })
    }

    fn heap_bytes(&self) -> usize {
        self.bytes
    }
}

#[derive(Default)]
struct Joined(Option<Vec<u8>>);

impl Accumulator for Joined {
    fn add(&mut self, args: &Args) -> Result<()> {
        let bytes = |index: usize| args[index].as_str().map(str::as_bytes).or(args[index].as_bytes());
        match (&mut self.0, bytes(0)) {
            (_, None) => {}
            (None, Some(first)) => self.0 = Some(first.to_vec()),
            (Some(joined), Some(next)) => {
                joined.extend_from_slice(bytes(1).unwrap_or_default());
                joined.extend_from_slice(next);
                check_length(joined.len())?;
            }
        }
        Ok(())
    }

    fn finish(&self, args: &Args) -> Result<Value> {
        let joined = self.0.clone();
        Ok(if args.result.kind() == Kind::Bytea { joined.into() } else { joined.map(scan::into_string).into() })
    }

    fn heap_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, Vec::capacity)
    }
}
