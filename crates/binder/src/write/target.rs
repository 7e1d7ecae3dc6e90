//! The relation that a statement writes to. A write to a view is bound as one to the table under it: the view's
//! columns are expressions over the table's, like those of a join.

use std::rc::Rc;
use std::sync::Arc;

use spatedb_catalog::{Column, Relation, RelationKind};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{
    Alias, Body, Case, Distinct, Expr, ExprKind, FromItem, Oid, Query, Select, Source, SourceId, SourceKind,
    SystemColumn, Test, ViewCheck,
};
use spatedb_types::Type;

use crate::binder::{Binder, too_complex};
use crate::privileges::{Mentions, Written, WrittenView, columns_read};
use crate::query::returns_sets;
use crate::scope::{Aliased, Entry, relation_source};
use crate::stored::infinite_recursion;

const MAX_NESTED_VIEWS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Command {
    Insert,
    Update,
    Delete,
    Merge,
}

impl Command {
    fn verb(self) -> &'static str {
        match self {
            Self::Insert => "insert into",
            Self::Update => "update",
            Self::Delete => "delete from",
            Self::Merge => "merge into",
        }
    }
}

pub(crate) struct Target {
    /// The table or view that the statement names.
    pub(super) named: Arc<Relation>,
    pub(super) table: Arc<Relation>,
    /// Reads `table`.
    pub(super) source: Source,
    /// The columns of `named`.
    pub(super) entry: Rc<Entry>,
    /// The conditions for a row of the table to be in the view.
    pub(super) view_filters: Vec<Expr>,
    pub(super) view_checks: Vec<ViewCheck>,
    /// The defaults that views give to columns of the table, outermost view first.
    pub(super) view_defaults: Vec<(u16, Expr)>,
    /// Outermost first.
    views: Vec<WrittenView>,
    has_barrier: bool,
    pub(crate) mentions: Mentions,
}

impl Target {
    /// The column of the table that a column of the named relation is.
    pub(super) fn table_column(&self, name: &ast::Ident, command: Command) -> Result<(u16, &Column)> {
        let relation = &self.named.name;
        let Some(column) = self.entry.live_columns().find(|column| column.name == name.name) else {
            if command == Command::Update
                && spatedb_query::SystemColumn::ALL.iter().any(|system| system.name() == name.name)
            {
                return Err(
                    error!(FEATURE_NOT_SUPPORTED, "cannot assign to system column \"{}\"", name.name).at(name.at)
                );
            }
            return Err(error!(UNDEFINED_COLUMN, "column \"{}\" of relation \"{relation}\" does not exist", name.name)
                .at(name.at));
        };
        let detail = match column.value.kind {
            ExprKind::Column(read) => return Ok((read.index, &self.table.columns[usize::from(read.index)])),
            ExprKind::System(..) => "View columns that refer to system columns are not updatable.",
            ExprKind::WholeRow(_) => "View columns that return whole-row references are not updatable.",
            _ => "View columns that are not columns of their base relation are not updatable.",
        };
        Err(error!(FEATURE_NOT_SUPPORTED, "cannot {} column \"{}\" of view \"{relation}\"", command.verb(), name.name)
            .detail(detail))
    }

    pub(super) fn view_default(&self, column: u16) -> Option<&Expr> {
        self.view_defaults.iter().find(|(index, _)| *index == column).map(|(_, default)| default)
    }
}

impl Binder<'_> {
    pub(super) fn target(&mut self, target: &ast::WriteTarget, command: Command) -> Result<Target> {
        let relation = self.open(&target.name, LockMode::RowExclusive)?;
        if self.is_stored && relation.view().is_some() {
            // The tree would keep nothing of the view but what it means today.
            return Err(Error::unsupported("writing to a view in a BEGIN ATOMIC body"));
        }
        let alias = target.alias.as_ref().map(|alias| alias.name.as_str());
        let role = self.resolver.current_role();
        let mut target = self.relation_target(&relation, role, command, alias, &mut Vec::new(), Checked::No)?;
        let written = Written { mentions: target.mentions.clone(), views: std::mem::take(&mut target.views) };
        self.needs.targets.insert(target.source.id, written);
        if relation.view().is_some() {
            let (name, aliased) = alias.map_or((relation.name.as_str(), Aliased::No), |alias| (alias, Aliased::Yes));
            let entry = Entry {
                name: Some(name.to_owned()),
                relation: Some((relation.clone(), aliased)),
                mentions: Some(target.mentions.clone()),
                ..(*target.entry).clone()
            };
            self.level_mut().entries.clear();
            target.entry = self.add_entry(entry);
        }
        Ok(target)
    }

    pub fn table_target(&mut self, table: &Arc<Relation>, id: SourceId, alias: Option<&str>) -> Target {
        let alias = alias.map(|name| Alias { name: name.to_owned(), columns: Vec::new() });
        let source = Source { alias, ..relation_source(id, table) };
        let (entry, mentions) = (Entry::of_relation(&self.catalog, &source, table), Mentions::default());
        Target {
            named: table.clone(),
            table: table.clone(),
            entry: self.add_entry(Entry { mentions: Some(mentions.clone()), ..entry }),
            source,
            view_filters: Vec::new(),
            view_checks: Vec::new(),
            view_defaults: Vec::new(),
            views: Vec::new(),
            has_barrier: false,
            mentions,
        }
    }

    /// The statement's own condition, and those of the views. Behind a `security_barrier`, it is not tried on a row
    /// until they hold.
    pub(super) fn within_views(&mut self, target: &Target, mut condition: Option<Expr>) -> Result<Vec<Expr>> {
        if let Some(own) = condition.as_mut().filter(|_| target.has_barrier && !target.view_filters.is_empty()) {
            let visible = target.view_filters.iter().map(|filter| self.copy(filter)).collect::<Result<Vec<_>>>()?;
            let case =
                Case { operand: None, arms: vec![(Expr::and(visible), own.take())], otherwise: Expr::boolean(false) };
            *own = Expr::new(ExprKind::Case(Box::new(case)), Type::BOOL);
        }
        Ok(target.view_filters.iter().cloned().chain(condition).collect())
    }

    /// `above` are the views through which the relation was reached, and `role` is the one that they run as.
    fn relation_target(
        &mut self,
        relation: &Arc<Relation>,
        role: Oid,
        command: Command,
        alias: Option<&str>,
        above: &mut Vec<Oid>,
        checked: Checked,
    ) -> Result<Target> {
        let view = match &relation.kind {
            RelationKind::Table(_) => {
                let id = self.new_source();
                self.needs.lent.insert(id, role);
                return Ok(self.table_target(relation, id, alias));
            }
            RelationKind::View(_) if above.contains(&relation.oid) => return Err(infinite_recursion(relation)),
            RelationKind::View(_) if above.len() > MAX_NESTED_VIEWS => return Err(too_complex()),
            RelationKind::View(view) => self.import(&view.query)?,
            RelationKind::System { .. } => return Err(Error::unsupported("writing to a system catalog")),
            kind => return Err(error!(WRONG_OBJECT_TYPE, "cannot change {} \"{}\"", kind.noun(), relation.name)),
        };
        let (select, base, base_id) =
            updatable(&view, command).map_err(|reason| not_updatable(relation, command, reason))?;
        let base = self.open_by_oid(base, LockMode::RowExclusive)?;
        let option = relation.option("check_option");
        let below = if option == Some("cascaded") { Checked::Yes } else { checked };
        above.push(relation.oid);
        let inner_role = relation.role_within(self.resolver.current_role());
        self.needs.lent.extend(view.defined_sources().into_iter().map(|source| (source, inner_role)));
        let mut target = self.relation_target(&base, inner_role, command, alias, above, below)?;
        target.has_barrier |= relation.is_set("security_barrier");
        if let Some(filter) = &select.filter {
            let condition = self.over_table(filter, base_id, &target)?;
            if option.is_some() || checked == Checked::Yes {
                target.view_checks.push(ViewCheck { view: relation.name.clone(), condition: self.copy(&condition)? });
            }
            target.view_filters.push(condition);
        }
        let mut entry =
            Entry { source: None, ..Entry::of_relation(&self.catalog, &relation_source(base_id, relation), relation) };
        for ((column, output), definition) in entry.columns.iter_mut().zip(&select.outputs).zip(&relation.columns) {
            column.value = self.over_table(output, base_id, &target)?;
            if let (ExprKind::Column(read), Some(default)) = (&column.value.kind, definition.default_expr()) {
                target.view_defaults.insert(0, (read.index, default.clone()));
            }
        }
        let table_column = |value: &Expr| if let ExprKind::Column(read) = value.kind { Some(read.index) } else { None };
        let table_columns = entry.columns.iter().map(|column| table_column(&column.value)).collect();
        let reads = columns_read(&view, base_id);
        target.views.insert(0, WrittenView { view: relation.clone(), role, table_columns, reads });
        Ok(Target { named: relation.clone(), entry: Rc::new(entry), ..target })
    }

    /// Rewrites an expression over a view's base relation, `base`, as one over the table at the bottom.
    fn over_table(&mut self, expr: &Expr, base: SourceId, below: &Target) -> Result<Expr> {
        let (mut expr, mut outcome) = (expr.clone(), Ok(()));
        if below.entry.source.is_some() {
            expr.renumber(|id| if id == base { below.source.id } else { id });
            return Ok(expr);
        }
        expr.rewrite(|expr| match expr.kind {
            ExprKind::Column(read) if read.source == base => {
                match self.copy(&below.entry.columns[usize::from(read.index)].value) {
                    Ok(value) => *expr = value,
                    Err(error) => outcome = Err(error),
                }
            }
            ExprKind::WholeRow(source) if source == base => {
                outcome = Err(Error::unsupported("writing through a view that reads whole rows of another view"));
            }
            _ => {}
        });
        outcome.map(|()| expr)
    }

    /// The entry for `old` or `new`. Where there is no such row, what a view computes is NULL too.
    pub(super) fn returned_version(&mut self, target: &Target, source: SourceId, name: &str) -> Result<Entry> {
        let mut entry = self.other_version(target, source, name)?;
        if entry.source.is_none() {
            let table = Expr::new(ExprKind::System(source, SystemColumn::TableOid), Type::OID);
            let exists = Expr::new(ExprKind::Is(Box::new(table), Test::NotNull), Type::BOOL);
            for column in entry.columns.iter_mut().filter(|column| !matches!(column.value.kind, ExprKind::Column(_))) {
                column.value = column.value.take().only_if(exists.clone());
            }
            entry.presence = exists.into();
        }
        Ok(entry)
    }

    /// An entry like the target's, for another version of the row: `excluded`, `old` or `new`.
    pub(super) fn other_version(&mut self, target: &Target, source: SourceId, name: &str) -> Result<Entry> {
        let mut entry = (*target.entry).clone();
        entry.name = Some(name.to_owned());
        entry.source = entry.source.map(|_| source);
        // The proposed row is not stored yet, so it has no system columns.
        entry.relation = Some((target.named.clone(), Aliased::Yes)).filter(|_| name != "excluded");
        for column in &mut entry.columns {
            column.value = self.copy(&column.value)?;
            column.value.renumber(|id| if id == target.source.id { source } else { id });
        }
        Ok(entry)
    }
}

/// Whether a view above has `WITH CASCADED CHECK OPTION`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Checked {
    No,
    Yes,
}

/// A view's `SELECT` and the relation that it reads, or else the kind of views that cannot be written through.
fn updatable(view: &Query, command: Command) -> Result<(&Select, Oid, SourceId), &'static str> {
    let select = match &view.body {
        Body::Select(select) => select,
        Body::SetOperation(_) => return Err("containing UNION, INTERSECT, or EXCEPT"),
        Body::Values(_) | Body::Modify(_) => return Err(SEVERAL_SOURCES),
    };
    match &select.grouping {
        _ if select.distinct != Distinct::No => return Err("containing DISTINCT"),
        Some(grouping) if !grouping.keys.is_empty() => return Err("containing GROUP BY"),
        Some(grouping) if grouping.having.is_some() => return Err("containing HAVING"),
        _ if !view.ctes.is_empty() => return Err("containing WITH"),
        _ if view.limit.is_some() || view.offset.is_some() => return Err("containing LIMIT or OFFSET"),
        Some(_) => return Err("that return aggregate functions"),
        None if select.windowing.is_some() => return Err("that return window functions"),
        None if returns_sets(select) => return Err("that return set-returning functions"),
        None => {}
    }
    let [FromItem::Source(source)] = &select.from[..] else { return Err(SEVERAL_SOURCES) };
    let SourceKind::Relation(base) = source.kind else { return Err(SEVERAL_SOURCES) };
    let visible = &select.outputs[..view.columns.len()];
    if command != Command::Delete && !visible.iter().any(|output| matches!(output.kind, ExprKind::Column(_))) {
        return Err("that have no updatable columns");
    }
    Ok((select, base, source.id))
}

const SEVERAL_SOURCES: &str = "that do not select from a single table or view";

fn not_updatable(view: &Relation, command: Command, reason: &str) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot {} view \"{}\"", command.verb(), view.name)
        .detail(format!("Views {reason} are not automatically updatable."))
}
