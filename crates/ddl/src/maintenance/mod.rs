//! `VACUUM`, `ANALYZE` and `REINDEX`.

pub(crate) mod analyze;
mod estimate;

use std::sync::Arc;

use spatedb_catalog::{Catalog, Oid, Persistence, Privileges, Relation, RelationKind};
use spatedb_engine::{LockMode, LockScope, LockTag, Wait};
use spatedb_error::Result;
use spatedb_parser::ast::{self, NamedOption, ReindexTarget, VacuumTable};

use crate::context::Context;
use crate::rights::Right;
use crate::table::storage;
use crate::{index, lookup, options};

/// The options that change what is done. The others are about parts of PostgreSQL that have no counterpart here.
#[derive(Default)]
struct Options {
    full: bool,
    analyze: bool,
    skip_locked: bool,
    concurrently: bool,
}

const MAINTAIN: Right = Right::Use(Privileges::MAINTAIN);

const ANALYZE_OPTIONS: &str = "verbose skip_locked buffer_usage_limit";
const VACUUM_OPTIONS: &str = "verbose skip_locked buffer_usage_limit full analyze freeze disable_page_skipping index_cleanup \
                              process_main process_toast truncate parallel skip_database_stats only_database_stats";
const REINDEX_OPTIONS: &str = "verbose concurrently tablespace";

impl Options {
    fn parse(statement: &str, known: &str, written: &[NamedOption]) -> Result<Self> {
        let mut parsed = Self::default();
        for option in written {
            match option.name.as_str() {
                name if !known.split(' ').any(|known| known == name) => {
                    return Err(error!(SYNTAX_ERROR, "unrecognized {statement} option \"{name}\"").at(option.at));
                }
                "full" => parsed.full = options::boolean(option)?,
                "analyze" => parsed.analyze = options::boolean(option)?,
                "skip_locked" => parsed.skip_locked = options::boolean(option)?,
                "concurrently" => parsed.concurrently = options::boolean(option)?,
                "tablespace" => options::check_tablespace(Some(&options::text(option)))?,
                _ => {}
            }
        }
        Ok(parsed)
    }
}

/// Purging goes on all the time, so a plain `VACUUM` only waits for it to catch up. `FULL` rewrites.
pub(crate) fn vacuum(cx: &mut Context, options: &[NamedOption], tables: &[VacuumTable]) -> Result<()> {
    let options = Options::parse("VACUUM", VACUUM_OPTIONS, options)?;
    if !options.analyze && tables.iter().any(|table| !table.columns.is_empty()) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "ANALYZE option must be specified when a column list is provided"));
    }
    cx.host.require_no_transaction_block("VACUUM")?;
    let mode = if options.full { LockMode::AccessExclusive } else { LockMode::ShareUpdateExclusive };
    for oid in targets(cx, tables, "vacuum")? {
        let Some(table) = lock(cx, oid, mode, &options, "vacuum")? else { continue };
        if options.full {
            cx.require_unused(&table, "VACUUM")?;
            let draft = cx.draft(oid)?;
            cx.as_role(table.owner, |cx| storage::rewrite(cx, draft, &[]))?;
            index::rebuild_all(cx, oid)?;
        }
        if options.analyze {
            analyze::run(cx, oid)?;
        }
        cx.host.commit_and_continue()?;
    }
    cx.session().engine().purge()
}

pub(crate) fn analyze(cx: &mut Context, options: &[NamedOption], tables: &[VacuumTable]) -> Result<()> {
    let options = Options::parse("ANALYZE", ANALYZE_OPTIONS, options)?;
    let targets = targets(cx, tables, "analyze")?;
    // Where it can, it lets go of each table before it takes the next.
    let alone = targets.len() > 1 && cx.host.require_no_transaction_block("ANALYZE").is_ok();
    for oid in targets {
        if lock(cx, oid, LockMode::ShareUpdateExclusive, &options, "analyze")?.is_some() {
            analyze::run(cx, oid)?;
        }
        if alone {
            cx.host.commit_and_continue()?;
        }
    }
    Ok(())
}

/// The named tables, or with none, all that this connection can use.
fn targets(cx: &mut Context, tables: &[VacuumTable], verb: &str) -> Result<Vec<Oid>> {
    if tables.is_empty() {
        return Ok(usable_tables(cx, &cx.catalog()).map(|table| table.oid).collect());
    }
    let mut found = Vec::new();
    for VacuumTable { name, columns } in tables {
        let relation = cx.peek(name)?;
        columns.iter().try_for_each(|column| lookup::column(&relation, &column.name).map(drop))?;
        match relation.kind {
            RelationKind::Table(_) => found.push(relation.oid),
            RelationKind::System { view: false } => {}
            _ => cx.host.send_warning(error!(
                WARNING,
                "skipping \"{}\" --- cannot {verb} non-tables or special system tables", relation.name
            )),
        }
    }
    Ok(found)
}

fn usable_tables<'a>(cx: &Context, catalog: &'a Catalog) -> impl Iterator<Item = &'a Arc<Relation>> + use<'a> {
    let temporary = cx.path().temp_schema(catalog);
    let tables = catalog.all::<Relation>().filter(|relation| relation.table().is_some());
    tables.filter(move |table| table.persistence != Persistence::Temporary || Some(table.schema) == temporary)
}

/// None if the table is not ours to maintain, has gone meanwhile, or is busy and may be skipped.
fn lock(cx: &mut Context, oid: Oid, mode: LockMode, options: &Options, verb: &str) -> Result<Option<Arc<Relation>>> {
    let catalog = cx.catalog();
    if cx.require(MAINTAIN, oid).or_else(|_| cx.require(Right::Alter, catalog.database_oid())).is_err() {
        let name = catalog.relation(oid).map_or("", |table| &table.name);
        cx.host.send_warning(error!(WARNING, "permission denied to {verb} \"{name}\", skipping it"));
        return Ok(None);
    }
    wait_for(cx, oid, mode, options, verb)
}

fn wait_for(
    cx: &mut Context,
    oid: Oid,
    mode: LockMode,
    options: &Options,
    verb: &str,
) -> Result<Option<Arc<Relation>>> {
    let wait = if options.skip_locked { Wait::Never } else { Wait::Block };
    let (catalog, session) = cx.host.sessions();
    let locked = session.lock(LockTag::Relation(oid), mode, LockScope::Transaction, wait)?;
    let table = catalog.refresh(session).relation(oid).cloned();
    if let Some(table) = table.as_ref().filter(|_| !locked) {
        cx.host
            .send_warning(error!(LOCK_NOT_AVAILABLE, "skipping {verb} of \"{}\" --- lock not available", table.name));
    }
    Ok(table.filter(|_| locked))
}

pub(crate) fn reindex(cx: &mut Context, target: &ReindexTarget, options: &[NamedOption]) -> Result<()> {
    let concurrently = Options::parse("REINDEX", REINDEX_OPTIONS, options)?.concurrently;
    if concurrently {
        cx.host.require_no_transaction_block("REINDEX CONCURRENTLY")?;
    }
    let mode = if concurrently { index::concurrent::MODE } else { LockMode::Share };
    let rebuild = if concurrently { index::concurrent::rebuild } else { index::rebuild };
    let rebuild_all = |cx: &mut Context, table: Oid| {
        let catalog = cx.catalog();
        let mut indexes = catalog.indexes(table).filter(|(_, index)| index.valid || !concurrently);
        indexes.try_for_each(|(relation, _)| rebuild(cx, relation.oid))
    };
    let (statement, schema) = match target {
        ReindexTarget::Index(name) => {
            let relation = cx.open_for(MAINTAIN, name, mode, mode)?;
            cx.require_unused(&*cx.relation(index::definition(&relation)?.table)?, "REINDEX INDEX")?;
            return rebuild(cx, relation.oid);
        }
        ReindexTarget::Table(name) => {
            let table = cx.open_for(MAINTAIN, name, mode, mode)?;
            lookup::require_kind(&table, ast::RelationKind::Table)?;
            cx.require_unused(&table, "REINDEX TABLE")?;
            return rebuild_all(cx, table.oid);
        }
        ReindexTarget::Database(Some(name)) | ReindexTarget::System(Some(name))
            if *name != cx.catalog().database().name =>
        {
            return Err(error!(FEATURE_NOT_SUPPORTED, "can only reindex the currently open database"));
        }
        ReindexTarget::Schema(name) => ("REINDEX SCHEMA", Some(cx.schema(name)?.oid)),
        ReindexTarget::Database(_) => ("REINDEX DATABASE", None),
        ReindexTarget::System(_) => ("REINDEX SYSTEM", Some(spatedb_catalog::oid::PG_CATALOG)),
    };
    cx.host.require_no_transaction_block(statement)?;
    let catalog = cx.catalog();
    if !catalog.has_privileges_of(cx.host.current_role(), spatedb_catalog::oid::MAINTAIN) {
        cx.require(Right::Alter, schema.unwrap_or(catalog.database_oid()))?;
    }
    for table in usable_tables(cx, &catalog).filter(|table| schema.is_none_or(|schema| table.schema == schema)) {
        if wait_for(cx, table.oid, mode, &Options::default(), "reindex")?.is_some() {
            rebuild_all(cx, table.oid)?;
        }
        cx.host.commit_and_continue()?;
    }
    Ok(())
}
