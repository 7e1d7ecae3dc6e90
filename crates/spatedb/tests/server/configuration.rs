//! Configuration files, `ALTER SYSTEM`, and reloading.

use std::fs;

use rustix::process::Signal;
use spatedb_testclient::Client;
use tempfile::TempDir;

use crate::process::{Process, refusal};

fn origin(client: &mut Client, name: &str) -> String {
    client
        .run(&format!("SELECT setting, source, sourceline, pending_restart FROM pg_settings WHERE name = '{name}'"))
        .remove(0)
}

#[test]
fn each_source_overrides_those_before_it() {
    let directory = TempDir::new().unwrap();
    let (data, file) = (directory.path().join("data"), directory.path().join("main.conf"));
    fs::write(
        &file,
        "# Timeouts\nlock_timeout = 1\nidle_session_timeout 1h\ninclude 'more.conf'\napp.mood = 'it''s on'\n",
    )
    .unwrap();
    fs::write(directory.path().join("more.conf"), "statement_timeout = 1h\nwork_mem = 1MB\n").unwrap();
    let arguments = ["--config", file.to_str().unwrap(), "-c", "work_mem=3MB"];
    let process = Process::start(&data, &arguments);
    for change in ["lock_timeout = 2", "work_mem = '2MB'", "max_connections = 7"] {
        process.connect().run(&format!("ALTER SYSTEM SET {change}"));
    }
    process.connect().run("ALTER DATABASE postgres SET statement_timeout = '2h'");
    process.stop(Signal::KILL);

    let process = Process::start(&data, &arguments);
    let client = &mut process.connect();
    assert_eq!(origin(client, "idle_session_timeout"), "3600000|configuration file|3|f");
    assert_eq!(origin(client, "lock_timeout"), "2|configuration file|3|f");
    assert_eq!(origin(client, "work_mem"), "3072|command line||f");
    assert_eq!(origin(client, "statement_timeout"), "7200000|database||f");
    assert_eq!(client.run("SHOW app.mood; SHOW max_connections"), ["it's on", "7"]);
}

#[test]
fn a_reload_reaches_open_connections_and_spares_what_they_have_set() {
    let (directory, process) = Process::fresh(&[]);
    let (mut admin, mut busy) = (process.connect(), process.connect());
    busy.run("SET lock_timeout = 5; BEGIN; SET LOCAL work_mem = 64");
    let file = directory.path().join("spatedb.conf");
    fs::write(&file, "lock_timeout = 6\nwork_mem = 128\nTimeZone = 'Asia/Tokyo'\nmax_connections = 9\n").unwrap();
    process.signal(Signal::HUP);
    while busy.run("SHOW TimeZone") != ["Asia/Tokyo"] {}
    assert_eq!(busy.run("SHOW work_mem; COMMIT; SHOW work_mem; SHOW lock_timeout"), ["64kB", "128kB", "5ms"]);
    assert_eq!(
        busy.run("RESET ALL; SHOW lock_timeout; SELECT 'epoch'::timestamptz"),
        ["6ms", "1970-01-01 09:00:00+09"]
    );
    assert_eq!(origin(&mut busy, "max_connections"), "1000|default||t");

    fs::write(&file, "lock_timeout = 7\nwork_mem = lots\n").unwrap();
    admin.run("SELECT pg_reload_conf()");
    assert_eq!(admin.run("SHOW lock_timeout"), ["6ms"], "a file with a fault changes nothing");

    fs::remove_file(&file).unwrap();
    admin.run("ALTER SYSTEM SET search_path = a, \"B c\"");
    admin.run("SELECT pg_reload_conf()");
    assert_eq!(admin.run("SHOW lock_timeout; SHOW search_path"), ["0", "a, \"B c\""]);
    assert_eq!(origin(&mut admin, "max_connections"), "1000|default||f");
    admin.run("ALTER SYSTEM RESET ALL");
    admin.run("SELECT pg_reload_conf()");
    assert_eq!(busy.run("SHOW search_path"), ["\"$user\", public"]);
}

#[test]
fn alter_system_writes_nothing_that_a_start_would_refuse() {
    let (directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    for (sql, state) in [
        ("ALTER SYSTEM SET work_mem = 'lots'", "22023"),
        ("ALTER SYSTEM SET nonsense = 1", "42704"),
        ("ALTER SYSTEM RESET nonsense", "42704"),
        ("ALTER SYSTEM SET \"a b.c\" = 1", "42602"),
        ("ALTER SYSTEM SET fsync = off", "55P02"),
        ("ALTER SYSTEM SET \"role\" = 'postgres'", "55P02"),
        ("ALTER SYSTEM SET app.x = E'1\\nport = 1'", "22023"),
        ("SELECT 1; ALTER SYSTEM SET work_mem = 64", "25001"),
        ("SET ssl = on", "55P02"),
    ] {
        assert_eq!(client.query(sql).unwrap_err().state(), state, "{sql}");
    }
    assert!(!directory.path().join("spatedb.auto.conf").exists());
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let directory = TempDir::new().unwrap();
    let (data, file) = (directory.path().join("data"), directory.path().join("bad.conf"));
    let arguments = ["--config", file.to_str().unwrap()];
    assert!(refusal(&data, &arguments).contains("could not read configuration file"));
    for (text, expected) in [
        ("\nwork_mem = 1 MB", "syntax error in line 2"),
        ("\n\nwork_men = 1MB", "line 3 of configuration file"),
        ("include 'bad.conf'", "more than 10 deep"),
    ] {
        fs::write(&file, text).unwrap();
        let complaint = refusal(&data, &arguments);
        assert!(complaint.contains(expected), "{complaint}");
    }
    assert!(!data.exists());
}
