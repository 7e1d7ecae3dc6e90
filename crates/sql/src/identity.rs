//! Who a session is, and whom it acts as.

use spatedb_catalog::{Actor, Oid, SearchPath, denied};
use spatedb_error::{Error, Result, SqlState};

use crate::connection::Connection;
use crate::settings::Stored;

/// The roles that the settings `session_authorization` and `role` have named.
///
/// A name is looked up when it is set, and not again: a session must not turn into whoever takes over a name.
pub struct Roles {
    /// The one that logged in, with the name that it had then.
    login: (String, Oid),
    named: Vec<(String, Oid)>,
    /// The one that the settings make current.
    chosen: Oid,
    /// The owner of the `SECURITY DEFINER` function that is running, or of the table whose code is.
    imposed: Option<Oid>,
}

impl Roles {
    pub fn new(name: &str, oid: Oid) -> Self {
        Self { login: (name.to_owned(), oid), named: Vec::new(), chosen: oid, imposed: None }
    }

    fn find(&self, name: &str) -> Option<Oid> {
        self.named.iter().chain([&self.login]).find(|(known, _)| known == name).map(|&(_, oid)| oid)
    }
}

impl Connection {
    pub(crate) fn is_superuser(&self) -> bool {
        self.catalog.catalog().is_superuser(self.identity.current_role)
    }

    pub(crate) fn has_privileges_of(&self, role: Oid) -> bool {
        self.catalog.catalog().has_privileges_of(self.identity.current_role, role)
    }

    /// Checks the value of a setting that names a role, and returns whether that name stood for another role when it
    /// was last used. Nothing is asked of any other setting.
    pub(crate) fn check_role_setting(&mut self, setting: &str, name: Option<&str>) -> Result<bool> {
        let is_role = setting.eq_ignore_ascii_case("role");
        if !is_role && !setting.eq_ignore_ascii_case("session_authorization") {
            return Ok(false);
        }
        if self.roles.imposed.is_some() {
            return Err(denied(format!("cannot set parameter \"{setting}\" within security-definer function")));
        }
        let Some(name) = name.filter(|&name| !is_role || name != "none") else { return Ok(false) };
        let (catalog, login) = (self.catalog.refresh(&self.engine), self.roles.login.1);
        let missing = || Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("role \"{name}\" does not exist"));
        let role = catalog.role_named(name).ok_or_else(missing)?.oid;
        if is_role && !catalog.can_set_role(self.identity.session_role, role) {
            return Err(denied(format!("permission denied to set role \"{name}\"")));
        }
        if !is_role && role != login && !catalog.is_superuser(login) {
            return Err(denied(format!("permission denied to set session authorization \"{name}\"")));
        }
        let has_moved = self.roles.find(name).is_some_and(|known| known != role);
        self.roles.named.retain(|(known, _)| known != name);
        self.roles.named.push((name.to_owned(), role));
        Ok(has_moved)
    }

    /// Works out who the user is and where names are found.
    pub(crate) fn resolve_identity(&mut self) {
        let role = |setting| self.roles.find(self.settings.get(setting).text());
        let session_role = role("session_authorization").unwrap_or(self.roles.login.1);
        self.roles.chosen = role("role").unwrap_or(session_role);
        self.identity = Actor { session_role, current_role: self.roles.imposed.unwrap_or(self.roles.chosen) };
        self.resolve_search_path();
        self.settings.state_fact("is_superuser", Stored::Bool(self.catalog.catalog().is_superuser(self.roles.chosen)));
        self.epoch += 1;
    }

    /// Returns the role that was imposed before. Kept plans stay good, since none is used until this is undone.
    pub(crate) fn impose_role(&mut self, role: Option<Oid>) -> Option<Oid> {
        let current_role = role.unwrap_or(self.roles.chosen);
        if std::mem::replace(&mut self.identity.current_role, current_role) != current_role {
            self.resolve_search_path();
        }
        std::mem::replace(&mut self.roles.imposed, role)
    }

    fn resolve_search_path(&mut self) {
        let names = spatedb_parser::split_names(self.settings.get("search_path").text(), ',').unwrap_or_default();
        self.search_path = SearchPath::new(names, self.identity.current_role, self.engine.id());
    }
}
