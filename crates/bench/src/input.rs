//! The files that the loads read: TPC-H's lineitem, and rows of eight integers.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use spatedb_error::{Error, Result};
use tpchgen::distribution::Distributions;
use tpchgen::generators::LineItemGenerator;
use tpchgen::text::TextPool;

use crate::database::Session;
use crate::progress::Progress;

/// A file is sent, and shared among streams, in blocks of this many rows.
const BLOCK_ROWS: usize = 500;
const LINEITEM_ROWS_AT_SCALE_1: f64 = 6_000_000.0;
/// Comments are cut from this much text. The standard's 300 MB would take seconds to make, and load no differently.
const TEXT_POOL_BYTES: i32 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dataset {
    Lineitem,
    Integers,
}

impl Dataset {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lineitem => "lineitem",
            Self::Integers => "integers",
        }
    }

    pub fn create(self, table: &str) -> String {
        let columns = match self {
            Self::Lineitem => {
                "l_orderkey bigint NOT NULL, l_partkey int NOT NULL, l_suppkey int NOT NULL, l_linenumber int NOT NULL,
                 l_quantity numeric(15,2) NOT NULL, l_extendedprice numeric(15,2) NOT NULL,
                 l_discount numeric(15,2) NOT NULL, l_tax numeric(15,2) NOT NULL,
                 l_returnflag char(1) NOT NULL, l_linestatus char(1) NOT NULL,
                 l_shipdate date NOT NULL, l_commitdate date NOT NULL, l_receiptdate date NOT NULL,
                 l_shipinstruct char(25) NOT NULL, l_shipmode char(10) NOT NULL, l_comment varchar(44) NOT NULL"
            }
            Self::Integers => "a int, b int, c int, d int, e int, f int, g int, h int",
        };
        format!("CREATE TABLE {table} ({columns})")
    }

    /// A primary key that the input is in the order of, and an index that it is not.
    pub fn index(self, table: &str) -> String {
        let (key, scattered) = match self {
            Self::Lineitem => ("l_orderkey, l_linenumber", "l_partkey"),
            Self::Integers => ("a", "e"),
        };
        format!("ALTER TABLE {table} ADD PRIMARY KEY ({key}); CREATE INDEX ON {table} ({scattered})")
    }
}

/// It has no name, so nothing is left behind.
pub struct Input {
    pub dataset: Dataset,
    pub rows: usize,
    file: File,
    /// Where each block starts, and where the last ends.
    offsets: Vec<u64>,
}

impl Input {
    pub fn generate(dataset: Dataset, lineitem_rows: u32, directory: &Path, progress: &Progress) -> Result<Self> {
        progress.step(format_args!("generating {}", dataset.name()))?;
        let file = tempfile::tempfile_in(directory).map_err(cannot_write)?;
        let mut input = Self { dataset, rows: 0, file, offsets: Vec::new() };
        match dataset {
            Dataset::Lineitem => {
                let (scale, distributions) =
                    (f64::from(lineitem_rows) / LINEITEM_ROWS_AT_SCALE_1, Distributions::static_default());
                let pool = TextPool::new(TEXT_POOL_BYTES, distributions);
                let rows = LineItemGenerator::new_with_distributions_and_text_pool(scale, 1, 1, distributions, &pool);
                input.fill(rows.iter(), progress)?;
            }
            Dataset::Integers => input.fill((1..=2 * u64::from(lineitem_rows)).map(Integers), progress)?,
        }
        // Its write-back must not fall into a measurement.
        input.file.sync_all().map_err(cannot_write)?;
        Ok(input)
    }

    fn fill(&mut self, rows: impl Iterator<Item = impl Display>, progress: &Progress) -> Result<()> {
        let (mut writer, mut line, mut offset) = (BufWriter::with_capacity(1 << 20, &self.file), Vec::new(), 0);
        for row in rows {
            if self.rows.is_multiple_of(BLOCK_ROWS) {
                progress.check()?;
                self.offsets.push(offset);
            }
            line.clear();
            write!(line, "{row}").map_err(cannot_write)?;
            // TPC-H ends a row with a separator, which COPY would take for another column.
            line.pop_if(|last| *last == b'|');
            line.push(b'\n');
            writer.write_all(&line).map_err(cannot_write)?;
            (self.rows, offset) = (self.rows + 1, offset + line.len() as u64);
        }
        self.offsets.push(offset);
        writer.flush().map_err(cannot_write)
    }

    pub fn blocks(&self) -> Range<usize> {
        0..self.offsets.len() - 1
    }

    pub fn rows_in(&self, blocks: &Range<usize>) -> usize {
        (blocks.end * BLOCK_ROWS).min(self.rows).saturating_sub(blocks.start * BLOCK_ROWS)
    }

    /// `options` continue COPY's own list.
    pub fn copy(
        &self,
        session: &mut Session,
        table: &str,
        options: &str,
        blocks: Range<usize>,
        progress: &Progress,
    ) -> Result<()> {
        let mut bounds = self.offsets[blocks.start..=blocks.end].windows(2);
        session.copy(&format!("COPY {table} FROM STDIN (DELIMITER '|'{options})"), |buffer| {
            progress.check()?;
            let Some(&[start, end]) = bounds.next() else { return Ok(false) };
            buffer.resize((end - start) as usize, 0);
            self.file.read_exact_at(buffer, start).map_err(|cause| Error::io("read an input file", &cause))?;
            Ok(true)
        })
    }
}

/// The `index`th of `count` nearly equal parts.
pub fn share(blocks: &Range<usize>, index: usize, count: usize) -> Range<usize> {
    let bound = |index: usize| blocks.start + blocks.len() * index / count;
    bound(index)..bound(index + 1)
}

fn cannot_write(cause: io::Error) -> Error {
    Error::io("write an input file", &cause)
}

/// Columns of one to eight digits, in and out of order.
struct Integers(u64);

impl Display for Integers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let n = self.0;
        write!(f, "{n}")?;
        let moduli = [2, 10, 997, 1_000_003, 65_537, 100_003, 10_000_019];
        moduli.iter().try_for_each(|modulus| write!(f, "|{}", n * 7919 % modulus))
    }
}
