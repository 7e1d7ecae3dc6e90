//! Tables, views, indexes, sequences and whatever else `pg_class` lists.

use serde::{Deserialize, Serialize};
use spatedb_engine::{Heap, StorageId};
use spatedb_query::{Expr, Query};
use spatedb_types::{Type, Value};

use crate::sequence::SequenceOptions;
use crate::{Acl, Counter, Handle, Oid, oid};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    pub oid: Oid,
    pub schema: Oid,
    pub name: String,
    pub owner: Oid,
    #[serde(default)]
    pub acl: Option<Acl>,
    pub persistence: Persistence,
    /// An index has one for each key and then each included column; a sequence has the three that `SELECT` shows.
    pub columns: Vec<Column>,
    /// The composite type of its rows, or zero.
    pub row_type: Oid,
    /// `WITH (name = value)`
    pub options: Vec<(String, String)>,
    pub comment: Option<String>,
    pub kind: RelationKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RelationKind {
    Table(Table),
    View(View),
    Index(Index),
    Sequence(Sequence),
    /// The attributes of a type made by `CREATE TYPE ... AS (...)`.
    Composite,
    /// Built in, with rows computed on demand. `view` is whether PostgreSQL has it as a view rather than a table.
    System {
        view: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// A dropped column keeps its type, which old rows need to be read past it.
    pub ty: Type,
    /// Zero if the type has none.
    pub collation: Oid,
    /// Whether new values are checked. Old ones may be NULL while the column's constraint is not validated.
    pub not_null: bool,
    pub default: Option<ColumnDefault>,
    pub identity: Option<Identity>,
    /// The value in rows written before the column was added, which are shorter. None is NULL.
    pub missing: Option<Value>,
    pub dropped: bool,
    /// `SET STATISTICS`
    pub statistics_target: Option<u16>,
    #[serde(default)]
    pub acl: Option<Acl>,
    pub comment: Option<String>,
}

/// A default or a generation expression, already converted to the column's type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnDefault {
    /// Its OID in `pg_attrdef`.
    pub oid: Oid,
    pub kind: DefaultKind,
    /// A generation expression finds the row under [`spatedb_query::SourceId::TABLE`].
    pub expr: Expr,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum DefaultKind {
    Default,
    Stored,
    /// Kept in the row just as `Stored` is, but shown as virtual and subject to that kind's restrictions.
    Virtual,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub always: bool,
    pub sequence: Oid,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub heap: Handle<Heap>,
    pub on_commit: OnCommit,
    pub replica_identity: ReplicaIdentity,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum OnCommit {
    PreserveRows,
    DeleteRows,
    Drop,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum ReplicaIdentity {
    Default,
    Full,
    Nothing,
    Index(Oid),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    /// The OID of its `_RETURN` rule in `pg_rewrite`.
    pub rule: Oid,
    pub query: Box<Query>,
    /// The primary keys that let it read columns which it does not group by.
    #[serde(default)]
    pub grouped_keys: Vec<Oid>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Index {
    pub table: Oid,
    pub tree: Handle<spatedb_engine::Index>,
    pub keys: Vec<IndexKey>,
    /// `INCLUDE`, as columns of the table.
    pub include: Vec<u16>,
    pub predicate: Option<Expr>,
    pub unique: bool,
    pub nulls_not_distinct: bool,
    /// The primary key or unique constraint that it serves, and shares its name with.
    pub constraint: Option<Oid>,
    /// Writers maintain an invalid index, but readers may not use it.
    pub valid: bool,
    /// In the last stage of a concurrent drop, when not even writers see it.
    #[serde(default)]
    pub retired: bool,
    /// Whether `CLUSTER ON` named it.
    pub clustered: bool,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct IndexKey {
    /// Over [`spatedb_query::SourceId::TABLE`]. A plain column is an `ExprKind::Column`.
    pub expr: Expr,
    pub collation: Oid,
    pub descending: bool,
    pub nulls_first: bool,
    /// Absent for the type's default. The `*_pattern_ops` classes compare bytes, whatever the collation.
    pub operator_class: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequence {
    pub counter: Handle<Counter>,
    pub options: SequenceOptions,
    /// The table and column that it is dropped with.
    pub owned_by: Option<(Oid, u16)>,
    /// Whether that column is an identity, and the sequence a part of it.
    pub identity: bool,
}

macro_rules! kind_accessors {
    ($($kind:ident: $get:ident, $get_mut:ident;)*) => {$(
        pub fn $get(&self) -> Option<&$kind> {
            match &self.kind {
                RelationKind::$kind(inner) => Some(inner),
                _ => None,
            }
        }

        pub fn $get_mut(&mut self) -> Option<&mut $kind> {
            match &mut self.kind {
                RelationKind::$kind(inner) => Some(inner),
                _ => None,
            }
        }
    )*};
}

impl Relation {
    /// A permanent relation of the superuser's, with no row type.
    pub fn new(oid: Oid, schema: Oid, name: impl Into<String>, columns: Vec<Column>, kind: RelationKind) -> Self {
        Self {
            oid,
            schema,
            name: name.into(),
            owner: oid::SUPERUSER,
            acl: None,
            persistence: Persistence::Permanent,
            columns,
            row_type: 0,
            options: Vec::new(),
            comment: None,
            kind,
        }
    }

    kind_accessors! {
        Table: table, table_mut;
        View: view, view_mut;
        Index: index, index_mut;
        Sequence: sequence, sequence_mut;
    }

    pub fn column(&self, name: &str) -> Option<(u16, &Column)> {
        self.live_columns().find(|(_, column)| column.name == name)
    }

    /// The columns that have not been dropped, with their positions.
    pub fn live_columns(&self) -> impl Iterator<Item = (u16, &Column)> {
        (0..).zip(&self.columns).filter(|(_, column)| !column.dropped)
    }

    /// Whether a Boolean option is there, and true.
    pub fn is_set(&self, option: &str) -> bool {
        self.option(option)
            .is_some_and(|value| !["false", "f", "off", "no", "n", "0"].contains(&&*value.to_lowercase()))
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn storage_id(&self) -> Option<StorageId> {
        match &self.kind {
            RelationKind::Table(table) => Some(table.heap.storage_id()),
            RelationKind::Index(index) => Some(index.tree.storage_id()),
            RelationKind::Sequence(sequence) => Some(sequence.counter.storage_id()),
            RelationKind::View(_) | RelationKind::Composite | RelationKind::System { .. } => None,
        }
    }
}

impl RelationKind {
    /// What messages call it.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Table(_) | Self::System { view: false } => "table",
            Self::View(_) | Self::System { view: true } => "view",
            Self::Index(_) => "index",
            Self::Sequence(_) => "sequence",
            Self::Composite => "composite type",
        }
    }

    /// The detail of an error that refuses this kind of relation.
    pub fn unsupported_detail(&self) -> String {
        let plural = if matches!(self, Self::Index(_)) { "es" } else { "s" };
        format!("This operation is not supported for {}{plural}.", self.noun())
    }
}

impl Column {
    pub fn new(name: impl Into<String>, ty: Type, collation: Oid) -> Self {
        Self {
            name: name.into(),
            ty,
            collation,
            not_null: false,
            default: None,
            identity: None,
            missing: None,
            dropped: false,
            statistics_target: None,
            acl: None,
            comment: None,
        }
    }

    /// Its `DEFAULT`. Without one, an identity, or else the default of its domain, applies.
    pub fn default_expr(&self) -> Option<&Expr> {
        self.default.as_ref().filter(|default| default.kind == DefaultKind::Default).map(|default| &default.expr)
    }

    /// Its `GENERATED ALWAYS AS` expression.
    pub fn generated_expr(&self) -> Option<&Expr> {
        self.default.as_ref().filter(|default| default.kind != DefaultKind::Default).map(|default| &default.expr)
    }
}

impl IndexKey {
    /// The table's column, unless the key is an expression.
    pub fn column(&self) -> Option<u16> {
        match self.expr.kind {
            spatedb_query::ExprKind::Column(column) => Some(column.index),
            _ => None,
        }
    }
}
