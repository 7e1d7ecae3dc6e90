//! `ON CONFLICT`, and finding the indexes that it means.

use spatedb_catalog::{Index, IndexKey};
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::logic::implies;
use spatedb_query::{ConflictUpdate, Expr, Oid, OnConflict, SourceId};

use super::target::Target;
use crate::bind_collation;
use crate::binder::Binder;
use crate::clause::Clause;
use crate::scope::Visible;

/// An element of a conflict target.
struct Element<'e> {
    expr: Expr,
    collation: Option<Oid>,
    operator_class: Option<&'e str>,
}

impl Element<'_> {
    fn matches(&self, key: &IndexKey) -> bool {
        self.expr.unlabelled() == key.expr.unlabelled()
            && self.collation.is_none_or(|collation| collation == key.collation)
            && self.operator_class.is_none_or(|class| match &key.operator_class {
                Some(known) => known == class,
                None => !class.ends_with("_pattern_ops"),
            })
    }
}

impl Binder<'_> {
    pub fn on_conflict(&mut self, target: &Target, clause: &ast::OnConflict) -> Result<OnConflict> {
        self.level_mut().scope = vec![Visible::new(target.entry.clone())];
        let ast::ConflictAction::Update { assignments, filter } = &clause.action else {
            return Ok(OnConflict { arbiters: self.arbiters(target, clause.target.as_ref())?, update: None });
        };
        if clause.target.is_none() {
            return Err(error!(
                SYNTAX_ERROR,
                "ON CONFLICT DO UPDATE requires inference specification or constraint name"
            )
            .hint("For example, ON CONFLICT (column_name).")
            .at(clause.at));
        }
        let excluded = self.new_source();
        let proposed = self.other_version(target, excluded, "excluded")?;
        let proposed = [Visible::new(self.add_entry(proposed))];
        // Errors in the statement's text come before the failure to find an index.
        let arbiters = self.arbiters(target, clause.target.as_ref());
        if arbiters.as_ref().is_err_and(|error| error.report().offset.is_some()) {
            return arbiters.map(|arbiters| OnConflict { arbiters, update: None });
        }
        self.level_mut().scope.extend(proposed);
        let assignments = self.assignments(target, assignments)?;
        let filter = self.filter(filter.as_ref(), Clause::Where, "WHERE")?;
        Ok(OnConflict { arbiters: arbiters?, update: Some(ConflictUpdate { excluded, assignments, filter }) })
    }

    fn arbiters(&mut self, target: &Target, written: Option<&ast::ConflictTarget>) -> Result<Vec<Oid>> {
        let catalog = self.catalog.clone();
        let unique = catalog.indexes(target.table.oid).filter(|(_, index)| index.unique);
        let arbiters: Vec<_> = match written {
            None => return Ok(Vec::new()),
            Some(ast::ConflictTarget::Constraint(ast::Ident { name, .. })) => {
                let constraint = catalog.constraints(target.table.oid).find(|constraint| constraint.name == *name);
                let constraint = constraint.ok_or_else(|| {
                    error!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", target.named.name)
                })?;
                let index = constraint.own_index().ok_or_else(|| {
                    error!(WRONG_OBJECT_TYPE, "constraint in ON CONFLICT clause has no associated index")
                })?;
                if target.named.oid == target.table.oid {
                    constraint.columns.iter().for_each(|&column| target.entry.mention(column));
                }
                unique.filter(|(relation, _)| relation.oid == index).collect()
            }
            Some(ast::ConflictTarget::Index { elements, predicate, at }) => {
                let elements = elements
                    .iter()
                    .map(|element| self.conflict_element(target, element, *at))
                    .collect::<Result<Vec<_>>>()?;
                let predicate = self
                    .filter(predicate.as_ref(), Clause::IndexPredicate, "WHERE")?
                    .map(|given| over_stored_row(given, target));
                unique.filter(|(_, index)| is_inferred(index, &elements, predicate.as_ref())).collect()
            }
        };
        if arbiters.is_empty() {
            return Err(error!(
                INVALID_COLUMN_REFERENCE,
                "there is no unique or exclusion constraint matching the ON CONFLICT specification"
            ));
        }
        let constraint = |index: &Index| catalog.get::<spatedb_catalog::Constraint>(index.constraint?);
        if arbiters.iter().any(|(_, index)| constraint(index).is_some_and(|constraint| constraint.deferrable)) {
            let message =
                "ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters";
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}"));
        }
        Ok(arbiters.into_iter().map(|(relation, _)| relation.oid).collect())
    }

    fn conflict_element<'e>(
        &mut self,
        target: &Target,
        element: &'e ast::IndexElement,
        at: usize,
    ) -> Result<Element<'e>> {
        for (present, what) in
            [(element.direction.is_some(), "ASC/DESC"), (element.nulls.is_some(), "NULLS FIRST/LAST")]
        {
            if present {
                return Err(error!(INVALID_COLUMN_REFERENCE, "{what} is not allowed in ON CONFLICT clause").at(at));
            }
        }
        let expr = self.in_clause(Clause::IndexKey, |this| match &element.key {
            ast::IndexKey::Column(column) => {
                this.expr(&ast::Expr::new(ast::ExprKind::Column(vec![column.name.clone()]), at))
            }
            ast::IndexKey::Expr(expr) => this.expr(expr),
        })?;
        let collation = element
            .collation
            .as_ref()
            .map(|name| bind_collation(self.resolver, spatedb_types::Type::TEXT, Some(name)))
            .transpose()?;
        let operator_class = element.operator_class.as_ref().map(|class| class.name.as_str());
        Ok(Element { expr: over_stored_row(expr, target), collation, operator_class })
    }
}

fn over_stored_row(mut expr: Expr, target: &Target) -> Expr {
    expr.renumber(|id| if id == target.source.id { SourceId::TABLE } else { id });
    expr
}

fn is_inferred(index: &Index, elements: &[Element], given: Option<&Expr>) -> bool {
    index.valid
        && elements.iter().all(|element| index.keys.iter().any(|key| element.matches(key)))
        && index
            .keys
            .iter()
            .all(|key| elements.iter().any(|element| element.expr.unlabelled() == key.expr.unlabelled()))
        && index.predicate.as_ref().is_none_or(|needed| given.is_some_and(|given| implies(given, needed)))
}
