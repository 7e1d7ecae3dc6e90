//! Checking all that a data directory holds, while nobody else uses it.

use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use spatedb_catalog::{Database, Relation, Role, oid};
use spatedb_engine::{Direction, IndexScan, RowId, Uniqueness};
use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::{Host, IndexKeys};
use spatedb_table::{Record, Sorted, Sorter};

use crate::{Cluster, Connection, Login, Waker};

/// How much was looked at.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Checked {
    pub pages: u64,
    pub tables: u64,
    pub rows: u64,
    pub indexes: u64,
}

impl Cluster {
    /// Reports damaged pages and trees, rows that cannot be read, and indexes that disagree with their tables: the
    /// first fault of each table and index. Nobody may write meanwhile. The thread needs [`crate::STACK_BYTES`].
    pub fn check(&self, report: &mut dyn FnMut(Error)) -> Result<Checked> {
        let mut checked = Checked { pages: self.0.engine.verify(report)?, ..Checked::default() };
        let shared = self.0.store.catalog(oid::POSTGRES_DATABASE);
        let user = shared.get::<Role>(oid::SUPERUSER).map(|role| role.name.clone()).unwrap_or_default();
        for database in shared.all::<Database>() {
            let catalog = self.0.store.catalog(database.oid);
            let tables: Vec<_> = catalog.all::<Relation>().filter(|relation| relation.table().is_some()).collect();
            if tables.is_empty() {
                continue;
            }
            let mut fault = |relation: Option<&Relation>, error: Error| {
                let name = |found: &Relation| {
                    format!("{} \"{}.{}\" of ", found.kind.noun(), catalog.schema_name(found.schema), found.name)
                };
                report(error.context(format!(
                    "{}database \"{}\"",
                    relation.map(name).unwrap_or_default(),
                    database.name
                )));
            };
            let login = Login { user: user.clone(), database: database.name.clone(), ..Login::default() };
            let Ok(mut connection) = self.connect(login, Arc::new(Unattended)).map_err(|error| fault(None, error))
            else {
                continue;
            };
            for table in tables {
                checked.tables += 1;
                match connection.read_rows(table) {
                    Ok(rows) => checked.rows += rows,
                    Err(error) => {
                        fault(Some(table), error);
                        continue;
                    }
                }
                for (index, _) in catalog.indexes(table.oid).filter(|(_, index)| index.valid) {
                    checked.indexes += 1;
                    connection.check_index(index).unwrap_or_else(|error| fault(Some(index), error));
                }
            }
        }
        Ok(checked)
    }
}

struct Unattended;

impl Waker for Unattended {
    fn wake(&self) {}

    fn hang_up(&self) {}
}

impl Connection {
    /// Decodes every value, and counts the rows.
    fn read_rows(&mut self, table: &Relation) -> Result<u64> {
        let table = spatedb_executor::stored_table(table, self.catalog.catalog())?;
        let (snapshot, mut scan, mut rows) = (self.engine.latest_snapshot(), table.heap.scan(), 0);
        while let Some(row) = scan.next(&snapshot)? {
            table.values(row.bytes).map_err(|error| error.context(describe(row.id)))?;
            rows += 1;
        }
        Ok(rows)
    }

    /// Sorts the entries that the index should have, and reads them beside those that it has.
    fn check_index(&mut self, index: &Relation) -> Result<()> {
        let mut keys = IndexKeys::new(self.catalog.catalog(), index.oid)?;
        let mut expected = self.sorted_keys(&mut keys)?;
        let (snapshot, mut entries) = (self.engine.latest_snapshot(), IndexScan::default());
        entries.seek(Bound::Unbounded, Bound::Unbounded, Direction::Forward);
        let mut last_unique_key = None;
        loop {
            let wanted = expected.next_record()?;
            let found = entries.next(keys.tree(), &snapshot)?.map(|entry| (entry.key, entry.row));
            let corrupt =
                |problem: &str, row| Error::new(SqlState::INDEX_CORRUPTED, format!("{problem} {}", describe(row)));
            let Some(Record { key, tag, payload }) = wanted else {
                return found.map_or(Ok(()), |(_, row)| Err(corrupt("stray entry for", row)));
            };
            let row = RowId { page: (tag >> 16) as u32, slot: tag as u16 };
            match found.map(|found| (found.cmp(&(key, row)), found.1)) {
                Some((Ordering::Equal, _)) => {}
                Some((Ordering::Less, stray)) => return Err(corrupt("stray entry for", stray)),
                Some((Ordering::Greater, _)) | None => return Err(corrupt("no entry for", row)),
            }
            if payload == UNIQUE && last_unique_key.replace(key.to_vec()).is_some_and(|last| last == key) {
                return Err(corrupt("duplicate key in", row));
            }
        }
    }

    fn sorted_keys(&mut self, keys: &mut IndexKeys) -> Result<Sorted> {
        let mut sorter = Sorter::new(self.engine.engine(), self.maintenance_work_mem_bytes());
        let (snapshot, mut scan) = (self.engine.latest_snapshot(), keys.heap().scan());
        while let Some(row) = scan.next(&snapshot)? {
            if let Some((key, uniqueness)) = keys.of_row(self, row.bytes)? {
                let payload = if uniqueness == Uniqueness::Unique { UNIQUE } else { &[] };
                sorter.push(Record { key, tag: u64::from(row.id.page) << 16 | u64::from(row.id.slot), payload })?;
            }
        }
        sorter.finish()
    }
}

/// The payload of a key that no other row may have.
const UNIQUE: &[u8] = &[1];

/// By its `ctid`.
fn describe(row: RowId) -> String {
    format!("row ({},{})", row.page, u32::from(row.slot) + 1)
}

#[cfg(test)]
mod tests {
    use spatedb_engine::{Durability, SimDisk};
    use spatedb_types::Value;

    use super::*;
    use crate::Configuration;

    /// The faults found after `damage` to a table that has the rows 1 and 2, and a primary key.
    fn faults(damage: fn(&mut Connection, &spatedb_table::Table, RowId) -> Result<()>) -> Vec<String> {
        let cluster = Cluster::open(Arc::new(SimDisk::new(0)), Configuration::new("/db".into(), None)).unwrap();
        let login = Login { user: "postgres".into(), database: "postgres".into(), ..Login::default() };
        let mut connection = cluster.connect(login, Arc::new(Unattended)).unwrap();
        let parsed =
            spatedb_parser::parse("CREATE TABLE t AS VALUES (1), (2); ALTER TABLE t ADD PRIMARY KEY (column1)");
        for parsed in parsed.unwrap() {
            let spatedb_parser::ast::Statement::Ddl(statement) = parsed.statement else { unreachable!() };
            spatedb_ddl::execute(&mut connection, &statement).unwrap();
        }
        let catalog = connection.catalog.catalog().clone();
        let table =
            spatedb_executor::stored_table(catalog.relation_named(oid::PUBLIC, "t").unwrap(), &catalog).unwrap();
        let first = table.heap.scan().next(&connection.engine.snapshot()).unwrap().unwrap().id;
        damage(&mut connection, &table, first).unwrap();
        connection.catalog.commit(&mut connection.engine, Durability::Synchronous).unwrap();

        let mut faults = Vec::new();
        let mut report = |fault: Error| faults.push(format!("{fault} in {}", fault.report().context.as_ref().unwrap()));
        cluster.check(&mut report).unwrap();
        faults
    }

    fn key(value: i32) -> Vec<u8> {
        let mut key = Vec::new();
        spatedb_types::key::encode(&value.into(), Default::default(), &mut key);
        key
    }

    fn assert_one(faults: &[String], start: &str, place: &str) {
        let end = format!("{place} of database \"postgres\"");
        assert!(matches!(faults, [only] if only.starts_with(start) && only.ends_with(&end)), "{faults:?}");
    }

    const INDEX: &str = "index \"public.t_pkey\"";

    #[test]
    fn a_missing_entry_is_found() {
        let faults =
            faults(|connection, table, row| table.indexes[0].tree.delete(&mut connection.engine, &key(1), row));
        assert_one(&faults, "no entry for row", INDEX);
    }

    #[test]
    fn a_stray_entry_is_found() {
        let faults = faults(|connection, table, row| {
            table.indexes[0]
                .tree
                .insert(&mut connection.engine, &table.heap, &key(3), row, Uniqueness::Unique)
                .map(drop)
        });
        assert_one(&faults, "stray entry for row", INDEX);
    }

    #[test]
    fn a_duplicate_key_is_found() {
        let faults = faults(|Connection { engine, .. }, table, _| {
            let (snapshot, mut bytes) = (engine.snapshot(), Vec::new());
            table.layout.encode(&[Value::from(2)], &mut bytes)?;
            let row = table.heap.insert(engine, &snapshot, &bytes)?;
            table.indexes[0].tree.insert(engine, &table.heap, &key(2), row, Uniqueness::Duplicates).map(drop)
        });
        assert_one(&faults, "duplicate key in row", INDEX);
    }

    #[test]
    fn an_unreadable_row_is_found() {
        let faults = faults(|Connection { engine, .. }, table, _| {
            let (snapshot, mut bytes) = (engine.snapshot(), Vec::new());
            table.layout.encode(&[Value::from(3)], &mut bytes)?;
            table.heap.insert(engine, &snapshot, &bytes[..bytes.len() - 1]).map(drop)
        });
        assert_one(&faults, "", "table \"public.t\"");
    }
}
