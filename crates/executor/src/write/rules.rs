//! What a row must go through on its way into a table.

use std::sync::Arc;

use spatedb_catalog::{Catalog, ConstraintKind, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::column_default;
use spatedb_query::ExprKind;
use spatedb_table::{ColumnSet, Table};
use spatedb_types::{Context, Value};

use crate::check::{LaterChecks, run_statement_checks};
use crate::stored::{IndexExpressions, columns_read, table_with_indexes};
use crate::{Environment, Evaluator, Host, violation};

/// A table's defaults, generated columns, constraints and index expressions. Each thread needs its own.
///
/// Rows have one value for each column, dropped ones included.
pub struct WriteRules {
    pub(super) relation: Arc<Relation>,
    schema: String,
    pub(super) table: Arc<Table>,
    /// In the order of the table's.
    pub(super) indexes: Vec<Arc<Relation>>,
    pub(super) index_expressions: IndexExpressions,
    defaults: Evaluator,
    has_default: Vec<bool>,
    /// The generated columns' expressions, and then the checks.
    row_expressions: Evaluator,
    pub(super) generated: Vec<usize>,
    checks: Vec<String>,
    pub(super) not_null: Vec<usize>,
    pub(super) later: LaterChecks,
    /// The columns that generation and the checks read, and those that may still hold a forbidden NULL.
    pub(super) reads: ColumnSet,
}

#[derive(Clone, Copy)]
pub(super) enum Violation {
    NotNull(usize),
    Check(usize),
}

impl WriteRules {
    pub fn new(relation: &Arc<Relation>, catalog: &Catalog) -> Result<Self> {
        let defaults = (0..).take(relation.columns.len()).map(|column| column_default(relation, column, catalog));
        let defaults = defaults.collect::<Result<Vec<_>>>()?;
        let is_null = |default: &spatedb_query::Expr| matches!(default.kind, ExprKind::Const(Value::Null));
        let has_default = relation.columns.iter().zip(&defaults).map(|(column, default)| {
            let unconverted = if let ExprKind::Cast(cast) = &default.kind { &cast.arg } else { default };
            column.default_expr().is_some() || !is_null(unconverted)
        });
        let has_default = has_default.collect();
        Ok(Self {
            defaults: Evaluator::new(&defaults, catalog)?,
            has_default,
            ..Self::without_defaults(relation, catalog)?
        })
    }

    /// A plan has the defaults in its own expressions.
    pub(super) fn without_defaults(relation: &Arc<Relation>, catalog: &Catalog) -> Result<Self> {
        let indexes: Vec<_> = catalog.indexes(relation.oid).map(|(index, _)| index.clone()).collect();
        let (table, index_expressions) = table_with_indexes(relation, indexes.iter().map(|index| &**index), catalog)?;
        let live = || relation.live_columns().map(|(position, column)| (usize::from(position), column));
        let (generated, mut exprs): (Vec<_>, Vec<_>) =
            live().filter_map(|(position, column)| Some((position, column.generated_expr()?))).unzip();
        let checks = catalog.constraints(relation.oid).filter_map(|constraint| match &constraint.kind {
            ConstraintKind::Check(check) => Some((constraint.name.clone(), check)),
            _ => None,
        });
        let checks: std::collections::BTreeMap<_, _> = checks.collect();
        exprs.extend(checks.values());
        let mut reads = columns_read(exprs.iter().copied());
        for constraint in catalog.constraints(relation.oid) {
            if matches!(constraint.kind, ConstraintKind::NotNull) && !constraint.validated {
                reads.extend(constraint.columns.iter().map(|&column| usize::from(column)));
            }
        }
        Ok(Self {
            relation: relation.clone(),
            schema: catalog.schema_name(relation.schema).to_owned(),
            table: Arc::new(table),
            indexes,
            index_expressions,
            defaults: Evaluator::default(),
            has_default: Vec::new(),
            reads,
            row_expressions: Evaluator::new(exprs, catalog)?,
            generated,
            checks: checks.into_keys().collect(),
            not_null: live().filter(|(_, column)| column.not_null).map(|(position, _)| position).collect(),
            later: LaterChecks::new(relation, catalog),
        })
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// False if the column simply takes NULL.
    pub fn has_default(&self, column: usize) -> bool {
        self.has_default[column]
    }

    /// If not, the default has one value throughout a statement.
    pub fn default_needs_session(&self, column: usize) -> bool {
        self.defaults.needs_session_at(column)
    }

    pub fn default(&mut self, column: usize, environment: Environment) -> Result<Value> {
        self.defaults.evaluate(column, &[], environment)
    }

    /// The columns that [`Self::complete`] computes.
    pub fn generated(&self) -> &[usize] {
        &self.generated
    }

    /// Whether [`Self::complete`] does nothing but look for NULLs.
    pub fn only_checks_not_null(&self) -> bool {
        self.generated.is_empty() && self.checks.is_empty()
    }

    /// Whether [`Self::complete`] needs [`Environment::Session`].
    pub fn needs_session(&self) -> bool {
        self.row_expressions.needs_session()
    }

    /// Computes a new row's generated columns, and tests its `NOT NULL` and `CHECK` constraints.
    #[inline]
    pub fn complete(&mut self, row: &mut [Value], mut environment: Environment) -> Result<()> {
        match self.find_violation(row, |_| true, environment.reborrow())? {
            Some(violation) => Err(self.describe(violation, row, environment.context())),
            None => Ok(()),
        }
    }

    /// The same for a row of which only some columns are known, those in `reads` among them.
    #[inline]
    pub(super) fn find_violation(
        &mut self,
        row: &mut [Value],
        is_known: impl Fn(usize) -> bool,
        mut environment: Environment,
    ) -> Result<Option<Violation>> {
        for (position, &column) in self.generated.iter().enumerate() {
            row[column] = self.row_expressions.evaluate(position, row, environment.reborrow())?;
        }
        if let Some(&column) = self.not_null.iter().find(|&&column| row[column].is_null() && is_known(column)) {
            return Ok(Some(Violation::NotNull(column)));
        }
        for check in 0..self.checks.len() {
            let truth = self.row_expressions.evaluate(self.generated.len() + check, row, environment.reborrow())?;
            if truth.as_bool() == Some(false) {
                return Ok(Some(Violation::Check(check)));
            }
        }
        Ok(None)
    }

    #[cold]
    pub(super) fn describe(&self, violation: Violation, row: &[Value], context: &dyn Context) -> Error {
        let table = &self.relation.name;
        let error = match violation {
            Violation::NotNull(column) => {
                let column = &self.relation.columns[column].name;
                let message =
                    format!("null value in column \"{column}\" of relation \"{table}\" violates not-null constraint");
                Error::new(SqlState::NOT_NULL_VIOLATION, message).column(column)
            }
            Violation::Check(check) => {
                let check = &self.checks[check];
                let message = format!("new row for relation \"{table}\" violates check constraint \"{check}\"");
                Error::new(SqlState::CHECK_VIOLATION, message).constraint(check)
            }
        };
        violation::with_failing_row(error, &self.relation, row, context).schema(&self.schema).table(table)
    }

    /// What the row store needs to make this table's index keys.
    pub fn index_context<'a>(&'a mut self, host: &'a mut dyn Host) -> impl spatedb_table::Context + 'a {
        self.index_expressions.context(host)
    }

    /// The error for a row whose key in the table's index at this position is taken.
    #[cold]
    pub fn duplicate_error(&self, index: usize, row: &[Value], host: &mut dyn Host) -> Error {
        violation::duplicate(&self.indexes[index], row, host)
    }

    /// Whether new rows must be passed to [`Self::after_insert`].
    pub fn has_later_checks(&self) -> bool {
        self.later.concern_new_rows()
    }

    /// Queues the checks of a new row's foreign keys and deferrable unique keys.
    pub fn after_insert(&mut self, host: &mut dyn Host, row: &[Value]) -> Result<()> {
        self.later.queue(host, None, Some(row))
    }

    /// Runs the queued checks, but for those that are deferred. The rows must be in the table and its indexes.
    pub fn end_statement(&mut self, host: &mut dyn Host) -> Result<()> {
        run_statement_checks(host, 0)
    }
}
