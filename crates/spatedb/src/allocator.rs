//! The process's memory allocator.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Gives the memory that this thread has freed, but still caches, back to the system.
#[allow(unsafe_code, reason = "the allocator has no safe wrapper for it")]
pub fn release_thread_cache() {
    // SAFETY: the call has no preconditions, and touches only blocks that are free.
    unsafe { libmimalloc_sys::mi_collect(true) }
}
