//! `spatedb load`, against a running server.

mod columns;
mod formats;
mod headers;
mod outcomes;
mod spellings;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use spatedb_testclient::Client;
use tempfile::TempDir;

use crate::process::Process;

const ORDERS: &str = include_str!("../../../../../examples/orders.csv");
const NEEDS_A_FLAG: i32 = 4;

struct Desk {
    client: Client,
    server: Process,
    files: TempDir,
    _data: TempDir,
}

struct Finished {
    code: i32,
    /// Standard error, and then standard output.
    said: String,
}

impl Finished {
    #[track_caller]
    fn is(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, code, "{}", self.said);
        for phrase in phrases {
            assert!(self.said.contains(phrase), "no {phrase:?} in:\n{}", self.said);
        }
    }
}

impl Desk {
    fn new() -> Self {
        let (_data, server) = Process::fresh(&["-c", "synchronous_commit=off"]);
        let mut client = server.connect();
        client.run("SET TimeZone = UTC");
        Self { client, server, files: TempDir::new().unwrap(), _data }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    /// Loads table `t`.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spatedb"));
        command.env_clear().current_dir(self.files.path()).stdin(Stdio::null());
        command.args(["load", "-d", &format!("postgresql://postgres@{}", self.server.address), "--table", "t"]);
        command.args(arguments.split_whitespace());
        command
    }

    fn finish(mut command: Command) -> Finished {
        let output = command.output().unwrap();
        let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        Finished { code: output.status.code().unwrap(), said }
    }

    fn load(&self, content: impl AsRef<[u8]>, arguments: &str) -> Finished {
        fs::write(self.path("in"), content).unwrap();
        Self::finish(self.command(&format!("in {arguments}")))
    }

    fn create(&mut self, content: impl AsRef<[u8]>, arguments: &str) -> Finished {
        self.client.run("DROP TABLE IF EXISTS t");
        self.load(content, &format!("--create {arguments}"))
    }

    fn define(&mut self, columns: &str) {
        self.client.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t ({columns})"));
    }

    /// Each as a row literal, in which NULL and the empty string differ.
    fn rows(&mut self) -> Vec<String> {
        self.client.run("SELECT t::text FROM t")
    }

    fn columns(&mut self) -> String {
        let sql = "SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
                   WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum";
        self.client.run(sql).join(", ")
    }
}

/// Enough rows that what follows them is beyond the first plan's sample.
fn many(row: impl Fn(usize) -> String) -> String {
    (1..=3000).map(|number| format!("{},{:x<100}\n", row(number), "")).collect()
}
