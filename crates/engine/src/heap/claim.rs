//! Getting the right to change or lock a row: the rules of READ COMMITTED and REPEATABLE READ.
//!
//! The row's writer holds it by being named in its header. Other lockers are in a side table, where a statement also
//! puts itself when it finds a newer version than it saw, so that the row stays still while it checks that one.

use std::sync::atomic::Ordering::SeqCst;

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::PageMut;

use super::Table;
use super::item::{Header, Version, flag};
use crate::ids::{Command, RowId, RowLock, TxnId};
use crate::lock::{Hold, Patience, Wait};
use crate::slot::Awaited;
use crate::snapshot::Snapshot;
use crate::status::Status;
use crate::txn::{Standing, Txn};

/// A row as a statement saw it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Seen {
    pub row: RowId,
    pub version: Version,
}

/// What came of trying to lock, update or delete the version seen, after waiting for its holders.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Claim {
    Done,
    /// A newer version was committed. It is now locked, and its bytes are in `latest`: recheck, and call again with it.
    /// (At REPEATABLE READ this and `Deleted` are error 40001 instead.)
    Changed(Version),
    Deleted,
    /// This command, or a later one of ours, has already updated or deleted the row.
    ChangedBySelf {
        same_command: bool,
    },
    /// Only with [`Wait::Never`] and [`Wait::Pause`].
    Busy,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub snapshot: &'a Snapshot,
    pub seen: Seen,
    pub mode: RowLock,
    pub wait: Wait,
    /// Whether the caller will write the row, which then needs no entry in the side table.
    pub to_write: bool,
}

/// The page, still latched, if the claim is [`Claim::Done`], or else what it is.
pub type Claimed<'k> = std::result::Result<PageMut<'k>, Claim>;

/// What a row's header says to a request.
enum Finding {
    /// Nothing that matters has happened since the version seen.
    Current,
    Newer,
    HeldBy(TxnId),
    Refused(Claim),
}

#[cold]
fn concurrent(change: &str) -> Error {
    Error::new(SqlState::T_R_SERIALIZATION_FAILURE, format!("could not serialize access due to concurrent {change}"))
}

impl Table {
    pub(super) fn claim(&self, txn: &mut Txn, request: Request<'_>, latest: &mut Vec<u8>) -> Result<Claimed<'_>> {
        let (heap, row) = (self.rows.space.id(), request.seen.row);
        let mut must_park = txn.paused.is_some();
        let fresh = Standing { heap, row, is_queued: false, patience: Patience::new(txn.locks.timeouts) };
        let mut standing = txn.paused.take().unwrap_or(fresh);
        debug_assert_eq!((standing.heap, standing.row), (heap, row), "a paused claim comes before any other");
        let outcome = loop {
            if must_park {
                txn.slot.take_waker();
                let parked = self.kernel.waits().park(&txn.slot, &mut standing.patience);
                txn.slot.contested_heap.set(0);
                if let Err(error) = parked {
                    break Err(error);
                }
            }
            match self.attempt(txn, request, latest, &mut standing.is_queued) {
                Ok(None) => must_park = true,
                Ok(Some(claimed)) => break Ok(claimed),
                Err(error) => break Err(error),
            }
            txn.slot.contested_heap.set(heap.0);
            if request.wait == Wait::Pause {
                standing.patience.pause(&txn.slot);
                txn.paused = Some(standing);
                return Ok(Err(Claim::Busy));
            }
        };
        if matches!(outcome, Ok(Ok(_))) {
            txn.count_row_lock(request.mode);
        }
        let holds_row = matches!(outcome, Ok(Ok(_) | Err(Claim::Changed(_))));
        standing.leave(&self.kernel, txn, holds_row.then_some(request.mode));
        outcome
    }

    pub fn lock(&self, txn: &mut Txn, request: Request<'_>, latest: &mut Vec<u8>) -> Result<Claim> {
        Ok(self.claim(txn, request, latest)?.map_or_else(|claim| claim, |_| Claim::Done))
    }

    /// `None` if the session must park and try again.
    #[inline]
    fn attempt(
        &self,
        txn: &mut Txn,
        request: Request<'_>,
        latest: &mut Vec<u8>,
        queued: &mut bool,
    ) -> Result<Option<Claimed<'_>>> {
        let (kernel, row) = (&*self.kernel, request.seen.row);
        let own = txn.assign_id(kernel);
        let Some(page) = kernel.storage.write(&self.rows.space, row.page)? else {
            return Ok(Some(Err(Claim::Deleted)));
        };
        let item = page.page().item(row.slot);
        let Some(header) = Header::read(item) else { return Ok(Some(Err(Claim::Deleted))) };
        // Whoever leaves a queue makes the next wait for it, so it must keep the row even if it lets go of the page.
        let needs_hold = !request.to_write || *queued;
        let finding = self.examine(own, header, item, request, latest)?;
        match finding {
            Finding::Refused(claim) => return Ok(Some(Err(claim))),
            Finding::Current if !needs_hold && self.rows.locked_pages.load(SeqCst) == 0 => {
                return Ok(Some(Ok(page)));
            }
            _ => {}
        }

        let heap = self.rows.space.id();
        let mut partition = kernel.locks.rows.partition(heap, row.page);
        let own_holds = partition.holds(heap, row).filter(|hold| hold.txn == own).map(|hold| hold.mode);
        let held = own_holds.chain((header.writer == own).then(|| header.lock_mode())).max();
        let is_rival = |hold: &&Hold| {
            hold.txn != own
                && hold.mode.conflicts_with(request.mode)
                && matches!(kernel.status.get(hold.txn), Status::Running(_))
        };
        let blocker = match finding {
            Finding::HeldBy(writer) => Some(writer),
            _ => partition.holds(heap, row).find(is_rival).map(|hold| hold.txn),
        };
        if let Some(blocker) = blocker {
            if request.wait == Wait::Never {
                return Ok(Some(Err(Claim::Busy)));
            }
            // A holder that wants more skips the queue, where it would stand behind those who are waiting for it.
            *queued |= held.is_none();
            if held.is_some() || partition.join(heap, row, txn.slot.id, request.mode) {
                kernel.waits().await_txn(&txn.slot, blocker);
            } else {
                txn.slot.begin_wait(Awaited::Turn(heap, row));
            }
            return Ok(None);
        }

        let is_newer = matches!(finding, Finding::Newer);
        if (is_newer || needs_hold) && held < Some(request.mode) {
            let mark = txn.mark_row_lock(&self.rows, row.page);
            partition.add(&self.rows, row.page, Hold { txn: own, slot: row.slot, mode: request.mode, mark });
        }
        drop(partition);
        if !is_newer {
            return Ok(Some(Ok(page)));
        }
        item.clone_into(latest);
        let newest = self.newest_decided(request.snapshot, latest)?;
        drop(page);
        let Some(newest) = newest.filter(|newest| !newest.has(flag::DELETED)) else {
            return Ok(Some(Err(Claim::Deleted)));
        };
        self.unpack(newest, latest)?;
        Ok(Some(Err(Claim::Changed(newest.version()))))
    }

    #[inline]
    fn examine(
        &self,
        own: TxnId,
        header: Header,
        item: &[u8],
        request: Request<'_>,
        scratch: &mut Vec<u8>,
    ) -> Result<Finding> {
        let Request { snapshot, seen, mode, .. } = request;
        if header.version() == seen.version {
            let is_too_new = |limit| {
                request.to_write
                    && matches!(self.kernel.status.get(header.writer), Status::Committed { at, .. } if at > limit)
            };
            return if snapshot.changes_up_to.is_some_and(is_too_new) {
                Err(concurrent("update"))
            } else {
                Ok(Finding::Current)
            };
        }
        if header.writer == own {
            let mut same_command = false;
            self.visit_since(seen.version, item, scratch, |version, command| {
                same_command = if version.writer == own { command == snapshot.command } else { same_command };
            })?;
            return Ok(Finding::Refused(Claim::ChangedBySelf { same_command }));
        }
        let is_open = matches!(self.kernel.rely_on(header.writer, &snapshot.slot), Status::Running(_));
        let is_held = is_open && header.lock_mode().conflicts_with(mode);
        if snapshot.strict || mode == RowLock::KeyShare {
            // The oldest committed version since that the mode conflicts with. A key-share lock ignores other columns.
            let mut conflict = None;
            self.visit_since(seen.version, item, scratch, |version, _| {
                if !(is_open && version.writer == header.writer) && version.lock_mode().conflicts_with(mode) {
                    conflict = Some(version);
                }
            })?;
            match conflict {
                Some(version) if snapshot.strict => {
                    let what = if version.has(flag::DELETED) && request.to_write { "delete" } else { "update" };
                    return Err(concurrent(what));
                }
                None if !is_held => return Ok(Finding::Current),
                _ => {}
            }
        }
        Ok(match header.has(flag::DELETED) {
            _ if is_held => Finding::HeldBy(header.writer),
            true => Finding::Refused(Claim::Deleted),
            false => Finding::Newer,
        })
    }

    /// Visits the versions newer than `seen`, newest first, with the commands that wrote them.
    fn visit_since(
        &self,
        seen: Version,
        item: &[u8],
        copy: &mut Vec<u8>,
        mut visit: impl FnMut(Header, Command),
    ) -> Result<()> {
        item.clone_into(copy);
        let mut current = Header::read(copy);
        while let Some(header) = current.filter(|header| header.version() != seen) {
            current = self.step_back(header, copy, |command| {
                visit(header, command);
                true
            })?;
        }
        Ok(())
    }

    /// For a unique index that has a live entry for the row: marks the session as waiting if the row's fate is in
    /// another's hands, and returns whether it is.
    pub fn await_writer(&self, txn: &Txn, row: RowId) -> Result<bool> {
        let page = self.kernel.storage.read(&self.rows.space, row.page)?;
        let Some(header) = page.as_ref().and_then(|page| Header::read(page.page().item(row.slot))) else {
            return Ok(false);
        };
        let undecided =
            matches!(self.kernel.rely_on(header.writer, &txn.slot), Status::Running(slot) if slot != txn.slot.id);
        if undecided {
            self.kernel.waits().await_txn(&txn.slot, header.writer);
        }
        Ok(undecided)
    }
}
