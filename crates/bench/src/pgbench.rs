//! Drives PostgreSQL's own pgbench.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};

use crate::database::Database;
use crate::machine::cores;
use crate::progress::Progress;

const HOW_TO_GET_IT: &str = "It comes with PostgreSQL: \"apt install postgresql\", \"dnf install postgresql-contrib\", or \
    conda-forge's \"postgresql\". If it is not on the PATH, name it with --pgbench.";

pub struct Pgbench {
    program: PathBuf,
}

/// What pgbench is to send.
#[derive(Clone, Copy)]
pub struct Workload {
    pub arguments: &'static [&'static str],
    /// Settings for its connections, as in `PGOPTIONS`.
    pub options: &'static str,
}

impl Workload {
    pub const WRITES: Self = Self::of(&["--builtin=tpcb-like"]);
    pub const READS: Self = Self::of(&["--builtin=select-only"]);
    pub const MIXED: Self = Self::of(&["--builtin=tpcb-like", "--builtin=select-only"]);
    /// A script that believes in one branch always updates the first.
    pub const HOT_ROW: Self = Self::of(&["--builtin=tpcb-like", "--define=scale=1"]);

    const fn of(arguments: &'static [&'static str]) -> Self {
        Self { arguments, options: "" }
    }
}

pub struct Run<'a> {
    pub workload: Workload,
    pub clients: u32,
    pub seconds: u32,
    /// Transactions a second, if not as many as possible.
    pub rate: Option<u32>,
    /// A directory for the log of every transaction's latency.
    pub log: Option<&'a Path>,
}

impl Pgbench {
    pub fn find(program: &Path) -> Result<Self> {
        let action = format!("run \"{}\"", program.display());
        let output = Command::new(program).arg("--version").output();
        let output = output.map_err(|cause| Error::io(&action, &cause).hint(HOW_TO_GET_IT))?;
        if !output.stdout.starts_with(b"pgbench") {
            let error =
                Error::new(SqlState::SYSTEM_ERROR, format!("could not {action}: it does not answer as pgbench"));
            return Err(error.hint(HOW_TO_GET_IT));
        }
        Ok(Self { program: program.to_owned() })
    }

    pub fn initialize(&self, database: &Database, scale: u32, how: Workload, progress: &Progress) -> Result<()> {
        let mut command = self.command(database, how);
        command.args(["--initialize", "--quiet", &format!("--scale={scale}")]);
        finish(command, database, progress).map(drop)
    }

    /// Returns transactions a second.
    pub fn run(&self, database: &Database, run: &Run, progress: &Progress) -> Result<f64> {
        let mut command = self.command(database, run.workload);
        command.args(["--no-vacuum", "--protocol=prepared"]);
        for (option, number) in [("client", run.clients), ("jobs", run.clients.min(cores())), ("time", run.seconds)] {
            command.arg(format!("--{option}={number}"));
        }
        command.args(run.rate.map(|rate| format!("--rate={rate}")));
        if let Some(directory) = run.log {
            command.arg("--log").arg("--log-prefix").arg(directory.join("latency"));
        }
        let said = finish(command, database, progress)?;
        if said.contains("actually processed: 0\n") {
            let hint = "Its time ran out while it was connecting. Raise --seconds, or lower --clients.";
            return Err(failure(database, &said).hint(hint));
        }
        throughput(&said).ok_or_else(|| failure(database, &said))
    }

    fn command(&self, database: &Database, workload: Workload) -> Command {
        let mut command = Command::new(&self.program);
        database.direct(&mut command, workload.options);
        command.args(workload.arguments).env("LC_ALL", "C").stdin(Stdio::null());
        command
    }
}

/// Runs it, and returns all that it printed.
fn finish(mut command: Command, database: &Database, progress: &Progress) -> Result<String> {
    let failed = |cause| Error::io("run pgbench", &cause);
    // A pipe could fill while we watch for a signal.
    let mut output = tempfile::tempfile().map_err(failed)?;
    command.stdout(output.try_clone().map_err(failed)?).stderr(output.try_clone().map_err(failed)?);
    let mut process = command.spawn().map_err(failed)?;
    let status = loop {
        if let Some(status) = process.try_wait().map_err(failed)? {
            break status;
        }
        if progress.check().is_err() {
            process.kill().map_err(failed)?;
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    let mut said = Vec::new();
    output.rewind().and_then(|()| output.read_to_end(&mut said)).map_err(failed)?;
    let said = String::from_utf8_lossy(&said).into_owned();
    if status.success() { Ok(said) } else { Err(failure(database, &said)) }
}

fn failure(database: &Database, said: &str) -> Error {
    let start: Vec<&str> = said.lines().take(12).collect();
    Error::new(SqlState::SYSTEM_ERROR, format!("pgbench failed on {}", database.product)).detail(start.join("\n"))
}

/// `None` if any transaction failed. Before version 14 there are two rates, and the last leaves out connecting.
fn throughput(said: &str) -> Option<f64> {
    let number =
        |label: &str| said.lines().rev().find_map(|line| line.strip_prefix(label)?.split(' ').next()?.parse().ok());
    number("tps = ").filter(|_| number("number of failed transactions: ").is_none_or(|failed: f64| failed == 0.0))
}

#[cfg(test)]
mod tests {
    use super::throughput;

    #[test]
    fn a_rate_counts_only_if_nothing_failed() {
        assert_eq!(throughput("number of failed transactions: 0 (0.000%)\ntps = 12.5 (without"), Some(12.5));
        assert_eq!(throughput("number of failed transactions: 3 (1.000%)\ntps = 12.5 (without"), None);
        assert_eq!(throughput("tps = 9.0 (including connections)\ntps = 10.0 (excluding connections)"), Some(10.0));
        assert_eq!(throughput("pgbench: error: no"), None);
    }
}
