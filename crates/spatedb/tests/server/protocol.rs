//! Start-up, COPY's messages, and clients that break the rules. Orderly exchanges are tested by the SQL scripts.

use spatedb_testclient::{Body, Client, PROTOCOL_VERSION, Reply};

use crate::process::Process;

const TLS_REQUEST: i32 = (1234 << 16) | 5679;
const USER: (&str, &str) = ("user", "postgres");

fn states(replies: &[Reply]) -> Vec<(&str, &str)> {
    let reports = replies.iter().filter_map(|reply| if let Reply::Error(report) = reply { Some(report) } else { None });
    reports.map(|report| (report.severity(), report.state())).collect()
}

#[test]
fn start_up_declines_tls_and_newer_versions_and_goes_on() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = Client::dial(process.address);
    client.send_packet(Body::default().int32(TLS_REQUEST));
    assert_eq!(client.receive_byte(), b'N');
    let options = ("options", r"-c work_mem=2MB --application-name=two\ words -clock_timeout=1");
    client.send_startup(PROTOCOL_VERSION + 2, &[USER, options, ("lock_timeout", "2"), ("_pq_.novelty", "on")]);
    let replies = client.until_ready();
    assert_eq!(
        replies[0],
        Reply::Negotiate { version: PROTOCOL_VERSION, unknown_options: vec!["_pq_.novelty".into()] }
    );
    for (name, value) in [("application_name", "two words"), ("standard_conforming_strings", "on"), ("TimeZone", "UTC")]
    {
        assert!(replies.contains(&Reply::Setting { name: name.into(), value: value.into() }), "{name}");
    }
    assert_eq!(client.run("RESET ALL; SHOW work_mem; SHOW lock_timeout"), ["2MB", "2ms"]);
}

#[test]
fn bad_logins_are_told_why() {
    let (_directory, process) = Process::fresh(&[]);
    for (parameters, state) in [
        (&[][..], "28000"),
        (&[("user", "nobody"), ("database", "postgres")], "28000"),
        (&[USER, ("database", "nowhere")], "3D000"),
        (&[USER, ("nonsense", "1")], "42704"),
        (&[USER, ("options", "-c work_mem")], "42601"),
        (&[USER, ("replication", "database")], "0A000"),
    ] {
        let report = Client::connect_with(process.address, parameters).err().unwrap();
        assert_eq!((report.severity(), report.state()), ("FATAL", state), "{parameters:?}");
    }
    let mut ancient = Client::dial(process.address);
    ancient.send_startup(2 << 16, &[USER]);
    assert_eq!(states(&ancient.until_ready()), [("FATAL", "0A000")]);
}

#[test]
fn a_malformed_body_fails_its_request_and_a_malformed_frame_ends_the_connection() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    let bind = || Body::default().string("").string("").int16(0);
    for (kind, body) in [
        (b'P', Body::default().bytes(b"unterminated")),
        (b'B', bind().int16(1).int32(i32::MAX)),
        (b'B', bind().int16(1).int32(-2)),
        (b'D', Body::default().bytes(b"X").string("")),
        (b'E', Body::default().string("").int32(0).bytes(b"surplus")),
    ] {
        client.send(kind, body);
        client.send(b'S', Body::default());
        assert_eq!(states(&client.until_ready()), [("ERROR", "08P01")]);
    }
    client.send(b'Q', Body::default().bytes(b"SELECT '\xff'\0"));
    assert_eq!(states(&client.until_ready()), [("ERROR", "22021")]);

    for frame in [b"?\0\0\0\x04", b"Q\0\0\0\x03", b"Q\x7f\xff\xff\xff", b"S\0\x01\0\0"] {
        let mut client = process.connect();
        client.send_bytes(frame);
        assert_eq!(states(&client.until_ready()), [("FATAL", "08P01")]);
    }
}

#[test]
fn random_messages_never_fault_the_server() {
    let (_directory, process) = Process::fresh(&[]);
    let pieces: [&[u8]; 9] =
        [b"\0", b"\0\0", b"\0\x01", b"\0\0\0\x01", b"\xff\xff\xff\xff", b"S", b"P", b"7", b"SELECT $1::int\0"];
    let (mut client, mut dice) = (process.connect(), fastrand::Rng::with_seed(1));
    for _ in 0..3000 {
        for _ in 0..dice.usize(1..4) {
            let body =
                (0..dice.usize(..9)).fold(Body::default(), |body, _| body.bytes(pieces[dice.usize(..pieces.len())]));
            client.send(dice.choice(*b"PBDECHdcf").unwrap(), body);
        }
        client.send(b'S', Body::default());
        let replies = client.until_ready();
        assert_eq!(replies.last(), Some(&Reply::Ready('I')), "{replies:?}");
        assert!(states(&replies).iter().all(|&(_, state)| state != "XX000"), "{replies:?}");
    }
}

#[test]
fn large_messages_pass_both_ways() {
    let (_directory, process) = Process::fresh(&[]);
    let text = "0123456789".repeat(300_000);
    assert!(process.connect().run(&format!("SELECT '{text}'")) == [text]);
}

#[test]
fn a_copy_ends_in_step_with_the_client_however_it_fails() {
    let (_directory, process) = Process::fresh(&[]);
    let mut client = process.connect();
    client.run("CREATE TABLE t (n int)");
    let data = |text: &str| (b'd', Body::default().bytes(text.as_bytes()));
    let bare = |kind| (kind, Body::default());
    for (messages, errors) in [
        (vec![data("1\n"), (b'f', Body::default().string("changed my mind"))], &[("ERROR", "57014")][..]),
        (vec![data("2\nx\n"), data("3\n"), bare(b'c')], &[("ERROR", "22P02")]),
        (vec![data("4"), bare(b'H'), bare(b'S'), data(""), data("2\n"), bare(b'c')], &[]),
        (vec![data("5\n"), (b'Q', Body::default().string("SELECT 1"))], &[("ERROR", "08P01")]),
    ] {
        client.send_query("COPY t FROM STDIN");
        assert_eq!(client.receive(), Reply::CopyIn);
        messages.into_iter().for_each(|(kind, body)| client.send(kind, body));
        assert_eq!(states(&client.until_ready()), errors);
    }
    assert_eq!(states(&client.until_ready()), [("FATAL", "08P01")]);
    assert_eq!(process.connect().run("SELECT n FROM t"), ["42"]);
}

#[test]
fn an_answer_does_not_wait_for_the_request_behind_it() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut holder, mut hasty) = (process.connect(), process.connect());
    holder.run("SELECT pg_advisory_lock(1)");
    hasty.send(b'Q', Body::default().string("SELECT inet_server_addr(), inet_server_port()"));
    hasty.send_query("SELECT 2 FROM pg_advisory_lock(1)");
    assert_eq!(hasty.outcome(), Ok(vec![format!("127.0.0.1|{}", process.address.port())]));
    drop(holder);
    assert_eq!(hasty.outcome(), Ok(vec!["2".into()]));
}

#[test]
fn a_cancel_needs_the_secret_and_is_forgotten_while_idle() {
    let (_directory, process) = Process::fresh(&[]);
    let (mut holder, mut waiter) = (process.connect(), process.connect());
    waiter.cancel();
    holder.run("SELECT pg_advisory_lock(1)");
    waiter.send_query("SELECT pg_advisory_lock(1)");
    while holder.run(&format!("SELECT pg_blocking_pids({})", waiter.process_id)) == ["{}"] {}
    waiter.secret ^= 1;
    waiter.cancel();
    drop(holder);
    assert_eq!(waiter.outcome(), Ok(vec![String::new()]));
}
