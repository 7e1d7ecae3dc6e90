//! Starts and stops the program.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use spatedb_testclient::Client;
use tempfile::{NamedTempFile, TempDir};

pub struct Process {
    child: Child,
    pub address: SocketAddr,
    /// Absent if the test has sent it elsewhere.
    log: Option<NamedTempFile>,
    /// The lines that it printed while starting.
    pub greeting: Vec<String>,
}

/// A later `-p` or `-c` overrides the one given here.
pub fn serve(data_dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spatedb"));
    command.arg("serve").arg("-D").arg(data_dir).args(["-p", "0", "--auth", "trust", "-c", "shared_buffers=32MB"]);
    command.args(["-c", "unix_socket_directories="]).args(arguments).env_remove("SPATEDB_PASSWORD");
    command
}

/// What the program says when it refuses to start.
pub fn refusal(data_dir: &Path, arguments: &[&str]) -> String {
    let output = serve(data_dir, arguments).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let pause_and_try = |_| {
        std::thread::sleep(Duration::from_millis(10));
        attempt()
    };
    (0..6000).find_map(pause_and_try).expect("it happens within a minute")
}

impl Process {
    /// Returns once the program has said how to connect, or that it is a standby.
    pub fn start(data_dir: &Path, arguments: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut process = Self::spawn(serve(data_dir, arguments).stderr(log.reopen().unwrap()));
        process.log = Some(log);
        process
    }

    pub fn spawn(command: &mut Command) -> Self {
        let (mut child, mut greeting) = (command.stdout(Stdio::piped()).spawn().unwrap(), Vec::new());
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut lines = lines.inspect(|line| greeting.push(line.clone()));
        let port = lines.find_map(|line| {
            let (_, rest) = line.split_once(" -p ").or_else(|| line.split_once(" on port "))?;
            rest.split([' ', '.']).next()?.parse().ok()
        });
        Self { child, log: None, greeting, address: (Ipv4Addr::LOCALHOST, port.expect("the server starts")).into() }
    }

    /// Keep the directory for as long as the process.
    pub fn fresh(arguments: &[&str]) -> (TempDir, Self) {
        let directory = TempDir::new().unwrap();
        let process = Self::start(directory.path(), arguments);
        (directory, process)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.as_ref().unwrap()).unwrap()
    }

    pub fn connect(&self) -> Client {
        Client::connect(self.address, "postgres")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stop(mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
