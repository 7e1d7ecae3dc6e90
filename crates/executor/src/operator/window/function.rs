//! The value of each kind of window function.

use std::ops::Range;

use spatedb_error::{Error, Result, SqlState};
use spatedb_query::WindowCall;
use spatedb_query::logic::constant;
use spatedb_types::{Accumulator, Body, Value};

use super::frame::Frame;
use super::{Partition, Position};
use crate::expr::{Code, eval_onto};
use crate::operator::aggregate::Folder;
use crate::run::Run;

pub(super) struct Function {
    kind: Kind,
    /// Positions in a buffered row.
    filter: Option<usize>,
    args: Range<usize>,
}

enum Kind {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    /// With the partition's first row whose argument is not NULL, and that argument. PostgreSQL counts from there.
    Ntile(Option<(usize, usize)>),
    /// `lag` and `lead`, with the sign of their offsets.
    Shift(i64),
    FirstValue,
    LastValue,
    NthValue,
    /// With the state for the previous frame, which is moved on to the next where it can be.
    Aggregate(Folder, Option<(Range<usize>, Box<dyn Accumulator>)>),
}

impl Function {
    /// `first` is the position of the call's filter, if it has one, and then its arguments.
    pub fn new(call: &WindowCall, first: usize) -> Result<Self> {
        let kind = match call.function.name.as_str() {
            _ if !matches!(call.function.body, Body::Window) => {
                Kind::Aggregate(Folder::new(call.function, &call.args, call.ty, call.collation)?, None)
            }
            "row_number" => Kind::RowNumber,
            "rank" => Kind::Rank,
            "dense_rank" => Kind::DenseRank,
            "percent_rank" => Kind::PercentRank,
            "cume_dist" => Kind::CumeDist,
            "ntile" => Kind::Ntile(None),
            "lag" => Kind::Shift(-1),
            "lead" => Kind::Shift(1),
            "first_value" => Kind::FirstValue,
            "last_value" => Kind::LastValue,
            "nth_value" => Kind::NthValue,
            name => return Err(Error::unsupported(format_args!("window function {name}"))),
        };
        let args = first + usize::from(call.filter.is_some());
        Ok(Self { kind, filter: call.filter.as_ref().map(|_| first), args: args..args + call.args.len() })
    }

    /// Whether the call may need rows beyond its frame and the current row's peers.
    pub fn looks_ahead(&self, call: &WindowCall) -> bool {
        let is_not_negative = |offset| constant(offset).and_then(Value::as_int).is_some_and(|offset| offset >= 0);
        match self.kind {
            Kind::Shift(-1) => !call.args.get(1).is_none_or(is_not_negative),
            Kind::Shift(_) | Kind::PercentRank | Kind::CumeDist | Kind::Ntile(_) => true,
            _ => false,
        }
    }

    /// Appends its part of a buffered row. The arguments are not evaluated for a row that the filter rejects.
    pub fn read_inputs(&self, computed: &mut [Code], run: &mut Run, row: &mut Vec<Value>) -> Result<()> {
        if let Some(filter) = self.filter {
            let counts = computed[filter].holds(run)?;
            row.push(counts.into());
            if !counts {
                row.resize(self.args.end, Value::Null);
                return Ok(());
            }
        }
        eval_onto(&mut computed[self.args.clone()], run, row)
    }

    pub fn reset(&mut self) {
        if let Kind::Aggregate(_, previous) = &mut self.kind {
            *previous = None;
        }
    }

    fn arg(&self, partition: &mut Partition, row: Option<usize>, arg: usize) -> Result<Value> {
        let Some(row) = row else { return Ok(Value::Null) };
        Ok(partition.rows.get(row)?[self.args.clone()].get(arg).cloned().unwrap_or_default())
    }

    pub fn value(&mut self, partition: &mut Partition, at: Position, frame: &Frame, run: &mut Run) -> Result<Value> {
        let (len, peers, here) = (partition.len(), partition.peers(at.group), Some(at.row));
        let ordinal = |position: usize| Ok(Value::Int(position as i64 + 1));
        match &mut self.kind {
            Kind::RowNumber => ordinal(at.row),
            Kind::Rank => ordinal(peers.start),
            Kind::DenseRank => ordinal(at.group),
            Kind::PercentRank => Ok(Value::Float(peers.start as f64 / (len - 1).max(1) as f64)),
            Kind::CumeDist => Ok(Value::Float(peers.end as f64 / len as f64)),
            &mut Kind::Ntile(Some((first, buckets))) if at.row > 0 => ordinal(bucket(at.row - first, len, buckets)),
            Kind::Ntile(_) => {
                let buckets = positive(self.arg(partition, here, 0)?, "ntile", SqlState::INVALID_ARGUMENT_FOR_NTILE)?;
                self.kind = Kind::Ntile(buckets.map(|buckets| (at.row, buckets)));
                buckets.map_or(Ok(Value::Null), |_| ordinal(0))
            }
            &mut Kind::Shift(sign) => {
                let offset = if self.args.len() > 1 { self.arg(partition, here, 1)?.as_int() } else { Some(1) };
                let Some(offset) = offset else { return Ok(Value::Null) };
                match usize::try_from(at.row as i64 + sign * offset).ok().filter(|&row| row < len) {
                    None => self.arg(partition, here, 2),
                    row => self.arg(partition, row, 0),
                }
            }
            Kind::FirstValue => self.arg(partition, frame.rows().next(), 0),
            Kind::LastValue => self.arg(partition, frame.rows().next_back(), 0),
            Kind::NthValue => {
                let nth =
                    positive(self.arg(partition, here, 1)?, "nth_value", SqlState::INVALID_ARGUMENT_FOR_NTH_VALUE)?;
                self.arg(partition, nth.and_then(|nth| frame.rows().nth(nth - 1)), 0)
            }
            Kind::Aggregate(folder, previous) => {
                let rows = frame.unbroken();
                let counts = |row: &[Value]| self.filter.is_none_or(|filter| row[filter].as_bool() == Some(true));
                let mut kept = None;
                if let (Some((mut held, mut state)), Some(new)) = (previous.take(), &rows)
                    && held.contains(&new.start)
                    && new.end >= held.end
                {
                    while held.start < new.start {
                        let row = partition.rows.get(held.start)?;
                        if counts(row) && !folder.remove(&mut *state, &row[self.args.clone()], run)? {
                            break;
                        }
                        held.start += 1;
                    }
                    kept = (held.start == new.start).then_some((held.len(), state));
                }
                let (done, mut state) = kept.unwrap_or_else(|| (0, folder.start()));
                for row in frame.rows().skip(done) {
                    run.step()?;
                    let row = partition.rows.get(row)?;
                    if counts(row) {
                        folder.add(&mut *state, &row[self.args.clone()], run)?;
                    }
                }
                let value = folder.finish(&*state, &[], run);
                *previous = rows.map(|rows| (rows, state));
                value
            }
        }
    }
}

fn positive(value: Value, function: &str, state: SqlState) -> Result<Option<usize>> {
    match value.as_int() {
        Some(..=0) => Err(Error::new(state, format!("argument of {function} must be greater than zero"))),
        number => Ok(number.map(|number| number as usize)),
    }
}

/// The rows that do not divide evenly go to the first buckets, one each.
fn bucket(row: usize, rows: usize, buckets: usize) -> usize {
    let (size, larger) = (rows / buckets, rows % buckets);
    match row.checked_sub(larger * (size + 1)) {
        Some(rest) => larger + rest / size,
        None => row / (size + 1),
    }
}
