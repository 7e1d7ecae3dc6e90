//! What changing the schema needs from the connection.

use spatedb_binder::Resolver;
use spatedb_catalog::{CatalogSession, Oid, SearchPath};
use spatedb_engine::Session;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::Query;
use spatedb_types::Value;

/// Its supertraits must answer from the [`CatalogSession`] as it stands, since a statement reads its own changes.
pub trait Host: Resolver + spatedb_executor::Host {
    fn sessions(&mut self) -> (&mut CatalogSession, &mut Session);

    fn session_role(&self) -> Oid;

    fn send_notice(&mut self, notice: Error);

    fn send_warning(&mut self, warning: Error);

    /// Fails with 25001 unless the statement, so named, is alone in its transaction.
    fn require_no_transaction_block(&mut self, statement: &str) -> Result<()>;

    /// Commits what such a statement has done so far, and goes on in a new transaction.
    fn commit_and_continue(&mut self) -> Result<()>;

    /// Puts another path in force, and returns the one that was.
    fn replace_search_path(&mut self, path: SearchPath) -> SearchPath;

    /// The bound query and the arguments of `CREATE TABLE AS EXECUTE`, with its tables locked.
    fn bind_execute(&mut self, execute: &ast::Execute) -> Result<(Query, Vec<Value>)>;

    /// Checks a setting for `ALTER DATABASE` or `ALTER ROLE`, and returns its proper name and the text to store.
    /// No values means `FROM CURRENT`.
    fn setting_to_store(&mut self, name: &str, values: Option<&[ast::SetValue]>) -> Result<(String, String)>;

    /// The setting `scram_iterations`.
    fn scram_iterations(&self) -> u32;

    /// The setting `check_function_bodies`.
    fn check_function_bodies(&self) -> bool;

    /// Ends other connections, even idle ones, if the current role may end them all.
    fn terminate_connections(&mut self, session_ids: &[u32]) -> Result<()>;

    /// Tells the statistics how many rows a table has.
    fn note_census(&mut self, table: Oid, rows: u64, census: Census);

    /// Whether a cursor or a suspended portal of this connection is reading the relation.
    fn is_reading(&self, relation: Oid) -> bool;
}

/// How a table's rows came to be counted.
#[derive(Clone, Copy)]
pub enum Census {
    Analysis,
    AutomaticAnalysis,
    Truncation,
}
