//! Rows kept for reading again, by position: in memory up to a budget, and in a scratch file beyond it.

use spatedb_engine::{Engine, TempFile};
use spatedb_error::Result;
use spatedb_types::Value;

/// The unit in which rows are written to the file and read back.
const BLOCK_BYTES: usize = 64 << 10;

pub struct RowStore {
    engine: Engine,
    width: usize,
    budget_bytes: usize,
    /// The newest rows.
    tail: Block,
    spill: Option<Spill>,
    row: Vec<Value>,
}

/// Consecutive rows, each a run of stored values.
#[derive(Default)]
struct Block {
    first_row: u64,
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

struct Spill {
    file: TempFile,
    extents: Vec<Extent>,
    /// The block last read.
    cached: Block,
}

#[derive(Clone, Copy)]
struct Extent {
    first_row: u64,
    rows: usize,
    offset: u64,
    bytes: usize,
}

impl Block {
    fn end(&self) -> u64 {
        self.first_row + self.starts.len() as u64
    }

    fn row(&self, position: u64) -> Option<&[u8]> {
        let start = self.starts.get(usize::try_from(position.checked_sub(self.first_row)?).ok()?)?;
        Some(&self.bytes[*start..])
    }
}

impl RowStore {
    pub fn new(engine: &Engine, width: usize, budget_bytes: usize) -> Self {
        Self { engine: engine.clone(), width, budget_bytes, tail: Block::default(), spill: None, row: Vec::new() }
    }

    /// One past the position of the last row.
    pub fn end(&self) -> u64 {
        self.tail.end()
    }

    /// Whether the next row would send the others to the file.
    pub fn is_full(&self) -> bool {
        let budget = if self.spill.is_some() { BLOCK_BYTES } else { self.budget_bytes };
        self.tail.bytes.len() + self.tail.starts.len() * size_of::<usize>() >= budget
    }

    /// Forgets the rows that are in memory. Those that follow keep their positions.
    pub fn forget(&mut self) {
        self.tail.first_row = self.end();
        self.tail.bytes.clear();
        self.tail.starts.clear();
    }

    pub fn push(&mut self, row: &[Value]) -> Result<()> {
        if self.is_full() {
            self.write_tail()?;
        }
        self.tail.starts.push(self.tail.bytes.len());
        row[..self.width].iter().for_each(|value| value.store(&mut self.tail.bytes));
        Ok(())
    }

    fn write_tail(&mut self) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            None => self.spill.insert(Spill {
                file: self.engine.temp_file()?,
                extents: Vec::new(),
                cached: Block::default(),
            }),
        };
        let Block { first_row, bytes, starts } = &self.tail;
        let extent =
            Extent { first_row: *first_row, rows: starts.len(), offset: spill.file.size(), bytes: bytes.len() };
        spill.file.append(bytes)?;
        spill.extents.push(extent);
        self.forget();
        Ok(())
    }

    /// `None` past the end, and for a row that was forgotten.
    pub fn get(&mut self, position: u64) -> Result<Option<&[Value]>> {
        let bytes = match &mut self.spill {
            Some(spill) if position < self.tail.first_row => spill.row(position, self.width)?,
            _ => self.tail.row(position),
        };
        let Some(mut bytes) = bytes else { return Ok(None) };
        self.row.clear();
        for _ in 0..self.width {
            self.row.push(Value::load(&mut bytes)?);
        }
        Ok(Some(&self.row))
    }
}

impl Spill {
    fn row(&mut self, position: u64, width: usize) -> Result<Option<&[u8]>> {
        if self.cached.row(position).is_none() {
            let later = self.extents.partition_point(|extent| extent.first_row <= position);
            let Some(&extent) = self.extents[..later].last() else { return Ok(None) };
            self.cached = self.read(extent, width)?;
        }
        Ok(self.cached.row(position))
    }

    fn read(&self, extent: Extent, width: usize) -> Result<Block> {
        let mut bytes = vec![0; extent.bytes];
        self.file.read_at(extent.offset, &mut bytes)?;
        let (mut rest, mut starts) = (bytes.as_slice(), Vec::with_capacity(extent.rows));
        for _ in 0..extent.rows {
            starts.push(bytes.len() - rest.len());
            (0..width).try_for_each(|_| Value::load(&mut rest).map(drop))?;
        }
        Ok(Block { first_row: extent.first_row, bytes, starts })
    }
}
