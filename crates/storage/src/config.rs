//! What is fixed while the storage is open.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WalLevel {
    /// Loads write their pages once, and log only where they went.
    Minimal,
    /// The log holds every page that a load writes.
    Replica,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub data_dir: PathBuf,
    /// Remembered by the data directory, so it is needed only when that is created, or the log has moved.
    pub wal_dir: Option<PathBuf>,
    pub shared_buffers_bytes: usize,
    pub wal_buffers_bytes: usize,
    pub max_wal_bytes: u64,
    /// Used when the directory is created. Rounded up to a power of two.
    pub wal_segment_bytes: u64,
    /// How much log is kept before the last checkpoint, for standbys that we do not know yet.
    pub wal_keep_bytes: u64,
    pub checkpoint_timeout: Duration,
    pub wal_level: WalLevel,
}

impl Config {
    /// Defaults, with the pool sized from the machine's (or the cgroup's) memory.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        // The kernel caches nothing for us, so the pool takes a larger share than PostgreSQL's would.
        let half_of_memory = spatedb_os::memory_limit_bytes().map_or(512 << 20, |bytes| bytes / 2);
        Self {
            data_dir: data_dir.into(),
            wal_dir: None,
            shared_buffers_bytes: usize::try_from(half_of_memory & !0xf_ffff).unwrap_or(1 << 30),
            wal_buffers_bytes: 16 << 20,
            max_wal_bytes: 1 << 30,
            wal_segment_bytes: 16 << 20,
            wal_keep_bytes: 0,
            checkpoint_timeout: Duration::from_secs(300),
            wal_level: WalLevel::Minimal,
        }
    }
}
