//! `spatedb backup`: copies a running server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use indicatif::HumanBytes;
use spatedb_client::ConnectArgs;
use spatedb_error::Result;
use spatedb_replication::{ImageInfo, Time, first_needed_name, take_backup, verify_backup};
use spatedb_sql::RealDisk;

use super::{link, progress};

#[derive(Args)]
pub struct Options {
    /// Where the backup goes: a new or empty directory
    #[arg(value_name = "BACKUP")]
    directory: PathBuf,
    #[command(flatten)]
    connection: ConnectArgs,
}

pub fn run(Options { directory, connection }: Options) -> Result<()> {
    let link = link::connect(&connection.config()?)?;
    let info = take_backup(link, Arc::new(RealDisk), &directory, &mut progress::bar("waiting for a checkpoint"))?;
    describe(&directory, info);
    Ok(())
}

/// `spatedb check`, of a backup.
pub fn verify(directory: &Path) -> Result<()> {
    verify_backup(Arc::new(RealDisk), directory).map(|info| describe(directory, info))
}

fn describe(directory: &Path, ImageInfo { end, time, bytes }: ImageInfo) {
    println!("\"{}\" holds a verified backup of {}.", directory.display(), HumanBytes(bytes));
    println!("It is as of {}, at {}.", Time(time), end.position);
    println!("Of an archive's .log files, it needs none that sorts before \"{}\".", first_needed_name(end));
}
