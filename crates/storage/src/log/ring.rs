//! The log buffer: many writers copy into a ring at once, and one reader drains it in order.
//!
//! A writer takes a *lane*, stores in it a position no later than the one it is about to get, reserves with one
//! `fetch_add`, copies, and clears the lane. The reader loads the reserved position and then the lanes: a writer whose
//! reservation it saw has either finished or still shows in its lane. So every byte below the least of those numbers is
//! complete. In the other direction, a writer copies only once the reader has released the bytes that it overwrites.
#![allow(unsafe_code, reason = "threads copy to and from disjoint ranges of one buffer")]

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use spatedb_os::sync::atomic::AtomicU64;
use spatedb_os::{Backoff, Padded, lane};

use crate::lsn::Lsn;

const LANES: usize = 32;
const IDLE: u64 = u64::MAX;

pub struct Ring {
    /// A power of two long. Position `p` lies at `p` modulo that.
    bytes: NonNull<[u8]>,
    reserved: Padded<AtomicU64>,
    released: Padded<AtomicU64>,
    lanes: [Padded<AtomicU64>; LANES],
}

// SAFETY: the ring owns its bytes, as the box that they came from did.
unsafe impl Send for Ring {}
// SAFETY: shared access to the bytes follows the protocol above.
unsafe impl Sync for Ring {}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `Box::leak`, and nothing borrows the ring any more.
        drop(unsafe { Box::from_raw(self.bytes.as_ptr()) });
    }
}

impl Ring {
    pub fn new(capacity: usize, start: Lsn) -> (Arc<Ring>, Drain) {
        let ring = Arc::new(Ring {
            bytes: Box::leak(vec![0; capacity.next_power_of_two()].into_boxed_slice()).into(),
            reserved: Padded(start.0.into()),
            released: Padded(start.0.into()),
            lanes: std::array::from_fn(|_| Padded(IDLE.into())),
        });
        (ring.clone(), Drain { ring, position: start.0, complete: start.0 })
    }

    #[inline]
    pub fn reserved(&self) -> Lsn {
        Lsn(self.reserved.load(SeqCst))
    }

    /// Reserves room for a record, has `seal` finish it for its position, and copies it in. Returns its end.
    ///
    /// While the ring is full, `make_room` must get it drained to the position given. If it returns false the log is
    /// dead: the record is dropped, and its lane stays taken, so nothing past it is ever drained.
    #[inline]
    pub fn append(&self, record: &mut [u8], seal: impl FnOnce(&mut [u8], Lsn), make_room: impl Fn(Lsn) -> bool) -> Lsn {
        let capacity = self.bytes.len() as u64;
        assert!(record.len() as u64 <= capacity);
        let Some(lane) = self.take_lane(&make_room) else { return Lsn(self.reserved().0 + record.len() as u64) };
        let start = self.reserved.fetch_add(record.len() as u64, SeqCst);
        let end = start + record.len() as u64;
        seal(record, Lsn(start));
        while end > self.released.load(Acquire) + capacity {
            // Our first estimate could hold the reader back from the very bytes that we need.
            lane.store(start, SeqCst);
            if !make_room(Lsn(end - capacity)) {
                return Lsn(end);
            }
        }
        for (offset, at, length) in self.pieces(start, record.len()) {
            // SAFETY: the piece lies in the buffer. It is ours alone: we reserved it, the reader has released its
            // previous lap, and our lane keeps the reader from this one.
            unsafe { self.at(offset).copy_from_nonoverlapping(record[at..at + length].as_ptr(), length) };
        }
        lane.store(IDLE, Release);
        Lsn(end)
    }

    #[inline]
    fn take_lane(&self, make_room: &impl Fn(Lsn) -> bool) -> Option<&AtomicU64> {
        let (first, mut backoff) = (lane(), Backoff::default());
        loop {
            for index in first..first + LANES {
                let lane = &self.lanes[index % LANES];
                if lane.compare_exchange(IDLE, self.reserved.load(SeqCst), SeqCst, Relaxed).is_ok() {
                    return Some(lane);
                }
            }
            make_room(Lsn(0)).then(|| backoff.pause())?;
        }
    }

    /// The two parts of a range that may wrap: for each, where in the ring, where in the range, and how long.
    #[inline]
    fn pieces(&self, start: u64, length: usize) -> [(usize, usize, usize); 2] {
        let offset = start as usize & (self.bytes.len() - 1);
        let first = length.min(self.bytes.len() - offset);
        [(offset, 0, first), (0, first, length - first)]
    }

    #[inline]
    fn at(&self, offset: usize) -> *mut u8 {
        self.bytes.as_ptr().cast::<u8>().wrapping_add(offset)
    }
}

/// The one reader of a ring.
pub struct Drain {
    ring: Arc<Ring>,
    position: u64,
    /// Every byte below this has been copied in.
    complete: u64,
}

impl Drain {
    pub fn position(&self) -> Lsn {
        Lsn(self.position)
    }

    /// Finds how far the ring can be drained, which is the end of a record.
    pub fn survey(&mut self) -> Lsn {
        let reserved = self.ring.reserved.load(SeqCst);
        let least = self.ring.lanes.iter().map(|lane| lane.load(SeqCst)).fold(reserved, u64::min);
        self.complete = self.complete.max(least);
        Lsn(self.complete)
    }

    /// Moves out as many surveyed bytes as fit, and returns how many.
    pub fn take(&mut self, into: &mut [u8]) -> usize {
        let total = into.len().min((self.complete - self.position) as usize);
        for (offset, at, length) in self.ring.pieces(self.position, total) {
            // SAFETY: the piece lies in the buffer, since no writer completes more than a lap ahead of us. Its writers
            // have finished, and the next lap's wait for the release below.
            unsafe { self.ring.at(offset).copy_to_nonoverlapping(into[at..at + length].as_mut_ptr(), length) };
        }
        self.position += total as u64;
        self.ring.released.store(self.position, Release);
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_ring_delivers_every_record_whole_and_in_place() {
        const WRITERS: u64 = 4;
        const RECORDS: u64 = 2000;
        let (ring, mut drain) = Ring::new(256, Lsn(0));
        let mut stream = vec![0; (WRITERS * RECORDS * 24) as usize];
        std::thread::scope(|scope| {
            for _ in 0..WRITERS {
                scope.spawn(|| {
                    let seal = |record: &mut [u8], start: Lsn| record.fill((start.0 / 24) as u8);
                    let wait = |_| {
                        std::thread::yield_now();
                        true
                    };
                    (0..RECORDS).for_each(|_| _ = ring.append(&mut [0; 24], seal, wait));
                });
            }
            let mut taken = 0;
            while taken < stream.len() {
                assert_eq!(drain.survey().0 % 24, 0);
                taken += drain.take(&mut stream[taken..]);
                std::thread::yield_now();
            }
        });
        assert!(stream.iter().enumerate().all(|(at, byte)| *byte == (at / 24) as u8));
    }
}
