//! `spatedb check`: verifies a backup, or a data directory that no server is using.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use spatedb_error::{Error, Result, SqlState};
use spatedb_replication::Role;
use spatedb_sql::{Checked, Cluster, Configuration, RealDisk, STACK_BYTES};

#[derive(Args)]
pub struct Options {
    /// Where the data is kept
    #[arg(short = 'D', long, value_name = "DIR", default_value = "./spatedb-data")]
    data_dir: PathBuf,
    /// Where the log is, if it has been moved
    #[arg(long, value_name = "DIR")]
    wal_dir: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let checker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| check(options));
    let checker = checker.map_err(|cause| Error::io("start a thread", &cause))?;
    checker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn check(Options { data_dir, wal_dir }: Options) -> Result<()> {
    // Opening would create what is not there.
    let shown = data_dir.display().to_string();
    let mut entries =
        data_dir.read_dir().map_err(|cause| Error::io(format_args!("open directory \"{shown}\""), &cause))?;
    if entries.next().is_none() {
        return Err(Error::new(SqlState::UNDEFINED_FILE, format!("directory \"{shown}\" is empty")));
    }
    if Role::of(&RealDisk, &data_dir)? == Some(Role::Backup) {
        return crate::copies::backup::verify(&data_dir);
    }
    let cluster = Cluster::open(Arc::new(RealDisk), Configuration::new(data_dir, wal_dir))?;
    let mut faults = 0_u64;
    let checked = cluster.check(&mut |fault| {
        faults += 1;
        crate::print_error(&fault);
    });
    let stopped = cluster.shutdown();
    let Checked { pages, tables, rows, indexes } = checked?;
    println!("pages: {pages}, tables: {tables}, rows: {rows}, indexes: {indexes}, faults: {faults}");
    if faults > 0 { Err(Error::corrupt(format!("data directory \"{shown}\" is damaged"))) } else { stopped }
}
