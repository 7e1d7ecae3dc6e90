//! The kinds of statement.

use std::ops::Range;

use super::*;

/// One statement of a script.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    pub statement: Statement,
    /// From its first token to its last, without the semicolon.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    CopyFrom(Box<CopyFrom>),
    CopyTo(Box<CopyTo>),
    Ddl(Box<Ddl>),
    Transaction(Transaction),
    Set(Set),
    /// The setting's name: `timezone` for `SHOW TIME ZONE`, `all` for `SHOW ALL`.
    Show(String),
    /// `SET CONSTRAINTS`; no names means `ALL`.
    SetConstraints {
        names: Vec<QualifiedName>,
        deferred: bool,
    },
    /// `ALTER SYSTEM SET | RESET`
    AlterSystem(SetAction),
    Discard(Discard),
    /// The old syntax is translated into the options `analyze` and `verbose`.
    Explain {
        options: Vec<NamedOption>,
        statement: Box<Statement>,
    },
    Prepare {
        name: String,
        parameter_types: Vec<TypeName>,
        statement: Box<Statement>,
    },
    Execute(Execute),
    /// No name means `ALL`.
    Deallocate(Option<String>),
    DeclareCursor(Box<DeclareCursor>),
    Fetch(Fetch),
    /// No name means `ALL`.
    Close(Option<String>),
    Listen(String),
    /// No channel means `*`.
    Unlisten(Option<String>),
    Notify {
        channel: String,
        payload: Option<String>,
    },
    Lock {
        tables: Vec<QualifiedName>,
        mode: TableLockMode,
        nowait: bool,
    },
    Checkpoint,
}

/// The statements that define, change or maintain objects.
#[derive(Clone, Debug, PartialEq)]
pub enum Ddl {
    CreateTable(CreateTable),
    /// Also `SELECT ... INTO`.
    CreateTableAs(CreateTableAs),
    CreateIndex(CreateIndex),
    CreateView(CreateView),
    CreateSequence(CreateSequence),
    CreateSchema(CreateSchema),
    /// Option names are lower case; `CONNECTION LIMIT` is `connection_limit`.
    CreateDatabase {
        name: String,
        options: Vec<NamedOption>,
    },
    CreateEnum {
        name: QualifiedName,
        labels: Vec<String>,
    },
    CreateComposite {
        name: QualifiedName,
        attributes: Vec<TypedColumn>,
    },
    CreateDomain(CreateDomain),
    CreateFunction(CreateFunction),
    /// ALTER TABLE, INDEX, VIEW or SEQUENCE with a list of actions, and ALTER TYPE on attributes.
    AlterTable(AlterTable),
    AlterSequence {
        name: QualifiedName,
        if_exists: bool,
        options: Vec<SequenceOption>,
    },
    AlterEnum {
        name: QualifiedName,
        action: AlterEnum,
    },
    AlterDomain {
        name: QualifiedName,
        action: AlterDomain,
    },
    AlterFunction {
        function: FunctionRef,
        options: Vec<FunctionOption>,
    },
    AlterDatabase {
        name: String,
        options: Vec<NamedOption>,
    },
    /// `ALTER DATABASE d SET ...` and `ALTER ROLE r [IN DATABASE d] SET ...`; an absent part means all.
    AlterSettings {
        database: Option<String>,
        role: Option<RoleSpec>,
        action: SetAction,
    },
    /// Every `RENAME`, of an object, a column or a constraint. `if_exists` is about the relation.
    Rename {
        object: Object,
        if_exists: bool,
        new_name: String,
    },
    SetSchema {
        object: Object,
        if_exists: bool,
        schema: String,
    },
    /// `OWNER TO` for anything but a relation, where it is an `AlterTableAction`.
    SetOwner {
        object: Object,
        owner: RoleSpec,
    },
    /// The objects are all of one kind.
    Drop {
        objects: Vec<Object>,
        if_exists: bool,
        cascade: bool,
        concurrently: bool,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
        force: bool,
    },
    Truncate {
        tables: Vec<QualifiedName>,
        restart_identity: bool,
        cascade: bool,
    },
    Comment {
        object: Object,
        text: Option<String>,
    },
    /// The old syntax is translated into the options `full`, `freeze`, `verbose` and `analyze`.
    Vacuum {
        options: Vec<NamedOption>,
        tables: Vec<VacuumTable>,
    },
    Analyze {
        options: Vec<NamedOption>,
        tables: Vec<VacuumTable>,
    },
    /// `CONCURRENTLY` is translated into an option.
    Reindex {
        target: ReindexTarget,
        options: Vec<NamedOption>,
    },
    Access(Access),
}
