//! Threads for work whose parts do not depend on each other, such as learning columns or breeding large genomes.
//! Results come back in order, so whoever asks cannot tell how many threads there were.

use std::{
    num::NonZero,
    sync::{Arc, OnceLock},
};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

/// No such work has more parts that are worth a thread.
const MOST_THREADS: usize = 256;

/// By default there are none, and the caller does all the work.
#[derive(Clone, Debug, Default)]
pub struct Helpers(Option<Arc<Pool>>);

#[derive(Debug)]
struct Pool {
    threads: usize,
    /// Started when first needed. Where the system grants no more threads, the work is still right without.
    started: OnceLock<Option<ThreadPool>>,
}

impl Helpers {
    pub fn new(threads: NonZero<usize>) -> Self {
        let threads = threads.get().min(MOST_THREADS);
        Self((threads > 1).then(|| Arc::new(Pool { threads, started: OnceLock::new() })))
    }

    /// What `work` makes of each number below `count`.
    pub(crate) fn each<T: Send>(&self, count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        // One copy of rayon's code for each kind of result, and not for each caller.
        let work: &(dyn Fn(usize) -> T + Sync) = &work;
        match self.0.as_ref().filter(|_| count > 1).and_then(|pool| pool.start()) {
            Some(pool) => pool.install(|| (0..count).into_par_iter().with_max_len(1).map(work).collect()),
            None => (0..count).map(work).collect(),
        }
    }

    pub(crate) fn map<'a, I: Sync, T: Send>(&self, items: &'a [I], work: impl Fn(&'a I) -> T + Sync) -> Vec<T> {
        self.each(items.len(), |place| work(&items[place]))
    }
}

impl Pool {
    fn start(&self) -> Option<&ThreadPool> {
        let builder = || ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|_| "bohta-helper".into());
        self.started.get_or_init(|| builder().build().ok()).as_ref()
    }
}
