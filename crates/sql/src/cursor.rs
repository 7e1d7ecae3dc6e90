//! DECLARE, FETCH, MOVE and CLOSE.
//!
//! Plans only run forwards, so a cursor keeps the rows that it has passed in order to go back over them. One declared
//! `SCROLL` keeps them all. Any other keeps them until they fill `work_mem`, and from then on is a `NO SCROLL` cursor.

use std::sync::Arc;

use spatedb_catalog::Catalog;
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{self, FetchDirection};
use spatedb_query::{Body, Distinct, Expr, ExprKind, FromItem, OutputColumn, Query, SourceKind, SystemColumn};
use spatedb_types::{Context, Oid, Type, Value};

use crate::client::{Column, CommandTag, Format};
use crate::connection::Connection;
use crate::extended::cannot_run;
use crate::portal::State;
use crate::prepared::Sharing;
use crate::row_store::RowStore;
use crate::rows::{Outcome, Rows};
use crate::statement::Invocation;

pub struct Cursor {
    pub columns: Arc<[Column]>,
    pub binary: bool,
    pub hold: bool,
    pub scroll: Scroll,
    /// `None` once a held cursor has outlived its transaction.
    source: Option<Rows>,
    exhausted: bool,
    locks_rows: bool,
    passed: RowStore,
    /// The current row, counted from one. Zero is before the first, and one more than their number is after the last.
    position: u64,
    /// For `WHERE CURRENT OF`: the tables whose `ctid`s follow each row's columns, and those of the current row.
    tables: Vec<Oid>,
    addresses: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scroll {
    Always,
    WhileSmall,
    Never,
}

/// Where the rows that a cursor moves over go.
struct Catch {
    /// `None` for MOVE.
    rows: Option<RowStore>,
    count: u64,
}

impl Cursor {
    pub fn reads(&self, relation: Oid) -> bool {
        self.source.as_ref().is_some_and(|source| source.reads(relation))
    }

    /// Takes one more row from the plan. False if there is none.
    fn pull(&mut self, connection: &mut Connection) -> Result<bool> {
        let Some(source) = self.source.as_mut().filter(|_| !self.exhausted) else { return Ok(false) };
        match source.next(connection)? {
            Some(row) => self.passed.push(row)?,
            None => self.exhausted = true,
        }
        Ok(!self.exhausted)
    }

    /// Moves forward to a row. False, and after the last, if there is no such row.
    fn reach(&mut self, connection: &mut Connection, row: u64) -> Result<bool> {
        while self.passed.end() < row {
            if !self.exhausted && self.scroll != Scroll::Always && self.passed.is_full() {
                self.scroll = Scroll::Never;
                self.passed.forget();
            }
            if !self.pull(connection)? {
                break;
            }
        }
        self.position = row.min(self.passed.end() + 1);
        Ok(row <= self.passed.end())
    }

    /// Moves to a row, and catches it if it exists.
    fn visit(&mut self, connection: &mut Connection, row: u64, catch: &mut Catch) -> Result<bool> {
        if row <= self.position && row > 0 || row < self.position {
            self.require_scroll()?;
        }
        if !self.reach(connection, row)? || row == 0 {
            return Ok(false);
        }
        connection.engine.check_interrupts()?;
        let values = self.passed.get(row - 1)?.ok_or_else(|| Error::internal("a cursor lost its current row"))?;
        let (shown, addresses) = values.split_at(self.columns.len());
        addresses.clone_into(&mut self.addresses);
        catch.rows.iter_mut().try_for_each(|rows| rows.push(shown))?;
        catch.count += 1;
        Ok(true)
    }

    fn require_scroll(&self) -> Result<()> {
        if self.scroll == Scroll::Never {
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                .hint("Declare it with SCROLL option to enable backward scan."));
        }
        Ok(())
    }

    fn travel(&mut self, connection: &mut Connection, direction: FetchDirection, catch: &mut Catch) -> Result<()> {
        let row = match direction {
            FetchDirection::Forward(0) | FetchDirection::Backward(0) | FetchDirection::Relative(0)
                if catch.rows.is_none() =>
            {
                catch.count = u64::from((1..=self.passed.end()).contains(&self.position));
                return Ok(());
            }
            FetchDirection::Forward(0) | FetchDirection::Backward(0) => self.position,
            FetchDirection::Forward(count) => {
                return self.walk(connection, count.signum(), count.unsigned_abs(), catch);
            }
            FetchDirection::Backward(count) => {
                return self.walk(connection, -count.signum(), count.unsigned_abs(), catch);
            }
            FetchDirection::Relative(offset) => self.position.saturating_add_signed(offset),
            FetchDirection::Absolute(row) if row >= 0 => row.unsigned_abs(),
            FetchDirection::Absolute(from_end) => {
                self.require_scroll()?;
                self.scroll = Scroll::Always;
                self.reach(connection, u64::MAX)?;
                self.position.saturating_add_signed(from_end)
            }
        };
        self.visit(connection, row, catch).map(drop)
    }

    fn walk(&mut self, connection: &mut Connection, step: i64, count: u64, catch: &mut Catch) -> Result<()> {
        if step < 0 {
            self.require_scroll()?;
        }
        while catch.count < count && self.visit(connection, self.position.saturating_add_signed(step), catch)? {}
        Ok(())
    }

    pub fn fetch(
        &mut self,
        connection: &mut Connection,
        direction: FetchDirection,
        command: &'static str,
    ) -> Result<Rows> {
        let mut catch = Catch { rows: Some(connection.row_store(self.columns.len())), count: 0 };
        self.travel(connection, direction, &mut catch)?;
        let rows = catch.rows.unwrap_or_else(|| connection.row_store(0));
        let mut rows = Rows::stored(command, Arc::clone(&self.columns), rows);
        rows.binary = self.binary;
        Ok(rows)
    }
}

impl Connection {
    fn row_store(&self, width: usize) -> RowStore {
        RowStore::new(self.engine.engine(), width, self.effective.work_mem_bytes)
    }

    fn cursor_over(&self, source: Rows) -> Cursor {
        let (columns, passed) = (Arc::clone(&source.columns), self.row_store(source.columns.len()));
        let (source, scroll) = (Some(source), Scroll::Never);
        let (tables, addresses) = Default::default();
        Cursor {
            columns,
            binary: false,
            hold: false,
            scroll,
            source,
            exhausted: false,
            locks_rows: false,
            passed,
            position: 0,
            tables,
            addresses,
        }
    }

    /// `statement` is the one that holds `declaration`.
    pub(crate) fn declare_cursor(
        &mut self,
        statement: &ast::Statement,
        declaration: &ast::DeclareCursor,
        invocation: Invocation<'_>,
    ) -> Result<CommandTag> {
        let ast::DeclareCursor { name, binary, scroll, hold, .. } = declaration;
        let mut resolved = self.resolve(statement, invocation.parameters)?;
        if resolved.query.writes() {
            let message = "DECLARE CURSOR must not contain data-modifying statements in WITH";
            return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, message));
        }
        let locks_rows = resolved.basis.locks.iter().any(|&(_, mode)| mode == LockMode::RowShare);
        let scroll = match scroll {
            _ if locks_rows && *hold => return Err(read_only_cursor("CURSOR WITH HOLD", "Holdable")),
            Some(true) if locks_rows => return Err(read_only_cursor("SCROLL CURSOR", "Scrollable")),
            Some(true) => Scroll::Always,
            None if !locks_rows => Scroll::WhileSmall,
            _ => Scroll::Never,
        };
        if !hold {
            self.transaction.require_block("DECLARE CURSOR")?;
        }
        let shown = self.prepare_statement(invocation.text, None, spatedb_binder::Parameters::None, Sharing::Never)?;
        let mut portal = self.portals.open(name, shown, self.statement_time())?;
        let columns = resolved.query.columns.iter().map(Column::of).collect();
        let tables = add_addresses(&mut resolved.query, self.catalog.catalog());
        let planned = self.plan_for(resolved, invocation.arguments)?;
        if let Outcome::Rows(source) = self.run_plan(planned, invocation.arguments)? {
            let cursor = Cursor {
                columns,
                binary: *binary,
                hold: *hold,
                scroll,
                locks_rows,
                tables,
                ..self.cursor_over(source)
            };
            portal.state = State::Cursor(Box::new(cursor));
            portal.formats.extend(binary.then(|| Format::Binary.code()));
        }
        self.portals.put(name, portal);
        Ok("DECLARE CURSOR".into())
    }

    /// Lends out the named cursor. One that fails cannot be used again.
    fn with_cursor<T>(&mut self, name: &str, work: impl FnOnce(&mut Self, &mut Cursor) -> Result<T>) -> Result<T> {
        let mut portal = self.portals.take(name).ok_or_else(|| no_cursor(name))?;
        // Drivers use MOVE on portals that they opened through the protocol.
        portal.state = match portal.state {
            State::Sending(rows) => State::Cursor(Box::new(self.cursor_over(rows))),
            other => other,
        };
        let outcome = match &mut portal.state {
            State::Cursor(cursor) => work(self, cursor).inspect_err(|_| portal.state = State::Spent),
            State::Spent => Err(cannot_run(name)),
            _ => Err(Error::unsupported("FETCH from a portal that has no rows to give")),
        };
        self.portals.put(name, portal);
        outcome
    }

    pub(crate) fn run_fetch(&mut self, fetch: &ast::Fetch) -> Result<Outcome> {
        self.with_cursor(&fetch.cursor, |connection, cursor| {
            if !fetch.is_move {
                return cursor.fetch(connection, fetch.direction, "FETCH").map(Outcome::Rows);
            }
            let mut catch = Catch { rows: None, count: 0 };
            cursor.travel(connection, fetch.direction, &mut catch)?;
            Ok(Outcome::Done(CommandTag::counting("MOVE", catch.count)))
        })
    }

    /// The `ctid` of the table's row that a cursor is on.
    pub(crate) fn cursor_row(&self, name: &str, table: Oid) -> Result<Value> {
        let cursor = self.portals.get(name).and_then(|portal| portal.cursor()).ok_or_else(|| no_cursor(name))?;
        let mut places = (0..cursor.tables.len()).filter(|&place| cursor.tables[place] == table);
        let table_name = self.catalog.catalog().relation(table).map_or("", |table| &table.name);
        let problem = match (places.next(), places.next()) {
            _ if cursor.source.is_none() => "is held from a previous transaction".to_owned(),
            (Some(place), None) if (1..=cursor.passed.end()).contains(&cursor.position) => {
                return Ok(cursor.addresses.get(place).cloned().unwrap_or_default());
            }
            (Some(_), None) => "is not positioned on a row".to_owned(),
            _ if cursor.locks_rows => format!("does not have a FOR UPDATE/SHARE reference to table \"{table_name}\""),
            _ => format!("is not a simply updatable scan of table \"{table_name}\""),
        };
        Err(Error::new(SqlState::INVALID_CURSOR_STATE, format!("cursor \"{name}\" {problem}")))
    }

    pub(crate) fn cursor_columns(&self, name: &str) -> Option<Arc<[Column]>> {
        let portal = self.portals.get(name)?;
        portal.cursor().map(|cursor| &cursor.columns).or(portal.statement.columns.as_ref()).cloned()
    }

    /// `None` means all.
    pub(crate) fn close_cursor(&mut self, name: Option<&str>) -> Result<CommandTag> {
        match name {
            Some(name) if self.portals.close(name) => Ok("CLOSE CURSOR".into()),
            Some(name) => Err(no_cursor(name)),
            None => {
                self.portals.close_all();
                Ok("CLOSE CURSOR ALL".into())
            }
        }
    }

    /// Reads the transaction's `WITH HOLD` cursors to their ends, so that they need it no longer.
    #[inline]
    pub(crate) fn hold_cursors(&mut self) -> Result<()> {
        for name in self.portals.to_hold() {
            self.with_cursor(&name, |connection, cursor| {
                while cursor.pull(connection)? {}
                cursor.source = None;
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Appends to a query's columns the `ctid` of each table that it locks, or else of the only one that it reads.
fn add_addresses(query: &mut Query, catalog: &Catalog) -> Vec<Oid> {
    let Body::Select(select) = &mut query.body else { return Vec::new() };
    if select.grouping.is_some() || select.windowing.is_some() || select.distinct != Distinct::No {
        return Vec::new();
    }
    let sources: Vec<_> = select.from.iter().flat_map(FromItem::sources).collect();
    let mut tables = Vec::new();
    for source in &sources {
        if let SourceKind::Relation(oid) = source.kind
            && catalog.relation(oid).is_some_and(|relation| relation.table().is_some())
            && (sources.len() == 1 || select.locks.iter().any(|lock| lock.source == source.id))
        {
            let position = query.columns.len();
            select.outputs.insert(position, Expr::new(ExprKind::System(source.id, SystemColumn::Ctid), Type::TID));
            query.columns.push(OutputColumn { name: String::new(), ty: Type::TID, collation: 0, origin: None });
            query.order_by.iter_mut().filter(|key| key.output >= position).for_each(|key| key.output += 1);
            tables.push(oid);
        }
    }
    tables
}

fn no_cursor(name: &str) -> Error {
    Error::new(SqlState::INVALID_CURSOR_NAME, format!("cursor \"{name}\" does not exist"))
}

fn read_only_cursor(syntax: &str, kind: &str) -> Error {
    Error::unsupported(format_args!("DECLARE {syntax} ... FOR UPDATE"))
        .detail(format!("{kind} cursors must be READ ONLY."))
}
