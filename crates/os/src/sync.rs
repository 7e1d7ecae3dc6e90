//! Atomics and threads, and the one way that latches block.
//!
//! These are the standard library's. With the `model-check` feature they are shuttle's instead, which runs all threads on
//! one and chooses who goes next at every atomic operation and latch. The engine's own code then runs, unchanged, under
//! thousands of schedules. A wait becomes a loop of yields, so a lost wake-up or a deadlock exceeds the step limit.

#[cfg(not(feature = "model-check"))]
pub use std::{sync::atomic, thread};

#[cfg(feature = "model-check")]
pub use shuttle::{sync::atomic, thread};

use crate::WaitClass;

/// Whether the model checker is running the show.
pub const MODELLED: bool = cfg!(feature = "model-check");

/// Gives the model checker a chance to switch threads.
#[inline]
pub(crate) fn preemption_point() {
    if MODELLED {
        thread::sleep(std::time::Duration::ZERO);
    }
}

/// Takes a latch, counting the wait if there is one.
#[inline]
pub(crate) fn acquire<G>(class: WaitClass, attempt: impl Fn() -> Option<G>, block: impl FnOnce() -> G) -> G {
    preemption_point();
    loop {
        match attempt() {
            Some(guard) => return guard,
            None if MODELLED => thread::yield_now(),
            None => return class.wait(block),
        }
    }
}
