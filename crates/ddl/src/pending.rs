//! Stand-ins for functions of lower crates.

use spatedb_catalog::{Catalog, Oid, Relation};
use spatedb_error::Result;
use spatedb_query::Expr;

pub fn column_default(_: &Relation, _: u16, _: &Catalog) -> Result<Expr> {
    todo!()
}
pub fn print_table_expr(_: &dyn spatedb_types::Context, _: &Relation, _: &Expr) -> Result<String> {
    todo!()
}
pub fn build_index(_: &mut dyn spatedb_executor::Host, _: Oid) -> Result<()> {
    todo!()
}
