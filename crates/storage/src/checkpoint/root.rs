//! The control file: two copies of the root, from which everything else is found.
//!
//! The copies are written and synced in turn, and nothing that the old root needs is freed until both are. So either one
//! that passes its checksum describes a whole database, and the loss of one costs nothing.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Result, SqlState};
use spatedb_os::{Access, Disk, File};

use crate::codec::{Decoder, Encoder, malformed};
use crate::directory::{self, CONTROL, FileKind, HEADER_BYTES, failed};
use crate::history::{Point, RunId};
use crate::lsn::Lsn;
use crate::role::Role;
use crate::store::Stored;

const COPIES: [u64; 2] = [0, HEADER_BYTES];
pub const SEGMENT_BYTES: std::ops::RangeInclusive<u64> = 64 << 10..=1 << 30;

#[derive(Clone, Copy, Debug)]
pub struct Root {
    /// Random, and the same in all of a database's files.
    pub database: u64,
    pub segment_bytes: u64,
    /// Rises with each new root.
    pub sequence: u64,
    pub role: Role,
    /// The records from `redo` on are of this run.
    pub run: RunId,
    pub redo: Lsn,
    /// The log was durable this far, which is past every change in the map.
    pub durable: Lsn,
    /// When it was, in microseconds since 1970.
    pub time: u64,
    /// The manifest's first page, or nowhere in a new database.
    pub manifest: Stored,
}

impl Root {
    pub fn point(&self, position: Lsn) -> Point {
        Point { database: self.database, run: self.run, position }
    }

    /// All but the database's identity, which has its own place in a header.
    pub fn encode<'e>(&self, out: &'e mut Encoder) -> &'e mut Encoder {
        out.number(self.segment_bytes).number(self.sequence).byte(self.role as u8).number(self.run.0);
        out.number(self.redo.0).number(self.durable.0).number(self.time).number(self.manifest.to_bits())
    }

    pub fn decode(database: u64, input: &mut Decoder<'_>) -> Result<Self> {
        let root = Self {
            database,
            segment_bytes: input.number()?,
            sequence: input.number()?,
            role: Role::decode(input)?,
            run: RunId(input.number()?),
            redo: Lsn(input.number()?),
            durable: Lsn(input.number()?),
            time: input.number()?,
            manifest: Stored::from_bits(input.number()?),
        };
        let is_sound = SEGMENT_BYTES.contains(&root.segment_bytes) && root.redo <= root.durable;
        if is_sound && root.segment_bytes.is_power_of_two() { Ok(root) } else { Err(malformed()) }
    }
}

pub struct ControlFile {
    file: Arc<dyn File>,
    path: PathBuf,
}

impl ControlFile {
    pub fn create(disk: &dyn Disk, path: &Path) -> Result<Self> {
        Ok(Self { file: disk.create(path, Access::Direct).map_err(failed("create file", path))?, path: path.into() })
    }

    pub fn open(disk: &dyn Disk, path: &Path, access: Access) -> Result<Self> {
        Ok(Self { file: disk.open(path, access).map_err(failed("open file", path))?, path: path.into() })
    }

    pub fn write(&self, root: &Root) -> Result<()> {
        let block = FileKind::Control.header_with(root.database, root.encode(&mut Encoder::default()));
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
        Root::decode(database, &mut Decoder(&fields))
    }
}

impl Role {
    /// `None` if there is no database there.
    pub fn of(disk: &dyn Disk, dir: &Path) -> Result<Option<Self>> {
        match disk.list(dir) {
            Ok(names) if names.iter().any(|name| name == CONTROL) => {
                Ok(Some(ControlFile::open(disk, &dir.join(CONTROL), Access::ReadOnly)?.read()?.role))
            }
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(failed("read directory", dir)(cause)),
            _ => Ok(None),
        }
    }

    /// Makes a stopped standby's directory a primary's. Fails with 55006 if the standby is running.
    pub fn promote(disk: &dyn Disk, dir: &Path) -> Result<()> {
        let _lock = directory::lock(disk, dir)?;
        let control = ControlFile::open(disk, &dir.join(CONTROL), Access::Direct)?;
        let root = control.read()?;
        root.role.require(&[Self::Standby, Self::Primary], dir)?;
        control.write(&Root { role: Self::Primary, sequence: root.sequence + 1, ..root })
    }
}
