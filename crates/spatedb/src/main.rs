//! The `spatedb` command.

mod check;
mod logging;
mod memory;
mod serve;
mod welcome;

use std::process::ExitCode;

use clap::Parser;
use spatedb_error::Error;

/// A SQL database server for write-heavy work, which clients take for PostgreSQL.
#[derive(Parser)]
#[command(name = "spatedb", version, args_override_self = true)]
enum Command {
    /// Run the server, creating its data directory if there is none
    Serve(serve::Options),
    /// Verify a data directory that no server is using, after recovering it if need be
    Check(check::Options),
    /// Measure a scratch server, beside a PostgreSQL if one is named, and write a report
    Bench(spatedb_bench::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(options) => serve::run(options),
        Command::Check(options) => check::run(options),
        Command::Bench(options) => spatedb_bench::run(&options),
    };
    outcome.inspect_err(print_error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn print_error(error: &Error) {
    let report = error.report();
    eprintln!("error: {}", report.message);
    for (label, text) in [("detail", &report.detail), ("hint", &report.hint), ("in", &report.context)] {
        if let Some(text) = text {
            eprintln!("{label}: {text}");
        }
    }
}
