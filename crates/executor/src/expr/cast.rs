//! Conversions between types.

use spatedb_catalog::ConstraintKind;
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::{Callee, Cast, CastMethod};
use spatedb_types::{CastContext, Type, Value, apply_modifier, read_text, to_text};

use super::Code;
use crate::compiler::Compiler;
use crate::run::Run;

impl Compiler<'_> {
    pub(super) fn cast(&mut self, cast: &Cast, to: Type) -> Result<Code> {
        let from = cast.arg.ty;
        match &cast.method {
            CastMethod::Relabel => self.expr(&cast.arg),
            CastMethod::Function(function) => {
                self.apply(Callee::Builtin(*function), std::slice::from_ref(&cast.arg), to)
            }
            CastMethod::Text => self.strict(cast, move |value, run| {
                let context = run.environment.context();
                read_text(&to_text(&value, from, context)?, to, context)
            }),
            CastMethod::Modifier => {
                let context = if cast.explicit { CastContext::Explicit } else { CastContext::Assignment };
                self.strict(cast, move |value, _| apply_modifier(value, to, context))
            }
            CastMethod::Elements(element) => {
                let (slot, mut element) = self.with_operand(|this| this.expr(element))?;
                self.strict(cast, move |value, run| {
                    let array = value.as_array().ok_or_else(|| Error::internal("an array cast met another value"))?;
                    let converted = array.map(|value| {
                        run.slots[slot] = value.clone();
                        element.eval(run)
                    });
                    Ok(converted?.into())
                })
            }
            CastMethod::Domain => self.domain(cast, to),
        }
    }

    /// A conversion that leaves NULL alone.
    fn strict(
        &mut self,
        cast: &Cast,
        mut convert: impl FnMut(Value, &mut Run) -> Result<Value> + Send + 'static,
    ) -> Result<Code> {
        let mut arg = self.expr(&cast.arg)?;
        Ok(Code::closure(move |run| match arg.eval(run)? {
            Value::Null => Ok(Value::Null),
            value => convert(value, run),
        }))
    }

    fn domain(&mut self, cast: &Cast, domain: Type) -> Result<Code> {
        let catalog = self.catalog;
        let (mut constraints, mut layer) = (Vec::new(), domain);
        while let Some(definition) = catalog.domain(layer.oid()) {
            let mut own: Vec<_> = catalog.constraints(layer.oid()).collect();
            own.sort_by_key(|constraint| &constraint.name);
            constraints.splice(..0, own);
            layer = definition.base;
        }
        let not_null = constraints.iter().any(|constraint| matches!(constraint.kind, ConstraintKind::NotNull));
        let (slot, mut checks) = self.with_operand(|this| {
            let checks = constraints.iter().filter_map(|constraint| match &constraint.kind {
                ConstraintKind::Check(check) => Some(this.expr(check).map(|code| (constraint.name.clone(), code))),
                _ => None,
            });
            checks.collect::<Result<Vec<_>>>()
        })?;
        let schema = catalog.schema_name(catalog.schema_of(domain.oid()).unwrap_or(0)).to_owned();
        let mut arg = self.expr(&cast.arg)?;
        Ok(Code::closure(move |run| {
            let value = arg.eval(run)?;
            let name = |run: &Run| run.environment.context().type_name(domain);
            if not_null && value.is_null() {
                let message = format!("domain {} does not allow null values", name(run));
                return Err(Error::new(SqlState::NOT_NULL_VIOLATION, message).schema(&schema).data_type(name(run)));
            }
            run.slots[slot] = value.clone();
            for (constraint, check) in &mut checks {
                if check.truth(run)? == Some(false) {
                    let message = format!("value for domain {} violates check constraint \"{constraint}\"", name(run));
                    let error = Error::new(SqlState::CHECK_VIOLATION, message);
                    return Err(error.schema(&schema).data_type(name(run)).constraint(&*constraint));
                }
            }
            Ok(value)
        }))
    }
}
