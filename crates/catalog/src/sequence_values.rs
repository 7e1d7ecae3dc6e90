//! What one connection remembers of the sequences that it has used.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use spatedb_engine::{Session, StorageId};
use spatedb_error::{Error, Result, SqlState};

use crate::sequence::{Block, SequencePosition};
use crate::{Catalog, Oid, Relation, Sequence, SequenceOptions};

/// One connection's dealings with sequences: `nextval`, `currval`, `lastval` and `setval`. The caller holds
/// `RowExclusive` on the sequence, and has its newest definition.
#[derive(Default)]
pub struct SequenceValues {
    used: HashMap<Oid, Used, foldhash::fast::FixedState>,
    last: Option<Oid>,
}

#[derive(Default)]
struct Used {
    current: Option<i64>,
    block: Option<(StorageId, Arc<Block>)>,
    /// The part of the block that `CACHE` has set aside for this connection.
    cached: Range<u64>,
}

impl SequenceValues {
    pub fn next(&mut self, session: &Session, relation: &Relation) -> Result<i64> {
        let Sequence { counter, options, .. } = require_sequence(relation)?;
        let used = self.used.entry(relation.oid).or_default();
        loop {
            if let Some((_, block)) = used.block.as_ref().filter(|(storage, _)| *storage == counter.storage_id()) {
                if used.cached.is_empty() {
                    used.cached = block.take(options.cached());
                }
                if let Some(index) = used.cached.next() {
                    session.observe(block.logged_at);
                    self.last = Some(relation.oid);
                    return Ok(*used.current.insert(block.value(index)));
                }
            }
            used.cached = 0..0;
            used.block = Some((counter.storage_id(), counter.block(&relation.name, options)?));
        }
    }

    pub fn current(&self, relation: &Relation) -> Result<i64> {
        require_sequence(relation)?;
        self.used.get(&relation.oid).and_then(|used| used.current).ok_or_else(|| {
            let message = format!("currval of sequence \"{}\" is not yet defined in this session", relation.name);
            Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        })
    }

    pub fn last<'a>(&self, catalog: &'a Catalog) -> Result<&'a Relation> {
        let relation = self.last.and_then(|oid| catalog.relation(oid)).ok_or_else(|| {
            Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, "lastval is not yet defined in this session")
        })?;
        Ok(relation)
    }

    pub fn set(&mut self, session: &Session, relation: &Relation, position: SequencePosition) -> Result<()> {
        let Sequence { counter, options: SequenceOptions { min, max, .. }, .. } = require_sequence(relation)?;
        let (value, name) = (position.last_value, &relation.name);
        if !(*min..=*max).contains(&value) {
            let message = format!("setval: value {value} is out of bounds for sequence \"{name}\" ({min}..{max})");
            return Err(Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, message));
        }
        session.observe(counter.set(position)?);
        let used = self.used.entry(relation.oid).or_default();
        *used = Used { current: position.is_called.then_some(value).or(used.current), ..Used::default() };
        Ok(())
    }
}

fn require_sequence(relation: &Relation) -> Result<&Sequence> {
    relation.sequence().ok_or_else(|| {
        Error::new(SqlState::WRONG_OBJECT_TYPE, format!("cannot open relation \"{}\"", relation.name))
            .detail(relation.kind.unsupported_detail())
    })
}
