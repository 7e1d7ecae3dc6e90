//! A compact list of events.

use spatedb_error::{Error, Result};
use spatedb_query::Oid;
use spatedb_types::Value;

use crate::store::release;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A row of the constraint's own table took the key.
    Written,
    /// A referenced row with the key was deleted.
    Deleted,
    /// A referenced row's key changed. The values are the old key and then the new.
    Rekeyed,
}

pub(super) struct Event {
    pub constraint: Oid,
    pub cause: Cause,
    pub values: Vec<Value>,
}

/// Each event is its constraint's OID, a byte each for its cause and its number of values, and then those.
#[derive(Default)]
pub(super) struct Queue {
    bytes: Vec<u8>,
    /// Where the last event starts, unless it has been read.
    last: Option<usize>,
}

impl Queue {
    pub fn end(&self) -> usize {
        self.bytes.len()
    }

    /// A check that repeats the last one is left out: loads often bring a parent's children together.
    pub fn push<'v>(&mut self, constraint: Oid, cause: Cause, values: impl IntoIterator<Item = &'v Value>) {
        let start = self.bytes.len();
        self.bytes.extend(constraint.to_le_bytes());
        self.bytes.extend([cause as u8, 0]);
        for value in values {
            self.bytes[start + 5] += 1;
            value.store(&mut self.bytes);
        }
        match self.last {
            Some(last) if cause == Cause::Written && self.bytes[last..start] == self.bytes[start..] => {
                self.bytes.truncate(start)
            }
            _ => self.last = Some(start),
        }
    }

    /// The event at `position`, which it moves past.
    #[inline]
    pub fn read(&mut self, position: &mut usize) -> Result<Option<Event>> {
        let Some((&[a, b, c, d, cause, count], mut rest)) = self.bytes[*position..].split_first_chunk() else {
            return Ok(None);
        };
        let cause = [Cause::Written, Cause::Deleted, Cause::Rekeyed].get(usize::from(cause)).copied();
        let cause = cause.ok_or_else(|| Error::internal("a queued check is damaged"))?;
        let values = (0..count).map(|_| Value::load(&mut rest)).collect::<Result<_>>()?;
        *position = self.bytes.len() - rest.len();
        self.last = None;
        Ok(Some(Event { constraint: Oid::from_le_bytes([a, b, c, d]), cause, values }))
    }

    #[inline]
    pub fn truncate(&mut self, end: usize) {
        self.last = None;
        if end == 0 { release(&mut self.bytes) } else { self.bytes.truncate(end) }
    }
}
