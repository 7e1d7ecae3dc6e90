//! A transaction's snapshots, at each isolation level.

use spatedb_error::Result;
use spatedb_storage::{Lsn, StorageId};

use super::{Isolation, Txn};
use crate::ids::{RowId, TxnId};
use crate::kernel::Kernel;
use crate::serial::Part;
use crate::snapshot::Snapshot;
use crate::status::Status;

impl Txn {
    #[inline]
    pub fn snapshot(&mut self, kernel: &Kernel) -> Snapshot {
        if self.isolation == Isolation::ReadCommitted {
            return self.latest_snapshot(kernel);
        }
        let position = self.fixed.as_ref().map(|fixed| fixed.position).unwrap_or_else(|| self.fix_view(kernel, None));
        let mut snapshot = self.begin_command(Snapshot::at(position, &self.slot));
        (snapshot.strict, snapshot.member) = (true, self.member.clone());
        snapshot
    }

    #[inline]
    pub fn latest_snapshot(&mut self, kernel: &Kernel) -> Snapshot {
        self.begin_command(Snapshot::take(kernel, &self.slot))
    }

    pub fn cascade_snapshot(&mut self, kernel: &Kernel) -> Snapshot {
        let mut snapshot = self.latest_snapshot(kernel);
        snapshot.changes_up_to = self.fixed.as_ref().map(|fixed| fixed.position);
        snapshot.strict = snapshot.changes_up_to.is_some();
        snapshot
    }

    #[inline]
    fn begin_command(&mut self, mut snapshot: Snapshot) -> Snapshot {
        self.command.0 += 1;
        (snapshot.own, snapshot.command) = (self.id, self.command);
        snapshot
    }

    /// Chooses what the rest of the transaction sees of others: the present, or what another snapshot does.
    pub fn fix_view(&mut self, kernel: &Kernel, imported: Option<&Snapshot>) -> Lsn {
        self.leave_serializable(kernel);
        let mut position = Lsn(0);
        let mut take = || {
            position =
                self.fixed.insert(imported.cloned().unwrap_or_else(|| Snapshot::take(kernel, &self.slot))).position;
            position
        };
        match self.isolation {
            Isolation::Serializable => self.member = kernel.dependencies.begin(self.slot.id, false, take),
            Isolation::SerializableReadOnly => self.member = kernel.dependencies.begin(self.slot.id, true, take),
            Isolation::ReadCommitted | Isolation::RepeatableRead => drop(take()),
        }
        position
    }

    /// Waits for a view that no anomaly can involve. The transaction, which only reads, then needs no tracking.
    pub fn fix_safe_view(&mut self, kernel: &Kernel) -> Result<()> {
        self.isolation = Isolation::SerializableReadOnly;
        self.fix_view(kernel, None);
        while let Some(member) = &self.member {
            match kernel.dependencies.is_safe(member) {
                Ok(true) => self.leave_serializable(kernel),
                Ok(false) => drop(self.fix_view(kernel, None)),
                Err(writer) => {
                    let (writer, undecided) =
                        (kernel.slots.get(writer), || kernel.dependencies.is_safe(member) == Err(writer));
                    kernel.waits().await_session(&self.slot, writer, self.locks.timeouts, undecided)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn leave_serializable(&mut self, kernel: &Kernel) {
        if let Some(member) = self.member.take() {
            kernel.dependencies.leave(&member);
        }
    }

    /// Call it after each write.
    #[inline]
    pub fn record_write(&self, kernel: &Kernel, space: StorageId, part: Part<'_>) -> Result<()> {
        self.member.as_ref().map_or(Ok(()), |member| kernel.dependencies.wrote(member, space, |_| part))
    }

    /// The same for replacing `writer`'s version. Whoever looked the row up and saw an older one depends on that
    /// writer, and only through it on us.
    #[inline]
    pub fn record_overwrite(&self, kernel: &Kernel, space: StorageId, row: RowId, writer: TxnId) -> Result<()> {
        let Some(member) = &self.member else { return Ok(()) };
        let status = kernel.status.get(writer);
        kernel.dependencies.wrote(member, space, |snapshot| match status {
            Status::Committed { at, .. } if at <= snapshot => Part::Row(row),
            _ => Part::NewRow,
        })
    }
}
