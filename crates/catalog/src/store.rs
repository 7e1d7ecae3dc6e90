//! The newest committed catalog, shared by all connections, and its rows in the root heap.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use imbl::OrdMap;
use parking_lot::Mutex;
use spatedb_engine::{Claim, Durability, Engine, Heap, Lsn, Overwrite, RowId, Seen, Session};
use spatedb_error::{Error, Result, SqlState};

use crate::objects::Objects;
use crate::*;

/// In place of a database's OID, for the objects that all databases share.
pub(crate) const SHARED: Oid = 0;

/// Decoding recurses as deeply as the deepest stored expression.
const LOADER_STACK_BYTES: usize = 256 << 20;

/// A database and an OID in it.
pub(crate) type Key = (Oid, Oid);

/// The object's new definition, or none if it is dropped.
#[derive(Clone)]
pub(crate) struct Change {
    pub key: Key,
    pub object: Option<Object>,
    /// Whether the object is in a temporary schema, and so can be in no other connection's plans.
    pub temporary: bool,
}

impl Change {
    pub fn put(database: Oid, object: Object) -> Self {
        Self { key: (database, object.oid()), object: Some(object), temporary: false }
    }

    pub fn remove(key: Key) -> Self {
        Self { key, object: None, temporary: false }
    }
}

/// One version of every database.
#[derive(Clone)]
pub(crate) struct Cluster {
    pub version: u64,
    /// What a reader of this version must observe.
    pub position: Lsn,
    pub shared: Objects,
    databases: OrdMap<Oid, Objects>,
    /// For each database and for [`SHARED`], how many changes there have been to objects that are not temporary.
    generations: OrdMap<Oid, u64>,
    built_in: Objects,
}

impl Cluster {
    pub fn local(&self, database: Oid) -> &Objects {
        self.databases.get(&database).unwrap_or(&self.built_in)
    }

    /// Rises with every change that matters to all of a database's connections.
    pub fn generation(&self, database: Oid) -> u64 {
        [SHARED, database].iter().filter_map(|key| self.generations.get(key)).sum()
    }

    pub fn apply(&mut self, Change { key: (database, oid), object, temporary }: Change) {
        *self.generations.entry(database).or_default() += u64::from(!temporary);
        if database != SHARED {
            return self.databases.entry(database).or_insert_with(|| self.built_in.clone()).set(oid, object);
        }
        if object.is_none() {
            self.databases.remove(&oid);
            self.generations.remove(&oid);
        }
        self.shared.set(oid, object);
    }
}

/// A cheap handle.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    published: Published,
    cluster: Mutex<Cluster>,
    heap: Heap,
    /// An entry is read and written only by the holder of its object's lock.
    rows: Mutex<HashMap<Key, RowId>>,
    connections: Mutex<HashMap<u32, Oid>>,
    next_oid: AtomicU32,
    next_version: AtomicU64,
    is_new: bool,
}

/// The version of `cluster`. Every statement reads it, so it has a cache line to itself.
#[repr(align(128))]
struct Published(AtomicU64);

impl Store {
    /// Reads the catalog, or writes the first one into a new data directory. `built_in` are the objects that every
    /// database has and that are not stored, with OIDs below [`oid::FIRST_USER`].
    pub fn open(engine: &Engine, built_in: Vec<Object>) -> Result<Self> {
        let mut cluster = Cluster {
            version: 0,
            position: Lsn::default(),
            shared: Objects::default(),
            databases: OrdMap::new(),
            generations: OrdMap::new(),
            built_in: Objects::default(),
        };
        initial::built_in_schemas().into_iter().chain(built_in).for_each(|object| cluster.built_in.insert(object));

        let mut rows = HashMap::new();
        let mut next_oid = oid::FIRST_USER;
        for (row, database, object) in read_rows(engine)? {
            next_oid = next_oid.max(highest_oid(&object) + 1);
            rows.insert((database, object.oid()), row);
            cluster.apply(Change::put(database, object));
        }
        let is_new = rows.is_empty();
        let store = Self(Arc::new(Shared {
            published: Published(AtomicU64::new(cluster.version)),
            cluster: Mutex::new(cluster),
            heap: engine.root_heap(),
            rows: Mutex::new(rows),
            connections: Mutex::default(),
            next_oid: AtomicU32::new(next_oid),
            next_version: AtomicU64::new(1),
            is_new,
        }));
        let mut session = engine.session();
        if is_new {
            store.commit(&mut session, Durability::Synchronous, &initial::cluster())?;
        }
        for database in store.catalog(SHARED).all::<Database>() {
            CatalogSession::new(store.clone(), &session, database.oid).drop_orphans(&mut session)?;
        }
        session.await_durable()?;
        Ok(store)
    }

    /// Whether opening it wrote the first catalog.
    pub fn is_new(&self) -> bool {
        self.0.is_new
    }

    /// Changes a role in a transaction of its own, and waits until that is durable.
    pub fn update_role(&self, session: &mut Session, role: Oid, edit: impl FnOnce(&mut Role)) -> Result<()> {
        let mut catalog = CatalogSession::new(self.clone(), session, SHARED);
        catalog.update(session, role, edit)?;
        catalog.commit(session, Durability::Synchronous)?;
        session.await_durable()
    }

    /// Saves where each sequence stands, so that a clean restart skips no values. Call it once the sessions have ended.
    pub fn close(&self) -> Result<()> {
        let cluster = self.cluster();
        let relations = cluster.databases.values().flat_map(Objects::iter).filter_map(Relation::from_object);
        relations.filter_map(|relation| relation.sequence()).try_for_each(|sequence| sequence.counter.settle())
    }

    /// The newest committed version of a database, which is only good for looking at: nothing in it is locked.
    pub fn catalog(&self, database: Oid) -> Catalog {
        let cluster = self.cluster();
        let local = cluster.local(database).clone();
        Catalog { version: CatalogVersion(cluster.version), database, shared: cluster.shared, local }
    }

    /// The same, with only the databases and roles.
    pub fn shared_catalog(&self) -> Catalog {
        self.catalog(SHARED)
    }

    /// The ids of the sessions connected to a database.
    pub fn connections(&self, database: Oid) -> Vec<u32> {
        let connections = self.0.connections.lock();
        connections.iter().filter(|(_, used)| **used == database).map(|(id, _)| *id).collect()
    }

    pub(crate) fn register(&self, session: &Session, database: Oid) {
        self.0.connections.lock().insert(session.id(), database);
    }

    pub(crate) fn unregister(&self, session_id: u32) {
        self.0.connections.lock().remove(&session_id);
    }

    /// Changes with every commit that changes the catalog.
    pub fn published_version(&self) -> u64 {
        self.0.published.0.load(Ordering::Acquire)
    }

    pub(crate) fn cluster(&self) -> Cluster {
        self.0.cluster.lock().clone()
    }

    pub(crate) fn new_version(&self) -> u64 {
        self.0.next_version.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) fn new_oids(&self, count: u32) -> Result<Oid> {
        self.0
            .next_oid
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |oid| oid.checked_add(count))
            .map_err(|_| Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "out of object identifiers"))
    }

    /// Writes the rows, commits, and publishes the next version while the transaction still holds its locks.
    pub(crate) fn commit(&self, session: &mut Session, durability: Durability, changes: &[Change]) -> Result<()> {
        let last: BTreeMap<Key, &Change> = changes.iter().map(|change| (change.key, change)).collect();
        let rows = last.values().map(|change| self.write_row(session, change)).collect::<Result<Vec<_>>>()?;
        session.commit_with(durability, |position| {
            let mut row_ids = self.0.rows.lock();
            let mut cluster = self.0.cluster.lock();
            // In reverse, a dropped database goes after its contents.
            for ((&key, &change), row) in last.iter().zip(rows).rev() {
                match row {
                    Some(row) => row_ids.insert(key, row),
                    None => row_ids.remove(&key),
                };
                cluster.apply(change.clone());
            }
            cluster.position = cluster.position.max(position);
            self.publish(&mut cluster);
        })
    }

    /// Makes a change that a restart forgets.
    pub(crate) fn publish_unstored(&self, change: Change) {
        let mut cluster = self.0.cluster.lock();
        cluster.apply(change);
        self.publish(&mut cluster);
    }

    fn publish(&self, cluster: &mut Cluster) {
        cluster.version = self.new_version();
        self.0.published.0.store(cluster.version, Ordering::Release);
    }

    /// Returns the row that now holds the object.
    fn write_row(&self, session: &mut Session, change: &Change) -> Result<Option<RowId>> {
        let heap = &self.0.heap;
        let snapshot = session.latest_snapshot();
        let bytes = change.object.as_ref().map(|object| record::encode(change.key.0, object)).transpose()?;
        let existing = self.0.rows.lock().get(&change.key).copied();
        let Some(row) = existing else {
            return bytes.map(|bytes| heap.insert(session, &snapshot, &bytes)).transpose();
        };
        let lost = || Error::internal(format!("the catalog row of object {} changed under its lock", change.key.1));
        let mut scratch = Vec::new();
        let seen = Seen { row, version: heap.fetch(&snapshot, row, &mut scratch)?.ok_or_else(lost)? };
        let how = Overwrite::default();
        let claim = match &bytes {
            Some(bytes) => heap.update(session, &snapshot, seen, bytes, how, &mut scratch)?,
            None => heap.delete(session, &snapshot, seen, how.wait, &mut scratch)?,
        };
        if claim == Claim::Done { Ok(bytes.map(|_| row)) } else { Err(lost()) }
    }
}

fn read_rows(engine: &Engine) -> Result<Vec<(RowId, Oid, Object)>> {
    let read = || {
        let mut session = engine.session();
        let snapshot = session.latest_snapshot();
        let mut scan = engine.root_heap().scan();
        let mut rows = Vec::new();
        while let Some(row) = scan.next(&snapshot)? {
            let (database, object) = record::decode(engine, row.bytes)?;
            rows.push((row.id, database, object));
        }
        Ok(rows)
    };
    std::thread::scope(|scope| {
        let loader = std::thread::Builder::new().stack_size(LOADER_STACK_BYTES).spawn_scoped(scope, read);
        let loader = loader.map_err(|cause| Error::io("start the catalog's loader", &cause))?;
        loader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Among the object's own and those of its parts.
fn highest_oid(object: &Object) -> Oid {
    let of_parts = match object {
        Object::Relation(relation) => {
            let defaults = relation.columns.iter().filter_map(|column| Some(column.default.as_ref()?.oid));
            let statistics = relation.table().map(|_| Statistics::oid_for(relation.oid));
            defaults.chain(statistics).chain(relation.view().map(|view| view.rule)).max()
        }
        Object::Type(ty) => match &ty.kind {
            TypeKind::Enum(labels) => labels.iter().map(|label| label.oid).max(),
            _ => None,
        },
        Object::Role(role) => role.member_of.iter().map(|membership| membership.oid).max(),
        _ => object.default_acls().iter().map(|default| default.oid).max(),
    };
    object.oid().max(of_parts.unwrap_or(0))
}
