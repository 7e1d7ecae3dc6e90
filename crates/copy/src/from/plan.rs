//! Decides, once for a statement, how its rows are made and which thread can do what.

use std::sync::Arc;

use spatedb_catalog::{Catalog, Relation};
use spatedb_error::Result;
use spatedb_executor::{DetachedContext, Environment, Evaluator, WriteRules};
use spatedb_parser::ast;
use spatedb_planner::{column_default, is_volatile};
use spatedb_query::{Callee, Expr, ExprKind};
use spatedb_table::{ColumnSet, Table};
use spatedb_types::Value;

use super::fault::Tolerance;
use super::parse::BuiltRow;
use super::shape::{InputField, Origin, Shape, Slot};
use crate::Host;
use crate::columns::Columns;
use crate::options::Options;

/// How far workers take a row. The session does the rest, in input order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Division {
    /// Into a page.
    Pages,
    /// Into a stored row. Its defaults, checks or keys need the session: a serial column, say, or a foreign key.
    Rows,
    /// Nowhere: some type can be read only by the session.
    Nothing,
}

pub(super) struct Plan {
    pub relation: Arc<Relation>,
    pub catalog: Arc<Catalog>,
    pub table: Arc<Table>,
    pub shape: Shape,
    pub tolerance: Tolerance,
    pub division: Division,
    /// Whether every row must be taken apart into values. If not, only those marked as incomplete are.
    reads_values: bool,
    /// Whether each row must be in the table and its indexes before the next is made.
    pub is_row_by_row: bool,
    /// Whether a default, a rule or the filter may read the table.
    pub is_watched: bool,
    pub generated: Vec<usize>,
    pub context: DetachedContext,
    filter: Option<Expr>,
    /// The columns left out of the input whose defaults are evaluated for each row.
    varying_defaults: Vec<usize>,
}

impl Plan {
    pub fn new(
        host: &mut dyn Host,
        statement: &ast::CopyFrom,
        relation: Arc<Relation>,
        columns: Columns<'_>,
        options: Options,
        filter: Option<Expr>,
    ) -> Result<Self> {
        let catalog = spatedb_binder::Resolver::catalog(host);
        let mut rules = WriteRules::new(&relation, &catalog)?;
        let fields = input_fields(columns, &options, &rules)?;
        let (slots, varying_defaults) = slots(host, &relation, &fields, &mut rules);
        let table = rules.table().clone();

        let tolerance = match (options.ignore_errors, &options.reject_table) {
            (false, _) => Tolerance::None,
            (true, None) => Tolerance::BadValues,
            (true, Some(_)) => Tolerance::BadRows,
        };
        let has_keys = table.has_unique_index() || rules.has_later_checks();
        let defaulted = fields.iter().filter(|_| options.default.is_some()).map(|field| field.column.position);
        let defaults = defaulted
            .chain(varying_defaults.iter().copied())
            .map(|column| column_default(&relation, column as u16, &catalog));
        let defaults = defaults.collect::<Result<Vec<_>>>()?;
        let is_watched = defaults.iter().chain(&filter).any(|expr| may_read_table(expr, &catalog));
        let is_row_by_row =
            statement.on_conflict.is_some() || is_watched || (tolerance == Tolerance::BadRows && has_keys);
        let mut context = DetachedContext::new(host);
        let needs_session = is_row_by_row
            || !varying_defaults.is_empty()
            || rules.has_later_checks()
            || !table.indexes.iter().all(|index| index.is_plain())
            || options.default.is_some()
            || !context.admit_rules(&relation, host)
            || !filter.iter().all(|filter| context.admit_expr(filter, host));
        let division = match fields.iter().all(|field| context.admit(field.column.ty, host)) {
            false => Division::Nothing,
            true if needs_session => Division::Rows,
            true => Division::Pages,
        };
        let reads_values =
            is_row_by_row || filter.is_some() || rules.has_later_checks() || !rules.only_checks_not_null();

        let encoding = options.encoding.unwrap_or_else(|| host.client_encoding());
        let shape = Shape { options, encoding, fields, layout: table.layout.clone(), slots };
        Ok(Self {
            relation,
            catalog,
            table,
            shape,
            tolerance,
            division,
            reads_values,
            is_row_by_row,
            is_watched: is_watched || rules.needs_session(),
            generated: rules.generated().to_vec(),
            context,
            filter,
            varying_defaults,
        })
    }

    /// Checks the keys of the row just written, if it may be rejected for them.
    #[inline]
    pub fn end_row(&self, host: &mut dyn Host, rules: &mut WriteRules) -> Result<()> {
        if self.tolerance == Tolerance::BadRows && self.is_row_by_row { rules.end_statement(host) } else { Ok(()) }
    }

    /// Whether a [`Completer`] would have nothing to do.
    #[inline]
    pub fn is_complete(&self, row: &BuiltRow) -> bool {
        !self.reads_values && !row.is_incomplete && self.varying_defaults.is_empty()
    }
}

/// A volatile function of the user's sees the rows loaded so far, which a bulk writer has not put in place.
fn may_read_table(expr: &Expr, catalog: &Catalog) -> bool {
    is_volatile(expr, catalog)
        && expr.any_expr(|part| matches!(&part.kind, ExprKind::Call(call) if matches!(call.callee, Callee::User(_))))
}

fn input_fields(columns: Columns<'_>, options: &Options, rules: &WriteRules) -> Result<Vec<InputField>> {
    let force_not_null = columns.flags("FORCE_NOT_NULL", &options.force_not_null)?;
    let force_null = columns.flags("FORCE_NULL", &options.force_null)?;
    let flagged = columns.copied.into_iter().zip(force_not_null).zip(force_null);
    let field = |((column, force_not_null), force_null): ((crate::columns::Column, _), _)| InputField {
        has_default: rules.has_default(column.position),
        column,
        force_not_null,
        force_null,
    };
    Ok(flagged.map(field).collect())
}

/// Where each column of the table comes from, and which of them have defaults that vary.
fn slots(
    host: &mut dyn Host,
    relation: &Relation,
    fields: &[InputField],
    rules: &mut WriteRules,
) -> (Vec<Slot>, Vec<usize>) {
    let (mut slots, mut varying) = (Vec::new(), Vec::new());
    for (position, column) in relation.columns.iter().enumerate() {
        let origin = match fields.iter().position(|field| field.column.position == position) {
            Some(number) => Origin::Field(number),
            None if column.dropped || column.generated_expr().is_some() => Origin::Later,
            // As in PostgreSQL, a domain does not get to check this NULL.
            None if !rules.has_default(position) => Origin::Constant(Value::Null),
            None => {
                let is_constant = !rules.default_needs_session(position);
                // A default that fails is an error only if there is a row.
                let constant = is_constant.then(|| rules.default(position, Environment::Session(host)).ok()).flatten();
                varying.extend(constant.is_none().then_some(position));
                constant.map_or(Origin::Later, Origin::Constant)
            }
        };
        slots.push(Slot { origin, not_null: column.not_null });
    }
    (slots, varying)
}

/// A row that is ready to be written.
pub(super) struct Finished<'a> {
    /// Its stored form, if that is at hand. `values` is then left stale, unless the plan [reads it](Plan::reads_values).
    pub bytes: Option<&'a [u8]>,
    pub values: &'a [Value],
}

/// Applies the statement's filter and the table's rules to built rows. One for each thread.
pub(super) struct Completer<'a> {
    plan: &'a Plan,
    pub rules: WriteRules,
    filter: Option<Evaluator>,
    all: ColumnSet,
    varying: ColumnSet,
    values: Vec<Value>,
    patched: Vec<u8>,
}

impl<'a> Completer<'a> {
    pub fn new(plan: &'a Plan) -> Result<Self> {
        let width = plan.table.layout.width();
        Ok(Self {
            plan,
            rules: WriteRules::new(&plan.relation, &plan.catalog)?,
            filter: plan.filter.as_ref().map(|filter| Evaluator::new([filter], &plan.catalog)).transpose()?,
            all: ColumnSet::all(width),
            varying: plan.varying_defaults.iter().copied().collect(),
            values: vec![Value::Null; width],
            patched: Vec::new(),
        })
    }

    /// `None` if the filter excludes the row. The rules come with it, since they are needed to write it.
    #[inline]
    pub fn complete<'r>(
        &'r mut self,
        row: &BuiltRow<'r>,
        mut environment: Environment,
    ) -> Result<Option<(&'r mut WriteRules, Finished<'r>)>> {
        let plan = self.plan;
        let mut is_whole = plan.reads_values || row.is_incomplete;
        if is_whole {
            plan.table.decode(row.bytes, &self.all, &mut self.values)?;
        }
        for &column in row.defaulted.iter().chain(&plan.varying_defaults) {
            self.values[column] = self.rules.default(column, environment.reborrow())?;
            if !is_whole && self.values[column].is_null() && plan.shape.slots[column].not_null {
                // The error shows the whole row.
                let given = (0..self.values.len()).filter(|&column| !self.varying.contains(column)).collect();
                plan.table.decode(row.bytes, &given, &mut self.values)?;
                is_whole = true;
            }
        }
        if let Some(filter) = &mut self.filter
            && filter.evaluate(0, &self.values, environment.reborrow())?.as_bool() != Some(true)
        {
            return Ok(None);
        }
        let bytes = if is_whole {
            self.rules.complete(&mut self.values, environment)?;
            let is_as_read = row.defaulted.is_empty() && self.varying.is_empty() && self.rules.generated().is_empty();
            is_as_read.then_some(row.bytes)
        } else if self.varying.is_empty() {
            Some(row.bytes)
        } else {
            self.patched.clear();
            plan.table.layout.patch(row.bytes, &self.varying, &self.values, &mut self.patched)?;
            Some(self.patched.as_slice())
        };
        Ok(Some((&mut self.rules, Finished { bytes, values: &self.values })))
    }
}
