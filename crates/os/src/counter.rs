//! Statistics that one thread writes and any may read. With no atomic addition, they cost what a plain variable does.

use std::ops::AddAssign;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[derive(Default, Debug)]
pub struct Counter(AtomicU64);

impl Counter {
    /// Returns the sum, which wraps.
    #[inline]
    pub fn add(&self, amount: u64) -> u64 {
        let sum = self.get().wrapping_add(amount);
        self.set(sum);
        sum
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// Each power of two of microseconds is split in so many buckets, up to about two minutes.
const STEPS: u64 = 8;
const BUCKETS: usize = 200;

fn bucket_of(micros: u64) -> usize {
    let shift = (micros / STEPS).checked_ilog2().unwrap_or(0);
    ((u64::from(shift) * STEPS + (micros >> shift)) as usize).min(BUCKETS - 1)
}

fn bucket_start(bucket: usize) -> Duration {
    let shift = (bucket as u64 / STEPS).saturating_sub(1);
    Duration::from_micros((bucket as u64 - shift * STEPS) << shift)
}

/// Times one thing after another, into a histogram.
pub struct LatencyRecorder {
    /// When the thing in progress began, or zero.
    began: Counter,
    nanos: Counter,
    buckets: [Counter; BUCKETS],
}

impl Default for LatencyRecorder {
    fn default() -> Self {
        Self {
            began: Counter::default(),
            nanos: Counter::default(),
            buckets: std::array::from_fn(|_| Counter::default()),
        }
    }
}

impl LatencyRecorder {
    /// Things that end together are timed as one, from the first.
    #[inline]
    pub fn begin(&self) {
        if self.began.get() == 0 {
            self.began.set(clock());
        }
    }

    /// Does nothing unless something has begun.
    #[inline]
    pub fn end(&self) {
        if self.began.get() != 0 {
            let nanos = clock() - self.began.get();
            self.nanos.add(nanos);
            self.buckets[bucket_of(nanos / 1000)].add(1);
            self.abandon();
        }
    }

    #[inline]
    pub fn abandon(&self) {
        self.began.set(0);
    }
}

/// A histogram as of one moment.
#[derive(Clone, Debug)]
pub struct Latencies {
    pub total: Duration,
    buckets: [u64; BUCKETS],
}

impl Default for Latencies {
    fn default() -> Self {
        Self { total: Duration::ZERO, buckets: [0; BUCKETS] }
    }
}

impl AddAssign<&LatencyRecorder> for Latencies {
    fn add_assign(&mut self, recorder: &LatencyRecorder) {
        self.total += Duration::from_nanos(recorder.nanos.get());
        self.buckets.iter_mut().zip(&recorder.buckets).for_each(|(sum, more)| *sum += more.get());
    }
}

impl Latencies {
    pub fn since(mut self, earlier: &Self) -> Self {
        self.total = self.total.saturating_sub(earlier.total);
        self.buckets.iter_mut().zip(earlier.buckets).for_each(|(now, then)| *now = now.saturating_sub(then));
        self
    }

    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    /// Exact if the limit is a power of two of microseconds.
    pub fn count_below(&self, limit: Duration) -> u64 {
        self.buckets[..bucket_of(limit.as_micros() as u64)].iter().sum()
    }

    /// The latency that this fraction did not exceed, within a sixteenth. `None` if there were none.
    pub fn quantile(&self, fraction: f64) -> Option<Duration> {
        let (rank, mut seen) = (((self.count() as f64 * fraction).ceil() as u64).max(1), 0);
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        })?;
        Some((bucket_start(bucket) + bucket_start(bucket + 1)) / 2)
    }
}

/// Nanoseconds since the first call.
pub(crate) fn clock() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_within_a_sixteenth() {
        let mut latencies = Latencies::default();
        assert_eq!(latencies.quantile(0.5), None);
        (1..=100_000).for_each(|micros| latencies.buckets[bucket_of(micros)] += 1);
        for fraction in [0.001, 0.5, 0.99, 1.0] {
            let found = latencies.quantile(fraction).unwrap().as_secs_f64();
            assert!((found / (fraction / 10.0) - 1.0).abs() <= 1.0 / 16.0, "{fraction}: {found}");
        }
        assert_eq!(latencies.count_below(Duration::from_micros(1024)), 1023);
        assert_eq!(bucket_of(u64::MAX), BUCKETS - 1);
    }
}
