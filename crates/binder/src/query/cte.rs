//! `WITH`.
//!
//! The items of `WITH RECURSIVE` may read each other in any order, so each is bound when it is first needed. That also
//! lists them so that each follows those it reads.

use std::collections::BTreeMap;
use std::rc::Rc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast;
use spatedb_query::{
    Body, Cte, Expr, FromItem, JoinKind, Query, SetOperator, Source, SourceColumn, SourceId, SourceKind, Visitor,
    VisitorMut, collation,
};
use spatedb_types::Type;

use super::from::{ColumnNotes, annotated_entry, apply_alias, too_many_aliases};
use super::traversal::Traversal;
use super::{Unknowns, set_operation, source_columns};
use crate::binder::{Binder, Near, too_complex};
use crate::expr::find_column;
use crate::scope::Entry;

/// How many items may be waiting on one that comes later in its list.
const MAX_OPEN: usize = 100;

pub(crate) struct CteEntry {
    pub id: SourceId,
    name: ast::Ident,
    aliases: Vec<String>,
    state: State,
    columns: Vec<SourceColumn>,
    notes: Vec<ColumnNotes>,
    traversal: Traversal,
    /// Where its recursive term reads it.
    self_references: Vec<usize>,
}

enum State {
    /// Not yet in scope.
    Later,
    /// In scope, and to be bound when it is needed.
    Pending(Rc<ast::Cte>),
    /// Being bound, at a place where it may not read itself.
    Open(Obstacle),
    RecursiveTerm,
    /// The number gives the order in which items were finished.
    Bound(Box<Cte>, SourceId),
}

#[derive(Clone, Copy)]
enum Obstacle {
    Writes,
    NotUnion,
    NonRecursiveTerm,
}

impl Binder<'_> {
    /// Binds a statement in a level of its own, under its `WITH`.
    pub fn with_level(
        &mut self,
        with: Option<&ast::With>,
        bind: impl FnOnce(&mut Self) -> Result<Query>,
    ) -> Result<Query> {
        self.push_level();
        if let Some(with) = with {
            self.with_clause(with)?;
        }
        let mut query = bind(self)?;
        let bound =
            |entry: CteEntry| if let State::Bound(cte, order) = entry.state { Some((order, *cte)) } else { None };
        let ctes: BTreeMap<_, _> =
            self.levels.pop().into_iter().flat_map(|level| level.ctes).filter_map(bound).collect();
        query.ctes.splice(..0, ctes.into_values());
        Ok(query)
    }

    fn with_clause(&mut self, with: &ast::With) -> Result<()> {
        for cte in &with.ctes {
            self.charge_link()?;
            if self.level().ctes.iter().any(|earlier| earlier.name.name == cte.name.name) {
                return Err(error!(DUPLICATE_ALIAS, "WITH query name \"{}\" specified more than once", cte.name.name)
                    .at(cte.name.at));
            }
            let entry = CteEntry {
                id: self.new_source(),
                name: cte.name.clone(),
                aliases: cte.columns.iter().map(|column| column.name.clone()).collect(),
                state: if with.recursive { State::Pending(Rc::new(cte.clone())) } else { State::Later },
                columns: Vec::new(),
                notes: Vec::new(),
                traversal: Traversal::default(),
                self_references: Vec::new(),
            };
            self.level_mut().ctes.push(entry);
        }
        for (index, cte) in with.ctes.iter().enumerate() {
            let entry = &self.level().ctes[index];
            if !matches!(entry.state, State::Bound(..)) {
                self.bind_cte(entry.id, cte)?;
            }
        }
        Ok(())
    }

    fn cte_mut(&mut self, id: SourceId) -> &mut CteEntry {
        let level = self.level_of(id);
        self.levels[level].ctes.iter_mut().find(|cte| cte.id == id).expect("the item is in the level that defines it")
    }

    /// Binds an item of the innermost level.
    fn bind_cte(&mut self, id: SourceId, cte: &ast::Cte) -> Result<()> {
        let obstacle = match &cte.statement {
            ast::Statement::Query(query) => match query.body {
                ast::QueryBody::SetOperation { op: ast::SetOperator::Union, .. } => Obstacle::NonRecursiveTerm,
                _ => Obstacle::NotUnion,
            },
            _ if self.levels.len() > 1 => {
                let message = "WITH clause containing a data-modifying statement must be at the top level";
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(cte.name.at));
            }
            _ => Obstacle::Writes,
        };
        let may_recurse = matches!(self.cte_mut(id).state, State::Pending(_));
        if may_recurse {
            self.cte_mut(id).state = State::Open(obstacle);
        }
        self.cte_mut(id).traversal = self.traversal(cte)?;
        self.open_ctes.push(id);
        let query = match (&cte.statement, obstacle) {
            (ast::Statement::Query(query), Obstacle::NonRecursiveTerm) if may_recurse => {
                let bound =
                    self.with_level(query.with.as_ref(), |this| this.query_body(query, Unknowns::AsText, Some(id)))?;
                self.check_recursion(id, &bound)?;
                bound
            }
            (statement, _) => self.statement(statement)?,
        };
        self.open_ctes.pop();
        self.describe_cte(id, &query)?;
        let query = self.add_traversal(id, query)?;
        let order = self.new_source();
        let entry = self.cte_mut(id);
        let (name, column_aliases, recursive) =
            (entry.name.name.clone(), entry.aliases.clone(), !entry.self_references.is_empty());
        let bound = Cte { id, name, column_aliases, query, recursive, materialized: cte.materialized, references: 0 };
        entry.state = State::Bound(Box::new(bound), order);
        Ok(())
    }

    fn add_traversal(&mut self, id: SourceId, query: Query) -> Result<Query> {
        let entry = self.cte_mut(id);
        let traversal = std::mem::take(&mut entry.traversal);
        if traversal.columns.is_empty() {
            return Ok(query);
        }
        if entry.self_references.is_empty() {
            return Err(error!(SYNTAX_ERROR, "WITH query is not recursive").at(entry.name.at));
        }
        let names: Vec<_> = entry.columns.iter().map(|column| column.name.clone()).collect();
        let query = self.traverse(&traversal, id, &names, query)?;
        self.describe_cte(id, &query)?;
        Ok(query)
    }

    fn describe_cte(&mut self, id: SourceId, query: &Query) -> Result<()> {
        let notes = self.column_notes(query);
        let entry = self.cte_mut(id);
        (entry.columns, entry.notes) = (source_columns(query), notes);
        if entry.aliases.len() > entry.columns.len() {
            return Err(too_many_aliases("WITH query", &entry.name.name, entry.columns.len(), entry.aliases.len())
                .at(entry.name.at));
        }
        entry.columns.iter_mut().zip(&entry.aliases).for_each(|(column, alias)| column.name.clone_from(alias));
        Ok(())
    }

    /// From here on the item may read itself, with the column types of its non-recursive term.
    pub(super) fn begin_recursive_term(&mut self, id: SourceId, first_term: &Query) -> Result<()> {
        self.describe_cte(id, first_term)?;
        let entry = self.cte_mut(id);
        for column in entry.columns.iter_mut().filter(|column| column.ty == Type::UNKNOWN) {
            (column.ty, column.collation) = (Type::TEXT, collation::DEFAULT);
        }
        entry.state = State::RecursiveTerm;
        Ok(())
    }

    /// The item in scope that a table's name means, if any.
    pub(super) fn read_cte(
        &mut self,
        name: &ast::QualifiedName,
        alias: Option<&ast::Alias>,
    ) -> Result<Option<(Source, Entry)>> {
        let mut items = self.levels.iter().rev().flat_map(|level| &level.ctes);
        let Some(found) = items.find(|cte| cte.name.name == name.name && !matches!(cte.state, State::Later)) else {
            return Ok(None);
        };
        let cte = found.id;
        if let State::Pending(definition) = &found.state {
            let definition = definition.clone();
            if self.open_ctes.len() > MAX_OPEN {
                return Err(too_complex());
            }
            let inner_levels = self.levels.split_off(self.level_of(cte) + 1);
            self.bind_cte(cte, &definition)?;
            self.levels.extend(inner_levels);
        }
        let recursive = self.note_reference(cte, name.at)?;
        let id = self.new_source();
        let found = self.cte_mut(cte);
        let mut source = Source {
            id,
            kind: SourceKind::Cte { cte, recursive },
            alias: None,
            columns: found.columns.clone(),
            lateral: false,
        };
        apply_alias(&mut source, alias)?;
        // Only the recursive term finds any, and it must not pass them on with `*`.
        source.columns.extend_from_slice(&found.traversal.columns);
        let mut entry =
            annotated_entry(&source, Some(alias.map_or(&name.name, |alias| &alias.name.name).clone()), &found.notes);
        entry.columns[found.columns.len()..].iter_mut().for_each(|column| column.starred = false);
        Ok(Some((source, entry)))
    }

    /// Checks that an item can be read here, and says whether that is from its own recursive term.
    fn note_reference(&mut self, cte: SourceId, at: usize) -> Result<bool> {
        let mut opened_since = self.open_ctes.iter().rev().take_while(|&&open| open != cte);
        let through_sibling = opened_since.any(|&open| self.level_of(open) == self.level_of(cte));
        let entry = self.cte_mut(cte);
        let name = &entry.name.name;
        match &entry.state {
            State::Bound(bound, _) => match &bound.query.body {
                Body::Modify(modify) if modify.returning.is_none() => {
                    Err(error!(FEATURE_NOT_SUPPORTED, "WITH query \"{name}\" does not have a RETURNING clause").at(at))
                }
                _ => Ok(false),
            },
            _ if through_sibling => {
                Err(error!(FEATURE_NOT_SUPPORTED, "mutual recursion between WITH items is not implemented")
                    .at(entry.name.at))
            }
            State::Open(Obstacle::Writes) => {
                Err(error!(INVALID_RECURSION, "recursive query \"{name}\" must not contain data-modifying statements")
                    .at(entry.name.at))
            }
            State::Open(Obstacle::NotUnion) => {
                let form = "non-recursive-term UNION [ALL] recursive-term";
                Err(error!(INVALID_RECURSION, "recursive query \"{name}\" does not have the form {form}")
                    .at(entry.name.at))
            }
            State::Open(Obstacle::NonRecursiveTerm) => {
                Err(misplaced_reference(name, "within its non-recursive term", at))
            }
            State::RecursiveTerm | State::Later | State::Pending(_) => {
                entry.self_references.push(at);
                Ok(true)
            }
        }
    }

    pub(super) fn explain_later_cte(&self, name: &ast::QualifiedName, error: Error) -> Error {
        let is_later = self.levels.iter().flat_map(|level| &level.ctes).any(|cte| cte.name.name == name.name);
        if !is_later || name.schema.is_some() || error.state() != SqlState::UNDEFINED_TABLE {
            return error;
        }
        error
            .detail(format!(
                "There is a WITH item named \"{}\", but it cannot be referenced from this part of the query.",
                name.name
            ))
            .hint("Use WITH RECURSIVE, or re-order the WITH items to remove forward references.")
    }

    fn check_recursion(&mut self, id: SourceId, query: &Query) -> Result<()> {
        let catalog = self.catalog.clone();
        let entry = &*self.cte_mut(id);
        let name = &entry.name.name;
        let Some(&at) = entry.self_references.first() else { return Ok(()) };
        let unimplemented = [
            ("ORDER BY", !query.order_by.is_empty()),
            ("OFFSET", query.offset.is_some()),
            ("LIMIT", query.limit.is_some()),
        ];
        if let Some((clause, _)) = unimplemented.into_iter().find(|&(_, present)| present) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "{clause} in a recursive query is not implemented"));
        }
        let mut placement = Placement { entry, at, within: None, error: None };
        placement.query(query);
        placement.error.map_or(Ok(()), Err)?;
        if let Some(&again) = entry.self_references.get(1) {
            return Err(misplaced_reference(name, "more than once", again));
        }
        let mut columns = entry.columns.iter().zip(&query.columns).enumerate();
        let Some((index, (first, overall))) = columns.find(|(_, (first, overall))| first.ty != overall.ty) else {
            return Ok(());
        };
        let [first, overall] =
            [first.ty, overall.ty].map(|ty| ty.full_name(&|oid| Some(catalog.user_type(oid)?.name.clone())));
        let number = index + 1;
        Err(error!(
            DATATYPE_MISMATCH,
            "recursive query \"{name}\" column {number} has type {first} in non-recursive term but type {overall} overall"
        )
        .hint("Cast the output of the non-recursive term to the correct type.")
        .near(set_operation::position(query, index)))
    }
}

fn misplaced_reference(name: &str, place: &str, at: usize) -> Error {
    error!(INVALID_RECURSION, "recursive reference to query \"{name}\" must not appear {place}").at(at)
}

/// Checks that more rows from the previous round can only give more rows in the next.
struct Placement<'e> {
    entry: &'e CteEntry,
    at: usize,
    /// The enclosing construct that would break that.
    within: Option<&'static str>,
    error: Option<Error>,
}

impl Placement<'_> {
    fn inside(&mut self, construct: Option<&'static str>, visit: impl FnOnce(&mut Self)) {
        let outer = self.within;
        self.within = construct.or(outer);
        visit(self);
        self.within = outer;
    }

    fn is_reference(&self, source: &Source) -> bool {
        matches!(source.kind, SourceKind::Cte { cte, .. } if cte == self.entry.id)
    }

    fn item(&mut self, item: &FromItem) {
        match item {
            FromItem::Source(source) => self.source(source),
            FromItem::Join(join) => {
                let nullable =
                    |kind| (join.kind == kind || join.kind == JoinKind::Full).then_some("within an outer join");
                self.inside(nullable(JoinKind::Right), |this| this.item(&join.left));
                self.inside(nullable(JoinKind::Left), |this| this.item(&join.right));
                join.condition.iter().for_each(|condition| self.expr(condition));
            }
        }
    }
}

impl Visitor for Placement<'_> {
    fn expr(&mut self, expr: &Expr) {
        self.inside(Some("within a subquery"), |this| expr.walk(this));
    }

    fn source(&mut self, source: &Source) {
        if let Some(place) = self.within.filter(|_| self.is_reference(source)) {
            self.error.get_or_insert(misplaced_reference(&self.entry.name.name, place, self.at));
        }
        source.walk(self);
    }

    fn query(&mut self, query: &Query) {
        query.ctes.iter().for_each(|cte| self.query(&cte.query));
        query.offset.iter().chain(&query.limit).for_each(|count| self.expr(count));
        match &query.body {
            Body::SetOperation(operation) => {
                let (left, right) = match operation.operator {
                    SetOperator::Intersect if operation.all => (Some("within INTERSECT"), Some("within INTERSECT")),
                    SetOperator::Except => (operation.all.then_some("within EXCEPT"), Some("within EXCEPT")),
                    SetOperator::Union | SetOperator::Intersect => (None, None),
                };
                self.inside(left, |this| this.query(&operation.left));
                self.inside(right, |this| this.query(&operation.right));
            }
            Body::Select(select) => {
                select.from.iter().for_each(|item| self.item(item));
                select.walk_clauses(self);
                let reads_it = select.from.iter().flat_map(FromItem::sources).any(|source| self.is_reference(source));
                if let Some(grouping) =
                    select.grouping.as_ref().filter(|grouping| reads_it && !grouping.aggregates.is_empty())
                {
                    let at = find_column(&select.outputs.iter().collect::<Vec<_>>(), grouping.aggregate_source);
                    let error = error!(
                        INVALID_RECURSION,
                        "aggregate functions are not allowed in a recursive query's recursive term"
                    );
                    self.error.get_or_insert(error.near(at.unwrap_or_default()));
                }
            }
            Body::Values(values) => values.walk(self),
            Body::Modify(modify) => modify.walk(self),
        }
    }
}

/// Fills in [`Cte::references`], which copying expressions and expanding views may change until binding is done.
pub(crate) fn count_cte_references(query: &mut Query) {
    struct Counter(BTreeMap<SourceId, u32>);

    impl VisitorMut for Counter {
        fn query(&mut self, query: &mut Query) {
            query.walk_mut(self);
            query.ctes.iter_mut().for_each(|cte| cte.references = self.0.remove(&cte.id).unwrap_or(0));
        }

        fn source(&mut self, source: &mut Source) {
            if let SourceKind::Cte { cte, recursive: false } = source.kind {
                *self.0.entry(cte).or_default() += 1;
            }
            source.walk_mut(self);
        }
    }

    Counter(BTreeMap::new()).query(query);
}
