//! Decides which events a change to a row calls for.

use std::sync::Arc;

use spatedb_catalog::{Catalog, Constraint, Relation};
use spatedb_error::Result;
use spatedb_types::Value;

use super::queue::Cause;
use crate::Host;

/// The constraints that concern one table.
pub(crate) struct LaterChecks {
    /// Its foreign keys and deferrable unique keys.
    own: Vec<Arc<Constraint>>,
    /// The foreign keys that refer to it.
    references: Vec<Arc<Constraint>>,
}

fn key<'r>(columns: &'r [u16], row: &'r [Value]) -> impl Iterator<Item = &'r Value> + Clone {
    columns.iter().map(|&column| &row[usize::from(column)])
}

fn referenced_columns(constraint: &Constraint) -> &[u16] {
    constraint.foreign_key().map_or(&[], |key| &key.referenced_columns)
}

impl LaterChecks {
    pub fn new(table: &Relation, catalog: &Catalog) -> Self {
        let is_later = |constraint: &&Arc<Constraint>| {
            constraint.foreign_key().map_or(constraint.deferrable, |key| !key.checks_disabled)
        };
        let references = catalog.references_to(table.oid).filter(|(_, key)| !key.actions_disabled);
        Self {
            own: catalog.constraints(table.oid).filter(is_later).cloned().collect(),
            references: references.map(|(constraint, _)| constraint.clone()).collect(),
        }
    }

    pub fn concern_new_rows(&self) -> bool {
        !self.own.is_empty()
    }

    /// Those that the rows given to [`Self::queue`] must have.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let own = self.own.iter().flat_map(|constraint| &constraint.columns);
        own.chain(self.references.iter().flat_map(|constraint| referenced_columns(constraint)))
            .map(|&column| column.into())
    }

    #[inline]
    pub fn queue(&self, host: &mut dyn Host, old: Option<&[Value]>, new: Option<&[Value]>) -> Result<()> {
        if let Some(old) = old {
            self.references.iter().for_each(|constraint| queue_referenced(host, constraint, old, new));
        }
        if let Some(new) = new {
            self.own.iter().for_each(|constraint| queue_own(host, constraint, old, new));
        }
        super::bound_memory(host)
    }
}

fn queue_own(host: &mut dyn Host, constraint: &Constraint, old: Option<&[Value]>, new: &[Value]) {
    let values = key(&constraint.columns, new);
    if old.is_some_and(|old| key(&constraint.columns, old).eq(values.clone())) {
        return;
    }
    match constraint.foreign_key() {
        Some(_) if !host.enforces_foreign_keys() => {}
        Some(foreign) if values.clone().any(Value::is_null) => {
            if foreign.match_full && !values.clone().all(Value::is_null) {
                host.deferred_checks().for_statement.push(constraint.oid, Cause::Written, []);
            }
        }
        _ => host.deferred_checks().for_statement.push(constraint.oid, Cause::Written, values),
    }
}

fn queue_referenced(host: &mut dyn Host, constraint: &Constraint, old: &[Value], new: Option<&[Value]>) {
    let columns = referenced_columns(constraint);
    let before = key(columns, old);
    if before.clone().any(Value::is_null) || !host.enforces_foreign_keys() {
        return;
    }
    let queue = &mut host.deferred_checks().for_statement;
    match new.map(|new| key(columns, new)) {
        None => queue.push(constraint.oid, Cause::Deleted, before),
        // A change from 1.0 to 1.00 is cascaded too.
        Some(after) if before.clone().zip(after.clone()).all(|(a, b)| a.is_identical(b)) => {}
        Some(after) => queue.push(constraint.oid, Cause::Rekeyed, before.chain(after)),
    }
}
