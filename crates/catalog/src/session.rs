//! One connection's view of the catalog, and its uncommitted changes.
//!
//! Changes stay in a private list until commit, and are laid over each newer committed version that the connection
//! meets. That is sound because no two open transactions change the same thing, which three kinds of lock ensure,
//! all held until the transaction ends:
//!
//! - an object is changed under `Exclusive` and removed under `AccessExclusive` on its OID, and read again once locked;
//! - whatever it depends on is held in `AccessShare`, so that it cannot be dropped meanwhile;
//! - a name is claimed under `Exclusive` on its digest. A rival waits, and then fails as it would on PostgreSQL's
//!   unique catalog index.
//!
//! These are apart from relation locks, which keep out a table's *users*, and which DDL takes first.

use std::sync::Arc;

use spatedb_engine::{Durability, LockMode, LockScope, LockTag, Session, Wait};
use spatedb_error::{Error, Result, SqlState};

use crate::store::{Change, Key, SHARED};
use crate::*;

/// End every transaction through it, and mirror savepoints in it. Each method takes the connection's engine session.
pub struct CatalogSession {
    store: Store,
    session_id: u32,
    /// The committed version under `current`.
    base: u64,
    /// That version's generation, which decides when plans must be made again.
    generation: Option<u64>,
    current: Arc<Catalog>,
    changes: Vec<Change>,
    made_temporary_schema: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct CatalogSavepoint(usize);

impl Store {
    /// Enters a database, which cannot be dropped until the result is.
    pub fn connect(&self, session: &mut Session, name: &str) -> Result<CatalogSession> {
        let find = || {
            let missing = || Error::new(SqlState::INVALID_CATALOG_NAME, format!("database \"{name}\" does not exist"));
            self.catalog(SHARED).database_named(name).cloned().ok_or_else(missing)
        };
        loop {
            let oid = find()?.oid;
            let tag = object_tag((SHARED, oid));
            session.lock(tag, LockMode::AccessShare, LockScope::Session, Wait::Block)?;
            let entered = find().and_then(|database| {
                if !database.allow_connections {
                    let message = format!("database \"{name}\" is not currently accepting connections");
                    return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message));
                }
                Ok((database.oid == oid).then(|| CatalogSession::new(self.clone(), session, oid)))
            });
            session.unlock(tag, LockMode::AccessShare);
            if let Some(entered) = entered? {
                return Ok(entered);
            }
        }
    }
}

impl CatalogSession {
    pub(crate) fn new(store: Store, session: &Session, database: Oid) -> Self {
        store.register(session, database);
        let current = Arc::new(store.catalog(database));
        let mut this = Self {
            store,
            session_id: session.id(),
            base: 0,
            generation: None,
            current,
            changes: Vec::new(),
            made_temporary_schema: false,
        };
        this.rebuild(session);
        this
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The version last met, with our own changes. The `Arc` is this connection's alone, so cloning it is cheap.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.current
    }

    /// Names the version last met, unless we have changed it. Connections to a database that get the same see the same.
    pub fn committed_version(&self) -> Option<u64> {
        self.changes.is_empty().then_some(self.base)
    }

    /// Moves to the newest committed version. One load, if there is none newer.
    #[inline]
    pub fn refresh(&mut self, session: &Session) -> &Arc<Catalog> {
        if self.store.published_version() != self.base {
            self.rebuild(session);
        }
        &self.current
    }

    /// The newest committed version, without our changes, if [`Self::refresh`] has yet to meet it.
    #[inline]
    pub fn unmet(&self, session: &Session) -> Option<Catalog> {
        (self.store.published_version() != self.base).then(|| {
            let catalog = self.store.catalog(self.current.database);
            session.observe(self.store.cluster().position);
            catalog
        })
    }

    #[cold]
    fn rebuild(&mut self, session: &Session) {
        let mut cluster = self.store.cluster();
        session.observe(cluster.position);
        let Catalog { database, mut version, .. } = *self.current;
        let generation = Some(cluster.generation(database));
        if generation != self.generation {
            version = CatalogVersion(self.store.new_version());
        }
        (self.base, self.generation) = (cluster.version, generation);
        self.changes.iter().for_each(|change| cluster.apply(change.clone()));
        let local = cluster.local(database).clone();
        self.current = Arc::new(Catalog { version, database, shared: cluster.shared, local });
    }

    /// Starts again from the committed version, after a change of our own that it does not account for.
    fn rebuild_anew(&mut self, session: &Session) {
        self.generation = None;
        self.rebuild(session);
    }

    /// Finds a relation and locks it, again and again until `find` gives the same one before and after the lock. `find`
    /// may also refuse what it finds, before anyone is made to wait for it.
    pub fn lock_relation(
        &mut self,
        session: &mut Session,
        mode: LockMode,
        wait: Wait,
        mut find: impl FnMut(&Catalog) -> Result<Option<Arc<Relation>>>,
    ) -> Result<Option<Arc<Relation>>> {
        loop {
            let Some(relation) = find(self.refresh(session))? else { return Ok(None) };
            let before = self.current.version;
            let mark = session.savepoint();
            if !session.lock(LockTag::Relation(relation.oid), mode, LockScope::Transaction, wait)? {
                let message = format!("could not obtain lock on relation \"{}\"", relation.name);
                return Err(Error::new(SqlState::LOCK_NOT_AVAILABLE, message));
            }
            if self.refresh(session).version == before {
                return Ok(Some(relation));
            }
            match find(&self.current)? {
                Some(again) if again.oid == relation.oid => return Ok(Some(again)),
                _ => session.rollback_to(&mark)?,
            }
        }
    }

    /// Whether the connection has ever made its temporary schema. If not, it has no temporary objects.
    pub fn has_temporary_schema(&self) -> bool {
        self.made_temporary_schema
    }

    pub fn savepoint(&self) -> CatalogSavepoint {
        CatalogSavepoint(self.changes.len())
    }

    /// The committed version, with only those of our changes that came before a savepoint, or with none.
    pub fn as_of(&self, savepoint: Option<CatalogSavepoint>) -> Catalog {
        let (mut cluster, database) = (self.store.cluster(), self.current.database);
        let earlier = &self.changes[..savepoint.map_or(0, |savepoint| savepoint.0)];
        earlier.iter().for_each(|change| cluster.apply(change.clone()));
        let local = cluster.local(database).clone();
        Catalog { version: CatalogVersion(cluster.version), database, shared: cluster.shared, local }
    }

    /// Forgets later changes. The caller rolls the engine back.
    pub fn rollback_to(&mut self, session: &Session, savepoint: CatalogSavepoint) {
        if self.changes.len() > savepoint.0 {
            self.changes.truncate(savepoint.0);
            self.rebuild_anew(session);
        }
    }

    /// Rolls back the engine's transaction too.
    pub fn rollback(&mut self, session: &mut Session) -> Result<()> {
        self.rollback_to(session, CatalogSavepoint(0));
        session.rollback()
    }

    /// Commits the engine's transaction too. After an error, roll back.
    #[inline]
    pub fn commit(&mut self, session: &mut Session, durability: Durability) -> Result<()> {
        if self.changes.is_empty() {
            return session.commit(durability);
        }
        self.store.commit(session, durability, &self.changes)?;
        self.changes = Vec::new();
        self.rebuild(session);
        Ok(())
    }

    pub fn new_oid(&self) -> Result<Oid> {
        self.store.new_oids(1)
    }

    /// An OID with the next set aside: for a type's array type, or a table's statistics.
    pub fn new_oid_pair(&self) -> Result<Oid> {
        self.store.new_oids(2)
    }

    /// Locks an object against being dropped or changed by others, and returns it if it still exists.
    pub fn lock_object(&mut self, session: &mut Session, oid: Oid, mode: LockMode) -> Result<Option<Object>> {
        let Some(object) = self.current.object(oid) else { return Ok(None) };
        session.lock(object_tag(self.key(object)), mode, LockScope::Transaction, Wait::Block)?;
        Ok(self.refresh(session).object(oid).cloned())
    }

    /// Adds an object. The caller has checked that its name is free in the present version.
    pub fn create(&mut self, session: &mut Session, object: impl Into<Object>) -> Result<()> {
        let object = object.into();
        self.made_temporary_schema |= Schema::from_object(&object).is_some_and(|schema| schema.temporary);
        self.claim_name(session, &object)?;
        self.put(session, object)
    }

    /// Replaces an object by an edited copy of its newest definition. A new name must be free in the present version.
    pub fn update<T: Definition>(&mut self, session: &mut Session, oid: Oid, edit: impl FnOnce(&mut T)) -> Result<()> {
        let old = self.lock_object(session, oid, LockMode::Exclusive)?.ok_or_else(|| concurrently_dropped(oid))?;
        let wrong_kind = || Error::internal(format!("object {oid} is of another kind"));
        let mut definition = T::clone(T::from_object(&old).ok_or_else(wrong_kind)?);
        edit(&mut definition);
        let new = definition.into();
        if new.name() != old.name() {
            self.claim_name(session, &new)?;
        }
        self.put(session, new)
    }

    /// Like [`Self::update`], for what objects of all kinds have. The name must stay.
    pub fn replace(&mut self, session: &mut Session, oid: Oid, edit: impl FnOnce(Object) -> Object) -> Result<()> {
        let old = self.lock_object(session, oid, LockMode::Exclusive)?.ok_or_else(|| concurrently_dropped(oid))?;
        self.put(session, edit(old))
    }

    /// Removes one object with its storage, whatever depends on it. The caller has locked its users out.
    pub fn remove(&mut self, session: &mut Session, oid: Oid) -> Result<()> {
        let Some(object) = self.lock_object(session, oid, LockMode::AccessExclusive)? else { return Ok(()) };
        if let Some(storage) = Relation::from_object(&object).and_then(|relation| relation.storage_id()) {
            session.drop_storage(storage)?;
        }
        self.record(Change::remove(self.key(&object)));
        Ok(())
    }

    /// Adds or replaces a table's statistics.
    pub fn set_statistics(&mut self, session: &mut Session, statistics: Statistics) -> Result<()> {
        let object = statistics.into();
        session.lock(object_tag(self.key(&object)), LockMode::Exclusive, LockScope::Transaction, Wait::Block)?;
        self.put(session, object)
    }

    /// Offers statistics to all connections at once, whatever becomes of this transaction, and without storing them.
    /// The caller holds a lock on the table.
    pub fn suggest_statistics(&mut self, session: &mut Session, statistics: Statistics) -> Result<()> {
        let is_ours = |change: &Change| [statistics.table, statistics.oid].contains(&change.key.1);
        if self.changes.iter().any(is_ours) {
            // Nobody else sees the table as we do.
            return self.set_statistics(session, statistics);
        }
        let temporary = self.is_temporary(statistics.table);
        self.store.publish_unstored(Change { temporary, ..Change::put(self.current.database, statistics.into()) });
        self.rebuild_anew(session);
        Ok(())
    }

    /// Adds a database that holds an empty schema `public`.
    pub fn create_database(&mut self, session: &mut Session, database: Database) -> Result<()> {
        self.claim_name(session, &database.clone().into())?;
        let owner = database.owner;
        self.lock_object(session, owner, LockMode::AccessShare)?.ok_or_else(|| concurrently_dropped(owner))?;
        initial::database(database).into_iter().for_each(|change| self.record(change));
        Ok(())
    }

    /// Removes another database and all that is in it. The caller has locked it, and seen that it has no connections.
    pub fn remove_database(&mut self, session: &mut Session, database: Oid) -> Result<()> {
        for object in self.store.catalog(database).local.iter() {
            if let Some(storage) = Relation::from_object(object).and_then(|relation| relation.storage_id()) {
                session.drop_storage(storage)?;
            }
            self.record(Change::remove((database, object.oid())));
        }
        self.remove(session, database)
    }

    fn key(&self, object: &Object) -> Key {
        (if object.is_shared() { SHARED } else { self.current.database }, object.oid())
    }

    fn put(&mut self, session: &mut Session, object: Object) -> Result<()> {
        let key = self.key(&object);
        let known = self.current.object(key.1).map(Object::dependencies).unwrap_or_default();
        let dependencies = object.dependencies();
        let needed = dependencies.difference(&known).map(|dependency| dependency.referenced.oid);
        for role in object.roles().into_iter().filter(|&role| role != key.1 && role >= oid::FIRST_USER) {
            self.lock_object(session, role, LockMode::AccessShare)?.ok_or_else(|| concurrently_dropped(role))?;
        }
        for oid in needed.filter(|&oid| oid != key.1) {
            // An object made by the same statement may not have been entered yet.
            if self.current.object(oid).is_some() && self.lock_object(session, oid, LockMode::AccessShare)?.is_none() {
                return Err(concurrently_dropped(oid));
            }
        }
        self.record(Change::put(key.0, object));
        Ok(())
    }

    fn record(&mut self, mut change: Change) {
        let (database, oid) = change.key;
        change.temporary = self.is_temporary(oid);
        let catalog = Arc::make_mut(&mut self.current);
        catalog.version = CatalogVersion(self.store.new_version());
        if database == SHARED {
            catalog.shared.set(oid, change.object.clone());
        } else if database == catalog.database {
            catalog.local.set(oid, change.object.clone());
        }
        change.temporary |= self.is_temporary(oid);
        self.changes.push(change);
    }

    fn is_temporary(&self, oid: Oid) -> bool {
        let schema = self.current.schema_of(oid).unwrap_or(oid);
        self.current.get::<Schema>(schema).is_some_and(|schema| schema.temporary)
    }

    fn claim_name(&mut self, session: &mut Session, object: &Object) -> Result<()> {
        let Some(claim) = claim::Claim::of(object) else { return Ok(()) };
        let (database, _) = self.key(object);
        let tag = LockTag::Object(NAME_TAG | claim.digest() ^ u64::from(database));
        session.lock(tag, LockMode::Exclusive, LockScope::Transaction, Wait::Block)?;
        claim.check(self.refresh(session))
    }
}

impl Drop for CatalogSession {
    fn drop(&mut self) {
        self.store.unregister(self.session_id);
    }
}

/// Sets the locks on names apart from those on objects.
const NAME_TAG: u64 = 1 << 63;

/// Only built-in OIDs recur in different databases.
fn object_tag((database, oid): Key) -> LockTag {
    LockTag::Object(if oid < oid::FIRST_USER { u64::from(database) << 16 | 1 << 48 } else { 0 } | u64::from(oid))
}

fn concurrently_dropped(oid: Oid) -> Error {
    Error::new(SqlState::UNDEFINED_OBJECT, format!("object {oid} was concurrently dropped"))
}
