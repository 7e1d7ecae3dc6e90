//! `CREATE TABLE (LIKE ...)`.

use std::sync::Arc;

use spatedb_binder::open_relation;
use spatedb_catalog::{
    Column, ColumnDefault, Constraint, ConstraintKind, DefaultKind, Index, Oid, Privileges, Relation, RelationKind,
};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{self, LikeOptions};
use spatedb_query::{Expr, ExprKind};

use crate::column::{self, Supply};
use crate::constraint::{self, key};
use crate::context::Context;
use crate::rights::Right;
use crate::{index, lookup, sequence};

/// A relation to copy from.
pub(super) struct Model {
    relation: Arc<Relation>,
    including: LikeOptions,
    /// Where its first column goes in the new table.
    offset: u16,
}

impl Model {
    pub fn open(cx: &mut Context, name: &ast::QualifiedName, including: LikeOptions, offset: u16) -> Result<Self> {
        let relation = open_relation(cx.host, name, LockMode::AccessShare)?;
        if relation.index().is_some() || relation.sequence().is_some() {
            return Err(lookup::wrong_kind(
                &relation,
                format!("relation \"{}\" is invalid in LIKE clause", relation.name),
            )
            .at(name.at));
        }
        match relation.kind {
            RelationKind::Composite => cx.require(Right::Use(Privileges::USAGE), relation.row_type)?,
            _ => cx.catalog().require(cx.host.current_role(), relation.oid, Privileges::SELECT)?,
        }
        Ok(Self { relation, including, offset })
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.relation.live_columns().map(|(_, model)| Column {
            comment: self.comment(&model.comment),
            ..Column::new(&model.name, model.ty, model.collation)
        })
    }

    pub fn not_nulls(&self, cx: &Context) -> Vec<ast::Constraint> {
        let catalog = cx.catalog();
        let required = self.relation.live_columns().filter(|(_, model)| model.not_null);
        let copy = |(position, model): (u16, &Column)| ast::Constraint {
            name: constraint::not_null::of(&catalog, self.relation.oid, position).map(|model| model.name.clone()),
            ..column::not_null(ast::Ident { name: model.name.clone(), at: 0 })
        };
        required.map(copy).collect()
    }

    pub fn copy_defaults(&self, cx: &mut Context, table: Oid) -> Result<()> {
        let mut draft = Relation::clone(&*cx.relation(table)?);
        for ((_, model), position) in self.relation.live_columns().zip(self.offset..) {
            if let Some(ColumnDefault { kind, expr, .. }) = &model.default
                && (if *kind == DefaultKind::Default { self.including.defaults } else { self.including.generated })
            {
                let copy = ColumnDefault { oid: cx.new_oid()?, kind: *kind, expr: self.expr(expr) };
                draft.columns[usize::from(position)].default = Some(copy);
            }
            if let Some(identity) = model.identity.filter(|_| self.including.identity) {
                Supply::Identity { always: identity.always, options: &[] }.attach(cx, &mut draft, position)?;
                let original = cx.relation(identity.sequence)?;
                if let Some((copy, original)) = draft.columns[usize::from(position)].identity.zip(original.sequence()) {
                    sequence::copy_options(cx, copy.sequence, original.options)?;
                }
            }
        }
        cx.update(table, |table: &mut Relation| table.columns = draft.columns)
    }

    pub fn copy_constraints_and_indexes(&self, cx: &mut Context, table: Oid) -> Result<()> {
        let (catalog, table) = (cx.catalog(), cx.relation(table)?);
        for model in catalog.constraints(self.relation.oid).filter(|_| self.including.constraints) {
            if let ConstraintKind::Check(check) = &model.kind {
                constraint::require_free(cx, &table, &model.name)?;
                let kind = ConstraintKind::Check(self.expr(check));
                let copy =
                    Constraint::new(cx.new_oid()?, model.name.clone(), table.oid, self.positions(&model.columns), kind);
                cx.create(Constraint { no_inherit: model.no_inherit, comment: self.comment(&model.comment), ..copy })?;
            }
        }
        for (relation, model) in catalog.indexes(self.relation.oid).filter(|_| self.including.indexes) {
            let spec = self.index(relation, model);
            let copy = match model.constraint.and_then(|oid| catalog.get::<Constraint>(oid)) {
                Some(constraint) => key::create(cx, &table, spec, key::Traits::of(constraint))?,
                None => index::create_and_build(cx, &table, spec)?,
            };
            if let Some(comment) = self.comment(&relation.comment) {
                cx.update(copy, |index: &mut Relation| index.comment = Some(comment))?;
            }
        }
        Ok(())
    }

    fn index(&self, relation: &Relation, model: &Index) -> index::Spec {
        let mut spec = index::Spec { include: self.positions(&model.include), ..index::Spec::of(relation, model) };
        spec.keys
            .iter_mut()
            .map(|key| &mut key.expr)
            .chain(&mut spec.predicate)
            .for_each(|expr| *expr = self.expr(expr));
        spec
    }

    fn comment(&self, comment: &Option<String>) -> Option<String> {
        comment.clone().filter(|_| self.including.comments)
    }

    fn position(&self, in_model: u16) -> u16 {
        self.offset + self.relation.live_columns().take_while(|&(position, _)| position < in_model).count() as u16
    }

    fn positions(&self, in_model: &[u16]) -> Vec<u16> {
        in_model.iter().map(|&position| self.position(position)).collect()
    }

    fn expr(&self, model: &Expr) -> Expr {
        let mut copy = model.clone();
        copy.rewrite(|expr| {
            if let ExprKind::Column(column) = &mut expr.kind {
                column.index = self.position(column.index);
            }
        });
        copy
    }
}
