//! Asking a standby to become a primary.
//!
//! A standby takes no logins, so the request goes through its data directory, and whoever may write there may make it.
//! The server keeps the subdirectory `standby` locked for as long as it runs. A file in that asks for promotion, and the
//! server removes the file once it is serving clients. Whoever gets the lock knows that no standby is running, or can start.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::{Access, DirectoryLock, Disk};
use spatedb_storage::{Role, failed};

const GATE: &str = "standby";
const REQUEST: &str = "promote";
const POLL: Duration = Duration::from_millis(20);

/// The server's side. Keep it until the server is ready for clients.
pub struct PromotionGate {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    _lock: DirectoryLock,
}

impl PromotionGate {
    /// A request from before now was for a process that has gone, and is forgotten.
    pub(crate) fn open(disk: Arc<dyn Disk>, data_dir: &Path) -> Result<Self> {
        let dir = data_dir.join(GATE);
        disk.create_dir(&dir).map_err(failed("create directory", &dir))?;
        let in_use = || {
            Error::new(
                SqlState::OBJECT_IN_USE,
                format!("directory \"{}\" is in use by another server", data_dir.display()),
            )
        };
        let lock = disk.lock(&dir).map_err(failed("lock directory", &dir))?.ok_or_else(in_use)?;
        let gate = Self { disk, dir, _lock: lock };
        gate.clear_request()?;
        Ok(gate)
    }

    pub(crate) fn is_requested(&self) -> Result<bool> {
        has_request(&*self.disk, &self.dir)
    }

    /// Tells whoever asked that it is done.
    pub fn clear_request(&self) -> Result<()> {
        let path = self.dir.join(REQUEST);
        match self.disk.remove(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(failed("remove file", &path)(cause)),
            _ => Ok(()),
        }
    }
}

fn has_request(disk: &dyn Disk, gate: &Path) -> Result<bool> {
    Ok(disk.list(gate).map_err(failed("read directory", gate))?.iter().any(|name| name == REQUEST))
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Promoted {
    /// The server is taking clients.
    Running,
    /// No server is running, and the next will start as a primary.
    Stopped,
}

/// Makes a standby a primary, whether it is running or not, and returns when it is one.
pub fn promote(disk: &dyn Disk, data_dir: &Path) -> Result<Promoted> {
    let (gate, shown) = (data_dir.join(GATE), data_dir.display());
    let missing = || Error::new(SqlState::UNDEFINED_FILE, format!("there is no database in \"{shown}\""));
    let role = || Role::of(disk, data_dir)?.ok_or_else(missing);
    if role()? == Role::Primary {
        return Err(Error::new(
            SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
            format!("\"{shown}\" is already a primary"),
        ));
    }
    role()?.require(&[Role::Standby], data_dir)?;
    disk.create_dir(&gate).map_err(failed("create directory", &gate))?;
    loop {
        let lock = disk.lock(&gate).map_err(failed("lock directory", &gate))?;
        // In this order: the role changes before the request is cleared.
        match (has_request(disk, &gate)?, role()?) {
            (false, Role::Primary) => return Ok(Promoted::Running),
            _ if lock.is_some() => return Role::promote(disk, data_dir).map(|()| Promoted::Stopped),
            (false, _) => {
                let path = gate.join(REQUEST);
                disk.create(&path, Access::Cached).map_err(failed("create file", &path))?;
            }
            (true, _) => std::thread::sleep(POLL),
        }
    }
}
