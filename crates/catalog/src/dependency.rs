//! What each definition depends on. Dependencies are derived from definitions and never stored, so they cannot go stale.

use std::collections::BTreeSet;

use spatedb_query::{
    Action, Assignment, Body, Callee, Expr, ExprKind, MergeAction, Modify, Query, Source, SourceId, SourceKind, Visitor,
};
use spatedb_types::{Kind, Type, Value};

use crate::*;

/// An object, or a part of a relation that can be dropped alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Address {
    pub oid: Oid,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Part {
    Whole,
    Column(u16),
    /// The column's default or generation expression.
    Default(u16),
}

/// What happens to the dependent when the referenced object is dropped. `pg_depend` calls these `n`, `a` and `i`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum DependencyKind {
    /// It goes only with `CASCADE`.
    Normal,
    /// It goes silently.
    Auto,
    /// It goes silently, and cannot be dropped in any other way.
    Internal,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Dependency {
    pub dependent: Part,
    pub referenced: Address,
    pub kind: DependencyKind,
}

impl Address {
    pub fn whole(oid: Oid) -> Self {
        Self { oid, part: Part::Whole }
    }

    pub fn column(relation: Oid, column: u16) -> Self {
        Self { oid: relation, part: Part::Column(column) }
    }

    /// The columns of the table that a stand-alone expression reads, in order.
    pub fn columns_in(expr: &Expr) -> Vec<u16> {
        fn collect(expr: &Expr, columns: &mut BTreeSet<u16>) {
            if let ExprKind::Column(column) = expr.kind {
                columns.insert(column.index);
            }
            expr.for_each_child(|child| collect(child, columns));
        }
        let mut columns = BTreeSet::new();
        collect(expr, &mut columns);
        columns.into_iter().collect()
    }
}

impl Object {
    /// Leaves out what is built in, since that cannot be dropped.
    pub fn dependencies(&self) -> BTreeSet<Dependency> {
        let mut found = Collector { dependent: Part::Whole, sources: Vec::new(), found: BTreeSet::new() };
        match self {
            Self::Database(_) | Self::Role(_) | Self::Schema(_) => {}
            Self::Relation(relation) => found.relation(relation),
            Self::Constraint(constraint) => found.constraint(constraint),
            Self::Type(ty) => found.user_type(ty),
            Self::Function(function) => found.function(function),
            Self::Statistics(statistics) => found.add(Address::whole(statistics.table), DependencyKind::Auto),
        }
        found.found
    }

    /// Whether any part of any expression that it stores passes the test.
    pub fn any_expr(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let holds = |expr: &Expr| expr.any_expr(&test);
        match self {
            Self::Relation(relation) => {
                relation
                    .live_columns()
                    .any(|(_, column)| column.default.as_ref().is_some_and(|default| holds(&default.expr)))
                    || match &relation.kind {
                        RelationKind::Index(index) => {
                            index.keys.iter().map(|key| &key.expr).chain(&index.predicate).any(holds)
                        }
                        RelationKind::View(view) => view.query.any_expr(&test),
                        _ => false,
                    }
            }
            Self::Constraint(constraint) => matches!(&constraint.kind, ConstraintKind::Check(check) if holds(check)),
            Self::Type(ty) => matches!(&ty.kind, TypeKind::Domain(domain) if domain.default.iter().any(holds)),
            Self::Function(function) => {
                function.parameters.iter().flat_map(|parameter| &parameter.default).any(holds)
                    || matches!(&function.body, FunctionBody::Bound { statements, .. }
                        if statements.iter().any(|statement| statement.any_expr(&test)))
            }
            Self::Database(_) | Self::Role(_) | Self::Schema(_) | Self::Statistics(_) => false,
        }
    }
}

struct Collector {
    dependent: Part,
    /// The relations that the sources met so far stand for.
    sources: Vec<(SourceId, Oid)>,
    found: BTreeSet<Dependency>,
}

impl Collector {
    fn add(&mut self, referenced: Address, kind: DependencyKind) {
        if referenced.oid >= oid::FIRST_USER || referenced.oid == oid::PUBLIC {
            self.found.insert(Dependency { dependent: self.dependent, referenced, kind });
        }
    }

    fn needs(&mut self, oid: Oid) {
        self.add(Address::whole(oid), DependencyKind::Normal);
    }

    /// Depends on these columns, or on the whole if there are none.
    fn columns(&mut self, relation: Oid, columns: &[u16], kind: DependencyKind) {
        if columns.is_empty() {
            self.add(Address::whole(relation), kind);
        }
        for &column in columns {
            self.add(Address::column(relation, column), kind);
        }
    }

    fn relation(&mut self, relation: &Relation) {
        match &relation.kind {
            RelationKind::Index(index) => return self.index(index),
            RelationKind::View(view) => {
                self.stored_query(&view.query);
                view.grouped_keys.iter().for_each(|&key| self.needs(key));
            }
            RelationKind::Sequence(Sequence { owned_by: Some((table, column)), identity, .. }) => {
                let kind = if *identity { DependencyKind::Internal } else { DependencyKind::Auto };
                self.add(Address::column(*table, *column), kind);
            }
            _ => {}
        }
        self.needs(relation.schema);
        self.sources = vec![(SourceId::TABLE, relation.oid)];
        for (position, column) in relation.live_columns() {
            self.dependent = Part::Column(position);
            self.needs(column.ty.oid());
            if let Some(default) = &column.default {
                self.dependent = Part::Default(position);
                self.expr(&default.expr);
            }
        }
    }

    fn index(&mut self, index: &Index) {
        let mut columns = index.include.clone();
        for expr in index.keys.iter().map(|key| &key.expr).chain(&index.predicate) {
            columns.extend(Address::columns_in(expr));
            self.expr(expr);
        }
        self.columns(index.table, &columns, DependencyKind::Auto);
        if let Some(constraint) = index.constraint {
            self.add(Address::whole(constraint), DependencyKind::Internal);
        }
    }

    fn constraint(&mut self, constraint: &Constraint) {
        self.columns(constraint.parent, &constraint.columns, DependencyKind::Auto);
        match &constraint.kind {
            ConstraintKind::Check(check) => self.expr(check),
            ConstraintKind::ForeignKey(key) => {
                self.columns(key.referenced_table, &key.referenced_columns, DependencyKind::Normal);
                self.needs(key.index);
            }
            ConstraintKind::NotNull | ConstraintKind::PrimaryKey { .. } | ConstraintKind::Unique { .. } => {}
        }
    }

    fn user_type(&mut self, ty: &UserType) {
        match &ty.kind {
            TypeKind::Composite { relation: whole } | TypeKind::Array { element: whole } => {
                self.add(Address::whole(*whole), DependencyKind::Internal);
            }
            TypeKind::Enum(_) => self.needs(ty.schema),
            TypeKind::Domain(domain) => {
                self.needs(ty.schema);
                self.needs(domain.base.oid());
                domain.default.iter().for_each(|default| self.expr(default));
            }
        }
    }

    fn function(&mut self, function: &Function) {
        self.needs(function.schema);
        self.needs(function.returns.oid());
        for parameter in &function.parameters {
            self.needs(parameter.ty.oid());
            parameter.default.iter().for_each(|default| self.expr(default));
        }
        if let FunctionBody::Bound { statements, .. } = &function.body {
            statements.iter().for_each(|statement| self.stored_query(statement));
        }
    }

    /// The columns that a statement writes, and the indexes that its `ON CONFLICT` names.
    fn modify(&mut self, modify: &Modify) {
        let assigned = |assignments: &[Assignment]| assignments.iter().map(|to| to.column).collect::<Vec<_>>();
        let mut aliases: Vec<SourceId> = modify.returning.iter().flat_map(|rows| [rows.old, rows.new]).collect();
        let mut written = Vec::new();
        match &modify.action {
            Action::Insert(insert) => {
                written.extend(&insert.columns);
                if let Some(conflict) = &insert.on_conflict {
                    conflict.arbiters.iter().for_each(|&index| self.needs(index));
                    aliases.extend(conflict.update.iter().map(|update| update.excluded));
                    written.extend(conflict.update.iter().flat_map(|update| assigned(&update.assignments)));
                }
            }
            Action::Update(update) => written = assigned(&update.assignments),
            Action::Merge(merge) => {
                for clause in &merge.clauses {
                    if let MergeAction::Insert(assignments) | MergeAction::Update(assignments) = &clause.action {
                        written.extend(assigned(assignments));
                    }
                }
            }
            Action::Delete(_) => {}
        }
        self.sources.extend(aliases.into_iter().map(|alias| (alias, modify.table)));
        self.columns(modify.table, &written, DependencyKind::Normal);
    }

    /// Walks twice, since a column may be met before its source.
    fn stored_query(&mut self, query: &Query) {
        self.sources.clear();
        self.query(query);
        self.query(query);
    }
}

impl Visitor for Collector {
    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Column(column) => {
                if let Some(&(_, relation)) = self.sources.iter().find(|(source, _)| *source == column.source) {
                    self.add(Address::column(relation, column.index), DependencyKind::Normal);
                }
            }
            ExprKind::Const(Value::Int(oid)) if [Type::REGCLASS, Type::REGTYPE].contains(&expr.ty) => {
                self.needs(*oid as Oid)
            }
            ExprKind::Const(_) | ExprKind::Cast(_) | ExprKind::Row { .. } | ExprKind::Array { .. } => {
                self.needs(expr.ty.oid());
            }
            ExprKind::Call(call) => {
                if let Callee::User(function) = call.callee {
                    self.needs(function);
                }
            }
            ExprKind::Field(row, _) => self.needs(row.ty.base().oid()),
            _ => {}
        }
        // A call's rows may be spread over columns, by position.
        if matches!(expr.kind, ExprKind::Call(_)) && expr.ty.kind() == Kind::Composite {
            self.needs(expr.ty.base().oid());
        }
        expr.walk(self);
    }

    fn query(&mut self, query: &Query) {
        if let Body::Modify(modify) = &query.body {
            self.modify(modify);
        }
        query.walk(self);
    }

    fn source(&mut self, source: &Source) {
        if let SourceKind::Relation(relation) = source.kind {
            self.needs(relation);
            self.sources.push((source.id, relation));
        }
        if let SourceKind::Functions { functions, .. } = &source.kind {
            let spread = functions.iter().filter(|function| function.fields.is_some());
            spread.for_each(|function| self.needs(function.expr.ty.base().oid()));
        }
        source.walk(self);
    }
}
