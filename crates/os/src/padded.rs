//! Keeping threads off each other's cache lines.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A value alone on its pair of cache lines (processors prefetch them in pairs).
#[derive(Default, Debug)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A number that differs between threads, for choosing among striped counters or lists. Only speed depends on it.
#[inline]
pub fn lane() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static LANE: usize = NEXT.fetch_add(1, Ordering::Relaxed));
    LANE.with(|lane| *lane)
}
