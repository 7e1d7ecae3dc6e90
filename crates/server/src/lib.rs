//! PostgreSQL's wire protocol, version 3.0, over TCP, TLS and Unix sockets.
//!
//! A round trip costs one `recv`, one `send` and no allocation: requests are
//! decoded in place, and replies gather in one buffer until the client asks for them. This crate
//! knows messages and sockets; what a statement means is `spatedb_sql`'s business.

mod answer;
mod authentication;
mod certificate;
mod connection;
mod dispatch;
mod endpoint;
mod input;
mod listener;
mod lobby;
mod output;
mod packet;
mod policy;
mod refusal;
mod replication;
mod request;
mod server;
mod socket;
mod startup;
mod tls;
mod wire;

pub use endpoint::Endpoints;
pub use listener::Listener;
pub use server::Server;
