//! The state of binding one statement.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use spatedb_catalog::Catalog;
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind, Oid, Position, Query, SourceId};
use spatedb_types::Type;

use crate::clause::Clause;
use crate::parameters::ParameterTypes;
use crate::privileges::Needs;
use crate::query::Unknowns;
use crate::scope::{Entry, Level};
use crate::{Bound, Parameters, Resolver};

/// `BETWEEN`, `IN` and views copy trees, so nesting them multiplies. This bounds the nodes that copying may add.
const MAX_COPIED_NODES: usize = 2_000_000;

/// Lists in the text that become chains in the tree (set operations, recursive `WITH` items, assignments to parts of a
/// column) escape the parser's limit on height. This bounds their links, over the whole statement.
const MAX_CHAIN_LINKS: usize = 4000;

pub(crate) struct Binder<'a> {
    pub resolver: &'a mut dyn Resolver,
    pub catalog: Arc<Catalog>,
    /// The queries that enclose the place being bound, outermost first.
    pub levels: Vec<Level>,
    /// Indexed by [`SourceId`].
    sources: Vec<SourceInfo>,
    pub parameters: ParameterTypes,
    /// The type of `VALUE`, in a domain's check.
    pub domain_value: Option<Type>,
    /// The `WITH` items whose queries are being bound, outermost first.
    pub open_ctes: Vec<SourceId>,
    /// Whether the tree is to be stored, and so printed back as SQL.
    pub is_stored: bool,
    pub needs: Needs,
    locks: Vec<(Oid, LockMode)>,
    copied_nodes: usize,
    chain_links: usize,
}

struct SourceInfo {
    /// The position in [`Binder::levels`] of the query that defines it.
    level: usize,
    entry: Option<Rc<Entry>>,
}

impl<'a> Binder<'a> {
    pub fn new(resolver: &'a mut dyn Resolver, parameters: Parameters) -> Self {
        Self {
            catalog: resolver.catalog(),
            resolver,
            levels: Vec::new(),
            sources: vec![SourceInfo { level: 0, entry: None }],
            parameters: ParameterTypes::new(parameters),
            domain_value: None,
            open_ctes: Vec::new(),
            is_stored: false,
            needs: Needs::default(),
            locks: Vec::new(),
            copied_nodes: 0,
            chain_links: 0,
        }
    }

    pub fn statement(&mut self, statement: &ast::Statement) -> Result<Query> {
        match statement {
            ast::Statement::Query(query) => self.query(query, Unknowns::AsText),
            ast::Statement::Insert(insert) => self.with_level(insert.with.as_ref(), |this| this.insert(insert)),
            ast::Statement::Update(update) => self.with_level(update.with.as_ref(), |this| this.update(update)),
            ast::Statement::Delete(delete) => self.with_level(delete.with.as_ref(), |this| this.delete(delete)),
            ast::Statement::Merge(merge) => self.with_level(merge.with.as_ref(), |this| this.merge(merge)),
            _ => Err(Error::unsupported("a utility statement in this place")),
        }
    }

    pub fn finish(mut self, mut query: Query) -> Result<Bound> {
        self.expand_views(&mut query)?;
        crate::query::count_cte_references(&mut query);
        let parameter_types = self.parameters.finish(&query)?;
        let refusal = self.needs.check(&self.catalog, self.resolver.current_role(), &query).err();
        Ok(Bound { query, parameter_types, locks: self.locks, refusal })
    }

    pub fn level(&self) -> &Level {
        self.levels.last().expect("a level is open")
    }

    pub fn level_mut(&mut self) -> &mut Level {
        self.levels.last_mut().expect("a level is open")
    }

    pub fn push_level(&mut self) {
        let (level, first) = (self.levels.len(), self.sources.len() as u32);
        self.sources.extend([SourceInfo { level, entry: None }, SourceInfo { level, entry: None }]);
        self.levels.push(Level::new(SourceId(first), SourceId(first + 1)));
    }

    pub fn in_clause<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.level_mut().clause, clause);
        let bound = bind(self)?;
        self.level_mut().clause = outer;
        Ok(bound)
    }

    pub fn new_source(&mut self) -> SourceId {
        self.sources.push(SourceInfo { level: self.levels.len().saturating_sub(1), entry: None });
        SourceId(self.sources.len() as u32 - 1)
    }

    /// The position in [`Binder::levels`] of the query that defines a source.
    pub fn level_of(&self, source: SourceId) -> usize {
        self.sources[source.0 as usize].level
    }

    pub fn entry_of(&self, source: SourceId) -> Option<&Rc<Entry>> {
        self.sources.get(source.0 as usize)?.entry.as_ref()
    }

    /// Makes an entry part of the current query, though not yet visible in it.
    pub fn add_entry(&mut self, entry: Entry) -> Rc<Entry> {
        let entry = Rc::new(entry);
        if let Some(source) = entry.source {
            self.sources[source.0 as usize].entry = Some(entry.clone());
        }
        self.level_mut().entries.push(entry.clone());
        entry
    }

    /// Locks a relation, and notes that the statement needs the lock.
    pub fn lock(&mut self, relation: Oid, mode: LockMode) -> Result<()> {
        if !self.locks.iter().any(|&(held, held_mode)| held == relation && held_mode >= mode) {
            self.resolver.lock_relation(relation, mode)?;
            self.note_lock(relation, mode);
        }
        Ok(())
    }

    /// Of the three modes that statements take, each conflicts with all that the weaker ones do.
    pub fn note_lock(&mut self, relation: Oid, mode: LockMode) {
        self.catalog = self.resolver.catalog();
        match self.locks.iter_mut().find(|(held, _)| *held == relation) {
            Some((_, held_mode)) => *held_mode = mode.max(*held_mode),
            None => self.locks.push((relation, mode)),
        }
    }

    pub fn type_name(&self, ty: Type) -> String {
        self.catalog.type_name(ty)
    }

    /// A second use of an expression. Its subqueries get ids of their own.
    pub fn copy(&mut self, expr: &Expr) -> Result<Expr> {
        if let ExprKind::Param(index) = expr.kind {
            return Ok(self.parameter_expr(index, expr.at));
        }
        let mut nodes = 0;
        expr.for_each_expr(|_| nodes += 1);
        self.charge_copy(nodes)?;
        let mut copy = expr.clone();
        if nodes > 1 || matches!(expr.kind, ExprKind::Subquery(_)) {
            let fresh = self.fresh_ids(copy.defined_sources());
            copy.renumber(|id| fresh.get(&id).copied().unwrap_or(id));
            for (old, new) in fresh {
                if let Some(&role) = self.needs.lent.get(&old) {
                    self.needs.lent.insert(new, role);
                }
            }
        }
        Ok(copy)
    }

    pub fn fresh_ids(&mut self, ids: impl IntoIterator<Item = SourceId>) -> BTreeMap<SourceId, SourceId> {
        ids.into_iter().map(|id| (id, self.new_source())).collect()
    }

    pub fn charge_copy(&mut self, nodes: usize) -> Result<()> {
        self.copied_nodes += nodes;
        if self.copied_nodes > MAX_COPIED_NODES { Err(too_complex()) } else { Ok(()) }
    }

    pub fn charge_link(&mut self) -> Result<()> {
        self.chain_links += 1;
        if self.chain_links > MAX_CHAIN_LINKS { Err(too_complex()) } else { Ok(()) }
    }
}

pub(crate) fn too_complex() -> Error {
    error!(STATEMENT_TOO_COMPLEX, "statement is too complex")
}

/// Points an error at a bound expression.
pub(crate) trait Near {
    #[must_use]
    fn near(self, position: Position) -> Self;
}

impl Near for Error {
    fn near(self, position: Position) -> Self {
        match position.offset() {
            Some(offset) => self.at(offset),
            None => self,
        }
    }
}
