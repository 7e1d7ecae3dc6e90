//! Pipelines that block, sleep and notify, while their connections are cancelled, terminated and dropped. A lost
//! wake-up shows as a client that gets no reply.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use spatedb_testclient::Client;

use crate::process::{Process, eventually};

const WORKERS: u64 = 8;
const ROUNDS: u64 = 60;
const DEEPEST_PIPELINE: u64 = 8;

/// Each ends its turn in another way.
const TAILS: [&str; 7] = [
    "",
    "SELECT pg_sleep(0.001)",
    "SELECT count(*) FROM generate_series(1, 5000)",
    "SELECT repeat('x', 100000)",
    "LOCK tally IN SHARE MODE",
    "LISTEN news; NOTIFY news",
    "SET LOCAL synchronous_commit = off",
];

/// The transactions whose outcome a client was told.
#[derive(Default)]
struct Told {
    committed: BTreeSet<String>,
    failed: BTreeSet<String>,
}

fn connect(address: SocketAddr) -> Client {
    let attempt = || Client::connect_with(address, &[("user", "postgres"), ("application_name", "worker")]);
    std::iter::repeat_with(attempt).take(100).find_map(Result::ok).expect("not every login is terminated")
}

fn work(address: SocketAddr, worker: u64) -> Told {
    let (mut client, mut dice, mut told) = (connect(address), Rng::with_seed(worker), Told::default());
    for round in 0..ROUNDS {
        let first = (worker * ROUNDS + round) * DEEPEST_PIPELINE;
        let ids = first..first + dice.u64(1..=DEEPEST_PIPELINE);
        for id in ids.clone() {
            let (row, tail) = (dice.u8(..3), TAILS[dice.usize(..TAILS.len())]);
            client.send_query(&format!(
                "INSERT INTO done VALUES ({id}); UPDATE tally SET n = n + 1 WHERE id = {row}; {tail}"
            ));
        }
        let hears_all = dice.u8(..10) > 0
            && ids.into_iter().all(|id| match client.outcome() {
                Ok(_) => told.committed.insert(id.to_string()),
                Err(report) if matches!(report.state(), "57014" | "40P01") => told.failed.insert(id.to_string()),
                Err(report) if matches!(report.state(), "57P01" | "") => false,
                Err(report) => panic!("transaction {id}: {report:?}"),
            });
        if !hears_all {
            client = connect(address);
        }
    }
    told
}

#[test]
fn every_outcome_that_a_client_hears_is_true_and_nothing_is_left_behind() {
    let (_directory, process) = Process::fresh(&["-c", "deadlock_timeout=2"]);
    let (mut admin, mut dice, address) = (process.connect(), Rng::with_seed(0), process.address);
    admin.run("CREATE TABLE done (id int PRIMARY KEY); CREATE TABLE tally AS SELECT generate_series(0, 2) id, 0 n");
    let others = "FROM pg_stat_activity WHERE application_name = 'worker'";

    let workers: Vec<_> = (0..WORKERS).map(|worker| thread::spawn(move || work(address, worker))).collect();
    // A bounded number, so that it cannot keep rescuing a connection that has missed its wake-up.
    for _ in (0..200).take_while(|_| !workers.iter().all(|worker| worker.is_finished())) {
        let action = if dice.u8(..4) == 0 { "terminate" } else { "cancel" };
        admin.run(&format!("SELECT pg_{action}_backend(pid) {others} AND pid % 8 = {}", dice.u8(..8)));
        thread::sleep(Duration::from_millis(5));
    }
    let told: Vec<Told> = workers.into_iter().map(|worker| worker.join().unwrap()).collect();

    eventually(|| admin.run(&format!("SELECT {others}")).is_empty().then_some(()));
    assert_eq!(admin.run("SELECT pid FROM pg_locks WHERE pid <> pg_backend_pid()"), [""; 0]);
    let done: BTreeSet<String> = admin.run("TABLE done").into_iter().collect();
    assert!(told.iter().all(|told| !told.committed.is_empty() && told.committed.is_subset(&done)));
    assert!(told.iter().all(|told| told.failed.is_disjoint(&done)));
    assert_eq!(admin.run("SELECT sum(n) FROM tally"), [done.len().to_string()]);
}
