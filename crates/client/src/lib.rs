//! The client side of PostgreSQL's protocol, for SpateDB's own commands. It talks to SpateDB and PostgreSQL alike.
//!
//! A command flattens [`ConnectArgs`] into its options, or parses a URL with [`Config::parse`]. Either way, what is
//! left unsaid comes from where psql would take it: a service file, the `PG*` variables, `.pgpass` and the terminal.
//! A [`Connection`] is blocking, and speaks the simple-query protocol and COPY.

mod args;
mod certificate;
mod config;
mod connection;
mod conninfo;
mod copy;
mod error;
mod files;
mod login;
mod route;
mod stream;
mod tls;
mod wire;

pub use args::ConnectArgs;
pub use config::Config;
pub use connection::{Canceller, Connection, Row};
pub use copy::{CopyIn, CopyOut};
pub use error::{Error, Result};
pub use postgres_protocol::escape::{escape_identifier as quote_identifier, escape_literal as quote_literal};
