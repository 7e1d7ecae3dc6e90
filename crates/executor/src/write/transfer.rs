//! `INSERT ... SELECT` from one large table, on every core.
//!
//! Workers scan shares of the source and fill pages of the target. A column that is only copied keeps its stored
//! bytes, and never becomes a value. The rows come out in the order of a scan by one thread.

use std::sync::Arc;

use spatedb_catalog::{Catalog, Relation};
use spatedb_engine::{Session, Snapshot};
use spatedb_error::Result;
use spatedb_planner::{Access, NodeKind, Write, is_volatile};
use spatedb_query::{Assignment, Expr, ExprKind, Oid};
use spatedb_table::{
    BulkWriter, Codec, ColumnSet, Gatherer, Located, RowBatch, Table, is_worth_sharing, scan_in_shares,
};
use spatedb_types::Value;

use super::WriteRules;
use crate::run::Run;
use crate::stored::{columns_read, table_with_indexes};
use crate::{DetachedContext, Environment, Evaluator, Use};

/// An insert whose input is a filtered scan of a whole table.
pub(super) struct Transfer {
    source: Table,
    source_oid: Oid,
    filter: Vec<Expr>,
    /// For each column of the target.
    values: Vec<Expr>,
}

/// A transfer whose parameters are known.
pub(super) struct Prepared<'a> {
    source: &'a Table,
    source_oid: Oid,
    context: DetachedContext,
    /// The filter's conditions, and then the computed columns.
    exprs: Vec<Expr>,
    conditions: usize,
    columns: Vec<Origin>,
    /// Whether a row that has all its columns is stored in the target just as it is in the source.
    keeps_form: bool,
}

#[derive(Clone, Copy)]
enum Origin {
    Copied(usize),
    /// A position among the expressions.
    Computed(usize),
}

impl Transfer {
    pub fn new(
        write: &Write,
        assignments: &[Assignment],
        rules: &WriteRules,
        catalog: &Catalog,
    ) -> Result<Option<Self>> {
        let NodeKind::Scan(scan) = &*write.input.kind else { return Ok(None) };
        let mut values: Vec<_> = write.relation.columns.iter().map(|column| Expr::null(column.ty)).collect();
        assignments.iter().for_each(|assignment| values[usize::from(assignment.column)] = assignment.value.clone());
        let is_foreign = |part: &Expr| match part.kind {
            ExprKind::Column(column) => {
                column.source != scan.source || usize::from(column.index) >= scan.relation.columns.len()
            }
            ExprKind::System(..) => true,
            _ => false,
        };
        let suits = matches!(scan.access, Access::Sequential { .. })
            && !rules.has_later_checks()
            && rules.table.indexes.iter().all(|index| index.is_plain())
            && !scan.filter.iter().chain(&values).any(|expr| expr.any_expr(is_foreign) || is_volatile(expr, catalog));
        if !suits {
            return Ok(None);
        }
        let (source, _) = table_with_indexes(&scan.relation, [], catalog)?;
        Ok(Some(Self { source, source_oid: scan.relation.oid, filter: scan.filter.clone(), values }))
    }

    /// `None` if the source is small, or some expression needs the session.
    pub fn prepare(&self, target: &Relation, run: &mut Run) -> Result<Option<Prepared<'_>>> {
        if !is_worth_sharing(&self.source.heap) {
            return Ok(None);
        }
        let mut exprs = self.filter.clone();
        let origin = |(value, column): (&Expr, &spatedb_catalog::Column)| match value.kind {
            ExprKind::Column(read) if self.codec(read.index) == Codec::of(column.ty) => {
                Origin::Copied(read.index.into())
            }
            _ => {
                exprs.push(value.clone());
                Origin::Computed(exprs.len() - 1)
            }
        };
        let columns: Vec<_> = self.values.iter().zip(&target.columns).map(origin).collect();
        let keeps_form = columns.len() == self.source.layout.width()
            && columns.iter().enumerate().all(|(at, origin)| matches!(origin, Origin::Copied(from) if *from == at))
            && !self.source.heap.may_have_blobs();
        for expr in &mut exprs {
            fold(expr, run);
        }
        let host = run.host()?;
        let mut context = DetachedContext::new(host);
        let is_detached = context.admit_rules(target, host) && exprs.iter().all(|expr| context.admit_expr(expr, host));
        Ok(is_detached.then_some(Prepared {
            source: &self.source,
            source_oid: self.source_oid,
            context,
            exprs,
            conditions: self.filter.len(),
            columns,
            keeps_form,
        }))
    }

    fn codec(&self, column: u16) -> Codec {
        Codec::of(self.source.layout.columns()[usize::from(column)].ty)
    }
}

/// Puts in the parameters, and the value of an expression that reads no column, such as a default of `now()`.
fn fold(expr: &mut Expr, run: &mut Run) {
    expr.rewrite(|part| {
        if let ExprKind::Param(number) = part.kind {
            part.kind = ExprKind::Const(run.parameters[number as usize].clone());
        }
    });
    if !expr.any_expr(|part| matches!(part.kind, ExprKind::Column(_)))
        && let Ok(host) = run.host()
        && let Ok(mut evaluator) = Evaluator::new([&*expr], host.catalog())
        // One that fails is an error only if a row reaches it.
        && let Ok(value) = evaluator.evaluate(0, &[], Environment::Session(host))
    {
        expr.kind = ExprKind::Const(value);
    }
}

impl Prepared<'_> {
    /// Returns the number of rows given to the writer.
    pub fn run(&self, rules: &WriteRules, writer: &mut BulkWriter, run: &mut Run) -> Result<u64> {
        let (snapshot, host) = (run.snapshot()?, run.host()?);
        let (source_usage, target_usage) = (host.usage(self.source_oid), host.usage(rules.relation.oid));
        let catalog = host.catalog().clone();
        let mut appender = Appender { table: &rules.table, writer, session: host.session(), snapshot, rows: 0 };
        let scanned = scan_in_shares(&self.source.heap, snapshot, &mut appender, || {
            let mut worker = Worker::new(self, &rules.relation, &catalog)?;
            Ok(move |row: &[u8], batch: &mut RowBatch| worker.add(row, batch))
        })?;
        source_usage.add(Use::RowsScanned, scanned);
        target_usage.add(Use::Inserts, appender.rows);
        Ok(appender.rows)
    }
}

struct Appender<'a> {
    table: &'a Table,
    writer: &'a mut BulkWriter,
    session: &'a mut Session,
    snapshot: &'a Snapshot,
    rows: u64,
}

impl Gatherer for Appender<'_> {
    type Product = RowBatch;

    fn empty(&mut self) -> Result<RowBatch> {
        self.writer.batch(self.table)
    }

    fn gather(&mut self, batch: RowBatch) -> Result<()> {
        self.rows += batch.row_count() as u64;
        self.writer.append(self.table, self.session, self.snapshot, batch)
    }
}

struct Worker<'a> {
    transfer: &'a Prepared<'a>,
    rules: WriteRules,
    evaluator: Evaluator,
    /// The source's columns that the filter reads, and those that the computed columns do.
    tested: ColumnSet,
    computed_from: ColumnSet,
    read: Vec<Value>,
    located: Located,
    built: Vec<u8>,
    all: ColumnSet,
    new: Vec<Value>,
}

impl<'a> Worker<'a> {
    fn new(transfer: &'a Prepared<'a>, target: &Arc<Relation>, catalog: &Catalog) -> Result<Self> {
        let (conditions, computed) = transfer.exprs.split_at(transfer.conditions);
        Ok(Self {
            transfer,
            rules: WriteRules::without_defaults(target, catalog)?,
            evaluator: Evaluator::new(&transfer.exprs, catalog)?,
            tested: columns_read(conditions),
            computed_from: columns_read(computed),
            read: vec![Value::Null; transfer.source.layout.width()],
            located: Located::default(),
            built: Vec::new(),
            all: ColumnSet::all(target.columns.len()),
            new: vec![Value::Null; target.columns.len()],
        })
    }

    fn add(&mut self, row: &[u8], batch: &mut RowBatch) -> Result<()> {
        let Prepared { source, context, conditions, columns, keeps_form, .. } = self.transfer;
        source.decode(row, &self.tested, &mut self.read)?;
        for condition in 0..*conditions {
            if self.evaluator.evaluate(condition, &self.read, Environment::Detached(context))?.as_bool() != Some(true) {
                return Ok(());
            }
        }
        if *keeps_form && self.rules.only_checks_not_null() && source.layout.is_complete(row, &self.rules.not_null)? {
            return batch.push_built(&self.rules.table, None, row);
        }
        source.decode(row, &self.computed_from, &mut self.read)?;
        let fields = self.located.locate(&source.layout, &source.heap, row)?;
        self.built.clear();
        let mut built = self.rules.table.layout.builder(&mut self.built);
        for &origin in columns {
            match origin {
                Origin::Copied(column) => built.copy(&fields, column)?,
                Origin::Computed(at) => {
                    built.value(&self.evaluator.evaluate(at, &self.read, Environment::Detached(context))?)?
                }
            }
        }
        if self.rules.only_checks_not_null() && !built.has_null_among(&self.rules.not_null) {
            return batch.push_built(&self.rules.table, None, &self.built);
        }
        self.rules.table.decode(&self.built, &self.all, &mut self.new)?;
        self.rules.complete(&mut self.new, Environment::Detached(context))?;
        batch.push(&self.rules.table, None, &self.new)
    }
}
