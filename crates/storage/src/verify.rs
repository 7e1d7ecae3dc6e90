//! Checking the page file against its map.

use foldhash::HashSet;
use spatedb_error::{Error, Result};
use spatedb_os::IoBuffer;

use crate::page::PAGE_SIZE;
use crate::storage::Storage;
use crate::store::Stored;

const WINDOW_PAGES: usize = 128;

impl Storage {
    /// Reads every stored page, and reports each that fails its checksum or has no slot to itself. Returns how many it
    /// read. Nothing may be changed meanwhile.
    pub fn verify(&self, report: &mut dyn FnMut(Error)) -> Result<u64> {
        self.pool.between_writes(|| {
            let (store, mut window, mut slots) =
                (&self.pool.store, IoBuffer::new(WINDOW_PAGES * PAGE_SIZE), HashSet::default());
            for space in self.spaces() {
                let places: Vec<Stored> = (0..space.end()).map(|page| space.stored(page)).collect();
                let mut numbers = 0..;
                for run in Stored::runs(&places).flat_map(|run| run.chunks(WINDOW_PAGES)) {
                    let bytes = &mut window[..run.len() * PAGE_SIZE];
                    if run[0].exists() {
                        store.read_slots(run[0].slot, bytes)?;
                    }
                    let pages = run.iter().zip(bytes.chunks(PAGE_SIZE)).zip(&mut numbers);
                    for ((place, page), number) in pages.filter(|((place, _), _)| place.exists()) {
                        let what = || space.describe(number);
                        if !slots.insert(place.slot) || !store.with_slots(|slots| slots.is_taken(place.slot)) {
                            report(Error::corrupt(format!("{} has a slot that is free, or another page's", what())));
                        } else if let Err(damage) = store.check(*place, page, what) {
                            report(damage);
                        }
                    }
                }
            }
            Ok(slots.len() as u64)
        })
    }
}
