//! Turns an index scan's conditions into ranges of key bytes.

use std::ops::{Bound, Range};

use spatedb_engine::{Direction, Snapshot};
use spatedb_error::{Error, Result};
use spatedb_planner::{IndexAccess, KeyBound, KeyMatch};
use spatedb_table::{Reader, Table};
use spatedb_types::key::{self, Order, Probe};
use spatedb_types::{Type, Value};

use crate::compiler::Compiler;
use crate::expr::Code;
use crate::run::Run;
use crate::stored::key_order;

/// One range for each combination of the values of the leading keys, in the order of the scan.
pub(super) struct IndexRanges {
    equal: Vec<Choices>,
    /// The lower and the upper limit of the next key, by value.
    limits: Option<(KeyColumn, [Limit; 2])>,
    direction: Direction,
    is_exhausted: bool,
    bounds: [Vec<u8>; 2],
}

#[derive(Clone, Copy)]
struct KeyColumn {
    ty: Type,
    order: Order,
}

/// The values that a leading key may have.
struct Choices {
    column: KeyColumn,
    wanted: Wanted,
    bytes: Vec<u8>,
    keys: Vec<Range<usize>>,
    current: usize,
}

enum Wanted {
    Value(Code),
    AnyOf(Code),
    Null,
}

struct Limit {
    /// With whether the value itself is within the limit.
    value: Option<(Code, bool)>,
    /// Limits on the keys after it, which narrow the range where it has just that value.
    further: Vec<(KeyColumn, Code)>,
    /// What follows the leading keys in the bound, and whether keys that start so are taken in.
    suffix: Vec<u8>,
    inclusive: bool,
}

impl Choices {
    fn eval(&mut self, run: &mut Run, direction: Direction) -> Result<()> {
        self.bytes.clear();
        self.keys.clear();
        self.current = 0;
        match &mut self.wanted {
            Wanted::Null => self.push(&Value::Null),
            Wanted::Value(code) => {
                let value = code.eval(run)?;
                self.push_equal(&value);
            }
            Wanted::AnyOf(code) => {
                let array = code.eval(run)?;
                array.as_array().iter().flat_map(|array| array.elements()).for_each(|element| self.push_equal(element));
                let bytes = |range: &Range<usize>| &self.bytes[range.clone()];
                self.keys.sort_unstable_by(|a, b| bytes(a).cmp(bytes(b)));
                self.keys.dedup_by(|a, b| bytes(a) == bytes(b));
                if direction == Direction::Backward {
                    self.keys.reverse();
                }
            }
        }
        Ok(())
    }

    fn push_equal(&mut self, value: &Value) {
        if !value.is_null()
            && let Probe::Exact(value) = key::probe(value, self.column.ty)
        {
            self.push(&value);
        }
    }

    fn push(&mut self, value: &Value) {
        let start = self.bytes.len();
        key::encode(value, self.column.order, &mut self.bytes);
        self.keys.push(start..self.bytes.len());
    }
}

impl Limit {
    /// Returns false if no value is within it.
    fn eval(&mut self, run: &mut Run, column: KeyColumn, is_upper: bool) -> Result<bool> {
        self.suffix.clear();
        let mut is_exact = false;
        let limit = match &mut self.value {
            None => None,
            Some((code, inclusive)) => match code.eval(run)? {
                Value::Null => return Ok(false),
                value => match key::probe(&value, column.ty) {
                    Probe::Exact(value) => {
                        is_exact = true;
                        Some((value, *inclusive))
                    }
                    Probe::JustAbove(value) => Some((value, is_upper)),
                    Probe::BelowAll if is_upper => return Ok(false),
                    Probe::AboveAll if !is_upper => return Ok(false),
                    Probe::BelowAll | Probe::AboveAll => None,
                },
            },
        };
        // An open end stops short of the NULLs, if they are at that end.
        let is_last_in_index = is_upper != column.order.descending;
        let nulls = (is_last_in_index != column.order.nulls_first).then_some((Value::Null, false));
        self.inclusive = true;
        if let Some((value, inclusive)) = limit.or(nulls) {
            key::encode(&value, column.order, &mut self.suffix);
            self.inclusive = inclusive;
        }
        for (column, code) in self.further.iter_mut().filter(|_| is_exact) {
            let value = code.eval(run)?;
            let Some(Probe::Exact(value)) = (!value.is_null()).then(|| key::probe(&value, column.ty)) else { break };
            key::encode(&value, column.order, &mut self.suffix);
        }
        Ok(true)
    }
}

impl IndexRanges {
    pub fn open(&mut self, run: &mut Run) -> Result<()> {
        self.is_exhausted = false;
        for choices in &mut self.equal {
            choices.eval(run, self.direction)?;
            self.is_exhausted |= choices.keys.is_empty();
        }
        if let Some((column, [lower, upper])) = &mut self.limits {
            self.is_exhausted |= !(lower.eval(run, *column, false)? && upper.eval(run, *column, true)?);
        }
        Ok(())
    }

    /// Aims the reader at the next range of the table's index at this position, if there is one.
    pub fn seek(&mut self, reader: &mut Reader, table: &Table, index: usize, snapshot: &Snapshot) -> bool {
        if self.is_exhausted {
            return false;
        }
        let [first, last] = &mut self.bounds;
        first.clear();
        for choices in &self.equal {
            first.extend_from_slice(&choices.bytes[choices.keys[choices.current].clone()]);
        }
        let bounds = match &self.limits {
            None => (Bound::Included(&first[..]), Bound::Included(&first[..])),
            Some((column, [lower, upper])) => {
                let (from, to) = if column.order.descending { (upper, lower) } else { (lower, upper) };
                last.clone_from(first);
                (bound(first, from), bound(last, to))
            }
        };
        reader.seek(table, snapshot, index, bounds, self.direction);
        // As in an odometer, a key moves on when all those after it have wrapped round.
        self.is_exhausted = self.equal.iter_mut().rev().all(|choices| {
            choices.current = (choices.current + 1) % choices.keys.len();
            choices.current == 0
        });
        true
    }
}

fn bound<'a>(prefix: &'a mut Vec<u8>, limit: &Limit) -> Bound<&'a [u8]> {
    prefix.extend_from_slice(&limit.suffix);
    if limit.inclusive { Bound::Included(prefix) } else { Bound::Excluded(prefix) }
}

impl Compiler<'_> {
    pub(super) fn index_ranges(&mut self, access: &IndexAccess) -> Result<IndexRanges> {
        let index = access.index.index().ok_or_else(|| Error::internal("an index scan names no index"))?;
        let mut columns = index.keys.iter().map(|key| KeyColumn { ty: key.expr.ty, order: key_order(key) });
        let mut equal = Vec::new();
        for (wanted, column) in access.equal.iter().zip(&mut columns) {
            let wanted = match wanted {
                KeyMatch::Value(value) => Wanted::Value(self.expr(value)?),
                KeyMatch::AnyOf(array) => Wanted::AnyOf(self.expr(array)?),
                KeyMatch::Null => Wanted::Null,
            };
            equal.push(Choices { column, wanted, bytes: Vec::new(), keys: Vec::new(), current: 0 });
        }
        let limits = match access.range.as_ref().zip(columns.next()) {
            Some((range, column)) => {
                Some((column, [self.key_limit(&range.lower, columns.clone())?, self.key_limit(&range.upper, columns)?]))
            }
            None => None,
        };
        let direction = if access.backward { Direction::Backward } else { Direction::Forward };
        Ok(IndexRanges { equal, limits, direction, is_exhausted: true, bounds: Default::default() })
    }

    fn key_limit(&mut self, bound: &Option<KeyBound>, later: impl Iterator<Item = KeyColumn>) -> Result<Limit> {
        let value =
            bound.as_ref().map(|bound| self.expr(&bound.value).map(|code| (code, bound.inclusive))).transpose()?;
        let further = later.zip(bound.iter().flat_map(|bound| &bound.further));
        let further = further.map(|(column, value)| Ok((column, self.expr(value)?))).collect::<Result<_>>()?;
        Ok(Limit { value, further, suffix: Vec::new(), inclusive: true })
    }
}
