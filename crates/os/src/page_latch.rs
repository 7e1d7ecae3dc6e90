//! A reader-writer latch whose readers can stay off its cache line.
//!
//! Every descent of a B-tree reads the root, so an ordinary shared latch there is a counter that all cores write. Once
//! a latch is *biased*, a reader instead announces itself in a table row that its thread rarely shares, and a writer
//! withdraws the bias and waits for the announcements to clear (BRAVO: Dice and Kogan, 2019). Unlike optimistic reads,
//! this never races with a writer, so readers get plain bytes. We differ from the paper in leaving the choice of what
//! to bias to the caller, who knows which pages are inner nodes.
//!
//! The reader announces and then checks the bias; the writer clears the bias and then checks for announcements. All
//! four accesses are sequentially consistent, so at least one of the two sees the other.
#![allow(unsafe_code, reason = "the guards hand out references that the protocol above makes exclusive")]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::sync::atomic::AtomicBool;
use crate::sync::{MODELLED, preemption_point, thread};
use crate::waits::{HoldTimer, Sharing};
use crate::{Backoff, Padded, WaitClass, lane};

const ROWS: usize = if MODELLED { 2 } else { 64 };
const COLUMNS: usize = 16;

/// The addresses of biased latches that are being read: a row for each lane of threads, a column by address.
static READERS: [Padded<[AtomicUsize; COLUMNS]>; ROWS] =
    [const { Padded([const { AtomicUsize::new(0) }; COLUMNS]) }; ROWS];

pub struct PageLatch<T> {
    lock: RwLock<()>,
    /// Set only by a holder of `lock`, and cleared only by its exclusive holder.
    biased: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: as for any reader-writer lock: `&T` goes to many threads at once, and `&mut T` to one at a time.
unsafe impl<T: Send + Sync> Sync for PageLatch<T> {}

impl<T> PageLatch<T> {
    pub fn new(value: T) -> Self {
        Self { lock: RwLock::new(()), biased: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline]
    fn cell(&self, row: usize) -> &'static AtomicUsize {
        // The table is static, so it cannot be of the model checker's atomics, which last for one run.
        preemption_point();
        &READERS[row % ROWS][(self.address().wrapping_mul(0x9e37_79b9) >> 20) % COLUMNS]
    }

    /// As of a moment ago.
    #[inline]
    pub fn has_writer(&self) -> bool {
        self.lock.is_locked_exclusive()
    }

    /// Gives up after `patience`, which may be zero.
    #[inline]
    pub fn read(&self, patience: Duration) -> Option<ReadGuard<'_, T>> {
        let granted = |hold| ReadGuard { latch: self, _timer: WaitClass::Page.hold(Sharing::Shared), hold };
        if self.biased.load(Relaxed) {
            let cell = self.cell(lane());
            if cell.compare_exchange(0, self.address(), SeqCst, Relaxed).is_ok() {
                let hold = Hold::Announced(cell);
                if self.biased.load(SeqCst) {
                    return Some(granted(hold));
                }
            }
        }
        let guard = self.lock.try_read().or_else(|| wait(patience, || self.lock.try_read_for(patience)))?;
        Some(granted(Hold::Locked { _guard: guard }))
    }

    /// Gives up after about `patience`, which may be zero.
    #[inline]
    pub fn write(&self, patience: Duration) -> Option<WriteGuard<'_, T>> {
        preemption_point();
        let guard = self.lock.try_write().or_else(|| wait(patience, || self.lock.try_write_for(patience)))?;
        let is_alone = !self.biased.load(Relaxed) || self.withdraw_bias(patience);
        is_alone.then(|| WriteGuard { latch: self, _timer: WaitClass::Page.hold(Sharing::Exclusive), _guard: guard })
    }

    #[cold]
    fn withdraw_bias(&self, patience: Duration) -> bool {
        self.biased.store(false, SeqCst);
        let mut backoff = Backoff::default();
        for row in 0..ROWS {
            while self.cell(row).load(SeqCst) == self.address() {
                if backoff.slept() >= patience {
                    // Announced readers remain, so the next writer must look for them too.
                    self.biased.store(true, SeqCst);
                    return false;
                }
                backoff.pause();
            }
        }
        true
    }
}

#[cold]
fn wait<G>(patience: Duration, block: impl FnOnce() -> Option<G>) -> Option<G> {
    if MODELLED {
        thread::yield_now();
    }
    if MODELLED || patience.is_zero() { None } else { WaitClass::Page.wait(block) }
}

enum Hold<'a> {
    Locked { _guard: RwLockReadGuard<'a, ()> },
    Announced(&'static AtomicUsize),
}

impl Drop for Hold<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Self::Announced(cell) = self {
            cell.store(0, Release);
        }
    }
}

pub struct ReadGuard<'a, T> {
    latch: &'a PageLatch<T>,
    _timer: HoldTimer,
    hold: Hold<'a>,
}

impl<T> ReadGuard<'_, T> {
    /// Makes later reads cheaper, and the next write dearer.
    #[inline]
    pub fn bias(&self) {
        if matches!(self.hold, Hold::Locked { .. }) && !self.latch.biased.load(Relaxed) {
            self.latch.biased.store(true, SeqCst);
        }
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a `WriteGuard` exists only with the lock held exclusively and no reader announced, and this guard
        // either shares the lock or is announced.
        unsafe { &*self.latch.value.get() }
    }
}

pub struct WriteGuard<'a, T> {
    latch: &'a PageLatch<T>,
    _timer: HoldTimer,
    _guard: RwLockWriteGuard<'a, ()>,
}

impl<T> Deref for WriteGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: as in `deref_mut`.
        unsafe { &*self.latch.value.get() }
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: we hold the lock exclusively, the announced readers have left, and no more can enter until a holder
        // of the lock sets the bias again.
        unsafe { &mut *self.latch.value.get() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(600);

    #[test]
    fn an_announced_reader_keeps_every_writer_out() {
        let latch = PageLatch::new(0);
        latch.read(LONG).unwrap().bias();
        let reader = latch.read(LONG).unwrap();
        assert!(latch.write(Duration::ZERO).is_none());
        assert!(latch.write(Duration::ZERO).is_none());
        drop(reader);
        assert!(latch.write(Duration::ZERO).is_some());
    }

    #[test]
    fn readers_never_see_half_a_write() {
        let latch = PageLatch::new([0; 64]);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for round in 0..4000 {
                        if round % 8 == 0 {
                            latch.write(LONG).unwrap().iter_mut().for_each(|word| *word += 1);
                        }
                        let words = latch.read(LONG).unwrap();
                        words.bias();
                        assert!(words.iter().all(|word| *word == words[0]));
                    }
                });
            }
        });
        assert_eq!(latch.read(LONG).unwrap()[63], 2000);
    }
}
