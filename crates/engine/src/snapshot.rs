//! Snapshots. One is a position in the log: it sees the transactions whose commit records end by there.

use std::sync::Arc;

use spatedb_error::Result;
use spatedb_storage::{Lsn, StorageId};

use crate::ids::{Command, TxnId};
use crate::kernel::Kernel;
use crate::serial::{Member, Part};
use crate::slot::Slot;
use crate::status::Status;

/// Holds back purge while it lives. Reads need nothing else, so workers can share it.
pub struct Snapshot {
    pub(crate) slot: Arc<Slot>,
    /// What the slot has published for us, which is no later than `position`.
    pin: Lsn,
    pub(crate) position: Lsn,
    /// Our transaction, if it had written by then. If not, all that it writes is too late to be seen anyway.
    pub(crate) own: Option<TxnId>,
    pub(crate) command: Command,
    /// Whether finding a row changed since is an error, as at REPEATABLE READ.
    pub(crate) strict: bool,
    /// It may see, but not change, the rows that others have committed after this position.
    pub(crate) changes_up_to: Option<Lsn>,
    /// Set if its reads count towards serializability.
    pub(crate) member: Option<Arc<Member>>,
}

impl Snapshot {
    /// Publishes, and only then reads the position that it keeps. Purge reads the durable position and then the slots,
    /// so it either sees our pin, or chose a bound that our position is past.
    #[inline]
    pub(crate) fn take(kernel: &Kernel, slot: &Arc<Slot>) -> Self {
        let mut snapshot = Self::at(kernel.storage.log_position(), slot);
        snapshot.position = kernel.storage.log_position();
        snapshot
    }

    /// For a position that another snapshot is holding.
    #[inline]
    pub(crate) fn at(position: Lsn, slot: &Arc<Slot>) -> Self {
        slot.pin(position);
        Self {
            slot: slot.clone(),
            pin: position,
            position,
            own: None,
            command: Command::default(),
            strict: false,
            changes_up_to: None,
            member: None,
        }
    }

    #[inline]
    pub fn check_interrupts(&self) -> Result<()> {
        self.slot.check_interrupts()
    }

    /// Call it before a read, or with the page latched.
    #[inline]
    pub(crate) fn record_read(&self, space: StorageId, part: Part<'_>) -> Result<()> {
        self.member.as_ref().map_or(Ok(()), |member| member.record_read(space, part))
    }

    /// Call it for each version that it passes over.
    #[inline]
    pub(crate) fn record_miss(&self, kernel: &Kernel, writer: TxnId) -> Result<()> {
        self.member.as_ref().map_or(Ok(()), |member| kernel.dependencies.missed(member, writer, &kernel.status))
    }

    /// Whether it sees the work of a transaction other than its own.
    #[inline]
    pub(crate) fn sees(&self, kernel: &Kernel, txn: TxnId) -> bool {
        match kernel.status.get(txn) {
            Status::Committed { at, awaited } if at <= self.position => {
                if awaited {
                    self.slot.observe(at);
                }
                true
            }
            _ => false,
        }
    }
}

impl Clone for Snapshot {
    fn clone(&self) -> Self {
        self.slot.pin(self.pin);
        Self { slot: self.slot.clone(), member: self.member.clone(), ..*self }
    }
}

impl Drop for Snapshot {
    #[inline]
    fn drop(&mut self) {
        self.slot.unpin(self.pin);
    }
}
