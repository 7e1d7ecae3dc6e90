//! A pool of threads whose results come back in the order that their jobs were given.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, Scope};

use spatedb_error::{Error, Result};
use spatedb_os::Core;

use crate::no_thread;

/// Workers read values that may be deeply nested, just as sessions do. The memory is touched only if it is used.
const STACK_BYTES: usize = 64 << 20;
/// The one thread that gives out jobs and takes their results cannot keep more than this busy.
const MAX_THREADS: usize = 16;

/// A worker gets a third of the time of a thread that serves clients, if they compete for a core.
const NICENESS: i32 = 5;

/// The jobs that are queued or running, in all pools.
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

/// A job's part in that count.
struct Counted;

impl Counted {
    fn new() -> Self {
        UNFINISHED.fetch_add(1, Relaxed);
        Self
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        UNFINISHED.fetch_sub(1, Relaxed);
    }
}

/// Dropping it lets the threads end. A job is worked on in place, so that its buffers can be used again.
pub struct Workers<Job> {
    queue: Sender<(Job, SyncSender<Job>, Counted)>,
    pending: VecDeque<Receiver<Job>>,
    capacity: usize,
}

impl<Job: Send> Workers<Job> {
    /// `worker` makes the function that one thread applies to its jobs.
    pub fn start<'scope, Work: FnMut(&mut Job) + Send + 'scope>(
        scope: &'scope Scope<'scope, '_>,
        threads: usize,
        mut worker: impl FnMut() -> Result<Work>,
    ) -> Result<Self>
    where
        Job: 'scope,
    {
        let threads = threads.min(MAX_THREADS);
        let (queue, jobs) = mpsc::channel::<(Job, SyncSender<Job>, Counted)>();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..threads {
            let (jobs, mut work) = (jobs.clone(), worker()?);
            let run = move || {
                give_way();
                let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
                while let Some((mut job, reply, counted)) = next() {
                    work(&mut job);
                    drop(counted);
                    // Nobody waits for it if the statement has failed.
                    _ = reply.send(job);
                }
            };
            thread::Builder::new()
                .name("worker".into())
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, run)
                .map_err(no_thread)?;
        }
        Ok(Self { queue, pending: VecDeque::new(), capacity: 2 * threads })
    }

    pub fn submit(&mut self, job: Job) -> Result<()> {
        let (reply, result) = mpsc::sync_channel(1);
        self.pending.push_back(result);
        self.queue.send((job, reply, Counted::new())).map_err(|_| stopped())
    }

    /// The oldest job, if it is done. Waits for it if enough are pending, or if the cores have enough to do
    /// anyway: more would only take memory.
    pub fn poll(&mut self) -> Result<Option<Job>> {
        if self.pending.len() >= self.capacity || UNFINISHED.load(Relaxed) >= 2 * Core::count() {
            return self.wait();
        }
        let job = self.pending.front().and_then(|result| result.try_recv().ok());
        Ok(job.inspect(|_| _ = self.pending.pop_front()))
    }

    /// The oldest job, unless none is pending.
    pub fn wait(&mut self) -> Result<Option<Job>> {
        self.pending.pop_front().map(|result| result.recv().map_err(|_| stopped())).transpose()
    }
}

/// Only Linux keeps a priority for each thread.
fn give_way() {
    #[cfg(target_os = "linux")]
    if let Ok(own) = rustix::process::getpriority_process(None) {
        // A worker that keeps its priority does the same work.
        _ = rustix::process::setpriority_process(None, own + NICENESS);
    }
}

fn stopped() -> Error {
    Error::internal("a worker thread has stopped")
}
