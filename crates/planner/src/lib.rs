//! Turns bound queries into plans.
//!
//! Each `SELECT` goes through the same steps:
//!
//! 1. `from` flattens its `FROM` clause, simple subqueries, `EXISTS` and `IN` into one list of things to join.
//! 2. `prepare` simplifies its expressions, and makes subplans of the subqueries that remain.
//! 3. `join` picks the order and the methods of the joins, asking `access` how best to read each table.
//! 4. `select` puts grouping, windows, sorting and locking on top.
//!
//! A plan is immutable, and right for any parameters, for as long as the catalog is unchanged.

mod access;
mod estimate;
mod facts;
mod from;
mod join;
mod limit;
mod member;
mod parameters;
mod pattern;
mod plan;
mod prepare;
mod pushdown;
mod query;
mod select;
mod simplify;
mod unused;
mod whole_row;
mod write;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use spatedb_catalog::Catalog;
use spatedb_error::Result;
use spatedb_query::{Expr, Query, SourceId};
use spatedb_types::{Context, Value};

pub use facts::{builtin_call, is_volatile};
pub use plan::*;
pub use write::column_default;

/// `parameters` are typical values, used only for estimates: the plan is right for any. They may be left out.
pub fn plan(mut query: Query, catalog: &Catalog, context: &dyn Context, parameters: &[Value]) -> Result<Plan> {
    let writes = query.writes();
    let mut planner = Planner::new(catalog, context, parameters);
    planner.whole_rows = whole_row::expand_in_query(&mut query, catalog);
    let rows = planner.query(query, f64::INFINITY)?;
    let prefers_literals = planner.prefers_literals(&rows);
    let has_choices = planner.has_choices.get();
    let is_obvious = !has_choices && !prefers_literals && !planner.weighs_ranges.get();
    Ok(Plan { rows, subplans: planner.subplans, writes, prefers_literals, has_choices, is_obvious })
}

struct Planner<'a> {
    catalog: &'a Catalog,
    context: &'a dyn Context,
    parameters: &'a [Value],
    /// The planner's own ids count down from the top, away from the binder's.
    last_id: u32,
    subplans: BTreeMap<SourceId, Subplan>,
    /// The subplan for each origin of a [`spatedb_query::SubqueryKind::Row`].
    assigned_rows: BTreeMap<u32, SourceId>,
    /// The outputs of the subqueries that were merged into their parents.
    merged: BTreeMap<SourceId, Vec<Expr>>,
    /// For each subplan and merged subquery, the sources that a use of it amounts to using.
    stands_for: BTreeMap<SourceId, BTreeSet<SourceId>>,
    /// The CTEs that are planned where they are read.
    inline_ctes: BTreeMap<SourceId, Query>,
    /// The sources whose [`PRESENT`] column is used.
    whole_rows: BTreeSet<SourceId>,
    sources: BTreeMap<SourceId, estimate::SourceFacts>,
    /// How many of the enclosing queries are being planned a second time, in another way.
    alternatives: u32,
    parameter_use: Cell<parameters::ParameterUse>,
    /// How many queries are being planned, one within another.
    depth: u32,
    has_failing_constant: Cell<bool>,
    has_choices: Cell<bool>,
    /// Whether an index could be read for more than one row.
    weighs_ranges: Cell<bool>,
}

impl<'a> Planner<'a> {
    fn new(catalog: &'a Catalog, context: &'a dyn Context, parameters: &'a [Value]) -> Self {
        Self {
            catalog,
            context,
            parameters,
            last_id: u32::MAX,
            subplans: BTreeMap::new(),
            assigned_rows: BTreeMap::new(),
            merged: BTreeMap::new(),
            stands_for: BTreeMap::new(),
            inline_ctes: BTreeMap::new(),
            whole_rows: BTreeSet::new(),
            sources: BTreeMap::new(),
            alternatives: 0,
            parameter_use: Cell::default(),
            depth: 0,
            has_failing_constant: Cell::new(false),
            has_choices: Cell::new(false),
            weighs_ranges: Cell::new(false),
        }
    }

    fn new_source(&mut self) -> SourceId {
        self.last_id -= 1;
        SourceId(self.last_id)
    }

    /// Tries another way of planning something, unless that would multiply too many such tries already under way.
    fn alternative<T>(&mut self, plan: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.alternatives >= 2 {
            return Ok(None);
        }
        self.alternatives += 1;
        let planned = plan(self);
        self.alternatives -= 1;
        planned.map(Some)
    }
}
