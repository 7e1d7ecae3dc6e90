//! A table of keys and values with a unique index, as the SQL layer would keep one.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use spatedb_engine::*;
use spatedb_error::Result;

pub type Contents = BTreeMap<u32, Vec<u8>>;

/// So small that everything is evicted, recycled and checkpointed all the time.
pub fn tiny() -> Config {
    Config {
        shared_buffers_bytes: 0,
        wal_buffers_bytes: 0,
        max_wal_bytes: 512 << 10,
        wal_segment_bytes: 64 << 10,
        checkpoint_timeout: Duration::from_secs(3600),
        ..Config::new("/db")
    }
}

pub fn roomy() -> Config {
    Config { shared_buffers_bytes: 64 << 20, max_wal_bytes: 64 << 20, wal_segment_bytes: 1 << 20, ..tiny() }
}

pub fn open(disk: &SimDisk, config: &Config) -> Result<Engine> {
    Engine::open(Arc::new(disk.clone()), config.clone())
}

/// Index keys vary in length, and many are long, so that a few hundred make a tree of three levels.
pub fn index_key(key: u32) -> Vec<u8> {
    let filler = [0, 3, 900, 2000][key as usize / 8 % 4];
    [&(key / 8).to_be_bytes()[..], &vec![7; filler], &key.to_be_bytes()].concat()
}

pub fn row_bytes(key: u32, value: &[u8]) -> Vec<u8> {
    [&key.to_be_bytes(), value].concat()
}

fn key_of(row: &[u8]) -> u32 {
    u32::from_be_bytes(*row.first_chunk().unwrap())
}

#[derive(Clone)]
pub struct Table {
    pub heap: Heap,
    pub index: Index,
}

impl Table {
    /// Creates one and records it in the root heap, under a name.
    pub fn create(session: &mut Session, name: u8, persistence: Persistence) -> Result<Self> {
        let table = Self { heap: session.create_heap(persistence)?, index: session.create_index(persistence)? };
        let record = [&[name][..], &table.heap.id().0.to_le_bytes(), &table.index.id().0.to_le_bytes()].concat();
        let snapshot = session.snapshot();
        session.engine().root_heap().insert(session, &snapshot, &record)?;
        Ok(table)
    }

    fn look_up(session: &mut Session, name: u8) -> Result<Option<(Self, Seen)>> {
        let (snapshot, engine) = (session.latest_snapshot(), session.engine());
        let mut scan = engine.root_heap().scan();
        while let Some(row) = scan.next(&snapshot)? {
            if row.bytes[0] == name {
                let id = |at: usize| StorageId(u64::from_le_bytes(row.bytes[at..at + 8].try_into().unwrap()));
                let table = Self { heap: engine.heap(id(1))?, index: engine.index(id(9))? };
                return Ok(Some((table, Seen { row: row.id, version: row.version })));
            }
        }
        Ok(None)
    }

    pub fn find(session: &mut Session, name: u8) -> Result<Option<Self>> {
        Ok(Self::look_up(session, name)?.map(|(table, _)| table))
    }

    pub fn drop_named(session: &mut Session, name: u8) -> Result<()> {
        let (table, seen) = Self::look_up(session, name)?.unwrap();
        let snapshot = session.snapshot();
        assert_eq!(
            session.engine().root_heap().delete(session, &snapshot, seen, Wait::Block, &mut Vec::new())?,
            Claim::Done
        );
        session.drop_storage(table.heap.id())?;
        session.drop_storage(table.index.id())
    }

    /// The rows in a range of keys, through the index.
    pub fn range(
        &self,
        snapshot: &Snapshot,
        keys: [Bound<u32>; 2],
        direction: Direction,
    ) -> Result<Vec<(Seen, Vec<u8>)>> {
        let [lower, upper] = keys.map(|bound| bound.map(index_key));
        let (mut scan, mut found, mut bytes) = (IndexScan::default(), Vec::new(), Vec::new());
        scan.seek(lower.as_ref().map(|key| &key[..]), upper.as_ref().map(|key| &key[..]), direction);
        while let Some(entry) = scan.next(&self.index, snapshot)? {
            let version = self.heap.fetch(snapshot, entry.row, &mut bytes)?;
            let version = version.filter(|_| index_key(key_of(&bytes)) == entry.key);
            assert!(version.is_some() || !entry.certain, "a certain entry has no row");
            found.extend(version.map(|version| (Seen { row: entry.row, version }, bytes.clone())));
        }
        Ok(found)
    }

    pub fn get(&self, snapshot: &Snapshot, key: u32) -> Result<Option<(Seen, Vec<u8>)>> {
        let mut found = self.range(snapshot, [Bound::Included(key); 2], Direction::Forward)?;
        assert!(found.len() <= 1, "key {key} is there twice");
        Ok(found.pop().map(|(seen, row)| (seen, row[4..].to_vec())))
    }

    /// Reads everything three ways, which must agree.
    pub fn contents(&self, snapshot: &Snapshot) -> Result<Contents> {
        let (mut contents, mut scan) = (Contents::new(), self.heap.scan());
        while let Some(row) = scan.next(snapshot)? {
            assert!(contents.insert(key_of(row.bytes), row.bytes[4..].to_vec()).is_none(), "a key is there twice");
        }
        let mut expected: Vec<_> = contents.iter().map(|(key, value)| row_bytes(*key, value)).collect();
        for direction in [Direction::Forward, Direction::Backward] {
            let found = self.range(snapshot, [Bound::Unbounded; 2], direction)?;
            assert!(found.iter().map(|(_, row)| row).eq(&expected), "the index disagrees with the heap");
            expected.reverse();
        }
        Ok(contents)
    }

    /// False, with nothing changed, if the key is taken.
    pub fn insert(&self, session: &mut Session, key: u32, value: &[u8]) -> Result<bool> {
        let (before, snapshot) = (session.savepoint(), session.snapshot());
        let row = self.heap.insert(session, &snapshot, &row_bytes(key, value))?;
        let rival = self.index.insert(session, &self.heap, &index_key(key), row, Uniqueness::Unique)?;
        rival.map_or(Ok(true), |_| session.rollback_to(&before).map(|()| false))
    }

    /// Gives a row a key and a value, or deletes it, following newer versions. False, with nothing changed, if there is
    /// no such row or the new key is taken.
    pub fn change(
        &self,
        session: &mut Session,
        key: u32,
        to: impl Fn(&[u8]) -> Option<(u32, Vec<u8>)>,
    ) -> Result<bool> {
        let (before, snapshot, mut latest) = (session.savepoint(), session.snapshot(), Vec::new());
        let Some((mut seen, mut value)) = self.get(&snapshot, key)? else { return Ok(false) };
        let new_key = loop {
            let new = to(&value);
            let claim = match &new {
                None => self.heap.delete(session, &snapshot, seen, Wait::Block, &mut latest)?,
                Some((new_key, value)) => {
                    let how = Overwrite { changes_key: *new_key != key, ..Overwrite::default() };
                    self.heap.update(session, &snapshot, seen, &row_bytes(*new_key, value), how, &mut latest)?
                }
            };
            match claim {
                Claim::Done => break new.map(|(key, _)| key),
                Claim::Changed(version) if key_of(&latest) == key => {
                    (seen.version, value) = (version, latest[4..].to_vec())
                }
                _ => return Ok(false),
            }
        };
        if new_key != Some(key) {
            self.index.delete(session, &index_key(key), seen.row)?;
            if let Some(new_key) = new_key
                && self.index.insert(session, &self.heap, &index_key(new_key), seen.row, Uniqueness::Unique)?.is_some()
            {
                return session.rollback_to(&before).map(|()| false);
            }
        }
        Ok(true)
    }

    pub fn update(&self, session: &mut Session, key: u32, value: &[u8]) -> Result<bool> {
        self.change(session, key, |_| Some((key, value.to_vec())))
    }

    pub fn delete(&self, session: &mut Session, key: u32) -> Result<bool> {
        self.change(session, key, |_| None)
    }

    /// Inserts a page at a time. False, with nothing changed, if any key is taken.
    pub fn load(&self, session: &mut Session, rows: &Contents) -> Result<bool> {
        let (before, snapshot) = (session.savepoint(), session.snapshot());
        let load = self.heap.begin_load(session, &snapshot);
        let (mut batch, mut entries) = (load.batch(), Vec::new());
        for part in rows.iter().collect::<Vec<_>>().chunks(100) {
            let places: Vec<_> =
                part.iter().map(|(key, value)| (**key, batch.push(&row_bytes(**key, value)))).collect();
            let first = load.place(session, &mut batch)?;
            load.write(&mut batch)?;
            entries.extend(places.into_iter().map(|(key, row)| (key, RowId { page: first + row.page, ..row })));
        }
        load.finish(session)?;
        let sorted = self.index.begin_sorted(session, &self.heap, Origin::Load)?;
        insert_sorted(sorted, entries)?.map_or(Ok(true), |_| session.rollback_to(&before).map(|()| false))
    }
}

pub fn insert_sorted(
    mut sorted: spatedb_engine::SortedInsert<'_>,
    entries: impl IntoIterator<Item = (u32, RowId)>,
) -> Result<Option<spatedb_engine::Duplicate>> {
    let mut packer = sorted.packer();
    for (key, row) in entries {
        if let Some(mut leaves) = packer.push(&index_key(key), row, Uniqueness::Unique)? {
            sorted.add(&mut leaves)?;
        }
    }
    sorted.finish(packer)
}

pub fn commit(session: &mut Session) -> Result<()> {
    session.commit(Durability::Synchronous)?;
    session.await_durable()
}

/// A new engine with one committed, empty table.
pub fn fresh(disk: &SimDisk, config: &Config) -> (Engine, Table) {
    let engine = open(disk, config).unwrap();
    let mut session = engine.session();
    let table = Table::create(&mut session, 0, Persistence::Logged).unwrap();
    commit(&mut session).unwrap();
    (engine, table)
}
