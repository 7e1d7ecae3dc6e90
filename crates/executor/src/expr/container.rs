//! Building arrays and rows, and reading and replacing their parts.

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_query::{Callee, Expr, ExprKind, Indexes, Subscript};
use spatedb_types::{Array, Field, Type, UserTypeShape, Value, registry};

use super::{Code, eval_all};
use crate::compiler::Compiler;
use crate::run::Run;

type Bounds = (Option<i32>, Option<i32>);

/// An array's subscripts. Evaluating them gives `None` if one is NULL.
enum Subscripts {
    Element(Vec<Code>),
    Slice(Vec<[Option<Code>; 2]>),
}

enum Part {
    Element(Vec<i32>),
    Slice(Vec<Bounds>),
}

impl Subscripts {
    fn eval(&mut self, run: &mut Run) -> Result<Option<Part>> {
        let mut has_null = false;
        let mut index = |code: &mut Code| {
            let index = code.eval(run)?.as_int();
            has_null |= index.is_none();
            Ok(index.unwrap_or(0) as i32)
        };
        let part = match self {
            Self::Element(indexes) => Part::Element(indexes.iter_mut().map(index).collect::<Result<_>>()?),
            Self::Slice(bounds) => {
                let mut bound = |code: &mut Option<Code>| code.as_mut().map(&mut index).transpose();
                Part::Slice(
                    bounds
                        .iter_mut()
                        .map(|[lower, upper]| Ok((bound(lower)?, bound(upper)?)))
                        .collect::<Result<_>>()?,
                )
            }
        };
        Ok((!has_null).then_some(part))
    }
}

impl Compiler<'_> {
    pub(super) fn array(&mut self, items: &[Expr], nested: bool) -> Result<Code> {
        let mut items = self.exprs(items)?;
        Ok(Code::closure(move |run| {
            let values = eval_all(&mut items, run)?;
            Ok(if nested { Array::stack(&values)? } else { Array::starting_at(1, values) }.into())
        }))
    }

    pub(super) fn row(&mut self, values: &[Expr], names: &[String]) -> Result<Code> {
        let fields = record_fields(names, values);
        let mut values = self.exprs(values)?;
        Ok(Code::closure(move |run| Ok(Value::record(fields.clone(), eval_all(&mut values, run)?))))
    }

    /// Where a field is in a value of the row's type, which lacks the dropped ones.
    fn field_position(&self, row: &Expr, index: u16) -> Result<usize> {
        let Some(relation) = self.catalog.row_relation(row.ty) else { return Ok(index.into()) };
        relation.live_columns().position(|(live, _)| live == index).ok_or_else(|| {
            let message = format!("attribute {} of type {} has been dropped", index + 1, relation.name);
            Error::new(SqlState::UNDEFINED_COLUMN, message)
        })
    }

    pub(super) fn field(&mut self, row: &Expr, index: u16, ty: Type) -> Result<Code> {
        let (position, mut row) = (self.field_position(row, index)?, self.expr(row)?);
        Ok(Code::closure(move |run| {
            let row = row.eval(run)?;
            // Anonymous rows of different shapes all have the type `record`.
            match row.as_record().and_then(|row| row.fields.get(position).zip(row.values.get(position))) {
                Some((field, _)) if !field.ty.base().is(ty.base()) => {
                    Err(Error::new(SqlState::DATATYPE_MISMATCH, format!("attribute {} has wrong type", index + 1)))
                }
                found => Ok(found.map(|(_, value)| value.clone()).unwrap_or_default()),
            }
        }))
    }

    pub(super) fn set_field(&mut self, row: &Expr, index: u16, value: &Expr) -> Result<Code> {
        let Some(UserTypeShape::Composite(fields)) = self.catalog.type_shape(row.ty.base().oid()) else {
            return Err(Error::internal("a field is assigned in a value that is not composite"));
        };
        let position = self.field_position(row, index)?;
        let (mut row, mut value) = (self.expr(row)?, self.expr(value)?);
        Ok(Code::closure(move |run| {
            let mut values = row.eval(run)?.as_record().map_or_else(Vec::new, |row| row.values.clone());
            values.resize(fields.len(), Value::Null);
            values[position] = value.eval(run)?;
            Ok(Value::record(fields.clone(), values))
        }))
    }

    pub(super) fn subscript(&mut self, Subscript { container, indexes, assign }: &Subscript) -> Result<Code> {
        let mut subscripts = match indexes {
            Indexes::Element(path) if container.ty.is(Type::NAME) && path.len() == 1 && assign.is_none() => {
                return self.name_byte(container, &path[0]);
            }
            Indexes::Element(path) if !container.ty.is_array() => {
                return self.json_subscript(container, path, assign.as_ref());
            }
            Indexes::Element(indexes) => Subscripts::Element(self.exprs(indexes)?),
            Indexes::Slice(bounds) => {
                let bounds = bounds.iter().map(|(lower, upper)| {
                    Ok([self.optional_expr(lower.as_ref())?, self.optional_expr(upper.as_ref())?])
                });
                Subscripts::Slice(bounds.collect::<Result<_>>()?)
            }
        };
        let mut container = self.expr(container)?;
        let Some(mut assigned) = self.optional_expr(assign.as_ref())? else {
            return Ok(Code::closure(move |run| {
                Ok(match (container.eval(run)?.as_array(), subscripts.eval(run)?) {
                    (Some(array), Some(Part::Element(indexes))) => array.get(&indexes),
                    (Some(array), Some(Part::Slice(bounds))) => array.slice(&bounds).into(),
                    _ => Value::Null,
                })
            }));
        };
        Ok(Code::closure(move |run| {
            let original = container.eval(run)?;
            let null =
                || Error::new(SqlState::NULL_VALUE_NOT_ALLOWED, "array subscript in assignment must not be null");
            let mut array = original.as_array().cloned().unwrap_or_default();
            match (subscripts.eval(run)?.ok_or_else(null)?, assigned.eval(run)?) {
                (Part::Element(indexes), value) => array.set(&indexes, value)?,
                (Part::Slice(bounds), Value::Array(source)) => array.set_slice(&bounds, &source)?,
                (Part::Slice(_), _) => return Ok(original),
            }
            Ok(array.into())
        }))
    }

    /// A `name` is an array of 64 bytes, counted from zero and padded with zeros.
    fn name_byte(&mut self, name: &Expr, index: &Expr) -> Result<Code> {
        let (mut name, mut index) = (self.expr(name)?, self.expr(index)?);
        Ok(Code::closure(move |run| {
            Ok(match (name.eval(run)?.as_str(), index.eval(run)?.as_int()) {
                (Some(name), Some(index @ 0..64)) => {
                    Value::char(name.as_bytes().get(index as usize).copied().unwrap_or(0))
                }
                _ => Value::Null,
            })
        }))
    }

    fn json_subscript(&mut self, container: &Expr, path: &[Expr], assign: Option<&Expr>) -> Result<Code> {
        let path = Expr::new(ExprKind::Array { items: path.to_vec(), nested: false }, Type::TEXT_ARRAY);
        let args: Vec<Expr> = [container, &path].into_iter().chain(assign).cloned().collect();
        let name = if assign.is_some() { "jsonb_subscript_assign" } else { "jsonb_extract_path" };
        let function =
            registry().functions(name).first().ok_or_else(|| Error::unsupported("this use of a subscript"))?;
        self.apply(Callee::Builtin(*function), &args, container.ty)
    }
}

pub(super) fn record_fields(names: &[String], values: &[Expr]) -> Arc<[Field]> {
    names.iter().zip(values).map(|(name, value)| Field { name: name.clone(), ty: value.ty }).collect()
}
