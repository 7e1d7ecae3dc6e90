use std::fs;

use rustix::process::Signal;
use spatedb_client::Config;

use super::*;
use crate::monitoring::metric_of;
use crate::process::eventually;
use crate::process::{refusal, serve};

const ROWS: &str = "SELECT count(*), sum(a) FROM t";

#[test]
fn a_backup_at_the_minimal_level_is_restored_as_it_was() {
    let site = Site::new();
    let server = Process::start(&site.path("data"), &[]);
    let mut client = server.connect();
    client.run("CREATE TABLE t (a int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 50000)");
    client.run("BEGIN; DELETE FROM t WHERE a < 100");
    let back_up = ["backup", "backup", "-d", &url(&server, "postgres")];
    let printed = site.run(&back_up).unwrap();
    client.run("COMMIT");

    site.refuses(&back_up, "already holds");
    assert_eq!(site.run(&["check", "-D", "backup"]), Ok(printed));
    assert!(refusal(&site.path("backup"), &[]).contains("holds a backup"));
    site.refuses(&["restore", "backup", "-D", "data"], "in use");
    site.refuses(&["restore", "absent", "-D", "new"], "there is no backup in \"absent\"");
    site.refuses(&["restore", "backup", "-D", "new", "--archive", "ftp://host"], "invalid archive location");
    site.run(&["restore", "backup", "-D", "new"]).unwrap();
    assert_eq!(site.start("new", &[]).connect().run(ROWS), ["50000|1250025000"]);
}

#[test]
fn an_archive_that_is_down_shows_and_loses_nothing() {
    let site = Site::new();
    let location = setting("archive_location", &site.path("archive"));
    assert!(refusal(&site.path("data"), &["-c", &location]).contains("needs \"wal_level\" to be \"replica\""));
    assert!(!site.path("data").exists());
    let server = site.start("data", &["-c", &location, "--http", "0"]);
    let mut client = server.connect();
    site.run(&["backup", "backup", "-d", &url(&server, "postgres")]).unwrap();
    client.run("CREATE TABLE t AS SELECT generate_series(1, 50000) a");
    let [time, position] =
        ["clock_timestamp()", "pg_current_wal_lsn()"].map(|it| client.run(&format!("SELECT {it}")).remove(0));
    client.run("DELETE FROM t WHERE a > 3");
    client.run("CHECKPOINT");
    client.run("SELECT pg_switch_wal()");
    assert_eq!(client.run("SELECT archived_count, failed_count > 0 FROM pg_stat_archiver"), ["0|t"]);
    assert_eq!(metric_of(&server, "spatedb_archive_failing"), 1.0);
    assert!(metric_of(&server, "spatedb_archive_lag_bytes") > 100_000.0);

    fs::create_dir(site.path("archive")).unwrap();
    eventually(|| (metric_of(&server, "spatedb_archive_failing") == 0.0).then_some(()));
    client.run("SELECT pg_switch_wal()");
    server.stop(Signal::KILL);
    let restore = |name, target: &[&str]| {
        let arguments = [&["restore", "backup", "-D", name, "--archive", "archive"], target].concat();
        site.run(&arguments).map(|_| site.start(name, &[]).connect().run(ROWS).remove(0))
    };
    assert_eq!(restore("end", &[]).unwrap(), "3|6");
    assert_eq!(restore("time", &["--to-time", &time]).unwrap(), "50000|1250025000");
    assert_eq!(restore("position", &["--to-lsn", &position]).unwrap(), "50000|1250025000");
    assert!(restore("late", &["--to-time", "2999-01-01 00:00Z"]).unwrap_err().contains("ends before the target"));
    assert!(refusal(&site.path("late"), &[]).contains("unfinished"));

    let objects = fs::read_dir(site.path("archive")).unwrap().map(|entry| entry.unwrap().path());
    let last = objects.filter(|path| path.extension().unwrap() == "log").max().unwrap();
    fs::write(&last, "").unwrap();
    assert!(restore("late", &[]).unwrap_err().contains("in the archive is damaged"));
    fs::remove_file(&last).unwrap();
    assert!(restore("late", &[]).unwrap_err().contains("is missing from the archive"));
}

#[test]
fn copying_takes_a_login_and_the_replication_attribute() {
    let site = Site::new();
    let mut command = serve(&site.path("data"), &["--auth", "scram-sha-256", "--tls", "required"]);
    let server =
        Process::spawn(command.args(REPLICA).args(["-c", "max_wal_senders=2"]).env("SPATEDB_PASSWORD", "first"));
    let config = |user| Config::parse(&url(&server, user)).unwrap();
    let mut admin = config("postgres:first").connect().unwrap();
    admin.execute("CREATE ROLE ann LOGIN PASSWORD 'secret'").unwrap();
    admin.execute("CREATE DATABASE ann").unwrap();
    let (right, wrong) = (url(&server, "ann:secret"), url(&server, "ann:wrong"));
    site.refuses(&["backup", "backup", "-d", &right], "permission denied to start WAL sender");
    assert!(
        refusal(&site.path("standby"), &["--standby-of", &right]).contains("permission denied to start WAL sender")
    );
    let mut ann = config("ann:secret").connect().unwrap();
    for call in ["pg_switch_wal()", "pg_drop_replication_slot('standby')"] {
        assert_eq!(&*ann.execute(&format!("SELECT {call}")).unwrap_err().code, "42501");
    }

    admin.execute("ALTER ROLE ann REPLICATION").unwrap();
    site.refuses(&["backup", "backup", "-d", &wrong], "password authentication failed");
    site.refuses(&["backup", "backup", "-d", &format!("{right}?sslmode=disable")], "requires TLS");
    assert!(!site.path("backup").exists());
    site.run(&["backup", "backup", "-d", &right]).unwrap();
    let standby = site.start("standby", &["--standby-of", &right]);
    let streaming = "SELECT usename || state FROM pg_stat_replication WHERE flush_lsn IS NOT NULL";
    assert_eq!(eventually(|| admin.query_value(streaming).unwrap()), "annstreaming");
    assert_eq!(ann.query_value("SELECT flush_lsn FROM pg_stat_replication"), Ok(None));
    assert!(!standby.log().contains("secret"));

    let mut replication = config("ann:secret");
    replication.set_parameter("replication", "true");
    let mut second = eventually(|| replication.connect().ok());
    assert!(replication.connect().err().unwrap().message.contains("max_wal_senders"));
    assert_eq!(&*second.execute("SELECT 1").unwrap_err().code, "0A000");
}
