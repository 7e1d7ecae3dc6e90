//! pgbench's tables.

use spatedb_error::Result;

use crate::bench::Bench;
use crate::database::Database;
use crate::pgbench::{Run, Workload};

const IN_UNLOGGED_SCHEMA: &str = "-c search_path=unlogged";
pub const UNLOGGED_WRITES: Workload = Workload { options: IN_UNLOGGED_SCHEMA, ..Workload::WRITES };

/// Makes sure that every server has the tables, and has them in its cache as far as they fit.
pub fn open(bench: &Bench) -> Result<()> {
    for database in bench.databases().filter(|database| !database.is_warm.get()) {
        let mut session = database.session()?;
        if session.value::<String>("SELECT to_regclass('public.pgbench_accounts') IS NULL")? == "t" {
            load(bench, database, "public", Workload { arguments: &[], options: "" })?;
        } else {
            bench.progress.step(format_args!("warming {}", database.product))?;
            session.run("SELECT sum(abalance) FROM pgbench_accounts")?;
            session.run(
                "SELECT abalance FROM generate_series(1, (SELECT max(aid) FROM pgbench_accounts), 200) n
                         JOIN pgbench_accounts ON aid = n WHERE abalance IS NULL",
            )?;
        }
        let run = Run { workload: Workload::WRITES, clients: bench.usual_clients(), seconds: 1, rate: None, log: None };
        bench.pgbench.run(database, &run, &bench.progress)?;
        database.is_warm.set(true);
    }
    Ok(())
}

/// Runs something while every server has a second, unlogged set of the tables.
pub fn with_unlogged<T>(bench: &Bench, work: impl FnOnce() -> Result<T>) -> Result<T> {
    for database in bench.databases() {
        database.session()?.run("CREATE SCHEMA unlogged")?;
        load(bench, database, "unlogged", Workload { arguments: &["--unlogged-tables"], options: IN_UNLOGGED_SCHEMA })?;
    }
    let outcome = work()?;
    bench.databases().try_for_each(|database| database.session()?.run("DROP SCHEMA unlogged CASCADE"))?;
    Ok(outcome)
}

fn load(bench: &Bench, database: &Database, schema: &str, how: Workload) -> Result<()> {
    bench.progress.step(format_args!("creating pgbench's tables in {}", database.product))?;
    bench.pgbench.initialize(database, bench.sizes.scale, how, &bench.progress)?;
    // PostgreSQL logs a page whole at its first change after a checkpoint, and a short run would measure little else.
    let mut session = database.session()?;
    session.run(&format!("UPDATE {schema}.pgbench_accounts SET abalance = 0 WHERE aid % 50 = 0"))?;
    session.run(&format!("VACUUM ANALYZE {schema}.pgbench_accounts"))
}
