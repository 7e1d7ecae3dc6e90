//! `spatedb restore`: makes a data directory from a backup and the archive.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use spatedb_error::Result;
use spatedb_replication::{Config, Lsn, Restore, Restored, RunId, Target, Time};
use spatedb_sql::RealDisk;

use super::{open_archive, progress};

#[derive(Args)]
pub struct Options {
    /// The directory that "spatedb backup" made, which is only read
    backup: PathBuf,
    /// The data directory to make: a new or empty one
    #[arg(short = 'D', long, value_name = "DIR", default_value = "./spatedb-data")]
    data_dir: PathBuf,
    /// Keep its log here, which must be new or empty too
    #[arg(long, value_name = "DIR")]
    wal_dir: Option<PathBuf>,
    /// Go on from the backup with the log in this directory or s3://bucket/prefix, by default to its end
    #[arg(long, value_name = "LOCATION", value_parser = NonEmptyStringValueParser::new())]
    archive: Option<String>,
    /// Stop at this time, such as '2026-03-01 14:30:00+01'
    #[arg(long, value_name = "TIME", requires = "archive")]
    to_time: Option<Time>,
    /// Stop at this position in the log, such as 0/16B3748
    #[arg(long, value_name = "LSN", requires = "archive", conflicts_with = "to_time", value_parser = position)]
    to_lsn: Option<Lsn>,
    /// Which way to go where the archive's history forks; the error lists the choices
    #[arg(long, value_name = "ID", requires = "archive", value_parser = branch)]
    branch: Option<RunId>,
}

fn position(text: &str) -> Result<Lsn, &'static str> {
    let half = |digits| u32::from_str_radix(digits, 16).ok().map(u64::from);
    let parsed = text.split_once('/').and_then(|(high, low)| Some(Lsn(half(high)? << 32 | half(low)?)));
    parsed.ok_or("expected a position as pg_current_wal_lsn() prints it")
}

fn branch(text: &str) -> Result<RunId, &'static str> {
    u64::from_str_radix(text, 16).map(RunId).map_err(|_| "expected 16 hexadecimal digits")
}

pub fn run(options: Options) -> Result<()> {
    let archive = open_archive(options.archive.as_deref().unwrap_or_default())?;
    let target = options.to_time.map(Target::Time).or(options.to_lsn.map(Target::Position)).unwrap_or(Target::End);
    let restore = Restore { backup: &options.backup, archive: archive.as_deref(), target, branch: options.branch };
    let config = Config { wal_dir: options.wal_dir.clone(), ..Config::new(&options.data_dir) };
    let Restored { position, complete_until } =
        restore.run(Arc::new(RealDisk), config, &mut progress::bar("preparing"))?;
    println!("\"{}\" is restored to {position}, and ready for \"spatedb serve\".", options.data_dir.display());
    println!("It has all that was committed by {complete_until}.");
    if archive.is_none() {
        println!("That is the backup alone. To get what came later, restore with --archive.");
    }
    Ok(())
}
