//! How much work the experiments do.

use serde::Serialize;

#[derive(Clone, Serialize)]
pub(crate) struct Sizes {
    pub clients: Vec<u32>,
    pub streams: Vec<u32>,
    pub scale: u32,
    pub rows: u32,
    pub seconds: u32,
    pub latency_seconds: u32,
    pub beside_rows: u32,
    pub beside_seconds: u32,
    pub rounds: u32,
}

impl Sizes {
    /// Roughly what pgbench's tables take.
    pub fn accounts_mb(&self) -> u32 {
        self.scale * 15
    }
}
