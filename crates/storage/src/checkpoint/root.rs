//! The control file: two copies of the root, from which everything else is found.
//!
//! The copies are written and synced in turn, and nothing that the old root needs is freed until both are. So either one
//! that passes its checksum describes a whole database, and the loss of one costs nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Result, SqlState};
use spatedb_os::{Access, Disk, File};

use crate::codec::{Decoder, Encoder};
use crate::directory::{FileKind, HEADER_BYTES, failed};
use crate::log::Lsn;
use crate::store::Stored;

const COPIES: [u64; 2] = [0, HEADER_BYTES];

#[derive(Clone, Copy, Debug)]
pub struct Root {
    /// Random, and the same in all of a database's files.
    pub database: u64,
    pub segment_bytes: u64,
    /// Counts checkpoints.
    pub sequence: u64,
    /// Counts starts. The records from `redo` on were written by this one.
    pub generation: u64,
    pub redo: Lsn,
    /// The log was durable this far, which is past every change in the map.
    pub durable: Lsn,
    /// The manifest's first page, or nowhere in a new database.
    pub manifest: Stored,
}

pub struct ControlFile {
    file: Arc<dyn File>,
    path: PathBuf,
}

impl ControlFile {
    pub fn create(disk: &dyn Disk, path: &Path) -> Result<Self> {
        Ok(Self { file: disk.create(path, Access::Direct).map_err(failed("create file", path))?, path: path.into() })
    }

    pub fn open(disk: &dyn Disk, path: &Path) -> Result<Self> {
        Ok(Self { file: disk.open(path, Access::Direct).map_err(failed("open file", path))?, path: path.into() })
    }

    pub fn write(&self, root: &Root) -> Result<()> {
        let mut fields = Encoder::default();
        fields.number(root.segment_bytes).number(root.sequence).number(root.generation);
        fields.number(root.redo.0).number(root.durable.0).number(root.manifest.to_bits());
        let block = FileKind::Control.header_with(root.database, &fields);
        for offset in COPIES {
            self.file.write_synced(offset, &block).map_err(failed("write to file", &self.path))?;
        }
        Ok(())
    }

    /// The newest root that is intact.
    pub fn read(&self) -> Result<Root> {
        match COPIES.map(|offset| self.read_copy(offset)) {
            [Ok(first), Ok(second)] => Ok(if first.sequence >= second.sequence { first } else { second }),
            [Ok(root), Err(damage)] | [Err(damage), Ok(root)] if damage.state() == SqlState::DATA_CORRUPTED => {
                tracing::warn!("{damage}; using the other copy");
                Ok(root)
            }
            [Err(cause), _] | [_, Err(cause)] => Err(cause),
        }
    }

    fn read_copy(&self, offset: u64) -> Result<Root> {
        let (database, fields) = FileKind::Control.read_header(&*self.file, &self.path, offset)?;
        let mut input = Decoder(&fields);
        Ok(Root {
            database,
            segment_bytes: input.number()?,
            sequence: input.number()?,
            generation: input.number()?,
            redo: Lsn(input.number()?),
            durable: Lsn(input.number()?),
            manifest: Stored::from_bits(input.number()?),
        })
    }
}
