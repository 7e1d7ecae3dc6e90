//! Tables on a simulated disk, for this crate's tests.

use std::ops::Bound;
use std::sync::Arc;

use spatedb_engine::{Config, Direction, Durability, Engine, Persistence, Seen, Session, SimDisk, Snapshot, WalLevel};
use spatedb_error::Result;
use spatedb_types::{Type, Value};

use crate::{Column, Layout, Reader, Table, TableIndex, Unique};

pub fn open(disk: &SimDisk, wal_level: WalLevel) -> Result<Engine> {
    let config = Config { shared_buffers_bytes: 16 << 20, wal_level, ..Config::new("/db") };
    Engine::open(Arc::new(disk.clone()), config)
}

pub fn engine() -> Engine {
    open(&SimDisk::new(0), WalLevel::Minimal).unwrap()
}

pub fn commit(session: &mut Session) -> Result<()> {
    session.commit(Durability::Synchronous)?;
    session.await_durable()
}

/// A committed table, with an index on each of the given columns.
pub fn create(session: &mut Session, types: &[Type], indexes: &[(usize, Unique)]) -> Table {
    let heap = session.create_heap(Persistence::Logged).unwrap();
    let indexes = indexes.iter().map(|&(column, unique)| index(session, column, unique)).collect();
    commit(session).unwrap();
    Table { heap, layout: Layout::new(types.iter().copied().map(Column::new)), indexes }
}

pub fn index(session: &mut Session, column: usize, unique: Unique) -> TableIndex {
    TableIndex::on_columns(session.create_index(Persistence::Logged).unwrap(), "index", &[column], unique)
}

pub struct Found {
    pub seen: Seen,
    pub bytes: Vec<u8>,
    pub values: Vec<Value>,
}

pub fn drain(reader: &mut Reader, table: &Table, session: &mut Session, snapshot: &Snapshot) -> Vec<Found> {
    let next = || {
        let seen = reader.advance(table, session, snapshot).unwrap()?;
        Some(Found { seen, bytes: reader.bytes().to_vec(), values: table.values(reader.bytes()).unwrap() })
    };
    std::iter::from_fn(next).collect()
}

pub fn scan(table: &Table, session: &mut Session, snapshot: &Snapshot) -> Vec<Found> {
    let mut reader = Reader::default();
    reader.scan(table);
    drain(&mut reader, table, session, snapshot)
}

pub fn values(found: Vec<Found>) -> Vec<Vec<Value>> {
    found.into_iter().map(|found| found.values).collect()
}

/// The rows that a new snapshot sees, in storage order.
pub fn rows(table: &Table, session: &mut Session) -> Vec<Vec<Value>> {
    let snapshot = session.snapshot();
    values(scan(table, session, &snapshot))
}

/// Checks that each index, on one column, gives exactly the heap's rows in its order.
pub fn assert_indexes_agree(table: &Table, session: &mut Session, snapshot: &Snapshot) {
    let (mut expected, mut reader) = (scan(table, session, snapshot), Reader::default());
    for (number, index) in table.indexes.iter().enumerate() {
        let column = index.reads.end() - 1;
        expected.sort_by_cached_key(|found| (found.values[column].clone(), found.seen.row));
        reader.seek(table, snapshot, number, (Bound::Unbounded, Bound::Unbounded), Direction::Forward);
        let found = drain(&mut reader, table, session, snapshot);
        assert_eq!(found.len(), expected.len(), "index {number}");
        assert!(
            found.iter().zip(&expected).all(|(found, expected)| found.seen.row == expected.seen.row),
            "index {number}"
        );
    }
}
