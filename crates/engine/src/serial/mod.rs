//! Serializable snapshot isolation (Cahill, Röhm and Fekete, 2008), with the refinements of Ports and Grittner (2012).
//!
//! Write `R -> W` when R read something that a concurrent W changed. Every anomaly that snapshots allow contains
//! `T1 -> T2 -> T3` with T3 committing first, and, if T1 only reads, committing before T1's snapshot. We abort one
//! transaction of any such structure, choosing it as PostgreSQL does: T2 if it is still open, and only once T3 has
//! committed, so that a retry makes progress.
//!
//! A reader records what it is about to read and then looks for newer versions; a writer writes and then looks for
//! readers. So each dependency is found by at least one of the two. Unlike PostgreSQL we record ranges of keys, not
//! index pages, so neighbouring keys cause no aborts.
//!
//! Only serializable transactions come here. The graph has one latch, taken after any page's, and before a `Member`'s.

mod reads;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::AtomicBool;
use spatedb_os::{Latch, WaitClass};
use spatedb_storage::{Lsn, StorageId};

pub use reads::Part;
use reads::Reads;

use crate::ids::{SlotId, TxnId};
use crate::status::{Status, StatusTable};

/// Past this many, the oldest committed transactions are merged into one that stands for the worst of them.
const MAX_COMMITTED: usize = 8192;
const NEVER: Lsn = Lsn(u64::MAX);

/// The part of a serializable transaction that it uses without the graph's latch.
pub struct Member {
    slot: SlotId,
    reads: Latch<Reads>,
    doomed: AtomicBool,
}

struct Node {
    /// Counts transactions as they begin.
    id: u64,
    member: Arc<Member>,
    snapshot: Lsn,
    /// [`NEVER`] while it is open.
    commit: Lsn,
    read_only: bool,
    /// The first commit, before its own, of a transaction that changed what it read.
    first_overwrite: Lsn,
    /// While it is open: those who read what it changed.
    readers: Vec<u64>,
}

#[derive(Default)]
struct Graph {
    next_id: u64,
    open: Vec<Node>,
    /// In order of commit. They stay while any open transaction overlaps them.
    committed: VecDeque<Node>,
    /// The first commit that the oldest committed node stands for, if it stands for several.
    merged_from: Option<Lsn>,
}

pub struct Dependencies(Latch<Graph>);

fn failure(reason: &str) -> Error {
    Error::new(
        SqlState::T_R_SERIALIZATION_FAILURE,
        "could not serialize access due to read/write dependencies among transactions",
    )
    .detail(format!("Reason code: Canceled on {reason}."))
    .hint("The transaction might succeed if retried.")
}

impl Member {
    fn is_doomed(&self) -> bool {
        self.doomed.load(SeqCst)
    }

    fn check(&self, during: &str) -> Result<()> {
        if self.is_doomed() { Err(failure(&format!("identification as a pivot, during {during}"))) } else { Ok(()) }
    }

    /// Call it before the read, or with the page that is read latched.
    pub fn record_read(&self, space: StorageId, part: Part<'_>) -> Result<()> {
        self.reads.lock().add(space, part);
        self.check("conflict out checking")
    }
}

impl Node {
    /// Whether this, as T1, completes a structure whose T3 committed at `last`.
    fn is_endangered_by(&self, last: Lsn) -> bool {
        last != NEVER && !self.member.is_doomed() && last <= if self.read_only { self.snapshot } else { self.commit }
    }
}

impl Graph {
    fn place_of(&self, member: &Member) -> Option<usize> {
        self.open.iter().position(|node| std::ptr::eq(&*node.member, member))
    }

    /// The open transactions, and those that committed after a snapshot.
    fn overlapping(&self, snapshot: Lsn) -> impl Iterator<Item = &Node> {
        self.open.iter().chain(self.committed.iter().rev().take_while(move |node| node.commit > snapshot))
    }

    /// Whether any reader of what an open transaction changed completes a structure through it.
    fn has_endangered_reader(&self, pivot: &Node, last: Lsn) -> bool {
        let is_merged = |node: &Node| self.merged_from.is_some() && std::ptr::eq(node, &self.committed[0]);
        let is_reader =
            |node: &&Node| pivot.readers.contains(&node.id) || (is_merged(node) && !pivot.readers.is_empty());
        self.overlapping(pivot.snapshot).filter(is_reader).any(|reader| reader.is_endangered_by(last))
    }

    /// The writer that committed at a position, if it was serializable or may have been.
    fn writer_at(&self, at: Lsn) -> Option<&Node> {
        let from = self.committed.partition_point(|node| node.commit < at);
        match self.merged_from {
            Some(first) if from == 0 => (at >= first).then(|| &self.committed[0]),
            _ => self.committed.range(from..).take_while(|node| node.commit == at).find(|node| !node.read_only),
        }
    }

    fn forget_unneeded(&mut self) {
        let oldest = self.open.iter().map(|node| node.snapshot).min().unwrap_or(NEVER);
        while self.committed.pop_front_if(|node| node.commit <= oldest).is_some() {
            self.merged_from = None;
        }
        if self.committed.len() > MAX_COMMITTED
            && let Some(newer) = self.committed.remove(1)
        {
            let merged = &mut self.committed[0];
            self.merged_from.get_or_insert(merged.commit);
            merged.member.reads.lock().absorb(&newer.member.reads.lock());
            merged.first_overwrite = merged.first_overwrite.min(newer.first_overwrite);
            (merged.commit, merged.read_only) = (newer.commit, false);
        }
    }
}

impl Dependencies {
    pub fn new() -> Self {
        Self(Latch::new(WaitClass::Serializable, Graph::default()))
    }

    /// Enters a transaction, whose snapshot `take` takes. One that only reads, beside none that writes, needs no entry.
    pub fn begin(&self, slot: SlotId, read_only: bool, take: impl FnOnce() -> Lsn) -> Option<Arc<Member>> {
        let mut graph = self.0.lock();
        let snapshot = take();
        if read_only && graph.overlapping(snapshot).all(|node| node.read_only) {
            return None;
        }
        let member =
            Arc::new(Member { slot, reads: Latch::new(WaitClass::Session, Reads::default()), doomed: false.into() });
        graph.next_id += 1;
        let (id, readers) = (graph.next_id, Vec::new());
        graph.open.push(Node {
            id,
            member: member.clone(),
            snapshot,
            commit: NEVER,
            read_only,
            first_overwrite: NEVER,
            readers,
        });
        Some(member)
    }

    /// The member has passed over a version that it cannot see.
    pub fn missed(&self, member: &Member, writer: TxnId, status: &StatusTable) -> Result<()> {
        let graph = &mut *self.0.lock();
        let Some(own) = graph.place_of(member) else { return Ok(()) };
        match status.get(writer) {
            Status::Running(slot) if slot != member.slot => {
                let Some(writer) = graph.open.iter().position(|node| node.member.slot == slot) else { return Ok(()) };
                let id = graph.open[own].id;
                if graph.open[own].is_endangered_by(graph.open[writer].first_overwrite) {
                    graph.open[writer].member.doomed.store(true, SeqCst);
                } else if !graph.open[writer].readers.contains(&id) {
                    graph.open[writer].readers.push(id);
                }
            }
            Status::Committed { at, .. } => {
                let (Some(writer), reader) = (graph.writer_at(at), &graph.open[own]) else { return Ok(()) };
                if reader.is_endangered_by(writer.first_overwrite) || graph.has_endangered_reader(reader, at) {
                    member.doomed.store(true, SeqCst);
                    return Err(failure("conflict out to pivot, during read"));
                }
                graph.open[own].first_overwrite = reader.first_overwrite.min(at);
            }
            Status::Running(_) | Status::Aborted { .. } => {}
        }
        Ok(())
    }

    /// The member has written, or has found that it cannot for a duplicate key. `part` says what that is to a
    /// reader with a given snapshot.
    pub fn wrote<'k>(&self, member: &Member, space: StorageId, part: impl Fn(Lsn) -> Part<'k>) -> Result<()> {
        let graph = &mut *self.0.lock();
        member.check("conflict in checking")?;
        let Some(own) = graph.place_of(member) else { return Ok(()) };
        let (writer, mut found) = (&graph.open[own], Vec::new());
        for reader in
            graph.overlapping(writer.snapshot).filter(|node| node.id != writer.id && !writer.readers.contains(&node.id))
        {
            if reader.member.reads.lock().is_affected_by(space, part(reader.snapshot)) {
                if reader.is_endangered_by(writer.first_overwrite) {
                    member.doomed.store(true, SeqCst);
                    return Err(failure("identification as a pivot, during write"));
                }
                found.push(reader.id);
            }
        }
        graph.open[own].readers.extend(found);
        Ok(())
    }

    /// Commits the member, unless it is doomed, by calling `commit`, which returns its position.
    pub fn commit(&self, member: &Member, has_written: bool, commit: impl FnOnce() -> Lsn) -> Result<Lsn> {
        let graph = &mut *self.0.lock();
        member.check("commit attempt")?;
        let at = commit();
        let Some(place) = graph.place_of(member) else { return Ok(at) };
        let mut node = graph.open.swap_remove(place);
        let readers = std::mem::take(&mut node.readers);
        graph.committed.push_back(Node { commit: at, read_only: !has_written, ..node });
        for index in 0..graph.open.len() {
            let pivot = &graph.open[index];
            if readers.contains(&pivot.id) {
                if graph.has_endangered_reader(pivot, at) {
                    pivot.member.doomed.store(true, SeqCst);
                }
                graph.open[index].first_overwrite = pivot.first_overwrite.min(at);
            }
        }
        graph.forget_unneeded();
        Ok(at)
    }

    /// Takes out a member that has not committed.
    pub fn leave(&self, member: &Member) {
        let mut graph = self.0.lock();
        if let Some(place) = graph.place_of(member) {
            graph.open.swap_remove(place);
            graph.forget_unneeded();
        }
    }

    /// A heap or an index is being dropped, perhaps in favour of another with the same rows.
    pub fn forget_space(&self, space: StorageId) {
        self.0.lock().overlapping(Lsn(0)).for_each(|node| node.member.reads.lock().widen_if_read(space));
    }

    /// For a member that only reads: whether its snapshot can be part of no anomaly, or else a session whose
    /// transaction must end before that is known.
    pub fn is_safe(&self, member: &Member) -> std::result::Result<bool, SlotId> {
        let graph = self.0.lock();
        let Some(own) = graph.place_of(member).map(|place| &graph.open[place]) else { return Ok(true) };
        let mut writers =
            graph.overlapping(own.snapshot).filter(|node| !node.read_only && node.snapshot < own.snapshot);
        let undecided = graph.open.iter().find(|node| !node.read_only && node.id < own.id && !node.member.is_doomed());
        if writers.any(|node| node.commit != NEVER && node.first_overwrite <= own.snapshot) {
            return Ok(false);
        }
        undecided.map_or(Ok(true), |node| Err(node.member.slot))
    }
}
