//! A statement's hold on its connection, with shorthands for what every statement does.

use std::sync::Arc;

use spatedb_binder::Resolver;
use spatedb_catalog::{Catalog, Definition, Object, Oid, Persistence, Relation, SearchPath};
use spatedb_engine::{LockMode, Session};
use spatedb_error::{Error, Result};

use crate::Host;

/// An error with the named SQLSTATE and a formatted message.
macro_rules! error {
    ($state:ident, $($message:tt)*) => {
        spatedb_error::Error::new(spatedb_error::SqlState::$state, format!($($message)*))
    };
}

pub(crate) struct Context<'a> {
    pub host: &'a mut dyn Host,
}

impl Context<'_> {
    /// The version with all of our changes so far. Any change or lock leaves it behind.
    pub fn catalog(&self) -> Arc<Catalog> {
        Resolver::catalog(self.host)
    }

    pub fn path(&self) -> &SearchPath {
        self.host.search_path()
    }

    pub fn session(&mut self) -> &mut Session {
        self.host.sessions().1
    }

    /// An object that is known to exist, because we hold its lock or that of its table.
    pub fn get<T: Definition>(&self, oid: Oid) -> Result<Arc<T>> {
        self.catalog()
            .get(oid)
            .cloned()
            .ok_or_else(|| error!(UNDEFINED_OBJECT, "object {oid} was concurrently dropped"))
    }

    pub fn relation(&self, oid: Oid) -> Result<Arc<Relation>> {
        self.get(oid)
    }

    /// Returns the definition that is current under the lock.
    pub fn lock(&mut self, relation: Oid, mode: LockMode) -> Result<Arc<Relation>> {
        self.host.lock_relation(relation, mode)?;
        self.relation(relation)
    }

    /// Locks a definition, and returns the one that is current under the lock. For a relation that is not the lock
    /// that its readers and writers take.
    pub fn lock_object<T: Definition>(&mut self, oid: Oid, mode: LockMode) -> Result<Arc<T>> {
        let (catalog, session) = self.host.sessions();
        catalog.lock_object(session, oid, mode)?;
        self.get(oid)
    }

    /// A copy to change and then store whole. `GRANT` takes no lock on a relation, so one that is copied in any other
    /// way may be out of date by then.
    pub fn draft<T: Definition>(&mut self, oid: Oid) -> Result<T> {
        Ok(T::clone(&*self.lock_object(oid, LockMode::Exclusive)?))
    }

    pub fn new_oid(&mut self) -> Result<Oid> {
        self.host.sessions().0.new_oid()
    }

    pub fn new_oid_pair(&mut self) -> Result<Oid> {
        self.host.sessions().0.new_oid_pair()
    }

    pub fn create(&mut self, object: impl Into<Object>) -> Result<()> {
        let object = crate::initial_acl::granted(&self.catalog(), object.into());
        let (catalog, session) = self.host.sessions();
        catalog.create(session, object)
    }

    pub fn replace(&mut self, oid: Oid, edit: impl FnOnce(Object) -> Object) -> Result<()> {
        let (catalog, session) = self.host.sessions();
        catalog.replace(session, oid, edit)
    }

    pub fn update<T: Definition>(&mut self, oid: Oid, edit: impl FnOnce(&mut T)) -> Result<()> {
        let (catalog, session) = self.host.sessions();
        catalog.update(session, oid, edit)
    }

    pub fn update_column(
        &mut self,
        relation: Oid,
        position: u16,
        edit: impl FnOnce(&mut spatedb_catalog::Column),
    ) -> Result<()> {
        self.update(relation, |relation: &mut Relation| edit(&mut relation.columns[usize::from(position)]))
    }

    pub fn remove(&mut self, oid: Oid) -> Result<()> {
        let (catalog, session) = self.host.sessions();
        catalog.remove(session, oid)
    }

    pub fn notice(&mut self, message: String) {
        self.host.send_notice(error!(SUCCESSFUL_COMPLETION, "{message}"));
    }

    /// Fails with `problem`, or if the statement says `IF [NOT] EXISTS`, only mentions it.
    pub fn skip_or_fail(&mut self, skip: bool, problem: Error) -> Result<()> {
        if !skip {
            return Err(problem);
        }
        let message = format!("{problem}, skipping");
        let duplicate = message.contains("already exists");
        self.host.send_notice(if duplicate {
            Error::new(problem.state(), message)
        } else {
            error!(SUCCESSFUL_COMPLETION, "{message}")
        });
        Ok(())
    }

    /// Refuses to pull a table from under this connection's own cursors and deferred checks, which its locks do not keep out.
    pub fn require_unused(&mut self, relation: &Relation, statement: &str) -> Result<()> {
        let reason = if self.host.is_reading(relation.oid) {
            "it is being used by active queries in this session"
        } else if self.host.deferred_checks().involves(relation.oid) {
            "it has pending trigger events"
        } else {
            return Ok(());
        };
        Err(error!(OBJECT_IN_USE, "cannot {statement} \"{}\" because {reason}", relation.name))
    }
}

/// Temporary relations are stored as unlogged ones are.
pub(crate) fn engine_persistence(persistence: Persistence) -> spatedb_engine::Persistence {
    match persistence {
        Persistence::Permanent => spatedb_engine::Persistence::Logged,
        Persistence::Unlogged | Persistence::Temporary => spatedb_engine::Persistence::Unlogged,
    }
}
