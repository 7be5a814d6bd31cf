//! Evaluators without a fit of their own take blocks of rows from the steps of the longest ones under way.
//!
//! A step lasts some hundred microseconds, and waking a thread would take a fifth of that. So an assistant stays awake.
//! It yields as it waits, and whatever it has not begun is done by the fit's own evaluator, so a busy machine loses little.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, unbounded};

use crate::{
    kernel::BlockGradient,
    search::{Assistants, BlockTask, recipes::Fit},
};

/// A unit of [`Fit::work`] takes about this long.
const NANOSECONDS_PER_WORK: f64 = 0.1;
/// Handing a block to a thread that is awake costs this share of waking one.
const HANDOVER_SHARE: f64 = 0.1;
/// Longer pauses are slept through.
const LONGEST_WAKE: Duration = Duration::from_micros(500);

type Posted = (BlockTask, Sender<(usize, BlockGradient)>);

/// A fit under way, as others see it.
struct Opening {
    tasks: Receiver<Posted>,
    work: f64,
    blocks: usize,
    assistants: AtomicUsize,
}

pub struct Assistance {
    /// Threads beyond the cores would only wait for each other.
    cores: usize,
    least_block_work: f64,
    openings: Mutex<Vec<Arc<Opening>>>,
}

impl Assistance {
    pub fn new(least_share: Duration) -> Self {
        Self {
            cores: std::thread::available_parallelism().map_or(1, Into::into),
            least_block_work: HANDOVER_SHARE * least_share.as_nanos() as f64 / NANOSECONDS_PER_WORK,
            openings: Mutex::default(),
        }
    }

    /// Lets others join in `fit` until the result is dropped.
    pub fn open(&self, fit: &Fit) -> Lead<'_> {
        let (post, tasks) = unbounded();
        let blocks = if fit.work_per_block() >= self.least_block_work { fit.blocks_per_step() } else { 1 };
        let opening = Arc::new(Opening { tasks, work: fit.work(), blocks, assistants: 0.into() });
        self.lock().push(opening.clone());
        Lead { assistance: self, opening, post }
    }

    /// Helps the fit that needs it most until that ends, or until the thread `is_needed` elsewhere.
    /// Returns whether there was one.
    pub fn assist(&self, mut run: impl FnMut(BlockTask) -> BlockGradient, is_needed: impl Fn() -> bool) -> bool {
        let Some(opening) = self.join() else { return false };
        while !is_needed() {
            match receive(&opening.tasks) {
                // The lead is gone if it has panicked.
                Ok((task, reply)) => _ = reply.send((task.place, run(task))),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        opening.assistants.fetch_sub(1, Relaxed);
        true
    }

    fn join(&self) -> Option<Arc<Opening>> {
        let openings = self.lock();
        let threads = |opening: &Opening| 1 + opening.assistants.load(Relaxed);
        if openings.iter().map(|opening| threads(opening)).sum::<usize>() >= self.cores {
            return None;
        }
        let vacant = openings.iter().filter(|opening| threads(opening) < opening.blocks);
        let neediest = vacant.max_by_key(|opening| opening.work as u64 / threads(opening) as u64)?;
        neediest.assistants.fetch_add(1, Relaxed);
        Some(neediest.clone())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Opening>>> {
        self.openings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The side of the evaluator whose fit it is.
pub struct Lead<'a> {
    assistance: &'a Assistance,
    opening: Arc<Opening>,
    post: Sender<Posted>,
}

impl Assistants for Lead<'_> {
    fn are_present(&self) -> bool {
        self.opening.assistants.load(Relaxed) > 0
    }

    fn share(&self, tasks: Vec<BlockTask>, own: &mut dyn FnMut(BlockTask) -> BlockGradient) -> Vec<BlockGradient> {
        let count = tasks.len();
        let (reply, replies) = crossbeam_channel::bounded(count);
        for task in tasks {
            self.post.send((task, reply.clone())).expect("the opening has a receiver");
        }
        drop(reply);
        let mut done: Vec<_> = self.opening.tasks.try_iter().map(|(task, _)| (task.place, own(task))).collect();
        while done.len() < count {
            match receive(&replies) {
                Ok(result) => done.push(result),
                Err(error) => assert!(error.is_timeout(), "an assistant failed"),
            }
        }
        done.sort_unstable_by_key(|(place, _)| *place);
        done.into_iter().map(|(_, gradient)| gradient).collect()
    }
}

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        self.assistance.lock().retain(|other| !Arc::ptr_eq(other, &self.opening));
    }
}

fn receive<T>(channel: &Receiver<T>) -> Result<T, RecvTimeoutError> {
    let began = Instant::now();
    while began.elapsed() < LONGEST_WAKE {
        match channel.try_recv() {
            Ok(message) => return Ok(message),
            Err(TryRecvError::Empty) => std::thread::yield_now(),
            Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
        }
    }
    channel.recv_timeout(LONGEST_WAKE)
}
