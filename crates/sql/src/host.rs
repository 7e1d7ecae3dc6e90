//! The connection as the crates below it see it.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use spatedb_catalog::{Catalog, CatalogSession, CatalogVersion, Function, Relation, SearchPath};
use spatedb_engine::{Isolation, LockMode, LockScope, LockTag, Session, Wait};
use spatedb_error::{Error, Result};
use spatedb_executor::{DeferredChecks, Environment, Evaluator, Usage};
use spatedb_parser::ast;
use spatedb_parser::ast::Parsed;
use spatedb_query::Query;
use spatedb_types::{Context, FunctionId, Kind, Oid, Settings, Type, UserType, UserTypeShape, Value};

use crate::client::{Severity, without_position};
use crate::connection::Connection;
use crate::{functions, settings, views};

/// What reading and printing values of users' types needs for every row.
#[derive(Default)]
pub struct TypeCache(RefCell<CachedTypes>);

#[derive(Default)]
struct CachedTypes {
    /// Our catalog, the newest committed one, and the connection's epoch.
    valid_for: Option<(CatalogVersion, u64, u64)>,
    descriptions: HashMap<Oid, Arc<UserType>>,
    domains: HashMap<Oid, Evaluator>,
}

impl Connection {
    fn with_types<T>(&self, work: impl FnOnce(&mut CachedTypes) -> T) -> T {
        let valid_for = Some((self.catalog.catalog().version(), self.catalog.store().published_version(), self.epoch));
        let mut cache = self.types.0.borrow_mut();
        if cache.valid_for != valid_for {
            *cache = CachedTypes { valid_for, ..CachedTypes::default() };
        }
        work(&mut cache)
    }

    /// Adding a label locks no table, so a statement that waits for a row can find one there that is newer than itself.
    fn type_shape(&self, oid: Oid) -> Option<UserTypeShape> {
        let mut shape = self.catalog.catalog().type_shape(oid)?;
        let UserTypeShape::Enum(labels) = &mut shape else { return Some(shape) };
        if let Some(UserTypeShape::Enum(committed)) = self.catalog.as_of(None).type_shape(oid) {
            let committed: HashSet<Oid> = committed.iter().map(|label| label.value.oid).collect();
            labels.iter_mut().for_each(|label| label.is_pending = !committed.contains(&label.value.oid));
        }
        if let Some(UserTypeShape::Enum(mut newer)) = self.catalog.unmet(&self.engine).and_then(|it| it.type_shape(oid))
        {
            newer.retain(|label| labels.iter().all(|known| known.value.oid != label.value.oid));
            labels.append(&mut newer);
            labels.sort_by(|a, b| a.value.order.total_cmp(&b.value.order));
        }
        Some(shape)
    }

    pub(crate) fn lock_until_commit(&mut self, relation: Oid, mode: LockMode) -> Result<()> {
        self.engine.lock(LockTag::Relation(relation), mode, LockScope::Transaction, Wait::Block)?;
        self.catalog.refresh(&self.engine);
        Ok(())
    }
}

impl Context for Connection {
    fn settings(&self) -> &Settings {
        &self.effective.formats
    }

    fn transaction_time(&self) -> i64 {
        self.clock_read.set(true);
        self.transaction.started_at
    }

    fn statement_time(&self) -> i64 {
        self.statement_start.unwrap_or(self.transaction.started_at)
    }

    fn user_type(&self, oid: Oid) -> Option<Arc<UserType>> {
        if let Some(known) = self.with_types(|cache| cache.descriptions.get(&oid).cloned()) {
            return Some(known);
        }
        let catalog = self.catalog.catalog();
        let user = catalog.user_type(oid)?;
        let name = spatedb_system::user_type_name(catalog, &self.search_path, oid)?;
        let description = Arc::new(UserType { name, ty: user.ty, shape: self.type_shape(oid)? });
        self.with_types(|cache| cache.descriptions.insert(oid, Arc::clone(&description)));
        Some(description)
    }

    fn parse_type(&self, name: &str) -> Result<Type> {
        spatedb_parser::parse_type_name(name)
            .and_then(|name| spatedb_binder::bind_type(self, &name))
            .map_err(without_position)
    }

    fn check_domain(&self, domain: Type, value: &Value) -> Result<()> {
        // The evaluator leaves the cache while it runs, since a check may read a value of another domain.
        let cached = self.with_types(|cache| cache.domains.remove(&domain.oid()));
        let mut evaluator = cached.map_or_else(|| Evaluator::for_domain(domain, self.catalog.catalog()), Ok)?;
        let outcome = evaluator.evaluate(0, std::slice::from_ref(value), Environment::Detached(self));
        self.with_types(|cache| cache.domains.insert(domain.oid(), evaluator));
        outcome.map(drop)
    }

    fn object_oid(&self, kind: Kind, name: &str) -> Result<Oid> {
        spatedb_system::object_oid(self, kind, name)
    }

    fn object_name(&self, kind: Kind, oid: Oid) -> Option<String> {
        spatedb_system::object_name(self, kind, oid)
    }

    fn check_interrupt(&self) -> Result<()> {
        self.engine.check_interrupts()
    }

    fn state(&self, id: TypeId) -> Option<&dyn Any> {
        let parts: [&dyn Any; 5] =
            [self, &**self.catalog.catalog(), &self.search_path, &self.identity, self.catalog.store()];
        parts.into_iter().find(|part| Any::type_id(*part) == id)
    }
}

impl spatedb_binder::Resolver for Connection {
    fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(self.catalog.catalog())
    }

    fn search_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn current_role(&self) -> Oid {
        self.identity.current_role
    }

    fn lock_relation(&mut self, relation: Oid, mode: LockMode) -> Result<()> {
        self.lock_until_commit(relation, mode)
    }
}

impl spatedb_executor::Host for Connection {
    fn session(&mut self) -> &mut Session {
        &mut self.engine
    }

    fn catalog(&self) -> &Catalog {
        self.catalog.catalog()
    }

    fn lock_table(&mut self, table: Oid, mode: LockMode) -> Result<()> {
        self.lock_until_commit(table, mode)
    }

    fn work_mem_bytes(&self) -> usize {
        self.effective.work_mem_bytes
    }

    fn maintenance_work_mem_bytes(&self) -> usize {
        self.effective.maintenance_work_mem_bytes
    }

    fn scan_system(
        &mut self,
        relation: &Relation,
        equalities: &[(u16, Value)],
        needed: &[u16],
    ) -> Result<Vec<Vec<Value>>> {
        views::scan(self, relation.oid).map_or_else(|| spatedb_system::scan(self, relation, equalities, needed), Ok)
    }

    fn bind_function(
        &mut self,
        function: &Function,
        parsed: &[Parsed],
        arguments: &[Type],
        result: Type,
        index: usize,
    ) -> Result<Option<(Query, bool)>> {
        let bound = spatedb_binder::bind_function_call(self, function, parsed, arguments, result, index)?;
        let Some((bound, is_last)) = bound else { return Ok(None) };
        if self.transaction.modes.read_only {
            self.refuse_writes(&bound.locks, crate::plan::command_of(&bound.query))?;
        }
        Ok(Some((bound.permitted()?, is_last)))
    }

    fn current_path(&self) -> &SearchPath {
        &self.search_path
    }

    fn enter_settings(&mut self, settings: &[(String, String)]) -> Result<Range<usize>> {
        let start = self.settings.change_count();
        settings.iter().try_for_each(|(name, value)| self.set(name, Some(value), settings::Lifetime::Transaction))?;
        Ok(start..self.settings.change_count())
    }

    fn leave_settings(&mut self, entered: Range<usize>) {
        self.settings.take_back(entered);
        self.apply_settings();
    }

    fn act_as(&mut self, role: Option<Oid>) -> Option<Oid> {
        self.impose_role(role)
    }

    fn call_session_function(&mut self, function: FunctionId, arguments: &[Value]) -> Result<Value> {
        functions::call(self, function, arguments)
    }

    fn enforces_foreign_keys(&self) -> bool {
        self.effective.enforces_foreign_keys
    }

    fn isolation(&self) -> Isolation {
        self.transaction.isolation()
    }

    fn usage(&mut self, relation: Oid) -> Arc<Usage> {
        self.backend().counts.usage(relation, self.catalog.catalog())
    }

    fn deferred_checks(&mut self) -> &mut DeferredChecks {
        &mut self.transaction.deferred_checks
    }
}

impl spatedb_ddl::Host for Connection {
    fn sessions(&mut self) -> (&mut CatalogSession, &mut Session) {
        (&mut self.catalog, &mut self.engine)
    }

    fn session_role(&self) -> Oid {
        self.identity.session_role
    }

    fn send_notice(&mut self, notice: Error) {
        self.notices.push((Severity::Notice, notice));
    }

    fn send_warning(&mut self, warning: Error) {
        self.notices.push((Severity::Warning, warning));
    }

    fn require_no_transaction_block(&mut self, statement: &str) -> Result<()> {
        self.transaction.require_no_block(statement)
    }

    fn commit_and_continue(&mut self) -> Result<()> {
        self.commit()?;
        // Or the rest of the statement would count towards this commit's latency.
        self.engine.await_durable()?;
        self.begin_transaction();
        self.enforce_deadlines();
        self.transaction.require_no_block("a statement that commits")
    }

    fn replace_search_path(&mut self, path: SearchPath) -> SearchPath {
        self.epoch += 1;
        std::mem::replace(&mut self.search_path, path)
    }

    fn bind_execute(&mut self, execute: &ast::Execute) -> Result<(Query, Vec<Value>)> {
        let (resolved, arguments) = self.resolve_execute(execute)?;
        resolved.refusal.map_or(Ok((resolved.query, arguments)), Err)
    }

    fn setting_to_store(&mut self, name: &str, values: Option<&[ast::SetValue]>) -> Result<(String, String)> {
        let text = values
            .map_or_else(|| self.show(name).map(|(_, text)| text), |values| settings::join_values(name, values))?;
        let mut trial = self.settings.clone();
        trial.initialize(name, &text, settings::Source::Role, settings::Scope::open_to(self.is_superuser()))?;
        Ok((trial.show(name).map_or(name, |(proper, _)| proper).to_owned(), text))
    }

    fn scram_iterations(&self) -> u32 {
        self.settings.get("scram_iterations").integer() as u32
    }

    fn check_function_bodies(&self) -> bool {
        self.settings.get("check_function_bodies").is_on()
    }

    fn is_reading(&self, relation: Oid) -> bool {
        self.portals.reads(relation)
    }

    fn note_census(&mut self, table: Oid, rows: u64, census: spatedb_ddl::Census) {
        self.cluster.statistics().note_census(self.catalog.catalog(), table, rows, census);
    }

    fn terminate_connections(&mut self, session_ids: &[u32]) -> Result<()> {
        let backends: Vec<_> = session_ids.iter().filter_map(|&id| self.cluster.0.backends.find(id)).collect();
        backends.iter().try_for_each(|backend| {
            functions::check_signal(self, backend.activity.lock().role, functions::Signal::Terminate)
        })?;
        backends.iter().for_each(|backend| backend.terminate());
        Ok(())
    }
}
