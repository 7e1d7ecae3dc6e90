//! The `spatedb` command.

mod check;
mod copies;
mod logging;
mod memory;
mod serve;
mod welcome;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use spatedb_error::Error;

/// A SQL database server for write-heavy work, which clients take for PostgreSQL.
#[derive(Parser)]
#[command(name = "spatedb", version, args_override_self = true)]
enum Command {
    /// Run the server, creating its data directory if there is none
    Serve(serve::Options),
    /// Load files into a table, as they are, all or nothing
    Load(Box<spatedb_load::Options>),
    /// Verify a backup, or a data directory that no server is using, after recovering it if need be
    Check(check::Options),
    /// Copy a running server into a directory, and verify the copy
    Backup(copies::backup::Options),
    /// Make a data directory from a backup, and from the archive up to its end or a chosen time
    Restore(copies::restore::Options),
    /// Make a standby a primary
    Promote(copies::promote::Options),
    /// Measure a scratch server, beside a PostgreSQL if one is named, and write a report
    Bench(spatedb_bench::Options),
    /// Print the script that completes this command in a shell
    Completions { shell: Shell },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(options) => serve::run(options),
        Command::Load(options) => {
            return spatedb_load::run(*options)
                .inspect_err(print_error)
                .unwrap_or_else(|e| spatedb_load::exit_code(&e));
        }
        Command::Check(options) => check::run(options),
        Command::Backup(options) => copies::backup::run(options),
        Command::Restore(options) => copies::restore::run(options),
        Command::Promote(options) => copies::promote::run(options),
        Command::Bench(options) => spatedb_bench::run(&options),
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.inspect_err(print_error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn print_completions(shell: Shell) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "spatedb", &mut script);
    io::stdout().write_all(&script).map_err(|cause| Error::io("write the script", &cause))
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
