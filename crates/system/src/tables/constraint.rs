//! Constraints.

use spatedb_catalog::{Constraint, ConstraintKind, ReferentialAction};
use spatedb_query::{Callee, ExprKind};

use super::*;
use crate::node_tree::NodeTree;

pub(super) const ALL: &[SystemRelation] = &[PG_CONSTRAINT];

fn constraints<'a>(scan: &Scan<'a>) -> Vec<&'a Constraint> {
    let nonzero = |column| scan.wanted_oid(column).filter(|&oid| oid != 0);
    match (nonzero("conrelid").or_else(|| nonzero("contypid")), nonzero("confrelid")) {
        (Some(parent), _) => scan.catalog.constraints(parent).map(Arc::as_ref).collect(),
        (None, Some(referenced)) => {
            scan.catalog.references_to(referenced).map(|(constraint, _)| &**constraint).collect()
        }
        (None, None) => scan.objects("oid"),
    }
}

fn action(action: Option<ReferentialAction>) -> &'static str {
    match action {
        Some(ReferentialAction::NoAction) => "a",
        Some(ReferentialAction::Restrict) => "r",
        Some(ReferentialAction::Cascade) => "c",
        Some(ReferentialAction::SetNull) => "n",
        Some(ReferentialAction::SetDefault) => "d",
        None => " ",
    }
}

fn column_numbers(positions: &[u16]) -> Value {
    array_or_null(positions.iter().copied().map(column_number))
}

fn equality_operators(constraint: &Constraint) -> Value {
    let equalities = constraint.foreign_key().into_iter().flat_map(|key| &key.equalities);
    array_or_null(equalities.map(|equality| match &equality.kind {
        ExprKind::Call(call) if let Callee::Builtin(function) = call.callee => function.oid,
        _ => 0,
    }))
}

relation! {
    PG_CONSTRAINT = 2606 "pg_constraint", |s| for c in constraints(s);
    oid oid = c.oid;
    conname name = &*c.name;
    connamespace oid = s.catalog.schema_of(c.oid);
    contype char = match c.kind {
        ConstraintKind::NotNull => "n",
        ConstraintKind::Check(_) => "c",
        ConstraintKind::PrimaryKey { .. } => "p",
        ConstraintKind::Unique { .. } => "u",
        ConstraintKind::ForeignKey(_) => "f",
    };
    condeferrable bool = c.deferrable;
    condeferred bool = c.initially_deferred;
    conenforced bool = true;
    convalidated bool = c.validated;
    conrelid oid = s.catalog.relation(c.parent).map_or(0, |table| table.oid);
    contypid oid = s.catalog.user_type(c.parent).map_or(0, |domain| domain.oid);
    conindid oid = c.own_index().or(c.foreign_key().map(|key| key.index)).unwrap_or(0);
    conparentid oid = 0;
    confrelid oid = c.foreign_key().map_or(0, |key| key.referenced_table);
    confupdtype char = action(c.foreign_key().map(|key| key.on_update));
    confdeltype char = action(c.foreign_key().map(|key| key.on_delete));
    confmatchtype char = c.foreign_key().map_or(" ", |key| if key.match_full { "f" } else { "s" });
    conislocal bool = true;
    coninhcount int2 = 0;
    connoinherit bool = c.no_inherit || !matches!(c.kind, ConstraintKind::NotNull | ConstraintKind::Check(_));
    conperiod bool = false;
    conkey _int2 = column_numbers(&c.columns);
    confkey _int2 = c.foreign_key().map(|key| column_numbers(&key.referenced_columns));
    conpfeqop _oid = equality_operators(c);
    conppeqop _oid;
    conffeqop _oid;
    confdelsetcols _int2 = c.foreign_key().map(|key| column_numbers(&key.on_delete_columns));
    conexclop _oid;
    conbin pg_node_tree = matches!(c.kind, ConstraintKind::Check(_)).then_some(NodeTree::Check(c.oid));
}
