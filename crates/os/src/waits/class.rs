//! The kinds of latch, lock and wait. `docs/monitoring.md` lists them for users.

/// How many threads can meet at one instance of a latch, or in a wait.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reach {
    /// There is one for the whole server.
    Server,
    /// There is one for each page, row, table, partition or session.
    Local,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WaitKind {
    /// Guards memory, briefly.
    Latch,
    /// Held by a transaction or a session.
    Lock,
    Io,
    /// The server holds a client back on purpose.
    Delay,
    /// The client asked for it, so it is no sign of trouble.
    Sleep,
}

impl WaitKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Latch => "Latch",
            Self::Lock => "Lock",
            Self::Io => "IO",
            Self::Delay => "Delay",
            Self::Sleep => "Sleep",
        }
    }
}

macro_rules! classes {
    ($($class:ident: $kind:ident, $reach:ident, $description:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum WaitClass {
            $(#[doc = $description] $class,)*
        }

        impl WaitClass {
            pub const ALL: &[WaitClass] = &[$(Self::$class,)*];

            pub fn name(self) -> &'static str {
                [$(stringify!($class)),*][self as usize]
            }

            pub fn kind(self) -> WaitKind {
                [$(WaitKind::$kind),*][self as usize]
            }

            pub fn reach(self) -> Reach {
                [$(Reach::$reach),*][self as usize]
            }

            pub fn description(self) -> &'static str {
                [$($description),*][self as usize]
            }
        }
    };
}

classes! {
    RowLock: Lock, Local, "A row, or a unique key, that another transaction holds";
    TableLock: Lock, Local, "A table, which schema changes need to themselves";
    ObjectLock: Lock, Local, "A definition or a name in the catalog";
    AdvisoryLock: Lock, Local, "An application's advisory key";
    TransactionEnd: Lock, Local, "The end of older transactions, for a concurrent index build or a safe snapshot";
    LogFlush: Io, Server, "The log reaching its disk";
    LogBuffer: Io, Server, "Room in the log's buffer";
    SyncRep: Io, Server, "The log reaching a synchronous standby's disk";
    PageRead: Io, Local, "Reading pages that are not in the cache";
    PageWrite: Io, Local, "Writing pages, for a load or to free the cache";
    DataSync: Io, Local, "Syncing the page file";
    Throttle: Delay, Server, "A writer slowed down because checkpoints are behind";
    Page: Latch, Local, "The content of a page in the cache";
    FreeFrames: Latch, Local, "A list of the cache's free frames";
    FreeSpace: Latch, Local, "A table's or an index's unused pages and free space";
    TreeShape: Latch, Local, "Removing an index page, or checking a unique key whose entries span pages";
    Session: Latch, Local, "One session's snapshots, undo position, weak locks or waiters";
    LockTable: Latch, Local, "A partition of the table of locks";
    LogGroup: Latch, Server, "The list of those who wait for a log flush";
    LogSegments: Latch, Server, "Making or recycling a log file";
    Checkpoint: Latch, Server, "A running checkpoint, or its schedule";
    Retention: Latch, Server, "The log and the pages that are kept for archives, standbys and backups";
    Replay: Latch, Server, "The records that a standby has yet to redo";
    WriteBack: Latch, Server, "The batch of dirty pages that is being written";
    SlotMap: Latch, Server, "The page file's free slots, or its growth";
    Directory: Latch, Server, "The list of tables and indexes";
    Sessions: Latch, Server, "The list of sessions, or of chunks of transaction status";
    Purge: Latch, Server, "Removing versions that no snapshot can see";
    DeadlockCheck: Latch, Server, "Looking for a deadlock";
    Serializable: Latch, Server, "The dependencies among serializable transactions";
    Sleep: Sleep, Local, "A call of pg_sleep";
}

impl WaitClass {
    /// All that a client did not ask for.
    pub fn reported() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|class| class.kind() != WaitKind::Sleep)
    }

    /// Whether it is taken too often for every hold to be timed.
    #[inline]
    pub(super) fn is_frequent(self) -> bool {
        use WaitClass::*;
        matches!(
            self,
            RowLock | TableLock | Page | FreeFrames | FreeSpace | Session | LockTable | LogGroup | Serializable
        )
    }
}

/// Things that are counted, and not waited for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Event {
    LogRecord,
    PageRead,
    PageWritten,
    TempFile,
    TempByte,
    BadChecksum,
    Deadlock,
}

impl Event {
    pub(super) const COUNT: usize = Self::Deadlock as usize + 1;
}
