//! Enforces foreign keys, by running small statements whose parameters are the key.

use std::collections::BTreeMap;
use std::sync::Arc;

use spatedb_catalog::{CatalogVersion, Constraint, ForeignKey, ReferentialAction, Relation};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::builtin_call;
use spatedb_query::{
    Action, Assignment, Body, Cast, CastMethod, Delete, Expr, ExprKind, FromItem, LockStrength, LockWait, Oid, Query,
    RowLocking, Select, SourceId, SystemColumn, Test, Update,
};
use spatedb_types::{Type, Value, registry};

use super::queue::Cause;
use crate::statement::{modify, parameter, prepare, source};
use crate::stored::relation;
use crate::violation::{about, foreign_key_text};
use crate::{Execution, Host};

/// A connection keeps at most this many statements.
const MAX_KEPT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    /// Finds and locks the row that a referencing key refers to.
    FindParent,
    /// Finds a row of a transaction's that has a referencing key. The transaction's id comes last.
    FindOrphan,
    /// Finds a row of a transaction's whose key is partly NULL.
    FindMixed,
    /// This and the rest take a referenced key.
    FindReplacement,
    FindChild,
    OnDelete,
    OnUpdate,
}

/// The statements that a connection has prepared, for one version of the catalog.
#[derive(Default)]
pub(super) struct Statements {
    version: Option<CatalogVersion>,
    prepared: BTreeMap<(Oid, Task), Box<Execution>>,
}

struct Enforcer<'a> {
    host: &'a mut dyn Host,
    constraint: &'a Constraint,
    key: &'a ForeignKey,
}

pub(super) fn enforce(
    host: &mut dyn Host,
    constraint: &Constraint,
    key: &ForeignKey,
    cause: Cause,
    values: &[Value],
) -> Result<()> {
    let mut enforcer = Enforcer { host, constraint, key };
    match cause {
        Cause::Written => enforcer.check_parent(values),
        Cause::Deleted => enforcer.act(key.on_delete, Task::OnDelete, values),
        Cause::Rekeyed => enforcer.act(key.on_update, Task::OnUpdate, values),
    }
}

impl Enforcer<'_> {
    fn check_parent(&mut self, values: &[Value]) -> Result<()> {
        let is_mixed = values.is_empty();
        if !is_mixed && self.run(Task::FindParent, values)? {
            return Ok(());
        }
        let xmin = Value::from(self.host.session().txn_id().map_or(0, |id| id.0 as u32));
        if !self.run(if is_mixed { Task::FindMixed } else { Task::FindOrphan }, &[values, &[xmin]].concat())? {
            return Ok(());
        }
        let (child, parent) = self.tables()?;
        let detail = if is_mixed {
            "MATCH FULL does not allow mixing of null and nonnull key values.".to_owned()
        } else {
            let key = foreign_key_text(&child, &self.constraint.columns, values, self.host);
            format!("{key} is not present in table \"{}\".", parent.name)
        };
        let name = &self.constraint.name;
        let message =
            format!("insert or update on table \"{}\" violates foreign key constraint \"{name}\"", child.name);
        Err(about(Error::new(SqlState::FOREIGN_KEY_VIOLATION, message), &child, self.host.catalog())
            .constraint(name)
            .detail(detail))
    }

    /// `values` starts with the key that a referenced row no longer has.
    fn act(&mut self, action: ReferentialAction, task: Task, values: &[Value]) -> Result<()> {
        let is_violated = match action {
            ReferentialAction::Restrict => self.run(Task::FindChild, values)?,
            ReferentialAction::NoAction => self.leaves_orphans(values)?,
            // Converting the new key may round it back to the old one, and an unchanged key is not checked.
            ReferentialAction::Cascade if task == Task::OnUpdate && self.converts_keys()? => {
                self.run_as_owner(task, values)? && self.leaves_orphans(values)?
            }
            ReferentialAction::Cascade | ReferentialAction::SetNull => {
                self.run_as_owner(task, values).map(|_| false)?
            }
            // The default may be the very key that has gone, in which case the update changes nothing to check.
            ReferentialAction::SetDefault => self.run_as_owner(task, values)? && self.leaves_orphans(values)?,
        };
        if !is_violated {
            return Ok(());
        }
        let (child, parent) = self.tables()?;
        let (state, setting, still) = match action {
            ReferentialAction::Restrict => (SqlState::RESTRICT_VIOLATION, "RESTRICT setting of ", ""),
            _ => (SqlState::FOREIGN_KEY_VIOLATION, "", "still "),
        };
        let (name, key) =
            (&self.constraint.name, foreign_key_text(&parent, &self.key.referenced_columns, values, self.host));
        let message = format!(
            "update or delete on table \"{}\" violates {setting}foreign key constraint \"{name}\" on table \"{}\"",
            parent.name, child.name
        );
        let detail = format!("{key} is {still}referenced from table \"{}\".", child.name);
        Err(about(Error::new(state, message), &child, self.host.catalog()).constraint(name).detail(detail))
    }

    /// The referencing table's defaults and checks are its owner's code, which must not run with another's privileges.
    fn run_as_owner(&mut self, task: Task, values: &[Value]) -> Result<bool> {
        let owner = relation(self.host.catalog(), self.constraint.parent)?.owner;
        let outer = self.host.act_as(Some(owner));
        let outcome = self.run(task, values);
        self.host.act_as(outer);
        outcome
    }

    fn leaves_orphans(&mut self, values: &[Value]) -> Result<bool> {
        Ok(!self.run(Task::FindReplacement, values)? && self.run(Task::FindChild, values)?)
    }

    fn converts_keys(&self) -> Result<bool> {
        let (child, parent) = self.tables()?;
        let ty = |table: &Relation, column: u16| table.columns[usize::from(column)].ty;
        let mut pairs = self.constraint.columns.iter().zip(&self.key.referenced_columns);
        Ok(pairs.any(|(&from, &to)| ty(&child, from) != ty(&parent, to)))
    }

    /// The referencing table and the referenced one.
    fn tables(&self) -> Result<(Arc<Relation>, Arc<Relation>)> {
        let table = |oid| relation(self.host.catalog(), oid).cloned();
        Ok((table(self.constraint.parent)?, table(self.key.referenced_table)?))
    }

    fn run(&mut self, task: Task, values: &[Value]) -> Result<bool> {
        let reads_parent = matches!(task, Task::FindParent | Task::FindReplacement);
        let table = if reads_parent { self.key.referenced_table } else { self.constraint.parent };
        self.host
            .lock_table(table, if task >= Task::OnDelete { LockMode::RowExclusive } else { LockMode::RowShare })?;

        let version = Some(self.host.catalog().version());
        let statements = &mut self.host.deferred_checks().statements;
        if std::mem::replace(&mut statements.version, version) != version || statements.prepared.len() > MAX_KEPT {
            statements.prepared.clear();
        }
        let mut statement = match statements.prepared.remove(&(self.constraint.oid, task)) {
            Some(statement) => statement,
            None => Box::new(prepare(self.query(task)?, self.host)?),
        };
        // A child that the transaction's own snapshot misses would be orphaned all the same.
        let session = self.host.session();
        let snapshot = if reads_parent { session.snapshot() } else { session.cascade_snapshot() };
        let found = statement.run_once(values, snapshot, self.host);
        let statements = &mut self.host.deferred_checks().statements;
        if statements.version == version {
            statements.prepared.insert((self.constraint.oid, task), statement);
        }
        found
    }

    fn query(&self, task: Task) -> Result<Query> {
        let (child, parent) = self.tables()?;
        let columns = |table: &Relation, positions: &[u16]| -> Vec<Expr> {
            let column = |&position: &u16| {
                Expr::column(SourceId::TABLE, position.into(), table.columns[usize::from(position)].ty)
            };
            positions.iter().map(column).collect()
        };
        let parameters = |like: &[Expr]| -> Vec<Expr> {
            like.iter().enumerate().map(|(index, like)| parameter(index, like.ty)).collect()
        };
        let (referenced, referencing) =
            (columns(&parent, &self.key.referenced_columns), columns(&child, &self.constraint.columns));
        let children = || Some(self.equal(&parameters(&referenced), &referencing));
        let xmin = || Expr::new(ExprKind::System(SourceId::TABLE, SystemColumn::Xmin), Type::XID);
        Ok(match task {
            Task::FindParent => find(&parent, Some(self.equal(&referenced, &parameters(&referencing)))),
            Task::FindOrphan => find(&child, Some(same_values(&[referencing, vec![xmin()]].concat())?)),
            Task::FindMixed => {
                let some = |test| {
                    let terms = referencing.iter().map(|column| ExprKind::Is(Box::new(column.clone()), test));
                    Expr::new(ExprKind::Or(terms.map(|term| Expr::new(term, Type::BOOL)).collect()), Type::BOOL)
                };
                find(&child, Some(Expr::and(vec![some(Test::Null), some(Test::NotNull), same_values(&[xmin()])?])))
            }
            Task::FindReplacement => find(&parent, Some(same_values(&referenced)?)),
            Task::FindChild => find(&child, children()),
            Task::OnDelete if self.key.on_delete == ReferentialAction::Cascade => {
                modify(&child, Action::Delete(Delete { using: Vec::new(), filter: children() }))
            }
            Task::OnDelete | Task::OnUpdate => {
                let assignments = self.assignments(task, &referenced, &referencing);
                modify(&child, Action::Update(Update { from: Vec::new(), filter: children(), assignments }))
            }
        })
    }

    /// The constraint's equalities, between these operands.
    fn equal(&self, referenced: &[Expr], referencing: &[Expr]) -> Expr {
        let terms =
            self.key.equalities.iter().zip(referenced.iter().zip(referencing)).map(|(equality, (left, right))| {
                let mut term = equality.clone();
                term.rewrite(|part| {
                    if let ExprKind::Column(column) = part.kind {
                        *part = if column.index == 0 { left } else { right }.clone();
                    }
                });
                term
            });
        Expr::and(terms.collect())
    }

    fn assignments(&self, task: Task, referenced: &[Expr], referencing: &[Expr]) -> Vec<Assignment> {
        let (action, only) = match task {
            Task::OnDelete => (self.key.on_delete, self.key.on_delete_columns.as_slice()),
            _ => (self.key.on_update, [].as_slice()),
        };
        let columns =
            self.constraint.columns.iter().enumerate().filter(|(_, column)| only.is_empty() || only.contains(column));
        let assignments = columns.map(|(position, &column)| {
            let ty = referencing[position].ty;
            let value = match action {
                ReferentialAction::Cascade => {
                    converted(parameter(referenced.len() + position, referenced[position].ty), ty)
                }
                ReferentialAction::SetDefault => Expr::new(ExprKind::Default, ty),
                _ => converted(Expr::null(ty.base()), ty),
            };
            Assignment { column, value }
        });
        assignments.collect()
    }
}

/// `SELECT FROM table WHERE filter FOR KEY SHARE`
fn find(table: &Relation, filter: Option<Expr>) -> Query {
    let select = Select {
        from: vec![FromItem::Source(Box::new(source(table)))],
        filter,
        locks: vec![RowLocking { source: SourceId::TABLE, strength: LockStrength::KeyShare, wait: LockWait::Block }],
        ..Select::default()
    };
    Query::new(Body::Select(Box::new(select)), Vec::new())
}

/// Each column equals the parameter in its position, which is of its own type.
fn same_values(columns: &[Expr]) -> Result<Expr> {
    // Every equality that is a comparison compares values alike, whichever types it is declared for.
    let is_equality = |function: &&spatedb_types::FunctionId| function.comparison.is_some();
    let equal =
        *registry().operators("=").iter().find(is_equality).ok_or_else(|| Error::internal("= is not declared"))?;
    let terms = columns
        .iter()
        .enumerate()
        .map(|(index, column)| builtin_call(equal, vec![column.clone(), parameter(index, column.ty)]));
    Ok(Expr::and(terms.collect()))
}

/// Converts a value as for assignment to a column.
fn converted(mut value: Expr, to: Type) -> Expr {
    let function = registry().cast(value.ty.base(), to.base()).and_then(|cast| cast.function);
    let steps = [
        function
            .filter(|_| !value.ty.base().is(to.base()))
            .map(|function| (CastMethod::Function(function), to.base().unmodified())),
        (to.base().modifier() >= 0).then_some((CastMethod::Modifier, to.base())),
        to.is_domain().then_some((CastMethod::Domain, to)),
    ];
    for (method, ty) in steps.into_iter().flatten() {
        value = Expr::new(ExprKind::Cast(Box::new(Cast { arg: value, method, explicit: false })), ty);
    }
    value
}
