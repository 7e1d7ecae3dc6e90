//! The SpateDB server that lives for one run.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use spatedb_client::Config;
use spatedb_error::{Error, Result, SqlState};

use crate::progress::Progress;

pub struct Scratch {
    pub config: Config,
    directory: PathBuf,
    port: u16,
    /// Without one, any user of the machine could act as the one who runs the benchmark.
    password: String,
    settings: Vec<String>,
    /// What the current experiment has put on top of the settings.
    overrides: Vec<String>,
    process: Option<Child>,
}

impl Scratch {
    /// Each setting is `name=value`, and a later one overrides an earlier.
    pub fn start(directory: &Path, settings: Vec<String>, progress: &Progress) -> Result<Self> {
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let port = free.map_err(|cause| Error::io("find a free port", &cause))?.port();
        let password = crate::random_hex::<16>()?;
        // Whatever the user's PG variables say is meant for the other server.
        let mut config = Config::parse(&format!(
            "host=127.0.0.1 hostaddr=127.0.0.1 port={port} user=postgres password={password} dbname=postgres \
             sslmode=disable channel_binding=disable options=' '"
        ))?;
        config.never_prompt();
        let directory = directory.to_owned();
        let mut scratch = Self { config, directory, port, password, settings, overrides: Vec::new(), process: None };
        scratch.launch(progress)?;
        // pgbench's logins come out of its running time, and a random password gains nothing from slow hashing.
        let rehash = format!("SET scram_iterations = 1; ALTER ROLE postgres PASSWORD '{}'", scratch.password);
        scratch.config.connect()?.execute(&rehash)?;
        Ok(scratch)
    }

    /// Restarts the server unless it already has these overrides, and returns whether it did.
    pub fn reconfigure(&mut self, overrides: &[String], progress: &Progress) -> Result<bool> {
        if self.overrides == overrides {
            return Ok(false);
        }
        progress.step(format_args!("restarting SpateDB"))?;
        if let Some(mut process) = self.process.take() {
            kill_process(Pid::from_child(&process), Signal::TERM)
                .map_err(std::io::Error::from)
                .and_then(|()| process.wait())
                .map_err(|cause| Error::io("stop the scratch server", &cause))?;
        }
        self.overrides = overrides.to_vec();
        self.launch(progress).map(|()| true)
    }

    fn launch(&mut self, progress: &Progress) -> Result<()> {
        let failed = |cause| Error::io("start the scratch server", &cause);
        let log = self.directory.join("server.log");
        let mut command = Command::new(std::env::current_exe().map_err(failed)?);
        command.arg("serve").arg("-D").arg(self.directory.join("data")).args(["-p", &self.port.to_string()]);
        command.args(["-c", "unix_socket_directories="]).env("SPATEDB_PASSWORD", &self.password);
        command.args(self.settings.iter().chain(&self.overrides).flat_map(|setting| ["-c", setting]));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).map_err(failed)?);
        let process = self.process.insert(command.spawn().map_err(failed)?);

        while self.config.connect().is_err() {
            progress.check()?;
            if process.try_wait().map_err(failed)?.is_some() {
                let said = fs::read_to_string(&log).unwrap_or_default();
                return Err(Error::new(SqlState::SYSTEM_ERROR, "the scratch server did not start").detail(said.trim()));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }
}

impl Drop for Scratch {
    /// Its data is about to be deleted, so a clean shutdown would only take time.
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            _ = process.kill();
            _ = process.wait();
        }
    }
}
