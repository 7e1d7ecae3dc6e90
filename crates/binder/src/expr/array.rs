//! Array constructors and subscripts.

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind, Indexes, Position, Subscript};
use spatedb_types::{CastContext, Kind, Type, Value, resolve};

use crate::binder::{Binder, Near};
use crate::coerce::cannot_cast;

const MAX_DIMENSIONS: usize = 6;

/// How many of the first steps of a path are subscripts, which apply together.
pub(crate) fn leading_subscripts(path: &[ast::Indirection]) -> usize {
    path.iter().take_while(|step| matches!(step, ast::Indirection::Index(_) | ast::Indirection::Slice { .. })).count()
}

impl Binder<'_> {
    /// `ARRAY[...]`. Under a cast, `wanted` is the array type to build.
    pub(super) fn array(&mut self, items: &[ast::Expr], wanted: Option<Type>, at: usize) -> Result<Expr> {
        let bind = |item: &ast::Expr| match &item.kind {
            ast::ExprKind::Array(inner) => self.array(inner, wanted, item.at),
            _ => self.expr(item),
        };
        let mut items = items.iter().map(bind).collect::<Result<Vec<_>>>()?;
        let nested = items.iter().any(|item| item.ty.is_slice());
        let ty = match wanted {
            Some(vector) if vector.is_vector() && (nested || items.is_empty()) => {
                return Err(error!(DATATYPE_MISMATCH, "array is not a valid {vector}"));
            }
            Some(array) => {
                let to = array.element().filter(|_| !nested).unwrap_or(array);
                for item in &mut items {
                    *item = self.cast_or(item.take(), to, CastContext::Explicit, cannot_cast)?;
                }
                array
            }
            None if items.is_empty() => {
                return Err(error!(INDETERMINATE_DATATYPE, "cannot determine type of empty array")
                    .hint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
                    .at(at));
            }
            None => match self.unify(&mut items, "ARRAY")? {
                ty if nested => ty,
                ty => self.array_of(ty).map_err(|error| error.at(at))?,
            },
        };
        self.node(ExprKind::Array { items, nested }, ty, Position::new(at))
    }

    pub fn array_of(&self, element: Type) -> Result<Type> {
        element.array().ok_or_else(|| match self.type_name(element) {
            name if element.is_array() && !element.is_slice() => Error::unsupported(format_args!("an array of {name}")),
            name => error!(UNDEFINED_OBJECT, "could not find array type for data type {name}"),
        })
    }

    pub(super) fn subscript(&mut self, container: Expr, steps: &[ast::Indirection]) -> Result<Expr> {
        let (indexes, ty) = self.indexes(&container, steps)?;
        self.fetch_part(container, indexes, ty)
    }

    pub fn fetch_part(&self, container: Expr, indexes: Indexes, ty: Type) -> Result<Expr> {
        let (at, collation) = (container.at, if ty.is_collatable() { container.collation } else { 0 });
        let kind = ExprKind::Subscript(Box::new(Subscript { container, indexes, assign: None }));
        Ok(Expr { kind, ty, collation, at })
    }

    /// Binds subscripts, and gives the type of the part of the container that they select.
    pub fn indexes(&mut self, container: &Expr, steps: &[ast::Indirection]) -> Result<(Indexes, Type)> {
        let base = container.ty.base();
        let sliced = steps.iter().any(|step| matches!(step, ast::Indirection::Slice { .. }));
        let element = match base.kind() {
            Kind::Jsonb => return Ok((self.jsonb_indexes(steps, container.at)?, base)),
            Kind::Name if !sliced => Type::CHAR,
            _ => base.element().ok_or_else(|| {
                let name = self.type_name(base);
                error!(DATATYPE_MISMATCH, "cannot subscript type {name} because it does not support subscripting")
                    .near(container.at)
            })?,
        };
        let mut bounds = Vec::new();
        for step in steps {
            bounds.push(match step {
                ast::Indirection::Slice { lower, upper } => {
                    let mut bind =
                        |bound: &Option<ast::Expr>| bound.as_ref().map(|bound| self.array_index(bound)).transpose();
                    (bind(lower)?, bind(upper)?)
                }
                ast::Indirection::Index(index) => {
                    (Some(Expr::constant(Value::Int(1), Type::INT4)), Some(self.array_index(index)?))
                }
                ast::Indirection::Field(_) | ast::Indirection::Star => continue,
            });
        }
        if bounds.len() > MAX_DIMENSIONS {
            let count = bounds.len();
            return Err(error!(
                PROGRAM_LIMIT_EXCEEDED,
                "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
            ));
        }
        Ok(match sliced {
            true => (Indexes::Slice(bounds), element.array().unwrap_or(base)),
            false => (Indexes::Element(bounds.into_iter().filter_map(|(_, index)| index).collect()), element),
        })
    }

    fn array_index(&mut self, index: &ast::Expr) -> Result<Expr> {
        let index = self.expr(index)?;
        self.cast_or(index, Type::INT4, CastContext::Assignment, |_, _| {
            error!(DATATYPE_MISMATCH, "array subscript must have type integer")
        })
    }

    fn jsonb_indexes(&mut self, steps: &[ast::Indirection], at: Position) -> Result<Indexes> {
        let mut keys = Vec::new();
        for step in steps {
            let ast::Indirection::Index(key) = step else {
                return Err(error!(DATATYPE_MISMATCH, "jsonb subscript does not support slices").near(at));
            };
            let key = self.expr(key)?;
            if ![Type::INT4, Type::TEXT].iter().any(|&to| resolve::cast(key.ty, to, CastContext::Implicit).is_some()) {
                return Err(error!(DATATYPE_MISMATCH, "subscript type {} is not supported", self.type_name(key.ty))
                    .hint("jsonb subscript must be coercible to either integer or text.")
                    .near(key.at));
            }
            keys.push(self.cast_or(key, Type::TEXT, CastContext::Assignment, cannot_cast)?);
        }
        Ok(Indexes::Element(keys))
    }
}
