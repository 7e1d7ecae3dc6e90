//! Turns bound queries into plans.

use spatedb_catalog::Catalog;
use spatedb_error::Result;
use spatedb_query::Query;
use spatedb_types::{Context, Value};

pub struct Plan;

/// `parameters` are typical values, used only for estimates: the plan is right for any. They may be left out.
pub fn plan(_query: Query, _catalog: &Catalog, _context: &dyn Context, _parameters: &[Value]) -> Result<Plan> {
    todo!()
}
