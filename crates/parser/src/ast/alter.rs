//! The actions of ALTER statements.

use super::{
    ColumnDef, Constraint, Expr, Ident, NamedOption, QualifiedName, RelationKind, RoleSpec, SequenceOption, TypeName,
};

#[derive(Clone, Debug, PartialEq)]
pub struct AlterTable {
    pub kind: RelationKind,
    pub name: QualifiedName,
    pub if_exists: bool,
    pub actions: Vec<AlterTableAction>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterTableAction {
    AddColumn {
        column: ColumnDef,
        if_not_exists: bool,
    },
    DropColumn {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },
    AlterColumn {
        name: Ident,
        action: AlterColumn,
    },
    AddConstraint(Constraint),
    DropConstraint {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    ValidateConstraint(String),
    AlterConstraint {
        name: String,
        deferrable: bool,
        initially_deferred: bool,
    },
    SetOwner(RoleSpec),
    SetLogged(bool),
    SetOptions(Vec<NamedOption>),
    ResetOptions(Vec<NamedOption>),
    SetTablespace(String),
    /// Absent for `DEFAULT`.
    SetAccessMethod(Option<String>),
    /// `CLUSTER ON index`, or `SET WITHOUT CLUSTER`.
    ClusterOn(Option<String>),
    ReplicaIdentity(ReplicaIdentity),
    /// `ENABLE` or `DISABLE TRIGGER ALL`.
    SetTriggersEnabled(bool),
    /// `SET WITHOUT OIDS`, `DISABLE ROW LEVEL SECURITY` and others that ask for what is always so.
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReplicaIdentity {
    Default,
    Full,
    Nothing,
    Index(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterColumn {
    SetType {
        type_name: TypeName,
        collation: Option<QualifiedName>,
        using: Option<Expr>,
    },
    SetDefault(Expr),
    DropDefault,
    SetNotNull,
    DropNotNull,
    SetExpression(Expr),
    DropExpression {
        if_exists: bool,
    },
    AddIdentity {
        always: bool,
        options: Vec<SequenceOption>,
    },
    /// `SET GENERATED ...`, `SET sequence option` and `RESTART`.
    SetIdentity {
        always: Option<bool>,
        options: Vec<SequenceOption>,
    },
    DropIdentity {
        if_exists: bool,
    },
    /// `DEFAULT` is -1.
    SetStatistics(i64),
    SetStorage(String),
    SetCompression(String),
    SetOptions(Vec<NamedOption>),
    ResetOptions(Vec<NamedOption>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterEnum {
    AddValue { label: String, if_not_exists: bool, place: Option<EnumPlace> },
    RenameValue { old: String, new: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum EnumPlace {
    Before(String),
    After(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterDomain {
    SetDefault(Expr),
    DropDefault,
    SetNotNull,
    DropNotNull,
    AddConstraint(Constraint),
    DropConstraint { name: String, if_exists: bool, cascade: bool },
    ValidateConstraint(String),
}
