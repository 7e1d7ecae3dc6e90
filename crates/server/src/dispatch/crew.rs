//! The threads that serve clients. There are as many as there are jobs, and they leave when they are not needed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use spatedb_sql::STACK_BYTES;

/// A thread that has had no job for this long ends, which gives back its stack and its allocator's caches.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Crew(Mutex<Roster>);

#[derive(Default)]
struct Roster {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// The last is called first: its cache is the warmest, and so the first can leave.
    resting: Vec<Thread>,
}

impl Crew {
    /// If the system has no thread to give, the job waits for another to end.
    pub fn run(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) {
        let mut roster = self.0.lock();
        roster.jobs.push_back(Box::new(job));
        let resting = roster.resting.pop();
        drop(roster);
        match resting {
            Some(thread) => thread.unpark(),
            None => self.hire(),
        }
    }

    fn hire(self: &Arc<Self>) {
        let crew = Arc::clone(self);
        let work = move || std::iter::from_fn(|| crew.next_job()).for_each(|job| job());
        if let Err(cause) = thread::Builder::new().name("clients".into()).stack_size(STACK_BYTES).spawn(work) {
            tracing::warn!("could not start a thread for clients: {cause}");
        }
    }

    fn next_job(&self) -> Option<Box<dyn FnOnce() + Send>> {
        let (own, leave_at) = (thread::current(), Instant::now() + LINGER);
        let mut roster = self.0.lock();
        loop {
            if let Some(job) = roster.jobs.pop_front() {
                return Some(job);
            }
            let left = leave_at.checked_duration_since(Instant::now())?;
            roster.resting.push(own.clone());
            drop(roster);
            thread::park_timeout(left);
            roster = self.0.lock();
            roster.resting.retain(|thread| thread.id() != own.id());
        }
    }
}
