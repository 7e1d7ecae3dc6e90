//! What names mean at a place in a query.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use spatedb_catalog::{Catalog, Relation, RelationKind};
use spatedb_error::Result;
use spatedb_query::{AggregateCall, Expr, Oid, Source, SourceColumn, SourceId, SourceKind, Window, WindowCall};
use spatedb_types::{Field, Type};

use crate::clause::Clause;
use crate::privileges::Mentions;
use crate::query::CteEntry;

/// One query, of those that are nested at the place being bound.
pub(crate) struct Level {
    pub clause: Clause,
    /// What a name may refer to.
    pub scope: Vec<Visible>,
    /// Everything met so far, visible or not, to explain why a name finds nothing.
    pub entries: Vec<Rc<Entry>>,
    /// Whether a `LATERAL` item is being bound.
    pub in_lateral: bool,
    pub ctes: Vec<CteEntry>,
    pub aggregate_source: SourceId,
    pub aggregates: Vec<PendingAggregate>,
    pub window_source: SourceId,
    pub windows: Vec<Window>,
    pub window_calls: Vec<WindowCall>,
    /// Where each call that returns a set is.
    pub set_calls: Vec<usize>,
}

/// An aggregate of a query whose `GROUP BY` may be yet to come.
#[derive(PartialEq)]
pub(crate) enum PendingAggregate {
    Call(AggregateCall),
    /// `GROUPING(...)`, with its arguments.
    Grouping(Vec<Expr>),
}

/// Something with named columns: a source, a join, or a view that is written through.
#[derive(Clone)]
pub(crate) struct Entry {
    /// What qualifies its columns. A join or a subquery need have no name.
    pub name: Option<String>,
    /// Absent if its columns are expressions over other sources.
    pub source: Option<SourceId>,
    /// The relation that it reads, and whether an alias hides that relation's name.
    pub relation: Option<(Arc<Relation>, Aliased)>,
    pub columns: Vec<EntryColumn>,
    /// The type of a reference to the whole. Absent for a function of one column, whose name means that column.
    pub row_type: Option<Type>,
    /// Present if it is written to.
    pub mentions: Option<Mentions>,
    /// If it has no source and may have no row, the condition that it has one.
    pub presence: OnceCell<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aliased {
    No,
    Yes,
}

#[derive(Clone)]
pub(crate) struct EntryColumn {
    pub name: String,
    pub value: Expr,
    pub dropped: bool,
    /// Whether `*` includes it.
    pub starred: bool,
    /// The relation and column number that it is a plain copy of.
    pub origin: Option<(Oid, i16)>,
    /// The fields of a column of type `record`, if they are known.
    pub fields: Option<Vec<Field>>,
}

#[derive(Clone)]
pub(crate) struct Visible {
    pub entry: Rc<Entry>,
    /// Whether its name can qualify a column.
    pub by_name: bool,
    /// Whether its columns can be named without it.
    pub by_columns: bool,
    pub reach: Reach,
}

/// From where an entry may be referred to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Anywhere,
    /// It is earlier in the `FROM` clause that is being bound.
    Lateral,
    /// A `LATERAL` item finds it, and that is an error: it is on the left of a `RIGHT` or `FULL` join.
    WrongJoin,
    /// Likewise, because it is the table being written.
    WriteTarget,
}

impl Level {
    pub fn new(aggregate_source: SourceId, window_source: SourceId) -> Self {
        Self {
            clause: Clause::Select,
            scope: Vec::new(),
            entries: Vec::new(),
            in_lateral: false,
            ctes: Vec::new(),
            aggregate_source,
            aggregates: Vec::new(),
            window_source,
            windows: Vec::new(),
            window_calls: Vec::new(),
            set_calls: Vec::new(),
        }
    }

    pub fn visible(&self) -> impl Iterator<Item = &Visible> {
        self.scope.iter().filter(|item| item.reach == Reach::Anywhere || self.in_lateral)
    }
}

impl Visible {
    pub fn new(entry: Rc<Entry>) -> Self {
        Self { by_name: entry.name.is_some(), by_columns: true, reach: Reach::Anywhere, entry }
    }

    pub fn by_name_only(entry: Rc<Entry>) -> Self {
        Self { by_columns: false, ..Self::new(entry) }
    }

    pub fn check_reach(&self, at: usize) -> Result<()> {
        let name = self.entry.display_name();
        let invalid =
            || error!(INVALID_COLUMN_REFERENCE, "invalid reference to FROM-clause entry for table \"{name}\"").at(at);
        match self.reach {
            Reach::Anywhere | Reach::Lateral => Ok(()),
            Reach::WrongJoin => {
                Err(invalid().detail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
            }
            Reach::WriteTarget => Err(invalid().hint(out_of_reach(name))),
        }
    }
}

pub(crate) fn out_of_reach(table: &str) -> String {
    format!("There is an entry for table \"{table}\", but it cannot be referenced from this part of the query.")
}

/// Checks that no name would mean two entries. Tables of different schemas may share one.
pub(crate) fn check_distinct_names(earlier: &[Visible], later: &[Visible]) -> Result<()> {
    for new in later.iter().filter(|item| item.by_name) {
        for old in earlier.iter().filter(|old| old.by_name && old.entry.name == new.entry.name) {
            if !matches!((old.entry.unaliased(), new.entry.unaliased()), (Some(a), Some(b)) if a.oid != b.oid) {
                return Err(error!(
                    DUPLICATE_ALIAS,
                    "table name \"{}\" specified more than once",
                    new.entry.display_name()
                ));
            }
        }
    }
    Ok(())
}

impl Entry {
    /// The entry for a source's own columns, as an anonymous row.
    pub fn of_source(source: &Source, name: Option<String>) -> Self {
        let relation = if let SourceKind::Relation(oid) = source.kind { Some(oid) } else { None };
        let columns = source.columns.iter().enumerate().map(|(index, column)| EntryColumn {
            name: column.name.clone(),
            value: Expr { collation: column.collation, ..Expr::column(source.id, index, column.ty) },
            dropped: column.dropped,
            starred: true,
            origin: relation.map(|oid| (oid, index as i16 + 1)),
            fields: None,
        });
        Self { source: Some(source.id), ..Self::derived(name, columns.collect()) }
    }

    pub fn of_relation(catalog: &Catalog, source: &Source, relation: &Arc<Relation>) -> Self {
        let (name, aliased) = match &source.alias {
            Some(alias) => (&alias.name, Aliased::Yes),
            None => (&relation.name, Aliased::No),
        };
        Self {
            relation: Some((relation.clone(), aliased)),
            row_type: Some(catalog.user_type(relation.row_type).map_or(Type::RECORD, |row| row.ty)),
            ..Self::of_source(source, Some(name.clone()))
        }
    }

    /// An entry whose columns are expressions over other sources.
    pub fn derived(name: Option<String>, columns: Vec<EntryColumn>) -> Self {
        Self {
            name,
            source: None,
            relation: None,
            columns,
            row_type: Some(Type::RECORD),
            mentions: None,
            presence: OnceCell::new(),
        }
    }

    /// Notes that the statement reads a column.
    pub fn mention(&self, column: u16) {
        if let Some(mentions) = &self.mentions {
            mentions.borrow_mut().insert(column);
        }
    }

    pub fn display_name(&self) -> &str {
        self.name.as_deref().unwrap_or(if self.source.is_some() { "unnamed_subquery" } else { "unnamed_join" })
    }

    pub fn unaliased(&self) -> Option<&Relation> {
        self.relation.as_ref().filter(|(_, aliased)| *aliased == Aliased::No).map(|(relation, _)| &**relation)
    }

    pub fn live_columns(&self) -> impl Iterator<Item = &EntryColumn> {
        self.columns.iter().filter(|column| !column.dropped)
    }

    /// The source whose system columns it has.
    pub fn system_source(&self) -> Option<SourceId> {
        let (relation, _) = self.relation.as_ref()?;
        self.source.filter(|_| !matches!(relation.kind, RelationKind::View(_) | RelationKind::System { view: true }))
    }
}

impl EntryColumn {
    pub fn new(name: String, value: Expr) -> Self {
        Self { name, value, dropped: false, starred: true, origin: None, fields: None }
    }
}

pub(crate) fn relation_source(id: SourceId, relation: &Relation) -> Source {
    let columns = relation_columns(relation).collect();
    Source { id, kind: SourceKind::Relation(relation.oid), alias: None, columns, lateral: false }
}

pub(crate) fn relation_columns(relation: &Relation) -> impl Iterator<Item = SourceColumn> {
    relation.columns.iter().map(|column| SourceColumn {
        name: column.name.clone(),
        ty: column.ty,
        collation: column.collation,
        dropped: column.dropped,
    })
}
