//! Threads that breed some of a sub-algorithm's offspring for it.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use crate::search::messages::Helpers;

#[derive(Debug)]
pub struct BreedingPool {
    threads: usize,
    /// Started when first needed. Where the system grants no more threads, the work is still right without.
    pool: OnceLock<Option<ThreadPool>>,
}

impl BreedingPool {
    pub fn new(threads: usize) -> Self {
        Self { threads, pool: OnceLock::new() }
    }
}

impl Helpers for BreedingPool {
    fn for_each(&self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        let start =
            || ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|_| "bohta-breeder".into()).build();
        match self.pool.get_or_init(|| start().ok()) {
            Some(pool) => pool.install(|| (0..count).into_par_iter().for_each(work)),
            None => (0..count).for_each(work),
        }
    }
}
