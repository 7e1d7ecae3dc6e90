//! `COPY` in and out.

mod host;

use spatedb_error::Result;
use spatedb_parser::ast;

pub use host::{Client, Host, Progress};

/// Returns the number of rows inserted or updated. After an error, the client may still be sending data.
pub fn copy_from(_: &mut dyn Host, _: &mut dyn Client, _: &ast::CopyFrom) -> Result<u64> {
    todo!()
}

/// Returns the number of rows written.
pub fn copy_to(_: &mut dyn Host, _: &mut dyn Client, _: &ast::CopyTo) -> Result<u64> {
    todo!()
}
