//! Types as the standard describes them.

use spatedb_catalog::UserType;

use super::*;
use crate::node_tree::NodeTree;
use crate::print::Style;
use crate::tables::types::Described;

/// The properties of a type that is not a domain.
#[derive(Clone, Copy)]
pub(super) struct Facets(pub Type);

impl Facets {
    /// Those of the type, or of what it is a domain over.
    pub fn under(scope: &Scope, ty: Type) -> Self {
        Self(scope.catalog.domain(ty.oid()).map_or(ty, |domain| domain.base))
    }

    pub fn data_type(self, scope: &Scope) -> String {
        match self.0.builtin_name() {
            _ if self.0.is_array() && !self.0.is_domain() => "ARRAY".to_owned(),
            Some(_) => scope.type_name(self.0),
            None => "USER-DEFINED".to_owned(),
        }
    }

    pub fn schema<'a>(self, scope: &Scope<'a>) -> &'a str {
        scope.catalog.schema_name(Described::new(scope, self.0).schema())
    }

    pub fn name(self, scope: &Scope) -> String {
        Described::new(scope, self.0).name().into_owned()
    }

    pub fn character_length(self) -> Option<i64> {
        self.0.max_length().map(count)
    }

    pub fn octet_length(self) -> Option<i64> {
        let string = matches!(self.0.kind(), Kind::Text | Kind::Varchar | Kind::BpChar);
        string.then(|| self.character_length().map_or(1 << 30, |characters| characters * 4))
    }

    pub fn precision(self) -> Option<u32> {
        match self.0.kind() {
            Kind::Int2 => Some(16),
            Kind::Int4 => Some(32),
            Kind::Int8 => Some(64),
            Kind::Float4 => Some(f32::MANTISSA_DIGITS),
            Kind::Float8 => Some(f64::MANTISSA_DIGITS),
            _ => self.0.precision_and_scale().map(|(precision, _)| precision),
        }
    }

    pub fn radix(self) -> Option<i32> {
        if self.0.kind() == Kind::Numeric { Some(10) } else { self.precision().map(|_| 2) }
    }

    pub fn scale(self) -> Option<i32> {
        match self.0.kind() {
            Kind::Int2 | Kind::Int4 | Kind::Int8 => Some(0),
            _ => self.0.precision_and_scale().map(|(_, scale)| scale),
        }
    }

    pub fn datetime_precision(self) -> Option<i32> {
        match self.0.kind() {
            Kind::Date => Some(0),
            // An unspecified precision has all its bits set.
            Kind::Time | Kind::TimeTz | Kind::Timestamp | Kind::TimestampTz | Kind::Interval => {
                Some((self.0.modifier() & 0xFFFF).min(6))
            }
            _ => None,
        }
    }

    pub fn interval_fields(self, scope: &Scope) -> Option<String> {
        let name = (self.0.kind() == Kind::Interval).then(|| scope.full_type_name(self.0))?;
        name.strip_prefix("interval ").map(str::to_ascii_uppercase)
    }
}

/// The name of a collation other than the default.
pub(super) fn collation_name(oid: Oid) -> Option<&'static str> {
    collation::name(oid).filter(|_| oid != collation::DEFAULT)
}

relation! {
    DOMAINS = 13440 "domains", |s| for (ty, domain, base) in s.catalog.all::<UserType>()
        .filter_map(|ty| s.catalog.domain(ty.oid).map(|domain| (ty, domain, Facets(domain.base))));
    domain_catalog name = s.database();
    domain_schema name = s.schema(ty.schema);
    domain_name name = &*ty.name;
    data_type varchar = base.data_type(s);
    character_maximum_length int4 = base.character_length();
    character_octet_length int4 = base.octet_length();
    character_set_catalog name;
    character_set_schema name;
    character_set_name name;
    collation_catalog name = collation_name(domain.collation).map(|_| s.database());
    collation_schema name = collation_name(domain.collation).map(|_| "pg_catalog");
    collation_name name = collation_name(domain.collation);
    numeric_precision int4 = base.precision();
    numeric_precision_radix int4 = base.radix();
    numeric_scale int4 = base.scale();
    datetime_precision int4 = base.datetime_precision();
    interval_type varchar = base.interval_fields(s);
    interval_precision int4;
    domain_default varchar = NodeTree::DomainDefault(ty.oid).print(s.scope, Style::Plain)?;
    udt_catalog name = s.database();
    udt_schema name = base.schema(s);
    udt_name name = base.name(s);
    scope_catalog name;
    scope_schema name;
    scope_name name;
    maximum_cardinality int4;
    dtd_identifier name = "1";
}

// Only the arrays that are columns of tables.
relation! {
    ELEMENT_TYPES = 13613 "element_types", |s| for (table, position, element) in s.tables().flat_map(|table| {
        let arrays = table.live_columns().filter(|(_, column)| !column.ty.is_domain());
        arrays.filter_map(move |(position, column)| Some((table, position, Facets(column.ty.element()?))))
    });
    object_catalog name = s.database();
    object_schema name = s.schema(table.schema);
    object_name name = &*table.name;
    object_type varchar = "TABLE";
    collection_type_identifier name = column_number(position).to_string();
    data_type varchar = element.data_type(s);
    character_maximum_length int4;
    character_octet_length int4;
    character_set_catalog name;
    character_set_schema name;
    character_set_name name;
    collation_catalog name;
    collation_schema name;
    collation_name name;
    numeric_precision int4;
    numeric_precision_radix int4;
    numeric_scale int4;
    datetime_precision int4;
    interval_type varchar;
    interval_precision int4;
    udt_catalog name = s.database();
    udt_schema name = element.schema(s);
    udt_name name = element.name(s);
    scope_catalog name;
    scope_schema name;
    scope_name name;
    maximum_cardinality int4;
    dtd_identifier name = format!("a{}", column_number(position));
}

relation! {
    COLLATIONS = 13386 "collations", |s| for (_, name) in collation::all();
    collation_catalog name = s.database();
    collation_schema name = "pg_catalog";
    collation_name name = name;
    pad_attribute varchar = "NO PAD";
}
