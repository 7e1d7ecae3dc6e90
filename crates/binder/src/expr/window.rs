//! Windows, and the calls over them.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{
    AggregateCall, Expr, Frame, FrameBound, FrameExclusion, FrameOffset, FrameUnit, SortExpr, SourceId, Window,
    WindowCall,
};
use spatedb_types::{Body, CastContext, Kind, Type};

use super::{Operator, find_column};
use crate::binder::{Binder, Near, too_complex};
use crate::clause::Clause;
use crate::coerce::cannot_cast;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Start,
    End,
}

impl Binder<'_> {
    pub fn window_clause(&mut self, windows: &[(ast::Ident, ast::Window)]) -> Result<()> {
        for (name, window) in windows {
            if self.named_window(name).is_ok() {
                return Err(error!(WINDOWING_ERROR, "window \"{}\" is already defined", name.name).at(window.at));
            }
            let window = Window { name: Some(name.name.clone()), ..self.window(window)? };
            self.level_mut().windows.push(window);
        }
        Ok(())
    }

    /// Adds a call to the current query, and says which column it is there.
    pub(super) fn window_call(
        &mut self,
        call: AggregateCall,
        over: &ast::Over,
        at: usize,
    ) -> Result<(SourceId, usize)> {
        let refusal = match &call {
            AggregateCall { distinct: true, .. } => Some("DISTINCT is not implemented for window functions"),
            _ if !call.order_by.is_empty() => Some("aggregate ORDER BY is not implemented for window functions"),
            _ if call.filter.is_some() && matches!(call.function.body, Body::Window) => {
                Some("FILTER is not implemented for non-aggregate window functions")
            }
            _ => None,
        };
        if let Some(message) = refusal {
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(at));
        }
        let source = self.level().window_source;
        if let Some(inner) = find_column(&call.args.iter().collect::<Vec<_>>(), source) {
            return Err(error!(WINDOWING_ERROR, "window function calls cannot be nested").near(inner));
        }
        self.level().clause.check_window_call(at)?;
        let window = match over {
            ast::Over::Named(name) => self.named_window(name)?,
            ast::Over::Window(window) => {
                let window = self.window(window)?;
                position_or_push(&mut self.level_mut().windows, window)
            }
        };
        let AggregateCall { function, ty, args, collation, filter, .. } = call;
        let call = WindowCall { function, ty, args, collation, filter, window };
        let index = position_or_push(&mut self.level_mut().window_calls, call);
        if index > usize::from(u16::MAX) { Err(too_complex()) } else { Ok((source, index)) }
    }

    fn named_window(&self, name: &ast::Ident) -> Result<usize> {
        let found = self.level().windows.iter().position(|window| window.name.as_ref() == Some(&name.name));
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "window \"{}\" does not exist", name.name).at(name.at))
    }

    fn window(&mut self, window: &ast::Window) -> Result<Window> {
        let (mut partition_by, mut order_by) = (Vec::new(), Vec::new());
        if let Some(name) = &window.base {
            let base = self.level().windows[self.named_window(&ast::Ident { at: window.at, ..name.clone() })?].clone();
            check_extension(&name.name, &base, window).map_err(|error| error.at(window.at))?;
            for key in &base.partition_by {
                partition_by.push(self.copy(key)?);
            }
            for key in base.order_by {
                order_by.push(SortExpr { expr: self.copy(&key.expr)?, ..key });
            }
        }
        self.in_clause(Clause::WindowKey, |this| {
            for item in &window.order_by {
                let key = this.expr(&item.expr)?;
                order_by.push(this.sort_expr(key, item)?);
            }
            for key in &window.partition_by {
                let mut key = this.expr(key)?;
                this.require_equality(&mut key)?;
                partition_by.push(key);
            }
            Ok(())
        })?;
        let frame = window.frame.as_ref().map(|frame| self.frame(frame, &order_by, window.at)).transpose()?;
        Ok(Window { name: None, partition_by, order_by, frame: frame.unwrap_or_default() })
    }

    fn frame(&mut self, frame: &ast::Frame, order_by: &[SortExpr], at: usize) -> Result<Frame> {
        let unit = match frame.unit {
            ast::FrameUnit::Range => FrameUnit::Range,
            ast::FrameUnit::Rows => FrameUnit::Rows,
            ast::FrameUnit::Groups if order_by.is_empty() => {
                return Err(error!(WINDOWING_ERROR, "GROUPS mode requires an ORDER BY clause").at(at));
            }
            ast::FrameUnit::Groups => FrameUnit::Groups,
        };
        let mut bound = |bound: &ast::FrameBound, side| {
            let mut offset = |distance, backward| self.frame_offset(distance, unit, order_by, (side, backward), at);
            Ok::<_, spatedb_error::Error>(match bound {
                ast::FrameBound::UnboundedPreceding | ast::FrameBound::UnboundedFollowing => FrameBound::Unbounded,
                ast::FrameBound::CurrentRow => FrameBound::CurrentRow,
                ast::FrameBound::Preceding(distance) => FrameBound::Preceding(offset(distance, true)?),
                ast::FrameBound::Following(distance) => FrameBound::Following(offset(distance, false)?),
            })
        };
        let exclusion = match frame.exclusion {
            ast::FrameExclusion::NoOthers => FrameExclusion::NoOthers,
            ast::FrameExclusion::CurrentRow => FrameExclusion::CurrentRow,
            ast::FrameExclusion::Group => FrameExclusion::Group,
            ast::FrameExclusion::Ties => FrameExclusion::Ties,
        };
        Ok(Frame { unit, start: bound(&frame.start, Side::Start)?, end: bound(&frame.end, Side::End)?, exclusion })
    }

    fn frame_offset(
        &mut self,
        distance: &ast::Expr,
        unit: FrameUnit,
        order_by: &[SortExpr],
        (side, preceding): (Side, bool),
        at: usize,
    ) -> Result<Box<FrameOffset>> {
        let key = match (unit, order_by) {
            (FrameUnit::Range, [key]) => key,
            (FrameUnit::Range, _) => {
                let message = "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column";
                return Err(error!(WINDOWING_ERROR, "{message}").at(at));
            }
            _ => {
                let (clause, name) = if unit == FrameUnit::Rows {
                    (Clause::WindowRows, "ROWS")
                } else {
                    (Clause::WindowGroups, "GROUPS")
                };
                return Ok(Box::new(FrameOffset { distance: self.row_count(distance, clause, name)?, in_range: None }));
            }
        };
        let distance = self.in_clause(Clause::WindowRange, |this| this.expr(distance))?;
        self.refuse_variables(&distance, "RANGE")?;
        let (distance, arithmetic) = self.range_distance(key.expr.ty, distance)?;
        let source = self.new_source();
        let mut operand = |index, ty, widen: Option<Type>| {
            self.cast_or(Expr::column(source, index, ty), widen.unwrap_or(ty), CastContext::Explicit, cannot_cast)
        };
        let (row, current) = (operand(0, key.expr.ty, arithmetic)?, operand(1, key.expr.ty, arithmetic)?);
        let step = operand(2, distance.ty, arithmetic)?;
        let limit =
            self.binary(Operator::implied(if preceding != key.descending { "-" } else { "+" }), current, step)?;
        let symbol = if (side == Side::Start) != key.descending { ">=" } else { "<=" };
        let test = self.binary(Operator::implied(symbol), row, limit)?;
        Ok(Box::new(FrameOffset { distance, in_range: Some((source, test)) }))
    }

    /// Converts the distance of a `RANGE` bound. Also gives a wider type to compute in, where the key's own would
    /// overflow or wrap around.
    fn range_distance(&mut self, key: Type, distance: Expr) -> Result<(Expr, Option<Type>)> {
        let (ty, arithmetic) = match key.kind() {
            Kind::Int2 | Kind::Int4 | Kind::Int8 => (Type::INT8, Some(Type::NUMERIC)),
            Kind::Numeric => (Type::NUMERIC, None),
            Kind::Float4 | Kind::Float8 => (Type::FLOAT8, None),
            Kind::Date | Kind::Timestamp | Kind::TimestampTz | Kind::Interval => (Type::INTERVAL, None),
            Kind::Time => (Type::INTERVAL, Some(Type::INTERVAL)),
            _ => return Err(unsupported_range(&self.type_name(key)).near(distance.at)),
        };
        let key = self.type_name(key);
        let distance = self.cast_or(distance, ty, CastContext::Implicit, |from, _| {
            unsupported_range(&format!("{key} and offset type {from}"))
                .hint("Cast the offset value to an appropriate type.")
        })?;
        Ok((distance, arithmetic))
    }
}

fn unsupported_range(types: &str) -> spatedb_error::Error {
    error!(FEATURE_NOT_SUPPORTED, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type {types}")
}

fn check_extension(name: &str, base: &Window, window: &ast::Window) -> Result<()> {
    if !window.partition_by.is_empty() {
        return Err(error!(WINDOWING_ERROR, "cannot override PARTITION BY clause of window \"{name}\""));
    }
    if !window.order_by.is_empty() && !base.order_by.is_empty() {
        return Err(error!(WINDOWING_ERROR, "cannot override ORDER BY clause of window \"{name}\""));
    }
    if base.frame != Frame::default() {
        let error = error!(WINDOWING_ERROR, "cannot copy window \"{name}\" because it has a frame clause");
        let adds_nothing = window.order_by.is_empty() && window.frame.is_none();
        return Err(if adds_nothing { error.hint("Omit the parentheses in this OVER clause.") } else { error });
    }
    Ok(())
}

fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
