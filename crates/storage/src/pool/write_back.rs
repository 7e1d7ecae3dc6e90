//! Writing dirty pages: copy a batch, write it as one run, and enter the new places in the map.
//!
//! One batch is in flight at a time. Its writer never waits for a page latch, because the latch's holder may be waiting
//! for the batch to free a frame.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use spatedb_error::Result;
use spatedb_os::IoBuffer;

use super::frame::{DIRTY, DUE, Frame, STALE, WRITING};
use super::{PATIENCE, Pool};
use crate::page::{PAGE_SIZE, Page, PageWriter};
use crate::space::Space;
use crate::store::{Stored, Use};

/// Long enough to be a sequential write.
pub const BATCH_PAGES: usize = 64;

pub struct Staging(IoBuffer);

impl Default for Staging {
    fn default() -> Self {
        Self(IoBuffer::new(BATCH_PAGES * PAGE_SIZE))
    }
}

struct Copied<'a> {
    frame: &'a Frame,
    space: Arc<Space>,
    page: u32,
}

#[derive(Default)]
pub(super) struct Outcome {
    written: usize,
    /// Frames that were latched.
    busy: Vec<u32>,
}

impl Pool {
    /// Writes those of a batch of frames that are dirty and have the flag `wanted`.
    pub(super) fn write_back(&self, frames: &[u32], wanted: u8) -> Result<Outcome> {
        let mut staging = self.staging.lock();
        let buffers = staging.0.as_chunks_mut::<PAGE_SIZE>().0;
        let (mut copied, mut outcome) = (Vec::new(), Outcome::default());
        for frame in frames.iter().filter_map(|number| self.frame(*number)).filter(|frame| frame.has(wanted)) {
            let Some(content) = frame.latch.read(Duration::ZERO) else {
                outcome.busy.push(frame.number);
                continue;
            };
            if let Some(space) = content.space.clone().filter(|_| frame.has(DIRTY)) {
                let buffer = &mut buffers[copied.len()];
                Page(&content.block).copy_to(buffer);
                PageWriter(buffer).scrub();
                frame.set(WRITING);
                copied.push(Copied { frame, space, page: content.page });
            }
            frame.clear(DIRTY | DUE);
        }
        outcome.written = copied.len();
        if !copied.is_empty() {
            let places = self.store.write(&staging.0[..copied.len() * PAGE_SIZE], Use::WriteBack);
            self.conclude(&copied, places.as_deref().ok());
            places?;
        }
        Ok(outcome)
    }

    /// Enters the pages' new places, or makes them dirty again if they have none.
    fn conclude(&self, copied: &[Copied<'_>], places: Option<&[Stored]>) {
        let mut cleaned = copied.len() as i64;
        self.store.with_slots(|slots| {
            for (index, Copied { frame, space, page }) in copied.iter().enumerate() {
                match (places.map(|places| places[index]), frame.has(STALE)) {
                    (Some(place), true) => slots.free(place.slot),
                    (Some(place), false) => {
                        space.relocate(*page, place).into_iter().for_each(|left| slots.release(left))
                    }
                    (None, true) => {}
                    (None, false) => cleaned -= i64::from(frame.set(DIRTY | DUE) & DIRTY == 0),
                }
                frame.clear(WRITING | STALE);
            }
        });
        self.store.count_dirty(-cleaned);
    }

    /// Marks the frames that a checkpoint must write, and lists them in page order.
    pub fn mark_due(&self, wanted: impl Fn(&Space) -> bool) -> Vec<u32> {
        let frames = (0..self.touched.load(SeqCst)).filter_map(|number| self.frame(number));
        let mut due = Vec::new();
        for frame in frames.filter(|frame| frame.has(DIRTY | WRITING)) {
            let content = std::iter::repeat_with(|| frame.latch.read(PATIENCE)).flatten().next();
            if let Some((space, page)) =
                content.as_ref().and_then(|content| Some((content.space.as_ref()?, content.page)))
                && wanted(space)
            {
                frame.set(DUE);
                due.push((space.id(), page, frame.number));
            }
        }
        due.sort_unstable();
        due.into_iter().map(|(_, _, frame)| frame).collect()
    }

    /// Writes those of a batch that are still due, and returns how many that was.
    pub fn write_due(&self, frames: &[u32]) -> Result<usize> {
        let Outcome { mut written, mut busy } = self.write_back(frames, DUE)?;
        while let Some(frame) = busy.first().and_then(|number| self.frame(*number)) {
            drop(frame.latch.read(PATIENCE));
            let outcome = self.write_back(&busy, DUE)?;
            (written, busy) = (written + outcome.written, outcome.busy);
        }
        Ok(written)
    }

    /// Runs `action` while no page is on its way to disk.
    pub fn between_writes<R>(&self, action: impl FnOnce() -> R) -> R {
        let _staging = self.staging.lock();
        action()
    }
}
