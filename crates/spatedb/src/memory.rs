//! The process's allocator, and giving an idle thread's memory back to the system.
#![allow(unsafe_code, reason = "neither the allocator nor the thread library has a safe wrapper for this")]

use std::mem::MaybeUninit;

use mimalloc::MiMalloc;
use spatedb_memory::Metered;

#[global_allocator]
static ALLOCATOR: Metered<MiMalloc> = Metered(MiMalloc);

/// Room below this function's frame for the calls that it makes.
const STACK_MARGIN_BYTES: usize = 8 << 10;

/// Releases what the calling thread has freed but still caches, and the stack that it has used but left.
pub fn release_thread_memory() {
    // SAFETY: the call has no preconditions, and touches only blocks that are free.
    unsafe { libmimalloc_sys::mi_collect(true) };
    if let Some(lowest) = lowest_stack_address() {
        let in_use = (&raw const lowest).addr() - STACK_MARGIN_BYTES;
        let bytes = in_use.saturating_sub(lowest.addr()) & !(rustix::param::page_size() - 1);
        // SAFETY: the range is this thread's own stack, below every live frame. Its pages come back as zeros.
        unsafe { libc::madvise(lowest, bytes, libc::MADV_DONTNEED) };
    }
}

fn lowest_stack_address() -> Option<*mut libc::c_void> {
    let (mut attributes, mut address, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has initialised them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let found = libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut address, &raw mut size) == 0;
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        found.then_some(address)
    }
}
