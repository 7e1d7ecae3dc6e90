//! Handing out a sequence's values.
//!
//! Values are logged ahead in blocks: the register holds the *last* value of the open block before the first is given
//! out, so after a crash the sequence resumes beyond anything that was used. A commit record follows that log record,
//! and a client is shown a value only once it is durable, so no value that anyone kept can come again.
//!
//! Users share a block, and take from it with one `fetch_add`. Only opening the next one takes a latch.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use spatedb_engine::{Lsn, Register, Session};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::Type;

use crate::Handle;

/// Blocks double from PostgreSQL's 32 values, so that a quiet sequence loses as few in a crash, and a busy one rarely logs.
const FIRST_BLOCK: u64 = 32;
const LARGEST_BLOCK: u64 = 8192;
/// Far from overflow, whatever is still added to it.
const CLOSED: u64 = 1 << 62;
/// The most that `CACHE` sets aside at once.
const LARGEST_CACHE: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct SequencePosition {
    pub last_value: i64,
    /// If false, `last_value` is the next value.
    pub is_called: bool,
}

/// The part of a sequence that no rollback restores.
pub struct Counter {
    register: Register,
    state: Mutex<State>,
}

struct State {
    /// Where the sequence stood before `block`.
    position: SequencePosition,
    block: Option<Arc<Block>>,
}

/// The values `first + i * step` for `i` below `count`.
#[repr(align(128))]
pub(crate) struct Block {
    first: i64,
    step: i64,
    count: u64,
    pub logged_at: Lsn,
    /// At `count` or beyond, the block is finished.
    taken: AtomicU64,
}

impl Block {
    pub(crate) fn value(&self, index: u64) -> i64 {
        self.first.wrapping_add(self.step.wrapping_mul(index as i64))
    }

    /// Empty if there are none left.
    pub(crate) fn take(&self, wanted: u64) -> Range<u64> {
        let start = self.taken.fetch_add(wanted, Ordering::Relaxed);
        start..self.count.min(start + wanted)
    }

    fn position(&self, taken: u64) -> Option<SequencePosition> {
        let last = taken.min(self.count).checked_sub(1)?;
        Some(SequencePosition { last_value: self.value(last), is_called: true })
    }
}

impl State {
    /// Stops the block's users, and returns its size.
    fn close_block(&mut self) -> Option<u64> {
        let block = self.block.take()?;
        self.position = block.position(block.taken.swap(CLOSED, Ordering::Relaxed)).unwrap_or(self.position);
        Some(block.count)
    }
}

impl Counter {
    /// Rollback removes it again.
    pub fn create(session: &mut Session, position: SequencePosition) -> Result<Handle<Self>> {
        let counter = Self { register: session.create_register()?, state: Mutex::new(State { position, block: None }) };
        counter.log(position)?;
        Ok(Handle::new(counter.register.id(), counter))
    }

    pub(crate) fn open(register: Register) -> Result<Self> {
        let damaged = |_| Error::corrupt(format!("invalid sequence state in storage {}", register.id().0));
        let [value @ .., called] = <[u8; 9]>::try_from(register.get()?).map_err(damaged)?;
        let position = SequencePosition { last_value: i64::from_le_bytes(value), is_called: called != 0 };
        Ok(Self { register, state: Mutex::new(State { position, block: None }) })
    }

    pub fn position(&self) -> SequencePosition {
        let state = self.state.lock();
        let in_block = state.block.as_ref().and_then(|block| block.position(block.taken.load(Ordering::Relaxed)));
        in_block.unwrap_or(state.position)
    }

    /// How many more values have been logged: `log_cnt`.
    pub fn logged_ahead(&self) -> u64 {
        let state = self.state.lock();
        state.block.as_ref().map_or(0, |block| block.count.saturating_sub(block.taken.load(Ordering::Relaxed)))
    }

    /// Gives back the values that were logged but not used.
    pub(crate) fn settle(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.close_block().is_some() {
            self.log(state.position)?;
        }
        Ok(())
    }

    pub(crate) fn set(&self, position: SequencePosition) -> Result<Lsn> {
        let mut state = self.state.lock();
        state.close_block();
        let logged_at = self.log(position)?;
        state.position = position;
        Ok(logged_at)
    }

    fn log(&self, position: SequencePosition) -> Result<Lsn> {
        let mut bytes = [u8::from(position.is_called); 9];
        bytes[..8].copy_from_slice(&position.last_value.to_le_bytes());
        self.register.set(&bytes)
    }

    /// The open block, or if that is finished, the next.
    #[cold]
    pub(crate) fn block(&self, name: &str, options: &SequenceOptions) -> Result<Arc<Block>> {
        let mut state = self.state.lock();
        if let Some(block) = state.block.as_ref().filter(|block| block.taken.load(Ordering::Relaxed) < block.count) {
            return Ok(block.clone());
        }
        let previous = state.close_block();
        let first = options.after(state.position, name)?;
        let end = if options.increment > 0 { options.max } else { options.min };
        let available = (end.abs_diff(first) / options.increment.unsigned_abs()).saturating_add(1);
        // A crash should not cost a short sequence a noticeable share of its values.
        let wanted = previous.map_or(0, |count| count * 2).min(LARGEST_BLOCK).min(available / 1024).max(FIRST_BLOCK);
        let count = wanted.next_multiple_of(options.cached()).min(available);
        let mut block = Block { first, step: options.increment, count, logged_at: Lsn::default(), taken: 0.into() };
        block.logged_at = self.log(SequencePosition { last_value: block.value(count - 1), is_called: true })?;
        Ok(state.block.insert(Arc::new(block)).clone())
    }
}

impl SequenceOptions {
    pub(crate) fn cached(&self) -> u64 {
        self.cache.unsigned_abs().clamp(1, LARGEST_CACHE)
    }

    fn after(&self, position: SequencePosition, name: &str) -> Result<i64> {
        if !position.is_called {
            return Ok(position.last_value);
        }
        let next = position.last_value.checked_add(self.increment).filter(|next| (self.min..=self.max).contains(next));
        let (restart, end, bound) =
            if self.increment > 0 { (self.min, self.max, "maximum") } else { (self.max, self.min, "minimum") };
        next.or(self.cycle.then_some(restart)).ok_or_else(|| {
            let message = format!("nextval: reached {bound} value of sequence \"{name}\" ({end})");
            Error::new(SqlState::SEQUENCE_GENERATOR_LIMIT_EXCEEDED, message)
        })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SequenceOptions {
    pub ty: Type,
    pub start: i64,
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub cache: i64,
    pub cycle: bool,
}
