//! Objects as messages name them.

use spatedb_catalog::{Address, Object, Oid, Part, Relation, RelationKind};
use spatedb_parser::quote_ident;
use spatedb_types::Type;

use crate::context::Context;

impl Context<'_> {
    pub fn type_name(&self, ty: Type) -> String {
        let catalog = self.catalog();
        ty.name(&|oid| {
            let user = catalog.user_type(oid)?;
            let visible = self.path().user_type(&catalog, None, &user.name).is_some_and(|found| found.oid == oid);
            Some(self.qualified(visible, user.schema, &user.name))
        })
    }

    pub fn type_list(&self, types: impl IntoIterator<Item = Type>, separator: &str) -> String {
        types.into_iter().map(|ty| self.type_name(ty)).collect::<Vec<_>>().join(separator)
    }

    /// Such as `column a of table t`.
    pub fn describe(&self, Address { oid, part }: Address) -> String {
        let catalog = self.catalog();
        match catalog.object(oid) {
            Some(Object::Relation(relation)) => self.describe_relation(relation, part),
            Some(Object::Constraint(constraint)) => match catalog.relation(constraint.parent) {
                Some(table) => {
                    format!("constraint {} on {}", constraint.name, self.describe_relation(table, Part::Whole))
                }
                None => format!("constraint {}", constraint.name),
            },
            Some(Object::Type(user)) => format!("type {}", self.type_name(user.ty)),
            Some(Object::Function(function)) => {
                let visible = self.path().function_schemas(&catalog).contains(&function.schema);
                let inputs = self.type_list(function.inputs().map(|input| input.ty), ",");
                format!("function {}({inputs})", self.qualified(visible, function.schema, &function.name))
            }
            Some(Object::Schema(schema)) => format!("schema {}", schema.name),
            Some(Object::Database(database)) => format!("database {}", database.name),
            Some(Object::Role(role)) => format!("role {}", role.name),
            Some(Object::Statistics(_)) | None => format!("object {oid}"),
        }
    }

    fn describe_relation(&self, relation: &Relation, part: Part) -> String {
        let name =
            self.qualified(self.path().sees_relation(&self.catalog(), relation), relation.schema, &relation.name);
        let noun = relation.kind.noun();
        let column = |position: u16| &relation.columns[usize::from(position)].name;
        match part {
            Part::Whole if matches!(relation.kind, RelationKind::Composite) => format!("type {name}"),
            Part::Whole => format!("{noun} {name}"),
            Part::Column(position) => format!("column {} of {noun} {name}", column(position)),
            Part::Default(position) => format!("default value for column {} of {noun} {name}", column(position)),
        }
    }

    fn qualified(&self, visible: bool, schema: Oid, name: &str) -> String {
        if visible {
            return quote_ident(name).into_owned();
        }
        format!("{}.{}", quote_ident(self.catalog().schema_name(schema)), quote_ident(name))
    }
}
