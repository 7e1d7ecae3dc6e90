//! Random transactions, and a model of what they must leave behind.

use std::collections::BTreeMap;

use fastrand::Rng;
use spatedb_error::Result;

use crate::local::Session;

const NAMES: [&str; 3] = ["t0", "t1", "t2"];

#[derive(Clone, Default, PartialEq)]
struct Table {
    /// From `id` to `n` and `body`.
    rows: BTreeMap<u32, (u32, String)>,
    /// Whether it has the column `extra`, and an index beside its primary key.
    widened: bool,
    indexed: bool,
}

type Tables = BTreeMap<&'static str, Table>;

pub struct Workload {
    rng: Rng,
    committed: Tables,
    /// The outcome of a commit that was sent but not acknowledged.
    in_doubt: Option<Tables>,
    /// The last value of the sequence that the client was shown.
    last_drawn: u64,
    next_id: u32,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), committed: Tables::new(), in_doubt: None, last_drawn: 0, next_id: 0 }
    }

    /// Checks what a crash has left.
    pub fn resume(&mut self, session: &mut Session) -> Result<()> {
        let found = read_tables(session)?;
        assert!(found == self.committed || Some(&found) == self.in_doubt.as_ref(), "a transaction is lost or torn");
        (self.committed, self.in_doubt) = (found, None);
        session.run("CREATE SEQUENCE IF NOT EXISTS s; CREATE UNLOGGED TABLE IF NOT EXISTS u (id int PRIMARY KEY)")?;
        let leftovers =
            "SELECT id::text FROM u UNION ALL SELECT relname::text FROM pg_class WHERE relpersistence = 't'";
        assert_eq!(session.run(leftovers)?, [""; 0]);
        session.run("CREATE TEMP TABLE scratch (id int UNIQUE)").map(drop)
    }

    pub fn transaction(&mut self, session: &mut Session) -> Result<()> {
        let mut tables = self.committed.clone();
        session.run("BEGIN")?;
        for _ in 0..self.rng.usize(1..6) {
            if self.rng.u8(..5) == 0 {
                session.run("SAVEPOINT here")?;
                let mut abandoned = tables.clone();
                (0..2).try_for_each(|_| self.statement(session, &mut abandoned))?;
                session.run("ROLLBACK TO here")?;
            } else {
                self.statement(session, &mut tables)?;
            }
            if self.rng.u8(..12) == 0 {
                session.run("CHECKPOINT")?;
            }
        }
        if self.rng.u8(..6) == 0 {
            return session.run("ROLLBACK").map(drop);
        }
        self.in_doubt = Some(tables.clone());
        session.run("COMMIT")?;
        (self.committed, self.in_doubt) = (tables, None);
        Ok(())
    }

    fn statement(&mut self, session: &mut Session, tables: &mut Tables) -> Result<()> {
        let name = NAMES[self.rng.usize(..NAMES.len())];
        let Some(table) = tables.get_mut(name) else {
            tables.insert(name, Table::default());
            return session
                .run(&format!("CREATE TABLE {name} (id int PRIMARY KEY, n int NOT NULL, body text)"))
                .map(drop);
        };
        let (divisor, n) = (self.rng.u32(2..9), self.rng.u32(..100));
        let sql = match self.rng.u8(..16) {
            0..4 => return self.copy(session, name, table),
            4 => return self.draw(session),
            5 | 6 => {
                let (id, body) = (self.new_id(), self.text(30_000));
                let sql = format!("INSERT INTO {name} VALUES ({id}, {n}, '{body}')");
                table.rows.insert(id, (n, body));
                sql
            }
            7 | 8 => {
                let body = self.text(if table.rows.len() < 50 { 12_000 } else { 300 });
                table
                    .rows
                    .iter_mut()
                    .filter(|(id, _)| *id % divisor == 0)
                    .for_each(|(_, row)| *row = (n, body.clone()));
                format!("UPDATE {name} SET n = {n}, body = '{body}' WHERE id % {divisor} = 0")
            }
            9 => {
                table.rows.retain(|id, _| id % divisor != 1);
                format!("DELETE FROM {name} WHERE id % {divisor} = 1")
            }
            10 => {
                table.rows.clear();
                format!("TRUNCATE {name}")
            }
            11 => toggle(
                &mut table.indexed,
                format!("CREATE INDEX {name}_n ON {name} ((n + 1), id)"),
                format!("DROP INDEX {name}_n"),
            ),
            12 => toggle(
                &mut table.widened,
                format!("ALTER TABLE {name} ADD extra int DEFAULT 7"),
                format!("ALTER TABLE {name} DROP extra"),
            ),
            13 => {
                table.rows.values_mut().for_each(|(n, _)| *n += 1);
                format!("ALTER TABLE {name} ALTER n TYPE {} USING n + 1", ["int", "bigint"][n as usize % 2])
            }
            14 => format!("INSERT INTO u VALUES ({0}); INSERT INTO scratch VALUES ({0})", self.new_id()),
            _ => {
                tables.remove(name);
                format!("DROP TABLE {name}")
            }
        };
        session.run(&sql).map(drop)
    }

    /// The larger loads take the bulk path.
    fn copy(&mut self, session: &mut Session, name: &str, table: &mut Table) -> Result<()> {
        let mut input = String::new();
        for _ in 0..[10, 100, 800][self.rng.usize(..3)] {
            let (id, n, body) = (self.new_id(), self.rng.u32(..100), self.text(1800));
            input += &format!("{id}\t{n}\t{body}\n");
            table.rows.insert(id, (n, body));
        }
        session.run_with(&format!("COPY {name} (id, n, body) FROM STDIN"), input).map(drop)
    }

    fn draw(&mut self, session: &mut Session) -> Result<()> {
        for value in session.run(&format!("SELECT nextval('s') FROM generate_series(1, {})", self.rng.u8(1..80)))? {
            let value = value.parse().expect("a number");
            assert!(value > std::mem::replace(&mut self.last_drawn, value), "the sequence repeats {value}");
        }
        Ok(())
    }

    /// Never the same twice, and in no order.
    fn new_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id.wrapping_mul(0x9e37_79b1) % (1 << 30)
    }

    /// It does not compress.
    fn text(&mut self, longest: usize) -> String {
        let mut bytes = vec![0; self.rng.usize(..longest)];
        self.rng.fill(&mut bytes);
        bytes.into_iter().map(|byte| char::from(b'a' + byte % 26)).collect()
    }
}

fn toggle(present: &mut bool, create: String, remove: String) -> String {
    *present = !*present;
    if *present { create } else { remove }
}

fn read_tables(session: &mut Session) -> Result<Tables> {
    let mut tables = Tables::new();
    for name in NAMES {
        let mut exists = |sql: String| session.run(&sql).map(|rows| !rows.is_empty());
        if !exists(format!("SELECT WHERE to_regclass('{name}') IS NOT NULL"))? {
            continue;
        }
        let indexed = exists(format!("SELECT WHERE to_regclass('{name}_n') IS NOT NULL"))?;
        let widened =
            exists(format!("SELECT FROM pg_attribute WHERE attrelid = '{name}'::regclass AND attname = 'extra'"))?;
        let mut rows = BTreeMap::new();
        for row in session.run(&format!("SELECT * FROM {name}"))? {
            let values: Vec<&str> = row.split('|').collect();
            assert_eq!(values[3..], ["7"][..usize::from(widened)]);
            let [id, n] = [values[0], values[1]].map(|number| number.parse().expect("a number"));
            assert!(rows.insert(id, (n, values[2].to_owned())).is_none(), "row {id} of {name} is there twice");
        }
        tables.insert(name, Table { rows, widened, indexed });
    }
    Ok(tables)
}
