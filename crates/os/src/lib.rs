//! Files (real and simulated), parking and latches.

pub trait Disk: Send + Sync {}

/// The machine's file system.
pub struct RealDisk;
impl Disk for RealDisk {}

/// A disk in memory.
#[derive(Clone)]
pub struct SimDisk;
impl SimDisk {
    pub fn new(_seed: u64) -> Self {
        Self
    }

    /// Cuts the power and returns the disk as the next boot finds it.
    pub fn restart(&self) -> Self {
        Self
    }
}
impl Disk for SimDisk {}
