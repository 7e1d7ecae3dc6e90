//! Executions that are kept between runs, and which connections share them.
//!
//! With hundreds of connections, one's own execution has left the processor's caches by the time that it is next needed.
//! So connections that are served together, and have prepared the same statement, take theirs from one stack.
//!
//! Each still binds, checks and plans the statement for itself. They share only if all that went into that is equal, which
//! [`Premises`] lists. An execution that has finished holds nothing of a session's that it would use for another.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use spatedb_catalog::{Actor, SearchPath};
use spatedb_error::Result;
use spatedb_executor::Execution;
use spatedb_os::{Core, Padded};
use spatedb_planner::Plan;
use spatedb_types::{Oid, Settings, Type};

use crate::connection::Connection;

/// The registry keeps a statement's text for a while after its last use.
const LONGEST_SHARED_TEXT: usize = 8 << 10;
/// Several are out at once when statements wait for rows, or portals stay open.
const MOST_SPARES: usize = 64;
/// Fewer entries than this are not worth looking through for dead ones.
const FEW_ENTRIES: usize = 256;

/// The one that was used last is on top. Nothing is locked while this is.
type Stack = Padded<Mutex<Vec<Box<Execution>>>>;

/// One statement's executions, in a stack for each [neighbourhood](crate::Waker::neighbourhood) if they are shared.
pub struct Spares(Box<[Stack]>);

impl Spares {
    fn new(stacks: usize) -> Arc<Self> {
        Arc::new(Self((0..stacks).map(|_| Stack::default()).collect()))
    }

    #[inline]
    fn stack(&self, neighbourhood: usize) -> &Stack {
        self.0.get(neighbourhood).unwrap_or(&self.0[0])
    }

    #[inline]
    pub fn take(&self, neighbourhood: usize) -> Option<Box<Execution>> {
        self.stack(neighbourhood).lock().pop()
    }

    /// One too many is dropped after the lock is released, since parameters outlive locals.
    #[inline]
    pub fn put(&self, neighbourhood: usize, execution: Box<Execution>) {
        let mut stack = self.stack(neighbourhood).lock();
        if stack.len() < MOST_SPARES {
            stack.push(execution);
        }
    }

    /// For a connection that has gone idle. It leaves some for the others, who may be busy.
    pub fn shrink(self: &Arc<Self>) {
        for stack in &self.0 {
            let mut stack = stack.lock();
            let kept = if Arc::strong_count(self) > 1 { stack.len().div_ceil(2) } else { 0 };
            let _dropped_after_unlocking = stack.split_off(kept);
            drop(stack);
        }
    }
}

/// Everything that a statement's binding depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct Premises {
    text: String,
    declared_types: Vec<Type>,
    outlook: Outlook,
}

#[derive(PartialEq, Eq, Hash)]
struct Outlook {
    database: Oid,
    catalog: u64,
    identity: Actor,
    search_path: SearchPath,
    formats: Settings,
}

#[derive(Default)]
pub struct Registry {
    entries: HashMap<Premises, Weak<Spares>>,
    /// How many were left when the dead ones were last removed.
    survivors: usize,
}

impl Registry {
    fn add(&mut self, premises: Premises, spares: &Arc<Spares>) {
        if self.entries.len() >= FEW_ENTRIES.max(2 * self.survivors) {
            self.entries.retain(|_, spares| spares.strong_count() > 0);
            self.survivors = self.entries.len();
        }
        self.entries.insert(premises, Arc::downgrade(spares));
    }
}

impl Connection {
    #[inline]
    pub(crate) fn neighbourhood(&self) -> usize {
        self.backend().waker.neighbourhood()
    }

    /// Call it just before binding. `None` if the statement cannot be shared.
    pub(crate) fn premises(&mut self, text: &str, declared_types: &[Type]) -> Option<Premises> {
        self.catalog.refresh(&self.engine);
        let outlook = self.outlook().filter(|_| text.len() <= LONGEST_SHARED_TEXT)?;
        Some(Premises { text: text.to_owned(), declared_types: declared_types.to_vec(), outlook })
    }

    /// `None` if this connection sees definitions that are its own: uncommitted, or temporary.
    fn outlook(&self) -> Option<Outlook> {
        Some(Outlook {
            database: self.catalog.catalog().database_oid(),
            catalog: self.catalog.committed_version()?,
            identity: self.identity,
            search_path: self.search_path.impersonal(self.catalog.catalog())?,
            formats: self.effective.formats.clone(),
        })
    }

    /// The spares for a plan that has just been made. One that suits its own first arguments might not suit another's.
    pub(crate) fn find_spares(&self, plan: &Plan, premises: Option<Premises>) -> Result<Arc<Spares>> {
        let still_hold = |premises: &Premises| self.outlook().is_some_and(|outlook| outlook == premises.outlook);
        let Some(premises) = premises.filter(|_| plan.is_obvious).filter(still_hold) else { return Ok(Spares::new(1)) };
        let registry = &self.cluster.0.spares;
        if let Some(spares) = registry.lock().entries.get(&premises).and_then(Weak::upgrade) {
            return Ok(spares);
        }
        let execution = Execution::new(plan, self.catalog.catalog())?;
        let is_shared = execution.changes_hands_cheaply();
        let spares = Spares::new(if is_shared { Core::count() } else { 1 });
        if is_shared {
            registry.lock().add(premises, &spares);
        }
        spares.put(self.neighbourhood(), Box::new(execution));
        Ok(spares)
    }
}
