//! The connection that the commands share.

use std::thread;
use std::time::Duration;

use spatedb_client::{Config, Connection, Result};

use crate::process::Process;

fn connect(server: &Process, query: &str) -> Result<Connection> {
    Config::parse(&format!("postgresql://postgres@{}/postgres?{query}", server.address))?.connect()
}

#[test]
fn queries_and_copies() {
    let (_directory, server) = Process::fresh(&[]);
    let mut connection = connect(&server, "options=-c%20search_path%3Dpublic").unwrap();
    assert_eq!(connection.query("SHOW search_path").unwrap(), [[Some("public".to_owned())]]);
    assert_eq!(connection.execute("CREATE TABLE t (a int, b text)").unwrap(), "CREATE TABLE");

    let mut copy = connection.copy_in("COPY t FROM STDIN").unwrap();
    copy.send(b"1\t\\N\n2\tx\n").unwrap();
    assert_eq!(copy.finish(), Ok(2));

    let mut copy = connection.copy_in("COPY t FROM STDIN").unwrap();
    let error = std::iter::repeat_with(|| copy.send(&b"no\tx\n".repeat(10_000))).find_map(Result::err).unwrap();
    assert_eq!(&*error.code, "22P02");
    assert_eq!(&*connection.copy_in("COPY t FROM STDIN").unwrap().abort("enough").code, "57014");

    let mut copy = connection.copy_out("COPY t TO STDOUT").unwrap();
    let mut received = Vec::new();
    while let Some(bytes) = copy.receive().unwrap() {
        received.extend_from_slice(bytes);
    }
    assert_eq!(received, b"1\t\\N\n2\tx\n");
    assert_eq!(connection.query_value("SELECT b FROM t WHERE a = 1"), Ok(None));
}

#[test]
fn cancels() {
    let (_directory, server) = Process::fresh(&[]);
    let mut connection = connect(&server, "").unwrap();
    let canceller = connection.canceller();
    let sleeper = thread::spawn(move || connection.execute("SELECT pg_sleep(600)"));
    while !sleeper.is_finished() {
        canceller.cancel().unwrap();
        thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(&*sleeper.join().unwrap().unwrap_err().code, "57014");
}

#[test]
fn refuses_to_do_less_than_was_asked() {
    let (_directory, server) = Process::fresh(&[]);
    let refusal = |query| connect(&server, query).err().unwrap().message;
    assert!(refusal("channel_binding=require").starts_with("channel binding is required"));
    assert!(refusal("sslmode=verify-ca&sslrootcert=/absent").starts_with("root certificate file"));
    assert_eq!(refusal("sslcrl=list"), "connection option \"sslcrl\" is not supported");
}
