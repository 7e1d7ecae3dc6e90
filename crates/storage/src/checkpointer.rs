//! Taking a checkpoint.
//!
//! 1. Note the log's position as *redo*, and have the client save its state.
//! 2. Write the pages that were dirty then, at a measured pace, while work goes on.
//! 3. Copy the map. It has every change before redo, and any number of later ones.
//! 4. Write the map and the manifest, sync the page file, and flush the log past all those later changes.
//! 5. Publish the root.
//! 6. Free the slots and log segments that only the old root needed, unless somebody is still copying them.
//!
//! Until step 5 the old checkpoint is untouched, so a crash before it loses only this one's work.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant, SystemTime};

use spatedb_error::Result;

use crate::checkpoint::{Cause, CheckpointStats, Published, Root};
use crate::lsn::Lsn;
use crate::pool::BATCH_PAGES;
use crate::space::{Persistence, Space};
use crate::storage::Storage;

/// The longest rest between batches: a checkpoint with little to write ends early.
const LONGEST_REST: Duration = Duration::from_millis(25);
const SHORTEST_REST: Duration = Duration::from_millis(2);
/// While a checkpoint keeps to its schedule it writes this many pages at a time, so that a commit behind them hardly waits.
const PACED_PAGES: usize = BATCH_PAGES / 4;
/// The device's cache is flushed after this many pages, so that no sync, ours or a commit's, finds much in it.
const PAGES_PER_SYNC: usize = 1024;

/// The layer above.
pub trait Client {
    /// Its state, which reflects every note logged so far. Recovery hands it back with all the notes since just before
    /// this call, so replaying a note that it already reflects must do no harm.
    fn save(&self) -> Vec<u8>;

    /// How far the pages have followed the log, if that is another server's. Our own they never lag.
    fn replayed(&self) -> Option<Lsn> {
        None
    }
}

#[derive(Default)]
struct Effort {
    pages: usize,
    sync_time: Duration,
    longest_sync: Duration,
}

impl Storage {
    /// Takes a checkpoint at full speed.
    pub fn checkpoint(&self, client: &dyn Client) -> Result<()> {
        self.checkpoint_now(client, Cause::Request, || true)
    }

    /// Takes the checkpoint that makes recovery's work permanent. Nothing may be logged before it.
    pub fn first_checkpoint(&self, client: &dyn Client) -> Result<()> {
        self.checkpoint_now(client, Cause::StartUp, || true)
    }

    /// Takes a checkpoint that keeps unlogged spaces too. Nothing may be changed during or after it.
    pub fn last_checkpoint(&self, client: &dyn Client) -> Result<()> {
        self.checkpoint_now(client, Cause::ShutDown, || true)
    }

    pub fn checkpoint_stats(&self) -> CheckpointStats {
        *self.checkpoints.stats.lock()
    }

    /// Hurries the running checkpoint along, and takes another if it is `still_needed` then.
    pub(crate) fn checkpoint_if(&self, client: &dyn Client, still_needed: impl Fn() -> bool) -> Result<()> {
        self.checkpoint_now(client, Cause::Space, still_needed)
    }

    fn checkpoint_now(&self, client: &dyn Client, cause: Cause, still_needed: impl Fn() -> bool) -> Result<()> {
        self.hurry(|published| if still_needed() { self.take_checkpoint(published, client, cause) } else { Ok(()) })
    }

    /// Takes a checkpoint at full speed, and lets no other begin until `action` has returned.
    pub(crate) fn with_new_checkpoint<R>(
        &self,
        client: &dyn Client,
        action: impl FnOnce(&mut Published) -> Result<R>,
    ) -> Result<R> {
        self.hurry(|published| self.take_checkpoint(published, client, Cause::Request).and_then(|()| action(published)))
    }

    /// Runs `action` after the running checkpoint. Neither is paced.
    fn hurry<R>(&self, action: impl FnOnce(&mut Published) -> R) -> R {
        self.checkpoints.impatient.fetch_add(1, Relaxed);
        self.checkpoints.signal.wake();
        let outcome = action(&mut self.checkpoints.published.lock());
        self.checkpoints.impatient.fetch_sub(1, Relaxed);
        outcome
    }

    /// Takes a paced checkpoint if one is due, and returns whether it was.
    pub(crate) fn checkpoint_if_due(&self, client: &dyn Client) -> Result<bool> {
        let mut published = self.checkpoints.published.lock();
        let due = self.checkpoints.due(&self.config, self.log.position(), self.log_budget());
        due.map_or(Ok(false), |cause| self.take_checkpoint(&mut published, client, cause).map(|()| true))
    }

    fn take_checkpoint(&self, published: &mut Published, client: &dyn Client, cause: Cause) -> Result<()> {
        self.checkpoints.stats.lock().is_running = true;
        let outcome = self.write_checkpoint(published, client, cause);
        self.checkpoints.stats.lock().is_running = false;
        outcome
    }

    fn write_checkpoint(&self, published: &mut Published, client: &dyn Client, cause: Cause) -> Result<()> {
        self.health.check()?;
        let _critical = self.health.critical_section();
        let started = Instant::now();
        let kept = |space: &Space| cause == Cause::ShutDown || space.persistence() == Persistence::Logged;
        let redo = self.choose_redo(client, cause);
        let client_state = client.save();

        let mut effort = Effort::default();
        self.write_due_pages(&self.pool.mark_due(kept), &mut effort)?;

        let store = &self.pool.store;
        let trusted = std::mem::replace(&mut published.tracks_changes, false);
        let (retired, draft) = self.pool.between_writes(|| {
            // In this order: a slot released after the first step may still be in the copy that the second makes.
            (store.with_slots(|slots| slots.begin_capture()), published.manifest.capture(&self.spaces(), kept, trusted))
        });
        let retire_again = |_: &_| store.with_slots(|slots| retired.iter().for_each(|slot| slots.release(*slot)));
        // Recovery insists on the segment that holds redo, which tells a log that is empty from one that is lost.
        self.log.segments.prepare(self.log.durable().min(redo), redo).inspect_err(retire_again)?;
        let holds = self.retention.lock().holds_to_save(redo);
        let needed = holds.values().copied().fold(self.log_kept_from(redo), Ord::min);
        let manifest = draft.write(store, holds, client_state).inspect_err(retire_again)?;
        self.timed_sync(&mut effort)?;
        let (durable, time) = self.dated_position();
        self.log.flush(durable)?;

        let sequence = published.root.sequence + 1;
        published.root = Root { sequence, redo, durable, time, manifest: manifest.first_page(), ..published.root };
        self.health.check()?;
        published.control.write(&published.root).map_err(|cause| self.fail(cause))?;
        let superseded = std::mem::replace(&mut published.manifest, manifest);
        published.tracks_changes = true;

        let shared: BTreeSet<u32> = published.manifest.slots().collect();
        let unneeded = superseded.slots().filter(|slot| !shared.contains(slot)).chain(retired);
        let unneeded = self.retention.lock().set_pinned_aside(unneeded.collect());
        store.with_slots(|slots| unneeded.into_iter().for_each(|slot| slots.free(slot)));
        self.checkpoints.publish(redo, shared.len());
        self.report(cause, &effort, started.elapsed());
        self.give_space_back(needed)
    }

    /// The log's end and a time, such that no commit before the one is later than the other, and none past it had been
    /// acknowledged by then. That makes it the time of a backup that ends there.
    fn dated_position(&self) -> (Lsn, u64) {
        loop {
            let position = self.log.position();
            let time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as u64);
            if self.log.durable() <= position {
                return (position, time);
            }
        }
    }

    fn choose_redo(&self, client: &dyn Client, cause: Cause) -> Lsn {
        let gate = self.gate.write();
        let redo = client.replayed().unwrap_or_else(|| self.log.position());
        self.pool.store.with_slots(|slots| slots.pass_named());
        drop(gate);
        self.checkpoints.begin(redo);
        let mut stats = self.checkpoints.stats.lock();
        stats.timed += u64::from(cause == Cause::Time);
        stats.requested += u64::from(matches!(cause, Cause::Space | Cause::Request));
        redo
    }

    fn write_due_pages(&self, due: &[u32], effort: &mut Effort) -> Result<()> {
        let (mut done, mut synced) = (0, 0);
        while done < due.len() {
            if effort.pages >= synced + PAGES_PER_SYNC {
                self.timed_sync(effort)?;
                synced = effort.pages;
            }
            let has_rested = self.rest(done as f64 / due.len() as f64);
            let count = if has_rested { PACED_PAGES } else { BATCH_PAGES }.min(due.len() - done);
            effort.pages += self.pool.write_due(&due[done..done + count])?;
            done += count;
        }
        Ok(())
    }

    /// Waits while a checkpoint that has done this share of its writes is ahead, and returns whether it was.
    fn rest(&self, done: f64) -> bool {
        let is_ahead = || {
            !self.stopping.load(SeqCst)
                && self.checkpoints.is_ahead(done, &self.config, self.log.position(), self.log_budget())
        };
        let (was_ahead, until) = (is_ahead(), Instant::now() + LONGEST_REST);
        while is_ahead() && Instant::now() < until {
            self.checkpoints.signal.park_for(SHORTEST_REST);
        }
        was_ahead
    }

    fn timed_sync(&self, effort: &mut Effort) -> Result<()> {
        let started = Instant::now();
        self.pool.store.sync()?;
        effort.sync_time += started.elapsed();
        effort.longest_sync = effort.longest_sync.max(started.elapsed());
        Ok(())
    }

    fn report(&self, cause: Cause, effort: &Effort, total: Duration) {
        let write_time = total.saturating_sub(effort.sync_time);
        tracing::info!(
            "checkpoint ({cause:?}) wrote {} pages: write {:.3} s, sync {:.3} s, longest sync {:.3} s",
            effort.pages,
            write_time.as_secs_f64(),
            effort.sync_time.as_secs_f64(),
            effort.longest_sync.as_secs_f64(),
        );
        let mut stats = self.checkpoints.stats.lock();
        stats.done += 1;
        stats.pages_written += effort.pages as u64;
        stats.write_time += write_time;
        stats.sync_time += effort.sync_time;
    }

    /// Keeps what the next cycle is likely to need: as much as this one wrote, evictions included, and an eighth of the data.
    fn give_space_back(&self, log_needed: Lsn) -> Result<()> {
        let floor = self.retention.lock().raise_floor(log_needed, self.log.segments.segment_bytes);
        self.log.segments.recycle(floor, self.log_budget())?;
        let store = &self.pool.store;
        let (written, taken) = store.with_slots(|slots| (slots.end_cycle(), slots.backed_count() - slots.free_count()));
        let is_leisurely = || self.checkpoints.impatient.load(Relaxed) == 0 && !self.stopping.load(SeqCst);
        store.shrink(3 * self.slot_margin() + i64::from(written.min(taken)) + i64::from(taken / 8), is_leisurely)
    }
}
