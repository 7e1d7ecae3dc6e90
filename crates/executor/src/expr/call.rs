//! Calls of functions and operators.

use spatedb_error::{Error, Result, SqlState};
use spatedb_query::logic::call_comparison;
use spatedb_query::{Call, Callee, Expr, ExprKind};
use spatedb_types::{Args, Collation, FunctionId, Rows, Type, Value, Volatility};

use super::arithmetic::{Arithmetic, Operation};
use super::callable::{Callable, misplaced_set};
use super::sql_function::SqlFunction;
use super::{Code, eval_onto};
use crate::compiler::Compiler;
use crate::run::Run;

/// An expression in `FROM` or a set-returning call in a select list, and the values that it has yet to give.
pub(crate) struct SetCall {
    /// Without one, the only argument is the only value.
    function: Option<Callable>,
    args: Vec<Code>,
    rows: Option<Rows>,
}

impl SetCall {
    pub fn open(&mut self, run: &mut Run) -> Result<()> {
        let values = super::eval_all(&mut self.args, run)?;
        self.rows = Some(match &mut self.function {
            Some(function) => function.call_set(&values, run)?,
            None => Box::new(values.into_iter().map(Ok)),
        });
        Ok(())
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Value>> {
        let value = self.rows.as_mut().and_then(Iterator::next);
        if value.is_none() {
            self.close();
        }
        value.transpose()
    }

    pub fn close(&mut self) {
        self.rows = None;
    }
}

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &Call, result: Type) -> Result<Code> {
        if call.returns_set {
            return Err(misplaced_set());
        }
        if let Some((test, left, right)) = call_comparison(call) {
            return Ok(Code::Compare(test, Box::new([self.expr(left)?, self.expr(right)?])));
        }
        if let (Callee::Builtin(function), true) = (call.callee, call.spreads_array()) {
            return self.spread_call(function, call, result);
        }
        let function = self.callable_for(call, call.args.iter().map(|arg| arg.ty).collect(), result)?;
        let Some(operation) = Operation::of(call, result) else { return self.invocation(function, &call.args) };
        let operands = [self.expr(&call.args[0])?, self.expr(&call.args[1])?];
        Ok(Code::Arithmetic(Box::new(Arithmetic::new(operation, operands, function))))
    }

    fn spread_call(&mut self, function: FunctionId, call: &Call, result: Type) -> Result<Code> {
        let (mut args, collation) = (self.exprs(&call.args)?, Collation(call.collation));
        let mut leading: Vec<Type> = call.args.iter().map(|arg| arg.ty).collect();
        let element = leading.pop().and_then(Type::element).ok_or_else(|| Error::internal("VARIADIC has no array"))?;
        Ok(Code::closure(move |run| {
            let mut values = super::eval_all(&mut args, run)?;
            match values.pop().as_ref().and_then(Value::as_array) {
                Some(array) => values.extend_from_slice(array.elements()),
                // Alone among these functions, it takes a NULL array for an empty one.
                None if function.name == "format" => {}
                None => return Ok(Value::Null),
            }
            let mut types = leading.clone();
            types.resize(values.len(), element);
            function.call(&Args { values: &values, types: &types, result, collation, cx: run.environment.context() })
        }))
    }

    pub(super) fn apply(&mut self, callee: Callee, args: &[Expr], result: Type) -> Result<Code> {
        let function = self.callable(callee, args.iter().map(|arg| arg.ty).collect(), result, Collation::default())?;
        self.invocation(function, args)
    }

    fn invocation(&mut self, mut function: Callable, args: &[Expr]) -> Result<Code> {
        let (mut args, mut values) = (self.exprs(args)?, Vec::new());
        Ok(Code::closure(move |run| {
            eval_onto(&mut args, run, &mut values).inspect_err(|_| values.clear())?;
            let result = function.call(&values, run);
            values.clear();
            spatedb_memory::check()?;
            result
        }))
    }

    pub(super) fn callable_for(&mut self, call: &Call, types: Vec<Type>, result: Type) -> Result<Callable> {
        self.callable(call.callee, types, result, Collation(call.collation))
    }

    fn callable(&mut self, callee: Callee, types: Vec<Type>, result: Type, collation: Collation) -> Result<Callable> {
        match callee {
            Callee::Builtin(function) => {
                self.volatile_calls += usize::from(function.volatility == Volatility::Volatile);
                Ok(Callable::Builtin { function, types, result, collation })
            }
            Callee::User(oid) => {
                let missing =
                    || Error::new(SqlState::UNDEFINED_FUNCTION, format!("function with OID {oid} does not exist"));
                let function = self.catalog.function(oid).ok_or_else(missing)?;
                self.volatile_calls += usize::from(function.volatility == Volatility::Volatile);
                self.calls_sql_functions = true;
                Ok(Callable::Sql(Box::new(SqlFunction::new(function.clone(), types, result))))
            }
        }
    }

    pub fn set_call(&mut self, expr: &Expr) -> Result<SetCall> {
        let (function, args) = match &expr.kind {
            ExprKind::Call(call) if call.returns_set => {
                let types = call.args.iter().map(|arg| arg.ty).collect();
                (Some(self.callable_for(call, types, expr.ty)?), self.exprs(&call.args)?)
            }
            _ => (None, vec![self.expr(expr)?]),
        };
        Ok(SetCall { function, args, rows: None })
    }
}
