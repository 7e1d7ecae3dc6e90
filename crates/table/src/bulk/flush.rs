//! The threads that write a load's placed batches to disk and gather their keys, while the next batches are filled.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use spatedb_engine::{Engine, Load};
use spatedb_error::{Error, Result};

use super::RowBatch;
use crate::build::tag;
use crate::sort::{Record, Sorter};
use crate::{Resources, no_thread, rethrow};

/// Two keep the disk busy. More are for sorting keys.
const THREADS: std::ops::RangeInclusive<usize> = 2..=8;

pub(super) struct Flushers {
    queue: Option<SyncSender<RowBatch>>,
    written: Receiver<Result<RowBatch>>,
    /// Each returns a sorter for every index.
    threads: Vec<JoinHandle<Vec<Sorter>>>,
}

impl Flushers {
    pub fn start(engine: &Engine, load: &Arc<Load>, indexes: usize, resources: Resources) -> Result<Self> {
        let count = (resources.threads / 2).clamp(*THREADS.start(), *THREADS.end());
        let (queue, waiting) = mpsc::sync_channel::<RowBatch>(count);
        let (report, written) = mpsc::channel();
        let waiting = Arc::new(Mutex::new(waiting));
        let mut flushers = Self { queue: Some(queue), written, threads: Vec::new() };
        for _ in 0..count {
            let (load, waiting, report) = (load.clone(), waiting.clone(), report.clone());
            let sorter = |_| Sorter::new(engine, resources.memory_bytes / count / indexes);
            let mut sorters: Vec<_> = (0..indexes).map(sorter).collect();
            let thread = std::thread::Builder::new().name("load writer".into()).spawn(move || {
                let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
                while let Some(mut batch) = next() {
                    // The receiver outlives these threads.
                    _ = report.send(flush(&load, &mut batch, &mut sorters).map(|()| batch));
                }
                sorters.iter_mut().for_each(Sorter::sort);
                sorters
            });
            flushers.threads.push(thread.map_err(no_thread)?);
        }
        Ok(flushers)
    }

    /// Waits while the disk is behind, which bounds the memory of a load.
    pub fn submit(&self, batch: RowBatch) -> Result<()> {
        let sent = self.queue.as_ref().and_then(|queue| queue.send(batch).ok());
        sent.ok_or_else(|| Error::internal("the writers of a load have stopped"))
    }

    /// A batch that has been written and emptied, if there is one.
    pub fn reclaim(&self) -> Result<Option<RowBatch>> {
        self.written.try_recv().ok().transpose()
    }

    /// Waits for every write, and returns each thread's sorters.
    pub fn finish(mut self) -> Result<Vec<Vec<Sorter>>> {
        self.queue = None;
        let sorters = self.threads.drain(..).map(|thread| rethrow(thread.join())).collect();
        while self.reclaim()?.is_some() {}
        Ok(sorters)
    }
}

impl Drop for Flushers {
    /// No write may be in flight when the transaction rolls back and frees the pages.
    fn drop(&mut self) {
        self.queue = None;
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}

fn flush(load: &Load, batch: &mut RowBatch, sorters: &mut [Sorter]) -> Result<()> {
    if let Some(pages) = batch.pages.as_mut().filter(|pages| pages.page_count() > 0) {
        load.write(pages)?;
    }
    for (keys, sorter) in batch.keys.iter().zip(sorters) {
        for (entry, key) in keys.iter() {
            sorter.push(Record { key, tag: tag(batch.ids[entry.row as usize], entry.uniqueness), payload: &[] })?;
        }
    }
    batch.reset();
    Ok(())
}
