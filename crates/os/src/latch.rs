//! Short-term locks on memory that count their use. They spin briefly, then park.

use std::ops::{Deref, DerefMut};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::WaitClass;
use crate::sync::acquire;
use crate::waits::{HoldTimer, Sharing};

pub struct Latch<T> {
    class: WaitClass,
    inner: Mutex<T>,
}

impl<T> Latch<T> {
    pub const fn new(class: WaitClass, value: T) -> Self {
        Self { class, inner: Mutex::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> Latched<MutexGuard<'_, T>> {
        let guard = acquire(self.class, || self.inner.try_lock(), || self.inner.lock());
        Latched { _timer: self.class.hold(Sharing::Exclusive), guard }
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
    pub fn read(&self) -> Latched<RwLockReadGuard<'_, T>> {
        let guard = acquire(self.class, || self.inner.try_read(), || self.inner.read());
        Latched { _timer: self.class.hold(Sharing::Shared), guard }
    }

    #[inline]
    pub fn write(&self) -> Latched<RwLockWriteGuard<'_, T>> {
        let guard = acquire(self.class, || self.inner.try_write(), || self.inner.write());
        Latched { _timer: self.class.hold(Sharing::Exclusive), guard }
    }
}

/// Holds a latch until it is dropped.
#[must_use]
pub struct Latched<G> {
    _timer: HoldTimer,
    guard: G,
}

impl<G: Deref> Deref for Latched<G> {
    type Target = G::Target;

    #[inline]
    fn deref(&self) -> &G::Target {
        &self.guard
    }
}

impl<G: DerefMut> DerefMut for Latched<G> {
    #[inline]
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.guard
    }
}
