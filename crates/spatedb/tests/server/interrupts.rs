//! Cancels, terminations and time limits reach a connection that is never in one long statement.

use spatedb_testclient::{Body, Client, Reply};

use crate::loads::start;
use crate::process::{Process, eventually};

fn first_error(client: &mut Client) -> String {
    loop {
        match client.receive() {
            Reply::Error(report) => return report.state().to_owned(),
            Reply::Closed => panic!("there was no error"),
            _ => {}
        }
    }
}

#[test]
fn the_statements_behind_a_termination_are_not_run() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, mut witness) = (process.connect(), process.connect());
    client.run("CREATE TABLE t (a int)");
    client.send_query("INSERT INTO t SELECT 1 WHERE NOT pg_terminate_backend(pg_backend_pid())");
    (0..20).for_each(|_| client.send_query("INSERT INTO t VALUES (1)"));
    assert_eq!(first_error(&mut client), "57P01");
    assert_eq!(witness.run("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn a_cancel_stops_a_script_of_short_statements() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE t (a bool)");
    let script = "INSERT INTO t VALUES (pg_cancel_backend(pg_backend_pid())); INSERT INTO t VALUES (true)";
    assert_eq!(client.query(script).unwrap_err().state(), "57014");
}

#[test]
fn a_transaction_of_short_statements_runs_out_of_time() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE t (a int); SET transaction_timeout = 1");
    client.send(b'P', Body::default().string("").string("INSERT INTO t VALUES (1)").int16(0));
    for _ in 0..1000 {
        client.send(b'B', Body::default().string("").string("").int16(0).int16(0).int16(0));
        client.send(b'E', Body::default().string("").int32(0));
    }
    client.send(b'S', Body::default());
    assert_eq!(first_error(&mut client), "25P04");
}

#[test]
fn a_copy_that_trickles_runs_out_of_time() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, mut witness) = (process.connect(), process.connect());
    client.run("CREATE TABLE t (a int); SET statement_timeout = 500");
    start(&mut client, "COPY t FROM STDIN", b"1\n");
    eventually(|| {
        client.send(b'd', Body::default().bytes(b"1\n"));
        client.flush();
        witness.run("SELECT 1 FROM pg_stat_progress_copy").is_empty().then_some(())
    });
    assert_eq!(first_error(&mut client), "57014");
}

#[test]
fn half_a_message_does_not_keep_a_transaction_open() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("SET idle_in_transaction_session_timeout = 500; BEGIN");
    client.send_bytes(b"Q\0\0\0\x20SELE");
    assert_eq!(first_error(&mut client), "25P03");
}
