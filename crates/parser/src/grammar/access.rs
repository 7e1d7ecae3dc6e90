//! Roles, GRANT and REVOKE.

use super::options::text_option;
use super::*;

fn reserved_role(message: String, at: usize) -> Error {
    Error::new(SqlState::RESERVED_NAME, message).at(at)
}

/// The name for a role that is being created or renamed.
fn role_name(role: RoleSpec, at: usize) -> Result<String> {
    let message = match role {
        RoleSpec::Named(name) => return Ok(name),
        RoleSpec::Public => "role name \"public\" is reserved",
        RoleSpec::CurrentUser => "CURRENT_USER cannot be used as a role name here",
        RoleSpec::SessionUser => "SESSION_USER cannot be used as a role name here",
    };
    Err(reserved_role(message.to_owned(), at))
}

impl Parser<'_> {
    pub(super) fn at_role_keyword(&self) -> bool {
        matches!(self.peek(), ROLE | USER | GROUP)
            && !(self.peek_at(1) == MAPPING && matches!(self.peek_at(2), FOR | IF))
    }

    pub(super) fn role_spec(&mut self) -> Result<RoleSpec> {
        let at = self.at();
        match self.peek() {
            CURRENT_USER | CURRENT_ROLE => return Ok(self.take(1, RoleSpec::CurrentUser)),
            SESSION_USER => return Ok(self.take(1, RoleSpec::SessionUser)),
            _ => {}
        }
        let name = self.word(Kind::is_non_reserved)?;
        match name.as_str() {
            "public" => Ok(RoleSpec::Public),
            "none" => Err(reserved_role(format!("role name \"{name}\" is reserved"), at)),
            _ => Ok(RoleSpec::Named(name)),
        }
    }

    fn role_name(&mut self) -> Result<String> {
        let at = self.at();
        role_name(self.role_spec()?, at)
    }

    fn roles(&mut self) -> Result<Vec<RoleSpec>> {
        self.list(Self::role_spec)
    }

    /// After `CREATE`.
    pub(super) fn create_role(&mut self) -> Result<Access> {
        let user = self.is(USER);
        let (name, mut options) = (self.after(1).role_name()?, self.role_options(CREATE)?);
        if user && !options.iter().any(|option| matches!(option, RoleOption::Login(_))) {
            options.push(RoleOption::Login(true));
        }
        Ok(Access::CreateRole { name, options })
    }

    /// After `ALTER ROLE`.
    pub(super) fn alter_role(&mut self) -> Result<Ddl> {
        let at = self.at();
        let role = (!self.eat(ALL)).then(|| self.role_spec()).transpose()?;
        Ok(match (role, self.peek_two()) {
            (Some(role), (RENAME, TO)) => {
                let object = Object::Role(role_name(role, at)?);
                Ddl::Rename { object, if_exists: false, new_name: self.after(2).role_name()? }
            }
            (Some(role), (verb @ (ADD | DROP), USER)) => Ddl::Access(Access::GrantRole(GrantRole {
                revoke: verb == DROP,
                roles: vec![role_name(role, at)?],
                members: self.after(2).roles()?,
                options: Vec::new(),
                granted_by: None,
                cascade: false,
            })),
            (role @ None, _) | (role, (IN | SET | RESET, _)) => {
                let database = self.clause(&[IN, DATABASE], Self::name)?;
                Ddl::AlterSettings { database, role, action: self.set_or_reset()? }
            }
            (Some(role), _) => Ddl::Access(Access::AlterRole { role, options: self.role_options(ALTER)? }),
        })
    }

    fn role_options(&mut self, verb: Kind) -> Result<Vec<RoleOption>> {
        use RoleOption::*;
        self.eat(WITH);
        let mut options = Vec::new();
        loop {
            let at = self.at();
            let option = match self.peek_two() {
                (PASSWORD, _) => Password(self.after(1).string_or_null()?),
                (ENCRYPTED, PASSWORD) => Password(Some(self.after(2).string()?)),
                (UNENCRYPTED, PASSWORD) => {
                    let hint = "Remove UNENCRYPTED to store the password in encrypted form instead.";
                    return Err(not_implemented("UNENCRYPTED PASSWORD is no longer supported", at).hint(hint));
                }
                (CONNECTION, LIMIT) => ConnectionLimit(self.after(2).signed()?),
                (VALID, UNTIL) => ValidUntil(self.after(2).string()?),
                (INHERIT | IDENT, _) => self.role_flag()?,
                (USER, _) => Members(self.after(1).roles()?),
                (ROLE, _) if verb == CREATE => Members(self.after(1).roles()?),
                (ADMIN, _) if verb == CREATE => Admins(self.after(1).roles()?),
                (IN, ROLE | GROUP) if verb == CREATE => InRoles(self.after(2).roles()?),
                _ => return Ok(options),
            };
            push_once(&mut options, option, at)?;
        }
    }

    fn role_flag(&mut self) -> Result<RoleOption> {
        let at = self.at();
        let word = self.label()?;
        let (name, value) = word.strip_prefix("no").map_or((word.as_str(), true), |name| (name, false));
        Ok(match name {
            "superuser" => RoleOption::Superuser(value),
            "createdb" => RoleOption::CreateDatabase(value),
            "createrole" => RoleOption::CreateRole(value),
            "inherit" => RoleOption::Inherit(value),
            "login" => RoleOption::Login(value),
            "replication" => RoleOption::Replication(value),
            "bypassrls" => RoleOption::BypassRowSecurity(value),
            _ => return Err(syntax_error(format!("unrecognized role option \"{word}\""), at)),
        })
    }

    /// GRANT, REVOKE or REASSIGN OWNED.
    pub(super) fn access_statement(&mut self) -> Result<Access> {
        if let Some(roles) = self.clause(&[REASSIGN, OWNED, BY], Self::roles)? {
            self.expect(TO)?;
            return Ok(Access::ReassignOwned { roles, to: self.role_spec()? });
        }
        // The list that comes first is of privileges if ON follows it, and otherwise of roles.
        let mut rest = self.tokens[self.position..].iter().map(|token| token.kind);
        match rest.find(|kind| matches!(kind, ON | TO | FROM | SEMICOLON)) {
            Some(ON) => self.grant(Self::grant_target).map(Access::Grant),
            _ => self.grant_role().map(Access::GrantRole),
        }
    }

    fn revokes(&mut self) -> Result<bool> {
        self.one_of(&[(&[GRANT], false), (&[REVOKE], true)])
    }

    fn grant(&mut self, target: fn(&mut Self) -> Result<GrantTarget>) -> Result<Grant> {
        let revoke = self.revokes()?;
        let option_only = revoke && self.eat_phrase(&[GRANT, OPTION, FOR])?;
        let privileges = if self.eat(ALL) {
            self.eat(PRIVILEGES);
            vec![Privilege { name: None, columns: self.column_list()? }]
        } else {
            self.list(|p| {
                let name = p.word(|kind| kind.is_name() || matches!(kind, SELECT | REFERENCES | CREATE))?;
                Ok(Privilege { name: Some(name), columns: p.column_list()? })
            })?
        };
        self.expect(ON)?;
        let target = target(self)?;
        self.expect(if revoke { FROM } else { TO })?;
        let grantees = self.list(|p| {
            p.eat(GROUP);
            p.role_spec()
        })?;
        let grant_option = option_only || (!revoke && self.eat_phrase(&[WITH, GRANT, OPTION])?);
        let granted_by = self.clause(&[GRANTED, BY], Self::role_spec)?;
        Ok(Grant { revoke, privileges, target, grantees, grant_option, granted_by, cascade: revoke && self.cascade() })
    }

    fn grant_target(&mut self) -> Result<GrantTarget> {
        if self.eat(ALL) {
            self.refuse(PROCEDURES, "GRANT ON ALL PROCEDURES")?;
            let class = self.object_class(&[TYPES, SCHEMAS])?;
            self.expect_all(&[IN, SCHEMA])?;
            return Ok(GrantTarget::AllInSchemas(class, self.list(Self::name)?));
        }
        let object = match self.peek_two() {
            (_, TO | FROM | COMMA | DOT) => |p: &mut Self| p.relation_object(RelationKind::Table),
            (INDEX | VIEW | ROLE, _) => return Err(self.after(1).unexpected()),
            _ => self.object_kind("GRANT ON")?,
        };
        self.list(object).map(GrantTarget::Objects)
    }

    fn object_class(&mut self, excluded: &[Kind]) -> Result<ObjectClass> {
        if excluded.contains(&self.peek()) {
            return Err(self.unexpected());
        }
        self.refuse(LARGE, "a large object")?;
        self.one_of(&[
            (&[TABLES], ObjectClass::Tables),
            (&[SEQUENCES], ObjectClass::Sequences),
            (&[FUNCTIONS], ObjectClass::Functions),
            (&[ROUTINES], ObjectClass::Functions),
            (&[TYPES], ObjectClass::Types),
            (&[SCHEMAS], ObjectClass::Schemas),
        ])
    }

    fn grant_role(&mut self) -> Result<GrantRole> {
        let revoke = self.revokes()?;
        let mut options = Vec::new();
        if revoke && self.peek_at(1) == OPTION {
            let at = self.at();
            options.push(text_option(&self.name()?, "false", at));
            self.expect_all(&[OPTION, FOR])?;
        }
        let roles = self.list(Self::name)?;
        self.expect(if revoke { FROM } else { TO })?;
        let members = self.roles()?;
        if !revoke {
            options = self.list_clause(&[WITH], |p| {
                let (at, name) = (p.at(), p.label()?);
                Ok(text_option(&name, p.one_of(&[(&[OPTION], "true"), (&[TRUE], "true"), (&[FALSE], "false")])?, at))
            })?;
        }
        let granted_by = self.clause(&[GRANTED, BY], Self::role_spec)?;
        Ok(GrantRole { revoke, roles, members, options, granted_by, cascade: revoke && self.cascade() })
    }

    /// After `ALTER`.
    pub(super) fn alter_default_privileges(&mut self) -> Result<Access> {
        self.expect_all(&[DEFAULT, PRIVILEGES])?;
        let (mut roles, mut schemas) = (Vec::new(), Vec::new());
        loop {
            match self.peek_two() {
                (FOR, ROLE | USER) if roles.is_empty() => roles = self.after(2).roles()?,
                (IN, SCHEMA) if schemas.is_empty() => schemas = self.after(2).list(Self::name)?,
                (FOR, ROLE | USER) | (IN, SCHEMA) => return Err(redundant_option(self.at())),
                _ => break,
            }
        }
        let grant = self.grant(|p| p.object_class(&[]).map(GrantTarget::Future))?;
        Ok(Access::AlterDefaultPrivileges { roles, schemas, grant })
    }
}
