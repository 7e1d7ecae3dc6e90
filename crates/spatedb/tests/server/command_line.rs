//! Starting, stopping, and refusing to start.

use std::fs;
use std::process::Command;

use rustix::process::Signal;
use spatedb_testclient::Client;
use tempfile::TempDir;

use crate::process::{Process, refusal};

#[test]
fn commits_survive_every_way_of_stopping_and_open_transactions_do_not() {
    let directory = TempDir::new().unwrap();
    let data = directory.path().join("made/on/demand");
    let mut process = Process::start(&data, &[]);
    process.connect().run("CREATE TABLE t (n int PRIMARY KEY)");
    for (round, signal) in [Signal::TERM, Signal::INT, Signal::KILL].into_iter().enumerate() {
        let (mut committer, mut dawdler) = (process.connect(), process.connect());
        dawdler.run("BEGIN; INSERT INTO t VALUES (-1)");
        committer.run(&format!("INSERT INTO t VALUES ({round})"));
        assert_eq!(process.stop(signal).success(), signal != Signal::KILL);
        if signal != Signal::KILL {
            assert_eq!(dawdler.outcome().unwrap_err().state(), "57P01");
        }
        process = Process::start(&data, &[]);
    }
    assert_eq!(process.connect().run("SELECT n FROM t ORDER BY n"), ["0", "1", "2"]);
}

#[test]
fn shutdown_does_not_wait_for_a_statement() {
    let (_directory, process) = Process::fresh(&[]);
    let mut sleeper = process.connect();
    sleeper.send_query("SELECT pg_sleep(1000)");
    assert!(process.stop(Signal::TERM).success());
    assert_eq!(sleeper.outcome().unwrap_err().state(), "57P01");
}

#[test]
fn the_log_can_live_elsewhere_and_is_found_again() {
    let directory = TempDir::new().unwrap();
    let (data, log) = (directory.path().join("data"), directory.path().join("log"));
    let process = Process::start(&data, &["--wal-dir", log.to_str().unwrap()]);
    process.connect().run("CREATE TABLE t (n int); INSERT INTO t VALUES (7)");
    process.stop(Signal::KILL);
    assert_ne!(fs::read_dir(&log).unwrap().count(), 0);
    assert_eq!(Process::start(&data, &[]).connect().run("SELECT n FROM t"), ["7"]);
}

#[test]
fn a_directory_or_a_port_in_use_is_refused() {
    let (directory, process) = Process::fresh(&[]);
    let complaint = refusal(directory.path(), &[]);
    assert!(complaint.contains("in use"), "{complaint}");

    let (elsewhere, port) = (directory.path().join("elsewhere"), process.address.port().to_string());
    let complaint = refusal(&elsewhere, &["-p", &port]);
    assert!(complaint.contains(&format!("could not listen on port {port}")), "{complaint}");
    assert!(!elsewhere.exists());
    assert_eq!(process.connect().run("SELECT 1"), ["1"]);
}

#[test]
fn a_directory_that_holds_something_else_is_left_alone() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("thesis.txt"), "only copy").unwrap();
    let complaint = refusal(directory.path(), &[]);
    assert!(complaint.contains(directory.path().to_str().unwrap()), "{complaint}");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn bad_settings_are_refused_before_anything_is_made() {
    let directory = TempDir::new().unwrap();
    let data = directory.path().join("data");
    for (setting, expected) in [
        ("shared_bufers=1GB", "unrecognized configuration parameter \"shared_bufers\""),
        ("shared_buffers=lots", "invalid value for parameter \"shared_buffers\""),
        ("checkpoint_timeout=1s", "outside the valid range"),
        ("fsync=off", "cannot be changed"),
        ("wal_level", "expected NAME=VALUE"),
    ] {
        let complaint = refusal(&data, &["-c", setting]);
        assert!(complaint.contains(expected), "{complaint}");
    }
    assert!(!data.exists());
}

#[test]
fn settings_take_effect() {
    let (_directory, process) =
        Process::fresh(&["-c", "max_connections=1", "-c", "max-wal-size=2048", "-c", "work_mem=1GB"]);
    let mut client = process.connect();
    assert_eq!(client.run("SHOW max_wal_size; SET work_mem = 64; RESET ALL; SHOW work_mem"), ["2GB", "1GB"]);
    let turned_away = Client::connect_with(process.address, &[("user", "postgres")]).err().unwrap();
    assert_eq!(turned_away.state(), "53300");
}

#[test]
fn bench_says_how_to_get_pgbench() {
    let directory = TempDir::new().unwrap();
    let mut bench = Command::new(env!("CARGO_BIN_EXE_spatedb"));
    let output = bench.arg("bench").current_dir(&directory).env("PATH", directory.path()).output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && complaint.contains("apt install postgresql"), "{complaint}");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}
