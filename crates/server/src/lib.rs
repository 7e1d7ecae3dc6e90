//! PostgreSQL's wire protocol, version 3.0, over TCP.
//!
//! A round trip costs one `recv`, one `send` and no allocation: requests are
//! decoded in place, and replies gather in one buffer until the client asks for them. This crate
//! knows messages and sockets; what a statement means is `spatedb_sql`'s business.

mod answer;
mod connection;
mod dispatch;
mod input;
mod listener;
mod output;
mod request;
mod socket;
mod startup;
mod wire;

pub use listener::{Listener, Server};
