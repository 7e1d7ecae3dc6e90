//! Converting expressions from one type to another.

use spatedb_error::{Error, Result};
use spatedb_query::{Cast, CastMethod, Expr, ExprKind, Position};
use spatedb_types::resolve::{self, CastPath};
use spatedb_types::{CastContext, Category, Kind, Type, Value, read_text};

use crate::binder::{Binder, Near};
use crate::expr::optional_row;

impl Binder<'_> {
    /// Converts to a type, with its modifier and its domain's constraints. None if the context allows no such cast.
    pub fn cast(&mut self, expr: Expr, to: Type, context: CastContext) -> Result<Option<Expr>> {
        let explicit = context == CastContext::Explicit;
        if expr.ty == to || to.kind() == Kind::Any || to.kind().is_polymorphic() {
            return Ok(Some(expr));
        }
        if expr.ty.is(to) && to.modifier() < 0 {
            return if explicit { self.wrap(expr, CastMethod::Relabel, to, true).map(Some) } else { Ok(Some(expr)) };
        }
        let base = to.base();
        let converted = match expr.kind {
            ExprKind::Param(index) if expr.ty == Type::UNKNOWN => self.cast_parameter(index, to, expr.at)?,
            ExprKind::Const(ref value) if expr.ty == Type::UNKNOWN => {
                let value = self.read_literal(value.as_str(), base).map_err(|error| error.near(expr.at))?;
                self.leaf(ExprKind::Const(value), literal_type(base), expr.at)
            }
            _ => {
                let last_step = !to.is_domain() && base.modifier() < 0;
                let Some(converted) = self.convert(expr, base, context, explicit && last_step)? else {
                    return Ok(None);
                };
                converted
            }
        };
        if converted.ty == to {
            return Ok(Some(converted));
        }
        let fitted = match base.modifier() {
            modifier if modifier < 0 || modifier == converted.ty.base().modifier() => converted,
            _ => self.wrap(converted, CastMethod::Modifier, base, explicit)?,
        };
        if to.is_domain() { self.wrap(fitted, CastMethod::Domain, to, explicit).map(Some) } else { Ok(Some(fitted)) }
    }

    /// Like [`Binder::cast`]. If there is no cast, `error` is given the names of the two types.
    pub fn cast_or(
        &mut self,
        expr: Expr,
        to: Type,
        context: CastContext,
        error: impl FnOnce(String, String) -> Error,
    ) -> Result<Expr> {
        let (from, at) = (expr.ty, expr.at);
        self.cast(expr, to, context)?.ok_or_else(|| error(self.type_name(from), self.type_name(to)).near(at))
    }

    /// Makes a cast that resolution has already found to be possible.
    pub fn coerce(&mut self, expr: Expr, to: Type) -> Result<Expr> {
        self.cast_or(expr, to.unmodified(), CastContext::Implicit, cannot_cast)
    }

    /// Converts the argument of a construct such as `WHERE` or `LIMIT`.
    pub fn coerce_argument(&mut self, expr: Expr, to: Type, construct: &str) -> Result<Expr> {
        self.cast_or(expr, to, CastContext::Assignment, |from, to| {
            error!(DATATYPE_MISMATCH, "argument of {construct} must be type {to}, not type {from}")
        })
    }

    /// Gives `text` to an expression that nothing has given a type.
    pub fn resolve_unknown(&mut self, expr: &mut Expr) -> Result<()> {
        if expr.ty == Type::UNKNOWN {
            *expr = self.coerce(expr.take(), Type::TEXT)?;
        }
        Ok(())
    }

    /// The type that the expressions of a construct such as `CASE` are all to have.
    pub fn common_type(&self, exprs: &[(Type, Position)], construct: &str) -> Result<Type> {
        let types: Vec<_> = exprs.iter().map(|&(ty, _)| ty).collect();
        resolve::common_type(&types).map_err(|(chosen, index)| {
            let [chosen, other] = [chosen, types[index].base()].map(|ty| self.type_name(ty));
            error!(DATATYPE_MISMATCH, "{construct} types {chosen} and {other} cannot be matched").near(exprs[index].1)
        })
    }

    pub fn coerce_to_common(&mut self, expr: Expr, to: Type, construct: &str) -> Result<Expr> {
        self.cast_or(expr, to.unmodified(), CastContext::Implicit, |from, to| {
            error!(CANNOT_COERCE, "{construct} could not convert type {from} to {to}")
        })
    }

    /// Converts the expressions to their common type, and returns it.
    pub fn unify<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>, construct: &str) -> Result<Type> {
        let exprs: Vec<_> = exprs.into_iter().collect();
        let ty = self.common_type(&exprs.iter().map(|expr| (expr.ty, expr.at)).collect::<Vec<_>>(), construct)?;
        for expr in exprs.into_iter().filter(|expr| !expr.ty.is(ty)) {
            *expr = self.coerce_to_common(expr.take(), ty, construct)?;
        }
        Ok(ty)
    }

    /// Reads a string constant, or NULL, as a value of a type that is not a domain.
    pub fn read_literal(&self, text: Option<&str>, ty: Type) -> Result<Value> {
        let Some(text) = text else { return Ok(Value::Null) };
        if depends_on_session(text, ty) {
            self.parameters.refuse_lifted()?;
        }
        read_text(text, literal_type(ty), &*self.resolver)
    }

    fn cast_parameter(&mut self, index: u32, to: Type, at: Position) -> Result<Expr> {
        if !self.parameters.are_lifted() {
            return self.infer_parameter(index, to.unmodified(), at);
        }
        if literal_type(to.base()).modifier() >= 0 {
            self.parameters.refuse_lifted()?;
        }
        self.infer_parameter(index, to.base().unmodified(), at)
    }

    /// Changes the type to `base`, which is not a domain, and leaves its modifier to the caller.
    fn convert(&mut self, expr: Expr, base: Type, context: CastContext, explicit: bool) -> Result<Option<Expr>> {
        if expr.ty.is(base) || (expr.ty.kind() == Kind::Composite && base == Type::RECORD) {
            return Ok(Some(expr));
        }
        if expr.ty == Type::RECORD && base.kind() == Kind::Composite {
            return self.cast_row(expr, base, context).map(Some);
        }
        let method = match (resolve::cast(expr.ty, base, context), expr.ty.element(), base.element()) {
            (None, ..) => return Ok(None),
            (Some(CastPath::Function(function)), ..) => CastMethod::Function(function),
            (Some(CastPath::Text), ..) => CastMethod::Text,
            (Some(CastPath::Elements(_)), Some(from), Some(to)) => {
                let operand = self.leaf(ExprKind::Operand, from, expr.at);
                let Some(element) = self.cast(operand, to, context)? else { return Ok(None) };
                let explicit = context == CastContext::Explicit;
                return self.wrap(expr, CastMethod::Elements(Box::new(element)), base, explicit).map(Some);
            }
            (Some(CastPath::Relabel | CastPath::Elements(_)), ..) => CastMethod::Relabel,
        };
        self.wrap(expr, method, base.unmodified(), explicit).map(Some)
    }

    fn wrap(&self, arg: Expr, method: CastMethod, ty: Type, explicit: bool) -> Result<Expr> {
        self.node(ExprKind::Cast(Box::new(Cast { arg, method, explicit })), ty, Position::NONE)
    }

    /// Converts an anonymous row, field by field, to a composite type.
    fn cast_row(&mut self, row: Expr, to: Type, context: CastContext) -> Result<Expr> {
        let at = row.at;
        let failure = cannot_cast("record".to_owned(), self.type_name(to));
        let values = match row.kind {
            ExprKind::Row { fields, .. } => fields,
            ExprKind::WholeRow(_) => self.expand_row(row)?.into_iter().map(|(_, value)| value).collect(),
            // As in PostgreSQL, a missing row becomes one of NULLs.
            ExprKind::Case(ref case) if let Some(row) = optional_row(case) => {
                return self.cast_row(row.clone(), to, context);
            }
            _ => return Err(failure.near(at)),
        };
        let wanted = self.composite_fields(to).unwrap_or_default();
        if values.len() != wanted.len() {
            let amount = if values.len() < wanted.len() { "few" } else { "many" };
            return Err(failure.detail(format!("Input has too {amount} columns.")).near(at));
        }
        let mut fields = Vec::new();
        for ((value, field), number) in values.into_iter().zip(&wanted).zip(1..) {
            fields.push(self.cast_or(value, field.ty, context, |from, to| {
                failure.clone().detail(format!("Cannot cast type {from} to {to} in column {number}.")).near(at)
            })?);
        }
        self.node(ExprKind::Row { fields, names: wanted.into_iter().map(|field| field.name).collect() }, to, at)
    }
}

pub(crate) fn cannot_cast(from: String, to: String) -> Error {
    error!(CANNOT_COERCE, "cannot cast type {from} to {to}")
}

/// The type that a string is read as. The modifier is applied afterwards, by the rules of the cast's context, except
/// that an interval's says what its numbers mean.
fn literal_type(ty: Type) -> Type {
    if ty.kind() == Kind::Interval { ty } else { ty.unmodified() }
}

/// Whether the same text could be read differently under other settings, or at another time.
fn depends_on_session(text: &str, ty: Type) -> bool {
    let scalar = ty.element().unwrap_or(ty);
    match scalar.category() {
        Category::DateTime | Category::Composite => true,
        Category::Timespan => text.contains('-'),
        _ => scalar.kind().is_reg(),
    }
}
