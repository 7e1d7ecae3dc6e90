//! Finds the bytes that may give a chunk its structure, 64 at a time, so that splitting visits only those.

/// A bit for each byte of a chunk.
#[derive(Default)]
pub(super) struct Marks(Vec<u64>);

type Wanted = [u8; 5];

impl Marks {
    pub fn find(&mut self, data: &[u8], wanted: Wanted) {
        self.0.clear();
        let (blocks, tail) = data.as_chunks();
        vector::mark_blocks(blocks, wanted, &mut self.0);
        self.0.push(tail.iter().rev().fold(0, |word, byte| word << 1 | u64::from(wanted.contains(byte))));
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions { words: &self.0, word: 0, bits: self.0.first().copied().unwrap_or(0) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Positions<'a> {
    words: &'a [u64],
    word: usize,
    /// What is left of that word.
    bits: u64,
}

impl Positions<'_> {
    /// The marks of the 64 bytes from this position on.
    #[inline]
    pub fn word_at(&self, position: usize) -> u64 {
        let word = |index: usize| u128::from(self.words.get(index).copied().unwrap_or(0));
        ((word(position / 64 + 1) << 64 | word(position / 64)) >> (position % 64)) as u64
    }

    /// Goes on from this position.
    #[inline]
    pub fn seek(&mut self, position: usize) {
        self.word = position / 64;
        self.bits = self.words.get(self.word).map_or(0, |bits| bits & u64::MAX << (position % 64));
    }
}

impl Iterator for Positions<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.bits = *self.words.get(self.word + 1)?;
            self.word += 1;
        }
        let position = self.word * 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(position)
    }
}

/// Written so that the compiler turns the comparisons into vector code on any target.
fn mark_blocks_portably(blocks: &[[u8; 64]], wanted: Wanted, words: &mut Vec<u64>) {
    // Multiplying by this moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    words.extend(blocks.iter().map(|block| {
        let flags = block.map(|byte| wanted.iter().fold(0, |flag, &wanted| flag | u8::from(byte == wanted)));
        let groups = flags.as_chunks().0.iter().rev();
        groups.fold(0, |word, &group| word << 8 | u64::from_le_bytes(group).wrapping_mul(GATHER) >> 56)
    }));
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    pub(super) use super::mark_blocks_portably as mark_blocks;
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "instructions that are chosen at run time")]
mod vector {
    use std::arch::x86_64::*;

    use super::Wanted;

    pub(super) fn mark_blocks(blocks: &[[u8; 64]], wanted: Wanted, words: &mut Vec<u64>) {
        if is_x86_feature_detected!("avx2") {
            // SAFETY: this processor has AVX2.
            unsafe { mark_blocks_avx2(blocks, wanted, words) }
        } else {
            super::mark_blocks_portably(blocks, wanted, words);
        }
    }

    #[target_feature(enable = "avx2")]
    fn mark_blocks_avx2(blocks: &[[u8; 64]], wanted: Wanted, words: &mut Vec<u64>) {
        words.reserve(blocks.len() + 1);
        for block in blocks {
            let mut word = 0;
            for (half, bytes) in block.as_chunks::<32>().0.iter().enumerate() {
                // SAFETY: it reads the 32 bytes of `bytes`, and needs no alignment.
                let bytes = unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
                // Joining comparisons with OR makes the compiler take the vectors apart. A difference of zero is a match too.
                let mut least = _mm256_set1_epi8(-1);
                for byte in wanted {
                    least = _mm256_min_epu8(least, _mm256_sub_epi8(bytes, _mm256_set1_epi8(byte as i8)));
                }
                let found = _mm256_cmpeq_epi8(least, _mm256_setzero_si256());
                word |= u64::from(_mm256_movemask_epi8(found) as u32) << (32 * half);
            }
            words.push(word);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_implementation_marks_exactly_the_wanted_bytes() {
        let (mut random, wanted) = (fastrand::Rng::with_seed(1), *b",\n\r\"\\");
        for len in 0..300 {
            let data: Vec<u8> = (0..len).map(|_| random.choice(*b",\n\r\"\\ab\0\xff\x8a").unwrap()).collect();
            let mut marks = Marks::default();
            marks.find(&data, wanted);
            assert!(marks.positions().eq((0..len).filter(|&at| wanted.contains(&data[at]))));

            let mut portable = Vec::new();
            mark_blocks_portably(data.as_chunks().0, wanted, &mut portable);
            assert_eq!(portable, marks.0[..len / 64]);
        }
    }
}
