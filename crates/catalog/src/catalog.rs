//! One version of the catalog, and how to look things up in it.

use std::sync::Arc;

use spatedb_engine::StorageId;
use spatedb_types::{Field, Type, UserTypeShape};

use crate::objects::Objects;
use crate::*;

/// While a connection's version stays the same, so does every definition that it can use. Changes to other databases,
/// and to other connections' temporary objects, leave it alone. No two connections have the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct CatalogVersion(pub(crate) u64);

/// One database's objects, the built-in ones among them, with the databases and roles that all share.
/// Every listing is in the order of OIDs.
#[derive(Clone)]
pub struct Catalog {
    pub(crate) version: CatalogVersion,
    pub(crate) database: Oid,
    pub(crate) shared: Objects,
    pub(crate) local: Objects,
}

impl Catalog {
    pub fn version(&self) -> CatalogVersion {
        self.version
    }

    pub fn database_oid(&self) -> Oid {
        self.database
    }

    pub fn database(&self) -> &Arc<Database> {
        self.get(self.database).expect("a database cannot be dropped while it has connections")
    }

    pub fn object(&self, oid: Oid) -> Option<&Object> {
        self.local.get(oid).or_else(|| self.shared.get(oid))
    }

    /// The definition with this OID, if it is of the kind asked for: `catalog.get::<Schema>(oid)`.
    pub fn get<T: Definition>(&self, oid: Oid) -> Option<&Arc<T>> {
        T::from_object(self.object(oid)?)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.shared.iter().chain(self.local.iter())
    }

    /// Every definition of one kind: `catalog.all::<Relation>()`.
    pub fn all<T: Definition + 'static>(&self) -> impl Iterator<Item = &Arc<T>> {
        self.objects().filter_map(T::from_object)
    }

    /// At most one, except for functions and constraints.
    pub fn named<'a>(&'a self, name: Name<'_>) -> impl Iterator<Item = &'a Object> {
        if name.is_shared() { self.shared.named(name) } else { self.local.named(name) }
    }

    fn first_named<T: Definition>(&self, name: Name<'_>) -> Option<&Arc<T>> {
        self.named(name).find_map(T::from_object)
    }

    pub fn database_named(&self, name: &str) -> Option<&Arc<Database>> {
        self.first_named(Name::Database(name))
    }

    pub fn role_named(&self, name: &str) -> Option<&Arc<Role>> {
        self.first_named(Name::Role(name))
    }

    /// See also [`SearchPath::schema`], which knows `pg_temp`.
    pub fn schema_named(&self, name: &str) -> Option<&Arc<Schema>> {
        self.first_named(Name::Schema(name))
    }

    pub fn relation_named(&self, schema: Oid, name: &str) -> Option<&Arc<Relation>> {
        self.first_named(Name::Relation(schema, name))
    }

    pub fn type_named(&self, schema: Oid, name: &str) -> Option<&Arc<UserType>> {
        self.first_named(Name::Type(schema, name))
    }

    pub fn functions_named<'a>(&'a self, schema: Oid, name: &str) -> impl Iterator<Item = &'a Arc<Function>> {
        self.named(Name::Function(schema, name)).filter_map(Function::from_object)
    }

    pub fn constraints_named<'a>(&'a self, schema: Oid, name: &str) -> impl Iterator<Item = &'a Arc<Constraint>> {
        let anywhere = self.named(Name::Constraint(name)).filter_map(Constraint::from_object);
        anywhere.filter(move |constraint| self.schema_of(constraint.parent) == Some(schema))
    }

    pub fn relation(&self, oid: Oid) -> Option<&Arc<Relation>> {
        self.get(oid)
    }

    /// Looks through every relation.
    pub fn stored_in(&self, storage: StorageId) -> Option<&Arc<Relation>> {
        self.all::<Relation>().find(|relation| relation.storage_id() == Some(storage))
    }

    pub fn user_type(&self, oid: Oid) -> Option<&Arc<UserType>> {
        self.get(oid)
    }

    pub fn function(&self, oid: Oid) -> Option<&Arc<Function>> {
        self.get(oid)
    }

    /// Empty if there is no such schema.
    pub fn schema_name(&self, schema: Oid) -> &str {
        self.get::<Schema>(schema).map_or("", |schema| &schema.name)
    }

    /// The schema that an object is in.
    pub fn schema_of(&self, oid: Oid) -> Option<Oid> {
        match self.object(oid)? {
            Object::Relation(relation) => Some(relation.schema),
            Object::Type(ty) => Some(ty.schema),
            Object::Function(function) => Some(function.schema),
            Object::Constraint(constraint) => self.schema_of(constraint.parent),
            Object::Statistics(statistics) => self.schema_of(statistics.table),
            _ => None,
        }
    }

    /// The objects that have a [`Dependency`] on this one or on one of its columns.
    pub fn dependents(&self, oid: Oid) -> impl Iterator<Item = &Object> {
        self.local.dependents(oid)
    }

    pub fn indexes(&self, table: Oid) -> impl Iterator<Item = (&Arc<Relation>, &Index)> {
        let relations = self.dependents(table).filter_map(Relation::from_object);
        relations
            .filter_map(|relation| Some((relation, relation.index()?)))
            .filter(move |(_, index)| index.table == table && !index.retired)
    }

    /// The sequences of a table's serial and identity columns, and any others that are `OWNED BY` it.
    pub fn owned_sequences(&self, table: Oid) -> impl Iterator<Item = (&Arc<Relation>, &Sequence)> {
        let relations = self.dependents(table).filter_map(Relation::from_object);
        relations.filter_map(|relation| Some((relation, relation.sequence()?)))
    }

    /// Those of a table or a domain. Checks are to be tested in the order of their names.
    pub fn constraints(&self, parent: Oid) -> impl Iterator<Item = &Arc<Constraint>> {
        self.dependents(parent)
            .filter_map(Constraint::from_object)
            .filter(move |constraint| constraint.parent == parent)
    }

    pub fn primary_key(&self, table: Oid) -> Option<&Arc<Constraint>> {
        self.constraints(table).find(|constraint| matches!(constraint.kind, ConstraintKind::PrimaryKey { .. }))
    }

    /// The foreign keys, of any table, that refer to this one.
    pub fn references_to(&self, table: Oid) -> impl Iterator<Item = (&Arc<Constraint>, &ForeignKey)> {
        let constraints = self.dependents(table).filter_map(Constraint::from_object);
        constraints
            .filter_map(|constraint| Some((constraint, constraint.foreign_key()?)))
            .filter(move |(_, key)| key.referenced_table == table)
    }

    pub fn statistics(&self, table: Oid) -> Option<&Arc<Statistics>> {
        self.get(Statistics::oid_for(table))
    }

    pub fn domain(&self, ty: Oid) -> Option<&Domain> {
        match &self.user_type(ty)?.kind {
            TypeKind::Domain(domain) => Some(domain),
            _ => None,
        }
    }

    /// The relation whose columns are the fields of a composite type, or of a domain over one.
    pub fn row_relation(&self, ty: Type) -> Option<&Arc<Relation>> {
        match self.user_type(ty.base().oid())?.kind {
            TypeKind::Composite { relation } => self.relation(relation),
            _ => None,
        }
    }

    /// A type by its OID, built in or not.
    pub fn type_of(&self, oid: Oid) -> Option<Type> {
        self.user_type(oid).map(|user| user.ty).or_else(|| Type::from_oid(oid))
    }

    /// What reading and printing an enum, a composite or a domain needs to know.
    pub fn type_shape(&self, oid: Oid) -> Option<UserTypeShape> {
        Some(match &self.user_type(oid)?.kind {
            TypeKind::Enum(labels) => UserTypeShape::Enum(labels.iter().map(EnumLabel::for_values).collect()),
            TypeKind::Domain(_) => UserTypeShape::Domain,
            TypeKind::Composite { relation } => {
                let columns = self.relation(*relation)?.live_columns();
                UserTypeShape::Composite(
                    columns.map(|(_, column)| Field { name: column.name.clone(), ty: column.ty }).collect(),
                )
            }
            TypeKind::Array { .. } => return None,
        })
    }

    /// A type's name as error messages give it.
    pub fn type_name(&self, ty: Type) -> String {
        ty.name(&|oid| self.user_type(oid).map(|user| user.name.clone()))
    }
}
