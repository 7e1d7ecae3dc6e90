//! The simulated disk's content: what reads return now, and everything that a power cut might leave instead.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use fastrand::Rng;

pub const BLOCK: usize = 4096;
const SECTOR: usize = 512;

type Block = Arc<[u8; BLOCK]>;

static ZEROS: LazyLock<Block> = LazyLock::new(|| Arc::new([0; BLOCK]));

/// The blocks that a range of bytes touches.
pub fn blocks_of(offset: u64, length: u64) -> Range<u64> {
    offset / BLOCK as u64..(offset + length).div_ceil(BLOCK as u64)
}

/// The part of a range that lies in one block: where it is in the block, and where in the range.
fn overlap(block: u64, offset: u64, length: usize) -> (Range<usize>, Range<usize>) {
    let base = block * BLOCK as u64;
    let (start, end) = (offset.max(base), (offset + length as u64).min(base + BLOCK as u64));
    ((start - base) as usize..(end - base) as usize, (start - offset) as usize..(end - offset) as usize)
}

#[derive(Clone, Default)]
pub struct Content {
    /// The newest version of each block that takes up space.
    blocks: BTreeMap<u64, Block>,
    /// The versions that unsynced writes replaced, the durable one first.
    replaced: BTreeMap<u64, Vec<Block>>,
    pub size: u64,
    durable_size: u64,
}

impl Content {
    pub fn blocks_used(&self) -> usize {
        self.blocks.len()
    }

    pub fn blocks_missing(&self, blocks: Range<u64>) -> usize {
        (blocks.end - blocks.start) as usize - self.blocks.range(blocks).count()
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        if offset + into.len() as u64 > self.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for number in blocks_of(offset, into.len() as u64) {
            let (inside, outside) = overlap(number, offset, into.len());
            into[outside].copy_from_slice(&self.blocks.get(&number).unwrap_or(&ZEROS)[inside]);
        }
        Ok(())
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        for number in blocks_of(offset, bytes.len() as u64) {
            let (inside, outside) = overlap(number, offset, bytes.len());
            let block = self.blocks.entry(number).or_insert_with(|| ZEROS.clone());
            if block[inside.clone()] != bytes[outside.clone()] {
                self.replaced.entry(number).or_default().push(block.clone());
                Arc::make_mut(block)[inside].copy_from_slice(&bytes[outside]);
            }
        }
        self.size = self.size.max(offset + bytes.len() as u64);
    }

    pub fn allocate(&mut self, offset: u64, length: u64) {
        for number in blocks_of(offset, length) {
            self.blocks.entry(number).or_insert_with(|| ZEROS.clone());
        }
        self.size = self.size.max(offset + length);
    }

    pub fn deallocate(&mut self, offset: u64, length: u64) {
        for number in blocks_of(offset, length) {
            self.blocks.remove(&number);
            self.replaced.remove(&number);
        }
    }

    pub fn sync(&mut self) {
        self.replaced.clear();
        self.durable_size = self.size;
    }

    pub fn sync_range(&mut self, offset: u64, length: u64) {
        for number in blocks_of(offset, length) {
            self.replaced.remove(&number);
        }
        self.durable_size = self.durable_size.max(offset + length);
    }

    /// Lets each unsynced sector end up as any version that it has had since its last sync.
    pub fn lose_unsynced(&mut self, rng: &mut Rng) {
        // Some cuts keep nearly everything and some nearly nothing: the bugs differ.
        let loss = [0.02, 0.5, 1.0][rng.usize(..3)];
        for (number, versions) in std::mem::take(&mut self.replaced) {
            let block = Arc::make_mut(self.blocks.entry(number).or_insert_with(|| ZEROS.clone()));
            for start in (0..BLOCK).step_by(SECTOR) {
                if rng.f64() < loss {
                    let older = &versions[rng.usize(..versions.len())];
                    block[start..start + SECTOR].copy_from_slice(&older[start..start + SECTOR]);
                }
            }
        }
        if rng.bool() {
            self.size = self.durable_size;
            self.blocks.split_off(&self.size.div_ceil(BLOCK as u64));
        }
        self.durable_size = self.size;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Node {
    Directory,
    /// An index into [`Tree::contents`].
    File(usize),
}

/// Names to set or remove together, all in one directory.
type NameChange = Vec<(PathBuf, Option<Node>)>;

#[derive(Clone, Default)]
pub struct Tree {
    pub contents: Vec<Content>,
    names: BTreeMap<PathBuf, Node>,
    durable_names: BTreeMap<PathBuf, Node>,
    unsynced: Vec<NameChange>,
}

fn apply(names: &mut BTreeMap<PathBuf, Node>, change: &NameChange) {
    for (path, node) in change {
        match node {
            Some(node) => names.insert(path.clone(), *node),
            None => names.remove(path),
        };
    }
}

impl Tree {
    pub fn find(&self, path: &Path) -> io::Result<Node> {
        if path.parent().is_none() || path == Path::new(".") {
            return Ok(Node::Directory);
        }
        self.names.get(path).copied().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub fn children(&self, dir: &Path) -> impl Iterator<Item = &PathBuf> {
        self.names.keys().filter(move |path| path.parent() == Some(dir))
    }

    pub fn change(&mut self, change: NameChange) {
        apply(&mut self.names, &change);
        self.unsynced.push(change);
    }

    pub fn sync_dir(&mut self, dir: &Path) {
        let dir = if dir == Path::new(".") { Path::new("") } else { dir };
        for change in self.unsynced.extract_if(.., |change| change[0].0.parent() == Some(dir)) {
            apply(&mut self.durable_names, &change);
        }
    }

    pub fn blocks_used(&self) -> usize {
        self.named_files().map(|file| self.contents[file].blocks_used()).sum()
    }

    fn named_files(&self) -> impl Iterator<Item = usize> {
        self.names.values().filter_map(|node| match node {
            Node::File(file) => Some(*file),
            Node::Directory => None,
        })
    }

    /// Frees a file that no power cut can bring back.
    pub fn discard_if_unreachable(&mut self, file: usize) {
        let node = Node::File(file);
        if !self.names.values().chain(self.durable_names.values()).any(|named| *named == node) {
            self.contents[file] = Content::default();
        }
    }

    pub fn cut_power(&mut self, rng: &mut Rng) {
        for change in std::mem::take(&mut self.unsynced) {
            // A rename happens only if its source is there, so that no file ends up with two names.
            let possible = change.len() == 1 || self.durable_names.get(&change[0].0) == change[1].1.as_ref();
            if possible && rng.bool() {
                apply(&mut self.durable_names, &change);
            }
        }
        self.names.clear();
        for (path, node) in std::mem::take(&mut self.durable_names) {
            if path.parent().is_some_and(|parent| self.find(parent).is_ok()) {
                self.names.insert(path, node);
            }
        }
        self.durable_names = self.names.clone();
        let named: BTreeSet<usize> = self.named_files().collect();
        for (file, content) in self.contents.iter_mut().enumerate() {
            if named.contains(&file) {
                content.lose_unsynced(rng);
            } else {
                *content = Content::default();
            }
        }
    }
}
