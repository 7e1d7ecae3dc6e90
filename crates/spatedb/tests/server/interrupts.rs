//! Terminations and time limits reach a connection that is never in one long statement.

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
    (0..2000).for_each(|_| client.send_query("INSERT INTO t VALUES (1)"));
    client.flush();
    witness.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
    let mut count = || witness.run("SELECT count(*) FROM t")[0].parse::<u32>().unwrap();
    let by_then = count();
    while client.receive() != Reply::Closed {}
    assert!(count() <= by_then + 1);
}

#[test]
fn a_script_of_short_statements_runs_out_of_time() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE t (a int)");
    client.run("SET transaction_timeout = 1");
    assert_eq!(client.query(&"INSERT INTO t VALUES (1);".repeat(1000)).unwrap_err().state(), "25P04");
}

#[test]
fn a_pipeline_of_short_statements_runs_out_of_time() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE t (a int)");
    client.run("SET transaction_timeout = 1");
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
