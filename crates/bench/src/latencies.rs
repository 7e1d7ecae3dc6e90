//! Reads pgbench's log of every transaction.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use crate::report::Slice;

/// Enough to show a stall, and few enough that each has a 99th percentile.
const SLICES: usize = 60;

/// In microseconds, by the slice of the run in which the transaction ended.
pub struct Latencies {
    /// Since 1970, as the log counts.
    start: Duration,
    slice: Duration,
    slices: Vec<Vec<u32>>,
}

impl Latencies {
    pub fn new(start: Duration, length: Duration) -> Self {
        Self { start, slice: length / SLICES as u32, slices: vec![Vec::new(); SLICES] }
    }

    /// Each of pgbench's threads has left a file there.
    pub fn read_directory(&mut self, directory: &Path) -> io::Result<()> {
        fs::read_dir(directory)?.try_for_each(|entry| self.read(BufReader::new(File::open(entry?.path())?)))
    }

    fn read(&mut self, log: impl BufRead) -> io::Result<()> {
        for line in log.lines() {
            let line = line?;
            let (latency, end) = parse(&line).ok_or_else(|| io::Error::other(format!("unexpected line {line:?}")))?;
            let position = end.saturating_sub(self.start).div_duration_f64(self.slice) as usize;
            self.slices[position.min(SLICES - 1)].push(latency);
        }
        Ok(())
    }

    /// The whole run, and each slice that has a transaction. `None` if none has.
    pub fn summarise(mut self) -> Option<(Slice, Vec<Slice>)> {
        let whole = summary(0.0, &mut self.slices.concat())?;
        let middle = |position: usize| (position as f64 + 0.5) * self.slice.as_secs_f64();
        let slices =
            self.slices.iter_mut().enumerate().filter_map(|(position, slice)| summary(middle(position), slice));
        Some((whole, slices.collect()))
    }
}

/// A line has the client, its count, the latency, the script, and the end's seconds and microseconds. Under a rate
/// limit the latency counts from when the transaction was due.
fn parse(line: &str) -> Option<(u32, Duration)> {
    let mut fields = line.split(' ').map(|field| field.parse::<u64>().ok());
    let (latency, seconds, micros) = (fields.nth(2)??, fields.nth(1)??, fields.next()??);
    Some((
        latency.try_into().unwrap_or(u32::MAX),
        Duration::from_secs(seconds).checked_add(Duration::from_micros(micros))?,
    ))
}

fn summary(second: f64, micros: &mut [u32]) -> Option<Slice> {
    let last = micros.len().checked_sub(1)?;
    micros.sort_unstable();
    let [median_ms, p99_ms, worst_ms] = [50, 99, 100].map(|percent| f64::from(micros[last * percent / 100]) / 1000.0);
    Some(Slice { second, transactions: micros.len(), median_ms, p99_ms, worst_ms })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute() -> Latencies {
        Latencies::new(Duration::from_secs(1000), Duration::from_secs(60))
    }

    #[test]
    fn a_stall_shows_in_its_slice_and_in_the_whole() {
        let mut log: String = (1..=200).map(|n| format!("0 {n} {} 0 1000 {n}\n", n * 10)).collect();
        log += "1 1 900000 1 1007 250000 899000\n1 2 5 0 1075 0\n";
        let mut latencies = minute();
        latencies.read(log.as_bytes()).unwrap();
        let (whole, slices) = latencies.summarise().unwrap();
        assert_eq!((whole.transactions, whole.median_ms, whole.p99_ms, whole.worst_ms), (202, 1.0, 1.98, 900.0));
        let worst: Vec<_> = slices.iter().map(|slice| (slice.second, slice.worst_ms)).collect();
        assert_eq!(worst, [(0.5, 2.0), (7.5, 900.0), (59.5, 0.005)]);
    }

    #[test]
    fn a_log_that_is_empty_or_has_a_failure_gives_no_figure() {
        assert!(minute().summarise().is_none());
        assert!(minute().read(&b"0 1 failed 0 1000 5\n"[..]).is_err());
    }
}
