//! The hardware that the scratch server and the clients run on.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use spatedb_error::{Error, Result};

#[derive(Serialize)]
pub struct Machine {
    pub processor: Option<String>,
    pub cores: u32,
    pub memory_bytes: Option<u64>,
    pub kernel: Option<String>,
    /// Of the scratch directory.
    pub file_system: Option<String>,
    /// The median time to overwrite and sync 4 kB there, which no durable commit can beat.
    pub sync_ms: f64,
}

pub fn cores() -> u32 {
    spatedb_os::Core::count() as u32
}

/// The share of the processors' time that is in use just now.
pub fn busy_share() -> Option<f64> {
    let read = || ticks(&fs::read_to_string("/proc/stat").ok()?);
    let (idle_before, all_before) = read()?;
    std::thread::sleep(Duration::from_millis(300));
    let (idle, all) = read()?;
    (all > all_before).then(|| 1.0 - (idle - idle_before) / (all - all_before))
}

/// The idle ones, which include waits for the disk, and all. The columns after the eighth repeat earlier ones.
fn ticks(stat: &str) -> Option<(f64, f64)> {
    let columns = stat.lines().next()?.split_whitespace().skip(1).take(8);
    let ticks: Vec<f64> = columns.map(|column| column.parse().ok()).collect::<Option<_>>()?;
    Some((ticks.get(3..5)?.iter().sum(), ticks.iter().sum()))
}

impl Machine {
    pub fn examine(directory: &Path) -> Result<Self> {
        let read = |path| fs::read_to_string(path).ok();
        let model = |info: String| {
            let line = info.lines().find(|line| line.starts_with("model name"))?;
            Some(line.split_once(':')?.1.trim().to_owned())
        };
        let mounts = read("/proc/self/mounts").zip(directory.canonicalize().ok());
        Ok(Self {
            processor: read("/proc/cpuinfo").and_then(model),
            cores: cores(),
            memory_bytes: spatedb_os::memory_limit_bytes(),
            kernel: read("/proc/sys/kernel/osrelease").map(|release| format!("Linux {}", release.trim())),
            file_system: mounts.and_then(|(mounts, directory)| file_system(&mounts, &directory)),
            sync_ms: time_sync(directory).map_err(|cause| Error::io("time a sync", &cause))?,
        })
    }
}

/// Of mounts on the same point, the last hides the others.
fn file_system(mounts: &str, directory: &Path) -> Option<String> {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (point, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        directory.starts_with(&point).then_some((point.len(), kind))
    });
    holding.max_by_key(|&(depth, _)| depth).map(|(_, kind)| kind.to_owned())
}

fn time_sync(directory: &Path) -> std::io::Result<f64> {
    let file = tempfile::tempfile_in(directory)?;
    let mut times = Vec::new();
    for byte in 0..31 {
        let start = Instant::now();
        file.write_all_at(&[byte; 4096], 0)?;
        file.sync_data()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_the_disk_is_idle_and_guests_count_once() {
        assert_eq!(ticks("cpu  10 1 4 80 5 0 0 0 7 0\ncpu0 1 1 1 1 1\n"), Some((85.0, 100.0)));
        assert_eq!(ticks("cpu 1 2"), None);
    }

    #[test]
    fn the_deepest_and_latest_mount_holds_a_directory() {
        let mounts = "a / ext4 rw\nb /my\\040disk xfs rw\nc /my\\040disk tmpfs rw\nd /my btrfs rw\n";
        assert_eq!(file_system(mounts, Path::new("/my disk/bench")).as_deref(), Some("tmpfs"));
        assert_eq!(file_system(mounts, Path::new("/myself")).as_deref(), Some("ext4"));
    }
}
