//! `spatedb promote`: makes a standby a primary.

use std::path::PathBuf;

use clap::Args;
use spatedb_error::Result;
use spatedb_replication::{Promoted, promote};
use spatedb_sql::RealDisk;

#[derive(Args)]
pub struct Options {
    /// The standby's data directory
    #[arg(short = 'D', long, value_name = "DIR", default_value = "./spatedb-data")]
    data_dir: PathBuf,
}

pub fn run(Options { data_dir }: Options) -> Result<()> {
    match promote(&RealDisk, &data_dir)? {
        Promoted::Running => println!("The server is now a primary, and is taking clients."),
        Promoted::Stopped => println!("\"{}\" is now a primary's. No server is running in it.", data_dir.display()),
    }
    println!("Leave out --standby-of when you next start it.");
    Ok(())
}
