//! A job cut into parts, which evaluators take from a shared cursor so that a slow or late one holds nobody up.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::{
    kernel::STRETCH_ROWS,
    search::{Partial, Scored, Setup, messages::Job},
};

/// With this many pieces each, evaluators end within a few percent of each other.
const PIECES_PER_SHARER: usize = 16;

pub struct Shared {
    pub job: Arc<Job>,
    pub sharers: usize,
    /// The slots, in the order in which they are taken.
    order: Vec<usize>,
    has_steps: bool,
    /// Where networks are too few to go round, their rows are cut into bands too.
    bands: Vec<Range<usize>>,
    /// Counts through each band's slots.
    next: AtomicUsize,
    /// For each slot, the bands that are done, if there are several.
    waiting: Vec<Mutex<Vec<(usize, Partial)>>>,
}

impl Shared {
    pub fn new(job: Arc<Job>, setup: &Setup, most_sharers: usize) -> Self {
        let count = job.requests.len();
        let rows = setup.problem.rows_of(&job);
        let mut order = (0..count).collect::<Vec<_>>();
        let mut wanted = 1;
        let has_steps = job.requests.iter().any(|request| request.steps.is_some());
        if most_sharers > 1 && has_steps {
            // Gradient steps cannot be split, so the longest must not come last.
            order.sort_by_cached_key(|&slot| std::cmp::Reverse(setup.effort(&job, &job.requests[slot]) as u64));
        } else if most_sharers > 1 {
            wanted = (PIECES_PER_SHARER * most_sharers).div_ceil(count.max(1));
        }
        let bands = bands(rows, wanted);
        let pieces = count * bands.len();
        Self {
            // The sender's own evaluator may be busy with another job, so it does not count.
            sharers: if pieces > 1 { most_sharers.min(pieces + 1) } else { 1 },
            waiting: (0..if bands.len() > 1 { count } else { 0 }).map(|_| Mutex::default()).collect(),
            bands,
            next: 0.into(),
            job,
            order,
            has_steps,
        }
    }

    /// Some slots, and the rows to score them on. Parts shrink as the job runs out, so that all end together.
    pub fn take(&self) -> Option<(&[usize], Range<usize>)> {
        let count = self.order.len();
        let all = self.order.len() * self.bands.len();
        let length = |start: usize| match self.sharers {
            1 => count,
            _ if self.has_steps => 1,
            sharers => (all - start).div_ceil(2 * sharers).min(count - start % count),
        };
        let start = self.next.try_update(Relaxed, Relaxed, |at| (at < all).then(|| at + length(at))).ok()?;
        Some((&self.order[start % count..][..length(start)], self.bands[start / count].clone()))
    }

    /// Takes one slot's result on one band. Whoever brings its last band gets its answer.
    pub fn hand_in(&self, slot: usize, rows: &Range<usize>, partial: Partial) -> Option<Scored> {
        let Some(waiting) = self.waiting.get(slot) else { return Some(partial.scored()) };
        let mut done = waiting.lock().ok()?;
        done.push((rows.start, partial));
        if done.len() < self.bands.len() {
            return None;
        }
        done.sort_unstable_by_key(|(first_row, _)| *first_row);
        done.drain(..).map(|(_, partial)| partial).reduce(Partial::join).map(Partial::scored)
    }
}

/// Up to `wanted` runs of whole stretches, which leave every sum in the order that one thread gives it.
fn bands(rows: usize, wanted: usize) -> Vec<Range<usize>> {
    let count = wanted.min(rows / STRETCH_ROWS).max(1);
    let edge = |band: usize| rows.min(band * rows.div_ceil(STRETCH_ROWS) / count * STRETCH_ROWS);
    (0..count).map(|band| edge(band)..edge(band + 1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_cover_the_rows_in_whole_stretches() {
        assert_eq!(bands(2047, 9).len(), 1);
        assert_eq!(bands(5000, 2), [0..2048, 2048..5000]);
        assert_eq!(bands(3073, 9), [0..1024, 1024..2048, 2048..3073]);
    }
}
