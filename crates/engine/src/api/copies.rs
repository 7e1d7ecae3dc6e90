//! What backups, archives and standbys need of the engine. They copy pages and log, and know nothing of transactions.

use std::sync::Arc;

use spatedb_error::Result;
use spatedb_os::Disk;
use spatedb_storage::codec::Decoder;
use spatedb_storage::{Config, Follower, Image, Record, Storage};

use super::Engine;
use crate::note::{Note, State};

impl Engine {
    /// For its log, and the holds on that.
    pub fn storage(&self) -> &Storage {
        &self.kernel.storage
    }

    /// A copy of the database that has every commit made so far.
    pub fn image(&self) -> Result<Image<'_>> {
        self.kernel.storage.image(&*self.kernel)
    }
}

/// Opens a directory to append another server's log to.
pub fn follow(disk: Arc<dyn Disk>, config: Config) -> Result<Follower> {
    Follower::open(disk, config, || Box::new(State::new()))
}

/// When a transaction committed, in microseconds since 1970, if that is what the record says.
pub fn commit_time(record: Record<'_>) -> Result<Option<u64>> {
    match record.note()?.map(|note| Note::decode(&mut Decoder(note))).transpose()? {
        Some(Note::Commit { time, .. }) => Ok(Some(time)),
        _ => Ok(None),
    }
}
