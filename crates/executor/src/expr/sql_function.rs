//! Functions written in SQL.

use std::cell::Cell;
use std::sync::Arc;

use spatedb_catalog::{CatalogVersion, Function, FunctionBody, Privileges, SearchPath};
use spatedb_engine::Snapshot;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::Parsed;
use spatedb_query::{Oid, Query};
use spatedb_types::{Field, Kind, Type, UserTypeShape, Value, Volatility};

use crate::host::viewer;
use crate::run::Run;
use crate::{Execution, Host, statement};

/// How deeply calls may nest.
const MAX_DEPTH: u32 = 500;

thread_local! {
    /// It measures this thread's stack, whichever connection is using that.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// One place where a function is called. Each statement is planned just before it first runs, which lets the function be
/// recursive, and lets one statement set the search path for the next.
pub(crate) struct SqlFunction {
    definition: Arc<Function>,
    types: Vec<Type>,
    result: Type,
    /// Empty until the first call, and if the body is stored bound.
    parsed: Vec<Parsed>,
    body: Vec<Statement>,
    /// The role that last called it, and was found to be allowed to under this version.
    caller: Option<(Oid, CatalogVersion)>,
}

struct Statement {
    execution: Execution,
    is_last: bool,
    /// Present if the last statement's columns are the fields of the result.
    fields: Option<Arc<[Field]>>,
    catalog: CatalogVersion,
    path: SearchPath,
    /// The caller's run that it was bound in. Binding takes locks, so one that reads tables serves no other.
    generation: u64,
}

struct Nesting;

impl Nesting {
    fn enter() -> Result<Self> {
        if DEPTH.get() >= MAX_DEPTH {
            return Err(Error::new(SqlState::STATEMENT_TOO_COMPLEX, "stack depth limit exceeded"));
        }
        DEPTH.set(DEPTH.get() + 1);
        Ok(Self)
    }
}

impl Drop for Nesting {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

impl SqlFunction {
    pub fn new(definition: Arc<Function>, types: Vec<Type>, result: Type) -> Self {
        Self { definition, types, result, parsed: Vec::new(), body: Vec::new(), caller: None }
    }

    /// All its values, which are at most one unless it returns a set.
    pub fn call(&mut self, arguments: &[Value], run: &mut Run) -> Result<Vec<Value>> {
        if self.definition.strict && arguments.iter().any(Value::is_null) {
            return Ok(Vec::new());
        }
        let _nesting = Nesting::enter()?;
        let generation = run.shared.generation;
        // Only a volatile function sees what has happened since its caller's statement began.
        let snapshot = run.snapshot.filter(|_| self.definition.volatility != Volatility::Volatile);
        let host = run.host()?;
        host.session().check_interrupts()?;
        self.check_caller(host)?;
        if self.definition.settings.is_empty() && !self.definition.security_definer {
            return self.call_in(host, arguments, snapshot, generation);
        }
        let outer = self.definition.security_definer.then(|| host.act_as(Some(self.definition.owner)));
        let values = host.enter_settings(&self.definition.settings).and_then(|entered| {
            let values = self.call_in(host, arguments, snapshot, generation);
            host.leave_settings(entered);
            values
        });
        if let Some(outer) = outer {
            host.act_as(outer);
        }
        values
    }

    /// Defaults, checks and index keys are not bound with the statement, so their calls are checked only here.
    fn check_caller(&mut self, host: &dyn Host) -> Result<()> {
        let (catalog, role) = viewer(host).ok_or_else(|| Error::internal("a session has no role"))?;
        // No two connections have the same version, so a body is never used by one that it was not bound for.
        if self.caller != Some((role, catalog.version())) {
            catalog.require(role, self.definition.oid, Privileges::EXECUTE)?;
            (self.caller, self.body) = (Some((role, catalog.version())), Vec::new());
        }
        Ok(())
    }

    fn call_in(
        &mut self,
        host: &mut dyn Host,
        arguments: &[Value],
        snapshot: Option<&Snapshot>,
        generation: u64,
    ) -> Result<Vec<Value>> {
        let (is_void, mut values) = (self.result.kind() == Kind::Void, Vec::new());
        for index in 0.. {
            if !self.body.get(index).is_some_and(|statement| statement.is_current(host, generation)) {
                let prepared = self.prepare(index, host, generation).map_err(|mut error| {
                    // A position in the body would be taken for one in the calling statement.
                    error.report_mut().offset = None;
                    self.within(error, "during startup")
                });
                let Some(statement) = prepared? else { break };
                self.body.truncate(index);
                self.body.push(statement);
            }
            let statement = &mut self.body[index];
            let is_last = statement.is_last;
            let wanted = if !is_last || is_void {
                0
            } else if self.definition.returns_set {
                usize::MAX
            } else {
                1
            };
            statement.execution.start(arguments, snapshot.cloned().unwrap_or_else(|| host.session().snapshot()));
            let outcome = statement.read(wanted, host, &mut values);
            statement.execution.finish();
            outcome.map_err(|error| self.within(error, &format!("statement {}", index + 1)))?;
            if is_last {
                break;
            }
        }
        Ok(if is_void && !self.definition.returns_set { vec![Value::Null] } else { values })
    }

    fn within(&self, error: Error, place: &str) -> Error {
        error.context(format!("SQL function \"{}\" {place}", self.definition.name))
    }

    /// `None` if the body is empty.
    fn prepare(&mut self, index: usize, host: &mut dyn Host, generation: u64) -> Result<Option<Statement>> {
        if let (FunctionBody::Text(text), []) = (&self.definition.body, &self.parsed[..]) {
            self.parsed = spatedb_parser::parse(text)?;
        }
        let bound = host.bind_function(&self.definition, &self.parsed, &self.types, self.result, index)?;
        let Some((query, is_last)) = bound else { return Ok(None) };
        if query.writes() && self.definition.volatility != Volatility::Volatile {
            return Err(Error::new(
                SqlState::FEATURE_NOT_SUPPORTED,
                "a write is not allowed in a non-volatile function",
            ));
        }
        let fields = self.result_fields(&query, host).filter(|_| is_last);
        let execution = statement::prepare(query, host)?;
        let (catalog, path) = (host.catalog().version(), host.current_path().clone());
        Ok(Some(Statement { execution, is_last, fields, catalog, path, generation }))
    }

    fn result_fields(&self, last: &Query, host: &dyn Host) -> Option<Arc<[Field]>> {
        let is_row = |ty: Type| matches!(ty.kind(), Kind::Composite | Kind::Record);
        let is_whole = matches!(last.columns.as_slice(), [only] if only.ty.is(self.result) || (is_row(only.ty) && self.result.kind() == Kind::Record));
        if !is_row(self.result) || is_whole {
            return None;
        }
        if let Some(UserTypeShape::Composite(fields)) = host.catalog().type_shape(self.result.base().oid()) {
            return Some(fields);
        }
        let mut names = self.definition.outputs().map(|output| output.name.clone());
        let field = |column: &spatedb_query::OutputColumn| Field {
            name: names.next().flatten().unwrap_or_else(|| column.name.clone()),
            ty: column.ty,
        };
        Some(last.columns.iter().map(field).collect())
    }
}

impl Statement {
    fn is_current(&self, host: &dyn Host, generation: u64) -> bool {
        self.catalog == host.catalog().version()
            && (self.generation == generation || !self.execution.reads_tables)
            && self.path == *host.current_path()
    }

    /// Runs until it has the `wanted` values. If that is none, it runs to its end.
    fn read(&mut self, wanted: usize, host: &mut dyn Host, values: &mut Vec<Value>) -> Result<()> {
        while let Some(row) = self.execution.next(host)? {
            if wanted > 0 {
                values.push(match &self.fields {
                    Some(fields) => Value::record(fields.clone(), row.to_vec()),
                    None => row.first().cloned().unwrap_or_default(),
                });
                if values.len() == wanted {
                    break;
                }
            }
        }
        Ok(())
    }
}
