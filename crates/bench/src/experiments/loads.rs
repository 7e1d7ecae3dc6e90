//! Rows a second, from the first byte sent to the last commit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::thread;
use std::time::Instant;

use spatedb_error::{Error, Result};

use super::{Findings, counted};
use crate::bench::Bench;
use crate::database::{Database, Product, Session};
use crate::input::{Dataset, Input, share};
use crate::report::{Figure, Row, Sample, Unit};

#[derive(Clone, Copy)]
struct Load<'a> {
    bench: &'a Bench,
    input: &'a Input,
    indexed: bool,
    earlier: &'a Earlier,
}

/// PostgreSQL's samples by dataset, indexes and streams. Its work is the same in both modes, so a run of one round does it once.
type Earlier = RefCell<HashMap<(&'static str, bool, u32), Sample>>;

pub fn run(bench: &mut Bench) -> Result<Findings> {
    let generate = |dataset| Input::generate(dataset, bench.sizes.rows, bench.directory.path(), &bench.progress);
    let (lineitem, integers) = (generate(Dataset::Lineitem)?, generate(Dataset::Integers)?);
    let (mut figures, mut transfers, earlier) = (Vec::new(), Vec::new(), Earlier::default());
    for (mode, wal_level) in [("bypass", "minimal"), ("logged", "replica")] {
        bench.configure(&[format!("wal_level={wal_level}")])?;
        for (input, indexed) in [(&lineitem, false), (&lineitem, true), (&integers, false), (&integers, true)] {
            figures.push(Load { bench, input, indexed, earlier: &earlier }.figure(mode)?);
        }
        transfers.push(insert_select(bench, &lineitem, mode)?);
    }
    figures.push(Figure::new("insert-select", "INSERT ... SELECT of lineitem", transfers));
    let method = format!(
        "COPY of {} rows of TPC-H's lineitem, and of {} rows of eight integers, shared among streams into one table. \
         An indexed table has a primary key and a second index, and already holds a quarter of the rows. \
         SpateDB runs at wal_level = minimal for \"bypass\", and at replica for \"logged\". PostgreSQL keeps its own \
         level, and bypasses its log only at minimal and in a \"new table\", which the loading transaction creates.",
        lineitem.rows, integers.rows
    );
    Ok((method, figures))
}

impl Load<'_> {
    fn figure(self, mode: &str) -> Result<Figure> {
        let (Self { bench, input, indexed, .. }, dataset) = (self, self.input.dataset.name());
        let name = format!("copy-{dataset}{}-{mode}", if indexed { "-indexed" } else { "" });
        let title = format!("COPY of {dataset}, {}{mode}", if indexed { "indexed, " } else { "" });
        let mut rows = Vec::new();
        if mode == "bypass" && !indexed {
            let measure = |database: &Database| new_table(bench, input, database);
            rows.push(bench.compare(&title, "new table".to_owned(), Unit::RowsPerSecond, measure)?);
        }
        for &streams in &bench.sizes.streams {
            let measure = |database: &Database| self.measure(database, streams);
            rows.push(bench.compare(&title, counted(streams, "stream"), Unit::RowsPerSecond, measure)?);
        }
        Ok(Figure::new(name, title, rows))
    }

    fn measure(self, database: &Database, streams: u32) -> Result<Sample> {
        if database.product == Product::Spate || self.bench.sizes.rounds > 1 {
            return self.in_streams(database, streams as usize);
        }
        Ok(match self.earlier.borrow_mut().entry((self.input.dataset.name(), self.indexed, streams)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(self.in_streams(database, streams as usize)?).clone(),
        })
    }

    fn in_streams(self, database: &Database, streams: usize) -> Result<Sample> {
        let (input, progress) = (self.input, &self.bench.progress);
        let (mut session, mut blocks) = (database.session()?, input.blocks());
        session.run(&input.dataset.create("bulk"))?;
        if self.indexed {
            // Into an empty table, a server could simply build the indexes afterwards.
            let first = share(&blocks, 0, 4);
            blocks.start = first.end;
            input.copy(&mut session, "bulk", "", first, progress)?;
            session.run(&input.dataset.index("bulk"))?;
        }
        let mut sessions = (0..streams).map(|_| database.session()).collect::<Result<Vec<_>>>()?;
        let copy = |session: &mut Session, part: Range<usize>| input.copy(session, "bulk", "", part, progress);
        timed(database, input.rows_in(&blocks), input.rows, || {
            thread::scope(|scope| {
                let parts = sessions.iter_mut().zip((0..streams).map(|index| share(&blocks, index, streams)));
                let running: Vec<_> = parts.map(|(session, part)| scope.spawn(move || copy(session, part))).collect();
                running.into_iter().try_for_each(|stream| stream.join().expect("a stream does not panic"))
            })
        })
    }
}

fn new_table(bench: &Bench, input: &Input, database: &Database) -> Result<Sample> {
    let mut session = database.session()?;
    timed(database, input.rows, input.rows, || {
        session.run(&format!("BEGIN; {}", input.dataset.create("bulk")))?;
        input.copy(&mut session, "bulk", ", FREEZE", input.blocks(), &bench.progress)?;
        session.run("COMMIT")
    })
}

fn insert_select(bench: &Bench, input: &Input, mode: &str) -> Result<Row> {
    bench.compare("INSERT ... SELECT", mode.to_owned(), Unit::RowsPerSecond, |database| {
        let mut session = database.session()?;
        session.run(&format!("{}; {}", input.dataset.create("source"), input.dataset.create("bulk")))?;
        input.copy(&mut session, "source", "", input.blocks(), &bench.progress)?;
        session.run("VACUUM source")?;
        let rows = session.value("SELECT count(*) FROM source WHERE l_quantity > 1")?;
        let insert = || session.run("INSERT INTO bulk SELECT * FROM source WHERE l_quantity > 1");
        let sample = timed(database, rows, rows, insert)?;
        session.run("DROP TABLE source").map(|()| sample)
    })
}

/// Times a load of the table `bulk`, checks that it then has `total` rows, and drops it.
fn timed(database: &Database, loaded: usize, total: usize, load: impl FnOnce() -> Result<()>) -> Result<Sample> {
    // What the preparation has left dirty is no part of the load.
    database.session()?.checkpoint()?;
    let sample = database.watch(|| {
        let start = Instant::now();
        load().map(|()| loaded as f64 / start.elapsed().as_secs_f64())
    })?;
    let mut session = database.session()?;
    let found: usize = session.value("SELECT count(*) FROM bulk")?;
    if found != total {
        return Err(Error::internal(format!("{} has {found} rows after a load of {total}", database.product)));
    }
    session.run("DROP TABLE bulk").map(|()| sample)
}
