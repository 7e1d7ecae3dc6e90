//! Functions written in SQL.

use std::cell::Cell;
use std::sync::Arc;

use spatedb_catalog::{CatalogVersion, Function, Privileges};
use spatedb_engine::Snapshot;
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::{Oid, Query};
use spatedb_types::{Field, Kind, Type, UserTypeShape, Value, Volatility};

use crate::host::viewer;
use crate::run::Run;
use crate::{Execution, Host};

/// How deeply calls may nest.
const MAX_DEPTH: u32 = 500;

thread_local! {
    /// It measures this thread's stack, whichever connection is using that.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// One place where a function is called. Its body is planned at the first call, which lets it be recursive.
pub(crate) struct SqlFunction {
    definition: Arc<Function>,
    types: Vec<Type>,
    result: Type,
    body: Option<Body>,
    /// The role that last called it, and was found to be allowed to under this version.
    caller: Option<(Oid, CatalogVersion)>,
}

struct Body {
    statements: Vec<Execution>,
    /// Present if the last statement's columns are the fields of the result.
    fields: Option<Arc<[Field]>>,
    catalog: CatalogVersion,
    /// The caller's run that it was bound in. Binding takes locks, so a body that reads tables serves no other.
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
        Self { definition, types, result, body: None, caller: None }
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
            (self.caller, self.body) = (Some((role, catalog.version())), None);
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
        let is_current = |body: &Body| {
            body.catalog == host.catalog().version()
                && (body.generation == generation || body.statements.iter().all(|statement| !statement.reads_tables))
        };
        let mut body = match self.body.take().filter(is_current) {
            Some(body) => body,
            None => self.prepare(host, generation).map_err(|error| self.within(error, "during startup"))?,
        };
        let values = self.run(&mut body, arguments, snapshot, host);
        self.body = Some(body);
        values
    }

    fn within(&self, error: Error, place: &str) -> Error {
        error.context(format!("SQL function \"{}\" {place}", self.definition.name))
    }

    fn prepare(&self, host: &mut dyn Host, generation: u64) -> Result<Body> {
        let queries = host.bind_function(&self.definition, &self.types, self.result)?;
        let fields = queries.last().and_then(|last| self.result_fields(last, host));
        let mut statements = Vec::new();
        for query in queries {
            if query.writes() && self.definition.volatility != Volatility::Volatile {
                return Err(Error::new(
                    SqlState::FEATURE_NOT_SUPPORTED,
                    "a write is not allowed in a non-volatile function",
                ));
            }
            let plan = spatedb_planner::plan(query, host.catalog(), host, &[])?;
            statements.push(Execution::new(&plan, host.catalog())?);
        }
        Ok(Body { statements, fields, catalog: host.catalog().version(), generation })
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

    fn run(
        &self,
        body: &mut Body,
        arguments: &[Value],
        snapshot: Option<&Snapshot>,
        host: &mut dyn Host,
    ) -> Result<Vec<Value>> {
        let is_void = self.result.kind() == Kind::Void;
        let (count, mut values) = (body.statements.len(), Vec::new());
        for (statement, number) in body.statements.iter_mut().zip(1..) {
            statement.start(arguments, snapshot.cloned().unwrap_or_else(|| host.session().snapshot()));
            let mut read = || {
                while let Some(row) = statement.next(host)? {
                    if number == count && !is_void {
                        values.push(match &body.fields {
                            Some(fields) => Value::record(fields.clone(), row.to_vec()),
                            None => row.first().cloned().unwrap_or_default(),
                        });
                        if !self.definition.returns_set {
                            break;
                        }
                    }
                }
                Ok(())
            };
            let outcome = read();
            statement.finish();
            outcome.map_err(|error| self.within(error, &format!("statement {number}")))?;
        }
        Ok(if is_void && !self.definition.returns_set { vec![Value::Null] } else { values })
    }
}
