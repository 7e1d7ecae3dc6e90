//! Transactions a second, over numbers of clients.

use spatedb_error::Result;

use super::{Findings, bank, counted};
use crate::bench::Bench;
use crate::pgbench::{Run, Workload};
use crate::report::{Figure, Unit};

pub fn writes(bench: &mut Bench) -> Result<Findings> {
    let how = prepare(bench)?;
    let asynchronous = Workload { options: "-c synchronous_commit=off", ..Workload::WRITES };
    let figures = vec![
        scaling(bench, "writes-logged", "Logged writes", Workload::WRITES)?,
        scaling(bench, "writes-asynchronous", "Asynchronous commits", asynchronous)?,
        bank::with_unlogged(bench, || scaling(bench, "writes-unlogged", "Unlogged tables", bank::UNLOGGED_WRITES))?,
    ];
    let method = format!(
        "pgbench's TPC-B-like transaction: three updates, a read and an insert, in seven round trips. {how} \
         Asynchronous commits have synchronous_commit = off on both servers."
    );
    Ok((method, figures))
}

pub fn reads(bench: &mut Bench) -> Result<Findings> {
    let method = format!("Each transaction reads one account by its key. {}", prepare(bench)?);
    Ok((method, vec![scaling(bench, "reads", "Point reads", Workload::READS)?]))
}

pub fn hot_row(bench: &mut Bench) -> Result<Findings> {
    let method = format!("The TPC-B-like transaction, with every client updating the same branch. {}", prepare(bench)?);
    Ok((method, vec![scaling(bench, "hot-row", "Writes to one row", Workload::HOT_ROW)?]))
}

/// Returns the part of the method that these experiments share.
fn prepare(bench: &mut Bench) -> Result<String> {
    bench.configure(&[])?;
    bank::open(bench)?;
    let (scale, seconds, rounds) = (bench.sizes.scale, bench.sizes.seconds, counted(bench.sizes.rounds, "round"));
    Ok(format!("The scale is {scale}, statements are prepared, and each point is {rounds} of {seconds} s."))
}

fn scaling(bench: &Bench, name: &str, title: &str, workload: Workload) -> Result<Figure> {
    let rows = bench.sizes.clients.iter().map(|&clients| {
        let run = Run { workload, clients, seconds: bench.sizes.seconds, rate: None, log: None };
        bench.compare(title, counted(clients, "client"), Unit::TransactionsPerSecond, |database| {
            database.watch(|| bench.pgbench.run(database, &run, &bench.progress))
        })
    });
    Ok(Figure::new(name, title, rows.collect::<Result<_>>()?))
}
