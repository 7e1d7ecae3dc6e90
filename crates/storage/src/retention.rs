//! What checkpoints must not give back, because an archive, a standby or a backup has yet to copy it.
//!
//! 1. The log's files are kept from the *floor* on. A hold is granted only at or past the floor, and the floor passes
//!    no hold. Both happen under one latch.
//! 2. Each checkpoint saves the holds, and the floor passes none of the saved ones either. So a hold that a crash takes
//!    back to its saved position still has its log. A new hold survives a crash once a checkpoint has followed it.
//! 3. A pinned slot that a checkpoint would free is set aside, and freed when its last pin goes. Pins are not saved.

use std::collections::BTreeMap;
use std::sync::Arc;

use spatedb_error::Result;

use crate::codec::{Decoder, Encoder, malformed};
use crate::lsn::Lsn;
use crate::store::Stored;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Holder {
    Archive,
    Standby(String),
}

/// Who needs the log, and from where.
pub type Holds = BTreeMap<Holder, Lsn>;

pub(crate) fn encode_holds<'e>(holds: &Holds, out: &'e mut Encoder) -> &'e mut Encoder {
    out.count(holds.len());
    for (holder, from) in holds {
        let name = if let Holder::Standby(name) = holder { name } else { "" };
        out.counted(name.as_bytes()).number(from.0);
    }
    out
}

pub(crate) fn decode_holds(input: &mut Decoder<'_>) -> Result<Holds> {
    let holds = input.list(|input| {
        let holder = match str::from_utf8(input.counted()?).map_err(|_| malformed())? {
            "" => Holder::Archive,
            name => Holder::Standby(name.into()),
        };
        Ok((holder, Lsn(input.number()?)))
    })?;
    Ok(holds.into_iter().collect())
}

/// What one backup has yet to copy.
pub(crate) struct Pin {
    pub log_from: Lsn,
    /// In the order of their slots.
    pub places: Vec<Stored>,
}

pub(crate) struct Retention {
    holds: Holds,
    /// How far behind a standby may fall before it loses its hold.
    pub standby_limit_bytes: u64,
    floor: Lsn,
    /// Each with whether its log is still needed.
    pins: Vec<(Arc<Pin>, bool)>,
    set_aside: Vec<u32>,
}

impl Retention {
    pub fn new(holds: Holds, floor: Lsn) -> Self {
        Self { holds, standby_limit_bytes: u64::MAX, floor, pins: Vec::new(), set_aside: Vec::new() }
    }

    pub fn holds(&self) -> &Holds {
        &self.holds
    }

    /// False if the log there is gone.
    pub fn hold(&mut self, holder: &Holder, from: Lsn) -> bool {
        let kept = from >= self.floor;
        if kept {
            self.holds.insert(holder.clone(), from);
        }
        kept
    }

    pub fn release(&mut self, holder: &Holder) -> bool {
        self.holds.remove(holder).is_some()
    }

    /// The holds that a checkpoint saves, after ending those that have fallen too far behind.
    pub fn holds_to_save(&mut self, redo: Lsn) -> Holds {
        self.holds.retain(|holder, from| match holder {
            Holder::Standby(name) if redo.0.saturating_sub(from.0) > self.standby_limit_bytes => {
                tracing::warn!(
                    "no longer keeping the log for standby \"{name}\", which is past max_slot_wal_keep_size"
                );
                false
            }
            _ => true,
        });
        self.holds.clone()
    }

    /// The oldest log that anybody needs, if that is before `needed`.
    pub fn oldest(&self, needed: Lsn) -> Lsn {
        let pinned = self.pins.iter().filter(|(_, with_log)| *with_log).map(|(pin, _)| pin.log_from);
        self.holds.values().copied().chain(pinned).fold(needed, Ord::min)
    }

    /// Moves the floor to the start of the oldest segment that is needed, and returns it.
    pub fn raise_floor(&mut self, needed: Lsn, segment_bytes: u64) -> Lsn {
        self.floor = self.floor.max(Lsn(self.oldest(needed).0 / segment_bytes * segment_bytes));
        self.floor
    }

    pub fn pin(&mut self, pin: Arc<Pin>) {
        self.pins.push((pin, true));
    }

    pub fn unpin_log(&mut self, pin: &Arc<Pin>) {
        self.pins.iter_mut().filter(|(other, _)| Arc::ptr_eq(other, pin)).for_each(|(_, with_log)| *with_log = false);
    }

    /// Returns the slots to free.
    pub fn unpin(&mut self, pin: &Arc<Pin>) -> Vec<u32> {
        self.pins.retain(|(other, _)| !Arc::ptr_eq(other, pin));
        let slots = std::mem::take(&mut self.set_aside);
        self.set_pinned_aside(slots)
    }

    /// Returns the rest.
    pub fn set_pinned_aside(&mut self, mut slots: Vec<u32>) -> Vec<u32> {
        let has = |pin: &Pin, slot: u32| pin.places.binary_search_by_key(&slot, |place| place.slot).is_ok();
        self.set_aside.extend(slots.extract_if(.., |slot| self.pins.iter().any(|(pin, _)| has(pin, *slot))));
        slots
    }
}
