//! Clients that stall, babble or ask for too much cost their own connections and nothing else.

use spatedb_testclient::{Body, Client, PROTOCOL_VERSION, Reply};

use crate::process::Process;

const PASSWORDS: [&str; 2] = ["--auth", "scram-sha-256"];
const USER: (&str, &str) = ("user", "postgres");

fn tls_request() -> Body {
    Body::default().int32((1234 << 16) | 5679)
}

fn challenged(process: &Process) -> Client {
    let mut client = Client::dial(process.address);
    client.send_startup(PROTOCOL_VERSION, &[USER]);
    assert_eq!(client.receive(), Reply::Challenge(10, "SCRAM-SHA-256\0\0".into()));
    client
}

fn last_words(client: &mut Client) -> String {
    let state = client.outcome().unwrap_err().state().to_owned();
    assert_eq!(client.receive(), Reply::Closed);
    state
}

#[test]
fn a_login_that_stalls_at_any_step_is_ended() {
    let (_directory, process) = Process::fresh(&[&PASSWORDS[..], &["-c", "authentication_timeout=1"]].concat());
    let mut clients = [Client::dial(process.address), Client::dial(process.address), challenged(&process)];
    clients[1].send_bytes(&[0, 0, 0, 40, 0, 3]);
    clients[1].flush();
    assert_eq!(clients.each_mut().map(last_words), ["57014"; 3]);
}

#[test]
fn nothing_large_and_no_statement_is_taken_before_login() {
    let (_directory, process) = Process::fresh(&PASSWORDS);
    let mut clients = [Client::dial(process.address), challenged(&process), challenged(&process), challenged(&process)];
    clients[0].send_bytes(&10_001_u32.to_be_bytes());
    clients[1].send_bytes(b"p\0\x01\0\0");
    clients[2].send_query("SELECT 1");
    clients[3].send(b'p', Body::default().string("a password in the clear"));
    assert_eq!(clients.each_mut().map(last_words), ["08P01"; 4]);
}

#[test]
fn bytes_sent_ahead_of_a_tls_handshake_are_not_taken_for_encrypted_ones() {
    let (_directory, process) = Process::fresh(&["--tls", "on"]);
    let mut client = Client::dial(process.address);
    client.send_packet(tls_request());
    client.send_startup(PROTOCOL_VERSION, &[USER]);
    assert_eq!(last_words(&mut client), "08P01");
}

#[test]
fn no_damaged_login_gets_in_or_faults_the_server() {
    let (_directory, process) = Process::fresh(&PASSWORDS);
    let framed = |kind: &[u8], body: &[u8]| [kind, &(body.len() as u32 + 4).to_be_bytes(), body].concat();
    let login = [
        framed(b"", b"\0\x03\0\0user\0postgres\0options\0-c a.b=c\0replication\0on\0\0"),
        framed(b"p", b"SCRAM-SHA-256\0\0\0\0\x0bn,,n=,r=abc"),
        framed(b"p", b"c=biws,r=abc,p=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="),
    ];
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut bytes = login.concat();
        for _ in 0..dice.usize(1..4) {
            let at = dice.usize(..bytes.len());
            match dice.u8(..3) {
                0 => bytes[at] = dice.u8(..),
                1 => bytes.insert(at, dice.u8(..)),
                _ => bytes.truncate(at + 1),
            }
        }
        let mut client = Client::dial(process.address);
        client.send_bytes(&bytes);
        client.stop_sending();
        for reply in client.until_ready() {
            let is_fault = matches!(&reply, Reply::Error(report) if report.state() == "XX000");
            assert!(reply != Reply::Authenticated && !is_fault, "{reply:?} to {bytes:?}");
        }
    }
}

#[test]
fn a_message_over_the_limit_ends_its_connection_but_copy_data_has_no_limit() {
    let (_directory, process) = Process::fresh(&["-c", "max_message_size=16kB"]);
    let mut client = process.connect();
    client.send_query("CREATE TABLE t (n int); COPY t FROM STDIN");
    client.send(b'd', Body::default().bytes("1\n".repeat(20_000).as_bytes()));
    client.send(b'c', Body::default());
    assert_eq!(client.outcome(), Ok(Vec::new()));
    client.send_bytes(b"Q\0\x01\0\0");
    assert_eq!(last_words(&mut client), "54000");
}

/// Takes a lock, and then asks for far more than the sockets' buffers hold.
fn stop_reading(process: &Process) -> Client {
    let mut deaf = process.connect();
    deaf.run("SELECT pg_advisory_lock(1)");
    deaf.send_query("SELECT repeat('x', 100000) FROM generate_series(1, 1000000)");
    deaf
}

#[test]
fn a_client_that_never_reads_holds_up_nobody_and_can_be_ended() {
    let (_directory, process) = Process::fresh(&[]);
    let (deaf, mut other) = (stop_reading(&process), process.connect());
    other.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1); CHECKPOINT");
    other.run(&format!("SELECT pg_terminate_backend({}); SELECT pg_advisory_lock(1)", deaf.process_id));
    let _deaf = (drop(other), stop_reading(&process));
    assert!(process.stop(rustix::process::Signal::TERM).success());
}

#[test]
fn a_client_that_never_reads_can_be_timed_out() {
    let (_directory, process) = Process::fresh(&["-c", "tcp_user_timeout=200ms"]);
    let _deaf = stop_reading(&process);
    assert_eq!(process.connect().run("SELECT 1 FROM pg_advisory_lock(1)"), ["1"]);
}

#[test]
fn half_a_message_commits_nothing() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut client, mut other) = (process.connect(), process.connect());
    other.run("CREATE TABLE t (n int PRIMARY KEY)");
    client.run("BEGIN; INSERT INTO t VALUES (1)");
    client.send_bytes(b"Q\0\0\0\x20COMMIT\0");
    client.stop_sending();
    assert_eq!(other.run("INSERT INTO t VALUES (1) RETURNING n"), ["1"]);
}
