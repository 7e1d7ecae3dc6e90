//! `FOR UPDATE` and its kin.

use spatedb_catalog::RelationKind;
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{
    Body, Distinct, FromItem, JoinKind, LockStrength, LockWait, Query, RowLocking, Select, Source, SourceId, SourceKind,
};

use super::grouping::collect_set_calls;
use crate::binder::Binder;

fn strength(strength: ast::LockStrength) -> LockStrength {
    match strength {
        ast::LockStrength::KeyShare => LockStrength::KeyShare,
        ast::LockStrength::Share => LockStrength::Share,
        ast::LockStrength::NoKeyUpdate => LockStrength::NoKeyUpdate,
        ast::LockStrength::Update => LockStrength::Update,
    }
}

fn words(strength: LockStrength) -> &'static str {
    match strength {
        LockStrength::KeyShare => "FOR KEY SHARE",
        LockStrength::Share => "FOR SHARE",
        LockStrength::NoKeyUpdate => "FOR NO KEY UPDATE",
        LockStrength::Update => "FOR UPDATE",
    }
}

pub(super) fn not_allowed(written: ast::LockStrength, construct: &str) -> Error {
    match construct {
        "VALUES" => cannot_apply(strength(written), construct),
        _ => not_allowed_with(strength(written), construct),
    }
}

fn not_allowed_with(strength: LockStrength, construct: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "{} is not allowed with {construct}", words(strength))
}

fn cannot_apply(strength: LockStrength, what: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "{} cannot be applied to {what}", words(strength))
}

impl Binder<'_> {
    pub(super) fn locking_clause(&mut self, select: &mut Select, clause: &ast::LockingClause) -> Result<()> {
        let strength = strength(clause.strength);
        let wait = match clause.wait {
            ast::LockWait::Block => LockWait::Block,
            ast::LockWait::SkipLocked => LockWait::SkipLocked,
            ast::LockWait::NoWait => LockWait::NoWait,
        };
        check_lockable(select, strength)?;
        let named = clause
            .relations
            .iter()
            .map(|name| self.locked_source(select, name, strength))
            .collect::<Result<Vec<_>>>()?;
        self.lock_sources(select, &named, strength, wait)
    }

    fn locked_source(&self, select: &Select, name: &ast::QualifiedName, strength: LockStrength) -> Result<SourceId> {
        let words = words(strength);
        if name.schema.is_some() {
            return Err(error!(SYNTAX_ERROR, "{words} must specify unqualified relation names").at(name.at));
        }
        let Some(entry) = self.level().entries.iter().find(|entry| entry.name.as_ref() == Some(&name.name)) else {
            return Err(error!(
                UNDEFINED_TABLE,
                "relation \"{}\" in {words} clause not found in FROM clause", name.name
            )
            .at(name.at));
        };
        let what = match select.from.iter().flat_map(FromItem::sources).find(|source| Some(source.id) == entry.source) {
            Some(Source { id, kind: SourceKind::Relation(_) | SourceKind::Subquery(_), .. }) => return Ok(*id),
            Some(Source { kind: SourceKind::Cte { .. }, .. }) => "a WITH query",
            Some(Source { kind: SourceKind::Functions { .. }, .. }) => "a function",
            None => "a join",
        };
        Err(cannot_apply(strength, what).at(name.at))
    }

    /// Locks the rows of the named sources, or of all if none is named.
    fn lock_sources(
        &mut self,
        select: &mut Select,
        named: &[SourceId],
        strength: LockStrength,
        wait: LockWait,
    ) -> Result<()> {
        let filtered = select.filter.as_ref().map(|filter| filter.free_sources()).unwrap_or_default();
        let mut sources = Vec::new();
        select.from.iter_mut().for_each(|item| sources_with_nullability(item, false, &mut sources));
        for (source, nullable) in
            sources.into_iter().filter(|(source, _)| named.is_empty() || named.contains(&source.id))
        {
            match &mut source.kind {
                SourceKind::Cte { .. } | SourceKind::Functions { .. } => {}
                // A condition on the source may yet make the join an inner one.
                _ if nullable && !filtered.contains(&source.id) => {
                    return Err(cannot_apply(strength, "the nullable side of an outer join"));
                }
                SourceKind::Subquery(query) => self.lock_query(query, strength, wait)?,
                SourceKind::Relation(oid) => {
                    let relation = self.open_by_oid(*oid, LockMode::RowShare)?;
                    match relation.kind {
                        RelationKind::Sequence(_) => {
                            return Err(error!(
                                WRONG_OBJECT_TYPE,
                                "cannot lock rows in sequence \"{}\"", relation.name
                            ));
                        }
                        RelationKind::System { .. } => {
                            return Err(Error::unsupported("locking rows of a system catalog"));
                        }
                        _ => add_lock(&mut select.locks, RowLocking { source: source.id, strength, wait }),
                    }
                }
            }
        }
        Ok(())
    }

    /// Locks all the rows that a subquery or a view reads.
    pub fn lock_query(&mut self, query: &mut Query, strength: LockStrength, wait: LockWait) -> Result<()> {
        match &mut query.body {
            Body::Select(select) => {
                check_lockable(select, strength).and_then(|()| self.lock_sources(select, &[], strength, wait))
            }
            Body::SetOperation(_) => Err(not_allowed_with(strength, "UNION/INTERSECT/EXCEPT")),
            Body::Values(_) | Body::Modify(_) => Ok(()),
        }
    }
}

fn add_lock(locks: &mut Vec<RowLocking>, new: RowLocking) {
    match locks.iter_mut().find(|lock| lock.source == new.source) {
        Some(lock) => (lock.strength, lock.wait) = (lock.strength.max(new.strength), lock.wait.max(new.wait)),
        None => locks.push(new),
    }
}

fn sources_with_nullability<'i>(item: &'i mut FromItem, nullable: bool, sources: &mut Vec<(&'i mut Source, bool)>) {
    match item {
        FromItem::Source(source) => sources.push((source, nullable)),
        FromItem::Join(join) => {
            let full = nullable || join.kind == JoinKind::Full;
            sources_with_nullability(&mut join.left, full || join.kind == JoinKind::Right, sources);
            sources_with_nullability(&mut join.right, full || join.kind == JoinKind::Left, sources);
        }
    }
}

/// Checks that each row of the result comes from one row of each table.
fn check_lockable(select: &Select, strength: LockStrength) -> Result<()> {
    let construct = match &select.grouping {
        _ if select.distinct != Distinct::No => "DISTINCT clause",
        Some(grouping) if !grouping.keys.is_empty() => "GROUP BY clause",
        Some(grouping) if grouping.having.is_some() => "HAVING clause",
        Some(_) => "aggregate functions",
        None if select.windowing.is_some() => "window functions",
        None if returns_sets(select) => "set-returning functions in the target list",
        None => return Ok(()),
    };
    Err(not_allowed_with(strength, construct))
}

pub(crate) fn returns_sets(select: &Select) -> bool {
    let mut calls = Vec::new();
    select.outputs.iter().for_each(|output| collect_set_calls(output, &mut calls));
    !calls.is_empty()
}
