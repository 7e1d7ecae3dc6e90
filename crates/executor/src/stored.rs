//! The catalog's tables and indexes, as the row store knows them.

use spatedb_catalog::{Catalog, Index, IndexKey, Relation};
use spatedb_engine::{Heap, RowId, Session, Uniqueness};
use spatedb_error::{Error, Result};
use spatedb_query::{Expr, ExprKind, Oid};
use spatedb_table::{Column, ColumnSet, KeyPart, KeySource, Layout, Resources, Table, TableIndex, Unique};
use spatedb_types::Value;
use spatedb_types::key::Order;

use crate::{Environment, Evaluator, Host, violation};

/// The predicates and the computed keys of a table's indexes.
#[derive(Default)]
pub(crate) struct IndexExpressions {
    evaluator: Evaluator,
    /// For each index, the evaluator's position for its predicate. Those for its keys follow.
    starts: Vec<usize>,
}

pub(crate) struct IndexContext<'a> {
    expressions: &'a mut IndexExpressions,
    host: &'a mut dyn Host,
}

impl IndexExpressions {
    pub fn need_session(&self) -> bool {
        self.evaluator.needs_session()
    }

    #[inline]
    pub fn context<'a>(&'a mut self, host: &'a mut dyn Host) -> IndexContext<'a> {
        IndexContext { expressions: self, host }
    }
}

impl IndexContext<'_> {
    fn evaluate(&mut self, index: usize, offset: usize, row: &[Value]) -> Result<Value> {
        let IndexExpressions { evaluator, starts } = self.expressions;
        evaluator.evaluate(starts[index] + offset, row, Environment::Session(self.host))
    }
}

impl spatedb_table::Context for IndexContext<'_> {
    #[inline]
    fn session(&mut self) -> &mut Session {
        self.host.session()
    }

    fn key_part(&mut self, index: usize, part: usize, row: &[Value]) -> Result<Value> {
        self.evaluate(index, 1 + part, row)
    }

    fn is_indexed(&mut self, index: usize, row: &[Value]) -> Result<bool> {
        Ok(self.evaluate(index, 0, row)?.as_bool() == Some(true))
    }
}

pub(crate) fn key_order(key: &IndexKey) -> Order {
    Order { descending: key.descending, nulls_first: key.nulls_first }
}

/// The columns that expressions over a table read.
pub(crate) fn columns_read<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> ColumnSet {
    let mut columns = ColumnSet::default();
    for expr in exprs {
        expr.for_each_expr(|part| {
            if let ExprKind::Column(column) = part.kind {
                columns.insert(column.index.into());
            }
        });
    }
    columns
}

pub(crate) fn index_of(relation: &Relation) -> Result<&Index> {
    relation.index().ok_or_else(|| Error::internal(format!("\"{}\" is not an index", relation.name)))
}

pub(crate) fn relation(catalog: &Catalog, oid: Oid) -> Result<&std::sync::Arc<Relation>> {
    catalog.relation(oid).ok_or_else(|| Error::internal(format!("relation {oid} is not in the catalog")))
}

/// A table with all its indexes, in the order of their OIDs.
pub fn stored_table(relation: &Relation, catalog: &Catalog) -> Result<Table> {
    Ok(table_with_indexes(relation, catalog.indexes(relation.oid).map(|(index, _)| &**index), catalog)?.0)
}

/// A reader needs only the index that it reads.
pub(crate) fn table_with_indexes<'r>(
    relation: &Relation,
    indexes: impl IntoIterator<Item = &'r Relation>,
    catalog: &Catalog,
) -> Result<(Table, IndexExpressions)> {
    let definition =
        relation.table().ok_or_else(|| Error::internal(format!("\"{}\" is not a table", relation.name)))?;
    let columns = relation.columns.iter().map(|column| Column {
        ty: column.ty,
        missing: column.missing.clone().unwrap_or_default(),
        dropped: column.dropped,
    });
    let mut table = Table { heap: (*definition.heap).clone(), layout: Layout::new(columns), indexes: Vec::new() };
    let (always, mut exprs, mut starts) = (Expr::boolean(true), Vec::new(), Vec::new());
    for relation in indexes {
        let index = index_of(relation)?;
        let stored = stored_index(&relation.name, index, catalog);
        starts.push(exprs.len());
        if !stored.is_plain() {
            exprs.push(index.predicate.as_ref().unwrap_or(&always));
            exprs.extend(index.keys.iter().map(|key| &key.expr));
        }
        table.indexes.push(stored);
    }
    Ok((table, IndexExpressions { evaluator: Evaluator::new(exprs, catalog)?, starts }))
}

fn stored_index(name: &str, index: &Index, catalog: &Catalog) -> TableIndex {
    let part = |key: &IndexKey| KeyPart {
        source: key.column().map_or(KeySource::Expression, |column| KeySource::Column(column.into())),
        order: key_order(key),
    };
    let constraint = index.constraint.and_then(|oid| catalog.get::<spatedb_catalog::Constraint>(oid));
    TableIndex {
        tree: (*index.tree).clone(),
        name: name.to_owned(),
        parts: index.keys.iter().map(part).collect(),
        unique: if constraint.is_some_and(|constraint| constraint.deferrable) {
            Unique::Deferred
        } else {
            uniqueness(index)
        },
        partial: index.predicate.is_some(),
        reads: columns_read(index.keys.iter().map(|key| &key.expr).chain(&index.predicate)),
    }
}

fn uniqueness(index: &Index) -> Unique {
    match (index.unique, index.nulls_not_distinct) {
        (false, _) => Unique::No,
        (true, false) => Unique::NullsDistinct,
        (true, true) => Unique::NullsNotDistinct,
    }
}

/// Fills a new, empty index from the newest rows of its table. Writers must be locked out.
pub fn build_index(host: &mut dyn Host, index: Oid) -> Result<()> {
    let index = relation(host.catalog(), index)?.clone();
    let definition = index_of(&index)?;
    let (mut table, mut expressions) =
        table_with_indexes(relation(host.catalog(), definition.table)?, [&*index], host.catalog())?;
    table.indexes[0].unique = uniqueness(definition);
    let resources = Resources::new(host.maintenance_work_mem_bytes());
    match spatedb_table::build_index(&table, &mut expressions.context(host), 0, resources)? {
        Some(row) => Err(violation::duplicate_in_build(&index, &row, host)),
        None => Ok(()),
    }
}

/// The keys of one index, a row at a time.
pub struct IndexKeys {
    index: std::sync::Arc<Relation>,
    table: Table,
    expressions: IndexExpressions,
    row: Vec<Value>,
    key: Vec<u8>,
}

impl IndexKeys {
    pub fn new(catalog: &Catalog, index: Oid) -> Result<Self> {
        let index = relation(catalog, index)?.clone();
        let (mut table, expressions) =
            table_with_indexes(relation(catalog, index_of(&index)?.table)?, [&*index], catalog)?;
        table.indexes[0].unique = uniqueness(index_of(&index)?);
        Ok(Self { index, row: vec![Value::Null; table.layout.width()], table, expressions, key: Vec::new() })
    }

    pub fn heap(&self) -> &Heap {
        &self.table.heap
    }

    pub fn tree(&self) -> &spatedb_engine::Index {
        &self.table.indexes[0].tree
    }

    /// A stored row's key, unless the index leaves the row out.
    pub fn of_row(&mut self, host: &mut dyn Host, bytes: &[u8]) -> Result<Option<(&[u8], Uniqueness)>> {
        let index = &self.table.indexes[0];
        self.table.decode(bytes, &index.reads, &mut self.row)?;
        let uniqueness = index.key(0, &self.row, Some(&mut self.expressions.context(host)), &mut self.key)?;
        Ok(uniqueness.map(|uniqueness| (&self.key[..], uniqueness)))
    }

    /// Adds a locked row to an index that writers are keeping up, and so may have it already.
    pub fn add(&mut self, host: &mut dyn Host, id: RowId, bytes: &[u8]) -> Result<()> {
        let Some((_, uniqueness)) = self.of_row(host, bytes)? else { return Ok(()) };
        match self.tree().insert(host.session(), &self.table.heap, &self.key, id, uniqueness)? {
            Some(_) => Err(violation::duplicate_in_build(&self.index, &self.row, host)),
            None => Ok(()),
        }
    }
}
