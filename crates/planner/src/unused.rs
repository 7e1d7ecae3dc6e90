//! Drops the left joins that change nothing: at most one row matches, and no column of it is read.
//!
//! Views and object mappers make many of them.

use std::collections::BTreeSet;

use spatedb_catalog::{Constraint, Index};
use spatedb_query::logic::{both_ways, comparison};
use spatedb_query::{ColumnRef, Expr, Select, SourceId, SourceKind, Visitor};
use spatedb_types::Comparison;

use crate::Planner;
use crate::facts::{column, unwidened};
use crate::from::{Input, Item, JoinList, Role};

#[derive(Default)]
struct References(BTreeSet<SourceId>);

impl Visitor for References {
    fn reference(&mut self, id: &SourceId) {
        self.0.insert(*id);
    }
}

impl Planner<'_> {
    /// `list` is the prepared `FROM` and `WHERE` of `select`, which has the other clauses.
    pub(crate) fn drop_unused_joins(&self, list: &mut JoinList, select: &Select) {
        if !select.locks.is_empty() {
            return;
        }
        // Later joins first, since their conditions may be all that reads an earlier one.
        for position in (0..list.items.len()).rev() {
            let Some(source) = self.optional_lookup(&list.items[position]) else { continue };
            let mut read = References::default();
            select.walk(&mut read);
            list.conditions.iter().for_each(|condition| read.expr(condition));
            for (_, other) in list.items.iter().enumerate().filter(|(other, _)| *other != position) {
                other.on.iter().for_each(|condition| read.expr(condition));
                read.0.extend(other.input.references());
            }
            if !self.resolve_sources(read.0).contains(&source) {
                list.items.remove(position);
            }
        }
    }

    /// The table of a left join whose condition fixes all the columns of a unique key.
    fn optional_lookup(&self, item: &Item) -> Option<SourceId> {
        let (Role::Left, Input::Source(source)) = (item.role, &item.input) else { return None };
        let SourceKind::Relation(table) = source.kind else { return None };
        let fixes = |condition: &Expr, index: u16| {
            both_ways(comparison(condition)).any(|(test, key, value)| {
                test == Comparison::Eq
                    && column(unwidened(key)) == Some(ColumnRef { source: source.id, index })
                    && !self.uses(value).contains(&source.id)
            })
        };
        let is_fixed = |column: Option<u16>| column.is_some_and(|index| item.on.iter().any(|on| fixes(on, index)));
        let finds_one =
            |index: &Index| self.is_always_unique(index) && index.keys.iter().all(|key| is_fixed(key.column()));
        let is_lookup = self.catalog.indexes(table).any(|(_, index)| finds_one(index));
        (is_lookup && !item.on.iter().any(|condition| self.is_volatile(condition))).then_some(source.id)
    }

    fn is_always_unique(&self, index: &Index) -> bool {
        let is_deferrable = |constraint: &Constraint| constraint.deferrable && Some(constraint.oid) == index.constraint;
        index.unique
            && index.valid
            && index.predicate.is_none()
            && !self.catalog.constraints(index.table).any(|constraint| is_deferrable(constraint))
    }
}
