//! Bringing stored trees into a statement: views, and the bodies of functions.

use spatedb_catalog::{Relation, RelationKind};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_query::{Body, Expr, Oid, Query, RowLocking, Source, SourceColumn, SourceKind, VisitorMut};
use spatedb_types::{Type, Value};

use crate::binder::{Binder, too_complex};
use crate::collate::type_collation;
use crate::privileges::Use;
use crate::scope::relation_columns;

/// The greatest height of a tree once its views are expanded, so that code which walks one may recurse.
const MAX_HEIGHT: usize = 6000;

impl Binder<'_> {
    /// A copy of a stored query, with ids that are unique in this statement.
    pub fn import(&mut self, stored: &Query) -> Result<Query> {
        let mut nodes = 1;
        stored.for_each_expr(|_| nodes += 1);
        self.charge_copy(nodes)?;
        let mut query = stored.clone();
        let fresh = self.fresh_ids(query.defined_sources());
        query.renumber(|id| fresh.get(&id).copied().unwrap_or(id));
        Ok(query)
    }

    /// Replaces each view by its query, and locks every relation that is read.
    pub fn expand_views(&mut self, query: &mut Query) -> Result<()> {
        let role = self.resolver.current_role();
        let mut expansion =
            Expansion { binder: self, role, views: Vec::new(), view_locks: Vec::new(), height: 0, error: None };
        expansion.query(query);
        expansion.error.map_or(Ok(()), Err)
    }
}

struct Expansion<'b, 'a> {
    binder: &'b mut Binder<'a>,
    /// Whose privileges count at this place.
    role: Oid,
    /// Those being expanded, outermost first.
    views: Vec<Oid>,
    /// Row locks on views that are yet to be reached, to be passed down to their tables.
    view_locks: Vec<RowLocking>,
    height: usize,
    error: Option<Error>,
}

impl Expansion<'_, '_> {
    /// Visits what is below a node, unless something has failed.
    fn descend(&mut self, visit: impl FnOnce(&mut Self) -> Result<()>) {
        if self.error.is_none() {
            self.height += 1;
            let outcome = if self.height > MAX_HEIGHT { Err(too_complex()) } else { visit(self) };
            self.error = self.error.take().or(outcome.err());
            self.height -= 1;
        }
    }

    /// Takes the table locks that writing or locking rows needs, which a stored tree has not taken yet.
    fn lock_written(&mut self, body: &mut Body) -> Result<()> {
        match body {
            Body::Modify(modify) => self.binder.lock(modify.table, LockMode::RowExclusive)?,
            Body::Select(select) if !select.locks.is_empty() => {
                self.binder.needs.locked.extend(select.locks.iter().map(|lock| lock.source));
                for source in select.from.iter().flat_map(|item| item.sources()) {
                    let lock = select.locks.iter().position(|lock| lock.source == source.id);
                    if let (SourceKind::Relation(oid), Some(lock)) = (&source.kind, lock)
                        && self.binder.open_by_oid(*oid, LockMode::RowShare)?.view().is_some()
                    {
                        self.view_locks.push(select.locks.remove(lock));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn relation(&mut self, source: &mut Source, oid: Oid) -> Result<()> {
        let relation = self.binder.open_by_oid(oid, LockMode::AccessShare)?;
        refresh_columns(source, &relation);
        let role = self.binder.needs.lent.get(&source.id).copied().unwrap_or(self.role);
        self.binder.needs.uses.push(Use { source: source.id, relation: relation.clone(), role });
        let RelationKind::View(view) = &relation.kind else { return Ok(()) };
        if self.views.contains(&oid) {
            return Err(infinite_recursion(&relation));
        }
        let mut query = self.binder.import(&view.query)?;
        if let Some(lock) = self.view_locks.iter().find(|lock| lock.source == source.id) {
            self.binder.lock_query(&mut query, lock.strength, lock.wait)?;
        }
        let outer = std::mem::replace(&mut self.role, relation.role_within(self.binder.resolver.current_role()));
        self.views.push(oid);
        self.query(&mut query);
        self.views.pop();
        self.role = outer;
        if relation.is_set("security_barrier") && query.limit.is_none() {
            // The planner moves no condition past an offset, so the caller's never meet a row that the view hides.
            query.offset.get_or_insert_with(|| Expr::constant(Value::Int(0), Type::INT8));
        }
        source.kind = SourceKind::Subquery(Box::new(query));
        Ok(())
    }

    /// The whole row of a lone function is of its result's type, so it needs the fields that this has gained.
    fn add_new_fields(&self, source: &mut Source) {
        if let SourceKind::Functions { functions, ordinality: false } = &mut source.kind
            && let [only] = &mut functions[..]
            && let Some(types) = &mut only.fields
            && let Some(relation) = self.binder.catalog.row_relation(only.expr.ty)
        {
            for (_, field) in relation.live_columns().skip(types.len()) {
                let (name, ty) = (field.name.clone(), field.ty);
                let collation = type_collation(&self.binder.catalog, ty);
                types.push(ty);
                source.columns.push(SourceColumn { name, ty, collation, dropped: false });
            }
        }
    }
}

impl VisitorMut for Expansion<'_, '_> {
    fn expr(&mut self, expr: &mut Expr) {
        self.descend(|this| {
            expr.walk_mut(this);
            Ok(())
        });
    }

    fn query(&mut self, query: &mut Query) {
        self.descend(|this| this.lock_written(&mut query.body).map(|()| query.walk_mut(this)));
    }

    fn source(&mut self, source: &mut Source) {
        match source.kind {
            SourceKind::Relation(oid) => self.descend(|this| this.relation(source, oid)),
            _ => {
                self.add_new_fields(source);
                source.walk_mut(self);
            }
        }
    }
}

/// Since a tree was stored, its relation may have gained columns, and lost or changed those that the tree does not use.
pub(crate) fn refresh_columns(source: &mut Source, relation: &Relation) {
    for (stored, current) in source.columns.iter_mut().zip(&relation.columns) {
        (stored.ty, stored.collation, stored.dropped) = (current.ty, current.collation, current.dropped);
    }
    if source.columns.len() < relation.columns.len() {
        source.columns.extend(relation_columns(relation).skip(source.columns.len()));
    }
}

pub(crate) fn infinite_recursion(view: &Relation) -> Error {
    error!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in rules for relation \"{}\"", view.name)
}
