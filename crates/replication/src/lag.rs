//! How far behind a standby is, in time. It needs only one clock, so either side can keep it.

use std::time::{Duration, Instant};

use spatedb_storage::Lsn;

#[derive(Clone, Copy)]
pub struct Lag {
    /// The standby has all that the primary had then.
    complete_at: Instant,
    /// A later state of the primary, which the standby has yet to reach.
    goal: Option<(Lsn, Instant)>,
}

impl Lag {
    pub fn new() -> Self {
        Self { complete_at: Instant::now(), goal: None }
    }

    pub fn note_primary(&mut self, durable: Lsn) {
        self.goal.get_or_insert_with(|| (durable, Instant::now()));
    }

    pub fn note_standby(&mut self, durable: Lsn) {
        if let Some((_, since)) = self.goal.take_if(|(goal, _)| *goal <= durable) {
            self.complete_at = since;
        }
    }

    /// No commit that the standby lacks is older than this.
    pub fn bound(&self) -> Duration {
        self.complete_at.elapsed()
    }
}
