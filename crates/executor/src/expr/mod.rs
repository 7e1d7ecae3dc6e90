//! Compiled expressions.
//!
//! Most become closures over their operands. Those that filters spend their time on have variants of their own, so
//! that a column can be compared with a constant in place.

mod arithmetic;
mod call;
mod callable;
mod cast;
mod container;
mod logic;
mod sql_function;
mod subplan;

use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::SubplanKind;
use spatedb_query::{Expr, ExprKind};
use spatedb_types::{Collation, Comparison, Value};

use crate::compiler::{Compiler, Field};
use crate::run::{Run, Slot};
use arithmetic::Arithmetic;
pub(crate) use call::SetCall;
pub(crate) use subplan::Subplan;

type Closure = Box<dyn FnMut(&mut Run) -> Result<Value> + Send>;

pub(crate) enum Code {
    Const(Value),
    Slot(Slot),
    Parameter(usize),
    Compare(Comparison, Box<[Code; 2]>),
    Arithmetic(Box<Arithmetic>),
    Once(Box<Once>),
    Closure(Closure),
}

/// An expression that has one value throughout a run, and is evaluated when that is first needed.
pub(crate) struct Once {
    code: Code,
    generation: Option<u64>,
    value: Value,
}

impl Code {
    fn closure(closure: impl FnMut(&mut Run) -> Result<Value> + Send + 'static) -> Self {
        Self::Closure(Box::new(closure))
    }

    #[inline]
    pub fn eval(&mut self, run: &mut Run) -> Result<Value> {
        match self {
            Self::Slot(slot) => Ok(run.slots[*slot].clone()),
            Self::Closure(closure) => closure(run),
            _ => self.eval_other(run),
        }
    }

    /// The same, building the value in its place.
    #[inline(always)]
    pub fn eval_to(&mut self, run: &mut Run, out: &mut Value) -> Result<()> {
        match self {
            Self::Slot(slot) => out.assign(&run.slots[*slot]),
            Self::Arithmetic(arithmetic) => arithmetic.eval_to(run, out)?,
            _ => out.set(self.eval(run)?),
        }
        Ok(())
    }

    fn eval_other(&mut self, run: &mut Run) -> Result<Value> {
        if let Some(value) = self.peek(run) {
            return Ok(value.clone());
        }
        match self {
            Self::Once(once) => {
                once.value = once.code.eval(run)?;
                once.generation = Some(run.shared.generation);
                Ok(once.value.clone())
            }
            Self::Arithmetic(arithmetic) => {
                let mut value = Value::Null;
                arithmetic.eval_to(run, &mut value).map(|()| value)
            }
            Self::Parameter(index) => {
                Err(Error::new(SqlState::UNDEFINED_PARAMETER, format!("there is no parameter ${}", *index + 1)))
            }
            _ => Ok(self.truth(run)?.into()),
        }
    }

    /// The value, if it is there to be borrowed.
    #[inline]
    pub fn peek<'a>(&'a self, run: &'a Run) -> Option<&'a Value> {
        match self {
            Self::Const(value) => Some(value),
            Self::Slot(slot) => Some(&run.slots[*slot]),
            Self::Parameter(index) => run.parameters.get(*index),
            Self::Once(once) if once.generation == Some(run.shared.generation) => Some(&once.value),
            _ => None,
        }
    }

    /// The value of a boolean expression.
    #[inline]
    pub fn truth(&mut self, run: &mut Run) -> Result<Option<bool>> {
        let Self::Compare(test, operands) = self else { return Ok(self.eval(run)?.as_bool()) };
        let [left, right] = &mut **operands;
        if let (Some(left), Some(right)) = (left.peek(run), right.peek(run)) {
            return Ok(compare(*test, left, right));
        }
        Ok(compare(*test, &left.eval(run)?, &right.eval(run)?))
    }

    #[inline]
    pub fn holds(&mut self, run: &mut Run) -> Result<bool> {
        Ok(self.truth(run)? == Some(true))
    }
}

#[inline]
fn compare(test: Comparison, left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(test.holds(left.cmp(right))),
        (Value::Null, _) | (_, Value::Null) => None,
        _ => Some(test.holds(left.cmp(right))),
    }
}

#[inline]
pub(crate) fn all_hold(conditions: &mut [Code], run: &mut Run) -> Result<bool> {
    for condition in conditions {
        if !condition.holds(run)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Appends the value of each expression.
#[inline]
pub(crate) fn eval_onto(codes: &mut [Code], run: &mut Run, values: &mut Vec<Value>) -> Result<()> {
    for code in codes {
        code.eval_to(run, values.push_mut(Value::Null))?;
    }
    Ok(())
}

/// Replaces `values` with those of the expressions.
#[inline]
pub(crate) fn eval_into(codes: &mut [Code], run: &mut Run, values: &mut Vec<Value>) -> Result<()> {
    if values.len() != codes.len() {
        values.resize(codes.len(), Value::Null);
    }
    for (code, value) in codes.iter_mut().zip(values) {
        code.eval_to(run, value)?;
    }
    Ok(())
}

fn eval_all(codes: &mut [Code], run: &mut Run) -> Result<Vec<Value>> {
    codes.iter_mut().map(|code| code.eval(run)).collect()
}

impl Compiler<'_> {
    pub fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Code>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn optional_expr(&mut self, expr: Option<&Expr>) -> Result<Option<Code>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    pub fn expr(&mut self, expr: &Expr) -> Result<Code> {
        let mark = self.mark();
        let code = self.step(expr)?;
        let is_steady = self.subplans.is_some() && !self.is_volatile_since(mark) && !self.has_inputs_since(mark);
        Ok(match code {
            Code::Closure(_) | Code::Arithmetic(_) if is_steady => {
                Code::Once(Box::new(Once { code, generation: None, value: Value::Null }))
            }
            _ => code,
        })
    }

    fn step(&mut self, expr: &Expr) -> Result<Code> {
        match &expr.kind {
            ExprKind::Const(value) => Ok(Code::Const(value.clone())),
            ExprKind::Param(index) => Ok(Code::Parameter(*index as usize)),
            ExprKind::Column(column) => match self.subplans.map(|subplans| subplans.get(&column.source)) {
                None => Ok(Code::Parameter(column.index.into())),
                Some(Some(subplan)) if !matches!(subplan.kind, SubplanKind::Row(_)) => {
                    self.subplan(column.source, subplan)
                }
                Some(_) => Ok(Code::Slot(self.demand(column.source, Field::Column(column.index)))),
            },
            ExprKind::System(source, column) if self.subplans.is_some() => {
                Ok(Code::Slot(self.demand(*source, Field::System(*column))))
            }
            ExprKind::Operand => {
                let slot = self.operand.ok_or_else(|| Error::internal("an operand is used outside its expression"))?;
                Ok(Code::Slot(self.note_use(slot)))
            }
            ExprKind::Call(call) => self.call(call, expr.ty),
            ExprKind::Cast(cast) => self.cast(cast, expr.ty),
            ExprKind::Collate(arg) => self.expr(arg),
            ExprKind::And(terms) => self.connective(terms, false),
            ExprKind::Or(terms) => self.connective(terms, true),
            ExprKind::Not(arg) => self.not(arg),
            ExprKind::Is(arg, test) => self.is(arg, *test),
            ExprKind::Distinct(call) => self.is_distinct(call),
            ExprKind::NullIf(call) => self.null_if(call),
            ExprKind::Quantified(quantifier, call) => self.quantified(*quantifier, call),
            ExprKind::RowCompare(calls) => self.row_compare(calls),
            ExprKind::Case(case) => self.case(case),
            ExprKind::Coalesce(items) => self.coalesce(items),
            ExprKind::Greatest(items) => self.extreme(items, Comparison::Gt, Collation(expr.collation)),
            ExprKind::Least(items) => self.extreme(items, Comparison::Lt, Collation(expr.collation)),
            ExprKind::Array { items, nested } => self.array(items, *nested),
            ExprKind::Row { fields, names } => self.row(fields, names),
            ExprKind::Field(row, index) => self.field(row, *index, expr.ty),
            ExprKind::SetField { row, index, value } => self.set_field(row, *index, value),
            ExprKind::Subscript(subscript) => self.subscript(subscript),
            ExprKind::System(..) => Err(Error::unsupported("a system column in this expression")),
            ExprKind::WholeRow(_) => Err(Error::unsupported("a whole-row reference in this expression")),
            ExprKind::Subquery(_) => Err(Error::unsupported("a subquery in this expression")),
            ExprKind::Default | ExprKind::MergeAction => Err(Error::internal("an expression was not planned")),
        }
    }

    /// Compiles something that finds its [`ExprKind::Operand`] in the slot returned.
    fn with_operand<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Slot, T)> {
        let slot = self.new_slot();
        let enclosing = self.operand.replace(slot);
        let compiled = compile(self)?;
        self.operand = enclosing;
        Ok((self.produce(slot), compiled))
    }
}
