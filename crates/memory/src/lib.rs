//! One budget for the memory of all statements.
//!
//! Memory is counted where it is allocated, so nothing can be left out of the count: [`Metered`] wraps the process's
//! allocator. The page cache is mapped apart from it, and has its own size.
//!
//! - A thread keeps its own balance, and adds that to the shared total only once it is a megabyte either way. A small
//!   statement therefore writes no shared cache line, and never fails for want of memory.
//! - An allocation is never refused, since Rust would abort. A thread that grows while the total is over the budget is
//!   marked instead, and its statement fails at its next [`check`]. Every loop that gathers without a bound calls that.
//! - Rollback, recovery and the background threads never check, so they can always finish.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use spatedb_error::{Error, Result, SqlState};

const SLACK_BYTES: usize = 1 << 20;

/// It may dip below zero, when one thread frees what another has not yet reported.
static TOTAL_BYTES: AtomicIsize = AtomicIsize::new(0);
static BUDGET_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Account {
    /// What the thread has allocated, less what it has freed, since it last added to the total.
    balance: Cell<isize>,
    /// How large the balance may grow. It is zero until [`CLOSER`] is set up, and again once that has run.
    slack: Cell<usize>,
    is_overdrawn: Cell<bool>,
}

/// Reports the last balance of a thread that ends.
struct Closer;

thread_local! {
    static ACCOUNT: Account =
        const { Account { balance: Cell::new(0), slack: Cell::new(0), is_overdrawn: Cell::new(false) } };
    static CLOSER: Closer = const { Closer };
}

impl Account {
    #[inline]
    fn add(&self, bytes: isize) {
        let balance = self.balance.get().wrapping_add(bytes);
        self.balance.set(balance);
        if balance.unsigned_abs() >= self.slack.get() {
            self.settle();
        }
    }

    #[cold]
    fn settle(&self) {
        let balance = self.balance.replace(0);
        TOTAL_BYTES.fetch_add(balance, Relaxed);
        self.is_overdrawn.set(balance >= SLACK_BYTES as isize && !has_room_for(0));
        self.slack.set(CLOSER.try_with(|_| SLACK_BYTES).unwrap_or(0));
    }
}

impl Drop for Closer {
    fn drop(&mut self) {
        ACCOUNT.with(Account::settle);
    }
}

/// An allocator whose use counts against the budget.
pub struct Metered<A>(pub A);

// SAFETY: every call is passed on unchanged. The counting neither allocates through this allocator nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: our caller makes the same promises.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: our caller makes the same promises.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size as isize - layout.size() as isize);
        // SAFETY: our caller makes the same promises.
        unsafe { self.0.realloc(block, layout, new_size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: our caller makes the same promises.
        unsafe { self.0.dealloc(block, layout) }
    }
}

#[inline]
fn count(bytes: isize) {
    ACCOUNT.with(|account| account.add(bytes));
}

/// Allows this much beyond what is in use now, which is the server's own.
pub fn set_budget(bytes: usize) {
    BUDGET_BYTES.store(used_bytes().saturating_add(bytes), Relaxed);
}

/// What the process has allocated, to within a megabyte for each thread.
pub fn used_bytes() -> usize {
    TOTAL_BYTES.load(Relaxed).max(0) as usize
}

fn has_room_for(bytes: usize) -> bool {
    used_bytes().saturating_add(bytes) <= BUDGET_BYTES.load(Relaxed)
}

/// Fails if this thread has grown while the server was over its budget. It costs one load from the thread's own memory.
#[inline]
pub fn check() -> Result<()> {
    if ACCOUNT.with(|account| account.is_overdrawn.get()) { require(0) } else { Ok(()) }
}

/// The same, ahead of allocating about this much at once.
#[inline]
pub fn check_for(bytes: usize) -> Result<()> {
    if bytes >= SLACK_BYTES { require(bytes) } else { check() }
}

#[cold]
fn require(bytes: usize) -> Result<()> {
    ACCOUNT.with(|account| account.is_overdrawn.set(false));
    if has_room_for(bytes) {
        return Ok(());
    }
    Err(Error::new(SqlState::OUT_OF_MEMORY, "out of memory")
        .detail("The statements now running need more memory than max_query_memory allows.")
        .hint("Lower work_mem so that sorts and hashes spill sooner, build smaller values, or raise max_query_memory."))
}
