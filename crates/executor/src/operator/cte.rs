//! Common table expressions: the buffers that their readers share, and recursion.

use spatedb_error::{Error, Result};
use spatedb_planner::{Cte, Node};
use spatedb_query::SourceId;
use spatedb_types::Value;

use super::{Boxed, Operator, RowSource};
use crate::compiler::{Columns, Compiler, Field};
use crate::run::{Dependencies, Run, Slot};
use crate::store::{KeyTable, RowBuffer};

/// Rows that are computed as the furthest reader needs them, or else one round of a recursion.
pub(crate) struct CteState {
    source: Option<RowSource>,
    progress: Progress,
    rows: RowBuffer,
    row: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unopened,
    Open,
    Complete,
}

impl CteState {
    fn new(source: Option<RowSource>, width: usize) -> Option<Box<Self>> {
        Some(Box::new(Self { source, progress: Progress::Unopened, rows: RowBuffer::new(width), row: Vec::new() }))
    }

    /// Computes one more row, if there is one.
    fn extend(&mut self, run: &mut Run) -> Result<bool> {
        let Some(source) = self.source.as_mut().filter(|_| self.progress != Progress::Complete) else {
            return Ok(false);
        };
        if std::mem::replace(&mut self.progress, Progress::Open) == Progress::Unopened {
            source.open(run)?;
        }
        if !source.next_into(run, &mut self.row)? {
            self.progress = Progress::Complete;
            return Ok(false);
        }
        self.rows.push(run, &mut self.row).map(|()| true)
    }

    fn reset(&mut self) {
        self.rows.clear();
        self.progress = Progress::Unopened;
    }

    pub fn close(&mut self) {
        self.reset();
        self.source.iter_mut().for_each(RowSource::close);
    }
}

fn with_state<T>(run: &mut Run, index: usize, work: impl FnOnce(&mut CteState, &mut Run) -> Result<T>) -> Result<T> {
    let mut state = run.shared.ctes[index].take().ok_or_else(|| Error::internal("a CTE reads itself"))?;
    let result = work(&mut state, run);
    run.shared.ctes[index] = Some(state);
    result
}

/// Tells whatever has cached something from a buffer that its rows have changed.
fn bump(run: &mut Run, edition: Option<Slot>) {
    if let Some(slot) = edition {
        run.bump(slot);
    }
}

struct CteScan {
    columns: Columns,
    state: usize,
    position: usize,
}

impl Operator for CteScan {
    fn open(&mut self, _: &mut Run) -> Result<()> {
        self.position = 0;
        Ok(())
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        run.step()?;
        with_state(run, self.state, |state, run| {
            let found = self.position < state.rows.len() || state.extend(run)?;
            if found {
                self.columns.set(run, state.rows.get(self.position)?);
                self.position += 1;
            }
            Ok(found)
        })
    }

    fn close(&mut self) {}
}

struct With {
    input: Boxed,
    /// Each comes after those that it reads.
    ctes: Vec<Definition>,
}

struct Definition {
    state: usize,
    edition: Option<Slot>,
    writes: bool,
    dependencies: Dependencies,
}

impl Operator for With {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        for cte in &mut self.ctes {
            if cte.dependencies.changed(run) {
                run.shared.ctes[cte.state].iter_mut().for_each(|state| state.reset());
                bump(run, cte.edition);
            }
        }
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        if self.input.next(run)? {
            return Ok(true);
        }
        for cte in self.ctes.iter().rev().filter(|cte| cte.writes) {
            while with_state(run, cte.state, CteState::extend)? {}
        }
        Ok(false)
    }

    fn close(&mut self) {
        self.input.close();
    }
}

struct Recursive {
    columns: Columns,
    base: RowSource,
    step: RowSource,
    is_stepping: bool,
    /// The state that has the previous round's rows, and their edition.
    previous: (usize, Option<Slot>),
    current: RowBuffer,
    /// Absent for `UNION ALL`.
    seen: Option<KeyTable>,
    row: Vec<Value>,
}

impl Operator for Recursive {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.is_stepping = false;
        self.current.clear();
        self.seen.iter_mut().for_each(KeyTable::clear);
        self.base.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        loop {
            let source = if self.is_stepping { &mut self.step } else { &mut self.base };
            while source.next_into(run, &mut self.row)? {
                if self.seen.as_mut().is_none_or(|seen| seen.add(&self.row)) {
                    self.columns.set(run, &self.row);
                    return self.current.push(run, &mut self.row).map(|()| true);
                }
            }
            if self.current.len() == 0 {
                return Ok(false);
            }
            let (state, edition) = self.previous;
            run.shared.ctes[state].iter_mut().for_each(|state| std::mem::swap(&mut state.rows, &mut self.current));
            self.current.clear();
            bump(run, edition);
            self.is_stepping = true;
            self.step.open(run)?;
        }
    }

    fn close(&mut self) {
        self.base.close();
        self.step.close();
        self.current.clear();
        self.seen.iter_mut().for_each(KeyTable::clear);
    }
}

impl Compiler<'_> {
    /// Makes the CTE's name stand for a new state.
    fn new_cte_state(&mut self, cte: SourceId, state: Option<Box<CteState>>) -> usize {
        self.shared.ctes.push(state);
        self.ctes.insert(cte, self.shared.ctes.len() - 1);
        self.shared.ctes.len() - 1
    }

    pub(super) fn cte_scan(&mut self, source: SourceId, cte: SourceId, recursive: bool) -> Result<Boxed> {
        let state = *self.ctes.get(&cte).ok_or_else(|| Error::internal("a CTE is read outside its query"))?;
        self.demand(cte, if recursive { Field::Round } else { Field::Edition });
        Ok(Box::new(CteScan { columns: self.take(source), state, position: 0 }))
    }

    pub(super) fn with(&mut self, ctes: &[Cte], input: &Node) -> Result<Boxed> {
        let states: Vec<usize> = ctes.iter().map(|cte| self.new_cte_state(cte.id, None)).collect();
        let input = self.node(input)?;
        let enclosing = std::mem::replace(&mut self.in_cte, true);
        let mut compiled = Vec::new();
        for (cte, state) in ctes.iter().zip(states).rev() {
            let edition = self.take_field(cte.id, Field::Edition);
            let mark = self.mark();
            self.shared.ctes[state] = CteState::new(Some(self.rows(&cte.rows)?), cte.rows.outputs.len());
            let dependencies = self.dependencies_since(mark);
            compiled.insert(0, Definition { state, edition, writes: cte.writes, dependencies });
        }
        self.in_cte = enclosing;
        Ok(Box::new(With { input, ctes: compiled }))
    }

    /// Every other reader of the CTE has been compiled, so its name can now stand for the previous round.
    pub(super) fn recursive(&mut self, plan: &spatedb_planner::Recursive) -> Result<Boxed> {
        let (columns, width) = (self.take(plan.source), plan.base.outputs.len());
        let state = self.new_cte_state(plan.cte, CteState::new(None, width));
        let (base, step) = (self.rows(&plan.base)?, self.rows(&plan.step)?);
        let previous = (state, self.take_field(plan.cte, Field::Round));
        let (current, seen) = (RowBuffer::new(width), (!plan.all).then(|| KeyTable::new(width)));
        Ok(Box::new(Recursive { columns, base, step, is_stepping: false, previous, current, seen, row: Vec::new() }))
    }
}
