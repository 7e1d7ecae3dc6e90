//! ALTER, for every kind of object but roles.

use super::constraint::{Attribute, deferral};
use super::options::text_option;
use super::*;

fn as_type(name: &QualifiedName) -> TypeName {
    TypeName { name: name.clone(), modifiers: Vec::new(), array_dimensions: 0 }
}

impl Parser<'_> {
    /// After `ALTER`.
    pub(super) fn alter(&mut self) -> Result<Ddl> {
        match self.peek() {
            TABLE => self.after(1).alter_relation(RelationKind::Table),
            INDEX => self.after(1).alter_relation(RelationKind::Index),
            VIEW => self.after(1).alter_relation(RelationKind::View),
            SEQUENCE => self.after(1).alter_relation(RelationKind::Sequence),
            TYPE => self.after(1).alter_type(),
            DOMAIN => self.after(1).alter_domain(),
            FUNCTION | ROUTINE => self.after(1).alter_function(),
            DATABASE => self.after(1).alter_database(),
            SCHEMA => {
                let object = Object::Schema(self.after(1).name()?);
                self.alter_object(object, false)
            }
            DEFAULT => self.alter_default_privileges().map(Ddl::Access),
            _ if self.at_role_keyword() => self.after(1).alter_role(),
            _ => Err(self.other_object("ALTER")),
        }
    }

    fn at_common_action(&self) -> bool {
        matches!(self.peek_two(), (RENAME | OWNER, TO) | (SET, SCHEMA))
    }

    /// `RENAME TO`, `SET SCHEMA` or `OWNER TO`.
    fn alter_object(&mut self, object: Object, if_exists: bool) -> Result<Ddl> {
        if self.eat_phrase(&[OWNER, TO])? {
            return Ok(Ddl::SetOwner { object, owner: self.role_spec()? });
        }
        if !matches!(object, Object::Schema(_) | Object::Database(_)) && self.eat_all(&[SET, SCHEMA]) {
            return Ok(Ddl::SetSchema { object, if_exists, schema: self.name()? });
        }
        self.expect(RENAME)?;
        self.rename_to(object, if_exists)
    }

    fn rename_to(&mut self, object: Object, if_exists: bool) -> Result<Ddl> {
        self.expect(TO)?;
        Ok(Ddl::Rename { object, if_exists, new_name: self.name()? })
    }

    fn alter_relation(&mut self, kind: RelationKind) -> Result<Ddl> {
        self.refuse(ALL, "moving all objects in a tablespace")?;
        let (if_exists, name) = (self.if_exists(), self.relation()?);
        let part = match self.peek_two() {
            (RENAME, TO) | (SET, SCHEMA) => return self.alter_object(Object::Relation(kind, name), if_exists),
            (RENAME, CONSTRAINT) => Object::TableConstraint { table: name, name: self.after(2).name()? },
            (RENAME, next) => {
                Object::Column { kind, relation: name, column: self.after(1 + usize::from(next == COLUMN)).name()? }
            }
            (first, _) if kind == RelationKind::Sequence && !matches!(first, OWNER | SET | RESET | ALTER | ADD) => {
                return Ok(Ddl::AlterSequence { name, if_exists, options: self.some_sequence_options()? });
            }
            _ => {
                return Ok(Ddl::AlterTable(AlterTable {
                    kind,
                    name,
                    if_exists,
                    actions: self.list(Self::table_action)?,
                }));
            }
        };
        self.rename_to(part, if_exists)
    }

    fn table_action(&mut self) -> Result<AlterTableAction> {
        use AlterTableAction::*;
        let past_column = |next| 1 + usize::from(next == COLUMN);
        Ok(match self.peek_two() {
            (ADD, next) => {
                if self.after(past_column(next)).at_table_constraint() && next != COLUMN {
                    return self.table_constraint().map(AddConstraint);
                }
                AddColumn { if_not_exists: self.if_not_exists()?, column: self.column_def()? }
            }
            (DROP, CONSTRAINT) => {
                DropConstraint { if_exists: self.after(2).if_exists(), name: self.name()?, cascade: self.cascade() }
            }
            (DROP, next) => self.after(past_column(next)).drop_column()?,
            (ALTER, CONSTRAINT) => self.after(2).alter_constraint()?,
            (ALTER, next) => {
                self.after(past_column(next)).refuse(INT_LIT, "altering a column of an index")?;
                AlterColumn { name: self.ident()?, action: self.column_action()? }
            }
            (VALIDATE, CONSTRAINT) => ValidateConstraint(self.after(2).name()?),
            (OWNER, TO) => SetOwner(self.after(2).role_spec()?),
            (SET, _) => self.after(1).set_table_property()?,
            (RESET, _) => ResetOptions(self.after(1).storage_options()?),
            (CLUSTER, ON) => ClusterOn(Some(self.after(2).name()?)),
            (REPLICA, IDENTITY) => ReplicaIdentity(self.after(2).replica_identity()?),
            (DISABLE, ROW) | (NO, FORCE) => {
                self.one_of(&[(&[DISABLE, ROW, LEVEL, SECURITY], ()), (&[NO, FORCE, ROW, LEVEL, SECURITY], ())])?;
                Nothing
            }
            (ENABLE | DISABLE, TRIGGER) if self.peek_at(2) == USER => self.take(3, Nothing),
            (verb @ (ENABLE | DISABLE), TRIGGER) if self.peek_at(2) == ALL => {
                self.take(3, SetTriggersEnabled(verb == ENABLE))
            }
            (ENABLE | FORCE, ROW) => return Err(self.unsupported("row-level security")),
            (ENABLE | DISABLE, _) => return Err(self.unsupported("enabling or disabling triggers and rules")),
            (INHERIT, _) | (NO, INHERIT) => return Err(self.unsupported("table inheritance")),
            (ATTACH | DETACH, PARTITION) => return Err(self.unsupported("table partitioning")),
            (OF, _) | (NOT, OF) => return Err(self.unsupported("a typed table")),
            _ => return Err(self.unexpected()),
        })
    }

    fn drop_column(&mut self) -> Result<AlterTableAction> {
        Ok(AlterTableAction::DropColumn { if_exists: self.if_exists(), name: self.ident()?, cascade: self.cascade() })
    }

    fn alter_constraint(&mut self) -> Result<AlterTableAction> {
        let name = self.name()?;
        self.refuse(INHERIT, "table inheritance")?;
        let attributes = self.attributes(&|attribute, at| match attribute {
            Attribute::NotValid => Err(not_implemented("constraints cannot be altered to be NOT VALID", at)),
            Attribute::NoInherit => Err(Error::unsupported("table inheritance").at(at)),
            Attribute::Enforced(_) => Err(Error::unsupported("altering whether a constraint is enforced").at(at)),
            _ => Ok(()),
        })?;
        let (deferrable, initially_deferred) = deferral(&attributes);
        Ok(AlterTableAction::AlterConstraint { name, deferrable, initially_deferred })
    }

    fn set_table_property(&mut self) -> Result<AlterTableAction> {
        use AlterTableAction::*;
        Ok(match self.peek_two() {
            (keyword @ (LOGGED | UNLOGGED), _) => self.take(1, SetLogged(keyword == LOGGED)),
            (TABLESPACE, _) => SetTablespace(self.after(1).name()?),
            (ACCESS, METHOD) => SetAccessMethod((!self.after(2).eat(DEFAULT)).then(|| self.name()).transpose()?),
            (WITHOUT, CLUSTER) => self.take(2, ClusterOn(None)),
            (WITHOUT, OIDS) => self.take(2, Nothing),
            _ => SetOptions(self.storage_options()?),
        })
    }

    fn replica_identity(&mut self) -> Result<ReplicaIdentity> {
        Ok(match self.peek() {
            DEFAULT => self.take(1, ReplicaIdentity::Default),
            FULL => self.take(1, ReplicaIdentity::Full),
            NOTHING => self.take(1, ReplicaIdentity::Nothing),
            _ => {
                self.expect_all(&[USING, INDEX])?;
                ReplicaIdentity::Index(self.name()?)
            }
        })
    }

    fn column_action(&mut self) -> Result<AlterColumn> {
        use AlterColumn::*;
        Ok(match self.peek_two() {
            (TYPE, _) | (SET, DATA) => self.set_type()?,
            (SET, DEFAULT) => SetDefault(self.after(2).expr()?),
            (DROP, DEFAULT) => self.take(2, DropDefault),
            (SET, NOT) => self.after(2).expect(NULL).map(|()| SetNotNull)?,
            (DROP, NOT) => self.after(2).expect(NULL).map(|()| DropNotNull)?,
            (SET, EXPRESSION) => {
                self.after(2).expect(AS)?;
                SetExpression(self.in_parens(Self::expr)?)
            }
            (DROP, EXPRESSION) => DropExpression { if_exists: self.after(2).if_exists() },
            (DROP, IDENTITY) => DropIdentity { if_exists: self.after(2).if_exists() },
            (DROP, _) => return Err(self.after(1).unexpected()),
            (ADD, _) => {
                let always = self.after(1).generated_when()?;
                self.expect(AS)?;
                AddIdentity { always, options: self.identity_options()? }
            }
            (SET, STATISTICS) => SetStatistics(if self.after(2).eat(DEFAULT) { -1 } else { self.signed()? }),
            (SET, STORAGE) => SetStorage(self.after(2).name_or_default()?),
            (SET, COMPRESSION) => SetCompression(self.after(2).name_or_default()?),
            (SET, LPAREN) => SetOptions(self.after(1).storage_options()?),
            (RESET, _) => ResetOptions(self.after(1).storage_options()?),
            (SET | RESTART, _) => self.set_identity()?,
            _ => return Err(self.unexpected()),
        })
    }

    fn set_type(&mut self) -> Result<AlterColumn> {
        self.eat_phrase(&[SET, DATA])?;
        self.expect(TYPE)?;
        let (type_name, collation) = (self.type_name()?, self.collation()?);
        Ok(AlterColumn::SetType { type_name, collation, using: self.clause(&[USING], Self::expr)? })
    }

    fn set_identity(&mut self) -> Result<AlterColumn> {
        let (mut always, mut options) = (None, Vec::new());
        while matches!(self.peek(), SET | RESTART) {
            let at = self.at();
            if self.eat(SET) && matches!(self.peek(), AS | RESTART | OWNED) {
                let option = if self.is(OWNED) { "owned_by".to_owned() } else { self.text().to_ascii_lowercase() };
                return Err(syntax_error(format!("sequence option \"{option}\" not supported here"), self.at()));
            }
            if self.is(GENERATED) {
                if always.replace(self.generated_when()?).is_some() {
                    return Err(redundant_option(at));
                }
            } else if !self.sequence_option(&mut options)? {
                return Err(self.unexpected());
            }
        }
        Ok(AlterColumn::SetIdentity { always, options })
    }

    fn alter_type(&mut self) -> Result<Ddl> {
        let name = self.qualified_name()?;
        let action = match self.peek_two() {
            _ if self.at_common_action() => return self.alter_object(Object::Type(as_type(&name)), false),
            (ADD, VALUE) => AlterEnum::AddValue {
                if_not_exists: self.after(2).if_not_exists()?,
                label: self.string()?,
                place: match self.clause(&[BEFORE], Self::string)? {
                    Some(label) => Some(EnumPlace::Before(label)),
                    None => self.clause(&[AFTER], Self::string)?.map(EnumPlace::After),
                },
            },
            (RENAME, VALUE) => {
                let old = self.after(2).string()?;
                self.expect(TO)?;
                AlterEnum::RenameValue { old, new: self.string()? }
            }
            (DROP, VALUE) => return Err(not_implemented("dropping an enum value is not implemented", self.at())),
            (SET, LPAREN) => return Err(self.unsupported("ALTER TYPE SET")),
            (RENAME, ATTRIBUTE) => {
                let attribute =
                    Object::Column { kind: RelationKind::Composite, relation: name, column: self.after(2).name()? };
                let rename = self.rename_to(attribute, false)?;
                self.cascade();
                return Ok(rename);
            }
            _ => {
                let actions = self.list(Self::attribute_action)?;
                return Ok(Ddl::AlterTable(AlterTable {
                    kind: RelationKind::Composite,
                    name,
                    if_exists: false,
                    actions,
                }));
            }
        };
        Ok(Ddl::AlterEnum { name, action })
    }

    fn attribute_action(&mut self) -> Result<AlterTableAction> {
        let action =
            match self.one_of(&[(&[ADD, ATTRIBUTE], ADD), (&[DROP, ATTRIBUTE], DROP), (&[ALTER, ATTRIBUTE], ALTER)])? {
                DROP => return self.drop_column(),
                ALTER => AlterTableAction::AlterColumn { name: self.ident()?, action: self.set_type()? },
                _ => {
                    let TypedColumn { name, type_name, collation } = self.typed_column()?;
                    let column = ColumnDef {
                        name,
                        type_name,
                        collation,
                        storage: None,
                        compression: None,
                        constraints: Vec::new(),
                    };
                    AlterTableAction::AddColumn { column, if_not_exists: false }
                }
            };
        // CASCADE reaches only typed tables, of which there are none.
        self.cascade();
        Ok(action)
    }

    fn alter_domain(&mut self) -> Result<Ddl> {
        use AlterDomain::*;
        let name = self.qualified_name()?;
        let action = match self.peek_two() {
            (RENAME, CONSTRAINT) => {
                let constraint = Object::DomainConstraint { domain: name, name: self.after(2).name()? };
                return self.rename_to(constraint, false);
            }
            (SET, DEFAULT) => SetDefault(self.after(2).expr()?),
            (DROP, DEFAULT) => self.take(2, DropDefault),
            (verb @ (SET | DROP), NOT) => {
                self.after(2).expect(NULL)?;
                if verb == SET { SetNotNull } else { DropNotNull }
            }
            (ADD, _) => AddConstraint(self.after(1).domain_constraint()?),
            (DROP, CONSTRAINT) => {
                DropConstraint { if_exists: self.after(2).if_exists(), name: self.name()?, cascade: self.cascade() }
            }
            (VALIDATE, CONSTRAINT) => ValidateConstraint(self.after(2).name()?),
            _ => return self.alter_object(Object::Domain(as_type(&name)), false),
        };
        Ok(Ddl::AlterDomain { name, action })
    }

    fn alter_function(&mut self) -> Result<Ddl> {
        let function = self.function_ref()?;
        if self.at_common_action() {
            return self.alter_object(Object::Function(function), false);
        }
        let options = if matches!(self.peek(), AS | LANGUAGE) { Vec::new() } else { self.function_options()? };
        if options.is_empty() {
            return Err(self.unexpected());
        }
        self.eat(RESTRICT);
        Ok(Ddl::AlterFunction { function, options })
    }

    fn alter_database(&mut self) -> Result<Ddl> {
        let name = self.name()?;
        let at = self.at();
        let options = match self.peek_two() {
            (RENAME | OWNER, TO) => return self.alter_object(Object::Database(name), false),
            (SET, TABLESPACE) => vec![text_option("tablespace", self.after(2).name()?, at)],
            (SET | RESET, _) => {
                return Ok(Ddl::AlterSettings { database: Some(name), role: None, action: self.set_or_reset()? });
            }
            (REFRESH, COLLATION) => return Err(self.unsupported("REFRESH COLLATION VERSION")),
            _ => self.database_options()?,
        };
        Ok(Ddl::AlterDatabase { name, options })
    }
}
