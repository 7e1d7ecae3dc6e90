//! Inquiries about privileges.

use spatedb_catalog::{AclKind, Catalog, Column, Database, Object, Oid, Privileges, Relation, Schema, oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::SystemColumn;
use spatedb_types::{Args, Builder, Kind, Rows, Type, Value};

use super::{records, scope};
use crate::routine::Routine;
use crate::{acl_item, object_oid};

pub(super) fn declare(b: &mut Builder) {
    type Body = fn(&Args) -> Result<Value>;
    let inquiries: [(&str, Body); 7] = [
        ("table", |a| inquire(a, AclKind::Table)),
        ("any_column", any_column),
        ("sequence", |a| inquire(a, AclKind::Sequence)),
        ("function", |a| inquire(a, AclKind::Function)),
        ("type", |a| inquire(a, AclKind::Type)),
        ("schema", |a| inquire(a, AclKind::Schema)),
        ("database", |a| inquire(a, AclKind::Database)),
    ];
    for role in ["", "name, ", "oid, "] {
        for object in ["text", "oid"] {
            for (noun, body) in inquiries {
                b.function(&format!("has_{noun}_privilege({role}{object}, text) -> bool"), body).stable();
            }
            for key in ["text", "int2"] {
                b.function(&format!("has_column_privilege({role}{object}, {key}, text) -> bool"), column).stable();
            }
        }
        for other in ["name", "oid"] {
            b.function(&format!("pg_has_role({role}{other}, text) -> bool"), has_role).stable();
        }
    }
    b.function("acldefault(char, oid) -> aclitem[]", default_privileges);
    let columns = "grantor oid, grantee oid, privilege_type text, is_grantable bool";
    b.set_function(&format!("aclexplode(acl aclitem[]) -> setof ({columns})"), explode).stable();
}

fn role(catalog: &Catalog, value: &Value) -> Result<Oid> {
    let Some(name) = value.as_str() else { return Ok(value.as_oid().unwrap_or(0)) };
    let role = catalog.role_named(name).map(|role| role.oid).or((name == "public").then_some(oid::EVERYONE));
    role.ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, format!("role \"{name}\" does not exist")))
}

/// The role that comes before the last `count` arguments, or else the current one, and those arguments.
fn subject<'a>(args: &Args<'a>, count: usize) -> Result<(Oid, &'a [Value])> {
    let ((roles, rest), scope) = (args.values.split_at(args.len() - count), scope(args)?);
    Ok((roles.first().map_or(Ok(scope.current_role), |value| role(scope.catalog, value))?, rest))
}

fn unrecognized(privilege: &str) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("unrecognized privilege type: \"{privilege}\""))
}

/// Whether a role holds any of the privileges, or of the grant options, that the last argument lists.
struct Question<'a> {
    catalog: &'a Catalog,
    role: Oid,
    privileges: Privileges,
    options: Privileges,
}

impl<'a> Question<'a> {
    fn new(args: &Args<'a>, role: Oid, kind: AclKind) -> Result<Self> {
        let mut question =
            Self { catalog: scope(args)?.catalog, role, privileges: Privileges::NONE, options: Privileges::NONE };
        for written in args.text(args.len() - 1).split(',').map(str::trim) {
            let upper = written.to_ascii_uppercase();
            let (keyword, set) = match upper.strip_suffix(" WITH GRANT OPTION") {
                Some(keyword) => (keyword, &mut question.options),
                None => (upper.as_str(), &mut question.privileges),
            };
            *set = *set
                | Privileges::named(keyword)
                    .filter(|&found| kind.all().contains(found))
                    .ok_or_else(|| unrecognized(written))?;
        }
        Ok(question)
    }

    fn is_met_by(&self, (privileges, options): (Privileges, Privileges)) -> bool {
        privileges.intersects(self.privileges) || options.intersects(self.options)
    }

    /// What is built in, and not in the catalog, is the first superuser's and open to all.
    fn about(&self, oid: Oid) -> bool {
        let Self { catalog, role, .. } = *self;
        let held = |object: &Object| (catalog.privileges(role, object), catalog.grant_options(role, object));
        let built_in = || !self.privileges.is_empty() || catalog.has_privileges_of(role, oid::SUPERUSER);
        catalog.object(oid).map_or_else(built_in, |object| self.is_met_by(held(object)))
    }

    fn about_column(&self, table: &Relation, column: &Column) -> bool {
        self.about(table.oid) || self.is_met_by(self.catalog.column_grants(self.role, column))
    }
}

/// The OID of an object given by name, which must exist, or by OID, which need not.
fn object(args: &Args, kind: AclKind, value: &Value) -> Result<Option<Oid>> {
    let (catalog, path) = scope(args).map(|scope| (scope.catalog, scope.path))?;
    let Some(name) = value.as_str() else {
        return Ok(value.as_oid().filter(|&oid| match kind {
            AclKind::Type => catalog.type_of(oid).is_some(),
            AclKind::Function => Routine::find(catalog, oid).is_some(),
            AclKind::Schema => catalog.get::<Schema>(oid).is_some(),
            AclKind::Database => catalog.get::<Database>(oid).is_some(),
            AclKind::Table | AclKind::Column | AclKind::Sequence => catalog.relation(oid).is_some(),
        }));
    };
    let no_database = || Error::new(SqlState::INVALID_CATALOG_NAME, format!("database \"{name}\" does not exist"));
    Ok(Some(match kind {
        AclKind::Type => object_oid(args.cx, Kind::RegType, name)?,
        AclKind::Function => object_oid(args.cx, Kind::RegProcedure, name)?,
        AclKind::Schema => path.existing_schema(catalog, name)?,
        AclKind::Database => catalog.database_named(name).ok_or_else(no_database)?.oid,
        AclKind::Table | AclKind::Column | AclKind::Sequence => object_oid(args.cx, Kind::RegClass, name)?,
    }))
}

fn inquire(args: &Args, kind: AclKind) -> Result<Value> {
    let (role, rest) = subject(args, 2)?;
    let (oid, question) = (object(args, kind, &rest[0])?, Question::new(args, role, kind)?);
    match oid.and_then(|oid| question.catalog.relation(oid)) {
        Some(other) if kind == AclKind::Sequence && other.sequence().is_none() => {
            Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("\"{}\" is not a sequence", other.name)))
        }
        _ => Ok(oid.map(|oid| question.about(oid)).into()),
    }
}

fn about_columns<'a>(args: &Args<'a>, count: usize) -> Result<(Question<'a>, Option<&'a Relation>)> {
    let (role, rest) = subject(args, count)?;
    let (oid, question) = (object(args, AclKind::Column, &rest[0])?, Question::new(args, role, AclKind::Column)?);
    let table = oid.and_then(|oid| question.catalog.relation(oid));
    Ok((question, table.map(AsRef::as_ref)))
}

fn any_column(args: &Args) -> Result<Value> {
    let (question, table) = about_columns(args, 2)?;
    let answer = |table: &Relation| {
        question.about(table.oid) || table.live_columns().any(|(_, column)| question.about_column(table, column))
    };
    Ok(table.map(answer).into())
}

fn column(args: &Args) -> Result<Value> {
    let (question, Some(table)) = about_columns(args, 3)? else { return Ok(Value::Null) };
    let key = &args.values[args.len() - 2];
    let is_meant = |name: &str, number: i64| key.as_str().map_or(key.as_int() == Some(number), |wanted| wanted == name);
    if let Some((_, column)) =
        table.live_columns().find(|(position, column)| is_meant(&column.name, i64::from(*position) + 1))
    {
        return Ok(question.about_column(table, column).into());
    }
    if table.view().is_none() && SystemColumn::ALL.iter().any(|system| is_meant(system.name(), system.number().into()))
    {
        return Ok(question.about(table.oid).into());
    }
    key.as_str().map_or(Ok(Value::Null), |name| {
        let message = format!("column \"{name}\" of relation \"{}\" does not exist", table.name);
        Err(Error::new(SqlState::UNDEFINED_COLUMN, message))
    })
}

fn has_role(args: &Args) -> Result<Value> {
    let ((member, rest), catalog) = (subject(args, 2)?, scope(args)?.catalog);
    let (group, mut holds) = (role(catalog, &rest[0])?, false);
    for written in args.text(args.len() - 1).split(',').map(str::trim) {
        let upper = written.to_ascii_uppercase();
        holds |= match upper.split_once(' ').unwrap_or((&upper, "")) {
            ("USAGE", "") => catalog.has_privileges_of(member, group),
            ("MEMBER", "") => catalog.is_member_of(member, group),
            ("SET", "") => catalog.can_set_role(member, group),
            ("USAGE" | "MEMBER" | "SET", "WITH ADMIN OPTION" | "WITH GRANT OPTION") => {
                catalog.is_admin_of(member, group)
            }
            _ => return Err(unrecognized(written)),
        };
    }
    Ok(holds.into())
}

fn default_privileges(args: &Args) -> Result<Value> {
    let (public, owner) = match args.int(0) as u8 {
        b'c' => ("", ""),
        b'r' => ("", "arwdDxtm"),
        b's' => ("", "rwU"),
        b'd' => ("Tc", "CTc"),
        b'f' => ("X", "X"),
        b'l' | b'T' => ("U", "U"),
        b'L' => ("", "rw"),
        b'n' => ("", "UC"),
        b'p' => ("", "sA"),
        b't' => ("", "C"),
        b'F' | b'S' => ("", "U"),
        other => return Err(Error::internal(format!("unrecognized object type abbreviation: {}", char::from(other)))),
    };
    let name = acl_item::name(scope(args)?.catalog, args.oid(1));
    let items = [("", public), (&name, owner)].into_iter().filter(|(_, privileges)| !privileges.is_empty());
    Ok(Value::array(items.map(|(grantee, privileges)| format!("{grantee}={privileges}/{name}"))))
}

fn explode(args: &Args) -> Result<Rows> {
    let (catalog, mut rows) = (scope(args)?.catalog, Vec::new());
    for text in args.array(0).elements().iter().filter_map(Value::as_str) {
        let item = acl_item::parse(catalog, text)?;
        rows.extend(item.privileges.members().map(|(privilege, keyword, _)| {
            vec![item.grantor.into(), item.grantee.into(), keyword.into(), item.grantable.contains(privilege).into()]
        }));
    }
    let names = ["grantor", "grantee", "privilege_type", "is_grantable"];
    Ok(records(&names, &[Type::OID, Type::OID, Type::TEXT, Type::BOOL], rows))
}
