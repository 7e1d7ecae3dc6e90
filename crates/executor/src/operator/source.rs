//! Rows that come from no table: `VALUES` and set-returning functions.

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::Node;
use spatedb_query::{Cell, Expr, SourceId, TableFunction, Values};
use spatedb_types::{Field, Kind, Type, Value};

use super::{Boxed, Operator};
use crate::compiler::{Columns, Compiler};
use crate::expr::{Code, SetCall};
use crate::run::Run;

struct Unit {
    is_read: bool,
}

pub(super) fn unit() -> Boxed {
    Box::new(Unit { is_read: false })
}

impl Operator for Unit {
    fn open(&mut self, _: &mut Run) -> Result<()> {
        self.is_read = false;
        Ok(())
    }

    fn next(&mut self, _: &mut Run) -> Result<bool> {
        Ok(!std::mem::replace(&mut self.is_read, true))
    }

    fn close(&mut self) {}
}

struct ValuesScan {
    columns: Columns,
    values: Arc<Values>,
    /// For the cells that are not constants, in order.
    codes: Vec<Code>,
    next_cell: usize,
    next_code: usize,
    row: Vec<Value>,
}

impl Operator for ValuesScan {
    fn open(&mut self, _: &mut Run) -> Result<()> {
        (self.next_cell, self.next_code) = (0, 0);
        Ok(())
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        let Some(cells) = self.values.cells.get(self.next_cell..self.next_cell + self.values.width) else {
            return Ok(false);
        };
        run.step()?;
        self.next_cell += cells.len();
        self.row.clear();
        for cell in cells {
            self.row.push(match cell {
                Cell::Const(value) => value.clone(),
                Cell::Expr(_) => {
                    self.next_code += 1;
                    self.codes[self.next_code - 1].eval(run)?
                }
            });
        }
        self.columns.set(run, &self.row);
        Ok(true)
    }

    fn close(&mut self) {
        self.row.clear();
    }
}

/// Runs calls side by side for each row of its input, until the longest ends.
struct Expand {
    input: Boxed,
    columns: Columns,
    /// Each with the columns that its values are spread over, if they are rows.
    calls: Vec<(SetCall, Option<Spread>)>,
    /// Of the last row, within those of its input row. `None` between input rows.
    ordinal: Option<i64>,
    row: Vec<Value>,
}

struct Spread {
    types: Vec<Type>,
    /// A named type may have gained fields since the query was stored. They are left out.
    is_named: bool,
}

impl Spread {
    fn of(function: &TableFunction) -> Option<Self> {
        Some(Self { types: function.fields.clone()?, is_named: function.expr.ty.kind() == Kind::Composite })
    }
}

impl Expand {
    fn advance(&mut self) -> Result<bool> {
        let mut found = false;
        self.row.clear();
        for (call, fields) in &mut self.calls {
            let value = call.next()?;
            found |= value.is_some();
            match (fields, value) {
                (None, value) => self.row.push(value.unwrap_or_default()),
                (Some(Spread { types, is_named }), Some(Value::Record(record))) => {
                    let width = if *is_named { record.fields.len().min(types.len()) } else { record.fields.len() };
                    check_shape(&record.fields[..width], types)?;
                    self.row.extend_from_slice(&record.values[..width]);
                }
                (Some(Spread { types, .. }), _) => self.row.resize(self.row.len() + types.len(), Value::Null),
            }
        }
        Ok(found)
    }
}

fn check_shape(returned: &[Field], expected: &[Type]) -> Result<()> {
    let detail = match returned.iter().zip(expected).position(|(field, &ty)| !field.ty.base().is(ty.base())) {
        _ if returned.len() != expected.len() => {
            let noun = if returned.len() == 1 { "attribute" } else { "attributes" };
            format!("Returned row contains {} {noun}, but query expects {}.", returned.len(), expected.len())
        }
        Some(index) => format!(
            "Returned type {} at ordinal position {}, but query expects {}.",
            returned[index].ty,
            index + 1,
            expected[index]
        ),
        None => return Ok(()),
    };
    Err(Error::new(SqlState::DATATYPE_MISMATCH, "function return row and query-specified return row do not match")
        .detail(detail))
}

impl Operator for Expand {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.ordinal = None;
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        loop {
            run.step()?;
            if let Some(previous) = self.ordinal
                && self.advance()?
            {
                self.ordinal = Some(previous + 1);
                self.row.push(Value::Int(previous + 1));
                self.columns.set(run, &self.row);
                return Ok(true);
            }
            if !self.input.next(run)? {
                return Ok(false);
            }
            self.calls.iter_mut().try_for_each(|(call, _)| call.open(run))?;
            self.ordinal = Some(0);
        }
    }

    fn close(&mut self) {
        self.input.close();
        self.calls.iter_mut().for_each(|(call, _)| call.close());
        self.row.clear();
    }
}

impl Compiler<'_> {
    pub(super) fn values(&mut self, source: SourceId, values: &Arc<Values>) -> Result<Boxed> {
        let columns = self.take(source);
        let codes = self.exprs(values.cells.iter().filter_map(|cell| match cell {
            Cell::Const(_) => None,
            Cell::Expr(expr) => Some(&**expr),
        }))?;
        Ok(Box::new(ValuesScan { columns, values: values.clone(), codes, next_cell: 0, next_code: 0, row: Vec::new() }))
    }

    /// The row number always follows the functions' columns, and is read only `WITH ORDINALITY`. Reading the rows again
    /// does not call a volatile function again.
    pub(super) fn functions(&mut self, source: SourceId, functions: &[TableFunction]) -> Result<Boxed> {
        let mark = self.mark();
        let columns = self.take(source);
        let calls = functions.iter().map(|function| Ok((self.set_call(&function.expr)?, Spread::of(function))));
        let calls = calls.collect::<Result<_>>()?;
        let scan = Box::new(Expand { calls, input: unit(), columns, ordinal: None, row: Vec::new() });
        Ok(if self.is_volatile_since(mark) { self.materialized(scan, mark) } else { scan })
    }

    pub(super) fn expand(&mut self, source: SourceId, input: &Node, calls: &[Expr]) -> Result<Boxed> {
        let columns = self.take(source);
        let calls = calls.iter().map(|call| Ok((self.set_call(call)?, None))).collect::<Result<_>>()?;
        Ok(Box::new(Expand { input: self.node(input)?, columns, calls, ordinal: None, row: Vec::new() }))
    }
}
