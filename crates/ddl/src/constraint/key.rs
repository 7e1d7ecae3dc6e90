//! Primary keys and unique constraints, each of which owns an index of the same name.

use spatedb_catalog::{Constraint, ConstraintKind, IndexKey, Oid, Relation};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast;

use super::Rows;
use crate::context::Context;
use crate::naming::{self, Among};
use crate::options::{self, Parameters};
use crate::{index, lookup, rows};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Traits {
    primary: bool,
    deferrable: bool,
    initially_deferred: bool,
}

impl Traits {
    pub fn of(constraint: &Constraint) -> Self {
        let primary = matches!(constraint.kind, ConstraintKind::PrimaryKey { .. });
        Self { primary, deferrable: constraint.deferrable, initially_deferred: constraint.initially_deferred }
    }
}

/// A written key, with its names resolved.
pub(super) struct Key {
    traits: Traits,
    spec: index::Spec,
    /// `USING INDEX`
    adopted: Option<Oid>,
}

/// The primary key comes first. Keys that would have identical indexes are merged.
pub(super) fn resolve_all<'a>(
    cx: &mut Context,
    table: Oid,
    constraints: impl Iterator<Item = &'a ast::Constraint>,
    rows: Rows,
) -> Result<Vec<Key>> {
    let table = cx.relation(table)?;
    let mut keys: Vec<Key> = Vec::new();
    for written in constraints {
        let (key, primary) = match &written.kind {
            ast::ConstraintKind::PrimaryKey(key) => (key, true),
            ast::ConstraintKind::Unique(key) => (key, false),
            _ => continue,
        };
        if primary && keys.iter().any(|key| key.traits.primary) {
            return Err(multiple_primary_keys(&table).at(written.at));
        }
        let traits = Traits { primary, deferrable: written.deferrable, initially_deferred: written.initially_deferred };
        let mut key = match &key.using_index {
            Some(_) if rows == Rows::None => {
                return Err(
                    error!(FEATURE_NOT_SUPPORTED, "cannot use an existing index in CREATE TABLE").at(written.at)
                );
            }
            Some(index) => adopt(cx, &table, &index.name, traits).map_err(|error| error.at(written.at))?,
            None => resolve(cx, &table, key, traits, written.at, rows)?,
        };
        key.spec.name = written.name.clone().or(key.spec.name);
        keys.insert(if primary { 0 } else { keys.len() }, key);
    }
    let mut merged: Vec<Key> = Vec::new();
    for key in keys {
        match merged.iter_mut().find(|earlier| rows == Rows::None && earlier.same_index(&key)) {
            Some(earlier) => earlier.spec.name = earlier.spec.name.take().or(key.spec.name),
            None => merged.push(key),
        }
    }
    Ok(merged)
}

fn resolve(
    cx: &Context,
    table: &Relation,
    key: &ast::KeyConstraint,
    traits: Traits,
    at: usize,
    rows: Rows,
) -> Result<Key> {
    let position = |ast::Ident { name, .. }: &ast::Ident| match table.column(name) {
        Some((position, _)) => Ok(position),
        None if traits.primary && rows == Rows::Existing => lookup::column(table, name),
        None => Err(index::missing_column(name, " named in key").at(at)),
    };
    let mut keys: Vec<IndexKey> = Vec::new();
    for name in &key.columns {
        let position = position(name)?;
        if keys.iter().any(|key| key.column() == Some(position)) {
            let noun = if traits.primary { "primary key" } else { "unique" };
            return Err(error!(DUPLICATE_COLUMN, "column \"{}\" appears twice in {noun} constraint", name.name).at(at));
        }
        keys.push(index::default_key(cx, rows::column(table, position))?);
    }
    options::check_tablespace(key.tablespace.as_deref())?;
    let spec = index::Spec {
        name: None,
        column_names: naming::distinct(key.columns.iter().chain(&key.include).map(|name| name.name.as_str())),
        keys,
        include: key.include.iter().map(position).collect::<Result<_>>()?,
        predicate: None,
        unique: true,
        nulls_not_distinct: key.nulls_not_distinct,
        options: Parameters::INDEX.check(&key.options)?,
    };
    Ok(Key { traits, spec, adopted: None })
}

fn adopt(cx: &mut Context, table: &Relation, name: &str, traits: Traits) -> Result<Key> {
    let found = cx.catalog().relation_named(table.schema, name).map(|index| index.oid);
    let relation = cx.lock(
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "index \"{name}\" does not exist"))?,
        LockMode::AccessShare,
    )?;
    let index = relation.index().ok_or_else(|| error!(WRONG_OBJECT_TYPE, "\"{name}\" is not an index"))?;
    let unfit = |message: String| {
        Err(error!(WRONG_OBJECT_TYPE, "{message}")
            .detail("Cannot create a primary key or unique constraint using such an index."))
    };
    let is_default = |key: &IndexKey| {
        let collation = key.column().map(|position| table.columns[usize::from(position)].collation);
        !key.descending && !key.nulls_first && key.operator_class.is_none() && collation == Some(key.collation)
    };
    if index.constraint.is_some() {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "index \"{name}\" is already associated with a constraint"
        ));
    } else if index.table != table.oid {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "index \"{name}\" does not belong to table \"{}\"", table.name
        ));
    } else if !index.valid {
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "index \"{name}\" is not valid"));
    } else if !index.unique {
        return unfit(format!("\"{name}\" is not a unique index"));
    } else if index.keys.iter().any(|key| key.column().is_none()) {
        return unfit(format!("index \"{name}\" contains expressions"));
    } else if index.predicate.is_some() {
        return unfit(format!("\"{name}\" is a partial index"));
    } else if let Some(position) = index.keys.iter().position(|key| !is_default(key)) {
        return unfit(format!(
            "index \"{name}\" column number {} does not have default sorting behavior",
            position + 1
        ));
    } else if traits.primary && index.nulls_not_distinct {
        return Err(error!(INVALID_TABLE_DEFINITION, "primary keys cannot use NULLS NOT DISTINCT indexes"));
    }
    let spec = index::Spec { name: Some(name.to_owned()), keys: index.keys.clone(), ..index::Spec::default() };
    Ok(Key { traits, spec, adopted: Some(relation.oid) })
}

impl Key {
    /// The columns that it makes `NOT NULL`.
    pub fn required_columns(&self) -> impl Iterator<Item = u16> {
        self.spec.keys.iter().filter_map(IndexKey::column).filter(|_| self.traits.primary)
    }

    fn same_index(&self, other: &Key) -> bool {
        (&self.spec.keys, &self.spec.include) == (&other.spec.keys, &other.spec.include)
            && self.spec.nulls_not_distinct == other.spec.nulls_not_distinct
            && Traits { primary: other.traits.primary, ..self.traits } == other.traits
    }

    pub fn add(self, cx: &mut Context, table: Oid) -> Result<()> {
        let table = cx.relation(table)?;
        let Some(index) = self.adopted else { return create(cx, &table, self.spec, self.traits).map(drop) };
        let (old_name, name) = (cx.relation(index)?.name.clone(), self.spec.name.clone().unwrap_or_default());
        check_new(cx, &table, &name, self.traits)?;
        if name != old_name {
            cx.notice(format!(
                "ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index \"{old_name}\" to \"{name}\""
            ));
            cx.require_free(table.schema, &name)?;
            cx.update(index, |index: &mut Relation| index.name.clone_from(&name))?;
        }
        let oid = cx.new_oid()?;
        index::edit(cx, index, |index| index.constraint = Some(oid))?;
        enter(cx, oid, index, self.traits)
    }
}

/// Returns the index.
pub(crate) fn create(cx: &mut Context, table: &Relation, mut spec: index::Spec, traits: Traits) -> Result<Oid> {
    let name = spec.name.get_or_insert_with(|| {
        let names: Vec<&str> = spec.column_names.iter().map(String::as_str).collect();
        let (columns, label) = if traits.primary { (&[][..], "pkey") } else { (&names[..], "key") };
        naming::choose(&cx.catalog(), table.schema, Among::Both, &table.name, columns, label)
    });
    if !(traits.primary && cx.catalog().primary_key(table.oid).is_some()) {
        cx.require_free(table.schema, name)?;
    }
    check_new(cx, table, name, traits)?;
    let oid = cx.new_oid()?;
    let index = index::create(cx, table, spec, Some(oid))?;
    enter(cx, oid, index, traits)?;
    index::build(cx, index)?;
    Ok(index)
}

fn check_new(cx: &Context, table: &Relation, name: &str, traits: Traits) -> Result<()> {
    if traits.primary && cx.catalog().primary_key(table.oid).is_some() {
        return Err(multiple_primary_keys(table));
    }
    super::require_free(cx, table, name)
}

fn enter(cx: &mut Context, oid: Oid, index: Oid, traits: Traits) -> Result<()> {
    let relation = cx.relation(index)?;
    let definition = index::definition(&relation)?;
    let kind = if traits.primary { ConstraintKind::PrimaryKey { index } } else { ConstraintKind::Unique { index } };
    let columns = definition.keys.iter().filter_map(IndexKey::column).collect();
    cx.create(Constraint {
        deferrable: traits.deferrable,
        initially_deferred: traits.initially_deferred,
        ..Constraint::new(oid, relation.name.clone(), definition.table, columns, kind)
    })
}

fn multiple_primary_keys(table: &Relation) -> spatedb_error::Error {
    error!(INVALID_TABLE_DEFINITION, "multiple primary keys for table \"{}\" are not allowed", table.name)
}
