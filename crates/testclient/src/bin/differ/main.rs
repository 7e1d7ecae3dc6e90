//! Runs the same random SQL on two servers, and reports where their answers differ.
//!
//!     differ REFERENCE_ADDRESS TESTED_ADDRESS SEED STATEMENTS
//!
//! It creates and drops the database `differ_SEED` on both. The reference must sort text in byte order.

mod generator;

use std::net::SocketAddr;
use std::process::ExitCode;

use spatedb_testclient::{Client, Reply};

use generator::Generator;

const MAX_REPORTS: usize = 10;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((addresses, seed, count)) = parse(&arguments) else {
        eprintln!("usage: differ REFERENCE_ADDRESS TESTED_ADDRESS SEED STATEMENTS");
        return ExitCode::FAILURE;
    };
    let database = format!("differ_{seed}");
    let on_both = |sql: String| addresses.map(|address| Client::connect(address, "postgres").run(&sql));
    on_both(format!("DROP DATABASE IF EXISTS {database}"));
    on_both(format!("CREATE DATABASE {database}"));
    let differences =
        compare(addresses.map(|address| Client::connect(address, &database)), Generator::new(seed), count);
    on_both(format!("DROP DATABASE {database} WITH (FORCE)"));
    println!("seed {seed}: {differences} differences");
    if differences == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn parse(arguments: &[String]) -> Option<([SocketAddr; 2], u64, usize)> {
    let [reference, tested, seed, count] = arguments else { return None };
    Some(([reference.parse().ok()?, tested.parse().ok()?], seed.parse().ok()?, count.parse().ok()?))
}

fn compare(mut clients: [Client; 2], mut generator: Generator, count: usize) -> usize {
    for sql in generator.schema() {
        clients.iter_mut().for_each(|client| drop(client.run(&sql)));
    }
    let mut differences = 0;
    for sql in std::iter::repeat_with(|| generator.statement()).take(count) {
        let [expected, got] = clients.each_mut().map(|client| answer(client, &sql));
        // Whether a faulty row is ever evaluated depends on the plan, and PostgreSQL refuses some full joins.
        let excused = |lines: &[String]| lines.iter().any(|line| line.starts_with("ERROR 22"));
        if expected != got && !excused(&expected) && !excused(&got) && !expected[0].starts_with("ERROR 0A000") {
            let only = |these: &[String], those: &[String]| {
                these.iter().filter(|line| !those.contains(line)).take(4).cloned().collect::<Vec<_>>()
            };
            println!("{sql}\n  expected {:?}\n  got      {:?}", only(&expected, &got), only(&got, &expected));
            differences += 1;
        }
        if differences == MAX_REPORTS || got.iter().any(|line| line == "Closed") {
            break;
        }
    }
    differences
}

/// A line for each reply, sorted. The statement's changes are rolled back, so that one difference leads to no more.
fn answer(client: &mut Client, sql: &str) -> Vec<String> {
    client.run("BEGIN");
    client.send_query(sql);
    let replies = client.until_ready();
    if replies.last() != Some(&Reply::Closed) {
        client.run("ROLLBACK");
    }
    if let Some(Reply::Error(report)) = replies.iter().find(|reply| matches!(reply, Reply::Error(_))) {
        let message = if report.state().starts_with("23") { "" } else { report.message() };
        return vec![format!("ERROR {} {message}", report.state())];
    }
    let spell = |reply| match reply {
        Reply::Row(values) => format!(
            "{:?}",
            values.iter().map(|value| value.as_deref().map(String::from_utf8_lossy)).collect::<Vec<_>>()
        ),
        other => format!("{other:?}"),
    };
    let mut lines: Vec<_> = replies.into_iter().map(spell).collect();
    lines.sort();
    lines
}
