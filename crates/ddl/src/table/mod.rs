//! Creating tables, and replacing their storage.

mod like;
pub(crate) mod storage;
pub(crate) mod truncate;

use std::borrow::Cow;

use spatedb_binder::{Parameters as Arguments, bind_query};
use spatedb_catalog::{Column, Oid, OnCommit, Persistence, Relation, RelationKind, ReplicaIdentity, Table};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{self, TableElement, TableSource};

use crate::constraint::{self, Rows};
use crate::context::Context;
use crate::options::{self, Parameters};
use crate::schema::Placement;
use crate::{column, rows, user_type};

pub(crate) fn create(cx: &mut Context, statement: &ast::CreateTable) -> Result<()> {
    let Some(place) = place(cx, &statement.table)? else { return Ok(()) };
    let (mut columns, mut supplies, mut constraints, mut models) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for element in &statement.elements {
        let next = u16::try_from(columns.len()).map_err(|_| column::too_many())?;
        match element {
            TableElement::Column(definition) => {
                let declared = column::declare(cx, &statement.table.name.name, definition)?;
                supplies.extend(declared.supply.map(|supply| (next, supply)));
                constraints.extend(declared.constraints);
                columns.push(declared.column);
            }
            TableElement::Constraint(constraint) => constraints.push(Cow::Borrowed(constraint)),
            TableElement::Like { table, including } => {
                let model = like::Model::open(cx, table, *including, next)?;
                columns.extend(model.columns());
                constraints.extend(model.not_nulls(cx).into_iter().map(Cow::Owned));
                models.push(model);
            }
        }
    }
    let table = enter(cx, &statement.table, place, columns)?;
    models.iter().try_for_each(|model| model.copy_defaults(cx, table))?;
    column::attach_all(cx, table, &supplies)?;
    constraint::add_all(cx, table, &constraints, Rows::None)?;
    models.iter().try_for_each(|model| model.copy_constraints_and_indexes(cx, table))
}

/// Returns the number of rows, if the query was run.
pub(crate) fn create_as(cx: &mut Context, statement: &ast::CreateTableAs) -> Result<Option<u64>> {
    let (query, arguments) = match &statement.source {
        TableSource::Query(query) => {
            let bound = bind_query(cx.host, query, Arguments::None)?;
            (if statement.with_data { bound.permitted()? } else { bound.query }, Vec::new())
        }
        TableSource::Execute(execute) => cx.host.bind_execute(execute)?,
    };
    let Some(place) = place(cx, &statement.table)? else { return Ok(None) };
    if statement.columns.len() > query.columns.len() {
        return Err(error!(SYNTAX_ERROR, "too many column names were specified"));
    }
    let table = enter(cx, &statement.table, place, column::from_outputs(&query.columns, &statement.columns)?)?;
    if !statement.with_data {
        return Ok(None);
    }
    let insert = rows::insert(&*cx.relation(table)?, query);
    let snapshot = cx.session().snapshot();
    Ok(Some(cx.run(insert, &arguments, snapshot)?.1))
}

/// None if the table exists, and the statement allows for that.
fn place(cx: &mut Context, table: &ast::NewTable) -> Result<Option<Placement>> {
    let place = cx.place(&table.name, table.persistence)?;
    Ok(cx.is_free(place.schema, &table.name.name, table.if_not_exists)?.then_some(place))
}

fn enter(cx: &mut Context, table: &ast::NewTable, place: Placement, columns: Vec<Column>) -> Result<Oid> {
    if table.on_commit.is_some() && place.persistence != Persistence::Temporary {
        return Err(error!(INVALID_TABLE_DEFINITION, "ON COMMIT can only be used on temporary tables"));
    }
    options::check_tablespace(table.tablespace.as_deref())?;
    options::check_table_access_method(table.access_method.as_deref())?;
    let options = Parameters::TABLE.check(&table.options)?;
    let on_commit = match table.on_commit {
        None | Some(ast::OnCommit::PreserveRows) => OnCommit::PreserveRows,
        Some(ast::OnCommit::DeleteRows) => OnCommit::DeleteRows,
        Some(ast::OnCommit::Drop) => OnCommit::Drop,
    };
    let heap = storage::new_heap(cx, place.persistence)?;
    let kind = RelationKind::Table(Table { heap, on_commit, replica_identity: ReplicaIdentity::Default });
    let oid = cx.new_oid_pair()?;
    let relation = Relation::new(oid, place.schema, &table.name.name, columns, kind);
    user_type::create_with_row_type(cx, Relation { persistence: place.persistence, options, ..relation })?;
    cx.lock(oid, LockMode::AccessExclusive)?;
    Ok(oid)
}
