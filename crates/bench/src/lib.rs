//! `spatedb bench`: runs the same work in turns on a scratch server and on a PostgreSQL, and reports both.
//!
//! Both servers are reached only as a client reaches them. On the other one we are guests: all work stays
//! inside one new database, none of its settings is changed, and the database is dropped however the run ends.

mod bench;
mod database;
mod experiments;
mod input;
mod latencies;
mod machine;
mod options;
mod pgbench;
mod progress;
mod render;
mod report;
mod scratch;
mod sizes;

use std::io::Write;

use spatedb_error::{Error, Result};

use bench::Bench;
pub use options::Options;

/// The scratch server is this same program, started with `serve`.
pub fn run(options: &Options) -> Result<()> {
    let mut bench = Bench::set_up(options)?;
    let mut report = bench.describe()?;
    let show = |bench: &Bench, text: String| {
        bench.progress.clear();
        // A closed standard output is no reason to lose the files.
        _ = std::io::stdout().write_all(text.as_bytes());
    };
    show(&bench, render::terminal::preamble(&report));

    let chosen = options.experiments();
    for (position, experiment) in chosen.iter().enumerate() {
        bench.progress.begin(position, chosen.len(), experiment.title());
        let section = experiment.run(&mut bench).map_err(|error| bench.progress.explain(error))?;
        show(&bench, render::terminal::section(&section));
        report.sections.push(section);
        // After each one, so that a run that is cut short keeps what it has.
        render::save(&report, &options.output)?;
    }
    show(&bench, render::terminal::waits(&report));
    show(&bench, format!("\nThe report, with plots, is {}\n", options.output.join(render::PAGE).display()));
    Ok(())
}

/// For names and passwords that nobody else has.
fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| Error::internal(format!("could not get random bytes: {cause}")))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
