//! The uniqueness of names, between transactions that cannot see each other's objects.

use std::hash::{DefaultHasher, Hash, Hasher};

use spatedb_error::{Error, Result, SqlState};

use crate::{Catalog, Name, Object, Oid};

/// What no two objects may have in common.
#[derive(PartialEq, Hash)]
pub(crate) struct Claim<'a> {
    name: Name<'a>,
    /// A function's input types, or a constraint's parent.
    qualifiers: Vec<Oid>,
}

impl<'a> Claim<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        let qualifiers = match object {
            Object::Function(function) => function.inputs().map(|input| input.ty.oid()).collect(),
            Object::Constraint(constraint) => vec![constraint.parent],
            _ => Vec::new(),
        };
        Some(Self { name: object.name()?, qualifiers })
    }

    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    /// Fails as an insert into PostgreSQL's catalog would, if the name is taken.
    pub fn check(&self, catalog: &Catalog) -> Result<()> {
        if !catalog.named(self.name).any(|rival| Claim::of(rival).as_ref() == Some(self)) {
            return Ok(());
        }
        let qualifiers = self.qualifiers.iter().map(Oid::to_string).collect::<Vec<_>>().join(" ");
        let (table, index, key) = match self.name {
            Name::Database(name) => ("pg_database", "datname", format!("(datname)=({name})")),
            Name::Role(name) => ("pg_authid", "rolname", format!("(rolname)=({name})")),
            Name::Schema(name) => ("pg_namespace", "nspname", format!("(nspname)=({name})")),
            Name::Relation(schema, name) => {
                ("pg_class", "relname_nsp", format!("(relname, relnamespace)=({name}, {schema})"))
            }
            Name::Type(schema, name) => {
                ("pg_type", "typname_nsp", format!("(typname, typnamespace)=({name}, {schema})"))
            }
            Name::Function(schema, name) => {
                let key = format!("(proname, proargtypes, pronamespace)=({name}, {qualifiers}, {schema})");
                ("pg_proc", "proname_args_nsp", key)
            }
            Name::Constraint(name) => {
                let key = format!("(conrelid, contypid, conname)=({qualifiers}, 0, {name})");
                ("pg_constraint", "conrelid_contypid_conname", key)
            }
        };
        let index = format!("{table}_{index}_index");
        let message = format!("duplicate key value violates unique constraint \"{index}\"");
        Err(Error::new(SqlState::UNIQUE_VIOLATION, message)
            .detail(format!("Key {key} already exists."))
            .schema("pg_catalog")
            .table(table)
            .constraint(index))
    }
}
