//! What is said about objects of every kind: dependencies and comments.

use spatedb_catalog::{Address, Catalog, DependencyKind, Part, TypeKind};

use super::class::{PG_ATTRDEF, PG_CLASS, PG_REWRITE};
use super::*;

pub(super) const ALL: &[SystemRelation] = &[PG_DEPEND, PG_DESCRIPTION, PG_SHDESCRIPTION];

/// The system table that lists an object.
pub(crate) fn class_of(object: &Object) -> Option<Oid> {
    Some(match object {
        Object::Database(_) => cluster::PG_DATABASE.oid,
        Object::Role(_) => cluster::PG_AUTHID.oid,
        Object::Schema(_) => cluster::PG_NAMESPACE.oid,
        Object::Relation(_) => PG_CLASS.oid,
        Object::Constraint(_) => constraint::PG_CONSTRAINT.oid,
        Object::Type(_) => types::PG_TYPE.oid,
        Object::Function(_) => function::PG_PROC.oid,
        Object::Statistics(_) => return None,
    })
}

pub(crate) fn comment_on(object: &Object) -> Option<&str> {
    match object {
        Object::Database(database) => database.comment.as_deref(),
        Object::Role(role) => role.comment.as_deref(),
        Object::Schema(schema) => schema.comment.as_deref(),
        Object::Relation(relation) => relation.comment.as_deref(),
        Object::Constraint(constraint) => constraint.comment.as_deref(),
        Object::Type(ty) => ty.comment.as_deref(),
        Object::Function(function) => function.comment.as_deref(),
        Object::Statistics(_) => None,
    }
}

/// An object or a column, as `pg_depend` and `pg_description` name it.
#[derive(Clone, Copy)]
struct Place {
    class: Oid,
    oid: Oid,
    column: i32,
}

impl Place {
    fn of(catalog: &Catalog, Address { oid, part }: Address) -> Option<Self> {
        let whole = Self { class: class_of(catalog.object(oid)?)?, oid, column: 0 };
        Some(match part {
            Part::Whole => whole,
            Part::Column(position) => Self { column: column_number(position), ..whole },
            Part::Default(position) => {
                let default = catalog.relation(oid)?.columns.get(usize::from(position))?.default.as_ref()?;
                Self { class: PG_ATTRDEF.oid, oid: default.oid, column: 0 }
            }
        })
    }
}

type Edge = (Place, Place, DependencyKind);

/// An object's dependencies, restated for a catalog in which defaults and the queries of views are objects too.
fn edges(catalog: &Catalog, object: &Object, edges: &mut Vec<Edge>) {
    let oid = object.oid();
    let place = |part| Place::of(catalog, Address { oid, part });
    let Some(whole) = place(Part::Whole) else { return };
    let relation = Relation::from_object(object);
    let rule = relation.and_then(|relation| relation.view()).map(|view| Place {
        class: PG_REWRITE.oid,
        oid: view.rule,
        column: 0,
    });
    for dependency in object.dependencies() {
        let (Some(from), Some(to)) = (place(dependency.dependent), Place::of(catalog, dependency.referenced)) else {
            continue;
        };
        let of_query = dependency.dependent == Part::Whole && to.class != cluster::PG_NAMESPACE.oid;
        // A free-standing composite type owns its relation in PostgreSQL, and here it is the other way round.
        let owns_relation = catalog.user_type(oid).is_some_and(|ty| matches!(ty.kind, TypeKind::Composite { .. }))
            && catalog.relation(to.oid).is_some_and(|relation| matches!(relation.kind, RelationKind::Composite));
        edges.push(match rule {
            Some(rule) if of_query => (rule, to, dependency.kind),
            _ if owns_relation => (to, from, dependency.kind),
            _ => (from, to, dependency.kind),
        });
    }
    edges.extend(rule.map(|rule| (rule, whole, DependencyKind::Internal)));
    for (position, column) in relation.iter().flat_map(|relation| relation.live_columns()) {
        let kind = if column.generated_expr().is_some() { DependencyKind::Internal } else { DependencyKind::Auto };
        edges.extend(
            place(Part::Default(position)).zip(place(Part::Column(position))).map(|(from, to)| (from, to, kind)),
        );
    }
}

/// Whether any of an object's edges can start at a row of this system table.
fn has_dependent_in(object: &Object, class: Oid) -> bool {
    class_of(object) == Some(class)
        || match object {
            Object::Relation(relation) => {
                class == PG_ATTRDEF.oid || (class == PG_REWRITE.oid && relation.view().is_some())
            }
            Object::Type(ty) => class == PG_CLASS.oid && matches!(ty.kind, TypeKind::Composite { .. }),
            _ => false,
        }
}

fn dependencies(scan: &Scan) -> Vec<Edge> {
    let catalog = scan.catalog;
    let mut all = Vec::new();
    let class = scan.wanted_oid("classid");
    let add = |object| {
        if class.is_none_or(|class| has_dependent_in(object, class)) {
            edges(catalog, object, &mut all);
        }
    };
    let owner = scan.wanted_oid("objid").and_then(|oid| catalog.object(oid));
    match (owner, scan.wanted_oid("refobjid")) {
        (Some(object), _) if Relation::from_object(object).is_none_or(|relation| relation.row_type == 0) => {
            [object].into_iter().for_each(add);
        }
        (_, Some(referenced)) => catalog
            .dependents(referenced)
            .filter(|other| other.oid() != referenced)
            .chain(catalog.object(referenced))
            .for_each(add),
        _ => catalog.objects().filter(|object| object.oid() >= oid::FIRST_USER).for_each(add),
    }
    all
}

relation! {
    PG_DEPEND = 2608 "pg_depend", |s| for (from, to, kind) in dependencies(s);
    classid oid = from.class;
    objid oid = from.oid;
    objsubid int4 = from.column;
    refclassid oid = to.class;
    refobjid oid = to.oid;
    refobjsubid int4 = to.column;
    deptype char = match kind {
        DependencyKind::Normal => "n",
        DependencyKind::Auto => "a",
        DependencyKind::Internal => "i",
    };
}

fn is_shared(object: &Object) -> bool {
    matches!(object, Object::Database(_) | Object::Role(_))
}

fn comments<'a>(scan: &Scan<'a>, shared: bool) -> Vec<(Place, &'a str)> {
    let objects: Vec<_> = match scan.wanted_oid("objoid") {
        Some(oid) => scan.catalog.object(oid).into_iter().collect(),
        None => scan.catalog.objects().collect(),
    };
    let mut comments = Vec::new();
    for object in objects.into_iter().filter(|object| is_shared(object) == shared) {
        let columns = Relation::from_object(object).into_iter().flat_map(|relation| relation.live_columns());
        let of_columns = columns.map(|(position, column)| (Part::Column(position), column.comment.as_deref()));
        comments.extend([(Part::Whole, comment_on(object))].into_iter().chain(of_columns).filter_map(
            |(part, text)| {
                text.and_then(|text| Some((Place::of(scan.catalog, Address { oid: object.oid(), part })?, text)))
            },
        ));
    }
    comments
}

relation! {
    PG_DESCRIPTION = 2609 "pg_description", |s| for (place, text) in comments(s, false);
    objoid oid = place.oid;
    classoid oid = place.class;
    objsubid int4 = place.column;
    description text = text;
}

relation! {
    PG_SHDESCRIPTION = 2396 "pg_shdescription", |s| for (place, text) in comments(s, true);
    objoid oid = place.oid;
    classoid oid = place.class;
    description text = text;
}
