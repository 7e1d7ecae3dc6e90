//! The names of result columns that have no alias.

use spatedb_parser::ast::{Expr, ExprKind, Indirection, Query, QueryBody, SqlValue};

/// The name that a select list would give the expression, unless that is `?column?`.
pub fn column_name(expr: &Expr) -> Option<&str> {
    strong_name(expr).or_else(|| weak_name(expr))
}

/// A name that shows through a cast or a `CASE`.
fn strong_name(expr: &Expr) -> Option<&str> {
    Some(match &expr.kind {
        ExprKind::Column(names) | ExprKind::Star(names) => names.last()?,
        ExprKind::Indirection { base, path } => {
            let field = path.iter().rev().find_map(|step| match step {
                Indirection::Field(name) => Some(name.as_str()),
                _ => None,
            });
            field.or_else(|| strong_name(base))?
        }
        ExprKind::Call(call) => Some(call.label.unwrap_or(&call.name.name)).filter(|&name| name != "?column?")?,
        ExprKind::Cast { operand, .. } | ExprKind::Collate { operand, .. } => strong_name(operand)?,
        ExprKind::Case { otherwise, .. } => strong_name(otherwise.as_ref()?)?,
        ExprKind::Subquery(query) => first_column_name(query),
        ExprKind::Exists(_) => "exists",
        ExprKind::Array(_) | ExprKind::ArrayQuery(_) => "array",
        ExprKind::Row { .. } => "row",
        ExprKind::Coalesce(_) => "coalesce",
        ExprKind::NullIf(..) => "nullif",
        ExprKind::Greatest(_) => "greatest",
        ExprKind::Least(_) => "least",
        ExprKind::Grouping(_) => "grouping",
        ExprKind::MergeAction => "merge_action",
        ExprKind::SqlValue(value) => keyword(*value),
        _ => return None,
    })
}

fn weak_name(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Cast { type_name, .. } => Some(&type_name.name.name),
        ExprKind::Case { .. } => Some("case"),
        ExprKind::Indirection { base: inner, .. } | ExprKind::Collate { operand: inner, .. } => weak_name(inner),
        _ => None,
    }
}

fn first_column_name(query: &Query) -> &str {
    let name = match &query.body {
        QueryBody::Select(select) => {
            select.targets.first().and_then(|target| target.alias.as_deref().or_else(|| column_name(&target.expr)))
        }
        QueryBody::Values(_) => Some("column1"),
        QueryBody::SetOperation { inputs, .. } => inputs.first().map(first_column_name),
    };
    name.unwrap_or("?column?")
}

pub(super) fn keyword(value: SqlValue) -> &'static str {
    match value {
        SqlValue::CurrentDate => "current_date",
        SqlValue::CurrentTime(_) => "current_time",
        SqlValue::CurrentTimestamp(_) => "current_timestamp",
        SqlValue::LocalTime(_) => "localtime",
        SqlValue::LocalTimestamp(_) => "localtimestamp",
        SqlValue::CurrentRole => "current_role",
        SqlValue::CurrentUser => "current_user",
        SqlValue::SessionUser => "session_user",
        SqlValue::User => "user",
        SqlValue::CurrentCatalog => "current_catalog",
        SqlValue::CurrentSchema => "current_schema",
    }
}
