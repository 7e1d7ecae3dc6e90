//! A function that is ready to be called.

use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Args, Body, Collation, FunctionId, Rows, Type, Value};

use super::sql_function::SqlFunction;
use crate::run::Run;

/// A function, with the types that it is called for.
pub(super) enum Callable {
    Builtin { function: FunctionId, types: Vec<Type>, result: Type, collation: Collation },
    Sql(Box<SqlFunction>),
}

impl Callable {
    #[inline]
    pub fn call(&mut self, values: &[Value], run: &mut Run) -> Result<Value> {
        match self {
            Self::Builtin { function, .. } if function.strict && values.iter().any(Value::is_null) => Ok(Value::Null),
            Self::Builtin { function, types, result, collation } => match function.body {
                Body::Scalar(body) => {
                    body(&Args { values, types, result: *result, collation: *collation, cx: run.environment.context() })
                }
                Body::Session => run.host()?.call_session_function(*function, values),
                _ => Err(misplaced_set()),
            },
            Self::Sql(function) => Ok(function.call(values, run)?.into_iter().next().unwrap_or_default()),
        }
    }

    pub fn call_set(&mut self, values: &[Value], run: &mut Run) -> Result<Rows> {
        match self {
            Self::Builtin { function, .. } if function.strict && values.iter().any(Value::is_null) => {
                Ok(Box::new(std::iter::empty()))
            }
            Self::Builtin { function, types, result, collation } => match function.body {
                Body::Set(body) => {
                    body(&Args { values, types, result: *result, collation: *collation, cx: run.environment.context() })
                }
                _ => Err(Error::internal(format!("{} does not return a set", function.key))),
            },
            Self::Sql(function) => Ok(Box::new(function.call(values, run)?.into_iter().map(Ok))),
        }
    }
}

pub(super) fn misplaced_set() -> Error {
    Error::new(SqlState::FEATURE_NOT_SUPPORTED, "set-valued function called in context that cannot accept a set")
}
