//! Dropping objects together with what depends on them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use spatedb_engine::{Durability, LockMode, LockScope, LockTag, Session, Wait};
use spatedb_error::Result;

use crate::*;

/// Everything that goes when some objects are dropped.
pub struct Removal {
    /// Each after the one that it depends on.
    pub victims: Vec<Victim>,
}

pub struct Victim {
    pub address: Address,
    /// What it depends on, if only `CASCADE` takes it.
    pub cascades_from: Option<Address>,
}

impl Removal {
    /// Searches depth first, from the newest dependent to the oldest, which gives the order of PostgreSQL's messages.
    fn plan(catalog: &Catalog, targets: &[Address]) -> Self {
        enum Step {
            Enter(Address, Option<Address>),
            Leave(Address),
        }
        let mut order = Vec::new();
        let mut causes = BTreeMap::new();
        let mut silent: HashSet<Address> = targets.iter().copied().collect();
        let mut steps: Vec<Step> = targets.iter().rev().map(|&target| Step::Enter(target, None)).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Leave(address) => order.push(address),
                Step::Enter(address, _) if causes.contains_key(&address) => {}
                Step::Enter(address, cause) => {
                    causes.insert(address, cause);
                    steps.push(Step::Leave(address));
                    for (dependent, kind) in direct_dependents(catalog, address) {
                        silent.extend((kind != DependencyKind::Normal).then_some(dependent));
                        steps.push(Step::Enter(dependent, Some(address)));
                    }
                }
            }
        }
        let covered = |address: &Address| match address.part {
            Part::Whole => false,
            Part::Default(column) if causes.contains_key(&Address::column(address.oid, column)) => true,
            _ => causes.contains_key(&Address::whole(address.oid)),
        };
        let victims = order
            .into_iter()
            .rev()
            .filter(|address| !covered(address))
            .map(|address| Victim { address, cascades_from: causes[&address].filter(|_| !silent.contains(&address)) });
        Self { victims: victims.collect() }
    }
}

/// What must go with `address`, and how, oldest first.
fn direct_dependents(catalog: &Catalog, address: Address) -> Vec<(Address, DependencyKind)> {
    let mut found = Vec::new();
    for object in catalog.dependents(address.oid) {
        for dependency in object.dependencies() {
            let referenced = dependency.referenced;
            if referenced == address || (referenced.oid == address.oid && address.part == Part::Whole) {
                found.push((smallest_droppable(object, dependency), dependency.kind));
            }
        }
    }
    // PostgreSQL makes a column's sequence before its table's other parts.
    found.sort_by_key(|(dependent, _)| catalog.relation(dependent.oid).is_none_or(|found| found.sequence().is_none()));
    found
}

/// A view cannot lose a column, a generated column its expression, or a constraint its index.
fn smallest_droppable(object: &Object, dependency: Dependency) -> Address {
    let part = dependency.dependent;
    let Object::Relation(relation) = object else { return Address::whole(object.oid()) };
    match (&relation.kind, part) {
        (RelationKind::Index(Index { constraint: Some(constraint), .. }), _)
            if *constraint != dependency.referenced.oid =>
        {
            Address::whole(*constraint)
        }
        (RelationKind::View(_), Part::Column(_)) => Address::whole(relation.oid),
        (_, Part::Default(column)) if relation.columns[usize::from(column)].generated_expr().is_some() => {
            Address::column(relation.oid, column)
        }
        _ => Address { oid: relation.oid, part },
    }
}

/// The relations whose users must be out of the way when the object goes.
fn affected_relations(catalog: &Catalog, oid: Oid) -> Vec<Oid> {
    match catalog.object(oid) {
        Some(Object::Relation(relation)) => {
            relation.index().map(|index| index.table).into_iter().chain([oid]).collect()
        }
        Some(Object::Constraint(constraint)) if catalog.relation(constraint.parent).is_some() => {
            [constraint.parent].into_iter().chain(constraint.foreign_key().map(|key| key.referenced_table)).collect()
        }
        _ => Vec::new(),
    }
}

impl CatalogSession {
    /// Finds and locks all that would go with the targets. Once that is locked, nothing new can come to depend on it.
    pub fn plan_removal(&mut self, session: &mut Session, targets: &[Address]) -> Result<Removal> {
        loop {
            let catalog = self.refresh(session).clone();
            let removal = Removal::plan(&catalog, targets);
            for Victim { address, .. } in &removal.victims {
                for relation in affected_relations(&catalog, address.oid) {
                    let tag = LockTag::Relation(relation);
                    session.lock(tag, LockMode::AccessExclusive, LockScope::Transaction, Wait::Block)?;
                }
                self.lock_object(session, address.oid, LockMode::AccessExclusive)?;
            }
            let now = self.refresh(session);
            if Arc::ptr_eq(now, &catalog) {
                return Ok(removal);
            }
            let again = Removal::plan(now, targets);
            if again.victims.iter().map(|victim| victim.address).eq(removal.victims.iter().map(|victim| victim.address))
            {
                return Ok(again);
            }
        }
    }

    pub fn carry_out(&mut self, session: &mut Session, removal: &Removal) -> Result<()> {
        for &Victim { address: Address { oid, part }, .. } in removal.victims.iter().rev() {
            match part {
                Part::Whole => self.remove(session, oid)?,
                Part::Column(column) => self.drop_column(session, oid, column)?,
                Part::Default(column) => {
                    self.update(session, oid, |table: &mut Relation| table.columns[usize::from(column)].default = None)?
                }
            }
        }
        Ok(())
    }

    /// Drops all that is in a temporary schema, and the schema.
    pub fn drop_temporary_schema(&mut self, session: &mut Session, schema: Oid) -> Result<()> {
        let removal = self.plan_removal(session, &[Address::whole(schema)])?;
        self.carry_out(session, &removal)
    }

    /// Drops the temporary objects that a crash left behind.
    pub(crate) fn drop_orphans(&mut self, session: &mut Session) -> Result<()> {
        for schema in self.catalog().clone().all::<Schema>().filter(|schema| schema.temporary) {
            self.drop_temporary_schema(session, schema.oid)?;
        }
        self.commit(session, Durability::Synchronous)
    }

    fn drop_column(&mut self, session: &mut Session, relation: Oid, position: u16) -> Result<()> {
        self.update(session, relation, |relation: &mut Relation| {
            let column = &mut relation.columns[usize::from(position)];
            let name = format!("........pg.dropped.{}........", position + 1);
            *column = Column { dropped: true, ..Column::new(name, column.ty.base(), column.collation) };
        })
    }
}
