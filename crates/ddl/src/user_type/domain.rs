//! Domains and their constraints.

use std::sync::Arc;

use spatedb_binder::{bind_collation, bind_default, bind_domain_check};
use spatedb_catalog::{Constraint, ConstraintKind, Domain, Oid, TypeKind, UserType};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{self, AlterDomain, ConstraintKind as Written};
use spatedb_query::{Case, Expr, ExprKind, Test};
use spatedb_types::Type;

use crate::context::Context;
use crate::naming::{self, Among};
use crate::{column, lookup, rows};

pub(crate) fn create(cx: &mut Context, statement: &ast::CreateDomain) -> Result<()> {
    let name = &statement.name.name;
    let schema = cx.creation_schema(&statement.name)?;
    super::make_room(cx, schema, name)?;
    let base = cx.usable_type(&statement.base)?;
    if column::is_pseudo(base) {
        return Err(error!(DATATYPE_MISMATCH, "\"{}\" is not a valid base type for a domain", statement.base)
            .at(statement.base.name.at));
    }
    let collation = bind_collation(cx.host, base, statement.collation.as_ref())?;
    let default = match sole_default(&statement.constraints)? {
        Some(default) => Some(bind_default(cx.host, default, name, base)?),
        None => cx.catalog().domain(base.oid()).and_then(|inherited| inherited.default.clone()),
    };
    let oid = cx.new_oid_pair()?;
    super::enter(cx, schema, name, Type::domain(oid, base), TypeKind::Domain(Domain { base, collation, default }))?;
    let domain = cx.get::<UserType>(oid)?;
    let mut constraints =
        statement.constraints.iter().filter(|written| !matches!(written.kind, Written::Default(_) | Written::Null));
    constraints.try_for_each(|written| add_constraint(cx, &domain, written))
}

/// Also checks that the clauses agree about NULL.
fn sole_default(constraints: &[ast::Constraint]) -> Result<Option<&ast::Expr>> {
    let (mut default, mut not_null) = (None, None);
    for written in constraints {
        let conflict = match &written.kind {
            Written::Default(expr) => default.replace(expr).map(|_| "multiple default expressions"),
            Written::Null | Written::NotNull(_) => {
                let required = written.kind != Written::Null;
                not_null
                    .replace(required)
                    .filter(|&earlier| earlier != required)
                    .map(|_| "conflicting NULL/NOT NULL constraints")
            }
            _ => None,
        };
        if let Some(message) = conflict {
            return Err(error!(SYNTAX_ERROR, "{message}").at(written.at));
        }
    }
    Ok(default)
}

pub(crate) fn alter(cx: &mut Context, name: &ast::QualifiedName, action: &AlterDomain) -> Result<()> {
    let domain = cx.require_domain(cx.user_type_named(name)?)?;
    let domain = cx.lock_object::<UserType>(domain.oid, LockMode::Exclusive)?;
    let find = |cx: &Context, name: &str| {
        let missing = || error!(UNDEFINED_OBJECT, "constraint \"{name}\" of domain \"{}\" does not exist", domain.name);
        lookup::constraint(&cx.catalog(), domain.oid, name).ok_or_else(missing)
    };
    match action {
        AlterDomain::SetDefault(default) => {
            let default = bind_default(cx.host, default, &domain.name, base(&domain))?;
            set_default(cx, domain.oid, Some(default))
        }
        AlterDomain::DropDefault => set_default(cx, domain.oid, None),
        AlterDomain::SetNotNull => {
            add_constraint(cx, &domain, &column::not_null(ast::Ident { name: String::new(), at: 0 }))
        }
        AlterDomain::DropNotNull => not_null(cx, domain.oid).map_or(Ok(()), |constraint| cx.remove(constraint.oid)),
        AlterDomain::AddConstraint(written) => add_constraint(cx, &domain, written),
        AlterDomain::DropConstraint { name, if_exists, .. } => match find(cx, name) {
            Ok(constraint) => cx.remove(constraint.oid),
            Err(missing) => cx.skip_or_fail(*if_exists, missing),
        },
        AlterDomain::ValidateConstraint(name) => {
            let constraint = find(cx, name)?;
            check_columns(cx, &domain, &constraint.kind)?;
            cx.update(constraint.oid, |constraint: &mut Constraint| constraint.validated = true)
        }
    }
}

fn base(domain: &UserType) -> Type {
    match &domain.kind {
        TypeKind::Domain(domain) => domain.base,
        _ => domain.ty,
    }
}

fn set_default(cx: &mut Context, oid: Oid, default: Option<Expr>) -> Result<()> {
    cx.update(oid, |ty: &mut UserType| {
        if let TypeKind::Domain(domain) = &mut ty.kind {
            domain.default = default;
        }
    })
}

fn not_null(cx: &Context, domain: Oid) -> Option<Arc<Constraint>> {
    cx.catalog().constraints(domain).find(|constraint| matches!(constraint.kind, ConstraintKind::NotNull)).cloned()
}

fn add_constraint(cx: &mut Context, domain: &UserType, written: &ast::Constraint) -> Result<()> {
    let impossible =
        |what: &str| Err(error!(SYNTAX_ERROR, "{what} constraints not possible for domains").at(written.at));
    let (kind, label) = match &written.kind {
        Written::Check(check) => (ConstraintKind::Check(bind_domain_check(cx.host, check, base(domain))?), "check"),
        Written::NotNull(_) if not_null(cx, domain.oid).is_some() => return Ok(()),
        Written::NotNull(_) => (ConstraintKind::NotNull, "not_null"),
        Written::Unique(_) => return impossible("unique"),
        Written::PrimaryKey(_) => return impossible("primary key"),
        Written::ForeignKey(_) => return impossible("foreign key"),
        _ => return Err(error!(FEATURE_NOT_SUPPORTED, "specifying GENERATED not supported for domains").at(written.at)),
    };
    let name = match &written.name {
        Some(name) => require_free(cx, domain, name).map(|()| name.clone())?,
        None => naming::choose(&cx.catalog(), domain.schema, Among::Constraints, &domain.name, &[], label),
    };
    if !written.not_valid {
        check_columns(cx, domain, &kind)?;
    }
    let constraint = Constraint::new(cx.new_oid()?, name, domain.oid, Vec::new(), kind);
    cx.create(Constraint { validated: !written.not_valid, ..constraint })
}

pub(crate) fn require_free(cx: &Context, domain: &UserType, name: &str) -> Result<()> {
    match lookup::constraint(&cx.catalog(), domain.oid, name) {
        Some(_) => Err(error!(DUPLICATE_OBJECT, "constraint \"{name}\" for domain \"{}\" already exists", domain.name)),
        None => Ok(()),
    }
}

/// Tests every stored value of the domain.
fn check_columns(cx: &mut Context, domain: &UserType, constraint: &ConstraintKind) -> Result<()> {
    for used in super::uses(&cx.catalog(), domain.oid).0 {
        if used.nested {
            return super::refuse_use(cx, &format!("type \"{}\"", domain.name), &used);
        }
        let table = cx.lock(used.table, LockMode::Share)?;
        let column = &table.columns[usize::from(used.column)].name;
        let value = rows::column(&table, used.column);
        let place = format!("column \"{column}\" of table \"{}\"", table.name);
        let (violation, error): (Expr, Error) = match constraint {
            ConstraintKind::Check(check) => {
                // A `CASE` is what gives `VALUE` its meaning.
                let arms = vec![(rows::is(check.clone(), Test::False), Expr::boolean(true))];
                let case = Case { operand: Some(value), arms, otherwise: Expr::boolean(false) };
                let error = error!(CHECK_VIOLATION, "{place} contains values that violate the new constraint");
                (Expr::new(ExprKind::Case(Box::new(case)), Type::BOOL), error)
            }
            _ => (rows::is(value, Test::Null), error!(NOT_NULL_VIOLATION, "{place} contains null values")),
        };
        if cx.any_row(table.oid, violation)? {
            return Err(error.schema(cx.catalog().schema_name(table.schema)).table(&table.name).column(column));
        }
    }
    Ok(())
}
