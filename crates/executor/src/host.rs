//! What running a statement needs from the connection that runs it.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use spatedb_catalog::{Actor, Catalog, Function, Relation, SearchPath};
use spatedb_engine::{Isolation, LockMode, Session};
use spatedb_error::{Error, Result};
use spatedb_parser::ast::Parsed;
use spatedb_query::{Oid, Query};
use spatedb_types::{Context, FunctionId, Type, Value};

use crate::{DeferredChecks, Usage};

pub trait Host: Context {
    fn session(&mut self) -> &mut Session;

    /// The version that the running statement was planned with, or a later one.
    fn catalog(&self) -> &Catalog;

    /// Takes a weak lock on a table that the statement does not name, such as the other end of a foreign key, and
    /// then refreshes [`Host::catalog`].
    fn lock_table(&mut self, table: Oid, mode: LockMode) -> Result<()>;

    /// What one sort, hash table or buffer may hold before it spills.
    fn work_mem_bytes(&self) -> usize;

    fn maintenance_work_mem_bytes(&self) -> usize;

    /// The rows of a system relation, each with all its columns. The rest is advice, since the caller still filters:
    /// it reads only the `needed` columns, and keeps only rows that satisfy the `equalities`.
    fn scan_system(
        &mut self,
        relation: &Relation,
        equalities: &[(u16, Value)],
        needed: &[u16],
    ) -> Result<Vec<Vec<Value>>>;

    /// Binds one statement of a SQL function for execution, given the actual types of its arguments and result, and
    /// locks its tables. The current role must be allowed to run it. Also says whether it is the last, whose columns
    /// are converted to the result's type, or to those of its fields. `None` if the body is empty.
    ///
    /// `parsed` holds the statements of a body that is kept as text.
    fn bind_function(
        &mut self,
        function: &Function,
        parsed: &[Parsed],
        arguments: &[Type],
        result: Type,
        index: usize,
    ) -> Result<Option<(Query, bool)>>;

    /// Where a statement that is bound now finds its names.
    fn current_path(&self) -> &SearchPath;

    /// Puts a function's `SET` clauses in force, until the result is given to [`Host::leave_settings`].
    fn enter_settings(&mut self, settings: &[(String, String)]) -> Result<Range<usize>>;

    fn leave_settings(&mut self, entered: Range<usize>);

    /// Makes a role the current one, whatever `SET ROLE` says, or with `None` ends that. Give the result back afterwards.
    fn act_as(&mut self, role: Option<Oid>) -> Option<Oid>;

    /// Calls a function whose body is [`spatedb_types::Body::Session`].
    fn call_session_function(&mut self, function: FunctionId, arguments: &[Value]) -> Result<Value>;

    /// False while `session_replication_role` is `replica`.
    fn enforces_foreign_keys(&self) -> bool;

    /// The engine's level for the current transaction.
    fn isolation(&self) -> Isolation;

    /// This connection's counters for a table or an index.
    fn usage(&mut self, relation: Oid) -> Arc<Usage>;

    /// Part of the transaction's state.
    fn deferred_checks(&mut self) -> &mut DeferredChecks;
}

/// The catalog and the current role, unless the context is a worker's.
pub(crate) fn viewer(context: &dyn Context) -> Option<(&Catalog, Oid)> {
    let identity: &Actor = context.state(TypeId::of::<Actor>())?.downcast_ref()?;
    Some((context.state(TypeId::of::<Catalog>())?.downcast_ref()?, identity.current_role))
}

/// What an expression may reach.
pub enum Environment<'a> {
    Session(&'a mut dyn Host),
    /// For worker threads, and for checking domains while a value is read. It runs no queries.
    Detached(&'a dyn Context),
}

impl Environment<'_> {
    #[inline]
    pub(crate) fn context(&self) -> &dyn Context {
        match self {
            Self::Session(host) => &**host,
            Self::Detached(context) => *context,
        }
    }

    #[inline]
    pub(crate) fn host(&mut self) -> Result<&mut dyn Host> {
        match self {
            Self::Session(host) => Ok(&mut **host),
            Self::Detached(_) => Err(Error::unsupported("running a query here")),
        }
    }

    /// Lends it to one call.
    #[inline]
    pub fn reborrow(&mut self) -> Environment<'_> {
        match self {
            Self::Session(host) => Environment::Session(&mut **host),
            Self::Detached(context) => Environment::Detached(*context),
        }
    }
}
