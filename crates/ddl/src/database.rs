//! Creating, altering and dropping databases.

use std::time::Duration;

use spatedb_catalog::{Database, Object, Oid, Role, StoredSettings, denied, oid};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{self, NamedOption, OptionValue, SetAction};

use crate::access::{self};
use crate::context::Context;
use crate::options;
use crate::rights::Right;

/// As in PostgreSQL, connections that are on their way out get five seconds to go.
const PATIENCE: u32 = 500;
const PAUSE: Duration = Duration::from_millis(10);

pub(crate) fn create(cx: &mut Context, name: &str, options: &[NamedOption]) -> Result<()> {
    cx.host.require_no_transaction_block("CREATE DATABASE")?;
    let mut database = Database::new(cx.new_oid()?, name, cx.host.current_role());
    let mut template = "template1".to_owned();
    for option in distinct(options)? {
        let value = options::text(option);
        match option.name.as_str() {
            "owner" => database.owner = cx.role(&ast::RoleSpec::Named(value))?,
            "template" => template = value,
            "encoding" => check_encoding(&value)?,
            "locale" | "lc_collate" | "builtin_locale" => check_collation(&value)?,
            "locale_provider" | "icu_locale" | "icu_rules" if !["libc", "builtin"].contains(&value.as_str()) => {
                return Err(Error::unsupported("an ICU locale for a database"));
            }
            "lc_ctype" | "locale_provider" | "strategy" | "collation_version" => {}
            _ => set_option(&mut database, option)?,
        }
    }
    cx.require_createdb("create")?;
    cx.catalog().require_set_role(cx.host.current_role(), database.owner)?;
    check_template(cx, &template)?;
    require_free(cx, name)?;
    let (catalog, session) = cx.host.sessions();
    catalog.create_database(session, database)
}

/// The options that are not left at their defaults, once each.
fn distinct(options: &[NamedOption]) -> Result<impl Iterator<Item = &NamedOption>> {
    for (position, option) in options.iter().enumerate() {
        if options[..position].iter().any(|earlier| earlier.name == option.name) {
            return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(option.at));
        }
    }
    Ok(options.iter().filter(|option| option.value != Some(OptionValue::Default)))
}

fn set_option(database: &mut Database, option: &NamedOption) -> Result<()> {
    let value = options::text(option);
    match option.name.as_str() {
        "is_template" => database.is_template = options::boolean(option)?,
        "allow_connections" => database.allow_connections = options::boolean(option)?,
        "connection_limit" => {
            let limit = value.parse().ok().filter(|&limit| limit >= -1);
            database.connection_limit =
                limit.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid connection limit: {value}"))?;
        }
        "tablespace" => options::check_tablespace(Some(&value))?,
        other => return Err(error!(SYNTAX_ERROR, "option \"{other}\" not recognized").at(option.at)),
    }
    Ok(())
}

fn check_encoding(name: &str) -> Result<()> {
    match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" | "unicode" | "6" => Ok(()),
        _ => Err(Error::unsupported(format_args!("database encoding \"{name}\""))),
    }
}

fn check_collation(locale: &str) -> Result<()> {
    match locale.to_ascii_lowercase().replace('-', "").as_str() {
        "c" | "posix" | "c.utf8" | "pg_unicode_fast" => Ok(()),
        _ => Err(Error::unsupported(format_args!("database locale \"{locale}\""))
            .hint("Databases sort text by code point. Leave the locale out, or use \"C.UTF-8\".")),
    }
}

fn check_template(cx: &mut Context, name: &str) -> Result<()> {
    let missing = |_| error!(INVALID_CATALOG_NAME, "template database \"{name}\" does not exist");
    let template = cx.database(name).map_err(missing)?;
    if !template.is_template && cx.require(Right::Alter, template.oid).is_err() {
        return Err(denied(format!("permission denied to copy database \"{name}\"")));
    }
    let contents = cx.host.sessions().0.store().catalog(template.oid);
    let is_own =
        |object: &Object| object.oid() >= oid::FIRST_USER && !matches!(object, Object::Database(_) | Object::Role(_));
    if contents.objects().any(is_own) {
        return Err(Error::unsupported("copying a template database that is not empty")
            .hint("Use pg_dump, or TEMPLATE template0."));
    }
    Ok(())
}

fn require_free(cx: &Context, name: &str) -> Result<()> {
    match cx.catalog().database_named(name) {
        Some(_) => Err(error!(DUPLICATE_DATABASE, "database \"{name}\" already exists")),
        None => Ok(()),
    }
}

pub(crate) fn alter(cx: &mut Context, name: &str, options: &[NamedOption]) -> Result<()> {
    let oid = owned(cx, name)?;
    let mut database: Database = cx.draft(oid)?;
    distinct(options)?.try_for_each(|option| set_option(&mut database, option))?;
    if !database.allow_connections && oid == cx.catalog().database_oid() {
        return Err(error!(INVALID_PARAMETER_VALUE, "cannot disallow connections for current database"));
    }
    cx.update(oid, |old| *old = database)
}

/// `ALTER DATABASE ... SET` and `ALTER ROLE ... SET`.
pub(crate) fn alter_settings(
    cx: &mut Context,
    database: Option<&str>,
    role: Option<&ast::RoleSpec>,
    action: &SetAction,
) -> Result<()> {
    let role = role.map(|role| access::role::for_settings(cx, role)).transpose()?;
    match (database, role) {
        (Some(name), None) => {
            let database = cx.lock_object::<Database>(owned(cx, name)?, LockMode::Exclusive)?;
            let settings = edited_settings(cx, &database.settings, action)?;
            cx.update(database.oid, |database: &mut Database| database.settings = settings)
        }
        (None, Some(role)) => {
            let old = cx.lock_object::<Role>(role, LockMode::Exclusive)?;
            let settings = edited_settings(cx, &old.settings, action)?;
            cx.update(role, |role: &mut Role| role.settings = settings)
        }
        (Some(name), Some(role)) => {
            let database = cx.lock_object::<Database>(cx.database(name)?.oid, LockMode::Exclusive)?;
            let old = database.role_settings.iter().find(|(owner, _)| *owner == role).map(|(_, old)| &old[..]);
            let settings = edited_settings(cx, old.unwrap_or_default(), action)?;
            cx.update(database.oid, |database: &mut Database| {
                database.role_settings.retain(|(owner, _)| *owner != role);
                database.role_settings.extend((!settings.is_empty()).then_some((role, settings)));
            })
        }
        (None, None) => Err(Error::unsupported("a setting for all roles").hint("Use ALTER SYSTEM.")),
    }
}

fn owned(cx: &Context, name: &str) -> Result<Oid> {
    let oid = cx.database(name)?.oid;
    cx.require(Right::Alter, oid).map(|()| oid)
}

/// What a `SET` or `RESET` clause makes of the settings that an object stores. Only who may set one may remove it.
pub(crate) fn edited_settings(
    cx: &mut Context,
    old: &[(String, String)],
    action: &SetAction,
) -> Result<StoredSettings> {
    let (removed, added) = match action {
        SetAction::Value { name, values } => (Some(name), Some(cx.host.setting_to_store(name, Some(values))?)),
        SetAction::FromCurrent(name) => (Some(name), Some(cx.host.setting_to_store(name, None)?)),
        SetAction::Default(name) | SetAction::Reset(name) => (Some(name), None),
        SetAction::ResetAll => (None, None),
        _ => return Err(Error::unsupported("storing transaction characteristics")),
    };
    let mut kept = Vec::new();
    for setting @ (name, _) in old {
        if removed.is_none_or(|removed| name.eq_ignore_ascii_case(removed)) {
            match cx
                .host
                .setting_to_store(name, None)
                .err()
                .filter(|error| error.state() == SqlState::INSUFFICIENT_PRIVILEGE)
            {
                None => continue,
                Some(refusal) if removed.is_some() => return Err(refusal),
                Some(_) => {}
            }
        }
        kept.push(setting.clone());
    }
    kept.extend(added);
    Ok(kept)
}

pub(crate) fn rename(cx: &mut Context, name: &str, new_name: &str) -> Result<()> {
    let database = lock(cx, name)?;
    cx.require_createdb("rename")?;
    require_free(cx, new_name)?;
    if database == cx.catalog().database_oid() {
        return Err(error!(FEATURE_NOT_SUPPORTED, "current database cannot be renamed"));
    }
    await_departures(cx, database, name)?;
    cx.update(database, |database: &mut Database| database.name = new_name.into())
}

pub(crate) fn drop(cx: &mut Context, name: &str, if_exists: bool, force: bool) -> Result<()> {
    cx.host.require_no_transaction_block("DROP DATABASE")?;
    let database = match lock(cx, name) {
        Err(error) if error.state() == SqlState::INVALID_CATALOG_NAME => {
            return cx.skip_or_fail(if_exists, error);
        }
        other => other?,
    };
    if cx.get::<Database>(database)?.is_template {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot drop a template database"));
    }
    if database == cx.catalog().database_oid() {
        return Err(error!(OBJECT_IN_USE, "cannot drop the currently open database"));
    }
    if force {
        let connections = cx.host.sessions().0.store().connections(database);
        cx.host.terminate_connections(&connections)?;
    }
    await_departures(cx, database, name)?;
    let (catalog, session) = cx.host.sessions();
    catalog.remove_database(session, database)
}

/// Keeps new connections out.
fn lock(cx: &mut Context, name: &str) -> Result<Oid> {
    loop {
        let oid = owned(cx, name)?;
        let (catalog, session) = cx.host.sessions();
        catalog.lock_object(session, oid, LockMode::AccessExclusive)?;
        if owned(cx, name)? == oid {
            return Ok(oid);
        }
    }
}

fn await_departures(cx: &mut Context, database: Oid, name: &str) -> Result<()> {
    let (catalog, session) = cx.host.sessions();
    let mut others = 0;
    for _ in 0..PATIENCE {
        others = catalog.store().connections(database).len();
        if others == 0 {
            return Ok(());
        }
        session.sleep(PAUSE)?;
    }
    let detail = match others {
        1 => "There is 1 other session using the database.".into(),
        _ => format!("There are {others} other sessions using the database."),
    };
    Err(error!(OBJECT_IN_USE, "database \"{name}\" is being accessed by other users").detail(detail))
}
