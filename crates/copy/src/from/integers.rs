//! Reads the integers that a row begins with.
//!
//! Most tables begin with keys and counts, which deserve a loop whose every branch can be foreseen. It takes fields of one
//! to eight digits that end within one word of marks: four at a time where the processor can, and then singly.

use spatedb_table::ShortRow;
use spatedb_types::fast;

use super::convert::Converter;
pub(super) use vector::Wide;

/// The 64 bytes that a word of marks covers, and enough after them to read eight from any.
pub(super) type Text = [u8; 72];

#[derive(Clone, Copy)]
pub(super) struct Integer {
    max: u64,
    width: u8,
    terminator: u8,
}

impl Integer {
    pub fn of(converter: &Converter, terminator: u8) -> Option<Self> {
        let width = match converter {
            Converter::Int2 => 2,
            Converter::Int4 => 4,
            Converter::Int8 => 8,
            _ => return None,
        };
        Some(Self { max: u64::MAX >> (65 - 8 * width), width, terminator })
    }
}

/// How much of a row has been read.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub fields: usize,
    pub bytes: usize,
    /// Those of the rest of the text.
    marks: u64,
}

pub(super) trait Reader: Copy {
    fn read(self, integers: &[Integer], text: &Text, marks: u64, row: &mut ShortRow) -> Progress;
}

#[derive(Clone, Copy)]
pub(super) struct Singly;

impl Reader for Singly {
    #[inline(always)]
    fn read(self, integers: &[Integer], text: &Text, marks: u64, row: &mut ShortRow) -> Progress {
        read_singly(integers, text, Progress { fields: 0, bytes: 0, marks }, row)
    }
}

#[inline(always)]
fn eight_bytes(text: &Text, start: usize) -> [u8; 8] {
    std::array::from_fn(|at| text[start % 64 + at])
}

#[inline(always)]
fn read_singly(integers: &[Integer], text: &Text, mut done: Progress, row: &mut ShortRow) -> Progress {
    for integer in &integers[done.fields..] {
        let Progress { fields, bytes: start, marks } = done;
        let end = marks.trailing_zeros() as usize;
        let len = Some(end.wrapping_sub(start)).filter(|len| (1..=8).contains(len) && text[end] == integer.terminator);
        let number = len.and_then(|len| fast::leading_digits(eight_bytes(text, start), len));
        let Some(number) = number.filter(|&number| number <= integer.max) else { break };
        row.integer(number, integer.width.into());
        done = Progress { fields: fields + 1, bytes: end + 1, marks: marks & marks.wrapping_sub(1) };
    }
    done
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    pub(in crate::from) type Wide = super::Singly;

    impl Wide {
        pub fn detect() -> Option<Self> {
            None
        }

        pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
            work()
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "instructions that are chosen at run time")]
mod vector {
    use std::arch::x86_64::*;

    use super::{Integer, Progress, Reader, ShortRow, Text, eight_bytes, read_singly};

    /// Proof that the processor has AVX2, BMI1 and BMI2.
    #[derive(Clone, Copy)]
    pub(in crate::from) struct Wide(());

    impl Wide {
        pub fn detect() -> Option<Self> {
            let has_bmi = is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2");
            (has_bmi && is_x86_feature_detected!("avx2")).then_some(Self(()))
        }

        /// Lets all that is inlined into `work` use them.
        pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
            #[target_feature(enable = "avx2,bmi1,bmi2")]
            fn enabled<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: `self` proves that the processor has them.
            unsafe { enabled(work) }
        }
    }

    impl Reader for Wide {
        #[inline(always)]
        fn read(self, integers: &[Integer], text: &Text, marks: u64, row: &mut ShortRow) -> Progress {
            let mut done = Progress { fields: 0, bytes: 0, marks };
            for four in integers.as_chunks().0 {
                // SAFETY: `self` proves that the processor has the instructions.
                let Some((numbers, next)) = (unsafe { read_four(four, text, done) }) else { break };
                four.iter().zip(numbers).for_each(|(integer, number)| row.integer(number as u64, integer.width.into()));
                done = next;
            }
            read_singly(integers, text, done, row)
        }
    }

    /// [`leading_digits`](spatedb_types::fast::leading_digits) in each of four lanes.
    #[inline]
    #[target_feature(enable = "avx2,bmi1")]
    fn read_four(four: &[Integer; 4], text: &Text, done: Progress) -> Option<([i64; 4], Progress)> {
        let Progress { fields, mut bytes, mut marks } = done;
        let (mut words, mut unused) = ([0; 4], 0);
        for (lane, integer) in four.iter().enumerate() {
            let end = marks.trailing_zeros() as usize;
            let blanks = (bytes + 8).wrapping_sub(end);
            if blanks >= 8 || text[end] != integer.terminator {
                return None;
            }
            words[lane] = i64::from_le_bytes(eight_bytes(text, bytes));
            unused |= blanks << (8 * lane);
            (bytes, marks) = (end + 1, marks & marks.wrapping_sub(1));
        }
        let lanes = |[a, b, c, d]: [i64; 4]| _mm256_set_epi64x(d, c, b, a);
        let shifts = _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(8 * unused as i32));
        let digits = _mm256_sllv_epi64(_mm256_xor_si256(lanes(words), _mm256_set1_epi8(b'0' as i8)), shifts);
        let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
        let high = _mm256_mul_epu32(fours, _mm256_set1_epi64x(10_000));
        let numbers = _mm256_add_epi64(high, _mm256_srli_epi64::<32>(fours));

        let too_large = _mm256_cmpgt_epi64(numbers, lanes(four.map(|integer| integer.max as i64)));
        let flaws = _mm256_or_si256(too_large, _mm256_subs_epu8(digits, _mm256_set1_epi8(9)));
        let numbers = [
            _mm256_extract_epi64::<0>(numbers),
            _mm256_extract_epi64::<1>(numbers),
            _mm256_extract_epi64::<2>(numbers),
            _mm256_extract_epi64::<3>(numbers),
        ];
        (_mm256_testz_si256(flaws, flaws) == 1).then_some((numbers, Progress { fields: fields + 4, bytes, marks }))
    }
}
