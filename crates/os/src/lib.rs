//! What the engine needs of the operating system: files (real and simulated), memory, parking and latches.

pub mod blocking;
mod cores;
mod counter;
mod disk;
mod latch;
mod memory;
mod padded;
mod page_latch;
mod park;
mod segmented;
pub mod sync;
pub mod waits;

pub use cores::{Confinement, Core};
pub use counter::{Counter, Latencies, LatencyRecorder};
pub use disk::{Access, DirectoryLock, Disk, Fault, File, IO_ALIGNMENT, IoBuffer, RealDisk, SimDisk, SyncSite};
pub use latch::{Latch, Latched, SharedLatch};
pub use memory::{BLOCK_BYTES, BLOCKS_PER_REGION, Block, memory_limit_bytes, prefetch};
pub use padded::{Padded, lane};
pub use page_latch::{PageLatch, ReadGuard, WriteGuard};
pub use park::{Backoff, Broadcast, Signal};
pub use segmented::SegmentedArray;
pub use waits::WaitClass;
