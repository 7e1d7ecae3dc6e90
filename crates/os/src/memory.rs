//! Memory for the buffer pool, and how much of it there is.
#![allow(unsafe_code, reason = "maps memory, and splits it into separately owned blocks")]

use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fs, io};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

pub const BLOCK_BYTES: usize = 8192;
pub const BLOCKS_PER_REGION: usize = REGION_BYTES / BLOCK_BYTES;
/// One huge page.
const REGION_BYTES: usize = 2 << 20;
/// Twice what we use, so that an aligned region lies inside. The rest is never touched, and costs nothing.
const MAPPING_BYTES: usize = 2 * REGION_BYTES;

struct Mapping(*mut c_void);

// SAFETY: the pointer is used only to unmap, once.
unsafe impl Send for Mapping {}
// SAFETY: a shared `Mapping` has no operations.
unsafe impl Sync for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: we mapped exactly this range, and every block in it keeps the mapping alive.
        let _ = unsafe { munmap(self.0, MAPPING_BYTES) };
    }
}

/// Owns 8 kB, aligned for direct I/O, inside a huge page where the system has them.
pub struct Block {
    bytes: NonNull<[u8; BLOCK_BYTES]>,
    _mapping: Arc<Mapping>,
}

// SAFETY: a block owns its bytes as a `Box` would: no two blocks overlap.
unsafe impl Send for Block {}
// SAFETY: a shared block gives only shared access.
unsafe impl Sync for Block {}

impl Block {
    /// [`BLOCKS_PER_REGION`] zeroed blocks, end to end.
    pub fn region() -> io::Result<impl Iterator<Item = Block>> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new anonymous mapping, at an address that the kernel chooses, aliases nothing.
        let base = unsafe { mmap_anonymous(std::ptr::null_mut(), MAPPING_BYTES, protection, MapFlags::PRIVATE) }?;
        let mapping = Arc::new(Mapping(base));
        let start = base.map_addr(|address| address.next_multiple_of(REGION_BYTES));
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies in our mapping, and this advice changes no content.
        let _ = unsafe { rustix::mm::madvise(start, REGION_BYTES, rustix::mm::Advice::LinuxHugepage) };
        Ok((0..BLOCKS_PER_REGION).map(move |index| Block {
            bytes: NonNull::new(start.wrapping_byte_add(index * BLOCK_BYTES).cast()).expect("a mapping is not null"),
            _mapping: mapping.clone(),
        }))
    }
}

impl Deref for Block {
    type Target = [u8; BLOCK_BYTES];

    #[inline]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the bytes are mapped while we live, were zeroed by the kernel, and belong to this block alone.
        unsafe { self.bytes.as_ref() }
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        // SAFETY: as in `deref`, and we are borrowed exclusively.
        unsafe { self.bytes.as_mut() }
    }
}

/// Starts to bring an address into the processor's cache, without waiting for it.
#[inline]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction is only a hint, which never faults, and every such processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The machine's memory or the tightest limit on our control group, if the system tells.
pub fn memory_limit_bytes() -> Option<u64> {
    let meminfo = fs::read_to_string("/proc/meminfo").ok()?;
    let total = meminfo.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    let machine = total.trim().trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024;

    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let root = std::path::Path::new("/sys/fs/cgroup");
    let files = std::path::Path::new(group).ancestors().map(|group| root.join(group).join("memory.max"));
    let files = files.chain([root.join("memory/memory.limit_in_bytes")]);
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).chain([machine]).min()
}
