//! What a directory is for. It is part of the root, so it changes atomically.

use std::path::Path;

use spatedb_error::{Error, Result, SqlState};

use crate::codec::{Decoder, malformed};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    Primary = 0,
    /// Its log is a copy of another server's.
    Standby = 1,
    /// Never changed again.
    Backup = 2,
    /// A backup, a restore or a new standby that is being made, or was given up.
    Unfinished = 3,
}

impl Role {
    pub(crate) fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        let all = [Self::Primary, Self::Standby, Self::Backup, Self::Unfinished];
        all.get(usize::from(input.byte()?)).copied().ok_or_else(malformed)
    }

    /// Fails, saying what the directory is and what to do with it, unless it has one of these roles.
    pub fn require(self, allowed: &[Self], dir: &Path) -> Result<()> {
        let (what, hint) = match self {
            _ if allowed.contains(&self) => return Ok(()),
            Self::Primary => (
                "belongs to a primary",
                "\"spatedb backup\" makes a backup, and \"spatedb serve --standby-of\" a standby.",
            ),
            Self::Standby => {
                ("belongs to a standby", "Start it with --standby-of, or make it a primary with \"spatedb promote\".")
            }
            Self::Backup => ("holds a backup", "\"spatedb restore\" makes a data directory from it."),
            Self::Unfinished => ("holds an unfinished copy", "Run the backup, the restore or the standby again."),
        };
        let message = format!("directory \"{}\" {what}", dir.display());
        Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message).hint(hint))
    }
}
