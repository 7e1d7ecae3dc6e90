//! Short-term locks on memory that count their use. They spin briefly, then park.

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::WaitClass;
use crate::sync::acquire;

pub struct Latch<T> {
    class: WaitClass,
    inner: Mutex<T>,
}

impl<T> Latch<T> {
    pub const fn new(class: WaitClass, value: T) -> Self {
        Self { class, inner: Mutex::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.class.count_exclusive();
        acquire(self.class, || self.inner.try_lock(), || self.inner.lock())
    }
}

/// A latch that many readers can hold at once. A waiting writer holds back new readers, so never take it twice.
pub struct SharedLatch<T> {
    class: WaitClass,
    inner: RwLock<T>,
}

impl<T> SharedLatch<T> {
    pub const fn new(class: WaitClass, value: T) -> Self {
        Self { class, inner: RwLock::new(value) }
    }

    #[inline]
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        self.class.count_shared();
        acquire(self.class, || self.inner.try_read(), || self.inner.read())
    }

    #[inline]
    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.class.count_exclusive();
        acquire(self.class, || self.inner.try_write(), || self.inner.write())
    }
}
