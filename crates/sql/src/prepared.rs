//! Prepared statements, and the cache that gives unnamed and simple statements the same benefit.
//!
//! Both belong to one connection, and it shares executions only with its neighbours, so using a plan writes nothing that
//! another core reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use atomic_refcell::AtomicRefCell;
use foldhash::HashMap;
use spatedb_binder::Parameters;
use spatedb_catalog::CatalogVersion;
use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::{Environment, Evaluator};
use spatedb_parser::{Template, ast};
use spatedb_types::{Context, Type, Value};

use crate::client::{Column, CommandTag, without_position};
use crate::connection::Connection;
use crate::plan::{Planned, Resolved, is_plannable};
use crate::spares::Premises;

/// The most text that each cache holds. A syntax tree and a plan take memory in proportion to it.
const CACHE_BYTES: usize = 256 << 10;
/// What an entry is counted as, beyond its text.
const ENTRY_BYTES: usize = 256;

pub struct Prepared {
    pub text: String,
    /// `None` if the text holds no statement.
    pub statement: Option<ast::Statement>,
    pub parameter_types: Vec<Type>,
    /// Those of a plannable statement, which the client may rely on for as long as the statement lives.
    pub columns: Option<Arc<[Column]>>,
    sharing: Sharing,
    /// Planning waits for the first arguments.
    stage: AtomicRefCell<Stage>,
    /// It has outlived the binding that its parameters' types were inferred in.
    is_rebound: AtomicBool,
}

impl Prepared {
    /// The statement, if it is of a kind that has no plan.
    #[inline]
    pub fn utility(&self) -> Option<&ast::Statement> {
        self.statement.as_ref().filter(|statement| !is_plannable(statement))
    }
}

/// Whether to look for other connections that have the same statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Only for a statement that is all of its text, and is likely to last.
    Sought,
    Never,
}

#[derive(Default)]
enum Stage {
    #[default]
    Parsed,
    Resolved(Box<Resolved>, Option<Box<Premises>>),
    Planned(Arc<Planned>),
}

pub struct Named {
    pub prepared: Arc<Prepared>,
    pub from_sql: bool,
    pub prepared_at: i64,
}

#[derive(Default)]
pub struct Statements {
    pub named: HashMap<String, Named>,
    pub unnamed: Option<Arc<Prepared>>,
    /// Unnamed statements by their text, with the parameter types that the client declared.
    pub parsed: Cache<(Vec<u32>, Arc<Prepared>)>,
    /// Simple statements by the key of their template.
    pub lifted: Cache<Lifted>,
    pub template: Template,
}

#[derive(Clone)]
pub enum Lifted {
    Usable(Arc<Prepared>),
    /// Under this catalog, the statement means something else, or is slower, without its constants.
    Unusable(CatalogVersion),
}

/// Forgets everything when it is full, which costs the statements in use one more planning each.
pub struct Cache<T> {
    entries: HashMap<String, T>,
    bytes: usize,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { entries: HashMap::default(), bytes: 0 }
    }
}

impl<T> Cache<T> {
    pub fn get(&self, key: &str) -> Option<&T> {
        self.entries.get(key)
    }

    pub fn insert(&mut self, key: &str, entry: T) {
        let bytes = key.len() + ENTRY_BYTES;
        if self.bytes + bytes > CACHE_BYTES {
            *self = Self::default();
        }
        if bytes <= CACHE_BYTES && self.entries.insert(key.to_owned(), entry).is_none() {
            self.bytes += bytes;
        }
    }
}

impl Statements {
    /// The empty name is the unnamed statement's.
    pub fn get(&self, name: &str) -> Result<&Arc<Prepared>> {
        let found =
            if name.is_empty() { self.unnamed.as_ref() } else { self.named.get(name).map(|named| &named.prepared) };
        found.ok_or_else(|| missing(name))
    }

    pub fn add(&mut self, name: &str, named: Named) -> Result<()> {
        if self.named.contains_key(name) {
            let message = format!("prepared statement \"{name}\" already exists");
            return Err(Error::new(SqlState::DUPLICATE_PSTATEMENT, message));
        }
        self.named.insert(name.to_owned(), named);
        Ok(())
    }

    /// `None` means all.
    pub fn deallocate(&mut self, name: Option<&str>) -> Result<CommandTag> {
        match name {
            Some(name) => self.named.remove(name).map(|_| "DEALLOCATE".into()).ok_or_else(|| missing(name)),
            None => {
                self.named.clear();
                Ok("DEALLOCATE ALL".into())
            }
        }
    }

    pub fn shrink(&mut self) {
        (self.parsed, self.lifted, self.template) = Default::default();
        for prepared in self.named.values().map(|named| &named.prepared).chain(&self.unnamed) {
            if let Stage::Planned(planned) = &*prepared.stage.borrow() {
                planned.spares.shrink();
            }
        }
    }
}

fn missing(name: &str) -> Error {
    let message = match name {
        "" => "unnamed prepared statement does not exist".to_owned(),
        _ => format!("prepared statement \"{name}\" does not exist"),
    };
    Error::new(SqlState::INVALID_SQL_STATEMENT_NAME, message)
}

/// The part of a statement that can hold parameters.
fn parameterized(statement: &ast::Statement) -> Option<&ast::Statement> {
    match statement {
        ast::Statement::Explain { statement, .. } => parameterized(statement),
        ast::Statement::DeclareCursor(_) => Some(statement),
        _ => Some(statement).filter(|statement| is_plannable(statement)),
    }
}

impl Connection {
    /// Binds a statement far enough to know its parameters and its result.
    pub(crate) fn prepare_statement(
        &mut self,
        text: &str,
        statement: Option<ast::Statement>,
        parameters: Parameters<'_>,
        sharing: Sharing,
    ) -> Result<Arc<Prepared>> {
        let premises = match (sharing, parameters) {
            (Sharing::Sought, Parameters::Declared(types)) => self.premises(text, types).map(Box::new),
            _ => None,
        };
        let resolved =
            statement.as_ref().and_then(parameterized).map(|inner| self.resolve(inner, parameters)).transpose()?;
        let parameter_types = match (&resolved, parameters) {
            (Some(resolved), _) => resolved.parameter_types.clone(),
            (None, Parameters::Declared(types) | Parameters::Lifted(types)) => types.to_vec(),
            (None, Parameters::None) => Vec::new(),
        };
        let resolved = resolved.filter(|_| statement.as_ref().is_some_and(is_plannable));
        let columns = resolved.as_ref().and_then(Resolved::columns);
        let stage = AtomicRefCell::new(
            resolved.map_or(Stage::Parsed, |resolved| Stage::Resolved(Box::new(resolved), premises)),
        );
        let (text, is_rebound) = (text.to_owned(), AtomicBool::new(false));
        Ok(Arc::new(Prepared { text, statement, parameter_types, columns, sharing, stage, is_rebound }))
    }

    /// Takes a cached statement's locks, and says whether preparing its text again would give the same.
    #[inline]
    pub(crate) fn is_fresh(&mut self, prepared: &Prepared) -> Result<bool> {
        let stage = prepared.stage.borrow();
        let basis = match &*stage {
            Stage::Parsed => return Ok(prepared.statement.as_ref().and_then(parameterized).is_none()),
            Stage::Resolved(resolved, _) => &resolved.basis,
            Stage::Planned(planned) => &planned.basis,
        };
        Ok(!basis.reads_clock && !prepared.is_rebound.load(Relaxed) && self.relock(basis)?)
    }

    /// The plan of a plannable statement, with its locks taken.
    #[inline]
    pub(crate) fn lock_and_plan(&mut self, prepared: &Prepared, arguments: &[Value]) -> Result<Arc<Planned>> {
        let stands = match &*prepared.stage.borrow() {
            Stage::Parsed => false,
            Stage::Resolved(resolved, _) => self.relock(&resolved.basis)?,
            Stage::Planned(planned) => self.relock(&planned.basis)?,
        };
        if !stands {
            *prepared.stage.borrow_mut() = Stage::Parsed;
            prepared.is_rebound.store(true, Relaxed);
        }
        let planned = self.plan_locked(prepared, arguments)?;
        if planned.plan.prefers_literals && !planned.basis.reads_clock {
            let resolved = self.resolve_again(prepared)?;
            return self.plan_for(resolved, arguments);
        }
        Ok(planned)
    }

    /// The plan for any arguments, of a statement whose binding, if it has one, has just been found to stand.
    #[inline]
    pub(crate) fn plan_locked(&mut self, prepared: &Prepared, arguments: &[Value]) -> Result<Arc<Planned>> {
        if let Stage::Planned(planned) = &*prepared.stage.borrow() {
            return Ok(Arc::clone(planned));
        }
        let stage = std::mem::take(&mut *prepared.stage.borrow_mut());
        let (premises, resolved) = match stage {
            Stage::Resolved(resolved, premises) => (premises.map(|premises| *premises), *resolved),
            _ if prepared.sharing == Sharing::Never => (None, self.resolve_again(prepared)?),
            _ => (self.premises(&prepared.text, &prepared.parameter_types), self.resolve_again(prepared)?),
        };
        let planned = self.plan(resolved, arguments, premises)?;
        *prepared.stage.borrow_mut() = Stage::Planned(Arc::clone(&planned));
        Ok(planned)
    }

    /// Binds the statement of an EXECUTE afresh, for those who want its query and not its plan.
    pub(crate) fn resolve_execute(&mut self, execute: &ast::Execute) -> Result<(Resolved, Vec<Value>)> {
        let (prepared, arguments) = self.evaluate_execute(execute)?;
        Ok((self.resolve_again(&prepared).map_err(without_position)?, arguments))
    }

    fn resolve_again(&mut self, prepared: &Prepared) -> Result<Resolved> {
        let statement = prepared.statement.as_ref().filter(|statement| is_plannable(statement));
        let statement = statement.ok_or_else(|| Error::unsupported("using a prepared utility statement here"))?;
        let resolved = self.resolve(statement, Parameters::Declared(&prepared.parameter_types))?;
        let shape =
            |columns: &[Column]| columns.iter().map(|column| (column.name.clone(), column.ty)).collect::<Vec<_>>();
        if resolved.columns().as_deref().map(shape) != prepared.columns.as_deref().map(shape) {
            let error = Error::new(SqlState::FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
            return Err(error.routine("RevalidateCachedQuery"));
        }
        Ok(resolved)
    }

    pub(crate) fn run_prepare(
        &mut self,
        text: &str,
        name: &str,
        types: &[ast::TypeName],
        statement: &ast::Statement,
    ) -> Result<()> {
        self.catalog.refresh(&self.engine);
        let types =
            types.iter().map(|ty| Ok(spatedb_binder::bind_type(self, ty)?.unmodified())).collect::<Result<Vec<_>>>()?;
        let prepared =
            self.prepare_statement(text, Some(statement.clone()), Parameters::Declared(&types), Sharing::Never)?;
        self.statements.add(name, Named { prepared, from_sql: true, prepared_at: self.statement_time() })
    }

    /// The statement that an EXECUTE names, and the values of its arguments.
    pub(crate) fn evaluate_execute(
        &mut self,
        ast::Execute { name, args }: &ast::Execute,
    ) -> Result<(Arc<Prepared>, Vec<Value>)> {
        let prepared = Arc::clone(self.statements.get(name)?);
        let types = &prepared.parameter_types;
        if types.is_empty() {
            return Ok((prepared, Vec::new()));
        }
        if args.len() != types.len() {
            return Err(Error::new(
                SqlState::SYNTAX_ERROR,
                format!("wrong number of parameters for prepared statement \"{name}\""),
            )
            .detail(format!("Expected {} parameters but got {}.", types.len(), args.len())));
        }
        self.begin_query()?;
        self.catalog.refresh(&self.engine);
        let exprs = spatedb_binder::bind_arguments(self, args, types)?;
        let mut evaluator = Evaluator::new(&exprs, self.catalog.catalog())?;
        let values = (0..exprs.len())
            .map(|at| evaluator.evaluate(at, &[], Environment::Session(self)))
            .collect::<Result<_>>()?;
        Ok((prepared, values))
    }
}
