//! Conditions and conditionals, in SQL's three-valued logic.

use foldhash::HashSet;
use spatedb_error::{Error, Result};
use spatedb_query::logic::call_comparison;
use spatedb_query::{Call, Case, Expr, Quantifier, Test};
use spatedb_types::{Collation, Comparison, Type, Value};

use super::callable::Callable;
use super::{Code, compare};
use crate::compiler::Compiler;
use crate::run::Run;

/// A longer list that stays the same from row to row is hashed.
const MAX_SEARCHED_LIST: usize = 8;

/// A boolean operator, to be applied to values that are already known.
enum Predicate {
    Comparison(Comparison),
    Function(Callable),
}

impl Predicate {
    fn test(&mut self, left: &Value, right: &Value, run: &mut Run) -> Result<Option<bool>> {
        match self {
            Self::Comparison(test) => Ok(compare(*test, left, right)),
            Self::Function(function) => Ok(function.call(&[left.clone(), right.clone()], run)?.as_bool()),
        }
    }
}

/// Combines truth values by `OR` if `decisive` is true, and by `AND` if it is false.
pub(super) struct Verdict {
    decisive: bool,
    so_far: Option<bool>,
}

impl Verdict {
    pub fn new(decisive: bool) -> Self {
        Self { decisive, so_far: Some(!decisive) }
    }

    /// Returns whether that decides it.
    #[inline]
    pub fn add(&mut self, truth: Option<bool>) -> bool {
        if truth != Some(!self.decisive) {
            self.so_far = truth;
        }
        truth == Some(self.decisive)
    }

    pub fn value(self) -> Value {
        self.so_far.into()
    }
}

impl Compiler<'_> {
    pub(super) fn connective(&mut self, terms: &[Expr], decisive: bool) -> Result<Code> {
        let mut terms = self.exprs(terms)?;
        Ok(Code::closure(move |run| {
            let mut verdict = Verdict::new(decisive);
            for term in &mut terms {
                if verdict.add(term.truth(run)?) {
                    break;
                }
            }
            Ok(verdict.value())
        }))
    }

    pub(super) fn not(&mut self, arg: &Expr) -> Result<Code> {
        let mut arg = self.expr(arg)?;
        Ok(Code::closure(move |run| Ok(arg.truth(run)?.map(|truth| !truth).into())))
    }

    pub(super) fn is(&mut self, arg: &Expr, test: Test) -> Result<Code> {
        let mut arg = self.expr(arg)?;
        Ok(Code::closure(move |run| {
            let value = arg.eval(run)?;
            let fields = || value.as_record().map_or(std::slice::from_ref(&value), |row| &row.values).iter();
            Ok(Value::Bool(match test {
                Test::Null | Test::Unknown => value.is_null(),
                Test::NotNull | Test::NotUnknown => !value.is_null(),
                Test::RowNull => fields().all(Value::is_null),
                Test::RowNotNull => !fields().any(Value::is_null),
                Test::True => value.as_bool() == Some(true),
                Test::NotTrue => value.as_bool() != Some(true),
                Test::False => value.as_bool() == Some(false),
                Test::NotFalse => value.as_bool() != Some(false),
            }))
        }))
    }

    /// A binary operator and its operands. If `of_elements`, it takes the elements of the second.
    fn predicate(&mut self, call: &Call, of_elements: bool) -> Result<(Predicate, Code, Code)> {
        let [left, right] = call.args.as_slice() else { return Err(Error::internal("an operator needs two operands")) };
        let right_type = right.ty.element().filter(|_| of_elements).unwrap_or(right.ty);
        let predicate = match call_comparison(call) {
            Some((test, ..)) => Predicate::Comparison(test),
            None => Predicate::Function(self.callable_for(call, vec![left.ty, right_type], Type::BOOL)?),
        };
        Ok((predicate, self.expr(left)?, self.expr(right)?))
    }

    pub(super) fn is_distinct(&mut self, call: &Call) -> Result<Code> {
        let (mut equal, mut left, mut right) = self.predicate(call, false)?;
        Ok(Code::closure(move |run| {
            let (left, right) = (left.eval(run)?, right.eval(run)?);
            if left.is_null() || right.is_null() {
                return Ok(Value::Bool(left.is_null() != right.is_null()));
            }
            Ok(equal.test(&left, &right, run)?.map(|equal| !equal).into())
        }))
    }

    pub(super) fn null_if(&mut self, call: &Call) -> Result<Code> {
        let (mut equal, mut left, mut right) = self.predicate(call, false)?;
        Ok(Code::closure(move |run| {
            let (left, right) = (left.eval(run)?, right.eval(run)?);
            Ok(if equal.test(&left, &right, run)? == Some(true) { Value::Null } else { left })
        }))
    }

    pub(super) fn quantified(&mut self, quantifier: Quantifier, call: &Call) -> Result<Code> {
        let (mut predicate, mut operand, mut array) = self.predicate(call, true)?;
        let decisive = quantifier == Quantifier::Any;
        let seeks_equal = if decisive { Comparison::Eq } else { Comparison::Ne };
        let may_hash = matches!(predicate, Predicate::Comparison(test) if test == seeks_equal)
            && self.subplans.is_some()
            && matches!(array, Code::Const(_) | Code::Parameter(_) | Code::Once(_));
        let mut hashed: (Option<u64>, HashSet<Value>) = Default::default();
        Ok(Code::closure(move |run| {
            // A short list that is there to be borrowed is searched where it is.
            if let (true, Some(operand), Some(Value::Array(list))) = (may_hash, operand.peek(run), array.peek(run))
                && list.elements().len() <= MAX_SEARCHED_LIST
            {
                let mut verdict = Verdict::new(decisive);
                list.elements().iter().any(|element| verdict.add(compare(seeks_equal, operand, element)));
                return Ok(verdict.value());
            }
            let (operand, array) = (operand.eval(run)?, array.eval(run)?);
            let Some(elements) = array.as_array().map(|array| array.elements()) else { return Ok(Value::Null) };
            if may_hash && elements.len() > MAX_SEARCHED_LIST && !operand.is_null() {
                if hashed.0 != Some(run.shared.generation) {
                    hashed = (Some(run.shared.generation), elements.iter().cloned().collect());
                }
                let is_found = hashed.1.contains(&operand);
                return Ok((is_found || !hashed.1.contains(&Value::Null)).then_some(is_found == decisive).into());
            }
            let mut verdict = Verdict::new(decisive);
            for element in elements {
                if verdict.add(predicate.test(&operand, element, run)?) {
                    break;
                }
            }
            Ok(verdict.value())
        }))
    }

    pub(super) fn row_compare(&mut self, calls: &[Call]) -> Result<Code> {
        let mut pairs = calls.iter().map(|call| self.predicate(call, false)).collect::<Result<Vec<_>>>()?;
        Ok(Code::closure(move |run| {
            let mut result = None;
            for (predicate, left, right) in &mut pairs {
                let (left, right) = (left.eval(run)?, right.eval(run)?);
                result = predicate.test(&left, &right, run)?;
                if result.is_none() || left != right {
                    break;
                }
            }
            Ok(result.into())
        }))
    }

    pub(super) fn case(&mut self, case: &Case) -> Result<Code> {
        let conditions = |this: &mut Self| this.exprs(case.arms.iter().map(|(condition, _)| condition));
        let (mut operand, mut conditions) = match &case.operand {
            Some(operand) => {
                let (slot, conditions) = self.with_operand(conditions)?;
                (Some((slot, self.expr(operand)?)), conditions)
            }
            None => (None, conditions(self)?),
        };
        let mut results = self.exprs(case.arms.iter().map(|(_, result)| result))?;
        let mut otherwise = self.expr(&case.otherwise)?;
        Ok(Code::closure(move |run| {
            if let Some((slot, operand)) = &mut operand {
                run.slots[*slot] = operand.eval(run)?;
            }
            for (condition, result) in conditions.iter_mut().zip(&mut results) {
                if condition.holds(run)? {
                    return result.eval(run);
                }
            }
            otherwise.eval(run)
        }))
    }

    pub(super) fn coalesce(&mut self, items: &[Expr]) -> Result<Code> {
        let mut items = self.exprs(items)?;
        Ok(Code::closure(move |run| {
            let mut values = items.iter_mut().map(|item| item.eval(run));
            values.find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
        }))
    }

    /// `GREATEST` and `LEAST`, which ignore NULLs.
    pub(super) fn extreme(&mut self, items: &[Expr], beats: Comparison, collation: Collation) -> Result<Code> {
        let mut items = self.exprs(items)?;
        Ok(Code::closure(move |run| {
            items.iter_mut().try_fold(Value::Null, |best, item| {
                let value = item.eval(run)?;
                let is_better = !value.is_null() && (best.is_null() || beats.holds(collation.compare(&value, &best)));
                Ok(if is_better { value } else { best })
            })
        }))
    }
}
