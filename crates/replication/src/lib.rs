//! Backups, the log archive, restores and standbys.
//!
//! All four are made of two things that the storage offers: an *image* of a database, and a *follower*, which adds
//! another server's log to such an image.
//!
//! | | Image from | Log from | Ends as |
//! |---|---|---|---|
//! | [`take_backup`] | a server | | a backup |
//! | [`Restore`] | a backup | an [`Archive`] | a primary |
//! | [`Standby`] | a server | that server | a primary, when promoted |
//!
//! [`Primary`] is the server's side. This crate knows no SQL and no sockets: it reaches a server through a [`Link`].

mod archive;
mod backup;
mod lag;
mod primary;
mod promotion;
mod protocol;
mod quorum;
mod restore;
mod sender;
mod standby;
mod time;

pub use archive::{Archive, ArchiveStatus, DirectoryArchive, MAX_OBJECT_BYTES, first_needed_name};
pub use backup::{Progress, take_backup, verify_backup};
pub use primary::{Peer, Primary, StandbyState, Stream};
pub use promotion::{Promoted, PromotionGate, promote};
pub use protocol::{HEARTBEAT, Link, PATIENCE, StandbyName};
pub use quorum::Quorum;
pub use restore::{Restore, Restored, Target};
pub use sender::Sender;
pub use spatedb_storage::{Config, ImageInfo, Lsn, Role, RunId};
pub use standby::{Connector, Standby, StandbyStatus};
pub use time::Time;
