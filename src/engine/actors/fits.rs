//! The queue of fits, each of which keeps one thread busy for a long while.
//!
//! A race sends one round at a time, which is too few fits for many threads. So a thread with nothing else to do
//! starts on a fit that a later round will probably ask for. Training for longer leaves the earlier checkpoints as they
//! were, so its answer is the same whenever it began.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use tokio::sync::oneshot;

use super::assistance::{Assistance, Lead};
use crate::search::{Request, Scored, messages::Job};

/// A fit that no evaluator has finished.
pub struct Task {
    pub job: Arc<Job>,
    pub request: Request,
    /// The checkpoints that are wanted of it by now. With none it is given up.
    pub checkpoints: Arc<AtomicUsize>,
    /// Whether it was sent before it was asked for.
    pub is_foreseen: bool,
    pub reply: oneshot::Sender<Scored>,
}

/// The sender's side of a task.
pub struct Ticket {
    checkpoints: Arc<AtomicUsize>,
    pub was_foreseen: bool,
    pub answer: oneshot::Receiver<Scored>,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.checkpoints.store(0, Relaxed);
    }
}

pub struct Fits {
    queue: Mutex<Queue>,
    /// Whether any may be waiting. Assistants look too often to take the lock.
    has_waiting: AtomicBool,
    pub assistance: Assistance,
}

#[derive(Default)]
struct Queue {
    /// Each with its rank, of which the lowest goes first.
    waiting: Vec<(Rank, Task)>,
    /// By sender and seed.
    foreseen: BTreeMap<(u16, u64), Ticket>,
    is_closed: bool,
}

/// The round in which a fit is asked for, counting from now, and then the longest first.
type Rank = (usize, std::cmp::Reverse<u64>);

impl Fits {
    pub fn new(assistance: Assistance) -> Self {
        Self { queue: Mutex::default(), has_waiting: false.into(), assistance }
    }

    /// Returns a ticket for each of the job's requests. Whatever else its sender foresaw before, and foresees no more,
    /// is given up.
    pub fn submit(&self, job: &Arc<Job>, looks_ahead: bool) -> Vec<Ticket> {
        let mut queue = self.lock();
        let own = queue.foreseen.extract_if(.., |key, _| key.0 == job.sender);
        let mut earlier: BTreeMap<_, _> = own.map(|(key, ticket)| (key.1, ticket)).collect();
        let mut enter = |request: &Request, round: usize, queue: &mut Queue| {
            let fit = request.fit().expect("the job is one of fits");
            let rank = (round, std::cmp::Reverse(fit.work() as u64));
            let ticket = earlier.remove(&fit.seed).unwrap_or_else(|| queue.add(job, request, rank));
            ticket.checkpoints.store(fit.checkpoints, Relaxed);
            let mut waiting = queue.waiting.iter_mut();
            if let Some(own) = waiting.find(|(_, task)| Arc::ptr_eq(&task.checkpoints, &ticket.checkpoints)) {
                own.0 = rank;
            }
            (fit.seed, ticket)
        };
        let tickets = job.requests.iter().map(|request| enter(request, 0, &mut queue).1).collect();
        for (round, requests) in (1..).zip(&job.foreseen).filter(|_| looks_ahead) {
            for request in requests {
                let (seed, ticket) = enter(request, round, &mut queue);
                queue.foreseen.insert((job.sender, seed), ticket);
            }
        }
        if queue.is_closed {
            queue.clear();
        }
        self.has_waiting.store(!queue.waiting.is_empty(), Relaxed);
        tickets
    }

    /// The task is opened to assistants at once, so that a thread that finds the queue empty finds that.
    pub fn take(&self) -> Option<(Task, Lead<'_>)> {
        let mut queue = self.lock();
        queue.waiting.retain(|(_, task)| task.checkpoints.load(Relaxed) > 0);
        self.has_waiting.store(queue.waiting.len() > 1, Relaxed);
        let first = (0..queue.waiting.len()).min_by_key(|&place| queue.waiting[place].0)?;
        let task = queue.waiting.remove(first).1;
        let lead = self.assistance.open(task.request.fit().expect("the job is one of fits"));
        Some((task, lead))
    }

    pub fn has_waiting(&self) -> bool {
        self.has_waiting.load(Relaxed)
    }

    /// Gives up all that is foreseen, and leaves every ticket for a waiting task without an answer, from now on too.
    pub fn close(&self) {
        let mut queue = self.lock();
        queue.is_closed = true;
        queue.clear();
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Queue {
    fn add(&mut self, job: &Arc<Job>, request: &Request, rank: Rank) -> Ticket {
        let (reply, answer) = oneshot::channel();
        let checkpoints = Arc::<AtomicUsize>::default();
        let is_foreseen = rank.0 > 0;
        let task =
            Task { job: job.clone(), request: request.clone(), checkpoints: checkpoints.clone(), is_foreseen, reply };
        self.waiting.push((rank, task));
        Ticket { checkpoints, was_foreseen: is_foreseen, answer }
    }

    fn clear(&mut self) {
        self.waiting.clear();
        self.foreseen.clear();
    }
}
