//! Whether the current role may run a statement.
//!
//! A view reads and writes with its owner's privileges, unless it is a `security_invoker`. Functions are always called
//! with the current role's. The answer holds for as long as the catalog's version and the role stay the same.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use spatedb_catalog::{Catalog, Privileges, Relation};
use spatedb_error::Result;
use spatedb_query::{
    Action, Assignment, Body, Callee, Expr, ExprKind, MergeAction, Modify, Oid, Query, SourceId, Visitor,
};

/// Stand in a set of columns for all of them, and for a system column, which no grant on columns covers.
pub(crate) const WHOLE_ROW: u16 = u16::MAX;
pub(crate) const SYSTEM_COLUMN: u16 = u16::MAX - 1;

pub(crate) type Columns = BTreeSet<u16>;

/// The columns of a written relation that the statement's text mentions. The tree does not tell: it has a view's
/// columns replaced, and nothing of a conflict target.
pub(crate) type Mentions = Rc<RefCell<Columns>>;

/// What a statement needs, gathered while it is bound.
#[derive(Default)]
pub(crate) struct Needs {
    /// Whose privileges count for the sources that were spliced in from a view that is written through.
    pub lent: BTreeMap<SourceId, Oid>,
    pub uses: Vec<Use>,
    /// The sources whose rows are locked.
    pub locked: Vec<SourceId>,
    /// By the source of the table at the bottom.
    pub targets: BTreeMap<SourceId, Written>,
}

pub(crate) struct Use {
    pub source: SourceId,
    pub relation: Arc<Relation>,
    pub role: Oid,
}

pub(crate) struct Written {
    pub mentions: Mentions,
    /// Outermost first.
    pub views: Vec<WrittenView>,
}

pub(crate) struct WrittenView {
    pub view: Arc<Relation>,
    pub role: Oid,
    /// For each of its columns, the table's column that it is.
    pub table_columns: Vec<Option<u16>>,
    /// What it reads of the relation under it.
    pub reads: Columns,
}

pub(crate) fn columns_read(query: &Query, source: SourceId) -> Columns {
    Survey::of(query).reads.remove(&source).unwrap_or_default()
}

pub(crate) fn require_reading(catalog: &Catalog, role: Oid, relation: &Relation, columns: &Columns) -> Result<()> {
    let mut positions: Vec<_> = columns.iter().copied().filter(|&column| column != WHOLE_ROW).collect();
    if columns.contains(&WHOLE_ROW) {
        positions.extend(relation.live_columns().map(|(position, _)| position));
    }
    catalog.require_columns(role, relation, Privileges::SELECT, &positions)
}

impl Needs {
    /// `query` has its views expanded.
    pub fn check(&self, catalog: &Catalog, current_role: Oid, query: &Query) -> Result<()> {
        let views = self.targets.values().flat_map(|written| &written.views);
        let mut roles = self.uses.iter().map(|used| used.role).chain(views.map(|view| view.role));
        if catalog.is_superuser(current_role) && roles.all(|role| catalog.is_superuser(role)) {
            return Ok(());
        }
        let (survey, none) = (Survey::of(query), Columns::new());
        for used @ Use { source, relation, role } in &self.uses {
            match survey.writes.get(source) {
                Some(write) => self.check_write(catalog, used, write, &survey)?,
                None => require_reading(catalog, *role, relation, survey.reads.get(source).unwrap_or(&none))?,
            }
            if self.locked.contains(source) {
                catalog.require_columns(*role, relation, Privileges::UPDATE, &[])?;
            }
        }
        survey.functions.iter().try_for_each(|&function| catalog.require(current_role, function, Privileges::EXECUTE))
    }

    fn check_write(&self, catalog: &Catalog, table: &Use, write: &Write, survey: &Survey) -> Result<()> {
        let written = self.targets.get(&table.source);
        let views = written.map_or(&[][..], |written| &written.views);
        let reads: Columns = match written {
            Some(written) => written.mentions.take(),
            // The statement is stored in a function, and only its tree is left.
            None => write.versions.iter().filter_map(|version| survey.reads.get(version)).flatten().copied().collect(),
        };
        let is_read = !reads.is_empty();
        let check = |role, relation: &Relation, reads: &Columns, own_column: &dyn Fn(u16) -> Option<u16>| {
            if is_read {
                require_reading(catalog, role, relation, reads)?;
            }
            write.actions.iter().try_for_each(|(privilege, columns)| {
                let columns: Vec<_> = columns.iter().filter_map(|&column| own_column(column)).collect();
                catalog.require_columns(role, relation, *privilege, &columns)
            })
        };
        let mut reads = &reads;
        for layer in views {
            let own_column = |column| (0..).zip(&layer.table_columns).find(|(_, is)| **is == Some(column));
            check(layer.role, &layer.view, reads, &|column| Some(own_column(column)?.0))?;
            reads = &layer.reads;
        }
        check(table.role, &table.relation, reads, &Some)
    }
}

/// What a tree does with each source.
#[derive(Default)]
struct Survey {
    reads: BTreeMap<SourceId, Columns>,
    writes: BTreeMap<SourceId, Write>,
    functions: BTreeSet<Oid>,
}

struct Write {
    /// The target, and `excluded`, `old` and `new`.
    versions: Vec<SourceId>,
    /// Each privilege that it needs, and on which columns.
    actions: Vec<(Privileges, Vec<u16>)>,
}

impl Survey {
    fn of(query: &Query) -> Self {
        let mut survey = Self::default();
        survey.query(query);
        survey
    }

    fn read(&mut self, source: SourceId, column: u16) {
        self.reads.entry(source).or_default().insert(column);
    }
}

impl Visitor for Survey {
    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Column(column) => self.read(column.source, column.index),
            ExprKind::WholeRow(source) => self.read(*source, WHOLE_ROW),
            ExprKind::System(source, _) => self.read(*source, SYSTEM_COLUMN),
            ExprKind::Call(call) => {
                if let Callee::User(function) = call.callee {
                    self.functions.insert(function);
                }
            }
            _ => {}
        }
        expr.walk(self);
    }

    fn query(&mut self, query: &Query) {
        if let Body::Modify(modify) = &query.body {
            self.writes.insert(modify.target.id, Write::of(modify));
        }
        query.walk(self);
    }
}

impl Write {
    fn of(modify: &Modify) -> Self {
        let assigned = |assignments: &[Assignment]| assignments.iter().map(|assignment| assignment.column).collect();
        let mut versions = vec![modify.target.id];
        versions.extend(modify.returning.iter().flat_map(|returning| [returning.old, returning.new]));
        let actions = match &modify.action {
            Action::Insert(insert) => {
                let update = insert.on_conflict.as_ref().and_then(|conflict| conflict.update.as_ref());
                versions.extend(update.map(|update| update.excluded));
                let update = update.map(|update| (Privileges::UPDATE, assigned(&update.assignments)));
                [(Privileges::INSERT, insert.columns.clone())].into_iter().chain(update).collect()
            }
            Action::Update(update) => vec![(Privileges::UPDATE, assigned(&update.assignments))],
            Action::Delete(_) => vec![(Privileges::DELETE, Vec::new())],
            Action::Merge(merge) => {
                let needs = merge.clauses.iter().map(|clause| match &clause.action {
                    MergeAction::Insert(values) => (Privileges::INSERT, assigned(values)),
                    MergeAction::Update(values) => (Privileges::UPDATE, assigned(values)),
                    MergeAction::Delete => (Privileges::DELETE, Vec::new()),
                    MergeAction::Nothing => (Privileges::SELECT, Vec::new()),
                });
                needs.collect()
            }
        };
        Self { versions, actions }
    }
}
