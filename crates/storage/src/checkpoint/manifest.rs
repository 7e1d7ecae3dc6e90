//! What a checkpoint stores in the page file: the map from pages to slots, and the manifest that lists it.
//!
//! A map page holds the slot and checksum of 1,024 consecutive pages, and is rewritten only when one of them has moved.
//! The manifest is a chain of pages, each starting with the place of the next. Since every place carries its checksum,
//! the root vouches for every byte of the database.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use spatedb_error::Result;
use spatedb_os::IoBuffer;

use crate::codec::{Decoder, Encoder};
use crate::history::History;
use crate::page::PAGE_SIZE;
use crate::retention::{Holds, decode_holds, encode_holds};
use crate::space::{MAP_ENTRIES, Persistence, Space, Spaces, StorageId};
use crate::store::{Store, Stored, Use};

const LINK: usize = size_of::<u64>();

#[derive(Clone)]
struct StoredSpace {
    kind: u8,
    persistence: Persistence,
    /// Nowhere for a map page that would be empty.
    map: Vec<Stored>,
}

impl StoredSpace {
    /// Visits the number and the place of each page.
    fn read_map(&self, store: &Store, id: StorageId, mut visit: impl FnMut(u32, Stored)) -> Result<()> {
        let mut page = IoBuffer::new(PAGE_SIZE);
        for (map_page, place) in (0..).zip(&self.map).filter(|(_, place)| place.exists()) {
            store.read(*place, &mut page, || format!("map page {map_page} of storage {}", id.0))?;
            let places = page.as_chunks().0.iter().map(|entry| Stored::from_bits(u64::from_le_bytes(*entry)));
            let stored = (map_page * MAP_ENTRIES..).zip(places).filter(|(_, place)| place.exists());
            stored.for_each(|(number, place)| visit(number, place));
        }
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct Manifest {
    /// Where the log is, unless it is in the data directory.
    pub log_dir: Option<PathBuf>,
    pub history: History,
    pub holds: Holds,
    spaces: BTreeMap<StorageId, StoredSpace>,
    pub client_state: Vec<u8>,
    /// The manifest's own pages.
    chain: Vec<Stored>,
}

/// A manifest, with copies of the map pages that must be written before it.
pub struct Draft {
    manifest: Manifest,
    copies: IoBuffer,
    copied: Vec<(StorageId, usize)>,
}

impl Manifest {
    pub fn first_page(&self) -> Stored {
        self.chain.first().copied().unwrap_or(Stored::NOWHERE)
    }

    /// The slots of the manifest and the map.
    pub fn slots(&self) -> impl Iterator<Item = u32> {
        self.own_places().map(|place| place.slot)
    }

    fn own_places(&self) -> impl Iterator<Item = Stored> {
        let maps = self.spaces.values().flat_map(|space| &space.map);
        maps.chain(&self.chain).copied().filter(|place| place.exists())
    }

    /// Every place that the checkpoint needs: its own, and those in its map.
    pub fn places(&self, store: &Store) -> Result<Vec<Stored>> {
        let mut places: Vec<Stored> = self.own_places().collect();
        for (id, space) in &self.spaces {
            space.read_map(store, *id, |_, place| places.push(place))?;
        }
        Ok(places)
    }

    pub fn read(store: &Store, mut next: Stored) -> Result<Self> {
        if !next.exists() {
            return Ok(Self::default());
        }
        let (mut chain, mut bytes, mut page) = (Vec::new(), Vec::new(), IoBuffer::new(PAGE_SIZE));
        while next.exists() {
            store.read(next, &mut page, || "the checkpoint's manifest".into())?;
            chain.push(next);
            let mut input = Decoder(&page);
            next = read_place(&mut input)?;
            bytes.extend_from_slice(input.rest());
        }
        let mut input = Decoder(&bytes);
        let log_dir = Some(input.counted()?).filter(|path| !path.is_empty()).map(|path| OsStr::from_bytes(path).into());
        let (history, holds) = (History::decode(&mut input)?, decode_holds(&mut input)?);
        let spaces = input.list(|input| {
            let (id, kind, persistence) = (StorageId(input.number()?), input.byte()?, Persistence::decode(input)?);
            Ok((id, StoredSpace { kind, persistence, map: input.list(read_place)? }))
        })?;
        let (spaces, client_state) = (spaces.into_iter().collect(), input.counted()?.to_vec());
        Ok(Self { log_dir, history, holds, spaces, client_state, chain })
    }

    fn encode(&self) -> Encoder {
        let mut out = Encoder::default();
        out.counted(self.log_dir.as_ref().map_or(&[], |path| path.as_os_str().as_bytes()));
        encode_holds(&self.holds, self.history.encode(&mut out)).count(self.spaces.len());
        for (id, space) in &self.spaces {
            out.number(id.0).byte(space.kind).byte(space.persistence as u8).count(space.map.len());
            for place in &space.map {
                out.raw(&place.to_bits().to_le_bytes());
            }
        }
        out.counted(&self.client_state);
        out
    }

    /// Reads the map.
    pub fn load_spaces(&self, store: &Store) -> Result<Spaces> {
        let mut spaces = Spaces::new();
        for (&id, stored) in &self.spaces {
            let space = Space::new(id, stored.kind, stored.persistence);
            stored.read_map(store, id, |number, place| {
                space.relocate(number, place);
                space.extend_to(number + 1);
            })?;
            (0..stored.map.len() as u32).for_each(|map_page| _ = space.take_map_change(map_page));
            spaces.insert(id, Arc::new(space));
        }
        Ok(spaces)
    }

    /// Starts the next manifest by copying the map as it is now. Spaces that are not `kept` are saved as empty. Map pages
    /// that have not changed are shared with this manifest, if it is `trusted` to know which those are.
    pub fn capture(&self, spaces: &[Arc<Space>], kept: impl Fn(&Space) -> bool, trusted: bool) -> Draft {
        let manifest = Manifest { log_dir: self.log_dir.clone(), history: self.history.clone(), ..Manifest::default() };
        let mut draft = Draft { manifest, copies: IoBuffer::default(), copied: Vec::new() };
        for space in spaces {
            let before = self.spaces.get(&space.id()).filter(|_| trusted).map_or(&[][..], |stored| &stored.map);
            let map_pages = if kept(space) { space.end().div_ceil(MAP_ENTRIES) } else { 0 };
            let map = (0..map_pages).map(|map_page| match before.get(map_page as usize) {
                unchanged if !space.take_map_change(map_page) && unchanged.is_some() => before[map_page as usize],
                _ => draft.copy(space, map_page),
            });
            let stored = StoredSpace { kind: space.kind(), persistence: space.persistence(), map: map.collect() };
            draft.manifest.spaces.insert(space.id(), stored);
        }
        draft
    }
}

fn read_place(input: &mut Decoder<'_>) -> Result<Stored> {
    Ok(Stored::from_bits(u64::from_le_bytes(input.array()?)))
}

impl Draft {
    /// Copies a map page unless it is empty. It has no place until the draft is written.
    fn copy(&mut self, space: &Space, map_page: u32) -> Stored {
        let start = self.copied.len() * PAGE_SIZE;
        self.copies.grow_to(start + PAGE_SIZE);
        let mut any = false;
        let entries = self.copies[start..start + PAGE_SIZE].as_chunks_mut().0;
        for (entry, page) in entries.iter_mut().zip(map_page * MAP_ENTRIES..=u32::MAX) {
            let place = space.stored(page);
            *entry = place.to_bits().to_le_bytes();
            any |= place.exists();
        }
        if any {
            self.copied.push((space.id(), map_page as usize));
        }
        Stored::NOWHERE
    }

    /// Writes the map pages and the manifest, without syncing. If that fails, their slots are free again.
    pub fn write(mut self, store: &Store, holds: Holds, client_state: Vec<u8>) -> Result<Manifest> {
        let mut written = store.write(&self.copies[..self.copied.len() * PAGE_SIZE], Use::Checkpoint)?;
        for ((id, map_page), place) in self.copied.iter().zip(&written) {
            self.manifest.spaces.entry(*id).and_modify(|space| space.map[*map_page] = *place);
        }
        (self.manifest.holds, self.manifest.client_state) = (holds, client_state);
        let mut page = IoBuffer::new(PAGE_SIZE);
        for part in self.manifest.encode().chunks(PAGE_SIZE - LINK).rev() {
            page[..LINK].copy_from_slice(&self.manifest.first_page().to_bits().to_le_bytes());
            page[LINK..][..part.len()].copy_from_slice(part);
            let free_all = |_: &_| store.with_slots(|slots| written.iter().for_each(|place| slots.free(place.slot)));
            let place = store.write(&page, Use::Checkpoint).inspect_err(free_all)?[0];
            written.push(place);
            self.manifest.chain.insert(0, place);
        }
        Ok(self.manifest)
    }
}
