//! Traversal. One macro writes it for shared and for mutable references, so that the two cannot drift apart.

use std::collections::BTreeSet;

use crate::*;

macro_rules! traversal {
    ($Visitor:ident, $walk:ident, $clauses:ident, $children:ident, $exprs:ident $(, $mut:tt)?) => {
        /// Each method by default goes on to the node's parts. An override calls the node's own walk method to do so.
        pub trait $Visitor: Sized {
            fn expr(&mut self, expr: &$($mut)? Expr) {
                expr.$walk(self);
            }

            fn query(&mut self, query: &$($mut)? Query) {
                query.$walk(self);
            }

            fn source(&mut self, source: &$($mut)? Source) {
                source.$walk(self);
            }

            /// Meets each id where it is defined.
            fn definition(&mut self, _id: &$($mut)? SourceId) {}

            /// Meets each id where it is used.
            fn reference(&mut self, _id: &$($mut)? SourceId) {}
        }

        impl Expr {
            /// Calls `f` on each direct operand. That takes in a subquery's test, but not its query.
            pub fn $children<'a>(&'a $($mut)? self, mut f: impl FnMut(&'a $($mut)? Expr)) {
                match &$($mut)? self.kind {
                    ExprKind::Const(_)
                    | ExprKind::Param(_)
                    | ExprKind::Column(_)
                    | ExprKind::System(..)
                    | ExprKind::WholeRow(_)
                    | ExprKind::Operand
                    | ExprKind::Default
                    | ExprKind::MergeAction => {}
                    ExprKind::Call(call)
                    | ExprKind::Distinct(call)
                    | ExprKind::NullIf(call)
                    | ExprKind::Quantified(_, call) => (&$($mut)? call.args).into_iter().for_each(f),
                    ExprKind::RowCompare(calls) => calls.into_iter().flat_map(|call| &$($mut)? call.args).for_each(f),
                    ExprKind::Cast(cast) => {
                        f(&$($mut)? cast.arg);
                        if let CastMethod::Elements(element) = &$($mut)? cast.method {
                            f(element);
                        }
                    }
                    ExprKind::Collate(arg) | ExprKind::Not(arg) | ExprKind::Is(arg, _) | ExprKind::Field(arg, _) => f(arg),
                    ExprKind::And(items)
                    | ExprKind::Or(items)
                    | ExprKind::Coalesce(items)
                    | ExprKind::Greatest(items)
                    | ExprKind::Least(items)
                    | ExprKind::Array { items, .. }
                    | ExprKind::Row { fields: items, .. } => items.into_iter().for_each(f),
                    ExprKind::Case(case) => {
                        (&$($mut)? case.operand).into_iter().for_each(&mut f);
                        for (condition, result) in &$($mut)? case.arms {
                            f(condition);
                            f(result);
                        }
                        f(&$($mut)? case.otherwise);
                    }
                    ExprKind::SetField { row, value, .. } => {
                        f(row);
                        f(value);
                    }
                    ExprKind::Subscript(subscript) => {
                        f(&$($mut)? subscript.container);
                        match &$($mut)? subscript.indexes {
                            Indexes::Element(indexes) => indexes.into_iter().for_each(&mut f),
                            Indexes::Slice(bounds) => {
                                bounds.into_iter().flat_map(|(lower, upper)| [lower, upper]).flatten().for_each(&mut f)
                            }
                        }
                        (&$($mut)? subscript.assign).into_iter().for_each(f);
                    }
                    ExprKind::Subquery(subquery) => {
                        if let SubqueryKind::Quantified { test, .. } = &$($mut)? subquery.kind {
                            f(test);
                        }
                    }
                }
            }

            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                match &$($mut)? self.kind {
                    ExprKind::Column(ColumnRef { source, .. }) | ExprKind::System(source, _) | ExprKind::WholeRow(source) => {
                        visitor.reference(source)
                    }
                    ExprKind::Subquery(subquery) => {
                        if let SubqueryKind::Quantified { row, .. } = &$($mut)? subquery.kind {
                            visitor.definition(row);
                        }
                        visitor.query(&$($mut)? subquery.query);
                    }
                    _ => {}
                }
                self.$children(|child| visitor.expr(child));
            }
        }

        impl Query {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                for cte in &$($mut)? self.ctes {
                    visitor.definition(&$($mut)? cte.id);
                    visitor.query(&$($mut)? cte.query);
                }
                match &$($mut)? self.body {
                    Body::Select(select) => select.$walk(visitor),
                    Body::SetOperation(operation) => {
                        visitor.query(&$($mut)? operation.left);
                        visitor.query(&$($mut)? operation.right);
                    }
                    Body::Values(values) => values.$walk(visitor),
                    Body::Modify(modify) => modify.$walk(visitor),
                }
                $exprs(&$($mut)? self.offset, visitor);
                $exprs(&$($mut)? self.limit, visitor);
            }
        }

        impl Values {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                for cell in &$($mut)? self.cells {
                    if let Cell::Expr(expr) = cell {
                        visitor.expr(expr);
                    }
                }
            }
        }

        impl Select {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                for item in &$($mut)? self.from {
                    item.$walk(visitor);
                }
                self.$clauses(visitor);
            }

            /// Walks all but `FROM`.
            pub fn $clauses(&$($mut)? self, visitor: &mut impl $Visitor) {
                $exprs(&$($mut)? self.filter, visitor);
                if let Some(grouping) = &$($mut)? self.grouping {
                    visitor.definition(&$($mut)? grouping.key_source);
                    visitor.definition(&$($mut)? grouping.aggregate_source);
                    $exprs(&$($mut)? grouping.keys, visitor);
                    for aggregate in &$($mut)? grouping.aggregates {
                        if let Aggregate::Call(call) = aggregate {
                            call.$walk(visitor);
                        }
                    }
                    $exprs(&$($mut)? grouping.having, visitor);
                }
                if let Some(windowing) = &$($mut)? self.windowing {
                    windowing.$walk(visitor);
                }
                $exprs(&$($mut)? self.outputs, visitor);
                for lock in &$($mut)? self.locks {
                    visitor.reference(&$($mut)? lock.source);
                }
            }
        }

        impl AggregateCall {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                $exprs(&$($mut)? self.args, visitor);
                for key in &$($mut)? self.order_by {
                    visitor.expr(&$($mut)? key.expr);
                }
                $exprs(&$($mut)? self.filter, visitor);
            }
        }

        impl Windowing {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                visitor.definition(&$($mut)? self.source);
                for window in &$($mut)? self.windows {
                    $exprs(&$($mut)? window.partition_by, visitor);
                    for key in &$($mut)? window.order_by {
                        visitor.expr(&$($mut)? key.expr);
                    }
                    for bound in [&$($mut)? window.frame.start, &$($mut)? window.frame.end] {
                        if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
                            visitor.expr(&$($mut)? offset.distance);
                            if let Some((source, test)) = &$($mut)? offset.in_range {
                                visitor.definition(source);
                                visitor.expr(test);
                            }
                        }
                    }
                }
                for call in &$($mut)? self.calls {
                    $exprs(&$($mut)? call.args, visitor);
                    $exprs(&$($mut)? call.filter, visitor);
                }
            }
        }

        impl FromItem {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                match self {
                    FromItem::Source(source) => visitor.source(source),
                    FromItem::Join(join) => {
                        join.left.$walk(visitor);
                        join.right.$walk(visitor);
                        $exprs(&$($mut)? join.condition, visitor);
                    }
                }
            }
        }

        impl Source {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                visitor.definition(&$($mut)? self.id);
                match &$($mut)? self.kind {
                    SourceKind::Relation(_) => {}
                    SourceKind::Subquery(query) => visitor.query(query),
                    SourceKind::Cte { cte, .. } => visitor.reference(cte),
                    SourceKind::Functions { functions, .. } => {
                        for function in functions {
                            visitor.expr(&$($mut)? function.expr);
                        }
                    }
                }
            }
        }

        impl Modify {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                visitor.source(&$($mut)? self.target);
                self.action.$walk(visitor);
                if let Some(returning) = &$($mut)? self.returning {
                    visitor.definition(&$($mut)? returning.old);
                    visitor.definition(&$($mut)? returning.new);
                    $exprs(&$($mut)? returning.outputs, visitor);
                }
                for check in &$($mut)? self.view_checks {
                    visitor.expr(&$($mut)? check.condition);
                }
            }
        }

        impl Action {
            pub fn $walk(&$($mut)? self, visitor: &mut impl $Visitor) {
                fn assigned(assignments: &$($mut)? [Assignment], visitor: &mut impl $Visitor) {
                    for assignment in assignments {
                        visitor.expr(&$($mut)? assignment.value);
                    }
                }
                match self {
                    Action::Insert(insert) => {
                        visitor.query(&$($mut)? insert.rows);
                        if let Some(OnConflict { update: Some(update), .. }) = &$($mut)? insert.on_conflict {
                            visitor.definition(&$($mut)? update.excluded);
                            assigned(&$($mut)? update.assignments, visitor);
                            $exprs(&$($mut)? update.filter, visitor);
                        }
                    }
                    Action::Update(update) => {
                        for item in &$($mut)? update.from {
                            item.$walk(visitor);
                        }
                        $exprs(&$($mut)? update.filter, visitor);
                        assigned(&$($mut)? update.assignments, visitor);
                    }
                    Action::Delete(delete) => {
                        for item in &$($mut)? delete.using {
                            item.$walk(visitor);
                        }
                        $exprs(&$($mut)? delete.filter, visitor);
                    }
                    Action::Merge(merge) => {
                        merge.source.$walk(visitor);
                        visitor.expr(&$($mut)? merge.condition);
                        for clause in &$($mut)? merge.clauses {
                            $exprs(&$($mut)? clause.condition, visitor);
                            if let MergeAction::Insert(values) | MergeAction::Update(values) = &$($mut)? clause.action {
                                assigned(values, visitor);
                            }
                        }
                    }
                }
            }
        }

        fn $exprs<'a>(exprs: impl IntoIterator<Item = &'a $($mut)? Expr>, visitor: &mut impl $Visitor) {
            for expr in exprs {
                visitor.expr(expr);
            }
        }
    };
}

traversal!(Visitor, walk, walk_clauses, for_each_child, visit_all);
traversal!(VisitorMut, walk_mut, walk_clauses_mut, for_each_child_mut, visit_all_mut, mut);

/// Calls a function on every expression, each before its parts.
struct Each<F>(F);

impl<F: FnMut(&Expr)> Visitor for Each<F> {
    fn expr(&mut self, expr: &Expr) {
        self.0(expr);
        expr.walk(self);
    }
}

/// Calls a function on every expression, each after its parts, so that a replacement is not visited.
struct Rewrite<F>(F);

impl<F: FnMut(&mut Expr)> VisitorMut for Rewrite<F> {
    fn expr(&mut self, expr: &mut Expr) {
        expr.walk_mut(self);
        self.0(expr);
    }
}

#[derive(Default)]
struct Ids {
    defined: BTreeSet<SourceId>,
    used: BTreeSet<SourceId>,
}

impl Visitor for Ids {
    fn definition(&mut self, id: &SourceId) {
        self.defined.insert(*id);
    }

    fn reference(&mut self, id: &SourceId) {
        self.used.insert(*id);
    }
}

struct Renumber<F>(F);

impl<F: FnMut(SourceId) -> SourceId> VisitorMut for Renumber<F> {
    fn definition(&mut self, id: &mut SourceId) {
        *id = self.0(*id);
    }

    fn reference(&mut self, id: &mut SourceId) {
        *id = self.0(*id);
    }
}

macro_rules! whole_tree_methods {
    ($Node:ty, $visit:ident) => {
        impl $Node {
            /// Calls `f` on every expression within, subqueries included, each before its parts.
            pub fn for_each_expr(&self, f: impl FnMut(&Expr)) {
                Each(f).$visit(self);
            }

            /// Whether any expression within, subqueries included, passes the test.
            pub fn any_expr(&self, mut test: impl FnMut(&Expr) -> bool) -> bool {
                let mut found = false;
                self.for_each_expr(|expr| found = found || test(expr));
                found
            }

            /// Calls `f` on every expression within, subqueries included, each after its parts.
            pub fn rewrite(&mut self, f: impl FnMut(&mut Expr)) {
                Rewrite(f).$visit(self);
            }

            /// The sources and CTEs that it refers to but does not define.
            pub fn free_sources(&self) -> BTreeSet<SourceId> {
                let mut ids = Ids::default();
                ids.$visit(self);
                &ids.used - &ids.defined
            }

            /// The ids that it defines, at any depth.
            pub fn defined_sources(&self) -> BTreeSet<SourceId> {
                let mut ids = Ids::default();
                ids.$visit(self);
                ids.defined
            }

            /// Replaces every id, where it is defined and where it is used.
            pub fn renumber(&mut self, f: impl FnMut(SourceId) -> SourceId) {
                Renumber(f).$visit(self);
            }
        }
    };
}

whole_tree_methods!(Expr, expr);
whole_tree_methods!(Query, query);
