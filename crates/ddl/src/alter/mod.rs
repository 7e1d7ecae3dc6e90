//! `ALTER TABLE` and its kin, and the other statements that change an existing object.

mod column;
pub(crate) mod label;
pub(crate) mod relocate;
pub(crate) mod rename;
mod retype;

use std::borrow::Cow;

use spatedb_catalog::{Catalog, Oid, Persistence, Relation, RelationKind, ReplicaIdentity};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{self, AlterColumn, AlterTableAction as Action, ConstraintKind};

use crate::constraint::{self, Rows};
use crate::context::Context;
use crate::drop::Behavior;
use crate::options::{self, Parameters};
use crate::table::storage;
use crate::{index, lookup};

/// Whatever order they are written in, actions run in this one, as in PostgreSQL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Drop,
    Retype,
    AddColumn,
    Default,
    AddConstraint,
    Other,
}

pub(crate) fn run(cx: &mut Context, statement: &ast::AlterTable) -> Result<()> {
    let mode = statement.actions.iter().map(lock_mode).max().unwrap_or(LockMode::AccessExclusive);
    let Some(relation) = cx.open_if(&statement.name, mode, statement.if_exists)? else { return Ok(()) };
    check_statement_kind(&relation, statement.kind)?;
    statement.actions.iter().try_for_each(|action| check_applies(&relation, action))?;
    cx.require_unused(&relation, "ALTER TABLE")?;

    let oid = relation.oid;
    let in_pass = |wanted: Pass| statement.actions.iter().filter(move |action| pass(action) == wanted);
    let mut constraints = Vec::new();
    // `USING` sees the row as it was, so the columns that it reads are dropped after it.
    let read = retype::columns_read(cx, &relation, in_pass(Pass::Retype))?;
    let (late, early): (Vec<_>, Vec<_>) = in_pass(Pass::Drop)
        .partition(|action| matches!(action, Action::DropColumn { name, .. } if read.contains(&&name.name)));
    early.into_iter().try_for_each(|action| apply(cx, oid, action, &mut constraints))?;
    retype::run(cx, oid, in_pass(Pass::Retype))?;
    late.into_iter().try_for_each(|action| apply(cx, oid, action, &mut constraints))?;
    for pass in [Pass::AddColumn, Pass::Default, Pass::AddConstraint] {
        in_pass(pass).try_for_each(|action| apply(cx, oid, action, &mut constraints))?;
    }
    constraint::add_all(cx, oid, &constraints, Rows::Existing)?;
    in_pass(Pass::Other).try_for_each(|action| apply(cx, oid, action, &mut Vec::new()))
}

/// `ALTER TABLE` stands in for the statements of every other kind of relation, but for `ALTER TYPE`.
fn check_statement_kind(relation: &Relation, kind: ast::RelationKind) -> Result<()> {
    match (kind, &relation.kind) {
        (ast::RelationKind::Table, RelationKind::Composite) => {
            Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is a composite type", relation.name).hint("Use ALTER TYPE instead."))
        }
        (ast::RelationKind::Table, _) => Ok(()),
        _ => lookup::require_kind(relation, kind),
    }
}

/// A relation with the indexes and sequences that share its schema and its owner.
fn with_parts<'a>(catalog: &'a Catalog, relation: &'a Relation) -> impl Iterator<Item = &'a Relation> {
    let indexes = catalog.indexes(relation.oid).map(|(index, _)| &**index);
    [relation].into_iter().chain(indexes).chain(catalog.owned_sequences(relation.oid).map(|(sequence, _)| &**sequence))
}

fn lock_mode(action: &Action) -> LockMode {
    match action {
        Action::AddConstraint(ast::Constraint { kind: ConstraintKind::ForeignKey(_), .. })
        | Action::SetTriggersEnabled(_) => LockMode::ShareRowExclusive,
        Action::SetOptions(options) | Action::ResetOptions(options) if !Parameters::VIEW.names_any(options) => {
            LockMode::ShareUpdateExclusive
        }
        Action::ValidateConstraint(_)
        | Action::ClusterOn(_)
        | Action::AlterColumn {
            action: AlterColumn::SetStatistics(_) | AlterColumn::SetOptions(_) | AlterColumn::ResetOptions(_),
            ..
        } => LockMode::ShareUpdateExclusive,
        _ => LockMode::AccessExclusive,
    }
}

fn pass(action: &Action) -> Pass {
    use AlterColumn::*;
    match action {
        Action::DropColumn { .. } | Action::DropConstraint { .. } => Pass::Drop,
        Action::AddColumn { .. } => Pass::AddColumn,
        Action::AddConstraint(_) => Pass::AddConstraint,
        Action::AlterColumn { action, .. } => match action {
            DropDefault | DropNotNull | DropExpression { .. } | DropIdentity { .. } => Pass::Drop,
            SetType { .. } => Pass::Retype,
            SetDefault(_) | SetExpression(_) | SetNotNull => Pass::Default,
            _ => Pass::Other,
        },
        _ => Pass::Other,
    }
}

/// Refuses an action that does not suit this kind of relation.
fn check_applies(relation: &Relation, action: &Action) -> Result<()> {
    let (name, also_for): (&str, &[&str]) = match action {
        Action::SetOwner(_) | Action::Nothing => return Ok(()),
        Action::AddColumn { .. } => ("ADD COLUMN", &["composite type"]),
        Action::DropColumn { .. } => ("DROP COLUMN", &["composite type"]),
        Action::AddConstraint(_) => ("ADD CONSTRAINT", &[]),
        Action::DropConstraint { .. } => ("DROP CONSTRAINT", &[]),
        Action::ValidateConstraint(_) => ("VALIDATE CONSTRAINT", &[]),
        Action::AlterConstraint { .. } => ("ALTER CONSTRAINT", &[]),
        Action::SetLogged(true) => ("SET LOGGED", &["sequence"]),
        Action::SetLogged(false) => ("SET UNLOGGED", &["sequence"]),
        Action::SetOptions(_) => ("SET", &["view", "index"]),
        Action::ResetOptions(_) => ("RESET", &["view", "index"]),
        Action::SetTablespace(_) => ("SET TABLESPACE", &["index"]),
        Action::SetAccessMethod(_) => ("SET ACCESS METHOD", &[]),
        Action::ClusterOn(_) => ("CLUSTER ON", &[]),
        Action::ReplicaIdentity(_) => ("REPLICA IDENTITY", &[]),
        Action::SetTriggersEnabled(true) => ("ENABLE TRIGGER ALL", &[]),
        Action::SetTriggersEnabled(false) => ("DISABLE TRIGGER ALL", &[]),
        Action::AlterColumn { action, .. } => match action {
            AlterColumn::SetType { .. } => ("ALTER COLUMN ... SET DATA TYPE", &["composite type"]),
            AlterColumn::SetDefault(_) | AlterColumn::DropDefault => ("ALTER COLUMN ... SET DEFAULT", &["view"]),
            AlterColumn::SetNotNull => ("ALTER COLUMN ... SET NOT NULL", &[]),
            AlterColumn::DropNotNull => ("ALTER COLUMN ... DROP NOT NULL", &[]),
            AlterColumn::SetStatistics(_) => ("ALTER COLUMN ... SET STATISTICS", &["index"]),
            _ => ("ALTER COLUMN ... SET", &[]),
        },
    };
    if relation.table().is_some() || also_for.contains(&relation.kind.noun()) {
        return Ok(());
    }
    Err(lookup::wrong_kind(
        relation,
        format!("ALTER action {name} cannot be performed on relation \"{}\"", relation.name),
    ))
}

/// Constraints to add are only collected in `constraints`.
fn apply<'a>(
    cx: &mut Context,
    oid: Oid,
    action: &'a Action,
    constraints: &mut Vec<Cow<'a, ast::Constraint>>,
) -> Result<()> {
    let relation = &*cx.relation(oid)?;
    match action {
        Action::AddColumn { column, if_not_exists } => {
            column::add(cx, relation, column, *if_not_exists).map(|added| constraints.extend(added))
        }
        Action::DropColumn { name, if_exists, cascade } => {
            column::drop(cx, relation, &name.name, *if_exists, Behavior::new(*cascade))
        }
        Action::AlterColumn { name, action } => column::alter(cx, relation, &name.name, action),
        Action::AddConstraint(constraint) => {
            constraints.push(Cow::Borrowed(constraint));
            Ok(())
        }
        Action::DropConstraint { name, if_exists, cascade } => {
            constraint::drop(cx, relation, name, *if_exists, Behavior::new(*cascade))
        }
        Action::ValidateConstraint(name) => constraint::validate(cx, relation, name),
        Action::AlterConstraint { name, deferrable, initially_deferred } => {
            constraint::set_timing(cx, relation, name, *deferrable, *initially_deferred)
        }
        Action::SetOwner(role) => label::set_relation_owner(cx, relation, cx.role(role)?),
        Action::SetLogged(true) => set_persistence(cx, relation, Persistence::Permanent),
        Action::SetLogged(false) => set_persistence(cx, relation, Persistence::Unlogged),
        Action::SetOptions(options) => set_options(cx, oid, options, Parameters::of(&relation.kind).check(options)?),
        Action::ResetOptions(options) if options.iter().any(|option| option.value.is_some()) => {
            Err(error!(SYNTAX_ERROR, "RESET must not include values for parameters"))
        }
        Action::ResetOptions(options) => set_options(cx, oid, options, Vec::new()),
        Action::SetTablespace(name) => options::check_tablespace(Some(name)),
        Action::SetAccessMethod(name) => options::check_table_access_method(name.as_deref()),
        Action::ClusterOn(index) => cluster_on(cx, relation, index.as_deref()),
        Action::ReplicaIdentity(identity) => set_replica_identity(cx, relation, identity),
        Action::SetTriggersEnabled(enabled) => constraint::set_enforced(cx, oid, *enabled),
        Action::Nothing => Ok(()),
    }
}

fn set_options(cx: &mut Context, oid: Oid, removed: &[ast::NamedOption], added: Vec<(String, String)>) -> Result<()> {
    cx.update(oid, |relation: &mut Relation| {
        relation
            .options
            .retain(|(name, _)| !removed.iter().any(|option| option.namespace.is_none() && option.name == *name));
        relation.options.extend(added);
    })
}

fn set_persistence(cx: &mut Context, relation: &Relation, persistence: Persistence) -> Result<()> {
    let (catalog, name) = (cx.catalog(), &relation.name);
    if relation.persistence == Persistence::Temporary {
        return Err(error!(
            INVALID_TABLE_DEFINITION,
            "cannot change logged status of table \"{name}\" because it is temporary"
        ));
    }
    if relation.persistence == persistence {
        return Ok(());
    }
    // A logged table must not come to refer to an unlogged one.
    let (new, old, neighbors): (_, _, Vec<Oid>) = if persistence == Persistence::Permanent {
        let keys = catalog.constraints(relation.oid).filter_map(|constraint| constraint.foreign_key());
        ("logged", "unlogged", keys.map(|key| key.referenced_table).collect())
    } else {
        ("unlogged", "logged", catalog.references_to(relation.oid).map(|(constraint, _)| constraint.parent).collect())
    };
    let mut others = neighbors.into_iter().filter(|&oid| oid != relation.oid).filter_map(|oid| catalog.relation(oid));
    if let Some(other) = others.find(|other| other.persistence != persistence) {
        let other = &other.name;
        return Err(error!(
            INVALID_TABLE_DEFINITION,
            "could not change table \"{name}\" to {new} because it references {old} table \"{other}\""
        ));
    }
    let set = |relation: &mut Relation| relation.persistence = persistence;
    if relation.table().is_none() {
        return cx.update(relation.oid, set);
    }
    let draft = Relation { persistence, ..cx.draft(relation.oid)? };
    storage::rewrite(cx, draft, &[])?;
    index::rebuild_all(cx, relation.oid)?;
    catalog.owned_sequences(relation.oid).try_for_each(|(sequence, _)| cx.update(sequence.oid, set))
}

fn index_of(cx: &Context, table: &Relation, name: &str) -> Result<std::sync::Arc<Relation>> {
    let found = cx.catalog().relation_named(table.schema, name).cloned();
    let index = found
        .ok_or_else(|| error!(UNDEFINED_OBJECT, "index \"{name}\" for table \"{}\" does not exist", table.name))?;
    if index::definition(&index)?.table != table.oid {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{name}\" is not an index for table \"{}\"", table.name));
    }
    Ok(index)
}

fn cluster_on(cx: &mut Context, table: &Relation, name: Option<&str>) -> Result<()> {
    let chosen = name.map(|name| index_of(cx, table, name)).transpose()?.map(|index| index.oid);
    for (relation, _) in cx.catalog().indexes(table.oid) {
        index::edit(cx, relation.oid, |index| index.clustered = chosen == Some(relation.oid))?;
    }
    Ok(())
}

fn set_replica_identity(cx: &mut Context, table: &Relation, identity: &ast::ReplicaIdentity) -> Result<()> {
    let identity = match identity {
        ast::ReplicaIdentity::Default => ReplicaIdentity::Default,
        ast::ReplicaIdentity::Full => ReplicaIdentity::Full,
        ast::ReplicaIdentity::Nothing => ReplicaIdentity::Nothing,
        ast::ReplicaIdentity::Index(name) => {
            let relation = index_of(cx, table, name)?;
            let index = index::definition(&relation)?;
            let required = |key: &spatedb_catalog::IndexKey| {
                key.column().is_some_and(|at| table.columns[usize::from(at)].not_null)
            };
            if !index.unique || index.predicate.is_some() || !index.keys.iter().all(required) {
                return Err(error!(WRONG_OBJECT_TYPE, "index \"{name}\" cannot be used as replica identity")
                    .detail("It must be unique, not partial, and only on columns that are NOT NULL."));
            }
            ReplicaIdentity::Index(relation.oid)
        }
    };
    cx.update(table.oid, |relation: &mut Relation| {
        relation.table_mut().map_or((), |table| table.replica_identity = identity)
    })
}
