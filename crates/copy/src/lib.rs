//! `COPY` in and out.
//!
//! A load runs on every core, and gives the same table, the same serial values and the same first error as a load on
//! one. `docs/loading.md` describes it for users, and the `from` module for readers of the code.

mod columns;
mod file;
mod from;
mod host;
mod options;
mod to;

use spatedb_error::Result;
use spatedb_parser::ast;

pub use host::{Client, Host, Progress};

const BINARY_SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0";

/// Returns the number of rows inserted or updated. After an error, the client may still be sending data.
pub fn copy_from(host: &mut dyn Host, client: &mut dyn Client, statement: &ast::CopyFrom) -> Result<u64> {
    let rows = from::run(host, client, statement);
    host.report_copy_progress(None);
    rows
}

/// Returns the number of rows written.
pub fn copy_to(host: &mut dyn Host, client: &mut dyn Client, statement: &ast::CopyTo) -> Result<u64> {
    let rows = to::run(host, client, statement);
    host.report_copy_progress(None);
    rows
}
