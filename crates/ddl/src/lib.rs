//! Statements that change the schema.

mod host;

pub use host::Host;

use spatedb_error::Result;
use spatedb_parser::ast;

/// Runs a statement, and returns its command tag.
pub fn execute(_: &mut dyn Host, _: &ast::Ddl) -> Result<String> {
    todo!()
}

/// Applies `ON COMMIT` to the connection's temporary tables. Call it before each commit, once
/// `CatalogSession::has_temporary_schema` holds.
pub fn before_commit(_: &mut dyn Host) -> Result<()> {
    todo!()
}

/// Drops the connection's temporary objects, for `DISCARD TEMP` and before it closes. The caller commits.
pub fn drop_temporary_objects(_: &mut dyn Host) -> Result<()> {
    todo!()
}
