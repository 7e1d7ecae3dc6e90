//! Connections that prepare the same text share its executions, and must not be able to tell.

use spatedb_os::Core;
use spatedb_testclient::{Body, Client};

use crate::process::{Process, eventually};

/// The newest connection goes to the event loop that has the fewest, so each loop gets one of each crowd.
fn crowd(process: &Process, setup: &str) -> Vec<Client> {
    let mut clients: Vec<_> = (0..Core::count()).map(|_| process.connect()).collect();
    for client in &mut clients {
        client.run(setup);
    }
    clients
}

fn prepare(client: &mut Client, sql: &str) {
    client.send(b'C', Body::default().bytes(b"S").string("s"));
    client.send(b'P', Body::default().string("s").string(sql).int16(0));
    client.send(b'S', Body::default());
    client.outcome().unwrap();
}

fn execute(client: &mut Client) -> String {
    execute_with(client, &[])
}

/// The rows, or the SQLSTATE.
fn execute_with(client: &mut Client, arguments: &[&str]) -> String {
    let head = Body::default().string("").string("s").int16(0).int16(arguments.len() as i16);
    let bind = arguments.iter().fold(head, |body, text| body.int32(text.len() as i32).bytes(text.as_bytes()));
    client.send(b'B', bind.int16(0));
    client.send(b'E', Body::default().string("").int32(0));
    client.send(b'S', Body::default());
    client.outcome().map_or_else(|report| report.state().to_owned(), |rows| rows.join(","))
}

fn expect(crowd: &mut [Client], sql: &str, expected: &str) {
    for client in crowd {
        prepare(client, sql);
        assert_eq!(execute(client), expected, "{sql}");
    }
}

#[test]
fn the_same_text_keeps_its_own_meaning_in_each_connection() {
    let (_directory, process) = Process::fresh(&[]);
    let mut plain = crowd(&process, "");
    plain[0].run(
        "CREATE TABLE t AS SELECT 'public' AS v; CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 'other' AS v;
         CREATE ROLE stranger; CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT v FROM t'",
    );
    let mut others = Vec::new();
    for (setup, sql, usual, own) in [
        ("SET search_path = other", "SELECT v FROM t", "public", "other"),
        ("SET search_path = other", "SELECT public.f()", "public", "other"),
        ("CREATE TEMP TABLE t AS SELECT 'temp' AS v", "SELECT v FROM t", "public", "temp"),
        ("SET ROLE stranger", "SELECT v FROM t", "public", "42501"),
        ("SET datestyle = dmy", "SELECT extract(day FROM date '1/2/2003')", "2", "1"),
        ("SET timezone = 1", "SELECT extract(epoch FROM timestamptz '1970-01-01')::int", "0", "-3600"),
        ("SET bytea_output = escape", "SELECT 'a'::bytea::text", "\\x61", "a"),
        ("SET extra_float_digits = -13", "SELECT 1.234::float8::text", "1.234", "1.2"),
        ("SET my.v = 'own'", "SELECT coalesce(current_setting('my.v', true), 'none')", "none", "own"),
    ] {
        let mut other = crowd(&process, setup);
        expect(&mut plain, sql, usual);
        expect(&mut other, sql, own);
        expect(&mut plain, sql, usual);
        others.push(other);
    }
    for client in plain.iter_mut().chain(others.iter_mut().flatten()) {
        prepare(client, "SELECT pg_backend_pid()");
        assert_eq!(execute(client), client.process_id.to_string());
    }
}

#[test]
fn changes_to_definitions_reach_just_those_who_should_see_them() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut early, mut late) = (crowd(&process, ""), crowd(&process, ""));
    let define =
        |value| format!("CREATE OR REPLACE FUNCTION f() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT {value}'");
    early[0].run(&format!("CREATE TABLE t (n int DEFAULT 1); {}", define(1)));
    expect(&mut early, "SELECT f()", "1");
    late[0].run(&format!("BEGIN; {}", define(2)));
    expect(&mut late[..1], "SELECT f()", "2");
    expect(&mut early, "SELECT f()", "1");
    late[0].run("ROLLBACK");

    let insert = "INSERT INTO t DEFAULT VALUES RETURNING n";
    expect(&mut early, insert, "1");
    late[0].run("ALTER TABLE t ALTER n SET DEFAULT 2");
    expect(&mut late, insert, "2");
    assert!(early.iter_mut().all(|client| execute(client) == "2"));
}

#[test]
fn a_constant_that_reads_the_clock_is_not_shared() {
    let (_directory, process) = Process::fresh(&[]);
    let mut crowds = [(); 2].map(|()| crowd(&process, "BEGIN"));
    crowds.iter_mut().for_each(|crowd| expect(crowd, "SELECT timestamptz 'now' = now()", "t"));
}

#[test]
fn each_connection_counts_its_own_work() {
    let (_directory, process) = Process::fresh(&[]);
    let mut crowds = [(); 3].map(|()| crowd(&process, ""));
    crowds[0][0].run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)");
    crowds.iter_mut().for_each(|crowd| expect(crowd, "UPDATE t SET n = n + 1 WHERE id = 1", ""));
    let [gone, mut staying, mut last] = crowds;
    let count = 3 * gone.len() + 2 * staying.len();
    // Their counters are added up as they leave, so whatever went to them later would be lost.
    drop(gone);
    let connections = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'";
    eventually(|| (last[0].run(connections) == [(2 * staying.len()).to_string()]).then_some(()));
    assert!(staying.iter_mut().chain(&mut last).all(|client| execute(client).is_empty()));
    let counts = last[0].run("SELECT n, n_tup_upd, seq_scan + idx_scan >= n FROM t, pg_stat_user_tables");
    assert_eq!(counts, [format!("{count}|{count}|t")]);
}

#[test]
fn a_plan_for_a_wide_range_is_not_forced_on_those_with_narrow_ones() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut wide, mut narrow) = (crowd(&process, ""), crowd(&process, ""));
    wide[0].run(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT n * 7919 % 10007 FROM generate_series(1, 10000) n",
    );
    wide[0].run("ANALYZE t");
    let scans = wide.len();
    for (crowd, limit) in [(&mut wide, "10007"), (&mut narrow, "3")] {
        for client in crowd {
            prepare(client, "SELECT count(*) > 0 FROM t WHERE id < $1");
            assert_eq!(execute_with(client, &[limit]), "t");
        }
    }
    assert_eq!(wide[0].run("SELECT idx_scan FROM pg_stat_user_tables"), [scans.to_string()]);
}
