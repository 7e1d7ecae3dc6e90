//! The metrics, the HTTP server's limits, and the log. The page itself is tested in a browser, in `tests/clients`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use rustix::process::Signal;
use serde_json::Value;
use spatedb_testclient::Client;

use crate::process::{Process, eventually, refusal};

fn http_address(server: &Process) -> Option<SocketAddr> {
    server.log().split_once("http://")?.1.split('/').next()?.parse().ok()
}

fn exchange(address: SocketAddr, request: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn get(address: SocketAddr, path: &str) -> String {
    let response = exchange(address, &format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n"));
    assert!(response.starts_with("HTTP/1.1 200"), "{response}");
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

fn metric(text: &str, name: &str) -> f64 {
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}

pub fn metric_of(server: &Process, name: &str) -> f64 {
    metric(&get(http_address(server).unwrap(), "/metrics"), name)
}

#[test]
fn metrics_count_the_work_and_outlast_connections_and_resets() {
    let (_directory, server) = Process::fresh(&["--http", "0"]);
    let (http, mut admin) = (http_address(&server).unwrap(), server.connect());
    admin.run("CREATE DATABASE \"a\"\"\\\nb\"");
    let before = get(http, "/metrics");

    let mut client = Client::connect(server.address, "a\"\\\nb");
    client.run("CREATE TABLE t (n int)");
    (0..10).for_each(|_| drop(client.run("INSERT INTO t VALUES (1), (2)")));
    client.query("SELECT 1 / 0").unwrap_err();
    client.run("SELECT pg_stat_reset(), spate_stat_reset()");
    drop(client);
    eventually(|| (admin.run("SELECT FROM pg_stat_activity").len() == 1).then_some(()));

    let after = get(http, "/metrics");
    let rise = |name| metric(&after, name) - metric(&before, name);
    assert_eq!(rise(r#"spatedb_commits_total{database="a\"\\\nb"}"#), 12.0);
    assert_eq!(rise(r#"spatedb_rollbacks_total{database="a\"\\\nb"}"#), 1.0);
    assert_eq!(rise(r#"spatedb_rows_total{database="a\"\\\nb",action="inserted"}"#), 20.0);
    assert_eq!(rise("spatedb_commit_seconds_count"), 11.0);
    assert_eq!(rise(r#"spatedb_commit_seconds_bucket{le="+Inf"}"#), 11.0);
    assert!(rise("spatedb_log_bytes_total") > 0.0 && rise("spatedb_commit_seconds_sum") > 0.0);
    assert!(rise(r#"spatedb_client_wait_seconds_total{name="LogFlush",kind="IO"}"#) > 0.0);
}

#[test]
fn commits_whose_replies_go_out_together_are_each_timed() {
    let (_directory, server) = Process::fresh(&["--http", "0"]);
    let mut clients: Vec<_> = (0..40).map(|_| server.connect()).collect();
    clients[0].run("CREATE TABLE t (n int)");
    let before = metric_of(&server, "spatedb_commit_seconds_count");
    for _ in 0..10 {
        clients.iter_mut().for_each(|client| client.send_query("INSERT INTO t VALUES (1)"));
        clients.iter_mut().for_each(|client| drop(client.outcome().unwrap()));
    }
    assert_eq!(metric_of(&server, "spatedb_commit_seconds_count") - before, 400.0);
}

#[test]
fn the_status_names_the_blocker_and_shows_no_statement_or_value() {
    let (_directory, server) = Process::fresh(&["--http", "127.0.0.1:0"]);
    let (mut holder, mut waiter) = (server.connect(), server.connect());
    holder.run("BEGIN; SELECT pg_advisory_xact_lock(987654321), 'confidential'");
    waiter.send_query("SELECT pg_advisory_xact_lock(987654321), 'confidential'");
    let status =
        eventually(|| Some(get(http_address(&server).unwrap(), "/status.json")).filter(|it| it.contains("blockers")));
    assert!(status.contains(&format!(r#""blockers":[{}]"#, holder.process_id)), "{status}");
    assert!(!status.contains("confidential") && !status.contains("987654321"), "{status}");
}

#[test]
fn http_is_off_unless_asked_for_and_refuses_what_it_does_not_serve() {
    let (directory, server) = Process::fresh(&[]);
    assert_eq!(http_address(&server), None);
    server.stop(Signal::TERM);
    assert!(refusal(directory.path(), &["--http", "70000"]).contains("could not serve HTTP on \"70000\""));

    let server = Process::start(directory.path(), &["--http", "0"]);
    let http = http_address(&server).unwrap();
    let _silent = TcpStream::connect(http).unwrap();
    for (request, status) in [
        ("POST /metrics HTTP/1.1\r\n\r\n", "405"),
        ("GET /../control HTTP/1.1\r\n\r\n", "404"),
        ("GET / HTTP/1.1\r\nHost: elsewhere.example:80\r\n\r\n", "403"),
        ("GET / HTTP/1.1\r\nHost: [::1]\r\n\r\n", "200"),
        ("GET /status.json?after=x HTTP/1.1\r\nHost: localhost:1\r\n\r\n", "200"),
        ("\0\0\0\x08 not HTTP", "400"),
        (&format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(40_000)), "431"),
    ] {
        assert_eq!(&exchange(http, request)[9..12], status, "{request:.40}");
    }
    assert!(exchange(http, "HEAD / HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n"));
}

/// The log of a slow statement, a wait for a lock, and a password.
fn logged(destination: &str) -> String {
    let (_directory, server) = Process::fresh(&["-c", &format!("log_destination={destination}")]);
    let (mut holder, mut waiter) = (server.connect(), server.connect());
    holder.run("SET log_min_duration_statement = '1h'; CREATE TABLE t (n int)");
    holder.run("BEGIN; LOCK t");
    waiter.run("SET log_lock_waits = on; SET deadlock_timeout = 5; SET log_min_duration_statement = 5");
    waiter.send_query("SELECT n\nFROM t -- \x1b[2J");
    eventually(|| server.log().contains("still waiting").then_some(()));
    holder.run("COMMIT");
    waiter.outcome().unwrap();
    waiter.run("SET log_min_duration_statement = 0");
    waiter.run("SET app.password = 'hunter2'");
    waiter.run("RESET ALL");
    let log = server.log();
    assert!(log.contains("SET app.password") && !log.contains("hunter2") && !log.contains("LOCK t"), "{log}");
    log
}

#[test]
fn the_text_log_has_one_line_for_each_slow_statement_and_lock_wait() {
    let log = logged("stderr");
    let lines: Vec<_> =
        log.lines().filter(|line| line.ends_with(r#"statement="SELECT n\nFROM t -- \u001b[2J""#)).collect();
    let expected = ["still waiting for AccessShareLock on relation", "acquired AccessShareLock", "LOG: duration: "];
    assert!(lines.len() == 3 && lines.iter().zip(expected).all(|(line, part)| line.contains(part)), "{log}");
}

#[test]
fn every_line_of_the_json_log_is_an_object() {
    let entries: Vec<Value> = logged("jsonlog").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let wait = entries.iter().find(|entry| entry["blocked_by"].is_string()).unwrap();
    assert_eq!([&wait["error_severity"], &wait["user"], &wait["dbname"]], ["LOG", "postgres", "postgres"]);
    assert_eq!(wait["statement"], "SELECT n\nFROM t -- \x1b[2J");
    assert!(wait["pid"].is_u64());
}
