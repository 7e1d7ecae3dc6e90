//! Views.

use spatedb_binder::bind_view;
use spatedb_catalog::{Catalog, Column, Oid, Persistence, Relation, RelationKind, View};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Body, Expr, Query, Source, SourceId, SourceKind, Visitor, collation};

use crate::context::Context;
use crate::options::Parameters;
use crate::rights::Right;
use crate::{column, lookup, user_type};

pub(crate) fn create(cx: &mut Context, statement: &ast::CreateView) -> Result<()> {
    let name = &statement.name.name;
    let mut query = Box::new(bind_view(cx.host, &statement.query)?);
    if query.writes() {
        return Err(error!(FEATURE_NOT_SUPPORTED, "views must not contain data-modifying statements in WITH"));
    }
    if statement.columns.len() > query.columns.len() {
        return Err(error!(SYNTAX_ERROR, "CREATE VIEW specifies more column names than columns"));
    }
    query.columns.iter_mut().zip(&statement.columns).for_each(|(output, alias)| output.name.clone_from(&alias.name));
    let columns = column::from_outputs(&query.columns, &[])?;
    let options = Parameters::VIEW.check(&statement.options)?;
    let reads = Reads::of(&query);
    let grouped_keys = reads.grouped_keys(&cx.catalog());
    let persistence = match statement.persistence {
        ast::Persistence::Unlogged => {
            return Err(error!(SYNTAX_ERROR, "views cannot be unlogged because they do not have storage"));
        }
        ast::Persistence::Permanent if reads.any_temporary(&cx.catalog()) => {
            cx.notice(format!("view \"{name}\" will be a temporary view"));
            ast::Persistence::Temporary
        }
        written => written,
    };
    let place = cx.place(&statement.name, persistence)?;
    if let Some(old) = cx.catalog().relation_named(place.schema, name).filter(|_| statement.or_replace) {
        cx.require(Right::Alter, old.oid)?;
        cx.lock(old.oid, LockMode::AccessExclusive)?;
        let mut view: Relation = cx.draft(old.oid)?;
        lookup::require_kind(&view, ast::RelationKind::View)?;
        cx.require_unused(&view, "CREATE OR REPLACE VIEW")?;
        extend_columns(cx, &mut view, columns)?;
        view.options = options;
        if let Some(view) = view.view_mut() {
            (view.query, view.grouped_keys) = (query, grouped_keys);
        }
        return cx.update(view.oid, |old| *old = view);
    }
    cx.require_free(place.schema, name)?;
    let oid = cx.new_oid()?;
    let kind = RelationKind::View(View { rule: cx.new_oid()?, query, grouped_keys });
    let view = Relation::new(oid, place.schema, name, columns, kind);
    user_type::create_with_row_type(cx, Relation { persistence: place.persistence, options, ..view })
}

/// A replacement may only add columns at the end.
fn extend_columns(cx: &Context, view: &mut Relation, mut columns: Vec<Column>) -> Result<()> {
    if columns.len() < view.columns.len() {
        return Err(error!(INVALID_TABLE_DEFINITION, "cannot drop columns from view"));
    }
    let added = columns.split_off(view.columns.len());
    for (old, new) in view.columns.iter().zip(&columns) {
        let name = &old.name;
        if *name != new.name {
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "cannot change name of view column \"{name}\" to \"{}\"", new.name
            )
            .hint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead."));
        }
        if old.ty != new.ty {
            let [from, to] = [old, new]
                .map(|column| column.ty.full_name(&|oid| cx.catalog().type_of(oid).map(|ty| cx.type_name(ty))));
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "cannot change data type of view column \"{name}\" from {from} to {to}"
            ));
        }
        if old.collation != new.collation {
            let [from, to] = [old, new].map(|column| collation::name(column.collation).unwrap_or_default());
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "cannot change collation of view column \"{name}\" from \"{from}\" to \"{to}\""
            ));
        }
    }
    view.columns.extend(added);
    column::check_all(view)
}

/// What a view's query needs of the relations that it reads.
#[derive(Default)]
struct Reads {
    relations: Vec<(SourceId, Oid)>,
    /// The sources with columns that are read on the strength of a grouped primary key.
    keyed: Vec<SourceId>,
}

impl Reads {
    fn of(query: &Query) -> Self {
        let mut reads = Self::default();
        reads.query(query);
        reads
    }

    fn any_temporary(&self, catalog: &Catalog) -> bool {
        let mut relations = self.relations.iter().filter_map(|&(_, oid)| catalog.relation(oid));
        relations.any(|relation| relation.persistence == Persistence::Temporary)
    }

    fn grouped_keys(&self, catalog: &Catalog) -> Vec<Oid> {
        let tables = self.relations.iter().filter(|(source, _)| self.keyed.contains(source));
        tables.filter_map(|&(_, table)| Some(catalog.primary_key(table)?.oid)).collect()
    }
}

impl Visitor for Reads {
    fn query(&mut self, query: &Query) {
        if let Body::Select(select) = &query.body
            && let Some(grouping) = &select.grouping
        {
            self.keyed.extend(grouping.keys.iter().skip(grouping.written_keys).flat_map(Expr::free_sources));
        }
        query.walk(self);
    }

    fn source(&mut self, source: &Source) {
        if let SourceKind::Relation(oid) = source.kind {
            self.relations.push((source.id, oid));
        }
        source.walk(self);
    }
}
