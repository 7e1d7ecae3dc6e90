//! Hands each kind of statement to the code that runs it, and runs the small ones.

use std::sync::Arc;

use spatedb_binder::Parameters;
use spatedb_catalog::{Catalog, Constraint, Privileges, Relation, RelationKind, SearchPath, denied, oid};
use spatedb_engine::{LockMode, Wait};
use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::Timing;
use spatedb_parser::ast::{self, Statement};
use spatedb_query::{Source, SourceKind, Visitor};
use spatedb_types::{Oid, Value};

use crate::client::{Client, Column, CommandTag, without_position};
use crate::connection::Connection;
use crate::explain;
use crate::notify::Signal;
use crate::rows::Outcome;
use crate::settings::Lifetime;

/// The circumstances in which a statement is run.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// All that the client sent, which the statement's offsets point into.
    pub text: &'a str,
    pub parameters: Parameters<'a>,
    pub arguments: &'a [Value],
}

impl Connection {
    pub(crate) fn run_statement(
        &mut self,
        statement: &Statement,
        invocation: Invocation<'_>,
        client: &mut dyn Client,
    ) -> Result<Outcome> {
        let tag = match statement {
            Statement::Query(_)
            | Statement::Insert(_)
            | Statement::Update(_)
            | Statement::Delete(_)
            | Statement::Merge(_) => {
                return self.run_once(statement, invocation);
            }
            Statement::Execute(execute) => return self.run_execute(execute),
            Statement::Show(name) => return self.run_show(name).map(Outcome::Rows),
            Statement::Explain { options, statement } => {
                return self.run_explain(options, statement, invocation).map(Outcome::Rows);
            }
            Statement::Fetch(fetch) => return self.run_fetch(fetch),
            Statement::Transaction(control) => self.control_transaction(control)?,
            Statement::CopyFrom(copy) => CommandTag::counting("COPY", self.run_copy_from(copy, client)?),
            Statement::CopyTo(copy) => CommandTag::counting("COPY", self.run_copy_to(copy, client)?),
            Statement::Ddl(ddl) => self.run_ddl(ddl)?,
            Statement::Set(set) => self.run_set(set)?,
            Statement::SetConstraints { names, deferred } => {
                self.set_constraints(names, if *deferred { Timing::Deferred } else { Timing::Immediate })?
            }
            Statement::AlterSystem(action) => self.alter_system(action)?,
            Statement::Discard(what) => self.discard(*what)?.into(),
            Statement::Prepare { name, parameter_types, statement } => {
                self.run_prepare(invocation.text, name, parameter_types, statement).map(|()| "PREPARE".into())?
            }
            Statement::Deallocate(name) => self.statements.deallocate(name.as_deref())?,
            Statement::DeclareCursor(cursor) => self.declare_cursor(statement, cursor, invocation)?,
            Statement::Close(name) => self.close_cursor(name.as_deref())?,
            Statement::Listen(channel) => self.signal(Signal::Listen(channel.clone()), "LISTEN"),
            Statement::Unlisten(channel) => self.signal(Signal::Unlisten(channel.clone()), "UNLISTEN"),
            Statement::Notify { channel, payload } => {
                self.signal(Signal::notify(channel, payload.as_deref().unwrap_or_default())?, "NOTIFY")
            }
            Statement::Lock { tables, mode, nowait } => {
                self.lock_tables(tables, lock_mode(*mode), if *nowait { Wait::Never } else { Wait::Block })?
            }
            Statement::Checkpoint => self.checkpoint()?,
        };
        Ok(Outcome::Done(tag))
    }

    /// The columns that running a statement other than a plannable one would give now.
    pub(crate) fn columns_of(&self, statement: &Statement) -> Result<Option<Arc<[Column]>>> {
        Ok(match statement {
            Statement::Show(name) => Some(self.show_columns(name)?),
            Statement::Explain { options, .. } => Some(explain::columns(options)?),
            Statement::Execute(execute) => {
                self.statements.get(&execute.name).ok().and_then(|prepared| prepared.columns.clone())
            }
            Statement::Fetch(fetch) if !fetch.is_move => self.cursor_columns(&fetch.cursor),
            _ => None,
        })
    }

    pub(crate) fn run_once(&mut self, statement: &Statement, invocation: Invocation<'_>) -> Result<Outcome> {
        let resolved = self.resolve(statement, invocation.parameters)?;
        let planned = self.plan_for(resolved, invocation.arguments)?;
        self.run_plan(planned, invocation.arguments)
    }

    fn run_execute(&mut self, execute: &ast::Execute) -> Result<Outcome> {
        let (prepared, arguments) = self.evaluate_execute(execute)?;
        let planned = self.lock_and_plan(&prepared, &arguments).map_err(without_position)?;
        self.run_plan(planned, &arguments)
    }

    fn run_ddl(&mut self, ddl: &ast::Ddl) -> Result<CommandTag> {
        if !matches!(ddl, ast::Ddl::Vacuum { .. } | ast::Ddl::Analyze { .. } | ast::Ddl::Reindex { .. }) {
            self.transaction.require_writable(&spatedb_ddl::command_name(ddl))?;
        }
        self.begin_query()?;
        self.catalog.refresh(&self.engine);
        Ok(CommandTag { command: spatedb_ddl::execute(self, ddl)?.into(), rows: None })
    }

    fn checkpoint(&mut self) -> Result<CommandTag> {
        self.catalog.refresh(&self.engine);
        if !self.has_privileges_of(oid::CHECKPOINT) {
            return Err(denied("permission denied to execute CHECKPOINT command")
                .detail("Only roles with privileges of the \"pg_checkpoint\" role may execute this command."));
        }
        self.engine.engine().checkpoint().map(|()| "CHECKPOINT".into())
    }

    fn signal(&mut self, signal: Signal, tag: &'static str) -> CommandTag {
        self.transaction.signals.push(signal);
        tag.into()
    }

    fn discard(&mut self, what: ast::Discard) -> Result<&'static str> {
        match what {
            ast::Discard::Plans => {
                self.epoch += 1;
                Ok("DISCARD PLANS")
            }
            ast::Discard::Sequences => {
                self.sequences = Default::default();
                Ok("DISCARD SEQUENCES")
            }
            ast::Discard::Temp => spatedb_ddl::drop_temporary_objects(self).map(|()| "DISCARD TEMP"),
            ast::Discard::All => {
                self.transaction.require_no_block("DISCARD ALL")?;
                self.portals.close_all();
                self.settings.reset_all();
                self.set("session_authorization", None, Lifetime::Session)?;
                self.statements.deallocate(None)?;
                self.transaction.signals.push(Signal::Unlisten(None));
                self.engine.unlock_all_advisory();
                self.discard(ast::Discard::Sequences)?;
                self.discard(ast::Discard::Temp).map(|_| "DISCARD ALL")
            }
        }
    }

    fn set_constraints(&mut self, names: &[ast::QualifiedName], timing: Timing) -> Result<CommandTag> {
        self.warn_outside_block("SET CONSTRAINTS");
        let catalog = self.catalog.refresh(&self.engine);
        let mut oids = Vec::new();
        for name in names {
            for constraint in find_constraints(catalog, &self.search_path, name)? {
                if constraint.deferrable {
                    oids.push(constraint.oid);
                } else if timing == Timing::Deferred {
                    return Err(Error::new(
                        SqlState::WRONG_OBJECT_TYPE,
                        format!("constraint \"{}\" is not deferrable", name.name),
                    ));
                }
            }
        }
        spatedb_executor::set_constraints(self, (!names.is_empty()).then_some(&oids), timing)?;
        Ok("SET CONSTRAINTS".into())
    }

    fn lock_tables(&mut self, names: &[ast::QualifiedName], mode: LockMode, wait: Wait) -> Result<CommandTag> {
        self.transaction.require_block("LOCK TABLE")?;
        let (current_role, any_of) = (self.identity.current_role, privileges_to_lock(mode));
        let mut behind_views = BehindViews { current_role, role: current_role, found: Vec::new() };
        for name in names {
            let find = |catalog: &Catalog| {
                let relation = find_lockable(catalog, &self.search_path, name)?;
                catalog.require(current_role, relation.oid, any_of).map(|()| Some(relation))
            };
            behind_views.add(self.catalog.lock_relation(&mut self.engine, mode, wait, find)?);
        }
        let mut done = 0;
        while let Some(&(oid, role)) = behind_views.found.get(done) {
            let find = |catalog: &Catalog| catalog.require(role, oid, any_of).map(|()| catalog.relation(oid).cloned());
            behind_views.add(self.catalog.lock_relation(&mut self.engine, mode, wait, find)?);
            done += 1;
        }
        Ok("LOCK TABLE".into())
    }
}

/// Those of this name in the first schema that has any.
fn find_constraints<'a>(
    catalog: &'a Catalog,
    path: &SearchPath,
    name: &ast::QualifiedName,
) -> Result<Vec<&'a Constraint>> {
    name.schema.as_deref().map(|schema| path.require_schema(catalog, schema)).transpose()?;
    let found = path.find(catalog, name.schema.as_deref(), |schema| {
        Some(catalog.constraints_named(schema, &name.name).map(|found| &**found).collect::<Vec<_>>())
            .filter(|all| !all.is_empty())
    });
    found.ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, format!("constraint \"{}\" does not exist", name.name)))
}

fn find_lockable(catalog: &Catalog, path: &SearchPath, name: &ast::QualifiedName) -> Result<Arc<Relation>> {
    name.schema.as_deref().map(|schema| path.require_schema(catalog, schema)).transpose()?;
    let missing = || Error::new(SqlState::UNDEFINED_TABLE, format!("relation \"{name}\" does not exist"));
    let relation = path.relation(catalog, name.schema.as_deref(), &name.name).ok_or_else(missing)?;
    match &relation.kind {
        RelationKind::Table(_) | RelationKind::View(_) | RelationKind::System { .. } => Ok(relation.clone()),
        other => Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("cannot lock relation \"{}\"", relation.name))
            .detail(other.unsupported_detail())),
    }
}

/// The relations that locked views read, which are to be locked too.
struct BehindViews {
    current_role: Oid,
    /// The one that the view being searched runs as.
    role: Oid,
    found: Vec<(Oid, Oid)>,
}

impl BehindViews {
    fn add(&mut self, locked: Option<Arc<Relation>>) {
        if let Some((relation, view)) = locked.as_deref().and_then(|relation| Some((relation, relation.view()?))) {
            self.role = relation.role_within(self.current_role);
            self.query(&view.query);
        }
    }
}

impl Visitor for BehindViews {
    fn source(&mut self, source: &Source) {
        match source.kind {
            SourceKind::Relation(oid) if !self.found.contains(&(oid, self.role)) => self.found.push((oid, self.role)),
            _ => source.walk(self),
        }
    }
}

/// Any one of them will do.
fn privileges_to_lock(mode: LockMode) -> Privileges {
    let any_mode = Privileges::MAINTAIN | Privileges::UPDATE | Privileges::DELETE | Privileges::TRUNCATE;
    match mode {
        LockMode::AccessShare => any_mode | Privileges::INSERT | Privileges::SELECT,
        LockMode::RowShare | LockMode::RowExclusive => any_mode | Privileges::INSERT,
        _ => any_mode,
    }
}

fn lock_mode(mode: ast::TableLockMode) -> LockMode {
    match mode {
        ast::TableLockMode::AccessShare => LockMode::AccessShare,
        ast::TableLockMode::RowShare => LockMode::RowShare,
        ast::TableLockMode::RowExclusive => LockMode::RowExclusive,
        ast::TableLockMode::ShareUpdateExclusive => LockMode::ShareUpdateExclusive,
        ast::TableLockMode::Share => LockMode::Share,
        ast::TableLockMode::ShareRowExclusive => LockMode::ShareRowExclusive,
        ast::TableLockMode::Exclusive => LockMode::Exclusive,
        ast::TableLockMode::AccessExclusive => LockMode::AccessExclusive,
    }
}
