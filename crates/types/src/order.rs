//! The order, equality and hash of values.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use crate::Value;

impl Value {
    /// Whether nothing could tell the two apart.
    pub fn is_identical(&self, _other: &Value) -> bool {
        todo!()
    }
}

impl Ord for Value {
    fn cmp(&self, _other: &Self) -> Ordering {
        todo!()
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, _state: &mut H) {
        todo!()
    }
}
