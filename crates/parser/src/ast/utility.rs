//! Transaction control, settings, cursors and other statements about the connection.

use super::{Expr, Query};

#[derive(Clone, Debug, PartialEq)]
pub enum Transaction {
    Begin(Vec<TransactionMode>),
    /// `START TRANSACTION`, which differs from `BEGIN` in its command tag.
    Start(Vec<TransactionMode>),
    Commit {
        chain: bool,
    },
    Rollback {
        chain: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionMode {
    Isolation(IsolationLevel),
    ReadOnly(bool),
    Deferrable(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsolationLevel {
    ReadUncommitted,
    ReadCommitted,
    RepeatableRead,
    Serializable,
}

/// SET or RESET.
#[derive(Clone, Debug, PartialEq)]
pub struct Set {
    pub local: bool,
    pub action: SetAction,
}

/// Special spellings are translated into the settings `timezone`, `client_encoding`, `search_path`, `role`,
/// `session_authorization`, `xmloption` and `transaction_isolation`.
#[derive(Clone, Debug, PartialEq)]
pub enum SetAction {
    Value {
        name: String,
        values: Vec<SetValue>,
    },
    /// `SET name TO DEFAULT`
    Default(String),
    /// `SET name FROM CURRENT`
    FromCurrent(String),
    Reset(String),
    ResetAll,
    /// `SET TRANSACTION ...`
    Transaction(Vec<TransactionMode>),
    /// `SET SESSION CHARACTERISTICS AS TRANSACTION ...`
    SessionCharacteristics(Vec<TransactionMode>),
    /// `SET TRANSACTION SNAPSHOT '...'`
    Snapshot(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum SetValue {
    /// A string or a word. `SET TIME ZONE INTERVAL 'x'` gives `INTERVAL 'x'`.
    Text(String),
    Number(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    All,
    Plans,
    Sequences,
    Temp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Execute {
    pub name: String,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeclareCursor {
    pub name: String,
    pub binary: bool,
    /// `[NO] SCROLL`
    pub scroll: Option<bool>,
    pub hold: bool,
    pub query: Query,
}

/// FETCH or MOVE.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub cursor: String,
    pub direction: FetchDirection,
    pub is_move: bool,
}

/// `ALL` is a count of `i64::MAX`, `FIRST` is `Absolute(1)` and `LAST` is `Absolute(-1)`. Counts may be negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchDirection {
    Forward(i64),
    Backward(i64),
    Absolute(i64),
    Relative(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableLockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}
