//! Lets a thread with other duties hand them on before it blocks.

use std::cell::RefCell;
use std::marker::PhantomData;

thread_local!(static LISTENER: RefCell<Option<Box<dyn Fn()>>> = const { RefCell::new(None) });

/// Removes its thread's listener when it is dropped.
#[must_use]
pub struct Listening(PhantomData<*const ()>);

/// Has `listener` called whenever this thread is about to wait for a lock, a disk, a client or another thread's work.
pub fn announce_to(listener: impl Fn() + 'static) -> Listening {
    LISTENER.set(Some(Box::new(listener)));
    Listening(PhantomData)
}

pub fn announce() {
    // A thread that is tearing down its locals has no duties left.
    _ = LISTENER.try_with(|listener| listener.borrow().iter().for_each(|listener| listener()));
}

impl Drop for Listening {
    fn drop(&mut self) {
        LISTENER.set(None);
    }
}
