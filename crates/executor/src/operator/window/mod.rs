//! Window functions. Each partition of the sorted input is buffered: whole if a row's values depend on later rows, and
//! else a group of peers at a time, so that a limit need not read it all.

mod frame;
mod function;

use std::ops::Range;

use spatedb_error::Result;
use spatedb_planner::Node;
use spatedb_query::{FrameBound, SourceId, WindowCall};
use spatedb_types::Value;

use super::{Boxed, Operator};
use crate::compiler::{Compiler, Field};
use crate::expr::{Code, eval_onto};
use crate::run::{Run, Slot};
use crate::store::{RowBuffer, release};
use frame::Framer;
use function::Function;

/// A buffered row is its partition keys, its sort keys, the calls' filters and arguments, and then the input's slots.
struct Partition {
    rows: RowBuffer,
    sort_keys: Range<usize>,
    /// The first row of each group of peers, and then the number of rows.
    peer_starts: Vec<usize>,
}

/// The current row, and its group of peers.
#[derive(Clone, Copy, Default)]
struct Position {
    row: usize,
    group: usize,
}

impl Partition {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn peers(&self, group: usize) -> Range<usize> {
        self.peer_starts[group]..self.peer_starts[group + 1]
    }
}

struct Window {
    input: Boxed,
    computed: Vec<Code>,
    slots: Vec<Slot>,
    framer: Framer,
    functions: Vec<(Slot, Function)>,
    partition: Partition,
    position: Position,
    looks_ahead: bool,
    /// The partition keys and sort keys of the last row buffered.
    keys: Vec<Value>,
    /// The row after that, if it has been read.
    ahead: Option<Vec<Value>>,
    is_exhausted: bool,
}

impl Window {
    fn read_row(&mut self, run: &mut Run, row: &mut Vec<Value>) -> Result<bool> {
        self.is_exhausted = self.is_exhausted || !self.input.next(run)?;
        if !self.is_exhausted {
            row.clear();
            eval_onto(&mut self.computed[..self.partition.sort_keys.end], run, row)?;
            for (_, function) in &self.functions {
                function.read_inputs(&mut self.computed, run, row)?;
            }
            row.extend(run.values(&self.slots));
        }
        Ok(!self.is_exhausted)
    }

    /// Buffers the next partition, or the next group of peers if that is enough.
    fn read_more(&mut self, run: &mut Run) -> Result<bool> {
        let mut row = Vec::new();
        match self.ahead.take() {
            Some(first) => {
                run.restore(&self.slots, &first[self.computed.len()..]);
                row = first;
            }
            None if self.read_row(run, &mut row)? => {}
            None => return Ok(false),
        }
        let Range { start: partition_keys, end: all_keys } = self.partition.sort_keys;
        if self.partition.len() == 0 || self.keys[..partition_keys] != row[..partition_keys] {
            self.clear();
            self.partition.peer_starts.push(0);
        }
        loop {
            row[..all_keys].clone_into(&mut self.keys);
            let mut has_more = true;
            while has_more && self.keys == row[..all_keys] {
                self.partition.rows.push(run, &mut row)?;
                has_more = self.read_row(run, &mut row)?;
            }
            self.partition.peer_starts.push(self.partition.len());
            if !has_more || !self.looks_ahead || self.keys[..partition_keys] != row[..partition_keys] {
                self.ahead = has_more.then_some(row);
                return Ok(true);
            }
        }
    }

    fn clear(&mut self) {
        self.partition.rows.clear();
        release(&mut self.partition.peer_starts);
        self.position = Position::default();
        self.framer.reset();
        self.functions.iter_mut().for_each(|(_, function)| function.reset());
    }
}

impl Operator for Window {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.clear();
        (self.ahead, self.is_exhausted) = (None, false);
        self.framer.open(run)?;
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        run.step()?;
        if self.position.row == self.partition.len() && !self.read_more(run)? {
            return Ok(false);
        }
        let frame = self.framer.frame(&mut self.partition, self.position, run)?;
        for (slot, function) in &mut self.functions {
            run.slots[*slot] = function.value(&mut self.partition, self.position, &frame, run)?;
        }
        run.restore(&self.slots, &self.partition.rows.get(self.position.row)?[self.computed.len()..]);
        self.position.row += 1;
        self.position.group += usize::from(self.position.row == self.partition.peers(self.position.group).end);
        Ok(true)
    }

    fn close(&mut self) {
        self.clear();
        self.ahead = None;
        self.input.close();
    }
}

impl Compiler<'_> {
    pub(super) fn window(
        &mut self,
        source: SourceId,
        input: &Node,
        window: &spatedb_query::Window,
        calls: &[(u16, WindowCall)],
    ) -> Result<Boxed> {
        let demanded =
            calls.iter().filter_map(|(column, call)| Some((self.take_field(source, Field::Column(*column))?, call)));
        let demanded: Vec<_> = demanded.collect();
        let mark = self.mark();
        let mut computed = self.exprs(window.partition_by.iter().chain(window.order_by.iter().map(|key| &key.expr)))?;
        let sort_keys = window.partition_by.len()..computed.len();
        let mut functions = Vec::new();
        let mut looks_ahead = window.frame.end != FrameBound::CurrentRow;
        for (slot, call) in demanded {
            let function = Function::new(call, computed.len())?;
            looks_ahead |= function.looks_ahead(call);
            functions.push((slot, function));
            computed.extend(self.exprs(call.filter.iter().chain(&call.args))?);
        }
        let input = self.node(input)?;
        let slots = self.outputs_since(mark);
        let partition =
            Partition { rows: RowBuffer::new(computed.len() + slots.len()), sort_keys, peer_starts: Vec::new() };
        let (framer, position) = (self.framer(window)?, Position::default());
        Ok(Box::new(Window {
            input,
            computed,
            slots,
            framer,
            functions,
            partition,
            position,
            looks_ahead,
            keys: Vec::new(),
            ahead: None,
            is_exhausted: false,
        }))
    }
}
