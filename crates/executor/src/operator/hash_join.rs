//! Hash joins of every kind.
//!
//! If the inner side does not fit in memory, both sides are split into batches by hash and joined a pair at a time.
//! Otherwise the table is kept for as long as the columns that it depends on keep their values.

use spatedb_error::Result;
use spatedb_planner::{Join, JoinKind};
use spatedb_query::Expr;
use spatedb_types::Value;

use super::keyed::KeyedInput;
use super::{Boxed, Operator};
use crate::compiler::Compiler;
use crate::expr::{Code, all_hold};
use crate::run::{Dependencies, Run};
use crate::store::{KeyTable, footprint, release};

const END: u32 = u32::MAX;

struct HashJoin {
    kind: JoinKind,
    outer: KeyedInput,
    inner: KeyedInput,
    conditions: Vec<Code>,
    table: InnerRows,
    dependencies: Dependencies,
    /// Whether the table has all the inner rows.
    is_whole: bool,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Unbuilt,
    NextOuter,
    Matching {
        candidate: u32,
        has_match: bool,
    },
    /// Looking for inner rows that found no match, from this one on.
    Unmatched(usize),
}

struct InnerRows {
    keys: KeyTable,
    /// For each key, its first and last row.
    chains: Vec<(u32, u32)>,
    /// For each row, the next with its key.
    links: Vec<u32>,
    matched: Vec<bool>,
    width: usize,
    values: Vec<Value>,
    bytes: usize,
}

impl InnerRows {
    fn row(&self, row: usize) -> &[Value] {
        &self.values[row * self.width..][..self.width]
    }

    fn push(&mut self, hash: u64, key: &[Value], values: impl Iterator<Item = Value>) {
        let row = self.links.len() as u32;
        match self.keys.find(hash, key) {
            Some(number) => self.links[std::mem::replace(&mut self.chains[number].1, row) as usize] = row,
            None => {
                self.keys.insert(hash, key);
                self.chains.push((row, row));
            }
        }
        self.links.push(END);
        self.matched.push(false);
        self.values.extend(values);
        self.bytes += footprint(self.row(row as usize)) + 8;
    }

    fn clear(&mut self) {
        self.keys.clear();
        release(&mut self.chains);
        release(&mut self.links);
        release(&mut self.matched);
        release(&mut self.values);
        self.bytes = 0;
    }
}

fn has_null(key: &[Value]) -> bool {
    key.iter().any(Value::is_null)
}

impl HashJoin {
    fn keeps_outer(&self) -> bool {
        matches!(self.kind, JoinKind::Left | JoinKind::Anti | JoinKind::Full)
    }

    fn keeps_inner(&self) -> bool {
        matches!(self.kind, JoinKind::Right | JoinKind::RightAnti | JoinKind::Full)
    }

    /// Fills the table from the inner side's current pass, splitting that until a part fits.
    fn build(&mut self, run: &mut Run) -> Result<()> {
        let needs_one_row = matches!(self.kind, JoinKind::Semi | JoinKind::Anti) && self.conditions.is_empty();
        self.table.clear();
        while self.inner.next(run)? {
            if has_null(&self.inner.key) && !self.keeps_inner() {
                continue;
            }
            let hash = self.table.keys.hash(&self.inner.key);
            if needs_one_row && self.table.keys.find(hash, &self.inner.key).is_some() {
                continue;
            }
            self.table.push(hash, &self.inner.key, run.values(&self.inner.slots));
            // No hash can split the rows of one key.
            if self.table.keys.len() > 1 && self.inner.is_full(self.table.bytes + self.table.keys.bytes()) {
                self.split(run)?;
            }
        }
        Ok(())
    }

    /// Sets aside the table and the rest of both sides' passes, and moves to the first pair of batches.
    #[cold]
    fn split(&mut self, run: &mut Run) -> Result<()> {
        self.is_whole = false;
        let (table, overflow) = (&self.table, self.inner.overflow(run)?);
        for (key, &(mut row, _)) in table.keys.keys().zip(&table.chains) {
            while row != END {
                overflow.push(table.keys.hash(key), key.iter().chain(table.row(row as usize)))?;
                row = table.links[row as usize];
            }
        }
        self.table.clear();
        for side in [&mut self.inner, &mut self.outer] {
            side.overflow(run)?;
            while side.next(run)? {
                side.set_aside(run, self.table.keys.hash(&side.key))?;
            }
            side.next_pass()?;
        }
        Ok(())
    }

    fn first_candidate(&self) -> u32 {
        let (keys, key) = (&self.table.keys, &self.outer.key);
        let number = if has_null(key) { None } else { keys.find(keys.hash(key), key) };
        number.map_or(END, |number| self.table.chains[number].0)
    }

    /// Goes on through the candidates for the outer row. Returns whether there is a row to yield.
    fn continue_row(&mut self, run: &mut Run, mut candidate: u32, mut has_match: bool) -> Result<bool> {
        self.state = State::NextOuter;
        while candidate != END {
            run.step()?;
            let row = candidate as usize;
            candidate = self.table.links[row];
            if self.table.matched[row] && matches!(self.kind, JoinKind::RightSemi | JoinKind::RightAnti) {
                continue;
            }
            run.restore(&self.inner.slots, self.table.row(row));
            if !all_hold(&mut self.conditions, run)? {
                continue;
            }
            (has_match, self.table.matched[row]) = (true, true);
            match self.kind {
                JoinKind::Semi => return Ok(true),
                JoinKind::Anti => return Ok(false),
                JoinKind::RightAnti => {}
                _ => {
                    self.state = State::Matching { candidate, has_match };
                    return Ok(true);
                }
            }
        }
        let is_kept = !has_match && self.keeps_outer();
        if is_kept {
            run.set_null(&self.inner.slots);
        }
        Ok(is_kept)
    }
}

impl Operator for HashJoin {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.outer.open(run)?;
        if self.dependencies.changed(run) || !self.is_whole {
            (self.is_whole, self.state) = (false, State::Unbuilt);
            return self.inner.open(run);
        }
        if self.keeps_inner() || self.kind == JoinKind::RightSemi {
            self.table.matched.fill(false);
        }
        self.state = State::NextOuter;
        Ok(())
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        loop {
            match self.state {
                State::Unbuilt => {
                    self.is_whole = true;
                    self.build(run)?;
                    self.state = State::NextOuter;
                }
                State::NextOuter => {
                    let is_pointless = self.table.links.is_empty() && !self.keeps_outer();
                    if is_pointless || !self.outer.next(run)? {
                        self.state = State::Unmatched(if self.keeps_inner() { 0 } else { self.table.links.len() });
                    } else if self.continue_row(run, self.first_candidate(), false)? {
                        return Ok(true);
                    }
                }
                State::Matching { candidate, has_match } => {
                    if self.continue_row(run, candidate, has_match)? {
                        return Ok(true);
                    }
                }
                State::Unmatched(from) => {
                    if let Some(row) = (from..self.table.matched.len()).find(|&row| !self.table.matched[row]) {
                        run.set_null(&self.outer.slots);
                        run.restore(&self.inner.slots, self.table.row(row));
                        self.state = State::Unmatched(row + 1);
                        return Ok(true);
                    }
                    if !(self.inner.next_pass()? && self.outer.next_pass()?) {
                        return Ok(false);
                    }
                    self.build(run)?;
                    self.state = State::NextOuter;
                }
            }
        }
    }

    fn close(&mut self) {
        self.outer.close();
        self.inner.close();
        self.table.clear();
    }
}

impl Compiler<'_> {
    pub(super) fn hash_join(&mut self, join: &Join, keys: &[(Expr, Expr)]) -> Result<Boxed> {
        let conditions = self.exprs(&join.conditions)?;
        let mark = self.mark();
        let inner = self.keyed(&join.inner, keys.iter().map(|(_, inner)| inner))?;
        let dependencies = self.dependencies_since(mark);
        let outer = self.keyed(&join.outer, keys.iter().map(|(outer, _)| outer))?;
        let (chains, links, matched, values) = Default::default();
        let table = InnerRows {
            keys: KeyTable::new(keys.len()),
            chains,
            links,
            matched,
            width: inner.slots.len(),
            values,
            bytes: 0,
        };
        Ok(Box::new(HashJoin {
            kind: join.kind,
            outer,
            inner,
            conditions,
            table,
            dependencies,
            is_whole: false,
            state: State::Unbuilt,
        }))
    }
}
