//! `CREATE INDEX CONCURRENTLY` and `DROP INDEX CONCURRENTLY`.

use spatedb_error::{Error, Result};
use spatedb_parser::ast;

use crate::context::Context;
use crate::drop::Behavior;

pub(crate) fn create(cx: &mut Context, _: &ast::CreateIndex) -> Result<()> {
    cx.host.require_no_transaction_block("CREATE INDEX CONCURRENTLY")?;
    Err(Error::unsupported("CREATE INDEX CONCURRENTLY"))
}

pub(crate) fn drop(cx: &mut Context, _: &[ast::Object], _: bool, _: Behavior) -> Result<()> {
    cx.host.require_no_transaction_block("DROP INDEX CONCURRENTLY")?;
    Err(Error::unsupported("DROP INDEX CONCURRENTLY"))
}
