//! What one connection counts. Only its own thread adds to these.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use spatedb_catalog::Catalog;
use spatedb_engine::Counter;
use spatedb_engine::waits::{ThreadWaits, Totals};
use spatedb_executor::Usage;
use spatedb_types::Oid;

use super::figures::{Uses, add};

/// Fewer relations than this are not worth looking through for dropped ones.
pub(super) const FEW_RELATIONS: usize = 64;

pub struct ConnectionCounts {
    pub commits: Counter,
    pub rollbacks: Counter,
    thread: Arc<ThreadWaits>,
    waits_at_login: Totals,
    waits_at_reset: Mutex<Totals>,
    relations: Mutex<Relations>,
}

#[derive(Default)]
struct Relations {
    by_oid: HashMap<Oid, Arc<Usage>>,
    /// The sum over those that no longer exist.
    dropped: Uses,
    /// How many were left when the dropped ones were last removed.
    survivors: usize,
}

impl ConnectionCounts {
    pub fn new(thread: Arc<ThreadWaits>) -> Self {
        let waits_at_login = thread.totals();
        Self {
            commits: Counter::default(),
            rollbacks: Counter::default(),
            waits_at_reset: Mutex::new(waits_at_login.clone()),
            waits_at_login,
            thread,
            relations: Mutex::default(),
        }
    }

    pub fn usage(&self, relation: Oid, catalog: &Catalog) -> Arc<Usage> {
        let Relations { by_oid, dropped, survivors } = &mut *self.relations.lock();
        if by_oid.len() >= FEW_RELATIONS.max(2 * *survivors) {
            let gone = by_oid.extract_if(|&oid, _| catalog.relation(oid).is_none());
            gone.for_each(|(_, usage)| add(dropped, &usage.counts()));
            *survivors = by_oid.len();
        }
        Arc::clone(by_oid.entry(relation).or_default())
    }

    pub(super) fn each_relation(&self, mut visit: impl FnMut(Oid, &Usage)) {
        self.relations.lock().by_oid.iter().for_each(|(&oid, usage)| visit(oid, usage));
    }

    pub(super) fn uses_of(&self, relation: Oid) -> Uses {
        self.relations.lock().by_oid.get(&relation).map(|usage| usage.counts()).unwrap_or_default()
    }

    pub(super) fn all_uses(&self) -> Uses {
        let relations = self.relations.lock();
        let mut sum = relations.dropped;
        relations.by_oid.values().for_each(|usage| add(&mut sum, &usage.counts()));
        sum
    }

    pub(super) fn waits(&self) -> Totals {
        self.thread.totals().since(&self.waits_at_login)
    }

    pub fn waits_since_reset(&self) -> Totals {
        self.thread.totals().since(&self.waits_at_reset.lock())
    }

    pub(super) fn reset_waits(&self) {
        *self.waits_at_reset.lock() = self.thread.totals();
    }
}
