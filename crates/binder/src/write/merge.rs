//! `MERGE`.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Action, Expr, Merge, MergeAction, MergeClause, MergeMatch, Query};

use super::insert::remove_defaults;
use super::target::{Command, Target};
use crate::binder::Binder;
use crate::clause::Clause;
use crate::query::note_null_extended;
use crate::scope::Visible;

impl Binder<'_> {
    pub fn merge(&mut self, merge: &ast::Merge) -> Result<Query> {
        if merge.with.as_ref().is_some_and(|with| with.recursive) {
            return Err(error!(SYNTAX_ERROR, "WITH RECURSIVE is not supported for MERGE statement"));
        }
        check_reachable(&merge.clauses)?;
        let target = self.target(&merge.table, Command::Merge)?;
        let source = self.item(&merge.source)?;
        if source.entry.name == target.entry.name {
            return Err(error!(DUPLICATE_ALIAS, "name \"{}\" specified more than once", source.entry.display_name())
                .detail("The name is used both as MERGE target table and data source."));
        }
        let target_scope = vec![Visible::new(target.entry.clone())];
        let both = [source.scope.clone(), target_scope.clone()].concat();
        self.level_mut().scope = both.clone();
        let on = self.filter(Some(&merge.on), Clause::Join, "JOIN/ON")?;
        let condition = Expr::and(self.within_views(&target, on)?);
        if merge.clauses.iter().any(|clause| clause.when == ast::MergeMatch::NotMatchedBySource) {
            note_null_extended(&source.tree, &source.scope);
        }
        let returning = self.returning(&target, merge.returning.as_ref(), Clause::MergeReturning)?;
        let mut clauses = Vec::new();
        for clause in &merge.clauses {
            let (when, scope) = match clause.when {
                ast::MergeMatch::Matched => (MergeMatch::Matched, &both),
                ast::MergeMatch::NotMatchedBySource => (MergeMatch::NotMatchedBySource, &target_scope),
                ast::MergeMatch::NotMatchedByTarget => (MergeMatch::NotMatchedByTarget, &source.scope),
            };
            self.level_mut().scope.clone_from(scope);
            clauses.push(self.merge_clause(&target, when, clause)?);
        }
        Ok(target.statement(Action::Merge(Merge { source: source.tree, condition, clauses }), returning))
    }

    fn merge_clause(&mut self, target: &Target, when: MergeMatch, clause: &ast::MergeClause) -> Result<MergeClause> {
        let mut condition = self.filter(clause.condition.as_ref(), Clause::MergeWhen, "WHEN")?;
        if when == MergeMatch::NotMatchedBySource && !target.view_filters.is_empty() {
            // The rows that a view hides match nothing, and must be left alone.
            let visible = Expr::and(self.within_views(target, condition)?);
            condition = Some(self.copy(&visible)?);
        }
        let action = match &clause.action {
            ast::MergeAction::Nothing => MergeAction::Nothing,
            ast::MergeAction::Delete => MergeAction::Delete,
            ast::MergeAction::Update(assignments) => MergeAction::Update(self.assignments(target, assignments)?),
            ast::MergeAction::Insert { columns, overriding, values } => {
                let row = values.as_deref().unwrap_or_default();
                let mut values =
                    self.in_clause(Clause::Values, |this| this.inserted_values(target, columns, *overriding, row))?;
                remove_defaults(&mut values);
                values.sort_by_key(|assignment| assignment.column);
                MergeAction::Insert(values)
            }
        };
        Ok(MergeClause { when, condition, action })
    }
}

fn check_reachable(clauses: &[ast::MergeClause]) -> Result<()> {
    let mut closed = Vec::new();
    for clause in clauses {
        if closed.contains(&clause.when) {
            return Err(error!(SYNTAX_ERROR, "unreachable WHEN clause specified after unconditional WHEN clause"));
        }
        if clause.condition.is_none() {
            closed.push(clause.when);
        }
    }
    Ok(())
}
