//! What ties a log record to the place and the run in which it was written.

use crate::lsn::Lsn;

/// Identifies one run of one database.
#[derive(Clone, Copy)]
pub struct Salt(u64);

impl Salt {
    pub fn new(database: u64, run: u64) -> Self {
        Self(mix(database ^ mix(run)))
    }

    pub fn at(self, position: Lsn) -> u64 {
        mix(self.0 ^ position.0)
    }
}

/// The finaliser of SplitMix64.
pub fn mix(mut word: u64) -> u64 {
    word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}
