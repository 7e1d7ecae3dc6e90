//! The catalog over the real engine, on a simulated disk.

use std::collections::BTreeSet;
use std::sync::Arc;

use spatedb_catalog::*;
use spatedb_engine::{Config, Durability, Engine, Session, SimDisk};
use spatedb_query::{Expr, ExprKind};
use spatedb_types::Type;

struct Server {
    disk: SimDisk,
    engine: Engine,
    store: Store,
}

struct Client {
    catalog: CatalogSession,
    session: Session,
    values: SequenceValues,
}

impl Server {
    fn start(disk: SimDisk) -> Self {
        let config = Config { shared_buffers_bytes: 8 << 20, wal_buffers_bytes: 1 << 20, ..Config::new("/data") };
        let engine = Engine::open(Arc::new(disk.clone()), config).unwrap();
        Self { store: Store::open(&engine, Vec::new()).unwrap(), disk, engine }
    }

    fn lose_power(self) -> Self {
        Self::start(self.disk.restart())
    }

    fn restart(self) -> Self {
        self.store.close().unwrap();
        self.engine.shutdown().unwrap();
        self.lose_power()
    }

    fn connect(&self, database: &str) -> Client {
        let mut session = self.engine.session();
        let catalog = self.store.connect(&mut session, database).unwrap();
        Client { catalog, session, values: SequenceValues::default() }
    }
}

impl Client {
    fn create(&mut self, object: impl Into<Object>) {
        self.catalog.create(&mut self.session, object).unwrap();
    }

    fn create_table(&mut self, schema: Oid, name: &str) -> Oid {
        let heap = self.session.create_heap(spatedb_engine::Persistence::Logged).unwrap();
        let heap = Handle::new(heap.id(), heap);
        let table = Table { heap, on_commit: OnCommit::PreserveRows, replica_identity: ReplicaIdentity::Default };
        let oid = self.catalog.new_oid_pair().unwrap();
        self.create(Relation::new(
            oid,
            schema,
            name,
            vec![Column::new("a", Type::BOOL, 0)],
            RelationKind::Table(table),
        ));
        oid
    }

    fn create_temporary_schema(&mut self) -> Oid {
        let oid = self.catalog.new_oid().unwrap();
        self.create(Schema { temporary: true, ..Schema::new(oid, "pg_temp_1", oid::SUPERUSER) });
        oid
    }

    fn create_sequence(&mut self) -> Oid {
        let counter = Counter::create(&mut self.session, SequencePosition { last_value: 1, is_called: false }).unwrap();
        let options =
            SequenceOptions { ty: Type::INT8, start: 1, increment: 1, min: 1, max: i64::MAX, cache: 1, cycle: false };
        let kind = RelationKind::Sequence(Sequence { counter, options, owned_by: None, identity: false });
        let oid = self.catalog.new_oid().unwrap();
        self.create(Relation::new(oid, oid::PUBLIC, "s", Vec::new(), kind));
        self.commit();
        oid
    }

    /// The next values, once a client could have been shown them.
    fn take(&mut self, sequence: Oid, count: usize) -> Vec<i64> {
        let sequence = self.catalog.refresh(&self.session).relation(sequence).unwrap().clone();
        let values = (0..count).map(|_| self.values.next(&self.session, &sequence).unwrap()).collect();
        self.session.await_durable().unwrap();
        values
    }

    fn commit(&mut self) {
        self.catalog.commit(&mut self.session, Durability::Synchronous).unwrap();
        self.session.await_durable().unwrap();
    }

    fn relations(&mut self) -> Vec<String> {
        self.catalog.refresh(&self.session).all::<Relation>().map(|relation| relation.name.clone()).collect()
    }
}

#[test]
fn changes_are_private_until_commit_and_merge_with_those_of_others() {
    let server = Server::start(SimDisk::new(1));
    let (mut first, mut second) = (server.connect("postgres"), server.connect("postgres"));
    first.create_table(oid::PUBLIC, "a");
    let savepoint = first.catalog.savepoint();
    let version = first.catalog.catalog().version();
    first.create_table(oid::PUBLIC, "forgotten");
    assert_ne!(first.catalog.catalog().version(), version);
    second.create_table(oid::PUBLIC, "b");
    assert_eq!(second.relations(), ["b"]);
    second.commit();
    first.catalog.rollback_to(&first.session, savepoint);
    assert_eq!(first.relations(), ["a", "b"]);
    first.commit();
    assert_eq!(second.relations(), ["a", "b"]);
}

#[test]
fn temporary_tables_leave_the_plans_of_others_alone() {
    let server = Server::start(SimDisk::new(7));
    let (mut owner, mut other) = (server.connect("postgres"), server.connect("postgres"));
    let version = other.catalog.catalog().version();
    let schema = owner.create_temporary_schema();
    owner.create_table(schema, "scratch");
    owner.commit();
    assert_eq!(other.relations(), ["scratch"]);
    owner.catalog.drop_temporary_schema(&mut owner.session, schema).unwrap();
    owner.commit();
    assert_eq!(other.catalog.refresh(&other.session).version(), version);
    owner.create_table(oid::PUBLIC, "shared");
    owner.commit();
    assert_ne!(other.catalog.refresh(&other.session).version(), version);
}

#[test]
fn a_power_cut_keeps_what_was_committed_and_nothing_else() {
    let server = Server::start(SimDisk::new(2));
    let mut client = server.connect("postgres");
    let [kept, dropped] = ["kept", "dropped"].map(|name| client.create_table(oid::PUBLIC, name));
    let schema = client.create_temporary_schema();
    client.create_table(schema, "temporary");
    client.commit();
    client.catalog.update(&mut client.session, kept, |table: &mut Relation| table.name = "renamed".into()).unwrap();
    client.catalog.remove(&mut client.session, dropped).unwrap();
    client.commit();
    client.create_table(oid::PUBLIC, "uncommitted");

    let server = server.lose_power();
    let mut client = server.connect("postgres");
    assert_eq!(client.relations(), ["renamed"]);
    assert!(client.catalog.catalog().schema_named("pg_temp_1").is_none());
    assert!(client.catalog.new_oid().unwrap() > Statistics::oid_for(kept));
}

#[test]
fn a_deep_expression_survives_a_restart() {
    let server = Server::start(SimDisk::new(3));
    let mut client = server.connect("postgres");
    let table = client.create_table(oid::PUBLIC, "t");
    let check = (0..200).fold(Expr::boolean(true), |inner, _| Expr::new(ExprKind::Not(Box::new(inner)), Type::BOOL));
    let oid = client.catalog.new_oid().unwrap();
    client.create(Constraint::new(oid, "deep".into(), table, Vec::new(), ConstraintKind::Check(check.clone())));
    client.commit();

    let catalog = server.lose_power().store.catalog(oid::POSTGRES_DATABASE);
    let stored: Vec<_> = catalog.constraints(table).map(|constraint| &constraint.kind).collect();
    assert!(matches!(stored[..], [ConstraintKind::Check(stored)] if *stored == check));
}

#[test]
fn a_database_has_its_own_objects_and_takes_them_with_it() {
    let server = Server::start(SimDisk::new(4));
    let mut admin = server.connect("postgres");
    let database = admin.catalog.new_oid().unwrap();
    admin.catalog.create_database(&mut admin.session, Database::new(database, "other", oid::SUPERUSER)).unwrap();
    admin.commit();
    let mut client = server.connect("other");
    let table = client.create_table(oid::PUBLIC, "t");
    client.commit();
    let storage = client.catalog.catalog().relation(table).unwrap().storage_id().unwrap();
    assert!(admin.relations().is_empty());
    assert_eq!(server.store.connections(database), [client.session.id()]);
    drop(client);
    admin.catalog.remove_database(&mut admin.session, database).unwrap();
    admin.commit();
    drop(admin);

    let server = server.restart();
    assert!(server.store.connect(&mut server.engine.session(), "other").is_err());
    assert!(server.store.catalog(database).relation(table).is_none());
    assert!(server.engine.heap(storage).is_err());
}

#[test]
fn concurrent_users_of_a_sequence_get_each_value_once() {
    let server = Server::start(SimDisk::new(5));
    let sequence = server.connect("postgres").create_sequence();
    let values: BTreeSet<i64> = std::thread::scope(|scope| {
        let users = [(); 4].map(|()| scope.spawn(|| server.connect("postgres").take(sequence, 20_000)));
        users.into_iter().flat_map(|user| user.join().unwrap()).inspect(|value| assert!(*value > 0)).collect()
    });
    assert!(values.into_iter().eq(1..=80_000));
}

#[test]
fn a_sequence_never_repeats_after_a_power_cut_and_skips_nothing_after_a_shutdown() {
    let mut server = Server::start(SimDisk::new(6));
    let sequence = server.connect("postgres").create_sequence();
    let mut last = 0;
    for count in [1, 31, 32, 33, 5000] {
        let values = server.connect("postgres").take(sequence, count);
        assert!(values[0] > last);
        last = values[count - 1];
        server = server.lose_power();
    }
    let last = server.connect("postgres").take(sequence, 1)[0];
    assert_eq!(server.restart().connect("postgres").take(sequence, 1), [last + 1]);
}
