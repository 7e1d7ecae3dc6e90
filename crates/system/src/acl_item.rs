//! The text of an `aclitem`: `grantee=privileges/grantor`, with a star after each privilege that may be passed on.

use spatedb_catalog::{AclItem, Catalog, Oid, Privileges, oid};
use spatedb_error::{Error, Result, SqlState};

pub(crate) fn print(catalog: &Catalog, item: &AclItem) -> String {
    let mut text = name(catalog, item.grantee) + "=";
    for (privilege, _, letter) in item.privileges.members() {
        text.push(letter);
        text.extend(item.grantable.contains(privilege).then_some('*'));
    }
    text + "/" + &name(catalog, item.grantor)
}

pub(crate) fn name(catalog: &Catalog, role: Oid) -> String {
    match catalog.role(role).map(|role| &role.name) {
        None if role == oid::EVERYONE => String::new(),
        None => role.to_string(),
        Some(name) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => name.clone(),
        Some(name) => format!("\"{}\"", name.replace('"', "\"\"")),
    }
}

pub(crate) fn parse(catalog: &Catalog, text: &str) -> Result<AclItem> {
    let invalid = || Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("invalid aclitem: \"{text}\""));
    let mut is_quoted = false;
    let parts = text.split(|c| {
        is_quoted ^= c == '"';
        !is_quoted && matches!(c, '=' | '/')
    });
    let [grantee, letters, grantor] = parts.collect::<Vec<_>>()[..] else { return Err(invalid()) };
    let mut item = AclItem::new(role(catalog, grantee)?, role(catalog, grantor)?, Privileges::NONE);
    let mut last = Privileges::NONE;
    for letter in letters.chars() {
        if letter == '*' {
            item.grantable = item.grantable | last;
        } else {
            last = Privileges::EACH.iter().find(|known| known.2 == letter).ok_or_else(invalid)?.0;
            item.privileges = item.privileges | last;
        }
    }
    Ok(item)
}

fn role(catalog: &Catalog, text: &str) -> Result<Oid> {
    let quoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let name = quoted.map_or_else(|| text.to_owned(), |inner| inner.replace("\"\"", "\""));
    let found = catalog.role_named(&name).map(|role| role.oid).or(name.is_empty().then_some(oid::EVERYONE));
    found.ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, format!("role \"{name}\" does not exist")))
}
