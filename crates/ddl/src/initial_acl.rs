//! The privileges that a new object starts with.

use spatedb_catalog::{Acl, AclKind, Catalog, DefaultAcl, Object, Oid, RelationKind, TypeKind};

/// Gives a new object what its owner has asked for. The parts of other objects get nothing.
pub(crate) fn granted(catalog: &Catalog, object: Object) -> Object {
    let schema = match &object {
        Object::Relation(relation) if matches!(relation.kind, RelationKind::Index(_) | RelationKind::Composite) => {
            return object;
        }
        Object::Relation(relation) => Some(relation.schema),
        Object::Function(function) => Some(function.schema),
        Object::Type(ty) => match ty.kind {
            TypeKind::Enum(_) | TypeKind::Domain(_) => Some(ty.schema),
            TypeKind::Composite { relation } if catalog.relation(relation).is_some() => Some(ty.schema),
            TypeKind::Composite { .. } | TypeKind::Array { .. } => return object,
        },
        Object::Schema(schema) if !schema.temporary => None,
        _ => return object,
    };
    let Some((kind, owner)) = object.acl_kind().zip(object.owner()) else { return object };
    let initial = sorted(Acl::initial(kind, owner));
    let everywhere = entry(catalog, catalog.database_oid(), owner, kind).map_or(&initial, |entry| &entry.acl);
    let added =
        schema.and_then(|schema| entry(catalog, schema, owner, kind)).into_iter().flat_map(|entry| &entry.acl.0);
    let acl = sorted(added.fold(everywhere.clone(), |acl, &item| acl.with(item)));
    if acl == initial { object } else { object.with_acl(Some(acl)) }
}

pub(crate) fn entry(catalog: &Catalog, place: Oid, role: Oid, kind: AclKind) -> Option<&DefaultAcl> {
    catalog.object(place)?.default_acls().iter().find(|entry| (entry.role, entry.kind) == (role, kind))
}

pub(crate) fn sorted(mut acl: Acl) -> Acl {
    acl.0.sort_by_key(|item| (item.grantee, item.grantor));
    acl
}
