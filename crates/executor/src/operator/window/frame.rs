//! Finds the frame of each row of a partition.

use std::ops::Range;

use spatedb_error::{Error, Result, SqlState};
use spatedb_query::{FrameBound, FrameExclusion, FrameUnit, Window};
use spatedb_types::{Interval, Value};

use super::{Partition, Position};
use crate::compiler::{Columns, Compiler};
use crate::expr::Code;
use crate::run::Run;

/// A frame's rows in order, in the pieces that its exclusion leaves.
pub(super) struct Frame(pub [Range<usize>; 3]);

impl Frame {
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let [before, current, after] = self.0.clone();
        before.chain(current).chain(after)
    }

    /// Its rows, unless some are excluded from among them.
    pub fn unbroken(&self) -> Option<Range<usize>> {
        let [before, current, after] = &self.0;
        (current.is_empty() && after.is_empty()).then(|| before.clone())
    }
}

pub(super) struct Framer {
    unit: FrameUnit,
    edges: [Edge; 2],
    exclusion: FrameExclusion,
    nulls_first: bool,
}

struct Edge {
    is_end: bool,
    reach: Reach,
    /// For `RANGE`, where it was for the previous row. It only ever moves forward.
    previous: usize,
}

enum Reach {
    Unbounded,
    CurrentRow,
    Offset(Box<Offset>),
}

struct Offset {
    is_preceding: bool,
    code: Code,
    distance: Value,
    in_range: Option<(Columns, Code)>,
}

impl Framer {
    pub fn open(&mut self, run: &mut Run) -> Result<()> {
        for edge in &mut self.edges {
            let Reach::Offset(offset) = &mut edge.reach else { continue };
            let which = if edge.is_end { "ending" } else { "starting" };
            offset.distance = offset.code.eval(run)?;
            let is_negative = match &offset.distance {
                Value::Null => {
                    return Err(Error::new(
                        SqlState::NULL_VALUE_NOT_ALLOWED,
                        format!("frame {which} offset must not be null"),
                    ));
                }
                Value::Int(distance) => *distance < 0,
                Value::Float(distance) => *distance < 0.0 || distance.is_nan(),
                Value::Numeric(distance) => distance.to_f64() < 0.0 || distance.to_f64().is_nan(),
                distance => *distance < Value::Interval(Interval::default()),
            };
            if is_negative {
                let message = match self.unit {
                    FrameUnit::Range => "invalid preceding or following size in window function".to_owned(),
                    FrameUnit::Rows | FrameUnit::Groups => format!("frame {which} offset must not be negative"),
                };
                return Err(Error::new(SqlState::INVALID_PRECEDING_OR_FOLLOWING_SIZE, message));
            }
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        self.edges.iter_mut().for_each(|edge| edge.previous = 0);
    }

    pub fn frame(&mut self, partition: &mut Partition, at: Position, run: &mut Run) -> Result<Frame> {
        let start = self.edges[0].locate(self.unit, self.nulls_first, partition, at, run)?;
        let end = self.edges[1].locate(self.unit, self.nulls_first, partition, at, run)?.max(start);
        let current = at.row..at.row + 1;
        let (hole, kept) = match self.exclusion {
            FrameExclusion::NoOthers => (end..end, 0..0),
            FrameExclusion::CurrentRow => (current, 0..0),
            FrameExclusion::Group => (partition.peers(at.group), 0..0),
            FrameExclusion::Ties => (partition.peers(at.group), current),
        };
        let within = |range: Range<usize>| range.start.clamp(start, end)..range.end.clamp(start, end);
        Ok(Frame([within(start..hole.start), within(kept), within(hole.end..end)]))
    }
}

impl Edge {
    /// The frame's first row, or the one after its last.
    fn locate(
        &mut self,
        unit: FrameUnit,
        nulls_first: bool,
        partition: &mut Partition,
        at: Position,
        run: &mut Run,
    ) -> Result<usize> {
        let past = usize::from(self.is_end);
        let offset = match &mut self.reach {
            Reach::Unbounded => return Ok(past * partition.len()),
            Reach::CurrentRow if unit == FrameUnit::Rows => return Ok(at.row + past),
            Reach::CurrentRow => return Ok(partition.peer_starts[at.group + past]),
            Reach::Offset(offset) => offset,
        };
        let Some((columns, in_range)) = &mut offset.in_range else {
            let steps = offset.distance.as_int().unwrap_or(0) as usize;
            let moved =
                |from: usize| if offset.is_preceding { from.saturating_sub(steps) } else { from.saturating_add(steps) };
            return Ok(match unit {
                FrameUnit::Groups => {
                    partition.peer_starts.get(moved(at.group + past)).copied().unwrap_or(partition.len())
                }
                FrameUnit::Rows | FrameUnit::Range => moved(at.row + past).min(partition.len()),
            });
        };
        let key = partition.sort_keys.start;
        let current = partition.rows.get(at.row)?[key].clone();
        if current.is_null() {
            return Ok(partition.peer_starts[at.group + past]);
        }
        let mut row = self.previous;
        while row < partition.len() {
            let other = partition.rows.get(row)?[key].clone();
            let is_before_edge = if other.is_null() {
                nulls_first
            } else {
                columns.set(run, &[other, current.clone(), offset.distance.clone()]);
                in_range.holds(run)? == self.is_end
            };
            if !is_before_edge {
                break;
            }
            row += 1;
        }
        self.previous = row;
        Ok(row)
    }
}

impl Compiler<'_> {
    pub(super) fn framer(&mut self, Window { frame, order_by, .. }: &Window) -> Result<Framer> {
        let edges = [self.edge(&frame.start, false)?, self.edge(&frame.end, true)?];
        let nulls_first = order_by.first().is_some_and(|key| key.nulls_first);
        Ok(Framer { unit: frame.unit, edges, exclusion: frame.exclusion, nulls_first })
    }

    fn edge(&mut self, bound: &FrameBound, is_end: bool) -> Result<Edge> {
        let reach = match bound {
            FrameBound::Unbounded => Reach::Unbounded,
            FrameBound::CurrentRow => Reach::CurrentRow,
            FrameBound::Preceding(offset) | FrameBound::Following(offset) => {
                let mut in_range = None;
                if let Some((source, test)) = &offset.in_range {
                    let test = self.expr(test)?;
                    in_range = Some((self.take(*source), test));
                }
                let (is_preceding, code) = (matches!(bound, FrameBound::Preceding(_)), self.expr(&offset.distance)?);
                Reach::Offset(Box::new(Offset { is_preceding, code, distance: Value::Null, in_range }))
            }
        };
        Ok(Edge { is_end, reach, previous: 0 })
    }
}
