//! Adding, dropping and altering columns.

use std::borrow::Cow;

use spatedb_catalog::{Address, Column, DefaultKind, Oid, Relation};
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{self, AlterColumn, SequenceOption};
use spatedb_query::Expr;
use spatedb_types::Volatility;

use crate::column::{self, MAX_COLUMNS, Supply};
use crate::constraint::{self, not_null};
use crate::context::Context;
use crate::drop::{self, Behavior};
use crate::options::Parameters;
use crate::table::storage;
use crate::{index, lookup, sequence, user_type};

const MAX_STATISTICS_TARGET: u16 = 10_000;

/// Returns the column's constraints, which are still to be added.
pub(super) fn add<'a>(
    cx: &mut Context,
    table: &Relation,
    definition: &'a ast::ColumnDef,
    if_not_exists: bool,
) -> Result<Vec<Cow<'a, ast::Constraint>>> {
    let name = &definition.name.name;
    if let Err(taken) = require_free(table, name) {
        return cx.skip_or_fail(if_not_exists && !column::is_system(name), taken).map(|()| Vec::new());
    }
    if table.columns.len() == MAX_COLUMNS {
        return Err(column::too_many());
    }
    let declared = column::declare(cx, &table.name, definition)?;
    column::check_type(name, declared.column.ty)?;
    user_type::require_not_recursive(cx, table, declared.column.ty)?;
    user_type::fields::require_unstored(cx, table)?;
    let position = table.columns.len() as u16;
    cx.update(table.oid, |table: &mut Relation| table.columns.push(declared.column))?;
    if table.table().is_some() {
        column::attach_all(cx, table.oid, declared.supply.map(|supply| (position, supply)).as_slice())?;
        fill(cx, table.oid, position)?;
    }
    Ok(declared.constraints)
}

pub(super) fn require_free(table: &Relation, name: &str) -> Result<()> {
    column::check_name(table, name)?;
    match table.column(name) {
        Some(_) => Err(error!(DUPLICATE_COLUMN, "column \"{name}\" of relation \"{}\" already exists", table.name)),
        None => Ok(()),
    }
}

/// Gives the existing rows their value of a new column. One that is the same for all is stored once, in the catalog.
fn fill(cx: &mut Context, table: Oid, position: u16) -> Result<()> {
    let (catalog, table) = (cx.catalog(), cx.relation(table)?);
    let column = &table.columns[usize::from(position)];
    let value = match column.generated_expr() {
        Some(generated) => generated.clone(),
        None => spatedb_planner::column_default(&table, position, &catalog)?,
    };
    let varies = column.generated_expr().is_some() || catalog.volatility(&value) == Volatility::Volatile;
    // A domain may refuse the value, which matters only if there is a row to hold it.
    if !varies && (!column.ty.is_domain() || cx.any_row(table.oid, Expr::boolean(true))?) {
        let missing = Some(cx.evaluate(&value)?).filter(|value| !value.is_null());
        return cx.update_column(table.oid, position, |column| column.missing = missing);
    }
    let draft = cx.draft(table.oid)?;
    storage::rewrite(cx, draft, &[(position, value)])?;
    index::rebuild_all(cx, table.oid)
}

/// A column that may be changed.
pub(super) fn find(table: &Relation, name: &str, verb: &str) -> Result<u16> {
    if table.table().is_some() && column::is_system(name) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot {verb} system column \"{name}\""));
    }
    lookup::column(table, name)
}

pub(super) fn drop(cx: &mut Context, table: &Relation, name: &str, if_exists: bool, behavior: Behavior) -> Result<()> {
    match find(table, name, "drop") {
        Ok(position) => drop::addresses(cx, &[Address::column(table.oid, position)], behavior),
        Err(error) => cx.skip_or_fail(if_exists && !column::is_system(name), error),
    }
}

/// One column of a table, for the actions that change it.
struct Target<'a> {
    table: &'a Relation,
    position: u16,
    column: &'a Column,
}

pub(super) fn alter(cx: &mut Context, table: &Relation, name: &str, action: &AlterColumn) -> Result<()> {
    let position = find(table, name, "alter")?;
    let target = Target { table, position, column: &table.columns[usize::from(position)] };
    match action {
        AlterColumn::SetType { .. } => Err(Error::internal("types are changed in a pass of their own")),
        AlterColumn::SetDefault(default) => {
            target.require_plain(None)?;
            target.attach(cx, Supply::Default(default))
        }
        AlterColumn::DropDefault => {
            target.require_plain(Some("DROP"))?;
            target.update(cx, |column| column.default = None)
        }
        AlterColumn::SetNotNull => not_null::set(cx, table, position),
        AlterColumn::DropNotNull => not_null::drop(cx, table, position),
        AlterColumn::SetExpression(expr) => target.set_expression(cx, expr),
        AlterColumn::DropExpression { if_exists } => match target.generated_kind() {
            Ok(DefaultKind::Virtual) => Err(Error::unsupported("DROP EXPRESSION on a virtual generated column")),
            Ok(_) => target.update(cx, |column| column.default = None),
            Err(error) => cx.skip_or_fail(*if_exists, error),
        },
        AlterColumn::AddIdentity { always, options } => target.add_identity(cx, *always, options),
        AlterColumn::SetIdentity { always, options } => {
            let mut identity = target.identity()?;
            if !options.is_empty() {
                sequence::reconfigure(cx, identity.sequence, options)?;
            }
            identity.always = always.unwrap_or(identity.always);
            target.update(cx, |column| column.identity = Some(identity))
        }
        AlterColumn::DropIdentity { if_exists } => match target.identity() {
            Ok(identity) => {
                target.update(cx, |column| column.identity = None)?;
                drop::addresses(cx, &[Address::whole(identity.sequence)], Behavior::Restrict)
            }
            Err(error) => cx.skip_or_fail(*if_exists, error),
        },
        AlterColumn::SetStatistics(wanted) => target.set_statistics(cx, *wanted),
        // These tune PostgreSQL's storage and planner, and have no counterpart here.
        AlterColumn::SetStorage(mode) => {
            one_of(mode, &["plain", "external", "extended", "main", "default"], "storage type")
        }
        AlterColumn::SetCompression(method) => one_of(method, &["pglz", "lz4", "default"], "compression method"),
        AlterColumn::SetOptions(options) => Parameters::COLUMN.check(options).map(std::mem::drop),
        AlterColumn::ResetOptions(_) => Ok(()),
    }
}

fn one_of(word: &str, known: &[&str], what: &str) -> Result<()> {
    match known.iter().any(|known| known.eq_ignore_ascii_case(word)) {
        true => Ok(()),
        false => Err(error!(INVALID_PARAMETER_VALUE, "invalid {what} \"{word}\"")),
    }
}

impl Target<'_> {
    fn describe(&self) -> String {
        format!("column \"{}\" of relation \"{}\"", self.column.name, self.table.name)
    }

    fn unfit(&self, problem: &str) -> Error {
        error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{} {problem}", self.describe())
    }

    fn update(&self, cx: &mut Context, edit: impl FnOnce(&mut Column)) -> Result<()> {
        cx.update_column(self.table.oid, self.position, edit)
    }

    fn attach(&self, cx: &mut Context, supply: Supply) -> Result<()> {
        column::attach_all(cx, self.table.oid, &[(self.position, supply)])
    }

    /// Identity and generated columns have their own actions, which the hint names if they begin with `verb`.
    fn require_plain(&self, verb: Option<&str>) -> Result<()> {
        let (kind, verb, object) = match self.column {
            Column { identity: Some(_), .. } => ("an identity", verb, "IDENTITY"),
            column if column.generated_expr().is_some() => ("a generated", verb.or(Some("SET")), "EXPRESSION"),
            _ => return Ok(()),
        };
        let error = error!(SYNTAX_ERROR, "{} is {kind} column", self.describe());
        Err(match verb {
            Some(verb) => error.hint(format!("Use ALTER TABLE ... ALTER COLUMN ... {verb} {object} instead.")),
            None => error,
        })
    }

    fn generated_kind(&self) -> Result<DefaultKind> {
        let kind = self.column.default.as_ref().map(|default| default.kind);
        kind.filter(|&kind| kind != DefaultKind::Default).ok_or_else(|| self.unfit("is not a generated column"))
    }

    fn identity(&self) -> Result<spatedb_catalog::Identity> {
        self.column.identity.ok_or_else(|| self.unfit("is not an identity column"))
    }

    fn set_expression(&self, cx: &mut Context, expr: &ast::Expr) -> Result<()> {
        self.attach(cx, Supply::Generated(expr, self.generated_kind()?))?;
        fill(cx, self.table.oid, self.position)?;
        let affected = constraint::involving(&cx.catalog(), self.table.oid, &[self.position]);
        affected
            .iter()
            .filter(|constraint| constraint.validated)
            .try_for_each(|constraint| constraint::check_rows(cx, constraint))
    }

    fn add_identity(&self, cx: &mut Context, always: bool, options: &[SequenceOption]) -> Result<()> {
        sequence::identity_type(self.column.ty)?;
        if !not_null::of(&cx.catalog(), self.table.oid, self.position).is_some_and(|constraint| constraint.validated) {
            return Err(self.unfit("must be declared NOT NULL before identity can be added"));
        } else if self.column.identity.is_some() {
            return Err(self.unfit("is already an identity column"));
        } else if self.column.default.is_some() {
            return Err(self.unfit("already has a default value"));
        }
        self.attach(cx, Supply::Identity { always, options })
    }

    fn set_statistics(&self, cx: &mut Context, wanted: i64) -> Result<()> {
        if wanted < -1 {
            return Err(error!(INVALID_PARAMETER_VALUE, "statistics target {wanted} is too low"));
        }
        if wanted > MAX_STATISTICS_TARGET.into() {
            cx.host
                .send_warning(error!(INVALID_PARAMETER_VALUE, "lowering statistics target to {MAX_STATISTICS_TARGET}"));
        }
        self.update(cx, |column| column.statistics_target = wanted.min(MAX_STATISTICS_TARGET.into()).try_into().ok())
    }
}
