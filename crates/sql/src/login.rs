//! Letting a client in: its password, its right to connect, and the settings that it starts with.

use std::net::SocketAddr;
use std::sync::Arc;

use spatedb_catalog::{Catalog, Privileges, Role, denied, oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_password::{DEFAULT_ITERATIONS, Verifier};
use spatedb_types::datetime;

use crate::backend::Backends;
use crate::cluster::Cluster;
use crate::settings::{Scope, Settings, Source, Stored};

/// What a client says of itself, and how it came.
#[derive(Default)]
pub struct Login {
    pub user: String,
    pub database: String,
    pub settings: Vec<(String, String)>,
    /// Whether it asks for the server's pages and log.
    pub replication: bool,
    /// Both addresses are absent on a Unix socket.
    pub address: Option<SocketAddr>,
    pub server_address: Option<SocketAddr>,
    pub encryption: Option<Encryption>,
}

/// What `pg_stat_ssl` shows.
#[derive(Clone)]
pub struct Encryption {
    pub version: &'static str,
    pub cipher: String,
    pub bits: i32,
}

impl Cluster {
    /// What a client that claims this name must prove. If it has no usable password, that is a decoy, and the reason
    /// comes with it, for the log alone.
    pub fn verifier(&self, user: &str) -> (Verifier, Option<&'static str>) {
        let catalog = self.0.store.shared_catalog();
        let found = match catalog.role_named(user) {
            None => Err("the role does not exist"),
            Some(role) => role.password.as_deref().and_then(Verifier::parse).ok_or("the role has no password"),
        };
        let expired =
            catalog.role_named(user).and_then(|role| role.valid_until).is_some_and(|end| end < datetime::now());
        // The superuser's verifier is a secret that outlasts a restart, which would otherwise give decoys away.
        let secret = catalog.role(oid::SUPERUSER).and_then(|role| role.password.as_deref());
        let decoy = Verifier::decoy(user, secret.unwrap_or(&self.0.secret));
        match found {
            Ok(verifier) if expired => (verifier.revoked(), Some("the password has expired")),
            Ok(verifier) => (verifier, None),
            Err(reason) => (decoy, Some(reason)),
        }
    }

    /// The role, if it may log in and this is its password.
    pub fn check_password(&self, user: &str, password: &str) -> Option<Arc<Role>> {
        let accepted = self.verifier(user).0.accepts(password);
        self.0.store.shared_catalog().role_named(user).filter(|role| accepted && role.login).cloned()
    }

    /// Whether this start created the data directory.
    pub fn is_new(&self) -> bool {
        self.0.store.is_new()
    }

    /// The role that the data directory started with.
    pub fn first_superuser(&self) -> Role {
        self.0.store.shared_catalog().role(oid::SUPERUSER).expect("it cannot be dropped").clone()
    }

    pub fn set_first_password(&self, password: &str) -> Result<()> {
        let verifier = Verifier::new(password, DEFAULT_ITERATIONS)?.to_string();
        self.0.store.update_role(&mut self.0.engine.session(), oid::SUPERUSER, |role| role.password = Some(verifier))
    }
}

/// Comes before the database is looked for, so that only those who may log in learn which exist.
pub(crate) fn authorize(catalog: &Catalog, login: &Login) -> Result<Arc<Role>> {
    let user = &login.user;
    let refuse = |why| Error::new(SqlState::INVALID_AUTHORIZATION_SPECIFICATION, format!("role \"{user}\" {why}"));
    let role = catalog.role_named(user).ok_or_else(|| refuse("does not exist"))?;
    if !role.login {
        return Err(refuse("is not permitted to log in"));
    }
    if login.replication && !role.replication && !role.superuser {
        return Err(denied("permission denied to start WAL sender")
            .detail("Only roles with the REPLICATION attribute may start a WAL sender process."));
    }
    Ok(Arc::clone(role))
}

/// For a backend that is already counted.
pub(crate) fn check_entry(catalog: &Catalog, role: &Role, backends: &Backends, settings: &Settings) -> Result<()> {
    if role.superuser {
        return Ok(());
    }
    let database = catalog.database();
    if !catalog.permits(role.oid, database.oid, Privileges::CONNECT) {
        return Err(denied(format!("permission denied for database \"{}\"", database.name))
            .detail("User does not have CONNECT privilege."));
    }
    if backends.vacancies() < settings.get("superuser_reserved_connections").integer() as usize {
        let message = "remaining connection slots are reserved for roles with the SUPERUSER attribute";
        return Err(Error::new(SqlState::TOO_MANY_CONNECTIONS, message));
    }
    backends.check_limits(database, role)
}

/// Lays the database's, the role's and the client's own settings over the server's.
pub(crate) fn initial_settings(
    mut settings: Settings,
    catalog: &Catalog,
    role: &Role,
    login: &Login,
) -> Result<Settings> {
    let database = catalog.database();
    let in_database = database.role_settings.iter().filter(|(oid, _)| *oid == role.oid);
    let stored = [(Source::Database, &database.settings), (Source::Role, &role.settings)];
    for (source, list) in stored.into_iter().chain(in_database.map(|(_, list)| (Source::RoleInDatabase, list))) {
        // Whoever stored them had the right to, but that gives nobody the right to another role.
        let usable = |(name, value): &&(String, String)| {
            name != "role" || catalog.role_named(value).is_some_and(|other| catalog.can_set_role(role.oid, other.oid))
        };
        for (name, value) in list.iter().filter(usable) {
            settings.initialize(name, value, source, Scope::Superuser)?;
        }
    }
    for (name, value) in &login.settings {
        settings.initialize(name, value, Source::Client, Scope::open_to(role.superuser))?;
    }
    settings.state_fact("session_authorization", Stored::Text(role.name.as_str().into()));
    Ok(settings)
}
