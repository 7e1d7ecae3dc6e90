//! The commands that make copies of a database, and the server's part as a standby.

pub mod backup;
mod link;
pub mod metrics;
mod progress;
pub mod promote;
pub mod restore;
pub mod standby;

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_replication::{Archive, DirectoryArchive};
use spatedb_s3::BucketArchive;
use spatedb_sql::RealDisk;

/// Takes a directory or a bucket's URL. Nothing at all is no archive.
pub fn open_archive(location: &str) -> Result<Option<Box<dyn Archive>>> {
    Ok(Some(match location {
        "" => return Ok(None),
        _ if location.starts_with(spatedb_s3::SCHEME) => Box::new(BucketArchive::open(location)?),
        _ if location.contains("://") => {
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "invalid archive location")
                .hint("Name a directory, or write s3://bucket/prefix."));
        }
        _ => Box::new(DirectoryArchive::new(Arc::new(RealDisk), location)),
    }))
}
