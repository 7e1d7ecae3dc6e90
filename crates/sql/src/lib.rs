//! SQL sessions: statements, transactions and settings.
//!
//! A [`Cluster`] is an open data directory, and a [`Connection`] is one client's session in it. The connection is the
//! host that the binder, the executor, DDL and COPY call back into. Its methods follow the protocol's requests, and it
//! answers through a [`Client`], so it knows nothing of sockets.
//!
//! Nothing here waits for the disk. A commit returns once it is in the log's buffer, and the client must call
//! [`SessionHandle::await_durable`] before it sends what it was given.

mod backend;
mod check;
mod client;
mod cluster;
mod configuration;
mod connection;
mod copy;
mod cursor;
mod explain;
mod extended;
mod functions;
mod host;
mod identity;
mod logging;
mod login;
mod notify;
mod observe;
mod pause;
mod plan;
mod portal;
mod prepared;
mod replication;
mod row_store;
mod rows;
mod set;
mod settings;
mod shared_snapshot;
mod simple;
mod spares;
mod statement;
mod statistics;
mod transaction;
mod views;

pub use backend::{ConnectionState, Waker};
pub use check::Checked;
pub use client::{Client, Column, CommandTag, Failure, Format, Formats, Row, Severity, TransactionStatus};
pub use cluster::Cluster;
pub use configuration::Configuration;
pub use connection::{Connection, IdleLimit};
pub use extended::Description;
pub use login::{Encryption, Login};
pub use observe::{Observation, ObservedConnection, ObservedCopy, ObservedUndo, ObservedWait, OldestSnapshot};
pub use replication::ReplicationSource;
pub use settings::{Settings, Stored};
pub use spatedb_copy::Client as CopyClient;
pub use spatedb_engine::{RealDisk, SessionHandle, SimDisk};
pub use spatedb_executor::Use;
pub use spatedb_parser::MAX_NAME_BYTES;
pub use spatedb_replication::PATIENCE as REPLICATION_PATIENCE;
pub use spatedb_types::Encoding;
pub use statistics::{DatabaseFigure, DatabaseFigures, Waits};

/// The stack that a connection needs for the most deeply nested statement. Only the part that is used takes memory.
pub const STACK_BYTES: usize = 64 << 20;
