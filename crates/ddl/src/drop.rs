//! `DROP`, and what it says about the objects that depend on its targets.

use spatedb_catalog::{Address, DependencyKind, Object, Part, RelationKind, Removal, TypeKind, oid};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{self, QualifiedName};

use crate::context::Context;
use crate::lookup;
use crate::rights::Right;
use crate::user_type::fields;

/// How many dependents a message lists.
pub(crate) const MAX_REPORTED: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Behavior {
    Restrict,
    Cascade,
}

impl Behavior {
    pub fn new(cascade: bool) -> Self {
        if cascade { Self::Cascade } else { Self::Restrict }
    }
}

pub(crate) fn objects(cx: &mut Context, objects: &[ast::Object], if_exists: bool, behavior: Behavior) -> Result<()> {
    let mut targets = Vec::new();
    for object in objects {
        let found = match object {
            ast::Object::Relation(kind, name) => relation(cx, *kind, name, LockMode::AccessExclusive),
            other => cx.address_for(Right::Drop, other, LockMode::AccessExclusive),
        };
        match found {
            Ok(address) => targets.push(address),
            Err(error) if lookup::is_missing(&error) => cx.skip_or_fail(if_exists, error)?,
            Err(error) => return Err(error),
        }
    }
    let catalog = cx.catalog();
    for target in &mut targets {
        // A composite type is its relation.
        if let Some(TypeKind::Composite { relation }) = catalog.user_type(target.oid).map(|ty| &ty.kind)
            && matches!(cx.relation(*relation)?.kind, RelationKind::Composite)
        {
            target.oid = *relation;
        }
    }
    targets.iter().try_for_each(|&target| require_independent(cx, target, &targets))?;
    addresses(cx, &targets, behavior)
}

pub(crate) fn relation(
    cx: &mut Context,
    kind: ast::RelationKind,
    name: &QualifiedName,
    mode: LockMode,
) -> Result<Address> {
    let noun = lookup::noun(kind);
    let reword = |error: Error| match error.state() {
        SqlState::UNDEFINED_TABLE if kind == ast::RelationKind::Index => {
            error!(UNDEFINED_OBJECT, "index \"{}\" does not exist", name.name)
        }
        SqlState::UNDEFINED_TABLE => error!(UNDEFINED_TABLE, "{noun} \"{}\" does not exist", name.name),
        _ => error,
    };
    let relation = cx.open_for(Right::Drop, name, mode, mode).map_err(reword)?;
    lookup::require_kind(&relation, kind).map_err(|error| {
        let actual = relation.kind.noun().trim_start_matches("composite ");
        error.hint(format!("Use DROP {} to remove {}.", actual.to_uppercase(), lookup::with_article(actual)))
    })?;
    Ok(Address::whole(relation.oid))
}

/// Refuses a target that is built in, or a part of something else that stays.
pub(crate) fn require_independent(cx: &Context, target: Address, targets: &[Address]) -> Result<()> {
    let refusal =
        |reason: &str| error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop {} because {reason}", cx.describe(target));
    if target.oid < oid::FIRST_USER && target.oid != oid::PUBLIC {
        return Err(refusal("it is required by the database system"));
    }
    let dependencies = cx.catalog().object(target.oid).map(Object::dependencies).unwrap_or_default();
    match dependencies.iter().find(|dependency| dependency.kind == DependencyKind::Internal) {
        Some(dependency) if !targets.contains(&dependency.referenced) => {
            let whole = cx.describe(dependency.referenced);
            Err(refusal(&format!("{whole} requires it")).hint(format!("You can drop {whole} instead.")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn addresses(cx: &mut Context, targets: &[Address], behavior: Behavior) -> Result<()> {
    let (catalog, session) = cx.host.sessions();
    let removal = catalog.plan_removal(session, targets)?;
    report(cx, targets, &removal, behavior)?;
    fields::require_droppable(cx, &removal)?;
    let catalog = cx.catalog();
    for victim in removal.victims.iter().filter(|victim| victim.address.part == Part::Whole) {
        if let Some(relation) = catalog.relation(victim.address.oid) {
            let statement = if relation.index().is_some() { "DROP INDEX" } else { "DROP TABLE" };
            cx.require_unused(relation, statement)?;
            if let Some(index) = relation.index().filter(|_| targets.contains(&victim.address)) {
                cx.require_unused(&*cx.relation(index.table)?, statement)?;
            }
        }
    }
    let (catalog, session) = cx.host.sessions();
    catalog.carry_out(session, &removal)
}

fn report(cx: &mut Context, targets: &[Address], removal: &Removal, behavior: Behavior) -> Result<()> {
    let cascaded: Vec<_> =
        removal.victims.iter().filter_map(|victim| Some((victim.address, victim.cascades_from?))).collect();
    let line = |&(dependent, referenced): &(Address, Address)| match behavior {
        Behavior::Restrict => format!("{} depends on {}", cx.describe(dependent), cx.describe(referenced)),
        Behavior::Cascade => format!("drop cascades to {}", cx.describe(dependent)),
    };
    let mut detail = cascaded.iter().take(MAX_REPORTED).map(line).collect::<Vec<_>>().join("\n");
    if cascaded.len() > MAX_REPORTED {
        detail += &format!("\nand {} other objects", cascaded.len() - MAX_REPORTED);
    }
    match (cascaded.len(), behavior) {
        (0, _) => {}
        (1, Behavior::Cascade) => cx.notice(detail),
        (count, Behavior::Cascade) => {
            cx.host.send_notice(error!(SUCCESSFUL_COMPLETION, "drop cascades to {count} other objects").detail(detail));
        }
        (_, Behavior::Restrict) => {
            let message = match targets {
                [only] => format!("cannot drop {} because other objects depend on it", cx.describe(*only)),
                _ => "cannot drop desired object(s) because other objects depend on them".to_owned(),
            };
            return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "{message}")
                .detail(detail)
                .hint("Use DROP ... CASCADE to drop the dependent objects too."));
        }
    }
    Ok(())
}
