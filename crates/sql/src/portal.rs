//! Portals: statements that have their arguments, and cursors. Both kinds share one set of names.
//!
//! A portal is taken out of the set while it runs, since it needs the whole connection.

use std::sync::Arc;

use foldhash::HashMap;
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Oid, Value};

use crate::cursor::Cursor;
use crate::prepared::Prepared;
use crate::rows::Rows;

pub struct Portal {
    pub statement: Arc<Prepared>,
    pub arguments: Vec<Value>,
    /// The format codes of the result.
    pub formats: Vec<[u8; 2]>,
    pub state: State,
    pub created_at: i64,
    mark: PortalMark,
}

pub enum State {
    Ready,
    Sending(Rows),
    /// It cannot be run again.
    Spent,
    Cursor(Box<Cursor>),
}

/// Orders portals by when they were opened.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct PortalMark(u64);

#[derive(Default)]
pub struct Portals {
    /// Apart from the others, so that the usual statement hashes nothing.
    unnamed: Option<Box<Portal>>,
    named: HashMap<String, Box<Portal>>,
    next: PortalMark,
    /// Portals from before here have outlived their transaction.
    transaction_start: PortalMark,
    /// The last to be closed, for its memory.
    spare: Option<Box<Portal>>,
    spare_arguments: Vec<Value>,
}

impl Portal {
    pub fn cursor(&self) -> Option<&Cursor> {
        if let State::Cursor(cursor) = &self.state { Some(cursor) } else { None }
    }

    fn is_held(&self) -> bool {
        self.cursor().is_some_and(|cursor| cursor.hold)
    }
}

impl Portals {
    /// A portal to fill in and [`put`](Self::put).
    pub fn open(&mut self, name: &str, statement: Arc<Prepared>, now: i64) -> Result<Box<Portal>> {
        if name.is_empty() {
            self.close(name);
        } else if self.named.contains_key(name) {
            return Err(Error::new(SqlState::DUPLICATE_CURSOR, format!("cursor \"{name}\" already exists")));
        }
        let mark = self.next;
        self.next.0 += 1;
        let Some(mut portal) = self.spare.take() else {
            let (arguments, formats) = Default::default();
            return Ok(Box::new(Portal { statement, arguments, formats, state: State::Ready, created_at: now, mark }));
        };
        (portal.statement, portal.created_at, portal.mark) = (statement, now, mark);
        Ok(portal)
    }

    pub fn get(&self, name: &str) -> Option<&Portal> {
        if name.is_empty() { self.unnamed.as_deref() } else { self.named.get(name).map(Box::as_ref) }
    }

    pub fn take(&mut self, name: &str) -> Option<Box<Portal>> {
        if name.is_empty() { self.unnamed.take() } else { self.named.remove(name) }
    }

    /// Closes the portal instead if its transaction ended while it was out.
    pub fn put(&mut self, name: &str, portal: Box<Portal>) {
        if portal.mark < self.transaction_start && !portal.is_held() {
            self.recycle(portal);
        } else if name.is_empty() {
            self.unnamed = Some(portal);
        } else {
            self.named.insert(name.to_owned(), portal);
        }
    }

    /// False if there is no such portal.
    #[inline]
    pub fn close(&mut self, name: &str) -> bool {
        self.take(name).map(|portal| self.recycle(portal)).is_some()
    }

    fn recycle(&mut self, mut portal: Box<Portal>) {
        portal.state = State::Ready;
        portal.arguments.clear();
        portal.formats.clear();
        self.spare = Some(portal);
    }

    pub fn spare_arguments(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.spare_arguments)
    }

    pub fn recycle_arguments(&mut self, arguments: Vec<Value>) {
        self.spare_arguments = arguments;
        self.spare_arguments.clear();
    }

    pub fn shrink(&mut self) {
        (self.spare, self.spare_arguments) = Default::default();
    }

    pub fn named(&self) -> impl Iterator<Item = (&str, &Portal)> {
        self.named.iter().map(|(name, portal)| (name.as_str(), &**portal))
    }

    pub fn reads(&self, relation: Oid) -> bool {
        self.named.values().chain(&self.unnamed).any(|portal| match &portal.state {
            State::Sending(rows) => rows.reads(relation),
            State::Cursor(cursor) => cursor.reads(relation),
            _ => false,
        })
    }

    /// The cursors that this transaction declared `WITH HOLD`.
    pub fn to_hold(&self) -> Vec<String> {
        let new = self.named().filter(|(_, portal)| portal.mark >= self.transaction_start && portal.is_held());
        new.map(|(name, _)| name.to_owned()).collect()
    }

    pub fn mark(&self) -> PortalMark {
        self.next
    }

    pub fn close_since(&mut self, mark: PortalMark) {
        if self.unnamed.as_ref().is_some_and(|portal| portal.mark >= mark) {
            self.close("");
        }
        self.named.retain(|_, portal| portal.mark < mark);
    }

    pub fn close_uncommitted(&mut self) {
        self.close_since(self.transaction_start);
    }

    pub fn close_all(&mut self) {
        self.close_since(PortalMark::default());
    }

    #[inline]
    pub fn close_for_commit(&mut self) {
        self.close("");
        self.named.retain(|_, portal| portal.is_held());
    }

    pub fn end_transaction(&mut self) {
        self.transaction_start = self.next;
    }
}
