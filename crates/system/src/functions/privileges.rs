//! Inquiries about privileges. None are stored, so every role holds every privilege on every object.

use spatedb_catalog::{Database, Oid, Role, Schema};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::quote_ident;
use spatedb_types::{Args, Builder, Kind, Value};

use super::scope;
use crate::routine::Routine;
use crate::scope::Scope;
use crate::{Identity, object_oid};

const TABLE: &[&str] = &["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"];
const COLUMN: &[&str] = &["SELECT", "INSERT", "UPDATE", "REFERENCES"];

pub(super) fn declare(b: &mut Builder) {
    type Body = fn(&Args) -> Result<Value>;
    let inquiries: [(&str, Body); 7] = [
        ("table", |a| inquire(a, Kind::RegClass, TABLE)),
        ("any_column", |a| inquire(a, Kind::RegClass, COLUMN)),
        ("sequence", |a| inquire(a, Kind::RegClass, &["USAGE", "SELECT", "UPDATE"])),
        ("function", |a| inquire(a, Kind::RegProcedure, &["EXECUTE"])),
        ("type", |a| inquire(a, Kind::RegType, &["USAGE"])),
        ("schema", |a| inquire(a, Kind::RegNamespace, &["CREATE", "USAGE"])),
        ("database", database),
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
}

fn role(scope: Scope, value: &Value) -> Result<Oid> {
    let Some(name) = value.as_str() else { return Ok(value.as_oid().unwrap_or(0)) };
    let role = scope.catalog.role_named(name).map(|role| role.oid).or((name == "public").then_some(0));
    role.ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, format!("role \"{name}\" does not exist")))
}

/// Checks the role, if one comes before the last `count` arguments, and the privileges, which come last. Gives the
/// role and those arguments.
fn checked<'a>(args: &Args<'a>, count: usize, known: &[&str]) -> Result<(Oid, &'a [Value])> {
    let (roles, rest) = args.values.split_at(args.len() - count);
    let role = match roles.first() {
        Some(value) => role(scope(args)?, value)?,
        None => args.state::<Identity>()?.current_role,
    };
    for privilege in args.text(args.len() - 1).split(',').map(str::trim) {
        let upper = privilege.to_ascii_uppercase();
        if !known.contains(&upper.trim_end_matches(" WITH GRANT OPTION")) {
            let message = format!("unrecognized privilege type: \"{privilege}\"");
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, message));
        }
    }
    Ok((role, rest))
}

/// The OID of an object given by name, which must exist, or by OID, which need not.
fn object(args: &Args, kind: Kind, value: &Value) -> Result<Option<Oid>> {
    let catalog = scope(args)?.catalog;
    match value.as_str() {
        Some(name) if kind == Kind::RegNamespace => scope(args)?.path.require_schema(catalog, name).map(Some),
        Some(name) => object_oid(args.cx, kind, name).map(Some),
        None => Ok(value.as_oid().filter(|&oid| match kind {
            Kind::RegType => catalog.type_of(oid).is_some(),
            Kind::RegProcedure => Routine::find(catalog, oid).is_some(),
            Kind::RegClass => catalog.relation(oid).is_some(),
            _ => catalog.get::<Schema>(oid).is_some(),
        })),
    }
}

fn inquire(args: &Args, kind: Kind, known: &[&str]) -> Result<Value> {
    let (_, rest) = checked(args, 2, known)?;
    Ok(object(args, kind, &rest[0])?.map(|_| true).into())
}

fn database(args: &Args) -> Result<Value> {
    let (_, rest) = checked(args, 2, &["CREATE", "CONNECT", "TEMPORARY", "TEMP"])?;
    let catalog = scope(args)?.catalog;
    match rest[0].as_str() {
        Some(name) if catalog.database_named(name).is_some() => Ok(true.into()),
        Some(name) => Err(Error::new(SqlState::INVALID_CATALOG_NAME, format!("database \"{name}\" does not exist"))),
        None => Ok(rest[0].as_oid().and_then(|oid| catalog.get::<Database>(oid)).map(|_| true).into()),
    }
}

fn column(args: &Args) -> Result<Value> {
    let (_, rest) = checked(args, 3, COLUMN)?;
    let catalog = scope(args)?.catalog;
    let Some(table) = object(args, Kind::RegClass, &rest[0])?.and_then(|oid| catalog.relation(oid)) else {
        return Ok(Value::Null);
    };
    match rest[1].as_str() {
        Some(name) if table.column(name).is_some() => Ok(true.into()),
        Some(name) => {
            let message = format!("column \"{name}\" of relation \"{}\" does not exist", table.name);
            Err(Error::new(SqlState::UNDEFINED_COLUMN, message))
        }
        None => {
            let exists = table.live_columns().any(|(position, _)| rest[1].as_int() == Some(i64::from(position) + 1));
            Ok(exists.then_some(true).into())
        }
    }
}

fn has_role(args: &Args) -> Result<Value> {
    let (member, rest) =
        checked(args, 2, &["USAGE", "MEMBER", "SET", "MEMBER WITH ADMIN OPTION", "USAGE WITH ADMIN OPTION"])?;
    let scope = scope(args)?;
    let group = role(scope, &rest[0])?;
    let owns_database = group == spatedb_catalog::oid::DATABASE_OWNER && scope.catalog.database().owner == member;
    Ok((member == group || owns_database || scope.catalog.get::<Role>(member).is_some_and(|role| role.superuser))
        .into())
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
    let name =
        scope(args)?.role_name(args.oid(1)).map_or_else(|| args.oid(1).to_string(), |name| quote_ident(name).into());
    let items = [("", public), (&name, owner)].into_iter().filter(|(_, privileges)| !privileges.is_empty());
    Ok(Value::array(items.map(|(grantee, privileges)| format!("{grantee}={privileges}/{name}"))))
}
