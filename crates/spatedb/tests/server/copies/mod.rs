//! Backups, archives and standbys, with real processes. `crates/replication` tries them against faults of the disk.

mod backup;
mod standby;
mod writes;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::process::Process;

const REPLICA: [&str; 2] = ["-c", "wal_level=replica"];

/// A directory for the others.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn start(&self, name: &str, arguments: &[&str]) -> Process {
        Process::start(&self.path(name), &[&REPLICA, arguments].concat())
    }

    /// Runs a command here, and returns its output or else its errors.
    fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spatedb"));
        let output = command.args(arguments).current_dir(self.0.path()).env_clear().output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    #[track_caller]
    fn refuses(&self, arguments: &[&str], reason: &str) {
        let errors = self.run(arguments).unwrap_err();
        assert!(errors.contains(reason), "{errors}");
    }
}

fn url(server: &Process, user: &str) -> String {
    format!("postgresql://{user}@{}", server.address)
}

fn setting(name: &str, path: &Path) -> String {
    format!("{name}={}", path.display())
}
