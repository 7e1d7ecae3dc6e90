//! Runs plans, and enforces the rules that a table's rows must keep.
//!
//! An [`Execution`] compiles a plan into operators that pull rows from one another. No tuple passes between them:
//! each column that the statement reads has a slot in one array, which the column's producer writes and any
//! expression reads. A nested loop's inner side and a correlated subquery thus need no parameters, and a recheck
//! after waiting for a row finds the rows that it was joined with still in place. `compiler` assigns the slots.
//!
//! Bulk loads and schema changes use the same expressions and rules through [`Evaluator`] and [`WriteRules`].

mod check;
mod compiler;
mod detached;
mod evaluator;
mod execution;
mod explain;
mod expr;
mod host;
mod operator;
mod run;
mod statement;
mod store;
mod stored;
mod usage;
mod violation;
mod write;

pub use check::{DeferredChecks, DeferredSavepoint, Timing, run_deferred_checks, set_constraints};
pub use detached::DetachedContext;
pub use evaluator::Evaluator;
pub use execution::Execution;
pub use explain::{ExplainFormat, ExplainOptions, explain};
pub use host::{Environment, Host};
pub use stored::{IndexKeys, build_index, stored_table};
pub use usage::{Usage, Use};
pub use write::{Upsert, WriteRules};
