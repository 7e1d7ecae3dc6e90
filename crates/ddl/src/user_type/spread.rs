//! A function in `FROM` spreads its rows over columns by position, so a stored query needs those fields to stay.

use spatedb_catalog::{Address, FunctionBody, Object, Oid, Part, RelationKind, Removal};
use spatedb_error::Result;
use spatedb_query::{Source, SourceKind, Visitor};

use crate::context::Context;

/// Refuses to remove a column that a remaining view or function gets in that way, or that stored rows have a field for.
pub(crate) fn require_fields_kept(cx: &Context, removal: &Removal) -> Result<()> {
    let catalog = cx.catalog();
    let remains = |oid| removal.victims.iter().all(|victim| victim.address != Address::whole(oid));
    for victim in &removal.victims {
        let (Part::Column(dropped), Some(relation)) = (victim.address.part, catalog.relation(victim.address.oid))
        else {
            continue;
        };
        if remains(relation.oid) {
            super::require_unstored(cx, relation)?;
        }
        let earlier = relation.live_columns().filter(|&(position, _)| position < dropped).count();
        let mut users = catalog.dependents(relation.row_type);
        if let Some(user) = users.find(|user| spread_fields(user, relation.row_type) > earlier && remains(user.oid())) {
            return Err(super::used_by(cx, relation, user));
        }
    }
    Ok(())
}

/// How many fields of a row type, from the first on, an object's queries spread over columns.
fn spread_fields(object: &Object, row_type: Oid) -> usize {
    let mut widest = Widest { row_type, fields: 0 };
    match object {
        Object::Relation(relation) if let RelationKind::View(view) = &relation.kind => widest.query(&view.query),
        Object::Function(function) if let FunctionBody::Bound { statements, .. } = &function.body => {
            statements.iter().for_each(|statement| widest.query(statement));
        }
        _ => {}
    }
    widest.fields
}

struct Widest {
    row_type: Oid,
    fields: usize,
}

impl Visitor for Widest {
    fn source(&mut self, source: &Source) {
        if let SourceKind::Functions { functions, .. } = &source.kind {
            for function in functions.iter().filter(|function| function.expr.ty.base().oid() == self.row_type) {
                self.fields = self.fields.max(function.fields.as_ref().map_or(0, Vec::len));
            }
        }
        source.walk(self);
    }
}
