//! When the fields of a row type may be added, renamed, retyped or dropped.
//!
//! Stored rows carry their fields' names and types, and stored expressions take rows apart by position and type.

use spatedb_catalog::{Address, FunctionBody, Object, Oid, Part, Relation, RelationKind, Removal};
use spatedb_error::{Error, Result};
use spatedb_query::{Expr, ExprKind, Query, Source, SourceKind, Visitor};

use super::{refuse_use, uses};
use crate::context::Context;

/// For any change: no column or index may hold such rows, and no stored expression may spell one out.
pub(crate) fn require_unstored(cx: &Context, relation: &Relation) -> Result<()> {
    let noun = relation.kind.noun().trim_start_matches("composite ");
    let catalog = cx.catalog();
    let (columns, types) = uses(&catalog, relation.row_type);
    if let Some(used) = columns.first() {
        return refuse_use(cx, &format!("{noun} \"{}\"", relation.name), used);
    }
    let spells_row = |expr: &Expr| match &expr.kind {
        ExprKind::Const(value) => !value.is_null() && types.contains(&expr.ty.oid()),
        ExprKind::Row { .. } => expr.ty.oid() == relation.row_type,
        _ => false,
    };
    let holds_rows = |object: &&Object| {
        let index = catalog.relation(object.oid()).and_then(|relation| relation.index());
        index.is_some_and(|index| index.keys.iter().any(|key| types.contains(&key.expr.ty.oid())))
            || object.any_expr(spells_row)
    };
    let user = types.iter().flat_map(|&ty| catalog.dependents(ty)).find(holds_rows);
    user.map_or(Ok(()), |user| Err(used_by(cx, relation, user)))
}

/// For a change of a field's type: nothing with stored expressions may have to do with such rows.
pub(crate) fn require_unopened(cx: &Context, relation: &Relation) -> Result<()> {
    require_unstored(cx, relation)?;
    let catalog = cx.catalog();
    let user = catalog.dependents(relation.row_type).find(|user| may_open_rows(user));
    user.map_or(Ok(()), |user| Err(used_by(cx, relation, user)))
}

/// The same for the columns that a removal drops, except that a view may go on reading the fields that stay.
pub(crate) fn require_droppable(cx: &Context, removal: &Removal) -> Result<()> {
    let catalog = cx.catalog();
    let remains = |oid| removal.victims.iter().all(|victim| victim.address != Address::whole(oid));
    for victim in removal.victims.iter().filter(|victim| remains(victim.address.oid)) {
        let (Part::Column(dropped), Some(relation)) = (victim.address.part, catalog.relation(victim.address.oid))
        else {
            continue;
        };
        require_unstored(cx, relation)?;
        let is_in_the_way = |user: &&Object| match user {
            Object::Relation(user) if let RelationKind::View(view) = &user.kind => {
                needs_field(&view.query, relation, dropped)
            }
            other => may_open_rows(other),
        };
        if let Some(user) = catalog.dependents(relation.row_type).filter(is_in_the_way).find(|user| remains(user.oid()))
        {
            return Err(used_by(cx, relation, user));
        }
    }
    Ok(())
}

fn may_open_rows(object: &Object) -> bool {
    match object {
        Object::Relation(relation) => !matches!(relation.kind, RelationKind::Composite),
        Object::Function(function) => matches!(function.body, FunctionBody::Bound { .. }),
        other => matches!(other, Object::Constraint(_)),
    }
}

fn needs_field(query: &Query, relation: &Relation, field: u16) -> bool {
    let row_type = relation.row_type;
    let mut spread = Spread { row_type, fields: 0 };
    spread.query(query);
    spread.fields > relation.live_columns().filter(|&(position, _)| position < field).count()
        || query.any_expr(|expr| match &expr.kind {
            ExprKind::Field(row, position) => row.ty.base().oid() == row_type && *position == field,
            ExprKind::Const(_) | ExprKind::Row { .. } => expr.ty.element().unwrap_or(expr.ty).base().oid() == row_type,
            _ => false,
        })
}

/// How many fields of a row type, from the first on, the functions in `FROM` spread over columns.
struct Spread {
    row_type: Oid,
    fields: usize,
}

impl Visitor for Spread {
    fn source(&mut self, source: &Source) {
        if let SourceKind::Functions { functions, .. } = &source.kind {
            for function in functions.iter().filter(|function| function.expr.ty.base().oid() == self.row_type) {
                self.fields = self.fields.max(function.fields.as_ref().map_or(0, Vec::len));
            }
        }
        source.walk(self);
    }
}

fn used_by(cx: &Context, relation: &Relation, user: &Object) -> Error {
    let [subject, user] = [relation.oid, user.oid()].map(|oid| cx.describe(Address::whole(oid)));
    error!(FEATURE_NOT_SUPPORTED, "cannot alter {subject} because {user} uses its row type")
}
