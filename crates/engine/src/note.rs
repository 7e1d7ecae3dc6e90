//! What the engine tells its next start: a state in each checkpoint, and notes in the log since.
//!
//! Recovery needs only the transactions that it must roll back, and the committed ones whose garbage is still there.

use std::collections::BTreeMap;

use spatedb_error::Result;
use spatedb_storage::codec::{Decoder, Encoder, malformed};
use spatedb_storage::{Ledger, Lsn, Replay, StorageId};

use crate::ids::{RowId, TxnId, UndoPtr};
use crate::objects::FIRST_FREE_ID;

#[derive(Clone, Copy)]
pub enum Note {
    /// The transaction's logged undo chain now ends here: it has written, or undone, a change.
    Position { txn: TxnId, last: UndoPtr },
    /// `garbage` ends the chain that purge must walk. The time is in microseconds since 1970.
    Commit { txn: TxnId, garbage: UndoPtr, time: u64 },
    /// Every transaction that ended by here has been purged, and its undo may be reused.
    Purged { through: Lsn },
}

const POSITION: u8 = 1;
const COMMIT: u8 = 2;
const PURGED: u8 = 3;

impl Note {
    #[inline]
    pub fn encode(self, out: &mut Encoder) -> &mut Encoder {
        match self {
            Self::Position { txn, last } => last.0.encode(out.byte(POSITION).number(txn.0)),
            Self::Commit { txn, garbage, time } => garbage.0.encode(out.byte(COMMIT).number(txn.0)).number(time),
            Self::Purged { through } => out.byte(PURGED).number(through.0),
        }
    }

    pub fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        Ok(match input.byte()? {
            POSITION => Self::Position { txn: TxnId(input.number()?), last: pointer(input)? },
            COMMIT => Self::Commit { txn: TxnId(input.number()?), garbage: pointer(input)?, time: input.number()? },
            PURGED => Self::Purged { through: Lsn(input.number()?) },
            _ => return Err(malformed()),
        })
    }
}

fn pointer(input: &mut Decoder<'_>) -> Result<UndoPtr> {
    RowId::decode(input).map(UndoPtr)
}

pub struct State {
    pub next_txn: TxnId,
    pub next_storage: StorageId,
    /// The transactions to roll back, each with its last undo record.
    pub open: BTreeMap<TxnId, UndoPtr>,
    /// The transactions to purge, by commit position.
    pub garbage: BTreeMap<Lsn, (TxnId, UndoPtr)>,
    /// For each heap, pages that had room, and how much. Only a hint.
    pub roomy: Vec<(StorageId, Vec<(u32, u16)>)>,
}

impl State {
    /// That of a new database. Ids start where PostgreSQL's do, past those that it gives a meaning.
    pub fn new() -> Self {
        let (open, garbage) = Default::default();
        Self { next_txn: TxnId(3), next_storage: FIRST_FREE_ID, open, garbage, roomy: Vec::new() }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.next_txn.0).number(self.next_storage.0).count(self.open.len());
        for (txn, last) in &self.open {
            last.0.encode(out.number(txn.0));
        }
        out.count(self.garbage.len());
        for (at, (txn, last)) in &self.garbage {
            last.0.encode(out.number(at.0).number(txn.0));
        }
        out.count(self.roomy.len());
        for (heap, pages) in &self.roomy {
            out.number(heap.0).count(pages.len());
            for &(page, free) in pages {
                out.number(page).number(free);
            }
        }
        out.to_vec()
    }
}

impl Ledger for State {
    fn save(&self) -> Vec<u8> {
        self.encode()
    }
}

impl Replay for State {
    fn restore(&mut self, state: &[u8]) -> Result<()> {
        let input = &mut Decoder(state);
        let chain = |input: &mut Decoder<'_>| Ok((TxnId(input.number()?), pointer(input)?));
        let page = |input: &mut Decoder<'_>| Ok((input.number()?, input.number()?));
        *self = Self {
            next_txn: TxnId(input.number()?),
            next_storage: StorageId(input.number()?),
            open: input.list(chain)?.into_iter().collect(),
            garbage: input.list(|input| Ok((Lsn(input.number()?), chain(input)?)))?.into_iter().collect(),
            roomy: input.list(|input| Ok((StorageId(input.number()?), input.list(page)?)))?,
        };
        Ok(())
    }

    fn note(&mut self, end: Lsn, note: &[u8]) -> Result<()> {
        let (txn, last) = match Note::decode(&mut Decoder(note))? {
            Note::Position { txn, last } => (txn, last),
            Note::Commit { txn, garbage, .. } => {
                self.garbage.extend((garbage != UndoPtr::NONE).then_some((end, (txn, garbage))));
                (txn, UndoPtr::NONE)
            }
            Note::Purged { through } => {
                self.garbage = self.garbage.split_off(&Lsn(through.0 + 1));
                return Ok(());
            }
        };
        self.next_txn = self.next_txn.max(TxnId(txn.0 + 1));
        match last {
            UndoPtr::NONE => self.open.remove(&txn),
            last => self.open.insert(txn, last),
        };
        Ok(())
    }
}
