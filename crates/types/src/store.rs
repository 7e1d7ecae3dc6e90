//! A compact form of any value that describes itself.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use spatedb_error::Result;

use crate::Value;

impl Value {
    /// Appends a form that [`Value::load`] reads back exactly, with no type or catalog. NULL has one too.
    pub fn store(&self, _out: &mut Vec<u8>) {
        todo!()
    }

    /// Reads one stored value from the front of `bytes`, and advances past it.
    pub fn load(_bytes: &mut &[u8]) -> Result<Value> {
        todo!()
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        self.store(&mut bytes);
        bytes.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::load(&mut Vec::<u8>::deserialize(deserializer)?.as_slice()).map_err(serde::de::Error::custom)
    }
}
