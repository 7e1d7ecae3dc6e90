//! Name and type resolution: a syntax tree and a catalog go in, and a bound tree comes out.
//!
//! The rules, and the errors with their positions, are PostgreSQL's. A statement is bound in one pass, clause by
//! clause, with a [`scope::Level`] for each query that encloses the place being bound. Views are expanded afterwards,
//! so that the same pass serves for trees that are stored. A relation is locked before its definition is read.

/// An error with the named SQLSTATE and a formatted message.
macro_rules! error {
    ($state:ident, $($message:tt)+) => {
        spatedb_error::Error::new(spatedb_error::SqlState::$state, format!($($message)+))
    };
}

mod binder;
mod clause;
mod coerce;
mod collate;
mod expr;
mod function_body;
mod lookup;
mod parameters;
mod privileges;
mod query;
mod scope;
mod standalone;
mod stored;
mod write;

use std::sync::Arc;

use spatedb_catalog::{Catalog, SearchPath};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Oid, Query};
use spatedb_types::{Context, Type};

use binder::Binder;
pub use expr::column_name;
pub use function_body::{bind_function_body, bind_function_call};
pub use lookup::{bind_collation, bind_type, find_type, open_relation};
pub use parameters::Parameters;
use query::Unknowns;
pub use standalone::{
    TableExpr, bind_arguments, bind_copy_conflict, bind_default, bind_domain_check, bind_operator, bind_table_expr,
    cast,
};

/// The session, as the binder sees it.
pub trait Resolver: Context {
    /// The version of the catalog that the session now sees.
    fn catalog(&self) -> Arc<Catalog>;

    fn search_path(&self) -> &SearchPath;

    fn current_role(&self) -> Oid;

    /// Locks a relation until the transaction ends, and then brings [`Resolver::catalog`] up to date.
    fn lock_relation(&mut self, relation: Oid, mode: LockMode) -> Result<()>;
}

/// A statement ready to be planned: its views are expanded, and its relations locked.
#[derive(Clone, Debug)]
pub struct Bound {
    pub query: Query,
    pub parameter_types: Vec<Type>,
    /// The locks to take again before each later use, in order.
    pub locks: Vec<(Oid, LockMode)>,
    /// Why the current role may not run it. As in PostgreSQL, it may still be prepared and described.
    pub refusal: Option<Error>,
}

impl Bound {
    /// The query, for running it.
    pub fn permitted(self) -> Result<Query> {
        self.refusal.map_or(Ok(self.query), Err)
    }
}

/// Binds a query, `INSERT`, `UPDATE`, `DELETE` or `MERGE`.
pub fn bind_statement(
    resolver: &mut dyn Resolver,
    statement: &ast::Statement,
    parameters: Parameters,
) -> Result<Bound> {
    let mut binder = Binder::new(resolver, parameters);
    let query = binder.statement(statement)?;
    binder.finish(query)
}

pub fn bind_query(resolver: &mut dyn Resolver, query: &ast::Query, parameters: Parameters) -> Result<Bound> {
    let mut binder = Binder::new(resolver, parameters);
    let query = binder.query(query, Unknowns::AsText)?;
    binder.finish(query)
}

/// Binds a view's query for storing: the views that it reads stay unexpanded.
pub fn bind_view(resolver: &mut dyn Resolver, query: &ast::Query) -> Result<Query> {
    let mut binder = Binder::new(resolver, Parameters::None);
    binder.is_stored = true;
    let query = binder.query(query, Unknowns::AsText)?;
    if query.writes() {
        return Err(error!(FEATURE_NOT_SUPPORTED, "views must not contain data-modifying statements in WITH"));
    }
    Ok(query)
}
