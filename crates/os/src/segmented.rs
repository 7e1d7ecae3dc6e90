//! An array that grows without moving or locking.

use std::sync::OnceLock;

/// Elements start as their default. Segments double in size up to a cap, so a small array costs little and a large one
/// wastes little.
pub struct SegmentedArray<T> {
    small: [Segment<T>; SMALL_SEGMENTS],
    /// Full-sized segments, two levels deep.
    large: Segment<Segment<Segment<T>>>,
}

type Segment<T> = OnceLock<Box<[T]>>;

const FIRST_BITS: u32 = 4;
const FULL_BITS: u32 = 14;
const GROUP_BITS: u32 = (u32::BITS - FULL_BITS) / 2;
const SMALL_SEGMENTS: usize = (FULL_BITS - FIRST_BITS + 1) as usize;

fn filled<T: Default>(segment: &Segment<T>, bits: u32) -> &[T] {
    segment.get_or_init(|| (0..1 << bits).map(|_| T::default()).collect())
}

#[inline]
fn low(index: u32, bits: u32) -> usize {
    (index & ((1 << bits) - 1)) as usize
}

/// The small segment that holds an index, and its size as a power of two.
#[inline]
fn small_segment(index: u32) -> (usize, u32) {
    let segment = u32::BITS - (index >> FIRST_BITS).leading_zeros();
    (segment as usize, FIRST_BITS + segment.saturating_sub(1))
}

impl<T> Default for SegmentedArray<T> {
    fn default() -> Self {
        Self { small: Default::default(), large: OnceLock::new() }
    }
}

impl<T: Default> SegmentedArray<T> {
    /// `None` stands for an element that still has its default value.
    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        if index >> FULL_BITS == 0 {
            let (segment, bits) = small_segment(index);
            return self.small[segment].get()?.get(low(index, bits));
        }
        let group = self.large.get()?[(index >> (FULL_BITS + GROUP_BITS)) as usize].get()?;
        group[low(index >> FULL_BITS, GROUP_BITS)].get()?.get(low(index, FULL_BITS))
    }

    #[inline]
    pub fn get_or_create(&self, index: u32) -> &T {
        self.get(index).unwrap_or_else(|| self.create(index))
    }

    #[cold]
    fn create(&self, index: u32) -> &T {
        if index >> FULL_BITS == 0 {
            let (segment, bits) = small_segment(index);
            return &filled(&self.small[segment], bits)[low(index, bits)];
        }
        let group = &filled(&self.large, GROUP_BITS)[(index >> (FULL_BITS + GROUP_BITS)) as usize];
        &filled(&filled(group, GROUP_BITS)[low(index >> FULL_BITS, GROUP_BITS)], FULL_BITS)[low(index, FULL_BITS)]
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::*;

    #[test]
    fn every_index_has_its_own_element() {
        let array = SegmentedArray::<AtomicU32>::default();
        let indexes = || (0..40_000).chain([1 << 23, (1 << 23) + 1, u32::MAX]);
        assert!(array.get(7).is_none());
        indexes().for_each(|index| array.get_or_create(index).store(index, Relaxed));
        assert!(indexes().all(|index| array.get(index).unwrap().load(Relaxed) == index));
    }
}
